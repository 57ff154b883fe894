"""Raw records both ways, against NumPy."""

import gzip

import numpy as np
import pytest

from harness import Flow
from tables import assert_table

TYPES = 'types="id:u8, x:f64, t:timestamp, n:i16"'
RECORDS = np.array(
    [(i % 256, i / 7, i * 10**15, -i) for i in range(1000)], [("id", "u1"), ("x", "f8"), ("t", "M8[ns]"), ("n", "i2")]
)
COLUMNS = {name: RECORDS[name] for name in ("id", "x", "t", "n")}


def test_unaligned_records_through_the_device(flow: Flow) -> None:
    flow.write("in.raw", RECORDS.tobytes())
    flow.succeed(f'flowfilesrc location=in.raw {TYPES} ! flowfilter expr="n % 3 == 0" ! flowfilesink location=out.bin')
    assert (flow.folder / "out.bin").read_bytes() == RECORDS[::3].tobytes()


def test_aligned_records_reach_a_reduction(flow: Flow) -> None:
    array = np.random.default_rng(3).integers(0, 5, (10_001, 3), np.int32)
    flow.write("in.bin", array.tobytes())
    source = 'flowfilesrc location=in.bin types="key:i32, unused:f32, x:u32"'
    expected = {"key": range(5), "total": [array[array[:, 0] == key, 2].sum() for key in range(5)]}
    assert_table(flow.table(f'{source} ! flowreduce by=key expr="total = sum(x)"'), expected)


def test_the_elements(cpu: Flow) -> None:
    cpu.write("in.raw", RECORDS.tobytes())
    assert_table(cpu.table(f"filesrc location=in.raw ! flowrawdec {TYPES}"), COLUMNS)
    cpu.succeed(
        f"fdsrc blocksize=100 ! flowrawdec {TYPES} ! flowrawenc ! filesink location=out", stdin=RECORDS.tobytes()
    )
    assert (cpu.folder / "out").read_bytes() == RECORDS.tobytes()


def test_a_feed_longer_than_a_batch(cpu: Flow) -> None:
    array = np.arange(3 * 1_500_000, dtype=np.uint32)
    source = 'flowfilesrc location=- format=raw types="a:u32, b:u32, c:u32"'
    actual = cpu.table(
        f'{source} ! flowreduce expr="rows = count(), right = sum(c == 3 * row() + 2)"', stdin=array.tobytes()
    )
    assert_table(actual, {"rows": [1_500_000], "right": [1_500_000]})


def test_columns_in_another_order_are_packed_anew(cpu: Flow) -> None:
    cpu.write("in.raw", bytes([1, 2, 3, 4]))
    cpu.succeed('flowfilesrc location=in.raw types=a:u8,b:u8 ! flowmap keep="b, a" ! flowfilesink location=out.raw')
    assert (cpu.folder / "out.raw").read_bytes() == bytes([2, 1, 4, 3])


def test_several_files_make_one_table(cpu: Flow) -> None:
    cpu.write("part-1.raw", RECORDS[:300].tobytes())
    cpu.write("part-2.raw", b"")
    cpu.write("part-3.raw.gz", gzip.compress(RECORDS[300:].tobytes()))
    assert_table(cpu.table(f"flowfilesrc location=part-* {TYPES}"), COLUMNS)


def test_first_bytes_are_never_taken_for_a_magic(cpu: Flow) -> None:
    for content in (b"\x1f\x8b\x08\0", b"\x93NUMPY", b""):
        cpu.write("in.raw", content)
        assert_table(cpu.table("flowfilesrc location=in.raw types=byte:u8"), {"byte": list(content)})


def test_a_null_timestamp_comes_back(cpu: Flow) -> None:
    cpu.succeed(f"{cpu.source({'t': [5, None], 'n': [1, 2]}, {'t': 'timestamp'})} ! flowfilesink location=out.raw")
    assert_table(cpu.table("flowfilesrc location=out.raw types=t:timestamp,n:i64"), {"t": [5, None], "n": [1, 2]})


def test_part_of_a_record_is_an_error(cpu: Flow) -> None:
    message = "18999 bytes, which is no whole number of records of 19 bytes"
    cpu.write("in.raw", RECORDS.tobytes()[:-1])
    result = cpu.run(f"flowfilesrc location=in.raw {TYPES} batch-rows=1 ! flowprint")
    assert (result.stdout, message in result.stderr) == ("", True)
    assert message in cpu.error(f"fdsrc ! flowrawdec {TYPES} ! fakesink", stdin=RECORDS.tobytes()[:-1])


@pytest.mark.parametrize(
    ("settings", "message"),
    [("", "Set types"), ("types=s:string", "cannot hold strings"), ("types=x:u8 names=y", "Unset names")],
)
def test_bad_settings(cpu: Flow, settings: str, message: str) -> None:
    cpu.write("in.raw", b"1234")
    assert message in cpu.error(f"flowfilesrc location=in.raw {settings} ! fakesink")


def test_what_cannot_be_written(cpu: Flow) -> None:
    assert "'s' cannot be written" in cpu.error(f"{cpu.source({'s': ['a']})} ! flowrawenc ! fakesink")
    assert "coalesce" in cpu.error(f"{cpu.source({'a': [1, 2], 'n': [1, None]})} ! flowrawenc ! fakesink")
