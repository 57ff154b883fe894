"""JSON Lines both ways, against Python's json, pandas, DuckDB and PyArrow. test-jsondec.c has the small cases."""

import gzip
import json
import math
import random
import struct

import pandas as pd
import pytest

from tables import Table, assert_table

TEXTS = ["", "plain", 'a "b" \\', "},{", "line\nend\r\t", "\x01\x1f\x7f", "é日本😀\u2028", "null", " 12 "]
TYPES = {"id": "i64", "x": "f64", "ok": "bool", "text": "string", "at.n": "i64", "at.tags": "string"}


def make_records(count):
    """With keys in any order, of which some are missing after the first row."""
    chance = random.Random(count)
    records = []
    for row in range(count):
        members = [
            ("id", chance.getrandbits(chance.randrange(1, 64)) * chance.choice([1, -1])),
            ("x", chance.choice([0.5 + row, chance.random() * 10.0 ** chance.randrange(-300, 300)])),
            ("ok", chance.random() < 0.5),
            ("text", chance.choice(TEXTS)),
            ("at", {"n": row, "tags": [{"k": k} for k in range(row % 3)]}),
        ]
        records.append(dict(chance.sample(members, chance.randrange(3, 6)) if row else members))
    return records


def flatten(records):
    columns = {name: [record.get(name) for record in records] for name in ("id", "x", "ok", "text")}
    nested = [record.get("at") for record in records]
    columns["at.n"] = [at and at["n"] for at in nested]
    columns["at.tags"] = [at and json.dumps(at["tags"], separators=(",", ":")) for at in nested]
    return columns


def as_lines(records, **options):
    return "".join(json.dumps(record, **options) + "\n" for record in records)


LAYOUTS = {
    "lines": as_lines,
    "compact array": lambda records: json.dumps(records, separators=(",", ":"), ensure_ascii=False),
    "indented array": lambda records: json.dumps(records, indent=2).replace("\n", "\r\n"),
    "indented objects": lambda records: as_lines(records, indent=1),
}


@pytest.fixture(scope="module")
def records():
    """Enough for several rounds of several stretches."""
    return make_records(25_000)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_reads_as_python_wrote_it(cpu, records, layout):
    cpu.write("input.json", LAYOUTS[layout](records))
    actual = cpu.table("flowfilesrc location=input.json")
    assert actual.types == TYPES
    assert actual.rows() == Table(flatten(records)).rows()


@pytest.mark.parametrize("layout", ["lines", "indented array"])
def test_a_late_fault_is_placed(cpu, records, layout):
    text = LAYOUTS[layout]([*records, {"id": "seven"}])
    cpu.write("input.json", text)
    line = text[: text.index("seven")].count("\n") + 1
    error = cpu.error("flowfilesrc location=input.json types=id:i64 ! fakesink")
    assert f"At line {line}, " in error
    assert "column 'id' of input.json: 'seven' is not a valid i64" in error


def test_totals_agree_with_duckdb(flow, sql):
    flow.write("input.ndjson", as_lines(make_records(2000)))
    actual = flow.table(
        "filesrc location=input.ndjson ! flowjsondec ! flowreduce by=ok expr=\"n = sum(col('at.n')), top = max(id)\""
    )
    assert_table(
        actual, sql("""SELECT ok, sum("at".n) AS n, max(id) AS top FROM 'input.ndjson' GROUP BY ok ORDER BY ok""")
    )


def test_files_are_typed_together_and_a_pipe_is_recognised(cpu):
    cpu.write("part-1.jsonl.gz", gzip.compress(b'{"a": 1}\n'))
    cpu.write("part-2.jsonl.gz", gzip.compress(b'[{"b": "x", "a": 2.5}]'))
    assert cpu.table("flowfilesrc location=part-*.jsonl.gz") == {"a": [1.0, 2.5], "b": [None, "x"]}
    frame = pd.DataFrame({"t": pd.to_datetime(["2024-02-29 13:05"]), "url": ["a/b"]})
    text = frame.to_json(orient="records", date_format="iso")
    assert cpu.table("flowfilesrc location=-", stdin=text.encode()) == Table({"t": frame.t.values, "url": ["a/b"]})


def test_sparse_keys_make_short_batches_and_have_a_limit(cpu):
    cpu.write("input.jsonl", as_lines({f"k{row % 2000}": row} for row in range(20_000)))
    actual = cpu.table('flowfilesrc location=input.jsonl ! flowreduce expr="n = count(), total = sum(k7)"')
    assert actual.row() == {"n": 20_000, "total": sum(range(7, 20_000, 2000))}

    cpu.write("input.jsonl", as_lines({"by": {f"user{row}": 1}} for row in range(11_000)))
    assert "more than 10000 different keys" in cpu.error("flowfilesrc location=input.jsonl ! fakesink")
    assert cpu.table("flowfilesrc location=input.jsonl types=by:string")["by"][-1] == '{"user10999":1}'


def write_awkward_table(flow):
    """Returns its columns."""
    chance = random.Random(1)
    texts = [*TEXTS, "".join(map(chr, range(128))), None]
    columns = {
        'a "name"\\\n': texts,
        "whole": [-(2**63), 2**63 - 1, *range(len(texts) - 2)],
        "x": [None, 3.0, *(struct.unpack("d", struct.pack("Q", chance.getrandbits(62)))[0] for _ in texts[2:])],
        "ok": [row % 2 == 0 for row in range(len(texts))],
    }
    flow.write("input.jsonl", as_lines(dict(zip(columns, row, strict=True)) for row in Table(columns).rows()))
    flow.succeed("flowfilesrc location=input.jsonl ! flowfilesink location=output.jsonl")
    return columns


def test_output_reads_back_in_python_and_pandas(flow):
    columns = write_awkward_table(flow)
    path = flow.folder / "output.jsonl"
    rows = [json.loads(line) for line in path.read_bytes().splitlines()]
    assert {name: [row[name] for row in rows] for name in rows[0]} == columns
    frame = pd.read_json(path, lines=True, precise_float=True)
    assert frame.astype(object).where(frame.notna(), None).to_dict("list") == columns


def test_output_reads_back_in_pyarrow(cpu):
    arrow_json = pytest.importorskip("pyarrow.json")
    columns = write_awkward_table(cpu)
    assert arrow_json.read_json(cpu.folder / "output.jsonl").to_pydict() == columns


def test_other_types_are_written_in_full(cpu):
    line = '{"t":"2024-02-29T13:05:00.000000001Z","u":18446744073709551615,"f":0.1}\n'
    assert cpu.text("fdsrc ! flowjsondec types=f:f32 ! flowjsonenc ! fdsink", stdin=line.encode()) == line


def test_nan_and_infinity(cpu):
    text = as_lines(({"x": x} for x in [math.nan, math.inf, -math.inf, 1.5]), separators=(",", ":"))
    cpu.write("input.jsonl", text)
    pipeline = "flowfilesrc location=input.jsonl ! flowfilesink location=output.jsonl"
    output = cpu.folder / "output.jsonl"
    (warning,) = cpu.warnings(pipeline)
    assert "allow-nan=true" in warning
    assert output.read_text() == '{"x":null}\n' * 3 + '{"x":1.5}\n'
    assert cpu.warnings(f"{pipeline} allow-nan=true") == []
    assert output.read_text() == text
    assert list(map(str, pd.read_json(output, lines=True).x)) == ["nan", "inf", "-inf", "1.5"]
