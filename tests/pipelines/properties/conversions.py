"""The oracle's types: which one an operation works in, and casts."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from properties.columns import DTYPES, FLOATS, Column

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*(e[-+]?\d+)?|nan|inf)", re.IGNORECASE)
_TIME = re.compile(r"(\d{4}-\d\d-\d\d(?:[T ][\d:.]+)?)(?:\+(\d\d):00)?")


def arithmetic_type(columns: Sequence[Column]) -> str:
    types = {column.type for column in columns}
    if "f32" in types and all(column.is_weak for column in columns if column.type == "f64"):
        return "f32"
    return "f64" if "f64" in types else "u64" if "u64" in types else "i64"


def float_type(columns: Sequence[Column]) -> str:
    return "f32" if arithmetic_type(columns) == "f32" else "f64"


def common_type(columns: Sequence[Column]) -> str:
    """For a result that is one of the arguments."""
    types = {column.type for column in columns} - {"null"}
    if len(types) == 1:
        return types.pop()
    return "timestamp" if "timestamp" in types else arithmetic_type(columns)


def for_each_string(column: Column, type_name: str, function: Callable[[str], Any]) -> Column:
    distinct, codes = np.unique(column.values, return_inverse=True)
    result = Column.of(type_name, [function(text) for text in distinct.tolist()]).take(codes)
    return replace(result, valid=result.valid & column.valid)


def _read_time(text: str) -> int | None:
    if not (match := _TIME.fullmatch(text)):
        return None
    try:
        return int(np.array(match[1], "datetime64[ns]").astype(np.int64)) - int(match[2] or 0) * 3600 * 10**9
    except ValueError:
        return None


def _read(text: str, type_name: str) -> Any:
    if type_name == "timestamp":
        return _read_time(text.upper())
    if type_name == "bool":
        return {"true": True, "false": False, "1": True, "0": False}.get(text.lower())
    if not _NUMBER.fullmatch(text):
        return None
    if type_name in FLOATS:
        return float(text)
    limits = np.iinfo(DTYPES[type_name])
    number = Fraction(text) if np.isfinite(float(text)) else float(text)
    return None if text.lower().endswith("nan") else int(min(max(number, limits.min), limits.max))


def cast(column: Column, type_name: str) -> Column:
    values, dtype = column.values, DTYPES[type_name]
    if column.type == type_name:
        return Column(type_name, values, column.valid)
    if column.type == "string":
        return for_each_string(column, type_name, lambda text: _read(text.strip(" "), type_name))
    if type_name in ("bool", *FLOATS) or column.type in ("bool", "null"):
        return Column(type_name, values.astype(dtype), column.valid)
    limits = np.iinfo(dtype)
    # The greatest i64 is no float, but the number after it is.
    inside = np.where((values > limits.min) & (values < limits.max + 1), values, 0).astype(dtype)
    inside[values <= limits.min] = limits.min
    inside[values >= limits.max + 1] = limits.max
    return Column(type_name, inside, column.valid & ~np.isnan(values))
