"""The ways in which the columns of a long sort reach their places. Against NumPy."""

import numpy as np
import pytest

from ordered import assert_checksums, noise, spare_the_emulator
from tracer import trace

ROWS = 70_001
NULL = -777

# A column of each width, and NumPy's values for it, from i and x.
COLUMNS = {
    "b": ("x % 3 == 0", lambda _, x: x % 3 == 0),
    "small": ("i8(x // 4)", lambda _, x: x // 4),
    "gaps": ("i % 7 == 0 ? null : i16(x)", lambda i, x: np.where(i % 7 == 0, NULL, x)),
    "f": ("f32(x - i)", lambda i, x: x - i),
    "n": ("i32(-i)", lambda i, _: -i),
    "d": ("f64(x * i)", lambda i, x: x * i),
    "big": ("x * 1000000000000", lambda _, x: x * 10**12),
    "wide": ("u64(i) << 40", lambda i, _: i << 40),
    "s": ("x % 2 == 0 ? 'even' : 'odd'", lambda _, x: np.where(x % 2 == 0, 4, 3)),
}

# The columns, the keys, NumPy's keys with the least first, and whether the emulator takes it too.
CASES = {
    "one byte": ("small", "small desc", lambda c: [-c["small"]], False),
    "four bytes, by a wide key": ("f", "f64(f) / 3", lambda c: [c["f"]], False),
    "eight bytes": ("b gaps f", "gaps", lambda c: [np.where(c["gaps"] == NULL, 999, c["gaps"])], True),
    "eight bytes, by a wide key": ("f s", "s, f desc", lambda c: [-c["f"], -c["s"]], False),
    "eight bytes, by two words": ("f n", "f64(f) // 9, n", lambda c: [c["n"], c["f"] // 9], False),
    "a record of two": ("big n", "big", lambda c: [c["big"]], False),
    "a record of three": ("big d small", "small", lambda c: [c["small"]], False),
    "two records": (" ".join(COLUMNS), "d desc", lambda c: [-c["d"]], True),
}


def stored(names, rows=ROWS):
    source, i, x = noise(rows, 2**15)
    items = ", ".join(f"{name} = {COLUMNS[name][0]}" for name in names)
    pipeline = f'{source} ! flowmap expr="{items}" keep="{", ".join(names)}"'
    return pipeline, {name: COLUMNS[name][1](i, x) for name in names}


@pytest.mark.parametrize("case", CASES)
def test_every_column_moves_with_its_row(flow, case):
    names, keys, rank, is_emulated = CASES[case]
    spare_the_emulator(flow, unless=is_emulated)
    source, columns = stored(names.split())
    order = np.lexsort(rank(columns))
    numbers = {"gaps": f"gaps = is_null(gaps) ? {NULL} : gaps", "s": "s = s == 'even' ? 4 : 3"}
    items = ", ".join(["was = row()", *(numbers[name] for name in columns if name in numbers)])
    assert_checksums(
        flow,
        f'{source} ! flowsort expr="{keys}" ! flowmap expr="{items}" ! flowscan expr="i = count() - 1"',
        {"i": np.arange(ROWS), "was": order} | {name: values[order] for name, values in columns.items()},
    )


def test_narrow_rows_are_sorted_once_unless_their_places_are_read(cuda):
    def count_sorts(total):
        pipeline = f'{stored(["b", "gaps", "f"])[0]} ! flowsort expr=gaps ! flowreduce expr="sum({total})" ! fakesink'
        lines = [line for line in trace(cuda, pipeline).lines["kernel"] if line["name"] == "sort"]
        return sum(int(line["launches"]) + int(line["launches-at-eos"]) for line in lines)

    assert (count_sorts("f"), count_sorts("row()")) == (1, 2)


def test_the_places_of_a_large_frame_stay(flow):
    source, columns = stored(["small", "b"], 300 * 250)
    order, i = np.argsort(columns["small"], kind="stable"), np.arange(300 * 250)
    assert_checksums(
        flow,
        f"""{source} ! flowframe width=300 height=250 ! flowsort expr=small ! flowmap expr="i = py * 300 + px"
            ! flowfilter expr="i >= 0" """,
        {"i": i} | {name: values[order] for name, values in columns.items()},
    )


@pytest.mark.parametrize("cut", ["runs", "lines"])
def test_long_segments_with_wide_keys(flow, cut):
    """They are sorted by key, and then by segment. Runs of one row lie between long ones."""
    spare_the_emulator(flow, unless=cut == "runs")
    source, i, x = noise(81_000)
    keys = np.where(i % 9000 < 40, i, np.where(i % 9000 < 900, i // 64, -1))
    sort, segments = {
        "runs": (
            'flowsort runs=true by="i % 9000 < 40 ? i : i % 9000 < 900 ? i // 64 : -1"',
            np.cumsum(np.append(0, keys[1:] != keys[:-1])),
        ),
        "lines": ("flowframe width=9000 height=9 ! flowsort by=py", i // 9000),
    }[cut]
    order = np.lexsort((-x, segments))
    numbered = """flowmap expr="was = row(), moved = i" ! flowfilter expr="i >= 0" ! flowscan expr="i = count() - 1" """
    assert_checksums(flow, f'{source} ! {sort} expr="f32(x) desc" ! {numbered}', {"i": i, "was": order, "moved": order})
