"""A pipeline's opening, and a count of what it asks of the driver, for tests of the cost of one more buffer."""

import itertools
from collections import Counter

from harness import Flow
from tracer import logged_calls

BATCH_ROWS = 1000
FILE = f"flowfilesrc location=input.csv batch-rows={BATCH_ROWS}"
MAPS = 'flowmap expr="z = 2 * x - y" {fuse} ! flowmap expr="w = abs(z) + 1" keep="w, y" {fuse}'
FILTER = 'flowfilter expr="w >= 1" {fuse}'

CALLS = {
    "cuLaunchKernelEx": "launches",
    "flow_radix_sort": "launches",
    "cuMemsetD32Async": "launches",
    "cuMemcpyDtoDAsync_v2": "launches",
    "cuMemcpyHtoDAsync_v2": "uploads",
    "cuMemcpyDtoHAsync_v2": "downloads",
    "cuCtxSynchronize": "waits",
    "cuStreamSynchronize": "waits",
    "cuEventSynchronize": "waits",
    "cuStreamQuery": "waits",
}


def write_input(flow: Flow, buffers: int) -> None:
    """What FILE reads."""
    rows = range(buffers * BATCH_ROWS)
    flow.source({"x": [row % 97 / 4 for row in rows], "y": [row % 89 for row in rows]})


def count_calls(emulator: Flow, pipeline: str) -> Counter[str | None]:
    result = emulator.succeed(pipeline, {"FLOW_EMULATOR_LOG": "1"})
    counts: Counter[str | None] = Counter()
    for name, run in itertools.groupby(name for name, _ in logged_calls(result)):
        counts[CALLS.get(name)] += 1 if name == "cuStreamQuery" else len(list(run))  # to poll is one wait
    return counts
