"""flowjoin, against DuckDB and Python's exact comparison of numbers."""

import math

import numpy as np
import pytest

from tables import assert_table, from_csv
from tracer import trace

GENERATOR = np.random.default_rng(5)
WORDS = ["ash", "birch", "elm", "oak", "yew", "a,b"]


def with_nulls(values, share=0.1):
    return [None if GENERATOR.random() < share else value for value in np.asarray(values).tolist()]


def make_rows(rows, prefix, words):
    return {
        f"{prefix}_at": range(rows),
        "near": with_nulls(GENERATOR.integers(-5, 25, rows)),
        "far": with_nulls(GENERATOR.integers(-15, 15, rows) * 10**17),
        "word": with_nulls(GENERATOR.choice(words, rows)),
        "time": with_nulls(GENERATOR.integers(0, 100, rows)),
        f"{prefix}_text": with_nulls([f"{prefix}{row % 13}" for row in range(rows)]),
    }


STREAM = make_rows(120, "s", WORDS[1:])
TABLE = make_rows(50, "t", WORDS[:-2] + WORDS[-1:])
CUTS = {
    "whole": ("", ""),
    "small": ("batch-rows=7", "batch-rows=1"),
    "random": ("! flowtestcut seed=4", "batch-rows=20 ! flowtestcut seed=5"),
}


def take(columns, rows):
    return {name: [list(values)[row] for row in rows] for name, values in columns.items()}


def narrow(table, keys):
    """Without the columns that would clash."""
    return {name: values for name, values in table.items() if name in keys or name.startswith("t_")}


def distinct(table, keys):
    return take(table, sorted({key: row for row, key in enumerate(zip(*map(table.get, keys), strict=True))}.values()))


def join(flow, stream, table, settings, cuts=("", ""), types=(None, None)):
    return f"""{flow.source(table, types[1], "table.csv")} {cuts[1]} ! j.table
        {flow.source(stream, types[0], "stream.csv")} {cuts[0]} ! flowjoin name=j {settings}"""


def query(kind, condition, where="true"):
    return f"""SELECT s.*, t_at, t_text FROM (FROM 'stream.csv' WHERE {where}) s {kind} JOIN 'table.csv' t {condition}
        ORDER BY s_at, t_at"""


KEYS = ["near", "far", "word, near", "word", "far, near"]
KEYED_WAYS = [("inner", True, "small"), ("left", True, "random"), ("inner", False, "random"), ("left", False, "whole")]


def check_keys(flow, sql, keys, how, is_unique, cuts):
    names = keys.split(", ")
    table = narrow(distinct(TABLE, names) if is_unique else TABLE, names)
    actual = flow.table(join(flow, STREAM, table, f'on="{keys}" how={how}', CUTS[cuts]))
    assert_table(actual, sql(query(how, f"USING ({keys})")))


@pytest.mark.parametrize("keys", KEYS)
@pytest.mark.parametrize("way", KEYED_WAYS, ids=str)
def test_keys(cpu, sql, keys, way):
    check_keys(cpu, sql, keys, *way)


@pytest.mark.parametrize(("keys", "way"), list(zip(KEYS, KEYED_WAYS, strict=False)), ids=str)
def test_keys_on_cuda(cuda, sql, keys, way):
    """Fewer cases, since each has kernels to compile."""
    check_keys(cuda, sql, keys, *way)


@pytest.mark.parametrize(
    ("settings", "table", "kind", "condition"),
    [
        ("on=word how=left", narrow(TABLE, ["word"]), "LEFT", "USING (word)"),
        ("on=word", narrow(distinct(TABLE, ["word"]), ["word"]), "", "USING (word)"),
        ("how=cross", narrow(take(TABLE, range(3)), []), "CROSS", ""),
        ("how=cross", narrow(take(TABLE, [4]), []), "CROSS", ""),
    ],
    ids=["repeats", "unique", "cross", "cross with one row"],
)
def test_row_numbers_and_filters_survive(flow, sql, settings, table, kind, condition):
    pipeline = join(flow, STREAM, table, settings, ('batch-rows=7 ! flowfilter expr="near > 12"', ""))
    actual = flow.table(f'{pipeline} ! flowmap expr="s_at = row()"')
    assert_table(actual, sql(query(kind, condition, "near > 12")))


@pytest.mark.parametrize("on", ["near = id, upper(word) == name", "near == id, lower(word) == lower(name)"])
def test_keys_with_other_names_and_expressions(flow, sql, on):
    table = {"id": TABLE["near"], "name": [word and word.upper() for word in TABLE["word"]], "t_at": TABLE["t_at"]}
    actual = flow.table(join(flow, STREAM, table, f'on="{on}"', CUTS["small"]))
    text = "FROM 'stream.csv' JOIN 'table.csv' ON near = id AND upper(word) = name ORDER BY s_at, t_at"
    assert_table(actual, sql(text))


NUMBERS = {
    "i8": [-128, -1, 0, 1, 2, 127],
    "i64": [-(2**63), -1, 0, 2, 255, 2**24 + 1, 2**53, 2**53 + 1, 2**53 + 3, 2**63 - 1],
    "u64": [0, 1, 255, 2**53 + 1, 2**63, 2**64 - 1],
    "f32": [-math.inf, -1.0, 0.0, float(np.float32(0.1)), 2.5, 2.0**24, 2.0**63, math.nan],
    "f64": [-1e30, -(2.0**63), -1.5, -0.0, 0.1, 2.0, 2.5, 2.0**53, 2.0**53 + 4, 2.0**63, 2.0**64, math.inf, math.nan],
}
INTEGER_TABLES = ["i64-i8", "i8-u64", "i64-u64", "u64-i64", "f64-i64", "f64-u64", "f32-i8"]
FLOAT_TABLES = ["i64-f64", "u64-f32", "f64-f32", "f32-f64"]


@pytest.mark.parametrize("types", INTEGER_TABLES + FLOAT_TABLES)
def test_numbers_of_different_types_are_compared_exactly(flow, types):
    left, right = types.split("-")
    stream, table = NUMBERS[left], NUMBERS[right]
    actual = flow.table(f"""{flow.source({"k": table}, {"k": right}, "table.csv")} ! tee name=t
        t. ! flowmap expr="same = row()" ! equal.table  t. ! flowmap expr="before = row()" ! latest.table
        {flow.source({"k": stream}, {"k": left})} ! flowjoin name=equal on=k how=left
        ! flowjoin name=latest asof=k how=left ! flowmap keep="same, before" """)

    def last(matches):
        return [max((row for row, b in enumerate(table) if matches(a, b)), default=None) for a in stream]

    same = last(lambda a, b: a == b or (math.isnan(a) and math.isnan(b)))
    assert_table(actual, {"same": same, "before": last(lambda a, b: b <= a)})


def latest(keys, how):
    """DuckDB's own ASOF does not say which of the rows at one time it takes."""
    equal = "".join(f" AND s.{key} = t.{key}" for key in keys)
    return f"""SELECT s.*, t_at, t_text FROM 'stream.csv' s {how} JOIN 'table.csv' t ON t.time <= s.time {equal}
        QUALIFY row_number() OVER (PARTITION BY s_at ORDER BY t.time DESC, t_at DESC) = 1 ORDER BY s_at"""


def in_order(columns):
    """Null times stay where they are."""
    times = iter(sorted(time for time in columns["time"] if time is not None))
    return columns | {"time": [None if time is None else next(times) for time in columns["time"]]}


def check_as_of(flow, sql, keys, how, is_ordered, cuts):
    stream, table = (in_order(STREAM), in_order(TABLE)) if is_ordered else (STREAM, TABLE)
    settings = f'asof=time on="{", ".join(keys)} " how={how} ordered={is_ordered}'
    actual = flow.table(join(flow, stream, narrow(table, [*keys, "time"]), settings, CUTS[cuts]))
    assert_table(actual, sql(latest(keys, how)))


@pytest.mark.parametrize("keys", [[], ["word"], ["far"]], ids=str)
@pytest.mark.parametrize(
    "way",
    [("inner", False, "small"), ("left", False, "whole"), ("left", True, "small"), ("inner", True, "random")],
    ids=str,
)
def test_as_of(cpu, sql, keys, way):
    check_as_of(cpu, sql, keys, *way)


@pytest.mark.parametrize("case", [(["far"], "left", False, "whole"), (["word"], "inner", True, "random")], ids=str)
def test_as_of_on_cuda(cuda, sql, case):
    check_as_of(cuda, sql, *case)


def test_as_of_timestamps(flow, sql):
    start = np.datetime64("1969-12-31T23:59:00")
    stream = {"at": start + GENERATOR.integers(0, 200, 40)}
    table = {"since": start + GENERATOR.permutation(200)[:20], "price": range(20)}
    actual = flow.table(join(flow, stream | {"n": range(40)}, table, 'asof="at = since"'))
    assert_table(actual, sql("FROM 'stream.csv' s ASOF JOIN 'table.csv' ON s.at >= since ORDER BY n"))


def test_an_ordered_table_may_be_endless(flow):
    actual = flow.table("""flowsweepsrc axes="t = range(0, 1e15, 10), k = range(3)" batch-rows=20
        ! flowmap expr="v = t + k" ! j.table
        flowsweepsrc axes="t = range(0, 700, 7)" batch-rows=9 ! flowmap expr="k = t % 3"
        ! flowjoin name=j on=k asof=t ordered=true""")
    t = np.arange(0, 700, 7)
    assert_table(actual, {"t": t, "k": t % 3, "v": t // 10 * 10 + t % 3})


def test_an_ordered_table_sheds_its_strings(flow):
    table = {"t": range(12_000), "name": [f"n{row}" for row in range(12_000)]}
    t = range(5, 12_000, 500)
    actual = flow.table(join(flow, {"t": t}, table, "asof=t ordered=true", ("batch-rows=1", "batch-rows=1000")))
    assert_table(actual, {"t": t, "name": [f"n{row}" for row in t]})


@pytest.mark.parametrize("settings", ["on=word", "on=near how=left", "asof=time how=left ordered=true", "how=cross"])
def test_empty_inputs(flow, settings):
    table = narrow(in_order(TABLE), settings.replace("=", " ").split())
    stream = in_order(STREAM)
    nothing = '! flowfilter expr="row() < 0"'
    expected = stream | {"t_at": [None] * 120, "t_text": [None] * 120}
    no_rows = dict.fromkeys(expected, ())
    assert_table(flow.table(join(flow, stream, table, settings, (nothing, ""))), no_rows)
    actual = flow.table(join(flow, stream, table, settings, ("", nothing)))
    assert_table(actual, expected if "left" in settings else no_rows)


@pytest.mark.parametrize("step", [1, 10**12], ids=["close keys", "sparse keys"])
def test_a_lookup_is_fused_and_waits_for_no_buffer(flow, step):
    def run(buffers):
        seen = trace(
            flow,
            f"""flowsweepsrc axes="id = range(0, {100 * step}, {2 * step})" ! flowmap name=m expr="w = row()" ! j.table
            flowsweepsrc axes="x = range({buffers}000)" batch-rows=1000 ! flowjoin name=j on="x % 100 * {step} == id"
            ! flowreduce name=r expr="total = sum(w)" ! flowcsvenc ! fdsink""",
        )
        assert seen.stdout.split() == ["total", str(10 * buffers * sum(range(50)))]
        launches = seen.launches()
        assert launches.pop("j ! r") == buffers
        return launches, seen.total("element", "waits")

    assert run(2) == run(6)


def test_many_matches_come_in_bounded_pieces(flow):
    seen = trace(
        flow,
        """flowsweepsrc axes="k = [1], y = range(2100)" ! j.table  flowsweepsrc axes="k = range(2), x = range(2100)"
        ! flowjoin name=j on=k ! flowreduce name=r expr="n = count(), total = sum(x * y)" ! flowcsvenc ! fdsink""",
    )
    assert_table(from_csv(seen.stdout, ["i64", "i64"]), {"n": [2100**2], "total": [sum(range(2100)) ** 2]})
    assert seen.launches()["j ! r"] == 2


@pytest.mark.parametrize("queue", ["identity", "queue max-size-buffers=2"])
def test_a_stream_joins_its_own_summary(flow, sql, queue):
    actual = flow.table(f"""{flow.source(STREAM)} batch-rows=3 ! tee name=t
        t. ! {queue} ! j.sink  t. ! {queue} ! flowreduce by=word expr="n = count()" ! j.table
        flowjoin name=j on=word""")
    text = "SELECT *, count(*) OVER (PARTITION BY word) AS n FROM 'input.csv' WHERE word IS NOT NULL ORDER BY s_at"
    assert_table(actual, sql(text))


@pytest.mark.parametrize("cuts", [("device=cpu", ""), ("", "device=cpu")], ids=["stream", "table"])
def test_one_input_on_the_host(cuda, sql, cuts):
    actual = cuda.table(join(cuda, STREAM, narrow(distinct(TABLE, ["word"]), ["word"]), "on=word", cuts))
    assert_table(actual, sql(query("", "USING (word)")))


def test_a_wide_table(flow):
    table = {"k": [2, 0, 1]} | {f"c{i}": [i, None, -i] for i in range(40)}
    actual = flow.table(join(flow, {"k": [0, 1, 2]}, table, "on=k", ("", "batch-rows=2")))
    assert_table(actual, take(table, [1, 2, 0]))


@pytest.mark.parametrize(
    ("stream", "table", "words"),
    [([1, 5, 4, 6], [0, 9], "row 2 on the pad 'sink'"), ([1, 8], [0, 2, 3, 1, 9], "row 3 on the pad 'table'")],
)
@pytest.mark.parametrize("cuts", ["", "batch-rows=1"])
def test_time_that_runs_backwards(flow, stream, table, words, cuts):
    pipeline = join(flow, {"t": stream}, {"t": table}, "asof=t ordered=true", (cuts, cuts))
    assert f"j: Time runs backwards at {words}" in flow.error(f"{pipeline} ! flowprint")


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("", "Set `on`"),
        ("on=k how=outer", "inner, left or cross, not 'outer'"),
        ("on=k how=cross", "takes neither"),
        ("on=k ordered=true", "needs asof"),
        ('on="k +"', "k +"),
        ("on=price", "On the pad 'sink'"),
        ('on="k == prise"', "'price'"),
        ('on="s == k"', "string in the stream but i64 in the table"),
        ("asof=s", "asof needs a timestamp or a number"),
        ('asof="k, k"', "asof takes one time"),
        ("on=k", "both have a column 's'"),
        ('on="sum(k)"', "sum"),
        ('on="k == k AND s == s"', "takes no condition"),
        ('on="k == k && s == s"', "takes no condition"),
        ('asof="k >= price"', "takes no condition"),
    ],
)
def test_bad_settings(cpu, settings, words):
    message = cpu.error(
        join(cpu, {"k": [1], "s": ["a"]}, {"k": [1], "s": ["a"], "price": [2]}, settings) + " ! flowprint"
    )
    assert message.startswith("j: ")
    assert words in message


def test_no_table(cpu):
    message = cpu.error('flowsweepsrc axes="k = range(100)" batch-rows=1 ! flowjoin name=j on=k ! flowprint')
    assert message == "j: Nothing is linked to the pad 'table'."


@pytest.mark.parametrize("settings", ["", "max-bytes=1e6"])
def test_an_endless_table(cpu, settings):
    message = cpu.error(f"""flowsweepsrc axes="k = range(1e15)" ! j.table
        flowsweepsrc axes="k = range(3)" ! flowjoin name=j on=k {settings} ! flowprint""")
    assert message.startswith(f"j: The rows on the pad 'table' take more than {'1.0' if settings else ''}")


def test_a_table_whose_columns_change(cpu):
    message = cpu.error("""concat name=c ! j.table  flowsweepsrc axes="k = [1]" ! c.  flowsweepsrc axes="k = [1.5]" ! c.
        flowsweepsrc axes="k = range(3)" ! flowjoin name=j on=k ! flowprint""")
    assert "j: The columns on the pad 'table' changed from k:i64 to k:f64" in message


def test_two_streams_that_each_join_the_others_summary(cpu):
    cpu.succeed("""flowsweepsrc axes="x = range(200)" batch-rows=1 ! tee name=a
        flowsweepsrc axes="y = range(100)" batch-rows=1 ! tee name=b
        a. ! one.sink  b. ! flowreduce expr="most = max(y)" ! one.table
        b. ! two.sink  a. ! flowreduce expr="most = max(x)" ! two.table
        flowjoin name=one how=cross ! flowfilesink location=x.csv
        flowjoin name=two how=cross ! flowfilesink location=y.csv""")
    for name, rows, most in [("x", 200, 99), ("y", 100, 199)]:
        actual = from_csv((cpu.folder / f"{name}.csv").read_text(), ["i64", "i64"])
        assert_table(actual, {name: range(rows), "most": [most] * rows})
