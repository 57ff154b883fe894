"""Runs every pipeline in the docs as a shell would. One that needs another input fails until `supply` gives it."""

import gzip
import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import threading

import pytest

import manual
from devices import ROOT
from tables import assert_table

pytestmark = pytest.mark.skipif("FLOW_TEST_SANITIZED" in os.environ, reason="its pipelines are like other tests'")

ELSEWHERE = manual.jobs() + manual.recipes()
BLOCKS = [block for block in manual.all_blocks() if block not in ELSEWHERE]
EXAMPLE_TESTS = [block for block in BLOCKS if block.language == "python"]
WITH_KERNEL = [block for block in BLOCKS if "flowkernel" in block.text]
WITH_DECODER = [block for block in BLOCKS if "nvh264dec" in block.text]
PLAIN = [block for block in BLOCKS if block not in EXAMPLE_TESTS + WITH_KERNEL + WITH_DECODER]

TRIPS = ROOT / "pipelines" / "trips.csv"
READINGS = b"t,x\n2024-02-29 13:05,1.5\n2024-02-29 13:06,2.5\n"
REQUESTS = "".join(json.dumps({"status": 200, "ms": ms, "user": {"country": "NO"}}) + "\n" for ms in (7, 9)).encode()
PRODUCER = """import sys, pyarrow as pa
table = pa.table({"x": [-1, 2]})
with pa.ipc.new_stream(sys.stdout.buffer, table.schema) as writer:
    writer.write(table)
"""

# What a test cannot have or wait for, and what stands in for it.
STAND_INS = {
    r"autovideosink": "filesink location=screen.raw",
    r"(playbin) uri=file://": r'\1 video-sink="filesink location=screen.raw" uri=file://$PWD',
    r"^tail -f": "cat",
    r"^python3": shlex.quote(sys.executable),
    r"^nsys profile \S+ ": "",
    r"\b1e9\b": "1e6",
    # tests/install builds this program.
    r"^~/stream '(.*)'": r'gst-launch-1.0 -q flowsweepsrc axes="x = range(3)" ! \1 ! flowprint',
    # The ends of fragments.
    r"^\.\.\.(?= ! nvh264dec)": "gst-launch-1.0 -q filesrc location=film.h264 ! h264parse",
    r"^\.\.\.(?= ! flowfrommedia)": "gst-launch-1.0 -q videotestsrc num-buffers=1",
    r"^\.\.\.": "gst-launch-1.0 -q flowfilesrc location=trips.csv",
    r"(flowtomedia.*)\.\.\.$": r"\1filesink location=screen.raw",
    r"\.\.\.$": "flowprint",
}
# The parts of shown output that differ from run to run.
VARYING = re.compile(r'(?<=-ms=)[\d.]+|(?<=description=)"[^"]*"|(?<=message #)\d+')


def supply(flow, block, commands):
    """Writes the inputs that the block or its commands name."""

    def made_by(pipeline):
        flow.succeed(f"{pipeline} ! filesink location=made")
        return (flow.folder / "made").read_bytes()

    def packed_with_zstd():
        if not shutil.which("zstd"):
            pytest.skip("needs zstd")
        return subprocess.check_output(["zstd", "-c", TRIPS])

    inputs = {
        **dict.fromkeys(["trips.csv", "may.csv", "june.csv"], TRIPS.read_bytes),
        "trips.csv.zst": packed_with_zstd,
        "trips.parquet": lambda: made_by(f"flowfilesrc location={TRIPS} ! flowarrowenc format=parquet"),
        "requests.jsonl": lambda: REQUESTS,
        "requests.jsonl.gz": lambda: gzip.compress(REQUESTS),
        "logs/2024-*.jsonl.gz": lambda: gzip.compress(REQUESTS),
        "produce.py": lambda: PRODUCER,
        "scale.cu": lambda: re.findall(r"```cuda\n(.*?)```", (ROOT / block.page).read_text(), re.DOTALL)[0],
        "film.h264": (ROOT / "tests" / "pipelines" / "clips" / "pattern.h264").read_bytes,
        # playbin goes by a file's content, and this needs no video codec.
        "film.mp4": lambda: made_by("videotestsrc num-buffers=1 ! video/x-raw,format=I420 ! jpegenc"),
    }
    (flow.folder / "pipelines").symlink_to(ROOT / "pipelines")
    (flow.folder / "logs").mkdir()
    for name, content in inputs.items():
        if any(name in text for text in [block.text, *commands]):
            flow.write(name.replace("*", "01"), content())


def run_beside_server(flow, command):
    """A client's port becomes that of a server of the test's own."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(flow.timeout)

        def serve():
            with server.accept()[0] as connection:
                connection.sendall(READINGS)

        threading.Thread(target=serve, daemon=True).start()
        address = f"host=127.0.0.1 port={server.getsockname()[1]}"
        return flow.command(["bash", "-c", re.sub(r"\bport=\d+", address, command)])


def run_command(flow, command):
    others = re.sub(r"tcpclientsrc port=\d+|file://", "", command)
    assert not re.search(r"://|\b(host|port)=|\b(tcp|udp)\w*(src|sink)", others), "give it a server of the test's own"
    if "tcpclientsrc" in command:
        return run_beside_server(flow, command)
    return flow.command(["bash", "-o", "pipefail", "-c", command], stdin=READINGS)


def check_output(flow, command, result):
    """Every sink must have had something, and a header alone is nothing."""
    files = [flow.folder / name for name in re.findall(r"filesink location=([\w.-]+)", command)]
    prints = re.search(r"\b(flowprint|fdsink|flowmessage)\b", command)
    assert files or prints, f"nothing shows what comes of {command}"
    assert not prints or result.stdout.count("\n") > ("flowprint" in command), command
    for file in files:
        assert file.stat().st_size, command
        assert file.suffix != ".csv" or file.read_text().count("\n") > 1, command


def with_stand_ins(command):
    for pattern, stand_in in STAND_INS.items():
        command = re.sub(pattern, stand_in, command, flags=re.DOTALL)
    return command


def check(flow, block):
    commands = [with_stand_ins(written) for written in block.pipelines]
    supply(flow, block, commands)
    printed = ""
    for command in commands:
        result = run_command(flow, command)
        assert result.status == 0, f"{command}\n{result.stderr}"
        check_output(flow, command, result)
        printed += result.stdout + result.stderr
    assert VARYING.sub("", block.shown) in VARYING.sub("", printed)


@pytest.mark.parametrize("block", PLAIN, ids=str)
def test_on_the_cpu(cpu, request, block):
    if re.search(r"parquet|flowarrow", block.text):
        request.getfixturevalue("arrow_plugin")
    if "flowplot" in block.text and cpu.command(["gst-inspect-1.0", "flowplot"]).status != 0:
        pytest.skip("the plugin dataflowplot is not built")
    check(cpu, block)


@pytest.mark.parametrize("block", WITH_KERNEL, ids=str)
def test_with_a_kernel_of_the_users(cuda, block):
    check(cuda, block)


@pytest.mark.parametrize("block", WITH_DECODER, ids=str)
def test_with_nvidias_decoder(gpu, block):
    for name in ("dataflowcuda", "nvh264dec", "h264parse"):
        if gpu.command(["gst-inspect-1.0", name]).status != 0:
            pytest.skip(f"needs {name}")
    check(gpu, block)


@pytest.mark.parametrize("block", EXAMPLE_TESTS, ids=str)
def test_example_of_a_test(cpu, sql, block):
    defined = {}
    exec(block.text, {"assert_table": assert_table}, defined)
    (test,) = defined.values()
    test(cpu, sql)


def test_every_kind_of_block_is_found():
    page = """Prose with `a ! b`.

```sh
cd somewhere
gst-launch-1.0 a \\
  ! b
```

```
c ! d is printed
```

    $ gst-launch-1.0 e
    f

- In a list:
  ```text
  ... ! g ! ...
  ```
"""
    assert [(block.line, block.pipelines, block.shown) for block in manual.blocks_of("page", page)] == [
        (3, ["gst-launch-1.0 a \\\n  ! b"], "c ! d is printed\n"),
        (13, ["gst-launch-1.0 e"], "f\n"),
        (17, ["... ! g ! ..."], ""),
    ]
