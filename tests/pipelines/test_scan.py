"""flowscan: running aggregates, ema and lag, against DuckDB, pandas and NumPy."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import ordered
from ordered import AGGREGATES, COLUMNS_SQL, GROUPINGS, ROWS_SQL, assert_checksums, awkward_source, long_rows, noise
from tables import assert_table

NAN, INF = math.nan, math.inf
NEAR_LAGS = {"lag(x)": "lag(x) OVER w", "lag(s, 1)": "lag(s) OVER w", "lag(y, 0)": "y"}
FAR_LAGS = {"lag(x, 2)": "lag(x, 2) OVER w", "lag(s, 40)": "lag(s, 40) OVER w", "count()": "count(*) OVER w"}


def check_awkward_rows(flow, sql, items, grouping, batch_rows=97):
    settings, group = GROUPINGS[grouping]
    actual = flow.table(f'{awkward_source(flow, batch_rows)} ! flowscan {settings} expr="{", ".join(items)}"')
    expected = sql(f"""WITH {ROWS_SQL} SELECT {COLUMNS_SQL}, {ordered.select(items)} FROM rows
        WINDOW w AS (PARTITION BY {group} ORDER BY i ROWS UNBOUNDED PRECEDING) ORDER BY i""")
    assert_table(actual, expected, rtol=1e-12, atol=1e-13)


@pytest.mark.parametrize("grouping", GROUPINGS)
def test_every_aggregate(flow, sql, grouping):
    check_awkward_rows(flow, sql, AGGREGATES | NEAR_LAGS, grouping)


@pytest.mark.parametrize("grouping", GROUPINGS)
def test_lags_of_many_rows(flow, sql, grouping):
    ordered.spare_the_emulator(flow, unless=grouping == "keys")
    check_awkward_rows(flow, sql, FAR_LAGS, grouping)


@pytest.mark.parametrize("grouping", GROUPINGS)
@pytest.mark.parametrize("batch_rows", [1, 10**6])
def test_cuts_are_invisible(cpu, sql, grouping, batch_rows):
    check_awkward_rows(cpu, sql, AGGREGATES | NEAR_LAGS, grouping, batch_rows)
    check_awkward_rows(cpu, sql, FAR_LAGS, grouping, batch_rows)


@pytest.mark.parametrize("grouping", GROUPINGS)
def test_ema_is_that_of_pandas(flow, sql, grouping):
    settings, group = GROUPINGS[grouping]
    actual = flow.table(f"""{awkward_source(flow)}
        ! flowscan {settings} params="a = 0.3" expr="slow = ema(y, a), held = ema(x, 1), fixed = ema(y, 0)"
        ! flowmap keep="slow, held, fixed" """)
    rows = pd.DataFrame(sql(f"WITH {ROWS_SQL} SELECT x, y, {group} AS g FROM rows ORDER BY i"), dtype=float)
    groups = rows.groupby("g")
    expected = {
        "slow": groups["y"].transform(lambda y: y.ewm(alpha=0.3, adjust=False, ignore_na=True).mean()),
        "held": groups["x"].ffill(),
        "fixed": groups["y"].transform("first").where(groups["y"].ffill().notna()),
    }
    assert_table(
        actual, {name: [None if math.isnan(v) else v for v in expected[name]] for name in expected}, rtol=1e-14
    )


def test_alpha_may_be_a_column(flow):
    source = flow.source({"x": [8, 4, 100, 2, 6], "a": [0.25, 0.5, None, 1, 0.25]})
    assert flow.table(f'{source} batch-rows=2 ! flowscan expr="e = ema(x, a)"')["e"] == [8, 6, 6, 2, 3]


@pytest.mark.parametrize("alpha", ["a", "2 / (span + 1) * (row() == 2)"])
def test_a_computed_alpha_that_is_out_of_range_gives_nan(flow, alpha):
    source = flow.source({"k": [0] * 4 + [1] * 4, "x": [8] * 8, "a": [0, 1, 1.5, 1, 0, 1, -0.5, 1]})
    actual = flow.table(f"""{source} ! flowscan by=k runs=true params="span = 0" expr="e = ema(x, {alpha})"
        ! flowmap keep=e""")
    assert_table(actual, {"e": [8, 8, NAN, NAN] + ([8, 8, NAN, NAN] if alpha == "a" else [8] * 4)})


def test_nan_and_infinity(flow):
    source = flow.source({"x": [4, -6, NAN, 9, -2, NAN, 5], "y": [1, INF, 2, -INF, 3, 4, 5]})
    expected = {
        "min(x)": [4, -6, -6, -6, -6, -6, -6],
        "max(x)": [4, 4, NAN, NAN, NAN, NAN, NAN],
        "min_by(row(), x)": [0, 1, 1, 1, 1, 1, 1],
        "max_by(row(), x)": [0, 0, 2, 2, 2, 2, 2],
        "ema(x, 0.5)": [4, -1, NAN, NAN, NAN, NAN, NAN],
        "sum(y)": [1, INF, INF, NAN, NAN, NAN, NAN],
        "var(y)": [None, NAN, NAN, NAN, NAN, NAN, NAN],
        "ema(y, 0.5)": [1, INF, INF, NAN, NAN, NAN, NAN],
    }
    actual = flow.table(f'{source} batch-rows=4 ! flowscan expr="{", ".join(expected)}"')
    assert_table(actual, {"x": actual["x"], "y": actual["y"], **expected})


@pytest.mark.parametrize(("runs", "counts"), [(False, [1, 2, 1, 2, 1, 2, 3, 3]), (True, [1, 2, 1, 2, 1, 2, 1, 1])])
def test_zeros_nans_and_nulls_are_one_key_each(flow, runs, counts):
    source = flow.source({"k": [0.0, -0.0, NAN, NAN, None, None, 0.0, NAN]})
    actual = flow.table(f'{source} ! flowscan by="k * (1 - 2 * (row() % 2))" runs={runs} expr="n = count()"')
    assert actual["n"] == counts


def test_types(cpu):
    types = {"f": "f32", "n": "i16", "u": "u64", "t": "timestamp", "b": "bool"}
    source = cpu.source({"f": [0.5] * 3, "n": [30000] * 3, "u": [2**63] * 3, "t": [3, 1, 2], "b": [True] * 3}, types)
    expected = dict.fromkeys(["sum(f)", "avg(f)", "var(f)", "stddev(f)", "ema(f, 0.5)", "lag(f, 2)"], "f32")
    expected |= {"sum(n)": "i64", "avg(n)": "f64", "ema(n, 0.5)": "f64", "lag(n)": "i16", "max(n)": "i16"}
    expected |= {"sum(u)": "u64", "min(t)": "timestamp", "lag(t)": "timestamp", "sum(b)": "i64", "lag(b, 2)": "bool"}
    actual = cpu.table(f'{source} ! flowscan expr="{", ".join(expected)}"')
    assert actual.types == types | expected
    assert (actual["sum(n)"], actual["sum(u)"]) == ([30000, 60000, 90000], [2**63, 0, 2**63])


def test_inside_an_aggregate_a_name_is_the_input_column(cpu):
    actual = cpu.table('flowsweepsrc axes="x = range(1, 4)" ! flowscan expr="x = sum(x), y = x + sum(x), r = row()"')
    assert_table(actual, {"x": [1, 3, 6], "y": [2, 6, 12], "r": [0, 1, 2]})


def test_a_type_that_changes_late(cpu):
    cpu.write("late.csv", "x\n" + "2\n" * 50_000 + "2.75\n")
    actual = cpu.table('flowfilesrc location=late.csv ! flowscan expr="s = sum(x)" ! flowreduce expr="last(s)"')
    assert actual.rows() == [(100002.75,)]


@pytest.mark.parametrize("settings", ["", "by=i%2", "by=i%2 runs=true"])
@pytest.mark.parametrize("source", ordered.EMPTY_SOURCES)
def test_an_empty_stream_has_columns_and_no_rows(flow, source, settings):
    actual = flow.table(f'{source} ! flowscan {settings} expr="n = count()"')
    assert (list(actual), actual.rows()) == (["i", "n"], [])


# Long streams


def test_a_long_batch(flow):
    """Even the emulator gets more than 1024 tiles."""
    source, i, x = noise(max(long_rows(flow), 4_300_001))
    expected = {"i": i, "total": np.cumsum(x), "before": np.append(0, x[:-1])}
    assert_checksums(flow, f'{source} ! flowscan expr="total = sum(x), before = coalesce(lag(x), 0)"', expected)


def test_long_batches_after_a_filter(flow):
    rows = long_rows(flow)
    source, i, x = noise(rows, rows // 3 + 5)
    kept = (x > -300) & (i // 50_000 % 3 != 1)
    i, x = i[kept], x[kept]
    pipeline = f"""{source} ! flowfilter expr="x > -300 and i // 50000 % 3 != 1"
        ! flowscan expr="n = count(), total = sum(f64(x)), high = max(x + i // 9)" """
    expected = {"n": np.arange(len(i)) + 1, "total": np.cumsum(x), "high": np.maximum.accumulate(x + i // 9)}
    assert_checksums(flow, pipeline, {"i": i, **expected})


@pytest.mark.parametrize("keys", [3, 100_003])
def test_long_batches_with_keys(flow, keys):
    rows = long_rows(flow, 20_000_000 if keys == 3 else 8_000_000)
    source, i, x = noise(rows, rows * 9 // 10)
    groups = pd.Series(x).groupby((i + x) % keys)
    pipeline = f'{source} ! flowscan by="(i + x) % {keys}" expr="total = sum(x), before = coalesce(lag(x), 0)"'
    expected = {"total": groups.cumsum().to_numpy(), "before": groups.shift(fill_value=0).to_numpy()}
    assert_checksums(flow, pipeline, {"i": i, **expected})


def test_long_batches_of_skewed_runs(flow):
    rows = long_rows(flow)
    source, i, x = noise(rows, rows // 2 + 5)
    key, keys = ordered.skewed_key(i, x)
    expected = {"i": i, "total": ordered.running_sums(x, ordered.run_starts(keys))}
    assert_checksums(flow, f'{source} ! flowscan by="{key}" runs=true expr="total = sum(x)"', expected)


def test_a_long_lag(flow):
    source, i, x = noise(300_000, 70_000)
    expected = {"i": i, "before": np.append(np.zeros(100_000), x[:-100_000])}
    assert_checksums(flow, f'{source} ! flowscan expr="before = coalesce(lag(x, 1e5), 0)"', expected)


def test_a_long_ema(flow):
    source, i, x = noise(long_rows(flow))
    actual = flow.table(f'{source} ! flowscan expr="e = ema(x, 1e-4)" ! flowfilter expr="i % 4099 == 0"')
    smooth = lfilter([1e-4], [1, 1e-4 - 1], x, zi=[(1 - 1e-4) * x[0]])[0]
    assert_table(actual, {"i": i[::4099], "x": x[::4099], "e": smooth[::4099]}, atol=1e-9)


def test_f32_is_summed_in_f64(flow):
    rows = 3_000_000 if not flow.is_emulated else 300_000
    actual = flow.table(f"""flowsweepsrc axes="i = range({rows})" ! flowscan expr="m = avg(f32(0.7))"
        ! flowreduce expr="min(m), max(m)" """)
    assert actual.rows() == [(np.float32(0.7), np.float32(0.7))]


def test_past_2_to_the_32_rows(gpu):
    actual = gpu.table("""flowsweepsrc axes="i = range(4294968296)" ! flowmap expr="x = i == 4294967373 ? 200 : 1"
        ! flowscan expr="n = count(), total = sum(x), peak = max_by(row(), x)"
        ! flowreduce expr="last(n), last(total), last(peak), sum(n != i + 1)" """)
    assert actual.rows() == [(4294968296, 4294968495, 4294967373, 0)]


@pytest.mark.parametrize("settings", ["", 'by="x % 50"'])
def test_floats_repeat_bit_for_bit(flow, settings):
    rows = long_rows(flow, 6_000_000)
    pipeline = f'{noise(rows, rows // 2)[0]} ! flowscan {settings} expr="m = avg(1 + rand(1)) + ema(rand(2), 0.01)"'
    ordered.assert_repeatable(flow, pipeline, "m")


# The tracer, and errors


@pytest.mark.parametrize(
    ("settings", "names"), [("", {"scan"}), ("by=i%2", {"number", "scan"}), ("by=i%2 runs=true", {"scan"})]
)
def test_the_tracer_names_the_kernels(flow, settings, names):
    assert ordered.kernel_names(flow, f'flowsweepsrc axes="i = range(9)" ! flowscan {settings} expr=n=count()') == names


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("", "Set expr"),
        ("expr=y=x+1", "use flowmap"),
        ("expr=sum(xx)", "Did you mean 'x'"),
        ("expr=sum(x", "sum(x"),
        ("expr=sum(s)", "sum needs a number"),
        ("expr=sum(lag(x))", "cannot be nested"),
        ("expr=y=x-lag(x),z=stddev(2*y)", "'y' is an item of expr, but stddev reads only the input's columns"),
        ("expr=y=lag(y)+x", "with flowrecur"),
        ("expr=s=sum(s)", "sum needs a number"),
        ("expr=median(x)", "median"),
        ("expr=count() by=kk", "'kk'"),
        ("expr=count() by=sum(x)", "sum"),
        ("expr=ema(x)", "ema takes two arguments"),
        ("expr=ema(s,0.5)", "ema needs a number, but this is a string"),
        ("expr=ema(x,s)", "ema needs a number, but this is a string"),
        ("expr=ema(x,1.5)", "alpha of ema must be from 0 to 1"),
        ("expr=ema(x,-0.1)", "alpha of ema must be from 0 to 1"),
        ("expr=ema(x,nan)", "alpha of ema must be from 0 to 1"),
        ("expr=ema(x,null)", "alpha of ema must be from 0 to 1"),
        ("expr=ema(x,a) params=a=2", "The parameter 'a' is the alpha of ema"),
        ("expr=lag()", "lag takes one or two arguments"),
        ("expr=lag(x,1,0)", "lag takes one or two arguments"),
        ("expr=lag(x,-1)", "distance of lag must be a constant"),
        ("expr=lag(x,1.5)", "distance of lag must be a constant"),
        ("expr=lag(x,5s)", "lag counts rows, but this is a duration"),
        ("expr=lag(x,i)", "distance of lag must be a constant"),
        ("expr=lag(x,null)", "distance of lag must be a constant"),
        ("expr=lag(x,n) params=n=2", "distance of lag must be a constant"),
    ],
)
def test_bad_settings(cpu, settings, words):
    assert words in ordered.setting_error(cpu, "flowscan", settings)


@pytest.mark.parametrize("element", ["flowmap", "flowreduce", "flowrolling size=2", "flowwindow size=2"])
@pytest.mark.parametrize("call", ["ema(x,0.5)", "lag(x)"])
def test_ema_and_lag_elsewhere_point_to_flowscan(cpu, element, call):
    assert "flowscan" in ordered.setting_error(cpu, element, f"expr={call}")
