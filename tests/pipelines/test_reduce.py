"""flowreduce: keys and their order, expressions over aggregates, empty input and bad settings."""

import itertools
import math
import random
from collections import defaultdict

import numpy as np
import pandas as pd
import pytest

from tables import assert_table

KEYS = {
    "bool": [True, False],
    "i8": [127, -128, 0, -1],
    "i16": [256, -32768, 255, -1],
    "i32": [2**31 - 1, -(2**31), 0, -1],
    "i64": [2**63 - 1, -(2**63), 0, -1, 2**32, 2**53 + 1, 2**53],
    "u8": [255, 0, 128],
    "u16": [65535, 0, 256],
    "u32": [2**32 - 1, 0, 2**31],
    "u64": [2**64 - 1, 0, 2**63, 2**63 - 1],
    "f32": [math.nan, math.inf, -math.inf, -0.0, 0.0, 1.5, -1.5, -2.0, 2.0**-149],
    "f64": [math.nan, math.inf, -math.inf, -0.0, 0.0, 1.5, -1.5, -2.0, 5e-324, -5e-324],
    "timestamp": [0, -1, 1_700_000_000_000_000_001, 1_700_000_000_000_000_000],
    "string": ["b", "", "a", "B", "ab", "é", "z", "10", "9", "a,\n"],
}


def place(key):
    """Numbers or strings by their bytes, then NaN, then null. Python takes -0.0 and 0.0 as equal too."""
    if key is None:
        return 2, 0
    if isinstance(key, str):
        return 0, key.encode()
    return (1, 0) if math.isnan(key) else (0, key)


@pytest.mark.parametrize(
    "types",
    [
        *([name] for name in KEYS),
        ["string", "i32"],
        ["i8", "bool", "u16"],
        ["f64", "string", "i64"],
        ["string", "string"],
        ["u64", "f32", "timestamp", "u32"],
    ],
    ids="-".join,
)
def test_keys_and_their_order(flow, types):
    rows = list(itertools.product(*([*KEYS[name], None] for name in types))) * 3
    random.Random(0).shuffle(rows)
    names = [f"k{index}" for index in range(len(types))]
    columns = dict(zip(names, zip(*rows, strict=True), strict=True))
    source = flow.source(columns | {"i": range(len(rows))}, dict(zip(names, types, strict=True)))
    actual = flow.table(f"""{source} batch-rows={len(rows) // 5 + 1}
        ! flowreduce by="{", ".join(names)}" expr="n = count(), total = sum(i)" """)

    members = defaultdict(list)
    for index, row in enumerate(rows):
        members[tuple(map(place, row))].append(index)
    groups = [members[key] for key in sorted(members)]
    expected = {name: [columns[name][group[0]] for group in groups] for name in names}
    assert_table(actual, expected | {"n": map(len, groups), "total": map(sum, groups)})
    assert [actual.types[name] for name in names] == types


def test_nans_of_either_sign_are_one_key(flow):
    source = flow.source({"x": [math.nan, math.inf, 0.0, -1.0, 1.0]})
    actual = flow.table(f"""{source} ! flowmap expr="k = if(x < 0, sqrt(x), if(x == 1, -(0 / (x - 1)), x - x))"
        ! flowreduce by=k expr="n = count()" """)
    assert_table(actual, {"k": [0.0, math.nan], "n": [1, 4]})


@pytest.mark.parametrize("keys", [1, 2, 33, 1000, 5000, 60_000])
@pytest.mark.parametrize("spacing", [1, 1_000_000_007], ids=["dense", "sparse"])
def test_from_one_key_to_many(flow, keys, spacing):
    actual = flow.table(f"""flowsweepsrc axes="i = range(300000)" batch-rows=70001
        ! flowmap expr="k = (i * 2654435761 % 4294967291 % {keys} - 7) * {spacing}, x = (i * 7919 % 1013) / 8"
        ! flowfilter expr="i % 5 != 0"
        ! flowreduce by=k expr="n = count(), total = sum(x), narrow = sum(f32(x)), mean = avg(x), spread = var(x),
                                low = min(x), high = max(x), a = first(i), z = last(i), at = max_by(i, x)" """)
    i = np.arange(300_000)
    frame = pd.DataFrame({"i": i, "k": (i * 2654435761 % 4294967291 % keys - 7) * spacing, "x": i * 7919 % 1013 / 8})
    expected = (
        frame[i % 5 != 0]
        .groupby("k", as_index=False)
        .agg(
            n=("x", "size"),
            total=("x", "sum"),
            narrow=("x", "sum"),
            mean=("x", "mean"),
            spread=("x", "var"),
            low=("x", "min"),
            high=("x", "max"),
            a=("i", "first"),
            z=("i", "last"),
            at=("x", "idxmax"),
        )
    )
    columns = {name: expected[name].to_numpy() for name in expected}
    columns["spread"] = [None if math.isnan(value) else value for value in columns["spread"]]
    assert_table(actual, columns, rtol=1e-11)


@pytest.mark.parametrize("by", ["k", "high = k // 1000, k"])
def test_millions_of_keys(flow, by):
    """Too many rows to read back, so each column is weighted by its row's number, which tests the order too."""
    rows = flow.scaled(4_000_000)
    actual = flow.table(f"""flowsweepsrc axes="i = range({rows})" batch-rows={rows // 4}
        ! flowmap expr="k = (i * i % 4294967291 % 5000011) * 1000003 - 2000000000000"
        ! flowreduce by="{by}" expr="n = count(), total = sum(i)"
        ! flowreduce expr="count(), sum(k * row()), sum(n * row()), sum(total * row())" """)
    i = np.arange(rows)
    slot = i * i % 4294967291 % 5000011
    counts, totals = np.bincount(slot), np.bincount(slot, i).astype(np.int64)
    seen = np.flatnonzero(counts)
    weighted = [column @ np.arange(len(seen)) for column in (seen * 1000003 - 2 * 10**12, counts[seen], totals[seen])]
    assert len(seen) > rows // 2
    assert actual.rows() == [(len(seen), *weighted)]


def test_many_string_keys(flow):
    generator = random.Random(2)
    words = [f"w{generator.randrange(40_000):x}" for _ in range(100_000)]
    source = flow.source({"word": words})
    actual = flow.table(f'{source} batch-rows=9000 ! flowreduce by=word expr="at = first(row()), n = count()"')
    assert_table(actual, dict(zip(actual, np.unique(words, return_index=True, return_counts=True), strict=True)))


@pytest.fixture
def sales(flow):
    generator = random.Random(3)
    return flow.source(
        {
            "shop": [generator.choice(["North", "north", "South", "East", None]) for _ in range(500)],
            "day": [generator.randrange(30) for _ in range(500)],
            "price": [generator.choice([None, generator.randrange(1, 400) / 4]) for _ in range(500)],
            "units": [generator.randrange(1, 9) for _ in range(500)],
        }
    )


def test_few_string_keys_among_many_that_are_filtered_out(flow):
    """So many that the reduction starts to look at which strings pass the filter."""
    ids = [None if row % 90_000 == 0 else f"id-{row % 330_000}" for row in range(400_000)]
    actual = flow.table(f"""{flow.source({"id": ids})} batch-rows=20000 ! flowfilter expr="row() % 5000 == 0"
        ! flowreduce by=id expr="n = count()" """)
    keys, counts = np.unique([key for key in ids[::5000] if key], return_counts=True)
    assert_table(actual, {"id": [*keys, None], "n": [*counts, ids[::5000].count(None)]})


def reduce_two_files(flow, properties):
    """The lines of the result, and the warnings, which `-q` would hide."""
    flow.write("a.csv", "k,x,s\n1,1,b\n1,2,c\n2,3,d\n")
    flow.write("b.csv", "s,extra,x,k\na,true,10.5,1\ne,false,20,3\n")
    pipeline = f"""flowfilesrc location=a.csv ! c. flowfilesrc location=b.csv ! c.
        concat name=c ! flowreduce {properties} ! flowfilesink location=out.csv"""
    warnings = flow.warnings(pipeline)
    return (flow.folder / "out.csv").read_text().split(), warnings


def test_columns_that_it_does_not_use_may_change(flow):
    lines, warnings = reduce_two_files(flow, 'by=k expr="n = count(), total = sum(f64(x)), least = min(s)"')
    assert (lines, warnings) == (["k,n,total,least", "1,3,13.5,a", "2,1,3.0,d", "3,1,20.0,e"], [])


def test_a_change_of_type_starts_again_with_a_warning(flow):
    lines, (warning,) = reduce_two_files(flow, 'expr="mean = avg(x)"')
    assert lines == ["mean", "2.0", "15.25"]
    assert "starts again" in warning


def test_a_broadcast_starts_again_at_new_columns(cpu):
    lines, (warning,) = reduce_two_files(cpu, 'broadcast=true expr="mean = avg(x)" ! flowmap keep="k, mean"')
    assert lines == ["k,mean", "1,2.0", "1,2.0", "2,2.0", "1,15.25", "3,15.25"]
    assert "starts again" in warning


@pytest.mark.parametrize("element", ["flowreduce", "flowwindow size=9"])
def test_a_file_of_only_a_header_does_not_start_a_broadcast_again(cpu, element):
    """Its columns are f64, for want of values."""
    for name, rows in {"a": "a,1\na,2\n", "empty": "", "b": "a,3\n"}.items():
        cpu.write(f"{name}.csv", f"k,x\n{rows}")
    sources = " ".join(f"flowfilesrc location={name}.csv ! c." for name in ("a", "empty", "b", "empty"))
    actual = cpu.table(f"{sources} concat name=c ! {element} broadcast=true by=k expr=total=sum(x)")
    assert actual["total"] == [6, 6, 6]


def test_expressions_over_aggregates(flow, sql, sales):
    actual = flow.table(f"""{sales} ! flowreduce by="name = lower(shop), week = day // 7" params="tax = 1.25"
        expr="span = max(price) - min(price), units = sum(units), each = sum(price * units) * tax / units,
              busy = count() > 20 and week > 0, missing = count() - count(price), most = max(max(units), week * 3),
              big = sum(units > 4), size = length(name), error = stddev(price) / sqrt(count(price))" """)
    expected = sql("""SELECT lower(shop) AS name, day // 7 AS week, max(price) - min(price) AS span,
            sum(units) AS units, sum(price * units) * 1.25 / sum(units) AS each, count(*) > 20 AND week > 0 AS busy,
            count(*) - count(price) AS missing, greatest(max(units), week * 3) AS most, count_if(units > 4) AS big,
            length(name) AS size, stddev(price) / sqrt(count(price)) AS error
        FROM 'input.csv' GROUP BY name, week ORDER BY name NULLS LAST, week""")
    assert_table(actual, expected, rtol=1e-13)


def test_keys_alone_are_the_distinct_rows(flow, sql, sales):
    expected = sql("SELECT DISTINCT units, shop FROM 'input.csv' ORDER BY units, shop NULLS LAST")
    assert_table(flow.table(f'{sales} ! flowreduce by="units, shop"'), expected)


def test_a_reduction_of_a_filtered_reduction(flow, sql, sales):
    actual = flow.table(f"""{sales} ! flowreduce by="shop, day" expr="units = sum(units)" ! flowfilter expr="units > 12"
        ! flowreduce by=shop expr="days = count(), best = max_by(day, units), mean = mean(units)" """)
    expected = sql("""SELECT shop, count(*) AS days, first(day ORDER BY units DESC, day) AS best, avg(units) AS mean
        FROM (SELECT shop, day, sum(units) AS units FROM 'input.csv' GROUP BY ALL) WHERE units > 12
        GROUP BY shop ORDER BY shop NULLS LAST""")
    assert_table(actual, expected, rtol=1e-14)


EVERY_AGGREGATE = (
    "count(), count(x), sum(x), avg(x), min(x), max(s), var(x), stddev(x), first(s), last(x), min_by(s, x)"
)


@pytest.fixture(params=["no rows", "all dropped", "all dropped and stored"])
def nothing(flow, request):
    if request.param == "no rows":
        return flow.source({"s": [], "x": []}, {"s": "string", "x": "f64"})
    source = flow.source({"s": ["a", "b", "c"], "x": [1.5, 2.5, 3.5]})
    return f'{source} batch-rows=2 ! flowfilter expr="x > 9" fuse={str("stored" not in request.param).lower()}'


def test_empty_stream_with_no_key(flow, nothing):
    assert flow.table(f'{nothing} ! flowreduce expr="{EVERY_AGGREGATE}"').rows() == [(0, 0, *[None] * 9)]


def test_empty_stream_by_key(flow, nothing):
    actual = flow.table(f'{nothing} ! flowreduce by=s expr="n = count(), total = sum(x)"')
    assert_table(actual, {"s": [], "n": [], "total": []})
    assert actual.types == {"s": "string", "n": "i64", "total": "f64"}


@pytest.mark.parametrize("fuse", ["true", "false"])
def test_empty_batch_in_the_middle(flow, fuse):
    actual = flow.table(f"""flowsweepsrc axes="i = range(30)" batch-rows=10
        ! flowfilter expr="i < 10 or i >= 20" fuse={fuse}
        ! flowreduce by="odd = i % 2" expr="count(), sum(i), first(i), last(row())" """)
    assert actual.rows() == [(0, 10, 140, 0, 28), (1, 10, 150, 1, 29)]


def test_a_key_is_matched_by_what_its_names_mean(cpu):
    reduce = """flowsweepsrc axes="g = range(2)" ! flowreduce by="k = col('g') + 1" expr="b = g + 1" """
    assert cpu.table(reduce).rows() == [(1, 1), (2, 2)]
    assert cpu.table(reduce + "params=g=10").rows() == [(1, 11), (2, 11)]


@pytest.mark.parametrize(
    ("properties", "words"),
    [
        ("", ["expr"]),
        ('expr="sum(prize)"', ["'prize'", "'price'"]),
        ('by=shoop expr="count()"', ["'shoop'", "'shop'"]),
        ('expr="stdev(price)"', ["stdev", "stddev"]),
        ('expr="price"', ["'price'", "aggregate"]),
        ('by=shop expr="sum(price) + day"', ["'day'", "aggregate"]),
        ('expr="sum(shop)"', ["sum", "string"]),
        ('expr="sum(max(price))"', ["aggregate", "max"]),
        ('by="sum(day)" expr="count()"', ["aggregate", "sum"]),
        ('expr="sum()"', ["sum(x)"]),
        ('expr="min_by(price)"', ["min_by(x, order)"]),
        ('expr="n = count(), n = sum(day)"', ["'n'"]),
        ('by=day expr="day = count()"', ["'day'"]),
        ("params=day=2 expr=\"a = sum(col('day')), b = sum(day)\"", ["both a column and a parameter"]),
        ("params=g=2 expr=\"a = sum(g), b = sum(col('g'))\"", ["no column 'g'"]),
        ("expr=\"a = sum(pi), b = sum(col('pi'))\"", ["no column 'pi'"]),
        ('expr="sum(price"', ["sum(price"]),
        ('by="day shop" expr="count()"', ["day shop"]),
    ],
)
def test_bad_settings(cpu, properties, words):
    source = cpu.source({"shop": ["a"], "day": [1], "price": [2.5]})
    message = cpu.error(f"{source} ! flowreduce {properties} ! flowprint")
    assert message.startswith("flowreduce0: ")
    assert all(word in message for word in words), message
