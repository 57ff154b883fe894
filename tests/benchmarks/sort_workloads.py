"""The workloads of sorts."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from case import ROWS, Case
from inputs import Inputs, in_parts
from peers import ArrayPeer

LUMA = "(77 * r + 150 * g + 29 * b) >> 8"


def random_bits(inputs: Inputs, name: str, rows: int, dtype: type[np.integer[Any]]) -> NDArray[Any]:
    """Any values of the type. It replaces the last column of that name."""
    column = np.memmap(inputs.folder / f"{name}-bits", dtype, "w+", shape=rows)

    def fill(part: slice) -> None:
        generator = np.random.default_rng([part.start, *name.encode()])
        column[part] = np.frombuffer(generator.bytes(column[part].nbytes), dtype)

    in_parts(rows, fill)
    return column


def plain(dtype: type[np.integer[Any]] | None, inputs: Inputs) -> Case:
    """One column of 32-bit keys, which are f32 if there is no type. PyTorch cannot sort u32."""
    rows = inputs.size(ROWS)
    x = random_bits(inputs, "x", rows, dtype) if dtype else inputs.uniform("x", rows)
    formulas: dict[str, Any] = dict.fromkeys(("cupy", "jax.jit"), lambda peer: lambda x: [peer.xp.sort(x)])
    if dtype is not np.uint32:
        formulas["torch"] = lambda _: lambda x: [x.sort()[0]]
    formulas |= {"cub": None, "numpy": lambda x: [np.sort(x)], "polars": lambda _, frame: frame.sort("x")}
    return Case("flowsort expr=x", {"x": x}, {"x": np.sort(x)}, formulas)


def doubles(inputs: Inputs) -> Case:
    """A quarter as many rows, of one normal f64."""
    rows = inputs.size(ROWS // 4)
    x = np.memmap(inputs.folder / "x-normal", np.float64, "w+", shape=rows)
    np.random.default_rng(0).standard_normal(out=x)
    formulas = dict.fromkeys(("cupy", "jax.jit"), lambda peer: lambda x: [peer.xp.sort(x)])
    return Case("flowsort expr=x", {"x": x}, {"x": np.sort(x)}, {**formulas, "numpy": lambda x: [np.sort(x)]})


def rows_with_payload(payloads: int, inputs: Inputs) -> Case:
    """A quarter as many rows, of an f32 key and some i32."""
    rows = inputs.size(ROWS // 4)
    x = inputs.uniform("x", rows)
    columns = {"x": x} | {f"p{number}": inputs.integers(f"p{number}", rows, 10**9) for number in range(payloads)}
    # Floats that are not negative sort as their bits do, and this is many times quicker than a stable argsort.
    order = np.sort(x.view(np.uint32).astype(np.int64) << 32 | np.arange(rows)).astype(np.uint32)

    def take(order: Any, *columns: Any) -> list[Any]:
        return [column[order] for column in columns]

    return Case(
        "flowsort expr=x",
        columns,
        {name: column[order] for name, column in columns.items()},
        {
            "cupy": lambda _: lambda x, *others: take(x.argsort(), x, *others),
            "torch": lambda _: lambda x, *others: take(x.argsort(stable=True), x, *others),
            "jax.jit": lambda peer: lambda *columns: peer.library.lax.sort(columns, num_keys=1),
            "numpy": lambda x, *others: take(np.argsort(x, kind="stable"), x, *others),
            "polars": lambda _, frame: frame.sort("x", maintain_order=True),
        },
    )


def top(inputs: Inputs) -> Case:
    """The greatest hundred of some f32."""
    x = inputs.uniform("x", inputs.size(ROWS))
    k = min(100, len(x))

    def greatest(xp: Any, x: Any) -> list[Any]:
        return [xp.sort(xp.partition(x, len(x) - k)[-k:])[::-1]]

    return Case(
        f'flowsort expr="x desc" limit={k}',
        {"x": x},
        {"x": greatest(np, x)[0]},
        {
            "cupy": lambda peer: functools.partial(greatest, peer.xp),
            "torch": lambda _: lambda x: [x.topk(k)[0]],
            "jax.jit": lambda peer: lambda x: [peer.library.lax.top_k(x, k)[0]],
            "numpy": functools.partial(greatest, np),
            "polars": lambda _, frame: frame.top_k(k, by="x"),
            "duckdb": f"FROM {{input}} ORDER BY x DESC LIMIT {k}",
        },
    )


def runs(draw_lengths: Callable[[np.random.Generator, int], NDArray[Any]], inputs: Inputs) -> Case:
    """A quarter as many f32, sorted within runs of an i32 key. They are 500 rows long or more on average."""
    rows = inputs.size(ROWS // 4)
    ends = np.cumsum(1 + draw_lengths(np.random.default_rng(0), rows // 400 + 10).astype(np.int64))
    key, x = inputs.runs("run", np.diff(ends[ends < rows], prepend=0, append=rows)), inputs.uniform("x", rows)

    def by_words(xp: Any, key: Any, x: Any) -> list[Any]:
        return [xp.sort(key.astype("i8") << 32 | x.view("i4")).astype("i4").view("f4")]

    return Case(
        "flowsort by=key runs=true expr=x",
        {"key": key, "x": x},
        {"key": key, "x": by_words(np, key, x)[0]},
        dict.fromkeys(("cupy", "jax.jit"), lambda peer: functools.partial(by_words, peer.xp))
        | {"numpy": functools.partial(by_words, np)},
    )


def frame_size(inputs: Inputs) -> tuple[int, int]:
    return max(1, int(3840 / math.sqrt(inputs.shrink))), max(1, int(2160 / math.sqrt(inputs.shrink)))


def pixelsort(by: str, frames: int, inputs: Inputs) -> Case:
    """The rows or the columns of 3840x2160 frames of u8 r, g, b and a, by luma. The time is that of one frame."""
    width, height = frame_size(inputs)
    shape, axis = (-1, height, width), 2 if by == "py" else 1
    planes = {name: random_bits(inputs, name, frames * height * width, np.uint8) for name in "rgba"}

    def luma(r: Any, g: Any, b: Any) -> Any:
        return (77 * r + 150 * g + 29 * b) >> 8

    def by_arrays(xp: Any, options: dict[str, Any], *columns: Any) -> list[Any]:
        key = luma(*(column.astype("u2") for column in columns[:3])).astype("u1")
        order = xp.argsort(key.reshape(shape), axis, **options)
        return [xp.take_along_axis(column.reshape(shape), order, axis).ravel() for column in columns]

    def by_torch(*columns: Any) -> list[Any]:
        order = luma(*(column.int() for column in columns[:3])).byte().view(shape).argsort(dim=axis, stable=True)
        return [column.view(shape).gather(axis, order).ravel() for column in columns]

    def by_jax(peer: ArrayPeer) -> Any:
        def sort(*columns: Any) -> list[Any]:
            key = luma(*(column.astype("u2") for column in columns[:3])).astype("u1")
            _, *moved = peer.library.lax.sort([each.reshape(shape) for each in (key, *columns)], axis, num_keys=1)
            return [column.ravel() for column in moved]

        return sort

    by_numpy = functools.partial(by_arrays, np, {"kind": "stable"})
    return Case(
        f'flowframe width={width} height={height} ! flowsort by={by} expr="{LUMA}" ! flowmap keep="r, g, b, a"',
        planes,
        dict(zip(planes, by_numpy(*planes.values()), strict=True)),
        dict.fromkeys(("torch", "torch.compile"), lambda _: by_torch)
        | {"cupy": lambda peer: functools.partial(by_arrays, peer.xp, {}), "jax.jit": by_jax, "numpy": by_numpy},
        batch_rows=width * height,
        repeats=frames,
    )


WORKLOADS: dict[str, Callable[[Inputs], Case]] = {
    "sort-i32": functools.partial(plain, np.int32),
    "sort-u32": functools.partial(plain, np.uint32),
    "sort-f32": functools.partial(plain, None),
    "sort-f64": doubles,
    "sort-rows": functools.partial(rows_with_payload, 1),
    "sort-wide": functools.partial(rows_with_payload, 7),
    "sort-runs": functools.partial(runs, lambda generator, count: generator.integers(0, 1000, count)),
    "sort-ragged": functools.partial(runs, lambda generator, count: generator.lognormal(6, 1.5, count)),
    "top-100": top,
    "pixelsort": functools.partial(pixelsort, "py", 1),
    "pixelsort-8": functools.partial(pixelsort, "py", 8),
    "pixelsort-px": functools.partial(pixelsort, "px", 1),
}
