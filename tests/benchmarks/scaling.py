"""Times whole MPI jobs on this host, and checks every result.

Times are medians, from the start of mpirun to its end. Each rank has cores of its own: one, unless it has a GPU.
"""

import argparse
import os
import shlex
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

import files
import workloads
from files import Timing
from inputs import CORES

TO_OUTPUT = "flowfilesink location=- header=false"
ROWS = """flowsweepsrc axes="i = range({rows})" shard=auto batch-rows={batch_rows}
          ! flowmap expr="x = i * 0.5" fuse=false ! flowexchange {how}
          ! flowreduce expr="n = count(), i = sum(i % 1000), x = max(x)"
          ! flowexchange ! flowreduce expr="n = sum(n), i = sum(i), x = max(x)" """
ROUTES = ("to=self", "to=root", "to=all", "by=i")
FILES = 8


def run_job(pipeline: str, ranks: int, device: str, options: argparse.Namespace) -> Timing:
    cores = 1 if device == "cpu" else max(1, min(4, CORES // ranks))
    placing = f"--map-by slot:PE={cores} --bind-to core" if ranks <= CORES else "--oversubscribe"
    as_root = "--allow-run-as-root" * (os.geteuid() == 0)
    words = shlex.split(f"mpirun -n {ranks} {placing} {as_root} gst-launch-1.0 -q {pipeline} ! {TO_OUTPUT}")
    variables = {"GST_FLOW_DEVICE": device, "GST_FLOW_THREADS": str(cores)}
    return files.time_process([word.replace("\n", " ") for word in words], variables, options.runs)


def report_speed_up(title: str, pipeline: str, check: Callable[[Timing], None], options: argparse.Namespace) -> None:
    print(title)
    first = None
    for ranks in options.ranks:
        timing = run_job(pipeline, ranks, "cpu", options)
        check(timing)
        first = first or timing.seconds
        print(f"  {ranks:3} ranks{timing.seconds:8.3f} s{first / timing.seconds:7.2f} x")


def require(is_right: object) -> None:
    if not is_right:
        sys.exit("A result is wrong.")


def benchmark_sweep(_: Path, options: argparse.Namespace) -> None:
    spots = max(2, int(options.prices / 1e6) // options.shrink)
    case = workloads.sweep_of_spots(spots)
    pipeline = case.pipeline.replace(" ! ", " shard=auto ! ", 1) + " ! flowexchange ! flowreduce expr=min(least)"

    def check(timing: Timing) -> None:
        require(np.isclose(float(timing.rows[0][0]), case.expected["least"][0], rtol=case.rtol, atol=0))

    report_speed_up(f"sweep of {spots * 1e6:.0e} prices", pipeline, check, options)


def benchmark_count(folder: Path, options: argparse.Namespace) -> None:
    block, expected = files.make_csv_block(files.BLOCK_ROWS // options.shrink)
    repeats = 8
    for number in range(FILES):
        (folder / f"{number}.csv").write_bytes(b"key,n,x\n" + block * repeats)
    steps = """flowreduce by=key expr="n = sum(n), x = sum(x), rows = count()" ! flowexchange by=key
               ! flowreduce by=key expr="n = sum(n), x = sum(x) / sum(rows)" """
    for types in (files.TYPES, ""):
        report_speed_up(
            f"groups of {FILES * repeats * len(block) / 1e9:.2f} GB of CSV, types {'given' if types else 'inferred'}",
            f"flowfilesrc location={folder}/*.csv {types} shard=auto ! {steps}",
            lambda timing: files.check_groups(timing.rows, expected, FILES * repeats),
            options,
        )


def time_rows(rows: int, batch_rows: int, how: str, device: str, options: argparse.Namespace) -> float:
    timing = run_job(ROWS.format(rows=rows, batch_rows=batch_rows, how=how), 2, device, options)
    copies = 2 if how == "to=all" else 1
    expected = [copies * rows, copies * rows // 1000 * sum(range(1000)), (rows - 1) / 2]
    require([float(field) for field in timing.rows[0]] == expected)
    return timing.seconds


def benchmark_exchange(_: Path, options: argparse.Namespace) -> None:
    """Costs are what a route adds to to=self, which moves nothing."""
    for device in options.devices:
        print(f"exchange between 2 ranks on {device}, of rows of 16 bytes")
        print(f"  {'start and end':20}{time_rows(1000, 1000, 'to=root', device, options):8.3f} s")
        for full, batch_rows, unit, scale in [(1 << 29, 1 << 22, "ns a row", 1e9), (1 << 21, 100, "us a buffer", 1e8)]:
            rows = max(1, full // options.shrink // 1000) * 1000
            times = {how: time_rows(rows, batch_rows, how, device, options) for how in ROUTES}
            print(f"  {rows} rows in buffers of {batch_rows}")
            for how, seconds in times.items():
                print(f"    {how:18}{seconds:8.3f} s{(seconds - times[ROUTES[0]]) / (rows / 2) * scale:8.2f} {unit}")


def main() -> None:
    parts = {"sweep": benchmark_sweep, "exchange": benchmark_exchange, "count": benchmark_count}
    parser = argparse.ArgumentParser(prog="tests/benchmarks/run scaling", description=__doc__)
    parser.add_argument("--parts", default=",".join(parts), help="some of %(default)s")
    parser.add_argument("--ranks", default="1,2,4", help="for sweep and count (default: %(default)s)")
    parser.add_argument("--devices", default="cpu", help="for exchange: some of cpu and cuda")
    parser.add_argument("--prices", type=float, default=1e9, help="in the sweep (default: 1e9)")
    parser.add_argument("--shrink", type=int, default=1, help="divides the rows")
    parser.add_argument("--runs", type=int, default=5, help="timed runs of each (default: %(default)s)")
    options = parser.parse_args()
    options.ranks = [int(ranks) for ranks in options.ranks.split(",")]
    options.devices = options.devices.split(",")
    if unknown := set(options.parts.split(",")) - set(parts):
        parser.error(f"no such part: {', '.join(unknown)}")
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    for part in options.parts.split(","):
        with tempfile.TemporaryDirectory() as folder:
            parts[part](Path(folder), options)


if __name__ == "__main__":
    main()
