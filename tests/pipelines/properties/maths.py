"""The oracle's inexact operations, and how their bounds pass through exact ones."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from properties.columns import DTYPES, Array, Bounds, Column
from properties.conversions import float_type
from properties.scalars import Oracle, strict

# The worst that the CUDA programming guide and the glibc manual list for these functions is 5 ULP. The rest is for the
# oracle, whose erf and erfc are only f64.
ULPS = 8

erf = np.vectorize(math.erf, [np.longdouble])
erfc = np.vectorize(math.erfc, [np.longdouble])


def power(bases: Array, exponents: Array) -> Any:
    """glibc's powl takes -inf to the power -2^63 for inf, though it is 0."""
    return np.where(np.isinf(bases), bases.astype(np.float64) ** exponents.astype(np.float64), bases**exponents)


def normcdf(values: Array) -> Any:
    """The second term undoes, to first order, the rounding of erfc's argument to f64."""
    exact = -np.clip(values, -50, 50) / np.sqrt(np.longdouble(2))
    rounded = exact.astype(np.float64)
    return erfc(rounded) / 2 - (exact - rounded) * np.exp(-exact * exact) / math.sqrt(math.pi)


def normcdf_ulps(values: Array) -> Any:
    """In the lower tail, each of the two roundings in x / sqrt(2) costs up to x * x ULP."""
    return ULPS + 2 * np.clip(values, -50, 0) ** 2


def approximate(function: Callable[..., Any], ulps: Callable[..., Any] = lambda *_: ULPS) -> Oracle:
    def oracle(*arguments: Column) -> Column:
        type_name = float_type(arguments)
        dtype = DTYPES[type_name]
        inputs = [argument.values.astype(dtype).astype(np.longdouble) for argument in arguments]
        values = function(*inputs)
        binade = np.ldexp(np.longdouble(np.finfo(dtype).eps), np.frexp(values)[1] - 1) * (values != 0)
        error = ulps(*inputs) * np.maximum(binade, np.finfo(dtype).smallest_subnormal)
        bounds = Bounds((values - error).astype(dtype), (values + error).astype(dtype), is_repeatable=True)
        return replace(strict(type_name, values, *arguments), bounds=bounds)

    return oracle


def normal(seed: Column, _row: Column) -> Column:
    """The method is not specified, so this asks only for a plausible value that cuts and fusion leave alone."""
    zeros = np.zeros(len(seed.valid))
    return replace(strict("f64", zeros, seed), bounds=Bounds(zeros - 10, zeros + 10, is_repeatable=True))


def apply_monotone(oracle: Oracle, arguments: Sequence[Column]) -> Column:
    """Rounding keeps order, so an operation that is monotone in each argument has its extremes at the corners."""
    result = oracle(*arguments)
    inexact = [argument.bounds for argument in arguments if argument.bounds]
    if not inexact:
        return result
    ends = [[replace(side, values=end) for end in side.ends] if side.bounds else [side] for side in arguments]
    corners = np.array([oracle(*corner).values for corner in itertools.product(*ends)])
    bounds = Bounds(corners.min(axis=0), corners.max(axis=0), all(each.is_repeatable for each in inexact))
    may_be_nan = np.isnan(corners).any(axis=0) & ~np.isnan(corners).all(axis=0)
    unknown = np.logical_or.reduce([may_be_nan, *(each.allows_anything for each in inexact)])
    return replace(result, bounds=bounds.or_anything(unknown))
