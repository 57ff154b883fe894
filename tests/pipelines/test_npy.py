"""npy files both ways, against NumPy."""

import gzip
import io
from typing import Any

import numpy as np
import pytest
from numpy.typing import NDArray

from harness import Flow
from tables import Table, assert_table

Array = NDArray[Any]

NUMBERS = {"?": "bool", "f4": "f32", "f8": "f64"} | {f"{k}{n}": f"{k}{8 * n}" for k in "iu" for n in (1, 2, 4, 8)}
READ = "flowfilesrc location=in.npy"


def saved(array: Array, version: tuple[int, int] | None = None) -> bytes:
    stream = io.BytesIO()
    np.lib.format.write_array(stream, array, version)
    return stream.getvalue()


def with_header(text: str, rows: bytes = b"") -> bytes:
    return b"\x93NUMPY\x01\x00" + len(text).to_bytes(2, "little") + text.encode() + rows


def read(flow: Flow, array: Array, settings: str = "") -> Table:
    flow.write("in.npy", saved(array))
    return flow.table(f"{READ} {settings}")


def written(flow: Flow, pipeline: str, stdin: bytes = b"") -> Array:
    flow.succeed(f"{pipeline} ! flowfilesink location=out.npy", stdin=stdin)
    return np.asarray(np.load(flow.folder / "out.npy", max_header_size=1 << 20))


def copied(flow: Flow, array: Array, settings: str = "") -> Array:
    flow.write("in.npy", saved(array))
    return written(flow, f"{READ} {settings}")


def records(**columns: Array) -> Array:
    return np.asarray(np.rec.fromarrays(list(columns.values()), [(name, columns[name].dtype) for name in columns]))


def assert_same(actual: Array, expected: Array) -> None:
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert actual.tobytes() == expected.tobytes()


def every_number(rows: int, order: str = "<", align: bool = False) -> Array:
    array = np.zeros(rows, np.dtype([(name, order + code) for code, name in NUMBERS.items()], align=align))
    random = np.random.default_rng(1)
    for code, name in NUMBERS.items():
        bits = np.frombuffer(random.bytes(rows * np.dtype(code).itemsize), code)
        array[name] = random.normal(size=rows) if code[0] == "f" else random.random(rows) < 0.5 if code == "?" else bits
    return array


@pytest.mark.parametrize(("order", "align"), [("<", True), ("<", False), (">", True)])
def test_records_reach_the_device(flow: Flow, order: str, align: bool) -> None:
    array = every_number(1000, order, align)
    flow.write("in.npy", saved(array))
    actual = flow.table(f'{READ} batch-rows=333 ! flowfilter expr="bool or row() % 3 == 0"')
    kept = array[array["bool"] | (np.arange(1000) % 3 == 0)]
    assert_table(actual, {name: kept[name] for name in NUMBERS.values()})
    assert actual.types == {name: name for name in NUMBERS.values()}


def test_several_batches_reach_a_reduction(flow: Flow) -> None:
    array = np.random.default_rng(2).integers(0, 1000, (1_500_001, 3), np.int32)
    expected = {"a": [array[:, 0].sum()], "b": [(array[:, 2] * np.arange(len(array))).sum()]}
    assert_table(read(flow, array, '! flowreduce expr="a = sum(c0), b = sum(c2 * row())"'), expected)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_versions_and_odd_names(cpu: Flow, version: tuple[int, int]) -> None:
    names = ["é", "it's", "a\"b'c\\", "tab\t\x01", *(["温度🌡"] if version == (3, 0) else [])]
    array = records(**{name: np.arange(3) + index for index, name in enumerate(names)})
    cpu.write("in.npy", saved(array, version))
    assert_same(written(cpu, READ), array)


def test_a_header_of_python_2(cpu: Flow) -> None:
    cpu.write("in.npy", with_header("{'shape': (2L,), 'fortran_order': False, 'descr': [(u'a', '|u1')]}\n", b"\7\11"))
    assert_table(cpu.table(READ), {"a": [7, 9]})


@pytest.mark.parametrize("shape", [(), (0,), (5,), (0, 2), (5, 1), (5, 3), (1, 2, 3), (70, 2, 3, 4)])
def test_shapes_in_both_orders(cpu: Flow, shape: tuple[int, ...]) -> None:
    array = np.arange(np.prod(shape), dtype=np.float32).reshape(shape)
    expected = array.reshape(shape[0], int(np.prod(shape[1:]))) if len(shape) > 1 else array.reshape(-1)
    assert_same(copied(cpu, array), expected)
    if len(shape) > 1:
        assert_same(copied(cpu, np.asfortranarray(array), "batch-rows=32"), expected)
        assert_same(written(cpu, "fdsrc ! flownpydec batch-rows=32", saved(np.asfortranarray(array))), expected)


def test_nested_fields_subarrays_titles_and_padding(cpu: Flow) -> None:
    inner = np.dtype([("x", "i2"), ("y", "u1", (2,))])
    formats = [("f4", (2, 2)), (inner, (2,)), ">i4"]
    layout: Any = {"names": ["m", "p", "id"], "formats": formats, "offsets": [3, 20, 32], "titles": [None, None, "Key"]}
    array = np.frombuffer(bytes(range(120)), np.dtype(layout | {"itemsize": 40}))
    expected = {f"m_{i}": array["m"].reshape(3, 4)[:, i] for i in range(4)}
    for i in range(2):
        expected |= {f"p_{i}_x": array["p"]["x"][:, i]} | {f"p_{i}_y_{j}": array["p"]["y"][:, i, j] for j in range(2)}
    assert_table(read(cpu, array), expected | {"id": array["id"]})


def test_a_matrix_of_records_in_fortran_order(cpu: Flow) -> None:
    array = np.asfortranarray(records(a=np.arange(6), s=np.array(list("uvwxyz"))).reshape(3, 2))
    assert_table(read(cpu, array), {f"c{i}_{name}": array[name][:, i] for i in range(2) for name in "as"})


def test_every_half(cpu: Flow) -> None:
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    actual = copied(cpu, halves.astype(">f2"))
    np.testing.assert_array_equal(actual, halves.astype(np.float32), strict=True)
    np.testing.assert_array_equal(np.signbit(actual), np.signbit(halves))


def test_any_byte_but_zero_is_true(cpu: Flow) -> None:
    flags = np.array([0, 1, 2, 255], np.uint8).view(bool)
    assert_table(read(cpu, flags, '! flowreduce expr="n = sum(value)"'), {"n": [3]})


def test_times_and_durations_of_every_unit(cpu: Flow) -> None:
    steps = np.array([0, 1, -1, 201, -199, np.iinfo(np.int64).min])
    fixed = ["W", "D", "h", "m", "s", "ms", "us", "ns", "ps", "fs", "25s", "300ps"]
    times = {f"t{unit}": steps.view(f"M8[{unit}]") for unit in ["Y", "M", "3M", *fixed]}
    durations = {f"d{unit}": steps.view(f"m8[{unit}]") for unit in fixed}
    actual = read(cpu, records(**times, **durations))
    expected = {name: column.astype(f"{column.dtype.kind}8[ns]") for name, column in (times | durations).items()}
    assert_table(actual, {name: [*column[:-1].view(np.int64), None] for name, column in expected.items()})
    assert actual.types == dict.fromkeys(times, "timestamp") | dict.fromkeys(durations, "i64")


def test_nat_and_strings_reach_the_device(flow: Flow) -> None:
    times = np.arange(300).astype("M8[ns]")
    times[[70, 299]] = np.datetime64("NaT", "ns")
    array = records(t=times, key=np.array(["a", "ñu", "🌡"] * 100))
    actual = read(flow, array, 'batch-rows=64 ! flowreduce by=key expr="n = count(t)"')
    assert_table(actual, {"key": ["a", "ñu", "🌡"], "n": [100, 99, 99]})


def test_strings_both_ways(cpu: Flow) -> None:
    words = np.array(["", "a b ", "Āñ🌡", "in\0side"] * 30_000 + ["the longest comes last"])
    array = records(u=words, n=np.arange(len(words), dtype=np.int16), big=words.astype(">U30"))
    assert_same(copied(cpu, array, "batch-rows=50000"), records(u=words, n=array["n"], big=words))
    assert_same(copied(cpu, np.char.encode(words[:4])), words[:4].astype("U7"))
    assert_same(copied(cpu, np.array([["a", "bcd"], ["", "e"]])), np.array([["a", "bcd"], ["", "e"]]))


def test_names_and_types(cpu: Flow) -> None:
    array = np.array([[1, 0.1, 1, -128], [np.nan, 1e30, 0, 127]])
    actual = read(cpu, array, 'names="id, x, ok, small" types="x:f32, id:u64, ok:bool, small:i8"')
    assert_table(actual, {"id": [1, None], "x": array[:, 1].astype("f4"), "ok": [True, False], "small": [-128, 127]})
    assert actual.types == {"id": "u64", "x": "f32", "ok": "bool", "small": "i8"}
    whole = records(a=np.array([2**64 - 1, 3], "u8"), b=np.array([-5, 2**24 + 1], "i4"), c=np.array([-5, 7], "i1"))
    assert_same(
        copied(cpu, whole, 'types="a:f64, b:f32, c:i64"'), whole.astype([("a", "f8"), ("b", "f4"), ("c", "i8")])
    )


def test_on_error(cpu: Flow) -> None:
    array = records(t=np.array(["2020", "9999", "2021", "2022"], "M8[Y]"), s=np.array([b"a", b"b", b"\xff", b"d"]))
    assert_table(read(cpu, array, "on-error=skip"), {"t": array["t"][[0, 3]], "s": ["a", "d"]})
    expected = {"t": [array["t"][0], None, *array["t"][2:]], "s": ["a", "b", None, "d"]}
    assert_table(read(cpu, array, "on-error=null"), expected)
    first, total = cpu.warnings(f"{READ} on-error=skip ! fakesink")
    assert "row 1, column 't'" in first
    assert "Rows skipped: 2" in total


GOOD = saved(np.arange(4.0))
REFUSED = {
    "Python objects": (saved(np.array([{}, 1], object)), ""),
    "'<c16' in its field 'z': complex numbers": (saved(np.zeros(1, [("z", "c16")])), ""),
    "no fixed length": (saved(np.zeros(1, "m8[M]")), ""),
    "'|V4' in its field 'blob'": (saved(np.zeros(1, [("blob", "V4")])), ""),
    "has no columns": (saved(np.zeros((3, 0))), ""),
    "too wide": (saved(np.zeros((1, 70_000), "u1")), ""),
    "two columns called 'a_0'": (saved(np.zeros(1, [("a", "u1", (1,)), ("a_0", "u1")])), ""),
    "row 1, column 'value': the time is outside": (saved(np.array(["2020", "2263"], "M8[s]")), ""),
    "the duration is over": (saved(np.array([10**6], "m8[D]")), ""),
    "not valid Unicode": (saved(np.array([0xD800], "u4").view("U1")), ""),
    "is empty": (b"", ""),
    "is not an npy file": (b"x,y\n1,2\n", ""),
    "version 4.0": (GOOD[:6] + b"\4" + GOOD[7:], ""),
    "cut short in an npy header": (GOOD[:50], ""),
    "damaged npy header": (GOOD.replace(b"(4,)", b"(-4)"), ""),
    "promises 4 rows of 8 bytes, but only 24": (GOOD[:-8], ""),
    "bytes after the rows": (GOOD + b"\n", ""),
    "columns (value:i64), but the one before it has (value:f64)": (GOOD + saved(np.arange(4)), ""),
    "names has 2 names, but in.npy has 1": (GOOD, "names=a,b"),
    "Did you mean 'value'": (GOOD, "types=valeu:f32"),
    "cannot turn into timestamp": (GOOD, "types=value:timestamp"),
    "2.0 does not fit the type bool": (GOOD, "types=value:bool"),
    "0.5 does not fit the type i64": (saved(np.array([0.5])), "types=value:i64"),
    "-1 does not fit the type u64": (saved(np.array([-1])), "types=value:u64"),
    "does not fit the type f32": (saved(np.array([1e300])), "types=value:f32"),
}


@pytest.mark.parametrize("message", REFUSED)
def test_refused(cpu: Flow, message: str) -> None:
    content, settings = REFUSED[message]
    cpu.write("in.npy", content)
    assert message in cpu.error(f"{READ} {settings} ! fakesink")


def test_a_short_file_fails_before_any_row_and_a_short_feed_at_its_end(cpu: Flow) -> None:
    cpu.write("in.npy", GOOD[:-1])
    result = cpu.run("filesrc location=in.npy ! flownpydec batch-rows=1 ! flowprint")
    assert (result.stdout, "cut short" in result.stderr) == ("", True)
    for content in (GOOD, saved(np.ones((3, 2), order="F"))):
        assert "cut short" in cpu.error("fdsrc ! flownpydec ! fakesink", stdin=content[:-1])


def test_several_arrays_make_one_table(cpu: Flow) -> None:
    array = np.arange(20).reshape(10, 2)
    cpu.write("part-1.npy", saved(array[:3]) + saved(np.asfortranarray(array[3:5])) + saved(array[:0]))
    cpu.write("part-2.npy", gzip.compress(saved(np.asfortranarray(array[5:8].astype(">i8"))) + saved(array[8:])))
    assert_same(written(cpu, "flowfilesrc location=part-*"), array)
    sources = "filesrc location=part-1.npy ! all. filesrc location=part-2.npy ! all."
    assert_same(written(cpu, f"{sources} concat name=all ! flownpydec"), array)


def test_every_way_out_gives_the_same_bytes(cpu: Flow) -> None:
    array = every_number(120_000)
    assert_same(copied(cpu, array), array)
    cpu.succeed(
        f"""{READ} ! tee name=t ! queue ! flownpyenc ! filesink location=seekable.npy
        t. ! queue ! flowfilesink location=packed.npy.gz"""
    )
    pipeline = f"gst-launch-1.0 -q {READ} ! flownpyenc ! fdsink | cat > piped.npy"
    assert cpu.command(["sh", "-c", pipeline]).status == 0
    expected = (cpu.folder / "out.npy").read_bytes()
    assert (cpu.folder / "seekable.npy").read_bytes() == expected
    assert (cpu.folder / "piped.npy").read_bytes() == expected
    assert gzip.decompress((cpu.folder / "packed.npy.gz").read_bytes()) == expected


def test_a_long_header_is_of_version_2(cpu: Flow) -> None:
    array = np.ones(2, [(f"{'x' * 300}{i}", "u1") for i in range(300)])
    cpu.write("in.npy", saved(array, (2, 0)))
    assert_same(written(cpu, READ), array)


def test_nulls_are_nan_or_nat(flow: Flow) -> None:
    source = flow.source({"c0": [1.5, None], "c1": [None, 2.5], "t": [None, 7]}, {"c1": "f32", "t": "timestamp"})
    expected = records(c0=np.array([1.5, np.nan]), c1=np.array([np.nan, 2.5], "f4"), t=np.array(["NaT", 7], "M8[ns]"))
    assert_same(written(flow, f'{source} ! flowmap expr="c0 = c0 * 1"'), expected)


@pytest.mark.parametrize("value", [1, True, "a"])
def test_other_nulls_are_refused(cpu: Flow, value: Any) -> None:
    error = cpu.error(f"{cpu.source({'x': [0.5, 1.5], 'n': [value, None]})} ! flowfilesink location=out.npy")
    assert "Column 'n' cannot be written as npy: row 1 is null" in error
    assert "coalesce" in error
    assert not (cpu.folder / "out.npy").exists()
