"""What lies below every format: patterns of files, gzip, reading ahead, and progress."""

import gzip
import os
import pty
import re
import select
import shlex
import subprocess

import numpy as np
import pytest

from tables import assert_table

PARTS = {"p1.csv": "k,x\na,1\n", "p10.csv": "", "p2.csv": "Title\n\nk;x\r\nb;2.5", "p3.csv": "k,x\n"}


def test_a_pattern_is_one_table_typed_from_all_its_files(flow):
    for name, text in PARTS.items():
        flow.write(name, text)
    flow.write("p4.csv.gz", gzip.compress("k,x\né,4\n".encode("utf-16")))
    (flow.folder / "p5.csv").mkdir()
    table = flow.table('flowfilesrc location=p*.csv* ! flowmap expr="r = row()"')
    assert_table(table, {"k": ["a", "b", "é"], "x": [1.0, 2.5, 4.0], "r": range(3)})
    assert table.types["x"] == "f64"


def test_a_pattern_may_match_more_files_than_can_be_open(cpu):
    for number in range(300):
        cpu.write(f"p{number:03}.csv", f"x\n{number}\n")
    script = "ulimit -n 64; gst-launch-1.0 -q flowfilesrc 'location=p*' ! flowfilesink location=- header=false"
    assert cpu.command(["bash", "-c", script]).stdout.split() == [str(number) for number in range(300)]


def test_a_name_is_no_pattern_if_a_file_has_it(cpu):
    cpu.write("a[1].csv", "x\n1\n")
    cpu.write("a1.csv", "x\n2\n")
    assert cpu.table("flowfilesrc location=a[1].csv")["x"] == [1]


def test_each_file_of_a_pattern_is_judged_by_itself(cpu):
    cpu.write("p1.csv", "a,b\n3,4\n")
    cpu.write("p2.csv", "5,6\n7,8\n")
    cpu.write("p3.csv", "Title\nc,d\n9,10\n")
    assert cpu.table("flowfilesrc location=p?.csv names=x,y")["x"] == [3, 5, 7, 9]
    [warning] = cpu.warnings("flowfilesrc location=p?.csv names=x,y ! fakesink")
    assert "p3.csv starts with 'Title'" in warning
    cpu.write("q1.csv", "a,b\nx,1.234\n")
    cpu.write("q2.csv", "a;b\nz;1,5\n")
    assert "'1.234' could have a decimal mark" in cpu.error("flowfilesrc location=q?.csv ! fakesink")


def test_a_fault_names_its_file(cpu):
    cpu.write("p1.csv", "a,b\n1,2\n")
    cpu.write("p2.csv", "b,a\n1,2\n")
    error = cpu.error("flowfilesrc location=p?.csv ! fakesink")
    assert "line 1, column 1 ('a') of p2.csv: 'b' differs" in error


@pytest.mark.parametrize(
    "source",
    [
        "flowfilesrc location=in.csv.gz",
        "flowfilesrc location=-",
        "filesrc location=in.csv.gz ! flowcsvdec",
        "filesrc location=in.csv.gz blocksize=61 ! queue ! flowcsvdec",
    ],
)
def test_gzip_of_several_members(cpu, source):
    text = ("x\n" + "".join(f"{number}\n" for number in range(100_000)) + "0.5\n").encode()
    packed = gzip.compress(text[:1001]) + gzip.compress(b"") + gzip.compress(text[1001:]) + bytes(100)
    cpu.write("in.csv.gz", packed)
    assert cpu.table(f'{source} ! flowreduce expr="s = sum(x)"', stdin=packed).row() == {"s": sum(range(100_000)) + 0.5}


def test_what_is_packed_is_read_by_gzip(cpu):
    cpu.text('flowsweepsrc axes="i = range(100000)" ! flowfilesink location=out.tsv.gz')
    assert gzip.decompress((cpu.folder / "out.tsv.gz").read_bytes()).split() == [
        b"i",
        *(b"%d" % i for i in range(10**5)),
    ]


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda packed: packed[:-1], "in.csv.gz is cut short"),
        (lambda packed: packed[: len(packed) // 2], "in.csv.gz is cut short"),
        (lambda packed: packed[:-6] + bytes([packed[-6] ^ 1]) + packed[-5:], "damaged gzip"),
        (lambda packed: packed + b"more", "damaged gzip"),
    ],
)
def test_damaged_gzip_leaves_the_earlier_output(cpu, damage, words):
    cpu.write("in.csv.gz", damage(gzip.compress(b"x\n" + b"".join(b"%d\n" % i for i in range(5000)))))
    cpu.write("out.csv", "earlier")
    assert words in cpu.error(
        "flowfilesrc location=in.csv.gz types=x:i64 on-error=skip ! flowfilesink location=out.csv"
    )
    assert (cpu.folder / "out.csv").read_text() == "earlier"


def test_a_file_that_shrinks_while_it_is_read(cpu):
    cpu.write("in.csv", b"x\n" + b"1234567\n" * 8_000_000)
    pipeline = "gst-launch-1.0 -q flowfilesrc location=in.csv types=x:i64 ! flowfilesink location=-"
    result = cpu.command(["bash", "-o", "pipefail", "-c", f"{pipeline} | {{ read -r; : > in.csv; wc -l; }}"])
    assert result.messages("ERROR") == ["flowfilesrc0: in.csv was cut short while it was being read."]


def test_a_long_array_reaches_the_device_whole(flow):
    """A GPU's uploads are slower than reading, so later batches are in pinned memory."""
    values = np.random.default_rng(0).integers(-(2**40), 2**40, 24 << 20)
    values.tofile(flow.folder / "in.raw")
    pipeline = 'flowfilesrc location=in.raw types=x:i64 ! flowreduce expr="s = sum(x), last = last(x)"'
    assert flow.table(pipeline).row() == {"s": values.sum(), "last": values[-1]}


@pytest.mark.parametrize(
    ("source", "report"),
    [
        ("flowfilesrc location=in.csv", "6 / 6 bytes (100.0 %)"),
        ("flowfilesrc location=i?.csv", "12 / 12 bytes (100.0 %)"),
        ("flowfilesrc location=-", "6 bytes"),
        ("filesrc location=in.csv ! flowcsvdec", "6 / 6 bytes (100.0 %)"),
        ("filesrc location=in.csv ! queue ! flowcsvdec", "6 / 6 bytes (100.0 %)"),
        ("fdsrc ! flowcsvdec", "6 bytes"),
        ('flowsweepsrc axes="x = range(7)"', "7 / 7 bogounits (100.0 %)"),
    ],
)
@pytest.mark.usefixtures("media_plugins")
def test_progressreport_behind_every_source(cpu, source, report):
    if cpu.command(["gst-inspect-1.0", "--exists", "progressreport"]).status:
        pytest.skip("progressreport is not installed")
    text = b"x\n1\n2\n"
    for name in ("in.csv", "it.csv"):
        cpu.write(name, text)
    assert report in cpu.text(f"{source} ! flowreduce expr=sum(x) ! progressreport ! fakesink", stdin=text)


def test_a_long_job_shows_progress_on_a_terminal_and_erases_it(cpu):
    ours, theirs = pty.openpty()
    words = shlex.split("gst-launch-1.0 -q flowfilesrc location=- ! flowreduce expr=sum(x) ! flowprint")
    environment = {**cpu.environment, "TERM": "xterm"}
    with subprocess.Popen(words, env=environment, stdin=subprocess.PIPE, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        process.stdin.write(b"x\n" + b"1\n" * 100_000)
        process.stdin.flush()
        shown = b""
        while b"\r\n100000" not in shown:
            assert select.select([ours], [], [], cpu.timeout)[0], shown
            shown += os.read(ours, 1000)
            if b"so far" in shown:
                process.stdin.close()
    os.close(ours)
    assert re.fullmatch(rb"(0\.\d MB, [\d:]+ so far\x1b\[K\r)+\x1b\[K\rsum\(x\)\r\n100000\s*", shown)
