"""Runs pipelines as the ranks of an MPI job on this host."""

import shlex
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from devices import ROOT
from harness import Environment, Flow, Result
from tables import Table, from_csv

# Nothing leaves this host.
MPI_SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_plm": "isolated",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_btl_tcp_if_include": "lo",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    # Open MPI 5's launcher has names of its own.
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "PRTE_MCA_hwloc_default_binding_policy": "none",
}
OVER_TCP = {"OMPI_MCA_btl": "self,tcp"}


def launch_words(flow: Flow, pipeline: str) -> list[str]:
    words = shlex.split(pipeline.replace("\n", " "))
    return [*flow.wrapper, "gst-launch-1.0", "--no-fault", "--no-position", "-q", *words]


def command_of(ranks: int, pipelines: str | Sequence[str], flow: Flow) -> list[str]:
    """One pipeline for all ranks, or one for each, in which RANK stands for its number."""
    if isinstance(pipelines, str) and "RANK" not in pipelines:
        return ["mpirun", "-n", str(ranks), *launch_words(flow, pipelines)]
    command = ["mpirun"]
    for rank, pipeline in enumerate([pipelines] * ranks if isinstance(pipelines, str) else pipelines):
        command += ["-n", "1", *launch_words(flow, pipeline.replace("RANK", str(rank))), ":"]
    return command[:-1]


def run_job(flow: Flow, ranks: int, pipelines: str | Sequence[str], env: Environment = None) -> Result:
    return flow.command(command_of(ranks, pipelines, flow), env)


def succeed(flow: Flow, ranks: int, pipelines: str | Sequence[str], env: Environment = None) -> Result:
    result = run_job(flow, ranks, pipelines, env)
    assert result.status == 0, f"{pipelines}\n{result.stderr}"
    assert "ERROR" not in result.stderr, f"{pipelines}\n{result.stderr}"
    return result


def fail(flow: Flow, ranks: int, pipelines: str | Sequence[str]) -> Result:
    result = run_job(flow, ranks, pipelines)
    assert result.status != 0, f"it did not fail: {pipelines}\n{result.stderr}"
    return result


@contextmanager
def started(flow: Flow, ranks: int, pipelines: str | Sequence[str]) -> Iterator["subprocess.Popen[str]"]:
    """A job that is ended, if it has not ended, on leaving the block."""
    command = command_of(ranks, pipelines, flow)
    with subprocess.Popen(
        command, cwd=flow.folder, env=flow.environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True
    ) as launcher:
        try:
            yield launcher
        finally:
            launcher.terminate()
            try:
                launcher.communicate(timeout=flow.timeout)
            finally:
                launcher.kill()


def wait_until(flow: Flow, condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + flow.timeout
    while not condition():
        assert time.monotonic() < deadline, f"still waiting after {flow.timeout} s"
        time.sleep(0.05)


def run_application(flow: Flow, ranks: int, how: str, pipeline: str, env: Environment = None) -> Result:
    """tests/elements/mpi-application.c. With no ranks, there is no mpirun."""
    name = "flow-mpi-application"
    program = shutil.which(name, path=flow.environment["PATH"]) or str(ROOT / "build" / "tests" / "elements" / name)
    launcher = ["mpirun", "-n", str(ranks)] if ranks else []
    result = flow.command([*launcher, *flow.wrapper, program, how, pipeline], env)
    assert result.status == 0, result.stderr
    return result


def read(flow: Flow, name: str, types: Sequence[str]) -> Table:
    return from_csv((flow.folder / name).read_bytes().decode(), list(types))
