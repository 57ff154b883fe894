"""What histograms and order statistics cost, how they fail, and their example."""

import math
import shlex

import numpy as np
import pytest
from scipy import stats

from costs import FILE, FILTER, MAPS, count_calls, write_input
from examples import example
from failures import ALLOCATIONS_AND_LAUNCHES, SINK, SOURCE, check_outcome, run_logged
from memory import peak_memory
from tracer import trace


def write_numbers(flow, buffers):
    write_input(flow, buffers)
    return f"{FILE} ! {MAPS} ! {FILTER}".format(fuse="")


@pytest.mark.parametrize("keys", ["", "by=y%7"])
def test_a_histogram_is_one_launch_for_each_buffer_with_no_wait(emulator, keys):
    operator = f"flowhistogram expr=w min=0 max=99 {keys}"
    more, fewer = (count_calls(emulator, f"{write_numbers(emulator, n)} ! {operator} ! fakesink") for n in (9, 4))
    assert [(more[field] - fewer[field]) / 5 for field in ("launches", "waits", "downloads")] == [1, 0, 0]


def test_maps_and_filters_fuse_into_a_histogram(cuda):
    seen = trace(cuda, f"{write_numbers(cuda, 6)} ! flowhistogram expr=w min=0 max=99 ! fakesink")
    assert seen.launches() == {"flowmap0 ! flowmap1 ! flowfilter0 ! flowhistogram0": 6}
    assert seen.total("element", "waits") + seen.total("element", "waits-at-eos") == 0


# Memory


@pytest.mark.parametrize(
    "operator",
    [
        "flowwindow size=30000 expr=n=count_distinct(i)+0*i64(median(i))",
        "flowwindow size=30000 slide=15000 expr=n=count_distinct(i)/2+0*median(i) ! flowmap expr=n=i64(n)",
        "flowwindow time=i gap=5 by=i//30000 expr=n=count_distinct(i)+0*i64(median(i))",
        "flowreduce by=i//30000 runs=true expr=n=count_distinct(i)+0*i64(median(i))",
        "flowhistogram by=i//30000 runs=true expr=v ! flowmap expr=n=count",
        # One group that never ends, with few distinct values.
        "flowreduce by=i>=0 expr=n=count()*count_distinct(i%1000)//1000",
        "flowwindow time=i gap=5 expr=n=count()*count_distinct(i%1000)//1000",
    ],
)
def test_memory_is_flat(cpu, operator):
    """Keeping the values would take 14 MB or more."""
    source = "flowsweepsrc axes=i=range({}) batch-rows=20000 ! flowmap expr=v=i*2 fuse=false"
    few, many = (
        peak_memory(cpu, f"{source.format(rows)} ! {operator} ! flowreduce expr=sum(n)", rows)
        for rows in (200_000, 2_000_000)
    )
    assert many < few + 8000


def test_memory_is_flat_on_many_threads(cpu):
    """A heap of freed tables for each thread would take 30 MB or more."""
    if "FLOW_TEST_SANITIZED" in cpu.environment:
        pytest.skip("the sanitiser has heaps of its own")
    pipeline = """flowsweepsrc axes=i=range({}) batch-rows=20000
        ! flowreduce by=i//30000 runs=true expr=n=count_distinct(i) ! flowreduce expr=sum(n)"""
    few, many = (
        peak_memory(cpu, pipeline.format(rows), rows, {"GST_FLOW_THREADS": "16"}) for rows in (200_000, 2_000_000)
    )
    assert many < few + 8000


@pytest.mark.parametrize("aggregate", ["median(i)", "count_distinct(i*0.1)", "count_distinct(i) by=i%2"])
def test_running_out_of_host_memory(cpu, aggregate):
    if "ASAN_OPTIONS" in cpu.environment:
        pytest.skip("the sanitiser needs more addresses than the limit allows")
    pipeline = f"flowsweepsrc axes=i=range(1e12) ! flowreduce expr={aggregate} ! fakesink"
    command = f"ulimit -v 700000; exec gst-launch-1.0 -q {shlex.join(pipeline.split())}"
    errors = cpu.command(["sh", "-c", command], {"GST_FLOW_THREADS": "2"}).messages("ERROR")
    assert len(errors) == 1
    assert errors[0].startswith("flowreduce0: Out of")


# Failures

PIPELINES = {
    "histogram": ("flowhistogram expr=fare bins=2 min=0 max=10", "lower,upper,count\n0.0,5.0,1\n5.0,10.0,2\n"),
    "by key": (
        "flowhistogram expr=fare by=city bins=1 min=0 max=10",
        "city,lower,upper,count\nBergen,0.0,10.0,0\nBodø,0.0,10.0,1\nOslo,0.0,10.0,2\n",
    ),
    "of runs": (
        'flowhistogram expr=fare by="row() // 3" runs=true bins=2 broadcast=true',
        "city,fare,count,cumulative\nOslo,10.0,1,2\nBergen,,,\nOslo,2.5,1,1\nBodø,7.0,1,1\n",
    ),
    "groups": (
        'flowreduce by=city expr="m = median(fare), n = count_distinct(fare)"',
        "city,m,n\nBergen,,0\nBodø,7.0,1\nOslo,6.25,2\n",
    ),
    "windows": (
        'flowwindow size=4 slide=3 expr="m = median(fare), n = count_distinct(city)"',
        "window_start,window_end,m,n\n-3,1,10.0,1\n0,4,7.0,3\n3,7,7.0,1\n",
    ),
    "selection": ('flowreduce expr="m = median(x * x % 10007)"', None),
}
TRIALS = 40


@pytest.mark.parametrize("name", PIPELINES)
def test_failures_of_cuda(emulator, name):
    """These make hundreds of calls, so a run takes an even sample. FLOW_TEST_EVERY_CALL=1 takes them all."""
    operator, expected = PIPELINES[name]
    source = SOURCE if expected else "flowsweepsrc axes=x=range(5001)"
    expected = expected or f"m\n{np.median(np.arange(5001) ** 2 % 10007)}\n"
    pipeline = f"{source} ! {operator} ! {SINK}"
    result, calls = run_logged(emulator, pipeline)
    assert not check_outcome(emulator, result, calls, expected)
    step = 1 if "FLOW_TEST_EVERY_CALL" in emulator.environment else len(calls) // TRIALS + 1
    n_errors = 0
    for trial, number in enumerate(range(1, len(calls) + 1, step)):
        for way in ["FAIL_AT", "CRASH_AT"] if step == 1 else ["CRASH_AT" if trial % 3 == 2 else "FAIL_AT"]:
            n_errors += check_outcome(emulator, *run_logged(emulator, pipeline, **{way: number}), expected)
    assert n_errors >= sum(call in ALLOCATIONS_AND_LAUNCHES for call, _ in calls[::step]) > 0


# The example


def test_monte_carlo(flow):
    """Each estimate is within four standard errors of the truth."""
    paths = flow.scaled(2_000_000)
    lines = [line.split() for line in example(flow, "monte-carlo", f"paths={paths}").stdout.splitlines()]
    assert lines[0] == ["price", "error", "low", "middle", "high"]
    assert lines[2] == ["lower", "upper", "count", "chance"]
    price, error, *quantiles = map(float, lines[1])
    final = stats.lognorm(0.2, scale=100 * math.exp(0.03 - 0.2**2 / 2))
    mean, square = (final.expect(lambda s, n=n: (math.exp(-0.03) * (s - 105)) ** n, lb=105) for n in (1, 2))
    assert error == pytest.approx(math.sqrt((square - mean**2) / paths), rel=0.05)
    assert abs(price - mean) < 4 * error

    def are_plausible(found, chances):
        return (np.abs(found - chances) < 4 * np.sqrt(chances * (1 - chances) / paths)).all()

    assert are_plausible(final.cdf(quantiles), np.array([0.05, 0.5, 0.95]))
    lower, upper, count, chance = np.array(lines[3:], float).T
    assert np.allclose([*lower, upper[-1]], np.linspace(50, 170, 13))
    assert np.allclose(chance, count / paths)
    assert are_plausible(chance, final.cdf(upper) - final.cdf(lower))
