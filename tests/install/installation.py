"""Checks an installation as its user would meet it: installation.py PREFIX CHECKOUT [PLUGIN...]

The environment must let GStreamer, pkg-config, the loader and Python find it. It needs only Python's own modules.
"""

import csv
import os
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from math import isclose
from pathlib import Path

PYTHON_WITH_GI = "/usr/bin/python3"
PYTHON_PROGRAM = """
import gi
gi.require_versions({"Gst": "1.0", "GstDataflow": "1.0"})
from gi.repository import Gst, GstDataflow
Gst.init(None)
caps = GstDataflow.Wrapper.new("x:f64", "cpu").get_caps()
print(caps.to_string().split(",")[0])
"""


@dataclass
class Installation:
    prefix: Path
    environment: Mapping[str, str]
    scratch: Path

    @property
    def docs(self) -> Path:
        return self.prefix / "share" / "doc" / "gst-dataflow"

    @property
    def libdir(self) -> Path:
        (engine_folder,) = {
            path.resolve() for place in ("lib*", "lib/*") for path in self.prefix.glob(f"{place}/gst-dataflow-1.0")
        }
        return engine_folder.parent

    def files(self) -> list[Path]:
        """Ours alone, since the prefix may be /usr."""
        folders = [self.docs, self.libdir / "gst-dataflow-1.0"]
        folders += [self.prefix / "share/gst-dataflow", self.prefix / "include/gstreamer-1.0/gst/dataflow"]
        found = [path for folder in folders for path in folder.rglob("*")]
        for folder in [self.libdir, self.prefix / "share" / "gir-1.0"]:
            found += [*folder.glob("*[dD]ataflow*"), *folder.glob("*/*[dD]ataflow*")]
        return [path for path in set(found) if path.is_file()]

    def run(self, *words: str | Path, folder: Path | None = None) -> str:
        result = subprocess.run(
            words,
            cwd=folder or self.scratch,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=120,
            check=False,
        )
        assert result.returncode == 0, f"{words}\n{result.stdout}{result.stderr}"
        return result.stdout


def check_nothing_points_into(installed: Installation, checkout: Path) -> None:
    """Debugging information may name the sources, so of a binary only the search paths and constants are read."""
    for file in installed.files():
        content = file.read_bytes()
        if content.startswith(b"\x7fELF"):
            constants = ["--string-dump=.rodata"] if "dataflow" in file.name else []
            content = installed.run("readelf", "--dynamic", *constants, file).encode()
        assert os.fsencode(f"{checkout}/") not in content, f"{file} names {checkout}"


def check_plugins_load(installed: Installation, plugins: Iterable[str]) -> None:
    for name in plugins:
        file = re.findall(r"Filename +(.*)", installed.run("gst-inspect-1.0", name))[0]
        assert Path(file).resolve() == installed.libdir / "gstreamer-1.0" / f"libgst{name}.so", file


def check_trips_summary(installed: Installation, printed: str) -> None:
    with (installed.docs / "pipelines" / "trips.csv").open() as file:
        trips = [row for row in csv.DictReader(file) if float(row["distance"] or 0) > 0]
    header, *rows = (re.split(r"  +", line) for line in printed.splitlines())
    assert header == ["borough", "trips", "rate"], printed
    assert [row[0] for row in rows] == sorted({trip["borough"] for trip in trips}), printed
    for borough, count, rate in rows:
        own = [trip for trip in trips if trip["borough"] == borough]
        expected = statistics.mean(float(trip["fare"]) / float(trip["distance"]) for trip in own if trip["fare"])
        assert int(count) == len(own), printed
        assert isclose(float(rate), expected, rel_tol=1e-12), printed


def readme_pipeline(installed: Installation) -> str:
    return str(re.findall(r"```sh\n(gst-launch-1\.0 .*?)```", (installed.docs / "README.md").read_text(), re.DOTALL)[0])


def check_readme_pipeline(installed: Installation) -> None:
    check_trips_summary(installed, installed.run("sh", "-c", readme_pipeline(installed), folder=installed.docs))


def check_parquet(installed: Installation) -> None:
    trips = installed.docs / "pipelines" / "trips.csv"
    installed.run("gst-launch-1.0", "flowfilesrc", f"location={trips}", "!", "flowfilesink", "location=trips.parquet")
    pipeline = readme_pipeline(installed).replace("pipelines/trips.csv", "trips.parquet")
    check_trips_summary(installed, installed.run("sh", "-c", pipeline))


def check_exports(installed: Installation) -> None:
    header = (installed.prefix / "include/gstreamer-1.0/gst/dataflow/dataflow.h").read_text()
    declared = set(re.findall(r"\b(flow_\w+)\(", re.sub(r"/\*.*?\*/", "", header, flags=re.DOTALL)))
    listing = installed.run("nm", "-D", "--defined-only", installed.libdir / "libgstdataflow-1.0.so.0")
    # Those of kind A name versions.
    exported = set(re.findall(r"^\w+ [^A] (\w+)", listing, re.MULTILINE))
    assert "flow_wrapper_new" in exported
    assert exported == declared, exported ^ declared


def check_c_example(installed: Installation) -> None:
    flags = installed.run("pkg-config", "--cflags", "--libs", "gstreamer-dataflow-1.0", "gstreamer-app-1.0")
    installed.run("cc", installed.docs / "pipelines/embedding/stream.c", "-o", "stream", *shlex.split(flags))
    printed = installed.run("./stream", 'flowmap expr="y = x * 2" ! flowreduce expr="n = count(), y = sum(y)"', "1000")
    assert printed == f"n,y\n1000,{2 * sum(range(1000))}\n", printed


def check_python(installed: Installation) -> None:
    printed = installed.run(PYTHON_WITH_GI, "-c", PYTHON_PROGRAM)
    assert printed == "application/x-dataflow\n", printed


def check(installed: Installation, checkout: Path, plugins: list[str]) -> None:
    """`plugins` are those that the build made, so that none is lost on the way."""
    check_nothing_points_into(installed, checkout)
    check_plugins_load(installed, plugins)
    check_readme_pipeline(installed)
    check_exports(installed)
    check_c_example(installed)
    check_python(installed)
    if "dataflowarrow" in plugins:
        check_parquet(installed)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        variables = {**os.environ, "GST_REGISTRY": f"{scratch}/registry.bin", "XDG_CACHE_HOME": scratch}
        check(Installation(Path(sys.argv[1]), variables, Path(scratch)), Path(sys.argv[2]), sys.argv[3:])
