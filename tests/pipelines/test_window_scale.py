"""flowwindow on streams long or wide enough to leave its usual paths, against DuckDB; and its costs."""

import os

import numpy as np
import pytest

from memory import peak_memory
from tables import assert_table
from tracer import trace

ROWS = 1_200_000
LONG_BATCH = 300_000  # enough to be tried in a single pass
ITEMS = "n = count(), total = sum(i), head = first(i), tail = last(i)"
ITEMS_SQL = "count(*) AS n, sum(i) AS total, min(i) AS head, max(i) AS tail"


def fixed_sql(rows, time, key, size, slide, lateness=0, kept="true"):
    """Times are not negative, where DuckDB's division would differ."""
    return f"""WITH timed AS (SELECT i, {time} AS t, {key} AS k FROM range({rows}) AS source(i) WHERE {kept}),
        marked AS (SELECT *, max(t) OVER (ORDER BY i) - {lateness} AS watermark FROM timed),
        placed AS (SELECT *, (t // {slide} - back) * {slide} AS window_start
                   FROM marked, range({-(-size // slide)}) AS steps(back))
        SELECT window_start, window_start + {size} AS window_end, k, {ITEMS_SQL} FROM placed
        WHERE window_end > t AND window_end > watermark GROUP BY ALL ORDER BY window_start, k"""


def windows(rows, batch_rows, time, key, lengths, kept="true"):
    return f"""flowsweepsrc axes="i = range({rows})" batch-rows={batch_rows} ! flowfilter expr="{kept}"
        ! flowwindow time="{time}" by="k = {key}" {lengths} expr="{ITEMS}" """


# In each, the second batch has something that a single pass must notice, or allow for.
TIMES = {
    "in order": "i + 100000",
    "one straggler": "i + 100000 - 90000 * (i // 450000) * (450000 // (i + 1 - i // 450000))",
    "a step back between batches": "i + 100000 - 70000 * ((i + 900000) // 1200000)",
    "a leap in a dropped row": "i + 100000 + 500000 * (i // 450001) * (450001 // (i + 1 - i // 450001))",
    "a leap in a kept row": "i + 100000 + 200000 * (i // 450000) * (450000 // (i + 1 - i // 450000))",
}


@pytest.mark.parametrize(("size", "slide", "lateness"), [(40000, 40000, 0), (50000, 20000, 15000)])
@pytest.mark.parametrize("time", TIMES)
def test_long_batches(flow, sql, time, size, slide, lateness):
    lengths = f"size={size} slide={slide} lateness={lateness}"
    actual = flow.table(windows(900_000, LONG_BATCH, TIMES[time], "i % 7", lengths, "i % 30 == 0"))
    assert_table(actual, sql(fixed_sql(900_000, TIMES[time], "i % 7", size, slide, lateness, "i % 30 = 0")))


def test_rows_that_are_dropped_from_long_batches_close_nothing(flow):
    """The first batch keeps only its first rows, and the second goes back to their window."""
    time, kept = f"i % {LONG_BATCH}", f"i % {LONG_BATCH} < 5"
    actual = flow.table(windows(2 * LONG_BATCH, LONG_BATCH, time, "0", "size=10", kept))
    assert actual.rows() == [(0, 10, 0, 10, 5 * LONG_BATCH + 20, 0, LONG_BATCH + 4)]


def test_a_null_time_in_a_long_batch(flow):
    actual = flow.table(f"""flowsweepsrc axes="i = range({LONG_BATCH})"
        ! flowwindow name=w time="if(i == 1234, null, i)" size=1e6 expr="n = count()"
        w.late ! flowfilesink location=late.csv w.src""")
    assert actual["n"] == [LONG_BATCH - 1]
    assert (flow.folder / "late.csv").read_text() == "i\n1234\n"


@pytest.mark.parametrize(("size", "slide"), [(9000, 9000), (9000, 4000)])
def test_more_open_keys_than_the_host_takes(flow, sql, size, slide):
    """Keys are many at first and then few, so the table moves from the device to the host."""
    time, key = "i + 9000 - i * 7919 % 5000", "i * 31 % (6001 - 5990 * (i // 20000))"
    actual = flow.table(windows(39000, 6500, time, key, f"size={size} slide={slide} lateness=3000"))
    assert_table(actual, sql(fixed_sql(39000, time, key, size, slide, 3000)))


@pytest.mark.parametrize("broadcast", [False, True])
def test_many_sessions(flow, sql, broadcast):
    key = "i * i // 7 % 9001"
    actual = flow.table(windows(30000, 8000, "i", key, f"gap=6000 broadcast={broadcast}"))
    sessions = f"""WITH keyed AS (SELECT i, {key} AS k FROM range(30000) AS source(i)),
        marked AS (SELECT *, coalesce(i - lag(i) OVER (PARTITION BY k ORDER BY i) >= 6000, true) AS opens FROM keyed),
        numbered AS (SELECT *, sum(opens::INT) OVER (PARTITION BY k ORDER BY i) AS session FROM marked),
        sessions AS (SELECT min(i) AS window_start, max(i) + 6000 AS window_end, k, {ITEMS_SQL}, session
                     FROM numbered GROUP BY k, session)"""
    if broadcast:
        query = "SELECT i, sessions.* EXCLUDE (k, session) FROM numbered JOIN sessions USING (k, session) ORDER BY i"
    else:
        query = "SELECT * EXCLUDE session FROM sessions ORDER BY window_end, k"
    assert_table(actual, sql(f"{sessions} {query}"))


@pytest.mark.parametrize(("rows", "size", "keys"), [(45_000, 2000, 1), (45_000, 150, 300), (3, 300_000, 1)])
def test_more_pieces_of_panes_than_one_step_takes(flow, rows, size, keys):
    """A row for each time and key."""
    times = rows // keys
    actual = flow.table(f"""flowsweepsrc axes="t = range({times}), k = range({keys})"
        ! flowwindow time=t size={size} slide=1 by=k expr="s = sum(t + k), head = first(t)" """)
    starts, k = (grid.ravel() for grid in np.meshgrid(np.arange(1 - size, times), np.arange(keys), indexing="ij"))
    low, high = np.maximum(starts, 0), np.minimum(starts + size, times)
    totals = np.cumsum(np.arange(-1, times).clip(0))
    sums = totals[high] - totals[low] + k * (high - low)
    assert_table(actual, {"window_start": starts, "window_end": starts + size, "k": k, "s": sums, "head": low})


def test_a_result_does_not_cost_a_step_for_each_of_its_panes(cpu):
    rows, size = 20_000, 4000
    stats = trace(cpu, f"flowsweepsrc axes=i=range({rows}) ! flowwindow size={size} slide=1 expr=count() ! fakesink")
    combined = sum(int(line["rows"]) for line in stats.lines["kernel"] if line["name"] == "scan-runs")
    assert rows < combined < 100 * (rows + size)


@pytest.mark.parametrize("settings", ["size=700", "gap=2", "size=700 runs=true", "size=700 broadcast=true"])
def test_strings_of_closed_windows_are_dropped_and_others_kept(flow, settings):
    """Each of the many keys has two rows, the second of which is sometimes in the next batch."""
    rows = 24_000
    keys = [f"key {(row + 1) // 2 * 7919 % 100_003:06}" for row in range(rows)]
    source = flow.source({"t": range(rows), "k": keys, "s": [f"note {row:05}" for row in range(rows)]})
    actual = flow.table(f'{source} batch-rows=1000 ! flowwindow time=t {settings} by=k expr="note = min(s)"')
    firsts = {}
    for row, key in enumerate(keys):
        firsts.setdefault((0 if "gap" in settings else row // 700, key), f"note {row:05}")
    if "broadcast" in settings:
        expected = [(key, firsts[row // 700, key]) for row, key in enumerate(keys)]
    else:
        expected = [
            (key, firsts[window, key]) for window, key in (sorted(firsts) if settings == "size=700" else firsts)
        ]
    assert list(zip(actual["k"], actual["note"], strict=True)) == expected


# Memory


@pytest.mark.parametrize(
    ("settings", "copies"),
    [("size=20000", 1), ("size=20000 slide=10000", 2), ("gap=5", 1), ("size=20000 broadcast=true", 2)],
)
def test_memory_is_flat(cpu, settings, copies):
    """Every key is new, so keeping closed windows would take 40 MB or more."""
    peaks = [
        peak_memory(
            cpu,
            f"""flowsweepsrc axes=i=range({rows}) batch-rows=20000
            ! flowwindow time=i by=i//2 {settings} expr=n=count() ! flowreduce expr=sum(n)""",
            copies * rows,
        )
        for rows in (250_000, 2_500_000)
    ]
    assert peaks[1] < peaks[0] + 10_000


def test_memory_is_flat_with_string_keys(cpu):
    """The shorter file must fill the reader's buffer too, which has 1 MiB for each of 4 to 32 threads."""
    threads = int(cpu.environment.get("GST_FLOW_THREADS") or len(os.sched_getaffinity(0)))
    few = 15_000 * min(max(threads, 4), 32)
    peaks = []
    for rows in (few, few + 540_000):
        cpu.write("ids.csv", "id\n" + "".join(f"id-{row:077}\n" for row in range(rows)))
        pipeline = "filesrc location=ids.csv blocksize=200000 ! flowcsvdec batch-rows=2000"
        pipeline += " ! flowwindow size=5000 by=id expr=n=count() ! flowreduce expr=sum(n)"
        peaks.append(peak_memory(cpu, pipeline, rows))
    assert peaks[1] < peaks[0] + 15_000


# Costs


def test_a_long_ordered_batch_is_one_pass(cuda):
    stats = trace(
        cuda,
        f"""flowsweepsrc name=source axes="i = range({ROWS})" batch-rows={LONG_BATCH}
        ! flowfilter name=filter expr="i % 30 == 0" ! flowwindow name=window time=i size=1e5 by="i % 7" expr="count()"
        ! fakesink""",
    )
    fused = {elements: count for elements, count in stats.launches().items() if "filter" in elements}
    assert list(fused.values()) == [ROWS // LONG_BATCH]
