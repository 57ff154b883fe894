"""Whatever holds rows gives an error before it reaches a control group's limit, at which Linux would kill the process.

The limit is only shown to the pipeline, in a mount namespace of its own. Nothing enforces it.
"""

import re
import subprocess
from pathlib import Path

import pytest

LIMIT = 1 << 30
ENDLESS = 'flowsweepsrc axes="i = range(1e15)"'
SHOW_FOLDER = ["unshare", "--map-root-user", "--mount", "sh", "-c", 'mount --bind "$0" /sys/fs/cgroup && exec "$@"']


@pytest.fixture
def contained(cpu):
    if "FLOW_TEST_SANITIZED" in cpu.environment:
        pytest.skip("the memory that AddressSanitizer takes would count towards the limit")
    folder = cpu.folder / "groups"
    (folder / "memory").mkdir(parents=True)
    is_version_1 = re.search(r"[:,]memory[:,]", Path("/proc/self/cgroup").read_text())
    (folder / ("memory/memory.limit_in_bytes" if is_version_1 else "memory.max")).write_text(f"{LIMIT}\n")
    trial = subprocess.run([*SHOW_FOLDER, folder, "true"], capture_output=True, text=True, check=False)
    if trial.returncode != 0:
        pytest.skip(f"needs a mount namespace: {trial.stderr.strip()}")
    # If the limit were overlooked, this would give another error, long before the host's memory is full.
    cpu.wrapper = [*SHOW_FOLDER, str(folder), "prlimit", f"--as={4 * LIMIT}"]
    cpu.environment = {**cpu.environment, "GST_FLOW_THREADS": "2"}
    return cpu


@pytest.mark.parametrize(
    ("rest", "pattern"),
    [
        ("flowsort expr=-i", r"Out of memory: sorting the first \d{7,8} rows"),
        ('flowreduce expr="median(i)"', r"flowreduce0: .* its limit of 536.9.MB"),
        ("flowreduce by=i", r"flowreduce0: (.* its limit of 536.9.MB|Out of host memory)"),
        ('flowgmm columns="x = rand(1)" components=2', r"flowgmm0: .* its limit of 536.9.MB"),
        ('j.table flowsweepsrc axes="i = range(3)" ! flowjoin name=j on=i', r"'table' take more than 536.9.MB"),
    ],
    ids=["sort", "median", "keys", "mixture", "join"],
)
def test_rows_that_outgrow_the_limit(contained, rest, pattern):
    assert re.search(pattern, contained.error(f"{ENDLESS} ! {rest} ! fakesink"))


def test_rows_that_fit(contained):
    pipeline = 'flowsweepsrc axes="i = range(1e7)" ! flowsort expr=-i ! flowreduce expr="a = first(i), b = median(i)"'
    assert contained.text(f"{pipeline} ! flowcsvenc ! fdsink") == "a,b\n9999999,4999999.5\n"
