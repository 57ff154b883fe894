"""The workloads in which the order of the rows matters."""

import functools
import importlib
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.ndimage
import scipy.signal
from numpy.typing import NDArray

from case import ARRAY_PEERS, ROWS, Case
from inputs import Inputs, in_parts
from peers import ArrayPeer

RUNS = 100_000


def with_lead(x: NDArray[Any], lead: int, function: Callable[[NDArray[Any]], NDArray[Any]]) -> NDArray[np.float32]:
    """A function of a column, on all cores, for which no row depends on more than `lead` rows before it."""

    def compute(part: slice) -> NDArray[np.float32]:
        start = max(part.start - lead, 0)
        return function(x[start : part.stop])[part.start - start :].astype(np.float32)

    return np.concatenate(in_parts(len(x), compute, max(1 << 20, 8 * lead)))


def cumsum(inputs: Inputs) -> Case:
    """The running sum of f32. We add in f64, as Polars does; the array libraries add in f32."""
    x = inputs.uniform("x", inputs.size(ROWS))
    return Case(
        'flowscan expr="x = sum(x)"',
        {"x": x},
        {"x": np.cumsum(x, dtype=np.float64).astype(np.float32)},
        dict.fromkeys(ARRAY_PEERS, lambda _: lambda x: [x.cumsum(0)])
        | {"polars": lambda pl, frame: frame.select(pl.col("x").cum_sum())},
        rtol=2e-7,
    )


def recurrence(inputs: Inputs) -> Case:
    """An exponential mean of f32, written as a recurrence."""
    x = inputs.uniform("x", inputs.size(ROWS))

    def lfilter(peer: ArrayPeer) -> Any:
        signal = importlib.import_module("cupyx.scipy.signal")
        b, a = peer.xp.array([0.1], "f4"), peer.xp.array([1, -0.9], "f4")
        return lambda x: [signal.lfilter(b, a, x)]

    def associative_scan(peer: ArrayPeer) -> Any:
        def compose(p: Any, q: Any) -> Any:
            return p[0] * q[0], q[0] * p[1] + q[1]

        return lambda x: [peer.library.lax.associative_scan(compose, (peer.xp.full_like(x, 0.9), 0.1 * x))[1]]

    return Case(
        'flowrecur init="s = 0" expr="s = 0.9 * s + 0.1 * x" ! flowmap keep=s',
        {"x": x},
        {"s": with_lead(x, 1000, lambda part: scipy.signal.lfilter([0.1], [1, -0.9], part.astype(np.float64)))},
        {
            "cupy": lfilter,
            "jax.jit": associative_scan,
            "polars": lambda pl, frame: frame.select(pl.col("x").ewm_mean(alpha=0.1, adjust=False)),
        },
        rtol=1e-6,
    )


def rolling(full_size: int, inputs: Inputs) -> Case:
    """The greatest of the last rows of f32. The array libraries slow with the window, so they get no long one."""
    x = inputs.uniform("x", inputs.size(ROWS))
    size = min(full_size, max(2, len(x) // 4))

    def greatest(library: Any, x: Any) -> Any:
        return library.maximum_filter1d(x, size, mode="nearest", origin=(size - 1) // 2)

    def reduce_window(peer: ArrayPeer) -> Any:
        lax = peer.library.lax
        return lambda x: [lax.reduce_window(x, -np.inf, lax.max, (size,), (1,), [(size - 1, 0)])]

    arrays = {
        "cupy": lambda _: lambda x: [greatest(importlib.import_module("cupyx.scipy.ndimage"), x)],
        "torch": lambda peer: lambda x: [peer.xp.nn.functional.max_pool1d(x[None, None], size, 1)[0, 0]],
        "jax.jit": reduce_window,
    }
    return Case(
        f'flowrolling size={size} expr="x = max(x)"',
        {"x": x},
        {"x": with_lead(x, size, functools.partial(greatest, scipy.ndimage))},
        (arrays if full_size <= 1024 else {})
        | {"polars": lambda pl, frame: frame.select(pl.col("x").rolling_max(size, min_samples=1))},
    )


def windows(inputs: Inputs) -> Case:
    """A third of some 16-byte events, counted by 100 keys in 10 s windows. The array libraries are told the ranges."""
    rows, keys, size = inputs.size(ROWS), 100, 10**10
    t = inputs.steps("t", rows, 1000 * inputs.shrink)
    key, kind = inputs.integers("key", rows, keys), inputs.integers("kind", rows, 3)
    slots = (int(t[-1]) // size + 1) * keys

    def slot(t: Any, key: Any) -> Any:
        return t // size * keys + key

    def bincount(xp: Any, t: Any, key: Any, kind: Any) -> Any:
        return xp.bincount(slot(t, key)[kind == 0], minlength=slots)

    def index_add(peer: ArrayPeer) -> Any:
        zeros = functools.partial(peer.xp.zeros, slots, device="cuda", dtype=peer.xp.int32)
        return lambda t, key, kind: [zeros().index_add(0, slot(t, key), (kind == 0).int())]

    def scatter(peer: ArrayPeer) -> Any:
        return lambda t, key, kind: [peer.xp.zeros(slots, "i4").at[slot(t, key)].add((kind == 0).astype("i4"))]

    def polars(pl: Any, frame: Any) -> Any:
        groups = frame.filter(pl.col("kind") == 0).group_by(pl.col("t") // size, "key")
        return groups.len().sort("t", "key").select("key", "len")

    counts = np.sum(in_parts(rows, lambda part: bincount(np, t[part], key[part], kind[part])), axis=0)
    seen = np.flatnonzero(counts)
    starts = seen // keys * size
    return Case(
        'flowfilter expr="kind == 0" ! flowwindow time=t size=10s by=key expr="n = count()"',
        {"t": t, "key": key, "kind": kind},
        {"window_start": starts, "window_end": starts + size, "key": seen % keys, "n": counts[seen]},
        dict.fromkeys(("cupy", "torch"), lambda peer: lambda *columns: [bincount(peer.xp, *columns)])
        | {
            "torch.compile": index_add,
            "jax.jit": scatter,
            "duckdb": f"SELECT key, count(*) FROM {{input}} WHERE kind = 0 GROUP BY t // {size}, key"
            f" ORDER BY t // {size}, key",
            "polars": polars,
        },
    )


def ragged(weights: NDArray[Any], inputs: Inputs) -> Case:
    """The sums of runs of f32 with an i32 key, whose lengths are as the weights. PyTorch is told the lengths."""
    rows = inputs.size(ROWS)
    weights = weights[: max(1, rows // 32)]
    lengths = 1 + (weights * ((rows - len(weights)) / weights.sum())).astype(np.int64)
    lengths[-1] += rows - lengths.sum()
    key, x = inputs.runs("run", lengths), inputs.uniform("x", rows)

    def segment_reduce(peer: ArrayPeer) -> Any:
        told = peer.upload(lengths)
        return lambda _, x: [peer.xp.segment_reduce(x, "sum", lengths=told, unsafe=True)]

    def segment_sum(peer: ArrayPeer) -> Any:
        return lambda key, x: [peer.library.ops.segment_sum(x, key, len(lengths), indices_are_sorted=True)]

    def polars(pl: Any, frame: Any) -> Any:
        return frame.set_sorted("key").group_by("key", maintain_order=True).agg(pl.col("x").cast(pl.Float64).sum())

    return Case(
        'flowreduce by=key runs=true expr="total = sum(x)"',
        {"key": key, "x": x},
        {"key": np.arange(len(lengths)), "total": np.add.reduceat(x, np.cumsum(lengths) - lengths, dtype=np.float64)},
        {"torch": segment_reduce, "jax.jit": segment_sum, "polars": polars},
        rtol=1e-6,
    )


WORKLOADS: dict[str, Callable[[Inputs], Case]] = {
    "cumsum": cumsum,
    "recurrence": recurrence,
    "rolling": functools.partial(rolling, 1024),
    "rolling-1e6": functools.partial(rolling, 10**6),
    "windows": windows,
    "ragged": functools.partial(ragged, np.random.default_rng(0).lognormal(6, 1.5, RUNS)),
    "ragged-equal": functools.partial(ragged, np.ones(RUNS)),
    "ragged-skewed": functools.partial(ragged, np.where(np.arange(RUNS) == 100, 9 * RUNS, 1)),
}
