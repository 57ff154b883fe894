"""Peers that are not libraries of arrays. Each gives milliseconds, which for video are for a frame."""

import ctypes
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from film import Film, read_film
from peers import Columns


def elapsed_ms(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return (time.perf_counter() - start) * 1e3


def pinned_copies(up: int, down: int, device: str) -> float | None:
    """The driver's bare copy of so many bytes from pinned memory, and then of so many back."""
    if device == "cpu":
        return None
    driver = ctypes.CDLL("libcuda.so.1")

    def call(name: str, *arguments: Any) -> None:
        if status := getattr(driver, name)(*arguments):
            raise RuntimeError(f"{name} returned {status}")

    context, host, memory = (ctypes.c_void_p() for _ in range(3))
    size, ordinal = ctypes.c_size_t(max(up, down)), int(device.split(":")[1])
    call("cuInit", 0)
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), ordinal)
    call("cuCtxPushCurrent_v2", context)
    call("cuMemHostAlloc", ctypes.byref(host), size, 0)
    call("cuMemAlloc_v2", ctypes.byref(memory), size)

    def copy() -> None:
        if up:
            call("cuMemcpyHtoD_v2", memory, host, ctypes.c_size_t(up))
        if down:
            call("cuMemcpyDtoH_v2", host, memory, ctypes.c_size_t(down))

    times = [elapsed_ms(copy) for _ in range(50)]
    call("cuMemFree_v2", memory)
    call("cuMemFreeHost", host)
    call("cuCtxPopCurrent_v2", None)
    return statistics.median(times)


def geq(film: Film, formulas: str, expected: Columns, device: str) -> float | None:
    """FFmpeg's filter on all cores, less the time to start, read the frames and make planes of them. It drops a."""
    if device != "cpu" or not shutil.which("ffmpeg"):
        return None
    start = ["ffmpeg", "-v", "error", "-y", "-f", "rawvideo", "-pix_fmt", "rgba", "-s", f"{film.width}x{film.height}"]
    filters, output = f"format=gbrp,geq=interpolation=nearest:{formulas}", film.path.with_suffix(".geq")

    def run(chain: str, *end: str) -> float:
        return elapsed_ms(lambda: subprocess.run([*start, "-i", str(film.path), "-vf", chain, *end], check=True))

    run(filters, "-f", "rawvideo", "-pix_fmt", "rgba", str(output))
    made = read_film(output)
    if not all(np.array_equal(made[name], expected[name]) for name in "rgb"):
        raise RuntimeError("its frames are wrong")
    frames = film.path.stat().st_size // film.frame_bytes
    return (run(filters, "-f", "null", "-") - run("format=gbrp", "-f", "null", "-")) / frames
