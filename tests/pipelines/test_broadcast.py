"""flowreduce broadcast=true, against DuckDB's window functions."""

import math

import numpy as np
import pytest

from tables import assert_table
from tracer import trace

ROWS = 200
GENERATOR = np.random.default_rng(8)


def pick(*values):
    return [values[index] for index in GENERATOR.integers(len(values), size=ROWS)]


COLUMNS = {
    "n": range(ROWS),
    "word": pick("yew", "oak", "elm", "ash", None),
    "real": pick(0.0, -0.0, 1.5, -2.0, math.nan, None),
    "whole": pick(-(2**62), 0, 7, None),
    "x": pick(*range(-20, 20), None),
}


CUTS = ["batch-rows=7", '! flowtestcut seed=2 ! flowfilter expr="n % 5 > 0"']


def check_groups(flow, sql, by, cuts):
    keys = f'by="{by}"' if by else ""
    actual = flow.table(f"""{flow.source(COLUMNS)} {cuts} ! flowreduce broadcast=true {keys}
        expr="z = x - avg(x), size = count(), least = min(word), x = sum(x), next = size + 1"
        ! flowmap expr="n = row()" """)
    expected = sql(f"""SELECT n, word, real, whole, sum(x) OVER w AS x, x - avg(x) OVER w AS z, count(*) OVER w AS size,
        min(word) OVER w AS least, count(*) OVER w + 1 AS next
        FROM 'input.csv' WHERE {"filter" not in cuts} OR n % 5 > 0
        WINDOW w AS ({f"PARTITION BY {by}" if by else ""}) ORDER BY n""")
    assert_table(actual, expected, atol=1e-12)


@pytest.mark.parametrize("by", ["", "word", "real", "whole, word", "n", "n % 3"])
@pytest.mark.parametrize("cuts", CUTS)
def test_each_row_gets_its_groups_aggregates(cpu, sql, by, cuts):
    check_groups(cpu, sql, by, cuts)


@pytest.mark.parametrize(("by", "cuts"), [("", CUTS[0]), ("real, word", CUTS[1])])
def test_groups_on_cuda(cuda, sql, by, cuts):
    """Fewer cases, since each has kernels to compile."""
    check_groups(cuda, sql, by, cuts)


def test_strings_from_several_dictionaries(flow, sql):
    flow.source({"word": ["b", "a", None], "x": [1, 2, 3]}, name="one.csv")
    flow.source({"word": ["c", None, "a", "b"], "x": [4, 5, 6, 7]}, name="two.csv")
    actual = flow.table("""flowfilesrc location=one.csv ! c.  flowfilesrc location=two.csv ! c.
        concat name=c ! flowreduce broadcast=true by=word expr="total = sum(x)" """)
    text = "SELECT *, sum(x) OVER (PARTITION BY word) AS total FROM read_csv(['one.csv', 'two.csv']) ORDER BY x"
    assert_table(actual, sql(text))


def test_a_sweep_is_passed_over_twice_and_never_stored(flow):
    seen = trace(
        flow,
        """flowsweepsrc axes="x = range(1000)" batch-rows=250
        ! flowreduce name=b broadcast=true expr="d = x - min(x) - 1"
        ! flowreduce name=r expr="total = sum(d)" ! flowcsvenc ! fdsink""",
    )
    assert seen.stdout.split() == ["total", str(sum(range(-1, 999)))]
    assert seen.launches() == {"b": 4}
    assert sum(int(line["rows"]) for line in seen.lines["kernel"]) < 2100


@pytest.mark.parametrize("source", ['axes="x = range(0)"', 'axes="x = range(9)" ! flowfilter expr="x * x == 2"'])
@pytest.mark.parametrize("by", ["", "by=x"])
def test_no_rows(flow, source, by):
    actual = flow.table(f'flowsweepsrc {source} ! flowreduce broadcast=true {by} expr="n = count()"')
    assert_table(actual, {"x": [], "n": []})


@pytest.mark.parametrize(
    ("settings", "words"),
    [("by=x", "nothing to broadcast"), ('expr="y = sum(z)"', "'z'"), ('by=z expr="count()"', "'z'")],
)
def test_bad_settings(cpu, settings, words):
    message = cpu.error(f'flowsweepsrc axes="x = range(3)" ! flowreduce name=r broadcast=true {settings} ! flowprint')
    assert message.startswith("r: ")
    assert words in message
