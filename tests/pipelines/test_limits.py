"""Each limit of docs/limits.md: what is just within it works, and what is just past it is refused."""

import math

import numpy as np
import pytest

from tables import assert_table

SWEEP = 'flowsweepsrc axes="x = range(3)"'
COUNT = 'flowreduce expr="n = count()"'
CSV = "flowcsvenc ! fdsink"
MEBIBYTE = 1 << 20


def items(pattern, count, between=","):
    return between.join(pattern.format(i) for i in range(count))


def columns(cpu, count):
    cpu.write("in.csv", items("c{}", count) + "\n" + items("{}", count) + "\n")
    return f'flowfilesrc location=in.csv ! flowmap expr="n = c{count - 1}" keep=n'


def keys(cpu, count):
    cpu.write("in.jsonl", "{" + items('"c{0}":{0}', count) + "}\n")
    return f'flowfilesrc location=in.jsonl ! flowmap expr="n = c{count - 1}" keep=n'


def weights(cpu, count):
    cpu.write("weights.txt", "1 " * count)
    return """flowsweepsrc axes="x = [1.0]" ! flowframe width=1
        ! flowconvolve expr="n = x" kernel-location=weights.txt ! flowmap expr="n = i64(n)" keep=n"""


def states(_, count):
    return (
        f"""{SWEEP} ! flowrecur init="{items("s{} = 0", count)}" expr="s0 = s0 + x" ! flowreduce expr="n = max(s0)" """
    )


# The pipeline for a size, the greatest size, the result at that, and words of the refusal.
LIMITS = {
    "brackets": (
        lambda _, count: f'{SWEEP} ! flowmap expr="y = {"(" * count}x{")" * count}" ! {COUNT}',
        *(1000, 3, "more than 1000 brackets or operators deep"),
    ),
    "operators": (
        lambda _, count: f'{SWEEP} ! flowmap expr="y = x{"+x" * count}" ! flowreduce expr="n = max(y)"',
        *(1000, 2002, "more than 1000 brackets or operators deep"),
    ),
    "columns": (columns, 65536, 65535, "the limit is 65536"),
    "JSON keys": (keys, 10000, 9999, "10000 different keys"),
    "bins": (
        lambda _, count: f"{SWEEP} ! flowhistogram expr=x bins={count} min=0 max=3 ! {COUNT}",
        *(1 << 20, 1 << 20, "1048576"),
    ),
    "weights": (weights, 1 << 22, 1 << 22, "4194304"),
    "sort keys": (
        lambda _, count: f'{SWEEP} ! flowsort expr="{items("x + {}", count)}" ! {COUNT}',
        *(64, 3, "at most 64 keys"),
    ),
    "states": (states, 1024, 3, "at most 1024 states"),
}


@pytest.mark.parametrize("name", LIMITS)
def test_at_a_limit_and_past_it(cpu, name):
    pipeline, most, result, words = LIMITS[name]
    assert cpu.text(f"{pipeline(cpu, most)} ! {CSV}") == f"n\n{result}\n"
    assert words in cpu.error(f"{pipeline(cpu, most + 1)} ! {CSV}")


def test_the_rows_of_a_sweep(cpu):
    factors = (7**2 * 73 * 127 * 337, 92737 * 649657)
    assert math.prod(factors) == 2**63 - 1
    sweep = 'flowsweepsrc axes="a = range({}), b = range({})" batch-rows=2 num-buffers=1'
    assert cpu.text(f"{sweep.format(*factors)} ! {CSV}") == "a,b\n0,0\n0,1\n"
    assert "2^63" in cpu.error(f"{sweep.format(2**31, 2**32)} ! {CSV}")


@pytest.mark.parametrize(("name", "head", "line"), [("in.csv", "s\n", "{}\n"), ("in.jsonl", "", '{{"s":"{}"}}\n')])
def test_the_length_of_a_line(cpu, name, head, line):
    """Between the two lengths, it depends on where the line lies in what is read at once."""
    pipeline = f'flowfilesrc location={name} ! flowmap expr="n = length(s)" keep=n ! {CSV}'
    length = 32 * MEBIBYTE - len(line.format(""))
    cpu.write(name, head + line.format("x" * length))
    assert cpu.text(pipeline) == f"n\n{length}\n"
    path = cpu.write(name, head + line.format("x" * 64 * MEBIBYTE))
    assert "longer than 32 MiB" in cpu.error(pipeline)
    path.unlink()


@pytest.mark.parametrize(("decoder", "start"), [("flowcsvdec", "s\\n"), ("flowjsondec", '{"s":"')])
def test_an_endless_line(cpu, decoder, start):
    feed = f"(printf '{start}'; yes x | tr -d '\\n') | gst-launch-1.0 -q fdsrc blocksize=65536 ! {decoder} ! fakesink"
    (error,) = cpu.command(["sh", "-c", feed]).messages("ERROR")
    assert "32 MiB" in error


@pytest.mark.parametrize(
    ("element", "words"),
    [
        (f'flowmap params="{items("p{0} = {0}", 1000)}" expr="y = max(x, {items("p{}", 1000)})"', "1000 columns"),
        (f'flowfilter expr="x * x * x in ({items("{}", 16400)})"', "32768 operations"),
        (f'flowreduce expr="{items("max(sin(x + {}))", 1024)}"', "1024 running totals"),
    ],
    ids=["parameters", "operations", "aggregates"],
)
def test_a_kernel_that_is_too_large(cuda, cpu, element, words):
    """It is refused before it is compiled, which just within the limits would take too long for a test."""
    pipeline = f'flowsweepsrc axes="x = range(100)" ! {element} ! {CSV}'
    assert f"One pass on the GPU can use at most {words}" in cuda.error(pipeline)
    cpu.succeed(pipeline)


# What is done in another way once it is large


def test_many_maths_functions(flow):
    terms = "+".join(f"sin(x * {i}.5) + atan2(x, {i}.5)" for i in range(40))
    x = np.arange(3)
    expected = sum(np.sin(x * (i + 0.5)) + np.arctan2(x, i + 0.5) for i in range(40))
    assert_table(flow.table(f'{SWEEP} ! flowmap expr="y = {terms}" keep=y'), {"y": expected}, rtol=1e-12)


def check_growing_strings(flow, sql, operator, window):
    """Far more strings are held than a buffer has rows, and then no new one comes."""
    rows = range(48000)
    strings = [None if i % 11 == 0 else f"s{i % 24000}" for i in rows]
    source = flow.source({"i": rows, "k": [i % 16000 for i in rows], "s": strings})
    actual = flow.table(f'{source} batch-rows=500 ! flowfilter expr="i % 7 > 0" ! {operator}')
    assert_table(actual, sql(f"SELECT *, {window} AS t FROM 'input.csv' WHERE i % 7 > 0 ORDER BY i"))


def test_a_scan_of_strings_that_keep_coming(flow, sql):
    check_growing_strings(flow, sql, 'flowscan by=k expr="t = lag(s)"', "lag(s) OVER (PARTITION BY k ORDER BY i)")


@pytest.mark.parametrize(
    ("operator", "window"),
    [
        ('flowscan by=k expr="t = lag(s, 2)"', "lag(s, 2) OVER (PARTITION BY k ORDER BY i)"),
        ('flowrolling by=k size=2 expr="t = min(s)"', "min(s) OVER (PARTITION BY k ORDER BY i ROWS 1 PRECEDING)"),
    ],
    ids=["lag", "rolling"],
)
def test_a_history_of_strings_that_keep_coming(cpu, sql, operator, window):
    check_growing_strings(cpu, sql, operator, window)
