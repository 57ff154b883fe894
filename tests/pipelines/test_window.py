"""flowwindow: public series against DuckDB, rows out of order against a row-by-row model, and bad input."""

import math
import random
import re
import statistics

import pytest

from series import SERIES, STEPS_BACK, series_source
from tables import assert_table, from_csv
from window_model import Model

# Public series

BAR = "n = count(), mean = avg(value), high = max(value), open = first(value), close = last(value)"
BAR_SQL = """count(*) AS n, avg(value) AS mean, max(value) AS high, arg_min(value, place) AS open,
             arg_max(value, place) AS close"""
ROWS_SQL = """rows AS (
    SELECT *, max(timestamp) OVER (ORDER BY place) AS latest
    FROM (SELECT timestamp, value::DOUBLE AS value, row_number() OVER () AS place FROM 'series.csv'))"""


def fixed_sql(size, slide):
    return f"""WITH {ROWS_SQL}, placed AS (
        SELECT *, time_bucket(INTERVAL {slide} MINUTE, timestamp, TIMESTAMP '1970-01-01')
                  - to_minutes(back * {slide}) AS window_start
        FROM rows, range({size // slide}) AS steps(back))
        SELECT window_start, window_start + INTERVAL {size} MINUTE AS window_end, {BAR_SQL} FROM placed
        WHERE window_end > latest GROUP BY window_start ORDER BY window_start"""


# The one step back in time lies within a session, so sorting the rows changes nothing.
SESSIONS_SQL = f"""WITH {ROWS_SQL},
    marked AS (SELECT *, coalesce(timestamp - lag(timestamp) OVER (ORDER BY timestamp, place) >= INTERVAL 61 MINUTE,
                                  true) AS opens FROM rows),
    numbered AS (SELECT *, sum(opens::INT) OVER (ORDER BY timestamp, place) AS session FROM marked)
    SELECT min(timestamp) AS window_start, max(timestamp) + INTERVAL 61 MINUTE AS window_end, {BAR_SQL}
    FROM numbered GROUP BY session ORDER BY session"""
KINDS = {
    "size=30min": fixed_sql(30, 30),
    "size=6h slide=2h": fixed_sql(360, 120),
    "gap=61min": SESSIONS_SQL,
}


def read_table(flow, name, types):
    return from_csv((flow.folder / name).read_text(), types.split())


@pytest.mark.parametrize("batch_rows", [1, 7, 1000, 10**6])
@pytest.mark.parametrize("name", SERIES)
def test_public_series(flow, sql, data, name, batch_rows):
    branches = " ".join(
        f't. ! flowwindow time=timestamp {kind} expr="{BAR}" ! flowfilesink location={number}.csv'
        for number, kind in enumerate(KINDS)
    )
    flow.succeed(f"{series_source(flow, data, name, batch_rows)} ! tee name=t {branches}")
    for number, query in enumerate(KINDS.values()):
        actual = read_table(flow, f"{number}.csv", "timestamp timestamp i64 f64 f64 f64 f64")
        assert_table(actual, sql(query), rtol=1e-13)


@pytest.mark.parametrize(("lateness", "first_late", "count"), [("0", 10149, 6), ("25min", 10149, 6), ("26min", 0, 0)])
def test_a_series_that_steps_back(flow, sql, data, lateness, first_late, count):
    """After 02:55 come 02:00 to 02:55 again. Those before 02:30 are late, unless their window is kept open."""
    flow.write("series.csv", (data / "nab" / f"{STEPS_BACK}.csv").read_bytes())
    said = flow.warnings(
        f"""flowfilesrc location=series.csv batch-rows=5000
        ! flowwindow name=w time=timestamp size=30min lateness={lateness} expr=n=count() ! flowfilesink location=n.csv
        w.late ! flowmap expr=place=row() ! flowfilesink location=late.csv""",
    )
    places = f"place - 1 BETWEEN {first_late} AND {first_late + count - 1}"
    expected = sql(f"WITH {ROWS_SQL} SELECT timestamp, value, place - 1 AS place FROM rows WHERE {places} ORDER BY 3")
    assert_table(read_table(flow, "late.csv", "timestamp f64 i64"), expected)
    assert sum(read_table(flow, "n.csv", "timestamp timestamp i64")["n"]) == 22695 - count
    numbers = [re.findall(r"\d+", text)[0] for text in said]
    assert numbers == ([str(first_late), str(count)] if count else [])


# Rows out of order

ITEMS = "n = count(), total = sum(x), spread = var(x), head = first(x), tail = last(s), least = min(s), "
ITEMS += "peak = max_by(i, x)"


def aggregate(columns, rows):
    numbers = [row for row in rows if columns["x"][row] is not None]
    x = [columns["x"][row] for row in numbers]
    s = [columns["s"][row] for row in rows if columns["s"][row] is not None]
    return {
        "n": len(rows),
        "total": sum(x) if x else None,
        "spread": float(statistics.variance(x)) if len(x) > 1 else None,
        "head": x[0] if x else None,
        "tail": s[-1] if s else None,
        "least": min(s, default=None),
        "peak": columns["i"][numbers[x.index(max(x))]] if x else None,
    }


def shuffled_rows(seed, rows, *, runs=False):
    """Time creeps up through zero, with jitter, leaps, stragglers and nulls. With runs it starts again for each."""
    generator = random.Random(seed)
    columns = {name: [] for name in ("i", "t", "k", "j", "x", "s")}
    now, key = -60, ("b", 0)
    for row in range(rows):
        if not runs or generator.random() < 0.04:
            key = (generator.choice(["b", "a", "c", "", None]), generator.choice([0, 0, 0, -1]))
            now = generator.randrange(-50, 50) if runs else now
        now += generator.choices([0, 1, 25], [60, 40, 1])[0]
        delay = generator.choices([0, generator.randrange(6), generator.randrange(40)], [5, 3, 2])[0]
        values = [row, now - delay, *key, generator.randrange(5), f"s{generator.randrange(200)}"]
        for name, value in zip(columns, values, strict=True):
            columns[name].append(None if name in "txs" and generator.random() < 0.05 else value)
    return columns


CASES = {
    "tumbling": {"size": 10},
    "tumbling, lateness": {"size": 7, "lateness": 9},
    "sliding": {"size": 12, "slide": 4},
    "uneven slide, lateness": {"size": 10, "slide": 3, "lateness": 5},
    "many slides": {"size": 25, "slide": 1},
    "windows apart": {"size": 3, "slide": 8},
    "sessions": {"gap": 6},
    "sessions, lateness": {"gap": 3, "lateness": 8},
}
EMULATED = [("tumbling", False), ("uneven slide, lateness", True), ("sessions, lateness", False)]
TYPES = {"i": "i64", "t": "i64", "k": "string", "j": "i8", "x": "i32", "s": "string"}


def check_against_model(flow, columns, lengths, *, time="t", runs=False, broadcast=False, batch_rows=97):
    """Every fifth row is dropped first, and so must neither be counted nor move the watermark."""
    source = flow.source(columns, TYPES | ({"t": "f64"} if isinstance(columns["t"][0], float) else {}))
    columns = {name: [value for row, value in enumerate(values) if row % 5 != 2] for name, values in columns.items()}
    keys = list(zip(columns["k"], columns["j"], strict=True))
    model = Model(**lengths, runs=runs).run(columns["t"] if time else None, keys)
    settings = " ".join(f"{name}={value}" for name, value in lengths.items()) + (f" time={time}" if time else "")
    actual = flow.table(f"""{source} batch-rows={batch_rows} ! flowtestcut seed=5 ! flowfilter expr="i % 5 != 2"
        ! flowwindow name=w {settings} by="k, j" runs={runs} broadcast={broadcast} expr="{ITEMS}"
        w.late ! flowmap expr="place = row()" keep=place ! flowfilesink location=late.csv w.src""")
    assert read_table(flow, "late.csv", "i64")["place"] == [columns["i"][row] for row in model.late]

    bounds = [{"window_start": window.start, "window_end": window.end} for window in model.closed]
    results = [aggregate(columns, window.rows) for window in model.closed]
    if broadcast:
        found = {row: bounds[n] | results[n] for n, window in enumerate(model.closed) for row in window.rows}
        names = [*bounds[0], *results[0]]
        expected = columns | {name: [found.get(row, {}).get(name) for row in range(len(keys))] for name in names}
    else:
        rows = [bounds[n] | dict(zip("kj", w.key, strict=True)) | results[n] for n, w in enumerate(model.closed)]
        expected = {name: [row[name] for row in rows] for name in rows[0]}
    assert_table(actual, expected, rtol=1e-12, atol=1e-12)
    return model


def some_rows(flow, *, suits_emulator):
    if flow.is_emulated and not suits_emulator:
        pytest.skip("the emulator compiles some 15 kernels for each kind of window, so it takes only a few")
    return 300 if flow.is_emulated else 3000


@pytest.mark.parametrize("runs", [False, True])
@pytest.mark.parametrize("case", CASES)
def test_rows_out_of_order(flow, case, runs):
    columns = shuffled_rows(case, some_rows(flow, suits_emulator=(case, runs) in EMULATED), runs=runs)
    model = check_against_model(flow, columns, CASES[case], runs=runs)
    assert any(columns["t"][row + (row + 2) // 4] is not None for row in model.late), "no row came too late"


@pytest.mark.parametrize("runs", [False, True])
def test_panes_that_lie_in_many_windows(flow, runs):
    """They are cut three times, and a straggler has lost some of its windows."""
    columns = shuffled_rows("long", some_rows(flow, suits_emulator=not runs), runs=runs)
    check_against_model(flow, columns, {"size": 301, "slide": 2, "lateness": 4}, runs=runs, batch_rows=1000)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("batch_rows", [1, 10**6])
def test_cuts_are_invisible(cpu, case, batch_rows):
    check_against_model(cpu, shuffled_rows(case, 1500), CASES[case], batch_rows=batch_rows)


@pytest.mark.parametrize("runs", [False, True])
@pytest.mark.parametrize("case", ["tumbling, lateness", "sessions, lateness"])
def test_broadcast(flow, case, runs):
    columns = shuffled_rows(case, some_rows(flow, suits_emulator=runs == ("tumbling" in case)), runs=runs)
    check_against_model(flow, columns, CASES[case], runs=runs, broadcast=True)


@pytest.mark.parametrize(
    ("case", "runs", "broadcast"),
    [("tumbling", False, False), ("tumbling", True, True), ("sliding", True, False), ("sessions", False, False)],
)
def test_counting_rows(flow, case, runs, broadcast):
    columns = shuffled_rows(case, some_rows(flow, suits_emulator=case != "sessions" and not broadcast), runs=runs)
    check_against_model(flow, columns, CASES[case], time=None, runs=runs, broadcast=broadcast)


@pytest.mark.parametrize("case", ["tumbling", "uneven slide, lateness", "sessions, lateness"])
def test_float_times(flow, case):
    """In eighths, so that the model's arithmetic is exact."""
    columns = shuffled_rows(case, some_rows(flow, suits_emulator=case == "uneven slide, lateness"))
    columns["t"] = [time if time is None else time / 8 for time in columns["t"]]
    columns["t"][0], columns["t"][50], columns["t"][51], columns["t"][53] = -0.0, math.nan, math.inf, -math.inf
    check_against_model(flow, columns, {name: length / 8 for name, length in CASES[case].items()})


def test_float_bounds_hold_their_rows(flow):
    """0.1 is not exact, and the floor of the quotient would put some times outside the bounds that are shown."""
    actual = flow.table("""flowsweepsrc axes="i = range(4000)" ! flowmap expr="t = (i - 2000) / 10"
        ! flowwindow time=t size=0.1 broadcast=true""")
    assert all(start <= time < end for _, time, start, end in actual.rows())
    assert actual["window_start"] == [round(start * 10) * 0.1 for start in actual["window_start"]]


# Edges


def test_windows_before_1970(flow):
    source = flow.source({"seconds": [-125, -120, -61, -1, 0, 59], "v": [1, 2, 4, 8, 16, 32]})
    actual = flow.table(f'{source} ! flowwindow time="timestamp(seconds * 1s)" size=60s expr="total = sum(v)"')
    starts = [second * 10**9 for second in (-180, -120, -60, 0)]
    ends = [start + 60 * 10**9 for start in starts]
    assert_table(actual, {"window_start": starts, "window_end": ends, "total": [1, 6, 8, 48]})
    assert actual.types["window_start"] == "timestamp"


@pytest.mark.parametrize("lengths", ["size=4", "size=4 slide=2", "gap=4", "size=4 broadcast=true"])
@pytest.mark.parametrize("source", ['axes="t = range(0)"', 'axes="t = range(9)" ! flowfilter expr="t * t == 2"'])
def test_an_empty_stream_has_columns_and_no_rows(flow, source, lengths):
    actual = flow.table(f'flowsweepsrc {source} ! flowwindow time=t {lengths} expr="n = count()"')
    assert (list(actual)[-3:], actual.rows()) == (["window_start", "window_end", "n"], [])


def test_an_empty_batch_in_the_middle(flow):
    actual = flow.table("""flowsweepsrc axes="t = range(12)" batch-rows=4 ! flowfilter expr="t // 4 != 1"
        ! flowwindow time=t size=5 expr="n = count(), place = row(), middle = (window_start + window_end) / 2" """)
    assert actual.rows() == [(0, 5, 4, 0, 2.5), (5, 10, 2, 1, 7.5), (10, 15, 2, 2, 12.5)]


@pytest.mark.parametrize(
    ("lengths", "bounds", "late"),
    [
        ("size=10", [(0, 10), (10, 20)], [0, 2]),
        ("size=10 slide=5 lateness=9e18", [(0, 10), (5, 15), (10, 20)], [0, 2]),
        ("gap=10 lateness=1", [(-(2**63), 10 - 2**63), (5, 22)], [2]),
    ],
)
def test_times_whose_windows_would_overflow(flow, lengths, bounds, late):
    """They go to the late pad, and do not move the watermark."""
    source = flow.source({"i": range(4), "t": [-(2**63), 5, 2**63 - 3, 12]})
    actual = flow.table(f"""{source} ! flowwindow name=w time=t {lengths} expr="count()"
        w.late ! flowfilesink location=late.csv w.src""")
    assert [row[:2] for row in actual.rows()] == bounds
    assert read_table(flow, "late.csv", "i64 i64")["i"] == late


def test_keys_alone(flow):
    actual = flow.table('flowsweepsrc axes="i = range(7)" ! flowwindow size=4 by="k = i // 3"')
    assert_table(actual, {"window_start": [0, 0, 4, 4], "window_end": [4, 4, 8, 8], "k": [0, 1, 1, 2]})


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("expr=count()", "Set size"),
        ("size=5", "Set expr"),
        ("size=0 expr=count()", "size is '0'"),
        ("size=-5s time=t expr=count()", "size is '-5s'"),
        ("size=5 slide=soon expr=count()", "slide is 'soon'"),
        ("size=5 gap=2 expr=count()", "no size or slide"),
        ("size=5min expr=count()", "set time"),
        ("size=2.5 expr=count()", "whole number of rows"),
        ("size=2.5 time=i expr=count()", "must be a whole number"),
        ("size=5 time=t expr=count()", "needs a unit"),
        ("size=5s time=x expr=count()", "time is a float"),
        ("size=5e18 time=i expr=count()", "2^62 at most"),
        ("size=1e308 time=x expr=count()", "1e300 at most"),
        ("size=1d slide=1ns time=t expr=count()", "more than 2^32 windows"),
        ("size=5 lateness=1 expr=count()", "lateness needs time"),
        ("size=5 time=i lateness=-1 expr=count()", "not negative"),
        ("size=5 idle-timeout=5 expr=count()", "idle-timeout is '5'"),
        ("size=5 runs=true expr=count()", "needs by"),
        ("size=5 slide=1 broadcast=true expr=count()", "Unset slide"),
        ("size=5 time=s expr=count()", "this is a string"),
        ("size=5 time=ii expr=count()", "'ii'"),
        ("size=5 time=i+ expr=count()", "i+"),
        ("size=5 expr=x", "must be in `by`"),
        ("size=5 expr=window_end=count()", "two columns named 'window_end'"),
        ("size=5 broadcast=true expr=sum(s)", "sum needs a number"),
    ],
)
def test_bad_settings(cpu, settings, words):
    source = cpu.source({"i": [1], "t": [0], "x": [0.5], "s": ["a"]}, {"t": "timestamp"})
    error = cpu.error(f"{source} ! flowwindow name=w {settings} ! flowprint")
    assert error.startswith("w: ")
    assert words in error
