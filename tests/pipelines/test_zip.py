"""flowzip, against NumPy. Branches of a tee are merged for nothing, and others are lined up however they are cut."""

import numpy as np
import pytest

from tables import assert_table, from_csv
from tracer import trace

ROWS = 300
GENERATOR = np.random.default_rng(3)
X = GENERATOR.integers(-50, 50, ROWS)
WORD = GENERATOR.choice(["ash", "birch", "elm", "oak"], ROWS)
GAPPY = np.array([None if row % 7 == 0 else float("nan") if row % 11 == 0 else row / 4 for row in range(ROWS)])
COLUMNS = {"x": X, "word": WORD, "gappy": GAPPY}
KEPT = np.flatnonzero(X > 0)


def diamond(source, first, second, settings=""):
    return f"{source} ! tee name=t  t. ! {first} ! z.sink_0  t. ! {second} ! z.sink_1  flowzip name=z {settings}"


def sweep(axes, batch_rows=7):
    return f'flowsweepsrc axes="{axes}" batch-rows={batch_rows}'


@pytest.mark.parametrize(("left", "right"), [(1000, 1000), (1, 7), (64, 1), (7, 1000)])
def test_sources_that_are_cut_differently(flow, left, right):
    other = flow.source({"name": WORD[::-1], "y": GAPPY[::-1]}, name="other.csv")
    actual = flow.table(f"""{flow.source(COLUMNS)} batch-rows={left} ! z.
        {other} batch-rows={right} ! flowtestcut seed=1 ! z.  {sweep(f"i = range(5, {ROWS + 5})", 50)} ! z.
        flowzip name=z ! flowmap expr="at = row()" """)
    extra = {"name": WORD[::-1], "y": GAPPY[::-1], "i": range(5, ROWS + 5), "at": range(ROWS)}
    assert_table(actual, COLUMNS | extra)


def test_inputs_with_filters_of_their_own(flow):
    actual = flow.table(f"""{flow.source(COLUMNS)} batch-rows=33 ! flowfilter expr="x > 0" ! z.
        {sweep(f"i = range({3 * len(KEPT) + 50})")} ! flowfilter expr="i % 3 == 1 and i < {3 * len(KEPT)}" ! z.
        flowzip name=z ! flowmap expr="at = row()" keep="word, i, at" """)
    assert_table(actual, {"word": WORD[KEPT], "i": 3 * np.arange(len(KEPT)) + 1, "at": KEPT})


BRANCHES = {
    "no queues": ("identity", "identity"),
    "queues": ("queue", "queue"),
    "cuts": ("flowtestcut seed=1 ! queue", "flowtestcut seed=2"),
    "one stored": ("queue", "flowmap fuse=false ! queue"),
    "both stored": ("flowtestcut seed=3 ! flowmap fuse=false", "flowmap fuse=false"),
    "one on the host": ("queue", "flowmap device=cpu"),
    "the first on the host": ("flowmap device=cpu", "queue"),
    "one held until the end": ("queue", 'flowreduce broadcast=true expr="x = x + 0 * count()" ! queue'),
    "the first held, and no queues": ('flowreduce broadcast=true expr="x = x + 0 * count()"', "identity"),
    "strings coded anew": ("identity", 'flowmap expr="word = lower(upper(word))"'),
}


@pytest.mark.parametrize("branches", BRANCHES)
def test_a_diamond_keeps_shared_columns_once(flow, branches):
    first, second = BRANCHES[branches]
    source = f'{flow.source(COLUMNS)} batch-rows=7 ! flowfilter expr="x > least" params="least = 0"'
    pipeline = diamond(source, f'{first} ! flowmap expr="a = x * 2"', f'{second} ! flowmap expr="b = row() - x"')
    expected = {name: values[KEPT] for name, values in COLUMNS.items()} | {"a": 2 * X[KEPT], "b": KEPT - X[KEPT]}
    assert_table(flow.table(pipeline), expected)


@pytest.mark.parametrize("kind", ["file", "sweep"])
def test_a_diamond_is_one_pass_for_each_buffer(flow, kind):
    x = X if kind == "file" else np.arange(-100, 200)
    source = f"{flow.source(COLUMNS)} batch-rows=100" if kind == "file" else sweep("x = range(-100, 200)", 100)
    pipeline = diamond(
        f'{source} ! flowfilter expr="x > least and rand(1) < 2" params="least = 0"',
        'queue ! flowmap name=a expr="a = x * x"',
        'queue ! flowmap name=b expr="b = x + row()"',
    )
    seen = trace(flow, f'{pipeline} ! flowreduce expr="total = sum(a - b)" ! flowcsvenc ! fdsink')
    assert_table(from_csv(seen.stdout, ["i64"]), {"total": [(x * x - x - np.arange(ROWS))[x > 0].sum()]})
    assert seen.launches() == {"flowfilter0 ! a ! b ! z ! flowreduce0": 3}
    assert seen.total("element", "waits") == 0


def test_a_branch_that_was_moved_to_row_zero_is_still_merged(flow):
    source = f'{sweep("x = range(300)", 100)} ! flowfilter expr="x % 3 > 0"'
    pipeline = diamond(source, "identity", 'flowreduce broadcast=true expr="most = max(x)"')
    seen = trace(flow, f'{pipeline} ! flowreduce expr="total = sum(most - x)" ! flowcsvenc ! fdsink')
    assert seen.stdout.split() == ["total", str(sum(299 - x for x in range(300) if x % 3))]
    assert not [line for line in seen.lines["kernel"] if line["elements"].split(" ! ")[-1] == "z"]


@pytest.mark.parametrize("queue", ["identity", "queue max-size-buffers=2"])
def test_a_branch_that_is_silent_until_the_end_does_not_hang(flow, queue):
    pipeline = diamond(sweep("x = range(500)", 1), queue, f'{queue} ! flowreduce by="down = -x"')
    assert_table(flow.table(pipeline), {"x": range(500), "down": range(-499, 1)})


def test_prefixes(flow):
    pipeline = diamond(sweep("x = range(20)"), "identity", 'flowmap expr="x = -x"', 'prefixes="a_, b_"')
    assert_table(flow.table(pipeline), {"a_x": range(20), "b_x": range(0, -20, -1)})
    assert list(flow.table(pipeline.replace("a_, b_", ", old "))) == ["x", "oldx"]


@pytest.mark.parametrize("pads", [(0, 1), (1, 0)])
def test_the_shortest_ends_an_endless_input(flow, pads):
    actual = flow.table(f"""{sweep("x = range(1e15)")} ! z.sink_{pads[0]}
        {sweep("y = range(30)", 4)} ! z.sink_{pads[1]}  flowzip name=z length=shortest ! flowmap keep="x, y" """)
    assert_table(actual, {"x": range(30), "y": range(30)})


def test_the_shortest_does_not_cut_other_branches_short(flow):
    actual = flow.table(f"""{sweep("y = range(3)")} ! z.sink_0  flowzip name=z length=shortest ! fakesink async=false
        {sweep("x = range(500)")} ! tee name=t  t. ! queue ! z.sink_1  t. ! queue ! flowreduce expr="n = count()" """)
    assert_table(actual, {"n": [500]})


def test_empty_inputs(flow):
    nothing = f'{sweep("y = range(9)")} ! flowfilter expr="y > 9"'
    assert_table(flow.table(f"{sweep('x = range(0)')} ! z. {nothing} ! z. flowzip name=z"), {"x": [], "y": []})
    pipeline = f"{sweep('x = range(9)')} ! z. {nothing} ! z. flowzip name=z length=shortest"
    assert_table(flow.table(pipeline), {"x": [], "y": []})


@pytest.mark.parametrize(
    ("second", "words"),
    [
        ('flowmap expr="x = row() == 123 ? x + 1 : x"', "'x', whose values differ at row 123"),
        ('flowmap expr="gappy = coalesce(gappy, 0)"', "'gappy', whose values differ at row 0"),
        ('flowmap expr="word = upper(word)"', "'word', whose values differ at row 0"),
        ('flowmap expr="x = f64(x)"', "'x', as i64 and as f64"),
        ('flowfilter expr="row() < 299"', "'sink_0' has more rows than 'sink_1'"),
        ('flowfilter expr="row() > 0"', "whose values differ at row 0"),
    ],
)
def test_branches_that_disagree(flow, second, words):
    message = flow.error(
        diamond(f"{flow.source(COLUMNS)} batch-rows=50", "queue", f"queue ! {second}") + " ! flowprint"
    )
    assert message.startswith("z: ")
    assert words in message


def test_constants_that_disagree(flow):
    pipeline = diamond(sweep("x = range(5)"), 'flowmap expr="c = 1"', 'flowmap expr="c = 2"')
    assert "'c', whose values differ at row 0" in flow.error(f"{pipeline} ! flowprint")


X_AND_Y = f"{sweep('x = range(50)')} ! z.  {sweep('y = range(50)')} ! z.  flowzip name=z"
HOARD = diamond(sweep("x = range(1e4)"), "identity", 'flowreduce by="y = x"', "max-bytes=1e5")


@pytest.mark.parametrize(
    ("pipeline", "words"),
    [
        (X_AND_Y.replace("y =", "x =") + " ! flowprint", "'x', from different sources"),
        (X_AND_Y.replace("x = range(50)", "x = range(49)") + " ! flowprint", "'sink_1' has more rows than 'sink_0'"),
        (f"{X_AND_Y} length=longest ! flowprint", "equal or shortest, not 'longest'"),
        (f"{X_AND_Y} prefixes=a_ ! flowprint", "none for the pad 'sink_1'"),
        (f"{X_AND_Y} device=gpu ! flowprint", "gpu"),
        (f"{X_AND_Y} max-bytes=lots ! flowprint", "max-bytes must be a whole number"),
        (X_AND_Y, "nothing is linked to this element"),
        (f"{X_AND_Y} ! application/x-dataflow,schema=x:i64 ! flowprint", "do not accept"),
        (f"{HOARD} ! flowprint", "wait on the pad 'sink_0' for those of 'sink_1'"),
        (f"{sweep('x = range(5)')} ! z. fakesrc num-buffers=2 sizetype=fixed ! z. flowzip name=z ! flowprint", "bytes"),
    ],
)
def test_bad_pipelines(cpu, pipeline, words):
    message = cpu.error(pipeline)
    assert message.startswith("z: ")
    assert words in message


def test_an_error_downstream_is_the_only_one(cpu):
    assert cpu.error(f'{X_AND_Y} ! flowmap name=m expr="w = v" ! flowprint').startswith("m: ")
