"""flowsweepsrc's axes, against itertools and NumPy."""

import itertools

import numpy as np
import pytest

from tables import assert_table, from_csv, nanoseconds


def sweep(axes):
    return f'flowsweepsrc axes="{axes}"'


@pytest.mark.parametrize("batch_rows", [7, 100000])
def test_every_combination_with_the_last_axis_fastest(flow, batch_rows):
    axes = "s = linspace(80, 120, 7), w = ['put', 'call', null, 'put'], k = 5, v = [0.1, 2], i = range(10, 0, -4)"
    table = flow.table(f'{sweep(axes)} batch-rows={batch_rows} ! flowmap expr="r = row()"')
    rows = itertools.product(np.linspace(80, 120, 7), ["put", "call", None, "put"], [5], [0.1, 2], range(10, 0, -4))
    assert table.rows() == [(*row, number) for number, row in enumerate(rows)]
    assert table.types == {"s": "f64", "w": "string", "k": "i64", "v": "f64", "i": "i64", "r": "i64"}


@pytest.mark.parametrize("arguments", ["0.1, 0.6, 100", "0, 1, 50", "5, -5, 1e3", "3, 9, 1", "2, 2, 3", "0, 1, 0"])
def test_linspace_gives_numpys_bits(flow, arguments):
    start, stop, count = eval(arguments)
    assert_table(flow.table(sweep(f"x = linspace({arguments})")), {"x": np.linspace(start, stop, int(count))})


@pytest.mark.parametrize(
    "arguments",
    ["1e1", "-3, 4", "0, 10, 3", "0, 9, 3", "5, -5, -5", "-2", "3, 3", "0, 5, -1", f"{-(2**63)}, {2**63 - 1}, {2**62}"],
)
def test_range_is_pythons(flow, arguments):
    assert flow.table(sweep(f"i = range({arguments})"))["i"] == list(range(*map(int, eval(f"[{arguments}]"))))


def test_axes_of_other_types(flow):
    axes = "t = range('1969-12-31', timestamp('1970-01-02'), 1d), p = [true, null], x = [f32(0.1), sqrt(4)]"
    table = flow.table(sweep(axes))
    days = [nanoseconds("1969-12-31"), 0]
    assert table.rows() == list(itertools.product(days, [True, None], [float(np.float32(0.1)), 2]))
    assert table.types == {"t": "timestamp", "p": "bool", "x": "f32"}


def test_an_empty_axis_leaves_no_rows_however_long_the_others_are(flow):
    table = flow.table(sweep("a = range(1e18), b = range(1e18), c = [], d = ['x']"))
    assert_table(table, {"a": [], "b": [], "c": [], "d": []})


@pytest.mark.parametrize(
    ("axes", "words"),
    [
        ("a = range(1e10), b = range(1e10)", "more than 2^63 - 1 rows"),
        ("a = range(-9e18, 9e18)", "more than 2^63 - 1 values"),
        ("a = range(18446744073709551615)", "fit an i64"),
        ("a = range(0, 1, 0.1)", "use linspace"),
        ("a = range(0, 5, 0)", "cannot be 0"),
        ("a = range()", "range(stop)"),
        ("a = range(null)", "cannot be null"),
        ("a = range(3) * 2", "whole axis"),
        ("a = linspace(0, 1)", "linspace(start, stop, count)"),
        ("a = linspace(0, 1, 2.5)", "whole number"),
        ("a = linspace(0, 1, -1)", "whole number"),
        ("a = linspace(0, inf, 5)", "finite"),
        ("a = linspace('0', 1, 5)", "are numbers"),
        ("a = arange(5)", "range(...)"),
        ("a = [1, 'b']", "i64 and string"),
        ("a = [put, call]", "single quotes"),
        ("a = [row()]", "must be a constant"),
        ("a = [1], a = [2]", "already an axis named 'a'"),
    ],
)
def test_bad_axes(cpu, axes, words):
    message = cpu.error(f"{sweep(axes)} ! fakesink")
    assert message.startswith("flowsweepsrc0: ")
    assert words in message
    assert message.endswith("^")


@pytest.mark.parametrize("count", [1, 4, 17])
def test_shards_are_the_rows_in_turn(flow, count):
    chain = """flowsweepsrc axes="a = range(3), b = [0.5, 2, 3, 4, 5]" shard={0}/{1} batch-rows=3
               ! flowmap expr="at = row()" ! flowfilesink location={0}.csv"""
    flow.succeed(" ".join(chain.format(index, count) for index in range(count)))
    a, b = np.meshgrid(range(3), [0.5, 2, 3, 4, 5], indexing="ij")
    for index, rows in enumerate(np.array_split(np.arange(15), count)):
        actual = from_csv((flow.folder / f"{index}.csv").read_text(), ["i64", "f64", "i64"])
        assert_table(actual, {"a": a.ravel()[rows], "b": b.ravel()[rows], "at": rows})


def test_the_last_shard_of_a_huge_sweep(cpu):
    printed = cpu.text('flowsweepsrc axes="i = range(9e18)" shard=2147483646/2147483647 ! flowprint max-rows=1')
    assert printed.split() == ["i", str(9 * 10**18 - 9 * 10**18 // 2147483647)]


@pytest.mark.parametrize("shard", ["", "2", "8/8", "0/0", "-1/8", "1/8/2", "1.0/8", "/8", "1/99999999999", "Auto"])
def test_bad_shards(cpu, shard):
    assert cpu.error(f"""flowsweepsrc axes="i = range(9)" shard='"{shard}"' ! flowprint""").startswith(
        "flowsweepsrc0: shard is "
    )
