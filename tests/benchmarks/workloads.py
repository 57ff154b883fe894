"""The workloads of maps, filters and reductions."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.special

from case import ARRAY_PEERS, ROWS, Case
from inputs import CORES, Inputs, in_parts
from peers import ArrayPeer

WORKLOADS: dict[str, Callable[[Inputs], Case]] = {}


def workload(function: Callable[[Inputs], Case]) -> Callable[[Inputs], Case]:
    WORKLOADS[function.__name__] = function
    return function


def chain_of(inputs: Inputs, rows: int) -> Case:
    x, y = inputs.uniform("x", rows), inputs.uniform("y", rows)

    def oracle(part: slice) -> tuple[float, int]:
        w = np.sqrt(np.abs(2.5 * x[part] - y[part])) * 0.5 + 1
        return float((w * (w > 1.5)).sum(dtype=np.float64)), int(np.count_nonzero(w > 1.5))

    def arrays(peer: ArrayPeer) -> Any:
        xp = peer.xp

        def run(x: Any, y: Any) -> Any:
            w = xp.sqrt(xp.abs(2.5 * x - y)) * 0.5 + 1
            keep = w > 1.5
            return xp.where(keep, w, 0).sum(), keep.sum()

        return run

    def polars(pl: Any, frame: Any) -> Any:
        w = (2.5 * pl.col("x") - pl.col("y")).abs().sqrt() * 0.5 + 1
        return frame.select(w=w).filter(pl.col("w") > 1.5).select(pl.col("w").sum(), pl.len())

    def numexpr(evaluate: Any, x: Any, y: Any) -> Any:
        # Its literals are f64, and its own sum() uses one thread.
        names = {"x": x, "y": y, "gain": np.float32(2.5), "half": np.float32(0.5), "limit": np.float32(1.5)}
        w = "(sqrt(abs(gain * x - y)) * half + 1)"
        kept = evaluate(f"where({w} > limit, {w}, 0)", names)
        return kept.sum(), np.count_nonzero(kept > 0)

    totals, counts = zip(*in_parts(rows, oracle), strict=True)
    return Case(
        'flowmap expr="z = 2.5 * x - y" ! flowmap expr="w = sqrt(abs(z)) * 0.5 + 1" ! flowfilter expr="w > 1.5"'
        ' ! flowreduce expr="total = sum(w), n = count()"',
        {"x": x, "y": y},
        {"total": np.array([math.fsum(totals)]), "n": np.array([sum(counts)])},
        dict.fromkeys(ARRAY_PEERS, arrays)
        | {
            "duckdb": "SELECT sum(w), count(*) FROM (SELECT sqrt(abs(2.5 * x - y)) * 0.5 + 1 AS w FROM {input})"
            " WHERE w > 1.5",
            "polars": polars,
            "numexpr": numexpr,
        },
        rtol=1e-6,
    )


@workload
def chain(inputs: Inputs) -> Case:
    """Two maps, a filter, a sum and a count over two f32 columns."""
    return chain_of(inputs, inputs.size(ROWS))


@workload
def small(inputs: Inputs) -> Case:
    """The chain on 1,000 buffers of 4,096 rows."""
    case = chain_of(inputs, inputs.size(1000) * 4096)
    case.batch_rows, case.peers_get_batches = 4096, True
    return case


@workload
def compact(inputs: Inputs) -> Case:
    """A filter that keeps half of two f32 columns, which are stored."""
    rows = inputs.size(ROWS)
    x, y = inputs.uniform("x", rows), inputs.uniform("y", rows)

    def kept(column: Any) -> Any:
        return np.concatenate(in_parts(rows, lambda part: np.compress(x[part] > 0.5, column[part])))

    def select(keep: Any, x: Any, y: Any) -> Any:
        return x[keep], y[keep]

    return Case(
        'flowfilter expr="x > 0.5"',
        {"x": x, "y": y},
        {"x": kept(x), "y": kept(y)},
        dict.fromkeys(("cupy", "torch"), lambda _: lambda x, y: select(x > 0.5, x, y))
        | {
            "duckdb": "FROM {input} WHERE x > 0.5",
            "polars": lambda pl, frame: frame.filter(pl.col("x") > 0.5),
            "numexpr": lambda evaluate, x, y: select(evaluate("x > 0.5", {"x": x}), x, y),
        },
    )


def option_prices(xp: Any, normcdf: Any, s: Any, v: Any, r: Any, q: Any) -> Any:
    """Garman-Kohlhagen calls at a strike of 100 and half a year, less 5."""
    spread = v * math.sqrt(0.5)
    d1 = (xp.log(s / 100) + (r - q + v * v / 2) * 0.5) / spread
    return s * xp.exp(-q * 0.5) * normcdf(d1) - 100 * xp.exp(-r * 0.5) * normcdf(d1 - spread) - 5


def normal_tail(d: str, t: str) -> str:
    """DuckDB and numexpr have no erf, so they get Abramowitz and Stegun's 26.2.17, which has only 7 digits."""
    series = f"0.31938153 + {t} * (-0.356563782 + {t} * (1.781477937 + {t} * (-1.821255978 + {t} * 1.330274429)))"
    return f"0.3989422804014327 * exp(-0.5 * {d} * {d}) * {t} * ({series})"


SWEEP_SQL = f"""
    SELECT min(s * exp(-q * 0.5) * if(d1 > 0, 1 - p1, p1) - 100 * exp(-r * 0.5) * if(d2 > 0, 1 - p2, p2) - 5)
    FROM (SELECT *, {normal_tail("d1", "t1")} AS p1, {normal_tail("d2", "t2")} AS p2
    FROM (SELECT *, 1 / (1 + 0.2316419 * abs(d1)) AS t1, 1 / (1 + 0.2316419 * abs(d2)) AS t2
    FROM (SELECT *, d1 - v * sqrt(0.5) AS d2
    FROM (SELECT *, (ln(s / 100) + (r - q + v * v / 2) * 0.5) / (v * sqrt(0.5)) AS d1 FROM {{input}}))))"""


def sweep_in_numexpr(evaluate: Any, s: Any, v: Any, r: Any, q: Any) -> Any:
    v, r = v[:, None, None], r[:, None]
    spread, drift, growth, strike = v * math.sqrt(0.5), (r - q + v * v / 2) * 0.5, np.exp(-q / 2), 100 * np.exp(-r / 2)
    tails = [normal_tail(d, f"(1 / (1 + 0.2316419 * abs({d})))") for d in ("d1", "(d1 - spread)")]
    n1, n2 = (f"where({d} > 0, 1 - {tail}, {tail})" for d, tail in zip(("d1", "d1 - spread"), tails, strict=True))
    least = math.inf
    for spot in s:
        names = {"spread": spread, "drift": drift, "spot": spot * growth, "strike": strike, "m": math.log(spot / 100)}
        names["d1"] = evaluate("(m + drift) / spread", names)
        least = min(least, evaluate(f"spot * {n1} - strike * {n2} - 5", names).min())
    return [least]


def sweep_in_polars(pl: Any, grid: Any) -> Any:
    s, v, r, q, d1 = (pl.col(name) for name in ("s", "v", "r", "q", "d1"))
    spread = v * math.sqrt(0.5)
    n1, n2 = ((d * -math.sqrt(0.5)).erfc() * 0.5 for d in (d1, d1 - spread))
    grid = grid.with_columns(d1=((s / 100).log() + (r - q + v * v / 2) * 0.5) / spread)
    return grid.select((s * (-q * 0.5).exp() * n1 - 100 * (-r * 0.5).exp() * n2 - 5).min())


@workload
def sweep(inputs: Inputs) -> Case:
    """The least of 10^9 f64 option prices on a grid of 1000 x 100 x 100 x 100."""
    return sweep_of_spots(max(2, inputs.size(1000)))


def sweep_of_spots(spots: int) -> Case:
    """Each has a million prices."""
    ranges = {"s": (80, 120, spots), "v": (0.1, 0.6, 100), "r": (0, 0.1, 100), "q": (0, 0.05, 100)}
    axes = {name: np.linspace(*limits) for name, limits in ranges.items()}

    def arrays(peer: ArrayPeer) -> Any:
        xp, normcdf = peer.xp, peer.normcdf
        return lambda s, v, r, q: [
            option_prices(xp, normcdf, s[:, None, None, None], v[:, None, None], r[:, None], q).min()
        ]

    def in_pieces(peer: ArrayPeer) -> Any:
        """Unfused, the whole grid would take tens of gigabytes."""
        run, xp = arrays(peer), peer.xp
        return lambda s, *rest: [xp.stack([run(s[i : i + 100], *rest)[0] for i in range(0, len(s), 100)]).min()]

    # A call's price rises with the spot, so the oracle needs only the lowest.
    least = option_prices(np, scipy.special.ndtr, 80, axes["v"][:, None, None], axes["r"][:, None], axes["q"]).min()
    return Case(
        'flowsweepsrc axes="{}"'.format(", ".join(f"{name} = linspace{limits}" for name, limits in ranges.items()))
        + ' ! flowmap expr="spread = v * sqrt(0.5), d1 = (log(s / 100) + (r - q + v * v / 2) * 0.5) / spread"'
        ' ! flowmap expr="price = s * exp(-q * 0.5) * normcdf(d1) - 100 * exp(-r * 0.5) * normcdf(d1 - spread)"'
        ' ! flowreduce expr="least = min(price - 5)"',
        axes,
        {"least": np.array([least])},
        dict.fromkeys(("cupy", "torch"), in_pieces)
        | dict.fromkeys(("torch.compile", "jax.jit"), arrays)
        | {"duckdb": SWEEP_SQL, "polars": sweep_in_polars, "numexpr": sweep_in_numexpr},
        rtol=1e-13,
        has_source=True,
    )


def grouped(full_keys: int, inputs: Inputs) -> Case:
    """A count and a sum of f32 for each i32 key, sorted by key. The array libraries are told the range of the keys."""
    rows = inputs.size(ROWS)
    keys = min(full_keys, max(1, rows // 8))
    key, x = inputs.integers("key", rows, keys), inputs.uniform("x", rows)

    def oracle(part: slice) -> Any:
        wide = key[part].astype(np.intp)
        return np.bincount(wide, minlength=keys), np.bincount(wide, x[part], keys)

    def bincount(peer: ArrayPeer) -> Any:
        def run(key: Any, x: Any) -> Any:
            weights = x.double() if peer.name == "torch" else x  # PyTorch would add in f32
            return peer.xp.bincount(key, minlength=keys), peer.xp.bincount(key, weights=weights, minlength=keys)

        return run

    def scatter(peer: ArrayPeer) -> Any:
        zeros = peer.xp.zeros
        return lambda key, x: (zeros(keys, "i8").at[key].add(1), zeros(keys, "f8").at[key].add(x.astype("f8")))

    def polars(pl: Any, frame: Any) -> Any:
        return frame.group_by("key").agg(pl.len(), pl.col("x").cast(pl.Float64).sum()).sort("key")

    parts = in_parts(rows, oracle, max(1 << 20, min(4 * keys, -(-rows // min(CORES, 8)))))
    counts, totals = (functools.reduce(np.ndarray.__iadd__, columns) for columns in zip(*parts, strict=True))
    seen = np.flatnonzero(counts)
    return Case(
        'flowreduce by=key expr="n = count(), total = sum(x)"',
        {"key": key, "x": x},
        {"key": seen, "n": counts[seen], "total": totals[seen]},
        dict.fromkeys(("cupy", "torch"), bincount)
        | {
            "jax.jit": scatter,
            "duckdb": "SELECT key, count(*), sum(x) FROM {input} GROUP BY key ORDER BY key",
            "polars": polars,
        },
        rtol=1e-5,
    )


for label, count in {"1": 1, "100": 100, "1e4": 10**4, "1e6": 10**6, "3e7": 3 * 10**7}.items():
    WORKLOADS[f"keys-{label}"] = functools.partial(grouped, count)
