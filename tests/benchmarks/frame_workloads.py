"""The workloads of convolutions."""

import functools
import importlib
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.ndimage
import scipy.signal
from numpy.typing import NDArray

from case import Case
from inputs import Inputs, in_parts
from ordered_workloads import with_lead
from peers import ArrayPeer

SIDE = 8192


def spell(kernel: NDArray[Any]) -> str:
    return '"' + "; ".join(", ".join(map(repr, line)) for line in np.atleast_2d(kernel).tolist()) + '"'


def convolved(image: NDArray[Any], kernel: NDArray[Any]) -> NDArray[np.float64]:
    """With zeros beyond the edges, in f64, on all cores."""
    padded = np.pad(image, len(kernel) // 2)

    def compute(lines: slice) -> NDArray[np.float64]:
        part = padded[lines.start : lines.stop + len(kernel) - 1].astype(np.float64)
        return np.asarray(scipy.signal.fftconvolve(part, kernel.astype(np.float64), "valid"))

    return np.concatenate(in_parts(len(image), compute, 256)).ravel()


def convolve(inputs: Inputs) -> Case:
    """2a + 3 conv(a) + 4c on a square of f32, with a 5 by 5 kernel."""
    side = math.isqrt(inputs.size(SIDE**2))
    a, c = inputs.uniform("a", side**2), inputs.uniform("c", side**2)
    kernel = np.random.default_rng(0).random((5, 5), np.float32)

    def by_ndimage(ndimage: Any, weights: Any) -> Any:
        return lambda a, c: [
            2 * a + 3 * ndimage.convolve(a.reshape(side, side), weights, mode="constant").ravel() + 4 * c
        ]

    def by_shifts(peer: ArrayPeer) -> Any:
        weights = peer.upload(kernel[::-1, ::-1].copy())

        def run(a: Any, c: Any) -> Any:
            square = a.reshape(side, side)
            padded = peer.xp.nn.functional.pad(square, [2] * 4) if "torch" in peer.name else peer.xp.pad(square, 2)
            blurred: Any = sum(weights[y, x] * padded[y : y + side, x : x + side] for y in range(5) for x in range(5))
            return [2 * a + 3 * blurred.ravel() + 4 * c]

        return run

    return Case(
        f'flowframe width={side} height={side} ! flowconvolve expr="b = a" kernel={spell(kernel)} border=zero'
        ' ! flowmap expr="y = 2 * a + 3 * b + 4 * c" keep=y',
        {"a": a, "c": c},
        {"y": 2 * a + 3 * convolved(a.reshape(side, side), kernel) + 4 * c},
        {
            "cupy": lambda peer: by_ndimage(importlib.import_module("cupyx.scipy.ndimage"), peer.upload(kernel)),
            "torch.compile": by_shifts,
            "jax.jit": by_shifts,
            "numpy": by_ndimage(scipy.ndimage, kernel),
        },
        rtol=2e-6,
    )


def large_kernel(size: int, is_separable: bool, inputs: Inputs) -> Case:
    """A square of f32 and a large kernel. The peers are told if it is separable, and else use an FFT."""
    side = math.isqrt(inputs.size(SIDE**2))
    a = inputs.uniform("a", side**2)
    line = scipy.signal.windows.gaussian(size, size / 6)
    kernel = np.outer(line, line) if is_separable else np.random.default_rng(0).random((size, size))

    def formula(library: str, upload: Callable[[NDArray[Any]], Any]) -> Any:
        ndimage, signal = (importlib.import_module(f"{library}.{name}") for name in ("ndimage", "signal"))
        weights = upload((line if is_separable else kernel).astype(np.float32))
        if not is_separable:
            return lambda a: [signal.fftconvolve(a.reshape(side, side), weights, "same")]
        one_way = functools.partial(ndimage.convolve1d, weights=weights, mode="constant")
        return lambda a: [one_way(one_way(a.reshape(side, side), axis=1), axis=0)]

    return Case(
        f"flowframe width={side} height={side} ! flowconvolve expr=a kernel={spell(kernel)} border=zero"
        " ! flowmap keep=a",
        {"a": a},
        {"a": convolved(a.reshape(side, side), kernel)},
        {"cupy": lambda peer: formula("cupyx.scipy", peer.upload), "numpy": formula("scipy", np.asarray)},
        rtol=1e-5,
    )


def fir(inputs: Inputs) -> Case:
    """A filter of 101 taps over f32."""
    x = inputs.uniform("a", inputs.size(SIDE**2))
    taps = scipy.signal.windows.hamming(101).astype(np.float32)

    def by_cupy(peer: ArrayPeer) -> Any:
        weights = peer.upload(taps)
        return lambda x: [peer.xp.convolve(x, weights)[: len(x)]]

    return Case(
        f"flowconvolve expr=x kernel={spell(taps)}",
        {"x": x},
        {"x": with_lead(x, len(taps), lambda part: scipy.signal.lfilter(taps, 1.0, part.astype(np.float64)))},
        {"cupy": by_cupy, "numpy": lambda x: [scipy.signal.oaconvolve(x, taps)[: len(x)]]},
        rtol=1e-5,
    )


WORKLOADS: dict[str, Callable[[Inputs], Case]] = {
    "convolve": convolve,
    "blur-31": functools.partial(large_kernel, 31, True),
    "convolve-15": functools.partial(large_kernel, 15, False),
    "fir": fir,
}
