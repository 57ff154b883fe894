"""Raw video and audio as files, laid out by NumPy from GStreamer's documented defaults."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness import Flow

Channels = Mapping[str, NDArray[Any]]  # each of frames, lines and pixels

PACKED = ["RGBA", "BGRA", "ARGB", "ABGR", "RGBx", "BGRx", "xRGB", "xBGR", "RGB", "BGR"]
YUV = ["Y444", "I420", "YV12", "NV12", "NV21", "Y42B", "YUY2", "P010_10LE", "I420_10LE"]
GRAY = ["GRAY8", "GRAY16_LE", "GRAY16_BE"]
SAMPLE_TYPES = {"S16LE": "<i2", "S32LE": "<i4", "F32LE": "<f4", "F64LE": "<f8"}


def round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple


@dataclass
class Place:
    """Where a channel is, in bytes, and how many pixels share each of its values."""

    offset: int
    step: int
    pitch: int
    across: int = 1
    down: int = 1


def lay_out_yuv(name: str, width: int, height: int) -> tuple[dict[str, Place], int]:
    size = 2 if "10" in name else 1
    pitch = round_up(width * size, 4)
    luma = Place(0, size, pitch)
    if name == "YUY2":
        pitch = round_up(2 * width, 4)
        return {"y": Place(0, 2, pitch), "u": Place(1, 4, pitch, 2), "v": Place(3, 4, pitch, 2)}, pitch * height
    across, down = {"Y444": (1, 1), "Y42B": (2, 1)}.get(name, (2, 2))
    start, lines = pitch * round_up(height, down), round_up(height, down) // down
    if name.startswith(("NV", "P010")):
        first, second = (Place(start + index * size, 2 * size, pitch, 2, 2) for index in range(2))
        end = start + pitch * lines
    else:
        narrow = round_up(round_up(width, across) // across * size, 4)
        first, second = (Place(start + index * narrow * lines, size, narrow, across, down) for index in range(2))
        end = start + 2 * narrow * lines
    u, v = (second, first) if name in ("YV12", "NV21") else (first, second)
    return {"y": luma, "u": u, "v": v}, end


class Video:
    """A format and a size."""

    def __init__(self, name: str, width: int, height: int) -> None:
        self.name, self.width, self.height = name, width, height
        self.depth = 10 if "10" in name else 16 if "16" in name else 8
        self.shift = 6 if name == "P010_10LE" else 0
        self.dtype = np.dtype("u1" if self.depth == 8 else ">u2" if name.endswith("BE") else "<u2")
        if name in YUV:
            self.places, self.size = lay_out_yuv(name, width, height)
            return
        names = ["gray"] if name in GRAY else list(name.lower())
        size = self.dtype.itemsize
        pitch = round_up(width * size * len(names), 4)
        self.places = {each: Place(index * size, len(names) * size, pitch) for index, each in enumerate(names)}
        self.size = pitch * height

    def _views(self, data: bytearray) -> Channels:
        return {
            name: np.ndarray(
                (len(data) // self.size, -(-self.height // place.down), -(-self.width // place.across)),
                self.dtype,
                data,
                place.offset,
                (self.size, place.pitch, place.step),
            )
            for name, place in self.places.items()
        }

    def noise(self, frames: int, seed: int = 0) -> Channels:
        generator = np.random.default_rng(seed)
        views = self._views(bytearray(frames * self.size))
        return {
            name: np.full(view.shape, 255) if name == "x" else generator.integers(1 << self.depth, size=view.shape)
            for name, view in views.items()
        }

    def encode(self, channels: Channels, padding: int = 238) -> bytes:
        data = bytearray([padding]) * (len(next(iter(channels.values()))) * self.size)
        for name, view in self._views(data).items():
            view[...] = channels[name] << self.shift
        return bytes(data)

    def decode(self, data: bytes) -> Channels:
        assert data
        assert len(data) % self.size == 0
        return {name: view.astype(int) >> self.shift for name, view in self._views(bytearray(data)).items()}

    def at_every_pixel(self, channels: Channels) -> Channels:
        return {
            name: channels[name].repeat(place.down, 1).repeat(place.across, 2)[:, : self.height, : self.width]
            for name, place in self.places.items()
        }

    def store(self, values: Channels) -> Channels:
        """Values at every pixel, rounded and saturated. Those that share a place become their mean."""
        stored = {}
        for name, place in self.places.items():
            value = np.full_like(next(iter(values.values())), 255) if name == "x" else values[name]
            level = np.clip(np.floor(np.nan_to_num(value.astype(float)) + 0.5), 0, (1 << self.depth) - 1).astype(int)
            level = np.pad(level, [(0, 0), (0, self.height % place.down), (0, self.width % place.across)], "edge")
            total = level.reshape(len(level), -1, place.down, level.shape[2] // place.across, place.across).sum((2, 4))
            stored[name] = (total + place.down * place.across // 2) // (place.down * place.across)
        return stored

    @property
    def caps(self) -> str:
        return f"video/x-raw,format={self.name},width={self.width},height={self.height}"

    def source(self, flow: Flow, channels: Channels, name: str = "input") -> str:
        """Writes the frames, and returns the elements that play them at 25 a second."""
        flow.write(f"{name}.raw", self.encode(channels))
        layout = f"format={self.name.lower().replace('_', '-')} width={self.width} height={self.height}"
        return f"filesrc location={name}.raw ! rawvideoparse {layout} framerate=25/1"

    def read(self, flow: Flow, name: str = "output") -> Channels:
        return self.decode((flow.folder / f"{name}.raw").read_bytes())


def sink(name: str = "output") -> str:
    return f"filesink location={name}.raw"


def assert_channels(actual: Channels, expected: Channels, within: int = 0) -> None:
    assert list(actual) == list(expected)
    for name, values in expected.items():
        assert actual[name].shape == values.shape, name
        np.testing.assert_allclose(actual[name], values, rtol=0, atol=within, err_msg=name)


def audio_source(flow: Flow, samples: NDArray[Any], rate: int = 8000, name: str = "input") -> str:
    """Writes interleaved samples, a column for each channel, and returns the elements that play them."""
    flow.write(f"{name}.raw", samples.tobytes())
    kind = next(kind for kind, dtype in SAMPLE_TYPES.items() if dtype == samples.dtype)
    layout = f"pcm-format={kind.lower()} sample-rate={rate} num-channels={samples.shape[1]}"
    return f"filesrc location={name}.raw ! rawaudioparse {layout}"


def read_audio(flow: Flow, dtype: Any, channels: int, name: str = "output") -> NDArray[Any]:
    return np.fromfile(flow.folder / f"{name}.raw", dtype).reshape(-1, channels)
