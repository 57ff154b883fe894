"""Makes calls to CUDA fail on the emulator, and checks what a pipeline then does."""

import itertools
import re

from harness import Flow, Result
from tracer import logged_calls

Calls = list[tuple[str, bool]]

FILE = "city,fare\nOslo,10\nBergen,\nOslo,2.5\nBodø,7\n"
SOURCE = "flowfilesrc location=fares.csv batch-rows=2"
SINK = "flowfilesink location=result.csv"

# The product has no way round these. A device that fails to start in the background is tried once more.
ALLOCATIONS_AND_LAUNCHES = {
    "cuMemAllocFromPoolAsync",
    "cuMemHostAlloc",
    "cuEventCreate",
    "cuStreamCreate",
    "cuModuleLoadData",
    "nvrtcCompileProgram",
    "cuLaunchKernelEx",
    "flow_radix_sort",
}


def run_logged(emulator: Flow, pipeline: str, **settings: int) -> tuple[Result, Calls]:
    emulator.write("fares.csv", FILE)
    (emulator.folder / "result.csv").unlink(missing_ok=True)
    # With no cache of kernels, every run makes the same calls.
    env = {"XDG_CACHE_HOME": str(emulator.folder / "fares.csv"), "FLOW_EMULATOR_LOG": "1"}
    result = emulator.run(pipeline, env | {f"FLOW_EMULATOR_{name}": str(value) for name, value in settings.items()})
    return result, logged_calls(result)


def check_outcome(emulator: Flow, result: Result, calls: Calls, expected: str) -> bool:
    """One error and no file, or else the right file. Returns whether it was an error."""
    errors, written = result.messages("ERROR"), emulator.folder / "result.csv"
    failed = [name for name, fails in calls if fails]
    story = f"after {failed[:3]}: {errors}"
    if result.status == 0:
        assert not errors, story
        assert not ALLOCATIONS_AND_LAUNCHES.intersection(failed), story
        assert written.read_text() == expected, story
        return False
    assert len(errors) == 1, story
    assert re.match(r"flow\w+: .*(CUDA failed|Out of GPU memory|could not be compiled)", errors[0]), story
    assert not written.exists() or written.read_text() == expected, story
    assert not list(emulator.folder.glob(".*")), story
    return True


def check_every_call(emulator: Flow, pipeline: str, expected: str, way: str) -> None:
    """`way` is FAIL_AT or CRASH_AT."""
    n_errors = 0
    for number in itertools.count(1):
        result, calls = run_logged(emulator, pipeline, **{way: number})
        n_errors += check_outcome(emulator, result, calls, expected)
        if len(calls) < number:
            break
    assert result.status == 0, result.stderr
    assert n_errors >= sum(call in ALLOCATIONS_AND_LAUNCHES for call, _ in calls) > 10, (n_errors, calls)
