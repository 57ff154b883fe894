"""Windows after an exchange, whose watermark is the slowest sender's."""

import numpy as np
import pytest

import jobs
from tables import assert_table

pytestmark = pytest.mark.usefixtures("mpi")

WINDOWS = {
    "size=100": "SELECT t // 100 * 100 AS window_start, window_start + 100 AS window_end, k, x FROM rows",
    "size=100 slide=50 lateness=7": """SELECT (t // 50 - back) * 50 AS window_start, window_start + 100 AS window_end,
                                              k, x FROM rows, range(2) AS steps(back)""",
    "gap=4": """SELECT min(t) OVER session AS window_start, max(t) OVER session + 4 AS window_end, k, x
                FROM (SELECT *, sum(opens) OVER (PARTITION BY k ORDER BY t) AS number
                      FROM (SELECT *, coalesce(t - lag(t) OVER (PARTITION BY k ORDER BY t) >= 4, true)::int AS opens
                            FROM rows))
                WINDOW session AS (PARTITION BY k, number)""",
}


@pytest.mark.parametrize("route", ["flowexchange order=rank", "flowexchange by=k", "flowexchange by=x ! flowexchange"])
def test_a_rank_that_runs_ahead_makes_no_row_late(flow, sql, route):
    """The ranks' times interleave. Rank 1 is slow, and in rank order all of rank 0's rows come first."""
    random = np.random.default_rng(2)
    for rank in range(3):
        columns = {"t": np.sort(random.integers(0, 2000, 600)), "k": random.integers(0, 3, 600), "x": range(600)}
        flow.source(columns, name=f"in-{rank}.csv")
    branches = " ".join(
        f"""t. ! flowwindow time=moment {lengths} by=k expr="n = count(), total = sum(x)"
            ! flowfilesink location={number}.csv"""
        for number, lengths in enumerate(WINDOWS)
    )
    pipeline = f"""flowfilesrc location=in-RANK.csv batch-rows=100 ! identity sleep-time=PAUSE ! {route}
                   ! flowmap expr="moment = t" ! queue ! tee name=t {branches}"""
    jobs.succeed(flow, 3, [pipeline.replace("PAUSE", pause) for pause in ("0", "30000", "0")])
    for number, query in enumerate(WINDOWS.values()):
        expected = sql(
            f"""WITH rows AS (FROM 'in-*.csv') SELECT window_start, window_end, k, count(*) AS n, sum(x) AS total
                FROM ({query}) GROUP BY ALL"""
        )
        assert sorted(jobs.read(flow, f"{number}.csv", ["i64"] * 5).rows()) == sorted(expected.rows())


def test_no_row_is_lost_whatever_lies_between(cpu):
    """Most of these hold rows back, so that they come out among another sender's."""
    steps = [
        "flowexchange to=self",
        'flowwindow time=t size=10 broadcast=true expr="m = avg(t)" ! flowmap keep=t',
        'flowwindow size=1 expr="t = max(t)" ! flowmap keep=t',
        'flowreduce broadcast=true expr="m = avg(t)"',
        'flowreduce runs=true by=t expr="c = count()"',
        'flowscan expr="c = count()"',
        "flowframe width=1 height=1",
        "flowmessage",
        "flowcsvenc gather=false ! flowcsvdec types=t:i64",
    ]
    branches = " ".join(
        f"""t. ! {step} ! flowwindow time=t size=100 expr="n = count()" ! flowexchange ! flowreduce expr="n = sum(n)"
            ! flowfilesink location={number}.csv"""
        for number, step in enumerate(steps)
    )
    source = 'flowsweepsrc axes="t = range(3000)" batch-rows=100 shard=auto'
    jobs.succeed(cpu, 3, f"{source} ! flowexchange by=t ! tee name=t {branches}")
    totals = {step: (cpu.folder / f"{number}.csv").read_text() for number, step in enumerate(steps)}
    assert totals == dict.fromkeys(steps, "n\n3000\n")


def test_long_ordered_buffers(cpu):
    """These take the one pass that checks their order."""
    jobs.succeed(
        cpu,
        3,
        """flowsweepsrc axes="t = range(3e6)" shard=auto ! flowmap expr="t = t % 1000000 * 3 + t // 1000000"
        ! flowexchange order=rank ! flowwindow time=t size=30000 expr="n = count()" ! flowfilesink location=out.csv""",
    )
    starts = np.arange(0, 3_000_000, 30_000)
    expected = {"window_start": starts, "window_end": starts + 30_000, "n": [30_000] * 100}
    assert_table(jobs.read(cpu, "out.csv", ["i64"] * 3), expected)


@pytest.mark.parametrize("length", [30, 10**18])
def test_windows_close_in_an_endless_job(flow, length):
    """Each rank's one key goes to one rank, which so gets no rows from the other. Rank 0 may also end early."""
    pipeline = """flowsweepsrc axes="i = range(LENGTH)" batch-rows=20 ! flowmap expr="k = RANK" ! flowexchange by=k
                  ! flowmap expr="t = 2 * i" ! flowfilter expr="i >= 0" ! flowwindow time=t size=20 by=k expr="count()"
                  ! flowcsvenc header=false gather=false ! filesink buffer-mode=unbuffered location=RANK.csv"""
    files = [flow.write(f"{rank}.csv", "") for rank in range(2)]
    with jobs.started(flow, 2, [pipeline.replace("LENGTH", str(rows)) for rows in (length, 10**18)]):
        jobs.wait_until(flow, lambda: all(file.read_text().count("\n") >= 3 for file in files))
    firsts = sorted(file.read_text().splitlines()[:3] for file in files)
    assert firsts == [[f"{start},{start + 20},{key},10" for start in (0, 20, 40)] for key in (0, 1)]


def test_a_row_that_is_late_for_all_senders_is_still_late(cpu):
    cpu.write("0.csv", "t\n5\n")
    cpu.write("1.csv", "t\n6\n25\n7\n")
    jobs.succeed(
        cpu,
        2,
        """flowfilesrc location=RANK.csv ! flowexchange order=rank ! flowwindow name=w time=t size=10 expr="n = count()"
        ! flowfilesink location=out.csv w.late ! flowfilesink location=late.csv""",
    )
    assert (cpu.folder / "out.csv").read_text() == "window_start,window_end,n\n0,10,2\n20,30,1\n"
    assert (cpu.folder / "late.csv").read_text() == "t\n7\n"
