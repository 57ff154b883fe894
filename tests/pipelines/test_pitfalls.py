"""Inputs that other tools have got wrong, through each operator that takes rows in order or brings streams together."""

import math

import numpy as np
import pytest

from ordered import spare_the_emulator
from tables import assert_table

NAN = math.nan

# Each gives a last row whose aggregates are over the whole of a stream of up to 10^10 rows, which i counts.
WHOLE_STREAM = {
    "scan": "flowscan",
    "rolling": "flowrolling size=1e10",
    "rolling over time": "flowrolling time=i size=1e10",
    "window of rows": "flowwindow size=1e10",
    "window of time": "flowwindow time=i size=1e10",
    "session": "flowwindow time=i gap=2",
    "runs": "flowreduce by=i<0 runs=true",
    "broadcast": "flowreduce broadcast=true",
}
EMULATED = ("rolling", "window of time", "session")


def last_row(flow, source, element, **items):
    expr = ", ".join(f"{name} = {item}" for name, item in items.items())
    lasts = ", ".join(f"last({name})" for name in items)
    return flow.table(f'{source} ! {element} expr="{expr}" ! flowreduce expr="{lasts}"').rows()[0]


@pytest.mark.parametrize("name", WHOLE_STREAM)
def test_nan_in_min_and_narrow_sums(flow, name):
    """The seven values are spread over many buffers, among ones."""
    spare_the_emulator(flow, unless=name in EMULATED)
    x = np.ones(7000)
    x[::1000] = [4, -6, NAN, 9, -2, NAN, 5]
    columns = {"i": range(len(x)), "x": x, "n": np.where(np.arange(len(x)) % 3000 == 0, 30000, 0)}
    source = f"{flow.source(columns, {'n': 'i16'})} batch-rows=1500"
    actual = last_row(flow, source, WHOLE_STREAM[name], low="min(x)", at="min_by(row(), x)", high="max(x)", n="sum(n)")
    assert repr(actual) == repr((-6.0, 1000, NAN, 90000))


@pytest.mark.parametrize("name", WHOLE_STREAM)
def test_f32_is_summed_in_f64(flow, name):
    """A serial f32 total gives 0.7202, or 0.6997 for the emulator's rows."""
    spare_the_emulator(flow, unless=name in EMULATED)
    rows = 100_000 if flow.is_emulated else 3_000_000
    source = f'flowsweepsrc axes="i = range({rows})" ! flowmap expr="x = f32(0.7)" fuse=false'
    assert last_row(flow, source, WHOLE_STREAM[name], mean="avg(x)") == pytest.approx([0.7], rel=1e-7)


@pytest.mark.parametrize("name", WHOLE_STREAM)
def test_a_type_that_changes_late(cpu, name):
    cpu.write("late.csv", "x\n" + "2\n" * 50_000 + "2.75\n")
    source = "flowfilesrc location=late.csv ! flowmap expr=i=row()"
    assert last_row(cpu, source, WHOLE_STREAM[name], total="sum(x)") == (100002.75,)


# Past 2^32 rows. test_scan.py has flowscan.

MANY_ONES = 'flowsweepsrc axes="i = range(4294968296)" ! flowmap expr="x = i == 4294967373 ? 200 : 1"'


@pytest.mark.parametrize("name", ["window of rows", "window of time", "runs"])
def test_aggregates_past_2_to_the_32_rows(gpu, name):
    actual = last_row(gpu, MANY_ONES, WHOLE_STREAM[name], n="count()", total="sum(x)", peak="max_by(row(), x)")
    assert actual == (4294968296, 4294968495, 4294967373)


@pytest.mark.parametrize(
    ("element", "last"),
    [('flowrecur init="y = 0" expr="y = y + x"', 4294968495), ('flowrolling size=1000 expr="y = sum(x)"', 1199)],
)
def test_rows_past_2_to_the_32(gpu, element, last):
    actual = gpu.table(f'{MANY_ONES} ! {element} ! flowreduce expr="count(), last(y), max_by(row(), x)"')
    assert actual.rows() == [(4294968296, last, 4294967373)]


def test_a_zip_past_2_to_the_32_rows(gpu):
    actual = gpu.table(f"""{MANY_ONES} ! z.sink_0  flowsweepsrc axes="j = range(4294968296)" batch-rows=1e9 ! z.sink_1
        flowzip name=z ! flowreduce expr="count(), sum(x), max_by(j, x), sum(i != j)" """)
    assert actual.rows() == [(4294968296, 4294968495, 4294967373, 0)]


# What has left a window leaves no trace. test_rolling.py has windows of rows with no keys.


@pytest.mark.parametrize(
    "element",
    ["flowrolling time=row()", "flowrolling by=x<0", "flowwindow slide=1", "flowwindow slide=1 time=row()"],
)
@pytest.mark.parametrize(
    ("values", "type_name", "size", "expr", "expected"),
    [
        ([3e7, 1, 1, 1, 1], "f32", 2, "sum(x)", [2, 2, 2]),
        ([2, 7e12, 3, 5, 10, 10, 10], "f64", 3, "var(x)", [13, 25 / 3, 0]),
    ],
    ids=["sum", "variance"],
)
def test_after_an_outlier(flow, element, values, type_name, size, expr, expected):
    """The window that ends with a row has the same place in flowwindow's output as that row."""
    source = flow.source({"x": values}, {"x": type_name})
    actual = flow.table(f'{source} batch-rows=4 ! {element} size={size} expr="y = {expr}"')
    assert actual["y"][len(values) - 3 : len(values)] == pytest.approx(expected, rel=1e-15, abs=0)


def test_negative_division_of_a_state(flow):
    source = flow.source({"a": [-11, 11, -11, 9007199254740995], "b": [4, -4, -4, 2]})
    actual = flow.table(f"""{source} ! flowrecur by=row() init="q = a, r = a" expr="q = q // b, r = r % b"
        ! flowmap keep="q, r" """)
    assert_table(actual, {"q": [-3, -3, 2, 4503599627370497], "r": [1, -1, -3, 1]})


def test_an_as_of_join_before_1970(flow):
    stream = flow.source({"t": [second * 10**9 for second in (-125, -120, -61, -1, 0, 59)]}, {"t": "timestamp"})
    starts = {"t": [second * 10**9 for second in (-180, -120, -60, 0)], "start": [-180, -120, -60, 0]}
    table = flow.source(starts, {"t": "timestamp"}, "table.csv")
    actual = flow.table(f"{stream} ! j.sink  {table} ! j.table  flowjoin name=j asof=t")
    assert actual["start"] == [-180, -120, -120, -60, 0, 0]
