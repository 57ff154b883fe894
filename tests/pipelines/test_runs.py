"""flowreduce runs=true, against DuckDB and NumPy."""

import math

import numpy as np
import pytest

import ordered
from ordered import AGGREGATES, COLUMNS_SQL, ROWS_SQL, assert_checksums, awkward_source, long_rows, noise
from tables import assert_table

WHOLE_RUN = "WINDOW w AS (PARTITION BY run ORDER BY i ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)"


def check_awkward_rows(flow, sql, broadcast, batch_rows=97):
    items = {ours: theirs for ours, theirs in AGGREGATES.items() if broadcast or not ours.startswith("y ")}
    actual = flow.table(f"""{awkward_source(flow, batch_rows)}
        ! flowreduce by="k, j" runs=true broadcast={broadcast} expr="{", ".join(items)}" """)
    columns, rows = (COLUMNS_SQL, "true") if broadcast else ("k, j", "opens")
    expected = sql(f"""WITH {ROWS_SQL} SELECT {columns}, {ordered.select(items)} FROM rows {WHOLE_RUN}
        QUALIFY {rows} ORDER BY i""")
    assert_table(actual, expected, rtol=1e-12, atol=1e-13)


@pytest.mark.parametrize("broadcast", [False, True])
def test_every_aggregate(flow, sql, broadcast):
    check_awkward_rows(flow, sql, broadcast)


@pytest.mark.parametrize("broadcast", [False, True])
@pytest.mark.parametrize("batch_rows", [1, 10**6])
def test_cuts_are_invisible(cpu, sql, broadcast, batch_rows):
    check_awkward_rows(cpu, sql, broadcast, batch_rows)


def test_keys_alone_and_odd_keys(flow):
    source = flow.source({"k": [-0.0, 0.0, math.nan, math.nan, None, None, 0.0, math.inf, math.nan]})
    actual = flow.table(f"{source} batch-rows=5 ! flowreduce by=k runs=true")
    assert_table(actual, {"k": [0.0, math.nan, None, 0.0, math.inf, math.nan]})
    assert math.copysign(1, actual["k"][0]) == 1


def test_a_run_goes_on_over_dropped_rows_and_empty_batches(flow):
    actual = flow.table("""flowsweepsrc axes="i = range(20)" batch-rows=4
        ! flowfilter expr="i // 4 % 2 == 0 and i != 17"
        ! flowreduce by="k = i // 4 % 2 + i // 17" runs=true expr="n = count(), place = row()" """)
    assert actual.rows() == [(0, 9, 0), (1, 2, 1)]


def test_nan_and_narrow_numbers(flow):
    x = [4, -6, math.nan, 9, -2, math.nan, 5]
    source = flow.source({"x": x * 2, "n": [30000] * 14}, {"x": "f32", "n": "i16"})
    actual = flow.table(f"""{source} batch-rows=5 ! flowreduce by="k = row() // 7" runs=true
        expr="low = min(x), at = min_by(row(), x), s = sum(x), t = sum(n)" """)
    assert_table(actual, {"k": [0, 1], "low": [-6, -6], "at": [1, 8], "s": [math.nan] * 2, "t": [210000] * 2})
    assert (actual.types["low"], actual.types["s"]) == ("f32", "f64")


@pytest.mark.parametrize("broadcast", [False, True])
@pytest.mark.parametrize("source", ordered.EMPTY_SOURCES)
def test_an_empty_stream_has_columns_and_no_rows(flow, source, broadcast):
    actual = flow.table(f'{source} ! flowreduce by=i runs=true broadcast={broadcast} expr="n = count()"')
    assert (list(actual), actual.rows()) == (["i", "n"], [])


@pytest.mark.parametrize("shape", ["skewed", "single rows", "few, then many"])
def test_long_batches(flow, shape):
    """In the last, a batch ends far more runs than the one before gave reason to expect."""
    ordered.spare_the_emulator(flow, unless=shape != "single rows")
    rows = long_rows(flow, 40_000_000 if shape == "skewed" else 10_000_000)
    source, i, x = noise(rows, rows // 3 + 5)
    key, keys = {
        "skewed": lambda: ordered.skewed_key(i, x),
        "single rows": lambda: ("i % 2", i % 2),
        "few, then many": lambda: (f"i < {rows // 2} ? i // 50000 : x % 3", np.where(i < rows // 2, i // 50000, x % 3)),
    }[shape]()
    starts = ordered.run_starts(keys)
    pipeline = f"""{source} ! flowreduce by="k = {key}" runs=true expr="n = count(), total = sum(x), high = max(x)"
        ! flowmap expr="i = row()" """
    expected = {"k": keys[starts], "n": np.diff(starts, append=rows), "total": np.add.reduceat(x, starts)}
    assert_checksums(flow, pipeline, {"i": np.arange(len(starts)), "high": np.maximum.reduceat(x, starts), **expected})


def test_long_batches_broadcast(flow):
    rows = long_rows(flow, 10_000_000)
    source, i, x = noise(rows, rows // 4 + 5)
    key, keys = ordered.skewed_key(i, x)
    starts = ordered.run_starts(keys)
    expected = {"i": i, "x": x, "total": np.repeat(np.add.reduceat(x, starts), np.diff(starts, append=rows))}
    assert_checksums(flow, f'{source} ! flowreduce by="{key}" runs=true broadcast=true expr="total = sum(x)"', expected)


def test_floats_repeat_bit_for_bit(flow):
    rows = long_rows(flow, 6_000_000)
    pipeline = f'{noise(rows, rows // 2)[0]} ! flowreduce by="i = i // 30011" runs=true expr="m = 1 + var(rand(1))"'
    ordered.assert_repeatable(flow, pipeline, "m")


def test_the_tracer_names_the_kernel(flow):
    pipeline = 'flowsweepsrc axes="i = range(9)" ! flowreduce by=i runs=true expr="n = count()"'
    assert ordered.kernel_names(flow, pipeline) == {"scan-runs"}


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("by=kk", "'kk'"),
        ("by=i expr=x", "must be in `by`"),
        ("by=i expr=sum(s)", "sum needs a number"),
        ("by=i expr=sum(s) broadcast=true", "sum needs a number"),
        ("by=i expr=i=count()", "two columns named 'i'"),
    ],
)
def test_bad_settings(cpu, settings, words):
    assert words in ordered.setting_error(cpu, "flowreduce", f"runs=true {settings}")


ELEMENTS = [
    "flowreduce expr=count()",
    "flowscan expr=count()",
    "flowrolling size=2 expr=count()",
    "flowrecur init=n=0 expr=n=1",
]


@pytest.mark.parametrize("element", ELEMENTS)
def test_runs_need_keys(cpu, element):
    assert "needs by" in ordered.setting_error(cpu, element, "runs=true")


@pytest.mark.parametrize("element", ELEMENTS)
def test_an_element_is_named_after_its_factory(cpu, element):
    error = cpu.error(f"flowsweepsrc axes=i=range(1) ! {element} by=absent runs=true ! fakesink")
    assert error.startswith(f"{element.split()[0]}0: ")
