"""What is done in another way once strings, keys, columns or states are many, so that time stays in proportion."""

import numpy as np
import pandas as pd
import pytest

from tables import assert_table
from tracer import trace

BATCH_ROWS = 200
ROWS = np.arange(12_000)
NOISE = np.random.default_rng(1).random(len(ROWS))
TRENDS = {
    "random": (NOISE * 1e9).astype(int),
    "rising": ROWS,
    "falling": len(ROWS) - ROWS,
    "several rising": ROWS % 7 * 10**8 + ROWS,
    "roughly rising": ROWS + (NOISE * 1000).astype(int),
    "closing in": np.where(ROWS % 2, ROWS, 10**9 - ROWS),
}
STRINGS = {trend: [f"{number:010}" for number in numbers] for trend, numbers in TRENDS.items()}
# Each buffer's strings lie between two neighbours from the middle of the last one's, which uses up any gap.
STRINGS["nested"] = ["100" * (row // BATCH_ROWS) + f"{row * 7 % BATCH_ROWS:03}!" for row in ROWS]


def strings_source(flow, strings, keys):
    rows = range(len(strings))
    strings = [None if row % 13 == 0 else f"s{string}" for row, string in enumerate(strings)]
    source = flow.source({"i": rows, "k": [row % keys for row in rows], "s": strings})
    return f"{source} batch-rows={BATCH_ROWS}"


EXTREMES = "a = min(s), b = max(s), c = min_by(i, s), d = max_by(i, s)"
IN_SQL = "min(s) {0} AS a, max(s) {0} AS b, min_by(i, s) {0} AS c, max_by(i, s) {0} AS d"
OVER_KEY = "OVER (PARTITION BY k ORDER BY i {})"


@pytest.mark.parametrize("by", ["", "k"])
def test_a_reduction_whose_ranks_run_out(flow, sql, by):
    source = strings_source(flow, STRINGS["nested"], 1001)
    expected = sql(f"SELECT {by and 'k,'} {IN_SQL.format('')} FROM 'input.csv' {by and 'GROUP BY k ORDER BY k'}")
    assert_table(flow.table(f'{source} ! flowreduce {by and "by=k"} expr="{EXTREMES}"'), expected)


@pytest.mark.parametrize("trend", ["falling", "nested"])
@pytest.mark.parametrize(("operator", "frame"), [("flowscan", ""), ("flowrolling size=3", "ROWS 2 PRECEDING")])
def test_extremes_of_strings_in_order(cpu, sql, trend, operator, frame):
    source = strings_source(cpu, STRINGS[trend], 301)
    expected = sql(f"SELECT *, {IN_SQL.format(OVER_KEY.format(frame))} FROM 'input.csv' ORDER BY i")
    assert_table(cpu.table(f'{source} ! {operator} by=k expr="{EXTREMES}"'), expected)


@pytest.mark.parametrize("trend", STRINGS)
def test_new_strings_seldom_change_the_records(emulator, trend):
    """The strings are too few to be pruned, so the host fetches the records only to give them new ranks."""
    source = strings_source(emulator, STRINGS[trend][:4000], 1001)
    seen = trace(emulator, f'{source} ! flowreduce by=k expr="{EXTREMES}" ! fakesink')
    assert (seen.total("element", "downloaded-bytes") > 0) == (trend == "nested")


def test_more_columns_than_a_few_passes_store(cpu):
    count = 2200
    sums = ", ".join(f"s{i} = sum(x + {i})" for i in range(count))
    actual = cpu.table(f"""flowsweepsrc axes="x = range(20)" ! flowreduce by="k = x % 5" expr="{sums}"
        ! flowfilter expr="k != 2" """)
    x = np.arange(20)
    expected = pd.DataFrame({f"s{i}": x + i for i in range(count)}).groupby(x % 5).sum().drop(2)
    assert actual.rows() == list(expected.itertuples(name=None))


def test_a_type_that_passes_through_many_states(cpu):
    """Only the last state reads the input, and each takes the next one's value a row later."""
    count = 40
    init = ", ".join(f"s{i} = 0" for i in range(count))
    shifts = ", ".join(f"s{i} = 0.5 * s{i + 1}" for i in range(count - 1))
    actual = cpu.table(f"""flowsweepsrc axes="x = range(100)" ! flowrecur init="{init}"
        expr="{shifts}, s{count - 1} = f32(x)" ! flowmap keep=s0""")
    expected = pd.Series(np.arange(100.0)).shift(count - 1, fill_value=0) * 0.5 ** (count - 1)
    assert_table(actual, {"s0": expected.to_numpy(np.float32)}, rtol=1e-6)
    assert actual.types == {"s0": "f32"}


@pytest.mark.parametrize("keys", ["", "by=k", 'by="i // 50" runs=true'])
def test_calls_that_take_several_scans(cpu, sql, keys):
    """Every kind of call falls into each part, and the last has more than the others."""
    source = strings_source(cpu, STRINGS["random"][:500], 7)
    calls = ["sum(i + {})", "lag(s)", "max(s)", "lag(i + {}, 3)", "count(s)"] * 104
    calls = [call.format(number % 11) for number, call in enumerate(calls)]
    items = ", ".join(f"c{number} = {call}" for number, call in enumerate(calls))
    actual = cpu.table(f'{source} ! flowfilter expr="i % 9 > 0" ! flowscan {keys} expr="{items}, e = ema(i, 0.25)"')
    partition = {"": "0", "by=k": "k"}.get(keys, "i // 50")
    columns = ", ".join(f"{call} OVER w AS c{number}" for number, call in enumerate(calls))
    expected = sql(f"""SELECT *, {columns}, {partition} AS e FROM 'input.csv' WHERE i % 9 > 0
        WINDOW w AS (PARTITION BY {partition} ORDER BY i) ORDER BY i""")
    groups = pd.Series(expected["i"]).groupby(np.array(expected["e"]))
    expected["e"] = groups.transform(lambda values: values.ewm(alpha=0.25, adjust=False).mean()).tolist()
    assert_table(actual, expected, rtol=1e-12)


def test_scans_of_one_shape_share_a_kernel(emulator):
    columns = {f"x{i}": NOISE[i::32][:300] for i in range(32)}
    sums = ", ".join(f"{name} = sum({name})" for name in columns)
    pipeline = f'{emulator.source(columns)} batch-rows=100 ! flowscan expr="{sums}"'
    assert_table(emulator.table(pipeline), {name: values.cumsum() for name, values in columns.items()}, rtol=1e-12)
    (scans,) = trace(emulator, f"{pipeline} ! fakesink").lines["kernel"]
    assert int(scans["launches"]) == 3 * 4
    assert int(scans["compilations"]) + int(scans["cache-loads"]) <= 2
