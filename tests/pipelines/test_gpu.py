"""What only a GPU has: a limit on memory, and streams that overlap."""

import functools
import shlex
import subprocess
import sys

import pytest

from tracer import trace

BARE_CONTEXT = """
import ctypes, time
cuda, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
assert cuda.cuInit(0) == cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
time.sleep(1)
"""


def peak_mebibytes(gpu, command):
    """The most device memory that the driver charged to the process, and what the process printed."""
    query = ["nvidia-smi", "--query-compute-apps=pid,used_memory", "--format=csv,noheader,nounits"]
    samples = []
    with subprocess.Popen(command, env=gpu.environment, stdout=subprocess.PIPE, text=True) as process:
        for _ in range(2000):
            if process.poll() is not None:
                break
            lines = [line.split(", ") for line in subprocess.check_output(query, text=True).splitlines()]
            samples += [int(used) for pid, used in lines if pid == str(process.pid) and used.isdigit()]
        process.kill()
        printed = process.stdout.read()
    assert process.returncode == 0
    if not samples:
        pytest.skip("nvidia-smi does not show a process's memory here")
    return max(samples), printed


def test_a_long_sweep_needs_little_memory(gpu):
    # The pause after the result lets a sample see the pool, which keeps whatever it has ever held.
    pipeline = """flowsweepsrc axes="a = range(10000), b = linspace(0, 1, 1000), c = linspace(1, 2, 1000)"
        ! flowmap expr="y = sqrt(a + b) * c" ! flowreduce expr="n = count(), most = max(y)"
        ! identity sleep-time=1000000 ! flowcsvenc ! fdsink"""
    bare, _ = peak_mebibytes(gpu, [sys.executable, "-c", BARE_CONTEXT])
    peak, printed = peak_mebibytes(gpu, ["gst-launch-1.0", "-q", *shlex.split(pipeline)])
    assert [float(field) for field in printed.split()[1].split(",")] == [10**10, 200]
    assert peak - bare < 64


@pytest.mark.parametrize(("lengths", "copies"), [("size=1e6", 1), ("size=2e6 slide=1e6", 2)])
def test_closed_windows_are_freed(gpu, lengths, copies):
    """The longer stream has 10^8 panes, which would take 4 GB."""

    def pipeline(rows):
        return f"""flowsweepsrc axes="i = range({rows})" ! flowwindow time=i {lengths} by="i % 10000" expr="n = count()"
            ! flowreduce expr="windows = count(), total = sum(n), latest = max(window_start)" """

    rows = 10**10
    assert gpu.table(pipeline(rows)).rows() == [((rows // 10**6 + copies - 1) * 10**4, copies * rows, rows - 10**6)]
    sink = "! identity sleep-time=1000000 ! flowcsvenc ! fdsink"
    shorter, longer = (
        peak_mebibytes(gpu, ["gst-launch-1.0", "-q", *shlex.split(pipeline(count) + sink)])[0]
        for count in (rows // 10, rows)
    )
    assert longer - shorter < 256


def test_branches_overlap(gpu):
    """Kernels that ran for longer, in all, than from the first one's start to the last one's end, ran together."""
    rows, moduli = 4_000_000, {"a": 1009, "b": 1013}
    branches = "".join(
        f't. ! queue ! flowrecur init="{name} = 1" expr="{name} = ({name} * {name} + i) % {modulus}" ! z. '
        for name, modulus in moduli.items()
    )
    pipeline = f"""flowsweepsrc axes="i = range({rows})" batch-rows=100000 ! tee name=t {branches}
        flowzip name=z ! flowreduce expr="a = last(a), b = last(b)" ! flowcsvenc ! fdsink"""
    gpu.succeed(pipeline)  # so that neither branch waits for the compiler
    seen = trace(gpu, pipeline)
    lasts = [functools.reduce(lambda s, i, m=m: (s * s + i) % m, range(rows), 1) for m in moduli.values()]
    assert seen.stdout.split() == ["a,b", f"{lasts[0]},{lasts[1]}"]
    kernels = [line for line in seen.lines["kernel"] if line["name"] == "recur"]
    busy, began, ended = ([float(line[field]) for line in kernels] for field in ("time-ms", "from-ms", "to-ms"))
    assert len(kernels) == 2
    assert sum(busy) > max(ended) - min(began)
