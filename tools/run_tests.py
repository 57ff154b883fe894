"""Runs the C test programs and the pipeline tests, and counts their cases. Other options go to pytest."""

import argparse
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import devices
import host_sanitizers
from compile_kernels import compile_kernels
from devices import ROOT

PROGRAM_TIMEOUT = 900
# Some tests never reach CUDA, and some make it fail on purpose.
SANITIZER = "compute-sanitizer --error-exitcode 99 --require-cuda-init no --report-api-errors no"

Counts = Counter[str]


@dataclass
class Build:
    folder: Path
    environment: Mapping[str, str]


def find_programs(build: Build) -> list[str]:
    if os.environ.get("FLOW_PREBUILT"):
        return sorted(source.stem for source in (ROOT / "tests" / "check").glob("test-*.c"))
    tests = json.loads((build.folder / "meson-info" / "intro-tests.json").read_text())
    return sorted({test["cmd"][0] for test in tests})


def count_cases(output: str) -> Counts:
    """From gst-check's summary and a `SKIP` line for each case that it skipped, or from GLib's TAP."""
    counts = Counts()
    for checks, failures, errors in re.findall(r"Checks: (\d+), Failures: (\d+), Errors: (\d+)", output):
        counts.update(passed=int(checks) - int(failures) - int(errors), failed=int(failures) + int(errors))
    counts["passed"] += len(re.findall(r"^ok \d", output, re.MULTILINE))
    counts["failed"] += len(re.findall(r"^not ok ", output, re.MULTILINE))
    counts["skipped"] = len(re.findall(r"^(?:ok \d.*# )?SKIP\b", output, re.MULTILINE))
    counts["passed"] -= counts["skipped"]
    return counts


def run_program(program: str, device: str, build: Build, options: argparse.Namespace) -> Counts:
    # CUDA does not survive a fork, and leaks are looked for at the end of a process.
    environment = {**build.environment, **devices.variables(device), "CK_VERBOSITY": "normal", "CK_FORK": "no"}
    environment["FLOW_TEST_ROOT"] = str(ROOT)
    optional = ["FLOW_TEST_MEDIA_PLUGINS", "FLOW_TEST_MPI_PLUGIN"]
    if program.endswith("-soak"):
        optional.append("FLOW_TEST_ARROW_PLUGIN")
    for folder in filter(None, map(environment.get, optional)):
        environment["GST_PLUGIN_PATH"] += os.pathsep + folder
    try:
        process = subprocess.run(
            [*shlex.split(options.wrapper), program],
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=PROGRAM_TIMEOUT,
            check=False,
        )
        output, status = process.stdout.decode(errors="replace"), process.returncode
    except (OSError, subprocess.TimeoutExpired) as error:
        output, status = f"{error}\n", 1
    counts = count_cases(output)
    if status != 0 or counts.total() == 0:
        counts["failed"] = max(1, counts["failed"])
    details = f"{output}(exit status {status})\n" if counts["failed"] else ""
    skips = "".join(f"  {line}\n" for line in output.splitlines() if "SKIP" in line)
    summary = f"{Path(program).name} on {device}: {counts['passed']} of {counts.total()} passed\n"
    print(summary + (details or skips), end="", flush=True)
    return counts


def run_programs(build: Build, options: argparse.Namespace) -> Counts:
    runs = [
        (program, device)
        for device in reversed(options.devices.split(","))
        for program in find_programs(build)
        if device == "cpu" or not program.endswith("-cpu")
    ]
    if not runs:
        print("No C test program was built: is gst-check installed?")
        return Counts(failed=1)
    alone = [run for run in runs if run[0].endswith("-exhaustion") and devices.is_gpu(run[1])]  # it fills the GPU
    together = [run for run in runs if run not in alone]
    with ThreadPoolExecutor(options.jobs) as pool:
        counts = sum(pool.map(lambda run: run_program(run[0], run[1], build, options), together), Counts())
    return sum((run_program(program, device, build, options) for program, device in alone), counts)


def run_pytest(build: Build, options: argparse.Namespace, arguments: list[str]) -> Counts:
    counts = Counts()
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "report.xml"
        command = [sys.executable, "-m", "pytest", "-q", f"--junitxml={report}", f"--numprocesses={options.jobs}"]
        command += ["--dist=worksteal", f"--devices={options.devices}", *arguments]
        # As an option, pytest would take a command with spaces for a path, and so not find conftest.py.
        environment = {**build.environment, "FLOW_TEST_WRAPPER": options.wrapper}
        status = subprocess.run(command, cwd=ROOT, env=environment, check=False).returncode
        for case in ElementTree.parse(report).iter("testcase") if report.exists() else ():
            tags = {child.tag for child in case}
            counts["failed" if tags & {"failure", "error"} else "skipped" if "skipped" in tags else "passed"] += 1
    if status != 0:
        counts["failed"] = max(1, counts["failed"])
    return counts


def run_tests(build: Build, options: argparse.Namespace, arguments: list[str]) -> Counts:
    counts = Counts()
    if options.only != "pipelines":
        counts += run_programs(build, options)
    if options.only != "check":
        counts += run_pytest(build, options, arguments)
    return counts


def parse_options() -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(prog="tests/run", description=__doc__, allow_abbrev=False)
    parser.add_argument("--devices", default="cpu", help="some of cpu,emulator,cuda (default: all that there are)")
    parser.add_argument("--only", choices=["check", "pipelines"], help="just the tests of this folder")
    parser.add_argument("--jobs", type=int, default=min(8, len(os.sched_getaffinity(0))), help="tests at a time")
    parser.add_argument("--wrapper", default="", help="a command to put before each program, such as valgrind")
    ways = parser.add_mutually_exclusive_group()
    ways.add_argument("--sanitize", action="store_true", help="run on the GPU alone, under compute-sanitizer")
    ways.add_argument("--sanitize-host", action="store_true", help="run under ASan, UBSan and GStreamer's leak tracer")
    ways.add_argument("--sanitize-threads", action="store_true", help="run under ThreadSanitizer")
    ways.add_argument(
        "--thorough", action="store_true", help="as usual, then NVRTC on each kernel, then --sanitize-host"
    )
    options, arguments = parser.parse_known_args()
    names = options.devices.split(",")
    if options.sanitize:
        gpus = list(filter(devices.is_gpu, names))
        if not gpus or not shutil.which("compute-sanitizer"):
            parser.error("--sanitize needs a GPU, and compute-sanitizer from the CUDA toolkit on PATH")
        options.devices, options.wrapper = gpus[0], SANITIZER
    if "emulator" in names and not devices.EMULATOR.exists():
        parser.error(f"there is no emulator at {devices.EMULATOR}")
    if options.thorough and "emulator" not in names:
        parser.error("--thorough needs the emulator, and so the CUDA toolkit and GCC")
    return options, arguments


def main() -> int:
    options, arguments = parse_options()
    began = time.time()
    counts = Counts()
    if not options.sanitize_host and not options.sanitize_threads:
        counts += run_tests(Build(ROOT / "build", os.environ), options, arguments)
    summary = f"On {options.devices.replace(',', ' and ')}"
    if options.thorough:
        passed, failed = compile_kernels(began, options.jobs)
        counts.update(passed=passed, failed=failed)
    if options.thorough or options.sanitize_host or options.sanitize_threads:
        # NVIDIA's driver needs addresses that the sanitisers take for themselves.
        options.devices = ",".join(name for name in options.devices.split(",") if not devices.is_gpu(name)) or "cpu"
        print(f"\nUnder the host's sanitisers, on {options.devices}:", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            prepare = host_sanitizers.for_threads if options.sanitize_threads else host_sanitizers.for_memory
            build_folder, variables = prepare(Path(folder))
            counts += run_tests(Build(build_folder, os.environ | variables), options, arguments)
    print(f"\n{summary}; tests skipped, for the reasons above: {counts['skipped']}")
    print(f"{counts['passed']} passed, {counts['failed']} failed")
    return int(counts["failed"] > 0)


if __name__ == "__main__":
    sys.exit(main())
