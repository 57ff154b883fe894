"""Reading and writing CSV, against Python's csv module, NumPy, pandas and DuckDB."""

import csv
import io
import json
import random
from collections import Counter

import numpy as np
import pytest

from tables import assert_table, nanoseconds

LATE_FLOAT = "x\n" + "2\n" * 50_000 + "2.75\n"
READERS = {
    "file": "flowfilesrc location=input.csv",
    "pulled": "filesrc location=input.csv ! flowcsvdec",
    "queued": "filesrc location=input.csv blocksize=1009 ! queue ! flowcsvdec",
    "piped": "fdsrc ! flowcsvdec",
    "stdin": "flowfilesrc location=/dev/stdin",
}


def read(flow, reader, text, rest=""):
    flow.write("input.csv", text)
    return flow.table(f"{READERS[reader]} {rest}", stdin=text.encode())


@pytest.mark.parametrize("reader", READERS)
def test_a_type_that_changes_late(flow, reader):
    assert read(flow, reader, LATE_FLOAT, '! flowreduce expr="s = sum(x)"').row() == {"s": 100002.75}


def test_a_type_that_changes_after_the_window(cpu):
    rows = 700_000
    cpu.write("input.csv", "x,pad\n" + f"2,{'p' * 100}\n" * rows + "2.75,p\n")
    for reader in ("file", "pulled"):
        assert cpu.table(f'{READERS[reader]} ! flowreduce expr="s = sum(x)"').row() == {"s": 2 * rows + 2.75}
    error = cpu.error(f"{READERS['queued']} on-error=skip ! fakesink")
    assert f"line {rows + 2}, column 1 ('x'): '2.75'" in error
    assert 'types="x:f64"' in error


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_awkward_text_as_python_writes_it(cpu, reader, line_end):
    generator = random.Random(1)
    pieces = ["a", "b", " ", ",", '"', "\n", "\r\n", "\t", "é", "漢", "x" * 70]
    rows = [[i, *("".join(generator.choices(pieces, k=generator.randint(1, 6))) for _ in "st")] for i in range(4000)]
    text = io.StringIO()
    csv.writer(text, lineterminator=line_end).writerows([["i", "s", "t"], *rows])
    assert read(cpu, reader, text.getvalue(), "trim=false").rows() == [tuple(row) for row in rows]
    with (cpu.folder / "harness-output.csv").open(newline="", encoding="utf-8") as written:
        assert list(csv.reader(written))[1:] == [[str(cell) for cell in row] for row in rows]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_floats_are_exact_and_shortest(flow, dtype):
    generator = np.random.default_rng(2)
    bits = np.frombuffer(generator.bytes(40_000), dtype)
    limits = np.finfo(dtype)
    edges = [0, -0.0, 1, 1e5, 1e-4, 1e16, limits.max, limits.smallest_subnormal, np.inf, -np.inf, np.nan]
    values = np.concatenate([bits, generator.normal(size=5000), edges], dtype=dtype)
    flow.write("input.csv", "x\n" + "".join(f"{float(value):.20e}\n" for value in values))
    written = flow.text(f"flowfilesrc location=input.csv types=x:f{limits.bits} ! flowcsvenc header=false ! fdsink")
    if dtype is np.float64:
        assert written.split() == [repr(float(value)) for value in values]
    else:
        assert [float(text) for text in written.split()[:-1] if text != "nan"] == [
            float(str(value)) for value in values if not np.isnan(value)
        ]


def test_timestamps_over_their_whole_range(flow):
    times = np.random.default_rng(3).integers(-(2**63) + 1, 2**63 - 1, 5000)
    times = np.concatenate([times, times // 10**9 * 10**9, times // 10**6 * 10**6, [-(2**63) + 1, 2**63 - 1, -1, 0]])
    table = flow.table(flow.source({"t": times.astype("datetime64[ns]")}) + ' ! flowmap expr="n = i64(t)"')
    assert table.types["t"] == "timestamp"
    assert_table(table, {"t": times, "n": times})


def test_spellings_of_times_against_pandas(cpu):
    pandas = pytest.importorskip("pandas")
    texts = ["1969-07-20", "2000-02-29 13:05", "1900-03-01T00:00:00.5", "2024-01-01T00:30:00+01:00"]
    texts += ["2024-01-01 00:30:00-0330", "2024-01-01T00:30:00+01", "1969-12-31T23:59:59.999999999Z"]
    assert cpu.table(cpu.source({"t": texts}))["t"] == [pandas.Timestamp(text).value for text in texts]


def test_pandas_reads_what_we_write_and_we_what_it_writes(flow):
    pandas = pytest.importorskip("pandas")
    generator = np.random.default_rng(4)
    rows = 3000
    frame = pandas.DataFrame(
        {
            "flag": generator.random(rows) < 0.5,
            "n": generator.integers(-(2**63), 2**63 - 1, rows),
            "x": np.where(generator.random(rows) < 0.1, np.nan, generator.normal(size=rows)),
            "whole": generator.integers(0, 9, rows).astype(float),
            "Name, in full": generator.choice(["a", 'b "c"', "d,\ne", None], rows),
            "t": pandas.to_datetime(generator.integers(-(2**60), 2**60, rows), utc=True),
        }
    )
    frame.to_csv(flow.folder / "input.csv", index=False)
    flow.text("flowfilesrc location=input.csv batch-rows=700 ! flowfilesink location=output.csv")
    back = pandas.read_csv(flow.folder / "output.csv", converters={"x": lambda text: float(text or "nan")})
    back["t"] = pandas.to_datetime(back["t"], format="ISO8601")
    pandas.testing.assert_frame_equal(back, frame, check_exact=True)


@pytest.mark.parametrize("batch_rows", [100, 5000])
def test_strings_and_nulls_across_batches(flow, batch_rows):
    rows = range(12_000)
    columns = {
        "unique": [None if i % 11 == 0 else f"id{i}" for i in rows],
        "returning": [f"k{i % 4999}" for i in rows],
        "growing": [f"g{i // 700}" for i in rows],
        "late": [None if i < 6000 else "" for i in rows],
        "n": [None if i % 1000 == 999 else i for i in rows],
    }
    table = flow.table(f'{flow.source(columns)} batch-rows={batch_rows} ! flowmap expr="r = row()"')
    assert_table(table, {**columns, "r": rows})


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("names=id,t", "names must name every column"),
        ("names=id,t,x,y", "names must name every column"),
        ("names=id,t,x types=t:timestamp", "timestamp(t * 1ms)"),
    ],
)
def test_advice_for_a_table_with_no_header(cpu, settings, words):
    cpu.write("in.csv", "7,1436918400000,2.5\n8,1436918403000,3.5\n")
    assert words in cpu.error(f"flowfilesrc location=in.csv {settings} ! fakesink")


def test_a_long_cell_and_a_wide_table(cpu):
    long = 'a "b",\n' * 100_000
    assert read(cpu, "queued", 's,n\n"' + long.replace('"', '""') + '",1\n').row() == {"s": long, "n": 1}
    columns = {f"w{i}": [i, None] for i in range(500)}
    assert_table(cpu.table(cpu.source(columns)), columns)


def test_an_unclosed_quote_does_not_swallow_a_stream(cpu):
    cpu.write("input.csv", 'a,b\n1,"x\n' + "2,y\n" * 9_000_000)
    assert "line 2, column 2 ('b') of input.csv: the row is longer" in cpu.error(f"{READERS['file']} ! fakesink")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_accents_that_come_late_in_a_long_file(cpu, encoding):
    names = ["plain"] * 300_000 + ["“Köln”", "€"] * 50_000
    cpu.write("input.csv", "".join(f"{name}\r\n" for name in ["s", *names]).encode(encoding))
    table = cpu.table('flowfilesrc location=input.csv ! flowreduce by=s expr="n = count()"')
    assert dict(table.rows()) == Counter(names)


def test_a_nul_is_not_text(cpu):
    cpu.write("input.csv", b"a,b\n1,x\0y\n")
    assert r"'x\x00y' holds a NUL byte" in cpu.error("flowfilesrc location=input.csv ! flowprint")


def test_a_short_row_is_one_error(cpu):
    cpu.write("input.csv", "a,b\n1,2\n3\n")
    error = cpu.error("flowfilesrc location=input.csv ! queue ! flowprint")
    assert error.startswith("flowfilesrc0: At line 3, column 2 ('b') of input.csv: the row is too short")


def test_a_header_alone_reduces_to_nothing(flow):
    assert read(flow, "file", "k,x\n", '! flowreduce expr="n = count(), s = sum(x)"').row() == {"n": 0, "s": None}


def joined(flow, texts):
    """A decoder after a concat of files. Equal texts share a file, and so a stream id."""
    paths = [flow.write(f"part{texts.index(text)}.csv", text) for text in texts]
    return " ".join(f"filesrc location={path.name} ! c." for path in paths) + " concat name=c ! flowcsvdec"


def test_files_joined_by_concat_are_one_table(flow):
    texts = ["", "k,x\na,2\nb,3", '\ufeff"k",x\r\nc,5\r\n', "", "k,x\n", "k,x\nd,7", "k,x\nd,7", ""]
    table = flow.table(f'{joined(flow, texts)} ! flowmap expr="r = row()"')
    assert_table(table, {"k": list("abcdd"), "x": [2, 3, 5, 7, 7], "r": range(5)})


def test_joined_files_matched_by_position(cpu):
    assert cpu.table(joined(cpu, ["2\n3", "5\n"]) + " header=false")["c0"] == [2, 3, 5]
    assert cpu.table(joined(cpu, ["a\n2", "b\n5"]) + " names=x")["x"] == [2, 5]


@pytest.mark.parametrize(
    ("second", "words"),
    [
        ("b,a\n3,4\n", "line 1, column 1 ('a') of input 2: 'b' differs from the first input's header"),
        ("3,4\n", "'3' differs"),
        ("a\n3\n", "line 1, column 2 ('b') of input 2: the row is too short"),
        ("a,b\n3,4.5\n", "line 2, column 2 ('b') of input 2: '4.5' does not fit i64"),
        (b"a\0\1", "input 2 is not CSV"),
    ],
)
def test_a_joined_file_that_does_not_match(cpu, second, words):
    assert words in cpu.error(joined(cpu, ["a,b\n1,2\n", second]) + " ! flowprint")


@pytest.mark.parametrize("buffers", [1, 2, 3])
def test_a_pulled_source_that_ends_early(cpu, buffers):
    cpu.write("input.csv", "x\n" + "12\n" * 100_000)
    error = cpu.error(
        f"filesrc location=input.csv num-buffers={buffers} ! flowcsvdec ! flowreduce expr=sum(x) ! fakesink"
    )
    assert "of its 300002 bytes" in error


@pytest.mark.parametrize("size", [None, 1, 2, 3, 7])
def test_csv_spectrum(cpu, data, size):
    paths = sorted((data / "csv-spectrum" / "csvs").glob("*.csv"))
    assert paths
    source = f"filesrc location={{}} blocksize={size} ! queue ! flowcsvdec" if size else "flowfilesrc location={}"
    cpu.text(" ".join(f"{source.format(path)} ! flowfilesink location={path.name}" for path in paths))
    for path in paths:
        expected = json.loads((data / "csv-spectrum" / "json" / f"{path.stem}.json").read_bytes())
        with (cpu.folder / path.name).open(newline="", encoding="utf-8") as written:
            assert list(csv.DictReader(written)) == expected, path.name


def test_real_files_against_duckdb(cpu, data, sql):
    paths = sorted([*data.glob("nab/*.csv"), *data.glob("nist-strd/csv/*.csv")])
    assert paths
    for path in paths:
        expected = sql(f"SELECT * FROM read_csv('{path}', header = true, sample_size = -1)")
        assert_table(cpu.table(f"flowfilesrc location={path}"), expected)


def test_taxi_rides_reach_the_device(flow, data):
    with (data / "nab" / "nyc_taxi.csv").open() as file:
        rows = list(csv.DictReader(file))
    expressions = "n = sum(value), last = max(timestamp)"
    table = flow.table(f'filesrc location={data}/nab/nyc_taxi.csv ! flowcsvdec ! flowreduce expr="{expressions}"')
    assert table.row() == {"n": sum(int(row["value"]) for row in rows), "last": nanoseconds(rows[-1]["timestamp"])}
