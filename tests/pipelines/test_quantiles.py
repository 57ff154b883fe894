"""median, quantile and count_distinct in every form of flowreduce and flowwindow, against NumPy and DuckDB."""

import itertools
import math
import random

import numpy as np
import pytest

from tables import assert_table, nanoseconds
from window_model import Model

ITEMS = """params="q = 0.1" expr="n = count(), middle = median(x), spread = quantile(x, 1 - q) - quantile(x, q),
    kinds = count_distinct(word)" """
CUTS = ["batch-rows=1000", "batch-rows=37 ! flowtestcut seed=3"]


def make_rows(count):
    """Times step back now and then, keys come in short runs, and some groups have only nulls."""
    generator = random.Random(5)
    keys, times, time = [], [], -40
    while len(keys) < count:
        keys += [generator.choice(["pear", "fig", "apple", None])] * generator.choice([1, 2, 9, 30])
    for _ in range(count):
        time += generator.choice([0, 0, 1, 1, 1, 9])
        times.append(time - generator.choice([0, 0, 0, 0, 2, 7, 30]))
    return {
        "key": keys[:count],
        "t": times,
        "x": [generator.choice([None, 2.5, generator.gauss(0, 9), generator.random()]) for _ in range(count)],
        "word": [generator.choice([None, "", f"w{generator.randrange(row // 8 + 1)}"]) for row in range(count)],
        "ok": [generator.random() < 0.9 for _ in range(count)],
    }


ROWS = make_rows(400)
KEPT = {name: list(itertools.compress(values, ROWS["ok"])) for name, values in ROWS.items()}
TYPES = {"key": "string", "t": "i64", "x": "f64", "word": "string", "ok": "bool"}


def filtered(flow, cut):
    return f"{flow.source(ROWS, TYPES)} {cut} ! flowfilter expr=ok"


def summarise(groups):
    """The columns of ITEMS, for lists of kept rows. None stands for no group at all."""
    columns = {"n": [], "middle": [], "spread": [], "kinds": []}
    for rows in groups:
        x = [KEPT["x"][row] for row in rows or [] if KEPT["x"][row] is not None]
        columns["n"].append(rows and len(rows))
        columns["middle"].append(np.median(x) if x else None)
        columns["spread"].append(np.quantile(x, 1 - 0.1) - np.quantile(x, 0.1) if x else None)
        columns["kinds"].append(rows and len({KEPT["word"][row] for row in rows} - {None}))
    return columns


def group_rows(settings):
    rows = range(len(KEPT["key"]))
    if "by=" not in settings:
        return [list(rows)]
    if "runs" not in settings:
        rows = sorted(rows, key=lambda row: (KEPT["key"][row] is None, KEPT["key"][row]))
    return [list(group) for _, group in itertools.groupby(rows, KEPT["key"].__getitem__)]


def group_of_each_row(groups):
    found = {row: group for group in groups for row in group}
    return [found.get(row) for row in range(len(KEPT["key"]))]


@pytest.mark.parametrize("broadcast", [False, True], ids=["summary", "broadcast"])
@pytest.mark.parametrize("settings", ["", "by=key", "by=key runs=true"])
def test_reduce(cpu, settings, broadcast):
    check_reduce(cpu, settings, broadcast)


@pytest.mark.parametrize(("settings", "broadcast"), [("by=key", False), ("by=key runs=true", True)])
def test_reduce_on_cuda(cuda, settings, broadcast):
    check_reduce(cuda, settings, broadcast)


def check_reduce(flow, settings, broadcast):
    groups = group_rows(settings)
    if broadcast:
        expected = KEPT | summarise(group_of_each_row(groups))
    else:
        expected = ({"key": [KEPT["key"][rows[0]] for rows in groups]} if settings else {}) | summarise(groups)
    for cut in CUTS:
        actual = flow.table(f"{filtered(flow, cut)} ! flowreduce {settings} broadcast={broadcast} {ITEMS}")
        assert_table(actual, expected)


def check_windows(flow, lengths, grouping, has_time, broadcast=False):
    keys = [(key,) if grouping else () for key in KEPT["key"]]
    model = Model(**lengths, runs="runs" in grouping).run(KEPT["t"] if has_time else None, keys)
    windows, first = model.closed, {}
    if broadcast:
        found = {row: window for window in windows for row in window.rows}
        windows, first = [found.get(row) for row in range(len(keys))], KEPT
    expected = first | {f"window_{end}": [w and getattr(w, end) for w in windows] for end in ("start", "end")}
    if grouping and not broadcast:
        expected["key"] = [window.key[0] for window in windows]
    expected |= summarise(window and window.rows for window in windows)
    settings = " ".join(f"{name}={length}" for name, length in lengths.items()) + " time=t" * has_time
    for cut in CUTS:
        window = f"flowwindow {settings} {grouping} broadcast={broadcast} {ITEMS}"
        assert_table(flow.table(f"{filtered(flow, cut)} ! {window}"), expected)


KINDS = {
    "tumbling": {"size": 40},
    "sliding": {"size": 50, "slide": 15},
    "hopping": {"size": 10, "slide": 25},
    "sessions": {"gap": 8},
}


@pytest.mark.parametrize("grouping", ["", "by=key", "by=key runs=true"])
@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_window(cpu, kind, grouping):
    for broadcast in [False] if "slide" in KINDS[kind] else [False, True]:
        check_windows(cpu, KINDS[kind], grouping, False, broadcast)
        for lateness in (0, 12):
            check_windows(cpu, KINDS[kind] | {"lateness": lateness}, grouping, True, broadcast)


@pytest.mark.parametrize(
    ("kind", "grouping", "broadcast"),
    [("sliding", "by=key", False), ("sessions", "by=key", True)],
)
def test_windows_on_cuda(cuda, kind, grouping, broadcast):
    check_windows(cuda, KINDS[kind] | {"lateness": 12}, grouping, True, broadcast)


def test_against_duckdb(flow, sql):
    source = filtered(flow, CUTS[0])
    expected = sql("""SELECT key, count(*) AS n, median(x) AS middle,
        quantile_cont(x, 0.9) - quantile_cont(x, 0.1) AS spread, count(DISTINCT word) AS kinds
        FROM read_csv('input.csv', allow_quoted_nulls = false) WHERE ok GROUP BY key ORDER BY key NULLS LAST""")
    assert_table(flow.table(f"{source} ! flowreduce by=key {ITEMS}"), expected, rtol=1e-14)


INF, NAN, BIG = math.inf, math.nan, 1.7e308
# The values; their quantiles at 0, 0.25, 0.5 and 1; and how many are distinct.
SPECIAL = [
    ([None], [None] * 4, 0),
    ([7.0], [7.0] * 4, 1),
    ([0.0, -0.0, None, 0.0], [0.0] * 4, 1),
    ([NAN, 3.0, 1.0, -NAN, 2.0], [1.0, 2.0, 3.0, NAN], 4),
    ([1.0, NAN], [1.0, NAN, NAN, NAN], 2),
    ([INF, 1.0, INF, INF], [1.0, INF, INF, INF], 2),
    ([-INF, 5.0], [-INF, -INF, -INF, 5.0], 2),
    ([INF, -INF], [-INF, NAN, NAN, INF], 2),
    ([BIG, -BIG], [-BIG, -BIG * 0.75 + BIG * 0.25, 0.0, BIG], 2),
    ([BIG, BIG / 2], [BIG / 2, BIG * 0.625, BIG * 0.75, BIG], 2),
    ([5e-324, 15e-324], [5e-324, 5e-324, 10e-324, 15e-324], 2),
]


def test_special_values(flow):
    rows = [(number, value) for number, (values, _, _) in enumerate(SPECIAL) for value in values]
    source = flow.source(dict(zip(["k", "x"], zip(*rows, strict=True), strict=True)), {"x": "f64"})
    items = "a = quantile(x, 0), b = quantile(x, 0.25), c = median(x), d = quantile(x, 1), n = count_distinct(x)"
    expected = dict(zip("abcd", zip(*(quantiles for _, quantiles, _ in SPECIAL), strict=True), strict=True))
    expected = {"k": range(len(SPECIAL))} | expected | {"n": [count for _, _, count in SPECIAL]}
    assert_table(flow.table(f'{source} ! flowreduce by=k expr="{items}"'), expected, rtol=1e-15)


def test_types(cpu):
    columns = {
        "bool": [True, False, True, False],
        "i8": [-128, 127, 127, -128],
        "i64": [-(2**63), 2**63 - 1, 2**63 - 1, -(2**63)],
        "u64": [2**64 - 1, 2**64 - 2, 2**63, 0],
        "f32": [0.1, 0.2, 0.4, 0.3],
        "timestamp": [nanoseconds("2024-01-01") + offset for offset in (1, 2, 13, 2**40)],
    }
    source = cpu.source(columns, {name: name for name in columns})
    medians = cpu.table(f'{source} ! flowreduce expr="{", ".join(f"{name} = median({name})" for name in columns)}"')
    assert list(medians.types.values()) == [*["f64"] * 5, "timestamp"]
    middle = (float(np.float32(0.2)) + float(np.float32(0.3))) / 2
    assert list(medians.row().values()) == [0.5, -0.5, 0, 1.5 * 2**63, middle, nanoseconds("2024-01-01") + 8]
    counts = cpu.table(f'{source} ! flowreduce expr="{", ".join(f"count_distinct({name})" for name in columns)}"')
    assert list(counts.row().values()) == [2, 2, 2, 4, 4, 4]


@pytest.mark.parametrize("rows", ["range(0)", "range(9)"], ids=["no rows", "all dropped"])
def test_nothing(cpu, rows):
    source = f'flowsweepsrc axes="x = {rows}" ! flowfilter expr="x * x == 2"'
    items = 'expr="m = median(x), n = count_distinct(x)"'
    assert_table(cpu.table(f"{source} ! flowreduce {items}"), {"m": [None], "n": [0]})
    for operator in ("flowreduce by=x", "flowreduce by=x runs=true", "flowreduce broadcast=true", "flowwindow gap=2"):
        assert cpu.table(f"{source} ! {operator} {items}").rows() == []


# Scattered, so that a round of selection leaves few; crowded beside an outlier, so that it takes many; and all equal.
SHAPES = "j = i * 7919 % 100003, x = if(k % 3 == 0, j / 7 - 9000, if(k % 3 == 1, if(j < 9, 1e300, 1 + j * 1e-14), 2.5))"


def shapes(i, k):
    j = i * 7919 % 100003
    return np.choose(k % 3, [j / 7 - 9000, np.where(j < 9, 1e300, 1 + j * 1e-14), np.full(len(i), 2.5)])


@pytest.mark.parametrize(("groups", "first"), [(1, 0), (1, 1), (1, 2), (3, 0), (50, 0), (5000, 0)])
def test_selection_among_many_rows(flow, groups, first):
    i = np.arange(flow.scaled(1_200_000))
    k = i % groups + first
    order = np.argsort(k, kind="stable")
    each = np.split(shapes(i, k)[order], np.cumsum(np.bincount(k - first))[:-1])
    actual = flow.table(f"""flowsweepsrc axes="i = range({len(i)})" batch-rows=1.1e6
        ! flowmap params="groups = {groups}, first = {first}" expr="k = i % groups + first, {SHAPES}" keep=k,x
          fuse=false ! flowreduce by=k
          expr="m = median(x), low = quantile(x, 0.001), top = quantile(x, 1), n = count_distinct(x)" """)
    low, top = np.transpose([np.quantile(x, [0.001, 1]) for x in each])
    distinct = [len(np.unique(x)) for x in each]
    assert_table(actual, {"k": np.unique(k), "m": map(np.median, each), "low": low, "top": top, "n": distinct})


def test_selection_without_keys(flow):
    i = np.arange(flow.scaled(4_500_000))
    x = (i * 7919 % 1000003 - 400000).astype(np.float32) / np.float32(3)
    actual = flow.table(f"""flowsweepsrc axes="i = range({len(i)})"
        ! flowmap expr="x = f32(i * 7919 % 1000003 - 400000) / 3"
        ! flowreduce expr="m = median(x), high = quantile(x, 0.999), n = count_distinct(x)" """)
    x = x.astype(np.float64)
    assert actual.row() == {"m": np.median(x), "high": np.quantile(x, 0.999), "n": len(np.unique(x))}


# Bits in pages; more pages than there may be; both sides of the pages' ends; hashes, few and many.
WORDS = {
    "i32(j - 500)": lambda j: j,
    "u32(j * 2654435761 % 2 ** 32)": lambda j: j,
    "(j % 4 - 2) * 2 ** 30 + j % 7 - 3": lambda j: j % 28,
    "u64(j % 3 * 2 ** 31 + j % 5)": lambda j: j % 15,
    "j % 100 / 3": lambda j: j % 100,
    "j / 3": lambda j: j,
}


def test_distinct_words_of_every_spread(cpu):
    i = np.arange(400_000)
    j = (i * i % 200_003)[i % 5 > 0]
    items = ", ".join(f"count_distinct({word})" for word in WORDS)
    actual = cpu.table(f"""flowsweepsrc axes="i = range({len(i)})" batch-rows=150001 ! flowfilter expr="i % 5 > 0"
        ! flowmap expr="j = i * i % 200003" ! flowreduce expr="{items}" """)
    assert list(actual.row().values()) == [len(np.unique(same(j))) for same in WORDS.values()]


def test_a_type_that_changes_starts_again(cpu):
    cpu.write("a.csv", "x,other\n1,a\n2,b\n")
    cpu.write("b.csv", "x\n9\n")
    cpu.write("c.csv", "x\n0.5\n")
    sources = " ".join(f"flowfilesrc location={name}.csv ! c." for name in "abc")
    actual = cpu.table(f'{sources} concat name=c ! flowreduce expr="m = median(x), n = count_distinct(x)"')
    assert_table(actual, {"m": [2, 0.5], "n": [3, 1]})
    assert cpu.table(f"{sources} concat name=c ! flowhistogram expr=x bins=2")["count"] == [2, 1, 0, 1]


def test_windows_that_overlap_too_much_for_one_step(cpu):
    size, x = 1500, np.arange(3000) * 7919 % 1009
    actual = cpu.table(f"""flowsweepsrc axes="i = range({len(x)})" ! flowmap expr="x = i * 7919 % 1009"
        ! flowwindow size={size} slide=1 expr="m = median(x), n = count_distinct(x)" ! flowmap keep="m, n" """)
    windows = [x[max(start, 0) : start + size] for start in range(1 - size, len(x))]
    assert_table(actual, {"m": map(np.median, windows), "n": [len(np.unique(window)) for window in windows]})


@pytest.mark.parametrize("operator", ["flowreduce runs=true by=part", "flowwindow size=9000 by=part"])
def test_strings_that_are_pruned_while_they_are_held(cpu, operator):
    words = [f"w{row // 9000}-{row * 7919 % 5003}" for row in range(60_000)]
    parts = [f"p{row // 9000}" for row in range(len(words))]
    source = cpu.source({"part": parts, "word": words}) + " batch-rows=500"
    actual = cpu.table(f'{source} ! {operator} expr="n = count_distinct(word), m = median(row()), top = max(word)"')
    groups = [range(first, min(first + 9000, len(words))) for first in range(0, len(words), 9000)]
    assert actual["n"] == [len({words[row] for row in rows}) for rows in groups]
    assert actual["m"] == [np.median(rows) for rows in groups]
    assert actual["top"] == [max(words[row] for row in rows) for rows in groups]


def test_frames(cpu):
    x = (np.arange(60) ** 2 % 17).reshape(5, 12)
    source = (
        'flowsweepsrc axes="i = range(60)" batch-rows=25 ! flowmap expr="x = i * i % 17" ! flowframe width=4 height=3'
    )
    actual = cpu.table(f'{source} ! flowreduce expr="m = median(x), n = count_distinct(x)"')
    assert_table(actual, {"frame": range(5), "m": np.median(x, axis=1), "n": [len(set(frame)) for frame in x]})


@pytest.mark.parametrize(
    ("operator", "words"),
    [
        ('flowreduce expr="median(word)"', "median needs a number, but this is a string"),
        ('flowreduce expr="quantile(x)"', "Write quantile(x, q)"),
        ('flowreduce expr="count_distinct(x, word)"', "Write count_distinct(x)"),
        ('flowreduce expr="quantile(x, 95)"', "from 0 to 1, as in 0.95 for the 95th percentile, but it is 95."),
        ('flowreduce expr="quantile(x, nan)"', "from 0 to 1"),
        ('flowreduce expr="quantile(x, null)"', "but it is null"),
        ('flowwindow size=2 expr="quantile(x, -q)" params="q = 0.5"', "but it is -0.5"),
        ('flowreduce expr="quantile(x, x)"', "a constant or a parameter"),
        ('flowreduce expr="quantile(x, rand(1))"', "a constant or a parameter"),
        ("flowreduce expr=\"quantile(x, 'half')\"", "a constant or a parameter"),
        ('flowreduce expr="median(median(x))"', "median"),
        ('flowscan expr="count_distinct(x)"', "flowscan does not have it. It belongs in the expr of flowreduce or"),
        (
            'flowrolling size=2 expr="x - median(x)"',
            "flowrolling does not have it. It belongs in the expr of flowreduce",
        ),
    ],
)
def test_bad_expressions(cpu, operator, words):
    message = cpu.error(f"""flowsweepsrc axes="x = range(3), word = ['a']" ! {operator} ! fakesink""")
    assert message.startswith(operator.split()[0])
    assert words in message
