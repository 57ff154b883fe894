"""Machines that the emulator can be: with two GPUs, an older one, or a large one."""

import numpy as np
import pytest

from tables import assert_table, from_csv
from tracer import trace


def test_rows_move_between_gpus(emulator):
    source = emulator.source({"key": ["a", "b", None, "a"] * 50, "x": [1, None, 3, 4] * 50})
    seen = trace(
        emulator,
        f"""{source} batch-rows=30 device=cuda:0 ! flowmap expr="y = 2 * x"
        ! flowfilter expr="row() >= 8" device=cuda:1 fuse=false
        ! flowreduce by=key expr="total = sum(y), at = last(row())" device=cuda:0 ! flowcsvenc ! fdsink""",
    )
    expected = {"key": ["a", "b", None], "total": [480, None, 288], "at": [199, 197, 198]}
    assert_table(from_csv(seen.stdout, ["string", "i64", "i64"]), expected)
    assert {line["device"] for line in seen.lines["kernel"] if line["name"] == "compact"} == {"cuda:1"}


def test_a_gpu_on_which_launches_cannot_overlap(emulator):
    actual = emulator.table(
        'flowsweepsrc axes="i = range(9000)" batch-rows=1000 device=cuda:1 ! flowreduce expr=sum(i)'
    )
    assert actual.rows() == [(sum(range(9000)),)]


@pytest.mark.parametrize("seed", range(2))
def test_a_compaction_looks_back_past_a_whole_warp_of_tiles(emulator, seed):
    """A hundred blocks run at once, so that a tile's 32 nearest may all be waiting."""
    env = {"FLOW_EMULATOR_MULTIPROCESSORS": "25", "FLOW_EMULATOR_SEED": str(seed)}
    actual = emulator.table(
        """flowsweepsrc axes="i = range(780000)" batch-rows=130000 ! flowfilter expr="i * i % 1009 < 5" """, env
    )
    i = np.arange(780_000)
    assert_table(actual, {"i": i[i * i % 1009 < 5]})
