"""flowframe, neighbours, per=frame and across=frames, against NumPy, SciPy and DuckDB."""

import numpy as np
import pytest
from scipy.signal import lfilter

from framed import flat, framing
from tables import assert_table
from tracer import trace

CUTS = ["", "batch-rows=7", "! flowtestcut seed=3"]


def frames(count, height, width, seed=0):
    return np.random.default_rng(seed).integers(-50, 50, (count, height, width))


def near(a, dx, dy):
    """Edges clamp."""
    frame, y, x = np.indices(a.shape)
    return a[frame, np.clip(y + dy, 0, a.shape[1] - 1), np.clip(x + dx, 0, a.shape[2] - 1)]


@pytest.mark.parametrize("cut", [*CUTS, "batch-rows=1"])
def test_positions_and_row_numbers(flow, cut):
    kept = np.array([row for row in range(45) if row % 3])
    frame, py, px = np.indices((2, 3, 5))
    source = flow.source({"px": [f"n{row}" for row in range(45)], "name": [f"n{row}" for row in range(45)]})
    actual = flow.table(
        f"""{source} {cut} ! flowfilter expr="row() % 3 != 0" ! flowframe width=5 height=3
        ! flowmap expr="r = row(), size = 100 * width() + height()" """
    )
    names = [f"n{row}" for row in kept]
    assert_table(actual, flat(px=px, name=names, py=py, frame=frame, r=kept, size=[503] * 30))


def test_no_rows_and_frames_of_one_row(flow):
    steps = 'flowframe width=1 ! flowmap expr="b = a[1, -1]" keep=b ! flowreduce expr="b = sum(b)"'
    assert_table(flow.table(f'flowsweepsrc axes="a = range(0)" ! {steps}'), {"frame": [], "b": []})
    assert_table(flow.table(f'flowsweepsrc axes="a = range(5, 8)" ! {steps}'), {"frame": [0, 1, 2], "b": [5, 6, 7]})


def test_frames_can_be_given_another_shape(flow):
    actual = flow.table(
        """flowsweepsrc axes="a = range(24)" ! flowframe width=2 height=2 ! flowframe width=4 height=3
        ! flowreduce by=py expr="total = sum(a)" """
    )
    assert actual["total"] == np.arange(24).reshape(6, 4).sum(1).tolist()


def test_part_of_a_frame_at_the_end_is_an_error_after_the_whole_ones(flow):
    result = flow.run('flowsweepsrc axes="a = range(8)" ! flowframe width=3 height=2 ! flowmap keep=a ! flowprint')
    assert result.stdout.split() == ["a", *"012345"]
    (error,) = result.messages("ERROR")
    assert error.startswith("flowframe0: ")
    assert "after 2 of the 6 rows of a frame" in error


@pytest.mark.parametrize("shape", [(3, 4, 5), (2, 1, 70), (1, 3, 1100), (2, 9, 1)])
def test_neighbours(flow, shape):
    a, d = frames(*shape), frames(*shape, seed=1) // 20
    source = flow.source(flat(a=a, d=d), {"a": "i16"})
    actual = flow.table(
        f"""{source} ! {framing(a)} ! flowtestcut seed=1 ! flowmap expr="twice = 2 * a + px" ! flowmap params="k = -2"
        expr="l = a[-1, 0], dr = a[1, 2], same = a[0, 0], far = a[5000, -1e3], long = a[-1050, 0], dyn = a[d, -d],
        par = a[k, 1], deferred = twice[2, -1], huge = a[~u64(0), 0], nested = a[d[1, 0], 0]"
        keep="l, dr, same, far, long, dyn, par, deferred, huge, nested" """
    )
    expected = flat(
        l=near(a, -1, 0),
        dr=near(a, 1, 2),
        same=a,
        far=near(a, 5000, -1000),
        long=near(a, -1050, 0),
        dyn=near(a, d, -d),
        par=near(a, -2, 1),
        deferred=near(2 * a + np.indices(shape)[2], 2, -1),
        huge=near(a, 5000, 0),
        nested=near(a, near(d, 1, 0), 0),
    )
    assert_table(actual, expected)
    assert actual.types["l"] == "i16"


def test_neighbours_of_strings_and_nulls(flow):
    source = flow.source({"s": ["a", None, "c", "d"], "d": [1, 1, None, -1]})
    actual = flow.table(f"""{source} batch-rows=3 ! flowframe width=4 ! flowmap keep="n, o"
        expr="n = upper(s[1, 0]), o = s[d, 0]" """)
    assert_table(actual, {"n": [None, "C", "D", "D"], "o": [None, "c", None, "c"]})


def cross(a):
    return near(a, -1, 0) + near(a, 1, 0) + near(a, 0, -1) + near(a, 0, 1) - a


@pytest.mark.parametrize("between", [", ", '" ! flowmap expr="'], ids=["items", "elements"])
def test_neighbours_of_neighbours_do_not_multiply(flow, between):
    a = expected = frames(2, 6, 7)
    for _ in range(12):
        expected = cross(expected)
    steps = between.join(["a = a[-1, 0] + a[1, 0] + a[0, -1] + a[0, 1] - a"] * 12)
    pipeline = f'{flow.source(flat(a=a))} ! {framing(a)} ! flowmap expr="{steps}" keep=a'
    assert_table(flow.table(pipeline), flat(a=expected))


def test_an_unnamed_item_can_be_kept_after_neighbours_of_items(flow):
    actual = flow.table(
        """flowsweepsrc axes="a = range(3)" ! flowframe width=3
        ! flowmap expr="a + 1, b = -a, c = b[1, 0]" keep="a + 1, c" """
    )
    assert_table(actual, {"a + 1": [1, 2, 3], "c": [-1, -2, -2]})


def test_a_filter_reads_neighbours(flow):
    a = frames(2, 5, 6)
    actual = flow.table(f'{flow.source(flat(a=a))} ! {framing(a)} ! flowfilter expr="a > max(a[-1, 0], a[1, 0])"')
    frame, py, px = np.nonzero(a > np.maximum(near(a, -1, 0), near(a, 1, 0)))
    assert_table(actual, {"a": a[frame, py, px], "px": px, "py": py, "frame": frame})


def test_maps_before_and_after_neighbours_are_one_kernel(flow):
    seen = trace(
        flow,
        """flowsweepsrc axes="i = range(60)" batch-rows=20 ! flowmap expr="a = i * i" fuse=false
        ! flowframe width=5 height=4 ! flowmap expr="b = 2 * a" ! flowmap expr="c = b[1, 0] - b[0, 1]"
        ! flowreduce per=stream expr="sum(c)" ! flowcsvenc ! fdsink""",
    )
    b = 2 * np.arange(60).reshape(3, 4, 5) ** 2
    assert seen.stdout.split()[1] == str((near(b, 1, 0) - near(b, 0, 1)).sum())
    assert seen.launches() == {"flowmap0": 3, "flowframe0 ! flowmap1 ! flowmap2 ! flowreduce0": 3}


@pytest.mark.parametrize("cut", CUTS)
def test_each_frame_by_itself(flow, sql, cut):
    a = frames(4, 3, 4)
    frame, py, px = np.indices(a.shape)
    keys = np.array(["x", "y", "z"])[a % 3]
    flow.source(flat(a=a, key=keys, frame=frame, py=py, i=np.arange(a.size)), name="oracle.csv")
    source = f"{flow.source(flat(a=a, key=keys))} {cut} ! {framing(a)}"

    def check(steps, query):
        assert_table(flow.table(f"{source} ! {steps}"), sql(query.replace("FROM t", "FROM 'oracle.csv'")))

    check(
        'flowreduce expr="s = sum(a), next = frame + 1" ! flowmap expr="r = row()"',
        "SELECT frame, sum(a) AS s, frame + 1 AS next, frame AS r FROM t GROUP BY frame ORDER BY frame",
    )
    for by in ("key", '"frame, key"'):
        check(
            f'flowreduce by={by} expr="s = sum(a)"',
            "SELECT frame, key, sum(a) AS s FROM t GROUP BY ALL ORDER BY ALL",
        )
    check('flowreduce per=stream expr="s = sum(a)"', "SELECT sum(a) AS s FROM t")
    check(
        'flowreduce by="line = py > 5" runs=true expr="s = sum(a)"',
        "SELECT frame, false AS line, sum(a) AS s FROM t GROUP BY frame ORDER BY frame",
    )
    check(
        """flowreduce broadcast=true expr="top = max(a)" ! flowreduce broadcast=true by=key expr="n = count()"
        ! flowscan expr="s = sum(a)" ! flowscan by=key expr="k = lag(a)" ! flowscan per=stream expr="w = sum(a)"
        ! flowmap keep="key, frame, top, n, s, k, w" """,
        """SELECT key, frame, max(a) OVER (PARTITION BY frame) AS top, count(*) OVER (PARTITION BY frame, key) AS n,
           sum(a) OVER (PARTITION BY frame ORDER BY i) AS s, lag(a) OVER (PARTITION BY frame, key ORDER BY i) AS k,
           sum(a) OVER (ORDER BY i) AS w FROM t ORDER BY i""",
    )
    smoothed = flow.table(f'{source} ! flowrecur init="s = 0" expr="s = 0.5 * s + a" ! flowmap expr="s = s[1, 0]"')
    expected = near(lfilter([1], [1, -0.5], a.reshape(4, -1)).reshape(a.shape), 1, 0)
    assert_table(smoothed, flat(a=a, key=keys, px=px, py=py, frame=frame, s=expected), rtol=1e-14)


def test_frames_are_counted_even_if_their_column_is_gone(flow):
    source = 'flowsweepsrc axes="a = range(6)" ! flowframe width=2 ! flowmap keep=a'
    assert_table(flow.table(f'{source} ! flowreduce expr="s = sum(a)"'), {"frame": [0, 1, 2], "s": [1, 5, 9]})
    assert_table(flow.table(f'{source} ! flowscan expr="a = sum(a)"'), {"a": [0, 1, 2, 5, 4, 9]})


def test_a_summary_reads_the_inputs_frame_column_and_its_size(flow):
    source = 'flowsweepsrc axes="a = range(12)" ! flowframe width=3 height=2 ! flowmap expr="frame = 100 + a"'
    actual = flow.table(f'{source} ! flowreduce expr="top = max(frame), per_line = sum(a) / height()"')
    assert_table(actual, {"frame": [0, 1], "top": [105, 111], "per_line": [7.5, 25.5]})


@pytest.mark.parametrize(("by", "passes"), [("", 2), ("by=px", 4)])
def test_histograms_of_many_bins_take_few_frames_at_once(cpu, by, passes):
    seen = trace(
        cpu,
        f"""flowsweepsrc axes="i = range(16)" ! flowframe width=2 ! flowhistogram {by} expr=i bins=1e6 min=0 max=16
        ! flowreduce expr="rows = sum(count)" ! flowcsvenc ! fdsink""",
    )
    assert seen.stdout.split() == ["rows", "16"]
    assert seen.launches()["flowreduce0"] >= passes


def test_many_small_frames_share_their_passes(flow):
    seen = trace(
        flow,
        """flowsweepsrc axes="a = range(40000)" ! flowframe width=2 height=2 ! flowreduce expr="s = sum(a)"
        ! flowreduce expr="n = count(), top = max(s)" ! flowcsvenc ! fdsink""",
    )
    assert seen.stdout.split()[1] == f"10000,{sum(range(39996, 40000))}"
    assert seen.total("kernel", "launches") < 10


@pytest.mark.parametrize("cut", CUTS)
def test_a_recurrence_across_frames(flow, cut):
    a = frames(5, 3, 4)
    actual = flow.table(
        f"""{flow.source(flat(a=a), {"a": "f32"})} {cut} ! {framing(a)} ! flowrecur across=frames
        init="fixed = px, m = a, s = 0" expr="moved = a - m, m = 0.5 * m + 0.5 * a, s = s + i64(a),
        s = s + s[1, 0] - fixed[0, 1], edge = moved[-1, 0] + a[0, 1]" """
    )
    frame, py, px = np.indices(a.shape)
    m, s, steps = a[:1], 0 * a[:1], []
    for now in a[:, None]:
        moved, m, s = now - m, 0.5 * m + 0.5 * now, s + now + near(s, 1, 0) - px[:1]
        steps.append((moved, m, s, near(moved, -1, 0) + near(now, 0, 1)))
    moved, m, s, edge = zip(*steps, strict=True)
    assert_table(actual, flat(a=a, px=px, py=py, frame=frame, moved=moved, m=m, s=s, edge=edge, fixed=px))
    assert (actual.types["m"], actual.types["s"]) == ("f32", "i64")


def test_states_across_frames_may_be_null_and_replace_columns(flow):
    source = flow.source({"a": [1, 2, None, 4, 5, 6], "s": list("uvwxyz")})
    actual = flow.table(
        f"""{source} ! flowframe width=2 ! flowrecur across=frames init="s = 0, last = null"
        expr="before = last, last = a, s = s + a" ! flowmap keep="s, before" """
    )
    assert_table(actual, {"s": [1, 2, None, 6, None, 12], "before": [None, None, 1, 2, None, 4]})


@pytest.mark.parametrize("seed", range(4))
def test_branches_of_cut_frames_meet_again(flow, seed):
    a = frames(3, 4, 5)
    actual = flow.table(
        f"""{flow.source(flat(a=a))} ! {framing(a)} ! tee name=t
        t. ! queue ! flowtestcut seed={seed} ! z.sink_0
        t. ! queue ! flowmap expr="b = a[1, 1]" keep=b ! flowtestcut seed={seed + 9} ! z.sink_1
        flowzip name=z ! flowmap expr="c = b[-1, 0] - a[0, 1]" keep=c"""
    )
    assert_table(actual, flat(c=near(near(a, 1, 1), -1, 0) - near(a, 0, 1)))


def test_life(flow):
    board = np.zeros((1, 12, 12), int)
    board[0, 1, 2] = board[0, 2, 3] = board[0, 3, 1:4] = 1
    around = " + ".join(f"alive[{x}, {y}]" for x in (-1, 0, 1) for y in (-1, 0, 1) if x or y)
    actual = flow.table(
        f"""{flow.source(flat(start=np.tile(board, (16, 1, 1))))} ! {framing(board)} ! flowrecur across=frames
        init="alive = start == 1" expr="n = {around}, alive = n == 3 or (alive and n == 2)"
        ! flowfilter expr="frame == 15" """
    )
    assert actual["alive"] == np.roll(board, (4, 4), (1, 2)).astype(bool).ravel().tolist()


FRAMED = "flowframe width=2 height=2 ! "
UNFRAMED = FRAMED + 'flowfilter expr="a > 0" ! '


@pytest.mark.parametrize(
    ("steps", "element", "message"),
    [
        ("flowframe", "flowframe0", "Set width"),
        ("flowframe width=0", "flowframe0", "width"),
        ("flowframe width=2 height=1.5", "flowframe0", "height"),
        ("flowframe width=1e5 height=1e5", "flowframe0", "too large"),
        ("flowframe width=4e18 height=4e18", "flowframe0", "too large"),
        ('flowmap expr="a[1, 0]"', "flowmap0", "needs framed data"),
        (UNFRAMED + 'flowmap expr="a[1, 0]"', "flowmap0", "removes the framing"),
        (FRAMED + 'flowmap expr="a[1]"', "flowmap0", "two offsets"),
        (FRAMED + 'flowmap expr="a[0.5, 0]"', "flowmap0", "must be an integer"),
        (FRAMED + 'flowmap expr="aa[1, 0]"', "flowmap0", "Did you mean 'a'"),
        (FRAMED + 'flowmap expr="k[1, 0]" params="k = 1"', "flowmap0", "no column 'k'"),
        (FRAMED + 'flowreduce expr="sum(a[1, 0])"', "flowreduce0", "flowmap before"),
        (FRAMED + 'flowrecur init="s = 0" expr="s = s[1, 0]"', "flowrecur0", "across=frames"),
        (FRAMED + 'flowrecur across=frames init="s = a[1, 0]" expr="s = s"', "flowrecur0", "Only the expr"),
        (FRAMED + 'flowrecur across=frames by=a init="s = 0" expr="s = s"', "flowrecur0", "Unset by"),
        (FRAMED + 'flowrecur across=time init="s = 0" expr="s = s"', "flowrecur0", "rows or frames"),
        (UNFRAMED + 'flowrecur across=frames init="s = 0" expr="s = s"', "flowrecur0", "needs framed data"),
        (UNFRAMED + 'flowscan per=frame expr="sum(a)"', "flowscan0", "needs framed data"),
        ('flowscan per=image expr="sum(a)"', "flowscan0", "stream, frame or auto"),
        (FRAMED + 'flowmap expr="(a + 1)[1, 0]"', "flowmap0", "Only a name has neighbours"),
        (FRAMED + "flowreduce by=nothing", "flowreduce0", "The columns are a, px, py, frame.\n  nothing\n"),
        (FRAMED + "flowreduce expr=sum(nothing)", "flowreduce0", "The columns are a, px, py, frame.\n"),
        (FRAMED + 'flowreduce by="px, frame"', "flowreduce0", "first key is always frame"),
    ],
)
def test_mistakes(cpu, steps, element, message):
    error = cpu.error(f'flowsweepsrc axes="a = range(4)" ! {steps} ! flowprint')
    assert error.startswith(f"{element}: ")
    assert message in error
