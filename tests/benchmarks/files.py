"""Times whole runs of gst-launch-1.0 over cached files, beside other libraries, and checks every result.

Times are medians, from the start of a process to its end. Peers are also timed warm: within a process that has imported
them and has run the query once.
"""

import argparse
import csv
import functools
import importlib.util
import io
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import file_peers
from file_peers import PEERS

BLOCK_ROWS = 1 << 20
KEYS = 400
TYPES = 'types="key:string, n:i64, x:f64"'
GROUP = 'flowreduce by=key expr="n = sum(n), x = avg(x)"'

Groups = dict[str, tuple[int, float]]


@dataclass
class Timing:
    seconds: float
    mebibytes: float  # the peak of resident memory
    rows: list[list[str]]


def time_process(words: list[str], variables: dict[str, str], runs: int) -> Timing:
    """After one run that is not timed. A small Python starts each, since a child inherits its peak of memory."""
    probe = (
        "import os, sys, time; start = time.perf_counter(); child = os.posix_spawnp(sys.argv[1], sys.argv[1:], "
        "os.environ); _, status, used = os.wait4(child, 0); "
        "print(time.perf_counter() - start, used.ru_maxrss / 1024); sys.exit(status != 0)"
    )
    timings = []
    for _ in range(1 + runs):
        environment = os.environ | variables
        command = [sys.executable, "-S", "-c", probe, *words]
        printed = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=True).stdout
        *lines, figures = printed.splitlines()
        seconds, mebibytes = map(float, figures.split())
        timings.append(Timing(seconds, mebibytes, list(csv.reader(lines))))
    return sorted(timings[1:], key=lambda timing: timing.seconds)[runs // 2]


def launch(pipeline: str, device: str, runs: int) -> Timing:
    words = shlex.split(f"gst-launch-1.0 -q {pipeline} ! flowfilesink location=- header=false")
    return time_process(words, {"GST_FLOW_DEVICE": device}, runs)


def report_peer(name: str, path: Path, is_typed: bool, check: Callable[[Any], None], runs: int) -> None:
    program = [sys.executable, file_peers.__file__, name, str(path), "typed" if is_typed else "inferred"]
    timing = time_process(program, {}, runs)
    check(timing.rows)
    times = []
    for _ in range(1 + runs):
        start = time.perf_counter()
        rows = list(PEERS[name](path, is_typed))
        times.append(time.perf_counter() - start)
        check(rows)
    print(f"  {name:18}{timing.seconds:8.3f} s{timing.mebibytes:8.0f} MiB{statistics.median(times[1:]):8.3f} s warm")


@contextmanager
def repeated(path: Path, head: bytes, block: bytes, count: int) -> Iterator[Path]:
    with path.open("wb") as file:
        file.write(head)
        for _ in range(count):
            file.write(block)
    try:
        yield path
    finally:
        path.unlink()


def check_groups(rows: Any, expected: Groups, repeats: int) -> None:
    found = {key: (int(n), float(x)) for key, n, x in rows}
    if found.keys() != expected.keys() or any(
        found[key][0] != n * repeats or not np.isclose(found[key][1], x, rtol=1e-9) for key, (n, x) in expected.items()
    ):
        sys.exit("A result is wrong.")


def make_csv_block(rows: int) -> tuple[bytes, Groups]:
    generator = np.random.default_rng(0)
    keys, n, x = generator.integers(0, KEYS, rows), generator.integers(0, 10**5, rows), generator.normal(20, 30, rows)
    x = x.round(3)
    text = "".join(f"station_{k},{i},{v}\n" for k, i, v in zip(keys.tolist(), n.tolist(), x.tolist(), strict=True))
    return text.encode(), {f"station_{k}": (int(n[keys == k].sum()), x[keys == k].mean()) for k in np.unique(keys)}


def benchmark_csv(folder: Path, options: argparse.Namespace) -> None:
    block, expected = make_csv_block(min(BLOCK_ROWS, int(options.csv_bytes) // 250))
    full = 10 * max(1, round(options.csv_bytes / len(block) / 10))
    for repeats in (full // 10, full):
        with repeated(folder / "table.csv", b"key,n,x\n", block, repeats) as path:
            for is_typed in (True, False):
                print(f"CSV of {path.stat().st_size / 1e9:.3f} GB, types {'given' if is_typed else 'inferred'}")
                for device in options.devices:
                    timing = launch(f"flowfilesrc location={path} {TYPES * is_typed} ! {GROUP}", device, options.runs)
                    check_groups(timing.rows, expected, repeats)
                    print(f"  {'ours on ' + device:18}{timing.seconds:8.3f} s{timing.mebibytes:8.0f} MiB")
                for name in options.peers if repeats == full else ():
                    check = functools.partial(check_groups, expected=expected, repeats=repeats)
                    report_peer(name, path, is_typed, check, options.runs)


def benchmark_array(folder: Path, kind: str, options: argparse.Namespace) -> None:
    """The rate is given for the whole run, and again less the time of the same run over one block."""
    block = np.random.default_rng(0).random(min(4 * BLOCK_ROWS, int(options.array_bytes) // 8), np.float32)
    full = int(options.array_bytes) // block.nbytes
    seconds = {}
    for repeats in (1, full):
        head = io.BytesIO()
        if kind == "npy":
            description = {"descr": "<f4", "fortran_order": False, "shape": (repeats * len(block),)}
            np.lib.format.write_array_header_1_0(head, description)  # type: ignore[no-untyped-call, unused-ignore]
        with repeated(folder / f"array.{kind}", head.getvalue(), block.tobytes(), repeats) as path:
            source = f"flowfilesrc location={path}" + (" types=value:f32" if kind == "raw" else "")
            for device in options.devices:
                timing = launch(f"{source} ! flowreduce expr=sum(value)", device, options.runs)
                if not np.isclose(float(timing.rows[0][0]), block.sum(dtype=np.float64) * repeats, rtol=1e-6):
                    sys.exit("A result is wrong.")
                seconds[device, repeats] = timing.seconds
    size = full * block.nbytes / 1e9
    print(f"{kind} of {size:.3f} GB, summed")
    for device in options.devices:
        whole, start = seconds[device, full], seconds[device, 1]
        rates = f"{size / whole:8.1f} GB/s; {size / max(whole - start, 1e-9):.1f} GB/s less {start:.3f} s of start-up"
        print(f"  {'ours on ' + device:18}{whole:8.3f} s{rates}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="tests/benchmarks/run files", description=__doc__)
    parser.add_argument("--formats", default="csv,npy,raw", help="some of %(default)s")
    parser.add_argument("--devices", default="auto", help="some of auto, cpu, cuda and cuda:N")
    parser.add_argument("--peers", default=",".join(PEERS), help="none, or some of %(default)s")
    parser.add_argument("--csv-bytes", type=float, default=2e9, help="about how long the CSV is (default: 2e9)")
    parser.add_argument("--array-bytes", type=float, default=8e9, help="and the arrays (default: 8e9)")
    parser.add_argument("--runs", type=int, default=5, help="timed runs of each (default: %(default)s)")
    options = parser.parse_args()
    options.devices = options.devices.split(",")
    named = [] if options.peers == "none" else options.peers.split(",")
    if unknown := {*named, *options.formats.split(",")} - {*PEERS, "csv", "npy", "raw"}:
        parser.error(f"no such peer or format: {', '.join(unknown)}")
    options.peers = [name for name in named if importlib.util.find_spec(name.split()[0])]
    if missing := [name for name in named if name not in options.peers]:
        print(f"Peers that are not installed: {', '.join(missing)}")
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    with tempfile.TemporaryDirectory() as folder:
        for kind in options.formats.split(","):
            if kind == "csv":
                benchmark_csv(Path(folder), options)
            else:
                benchmark_array(Path(folder), kind, options)


if __name__ == "__main__":
    main()
