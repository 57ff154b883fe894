"""Compiles with the real NVRTC every kernel that the emulator has run, for the oldest supported GPU and for sm_90."""

import ctypes
import os
import re
import shutil
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import devices

GPU_SOURCE = devices.ROOT / "kernels" / "cuda" / "gpu.c"


class Compiler:
    """The NVRTC beside the nvcc on PATH."""

    def __init__(self) -> None:
        toolkit = Path(shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc").resolve().parents[1]
        found = sorted(toolkit.glob("lib*/libnvrtc.so*"))
        self.nvrtc = ctypes.CDLL(str(found[0]) if found else "libnvrtc.so")

    def architectures(self) -> list[int]:
        least = int(re.findall(r"LEAST_CAPABILITY = (\d+)", GPU_SOURCE.read_text())[0])
        count = ctypes.c_int()
        self.nvrtc.nvrtcGetNumSupportedArchs(ctypes.byref(count))
        supported = (ctypes.c_int * count.value)()
        self.nvrtc.nvrtcGetSupportedArchs(supported)
        return [min(number for number in supported if number >= least), 90]

    def complaints(self, source: Path, architecture: int) -> str:
        """Its errors and warnings; nothing if it compiles cleanly."""
        options = (source.parent / "options").read_text().splitlines()
        options = [option for option in options if not option.startswith("--gpu-architecture")]
        options += [f"--gpu-architecture=sm_{architecture}", f"--include-path={source.parent / 'include'}"]
        words = (ctypes.c_char_p * len(options))(*map(os.fsencode, options))
        program, size = ctypes.c_void_p(), ctypes.c_size_t()
        self.nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.read_bytes(), b"kernel.cu", 0, None, None)
        result = self.nvrtc.nvrtcCompileProgram(program, len(options), words)
        self.nvrtc.nvrtcGetProgramLogSize(program, ctypes.byref(size))
        log = ctypes.create_string_buffer(size.value + 1)
        self.nvrtc.nvrtcGetProgramLog(program, log)
        self.nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
        text = log.value.decode(errors="replace").strip()
        return f"{source} for sm_{architecture}: result {result}\n{text[:2000]}\n" if result or text else ""


def find_kernels(since: float) -> Iterator[Path]:
    """The emulator touches a source whenever it loads it."""
    return (source for source in devices.KERNELS.glob("*/*.cu") if source.stat().st_mtime >= since)


def compile_kernels(since: float, jobs: int) -> tuple[int, int]:
    """How many of the architectures every kernel compiles for, and how many it does not."""
    compiler = Compiler()
    sources = sorted(find_kernels(since), key=lambda source: -source.stat().st_size)
    architectures = compiler.architectures()
    failed = 0
    with ThreadPoolExecutor(jobs) as pool:
        for architecture in architectures:
            faults = list(filter(None, pool.map(compiler.complaints, sources, [architecture] * len(sources))))
            summary = f"NVRTC for sm_{architecture}: {len(sources) - len(faults)} of {len(sources)} kernels compiled"
            print(summary, *faults[:3], sep="\n", flush=True)
            failed += bool(faults or not sources)
    return len(architectures) - failed, failed


if __name__ == "__main__":
    sys.exit(compile_kernels(0, len(os.sched_getaffinity(0)))[1])
