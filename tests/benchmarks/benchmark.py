"""Times real pipelines beside other libraries, checks every result, and prints the best peer and the ratio.

Times are medians after warm-up. The ratio is the best peer's time over ours, so more than 1 means that we are faster.
"""

import argparse
import fnmatch
import functools
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import application_workloads
import frame_workloads
import mixture_workloads
import ordered_workloads
import sort_workloads
import statistics_workloads
import video_workloads
import workloads
from case import Case
from film import read_film
from inputs import Inputs, in_parts
from peers import ON_CPU, ON_GPU, Columns, Peer
from yardsticks import elapsed_ms

BUILD = Path(__file__).resolve().parents[2] / "build"
DRIVER, VIDEO_DRIVER = (
    shutil.which(name) or str(BUILD / "tests" / "benchmarks" / name)
    for name in ("flow-benchmark", "flow-video-benchmark")
)
MODULES = (
    workloads,
    ordered_workloads,
    sort_workloads,
    statistics_workloads,
    frame_workloads,
    mixture_workloads,
    video_workloads,
    application_workloads,
)
WORKLOADS = {name: make for module in MODULES for name, make in module.WORKLOADS.items()}
YARDSTICKS = ["copy", "geq"]
WARM_UP = 2
PEER_PATIENCE_MS = 3000
PEER_RTOL = 1e-3  # peers add in f32, and some approximate
STARTUP = ("startup-warm", "startup-cold")
STARTUP_PIPELINE = (
    'flowsweepsrc axes="i = range(1000)" ! flowmap expr="y = sqrt(i)" ! flowfilter expr="y >= 10"'
    ' ! flowreduce expr="n = count(), total = sum(i)" ! flowprint'
)


class WrongResultError(Exception):
    pass


def numpy_type(name: str) -> np.dtype[Any]:
    return np.dtype(f"{name[0]}{int(name[1:]) // 8}")


def flow_type(dtype: np.dtype[Any]) -> str:
    return f"{dtype.kind}{dtype.itemsize * 8}"


def check_column(name: str, actual: NDArray[Any], expected: NDArray[Any], rtol: float) -> None:
    if len(actual) != len(expected):
        raise WrongResultError(f"{name} has {len(actual)} rows, not {len(expected)}")

    def differs(part: slice) -> NDArray[np.bool_]:
        if rtol and expected.dtype.kind == "f":
            return np.asarray(~np.isclose(actual[part], expected[part], rtol=rtol, atol=0))
        return np.asarray(actual[part] != expected[part])

    if any(in_parts(len(expected), lambda part: differs(part).any())):
        row = int(differs(slice(None)).argmax())
        raise WrongResultError(f"{name} is {actual[row]} in row {row}, not {expected[row]}")


def driver_command(case: Case, options: argparse.Namespace) -> list[str]:
    if case.film:
        rounds = 2 if options.device == "cpu" or options.shrink > 1 else 50
        return [VIDEO_DRIVER, f"--rounds={rounds}", *case.film.pipelines(case.pipeline, options.device)]
    command = [DRIVER, f"--device={options.device}", f"--batch-rows={case.batch_rows}"]
    if case.lent_from:
        command.append(f"--lend={case.lent_from}")
    for name, column in {} if case.has_source else case.columns.items():
        assert isinstance(column, np.memmap)
        command.append(f"--input={name}:{flow_type(column.dtype)}:{column.filename}")
    return [*command, case.pipeline]


def read_columns(folder: Path, schema: str) -> Columns:
    fields = [field.split(":") for field in schema.split(", ")]
    return {name: np.fromfile(folder / str(index), numpy_type(kind)) for index, (name, kind) in enumerate(fields)}


def time_pipeline(case: Case, options: argparse.Namespace) -> float:
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "frames" if case.film else Path(folder)
        command = [*driver_command(case, options), f"--runs={options.runs}", f"--output={output}"]
        lines = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines()
        report = dict(line.split(": ", 1) for line in lines if ": " in line)
        columns = read_film(output) if case.film else read_columns(output, report["columns"])
    if list(columns) != list(case.expected):
        raise WrongResultError(f"the columns are {list(columns)}")
    for name, actual in columns.items():
        check_column(name, actual, case.expected[name], case.rtol)
    return float(report["median ms"]) / (1 if case.film else case.repeats)


def check_peer(results: list[list[NDArray[Any]]], expected: Columns) -> None:
    """By each column's total, which is the same for a result in batches, or with places for keys that have no rows."""
    columns = list(zip(*results, strict=True))
    for name, pieces in zip(list(expected)[-len(columns) :], columns, strict=True):
        total = sum(float(piece.sum(dtype=np.float64)) for piece in pieces)
        check_column(f"the total of {name}", np.array([total]), np.array([expected[name].sum(dtype=float)]), PEER_RTOL)


def time_peer(peer: Peer, case: Case, runs: int) -> float:
    columns = {name: np.asarray(column) for name, column in case.columns.items()}
    if case.peers_get_batches:
        starts = range(0, len(next(iter(columns.values()))), case.batch_rows)
        batches = [peer.load({name: c[i : i + case.batch_rows] for name, c in columns.items()}) for i in starts]
    else:
        batches = [peer.load(columns)]
    function = peer.prepare(case.formulas[peer.name], len(next(iter(case.expected.values()))))
    results: list[Any] = []

    def run() -> None:
        results.extend([function(batch) for batch in batches])
        peer.wait(results)

    times = [elapsed_ms(run)]
    check_peer([peer.fetch(result) for result in results], case.expected)
    while len(times) < WARM_UP + runs and sum(times[1:]) < PEER_PATIENCE_MS:
        results.clear()
        times.append(elapsed_ms(run))
    return statistics.median(times[WARM_UP:] or times[1:])


def time_startup(is_cold: bool, options: argparse.Namespace) -> float:
    """From the start of gst-launch-1.0 until it has printed its result and ended."""

    def launch(cache: Path) -> None:
        # NVIDIA's driver keeps compiled kernels too, which would make a cold start look warm.
        caches = {"XDG_CACHE_HOME": str(cache), "CUDA_CACHE_PATH": str(cache / "driver")}
        environment = os.environ | caches | {"GST_FLOW_DEVICE": options.device}
        command = ["gst-launch-1.0", "-q", *shlex.split(STARTUP_PIPELINE)]
        printed = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=True).stdout
        if not {"900", str(sum(range(100, 1000)))} <= set(printed.split()):
            raise WrongResultError(f"it printed {printed!r}")

    times = []
    with tempfile.TemporaryDirectory() as folder:
        for run in range(1 + min(options.runs, 3)):
            cache = Path(folder) / str(run if is_cold else 0)
            times.append(elapsed_ms(functools.partial(launch, cache)))
    return statistics.median(times[1:])


def describe_device(device: str) -> str:
    """As `cuda:0 (the GPU's name)`."""
    printed = subprocess.run([DRIVER, f"--device={device}"], stdout=subprocess.PIPE, text=True, check=False)
    if printed.returncode:
        sys.exit(printed.returncode)
    return printed.stdout.removeprefix("device: ").strip()


def choose_peers(options: argparse.Namespace) -> list[type[Peer]]:
    kinds = [kind for kind in (ON_CPU if options.device == "cpu" else ON_GPU) if kind.name in options.peers]
    if missing := [kind.name for kind in kinds if not kind.is_installed()]:
        print(f"Peers that are not installed: {', '.join(missing)}")
    return [kind for kind in kinds if kind.is_installed()]


def time_library(kind: type[Peer], case: Case, runs: int) -> float:
    peer = kind()
    time = time_peer(peer, case, runs) / case.repeats
    peer.release()
    return time


def time_peers(kinds: list[type[Peer]], case: Case, options: argparse.Namespace) -> tuple[dict[str, float], list[str]]:
    trials: dict[str, Callable[[], float | None]] = {
        kind.name: functools.partial(time_library, kind, case, options.runs)
        for kind in kinds
        if kind.name in case.formulas
    }
    trials |= {
        name: functools.partial(run, options.device) for name, run in case.yardsticks.items() if name in options.peers
    }
    times, failures = {}, []
    for name, trial in trials.items():
        try:
            if (time := trial()) is not None:
                times[name] = time
        except Exception as error:  # a peer's fault, whatever it is, must not hide our own figures
            failures.append(f"{name} failed: {' '.join(str(error).split())[:200]}")
    return times, failures


def run_workload(name: str, inputs: Inputs, kinds: list[type[Peer]], options: argparse.Namespace) -> None:
    if name in STARTUP:
        print(f"{name:14}{time_startup(name == 'startup-cold', options):11.3f}")
        return
    case = WORKLOADS[name](inputs)
    if options.keep:
        print(f"{name}: {shlex.join(driver_command(case, options))}")
    ours = time_pipeline(case, options)
    times, failures = time_peers(kinds, case, options)
    line = f"{name:14}{ours:11.3f}"
    if times:
        best, *others = sorted(times, key=times.__getitem__)
        line += f"  {best:14}{times[best]:11.3f}{times[best] / ours:8.2f}  "
        line += ", ".join(f"{other} {times[other]:.3f}" for other in others)
    print(line.rstrip(), *failures, sep="\n    ")


def parse_options() -> argparse.Namespace:
    names, peers = [*STARTUP, *WORKLOADS], [kind.name for kind in ON_GPU + ON_CPU] + YARDSTICKS
    parser = argparse.ArgumentParser(prog="tests/benchmarks/run", description=__doc__)
    parser.add_argument("workloads", nargs="*", help=f"names or patterns (default: all) of: {', '.join(names)}")
    parser.add_argument("--device", default="auto", help="auto, cpu, cuda or cuda:N")
    parser.add_argument("--peers", default=",".join(peers), help="none, or some of %(default)s")
    parser.add_argument(
        "--shrink", type=int, default=1, metavar="N", help="divide the rows by N (keys: rows / 8 at most)"
    )
    parser.add_argument("--runs", type=int, default=9, help="timed runs of each (default: %(default)s)")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave inputs there; print the driver's commands")
    options = parser.parse_args()
    options.peers = [] if options.peers == "none" else options.peers.split(",")
    unknown = [name for name in options.peers if name not in peers]
    unknown += [pattern for pattern in options.workloads if not fnmatch.filter(names, pattern)]
    if unknown:
        parser.error(f"no such peer or workload: {', '.join(unknown)}")
    if options.shrink < 1 or options.runs < 1:
        parser.error("--shrink and --runs must be at least 1")
    options.workloads = [name for pattern in options.workloads or ["*"] for name in fnmatch.filter(names, pattern)]
    return options


def main() -> int:
    options = parse_options()
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    failed = False
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.setdefault("GST_PLUGIN_PATH", str(BUILD / "plugins"))
        os.environ.setdefault("GST_REGISTRY", f"{scratch}/registry.bin")
        description = describe_device(options.device)
        options.device = description.split()[0]
        print(f"Device: {description}" + (f"; 1/{options.shrink} of the full size" if options.shrink > 1 else ""))
        kinds = choose_peers(options)
        inputs = Inputs(options.keep or Path(scratch), options.shrink)
        inputs.folder.mkdir(parents=True, exist_ok=True)
        print(f"{'workload':14}{'ms':>11}  {'best peer':14}{'ms':>11}{'ratio':>8}  other peers")
        for name in options.workloads:
            try:
                run_workload(name, inputs, kinds, options)
            except (WrongResultError, subprocess.CalledProcessError) as error:
                print(f"{name:14}FAILED: {error}")
                failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
