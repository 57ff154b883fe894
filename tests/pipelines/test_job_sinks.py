"""Sinks and encoders on several ranks: one output with one header, or a file for each rank."""

import os

import numpy as np
import pytest

import jobs
from tables import assert_printed

pytestmark = pytest.mark.usefixtures("mpi")

SOURCE = 'flowsweepsrc axes="x = range(10)" shard=auto'


def lines(values):
    return "".join(f"{value}\n" for value in ["x", *values])


def written(flow):
    return {file.name: file.read_text() for file in flow.folder.glob("*.csv")}


def test_a_sharded_stream_is_written_once_and_in_order(flow):
    printed = jobs.succeed(
        flow,
        4,
        f"""{SOURCE} ! tee name=t ! flowprint t. ! flowfilesink location=sink.csv
        t. ! queue ! flowcsvenc ! filesink location=encoded.csv t. ! queue ! flownpyenc ! filesink location=array.npy
        t. ! flowfilesink location=part-{{rank}}.csv""",
    ).stdout
    assert_printed(printed, {"x": range(10)})
    parts = {f"part-{rank}.csv": lines(part) for rank, part in enumerate(np.array_split(range(10), 4))}
    assert written(flow) == {"sink.csv": lines(range(10)), "encoded.csv": lines(range(10))} | parts
    assert np.load(flow.folder / "array.npy").view("i8").tolist() == list(range(10))


def test_long_streams_to_two_sinks_with_no_queue(cpu):
    """More than the buffers hold, so that rank 1 waits on one branch until rank 0 has ended both."""
    jobs.succeed(
        cpu,
        2,
        """flowsweepsrc axes="x = range(12e6)" shard=auto batch-rows=1e6 ! tee name=t
        ! flowfilesink location=a.raw format=raw t. ! flowfilesink location=b.raw format=raw""",
    )
    for name in ("a.raw", "b.raw"):
        assert np.array_equal(np.fromfile(cpu.folder / name, "i8"), np.arange(12_000_000))
        (cpu.folder / name).unlink()


@pytest.mark.parametrize("how", ["to=root", "to=all", "by=x"])
def test_an_exchanged_stream_is_written_once(cpu, how):
    printed = jobs.succeed(
        cpu,
        3,
        f"""{SOURCE} ! flowexchange {how} ! tee name=t ! queue ! flowprint t. ! queue ! flowfilesink location=sink.csv
        t. ! queue ! flowcsvenc ! filesink location=encoded.csv t. ! queue ! fakesink""",
    ).stdout
    for text in (printed, *written(cpu).values()):
        header, *rows = text.split()
        assert (header, sorted(rows)) == ("x", [str(x) for x in range(10)])
    assert len(written(cpu)) == 2


def test_other_ranks_make_up_no_result_of_their_empty_streams(cpu):
    pipeline = f"""{SOURCE} ! flowexchange ! flowreduce expr="x = count()" ! tee name=t
                   ! flowfilesink location=part-{{rank}}.csv t. ! flowprint gather=false"""
    command = [word for word in jobs.command_of(3, pipeline, cpu) if word != "-q"]
    result = cpu.command(command)
    assert (result.status, result.messages("WARNING")) == (0, [])
    assert written(cpu) == {"part-0.csv": lines([10])}
    assert [line.strip() for line in result.stdout.splitlines() if line.strip().isdigit()] == ["10"]


def test_each_rank_may_name_its_own_file(cpu):
    jobs.succeed(cpu, 2, f"{SOURCE} ! flowfilesink gather=false location=RANK.csv")
    assert written(cpu) == {"0.csv": lines(range(5)), "1.csv": lines(range(5, 10))}


@pytest.mark.parametrize("before", ["", "! flowexchange to=all"])
def test_ranks_that_would_gather_to_different_files(cpu, before):
    result = jobs.fail(cpu, 2, f"{SOURCE} {before} ! flowfilesink location=RANK.csv")
    assert "The ranks must agree, but rank" in result.stderr
    assert "location=0.csv" in result.stderr
    assert "gather=false" in result.stderr
    assert written(cpu) == {}


def test_a_stream_that_is_not_sharded_is_each_ranks_own(cpu):
    jobs.succeed(cpu, 2, 'flowsweepsrc axes="x = [RANK]" ! flowfilesink location=RANK.csv')
    assert written(cpu) == {"0.csv": lines([0]), "1.csv": lines([1])}


def test_own_rows_joined_to_copies_are_not_taken_for_copies(cpu):
    jobs.succeed(
        cpu,
        2,
        f"""flowsweepsrc axes="own = [RANK]" ! flowjoin name=j how=cross ! flowmap expr="x = own * 100 + x" keep=x
        ! flowfilesink location=out.csv {SOURCE} ! flowfilter expr="x == 9" ! flowexchange to=all ! j.table""",
    )
    assert sorted(written(cpu)["out.csv"].split()) == ["109", "9", "x"]


def test_shards_stay_in_order_through_a_join_with_copies(cpu):
    pipeline = f"""{SOURCE} batch-rows=1 ! identity sleep-time=PAUSE ! flowjoin name=j how=cross ! flowmap keep=x
                   ! flowfilesink location=out.csv {SOURCE} ! flowreduce expr="n = count()" ! flowexchange
                   ! flowreduce expr="n = sum(n)" ! flowexchange to=all ! j.table"""
    jobs.succeed(cpu, 2, [pipeline.replace("PAUSE", pause) for pause in ("100000", "0")])
    assert written(cpu) == {"out.csv": lines(range(10))}


def test_a_stock_sink_prerolls_before_its_ranks_turn(cpu):
    """Rank 0 cannot end until rank 1 plays, and takes what the other branch sends it."""
    jobs.succeed(
        cpu,
        2,
        """flowsweepsrc axes="x = range(2e7)" batch-rows=1e5 shard=auto ! tee name=t
        t. ! queue ! flowfilter expr="x % 5000000 == 0" ! flowcsvenc ! filesink location=out.csv
        t. ! queue ! flowexchange by=x ! fakesink""",
    )
    assert written(cpu) == {"out.csv": lines(range(0, 20_000_000, 5_000_000))}


def test_bytes_on_rank_0_can_be_decoded_again(cpu):
    jobs.succeed(cpu, 3, f"{SOURCE} ! flowcsvenc ! flowcsvdec ! flowfilesink location=out.csv")
    assert written(cpu) == {"out.csv": lines(range(10))}


def test_media_and_charts_are_those_of_one_process(cpu, media_plugins):
    pipeline = """flowsweepsrc axes="t = range(1000)" shard=auto ! tee name=t
        t. ! queue ! flowexchange order=rank ! flowmap expr="ch0 = sin(t)" keep=ch0 ! flowtomedia
           ! audio/x-raw,rate=8000 ! wavenc ! filesink location={0}.wav
        t. ! queue ! flowplot x=t y="sin(t / 50)" ! videoconvert ! pngenc ! filesink location={0}.png"""
    places = {"GST_PLUGIN_PATH": os.pathsep.join([cpu.environment["GST_PLUGIN_PATH"], *media_plugins.values()])}
    if cpu.command(["gst-inspect-1.0", "flowplot"], places).status != 0:
        pytest.skip("flowplot is not built")
    cpu.succeed(pipeline.format("alone"), places)
    jobs.succeed(cpu, 4, pipeline.format("job"), places)
    for kind in ("wav", "png"):
        assert (cpu.folder / f"job.{kind}").read_bytes() == (cpu.folder / f"alone.{kind}").read_bytes()


def test_models(cpu):
    points = 'flowsweepsrc axes="i = range(400)" shard=auto ! flowmap expr="x = randn(1)" keep=x'
    fit = "flowgmm components=1 save-location={} ! fakesink async=false"
    jobs.succeed(
        cpu,
        2,
        f"""{points} ! tee name=t ! {fit.format("part-{rank}.gmm")}
        t. ! flowexchange order=rank ! {fit.format("root.gmm")}
        t. ! flowexchange to=all order=rank ! {fit.format("all.gmm")}""",
    )
    cpu.succeed(f"{points} ! {fit.format('alone.gmm')}")
    models = {file.stem: file.read_text() for file in cpu.folder.glob("*.gmm")}
    assert models["root"] == models["all"] == models["alone"]
    assert len({models["alone"], models["part-0"], models["part-1"]}) == 3
    assert "{rank} in save-location" in jobs.fail(cpu, 2, f"{points} ! {fit.format('clash.gmm')}").stderr
