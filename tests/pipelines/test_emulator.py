"""The emulator catches each kind of mistake, and passes the same program without it.

A fault aborts, so each program runs in a process of its own: this file, given the program's name.
"""

import ctypes
import signal
import subprocess
import sys

import pytest

from raw_cuda import Cuda

COUNTED = list(range(64))
POISON = ctypes.c_int(0xD7D7D7D7).value

# The body of a kernel that leaves COUNTED in `a`; a part of it; that part with a mistake; the emulator's words for it.
KERNELS = {
    "block barrier": (
        "__shared__ int s[64]; s[t] = 63 - t; __syncthreads(); a[t] = s[63 - t];",
        ("__syncthreads();", ""),
        "a barrier is missing",
    ),
    "barrier before reuse": (
        "__shared__ int s[64]; s[t] = 63 - t; __syncthreads(); a[t] = s[63 - t]; __syncthreads(); s[t] = 0;",
        ("__syncthreads(); s[t] = 0", "s[t] = 0"),
        "a barrier is missing",
    ),
    "warp barrier": (
        "__shared__ int s[64]; s[t] = t ^ 1; __syncwarp(); a[t] = s[t ^ 1];",
        ("__syncwarp();", ""),
        "a barrier is missing",
    ),
    "barrier before atomics": (
        "__shared__ int n; if (t == 0) n = 0; __syncthreads(); const int i = atomicAdd(&n, 1); a[i] = i;",
        ("__syncthreads();", ""),
        "a barrier is missing|which is not device memory",
    ),
    "lanes that never meet": (
        "if (t % 2) __syncwarp(0xaaaaaaaa); __syncthreads(); a[t] = t;",
        ("0xaaaaaaaa", "~0U"),
        "hangs",
    ),
    "shuffle": (
        "a[t] = __shfl_xor_sync(~0U, t ^ 5, 5);",
        ("~0U", "0xffff"),
        "not in its own mask",
    ),
    "write past the end": ("a[t] = t;", ("a[t]", "a[t + 1]"), "writes 4 bytes at offset 256 of an allocation of 256"),
    "read past the end": ("a[t] = t + 0 * *(volatile int *)&a[t];", ("&a[t]", "&a[t + 1]"), "reads 4 bytes at offset"),
    "write before the start": ("a[t] = t;", ("a[t]", "a[t - 1]"), "not device memory"),
    "alignment": (
        "a[t] = t; __syncthreads(); if (__ldg((const uint4 *)(a + 4)).y == 99) a[t] = 0;",
        ("a + 4", "a + 2"),
        "not aligned",
    ),
    "dynamic shared memory": (
        "extern __shared__ unsigned long long shared_words[]; volatile auto *s = shared_words; s[t] = t; a[t] = s[t];",
        ("s[t] = t", "s[t + 1] = t"),
        "past the end of its shared memory",
    ),
}


def run_kernel(cuda, name, is_wrong):
    body, change, _ = KERNELS[name]
    memory = cuda.allocate(64)
    cuda.launch(body.replace(*change) if is_wrong else body, [memory], (1, 64, 8 * 64))
    assert cuda.read(memory, 64) == COUNTED
    cuda.free(memory)


def wait_for_a_writer(cuda, is_wrong):
    """a wait for an event is missing"""
    memory = cuda.allocate(64)
    cuda.follow(cuda.other, cuda.stream)
    cuda.launch("a[t] = t;", [memory])
    if not is_wrong:
        cuda.follow(cuda.other, cuda.stream)
    cuda.launch("a[t] += 0 * b[t]; b[t] = t;", [memory], stream=cuda.other)
    cuda.call("cuCtxSynchronize")
    cuda.free(memory)


def wait_for_a_reader(cuda, is_wrong):
    """memory that has been freed"""
    source, target = cuda.allocate(64), cuda.allocate(64)
    cuda.launch("a[t] = t;", [source])
    cuda.follow(cuda.other, cuda.stream)
    cuda.launch("b[t] = a[t];", [source, target], stream=cuda.other)
    cuda.free(source, cuda.stream if is_wrong else cuda.other)
    cuda.call("cuStreamSynchronize", cuda.stream)
    assert cuda.read(target, 64, cuda.other) == COUNTED
    cuda.free(target)


def wait_for_a_reader_that_happens_to_run_first(cuda, is_wrong):
    """cuMemFreeAsync on stream 0 races with a reader on stream 1"""
    source, target = cuda.allocate(64), cuda.allocate(64)
    cuda.follow(cuda.other, cuda.stream)
    cuda.launch("b[t] = a[t];", [source, target], stream=cuda.other)
    cuda.free(source, cuda.stream if is_wrong else cuda.other)
    assert cuda.read(target, 64, cuda.other) == [POISON] * 64
    cuda.free(target)


def wait_for_the_last_launch(cuda, is_wrong):
    """a griddepcontrol.wait is missing"""
    memory = cuda.allocate(64)
    wait = '\n#if __CUDA_ARCH__ >= 900\nasm volatile("griddepcontrol.wait;" ::: "memory");\n#endif\n'
    cuda.launch("a[t] = t - 1;", [memory])
    cuda.launch(("" if is_wrong else wait) + "a[t]++;", [memory], overlaps=True)
    assert cuda.read(memory, 64) == COUNTED
    cuda.free(memory)


def keep_pinned_memory_until_the_copy(cuda, is_wrong):
    """AssertionError"""
    memory, pinned = cuda.allocate(64), cuda.make("cuMemHostAlloc", ctypes.c_size_t(256), 0)
    words = (ctypes.c_int * 64).from_address(pinned.value)
    words[:] = COUNTED
    cuda.call("cuMemcpyHtoDAsync_v2", memory, pinned, ctypes.c_size_t(256), cuda.stream)
    if not is_wrong:
        cuda.call("cuStreamSynchronize", cuda.stream)
    words[:] = [0] * 64
    cuda.call("cuMemcpyDtoHAsync_v2", pinned, memory, ctypes.c_size_t(256), cuda.stream)
    cuda.free(memory)
    assert list(words) == [0] * 64
    cuda.call("cuStreamSynchronize", cuda.stream)
    assert list(words) == COUNTED


def keep_pinned_memory_until_the_kernel(cuda, is_wrong):
    """pinned memory that later work has been given"""
    pinned = cuda.make("cuMemHostAlloc", ctypes.c_size_t(256), 0)
    cuda.launch("a[t] = t - 1;", [pinned])
    if not is_wrong:
        cuda.call("cuStreamSynchronize", cuda.stream)
    cuda.launch("a[t] = t;", [pinned], stream=cuda.other)
    cuda.call("cuStreamSynchronize", cuda.other)
    assert list((ctypes.c_int * 64).from_address(pinned.value)) == COUNTED


def free_everything(cuda, is_wrong):
    """1 allocations of device memory were never freed"""
    memory = cuda.allocate(1)
    if not is_wrong:
        cuda.free(memory)


def give_kernels_only_device_memory(cuda, is_wrong):
    """which is not device memory"""
    memory, on_host = cuda.allocate(64), (ctypes.c_int * 64)()
    cuda.launch("a[t] = t;", [ctypes.c_void_p(ctypes.addressof(on_host)) if is_wrong else memory])
    cuda.free(memory)


def keep_a_context_current(cuda, is_wrong):
    """no current context"""
    if is_wrong:
        cuda.make("cuCtxPopCurrent_v2")
    cuda.free(cuda.allocate(1))


# Each one's docstring is what its mistake must print.
PROGRAMS = {
    program.__name__: program
    for program in [
        wait_for_a_writer,
        wait_for_a_reader,
        wait_for_a_reader_that_happens_to_run_first,
        wait_for_the_last_launch,
        keep_pinned_memory_until_the_copy,
        keep_pinned_memory_until_the_kernel,
        free_everything,
        give_kernels_only_device_memory,
        keep_a_context_current,
    ]
}


def touch_device_memory_from_the_host(cuda):
    memory = cuda.allocate(64)
    cuda.launch("a[t] = t;", [memory])
    assert cuda.read(memory, 64) == COUNTED
    ctypes.string_at(memory, 4)


def print_the_order_of_threads(cuda):
    """Each takes a lock, so those that wait for it spin."""
    order, state = cuda.allocate(512), cuda.allocate(2)
    cuda.call("cuMemsetD32Async", state, 0, ctypes.c_size_t(2), cuda.stream)
    body = """while (atomicCAS(b, 0, 1) != 0) {}
        volatile int *count = b + 1; const int place = *count; *count = place + 1;
        a[place] = blockIdx.x * blockDim.x + t; __threadfence(); atomicExch(b, 0);"""
    cuda.launch(body, [order, state], (8, 64, 0))
    print(*cuda.read(order, 512))
    cuda.free(order)
    cuda.free(state)


def run(emulator, *arguments, **env):
    command = [sys.executable, __file__, *arguments]
    environment = {**emulator.environment, **env}
    return subprocess.run(
        command, env=environment, capture_output=True, text=True, timeout=emulator.timeout, check=False
    )


@pytest.mark.parametrize("name", [*KERNELS, *PROGRAMS])
def test_a_mistake_is_caught(emulator, name):
    right, wrong = run(emulator, name), run(emulator, name, "wrong")
    assert (right.returncode, right.stderr) == (0, "")
    assert wrong.returncode != 0
    expected = KERNELS[name][2] if name in KERNELS else PROGRAMS[name].__doc__
    assert any(words in wrong.stderr for words in expected.split("|")), wrong.stderr


def test_the_host_cannot_touch_device_memory(emulator):
    assert run(emulator, "touch_device_memory_from_the_host").returncode == -signal.SIGSEGV


def test_the_seed_decides_the_order_of_threads(emulator):
    orders = [run(emulator, "print_the_order_of_threads", FLOW_EMULATOR_SEED=seed).stdout.split() for seed in "112"]
    assert all(sorted(map(int, order)) == list(range(512)) for order in orders)
    assert orders[0] == orders[1] != orders[2]
    assert orders[0] != sorted(orders[0], key=int)


if __name__ == "__main__":
    name, is_wrong = sys.argv[1], "wrong" in sys.argv[2:]
    if name in KERNELS:
        run_kernel(Cuda(), name, is_wrong)
    elif name in PROGRAMS:
        PROGRAMS[name](Cuda(), is_wrong)
    else:
        globals()[name](Cuda())
