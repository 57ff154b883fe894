"""flowrolling: windows of rows and of time, against DuckDB, pandas, SciPy and NumPy."""

import bisect
import math
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy.ndimage import maximum_filter1d

import ordered
from ordered import AGGREGATES, COLUMNS_SQL, GROUPINGS, ROWS_SQL, assert_checksums, awkward_source, long_rows, noise
from tables import assert_table

NAN, INF = math.nan, math.inf


def check_awkward_rows(flow, sql, grouping, size, time=None, least=1, batch_rows=97):
    """DuckDB's RANGE would take in later rows of the same time, so the rows within reach are counted first."""
    settings, group = GROUPINGS[grouping]
    settings += f" size={size} min-rows={least}" + (f' time="{time}"' if time else "")
    actual = flow.table(f'{awkward_source(flow, batch_rows)} ! flowrolling {settings} expr="{", ".join(AGGREGATES)}"')
    within = f"b.{group} = a.{group} AND b.i < a.i AND b.{time} > a.{time} - {size}"
    back = f"(SELECT count(*) FROM rows AS b WHERE {within})" if time else size - 1
    items = {ours: f"if(count(*) OVER w >= {least}, {theirs}, NULL)" for ours, theirs in AGGREGATES.items()}
    expected = sql(f"""WITH {ROWS_SQL}, reaching AS (SELECT *, {back} AS back FROM rows AS a)
        SELECT {COLUMNS_SQL}, {ordered.select(items)} FROM reaching
        WINDOW w AS (PARTITION BY {group} ORDER BY i ROWS back PRECEDING) ORDER BY i""")
    assert_table(actual, expected, rtol=1e-12, atol=1e-13)


@pytest.mark.parametrize("grouping", GROUPINGS)
@pytest.mark.parametrize(("size", "least"), [(1, 1), (5, 3), (150, 1), (10**12, 0)])
def test_windows_of_rows(flow, sql, grouping, size, least):
    ordered.spare_the_emulator(flow, unless=(grouping, size) in [("whole", 150), ("runs", 5)])
    check_awkward_rows(flow, sql, grouping, size, least=least)


@pytest.mark.parametrize("grouping", ["keys", "runs"])
@pytest.mark.parametrize(("size", "time", "least"), [(1, "t", 1), (30, "t", 4), (400, "t", 1), (1.375, "t / 8", 1)])
def test_windows_of_time(flow, sql, grouping, size, time, least):
    ordered.spare_the_emulator(flow, unless=(grouping, size) == ("keys", 30))
    check_awkward_rows(flow, sql, grouping, size, time, least)


@pytest.mark.parametrize(
    ("grouping", "time"), [("whole", None), ("whole", "i // 3"), ("keys", None), ("keys", "t"), ("runs", "t")]
)
@pytest.mark.parametrize("batch_rows", [1, 10**6])
def test_cuts_are_invisible(cpu, sql, grouping, time, batch_rows):
    check_awkward_rows(cpu, sql, grouping, 40, time, batch_rows=batch_rows)


def test_float_windows_have_exact_edges(flow):
    """The floats are not quite tenths, so a window has three rows or four."""
    actual = flow.table("""flowsweepsrc axes="i = range(-500, 500)" batch-rows=300
        ! flowrolling time="i / 10" size=0.3 expr="n = count()" """)
    times = [Fraction(i / 10) for i in range(-500, 500)]
    assert actual["n"] == [row + 1 - bisect.bisect(times, time - Fraction(0.3)) for row, time in enumerate(times)]


def test_times_before_1970_and_at_the_ends_of_i64(flow):
    seconds = [-125, -120, -61, -1, 0, 59]
    times = [-(2**63), 1 - 2**63, *(second * 10**9 for second in seconds), 2**63 - 2, 2**63 - 1]
    source = flow.source({"t": times, "v": [64, 128, 1, 2, 4, 8, 16, 32, 256, 512]})
    actual = flow.table(f'{source} ! flowrolling time="timestamp(t)" size=60s expr="total = sum(v)"')
    assert actual["total"] == [64, 192, 1, 3, 6, 8, 24, 48, 256, 768]


def test_time_may_start_again_with_each_run(cpu):
    source = cpu.source({"k": list("aaabbaa"), "t": [5, 6, 8, 1, 2, 0, 1]})
    actual = cpu.table(f'{source} batch-rows=3 ! flowrolling by=k runs=true time=t size=2 expr="n = count()"')
    assert actual["n"] == [1, 2, 1, 1, 2, 1, 2]


# What has left the window leaves no trace. With padding before them, the rows go through the sliding kernel.


def last_rows(flow, values, type_name, settings, padding):
    source = flow.source({"x": [0] * padding + values}, {"x": type_name})
    actual = flow.table(f'{source} ! flowrolling {settings} ! flowfilter expr="row() >= {padding}"')
    del actual["x"]
    return actual


@pytest.mark.parametrize("padding", [0, 9000])
def test_a_sum_after_a_big_value(flow, padding):
    actual = last_rows(flow, [3e7, 1, 1, 1, 1], "f32", 'size=2 expr="total = sum(x)"', padding)
    assert (actual["total"][2:], actual.types["total"]) == ([2, 2, 2], "f32")


@pytest.mark.parametrize("padding", [0, 9000])
def test_a_variance_after_an_outlier(flow, padding):
    actual = last_rows(flow, [2, 7e12, 3, 5, 10, 10, 10], "f64", 'size=3 expr="v = var(x)"', padding)
    assert actual["v"][4:] == pytest.approx([13, 25 / 3, 0], rel=1e-15, abs=0)


@pytest.mark.parametrize("padding", [0, 9000])
def test_nan_and_infinity_leave_the_window(flow, padding):
    values = [4, 4, -6, NAN, 9, -2, INF, -INF, 5, 7, None, None]
    expected = {
        "sum(x)": [8, -2, NAN, NAN, 7, INF, NAN, -INF, 12, 7, None],
        "var(x)": [0, 50, NAN, NAN, 60.5, NAN, NAN, NAN, 2, None, None],
        "min(x)": [4, -6, -6, 9, -2, -2, -INF, -INF, 5, 7, None],
        "max(x)": [4, 4, NAN, NAN, 9, INF, INF, 5, 7, 7, None],
    }
    actual = last_rows(flow, values, "f64", f'size=2 expr="{", ".join(expected)}"', padding)
    for column in actual.values():
        del column[0]
    assert_table(actual, expected)


@pytest.mark.parametrize("settings", ["", "time=i by=i%2"])
@pytest.mark.parametrize("source", ordered.EMPTY_SOURCES)
def test_an_empty_stream_has_columns_and_no_rows(flow, source, settings):
    actual = flow.table(f'{source} ! flowrolling size=3 {settings} expr="n = count()"')
    assert (list(actual), actual.rows()) == (["i", "n"], [])


# Long streams


def rolling_sums(x, size):
    totals = np.cumsum(x)
    return totals - np.append(np.zeros(size, int), totals[:-size])


def rolling_maxima(x, size):
    return maximum_filter1d(x, size, mode="nearest", origin=(size - 1) // 2)


@pytest.mark.parametrize("size", [2, 3, 16, 17, 100, 1024, 1025, 4097, 5000, 70_001, 1_000_000])
def test_long_batches(flow, size):
    """Two batches slide, and a short one follows. The values drift down, so that the maximum often leaves."""
    ordered.spare_the_emulator(flow, unless=size in (2, 17, 1024, 5000))
    batch_rows = max(long_rows(flow, 3_000_000), 5 * size + 1)
    source, i, x = noise(2 * batch_rows + 1000, batch_rows)
    pipeline = f'{source} ! flowrolling size={size} expr="total = sum(x), high = max(x - i // 16)"'
    expected = {"total": rolling_sums(x, size), "high": rolling_maxima(x - i // 16, size)}
    assert_checksums(flow, pipeline, {"i": i, **expected})


@pytest.mark.parametrize("size", [7, 3000])
@pytest.mark.parametrize("names", ["count(s), sum(x), avg(y), stddev(y), min(y)", "min(s), first(x), max_by(i, x)"])
def test_every_kind_of_aggregate_slides(flow, sql, size, names):
    """Batches with and without nulls, cut anywhere, after a filter."""
    ordered.spare_the_emulator(flow, unless=(size == 7) == ("first" in names))
    generator = np.random.default_rng(2)
    rows = 44_000
    columns = {"x": generator.integers(0, 50, rows), "y": generator.uniform(1, 9, rows)}
    columns["s"] = np.char.add("s", generator.integers(0, 30_000, rows).astype(str))
    is_null = {name: (generator.random(rows) < 0.3) & (np.arange(rows) < rows // 2) for name in columns}
    columns = {name: np.where(is_null[name], None, values.astype(object)) for name, values in columns.items()}
    pipeline = f"""{flow.source({"i": range(rows), **columns})} batch-rows={rows // 2}
        ! flowtestcut seed=3 long-rows=17000 ! flowfilter expr="i % 5 != 2"
        ! flowrolling size={size} min-rows=5 expr="{names}" """
    items = {name: f"if(count(*) OVER w >= 5, {theirs}, NULL)" for name, theirs in AGGREGATES.items() if name in names}
    expected = sql(f"""SELECT *, {ordered.select(items)} FROM 'input.csv' WHERE i % 5 != 2
        WINDOW w AS (ORDER BY i ROWS {size - 1} PRECEDING) ORDER BY i""")
    assert_table(flow.table(pipeline), expected, rtol=1e-12, atol=1e-13)
    assert "slide" in ordered.kernel_names(flow, pipeline)


def test_a_window_of_many_batches(flow):
    source, i, x = noise(60_000, 1500)
    pipeline = f'{source} ! flowrolling size=25000 expr="total = sum(x), high = max(x - i // 16)"'
    expected = {"total": rolling_sums(x, 25_000), "high": rolling_maxima(x - i // 16, 25_000)}
    assert_checksums(flow, pipeline, {"i": i, **expected})


@pytest.mark.parametrize("grouping", ["keys", "runs"])
def test_long_batches_of_time(flow, grouping):
    ordered.spare_the_emulator(flow, unless=grouping == "keys")
    rows = long_rows(flow, 5_000_000)
    source, i, x = noise(rows, rows * 9 // 10)
    key, groups = ordered.skewed_key(i, x) if grouping == "runs" else ("x % 37", x % 37)
    if grouping == "runs":
        groups = np.cumsum(np.append(0, groups[1:] != groups[:-1]))
    order = np.argsort(groups, kind="stable")
    places = (groups * 2**32 + i // 3)[order]
    totals = np.append(0, np.cumsum(x[order]))
    expected = {"i": i[order], "total": totals[1:] - totals[np.searchsorted(places, places - 700, "right")]}
    settings = f'by="{key}" runs={grouping == "runs"} time="i // 3" size=700'
    assert_checksums(flow, f'{source} ! flowrolling {settings} expr="total = sum(x)"', expected)


def test_a_batch_that_is_taken_in_pieces(flow):
    """A piece is 2^22 rows."""
    ordered.spare_the_emulator(flow, unless=False)
    source, i, x = noise(2**22 + 5000)
    expected = {"i": i, "total": pd.Series(x).rolling(3000, min_periods=1).sum().to_numpy()}
    assert_checksums(flow, f'{source} ! flowrolling time=i size=3000 expr="total = sum(x)"', expected)


@pytest.mark.parametrize("settings", ["size=1000", 'size=30 by="x % 50"'])
def test_floats_repeat_bit_for_bit(flow, settings):
    ordered.spare_the_emulator(flow, unless="by" not in settings)
    rows = long_rows(flow, 3_000_000)
    ordered.assert_repeatable(flow, f"{noise(rows, rows // 2)[0]} ! flowrolling {settings} expr=m=avg(1+rand(1))", "m")


# The tracer, and errors


@pytest.mark.parametrize(
    ("rows", "settings", "names"),
    [(8191, "", {"scan"}), (8192, "", {"scan", "slide"}), (8192, "by=i%2", {"number", "scan"})],
)
def test_the_tracer_names_the_kernels(cpu, rows, settings, names):
    pipeline = f'flowsweepsrc axes="i = range({rows})" ! flowrolling size=9 {settings} expr=sum(i)'
    assert ordered.kernel_names(cpu, pipeline) == names


@pytest.mark.parametrize(
    ("times", "settings", "words"),
    [
        ([1, 0, 5, 5, 4, 3], "", "backwards at row 4 (counted from 0): 4 comes after 5. Put"),
        ([5, 0, 9, 6, 8, 7], "by=row()%2", "backwards at row 4 (counted from 0): 8 comes after 9 of the same key"),
        ([1.5, 0, 2, -0.25], "", "backwards at row 3 (counted from 0): -0.25 comes after 2"),
        ([1, None, 2, 3, None], "", "The time of row 4 (counted from 0) is null"),
        ([1, NAN, 2, NAN], "", "The time of row 3 (counted from 0) is not finite, or too large"),
        ([-INF, 0, 1], "", "The time of row 0 (counted from 0) is not finite, or too large"),
        ([1, 0, 1e300], "", "The time of row 2 (counted from 0) is not finite, or too large"),
    ],
)
def test_bad_times(flow, times, settings, words):
    """Row 1 is dropped, and so does no harm. The earliest fault is the one that is named."""
    ordered.spare_the_emulator(flow, unless="same key" in words)
    source = f'{flow.source({"i": range(len(times)), "t": times})} batch-rows=4 ! flowfilter expr="i != 1"'
    error = flow.error(f"{source} ! flowrolling name=r time=t size=2 {settings} expr=count() ! fakesink")
    assert error.startswith("r: ")
    assert words in error


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("expr=count()", "Set size"),
        ("size=5", "Set expr"),
        ("size=5 expr=y=x", "use flowmap"),
        ("size=0 expr=count()", "size is '0'"),
        ("size=soon expr=count()", "size is 'soon'"),
        ("size=5min expr=count()", "set time"),
        ('size="(5min)" expr=count()', "set time"),
        ("size=2.5 expr=count()", "whole number of rows"),
        ("size=2.5 time=i expr=count()", "must be a whole number"),
        ("size=5 time=t expr=count()", "needs a unit"),
        ("size=5s time=x expr=count()", "time is a float"),
        ("size=5 time=s expr=count()", "this is a string"),
        ("size=5 time=ii expr=count()", "'ii'"),
        ("size=5 time=i+ expr=count()", "i+"),
        ("size=5 min-rows=6 expr=count()", "min-rows is above size"),
        ("size=5 min-rows=-1 expr=count()", "min-rows must be a whole number from 0 up"),
        ("size=5 by=kk expr=count()", "'kk'"),
        ("size=5 expr=sum(s)", "sum needs a number"),
        ("size=5 expr=m=avg(x),d=avg(x-m)", "'m' is an item of expr, but avg reads only the input's columns"),
        ("size=5 expr=median(x)", "median"),
    ],
)
def test_bad_settings(cpu, settings, words):
    assert words in ordered.setting_error(cpu, "flowrolling", settings)


def test_the_syntax_of_time_is_checked_before_any_caps(cpu):
    assert "t +" in cpu.error('fakesrc num-buffers=0 ! flowrolling size=5 time="t +" expr=count() ! fakesink')
