"""flowwindow with many open windows and short buffers, when most of its records are on a shelf: results against DuckDB,
the work for each row, and memory."""

import numpy as np
import pytest

from tables import assert_table
from tracer import trace
from window_model import Model

ROWS = 4000
JITTER = 1500  # no row is further behind than this
ITEMS = "n = count(), total = sum(x), head = first(i), middle = median(x), kinds = count_distinct(x)"
ITEMS_SQL = "count(*) AS n, sum(x) AS total, min(i) AS head, median(x) AS middle, count(DISTINCT x) AS kinds"


def write_rows(flow, keys, drift=0):
    """Rows out of order, with strings as keys. With a drift, new keys keep coming and old ones end."""
    generator = np.random.default_rng(keys)
    i = np.arange(ROWS)
    numbers = (generator.integers(keys, size=ROWS) + drift * i) * 7919 % 100_003
    t = i + generator.integers(JITTER, size=ROWS)
    columns = {"i": i, "t": t, "k": [f"user {number}" for number in numbers], "x": generator.integers(5, size=ROWS)}
    return flow.source(columns) + " batch-rows=4"


@pytest.mark.parametrize(
    ("size", "slide", "keys", "drift"), [(20, 20, 7, 0), (50, 50, 30, 2), (25, 10, 7, 0), (801, 2, 1, 0)]
)
def test_windows_that_wait_long(cpu, sql, size, slide, keys, drift):
    source = write_rows(cpu, keys, drift)
    window = f'flowwindow time=t size={size} slide={slide} lateness={JITTER} by=k expr="{ITEMS}"'
    query = f"""WITH placed AS (SELECT *, (t // {slide} - back) * {slide} AS window_start
                                FROM 'input.csv', range({-(-size // slide)}) AS steps(back))
        SELECT window_start, window_start + {size} AS window_end, k, {ITEMS_SQL} FROM placed
        WHERE window_end > t GROUP BY ALL ORDER BY window_start, k"""
    assert_table(cpu.table(f"{source} ! {window}"), sql(query))


def sessions_sql(rows, gap, items, *, broadcast=False):
    sessions = f"""WITH marked AS (
            SELECT *, coalesce(t - lag(t) OVER (PARTITION BY k ORDER BY t, i) >= {gap}, true) AS opens FROM {rows}),
        numbered AS (SELECT *, sum(opens::INT) OVER (PARTITION BY k ORDER BY t, i) AS session FROM marked),
        sessions AS (SELECT min(t) AS window_start, max(t) + {gap} AS window_end, k, {items}, session
                     FROM numbered GROUP BY k, session)"""
    if not broadcast:
        return f"{sessions} SELECT * EXCLUDE session FROM sessions ORDER BY window_end, k"
    return f"""{sessions} SELECT numbered.* EXCLUDE (opens, session), sessions.* EXCLUDE (k, session)
        FROM numbered JOIN sessions USING (k, session) ORDER BY i"""


@pytest.mark.parametrize(
    ("gap", "keys", "drift", "broadcast"), [(2, 1, 0, False), (700, 900, 0, False), (300, 500, 3, True)]
)
def test_sessions_that_wait_long(cpu, sql, gap, keys, drift, broadcast):
    """Rows that come later bridge sessions."""
    source = write_rows(cpu, keys, drift)
    window = f'flowwindow time=t gap={gap} lateness={JITTER} by=k broadcast={broadcast} expr="{ITEMS}"'
    assert_table(
        cpu.table(f"{source} ! {window}"), sql(sessions_sql("'input.csv'", gap, ITEMS_SQL, broadcast=broadcast))
    )


def test_rows_behind_the_watermark_find_their_sessions(cpu):
    generator = np.random.default_rng(1)
    i, k = np.arange(ROWS), generator.integers(700, size=ROWS)
    t = i - 1100 * (generator.random(ROWS) < 0.2)
    source = cpu.source({"i": i, "t": t, "k": k})
    actual = cpu.table(f'{source} batch-rows=4 ! flowwindow time=t gap=1000 by=k expr="n = count(), head = first(i)"')
    model = Model(gap=1000).run(t.tolist(), [(key,) for key in k.tolist()])
    behind = np.count_nonzero(t + 1000 <= np.maximum.accumulate(t))
    assert 100 < len(model.late) < behind - 100
    assert actual.rows() == [(w.start, w.end, *w.key, len(w.rows), min(w.rows)) for w in model.closed]


@pytest.mark.parametrize("settings", ["size=1 lateness=800", "gap=800 broadcast=true"])
def test_strings_are_dropped_while_others_wait(cpu, settings):
    """Each key and each note is new, and each short buffer has a dictionary of its own."""
    keys = [f"key {row * 7919 % 100_003:06}" for row in range(9000)]
    notes = [f"note {row * 31 % 9001:04}" for row in range(9000)]
    cpu.source({"t": range(9000), "k": keys, "s": notes})
    actual = cpu.table(f"""filesrc location=input.csv blocksize=200 ! flowcsvdec batch-rows=8
        ! flowwindow time=t {settings} by=k expr="note = min(s), kinds = count_distinct(s)" """)
    assert (actual["k"], actual["note"], actual["kinds"]) == (keys, notes, [1] * 9000)


def test_a_device_takes_records_back_from_the_host(flow, sql):
    source = 'flowsweepsrc axes="i = range(1600)" batch-rows=4 ! flowmap expr="t = i, k = i * i // 7 % 1009, x = i % 5"'
    actual = flow.table(f'{source} ! flowwindow time=t gap=600 by=k broadcast=true expr="n = count()"')
    rows = "(SELECT i, i AS t, i * i // 7 % 1009 AS k, i % 5 AS x FROM range(1600) AS source(i))"
    assert_table(actual, sql(sessions_sql(rows, 600, "count(*) AS n", broadcast=True)))


# In each, what is open grows with {half} of the rows.
BACKLOGS = {
    "none closes": "time=i size=1 lateness=1e9 expr=n=count()",
    "tumbling": "time=i size=2 lateness={half} expr=n=count()",
    "sliding": "time=i size={half} slide=2 expr=n=count()",
    "sessions of many keys": "time=i gap={half} by=i//2 expr=n=count()",
    "sessions of one key": "time=i*2 gap=1 lateness={half} expr=n=count()",
    "values": "time=i size=2 lateness={half} expr=n=median(i)",
    "values of sessions": "time=i gap={half} by=i//2 expr=n=count_distinct(i)",
    "broadcast": "time=i size=2 lateness={half} broadcast=true expr=n=count()",
}


def backlog(name, rows, half):
    return f"flowsweepsrc axes=i=range({rows}) batch-rows=8 ! flowwindow {BACKLOGS[name].format(half=half)}"


@pytest.mark.parametrize("name", BACKLOGS)
def test_work_grows_with_the_rows(cpu, name):
    """Working on all that is open would take 9 times as much."""
    few, many = (
        trace(cpu, f"{backlog(name, rows, rows // 2)} ! fakesink").total("kernel", "rows") for rows in (4000, 12000)
    )
    assert many < 4.5 * few


def test_short_buffers_do_not_each_look_through_a_long_one(cpu):
    long, short = 100_000, 2000
    stats = trace(
        cpu,
        f"""concat name=both ! flowwindow time=i size=8 lateness={long} broadcast=true expr=n=count()
        ! flowreduce expr="n = sum(n), last = last(i)" ! flowcsvenc ! fdsink
        flowsweepsrc axes="i = range({long})" ! both.
        flowsweepsrc axes="i = range({long}, {long + short})" batch-rows=8 ! both.""",
    )
    assert stats.stdout == f"n,last\n{8 * (long + short)},{long + short - 1}\n"
    assert stats.total("kernel", "rows") < long * short / 8 / 2


@pytest.mark.parametrize("name", ["sliding", "sessions of many keys"])
def test_what_is_taken_is_freed(cpu, name):
    """To keep every record would pass the limit."""
    cpu.succeed(f"{backlog(name, 30000, 2000)} max-bytes=4e5 ! fakesink")


@pytest.mark.parametrize("name", ["none closes", "sessions of many keys"])
def test_a_shelf_counts_towards_the_limit(cpu, name):
    assert "max-bytes" in cpu.error(f"{backlog(name, 30000, 30000)} max-bytes=2e5 ! fakesink")
