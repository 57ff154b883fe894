"""The shards of flowfilesrc, against Python's csv and json, NumPy and PyArrow."""

import csv
import gzip
import io
import itertools
import json
import os
import re

import numpy as np
import pytest

from tables import assert_table, from_csv

CAPS = re.compile(r"<shard-(\d+-\d+):sink> have event type caps event(.*)")
TYPE = re.compile(r":(bool|[iuf]\d+|timestamp|string)(?=[,\"]|$)")
LOG = {"GST_DEBUG": "GST_EVENT:DEBUG", "GST_DEBUG_FILE": "events.log", "GST_DEBUG_NO_COLOR": "1"}
NOTES = ["plain", "7,looks\n8,like\n9,rows", 'a "quote"', "\n", '",1\r\n"', "café au lait", ",\n,\n"]
TYPES = {"id": "i64", "note": "string"}
DECLARED = 'types="id:i64, note:string"'


def check(flow, settings, expected, types, counts=(2, 3, 7), env=None):
    """Reads every shard of each count in one process. Returns how many rows each had, by count."""
    names = {count: [f"{index}-{count}" for index in range(count)] for count in counts}
    chains = [
        f"flowfilesrc {settings} shard={name.replace('-', '/')} ! flowmap expr='place = row()' "
        f"! flowcsvenc name=shard-{name} ! filesink location=shard-{name}.out"
        for name in itertools.chain(*names.values())
    ]
    flow.succeed(" ".join(chains), {**LOG, **(env or {})})
    caps = dict(CAPS.findall((flow.folder / "events.log").read_text(errors="replace")))
    types = {**types, "place": "i64"}
    expected = {**expected, "place": range(len(next(iter(expected.values()))))}
    sizes = {}
    for count, shards in names.items():
        parts = [
            from_csv(
                (flow.folder / f"shard-{name}.out").read_bytes().decode(), TYPE.findall(caps[name].replace("\\", ""))
            )
            for name in shards
        ]
        assert all(part.types == types for part in parts)
        assert_table({column: [cell for part in parts for cell in part[column]] for column in types}, expected)
        sizes[count] = [len(part["place"]) for part in parts]
    return sizes


def notes(rows, first=0):
    return [(i, NOTES[i * i % 11 % len(NOTES)]) for i in range(first, first + rows)]


def columns(rows, names=("id", "note")):
    return {name: [row[i] for row in rows] for i, name in enumerate(names)}


def to_csv(rows, ending="\n"):
    text = io.StringIO()
    quoting = csv.QUOTE_MINIMAL if ending == "\r\n" else csv.QUOTE_NONNUMERIC
    csv.writer(text, lineterminator=ending, quoting=quoting).writerows([("id", "note"), *rows])
    return text.getvalue()


def to_json(rows, layout):
    objects = [{"id": i, "note": note + '},{"id":0}'} for i, note in rows]
    return {
        "lines": lambda: "".join(json.dumps(row) + "\r\n" + "\n" * (row["id"] % 5 == 0) for row in objects),
        "array": lambda: json.dumps(objects, separators=(",", ":")),
        "arrays": lambda: json.dumps(objects[:3], indent=1) + "[]\n" + json.dumps(objects[3:], indent=1),
        "indented": lambda: "\n".join(json.dumps(row, indent=2) for row in objects),
    }[layout]()


def to_npy(*arrays):
    sink = io.BytesIO()
    for array in arrays:
        np.save(sink, array)
    return sink.getvalue()


def to_arrow(data, kind, rows):
    pa = pytest.importorskip("pyarrow", reason="PyArrow is not installed")
    pq = pytest.importorskip("pyarrow.parquet", reason="PyArrow has no Parquet")
    table, sink = pa.table(data), io.BytesIO()
    if kind == "parquet":
        pq.write_table(table, sink, row_group_size=rows, compression="none", write_page_checksum=True)
    else:
        with (pa.ipc.new_stream if kind == "arrows" else pa.ipc.new_file)(sink, table.schema) as writer:
            writer.write_table(table, rows)
    return sink.getvalue()


def warnings_by_shard(flow, settings, count):
    chains = (f"flowfilesrc name=s{i} {settings} shard={i}/{count} ! fakesink" for i in range(count))
    return sorted(flow.warnings(" ".join(chains)), key=lambda warning: warning.split(":")[0])


def test_shards_on_every_device(flow):
    flow.write("in.csv", to_csv(notes(50)))
    check(flow, "location=in.csv", columns(notes(50)), TYPES, counts=[3])


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("types", ["", DECLARED])
def test_a_row_belongs_to_the_shard_in_which_it_starts(cpu, ending, types):
    rows = [(1, "2,x\n3,y"), (4, '"'), (5, "\r\n")]
    size = len(text := to_csv(rows, ending))
    cpu.write("in.csv", text)
    sizes = check(cpu, f"location=in.csv {types}", columns(rows), TYPES, counts=[size + 2])
    starts = [len(to_csv(rows[:i], ending)) for i in range(len(rows))]
    assert sizes[size + 2] == [int(i in starts) for i in range(size + 2)]


@pytest.mark.parametrize(
    ("top", "settings"),
    [("# a comment\n\nid,note\n", ""), ('an "open\nquote\nid,note\n', "skip-lines=2"), ("", "names=id,note")],
)
def test_titles_blank_lines_and_stray_quotes(cpu, top, settings):
    rows = [(i, f'{i}" nail' if i % 3 else "x") for i in range(30)]
    cpu.write("in.csv", top + "\n".join(f"{i},{note}" + "\n" * (i % 4 == 0) for i, note in rows))
    check(cpu, f"location=in.csv {settings}", columns(rows), TYPES)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252", "gzip"])
@pytest.mark.parametrize("types", ["", DECLARED])
def test_packed_and_encoded_text_is_shared_evenly(cpu, encoding, types):
    text = to_csv(notes(600))
    cpu.write("in.csv", gzip.compress(text.encode()) if encoding == "gzip" else text.encode(encoding))
    sizes = check(cpu, f"location=in.csv {types}", columns(notes(600)), TYPES)
    assert all(170 < size < 230 for size in sizes[3])


@pytest.mark.parametrize(
    ("types", "encoding", "threads"), [("", "utf-8", "1"), ("", "cp1252", "8"), (DECLARED, "utf-8", "8")]
)
def test_text_of_several_rounds(cpu, types, encoding, threads):
    """Its only accents are past the first round, where a shard that seeks would miss them."""
    plain = [(i, "x" * 150) for i in range(32_000)]
    rows = plain[:8000] + notes(3000) + plain[8000:] + notes(3000)
    cpu.write("in.csv", to_csv(rows, "\r\n").encode(encoding))
    check(cpu, f"location=in.csv {types}", columns(rows), TYPES, counts=[5], env={"GST_FLOW_THREADS": threads})


def test_types_come_from_all_files_of_a_pattern(cpu):
    for i, text in enumerate(["", "x,y\n1,\n2,\n", "x,y\n", "", "x,y\n3,\n4.5,b\n", "x,y", ""]):
        cpu.write(f"part{i}.csv", text)
    expected = {"x": [1, 2, 3, 4.5], "y": [None, None, None, "b"]}
    check(cpu, "location=part*.csv", expected, {"x": "f64", "y": "string"}, counts=[2, 5, 40])


def test_a_first_file_of_nothing_but_nulls_is_counted(cpu):
    cpu.write("a.csv", "\n\n")
    cpu.write("b.csv", "1\n2\n")
    check(cpu, "location=?.csv header=false", {"c0": [None, None, 1, 2]}, {"c0": "i64"})


@pytest.mark.parametrize(("ending", "first", "is_kept"), [("\r\n", "", False), ("\n", "0", False), ("\n", "", True)])
@pytest.mark.parametrize("types", ["", "types=x:i64,y:i64"])
def test_padding_is_judged_by_the_rows_of_earlier_shards(cpu, ending, first, is_kept, types):
    cpu.write("a.csv", ending.join(["x,y", f"0,{first}", *(f"{i},{i}" for i in range(1, 9)), ",", ",", ",", ""]))
    cpu.write("b.csv", ending.join(["x,y", "9,9", ",", ",", ""]))
    blank = [(None, None)] * is_kept
    rows = [(0, 0 if first else None), *((i, i) for i in range(1, 9)), *blank * 3, (9, 9), *blank * 2]
    check(cpu, f"location=?.csv {types}", columns(rows, "xy"), {"x": "i64", "y": "i64"}, counts=[2, 5, 19])


@pytest.mark.parametrize("layout", ["lines", "array", "arrays", "indented"])
@pytest.mark.parametrize("types", ["", f"{DECLARED} other-keys=false"])
def test_json(cpu, layout, types):
    cpu.write("a.json", to_json(notes(12_000), layout))
    cpu.write("b.json", "")
    cpu.write("c.json", to_json(notes(9000, 12_000), layout))
    rows = [(i, note + '},{"id":0}') for i, note in notes(21_000)]
    check(cpu, f"location=?.json {types}", columns(rows), TYPES, counts=[5])


def test_a_json_key_of_the_last_row_is_a_column_of_every_shard(cpu):
    size = cpu.write("in.json", '[{"a":1},{"a":2},{"b":true}]').stat().st_size
    expected = {"a": [1, 2, None], "b": [None, None, True]}
    check(cpu, "location=in.json", expected, {"a": "i64", "b": "bool"}, counts=[size + 1])


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("order", ["C", "F", "structured", "raw"])
def test_arrays_are_cut_by_rows(cpu, order, pack):
    whole = np.arange(46, dtype="<i4").reshape(-1, 2)
    parts = [np.array(whole[part], order="F" if order == "F" else "C") for part in np.s_[:4, 4:4, 4:9, 9:]]
    if order == "structured":
        parts = [part.ravel().view([("c0", "<i4"), ("c1", "<i4")]) for part in parts]
    suffix = ".gz" if pack is gzip.compress else ""
    for i, group in enumerate([parts[:1], parts[1:2], parts[2:]]):
        content = b"".join(part.tobytes() for part in group) if order == "raw" else to_npy(*group)
        cpu.write(f"part{i}{suffix}", pack(content))
    settings = "format=raw types=c0:i32,c1:i32" if order == "raw" else ""
    expected = {"c0": whole[:, 0], "c1": whole[:, 1]}
    sizes = check(cpu, f"location=part* {settings}", expected, {"c0": "i32", "c1": "i32"}, counts=[4, 25])
    assert sizes == {4: [6, 6, 6, 5], 25: [1] * 23 + [0] * 2}


@pytest.mark.usefixtures("arrow_plugin")
@pytest.mark.parametrize("kind", ["arrows", "arrow", "parquet"])
def test_arrow_is_cut_between_batches(cpu, kind):
    cpu.write("part0", to_arrow(columns(notes(30)), kind, 10))
    cpu.write("part1", to_arrow({"id": np.zeros(0, "i8"), "note": np.zeros(0, "U1")}, kind, 10))
    cpu.write("part2", gzip.compress(to_arrow(columns(notes(20, 30)), kind, 10)))
    cpu.write("part3", to_arrow(columns(notes(32, 50)), kind, 11))
    sizes = check(cpu, "location=part*", columns(notes(82)), TYPES, counts=[2, 4, 20])
    assert sizes[4] == [20, 20, 21, 21]


@pytest.mark.usefixtures("arrow_plugin")
@pytest.mark.parametrize("kind", ["arrow", "parquet"])
def test_damage_in_a_batch_fails_only_its_shard(cpu, kind):
    content = to_arrow({"s": ["early", "first", "middle", "centre", "late", "last"]}, kind, 2)
    # The offset or the length of a string.
    sound = b"\6\0\0\0\x0c\0\0\0" if kind == "arrow" else b"\6\0\0\0middle"
    assert content.count(sound) == 1
    cpu.write("in", content.replace(sound, b"\x7f" + sound[1:]))
    assert "damaged" in cpu.error("flowfilesrc location=in shard=1/3 ! fakesink")
    assert cpu.table("flowfilesrc location=in shard=0/3") == {"s": ["early", "first"]}
    assert cpu.table("flowfilesrc location=in shard=2/3") == {"s": ["late", "last"]}


def write_with_faults(flow, kind):
    """Forty numbers in each of two files, of which two in the first file are too large for a u8."""
    values = [300 if i in (3, 35) else 100 + i for i in range(80)]
    for name, part in (("a", values[:40]), ("b", values[40:])):
        if kind == "csv":
            content = "x\n" + "".join(f"{value}\n" for value in part)
        elif kind == "json":
            content = "".join(json.dumps({"x": value}) + "\n" for value in part)
        elif kind == "npy":
            content = to_npy(np.array(part, [("x", "<i4")]))
        else:
            content = to_arrow({"x": part}, kind, 5)
        flow.write(f"{name}.{kind}", content)
    return values


@pytest.mark.parametrize(
    ("kind", "place"),
    [
        ("csv", "line 37,"),
        ("json", "line 36,"),
        ("npy", "row 35,"),
        ("arrows", "row 36,"),
        ("arrow", "row 36,"),
        ("parquet", "row 36,"),
    ],
)
def test_faults_keep_their_places_and_belong_to_one_shard(request, cpu, kind, place):
    if kind not in ("csv", "json", "npy"):
        plugins = cpu.environment["GST_PLUGIN_PATH"] + request.getfixturevalue("arrow_plugin")
        cpu.environment = {**cpu.environment, "GST_PLUGIN_PATH": plugins}
    values = write_with_faults(cpu, kind)
    settings = f"location=?.{kind} types=x:u8"
    check(cpu, f"{settings} on-error=skip", {"x": [x for x in values if x < 256]}, {"x": "u8"}, counts=[5])
    check(cpu, f"{settings} on-error=null", {"x": [x if x < 256 else None for x in values]}, {"x": "u8"}, counts=[5])
    assert place in cpu.error(f"flowfilesrc {settings} shard=1/4 ! fakesink")
    assert cpu.table(f"flowfilesrc {settings} shard=3/4") == {"x": values[60:]}
    warnings = warnings_by_shard(cpu, f"{settings} on-error=skip", 4)
    assert [warning[:2] for warning in warnings] == ["s0", "s0", "s1", "s1"]
    assert place in warnings[2]
    assert re.search(r"Rows skipped: 1\.|1 of 20 rows", warnings[3])


@pytest.mark.parametrize("settings", ["", "types=id:i64,note:string"])
def test_a_fault_after_a_seek_names_its_line(cpu, settings):
    text = to_csv(notes(60_000))
    cpu.write("in.csv", text.encode() + b"1,\xff\n")
    line = len(text.splitlines()) + 1
    assert f"line {line}, column 2" in cpu.error(f"flowfilesrc location=in.csv {settings} shard=8/9 ! fakesink")


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("in.json", '[{"x":1},{"x":2},{"x":3}', "no closing ]"),
        ("in.csv", "x\n" + "1\n" * 300_000 + '"2\n', "line 300002, column 1"),
        ("in.npy", to_npy(np.arange(9))[:-1], "cut short"),
    ],
    ids=["json", "csv", "npy"],
)
def test_the_last_shard_notices_a_file_that_is_cut_short(cpu, name, content, complaint):
    cpu.write(name, content)
    settings = "" if name == "in.npy" else "types=x:i64 other-keys=false"
    assert complaint in cpu.error(f"flowfilesrc location={name} {settings} shard=2/3 ! fakesink")


def test_only_regular_files_can_be_shared(cpu):
    os.mkfifo(cpu.folder / "fifo")
    for location in ("-", "fifo", "/dev/null", "/proc/self/status"):
        assert "only regular files" in cpu.error(f"flowfilesrc location={location} shard=0/2 ! fakesink")
    assert cpu.table("flowfilesrc location=- shard=0/1", stdin=b"x\n1\n") == {"x": [1]}
    cpu.write("empty.csv", "")
    check(cpu, "location=empty.csv types=x:u8", {"x": []}, {"x": "u8"}, counts=[2])
