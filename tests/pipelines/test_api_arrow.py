"""Arrow's C data and C device interfaces, with PyArrow as the producer, the consumer and the oracle."""

import datetime
import os
import sys
from decimal import Decimal

import numpy as np
import pytest

from devices import ROOT

pa = pytest.importorskip("pyarrow", reason="PyArrow is not installed")
pc = pytest.importorskip("pyarrow.compute", reason="PyArrow has no compute")

pytestmark = pytest.mark.skipif("FLOW_TEST_SANITIZED" in os.environ, reason="Python does not run under the sanitisers")
NANOSECONDS = pa.timestamp("ns", "UTC")
NUMBERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "float32", "float64"]


def send(flow, table, chain, rows=None, first_row=0):
    with pa.ipc.new_stream(flow.folder / "in.arrows", table.schema) as writer:
        writer.write_table(table, rows)
    client = str(ROOT / "tests" / "pipelines" / "arrow_client.py")
    # With backtraces of the host, compute-sanitizer keeps Python's arrays from ever being released.
    options = ["--show-backtrace", "device"] if "compute-sanitizer" in flow.wrapper else []
    return flow.command(
        [*flow.wrapper, *options, sys.executable, client, flow.device, chain, "in.arrows", "out.arrows", str(first_row)]
    )


def through(flow, table, chain, **options):
    """The result, with plain strings, and the names of the columns that were not copied."""
    result = send(flow, table, chain, **options)
    assert result.status == 0, result.stderr
    output = pa.ipc.open_stream(flow.folder / "out.arrows").read_all()
    kinds = [pa.string() if pa.types.is_dictionary(kind) else kind for kind in output.schema.types]
    return output.cast(pa.schema(zip(output.column_names, kinds, strict=True))), result.stdout.split()


def with_nulls(values, kind, step):
    return pa.array([None if row % step == 1 else value for row, value in enumerate(values)], kind)


@pytest.mark.parametrize("first_row", [0, 11])
def test_columns_come_back_and_numbers_are_not_copied(flow, first_row):
    rows = range(150)
    columns = {kind: with_nulls([row % 100 for row in rows], kind, 3 + step) for step, kind in enumerate(NUMBERS)}
    columns |= {"whole": pa.array(rows), "time": with_nulls(rows, NANOSECONDS, 7)}
    shared = list(columns)
    columns["flag"] = with_nulls([row % 3 == 0 for row in rows], pa.bool_(), 5)
    columns["text"] = with_nulls([["", "ä\0b", "pear"][row % 3] * (row // 40) for row in rows], pa.string(), 4)
    table = pa.table(columns)
    actual, not_copied = through(flow, table, "flowmap", rows=75, first_row=first_row)
    assert actual.equals(pa.concat_tables([table.slice(start + first_row, 75 - first_row) for start in (0, 75)]))
    assert not_copied == shared


def test_other_types_are_converted(flow):
    days = [datetime.date(2020, 2, 28), None, datetime.date(1969, 12, 31), datetime.date(2001, 1, 1)]
    table = pa.table(
        {
            "day": pa.array(days),
            "milliseconds": pa.array([5, -1, None, 7], pa.timestamp("ms", "Europe/Berlin")),
            "span": pa.array([1, 2, None, -3], pa.duration("s")),
            "half": pa.array(np.array([1, 0.5, -2, 8], np.float16)),
            "price": pa.array([None, Decimal("1.25"), Decimal("-0.10"), None], pa.decimal128(7, 2)),
            "large": pa.array(["x", "yy", None, "zzz"], pa.large_string()),
            "coded": pa.DictionaryArray.from_arrays(pa.array([0, 2, None, 1], pa.int8()), ["b", None, "b"]),
            "coded_numbers": pa.array([7, 7, 9, None]).dictionary_encode(),
            "nothing": pa.nulls(4),
        }
    )
    expected = {
        "day": table["day"].cast(pa.timestamp("ns")).cast(NANOSECONDS),
        "milliseconds": table["milliseconds"].cast(NANOSECONDS),
        "span": table["span"].cast(pa.duration("ns")).cast(pa.int64()),
        "half": table["half"].cast(pa.float32()),
        "price": pa.array([None, 1.25, -0.1, None]),
        "large": table["large"].cast(pa.string()),
        "coded": pa.array(["b", "b", None, None]),
        "coded_numbers": pa.array([7, 7, 9, None]),
        "nothing": pa.nulls(4, pa.float64()),
    }
    assert through(flow, table, "flowmap", first_row=1)[0].equals(pa.table(expected).slice(1))


def test_batches_are_computed_on(flow):
    random = np.random.default_rng(1)
    keys = pa.array(random.choice(["north", "south", "east", None], 5000))
    table = pa.table(
        {"key": keys, "x": with_nulls(random.integers(-50, 50, 5000), pa.int32(), 9), "tags": [[1]] * 5000}
    )
    chain = 'flowfilter expr="x != 0" ! flowreduce by=key expr="x_sum = sum(x), x_count = count(x)"'
    expected = table.filter(pc.field("x") != 0).group_by("key").aggregate([("x", "sum"), ("x", "count")])
    assert through(flow, table, chain, rows=999)[0].to_pylist() == expected.sort_by("key").to_pylist()


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (pa.array([[1], [2]]), "Column 'bad' has an Arrow type, of the format '+l', which is not supported."),
        (pa.array([b"a", b"\xe4"]).view(pa.string()), "The Arrow batch, at row 2, column 'bad': '\\xE4' is not UTF-8."),
        (pa.array([0, 2**62], pa.timestamp("s")), "at row 2, column 'bad': the time lies outside 1677-09-21"),
        (pa.DictionaryArray.from_arrays([0, 1], ["a"], safe=False), "at row 2, column 'bad': its index lies outside"),
    ],
    ids=["list", "latin-1", "time", "index"],
)
def test_a_bad_column_is_an_error(cpu, column, message):
    result = send(cpu, pa.table({"x": [1, 2], "bad": column}), "flowmap")
    assert result.status == 1
    assert message in result.stderr
