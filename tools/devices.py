"""The devices that tests can run on: cpu, emulator, and cuda or cuda:N for a real GPU."""

import functools
import os
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
EMULATOR = Path(os.environ.get("FLOW_TEST_EMULATOR", ROOT / "build" / "tests" / "emulator" / "libflow-emulator.so"))
KERNELS = Path(os.environ.get("FLOW_EMULATOR_KERNELS", EMULATOR.parent / "kernels"))


@functools.cache
def has_gpu() -> bool:
    if not shutil.which("nvidia-smi"):
        return False
    return subprocess.run(["nvidia-smi", "-L"], capture_output=True, check=False).stdout.startswith(b"GPU")


def available() -> list[str]:
    return ["cpu", *["emulator"] * EMULATOR.exists(), *["cuda"] * has_gpu()]


def is_gpu(device: str) -> bool:
    return device.startswith("cuda")


def variables(device: str) -> dict[str, str]:
    """The environment in which pipelines run on the device."""
    if device == "emulator":
        return {"GST_FLOW_DEVICE": "cuda", "GST_FLOW_CUDA_STAND_IN": str(EMULATOR)}
    return {"GST_FLOW_DEVICE": device, "GST_FLOW_CUDA_STAND_IN": ""}
