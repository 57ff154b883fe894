"""The environments in which tests use the builds with sanitisers."""

import ctypes
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import stock_plugins
from devices import ROOT

PROGRAMS = ["tests/benchmarks", "pipelines/embedding", "tests/elements"]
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
THREAD_OPTIONS = [
    EXIT,
    "allocator_may_return_null=1",
    "ignore_noninstrumented_modules=1",  # it sees neither the libraries' own locks nor the emulator's fibres
    "detect_deadlocks=0",  # nor enough locks to judge their order
    "report_thread_leaks=0",  # pools of threads last as long as the process
    "report_signal_unsafe=0",  # gst-launch-1.0's handlers
]
ADDR_NO_RANDOMIZE = 0x40000


def find_runtime(build: Path) -> str:
    """With C++'s library, without which at the start the sanitiser dies of the first exception, as Parquet throws."""
    linked = subprocess.check_output(["ldd", build / "plugins" / "libgstdataflow.so"], text=True)
    return str(re.findall(r"lib[at]san\S* => (\S+)", linked)[0]) + ":libstdc++.so.6"


def write_shims(folder: Path, libraries: str) -> None:
    """GStreamer's programs must load the sanitiser first. Shells, Python and gst-inspect-1.0 leak by themselves."""
    for name, settings in [("gst-launch-1.0", []), ("gst-inspect-1.0", ["LSAN_OPTIONS=detect_leaks=0"])]:
        command = shlex.join(["env", f"LD_PRELOAD={libraries}", *settings, str(shutil.which(name))])
        (folder / name).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        (folder / name).chmod(0o755)


def link_plugins(build: Path, folder: Path) -> None:
    """Those that every process loads go in `core`, and those that only some tests need in the other folders."""
    stock_plugins.link(stock_plugins.CORE, folder / "core")
    stock_plugins.link(set(stock_plugins.MEDIA) - {"nvcodec"}, folder / "media")
    (folder / "arrow").mkdir()
    (folder / "mpi").mkdir()
    places = {"plugins": "core", "arrow": "arrow", "mpi": "mpi"}
    for plugin in (build / "plugins").rglob("libgst*.so"):
        (folder / places.get(plugin.parent.name, "media") / plugin.name).symlink_to(plugin)


def prepare(build: Path, folder: Path, preloaded: list[str]) -> dict[str, str]:
    """`folder` is for files that must last while the tests run."""
    write_shims(folder, ":".join([find_runtime(build), *preloaded]))
    link_plugins(build, folder)
    (folder / "not-a-folder").touch()  # GStreamer changes its mode, so /dev/null will not do
    return {
        "PATH": os.pathsep.join([str(folder), *(str(build / name) for name in PROGRAMS), os.environ["PATH"]]),
        "GST_PLUGIN_PATH": str(build / "tests" / "elements"),
        # With no registry every process loads tests/elements/tracer-keeper.c, and every other plugin, so there are few.
        "GST_PLUGIN_SYSTEM_PATH": str(folder / "core"),
        "FLOW_TEST_MEDIA_PLUGINS": str(folder / "media"),
        "FLOW_TEST_ARROW_PLUGIN": str(folder / "arrow"),
        "FLOW_TEST_MPI_PLUGIN": str(folder / "mpi"),
        "GST_REGISTRY": str(folder / "not-a-folder" / "registry.bin"),
        "GST_REGISTRY_FORK": "no",
        "FLOW_TEST_SANITIZED": "1",
        "G_SLICE": "always-malloc",
    }


def for_memory(folder: Path) -> tuple[Path, dict[str, str]]:
    """The build with AddressSanitizer and UBSan, and its environment, which adds GStreamer's leak tracer."""
    build = ROOT / "build" / "sanitized"
    (folder / "leaks").write_text("".join(f"leak:{name}\n" for name in LEAKY))
    return build, prepare(build, folder, []) | {
        "GST_TRACERS": "leaks",
        "ASAN_OPTIONS": ":".join([*ADDRESS_OPTIONS, os.environ.get("ASAN_OPTIONS", "")]),
        "LSAN_OPTIONS": f"suppressions={folder / 'leaks'}:print_suppressions=0",
        "UBSAN_OPTIONS": f"{EXIT}:halt_on_error=1:print_stacktrace=1",
    }


def for_threads(folder: Path) -> tuple[Path, dict[str, str]]:
    """The build with ThreadSanitizer, and its environment. Programs that this process starts get fixed addresses."""
    build = ROOT / "build" / "threads"
    annotations = str(build / "tests" / "elements" / "thread-annotations.preload")
    # GCC 12's sanitiser cannot start if the kernel has chosen addresses from as wide a range as recent ones do.
    ctypes.CDLL(None).personality(ADDR_NO_RANDOMIZE)
    return build, prepare(build, folder, [annotations]) | {
        "LD_PRELOAD": annotations,
        "GST_FLOW_THREADS": os.environ.get("GST_FLOW_THREADS", "4"),
        "GST_CHECKS_IGNORE": "more_than_four_billion_rows,each_instruction_set_*",  # they would take many minutes
        "TSAN_OPTIONS": ":".join([*THREAD_OPTIONS, os.environ.get("TSAN_OPTIONS", "")]),
    }
