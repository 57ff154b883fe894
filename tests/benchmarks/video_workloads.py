"""The workloads of 3840x2160 RGBA video. Times are for one frame, which peers of arrays get as four planes."""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

import yardsticks
from case import ARRAY_PEERS, Case
from film import Film, Memory
from inputs import Inputs
from peers import ArrayPeer
from sort_workloads import frame_size, pixelsort, random_bits

FRAMES = 8
FIVE_MAPS = [
    "r = f32(r) * 1.125, g = f32(g) * 0.875, b = f32(b)",
    "luma = 0.25 * r + 0.625 * g + 0.125 * b",
    "r = luma + 1.5 * (r - luma), g = luma + 1.5 * (g - luma), b = luma + 1.5 * (b - luma)",
    "r = 1.25 * r - 32, g = 1.25 * g - 32, b = 1.25 * b - 32",
    "r = luma > 200 ? 255 - r : r, g = luma > 200 ? 255 - g : g, b = luma > 200 ? 255 - b : b",
]


def as_video(case: Case, inputs: Inputs, source: Memory = "device", target: Memory = "device") -> Case:
    film = Film(inputs.folder / "frames.rgba", *frame_size(inputs), source, target)
    film.write(case.columns)
    return dataclasses.replace(
        case, film=film, batch_rows=film.width * film.height, peers_get_batches=True, repeats=FRAMES
    )


def random_planes(inputs: Inputs) -> dict[str, Any]:
    return {name: random_bits(inputs, name, FRAMES * math.prod(frame_size(inputs)), np.uint8) for name in "rgba"}


def sorted_lines(inputs: Inputs) -> Case:
    """Each line by luma."""
    case = pixelsort("py", FRAMES, inputs)
    return as_video(dataclasses.replace(case, pipeline=case.pipeline.split(" ! ")[1]), inputs)


def five_maps(source: Memory, target: Memory, inputs: Inputs) -> Case:
    """White balance, luma, saturation, contrast and solarisation, in f32. The constants make every step exact."""
    planes = random_planes(inputs)

    def grade(xp: Any, cast: Any, r: Any, g: Any, b: Any, a: Any) -> list[Any]:
        colours = [cast(each, xp.float32) * gain for each, gain in ((r, 1.125), (g, 0.875), (b, 1))]
        luma = 0.25 * colours[0] + 0.625 * colours[1] + 0.125 * colours[2]
        colours = [1.25 * (luma + 1.5 * (each - luma)) - 32 for each in colours]
        return [*(cast(xp.clip(xp.where(luma > 200, 255 - c, c) + 0.5, 0, 255), xp.uint8) for c in colours), a]

    def by_arrays(peer: ArrayPeer) -> Any:
        return functools.partial(
            grade, peer.xp, peer.xp.Tensor.to if "torch" in peer.name else lambda x, t: x.astype(t)
        )

    by_numpy = functools.partial(grade, np, np.asarray)
    steps = " ! ".join(f'flowmap expr="{expr}"' for expr in FIVE_MAPS)
    is_on_device = source == target == "device"
    formulas = dict.fromkeys(ARRAY_PEERS, by_arrays) | {"numpy": by_numpy} if is_on_device else {}
    case = Case(steps, planes, dict(zip(planes, by_numpy(*planes.values()), strict=True)), formulas)
    case = as_video(case, inputs, source, target)
    if case.film and not is_on_device:
        up, down = (0 if memory == "device" else case.film.frame_bytes for memory in (source, target))
        case.yardsticks = {"copy": functools.partial(yardsticks.pinned_copies, up, down)}
    return case


def overlapped(inputs: Inputs) -> Case:
    """With a queue, one frame goes up while another comes down."""
    case = five_maps("pinned", "pinned", inputs)
    return dataclasses.replace(case, pipeline=f"queue max-size-bytes=0 max-size-buffers=2 ! {case.pipeline}")


def expression(inputs: Inputs) -> Case:
    """A short expression for each colour."""
    planes = random_planes(inputs)
    width = frame_size(inputs)[0]
    r, g, b, a = (plane.reshape(-1, width) for plane in planes.values())
    results = [255 - r, (g.astype(np.uint16) + b) // 2, b * np.arange(width, dtype=np.uint32) // width, a]
    expected = {name: result.astype(np.uint8).ravel() for name, result in zip(planes, results, strict=True)}
    steps = 'flowmap expr="r = 255 - r, g = (g + b) // 2, b = b * px // width()"'
    case = as_video(Case(steps, planes, expected, {}), inputs)
    formulas = "r='255-r(X,Y)':g='(g(X,Y)+b(X,Y))/2':b='b(X,Y)*X/W'"
    if case.film:
        case.yardsticks = {"geq": functools.partial(yardsticks.geq, case.film, formulas, expected)}
    return case


WORKLOADS: dict[str, Callable[[Inputs], Case]] = {
    "video-sort": sorted_lines,
    "video-maps": functools.partial(five_maps, "device", "device"),
    "video-expr": expression,
    "video-up": functools.partial(five_maps, "pinned", "device"),
    "video-down": functools.partial(five_maps, "device", "pinned"),
    "video-both": functools.partial(five_maps, "pinned", "pinned"),
    "video-queued": overlapped,
    "video-plain": functools.partial(five_maps, "plain", "pinned"),
}
