"""Random steps over frames, with their oracle. Each ends by removing the framing, which other steps know nothing of."""

import math
from collections.abc import Sequence
from dataclasses import replace
from random import Random

import numpy as np
from scipy import ndimage

from properties.columns import Column, Frame
from properties.expressions import KINDS, Scope
from properties.step import Step, element, fresh_names

_MODES = {"clamp": "nearest", "zero": "constant", "wrap": "wrap"}


def _divisor(random: Random, number: int) -> int:
    small = random.choice([factor for factor in range(1, math.isqrt(number) + 1) if number % factor == 0] or [1])
    return random.choice([small, max(number // small, 1)])


def _shape(random: Random, rows: int) -> tuple[int, int, int]:
    width = _divisor(random, rows)
    height = _divisor(random, rows // width)
    return rows // width // height, height, width


def _step(frame: Frame, shape: tuple[int, int, int], operator: str, added: dict[str, Column]) -> Step:
    columns = frame.columns | added
    framing = f"flowframe width={shape[2]} height={shape[1]}"
    kept = element("flowmap", keep={name: name for name in columns})
    return Step(
        f"{framing} ! {operator} ! {kept} ! flowfilter expr=true", replace(frame, columns=columns), has_fuse=True
    )


def neighbour_step(random: Random, frame: Frame, _entries: Sequence[str]) -> Step:
    scope, shape = Scope(random, frame), _shape(random, frame.rows)
    number, y, x = np.indices(shape)
    items: dict[str, str] = {}
    columns = {}
    for name, own in zip(fresh_names(frame, "near"), fresh_names(frame, "own"), strict=False):
        value, dx, dy = scope.draw(KINDS["any"], [0, 1, 2]), random.randint(-3, 3), random.randint(-3, 3)
        items |= {own: value.text, name: f"{own}[{dx}, {dy}]"}
        rows = np.ravel_multi_index((number, y + dy, x + dx), shape, "clip").ravel() if frame.rows else x.ravel()
        columns[name] = replace(value.compute(frame).take(rows), is_weak=False)
        if len(columns) == 3:
            break
    return _step(frame, shape, element("flowmap", expr=items, params=scope.parameters_in(*items.values())), columns)


def convolve_step(random: Random, frame: Frame, _entries: Sequence[str]) -> Step:
    """Of a bool by small whole weights, so that every sum is exact."""
    scope, shape = Scope(random, frame), _shape(random, frame.rows)
    value, name = scope.draw(["bool"], [1, 2]), next(fresh_names(frame, "sum"))
    border, width = random.choice(list(_MODES)), random.choice([1, 2, 3, 11])
    kernel = np.array([[[random.randint(0, 3) for _ in range(width)] for _ in range(random.choice([1, 3, 8]))]])
    source = value.compute(frame)
    sums, nulls = (
        ndimage.convolve(values.reshape(shape).astype(np.float32), kernel, mode=_MODES[border]).ravel()
        for values in (source.values, ~source.valid)
    )
    weights = "; ".join(",".join(map(str, line)) for line in kernel[0])
    operator = element("flowconvolve", expr={name: value.text}, params=scope.parameters_in(value.text))
    return _step(
        frame, shape, f'{operator} kernel="{weights}" border={border}', {name: Column("f32", sums, nulls == 0)}
    )
