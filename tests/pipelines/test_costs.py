"""What the main pipelines ask of a GPU for each buffer, and at the end. Lost fusion or a new wait changes these.

The tracer counts on any CUDA device. The emulator's log of the driver's calls shows that it leaves nothing out.
"""

from typing import NamedTuple

import pytest

from costs import BATCH_ROWS, FILE, FILTER, MAPS, count_calls, write_input
from tracer import trace

COLUMN_BYTES = 8 * BATCH_ROWS
SELECTION_BYTES = 160  # says which rows a filter kept, so that row() survives


class Cost(NamedTuple):
    launches: int = 0
    uploads: int = 0  # each is a column
    downloads: tuple[int, ...] = ()  # the bytes of each
    waits: int = 0


SWEEP = f'flowsweepsrc axes="x = linspace(0, 1, {{buffers}}), y = range({BATCH_ROWS})" batch-rows={BATCH_ROWS}'
TOTAL = 'flowreduce expr="n = count(), total = sum(w)" ! flowcsvenc ! fakesink'
GROUPS = 'flowreduce by="y % 7" expr="n = count(), total = sum(w)" ! flowcsvenc ! fakesink'
ROWS = "flowmap keep=w ! flowcsvenc ! fakesink"
DIAMOND = 'tee name=t  t. ! queue ! flowmap expr="v = w * y" ! z.sink_1  t. ! queue ! z.sink_0  flowzip name=z'
LOOKUP = 'j.sink  flowsweepsrc axes="k = range(89), copy = [1]" ! j.table  flowjoin name=j on="y == k"'
REPEATS = LOOKUP.replace("[1]", "[1, 2]")
OPEN_WINDOW = 'flowwindow size=1e9 by="y % 7" expr="w = sum(w)"'
BROADCAST = 'flowreduce broadcast=true expr="w = w - avg(w)"'
SCAN = 'flowscan expr="w = sum(w) + ema(w, 0.1) + lag(w)"'
AFFINE = 'flowrecur init="s = 0" expr="s = 0.5 * s + w, w = s"'
IN_ORDER = 'flowrecur init="s = 0" expr="s = tanh(s + w), w = s"'
ROLLING = 'flowrolling size=10 expr="w = avg(w)"'
STENCIL = 'flowframe width=50 height=20 ! flowconvolve expr=w kernel="1,2; 3,4" ! flowfilter expr=true'
ACROSS = (
    'flowframe width=1000 ! flowrecur across=frames init="s = 0" expr="s = s[1, 0] + w, w = s" ! flowfilter expr=true'
)
RUNS = 'flowreduce by="y // 10" runs=true expr="w = sum(w)"'
KERNEL = "flowkernel location=copy.cu function=copy outputs=w:f64"
KERNEL_SOURCE = """__global__ void copy(long long rows, const double *x, double *w) {
  if (const long long i = blockIdx.x * blockDim.x + threadIdx.x; i < rows) w[i] = x[i];
}"""

# The elements, the cost of a buffer, and the launches and waits at the end.
PIPELINES = {
    "chain": ([FILE, MAPS, FILTER, TOTAL], Cost(1, uploads=2), (2, 1)),
    "chain with queues": ([FILE, "queue", MAPS, "queue", FILTER, "queue", TOTAL], Cost(1, uploads=2), (2, 1)),
    "groups": ([FILE, MAPS, FILTER, GROUPS], Cost(1, uploads=2), (1, 3)),
    "sweep": ([SWEEP, MAPS, FILTER, TOTAL], Cost(1), (2, 1)),
    "rows": ([FILE, MAPS, ROWS], Cost(1, 2, (COLUMN_BYTES,), waits=1), (0, 0)),
    "filtered rows": ([FILE, MAPS, FILTER, ROWS], Cost(1, 2, (COLUMN_BYTES, SELECTION_BYTES), waits=2), (0, 0)),
    "unfused chain": ([FILE, MAPS, FILTER, TOTAL], Cost(4, uploads=2, waits=1), (2, 4)),
    "branches": ([FILE, MAPS, "tee name=t", "queue", f"{TOTAL} t.", "queue", GROUPS], Cost(2, uploads=2), (3, 4)),
    "diamond": ([FILE, MAPS, FILTER, DIAMOND, TOTAL], Cost(1, uploads=2), (2, 1)),
    "rows that nothing reads": ([FILE, MAPS, FILTER, "fakesink"], Cost(0, uploads=2), (0, 0)),
    "scan": ([FILE, MAPS, FILTER, SCAN, TOTAL], Cost(2, uploads=2), (2, 1)),
    "scan of runs": ([FILE, MAPS, FILTER, f"{SCAN} by=y//10 runs=true", TOTAL], Cost(2, uploads=2), (2, 1)),
    "affine recurrence": ([FILE, MAPS, FILTER, AFFINE, TOTAL], Cost(2, uploads=2), (2, 1)),
    "recurrence in order": ([FILE, MAPS, FILTER, IN_ORDER, TOTAL], Cost(2, uploads=2), (2, 1)),
    "stencil": ([FILE, MAPS, STENCIL, TOTAL], Cost(1, uploads=2), (2, 1)),
    "across frames": ([FILE, MAPS, ACROSS, TOTAL], Cost(2, uploads=2), (2, 1)),
    "kernel on a column": ([FILE, f"{KERNEL} inputs=x", TOTAL], Cost(2, uploads=2), (2, 2)),
    "kernel on an expression": ([FILE, MAPS, f"{KERNEL} inputs=w*y", TOTAL], Cost(3, uploads=2), (2, 2)),
    "kernel after a filter": ([FILE, MAPS, FILTER, f"{KERNEL} inputs=w*y", TOTAL], Cost(3, uploads=2, waits=1), (2, 2)),
    # These also work on a table, or on every buffer again at the end, so only the cost of one more buffer is fixed.
    "lookup": ([FILE, MAPS, FILTER, LOOKUP, TOTAL], Cost(1, uploads=2), None),
    "repeated keys": ([FILE, MAPS, FILTER, REPEATS, TOTAL], Cost(5, 2, (16,), waits=1), None),
    "broadcast": ([FILE, MAPS, BROADCAST, TOTAL], Cost(2, uploads=2), None),
    "fir": ([FILE, MAPS, "flowconvolve expr=w kernel=1,2,3", TOTAL], Cost(3, uploads=2), None),
    # What closing a window costs is the same for any number of buffers. test_window_scale.py has long ones.
    "window of rows": ([FILE, MAPS, OPEN_WINDOW, TOTAL], Cost(1, uploads=2), None),
    "window of time": ([FILE, MAPS, FILTER, f"{OPEN_WINDOW} time=y", TOTAL], Cost(4, 2, (8,), waits=2), None),
    # The first buffer has no rows before it, or brings the keys; or the last run ends with the stream.
    "runs": ([FILE, MAPS, FILTER, RUNS, TOTAL], Cost(2, uploads=2, waits=1), None),
    # A scan each way, a look at earlier rows, and a store of the last ones; then the total.
    "rolling": ([FILE, MAPS, ROLLING, TOTAL], Cost(5, uploads=2), None),
    # Also a scan of the times. It waits to check their order, and for the new and the old rows that are still in reach.
    "rolling over time": ([FILE, MAPS, f"{ROLLING} time=row()", TOTAL], Cost(8, uploads=2, waits=3), None),
    # Two to number the keys and one to rank them; four to sort them, of which one only asks CUB for a size.
    "scan by key": ([FILE, MAPS, FILTER, f"{SCAN} by=y%7", TOTAL], Cost(9, 2, (4,), waits=1), None),
}


def describe(flow, name, buffers):
    flow.write("copy.cu", KERNEL_SOURCE)
    write_input(flow, buffers)
    return " ! ".join(PIPELINES[name][0]).format(buffers=buffers, fuse="fuse=false" if "unfused" in name else "")


@pytest.mark.parametrize("name", [name for name, (_, cost, at_end) in PIPELINES.items() if cost.launches and at_end])
def test_what_the_tracer_counts(cuda, name):
    _, cost, at_end = PIPELINES[name]
    seen = trace(cuda, describe(cuda, name, 6))
    kernels = [line for line in seen.lines["kernel"] if line["device"] != "cpu"]
    uploaded = sum(int(line["uploaded-bytes"]) for line in seen.lines["element"] if "src" in line["name"])
    assert sum(int(line["launches"]) for line in kernels) == 6 * cost.launches
    assert uploaded == 6 * cost.uploads * COLUMN_BYTES
    assert seen.total("element", "downloaded-bytes") == 6 * sum(cost.downloads)
    assert seen.total("element", "waits") == 6 * cost.waits
    assert (sum(int(line["launches-at-eos"]) for line in kernels), seen.total("element", "waits-at-eos")) == at_end
    assert seen.total("element", "downloaded-bytes-at-eos") < 1000


@pytest.mark.parametrize("name", PIPELINES)
def test_what_the_driver_is_asked_for_one_more_buffer(emulator, name):
    more, fewer = (count_calls(emulator, describe(emulator, name, buffers)) for buffers in (9, 4))
    cost = PIPELINES[name][1]
    expected = cost._asdict() | {"downloads": len(cost.downloads)}
    assert {field: (more[field] - fewer[field]) / 5 for field in expected} == expected


@pytest.mark.usefixtures("media_plugins")
def test_what_the_driver_is_asked_for_one_more_frame(emulator):
    """One wait is for the output. The other is that of the thread which gives the input back.

    Frames of up to 1 MiB share that thread's waits whenever it falls behind, so only larger ones have a fixed cost.
    """
    steps = 'flowfrommedia ! flowmap expr="r = g[1, 0]" ! flowconvolve expr=b kernel="1,2; 3,4" ! flowtomedia'
    source = "videotestsrc num-buffers={} ! video/x-raw,format=RGBA,width=1024,height={}"
    more, fewer, small = (
        count_calls(emulator, f"{source.format(frames, height)} ! {steps} ! fakesink")
        for frames, height in [(9, 257), (4, 257), (9, 8)]
    )
    assert {field: (more[field] - fewer[field]) / 5 for field in Cost._fields} == Cost(1, 1, 1, 2)._asdict()
    assert all(small[field] == more[field] for field in ("launches", "uploads", "downloads"))
    assert more["waits"] - 8 <= small["waits"] <= more["waits"]
