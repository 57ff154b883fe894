"""Measures the most memory that a command has resident."""

import sys
from collections.abc import Sequence

from harness import Environment, Flow

_MEASURE = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def measure_peak(flow: Flow, words: Sequence[str], env: Environment = None) -> tuple[str, int]:
    """What the command printed, and the peak of its largest process in KiB."""
    *lines, peak = flow.command([sys.executable, "-c", _MEASURE, *words], env).stdout.splitlines(keepends=True)
    return "".join(lines), int(peak)


def peak_memory(flow: Flow, pipeline: str, result: object, env: Environment = None) -> int:
    """In KiB, of a pipeline whose last value must be `result`. The sanitiser would otherwise keep what is freed."""
    options = ":".join(filter(None, [flow.environment.get("ASAN_OPTIONS"), "quarantine_size_mb=1"]))
    words = ["gst-launch-1.0", "-q", *pipeline.split(), "!", "flowprint"]
    printed, peak = measure_peak(flow, words, {"ASAN_OPTIONS": options, **(env or {})})
    assert printed.split()[-1] == str(result), printed
    return peak
