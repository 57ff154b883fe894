"""What the oracle computes on: typed columns with nulls, and frames of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

INTEGERS = tuple(f"{sign}{bits}" for sign in "iu" for bits in (8, 16, 32, 64))
FLOATS = ("f32", "f64")
NUMBERS = ("bool", *INTEGERS, *FLOATS)
TYPES = (*NUMBERS, "timestamp", "string")
DTYPES: dict[str, Any] = {
    **{name: np.dtype(f"{name[0]}{int(name[1:]) // 8}") for name in (*INTEGERS, *FLOATS)},
    "bool": np.dtype(bool),
    "timestamp": np.dtype(np.int64),
    "string": np.dtype(str),
}


@dataclass(frozen=True)
class Bounds:
    """Where each value of an inexact column may lie. Two NaNs demand a NaN, and -inf to inf allows one."""

    low: Array
    high: Array
    is_repeatable: bool  # whether one device must give the same bits however the rows are cut or fused

    @property
    def allows_anything(self) -> Array:
        return np.asarray((self.low == -np.inf) & (self.high == np.inf))

    def or_anything(self, where: Array) -> Self:
        return replace(self, low=np.where(where, -np.inf, self.low), high=np.where(where, np.inf, self.high))


@dataclass(frozen=True)
class Column:
    type: str  # or "null", for that literal
    values: Array
    valid: Array
    bounds: Bounds | None = None
    is_weak: bool = False  # made of only literals and parameters, so that an f32 beside it stays an f32
    uses: frozenset[str] = frozenset()  # the entries of the generator's tables that it was computed with

    @classmethod
    def of(cls, type_name: str, values: Sequence[Any]) -> Self:
        dtype = DTYPES.get(type_name, np.dtype(np.int64))
        filled = [dtype.type() if value is None else value for value in values]
        return cls(type_name, np.array(filled, dtype), np.array([value is not None for value in values], bool))

    @property
    def ends(self) -> tuple[Array, Array]:
        return (self.bounds.low, self.bounds.high) if self.bounds else (self.values, self.values)

    def take(self, rows: Array) -> Self:
        bounds = self.bounds and replace(self.bounds, low=self.bounds.low[rows], high=self.bounds.high[rows])
        return replace(self, values=self.values[rows], valid=self.valid[rows], bounds=bounds)

    def ranks(self) -> Array:
        """Integers that sort as the values do, then NaN, then null. The two zeros are equal."""
        distinct, ranks = np.unique(self.values, return_inverse=True, equal_nan=True)
        return np.where(self.valid, ranks, len(distinct))

    def to_list(self) -> list[Any]:
        return [value if valid else None for value, valid in zip(self.values.tolist(), self.valid, strict=True)]

    def show(self, row: int) -> str:
        if not self.valid[row]:
            return "null"
        if self.bounds:
            return f"{self.bounds.low[row].item()!r} to {self.bounds.high[row].item()!r}"
        return repr(self.values[row].item())


@dataclass(frozen=True)
class Frame:
    """A whole stream."""

    columns: dict[str, Column]
    positions: Array  # what row() gives

    @classmethod
    def of(cls, columns: dict[str, Column]) -> Self:
        return cls(columns, np.arange(len(next(iter(columns.values())).valid)))

    @property
    def rows(self) -> int:
        return len(self.positions)

    def take(self, rows: Array) -> Self:
        return type(self)({name: column.take(rows) for name, column in self.columns.items()}, self.positions[rows])
