"""The table of aggregates, with their oracle."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import Any

import numpy as np

from properties.columns import DTYPES, FLOATS, Array, Bounds, Column
from properties.conversions import arithmetic_type

_F64 = np.finfo(np.float64)


@dataclass(frozen=True)
class Groups:
    numbers: Array  # for each row, its group's place in the output
    count: int

    @classmethod
    def by(cls, keys: Sequence[Column], rows: int) -> "Groups":
        numbers = np.zeros(rows, np.int64)
        for key in keys:
            numbers = np.unique(numbers * (rows + 1) + key.ranks(), return_inverse=True)[1]
        return cls(numbers, int(numbers.max(initial=-1)) + 1 if keys else 1)

    def runs(self) -> "Groups":
        """Each stretch of rows of one group, in the stream's order."""
        numbers = np.cumsum(np.diff(self.numbers, prepend=-1) != 0) - 1
        return Groups(numbers, int(numbers.max(initial=-1)) + 1)

    def fold(self, operation: np.ufunc, values: Array, where: Array, start: Any = 0) -> Array:
        results = np.full(self.count, start, values.dtype)
        operation.at(results, self.numbers[where], values[where])
        return results

    def sizes(self, where: Array) -> Array:
        return np.bincount(self.numbers[where], minlength=self.count)

    def pick(self, column: Column, order: Array, where: Array) -> Column:
        """The value in each group's earliest row of least `order`."""
        rows = np.arange(len(order))
        is_least = order == self.fold(np.minimum, order, where, np.iinfo(np.int64).max)[self.numbers]
        chosen = self.fold(np.minimum, rows, where & is_least, len(rows))
        if not len(rows):
            return Column.of(column.type, [None] * self.count)
        return replace(column.take(chosen % len(rows)), valid=chosen < len(rows))


def _count(groups: Groups, *arguments: Column) -> Column:
    where = arguments[0].valid if arguments else np.ones(len(groups.numbers), bool)
    return Column("i64", groups.sizes(where), np.ones(groups.count, bool))


def _inexact(low: Array, high: Array, valid: Array, unknown: Array) -> Column:
    bounds = Bounds(low.astype(np.float64), high.astype(np.float64), is_repeatable=False)
    return Column("f64", ((low + high) / 2).astype(np.float64), valid, bounds.or_anything(unknown))


def _float_sum(groups: Groups, x: Column, divisors: Any = 1) -> Column:
    """In any order, adding n terms errs by less than n * eps / 2 of their magnitudes' sum; so may the oracle."""
    ends = [end.astype(np.longdouble) for end in x.ends]
    sizes = groups.sizes(x.valid)
    magnitudes = np.maximum(*(np.where(np.isfinite(end), np.abs(end), 0) for end in ends))
    magnitude = groups.fold(np.add, magnitudes, x.valid)
    error = sizes * _F64.eps * magnitude
    low, high = (groups.fold(np.add, end, x.valid) for end in ends)
    may_overflow = (magnitude + error > _F64.max) & (sizes > 1) & ~np.isnan(low)
    unknown = may_overflow | (np.isnan(low) != np.isnan(high))
    if x.bounds:
        unknown |= groups.sizes(x.valid & x.bounds.allows_anything) > 0
    return _inexact((low - error) / divisors, (high + error) / divisors, sizes > 0, unknown)


def _sum(groups: Groups, x: Column) -> Column:
    if x.type in FLOATS:
        return _float_sum(groups, x)
    type_name = arithmetic_type([x])
    totals = groups.fold(np.add, x.values.astype(DTYPES[type_name]), x.valid)
    return Column(type_name, totals, groups.sizes(x.valid) > 0)


def _mean(groups: Groups, x: Column) -> Column:
    return _float_sum(groups, x, groups.sizes(x.valid))


def _variance(groups: Groups, x: Column) -> Column:
    """A stable method's sum of squares S errs by about n * eps * sqrt(S * T), where T is the sum of squares about the
    origin that it works from (Chan, Golub and LeVeque, 1983). Here that is one of the values."""
    values = x.values.astype(np.float64).astype(np.longdouble)
    sizes = groups.sizes(x.valid)
    offsets = values - groups.fold(np.minimum, values, x.valid, np.inf)[groups.numbers]
    deviations = offsets - (groups.fold(np.add, offsets, x.valid) / sizes)[groups.numbers]
    squares = groups.fold(np.add, deviations**2, x.valid)
    about_origin = sizes * groups.fold(np.maximum, offsets, x.valid) ** 2
    error = 2 * sizes * (_F64.eps * np.sqrt(squares * about_origin) + np.longdouble(_F64.smallest_subnormal) * sizes)
    low, high = np.maximum(squares - error, 0) / (sizes - 1), (squares + error) / (sizes - 1)
    return _inexact(low, high, sizes > 1, (about_origin > _F64.max) & np.isfinite(squares))


def _deviation(groups: Groups, x: Column) -> Column:
    variance = _variance(groups, x)
    low, high = variance.ends
    return _inexact(np.sqrt(low), np.sqrt(high), variance.valid, low == -np.inf)


def _extreme(direction: int) -> Callable[..., Column]:
    def oracle(groups: Groups, x: Column) -> Column:
        is_above_minus_zero = ~np.signbit(x.values) if x.type in FLOATS else False
        return groups.pick(x, direction * (2 * x.ranks() + is_above_minus_zero), x.valid)

    return oracle


def _by_position(direction: int) -> Callable[..., Column]:
    return lambda groups, x: groups.pick(x, direction * np.arange(len(x.valid)), x.valid)


def _by_order(direction: int) -> Callable[..., Column]:
    return lambda groups, x, order: groups.pick(x, direction * order.ranks(), x.valid & order.valid)


def _quantile(fraction: float) -> Callable[..., Column]:
    def oracle(groups: Groups, x: Column) -> Column:
        sizes = groups.sizes(x.valid)
        rows = np.flatnonzero(x.valid)
        rows = rows[np.lexsort((x.ranks()[rows], groups.numbers[rows]))]
        values = np.append(x.values[rows].astype(np.longdouble), 0)
        place = np.maximum(sizes - 1, 0) * fraction
        lower, upper = (values[np.cumsum(sizes) - sizes + side(place).astype(int)] for side in (np.floor, np.ceil))
        result = np.where(lower == upper, lower, lower * (1 - place % 1) + upper * (place % 1))
        error = 4 * _F64.eps * np.maximum(np.abs(lower), np.abs(upper)) + _F64.smallest_subnormal
        error = np.where(np.isfinite(result) & (lower != upper), error, 0)
        return _inexact(result - error, result + error, sizes > 0, np.zeros(groups.count, bool))

    return oracle


def _count_distinct(groups: Groups, x: Column) -> Column:
    pairs = np.unique(np.stack([groups.numbers, x.ranks()])[:, x.valid], axis=1)
    return Column("i64", np.bincount(pairs[0], minlength=groups.count), np.ones(groups.count, bool))


@dataclass(frozen=True)
class Aggregate:
    template: str
    arguments: Sequence[str]  # their kinds
    oracle: Callable[..., Column]
    takes_inexact: bool = False  # as its first argument

    @property
    def name(self) -> str:
        return self.template.format(*self.arguments)


FOLDS = [
    Aggregate("count()", [], _count),
    Aggregate("count(*)", [], _count),
    Aggregate("count({})", ["any"], _count, takes_inexact=True),
    Aggregate("sum({})", ["integer"], _sum),
    Aggregate("sum({})", ["float"], _sum, takes_inexact=True),
    Aggregate("avg({})", ["number"], _mean, takes_inexact=True),
    Aggregate("mean({})", ["number"], _mean, takes_inexact=True),
    Aggregate("var({})", ["number"], _variance),
    Aggregate("stddev({})", ["number"], _deviation),
    Aggregate("min({})", ["any"], _extreme(1)),
    Aggregate("max({})", ["any"], _extreme(-1)),
    Aggregate("first({})", ["any"], _by_position(1), takes_inexact=True),
    Aggregate("last({})", ["any"], _by_position(-1), takes_inexact=True),
    Aggregate("min_by({}, {})", ["any", "any"], _by_order(1), takes_inexact=True),
    Aggregate("max_by({}, {})", ["any", "any"], _by_order(-1), takes_inexact=True),
]
# These are not in flowscan and flowrolling.
STATISTICS = [
    Aggregate("median({})", ["number"], _quantile(0.5)),
    Aggregate("quantile({}, 0.3)", ["number"], _quantile(0.3)),
    Aggregate("count_distinct({})", ["any"], _count_distinct),
]
AGGREGATES = FOLDS + STATISTICS


def choose_aggregates(random: Random, count: int) -> list[Aggregate]:
    """A statistic is chosen seldom, since each takes several kernels of its own."""
    return random.choices(AGGREGATES, [1] * len(FOLDS) + [0.2] * len(STATISTICS), k=count)
