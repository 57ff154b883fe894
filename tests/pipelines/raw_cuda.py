"""CUDA's driver, or the emulator's driver and NVRTC, through ctypes, with no product in between."""

import ctypes
import os
from collections.abc import Sequence
from typing import Any

Handle = ctypes.c_void_p
_OVERLAPS = 6  # CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION
_POOL_OF_DEVICE_0 = (1, 0, 1, 0)  # the start of CUmemPoolProps


class _Configuration(ctypes.Structure):
    _fields_ = (
        ("sizes", ctypes.c_uint * 7),
        ("stream", Handle),
        ("attributes", Handle),
        ("n_attributes", ctypes.c_uint),
    )


class Cuda:
    """Memory is counted in 32-bit words, and a kernel is the body of `kernel(int *a, int *b)`."""

    def __init__(self) -> None:
        self.library = ctypes.CDLL(os.environ.get("GST_FLOW_CUDA_STAND_IN") or "libcuda.so.1")
        self.call("cuInit", 0)
        self.call("cuCtxPushCurrent_v2", self.make("cuDevicePrimaryCtxRetain", 0))
        self.pool = self.make("cuMemPoolCreate", (ctypes.c_int * 32)(*_POOL_OF_DEVICE_0))
        self.stream, self.other = (self.make("cuStreamCreate", 1) for _ in range(2))

    def call(self, name: str, *arguments: Any) -> None:
        assert getattr(self.library, name)(*arguments) == 0, name

    def make(self, name: str, *arguments: Any) -> Handle:
        handle = Handle()
        self.call(name, ctypes.byref(handle), *arguments)
        return handle

    def allocate(self, words: int) -> Handle:
        return self.make("cuMemAllocFromPoolAsync", ctypes.c_size_t(4 * words), self.pool, self.stream)

    def free(self, memory: Handle, stream: Handle | None = None) -> None:
        self.call("cuMemFreeAsync", memory, stream or self.stream)

    def follow(self, waiter: Handle, other: Handle) -> None:
        event = self.make("cuEventCreate", 0)
        self.call("cuEventRecord", event, other)
        self.call("cuStreamWaitEvent", waiter, event, 0)

    def read(self, memory: Handle, words: int, stream: Handle | None = None) -> list[int]:
        values = (ctypes.c_int * words)()
        self.call("cuMemcpyDtoHAsync_v2", values, memory, ctypes.c_size_t(4 * words), stream or self.stream)
        return list(values)

    def launch(
        self,
        body: str,
        arguments: Sequence[Handle],
        shape: tuple[int, int, int] = (1, 64, 0),
        stream: Handle | None = None,
        overlaps: bool = False,
    ) -> None:
        """`shape` is the blocks, the threads and the bytes of dynamic shared memory."""
        source = f'extern "C" __global__ void kernel(int *a, int *b) {{ const int t = threadIdx.x; {body} }}'
        program, size = self.make("nvrtcCreateProgram", source.encode(), b"", 0, None, None), ctypes.c_size_t()
        options = (ctypes.c_char_p * 3)(b"--gpu-architecture=sm_90", b"--fmad=false", b"--diag-suppress=177")
        self.call("nvrtcCompileProgram", program, len(options), options)
        self.call("nvrtcGetCUBINSize", program, ctypes.byref(size))
        image = ctypes.create_string_buffer(size.value)
        self.call("nvrtcGetCUBIN", program, image)
        function = self.make("cuModuleGetFunction", self.make("cuModuleLoadData", image), b"kernel")

        blocks, threads, shared_bytes = shape
        attribute = (ctypes.c_int * 18)(_OVERLAPS, 0, overlaps)
        sizes = (blocks, 1, 1, threads, 1, 1, shared_bytes)
        configuration = _Configuration(sizes, stream or self.stream, ctypes.addressof(attribute), 1)
        parameters = (Handle * 2)(*map(ctypes.addressof, [arguments[0], arguments[-1]]))
        self.call("cuLaunchKernelEx", ctypes.byref(configuration), function, parameters, None)
