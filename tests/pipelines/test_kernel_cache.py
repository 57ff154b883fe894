"""Compiled kernels on disk: private to their user, bounded, and never the cause of a failure."""

import os
import re
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tracer import trace

PIPELINE = 'flowsweepsrc axes="i = range(1000)" ! flowreduce expr="total = sum(i * i)" ! flowcsvenc ! fdsink'
PRINTED = ["total", str(sum(i * i for i in range(1000)))]
MEBIBYTE = 1 << 20
NOBODY = 65534

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file to another user")


def compiled_and_loaded(flow, **env):
    seen = trace(flow, PIPELINE, **{"XDG_CACHE_HOME": str(flow.folder / "cache"), **env})
    assert seen.stdout.split() == PRINTED
    return seen.total("kernel", "compilations"), seen.total("kernel", "cache-loads")


def fill(flow):
    """The cache's folder and its entries, after a first run."""
    compiled, loaded = compiled_and_loaded(flow)
    folder = flow.folder / "cache" / "gst-dataflow"
    entries = sorted(folder.iterdir())
    assert (compiled, loaded) == (len(entries), 0)
    assert entries
    return folder, entries


def add_file(path, size, age):
    with path.open("wb") as file:
        file.truncate(size)
    os.utime(path, (time.time() - age,) * 2)
    return path


def test_a_second_run_compiles_nothing(cuda):
    folder, entries = fill(cuda)
    assert compiled_and_loaded(cuda) == (0, len(entries))
    assert all(re.fullmatch(r"[0-9a-f]{64}\.kernel", entry.name) for entry in entries)
    assert [path.stat().st_mode & 0o077 for path in (folder, *entries)] == [0] * (1 + len(entries))


def flip_a_bit(entry):
    content = bytearray(entry.read_bytes())
    content[-900] ^= 1
    entry.write_bytes(content)


DAMAGE = {
    "emptied": lambda entry: os.truncate(entry, 0),
    "cut short": lambda entry: os.truncate(entry, entry.stat().st_size // 2),
    "one bit changed": flip_a_bit,
    "huge": lambda entry: os.truncate(entry, 1 << 40),
    "a folder": lambda entry: (entry.unlink(), entry.mkdir()),
    "a FIFO": lambda entry: (entry.unlink(), os.mkfifo(entry)),
    "open to its group": lambda entry: entry.chmod(0o620),
    "open to all": lambda entry: entry.chmod(0o602),
    "another user's": lambda entry: os.chown(entry, NOBODY, -1),
}


@pytest.mark.parametrize("damage", [pytest.param(name, marks=[needs_root] * ("user" in name)) for name in DAMAGE])
def test_a_bad_entry_is_rebuilt(cuda, damage):
    _, entries = fill(cuda)
    for entry in entries:
        DAMAGE[damage](entry)
    assert compiled_and_loaded(cuda) == (len(entries), 0)
    assert compiled_and_loaded(cuda) == (0, len(entries))


def test_a_link_in_an_entrys_place_is_not_followed(emulator):
    _, entries = fill(emulator)
    targets = [entry.rename(emulator.folder / entry.name) for entry in entries]
    for entry, target in zip(entries, targets, strict=True):
        entry.symlink_to(target)
        os.utime(target, (0, 0))
    assert compiled_and_loaded(emulator) == (len(entries), 0)
    assert [target.stat().st_mtime for target in targets] == [0] * len(entries)
    assert not any(entry.is_symlink() for entry in entries)


EXPOSURES = {
    "open to its group": lambda folder: folder.chmod(0o770),
    "open to all": lambda folder: folder.chmod(0o1707),
    "a link": lambda folder: folder.symlink_to(folder.rename(folder.with_name("elsewhere"))),
    "another user's": lambda folder: os.chown(folder, NOBODY, -1),
}


@pytest.mark.parametrize("exposure", [pytest.param(name, marks=[needs_root] * ("user" in name)) for name in EXPOSURES])
def test_a_folder_that_is_not_private_is_neither_read_nor_written(emulator, exposure):
    folder, entries = fill(emulator)
    EXPOSURES[exposure](folder)
    os.utime(folder, (0, 0))
    assert compiled_and_loaded(emulator) == (len(entries), 0)
    assert folder.stat().st_mtime == 0


@needs_root
def test_no_folder_is_made_in_another_users_home(emulator):
    home = emulator.folder / "home"
    home.mkdir()
    os.chown(home, NOBODY, -1)
    compiled_and_loaded(emulator, XDG_CACHE_HOME="", HOME=str(home), GST_REGISTRY=str(emulator.folder / "registry"))
    assert list(home.iterdir()) == []


def test_the_entries_that_were_used_last_stay(emulator):
    folder, (missing, *others) = fill(emulator)
    missing.unlink()
    old = [add_file(folder / f"{age:064x}.kernel", 50 * MEBIBYTE, age) for age in range(100, 900, 100)]
    add_file(folder / f"{1:064x}.kernel", 1 << 40, 0)
    add_file(folder / f"{2:064x}.kernel.abandoned", 10, 7200)
    kept = [add_file(folder / f"{3:064x}.kernel.unfinished", 10, 5), add_file(folder / "notes", 1 << 30, 7200)]
    assert compiled_and_loaded(emulator) == (1, len(others))
    assert set(folder.iterdir()) == {missing, *others, *old[:5], *kept}


def test_the_entries_are_bounded_in_number_and_loading_counts_as_use(emulator):
    folder, entries = fill(emulator)
    for entry in entries:
        os.utime(entry, (0, 0))
    for number in range(4200):
        add_file(folder / f"{number:064x}.kernel", 1, 100)
    assert compiled_and_loaded(emulator) == (0, len(entries))
    emulator.succeed('flowsweepsrc axes="i = range(5)" ! flowprint', {"XDG_CACHE_HOME": str(folder.parent)})
    assert len(list(folder.iterdir())) == 4096
    assert all(entry.exists() for entry in entries)


@pytest.mark.parametrize("options", ["ro", "size=4k"], ids=["read-only", "full"])
def test_a_disk_that_takes_nothing(emulator, options):
    _, entries = fill(emulator)
    script = f'mount -t tmpfs -o {options} none cache && "$@" && find cache -type f'
    mounted = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh"]
    trial = subprocess.run([*mounted, "true"], cwd=emulator.folder, capture_output=True, text=True, check=False)
    if trial.returncode != 0:
        pytest.skip(f"needs a mount namespace: {trial.stderr.strip()}")
    emulator.wrapper = mounted  # a file that was left behind would be printed
    assert compiled_and_loaded(emulator) == (len(entries), 0)


def test_no_place_for_a_cache(emulator):
    """Below a file, since permissions would not stop root; and with a limit on the size of files."""
    folder, entries = fill(emulator)
    assert compiled_and_loaded(emulator, XDG_CACHE_HOME=str(emulator.write("file", "") / "cache")) == (len(entries), 0)
    shutil.rmtree(folder)
    emulator.wrapper = ["prlimit", "--fsize=1000"]
    assert compiled_and_loaded(emulator) == (len(entries), 0)


def test_several_processes_at_once(cuda):
    with ThreadPoolExecutor(6) as pool:
        totals = {sum(counts) for counts in pool.map(compiled_and_loaded, [cuda] * 6)}
    count = len(list((cuda.folder / "cache" / "gst-dataflow").iterdir()))
    assert totals == {count}
    assert compiled_and_loaded(cuda) == (0, count)
