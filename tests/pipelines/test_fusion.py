"""Fusion is real, as the tracer shows, and invisible, as are the cuts between buffers."""

import numpy as np
import pytest

from tables import assert_table, from_csv
from tracer import trace

ROWS = 5000
STEPS = ['flowmap expr="z = 2.5 * x - y"', 'flowmap expr="w = sqrt(abs(z)) * 0.5 + 1"', 'flowfilter expr="w > 1.5"']
GENERATOR = np.random.default_rng(0)
X, Y = GENERATOR.random((2, ROWS), np.float32)
KEY = GENERATOR.choice(["ash", "birch", "elm", "oak"], ROWS)
W = np.sqrt(np.abs(2.5 * X - Y)) * 0.5 + 1
KEPT = np.flatnonzero(W > 1.5)


def chain(flow, batch_rows, fuse=(True, True, True), link="!"):
    source = flow.source({"key": KEY, "x": X, "y": Y}, {"x": "f32", "y": "f32"})
    steps = [f"{step} fuse={str(is_fused).lower()}" for step, is_fused in zip(STEPS, fuse, strict=True)]
    return f" {link} ".join([f"{source} batch-rows={batch_rows}", *steps, ""])


def trace_chain(flow, **settings):
    seen = trace(
        flow, chain(flow, 1000, **settings) + 'flowreduce expr="n = count(), w = sum(w)" ! flowcsvenc ! fdsink'
    )
    expected = {"n": [len(KEPT)], "w": [W[KEPT].sum(dtype=np.float64)]}
    assert_table(from_csv(seen.stdout, ["i64", "f64"]), expected, rtol=1e-6)
    assert all(line["device"].startswith(flow.device) for line in seen.lines["kernel"] if line["launches"] != "0")
    assert seen.total("element", "downloaded-bytes") == 0
    assert seen.total("element", "downloaded-bytes-at-eos") < 1000
    return seen


@pytest.mark.parametrize("link", ["!", "! queue !"])
def test_a_chain_is_one_pass_for_each_buffer(flow, link):
    seen = trace_chain(flow, link=link)
    assert seen.launches() == {"flowmap0 ! flowmap1 ! flowfilter0 ! flowreduce0": 5}
    assert seen.total("element", "waits") == 0


def test_unfused_elements_each_run_a_kernel_on_the_device(flow):
    seen = trace_chain(flow, fuse=(False, False, False))
    assert seen.launches() == dict.fromkeys(["flowmap0", "flowmap1", "flowfilter0", "flowreduce0"], 5)


def test_work_that_nothing_reads_is_not_done(flow):
    seen = trace(flow, chain(flow, 1000) + 'tee name=t ! queue ! fakesink t. ! flowreduce expr="count()" ! flowprint')
    assert list(seen.launches().values()) == [5]


ARRANGEMENTS = {
    "whole": (10**6, (True, True, True), "!"),
    "tiny batches": (7, (True, True, True), "!"),
    "unfused": (1024, (False, False, False), "!"),
    "partly fused, with queues": (999, (False, True, True), "! queue !"),
    "stored after the filter, with queues": (65, (True, True, False), "! queue !"),
}


@pytest.mark.parametrize("arrangement", ARRANGEMENTS)
def test_rows_do_not_depend_on_cuts_or_fusion(flow, arrangement):
    actual = flow.table(chain(flow, *ARRANGEMENTS[arrangement]) + 'flowmap expr="at = row()" keep="at, key, w"')
    assert_table(actual, {"at": KEPT, "key": KEY[KEPT], "w": W[KEPT]})


@pytest.mark.parametrize("arrangement", ARRANGEMENTS)
def test_groups_do_not_depend_on_cuts_or_fusion(flow, arrangement):
    reduce = 'flowreduce by=key expr="n = count(), mean = avg(f64(w)), at = max_by(row(), w), z = last(x)"'
    groups = [KEPT[KEY[KEPT] == key] for key in np.unique(KEY)]
    expected = {
        "key": np.unique(KEY),
        "n": map(len, groups),
        "mean": [W[rows].mean(dtype=np.float64) for rows in groups],
        "at": [rows[W[rows].argmax()] for rows in groups],
        "z": [X[rows[-1]] for rows in groups],
    }
    assert_table(flow.table(chain(flow, *ARRANGEMENTS[arrangement]) + reduce), expected, rtol=1e-14)


@pytest.mark.parametrize("devices", ["", "device=cpu"], ids=["in place", "through the host"])
@pytest.mark.parametrize("batch_rows", [10**6, 30_011])
def test_row_numbers_survive_filters_and_stores(flow, batch_rows, devices):
    actual = flow.table(f"""flowsweepsrc axes="i = range(200000)" batch-rows={batch_rows}
        ! flowmap expr="early = rand(5)" ! flowfilter expr="i % 3 != 0" fuse=false
        ! flowfilter expr="i % 1000 < 700 and i // 20000 != 4" fuse=false {devices}
        ! flowfilter expr="row() % 11 == 0" device={flow.device} fuse=false ! flowfilter expr="i % 2 == 0"
        ! flowmap expr="at = row(), same = early == rand(5)" keep="i, at, same" """)
    i = np.arange(200_000)
    i = i[(i % 3 != 0) & (i % 1000 < 700) & (i // 20000 != 4) & (i % 22 == 0)]
    assert_table(actual, {"i": i, "at": i, "same": [True] * len(i)})


def test_a_reduction_numbers_its_rows_anew(flow):
    actual = flow.table("""flowsweepsrc axes="i = range(100)" ! flowfilter expr="i >= 50" ! flowreduce by="k = -i // 20"
        ! flowmap expr="at = row()" """)
    assert_table(actual, {"k": [-5, -4, -3], "at": [0, 1, 2]})


def test_branches_of_a_tee(flow):
    actual = flow.table(f"""{chain(flow, 500)} tee name=t
        t. ! queue ! flowreduce expr="n = count()" ! flowfilesink location=count.csv
        t. ! queue ! flowfilter expr="key == 'oak'" ! flowmap keep=w""")
    assert_table(actual, {"w": W[KEPT[KEY[KEPT] == "oak"]]})
    assert (flow.folder / "count.csv").read_text().split() == ["n", str(len(KEPT))]
