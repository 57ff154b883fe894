"""The workloads of histograms, quantiles and distinct values."""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from case import ROWS, Case
from inputs import Inputs, in_parts
from peers import ArrayPeer

BINS = 256
GROUPS = 1000
FRACTIONS = {"low": 0.25, "middle": 0.5, "high": 0.99}
DISTINCT_VALUES = 1_000_000


def histogram(high: float, inputs: Inputs) -> Case:
    """256 bins over f32 from 0 to 1. With a `high` far above that, all the values fall in the first."""
    x = inputs.uniform("x", inputs.size(ROWS))
    edges = np.histogram_bin_edges(x[:1], BINS, (0, high))

    def counts(library: Any, x: Any) -> Any:
        return library.histogram(x, BINS, (0, high))[0]

    def histc(peer: ArrayPeer) -> Any:
        return lambda x: [peer.xp.histc(x, BINS, 0, high)]

    return Case(
        f"flowhistogram expr=x bins={BINS} min=0 max={high}",
        {"x": x},
        {
            "lower": edges[:-1],
            "upper": edges[1:],
            "count": np.sum(in_parts(len(x), lambda part: counts(np, x[part])), 0),
        },
        {"cupy": lambda peer: lambda x: [counts(peer.xp, x)], "torch": histc, "numpy": lambda x: [counts(np, x)]},
    )


def median(inputs: Inputs) -> Case:
    """The median of f32. PyTorch gives the lower of the two middle values."""
    x = inputs.uniform("x", inputs.size(ROWS))
    return Case(
        'flowreduce expr="middle = median(x)"',
        {"x": x},
        {"middle": np.array([np.median(x.astype(np.float64), overwrite_input=True)])},
        dict.fromkeys(("cupy", "torch", "jax.jit"), lambda peer: lambda x: [peer.xp.median(x).reshape(1)])
        | {
            "numpy": lambda x: [np.median(x).reshape(1)],
            "duckdb": "SELECT median(x) FROM {input}",
            "polars": lambda pl, frame: frame.select(pl.col("x").median()),
        },
    )


def quantiles_of_each_key(key: NDArray[Any], x: NDArray[Any]) -> list[NDArray[Any]]:
    """NumPy sorts 16-bit integers by radix, which is its quickest way to group."""
    grouped = x[np.argsort(key.astype(np.uint16), kind="stable")]
    ends = np.cumsum(np.bincount(key))
    groups = [grouped[start:end] for start, end in itertools.pairwise([0, *ends]) if end > start]
    return list(np.transpose([np.quantile(group.astype(np.float64), list(FRACTIONS.values())) for group in groups]))


def quantiles_by_sorting(xp: Any, key: Any, x: Any) -> list[Any]:
    """The values lie in [0, 1), so one sort of sums in f64 orders them within their keys."""
    ordered = xp.sort(xp.asarray(x, dtype=xp.float64) + key)
    ordered = ordered[0] if isinstance(ordered, tuple) else ordered
    sizes = xp.bincount(key)
    sizes = sizes[sizes > 0]
    starts = sizes.cumsum(0) - sizes
    results = []
    for fraction in FRACTIONS.values():
        place = xp.asarray(sizes - 1, dtype=xp.float64) * fraction
        lower, upper = (ordered[starts + xp.asarray(side(place), dtype=xp.int64)] % 1 for side in (xp.floor, xp.ceil))
        results.append(lower + (upper - lower) * (place % 1))
    return results


def quantiles(inputs: Inputs) -> Case:
    """Three quantiles of f32 for each of 1,000 random keys."""
    rows = inputs.size(ROWS // 4)
    key, x = inputs.integers("key", rows, GROUPS), inputs.uniform("x", rows)
    items = ", ".join(f"{name} = quantile(x, {fraction})" for name, fraction in FRACTIONS.items())
    in_sql = ", ".join(f"quantile_cont(x, {fraction})" for fraction in FRACTIONS.values())
    return Case(
        f'flowreduce by=key expr="{items}"',
        {"key": key, "x": x},
        {"key": np.flatnonzero(np.bincount(key))} | dict(zip(FRACTIONS, quantiles_of_each_key(key, x), strict=True)),
        dict.fromkeys(("cupy", "torch"), lambda peer: functools.partial(quantiles_by_sorting, peer.xp))
        | {
            "numpy": quantiles_of_each_key,
            "duckdb": f"SELECT key, {in_sql} FROM {{input}} GROUP BY key ORDER BY key",
            "polars": lambda pl, frame: (
                frame.group_by("key")
                .agg(**{name: pl.col("x").quantile(fraction, "linear") for name, fraction in FRACTIONS.items()})
                .sort("key")
            ),
        },
    )


def distinct(of_floats: bool, inputs: Inputs) -> Case:
    """The number of distinct i32, of which there are a million; or of f32, of which there are up to 2^24."""
    rows = inputs.size(ROWS)
    value = (
        inputs.uniform("x", rows) if of_floats else inputs.integers("key", rows, min(DISTINCT_VALUES, rows // 8 + 1))
    )
    whole = (value * 2**24).astype(np.int32) if of_floats else value
    return Case(
        'flowreduce expr="n = count_distinct(value)"',
        {"value": value},
        {"n": np.array([np.count_nonzero(np.bincount(whole))])},
        dict.fromkeys(
            ("cupy", "torch"), lambda peer: lambda value: [peer.upload(np.array([len(peer.xp.unique(value))]))]
        )
        | {
            "numpy": lambda value: [np.array([len(np.unique(value))])],
            "duckdb": "SELECT count(DISTINCT value) FROM {input}",
            "polars": lambda pl, frame: frame.select(pl.col("value").n_unique()),
        },
    )


WORKLOADS: dict[str, Callable[[Inputs], Case]] = {
    "histogram": functools.partial(histogram, 1.0),
    "histogram-peak": functools.partial(histogram, 1000.0),
    "median": median,
    "quantiles": quantiles,
    "distinct": functools.partial(distinct, False),
    "distinct-f32": functools.partial(distinct, True),
}
