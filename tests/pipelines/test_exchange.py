"""flowexchange: where rows go, and that they arrive as they left."""

import collections
import itertools
import math
import os
import shlex

import numpy as np
import pytest

import jobs
from memory import measure_peak
from tables import assert_printed, assert_table, from_csv
from tracer import read_trace, with_flowstats

pytestmark = pytest.mark.usefixtures("mpi")

TYPES = {"b": "bool", "i": "i8", "u": "u16", "f": "f32", "d": "f64", "t": "timestamp", "s": "string", "id": "string"}


def every_type(rows):
    """`s` has few strings, and `id` one for each row."""
    random = np.random.default_rng(1)
    words = ["", "a,b", 'say "hi"', "two\nlines", "Zürich", "x" * 300]
    columns = {
        "b": (random.random(rows) < 0.5).tolist(),
        "i": random.integers(-128, 128, rows).tolist(),
        "u": random.integers(0, 65536, rows).tolist(),
        "f": (random.integers(-40, 40, rows) / 8).tolist(),
        "d": random.choice([0.1, -1e300, math.inf, 5e-324], rows).tolist(),
        "t": random.integers(0, 2**60, rows).tolist(),
        "s": [words[index] for index in random.integers(0, len(words), rows)],
        "id": [f"id-{row}" for row in range(rows)],
    }
    return {
        name: [None if name != "u" and random.random() < 0.1 else value for value in values]
        for name, values in columns.items()
    }


def take(columns, rows):
    return {name: [values[row] for row in rows] for name, values in columns.items()}


@pytest.mark.parametrize("ranks", [1, 2, 4])
def test_rows_arrive_whole(flow, ranks, sql):
    """A tee with no queues, so that a wait on one branch would stop the others."""
    columns = every_type(3001)
    source = flow.source(columns, TYPES)
    mark = 'flowmap expr="at = row()"'
    printed = jobs.succeed(
        flow,
        ranks,
        f"""{source} shard=auto batch-rows=333 ! tee name=t
        t. ! flowexchange to=root order=rank ! {mark} ! flowfilesink location=root.csv
        t. ! flowfilter expr="u % 3 == 0" ! flowexchange to=all order=rank ! {mark}
           ! flowfilesink location=all-{{rank}}.csv
        t. ! flowexchange by="s, b" ! tee name=k ! {mark} ! flowfilesink location=key-{{rank}}.csv
        k. ! flowreduce by="s, b" expr="n = count(), total = sum(u)" ! flowexchange ! flowsort expr="s, b"
           ! flowcsvenc ! fdsink""",
    ).stdout
    types = [*TYPES.values(), "i64"]
    columns["at"] = list(range(3001))
    assert_table(jobs.read(flow, "root.csv", types), columns)
    kept = take(columns, [row for row, u in enumerate(columns["u"]) if u % 3 == 0])
    parts = [jobs.read(flow, f"key-{rank}.csv", types) for rank in range(ranks)]
    for rank, part in enumerate(parts):
        assert_table(jobs.read(flow, f"all-{rank}.csv", types), kept)
        assert_table(part, take(columns, part["at"]))
    assert sorted(row for part in parts for row in part["at"]) == columns["at"]
    keys = [set(zip(part["s"], part["b"], strict=True)) for part in parts]
    assert all(keys)
    assert not any(first & second for first, second in itertools.combinations(keys, 2))
    query = """SELECT s, b, count(*) AS n, sum(u) AS total FROM read_csv('input.csv', allow_quoted_nulls = false)
               GROUP BY ALL ORDER BY s, b"""
    assert_table(from_csv(printed, ["string", "bool", "i64", "i64"]), sql(query))


def test_equal_keys_meet_whatever_their_types_dictionaries_and_devices(flow):
    numbers = [0, 1, -1, 7, 100, -128, *range(20, 60)]
    for rank in range(3):
        # Each file numbers its strings in another order.
        turned = numbers[11 * rank :] + numbers[: 11 * rank]
        flow.source({"x": turned, "s": [f"w{number}" for number in turned]}, name=f"{rank}.csv")
    keys = {
        "i8": "i8(x)",
        "i64": "x",
        "f32": "f32(x)",
        "f64": "x == 0 ? -0.0 : f64(x)",
        "string": "s",
        "lower": "lower(upper(s))",
        "nan": "x % 2 == 0 ? nan : -nan",
        "null": "x // 0",
    }
    branches = " ".join(
        f't. ! flowexchange by="{key}" ! flowfilesink location={name}-{{rank}}.csv' for name, key in keys.items()
    )
    pipeline = f"flowfilesrc location=RANK.csv device=DEVICE ! tee name=t {branches}"
    jobs.succeed(flow, 3, [pipeline.replace("DEVICE", device) for device in ("cpu", flow.device, "cpu")])
    places = {
        name: [collections.Counter(jobs.read(flow, f"{name}-{rank}.csv", ["i64", "string"])["x"]) for rank in range(3)]
        for name in keys
    }
    for name, parts in places.items():
        assert sum(parts, collections.Counter()) == dict.fromkeys(numbers, 3), name
        assert {count for part in parts for count in part.values()} == {3}, name
        assert sum(map(bool, parts)) == (1 if name in ("nan", "null") else 3), name
    assert places["i8"] == places["i64"] == places["f32"] == places["f64"]
    assert places["string"] == places["lower"]


LONG = """flowsweepsrc axes="i = range({rows})" shard=auto ! flowmap expr="x = i % 5 == 0 ? null : i % 1001"
          ! flowexchange {how} ! flowreduce expr="n = count(), x = sum(x), moved = sum(row() != i)"
          ! flowexchange ! flowreduce expr="n = sum(n), x = sum(x), moved = sum(moved)" ! flowprint"""


def totals_of_long(rows, copies=1):
    i = np.arange(rows)
    return {"n": [copies * rows], "x": [copies * int((i % 1001)[i % 5 != 0].sum())], "moved": [0]}


@pytest.mark.parametrize(("how", "copies"), [("to=root order=rank", 1), ("to=all", 3), ("by=i", 1)])
def test_streams_longer_than_the_buffers_over_tcp(cpu, how, copies):
    rows = 9_000_001
    assert_printed(
        jobs.succeed(cpu, 3, LONG.format(rows=rows, how=how), jobs.OVER_TCP).stdout, totals_of_long(rows, copies)
    )


@pytest.mark.parametrize("how", ["to=root", "by=i"])
def test_rows_go_from_gpu_to_gpu_where_mpi_is_cuda_aware(cuda, how):
    rows = cuda.scaled(12_000_000)
    env = {"FLOW_TEST_CUDA_AWARE": "1", "GST_TRACERS": with_flowstats(cuda)}
    result = jobs.run_application(cuda, 2, "unaware", LONG.format(rows=rows, how=how), env)
    table = "".join(line for line in result.stdout.splitlines(keepends=True) if not line.startswith("rank "))
    assert_printed(table, totals_of_long(rows))
    moved = collections.Counter()
    for line in result.stderr.splitlines():
        if line.startswith("cuda-aware: "):
            moved[line.split()[1]] += int(line.split()[2])
    assert moved["sent"] == moved["received"] > 7 * rows
    copies = ("uploaded-bytes", "downloaded-bytes", "downloaded-bytes-at-eos")
    assert sum(read_trace(result).total("element", field) for field in copies) < rows / 100


def test_the_ranks_of_a_host_take_its_gpus_in_turn(emulator):
    pipeline = 'flowsweepsrc axes="x = range(90)" shard=auto ! flowexchange by=x ! flowreduce expr=sum(x) ! fakesink'
    command = jobs.command_of(3, pipeline, emulator)
    # Left to itself with more ranks than cores, Open MPI 5 numbers a host's ranks out of order.
    options = ["--tag-output", "--host", "localhost:3", "--map-by", "slot"]
    result = emulator.command([command[0], *options, *command[1:]], {"GST_TRACERS": with_flowstats(emulator)})
    used = [
        {
            word
            for line in result.stderr.splitlines()
            if f",{rank}]<" in line
            for word in line.split()
            if "cuda:" in word
        }
        for rank in range(3)
    ]
    assert used == [{f"name=cuda:{gpu}", f"device=cuda:{gpu}"} for gpu in (0, 1, 0)]


def test_ranks_with_no_rows(flow):
    """Rank 2's file has only a header, whose types mean nothing, and only rank 0 has a row of the sweep."""
    for rank, text in enumerate(["x\n1\n2\n", "x\n3\n", "x\n"]):
        flow.write(f"{rank}.csv", text)
    jobs.succeed(
        flow,
        3,
        """flowfilesrc location=RANK.csv ! flowexchange to=all ! flowsort expr=x ! flowfilesink location=all-{rank}.csv
        flowsweepsrc axes="x = range(1)" shard=auto ! tee name=t
        t. ! flowexchange by=x ! flowreduce by=x expr="n = count()" ! flowfilesink location=one.csv
        t. ! flowfilter expr="x < 0" ! flowexchange ! tee name=none ! flowreduce expr="n = count()"
           ! flowfilesink location=count.csv
        none. ! flowexchange to=all ! flowfilesink location=none-{rank}.csv""",
    )
    written = {file.name: file.read_text() for file in flow.folder.glob("[a-z]*.csv")}
    expected = {"one.csv": "x,n\n0,1\n", "count.csv": "n\n0\n"}
    for rank in range(3):
        expected |= {f"all-{rank}.csv": "x\n1\n2\n3\n", f"none-{rank}.csv": "x\n"}
    assert written == expected


def test_joins_and_a_result_that_goes_back_to_all(flow):
    printed = jobs.succeed(
        flow,
        3,
        """flowsweepsrc axes="i = range(1000)" shard=auto batch-rows=50 ! tee name=t
        t. ! flowreduce expr="s = sum(i)" ! flowexchange ! flowreduce expr="total = sum(s)" ! flowexchange to=all
           ! with_total.table
        t. ! flowjoin name=with_total how=cross ! flowmap expr="k = i % 37" ! flowexchange by=k
           ! flowjoin name=by_key on=k ! flowreduce expr="n = count(), v = sum(v * total)" ! flowexchange
           ! flowjoin name=at_root how=cross ! flowreduce expr="n = sum(n), v = sum(v * c)" ! flowprint
        flowsweepsrc axes="j = range(30)" shard=auto ! flowmap expr="k = f32(j), v = j * j" ! flowexchange by=k
           ! by_key.table
        flowsweepsrc axes="c = [2]" ! at_root.table""",
    ).stdout
    keys = np.arange(1000) % 37
    keys = keys[keys < 30]
    assert_printed(printed, {"n": [len(keys)], "v": [2 * sum(range(1000)) * int((keys**2).sum())]})


def test_a_long_wait_in_rank_order_behind_an_exchange_that_has_ended(cpu):
    """Rank 1 has more rows than may wait, and rank 0 sleeps for longer than it takes to look for a deadlock."""
    pipeline = """flowsweepsrc axes="x = range(6e6)" shard=auto ! flowexchange to=all ! flowsort expr=x
                  ! identity sleep-time=PAUSE ! flowexchange order=rank
                  ! flowreduce expr="n = count(), total = sum(x)" ! flowprint"""
    printed = jobs.succeed(cpu, 2, [pipeline.replace("PAUSE", pause) for pause in ("3000000", "0")]).stdout
    assert_printed(printed, {"n": [12_000_000], "total": [2 * sum(range(6_000_000))]})


def test_standard_input_is_rank_0s(flow, sql):
    random = np.random.default_rng(4)
    flow.source({"t": np.sort(random.integers(0, 900, 500)), "k": random.integers(0, 9, 500)})
    pipeline = """flowfilesrc location=- shard=auto batch-rows=50 ! tee name=t ! flowfilesink location=copy.csv
        t. ! flowreduce expr="n = count()" ! flowprint
        t. ! flowexchange by=k ! flowwindow time=t size=100 by=k expr="n = count()" ! flowfilesink location=out.csv"""
    fed = (flow.folder / "input.csv").read_bytes()
    result = flow.command(jobs.command_of(3, pipeline, flow), stdin=fed)
    assert (result.status, result.stderr) == (0, "")
    assert_printed(result.stdout, {"n": [500]})
    assert_table(jobs.read(flow, "copy.csv", ["i64"] * 2), sql("FROM 'input.csv'"))
    expected = sql("SELECT t // 100 * 100 AS start, start + 100, k, count(*) FROM 'input.csv' GROUP BY ALL")
    assert sorted(jobs.read(flow, "out.csv", ["i64"] * 4).rows()) == sorted(expected.rows())


def test_other_ranks_read_past_a_copy_of_standard_input(cpu):
    """As under srun, rank 0's input ends only once rank 1 has read more than a pipe holds."""
    pipeline = "flowfilesrc location=- shard=auto ! flowexchange by=x ! flowexchange ! flowreduce expr=n=sum(x)"
    launch = f"exec {shlex.join(jobs.launch_words(cpu, pipeline + ' ! flowprint'))} <$PMIX_RANK.pipe"
    for rank in range(2):
        os.mkfifo(cpu.folder / f"{rank}.pipe")
    feed = "(echo x; seq 100000) | tee 1.pipe >0.pipe"
    result = cpu.command(["sh", "-c", f"{feed} & mpirun -n 2 sh -c {shlex.quote(launch)}"])
    assert_printed(result.stdout, {"n": [sum(range(100_001))]})


def test_rows_after_the_last_to_be_printed_are_read_but_not_computed(cpu):
    printed = jobs.succeed(cpu, 3, 'flowsweepsrc axes="i = range(1e12)" shard=auto ! flowprint max-rows=3').stdout
    assert_printed(printed, {"i": [0, 1, 2]})
    cpu.write("bad.csv", "x\n" + "1\n" * 300_000 + "oops\n")
    source = "flowfilesrc location=bad.csv types=x:i64 batch-rows=1000 shard=auto"
    assert "oops" in jobs.fail(cpu, 2, f"{source} ! flowprint max-rows=1").stderr


def test_an_endless_job_ends_when_downstream_has_enough(cpu):
    pipeline = """flowsweepsrc axes="i = range(1e18)" batch-rows=10 shard=auto ! flowexchange ! identity eos-after=4
                  ! flowreduce expr="n = count()" ! flowprint"""
    assert_printed(jobs.succeed(cpu, 3, pipeline).stdout, {"n": [30]})


@pytest.mark.skipif("FLOW_TEST_SANITIZED" in os.environ, reason="the sanitiser keeps freed memory")
def test_long_strings_count_against_the_buffers(cpu):
    """Each rank has 250 MB of them."""
    with (cpu.folder / "long.csv").open("w") as file:
        file.writelines(["s\n", *(f"{row:04000}\n" for row in range(125_000))])
    pipeline = """flowfilesrc location=long.csv types=s:string batch-rows=500 shard=auto ! flowexchange to=all
                  ! identity sleep-time=10000 ! flowreduce expr="bytes = sum(length(s))" ! flowprint"""
    printed, peak = measure_peak(cpu, jobs.command_of(2, pipeline, cpu))
    (cpu.folder / "long.csv").unlink()
    assert_printed(printed, {"bytes": [500_000_000]})
    assert peak < 200_000


@pytest.mark.skipif("FLOW_TEST_SANITIZED" in os.environ, reason="the sanitiser keeps freed memory")
def test_a_slow_receiver_holds_back_its_senders(cpu):
    """1.6 GB come to a rank that sleeps over each buffer. The senders could make them many times as fast."""
    pipeline = """flowsweepsrc axes="i = range(3e8)" shard=auto ! flowexchange ! identity sleep-time=1000
                  ! flowreduce expr="last = max(i), n = count()" ! flowprint"""
    printed, peak = measure_peak(cpu, jobs.command_of(3, pipeline, cpu))
    assert_printed(printed, {"last": [299_999_999], "n": [300_000_000]})
    assert peak < 200_000


def test_with_no_mpirun_it_is_one_rank_and_fusion_goes_through_it(flow):
    result = flow.succeed(
        """flowsweepsrc axes="i = range(1000)" shard=auto ! flowmap expr="y = 2 * i" ! flowexchange by=y
        ! flowreduce expr="sum(y)" ! flowfilesink location=out-{rank}.csv""",
        {"GST_TRACERS": with_flowstats(flow)},
    )
    assert read_trace(result).launches() == {"flowmap0 ! flowreduce0": 1}
    assert (flow.folder / "out-0.csv").read_text() == f"sum(y)\n{2 * sum(range(1000))}\n"


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("to=key", "to=key needs by"),
        ("to=all by=x", "by is for to=key, not to=all"),
        ("to=everyone", "root, all, key or self"),
        ("order=time", "arrival or rank"),
        ("by=y", "There is no column 'y'"),
        ("by=sum(x)", "aggregate"),
        ("device=gpu", "Unknown device"),
    ],
)
def test_bad_settings(cpu, settings, words):
    error = cpu.error(f'flowsweepsrc axes="x = range(3)" ! flowexchange {settings} ! flowprint')
    assert error.startswith("flowexchange0: ")
    assert words in error
