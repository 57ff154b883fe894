"""flowfilesrc, flowfilesink and flowprint among real files, pipes and processes."""

import contextlib
import os
import select
import shlex
import signal
import stat
import subprocess

import pytest

SWEEP = 'flowsweepsrc axes="i = range(3)"'
SWEEP_CSV = "i\n0\n1\n2\n"


def shell(flow, script):
    return flow.command(["bash", "-c", script.replace("launch", "gst-launch-1.0 --no-fault -q")])


def names(flow):
    return sorted(path.name for path in flow.folder.iterdir())


@contextlib.contextmanager
def running(flow, pipeline):
    """A pipeline whose standard streams are pipes."""
    with subprocess.Popen(
        ["gst-launch-1.0", "--no-fault", "-q", *shlex.split(pipeline)],
        cwd=flow.folder,
        env=flow.environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        bufsize=0,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def read_line(flow, process):
    assert select.select([process.stdout], [], [], flow.timeout)[0], "no line came"
    return process.stdout.readline().decode().split()


@pytest.mark.parametrize("source", ["fdsrc ! flowcsvdec", "flowfilesrc location=-"])
def test_a_feed_is_printed_as_it_comes(flow, source):
    with running(flow, f"{source} ! flowprint") as process:
        process.stdin.write(b"n,s\n1,a\n2,")
        assert read_line(flow, process) == ["n", "s"]
        assert read_line(flow, process) == ["1", "a"]
        process.stdin.write(b"b\n")
        assert read_line(flow, process) == ["2", "b"]
        process.stdin.write(b"2.5,c\n")
        process.stdin.close()
        assert process.wait(flow.timeout) != 0
        assert 'Set types="n:f64"' in process.stderr.read().decode()


def test_an_interrupt_leaves_the_earlier_file(cpu):
    cpu.write("out.csv", "earlier")
    pipeline = "flowfilesrc location=- types=n:i64 ! tee name=t ! flowfilesink location=out.csv t. ! flowprint"
    with running(cpu, pipeline) as process:
        process.stdin.write(b"n\n1\n")
        assert read_line(cpu, process) == ["n"]
        # gst-launch-1.0 misses an interrupt that comes before its main loop runs.
        while process.poll() is None:
            process.send_signal(signal.SIGINT)
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(5)
    assert names(cpu) == ["out.csv"]
    assert (cpu.folder / "out.csv").read_text() == "earlier"


@pytest.mark.parametrize("name", ["out.csv", "out.csv.gz", "out.jsonl", "out.npy"])
def test_a_kill_leaves_the_earlier_file_and_no_other(cpu, name):
    cpu.write(name, "earlier")
    with running(
        cpu, f"flowfilesrc location=- types=n:i64 ! tee name=t ! flowfilesink location={name} t. ! flowprint"
    ) as process:
        process.stdin.write(b"n\n1\n")
        assert read_line(cpu, process) == ["n"]
    assert process.returncode == -signal.SIGKILL
    assert names(cpu) == [name]
    assert (cpu.folder / name).read_text() == "earlier"


@pytest.mark.parametrize("name", ["out.csv", "out.csv.gz", "out.jsonl", "out.npy", "out.raw"])
def test_a_file_that_cannot_grow_is_an_error(cpu, name):
    cpu.write(name, "earlier")
    pipeline = f'flowsweepsrc axes="i = range(1e7)" ! flowfilesink location={name}'
    result = shell(cpu, f"trap '' XFSZ; ulimit -f 2000; launch {pipeline}")
    assert result.status != 0
    assert result.messages("ERROR") == [f"flowfilesink0: Could not write {name}: File too large."]
    assert names(cpu) == [name]
    assert (cpu.folder / name).read_text() == "earlier"


@pytest.mark.parametrize("sink", ["flowprint", "flowfilesink location=-"])
def test_a_full_disk_is_an_error(cpu, sink):
    result = shell(cpu, f"launch {SWEEP} ! {sink} name=sink > /dev/full")
    assert result.status != 0
    assert result.messages("ERROR") == ["sink: Could not write standard output: No space left on device."]


def test_standard_output_is_appended_to(cpu):
    cpu.write("log", "first\n")
    assert shell(cpu, f"launch {SWEEP} ! flowfilesink location=/dev/stdout >> log").status == 0
    assert (cpu.folder / "log").read_text() == "first\n" + SWEEP_CSV


def test_standard_input_is_read_from_where_it_stands(cpu):
    cpu.write("titled.csv", "A title\nx\n1\n2.5\n")
    result = shell(cpu, "{ read -r; launch flowfilesrc location=- ! flowfilesink location=-; } < titled.csv")
    assert result.stdout == "x\n1.0\n2.5\n"


def test_a_fifo_joins_two_pipelines(cpu):
    os.mkfifo(cpu.folder / "fifo")
    with running(cpu, 'flowsweepsrc axes="i = range(100000)" ! flowfilesink location=fifo') as writer:
        table = cpu.table('flowfilesrc location=fifo ! flowreduce expr="s = sum(i)"')
        assert writer.wait(cpu.timeout) == 0
    assert table.row() == {"s": sum(range(100_000))}
    assert (cpu.folder / "fifo").is_fifo()


def test_links_are_followed_and_permissions_kept(cpu):
    (cpu.folder / "folder").mkdir()
    cpu.write("folder/old.csv", "earlier").chmod(0o640)
    for name in ("old.csv", "new.csv"):
        (cpu.folder / name).symlink_to(f"folder/{name}")
        assert shell(cpu, f"umask 022; launch {SWEEP} ! flowfilesink location={name}").status == 0
        assert (cpu.folder / name).is_symlink()
        assert (cpu.folder / "folder" / name).read_text() == SWEEP_CSV
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in (cpu.folder / "folder").iterdir()}
    assert modes == {"old.csv": 0o640, "new.csv": 0o644}


def test_print_aligns_and_loses_nothing(flow):
    columns = {"n": [1, -2000, None], "s": ["漢字", "a\nb\x1b", None], "x": [0.1 + 0.2, 2.0, None], "ok": [True] * 3}
    assert flow.text(f"{flow.source(columns)} ! flowprint").splitlines() == [
        "    n  s                           x  ok",
        "    1  漢字      0.30000000000000004  true",
        r"-2000  a\nb\x1B                  2.0  true",
        " null  null                     null  true",
    ]


def test_print_lets_no_text_steer_the_terminal(cpu):
    columns = {"a\x1b]0;b": ["\x9b2J\x07\x7f", "x\u202ey\u2028"]}
    assert cpu.text(f"{cpu.source(columns)} ! flowprint").split() == [
        r"a\x1B]0;b",
        r"\xC2\x9B2J\x07\x7F",
        r"x\u202Ey\u2028",
    ]


def test_print_computes_only_what_it_prints(flow):
    pipeline = 'flowsweepsrc axes="i = range(1e12)" ! flowfilter expr="i % 1000 == 999" ! flowprint max-rows=2'
    assert flow.text(pipeline).split() == ["i", "999", "1999"]


def test_two_printers_do_not_mix_their_lines(cpu):
    text = cpu.text('flowsweepsrc axes="i = range(50000)" ! tee name=t ! queue ! flowprint t. ! queue ! flowprint')
    assert sorted(line.strip() for line in text.splitlines()) == sorted(["i", *map(str, range(50_000))] * 2)
