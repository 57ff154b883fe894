"""Long reductions by thousands of keys, for which a GPU chooses a dense table if it can. Against DuckDB."""

import math

import pytest

from tables import assert_table, from_csv
from tracer import trace

LONG, WHOLE = 1 << 25, 1 << 26
IN_BLOCK, GLOBAL, BITS = "keyed-reduce-dense-in-block", "keyed-reduce-dense", "keyed-reduce-dense-bits"

# These read the same in both languages.
SCRAMBLED = "(i * i % 1000000007 * 48271 + i) % 2147483647"
AGGREGATES = "count(*) AS n, sum(x) AS whole, max(x) AS most, avg(x) AS mean"

# The keys, the values, the rows in a batch, and the dense kernels that a GPU should use.
CASES = {
    "few enough for a block": (["h % 3000 - 1500"], "h % 7 - 3", WHOLE, {IN_BLOCK}),
    "in several batches": (["h % 3000"], "h % 7 - 3", 1 << 22, {IN_BLOCK, GLOBAL}),
    "in short batches": (["h % 3000"], "h % 7 - 3", 1 << 17, {GLOBAL}),
    "too many for a block": (["h % 50000 * 3"], "h % 7 - 3", WHOLE, {GLOBAL}),
    "at the end of their type": (["9223372036854775807 - h % 3000"], "1", WHOLE, {IN_BLOCK}),
    "in pairs": (["h % 50", "h // 50 % 60 - 7"], "if(h % 11 > 0, h % 7, null)", WHOLE, {IN_BLOCK}),
    "one very common": (["if(h % 7 > 2, 5, h % 3000)"], "h % 7", WHOLE, {GLOBAL}),
    "with nulls and outliers": (
        ["if(h % 997 > 1, h % 3000, if(h % 2 > 0, null, -9999999999))"],
        "i",
        WHOLE,
        {IN_BLOCK},
    ),
    "that move away": (["h % 3000 + if(i > {late}, 2000, 0)"], "h % 7", LONG * 3 // 4, {IN_BLOCK, GLOBAL}),
    "far apart": (["h % 3000 * 1000"], "h % 7", WHOLE, set()),
}


@pytest.mark.parametrize("case", CASES)
def test_keys(flow, sql, case):
    keys, values, batch_rows, kernels = CASES[case]
    rows, batch_rows = flow.scaled(LONG) + 1234, flow.scaled(batch_rows)
    keys = [key.format(late=rows * 3 // 4) for key in keys]
    names = [f"k{index}" for index in range(len(keys))]
    by = ", ".join(f"{name} = {key}" for name, key in zip(names, keys, strict=True))
    aggregates = ", ".join(" = ".join(item.split(" AS ")[::-1]) for item in AGGREGATES.split(", "))
    seen = trace(
        flow,
        f"""flowsweepsrc axes="i = range({rows})" batch-rows={batch_rows} ! flowmap expr="h = {SCRAMBLED}, x = {values}"
        ! flowreduce by="{by}" expr="{aggregates}" ! flowcsvenc ! fdsink""",
    )
    columns = ", ".join(f"{key} AS {name}" for name, key in zip(names, keys, strict=True))
    expected = sql(f"""SELECT {", ".join(names)}, {AGGREGATES}
        FROM (SELECT {columns}, {values} AS x FROM (SELECT i, {SCRAMBLED} AS h FROM range({rows}) AS t(i)))
        GROUP BY ALL ORDER BY {", ".join(names)}""")
    assert_table(from_csv(seen.stdout, ["i64"] * (len(keys) + 3) + ["f64"]), expected, rtol=1e-14)
    if flow.device != "cpu":
        assert {line["name"] for line in seen.lines["kernel"]} & {IN_BLOCK, GLOBAL} == kernels


@pytest.mark.parametrize(("kind", "large"), [("f32", 2**20), ("f64", 2**52)])
def test_counts_beside_sums_of_floats(flow, sql, kind, large):
    """The large values of f64 would swallow the small ones in a plain sum. Key 7's sum is not finite."""
    rows = flow.scaled(LONG) + 1234
    value = f"if(h % 7 > 4, (h // 7 % 2 * 2 - 1) * {large}, h % 7)"
    seen = trace(
        flow,
        f"""flowsweepsrc axes="i = range({rows})" ! flowmap expr="h = {SCRAMBLED}, k = h % 20011"
        ! flowreduce by=k expr="n = count(), total = sum({kind}({value}) / {kind}(k != 7))" ! flowcsvenc ! fdsink""",
    )
    expected = sql(f"""SELECT h % 20011 AS k, count(*) AS n, sum({value})::DOUBLE AS total
        FROM (SELECT {SCRAMBLED} AS h FROM range({rows}) AS t(i)) GROUP BY k ORDER BY k""")
    actual = from_csv(seen.stdout, ["i64", "i64", "f64"])
    assert not math.isfinite(actual["total"][7])
    assert actual["n"][7] == expected["n"][7]
    assert [row for row in actual.rows() if row[0] != 7] == [row for row in expected.rows() if row[0] != 7]
    if flow.device != "cpu":
        assert GLOBAL in {line["name"] for line in seen.lines["kernel"]}


# The key, the value, the rows in a batch, and whether a GPU should use a bitmap.
DISTINCT = {
    "with outliers, and some that move away": (
        None,
        "if(h % 997 > 0, h % 90000 * 3 + if(i > {late}, i, 0), -h * 999)",
        LONG * 3 // 4,
        True,
    ),
    "of each key": ("h % 7", "if(h % 11 > 0, h % (3000 + h % 7 * 100), null)", WHOLE, True),
    "far apart": (None, "h % 3000 * 1000000", WHOLE, False),
}


@pytest.mark.parametrize("case", DISTINCT)
def test_distinct_values(flow, sql, case):
    key, value, batch_rows, has_bitmap = DISTINCT[case]
    rows = flow.scaled(LONG) + 1234
    value = value.format(late=rows * 3 // 4)
    seen = trace(
        flow,
        f"""flowsweepsrc axes="i = range({rows})" batch-rows={flow.scaled(batch_rows)} ! flowmap expr="h = {SCRAMBLED}"
        ! flowreduce {f'by="k = {key}"' if key else ""} expr="n = count_distinct({value})" ! flowcsvenc ! fdsink""",
    )
    expected = sql(f"""SELECT {f"{key} AS k," if key else ""} count(DISTINCT {value}) AS n
        FROM (SELECT i, {SCRAMBLED} AS h FROM range({rows}) AS t(i)) GROUP BY ALL ORDER BY ALL""")
    assert_table(from_csv(seen.stdout, ["i64"] * (2 if key else 1)), expected)
    if flow.device != "cpu":
        assert (BITS in {line["name"] for line in seen.lines["kernel"]}) == has_bitmap


def test_distinct_keys(flow, sql):
    """They lie at the end of their type, so the bitmap's margin wraps round."""
    rows = flow.scaled(LONG) + 1234
    key = "9223372036854775807 - h % 5000 * (1 + h % 2)"
    seen = trace(
        flow,
        f"""flowsweepsrc axes="i = range({rows})" ! flowmap expr="h = {SCRAMBLED}" ! flowreduce by="k = {key}"
        ! flowcsvenc ! fdsink""",
    )
    expected = sql(f"SELECT DISTINCT {key} AS k FROM (SELECT {SCRAMBLED} AS h FROM range({rows}) AS t(i)) ORDER BY k")
    assert_table(from_csv(seen.stdout, ["i64"]), expected)
    if flow.device != "cpu":
        assert BITS in {line["name"] for line in seen.lines["kernel"]}


def test_keys_that_outgrow_the_records_beside_a_dense_table(flow):
    """Each early key has `repeats` rows, and each late one has one."""
    repeats, late = flow.scaled(10_000), flow.scaled(6_000_000)
    early = 3000 * repeats
    actual = flow.table(f"""flowsweepsrc axes="i = range({early + late})" batch-rows={flow.scaled(10**7)}
        ! flowreduce by="k = i < {early} ? i % 3000 : i" expr="n = count(), total = sum(f32(2))"
        ! flowreduce by=n expr="keys = count(), keys_total = sum(k), total = sum(total)" """)
    assert actual.rows() == [
        (1, late, sum(range(early, early + late)), 2 * late),
        (repeats, 3000, sum(range(3000)), 2 * early),
    ]
