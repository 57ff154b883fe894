"""NumPy arrays into a pipeline and out of it, with no copy either way: python3 arrays.py [CHAIN]

It needs PyGObject and NumPy. To work on a GPU, give the chain's first element `device=cuda`.
"""

import sys
import warnings
from collections.abc import Iterable, Iterator
from typing import Any

import gi
import numpy as np

gi.require_versions({"Gst": "1.0", "GstApp": "1.0", "GstDataflow": "1.0"})
from gi.repository import GLib, Gst, GstApp, GstDataflow  # noqa: E402, F401 (GstApp gives the elements their methods)

Batch = dict[str, Any]

DTYPES = {f"{kind}{8 * size}": f"{kind}{size}" for kind in "iuf" for size in (1, 2, 4, 8)}
DTYPES |= {"bool": "b1", "timestamp": "M8[ns]", "string": "u4"}


def wrap(wrapper: Any, batch: Batch, types: dict[str, str]) -> Any:
    """Masked values are nulls. The release function holds the arrays, and so keeps them alive."""
    shapes = {np.shape(batch[name]) for name in types}
    if len(shapes) != 1 or len(shape := shapes.pop()) != 1:
        raise ValueError("The columns of a batch must have one dimension, and one length.")
    held = []
    for name, kind in types.items():
        values, mask = np.ma.getdata(batch[name]), np.ma.getmask(batch[name])
        if kind == "string":
            strings, codes = np.unique(values.astype(str), return_inverse=True)
            wrapper.set_strings(name, strings.tolist())
            values = codes.astype(np.uint32)
        values = np.require(values.astype(DTYPES[kind], casting="safe", copy=False), requirements=["C", "A"])
        validity = np.packbits(~mask, bitorder="little") if mask.any() else None
        wrapper.set_column(
            name, values.ctypes.data, values.itemsize, None if validity is None else validity.ctypes.data
        )
        held += [values, validity]
    return wrapper.wrap(shape[0], None, None, held.clear)


class Memory:
    """Lets NumPy view the memory of some columns, and keeps them alive for as long as it does."""

    def __init__(self, columns: Any, address: int | None, dtype: str, count: int) -> None:
        self.columns = columns
        layout = {"typestr": np.dtype(dtype).str, "shape": (count,), "version": 3}
        self.__array_interface__ = layout | {"data": (address, True)}


def read_column(columns: Any, name: str) -> Any:
    rows, kind = columns.get_rows(), columns.get_type_name(name)
    _, values, validity = columns.get(name, kind)
    array = np.asarray(Memory(columns, values, DTYPES[kind], rows))
    if kind == "string":
        codes, places = np.unique(array, return_inverse=True)
        array = np.array([columns.get_string(name, int(code))[0] for code in codes], object)[places]
    if not validity:
        return array
    bits = np.asarray(Memory(columns, validity, "u1", (rows + 7) // 8))
    return np.ma.masked_array(array, np.unpackbits(bits, count=rows, bitorder="little") == 0)


def check_bus(pipeline: Any) -> None:
    while message := pipeline.get_bus().pop_filtered(Gst.MessageType.ERROR | Gst.MessageType.WARNING):
        if message.type == Gst.MessageType.ERROR:
            raise message.parse_error()[0]
        warnings.warn(message.parse_warning()[0].message, stacklevel=1)


def take_results(pipeline: Any, sink: Any, timeout: int) -> Iterator[Batch]:
    while sample := sink.try_pull_sample(timeout):
        columns = GstDataflow.Columns.new(sample, "cpu", None)
        if columns.get_rows() > 0:
            yield {name: read_column(columns, name) for name in columns.get_names()}
    check_bus(pipeline)


def run(chain: str, types: dict[str, str], batches: Iterable[Batch]) -> Iterator[Batch]:
    """Gives the chain's results as they come. It takes a batch only when the chain has few that are waiting.

    Arrays are read later, and results may share them, so give new ones for each batch rather than fill one again.
    """
    wrapper = GstDataflow.Wrapper.new(", ".join(f"{name}:{kind}" for name, kind in types.items()), "cpu")
    text = f"appsrc name=source ! {chain} ! appsink name=sink max-buffers=2 sync=false"
    pipeline = Gst.parse_launch_full(text, None, Gst.ParseFlags.FATAL_ERRORS)
    source, sink = pipeline.get_by_name("source"), pipeline.get_by_name("sink")
    source.set_caps(wrapper.get_caps())
    try:
        pipeline.set_state(Gst.State.PLAYING)
        for batch in batches:
            yield from take_results(pipeline, sink, 0)
            while source.get_current_level_buffers() > 2 and not sink.is_eos():
                yield from take_results(pipeline, sink, Gst.MSECOND)
            if sink.is_eos():
                break
            source.push_buffer(wrap(wrapper, batch, types))
        source.end_of_stream()
        while not sink.is_eos():
            yield from take_results(pipeline, sink, 50 * Gst.MSECOND)
        check_bus(pipeline)
    finally:
        pipeline.set_state(Gst.State.NULL)


def main() -> None:
    Gst.init(None)
    chain = sys.argv[1] if len(sys.argv) > 1 else 'flowreduce by=key expr="n = count(), mean = avg(x)"'
    rows = (np.arange(first, first + 100_000, dtype=np.int32) for first in range(0, 1_000_000, 100_000))
    try:
        for result in run(chain, {"key": "i32", "x": "f64"}, ({"key": row % 3, "x": row} for row in rows)):
            for values in zip(*(array.tolist() for array in result.values()), strict=True):
                print(dict(zip(result, values, strict=True)))
    except GLib.Error as error:
        sys.exit(error.message)


if __name__ == "__main__":
    main()
