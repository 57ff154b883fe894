"""flowhistogram, against numpy.histogram."""

import itertools
import math
import random

import numpy as np
import pytest

from tables import assert_table

DTYPES = {"f32": np.float32, "f64": np.float64, "i64": np.int64, "u8": np.uint8}


def settings_of(bins, low, high):
    return f"bins={bins}" + "".join(f" {name}={x!r}" for name, x in [("min", low), ("max", high)] if x is not None)


def histogram(x, bins, low, high):
    """NumPy's, of the values that may count. A bound that is not set comes from them."""
    x = x[np.isfinite(x)]
    if low is not None and high is not None:
        return np.histogram(x, bins, (low, high))
    x = x[(x >= (-math.inf if low is None else low)) & (x <= (math.inf if high is None else high))]
    if low is None and high is None:
        return np.histogram(x, bins)
    if not len(x):
        return np.histogram(x, bins, (high - 1, high) if low is None else (low, low + 1))
    return np.histogram(x, bins, (x.min(), high) if low is None else (low, x.max()))


def columns_of(histograms):
    columns = {"lower": [], "upper": [], "count": []}
    for counts, edges in histograms:
        for name, values in zip(columns, (edges[:-1], edges[1:], counts), strict=True):
            columns[name] += values.tolist()
    return columns


def bins_of(x, counts, edges):
    """For each value, its bin's count and the counts up to that, or two nulls."""
    places = np.minimum(np.searchsorted(edges, x, "right"), len(counts)) - 1
    sums = np.cumsum(counts)
    return [
        (counts[i], sums[i]) if edges[0] <= v <= edges[-1] else (None, None) for v, i in zip(x, places, strict=True)
    ]


def test_integers(flow):
    actual = flow.table('flowsweepsrc axes="x = range(10)" ! flowhistogram expr=x bins=4 min=0 max=10')
    assert_table(actual, {"lower": [0, 2.5, 5, 7.5], "upper": [2.5, 5, 7.5, 10], "count": [3, 2, 3, 2]})
    assert actual.types == {"lower": "f64", "upper": "f64", "count": "i64"}


# The last has bins less than two f32s wide.
RANGES = [(256, 0, 1), (7, -0.3, 0.9), (1000, -1e-3, 77.7), (1, 2, 2), (3, 1e-36, 1e-35), (90, 1000, 1000.01)]


@pytest.mark.parametrize("type_name", ["f32", "f64"])
def test_values_on_and_beside_every_edge(flow, type_name):
    check_edges(flow, type_name, "both")
    check_edges(flow, type_name, "neither")


@pytest.mark.parametrize("type_name", ["f32", "f64"])
@pytest.mark.parametrize("bounds", ["min", "max"])
def test_edges_with_one_bound(cpu, type_name, bounds):
    check_edges(cpu, type_name, bounds)


def check_edges(flow, type_name, bounds):
    for bins, low, high in [*RANGES, (50, 1.0, 1 + 3e-14)][: None if type_name == "f64" else -1]:
        ends = np.array([low, high], DTYPES[type_name])
        fixed = (low if bounds in ("both", "min") else None, high if bounds in ("both", "max") else None)
        edges = histogram(ends, bins, *fixed)[1]
        x = np.concatenate([edges, np.nextafter(edges, np.inf), np.nextafter(edges, -np.inf)])
        x = x if bounds == "both" else x[(x >= ends[0]) & (x <= ends[1])]
        x = np.repeat(x, np.arange(len(x)) % 3 + 1)
        x = np.concatenate([x, np.array([np.nan, np.inf, -np.inf], x.dtype)])
        source = flow.source({"i": range(len(x) + 1), "x": [*x.tolist(), None]}, {"x": type_name})
        actual = flow.table(f"{source} ! flowhistogram expr=x {settings_of(bins, *fixed)}")
        assert_table(actual, columns_of([histogram(x, bins, *fixed)]))
        assert actual.types["lower"] == actual.types["upper"] == type_name


@pytest.mark.parametrize(
    ("type_name", "x", "bins", "low", "high"),
    [
        ("u8", range(256), 256, 0, 256),
        ("u8", range(256), 255, None, None),
        ("i64", range(-50, 50), 7, -35, 35),
        ("i64", [-(2**63), 0, 2**63 - 1], 5, None, None),
        ("i64", [4, 4], 3, None, None),
        ("f64", [-0.0, 0.0, 1.0], 2, 0, None),
        ("f64", [1.0], 2, 5, None),
        ("f32", [1.0], 2, None, -5),
        ("f32", [math.nan], 4, None, None),
        ("f32", [], 4, None, None),
        ("f32", [], 4, 1, 2),
    ],
)
def test_types_and_ranges(cpu, type_name, x, bins, low, high):
    actual = cpu.table(
        f"{cpu.source({'x': x}, {'x': type_name})} ! flowhistogram expr=x {settings_of(bins, low, high)}"
    )
    assert_table(actual, columns_of([histogram(np.array(x, DTYPES[type_name]), bins, low, high)]))


def test_defaults_bools_parameters_and_constant_expressions(cpu):
    source = 'flowsweepsrc axes="i = range(7)"'
    assert_table(cpu.table(f'{source} ! flowhistogram expr="i > 4"'), columns_of([np.histogram([0] * 5 + [1] * 2)]))
    actual = cpu.table(
        f'{source} ! flowhistogram expr="y = i - shift" params="shift = 3" bins=1e1 min=-pi max="pi / 2"'
    )
    assert_table(actual, columns_of([np.histogram(np.arange(7) - 3, 10, (-np.pi, np.pi / 2))]))


def make_rows(count):
    """Keys come in runs, and all the values of one are too great."""
    generator = random.Random(8)
    keys = []
    while len(keys) < count:
        keys += [generator.choice(["pear", "fig", "apple", "far", None])] * generator.choice([1, 2, 9, 50])
    x = [generator.choice([None, math.nan, 0.5, *[generator.gauss(0, 2)] * 5]) for _ in range(count)]
    x = [99.0 if key == "far" else value for key, value in zip(keys, x, strict=False)]
    return {"key": keys[:count], "x": x, "ok": [generator.random() < 0.9 for _ in range(count)]}


ROWS = make_rows(500)
KEPT = {name: list(itertools.compress(values, ROWS["ok"])) for name, values in ROWS.items()}


FIXED, FREE = (-3, 2.5), (None, None)


@pytest.mark.parametrize("broadcast", [False, True], ids=["summary", "broadcast"])
@pytest.mark.parametrize("bounds", [FIXED, FREE], ids=["fixed", "from the data"])
@pytest.mark.parametrize("grouping", ["", "by=key", "by=key runs=true"])
def test_groups(cpu, grouping, bounds, broadcast):
    check_groups(cpu, grouping, bounds, broadcast)


@pytest.mark.parametrize(
    ("grouping", "bounds", "broadcast"),
    [("by=key", FIXED, False), ("by=key", FREE, True), ("by=key runs=true", FIXED, False)],
)
def test_groups_on_cuda(cuda, grouping, bounds, broadcast):
    check_groups(cuda, grouping, bounds, broadcast)


def check_groups(flow, grouping, bounds, broadcast):
    rows = range(len(KEPT["key"]))
    if grouping == "by=key":
        rows = sorted(rows, key=lambda row: (KEPT["key"][row] is None, KEPT["key"][row]))
    groups = [list(group) for _, group in itertools.groupby(rows, lambda row: grouping and KEPT["key"][row])]
    x = np.array(KEPT["x"], np.float64)
    histograms = [histogram(x[group], 6, *bounds) for group in groups]
    if broadcast:
        added = [pair for group, own in zip(groups, histograms, strict=True) for pair in bins_of(x[group], *own)]
        counts, sums = zip(*(added[place] for place in np.argsort(rows)), strict=True)
        expected = KEPT | {"count": counts, "cumulative": sums}
    else:
        keys = {"key": [KEPT["key"][group[0]] for group in groups for _ in range(6)]} if grouping else {}
        expected = keys | columns_of(histograms)
    operator = f"flowhistogram expr=x {grouping} {settings_of(6, *bounds)} broadcast={broadcast}"
    for cut in ["batch-rows=1000", "batch-rows=37 ! flowtestcut seed=3"]:
        source = flow.source(ROWS, {"key": "string", "x": "f64"})
        assert_table(flow.table(f"{source} {cut} ! flowfilter expr=ok ! {operator}"), expected)


@pytest.mark.parametrize("settings", ["by=x", "by=x runs=true", "broadcast=true", "by=x min=0 max=1 broadcast=true"])
def test_groups_of_nothing(cpu, settings):
    for rows in ("range(0)", "range(9)"):
        source = f'flowsweepsrc axes="x = {rows}" ! flowfilter expr="x * x == 2"'
        assert cpu.table(f"{source} ! flowhistogram expr=x {settings}").rows() == []


# A copy for each lane, fewer copies, most of shared memory, and none of it.
@pytest.mark.parametrize("bins", [256, 3000, 50_000, 2**20])
def test_many_rows_and_bins(flow, bins):
    i = np.arange(flow.scaled(9_000_001))
    x = np.where(i < len(i) // 3, 5, i * 7919 % 1000003).astype(np.float32) / np.float32(999_000)
    actual = flow.table(f"""flowsweepsrc axes="i = range({len(i)})" batch-rows={len(i) // 2}
        ! flowmap expr="x = f32(if(i < {len(i) // 3}, 5, i * 7919 % 1000003)) / 999000" keep=x fuse=false
        ! flowhistogram expr=x bins={bins} min=0 max=1
        ! flowreduce expr="n = sum(count), mixed = sum(count * (row() * row() % 65537))" """)
    counts = np.histogram(x, bins, (0, 1))[0]
    assert actual.row() == {"n": counts.sum(), "mixed": (counts * (np.arange(bins) ** 2 % 65537)).sum()}


def test_more_rows_than_32_bits_count(gpu):
    rows = 2**32 + 1000
    actual = gpu.table(f'flowsweepsrc axes="i = range({rows})" ! flowhistogram expr="i < 7" bins=2 min=0 max=1')
    assert actual["count"] == [rows - 7, 7]


def test_more_runs_in_a_batch_than_one_output_holds(cpu):
    actual = cpu.table("""flowsweepsrc axes="i = range(900)"
        ! flowhistogram by="k = i // 3" runs=true expr="i * 7" bins=40000 min=0 max=40000
        ! flowfilter expr="count > 0" ! flowmap expr="r = row()" keep="k, lower, count, r" """)
    i = np.arange(900)
    assert_table(actual, {"k": i // 3, "lower": i * 7, "count": [1] * 900, "r": i // 3 * 40000 + i * 7})


@pytest.mark.parametrize("batch_rows", [12, 31])
def test_frames(flow, batch_rows):
    x = (np.arange(60) ** 2 % 17).reshape(5, 12)
    source = f"""flowsweepsrc axes="i = range(60)" batch-rows={batch_rows} ! flowmap expr="x = i * i % 17" keep=x
        ! flowframe width=4 height=3 ! flowhistogram expr=x bins=4 min=0 max=17"""
    histograms = [np.histogram(frame, 4, (0, 17)) for frame in x]
    assert_table(flow.table(source), {"frame": np.repeat(range(5), 4)} | columns_of(histograms))
    equalised = flow.table(f'{source} broadcast=true ! flowmap expr="y = cumulative / (width() * height())"')
    assert equalised["y"] == [s / 12 for frame, own in zip(x, histograms, strict=True) for _, s in bins_of(frame, *own)]
    assert_table(flow.table(f"{source} per=stream"), columns_of([np.histogram(x, 4, (0, 17))]))


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("", "Set expr to the value to count"),
        ('expr="x, x + 1"', "counts one expression"),
        ("expr=xx", "Did you mean 'x'?"),
        ("expr=word", "needs a number, but this is a string"),
        ('expr="timestamp(x)"', "use flowwindow"),
        ('expr="sum(x)"', "is an aggregate"),
        ("expr=x bins=0", "bins must be a whole number from 1 up"),
        ("expr=x bins=2.5", "bins must be a whole number"),
        ("expr=x bins=1048577", "can be 1048576 at most"),
        ("expr=x min=2 max=1", "min is 2, which is above max, 1."),
        ("expr=x min=inf", "min must be a finite number"),
        ("expr=x max=x", "max must be a finite number"),
        ("expr=x min=-1e308 max=1e308", "cannot be cut into 10 bins"),
        ('expr="f32(x)" min=1e8 max=100000016', "cannot be cut into 10 bins whose edges are distinct, finite f32s"),
        ('expr="f32(x + 1e9)"', "The range from 1e+09 to 1e+09 cannot be cut into 10 bins"),
        ('expr=x by="count = x"', "two columns named 'count'"),
        ("expr=x broadcast=true", "two columns named 'cumulative'"),
        ("expr=x runs=true", "runs=true needs by"),
        ("expr=x per=frame", "frame"),
        ("expr=x by=row() bins=1048576 min=0 max=1", "2^31 at most"),
    ],
)
def test_bad_settings(cpu, settings, words):
    source = "flowsweepsrc axes=\"x = range(3), word = ['a'], cumulative = range(1000)\""
    message = cpu.error(f"{source} ! flowhistogram {settings} ! fakesink")
    assert message.startswith("flowhistogram0")
    assert words in message
