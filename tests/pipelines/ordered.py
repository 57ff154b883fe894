"""What the tests of flowscan, flowrecur, flowrolling and runs share: awkward rows, long streams, and their oracles."""

import random
from collections.abc import Mapping
from typing import Any

import numpy as np
import pytest
from numpy.typing import NDArray

from harness import Flow
from tracer import trace

Array = NDArray[Any]

EMPTY_SOURCES = ["flowsweepsrc axes=i=range(0)", "flowsweepsrc axes=i=range(9) ! flowfilter expr=i*i==2"]


def spare_the_emulator(flow: Flow, *, unless: bool) -> None:
    if flow.is_emulated and not unless:
        pytest.skip("the emulator compiles every kernel with the host's compiler, so it takes only some of these cases")


# Awkward rows

TYPES = {"i": "i64", "t": "i64", "k": "string", "j": "i8", "x": "i32", "y": "f64", "s": "string"}
# An element's properties, and the column of ROWS_SQL that tells its groups apart.
GROUPINGS = {"whole": ("", "whole"), "keys": ('by="k, j"', "key"), "runs": ('by="k, j" runs=true', "run")}
ROWS_SQL = """
    kept AS (SELECT *, 0 AS whole, dense_rank() OVER (ORDER BY k, j) AS key
             FROM read_csv('input.csv', allow_quoted_nulls = false, types = {'k': 'TEXT', 's': 'TEXT', 'y': 'DOUBLE'})
             WHERE i % 5 != 2 AND i // 97 != 1),
    marked AS (SELECT *, key IS DISTINCT FROM lag(key) OVER (ORDER BY i) AS opens FROM kept),
    rows AS (SELECT *, sum(opens::INT) OVER (ORDER BY i) AS run FROM marked)"""
COLUMNS_SQL = ", ".join(TYPES)

# Each aggregate, and DuckDB's over the window w. Ties go to the earlier row.
AGGREGATES = {
    "count()": "count(*) OVER w",
    "count(s)": "count(s) OVER w",
    "sum(x)": "sum(x) OVER w",
    "sum(y)": "sum(y) OVER w",
    "avg(y)": "avg(y) OVER w",
    "var(x)": "var_samp(x) OVER w",
    "stddev(y)": "stddev_samp(y) OVER w",
    "min(y)": "min(y) OVER w",
    "max(x)": "max(x) OVER w",
    "min(s)": "min(s) OVER w",
    "first(x)": "first_value(x IGNORE NULLS) OVER w",
    "last(s)": "last_value(s IGNORE NULLS) OVER w",
    "min_by(s, x)": "arg_min(s, x * 1000000 + i) OVER w",
    "max_by(i, x)": "arg_max(i, x * 1000000 - i) OVER w",
    "y - mean(y)": "y - avg(y) OVER w",
}


def awkward_source(flow: Flow, batch_rows: int = 97) -> str:
    """Keys come in runs, short and long, and come back. Time rises within a key, with ties and leaps. The rows are
    cut at random, and a filter drops every fifth and all of the second 97."""
    generator = random.Random(1)
    columns: dict[str, list[Any]] = {name: [] for name in TYPES}
    now, left = -60, 0
    for row in range(97 * (4 if flow.is_emulated or batch_rows == 1 else 25)):
        if left == 0:
            k, j = generator.choice(["b", "a", "", None]), generator.choice([0, 0, -1])
            left = generator.choice([1, 1, 1, 2, 3, 5, 9, 20, 70])
        left -= 1
        now += generator.choices([0, 1, 25], [50, 50, 1])[0]
        values = [row, now + 40 * j, k, j, generator.randrange(-2, 5), generator.uniform(1, 9)]
        for name, value in zip(columns, [*values, f"s{generator.randrange(200)}"], strict=True):
            columns[name].append(None if name in "xys" and generator.random() < 0.15 else value)
    source = f"{flow.source(columns, TYPES)} batch-rows={batch_rows}"
    return f'{source} ! flowtestcut seed=5 ! flowfilter expr="i % 5 != 2 and i // 97 != 1"'


def select(items: Mapping[str, str]) -> str:
    """Names each of DuckDB's columns by the text of ours."""
    return ", ".join(f'{theirs} AS "{ours}"' for ours, theirs in items.items())


# Long streams


def long_rows(flow: Flow, rows: int = 40_000_000) -> int:
    """An odd number of rows that is large for the device. The CPU needs only many chunks for each thread."""
    return (rows // 16 if flow.device == "cpu" else flow.scaled(rows)) | 1


def noise(rows: int, batch_rows: int = 2**30) -> tuple[str, Array, Array]:
    """A source of the columns i, which counts, and x, from -500 to 499; and their values."""
    source = f"""flowsweepsrc axes="i = range({rows})" batch-rows={batch_rows}
        ! flowmap expr="x = (i * i * 6364136223846793005 >> 33) % 1000 - 500" """
    i = np.arange(rows)
    return source, i, (i * i * 6364136223846793005 >> 33) % 1000 - 500


def assert_checksums(flow: Flow, pipeline: str, expected: Mapping[str, Array]) -> None:
    """Compares columns of whole numbers, with no nulls, that are too long to read. One wrong row changes the sum."""
    items = ", ".join(f"{name} = sum(i64({name}) * (2 * i + 1))" for name in expected if name != "i")
    actual = flow.table(f'{pipeline} ! flowreduce expr="rows = count(), {items}"').row()
    weights = 2 * expected["i"] + 1
    sums = {name: int(values.astype(np.int64) @ weights) for name, values in expected.items() if name != "i"}
    assert actual == {"rows": len(weights), **sums}, f"{actual}, expected {len(weights)} rows and {sums}"


def assert_repeatable(flow: Flow, pipeline: str, column: str) -> None:
    """The same bits, whatever the order of the emulator's threads. The column's values are from 1 to 2^11."""
    checksum = f'{pipeline} ! flowreduce expr="n = count(), bits = sum(u64({column} * 2.0 ** 52) * u64(2 * i + 1))"'
    results = [flow.table(checksum, {"FLOW_EMULATOR_SEED": str(seed)}).row() for seed in range(3)]
    assert results[0]["bits"], "nothing was computed"
    assert results == results[:1] * 3, results


def skewed_key(i: Array, x: Array) -> tuple[str, Array]:
    """An expression and its values. One run has most of the rows, between runs of a row or two and runs of 1000."""
    low, high = len(i) // 20, len(i) * 19 // 20
    keys = np.where(i < low, x % 2, np.where(i < high, 7, i // 1000 % 3))
    return f"i < {low} ? x % 2 : i < {high} ? 7 : i // 1000 % 3", keys


def run_starts(keys: Array) -> Array:
    return np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))


def running_sums(values: Array, starts: Array) -> Array:
    """They begin again at each of `starts`."""
    totals = np.cumsum(values)
    return np.asarray(totals - np.repeat((totals - values)[starts], np.diff(starts, append=len(values))))


def kernel_names(flow: Flow, pipeline: str) -> set[str]:
    """Those of the kernels that take rows in order, as the tracer reports them."""
    lines = trace(flow, f'{pipeline} ! flowreduce expr="count()" ! fakesink').lines["kernel"]
    return {line["name"] for line in lines} & {"scan", "scan-runs", "slide", "recur", "number"}


def setting_error(flow: Flow, element: str, settings: str) -> str:
    source = flow.source({"i": [1], "t": [0], "x": [0.5], "s": ["a"]}, {"t": "timestamp"})
    error = flow.error(f"{source} ! {element} name=e {settings} ! flowprint")
    assert error.startswith("e: "), error
    return error
