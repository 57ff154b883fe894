"""The NVTX ranges that a profiler sees, as tests/elements/range-recorder.c prints them."""

import os
import re
from collections import Counter, defaultdict
from pathlib import Path

import pytest

from tracer import read_trace, with_flowstats

RANGE = re.compile(r"^range: (\d+) (\S+) (?:begin (.*)|end)$", re.MULTILINE)
SWEEP = 'flowsweepsrc name=source axes="x = range(30)" batch-rows=10'


def profile(flow, pipeline, **env):
    folders = flow.environment["GST_PLUGIN_PATH"].split(os.pathsep)
    found = [path for folder in folders for path in Path(folder).glob("range-recorder.nvtx")]
    if not found:
        pytest.skip("needs a build with NVTX")
    return flow.run(pipeline, {"NVTX_INJECTION64_PATH": str(found[0]), **env})


def count_ranges(result):
    """By name. Every range must be in our domain, and end on the thread where it began."""
    depths, counts = defaultdict(int), Counter()
    for thread, domain, name in RANGE.findall(result.stderr):
        assert domain == "gst-dataflow"
        depths[thread] += 1 if name else -1
        assert depths[thread] >= 0
        counts.update([name] if name else [])
    assert not any(depths.values())
    return counts


@pytest.mark.usefixtures("media_plugins")
def test_every_kind_of_element_has_a_range_for_each_buffer(cpu):
    pipeline = """videotestsrc num-buffers={0} ! video/x-raw,format=GRAY8,width=4,height=2 ! flowfrommedia name=in
        ! tee name=t  t. ! queue ! flowtomedia name=out ! fakesink
        t. ! queue ! flowmap name=map keep=gray ! zip.sink_0
        flowsweepsrc name=source axes="x = range({0} * 8)" batch-rows=8 ! tee name=u  u. ! queue ! zip.sink_1
        flowzip name=zip ! flowfilesink name=sink location=out.csv
        u. ! queue ! flowrawenc name=encoder ! flowrawdec name=decoder types=x:i64 ! fakesink"""
    fewer, more = (profile(cpu, pipeline.format(buffers)) for buffers in (2, 5))
    assert (fewer.status, more.status) == (0, 0), more.stderr
    once = dict.fromkeys(["in", "out", "map", "source", "sink", "encoder", "decoder"], 3)
    assert count_ranges(more) - count_ranges(fewer) == once | {"zip": 6}


def test_each_launch_is_innermost_in_the_range_of_its_element(emulator):
    """On one thread, so that the emulator's log is in order with the ranges. The reduction also launches at EOS."""
    result = profile(
        emulator,
        f"""{SWEEP} ! flowmap name=stored expr="y = 2 * x" fuse=false ! flowmap name=fused expr="z = y + 1"
        ! flowreduce name=total expr=sum(z) ! flowprint name=print""",
        FLOW_EMULATOR_LOG="1",
        GST_TRACERS=with_flowstats(emulator),
    )
    stack, launches, expected = [], Counter(), Counter()
    for line in result.stderr.splitlines():
        if found := RANGE.match(line):
            stack = [*stack, found[3]] if found[3] else stack[:-1]
        elif line.endswith("cuLaunchKernelEx"):
            launches[stack[-1]] += 1
    for kernel in read_trace(result).lines["kernel"]:
        if kernel["device"] != "cpu":
            expected[kernel["elements"].split()[-1]] += int(kernel["launches"]) + int(kernel["launches-at-eos"])
    assert launches == expected
    assert launches["stored"] == 3 < launches["total"]


def test_ranges_end_after_an_error(cpu):
    result = profile(cpu, f'{SWEEP} ! flowrolling name=bad size=2 time=-x expr="sum(x)" ! flowprint')
    assert result.status != 0
    assert count_ranges(result)["bad"] > 0


def test_a_profiler_that_cannot_be_loaded_changes_nothing(cpu):
    pipeline = f"{SWEEP} ! flowreduce expr=sum(x) ! flowcsvenc ! fdsink"
    assert cpu.text(pipeline, {"NVTX_INJECTION64_PATH": "./absent.so"}).split() == ["sum(x)", "435"]
