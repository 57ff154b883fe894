"""A rank that fails ends the job, and nothing partial is given out as whole. Also applications' own use of MPI."""

import os
import signal
from pathlib import Path

import pytest

import jobs

pytestmark = pytest.mark.usefixtures("mpi")

ENDLESS = 'flowsweepsrc axes="x = range(1e18)" batch-rows=1e4 shard=auto'
SHORT = 'flowsweepsrc axes="x = range(10)" shard=auto'
RESULTS = """flowreduce expr="n = count()" ! tee name=t ! flowexchange ! flowreduce expr="n = sum(n)" ! tee name=all
             ! flowprint all. ! flowfilesink location=out.csv t. ! flowfilesink location=part-{rank}.csv"""


def assert_no_result(flow, printed):
    assert printed == ""
    assert (flow.folder / "out.csv").read_text() == "old"
    assert list(flow.folder.glob("part-*")) == []


@pytest.mark.parametrize("others", [SHORT, ENDLESS])
def test_a_rank_with_bad_data(cpu, others):
    cpu.write("out.csv", "old")
    cpu.write("bad.csv", "x\n" + "1\n" * 1000 + "oops\n")
    bad = "flowfilesrc location=bad.csv types=x:i64 batch-rows=10 shard=auto"
    result = jobs.fail(cpu, 3, [f"{source} ! {RESULTS}" for source in (others, others, bad)])
    assert "oops" in result.stderr
    assert_no_result(cpu, result.stdout)


def test_a_rank_that_cannot_start(cpu):
    cpu.write("out.csv", "old")
    result = jobs.fail(cpu, 2, [f"{SHORT} ! {RESULTS}", f"flowfilesrc location=none.csv shard=auto ! {RESULTS}"])
    assert "none.csv" in result.stderr
    assert_no_result(cpu, result.stdout)


def find_rank(launcher, rank):
    for process in Path("/proc").glob("[0-9]*"):
        try:
            is_child = f"PPid:\t{launcher}\n" in (process / "status").read_text()
            if is_child and f"OMPI_COMM_WORLD_RANK={rank}\0".encode() in (process / "environ").read_bytes():
                return int(process.name)
        except OSError:
            continue
    return None


@pytest.mark.parametrize(("rank", "blow"), [(0, signal.SIGKILL), (1, signal.SIGKILL), (1, signal.SIGINT)])
def test_a_rank_that_is_killed(cpu, rank, blow):
    """At SIGINT gst-launch-1.0 stops its pipeline and exits with 0, so only the exchange can tell."""
    cpu.write("out.csv", "old")
    sign = cpu.write("sign.csv", "")
    greeting = f"{SHORT} ! flowcsvenc ! filesink location=sign.csv buffer-mode=unbuffered async=false"
    with jobs.started(cpu, 2, f"{ENDLESS} ! {RESULTS} {greeting}") as launcher:
        jobs.wait_until(cpu, lambda: sign.read_text().endswith("9\n"))
        os.kill(find_rank(launcher.pid, rank), blow)
        printed = launcher.communicate(timeout=cpu.timeout)[0]
    assert launcher.returncode != 0
    assert_no_result(cpu, "".join(line for line in printed.splitlines() if line.strip() == "n"))


@pytest.mark.parametrize(
    ("second", "words"),
    [
        ('flowsweepsrc axes="x = [0.5]" ! flowexchange', "must all have the same columns"),
        (f"{SHORT} ! flowexchange to=all", "The ranks must agree"),
    ],
)
def test_ranks_that_disagree(cpu, second, words):
    end = "! flowreduce expr=count() ! flowfilesink gather=false location=out.csv"
    assert words in jobs.fail(cpu, 2, [f"{SHORT} ! flowexchange {end}", f"{second} {end}"]).stderr
    assert not (cpu.folder / "out.csv").exists()


@pytest.mark.parametrize(
    "route",
    [
        "by=x ! queue ! flowexchange order=rank",
        "to=all order=rank ! flowexchange to=all order=rank",
        "to=self",
    ],
)
def test_rank_order_behind_an_exchange_that_streams(cpu, route):
    """Rank 1 waits for rank 0 to end, which waits for rank 1. A sink puts shards in rank order by itself."""
    source = 'flowsweepsrc axes="x = range(4e7)" batch-rows=1e5 shard=auto'
    result = jobs.fail(cpu, 2, f"{source} ! flowexchange name=first {route} ! flowfilesink location=out.npy")
    assert "Too many rows stream from first to be put in the order of their ranks: rank 1 waits" in result.stderr
    assert not (cpu.folder / "out.npy").exists()


def test_a_table_that_is_only_on_rank_0(cpu):
    pipeline = f"""{SHORT} ! flowjoin name=j on=x ! flowfilesink location=out.csv {SHORT} ! flowexchange ! j.table"""
    assert "The rows of the pad 'table' are all on rank 0" in jobs.fail(cpu, 2, pipeline).stderr
    assert not (cpu.folder / "out.csv").exists()


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"OMPI_COMM_WORLD_SIZE": "4", "OMPI_COMM_WORLD_RANK": "4"}, "must be this process's rank"),
        ({"PMI_SIZE": "two", "PMI_RANK": "0"}, "must be this process's rank"),
        ({"PMIX_RANK": "3"}, "does not say how many ranks"),
    ],
)
def test_a_launcher_that_cannot_be_read(cpu, variables, words):
    assert words in cpu.error(f"{SHORT} ! flowprint", variables)
    assert cpu.text('flowsweepsrc axes="x = [1]" ! flowprint', variables).split() == ["x", "1"]


@pytest.mark.skipif("FLOW_TEST_SANITIZED" in os.environ, reason="Open MPI's daemon would start under the sanitiser")
def test_the_launcher_of_another_mpi(cpu):
    error = cpu.error(f"{SHORT} ! flowexchange ! flowprint", {"PMI_SIZE": "2", "PMI_RANK": "0"})
    assert "to Open MPI it is rank 0 of 1" in error


def endings(result):
    return sorted(line for line in result.stdout.splitlines() if line.startswith("rank "))


@pytest.mark.parametrize("ranks", [0, 3])
def test_an_application_that_has_initialised_mpi(cpu, ranks):
    result = jobs.run_application(cpu, ranks, "multiple", f"{SHORT} ! flowexchange by=x ! flowprint")
    assert endings(result) == sorted([f"rank {rank}: eos" for rank in range(max(ranks, 1))] * 2)
    printed = [line.strip() for line in result.stdout.splitlines() if not line.startswith("rank ")]
    assert sorted(printed) == sorted(["x", *map(str, range(10))] * 2)
    assert "never received" not in result.stderr


@pytest.mark.parametrize("end", ["flowexchange ! fakesink", "flowprint", "flowcsvenc ! fakesink"])
def test_mpi_starts_before_the_pipeline_does(cpu, end):
    result = jobs.run_application(cpu, 2, "unaware", f"{SHORT} ! {end}")
    assert endings(result) == ["rank 0: eos", "rank 1: eos"]
    assert "beside the pipeline" not in result.stderr


def test_an_application_that_has_initialised_mpi_for_one_thread(cpu):
    assert endings(jobs.run_application(cpu, 2, "single", f"{SHORT} ! fakesink")) == ["rank 0: eos", "rank 1: eos"]
    result = jobs.run_application(cpu, 2, "single", f"{SHORT} ! flowexchange ! flowprint")
    assert ["MPI_THREAD_MULTIPLE" in line for line in endings(result)] == [True, True]


def test_every_rank_hears_of_a_stock_elements_error(cpu):
    """The queue follows the error with EOS. Only rank 1 has a row to fail on."""
    pipeline = """flowsweepsrc axes="i = range(2)" shard=auto ! flowfilter expr="i == 1" fuse=false ! queue
                  ! identity name=trap error-after=1 ! flowexchange ! flowreduce expr=count()
                  ! flowfilesink location=out.csv"""
    first, second = endings(jobs.run_application(cpu, 2, "unaware", pipeline))
    assert first == "rank 0: Rank 1 failed in trap: " + second.removeprefix("rank 1: ")
    assert not (cpu.folder / "out.csv").exists()


def test_a_rank_whose_application_stops(cpu):
    pipeline = f'{ENDLESS} ! flowfilter expr="x % 10000 == 0" ! flowmessage ! flowexchange by=x ! fakesink async=false'
    reason = "Rank 1 was stopped or flushed before the stream had ended."
    result = jobs.run_application(cpu, 3, "stops", pipeline)
    assert endings(result) == [f"rank 0: {reason}", "rank 1: element", f"rank 2: {reason}"]


def test_a_rank_that_leaves_out_a_pipeline(cpu):
    result = jobs.run_application(cpu, 2, "skips", f"{SHORT} ! flowexchange ! fakesink")
    reason = "Rank 1 has exited without starting an exchange of this name."
    assert endings(result) == [f"rank 0: {reason}", "rank 0: eos", "rank 1: eos"]
