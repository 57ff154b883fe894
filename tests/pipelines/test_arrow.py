"""Arrow IPC and Parquet, against PyArrow, pandas and the expected values of Apache Arrow's integration files."""

import datetime
import gzip
import io
import os
import random
import re
import select
import shlex
import subprocess
from decimal import Decimal

import numpy as np
import pytest

from arrow_json import expected_table
from memory import measure_peak
from tables import assert_printed, assert_table, from_csv, nanoseconds

pa = pytest.importorskip("pyarrow", reason="PyArrow is not installed")
pq = pytest.importorskip("pyarrow.parquet", reason="PyArrow has no Parquet")

pytestmark = pytest.mark.usefixtures("arrow_plugin")
FORMATS = ["arrows", "arrow", "parquet"]
UTC_NANOSECONDS = pa.timestamp("ns", "UTC")


def encode(table, kind, rows=None, **options):
    """In record batches or row groups of so many rows."""
    sink = io.BytesIO()
    if kind == "parquet":
        pq.write_table(table, sink, row_group_size=rows, **options)
    else:
        new = pa.ipc.new_stream if kind == "arrows" else pa.ipc.new_file
        with new(sink, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
            writer.write_table(table, rows)
    return sink.getvalue()


def decode(path):
    """As what its extension says, and nothing else."""
    if path.suffix == ".parquet":
        table = pq.read_table(path, page_checksum_verification=True)
    else:
        table = (pa.ipc.open_stream if path.suffix == ".arrows" else pa.ipc.open_file)(path).read_all()
    table.validate(full=True)
    return table


def source(flow, columns, kind="arrows", name="input", rows=None, **options):
    flow.write(f"{name}.{kind}", encode(pa.table(columns), kind, rows, **options))
    return f"flowfilesrc location={name}.{kind}"


def results(flow, chains):
    """Runs chains that have no sinks yet side by side."""
    flow.succeed(" ".join(f"{chain} ! flowfilesink location=out-{index}.arrows" for index, chain in enumerate(chains)))
    return [decode(flow.folder / f"out-{index}.arrows") for index in range(len(chains))]


def batch_lengths(table):
    return [batch.num_rows for batch in table.to_batches()]


def every_type(rows):
    """With extremes, and with nulls in every column but the first."""
    generator = np.random.default_rng(1)
    columns = {"flag": generator.random(rows) < 0.5}
    for kind in [np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.uint32, np.uint64]:
        limits = np.iinfo(kind)
        columns[kind.__name__] = generator.integers(limits.min, limits.max, rows, kind)
        columns[kind.__name__][:2] = limits.min, limits.max
    for kind in [np.float32, np.float64]:
        columns[kind.__name__] = generator.standard_normal(rows).astype(kind)
        columns[kind.__name__][:2] = -np.inf, np.finfo(kind).smallest_subnormal
    columns["key"] = generator.choice(np.array(["", "née", "a\0b", "longer than a view holds"], object), rows)
    columns["unique"] = np.array([f"id-{row}" for row in range(rows)], object)
    columns["time"] = generator.integers(-(2**62), 2**62, rows)
    arrays = {
        name: pa.array(
            values,
            UTC_NANOSECONDS if name == "time" else None,
            mask=(generator.random(rows) < 0.1) & (np.arange(rows) > 1),
        )
        for name, values in columns.items()
    }
    return pa.table({"row": np.arange(rows), **arrays})


# Reading


@pytest.fixture
def integration(data):
    if not (data / "arrow-ipc").is_dir():
        pytest.skip(f"no arrow-ipc in {data}")
    return data / "arrow-ipc"


@pytest.mark.parametrize(
    ("suffix", "reader"),
    [
        (".stream", "flowfilesrc format=arrows location={}"),
        (".arrow_file", "flowfilesrc batch-rows=3 location={}"),
        (".arrow_file", "filesrc location={} ! flowarrowdec"),
        (".stream", "filesrc blocksize=1 location={} ! queue ! flowarrowdec"),
        (".stream", "filesrc blocksize=509 location={} ! queue ! flowarrowdec"),
        (".arrow_file", "filesrc blocksize=13 location={} ! queue ! flowarrowdec"),
    ],
)
def test_integration_files(cpu, integration, suffix, reader):
    cases = {path: expected_table(path) for path in sorted(integration.glob("*/*.json.gz"))}
    cases = {str(path).removesuffix(".json.gz"): table for path, table in cases.items() if table}
    assert len(cases) == 18
    chains = []
    for index, (stem, table) in enumerate(cases.items()):
        settings = "on-error=null" if stem.endswith(("datetime", "duration")) else ""
        chains.append(
            f'{reader.format(shlex.quote(stem + suffix))} {settings} ! flowmap keep="{", ".join(table)}" '
            f"! flowfilesink location={index}.csv"
        )
    cpu.succeed(" ".join(chains))
    for index, table in enumerate(cases.values()):
        assert_table(from_csv((cpu.folder / f"{index}.csv").read_bytes().decode(), [*table.types.values()]), table)


def test_times_that_nanoseconds_cannot_hold(cpu, integration):
    message = cpu.error(f"flowfilesrc location={integration}/cpp-21.0.0/generated_datetime.arrow_file ! fakesink")
    assert "lies outside 1677-09-21 to 2262-04-11" in message
    assert "on-error" in message


def test_types_that_are_converted(cpu):
    halves = np.array([-1.5, 6e-8, np.inf], np.float16)
    noon = nanoseconds("2024-02-29T12:00")
    cases = {
        "half": (pa.array(halves), pa.array(halves.astype(np.float32))),
        "nothing": (pa.nulls(3), pa.nulls(3, pa.float64())),
        "zoned": (
            pa.array([noon // 1000, None, -1], pa.timestamp("us", "Asia/Tokyo")),
            pa.array([noon, None, -1000], UTC_NANOSECONDS),
        ),
        "day": (pa.array([1, -1, None], pa.date32()), pa.array([86400 * 10**9, -86400 * 10**9, None], UTC_NANOSECONDS)),
        "clock": (pa.array([datetime.time(0, 0, 1), None, None], pa.time32("ms")), pa.array([10**9, None, None])),
        "span": (pa.array([-2, 0, None], pa.duration("s")), pa.array([-2 * 10**9, 0, None])),
        "price": (
            pa.array([Decimal("-0.07"), Decimal("9999999999999.99"), None], pa.decimal128(15, 2)),
            pa.array([-0.07, 9999999999999.99, None]),
        ),
        "whole": (pa.array([1 - 10**18, 7, None], pa.decimal256(18, 0)), pa.array([1 - 10**18, 7, None])),
        "large": (pa.array(["a", None, ""], pa.large_string()), pa.array(["a", None, ""])),
        "coded": (pa.array(["b", None, "b"]).dictionary_encode(), pa.array(["b", None, "b"])),
        "document": (pa.array(["{}", None, "1"], pa.json_()), pa.array(["{}", None, "1"])),
    }
    given = {name: case[0] for name, case in cases.items()}
    for actual in results(cpu, [source(cpu, given, kind) for kind in FORMATS]):
        assert actual.equals(pa.table({name: case[1] for name, case in cases.items()}))


def test_old_parquet_times_do_not_wrap(cpu):
    times = pa.array([datetime.datetime(1970, 1, 1, 0, 0, 0, 7), datetime.datetime(9999, 12, 31)])
    reader = source(cpu, {"t": times}, "parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    assert cpu.table(f"{reader} on-error=null")["t"] == [7000, None]


def test_repeated_and_empty_names(cpu):
    table = pa.Table.from_arrays([pa.array([index]) for index in range(4)], ["x", "x", "", "x_2"])
    for actual in results(cpu, [source(cpu, table, kind) for kind in FORMATS]):
        assert actual.to_pylist() == [{"x": 0, "x_3": 1, "c2": 2, "x_2": 3}]


def test_dictionaries_that_grow_or_are_replaced(cpu):
    steps = [([0, 1], ["a", "b"]), ([2, 0], ["a", "b", "c"]), ([0, None, 1], ["z", None])]
    chunks = [pa.DictionaryArray.from_arrays(pa.array(indices, pa.int8()), entries) for indices, entries in steps]
    reader = source(cpu, {"s": pa.chunked_array(chunks)}, emit_dictionary_deltas=True)
    for actual in results(cpu, [reader, f"{reader} batch-rows=1"]):
        assert actual["s"].to_pylist() == ["a", "b", "c", "a", "z", None, None]


def test_large_tables_however_they_come(cpu):
    table = every_type(70_000)
    cpu.write("packed.parquet.gz", gzip.compress(encode(table, "parquet"), 1))
    chains = [
        source(cpu, table, "arrows", "whole"),
        source(cpu, table, "arrows", "cut") + " batch-rows=4099",
        source(cpu, table, "arrow", "uneven", 33_001, compression="zstd"),
        source(cpu, table, "arrow", "tiny", 99),
        source(cpu, table, "parquet", "groups", 9_001, compression="zstd"),
        source(cpu, table, "parquet", "plain", use_dictionary=False, data_page_version="2.0"),
        "flowfilesrc location=packed.parquet.gz",
        "filesrc location=groups.parquet ! flowarrowdec",
        "filesrc location=whole.arrows ! queue ! flowarrowdec",
    ]
    actual = results(cpu, chains)
    for chain, result in zip(chains, actual, strict=True):
        assert result.equals(table), chain
    assert max(batch_lengths(actual[1])) == 4099
    assert len(batch_lengths(actual[3])) <= 4


@pytest.mark.parametrize("kind", FORMATS)
def test_standard_input(cpu, kind):
    content = encode(pa.table({"x": [1, 2]}), kind)
    assert_printed(cpu.text("flowfilesrc location=- ! flowprint", stdin=content), {"x": [1, 2]})


def test_operators_see_nulls_and_strings(flow):
    """Values are used where they lie, whatever is under a null, and from rows that start within a byte of a bitmap."""
    rows = 5000
    numbers = np.arange(rows)
    table = pa.table({"x": pa.array(numbers, mask=numbers % 3 == 0), "y": pa.array(numbers / 2, mask=numbers % 7 == 0)})
    table = table.append_column("key", pa.array(["a", "b", None, "c", "b"] * (rows // 5)).dictionary_encode())
    reduce = """! flowfilter expr="coalesce(upper(key), '') != 'C'" ! flowreduce by=key expr="sum(x), count(y)" """
    expected = table.to_pandas().astype({"key": object}).query("key != 'c'").groupby("key", dropna=False)
    chains = [f"{source(flow, table, kind)} batch-rows=1237 {reduce}" for kind in ("arrow", "parquet")]
    for actual in results(flow, chains):
        assert actual.to_pydict() == {
            "key": ["a", "b", None],
            "sum(x)": expected["x"].sum().tolist(),
            "count(y)": expected["y"].count().tolist(),
        }


def test_several_inputs_are_one_table(cpu):
    source(cpu, {"x": [1, 2], "s": ["a", "b"]}, "parquet", "part-1")
    source(cpu, {"x": [3], "s": pa.nulls(1)}, "parquet", "part-2")
    source(cpu, {"x": [3], "s": pa.array([None], pa.large_string())}, "arrows", "last")
    streams = [([1, 2], ["a", "b"]), ([3], pa.array([None], pa.string()).dictionary_encode())]
    cpu.write("joined.arrows", b"".join(encode(pa.table({"x": x, "s": s}), "arrows") for x, s in streams))
    chains = [
        "flowfilesrc location=part-*.parquet",
        "flowfilesrc location=joined.arrows",
        "filesrc location=part-1.parquet ! c. filesrc location=last.arrows ! c. concat name=c ! flowarrowdec",
    ]
    for actual in results(cpu, [f'{chain} ! flowmap expr="n = row()"' for chain in chains]):
        assert actual.to_pydict() == {"x": [1, 2, 3], "s": ["a", "b", None], "n": [0, 1, 2]}

    source(cpu, {"x": [4.0], "s": ["d"]}, "parquet", "part-3")
    message = cpu.error("flowfilesrc location=part-*.parquet ! fakesink")
    assert "part-3.parquet has the columns (x:f64, s:string), but those before were (x:i64, s:string)" in message
    assert cpu.table("flowfilesrc location=part-*.parquet types=x:i64")["x"] == [1, 2, 3, 4]


def test_a_feed_is_passed_on_as_it_comes(cpu):
    words = shlex.split("gst-launch-1.0 -q fdsrc ! flowarrowdec ! flowarrowenc ! fdsink sync=false")
    pipe = subprocess.PIPE
    with subprocess.Popen(words, env=cpu.environment, stdin=pipe, stdout=pipe, bufsize=0) as process:
        try:
            writer = pa.ipc.new_stream(process.stdin, pa.schema({"x": pa.int64()}))
            received = b""
            for value in (0x0123456789ABCDEF, 0x7EDCBA9876543210):
                writer.write_table(pa.table({"x": [value]}))
                while value.to_bytes(8, "little") not in received:
                    assert select.select([process.stdout], [], [], cpu.timeout)[0], "the row did not come"
                    more = os.read(process.stdout.fileno(), 4096)
                    assert more, "the pipeline has ended"
                    received += more
            writer.close()
            received += process.communicate(timeout=cpu.timeout)[0]
        finally:
            process.kill()
    assert process.returncode == 0
    assert batch_lengths(pa.ipc.open_stream(received).read_all()) == [1, 1]


# Casts and faults


def test_casts(cpu):
    long = ["-123456789012345678901234567890.1234567890", "0.0000000001"]
    cases = {
        "a:u8": (pa.array([0, 255]), [0, 255]),
        "b:i64": (pa.array([-(2.0**63), 3.0]), [-(2**63), 3]),
        "c:f32": (pa.array([0.1, None]), [float(np.float32(0.1)), None]),
        "d:bool": (pa.array([1, 0], pa.uint64()), [True, False]),
        "e:string": (pa.array([2.5, -7.0]), ["2.5", "-7.0"]),
        "f:timestamp": (pa.array(["1970-01-02", None]).dictionary_encode(), [86400 * 10**9, None]),
        "g:string": (pa.array([b"abc", "né".encode()], pa.binary(3)), ["abc", "né"]),
        "h:string": (pa.array(map(Decimal, long), pa.decimal256(40, 10)), long),
        "i:f64": (pa.array(map(Decimal, long), pa.decimal256(40, 10)), [*map(float, long)]),
        "j:i16": (pa.array([Decimal("-100.00"), Decimal("0.00")], pa.decimal128(20, 2)), [-100, 0]),
        "k:string": (pa.nulls(2), [None, None]),
    }
    actual = cpu.table(f'{source(cpu, {key[0]: case[0] for key, case in cases.items()})} types="{", ".join(cases)}"')
    assert_table(actual, {key[0]: case[1] for key, case in cases.items()})
    assert [f"{name}:{kind}" for name, kind in actual.types.items()] == list(cases)


def test_values_that_do_not_fit(cpu):
    columns = {
        "a": [1, 256, -1, 4, 5, 6, 7, 8],
        "b": [1, 2, 3, 4.5, 2.0**63, 6, 7, 8],
        "s": pa.array([b"1", b"2", b"3", b"4", b"5", b"\xff", b"7", b"8"]).view(pa.string()),
        "t": pa.array([1, 2, 3, 4, 5, 6, 2**62, 8], pa.duration("us")),
    }
    reader = f"{source(cpu, columns, rows=3)} types=a:u8,b:i64"
    assert "input.arrows, at row 2, column 'a': '256' does not fit u8" in cpu.error(f"{reader} ! fakesink")
    assert "at row 6, column 's': '\\xFF' is not UTF-8" in cpu.error(f"{source(cpu, columns, rows=3)} ! fakesink")
    skipped, nulled = results(cpu, [f"{reader} on-error=skip", f"{reader} on-error=null"])
    assert skipped.to_pydict() == {"a": [1, 8], "b": [1, 8], "s": ["1", "8"], "t": [1000, 8000]}
    nulls = {
        name: [row for row, value in enumerate(values) if value is None] for name, values in nulled.to_pydict().items()
    }
    assert nulls == {"a": [1, 2], "b": [3, 4], "s": [5], "t": [6]}
    first, totals = cpu.warnings(f"{reader} on-error=skip ! fakesink")
    assert "at row 2" in first
    assert "6 of 8 rows were dropped" in totals
    assert "no column 'bb', which is in types" in cpu.error(f"{source(cpu, columns)} types=bb:i8 ! fakesink")


@pytest.mark.parametrize("kind", FORMATS)
def test_a_truncated_input_is_an_error(cpu, kind):
    content = encode(pa.table({"x": range(100), "s": ["text"] * 100}), kind, 50)
    sizes = [3, 9, 100, len(content) // 2, len(content) - 9, len(content) - 8, len(content) - 4, len(content) - 1]
    for size in sizes:
        cpu.write(f"cut.{kind}", content[:size])
        assert "cut short" in cpu.error(f"flowfilesrc location=cut.{kind} ! flowfilesink location=out.csv"), size
    assert "cut short" in cpu.error("fdsrc ! flowarrowdec ! fakesink", stdin=content[:-20])
    assert not (cpu.folder / "out.csv").exists()


def test_a_stream_that_was_not_closed_may_be_accepted(cpu):
    cpu.write("open.arrows", encode(pa.table({"x": [1, 2]}), "arrows")[:-8])
    (warning,) = cpu.warnings("flowfilesrc location=open.arrows on-error=skip ! flowfilesink location=out.csv")
    assert "no end marker" in warning
    assert (cpu.folder / "out.csv").read_text() == "x\n1\n2\n"


def test_bytes_that_are_not_a_table(cpu):
    stream = encode(pa.table({"x": pa.array([b"one", b"two"]).view(pa.string())}), "arrows")
    offsets = np.array([0, 3, 6], np.int32).tobytes()
    stray = pa.DictionaryArray.from_arrays(pa.array([0, 2], pa.int8()), ["a", "b"], safe=False)
    wide_stray = pa.DictionaryArray.from_arrays(pa.array([0, 0, -1], pa.int32()), ["a", "b"], safe=False)
    checked = encode(pa.table({"x": ["some text"]}), "parquet", compression="none", write_page_checksum=True)
    for content, words in [
        (b"", "is empty"),
        (b"name,value\nfirst,1\n", "neither Arrow IPC nor Parquet"),
        (stream + b"and then some more bytes", "damaged"),
        (stream.replace(offsets, np.array([0, 99, 6], np.int32).tobytes()), "damaged"),
        (encode(pa.table({"x": stray}), "arrows"), "damaged at row 2, column 'x'"),
        (encode(pa.table({"x": wide_stray}), "arrows"), "damaged at row 3, column 'x'"),
        (checked.replace(b"some text", b"some test", 1), "damaged"),
    ]:
        assert words in cpu.error("fdsrc ! flowarrowdec on-error=skip ! fakesink", stdin=content)


@pytest.mark.parametrize("kind", FORMATS)
def test_random_damage_gives_a_table_or_one_error(cpu, kind):
    table = every_type(20).select(["flag", "int16", "key", "time"])
    table = table.append_column("coded", table["key"].dictionary_encode())
    content = encode(table, kind, 10, compression="lz4")
    generator = random.Random(2)
    failures = 0
    for _ in range(12):
        damaged = bytearray(content)
        for _ in range(4):
            damaged[generator.randrange(8, len(content))] = generator.choice([0, 0x7F, 0x80, 0xFF])
        cpu.write(f"damaged.{kind}", bytes(damaged))
        result = cpu.run(f"flowfilesrc location=damaged.{kind} ! flowcsvenc ! fakesink")
        assert len(result.messages("ERROR")) == (result.status != 0)
        failures += result.status != 0
    assert failures > 0


# Columns that cannot be read

MIXED = {"tags": [[1], [2, 3]], "x": [1, 2], "blob": [b"a", b"b"], "point": [{"u": 1, "v": 2}, None], "y": [10, 20]}


def test_unsupported_columns_are_no_error_if_unused(cpu):
    readers = [source(cpu, MIXED, kind) for kind in FORMATS]
    chains = {
        **{f'{reader} ! flowreduce expr="n = sum(x + y)"': {"n": [33]} for reader in readers},
        f'{readers[0]} ! flowsort expr="x desc" ! flowmap keep=y': {"y": [20, 10]},
        f"{readers[0]} ! flowmap expr=tags=0,blob=1,point=2 ! flowfilter expr=x==1": {
            "x": [1],
            "y": [10],
            "tags": [0],
            "blob": [1],
            "point": [2],
        },
        f'{readers[0]} ! flowwindow size=2 expr="n = count()"': {"window_start": [0], "window_end": [2], "n": [2]},
        **{
            f'{source(cpu, {"tags": [[1], []]}, kind, "only")} ! flowreduce expr="n = count()"': {"n": [2]}
            for kind in FORMATS
        },
    }
    assert [table.to_pydict() for table in results(cpu, chains)] == list(chains.values())
    assert_printed(cpu.text(f"{readers[0]} ! flowprint"), {"x": [1, 2], "y": [10, 20]})
    (warning,) = cpu.warnings(f"{readers[0]} ! flowprint")
    assert "Column 'tags' has Arrow type list<item: int64>" in warning


@pytest.mark.parametrize(
    "use",
    [
        '! flowfilter expr=x>0 ! queue ! flowmap expr="n = length(tags)" ! fakesink',
        "! flowmap keep=x,tags ! fakesink",
        "! flowreduce by=tags ! fakesink",
        "! flowfilesink location=out.csv",
        '! flowsort expr=x ! flowscan expr="sum(x)" ! flowarrowenc ! fakesink',
        '! flowreduce expr="sum(x)" broadcast=true ! flowcsvenc ! fakesink',
        "! j.table flowsweepsrc axes=x=range(3) ! flowjoin name=j on=x ! flowcsvenc ! fakesink",
        "! z.sink_1 flowsweepsrc axes=i=range(2) ! z.sink_0 flowzip name=z ! flowcsvenc ! fakesink",
        "types=tags:string ! fakesink",
    ],
)
def test_using_or_losing_an_unsupported_column_is_an_error(cpu, use):
    message = cpu.error(f"{source(cpu, MIXED)} {use}")
    assert "'tags'" in message
    assert "has Arrow type list<item: int64>, which is not supported" in message


def test_names_is_not_ignored_in_silence(cpu):
    (warning,) = cpu.warnings(f"{source(cpu, {'x': [1]})} names=y ! fakesink")
    assert "names is ignored" in warning


def test_rare_values_among_plain_ones(cpu):
    amounts = [Decimal("1.25"), Decimal(f"{10**30}.5"), None, Decimal("-0.07"), Decimal(2**60)]
    days = [1, 2932896, None, -1, 2932896]
    reader = source(cpu, {"amount": pa.array(amounts, pa.decimal128(38, 2)), "day": pa.array(days, pa.date32())})
    actual = cpu.table(f"{reader} types=amount:f64 on-error=null")
    assert actual["amount"] == [amount and float(amount) for amount in amounts]
    assert actual["day"] == [86400 * 10**9, None, None, -86400 * 10**9, None]
    assert "row 2, column 'day': the time lies outside" in cpu.error(f"{reader} keep=day ! fakesink")


def test_the_error_says_how_to_read_bytes_and_long_decimals(cpu):
    reader = source(cpu, {"the blob": [b"a"], "amount": pa.array([Decimal(1)], pa.decimal128(38, 9))})
    assert """types="'the blob':string\"""" in cpu.error(f"{reader} ! flowcsvenc ! fakesink")
    assert 'types="amount:f64"' in cpu.error(f"{reader} ! flowmap expr=twice=2*amount ! fakesink")


# Writing


def test_what_is_written_reads_back_exactly(flow):
    table = every_type(1000)
    sinks = [f"t. ! queue ! flowfilesink location=sunk.{kind}" for kind in FORMATS]
    sinks += [f"t. ! queue ! flowarrowenc format={kind} ! filesink location=encoded.{kind}" for kind in FORMATS]
    reader = f"{source(flow, table)} batch-rows=333"
    flow.succeed(f"{reader} ! flowfilter expr=row%5!=4 ! flowtestcut ! tee name=t {' '.join(sinks)}")
    expected = table.filter(np.arange(1000) % 5 != 4)
    for kind in FORMATS:
        assert decode(flow.folder / f"sunk.{kind}").equals(expected)
        assert decode(flow.folder / f"encoded.{kind}").equals(expected)
    assert batch_lengths(decode(flow.folder / "sunk.arrow")) == [800]


def test_pandas_and_numpy_read_computed_columns(cpu):
    pandas = pytest.importorskip("pandas", reason="pandas is not installed")
    rows = 1_100_000
    cpu.succeed(f"""flowsweepsrc axes=i=range({rows}) ! flowmap expr="x = i / 7, odd = i % 2 == 1, t = timestamp(i)"
        ! tee name=t ! queue ! flowfilesink location=out.parquet t. ! queue ! flowfilesink location=out.feather""")
    i = np.arange(rows)
    expected = pandas.DataFrame({"i": i, "x": i / 7, "odd": i % 2 == 1, "t": pandas.to_datetime(i, utc=True)})
    assert pandas.read_parquet(cpu.folder / "out.parquet").equals(expected)
    assert pandas.read_feather(cpu.folder / "out.feather").equals(expected)
    assert np.array_equal(decode(cpu.folder / "out.feather")["x"].to_numpy(), i / 7)
    footer = pq.read_metadata(cpu.folder / "out.parquet")
    assert [footer.row_group(index).num_rows for index in range(footer.num_row_groups)] == [2**20, rows - 2**20]


@pytest.mark.usefixtures("media_plugins")
def test_strided_columns(cpu):
    cpu.succeed("""videotestsrc num-buffers=1 ! video/x-raw,format=RGBA,width=16,height=8 ! tee name=t
        ! queue ! flowfrommedia ! flowfilesink location=out.arrows t. ! queue ! filesink location=pixels""")
    actual = decode(cpu.folder / "out.arrows").select(list("rgba"))
    assert actual.equals(pa.table(list(np.fromfile(cpu.folder / "pixels", np.uint8).reshape(-1, 4).T), list("rgba")))


def test_a_table_with_no_rows(cpu):
    empty = every_type(2).slice(0, 0)
    cpu.succeed(" ".join(f"{source(cpu, empty, kind)} ! flowfilesink location=out.{kind}" for kind in FORMATS))
    for kind in FORMATS:
        assert decode(cpu.folder / f"out.{kind}").equals(empty)


def test_writers_refuse_what_they_cannot_write(cpu):
    inputs = "flowsweepsrc axes=a=range(2) ! c. flowsweepsrc axes=b=range(2) ! c. concat name=c"
    assert "The columns changed" in cpu.error(f"{inputs} ! flowfilesink location=out.parquet")
    assert "No space" in cpu.error("flowsweepsrc axes=a=range(1e5) ! flowfilesink location=/dev/full format=parquet")
    assert "arrows, arrow or parquet" in cpu.error("flowsweepsrc axes=a=range(2) ! flowarrowenc format=csv ! fakesink")


# Memory, and the plugin itself


@pytest.mark.parametrize("kind", FORMATS)
def test_ten_times_the_file_takes_no_more_memory(cpu, kind):
    """Every string is new, and Parquet has one row group. Keeping the longer table would take over 70 MiB more."""
    if "FLOW_TEST_SANITIZED" in cpu.environment:
        pytest.skip("the sanitiser keeps memory that is freed")
    peaks = []
    for rows in (250_000, 2_500_000):
        numbers = pa.array(np.arange(rows))
        table = {"i": numbers, "id": numbers.cast(pa.string()), **dict.fromkeys("ab", np.arange(rows) / 3)}
        reader = source(cpu, table, kind, rows=rows if kind == "parquet" else 50_000)
        words = f"gst-launch-1.0 -q {reader} ! flowreduce expr=n=count(id) ! flowprint".split()
        printed, peak = measure_peak(cpu, words)
        assert printed.split() == ["n", str(rows)]
        peaks.append(peak >> 10)
    assert peaks[1] < peaks[0] + 30


def test_only_these_formats_load_the_library(cpu):
    if "FLOW_TEST_SANITIZED" in cpu.environment:
        pytest.skip("there is no registry under the sanitiser, so every plugin is loaded")
    for reader, is_loaded in [(cpu.source({"x": [1]}), False), (source(cpu, {"x": [1]}), True)]:
        assert ("libarrow" in cpu.succeed(f"{reader} ! fakesink", {"LD_DEBUG": "files"}).stderr) == is_loaded


def test_without_the_library_the_error_says_what_to_install(cpu):
    """An empty file hides the library. GStreamer then warns of the plugin, which the harness would not allow."""
    reader = source(cpu, {"x": [1]}, "parquet")
    loaded = cpu.succeed(f"{reader} ! fakesink", {"LD_DEBUG": "files"}).stderr
    cpu.write(re.findall(r"libarrow\.so[.0-9]*", loaded)[0], "")
    folders = os.pathsep.join([str(cpu.folder), *filter(None, [cpu.environment.get("LD_LIBRARY_PATH")])])
    for pipeline in [
        f"{reader} ! fakesink",
        "filesrc location=input.parquet ! flowarrowdec ! fakesink",
        "flowsweepsrc axes=x=range(2) ! flowfilesink location=out.arrow",
    ]:
        result = cpu.command(
            ["sh", "-c", f"gst-launch-1.0 -q {shlex.join(pipeline.split())} 2>&1"], {"LD_LIBRARY_PATH": folders}
        )
        (message,) = result.messages("ERROR")
        assert result.status != 0
        assert "pip install pyarrow" in message
