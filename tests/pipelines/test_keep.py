"""The readers' `keep`, which leaves columns unread."""

import io
import json

import numpy as np
import pytest

from tables import assert_table, to_csv

TABLE = {"id": [1, 2, 3], "note": ["a,b", None, "c"], "Fare (USD)": [2.5, None, 4.0], "city": ["Oslo", "Rome", "Oslo"]}
KEEP = "keep=\"city, col('Fare (USD)')\""
KEPT = {"city": TABLE["city"], "Fare (USD)": TABLE["Fare (USD)"], "row": [0, 1, 2]}
WITH_ROW = 'flowmap expr="row = row()"'


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def write_arrow(flow, name, columns):
    pa = pytest.importorskip("pyarrow")
    table = pa.table(columns)
    module = pytest.importorskip("pyarrow.parquet" if name.endswith("parquet") else "pyarrow.feather")
    (module.write_table if name.endswith("parquet") else module.write_feather)(table, flow.folder / name)


def test_text_from_a_file_and_a_feed(flow):
    rows = [dict(zip(TABLE, row, strict=True)) for row in zip(*TABLE.values(), strict=True)]
    for kind, text in {"csv": to_csv(TABLE, {}), "json": lines(rows)}.items():
        flow.write(f"in.{kind}", text)
        assert_table(flow.table(f"flowfilesrc location=in.{kind} {KEEP} batch-rows=2 ! {WITH_ROW}"), KEPT)
        assert_table(flow.table(f"fdsrc ! flow{kind}dec {KEEP} ! {WITH_ROW}", stdin=text.encode()), KEPT)


@pytest.mark.usefixtures("arrow_plugin")
@pytest.mark.parametrize("kind", ["parquet", "arrow"])
def test_arrow_files_may_differ_in_other_columns_and_have_faults_there(cpu, kind):
    write_arrow(cpu, f"1.{kind}", {"never": np.array(["9999-12-31"] * 3, "datetime64[s]"), **TABLE})
    write_arrow(cpu, f"2.{kind}", {**TABLE, "tags": [[1], [], None]})
    expected = {name: values * 2 for name, values in KEPT.items()} | {"row": range(6)}
    assert_table(cpu.table(f"flowfilesrc location=*.{kind} {KEEP} ! {WITH_ROW}"), expected)
    error = cpu.error(f"flowfilesrc location=2.{kind} keep=id,tags ! fakesink")
    assert "column 'tags', which is in keep, has Arrow type list" in error
    assert "Did you mean 'city'?" in cpu.error(f"flowfilesrc location=2.{kind} keep=cty ! fakesink")


def test_arrays(cpu):
    stream = io.BytesIO()
    np.save(stream, np.arange(9).reshape(3, 3))
    cpu.write("in.npy", stream.getvalue())
    actual = cpu.table(f"flowfilesrc location=in.npy names=x,y,z keep=z,x batch-rows=2 ! {WITH_ROW}")
    assert_table(actual, {"z": [2, 5, 8], "x": [0, 3, 6], "row": [0, 1, 2]})
    assert "no column 'w', which is in keep" in cpu.error("flowfilesrc location=in.npy keep=w ! fakesink")


def test_other_cells_of_csv_are_not_judged_but_rows_are(cpu):
    cpu.write("in.csv", b"day,x,n,\n03/04/2020,1,many,\n\xc3\xa9\xff,2,3,\n")
    source = "flowfilesrc location=in.csv encoding=utf-8 types=n:u8 keep=x"
    assert_table(cpu.table(source), {"x": [1, 2]})
    assert cpu.warnings(f"{source} ! fakesink") == []
    assert_table(cpu.table(f"{source},c3"), {"x": [1, 2], "c3": [None, None]})
    cpu.write("short.csv", "a,b,c\n1,2,3\n4,5\n")
    assert "line 3" in cpu.error("flowfilesrc location=short.csv keep=a ! fakesink")


def test_other_keys_of_json_are_not_judged_or_counted(cpu):
    rows = [{f"key{i}": i, "mixed": i if i % 2 else "x", "user": {"name": "n", "age": i}} for i in range(12000)]
    cpu.write("in.jsonl", lines(rows) + '{"mixed": 1, "mixed": 2, "late": true}\n')
    source = "flowfilesrc location=in.jsonl keep=\"late, col('user.age')\""
    assert_table(cpu.table(source), {"late": [None] * 12000 + [True], "user.age": [*range(12000), None]})
    assert cpu.warnings(f"{source} ! fakesink") == []


@pytest.mark.parametrize("types", ["", "types=b:i64"])
@pytest.mark.parametrize("kind", ["csv", "json"])
def test_shards(cpu, kind, types):
    columns = {"a": ["text"] * 90, "b": list(range(90))}
    cpu.write(f"in.{kind}", to_csv(columns, {}) if kind == "csv" else lines({"a": "t", "b": b} for b in columns["b"]))
    parts = [cpu.table(f"flowfilesrc location=in.{kind} keep=b {types} shard={i}/2 ! {WITH_ROW}") for i in range(2)]
    assert all(part.rows() for part in parts)
    assert parts[0].rows() + parts[1].rows() == [(b, b) for b in columns["b"]]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("location=in.csv keep=fair", "no column 'fair', which is in keep. Did you mean 'fare'?"),
        ("location=in.json keep=fair", "no column 'fair', which is in keep. Did you mean 'fare'?"),
        ("location=in.json keep=fare,user", "no column 'user', which is in keep"),
        ("location=in.csv keep=fare,fare", "'fare' is kept twice"),
        ("location=in.csv keep=price=fare", "only names"),
        ('location=in.csv keep="Fare paid"', "col('...')"),
    ],
)
def test_a_bad_list(cpu, settings, words):
    cpu.write("in.csv", "id,fare\n1,2\n")
    cpu.write("in.json", lines([{"fare": 2, "user": {"age": 7}}]))
    assert words in cpu.error(f"flowfilesrc {settings} ! fakesink")
