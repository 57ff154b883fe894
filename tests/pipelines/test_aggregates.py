"""Each aggregate of flowreduce on each type, against exact arithmetic in Python and NIST's certified values."""

import csv
import math
import random
import statistics
from fractions import Fraction

import numpy as np
import pytest

from tables import assert_table

NAN, INF = math.nan, math.inf
INTEGERS = [f"{sign}{bits}" for sign in "iu" for bits in (8, 16, 32, 64)]
TYPES = ["bool", *INTEGERS, "f32", "f64", "timestamp", "string"]
NIST = ["Lew", "Lottery", "Mavro", "Michelso", "NumAcc1", "NumAcc2", "NumAcc3", "NumAcc4", "PiDigits"]


def rank(value):
    """NaN is above every number, and strings go by their bytes."""
    if isinstance(value, str):
        return False, value.encode()
    return (True, 0) if math.isnan(value) else (False, value)


def pick(choose, values, orders):
    """Python's min and max also give a tie to the earlier row."""
    pairs = [pair for pair in zip(values, orders, strict=True) if None not in pair]
    return choose(pairs, key=lambda pair: rank(pair[1]))[0] if pairs else None


def total(values, type_name):
    if type_name in ("f32", "f64"):
        return math.fsum(values) if all(map(math.isfinite, values)) else sum(values)
    wrapped = sum(values) % 2**64
    return wrapped if type_name == "u64" or wrapped < 2**63 else wrapped - 2**64


def variance(values):
    if len(values) < 2:
        return None
    return statistics.variance(map(float, values)) if all(map(math.isfinite, values)) else NAN


def aggregate(rows, type_name):
    """Each aggregate's text, with its value over these (x, order, label) rows and its type."""
    xs, orders, labels = ([row[column] for row in rows] for column in range(3))
    values = [x for x in xs if x is not None]
    results = {
        "count()": (len(rows), "i64"),
        "count(x)": (len(values), "i64"),
        "min(x)": (pick(min, xs, xs), type_name),
        "max(x)": (pick(max, xs, xs), type_name),
        "first(x)": (values[0] if values else None, type_name),
        "last(x)": (values[-1] if values else None, type_name),
        "min_by(x, position)": (pick(min, xs, orders), type_name),
        "max_by(x, position)": (pick(max, xs, orders), type_name),
        "min_by(label, x)": (pick(min, labels, xs), "string"),
        "max_by(label, x)": (pick(max, labels, xs), "string"),
    }
    if type_name in ("timestamp", "string"):
        return results
    spread = variance(values)
    sum_type = {"f32": "f64", "f64": "f64", "u64": "u64"}.get(type_name, "i64")
    return results | {
        "sum(x)": (total(values, type_name) if values else None, sum_type),
        "avg(x)": (total(list(map(float, values)), "f64") / len(values) if values else None, "f64"),
        "var(x)": (spread, "f64"),
        "stddev(x)": (None if spread is None else math.sqrt(spread), "f64"),
    }


def awkward_groups(type_name):
    """Lists of values. In those of floats, the first four are finite and the fifth adds an infinity."""
    if type_name == "bool":
        return [[True, False], [False], [True], [False, False, True]]
    if type_name == "string":
        return [["b", "a", "ab", "B"], [""], ["é", "z", "\U0001f600", "\uffff"], ["", " ", 'a,"\n'], ["10", "9"]]
    if type_name == "timestamp":
        return [[0, -1, 1], [-(2**62), 2**62], [1_700_000_000_123_456_789, 1_700_000_000_123_456_788]]
    if type_name in INTEGERS:
        limits = np.iinfo(f"{type_name[0]}{int(type_name[1:]) // 8}")
        return [[0, 1, 7, 100], [limits.min], [limits.max], [limits.min, limits.max, limits.max, 1], [0]]
    finite = [[1.5, -2.25, 1024, 0.125], [-0.0, 0.0], [-3.0, -0.5], [7.0]]
    return [*finite, [INF, 1.0], [-INF, 1.0], [-INF, INF], [NAN], [NAN, -1.0, INF], [-NAN, 2.0]]


def awkward_rows(type_name):
    """Shuffled (group, x, order, label) rows with nulls and ties; the last groups have no value and one value."""
    generator = random.Random(type_name)
    groups = awkward_groups(type_name)
    rows = [(group, x) for group, values in enumerate(groups) for x in [*values, None] * 9]
    rows += [(100, None)] * 3 + [(101, groups[0][0])]
    generator.shuffle(rows)
    return [
        (group, x, generator.choice([None, -1, 0, 1, 2]), None if index % 7 == 0 else f"row {index}")
        for index, (group, x) in enumerate(rows)
    ]


def reduce_rows(flow, rows, type_name, properties):
    """Small batches, so that strings come with several dictionaries."""
    columns = dict(zip(("g", "x", "position", "label"), zip(*rows, strict=True), strict=True))
    source = flow.source(columns, {"g": "i32", "x": type_name, "position": "i8", "label": "string"})
    return flow.table(f'{source} batch-rows=37 ! flowreduce {properties} expr="{", ".join(aggregate([], type_name))}"')


def assert_aggregates(actual, groups, type_name, keys):
    expected = [aggregate([row[1:] for row in rows], type_name) for rows in groups]
    assert_table(actual, keys | {name: [row[name][0] for row in expected] for name in expected[0]}, rtol=1e-13)
    assert {name: actual.types[name] for name in expected[0]} == {name: it[1] for name, it in expected[0].items()}


@pytest.mark.parametrize("type_name", TYPES)
def test_every_aggregate_by_key(flow, type_name):
    rows = awkward_rows(type_name)
    keys = sorted({row[0] for row in rows})
    groups = [[row for row in rows if row[0] == key] for key in keys]
    assert_aggregates(reduce_rows(flow, rows, type_name, "by=g"), groups, type_name, {"g": keys})


@pytest.mark.parametrize(
    ("type_name", "groups"),
    [(name, range(102)) for name in TYPES] + [(name, range(count)) for name in ("f32", "f64") for count in (4, 5)],
    ids=str,
)
def test_every_aggregate_with_no_key(flow, type_name, groups):
    rows = [row for row in awkward_rows(type_name) if row[0] in groups]
    assert_aggregates(reduce_rows(flow, rows, type_name, ""), [rows], type_name, {})


def test_zeros_keep_their_sign_and_tie(flow):
    source = flow.source({"x": [-0.0, 0.0, -0.0, 0.0], "y": [0.0, -0.0, 0.0, -0.0]}, {"x": "f64", "y": "f32"})
    picks = "first(x), last(x), first(y), last(y)"
    ties = "min_by(row(), x), max_by(row(), x), min_by(row(), y), max_by(row(), y)"
    (row,) = flow.table(f'{source} ! flowreduce expr="{picks}, {ties}"').rows()
    assert repr(row) == "(-0.0, 0.0, 0.0, -0.0, 0, 0, 0, 0)"


@pytest.mark.parametrize("by", ["", 'by="k = i % 3"'])
def test_ties_far_apart_go_to_the_earlier_row(flow, by):
    actual = flow.table(f"""flowsweepsrc axes="i = range(3000000)" ! flowmap expr="x = (i + 500000) // 7 % 100000"
        ! flowreduce {by} expr="low = min_by(i, x), high = max_by(i, f32(x)), a = first(i), z = last(i)" """)
    step = 3 if by else 1
    groups = [np.arange(key, 3_000_000, step) for key in range(step)]
    orders = [(i + 500_000) // 7 % 100_000 for i in groups]
    expected = {
        "low": [i[x.argmin()] for i, x in zip(groups, orders, strict=True)],
        "high": [i[x.argmax()] for i, x in zip(groups, orders, strict=True)],
        "a": [i[0] for i in groups],
        "z": [i[-1] for i in groups],
    }
    assert_table(actual, ({"k": range(3)} if by else {}) | expected)


@pytest.mark.parametrize("by", ["", "by=g"])
def test_strings_that_arrive_in_any_order(flow, by):
    """Each batch brings strings that sort before, between and after those seen so far."""
    generator = random.Random(1)
    rows = [(i % 5 if by else 0, generator.randbytes(3).hex(), generator.randrange(100), f"#{i}") for i in range(4000)]
    keys = sorted({row[0] for row in rows})
    groups = [[row for row in rows if row[0] == key] for key in keys]
    assert_aggregates(reduce_rows(flow, rows, "string", by), groups, "string", {"g": keys} if by else {})


@pytest.mark.parametrize("keys", [1, 7, 9000])
def test_strings_that_no_group_holds_are_dropped(flow, keys):
    """Enough distinct strings that the reduction prunes them several times."""
    generator = random.Random(2)
    rows = [(i % keys, generator.randbytes(6).hex(), generator.randbytes(6).hex()) for i in range(60_000)]
    source = flow.source(dict(zip("gab", zip(*rows, strict=True), strict=True)), {"a": "string", "b": "string"})
    actual = flow.table(f"""{source} batch-rows=1000 ! flowreduce {"by=g" if keys > 1 else ""}
        expr="min(a), max(a), first(a), last(a), min_by(row(), b), max_by(a, b)" """)
    expected = []
    for g in range(keys):
        numbers = range(g, len(rows), keys)
        a = [rows[number][1] for number in numbers]
        least, most = (extreme(numbers, key=lambda number: rows[number][2]) for extreme in (min, max))
        expected.append((min(a), max(a), a[0], a[-1], least, rows[most][1]))
    assert [row[-6:] for row in actual.rows()] == expected


@pytest.mark.parametrize("gap", [1, 300_000])
def test_nan_in_min(flow, gap):
    x = "if(a == 0, 4, if(a == 1, -6, if(a == 3, 9, if(a == 4, -2, if(a == 6, 5, nan)))))"
    actual = flow.table(f"""flowsweepsrc axes="a = range(7), b = range({gap})" ! flowmap expr="x = {x}" fuse=false
        ! flowreduce expr="min(x), max(x), min(f32(x)), min_by(row(), x), max_by(row(), x)" """)
    assert repr(actual.rows()) == repr([(-6.0, NAN, -6.0, gap, 2 * gap)])


def test_more_rows_than_32_bits_count(flow):
    if flow.is_emulated or "FLOW_TEST_SANITIZED" in flow.environment:
        pytest.skip("too many rows for the emulator, and for the host's sanitisers")
    actual = flow.table("""flowsweepsrc axes="i = range(4294968296)" ! flowmap expr="x = if(i == 4294967373, 200, 1)"
        ! flowreduce expr="count(), sum(x), max_by(row(), x)" """)
    assert actual.rows() == [(4294968296, 4294968495, 4294967373)]


@pytest.mark.parametrize("by", ["", 'by="k = i // 3000000"'])
def test_accumulators_are_wider_than_values(flow, by):
    row = flow.table(f"""flowsweepsrc axes="i = range(3000000)"
        ! flowmap expr="x = f32(0.7), y = i16(if(i < 3, 30000, 0)), z = u8(255), w = i32(2147483647)" fuse=false
        ! flowreduce {by} expr="avg(x), sum(y), sum(z), sum(w)" """).row()
    assert row["avg(x)"] == pytest.approx(0.7, rel=1e-6)
    assert (row["sum(y)"], row["sum(z)"], row["sum(w)"]) == (90000, 255 * 3_000_000, 2147483647 * 3_000_000)


def test_the_same_bits_run_after_run(flow):
    pipeline = """flowsweepsrc axes="i = range(3000001)" batch-rows=1e6 ! flowmap expr="x = (rand(1) - 0.5) / rand(2)"
        ! flowreduce expr="sum(x), sum(f32(x)), avg(x), var(x)" """
    first, *others = (flow.table(pipeline) for _ in range(4))
    assert all(math.isfinite(value) for value in first.row().values())
    assert others == [first] * 3


def assert_nist(data, name, mean, deviation):
    """Near the exact answer for the f64 inputs, and as near the certified one as reading them as f64 leaves it."""
    with (data / "nist-strd" / "certified.csv").open() as file:
        (certified,) = (row for row in csv.DictReader(file) if row["dataset"] == name)
    values = [Fraction(float(text)) for text in (data / "nist-strd" / "csv" / f"{name}.csv").read_text().split()[1:]]
    exact = {"mean": float(statistics.mean(values)), "stddev": math.sqrt(statistics.variance(values))}
    for column, actual, rtol in [("mean", mean, 0), ("stddev", deviation, 5e-15)]:
        assert abs(actual - exact[column]) <= rtol * abs(exact[column]), f"{name}: {actual} for {exact[column]}"
        published = float(certified[column])
        assert abs(actual - published) <= abs(exact[column] - published) + rtol * abs(published)
        assert actual == pytest.approx(published, rel=1e-8 if name.startswith("NumAcc") else 1e-13, abs=0)


@pytest.mark.parametrize("name", NIST)
def test_nist_means_and_deviations(flow, data, name):
    source = f'flowfilesrc location="{data}/nist-strd/csv/{name}.csv"'
    assert_nist(data, name, *flow.table(f'{source} ! flowreduce expr="avg(y), stddev(y)"').row().values())


def test_nist_sets_as_groups_in_small_batches(flow, data):
    texts = {name: (data / "nist-strd" / "csv" / f"{name}.csv").read_text().split()[1:] for name in NIST}
    flow.write("all.csv", "name,y\n" + "".join(f"{name},{text}\n" for name in NIST for text in texts[name]))
    source = "flowfilesrc location=all.csv types=y:f64 batch-rows=333"
    actual = flow.table(f'{source} ! flowreduce by=name expr="avg(y), stddev(y)"')
    assert actual["name"] == NIST
    for row in actual.rows():
        assert_nist(data, *row)
