"""The benchmarks still run, and still agree with their oracles. Their times are not tested."""

import os
import shutil
import sys

import pytest

from devices import ROOT


@pytest.mark.usefixtures("media_plugins")
def test_every_workload_at_a_small_size(flow):
    if not (shutil.which("flow-benchmark") or (ROOT / "build" / "tests" / "benchmarks" / "flow-benchmark").exists()):
        pytest.skip("flow-benchmark is not built")
    script = str(ROOT / "tests" / "benchmarks" / "benchmark.py")
    shrink = 8000 if flow.is_emulated else 500
    result = flow.command(
        [sys.executable, script, f"--device={flow.device}", f"--shrink={shrink}", "--runs=1", "--peers=none"]
    )
    assert result.status == 0, result.stdout + result.stderr
    assert ("not a GPU" in result.stdout.splitlines()[0]) == flow.is_emulated
    times = dict(line.split() for line in result.stdout.splitlines()[2:])
    assert {"startup-cold", "chain", "small", "compact", "sweep", "windows", "keys-3e7"} <= set(times)
    assert all(float(time) > 0 for time in times.values())


def test_the_benchmark_of_files_at_a_small_size(cpu):
    script = str(ROOT / "tests" / "benchmarks" / "files.py")
    sizes = ["--csv-bytes=1e6", "--array-bytes=1e6"]
    result = cpu.command([sys.executable, script, "--devices=cpu", *sizes, "--runs=1", "--peers=none"])
    assert result.status == 0, result.stdout + result.stderr
    assert result.stdout.count("ours on cpu") == 6


@pytest.mark.usefixtures("mpi")
@pytest.mark.skipif("FLOW_TEST_SANITIZED" in os.environ, reason="its pipelines are like those of other tests")
def test_the_benchmark_of_scaling_at_a_small_size(cpu):
    script = str(ROOT / "tests" / "benchmarks" / "scaling.py")
    result = cpu.command([sys.executable, script, "--ranks=2", "--shrink=1000", "--runs=1"])
    assert result.status == 0, result.stdout + result.stderr
    assert (result.stdout.count("2 ranks "), result.stdout.count("by=i")) == (4, 2)
