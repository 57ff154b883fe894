"""An application that takes PyArrow's batches through a pipeline, by the C API and ctypes.

    arrow_client.py DEVICE CHAIN INPUT OUTPUT [FIRST_ROW]

The files are Arrow streams, and each batch of the input is sliced from FIRST_ROW. On a GPU the driver itself copies the
arrays there and back. It prints the columns of the last batch whose values came out at the address where they went in.
"""

import ctypes
import io
import os
import sys
from collections.abc import Iterator
from ctypes import POINTER, addressof, byref, c_char_p, c_int32, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

import pyarrow as pa

from raw_cuda import Cuda

BUILT = Path(__file__).resolve().parents[2] / "build" / "plugins" / "api"
ON_CUDA, NULL_STATE, PLAYING, ERROR_MESSAGE = 2, 1, 4, 2


class Array(ctypes.Structure):
    pass


Array._fields_ = (
    *((name, c_int64) for name in ("length", "null_count", "offset", "n_buffers", "n_children")),
    ("buffers", POINTER(c_void_p)),
    ("children", POINTER(POINTER(Array))),
    ("dictionary", POINTER(Array)),
    ("release", c_void_p),
    ("private_data", c_void_p),
)


class DeviceArray(ctypes.Structure):
    _fields_ = (("array", Array), ("id", c_int64), ("type", c_int32), ("event", c_void_p), ("reserved", c_int64 * 3))


class Error(ctypes.Structure):
    _fields_ = (("domain", c_int32), ("code", c_int32), ("message", c_char_p))


Schema = c_void_p * 9
for each in (
    "libgstapp-1.0.so.0",
    ("" if os.environ.get("FLOW_PREBUILT") else f"{BUILT}/") + "libgstdataflow-1.0.so.0",
):
    ctypes.CDLL(each, ctypes.RTLD_GLOBAL)
PROCESS = ctypes.CDLL(None)


def call(name: str, *arguments: Any) -> c_void_p:
    function = getattr(PROCESS, name)
    function.restype = c_void_p
    return c_void_p(function(*(each.encode() if isinstance(each, str) else each for each in arguments)))


def checked(name: str, *arguments: Any) -> c_void_p:
    """For a function whose last argument is a GError."""
    error = POINTER(Error)()
    result = call(name, *arguments, byref(error))
    if error:
        print(error.contents.message.decode(), file=sys.stderr, flush=True)
        os._exit(1)
    return result


def pair_up(array: Array, columns: list[Any]) -> Iterator[tuple[Any, Any]]:
    """Each column and dictionary, with PyArrow's array or type of it."""
    for index, column in enumerate(columns):
        child = array.children[index].contents
        yield child, column
        if child.dictionary:
            yield child.dictionary.contents, column.dictionary if isinstance(column, pa.Array) else column.value_type


class Gpu:
    def __init__(self) -> None:
        self.cuda = Cuda()
        self.event = self.cuda.make("cuEventCreate", 0)
        self.allocations: list[c_void_p] = []
        self.copies: list[Any] = []

    def send(self, batch: Any, exported: DeviceArray) -> None:
        """Points the exported arrays at copies, which are not finished when it returns."""
        for array, column in pair_up(exported.array, batch.columns):
            for index, buffer in enumerate(column.buffers()[: array.n_buffers]):
                if buffer is not None and array.buffers[index]:
                    size = c_size_t(buffer.size)
                    memory = self.cuda.make("cuMemAllocFromPoolAsync", c_size_t(buffer.size or 1), *self.place())
                    self.cuda.call("cuMemcpyHtoDAsync_v2", memory, c_void_p(buffer.address), size, self.cuda.stream)
                    self.allocations.append(memory)
                    array.buffers[index] = memory.value
        self.cuda.call("cuEventRecord", self.event, self.cuda.stream)
        exported.id, exported.type, exported.event = 0, ON_CUDA, addressof(self.event)

    def place(self) -> tuple[c_void_p, c_void_p]:
        return self.cuda.pool, self.cuda.stream

    def fetch(self, array: Any, index: int, size: int) -> Any:
        copy = ctypes.create_string_buffer(size + 1)
        if array.buffers[index]:
            self.cuda.call(
                "cuMemcpyDtoHAsync_v2", copy, c_void_p(array.buffers[index]), c_size_t(size), self.cuda.other
            )
            self.cuda.call("cuStreamSynchronize", self.cuda.other)
            self.copies.append(copy)
            array.buffers[index] = addressof(copy)
        return copy

    def receive(self, schema: Any, exported: DeviceArray) -> None:
        assert (exported.type, exported.id) == (ON_CUDA, 0)
        self.cuda.call("cuStreamWaitEvent", self.cuda.other, c_void_p.from_address(exported.event), 0)
        for array, kind in pair_up(exported.array, schema.types):
            self.fetch(array, 0, (array.length + 7) // 8)
            if kind == pa.large_string():
                offsets = self.fetch(array, 1, 8 * array.length + 8)
                self.fetch(array, 2, c_int64.from_buffer(offsets, 8 * array.length).value)
            else:
                self.fetch(array, 1, (array.length * kind.bit_width + 7) // 8)

    def finish(self) -> None:
        for memory in self.allocations:
            self.cuda.free(memory)


def addresses(array: Array, schema: Any) -> dict[str, int]:
    children = {field.name: (array.children[index].contents, field.type) for index, field in enumerate(schema)}
    return {
        name: (child.buffers[1] or 0) + child.offset * kind.bit_width // 8
        for name, (child, kind) in children.items()
        if pa.types.is_primitive(kind)
    }


def wrap(wrapper: c_void_p, schema: Any, batch: Any, gpu: Gpu | None) -> tuple[c_void_p, dict[str, int]]:
    exported = DeviceArray()
    batch._export_to_c_device(addressof(exported))
    if gpu:
        gpu.send(batch, exported)
    places = addresses(exported.array, batch.schema)
    buffer = checked(
        "flow_wrapper_wrap_arrow_device" if gpu else "flow_wrapper_wrap_arrow", wrapper, schema, byref(exported)
    )
    assert not exported.array.release
    return buffer, places


def read(sample: c_void_p, device: str, gpu: Gpu | None) -> tuple[Any, dict[str, int]]:
    columns = checked("flow_columns_new", sample, device, None)
    call("gst_mini_object_unref", sample)
    described, exported = Schema(), DeviceArray()
    checked("flow_columns_export_arrow_device", columns, described, byref(exported))
    call("g_object_unref", columns)
    schema = pa.Schema._import_from_c(addressof(described))
    places = addresses(exported.array, schema)
    if gpu:
        gpu.receive(schema, exported)
    batch = (pa.RecordBatch._import_from_c if gpu else pa.RecordBatch._import_from_c_device)(
        addressof(exported), schema
    )
    batch.validate(full=True)
    return batch, places


def pull_samples(pipeline: c_void_p) -> Iterator[c_void_p]:
    sink, bus = call("gst_bin_get_by_name", pipeline, "sink"), call("gst_element_get_bus", pipeline)
    while not c_int32(call("gst_app_sink_is_eos", sink).value or 0):
        if sample := call("gst_app_sink_try_pull_sample", sink, c_int64(10**7)):
            yield sample
        elif message := call("gst_bus_pop_filtered", bus, ERROR_MESSAGE):
            error = POINTER(Error)()
            call("gst_message_parse_error", message, byref(error), None)
            print(error.contents.message.decode(), file=sys.stderr, flush=True)
            os._exit(1)
    call("gst_object_unref", sink)
    call("gst_object_unref", bus)


def run(wrapper: c_void_p, schema: Any, device: str, chain: str, batches: Iterator[Any], gpu: Gpu | None) -> Any:
    """The result, as the bytes of a stream."""
    pipeline = checked("gst_parse_launch", f"appsrc name=source ! {chain} ! appsink name=sink")
    source = call("gst_bin_get_by_name", pipeline, "source")
    call("gst_app_src_set_caps", source, call("flow_wrapper_get_caps", wrapper))
    call("gst_element_set_state", pipeline, PLAYING)
    given: dict[str, int] = {}
    for batch in batches:
        buffer, given = wrap(wrapper, schema, batch, gpu)
        call("gst_app_src_push_buffer", source, buffer)
    call("gst_app_src_end_of_stream", source)
    results = [read(sample, device, gpu) for sample in pull_samples(pipeline)]
    print(*(name for name, address in results[-1][1].items() if given.get(name) == address))
    call("gst_element_set_state", pipeline, NULL_STATE)
    for each in (source, pipeline):
        call("g_object_unref", each)
    output = io.BytesIO()
    with pa.ipc.new_stream(output, results[0][0].schema) as writer:
        for batch, _ in results:
            writer.write_batch(batch)
    return output.getvalue()


def main(device: str, chain: str, source: str, target: str, first_row: str = "0") -> None:
    call("gst_init", None, None)
    gpu = None if device == "cpu" else Gpu()
    reader, schema = pa.ipc.open_stream(pa.OSFile(source)), Schema()
    reader.schema._export_to_c(addressof(schema))
    wrapper = checked("flow_wrapper_new_for_arrow", schema, device)
    batches = (batch.slice(int(first_row)) for batch in reader)
    Path(target).write_bytes(run(wrapper, schema, device, chain, batches, gpu))
    call("flow_wrapper_wait", wrapper, c_int64(60 * 10**9))
    call("g_object_unref", wrapper)
    pa.Schema._import_from_c(addressof(schema))
    del reader, batches
    assert pa.total_allocated_bytes() == 0, "an array was not released"
    if gpu:
        gpu.finish()


if __name__ == "__main__":
    main(*sys.argv[1:])
