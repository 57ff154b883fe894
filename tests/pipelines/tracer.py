"""Reads what the flowstats tracer, and the emulator's log, print."""

import re
import shlex
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from harness import Flow, Result


@dataclass
class Trace:
    stdout: str
    lines: Mapping[str, list[dict[str, str]]]  # by kind: device, kernel or element

    def total(self, kind: str, field: str) -> int:
        return sum(int(line[field]) for line in self.lines[kind])

    def launches(self) -> dict[str, int]:
        """The launches before EOS, by the elements that are fused into them."""
        counts: dict[str, int] = defaultdict(int)
        for line in self.lines["kernel"]:
            counts[line["elements"]] += int(line["launches"])
        return {elements: count for elements, count in counts.items() if count}


def with_flowstats(flow: Flow) -> str:
    """A value for GST_TRACERS."""
    return ";".join(filter(None, ["flowstats", flow.environment.get("GST_TRACERS")]))


def trace(flow: Flow, pipeline: str, **env: str) -> Trace:
    return read_trace(flow.succeed(pipeline, {"GST_TRACERS": with_flowstats(flow), **env}))


def read_trace(result: Result) -> Trace:
    lines = defaultdict(list)
    for line in result.stderr.splitlines():
        if line.startswith("flowstats: "):
            kind, *fields = shlex.split(line)[1:]
            lines[kind].append(dict(field.split("=", 1) for field in fields))
    assert lines["kernel"], f"the tracer saw no kernel:\n{result.stderr}"
    return Trace(result.stdout, lines)


def logged_calls(result: Result) -> list[tuple[str, bool]]:
    """With FLOW_EMULATOR_LOG=1: the name of each call to CUDA, and whether it failed."""
    return [(name, bool(fails)) for name, fails in re.findall(r"emulator: call \d+ (\w+)( fails)?", result.stderr)]
