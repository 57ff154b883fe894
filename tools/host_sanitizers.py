"""The environment in which tests use the build with AddressSanitizer and UBSan, and GStreamer's leak tracer."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import stock_plugins
from devices import ROOT

BUILD = ROOT / "build" / "sanitized"
PROGRAMS = [BUILD / "tests" / "benchmarks", BUILD / "pipelines" / "embedding", BUILD / "tests" / "elements"]
EXIT = "exitcode=98"  # a status that no test expects
ADDRESS_OPTIONS = [
    EXIT,
    "allocator_may_return_null=1",  # some tests ask for more memory than there is
    "intercept_tls_get_addr=0",  # GCC 12's guess at the thread-local storage of plugins crashes the search for leaks
]
LEAKY = [
    "libfontconfig.so",  # what it has read of its configuration
    *("ompi_mpi_init", "ompi_mpi_finalize", "libevent_core", "libpmix.so"),  # Open MPI's start, end and own threads
]


def find_runtime() -> str:
    """With C++'s library, without which at the start the sanitiser dies of the first exception, as Parquet throws."""
    linked = subprocess.check_output(["ldd", BUILD / "plugins" / "libgstdataflow.so"], text=True)
    return str(re.findall(r"libasan\S* => (\S+)", linked)[0]) + ":libstdc++.so.6"


def write_shims(folder: Path) -> None:
    """GStreamer's programs must load the sanitiser first. Shells, Python and gst-inspect-1.0 leak by themselves."""
    for name, settings in [("gst-launch-1.0", []), ("gst-inspect-1.0", ["LSAN_OPTIONS=detect_leaks=0"])]:
        command = shlex.join(["env", f"LD_PRELOAD={find_runtime()}", *settings, str(shutil.which(name))])
        (folder / name).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        (folder / name).chmod(0o755)


def link_plugins(folder: Path) -> None:
    """Those that every process loads go in `core`, and those that only some tests need in the other folders."""
    stock_plugins.link(stock_plugins.CORE, folder / "core")
    stock_plugins.link(set(stock_plugins.MEDIA) - {"nvcodec"}, folder / "media")
    (folder / "arrow").mkdir()
    (folder / "mpi").mkdir()
    places = {"plugins": "core", "arrow": "arrow", "mpi": "mpi"}
    for plugin in (BUILD / "plugins").rglob("libgst*.so"):
        (folder / places.get(plugin.parent.name, "media") / plugin.name).symlink_to(plugin)


def variables(folder: Path) -> dict[str, str]:
    """`folder` is for files that must last while the tests run."""
    write_shims(folder)
    link_plugins(folder)
    (folder / "leaks").write_text("".join(f"leak:{name}\n" for name in LEAKY))
    (folder / "not-a-folder").touch()  # GStreamer changes its mode, so /dev/null will not do
    return {
        "PATH": os.pathsep.join([str(folder), *map(str, PROGRAMS), os.environ["PATH"]]),
        "GST_PLUGIN_PATH": str(BUILD / "tests" / "elements"),
        # With no registry every process loads tests/elements/tracer-keeper.c, and every other plugin, so there are few.
        "GST_PLUGIN_SYSTEM_PATH": str(folder / "core"),
        "FLOW_TEST_MEDIA_PLUGINS": str(folder / "media"),
        "FLOW_TEST_ARROW_PLUGIN": str(folder / "arrow"),
        "FLOW_TEST_MPI_PLUGIN": str(folder / "mpi"),
        "GST_REGISTRY": str(folder / "not-a-folder" / "registry.bin"),
        "GST_REGISTRY_FORK": "no",
        "GST_TRACERS": "leaks",
        "FLOW_TEST_SANITIZED": "1",
        "G_SLICE": "always-malloc",
        "ASAN_OPTIONS": ":".join([*ADDRESS_OPTIONS, os.environ.get("ASAN_OPTIONS", "")]),
        "LSAN_OPTIONS": f"suppressions={folder / 'leaks'}:print_suppressions=0",
        "UBSAN_OPTIONS": f"{EXIT}:halt_on_error=1:print_stacktrace=1",
    }
