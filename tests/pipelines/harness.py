"""Runs pipeline strings through gst-launch-1.0, written as a user would type them in a shell."""

import os
import re
import shlex
import signal
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from tables import Columns, Table, from_csv, to_csv

Environment = Mapping[str, str] | None

_SANITIZER_LINE = re.compile(rb"^=========.*\n", re.MULTILINE)
_MESSAGE = r"^{}: from element \S*?([^:/\s]+): (.*?)\n(?=Additional debug info:|ERROR: |WARNING: |\Z)"
_ENCODER_CAPS = re.compile(r"<harness_encoder:sink> have event type caps event(.*)")
_TYPE_IN_SCHEMA = re.compile(r":(bool|[iuf]\d+|timestamp|string)(?=[,\"]|$)")


def ahead_in(variable: str, folder: Path) -> str:
    """A search path with this folder first. GStreamer itself may be in a prefix that only the rest names."""
    return os.pathsep.join(filter(None, [str(folder), os.environ.get(variable)]))


@dataclass
class Result:
    status: int
    stdout: str
    stderr: str

    def messages(self, kind: str) -> list[str]:
        """Each ERROR or WARNING on the bus, as `element: text`."""
        found = re.findall(_MESSAGE.format(kind), f"{self.stdout}\n{self.stderr}", re.MULTILINE | re.DOTALL)
        return [f"{element}: {text}" for element, text in found]


@dataclass
class Flow:
    """Runs pipelines on one device, in a folder of their own."""

    device: str
    folder: Path
    environment: Mapping[str, str]
    wrapper: Sequence[str]
    timeout: float

    @property
    def is_emulated(self) -> bool:
        return bool(self.environment["GST_FLOW_CUDA_STAND_IN"])

    def scaled(self, rows: int) -> int:
        """A size that is meant to be large for the device. The emulator's is about a 32nd of an H100."""
        return rows // 32 if self.is_emulated else rows

    def command(self, words: Sequence[str], env: Environment = None, stdin: bytes = b"") -> Result:
        """Runs any program in the pipelines' environment. A hang, a crash or a sanitizer's report fails the test."""
        with subprocess.Popen(
            words,
            cwd=self.folder,
            env={**self.environment, **(env or {})},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        ) as process:
            try:
                outputs = process.communicate(stdin, self.timeout)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                raise AssertionError(f"still running after {self.timeout} s: {shlex.join(words)}") from None
        report = b"".join(_SANITIZER_LINE.findall(b"\n".join(outputs))).decode(errors="replace")
        assert not re.search(r"ERROR SUMMARY: [1-9]", report), f"{shlex.join(words)}\n{report}"
        stdout, stderr = (_SANITIZER_LINE.sub(b"", output).decode(errors="replace") for output in outputs)
        assert process.returncode in (0, 1, 255), f"status {process.returncode}: {shlex.join(words)}\n{stderr}{report}"
        # GLib's warnings, among them the leak tracer's.
        assert "WARNING **" not in stderr, f"{shlex.join(words)}\n{stderr}"
        return Result(process.returncode, stdout, stderr)

    def run(self, pipeline: str, env: Environment = None, stdin: bytes = b"") -> Result:
        """Runs a pipeline, whether it succeeds or not. Line breaks in it count as spaces."""
        words = shlex.split(pipeline.replace("\n", " "))
        return self.command([*self.wrapper, "gst-launch-1.0", "--no-fault", "-q", *words], env, stdin)

    def succeed(self, pipeline: str, env: Environment = None, stdin: bytes = b"") -> Result:
        result = self.run(pipeline, env, stdin)
        assert result.status == 0, f"{pipeline}\n{result.stderr}"
        assert "ERROR" not in result.stderr, f"{pipeline}\n{result.stderr}"
        return result

    def text(self, pipeline: str, env: Environment = None, stdin: bytes = b"") -> str:
        """The standard output of a whole pipeline."""
        return self.succeed(pipeline, env, stdin).stdout

    def table(self, pipeline: str, env: Environment = None, stdin: bytes = b"") -> Table:
        """The rows and types that come out of a pipeline that has no sink yet."""
        sink = "flowcsvenc name=harness_encoder ! filesink location=harness-output.csv"
        # The types come from GStreamer's log, since a short pipeline can end before `-v` has printed its caps.
        log = {"GST_DEBUG": "GST_EVENT:DEBUG", "GST_DEBUG_FILE": "harness-events.log", "GST_DEBUG_NO_COLOR": "1"}
        self.succeed(f"{pipeline} ! {sink}", {**(env or {}), **log}, stdin)
        caps = _ENCODER_CAPS.findall((self.folder / "harness-events.log").read_text(errors="replace"))
        assert caps, f"no caps came out of {pipeline}"
        schema = re.sub(r"'[^']*'", "", caps[0].replace("\\", ""))
        return from_csv((self.folder / "harness-output.csv").read_bytes().decode(), _TYPE_IN_SCHEMA.findall(schema))

    def error(self, pipeline: str, env: Environment = None, stdin: bytes = b"") -> str:
        """The one error, as `element: text`, of a whole pipeline that must fail."""
        result = self.run(pipeline, env, stdin)
        assert result.status != 0, f"it did not fail: {pipeline}\n{result.stderr}"
        errors = result.messages("ERROR")
        assert len(errors) == 1, f"{len(errors)} errors from {pipeline}\n{result.stderr}"
        return errors[0]

    def warnings(self, pipeline: str) -> list[str]:
        """Those of a whole pipeline that must succeed, each as `element: text`. A quiet run shows none."""
        result = self.command(
            [*self.wrapper, "gst-launch-1.0", "--no-fault", *shlex.split(pipeline.replace("\n", " "))]
        )
        assert result.status == 0, f"{pipeline}\n{result.stderr}"
        return result.messages("WARNING")

    def write(self, name: str, content: str | bytes) -> Path:
        """Writes a file that pipelines can name by `name` alone."""
        path = self.folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def source(self, columns: Columns, types: Mapping[str, str] | None = None, name: str = "input.csv") -> str:
        """Writes a table and returns the element that reads it, to which more properties may be appended."""
        self.write(name, to_csv(columns, types or {}))
        overrides = ", ".join(f"{column}:{type_name}" for column, type_name in (types or {}).items())
        return f"flowfilesrc location={name}" + (f' types="{overrides}"' if overrides else "")
