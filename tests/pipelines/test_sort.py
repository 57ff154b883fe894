"""flowsort, against DuckDB on awkward rows and NumPy on long streams."""

import random
import shlex
from pathlib import Path

import numpy as np
import pytest

from examples import example
from failures import SINK, SOURCE, check_every_call
from memory import measure_peak
from ordered import EMPTY_SOURCES, assert_checksums, noise, setting_error, skewed_key, spare_the_emulator
from tables import assert_printed, assert_table
from tracer import trace

NAN, INF = float("nan"), float("inf")
VALUES = {
    "b": ("bool", [True, False]),
    "small": ("i8", [-128, -1, 0, 127]),
    "pair": ("u16", [0, 1, 256, 65535]),
    "n": ("i64", [-(2**63), -1, 0, 1, 2**32, 2**32 + 1, 2**63 - 1]),
    "u": ("u64", [0, 1, 2**63, 2**64 - 1]),
    "f": ("f32", [NAN, -INF, INF, 0.0, -0.0, 1.5, -1.5]),
    "d": ("f64", [NAN, -INF, INF, 0.0, -0.0, 1.0, 1.0 + 2**-52, -5e-324]),
    "s": ("string", ["", "a", "A", "ab", "b", "é", "z", "日本"]),
}
TYPES = {"i": "i64", "k": "string"} | {name: type_name for name, (type_name, _) in VALUES.items()}
SQL_TYPES = "{'k': 'TEXT', 's': 'TEXT', 'f': 'FLOAT', 'd': 'DOUBLE', 'u': 'UBIGINT', 'n': 'BIGINT'}"
COLUMNS = ", ".join(TYPES)


def awkward_source(flow, rows, batch_rows):
    """Every column but i has nulls, and k comes in runs. A filter drops some rows and a whole batch."""
    generator = random.Random(2)
    keys = [generator.choice(["p", "q", "", None, f"r{run}"]) for run in range(rows)]
    runs = [key for key in keys for _ in range(generator.choice([1, 1, 2, 3, 9, 40, 150]))]
    columns = {name: generator.choices([*values, None], k=rows) for name, (_, values) in VALUES.items()}
    source = flow.source({"i": range(rows), "k": runs[:rows], **columns}, TYPES)
    return f'{source} batch-rows={batch_rows} ! flowtestcut seed=3 ! flowfilter expr="i % 5 != 2 and i // 97 != 1"'


def sorted_by_duckdb(sql, keys, by=None, *, runs=False, limit=None):
    order = ", ".join(f"{key} NULLS LAST" for key in keys.split(", "))
    group = "run" if runs else "key"
    ranked = f"""
        WITH kept AS (SELECT *, dense_rank() OVER (ORDER BY {by or "true"}) AS key
                      FROM read_csv('input.csv', allow_quoted_nulls = false, types = {SQL_TYPES})
                      WHERE i % 5 != 2 AND i // 97 != 1),
        marked AS (SELECT *, key IS DISTINCT FROM lag(key) OVER (ORDER BY i) AS opens FROM kept),
        runs AS (SELECT *, sum(opens::INT) OVER (ORDER BY i) AS run FROM marked),
        ranked AS (SELECT *, row_number() OVER (PARTITION BY {group} ORDER BY {order}, i) AS rank,
                   row_number() OVER (PARTITION BY {group} ORDER BY i) AS place FROM runs)"""
    if limit is not None:
        return sql(f"{ranked} SELECT {COLUMNS}, i AS was FROM ranked WHERE rank <= {limit} ORDER BY {group}, rank")
    moved = ", ".join(f"moved.{name}" for name in TYPES)
    return sql(f"""{ranked} SELECT {moved}, moved.i AS was FROM ranked AS places JOIN ranked AS moved
                   ON moved.{group} = places.{group} AND moved.rank = places.place ORDER BY places.i""")


# The keys, the other settings, and whether the emulator takes it too.
CASES = [
    ("s desc, d, small DESC", {}, True),
    ("f desc, u", {"by": "k, b"}, False),
    ("b, pair desc", {"by": "f"}, False),
    ("n asc, lower(s) desc", {}, False),
    ("u desc, n desc, d desc, f", {}, False),
    ("d desc, s", {"by": "k", "runs": True}, True),
    ("pair", {"by": "k, i // 50", "runs": True}, False),
    ("n, f desc", {"by": "k", "runs": True, "limit": 2}, False),
    ("s, f desc", {"by": "b, k", "limit": 3}, False),
    ("d, u desc, b", {"limit": 700}, False),
    ("f desc, s desc, n", {"limit": 5}, False),
    ("small, d desc", {"by": "n, u, f", "limit": 1}, False),
    ("f", {"by": "s", "limit": 10**9}, False),
]


@pytest.mark.parametrize(("keys", "settings", "is_emulated"), CASES, ids=[keys for keys, _, _ in CASES])
def test_awkward_rows(flow, sql, keys, settings, is_emulated):
    spare_the_emulator(flow, unless=is_emulated)
    words = " ".join(f'{name}="{value}"' for name, value in settings.items())
    rows, cuts = (400, [97]) if flow.is_emulated else (9000, [97, 9000])
    for batch_rows in cuts:
        source = awkward_source(flow, rows, batch_rows)
        actual = flow.table(f'{source} ! flowsort expr="{keys}" {words} ! flowmap expr="was = row()"')
        assert actual.types == TYPES | {"was": "i64"}
        assert_table(actual, sorted_by_duckdb(sql, keys, **settings))


def test_a_few_sorted_rows_do_not_bring_the_whole_order_to_the_host(cuda):
    seen = trace(
        cuda,
        """flowsweepsrc axes="i = range(100000)" ! flowsort expr="i % 1000 desc" ! flowfilter expr="i > 99997"
        ! flowmap device=cpu expr="r = row()" ! flowcsvenc ! fdsink""",
    )
    assert seen.stdout.split() == ["i,r", "99999,99999", "99998,99998"]
    assert seen.total("element", "downloaded-bytes-at-eos") < 100_000


def test_nan_comes_after_every_number(flow):
    source = flow.source({"x": [4, -6, NAN, 9, -2, NAN, 5]}, {"x": "f64"})
    assert_table(flow.table(f"{source} ! flowsort expr=x"), {"x": [-6.0, -2.0, 4.0, 5.0, 9.0, NAN, NAN]})


@pytest.mark.parametrize("direction", ["asc", "desc"])
@pytest.mark.parametrize("type_name", ["f32", "i32", "u32", "f64"])
def test_one_column_keeps_its_zeros_and_its_row_numbers(flow, type_name, direction):
    """Such a column is sorted without its rows' places, which a GPU finds only when row() is read."""
    spare_the_emulator(flow, unless=(type_name, direction) in [("f32", "desc"), ("i32", "asc"), ("f64", "desc")])
    generator = np.random.default_rng(1)
    dtype = np.dtype(f"{type_name[0]}{int(type_name[1:]) // 8}")
    rows = 3000 if flow.is_emulated else 150_000
    x = np.frombuffer(generator.bytes(dtype.itemsize * rows), dtype).copy()
    sign, words = 2 ** (8 * dtype.itemsize - 1), f"u{dtype.itemsize}"
    infinities = np.array([INF, -INF], f"f{dtype.itemsize}").view(words).tolist()
    edges = np.array([0, 1, sign, sign - 1, sign + 1, 2 * sign - 1, *infinities], words).view(dtype)
    x[::3] = generator.choice(edges, len(x[::3]))
    source, turned = f"{flow.source({'x': x}, {'x': type_name})} batch-rows=1000", "x"
    if dtype.kind == "f":
        # The NaNs get both signs.
        turned, x = "row() % 2 == 0 ? -x : x", np.where(np.arange(rows) % 2 == 0, -x, x)
    ranks = np.unique(x, return_inverse=True, equal_nan=True)[1]
    order = np.argsort(ranks if direction == "asc" else -ranks, kind="stable")
    actual = flow.table(
        f'{source} ! flowmap expr="x = {turned}" ! flowsort expr="x {direction}" ! flowmap expr="was = row()"'
    )
    assert_table(actual, {"x": x[order], "was": order})
    assert np.array_equal(np.signbit(actual["x"])[x[order] == 0], np.signbit(x[order])[x[order] == 0])


def test_places_are_not_sorted_unless_something_reads_them(cuda):
    def count_sorts(total):
        pipeline = f"""flowsweepsrc axes="i = range(100)" ! flowmap expr="x = u32(i * i % 17)" keep=x
            ! flowsort expr=x ! flowreduce expr="sum({total})" ! fakesink"""
        lines = [line for line in trace(cuda, pipeline).lines["kernel"] if line["name"] == "sort"]
        return sum(int(line["launches"]) + int(line["launches-at-eos"]) for line in lines)

    assert (count_sorts("x"), count_sorts("row()")) == (1, 2)


@pytest.mark.parametrize("settings", ["", "limit=3", "by=i", "by=i runs=true", "by=i limit=1"])
def test_no_rows_and_one_row(flow, settings):
    spare_the_emulator(flow, unless=not settings)
    for source in EMPTY_SOURCES:
        assert_table(flow.table(f'{source} ! flowsort expr="i desc" {settings}'), {"i": []})
    assert_table(flow.table(f'flowsweepsrc axes=i=[7] ! flowsort expr="i desc" {settings}'), {"i": [7]})


def test_odd_but_valid_settings(cpu):
    source = cpu.source({"desc": [1, 3, 2], "asc": [0, 0, 1]})
    for settings, expected in {
        "expr=desc": [1, 2, 3],
        'expr="desc desc"': [3, 2, 1],
        'expr="asc Desc, -desc,"': [2, 3, 1],
        'expr="max(asc, desc) desc" limit=1e0': [3],
        'expr="2 - 1 desc, null"': [1, 3, 2],
        'expr="abs(desc - goal), row() desc" params="goal = 2"': [2, 3, 1],
        "expr=desc limit=0": [],
    }.items():
        assert cpu.table(f"{source} ! flowsort {settings}")["desc"] == expected, settings


def test_rows_that_come_one_at_a_time(cpu):
    x = np.random.default_rng(0).integers(0, 50, 1500)
    source = f"{cpu.source({'s': [f'n{value:02}' for value in x]})} batch-rows=1"
    for settings, count in [("", None), ("limit=40", 40)]:
        actual = cpu.table(f'{source} ! flowsort expr=s {settings} ! flowmap expr="was = row()"')
        assert actual["was"] == np.argsort(x, kind="stable")[:count].tolist()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("", "Set expr to the keys"),
        ('expr="i desc, y asc"', "\n  i desc, y asc\n          ^"),
        ('expr="i desc, x +"', "\n  i desc, x +\n             ^"),
        ('expr="i desc, x down"', "\n  i desc, x down\n            ^^^^"),
        ('expr="i desc asc"', "\n  i desc asc\n    ^^^^"),
        ('expr="sum(x) desc"', "\n  sum(x) desc\n  ^^^^^^"),
        ("expr=1", "sorts nothing"),
        ('expr="i, -2 desc"', "\n  i, -2 desc\n     ^^"),
        ("expr=\"'x' desc\"", "without quotes"),
        ('expr="x Descending"', "may end in asc or desc"),
        ('expr="x nulls first"', "is_null(x) desc, x"),
        ('expr="x DESC NULLS FIRST"', "is_null(x) desc, x"),
        ('expr=i by="x desc"', "\n  x desc\n    ^^^^"),
        ("expr=i limit=-1", "limit"),
        ("expr=i limit=2.5", "limit"),
        ("expr=i runs=true", "runs=true needs by"),
        ("expr=i per=frame", "frame"),
        (f'expr="{"i, " * 65}"', "at most 64 keys"),
    ],
)
def test_bad_settings(cpu, settings, message):
    assert message in setting_error(cpu, "flowsort", settings)


# Long streams


def long_noise(flow):
    """More than the fewest rows whose keys are measured, and on the CPU enough for buckets within buckets."""
    return noise(70_001 if flow.is_emulated else 1_200_001, 2**15 if flow.is_emulated else 500_000)


def assert_order(flow, pipeline, order):
    numbered = 'flowmap expr="was = row(), moved = i" ! flowscan expr="i = count() - 1"'
    assert_checksums(flow, f"{pipeline} ! {numbered}", {"i": np.arange(len(order)), "was": order, "moved": order})


# Keys, and NumPy's of the columns i and x, the least first.
LONG_KEYS = {
    "x desc, i * 6364136223846793005": lambda i, x: (i * 6364136223846793005, -x),
    "x": lambda _, x: (x,),
    "i == 5 ? 1 << 60 : x * 1001 + i % 7": lambda i, x: (np.where(i == 5, 1 << 60, x * 1001 + i % 7),),
    "f32(x) / f32(i + 1) desc": lambda i, x: (-(x.astype("f4") / (i + 1).astype("f4")),),
    "1e9 + x / 3, i % 3 == 0 ? null : i % 11": lambda i, x: (np.where(i % 3 == 0, 99, i % 11), x),
    "x * 1e-3 * i": lambda i, x: (x * 1e-3 * i,),
    "x > 600, i // 100000 desc": lambda i, _: (-(i // 100000),),
    "(x & 3) * 1000000000 + i % 5000 * 7 % 5000": lambda i, x: ((x & 3) * 10**9 + i % 5000 * 7 % 5000,),
}


@pytest.mark.parametrize("keys", LONG_KEYS)
def test_a_long_stream(flow, keys):
    spare_the_emulator(flow, unless=keys.startswith("x desc"))
    source, i, x = long_noise(flow)
    assert_order(flow, f'{source} ! flowsort expr="{keys}"', np.lexsort(LONG_KEYS[keys](i, x)))


def test_the_first_strings_of_many_dictionaries(flow):
    """Each buffer's strings are ranked among those that are held, of which most are not in it."""
    spare_the_emulator(flow, unless=False)
    numbers = np.random.default_rng(3).integers(0, [[40], [10**4]], (2, 30_000))
    k, s = numbers.astype(str)
    source = f"{flow.source({'k': k, 's': s}, {'k': 'string', 's': 'string'})} batch-rows=700"
    order = order_by(np.unique(k, return_inverse=True)[1], -np.unique(s, return_inverse=True)[1], 3)
    actual = flow.table(f'{source} ! flowsort by=k expr="s desc" limit=3 ! flowmap expr="was = row()"')
    assert_table(actual, {"k": k[order], "s": s[order], "was": order})


def test_more_rows_than_one_buffer_gives_out(gpu):
    rows = 2**26 + 5
    pipeline = f"""flowsweepsrc axes="i = range({rows})" ! flowmap expr="i = i32(i)" ! flowsort expr="i desc"
        ! flowscan expr="place = count()" ! flowreduce expr="n = sum(i + place == {rows} and row() == i)" """
    assert gpu.table(pipeline).row() == {"n": rows}


def ranks_within(groups):
    """For groups that rise."""
    return np.arange(len(groups)) - np.searchsorted(groups, groups)


def order_by(groups, key, limit=None):
    order = np.lexsort((key, groups))
    if limit:
        return order[ranks_within(groups[order]) < limit]
    spread = np.empty_like(order)
    spread[np.argsort(groups, kind="stable")] = order
    return spread


def number_runs(keys):
    return np.cumsum(np.append(0, keys[1:] != keys[:-1]))


@pytest.mark.parametrize("limit", [None, 4])
@pytest.mark.parametrize("runs", [False, True])
def test_uneven_groups(flow, runs, limit):
    spare_the_emulator(flow, unless=False)
    source, i, x = long_noise(flow)
    by, keys = skewed_key(i, x)
    settings = f'by="{by}" runs={runs}' + (f" limit={limit}" if limit else "")
    order = order_by(number_runs(keys) if runs else keys, -x, limit)
    for cut in (source, noise(len(i))[0]):
        assert_order(flow, f'{cut} ! flowsort expr="x desc" {settings}', order)


@pytest.mark.parametrize("longest", [3, 40, 700, 1400, 2700, 7680, 7681])
def test_runs_of_every_length_up_to(flow, longest):
    """Each of these takes another tile on a GPU, or another number of passes, and the last fits in none."""
    spare_the_emulator(flow, unless=longest in (3, 7680))
    generator = np.random.default_rng(longest)
    lengths = [1, longest, *generator.integers(1, longest + 1, 2 if longest > 3000 else 3000 // longest), longest, 1]
    keys = np.repeat(np.arange(len(lengths)) % 2, lengths)
    x = generator.integers(-128, 128, len(keys))
    source = flow.source({"key": keys, "x": x}, {"key": "u8", "x": "i8"})
    order = order_by(number_runs(keys), x)
    actual = flow.table(f'{source} ! flowsort by=key runs=true expr=x ! flowmap expr="was = row()"')
    assert_table(actual, {"key": keys, "x": x[order], "was": order})


def test_more_columns_than_a_segment_carries(flow):
    spare_the_emulator(flow, unless=False)
    source, i, x = noise(5000)
    wide = ", ".join(f"c{number} = x + {number}" for number in range(70))
    order = order_by(i // 30, x)
    actual = flow.table(f'{source} ! flowmap expr="{wide}" ! flowsort by="i // 30" runs=true expr=x')
    assert_table(actual, {"i": order, "x": x[order]} | {f"c{number}": x[order] + number for number in range(70)})


# Keys, and NumPy's. Some rows keep getting better, some tie, and some groups come late.
BEST = {
    "expr=x": lambda i, x: (0 * i, x),
    'expr="i // 3 desc"': lambda i, _: (0 * i, -(i // 3)),
    'expr="i desc" by="i % 64"': lambda i, _: (i % 64, -i),
    'expr="f32(x) desc" by="i // 9000 - x % 2"': lambda i, x: (i // 9000 - x % 2, -x),
    'expr="x % 2" by="i % 50000"': lambda i, x: (i % 50000, x % 2),
}


@pytest.mark.parametrize("settings", BEST)
def test_the_first_rows_of_a_long_stream(flow, settings):
    spare_the_emulator(flow, unless="% 64" in settings)
    source, i, x = noise(110_001 if flow.is_emulated else 2_500_001)
    for limit in [7] if flow.is_emulated else [1, 7, 100_000]:
        assert_order(flow, f"{source} ! flowsort {settings} limit={limit}", order_by(*BEST[settings](i, x), limit))


def is_sanitized(flow):
    return "ASAN_OPTIONS" in flow.environment


def test_a_limit_holds_few_of_many_rows(cpu):
    """They would take 2.4 GB. All are in one run, which must not be held either."""
    rows = 30_000_000 if is_sanitized(cpu) else 300_000_000
    sweep = f'flowsweepsrc axes="i = range({rows})" ! flowsort limit=2'
    for settings, best in {
        'expr="i desc"': [rows - 1, rows - 2],
        'expr="i % 1000" by="i < 0" runs=true': [0, 1000],
    }.items():
        printed, peak = measure_peak(cpu, shlex.split(f"gst-launch-1.0 -q {sweep} {settings} ! flowprint"))
        assert printed.split() == ["i", *map(str, best)]
        assert peak >> 10 < 400 or is_sanitized(cpu)


def test_the_first_of_more_rows_than_any_memory_holds(gpu):
    rows = 10**9 if gpu.wrapper else 10**11
    actual = gpu.table(f'flowsweepsrc axes="i = range({rows})" ! flowsort expr="abs(i - {rows - 5})" limit=3')
    assert_table(actual, {"i": [rows - 5, rows - 6, rows - 4]})


@pytest.mark.parametrize("settings", ["", "by=i%2"])
def test_a_sort_that_outgrows_memory(flow, settings):
    error = flow.error(f'flowsweepsrc axes="i = range(1e12)" ! flowsort name=e expr="-i" {settings} ! flowprint')
    assert error.startswith(("e: Out of", "e: At most 4294967295 rows"))
    assert "Set limit" in error
    assert ("runs=true" in error) == bool(settings)


def test_an_allocation_that_the_system_refuses(cpu):
    if is_sanitized(cpu):
        pytest.skip("the sanitiser needs more address space than this allows")
    pipeline = 'flowsweepsrc axes="i = range(1e12)" ! flowfilter expr="i % 3 > 0" ! flowsort expr=-i ! flowprint'
    words = ["prlimit", f"--as={2**30}", "gst-launch-1.0", "-q", *shlex.split(pipeline)]
    (error,) = cpu.command(words, {"GST_FLOW_THREADS": "2"}).messages("ERROR")
    assert "Out of memory" in error
    assert "Set limit" in error


# Frames


def pixels(flow, width, height, frames, batch_rows):
    generator = np.random.default_rng(width)
    planes = {name: generator.integers(0, 256, width * height * frames) for name in "rgb"}
    source = flow.source(planes, dict.fromkeys(planes, "u8"))
    i = np.arange(width * height * frames)
    places = {"px": i % width, "py": i // width % height, "frame": i // (width * height)}
    return f"{source} batch-rows={batch_rows} ! flowframe width={width} height={height}", planes, places


# Settings, and the groups that they make of the places and the planes.
FRAMED = {
    "by=py": lambda at, _: at["frame"] * 10**6 + at["py"],
    "by=px": lambda at, _: at["frame"] * 10**6 + at["px"],
    "": lambda at, _: at["frame"],
    "by=py runs=true": lambda at, _: at["frame"] * 10**6 + at["py"],
    "by=px runs=true": lambda at, _: number_runs(at["frame"] * 10**6 + at["px"]),
    'by="g > 99"': lambda at, planes: at["frame"] * 2 + (planes["g"] > 99),
    'by="g > 40" runs=true': lambda at, planes: number_runs(at["frame"] * 2 + (planes["g"] > 40)),
    "per=stream": lambda at, _: 0 * at["frame"],
    "per=stream by=px": lambda at, _: at["px"],
    'per=stream by="g > 40" runs=true': lambda _, planes: number_runs(planes["g"] > 40),
}


def check_frames(flow, settings, shape, limit=None):
    source, planes, places = pixels(flow, *shape)
    luma = (77 * planes["r"] + 150 * planes["g"] + 29 * planes["b"]) >> 8
    order = order_by(FRAMED[settings](places, planes), luma, limit)
    sort = f'flowsort expr="(77 * r + 150 * g + 29 * b) >> 8" {settings}' + (f" limit={limit}" if limit else "")
    actual = flow.table(f'{source} ! {sort} ! flowmap expr="was = row()"')
    moved = planes | places if limit else planes
    assert_table(actual, planes | places | {name: values[order] for name, values in moved.items()} | {"was": order})


@pytest.mark.parametrize("limit", [None, 2])
@pytest.mark.parametrize("settings", FRAMED)
def test_frames(flow, settings, limit):
    spare_the_emulator(flow, unless=settings in ("by=py", "by=px") and not limit)
    check_frames(flow, settings, (37, 23, 5, 3000), limit)


@pytest.mark.parametrize("size", [(1, 1), (1, 9), (9, 1), (2, 1500), (3840, 3), (4097, 2), (8000, 2), (3, 8000)])
def test_frames_of_every_shape(flow, size):
    spare_the_emulator(flow, unless=size == (3840, 3))
    for settings in ["by=py"] if flow.is_emulated else ["by=py", "by=px"]:
        check_frames(flow, settings, (*size, 2, 5000))


def test_frames_that_are_cut_anywhere(cpu):
    source, planes, places = pixels(cpu, 37, 23, 5, 3000)
    for settings in ("by=py", "by=px"):
        order = order_by(FRAMED[settings](places, planes), -planes["g"])
        actual = cpu.table(f'{source} ! flowtestcut seed=1 ! flowsort expr="g desc" {settings}')
        assert_table(actual, {name: values[order] for name, values in planes.items()} | places)


def test_the_first_rows_of_large_frames(flow):
    spare_the_emulator(flow, unless=False)
    check_frames(flow, "", (640, 420, 2, 10**6), 5)


def test_a_limit_removes_the_framing(cpu):
    frames = 'flowsweepsrc axes="x = range(12)" ! flowframe width=3 height=2 ! flowsort expr="x desc"'
    assert_table(cpu.table(f'{frames} ! flowreduce expr="x = first(x)"'), {"frame": [0, 1], "x": [5, 11]})
    assert "frame" in cpu.error(f"{frames} limit=2 ! flowsort expr=x per=frame ! flowprint")


def test_the_rows_of_a_frame_are_one_kernel(cuda):
    source, _, _ = pixels(cuda, 37, 23, 5, 37 * 23)
    seen = trace(cuda, f'{source} ! flowmap expr="luma = r + g" ! flowsort by=py expr=luma ! fakesink')
    assert {line["name"]: int(line["launches"]) for line in seen.lines["kernel"]} == {"sort-segments": 5}
    assert seen.total("element", "waits") == 0


# Failures and the example

FARES = f"{SOURCE} ! flowsort"
FAILING = {
    "keys": (f'{FARES} by=city expr="fare"', "city,fare\nOslo,2.5\nBergen,\nOslo,10.0\nBodø,7.0\n"),
    "runs": (
        'flowsweepsrc axes="i = range(5)" ! flowsort by="(i + 1) // 2" runs=true expr="i desc"',
        "i\n0\n2\n1\n4\n3\n",
    ),
    "values": (
        """flowsweepsrc axes="i = range(3)" ! flowmap expr="i = i32(-i)" ! flowsort expr=i
           ! flowmap expr="i = row()" """,
        "i\n2\n1\n0\n",
    ),
    "limit": ('flowsweepsrc axes="i = range(1200)" batch-rows=1100 ! flowsort expr="i desc" limit=1', "i\n1199\n"),
}


@pytest.mark.parametrize("name", FAILING)
def test_a_failure_at_every_call(emulator, name):
    pipeline, expected = FAILING[name]
    check_every_call(emulator, f"{pipeline} ! {SINK}", expected, "FAIL_AT")


def test_ragged_arrays(flow):
    spare_the_emulator(flow, unless=False)
    rows = np.loadtxt(Path(__file__).parents[2] / "pipelines" / "arrays.csv", delimiter=",", skiprows=1)
    arrays = np.split(rows[:, 1], np.flatnonzero(np.diff(rows[:, 0])) + 1)
    ordered = [np.sort(values)[::-1] for values in arrays]
    expected = {
        "array": rows[:, 0].astype(int),
        "value": np.concatenate(ordered),
        "length": np.concatenate([[len(values)] * len(values) for values in arrays]),
        "total": np.concatenate([[values.sum()] * len(values) for values in arrays]),
        "rank": np.concatenate([np.arange(len(values)) + 1 for values in arrays]),
        "share": np.concatenate([np.cumsum(values) / values.sum() for values in ordered]),
    }
    assert_printed(example(flow, "ragged-arrays").stdout, expected)
