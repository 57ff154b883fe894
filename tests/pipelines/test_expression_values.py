"""Nulls, strings, timestamps, names and parameters, against DuckDB and Python."""

import datetime
import itertools
import math

import numpy as np
import pytest

from expressions import check, check_constants, evaluate
from tables import assert_table, nanoseconds

WORDS = ["apple", "Apple", "app", "", "banana", "Éclair", "éclair", "ΣΟΦΊΑ", "日本語", "it's", 'z,"q"', None]


def product(**axes):
    return dict(zip(axes, map(list, zip(*itertools.product(*axes.values()), strict=True)), strict=True))


def check_with_sql(flow, sql, source, queries, types):
    """`queries` gives the SQL for each expression, or None where it is the same."""
    selected = ", ".join(f"{query or text} AS e{index}" for index, (text, query) in enumerate(queries.items()))
    oracle = sql(
        f"SELECT {selected} FROM read_csv('input.csv', header=true, columns={types}, allow_quoted_nulls=false)"
    )
    check(flow, source, dict(zip(queries, oracle.values(), strict=True)))


def test_nulls_follow_sql(flow, sql):
    truths = [True, False, None]
    columns = product(p=truths, q=truths, a=[1, 2, None], b=[2.0, 0.5, None])
    same = ["p and q", "p or q", "not p", "p and null", "null or p", "not (p and q) or a > 1", "p and not p", "p == q"]
    same += ["p or not p", "a + b", "a * 0", "a - a", "a == a", "a < b", "-a", "abs(b)", "a + null", "a == null"]
    same += ["a in (1, 3)", "a in (1, null)", "a not in (1, null)", "a not in (1, 3)", "a in (b, 1)", "if(p, a, b)"]
    same += ["coalesce(a, b)", "coalesce(a, b, -1)", "coalesce(null, a)", "coalesce(p, q)", "if(p, null, a)"]
    queries = dict.fromkeys(same) | {
        "is_null(a + b)": "a + b IS NULL",
        "is_null(null)": "true",
        "is_nan(b)": "isnan(b)",
        "p ? q : a > 1": "CASE WHEN p THEN q ELSE a > 1 END",
        "1 < a <= b": "1 < a AND a <= b",
        "max(a, b)": "CASE WHEN a + b IS NOT NULL THEN greatest(a, b) END",
        "clamp(1.5, a, b)": "CASE WHEN a + b IS NOT NULL THEN least(greatest(1.5, a), b) END",
        "f32(a)": "a::FLOAT",
    }
    types = {"p": "BOOLEAN", "q": "BOOLEAN", "a": "BIGINT", "b": "DOUBLE"}
    check_with_sql(flow, sql, flow.source(columns), queries, types)


@pytest.mark.parametrize(
    ("condition", "kept"),
    [("a > 1", [2]), ("not a > 1", [1]), ("a > 1 or is_null(a)", [2, None]), ("null", []), ("true", [1, 2, None])],
)
def test_a_filter_drops_rows_where_its_condition_is_null(flow, condition, kept):
    source = flow.source({"a": [1, 2, None], "b": [0, 0, 0]})
    assert flow.table(f'{source} ! flowfilter expr="{condition}"')["a"] == kept


@pytest.mark.parametrize("batch_rows", [7, 1000])
def test_strings(flow, sql, batch_rows):
    same = [f"{a} {op} {b}" for op in ["==", "!=", "<", "<=", ">", ">="] for a, b in [("s", "t"), ("s", "'apple'")]]
    same += ["'b' < s", "'app' == s", "s == 'absent'", "s != 'absent'", "s == ''", "s == s", "s <= s", "'a' < 'b'"]
    same += ["s in ('app', 'it''s', t)", "s not in ('app', null)", "lower(s)", "upper(s)", "length(s)", "lower('ÀB')"]
    same += ["lower(s) == lower(t)", "upper(lower(s)) < t", "contains(s, 'an')", "contains(s, '')", "contains(s, '本')"]
    same += ["starts_with(s, 'app')", "starts_with(lower(s), lower('É'))", "coalesce(s, t, 'none')", "if(s < t, s, t)"]
    same += ["if(s == t, 'same', 'other')", "if(s < t, null, t)", "if(s < t, 'app', null)", "coalesce(s, 'app') == t"]
    same += ["length(if(s < t, 'x', upper(t)))", "if(s < t, 'lt', if(s > t, 'gt', 'eq')) >= 'gt'", "s == null"]
    queries = dict.fromkeys(same) | {
        "min(s, t)": "CASE WHEN s || t IS NOT NULL THEN least(s, t) END",
        "max(s, t, 'b')": "CASE WHEN s || t IS NOT NULL THEN greatest(s, t, 'b') END",
        "is_null(s)": "s IS NULL",
    }
    source = flow.source(product(s=WORDS, t=WORDS[::-1]), {"s": "string", "t": "string"}) + f" batch-rows={batch_rows}"
    check_with_sql(flow, sql, source, queries, {"s": "VARCHAR", "t": "VARCHAR"})


def test_a_string_column_of_only_nulls(flow):
    source = flow.source({"s": [None, None], "i": [1, 2]}, {"s": "string"})
    nulls = {text: [None, None] for text in ["lower(s)", "length(s)", "s < 'a'", "s == 'a'", "s < upper(s)", "i64(s)"]}
    check(flow, source, nulls | {"coalesce(s, 'x')": ["x", "x"]})


def test_computed_strings_are_keys_across_batches(flow):
    source = flow.source({"s": ["b", "A", "a", "B", None, "c", "b"], "i": range(7)})
    table = flow.table(
        f"""{source} batch-rows=2 ! flowmap expr="k = coalesce(lower(s), 'b')" ! flowreduce by=k expr=sum(i)"""
    )
    assert table.rows() == [("a", 3), ("b", 13), ("c", 5)]


def test_casts_from_strings(flow):
    texts = ["12", " -3 ", "2.75", "300", "1e3", "9007199254740993", "nan", "12 kg", "", "true", "1969-12-31", None]
    expected = {
        "i64(s)": [12, -3, 2, 300, 1000, 9007199254740993, *[None] * 6],
        "u8(s)": [12, 0, 2, 255, 255, 255, *[None] * 6],
        "f64(s)": [12, -3, 2.75, 300, 1000, 2.0**53, math.nan, *[None] * 5],
        "bool(s)": [*[None] * 9, True, None, None],
        "timestamp(s)": [*[None] * 10, -86400 * 10**9, None],
        "i64('12') + f32('0.5')": [12.5] * 12,
        "i64('twelve')": [None] * 12,
    }
    check(flow, flow.source({"s": texts, "i": range(12)}, {"s": "string"}), expected)


def test_calendar_from_1678_to_2261(flow):
    edges = ["1970-01-01", "1900-03-01", "2000-02-29", "2000-03-01", "2100-03-01", "1969-01-01", "2024-12-30"]
    times = [nanoseconds(edge) + offset for edge in edges for offset in (-1, 0)]
    times += np.random.default_rng(3).integers(nanoseconds("1678-01-01"), nanoseconds("2262-01-01"), 2000).tolist()
    dates = [datetime.datetime(1970, 1, 1) + datetime.timedelta(microseconds=time // 1000) for time in times]
    parts = ["year", "month", "day", "hour", "minute", "second"]
    expected = {f"{part}(t)": [getattr(date, part) for date in dates] for part in parts}
    expected["weekday(t)"] = [date.isoweekday() for date in dates]
    expected["time_bucket(1min, t)"] = [date.replace(second=0, microsecond=0) for date in dates]
    expected["time_bucket(1d, t)"] = [date.date() for date in dates]
    check(flow, flow.source({"t": times}, {"t": "timestamp"}), expected)


def test_timestamp_arithmetic_and_text(flow):
    second = 10**9
    columns = {"t": [-125 * second, 59 * second, None], "ms": [1500, -1, 0], "s": ["1970-01-01", "soon", "1970-01-01"]}
    expected = {
        "t + 1min": [-65 * second, 119 * second, None],
        "1.5 * 1s + t - 500ms": [-124 * second, 60 * second, None],
        "(t - timestamp('1970-01-01T00:01:00Z')) / 1s": [-185.0, -1.0, None],
        "(t - '1970-01-01 00:01') / 1s": [-185.0, -1.0, None],
        "('1970-01-01 00:01' - t) / 1s": [185.0, 1.0, None],
        "timestamp(ms * 1ms)": [1500 * 10**6, -(10**6), 0],
        "i64(t)": [-125 * second, 59 * second, None],
        "t < '1970-01-01'": [True, False, None],
        "'1970-01-01 01:00:59+01:00' == t": [False, True, None],
        "t in ('1969-12-31 23:57:55', '2000-01-01')": [True, False, None],
        "t < s": [True, None, None],
        "coalesce(t, '1970-01-02')": [-125 * second, 59 * second, 86400 * second],
        "time_bucket(60s, t)": [-180 * second, 0, None],
        "time_bucket(1e3, ms)": [1000, -1000, 0],
        "time_bucket(0.25, ms / 1000)": [1.5, -0.25, 0],
        "time_bucket(ms, 2000)": [1500, None, None],
    }
    check(flow, flow.source(columns, {"t": "timestamp", "s": "string"}), expected)


def test_items_replace_in_place_and_see_earlier_ones(flow):
    table = flow.table(
        f'{flow.source({"r": [1], "g": [2], "b": [3]})} ! flowmap expr="x = r, r = g, g = r, x = x + b, b+ 1"'
    )
    assert_table(table, {"r": [2], "g": [2], "b": [3], "x": [4], "b+ 1": [4]})


def test_an_earlier_item_is_a_column_even_if_it_is_constant(flow):
    items = "width = 0, word = 'soon', named = text, a = time_bucket(width, t), b = time_bucket(width - 1, t)"
    items += ", c = t < word, d = t - upper(word), e = coalesce(named, t)"
    source = flow.source({"t": [5]}, {"t": "timestamp"})
    table = flow.table(f"""{source} ! flowmap expr="{items}" params="text = 'later'" keep="a, b, c, d, e" """)
    assert table.rows() == [(None, None, None, None, 5)]


def test_a_whole_float_in_an_earlier_item_stays_a_float(flow):
    table = flow.table('flowsweepsrc axes="i = 1234" ! flowmap expr="w = 1e3, a = time_bucket(w, i)" keep=a')
    assert (table.rows(), table.types) == ([(1000.0,)], {"a": "f64"})


def test_keep_selects_and_orders(flow):
    source = flow.source({"a": [1], "Fare (USD)": [2], "s": ["x"]})
    assert_table(flow.table(f"""{source} ! flowmap keep="s, col('Fare (USD)')" """), {"s": ["x"], "Fare (USD)": [2]})
    table = flow.table(f'{source} ! flowmap expr="a = a * 10, b = a + 1, b * 2" keep="b * 2, a"')
    assert_table(table, {"b * 2": [22], "a": [10]})


def test_names(flow):
    source = flow.source({"it's": [1], "größe": [2], "sum": [3], "in": [4], "pi": [5], "A": [6], "a": [7], "col": [8]})
    items = "col('w 1') = col('it''s') + größe, x = sum + col('in'), y = pi, z = PI, v = A - a + col"
    row = flow.table(f'{source} ! flowmap expr="{items}"').row()
    assert [row[name] for name in ["w 1", "x", "y", "z", "v"]] == [3, 7, 5, math.pi, 7]


def test_parameters(flow):
    x = np.array([0.1, 0.7], np.float32)
    source = flow.source({"x": x, "s": ["Oslo", "Rome"], "t": [0, 10**18]}, {"x": "f32", "t": "timestamp"})
    params = "gain = 1.1, twice = gain * 2, n = 2 ** 3, on = true, city = 'OSLO', since = '2000-01-01', pi = 3"
    expected = {
        "x * gain": x * np.float32(1.1),
        "twice + n": [10.2, 10.2],
        "on ? pi : 0": [3, 3],
        "city": ["OSLO", "OSLO"],
        "upper(s) == city": [True, False],
        "lower(city) < lower(s)": [False, True],
        "city == 'OSLO' and length(city) == 4": [True, True],
        "starts_with(upper(s), city)": [True, False],
        "x > 0.5 ? lower(city) : s": ["Oslo", "oslo"],
        "x > 0.5 ? city : 'none'": ["none", "OSLO"],
        "t >= since": [False, True],
    }
    assert_table(evaluate(flow, source, expected, f'params="{params}"'), expected)


def test_long_and_deep_expressions_work_up_to_the_limit(cpu):
    expected = {
        " + ".join(["a"] * 1000): [1000, 3000],
        "(" * 990 + "a" + ")" * 990: [1, 3],
        "abs(" * 990 + "a" + ")" * 990: [1, 3],
        f"a in ({', '.join(map(str, range(2, 5000)))})": [False, True],
        "".join(f"a == {case} ? 'is {case}' : " for case in range(500, 1, -1)) + "'other'": ["other", "is 3"],
    }
    check(cpu, cpu.source({"a": [1, 3]}), expected)
    check_constants(cpu, {" < ".join(map(str, range(900))): True})
