"""The oracle's exact operations. What a null row holds is arbitrary, so each must take any value."""

import decimal
import functools
import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from properties.columns import DTYPES, FLOATS, INTEGERS, Array, Column
from properties.conversions import arithmetic_type, cast, common_type, float_type, for_each_string
from properties.values import DAY, SECOND

Oracle = Callable[..., Column]


def strict(type_name: str, values: Any, *arguments: Column) -> Column:
    """A result that is null where any argument is."""
    valid = np.logical_and.reduce([argument.valid for argument in arguments])
    return Column(type_name, np.asarray(values).astype(DTYPES[type_name]), valid)


def _null_where(column: Column, condition: Any) -> Column:
    return replace(column, valid=column.valid & ~np.asarray(condition))


def arithmetic(function: Callable[..., Any], choose_type: Callable[..., str] = arithmetic_type) -> Oracle:
    """NumPy's conversions wrap, as those of arithmetic do."""

    def oracle(*arguments: Column) -> Column:
        type_name = choose_type(arguments)
        values = function(*(argument.values.astype(DTYPES[type_name]) for argument in arguments))
        return strict(type_name, values, *arguments)

    return oracle


def floating(function: Callable[..., Any]) -> Oracle:
    return arithmetic(function, float_type)


def bitwise(function: Callable[..., Any]) -> Oracle:
    return arithmetic(function, lambda sides: "bool" if common_type(sides) == "bool" else arithmetic_type(sides))


def division(function: Callable[..., Any]) -> Oracle:
    return lambda a, b: _null_where(arithmetic(function)(a, b), (b.values == 0) & (b.type not in FLOATS))


def rounding(function: Callable[[Array], Any]) -> Oracle:
    return arithmetic(lambda values: function(values) if values.dtype.kind == "f" else values)


def round_half_away(values: Array) -> Any:
    whole = np.trunc(values)
    return np.where(np.abs(values - whole) >= 0.5, whole + np.sign(values), whole)


def round_to_digits(column: Column, digits: Column) -> Column:
    """In exact decimals. Integers then wrap, and an f32 is rounded by way of an f64."""
    context = decimal.Context(400, decimal.ROUND_HALF_UP)

    def round_one(x: Any, places: int) -> Any:
        return context.quantize(decimal.Decimal(x), decimal.Decimal(f"1e{-places}")) if math.isfinite(x) else x

    def round_all(values: Array) -> Any:
        exact = list(map(round_one, values.tolist(), digits.values.tolist()))
        if values.dtype.kind == "f":
            return np.array(exact, np.float64)
        return np.array([int(each) % 2**64 for each in exact], np.uint64)

    return arithmetic(round_all)(column)


def shift_left(values: Array, counts: Array) -> Any:
    return np.where((counts >= 0) & (counts < 64), values << (counts & 63), 0)


def shift_right(values: Array, counts: Array) -> Any:
    return np.where((counts >= 0) & (counts < 64), values >> (counts & 63), values >> 63 >> 1)


def integer_power(base: Column, exponent: Column) -> Column:
    def power(bases: Array, exponents: Array) -> Any:
        truncated = np.where(np.abs(bases) == 1, bases ** (exponents & 1), 0)
        return np.where(exponents < 0, truncated, bases ** np.maximum(exponents, 0))

    result = arithmetic(power)(base, exponent)
    return _null_where(result, (base.values == 0) & (exponent.values < 0) & (result.type == "i64"))


def comparison(function: Callable[..., Any]) -> Oracle:
    def oracle(a: Column, b: Column) -> Column:
        # NumPy compares an i64 with a u64 exactly.
        if not {a.type, b.type} <= {"bool", *INTEGERS}:
            a, b = _unify(a, b)
        return strict("bool", function(a.values, b.values), a, b)

    return oracle


def is_true(column: Column) -> Array:
    return np.asarray(column.valid & column.values.astype(bool))


def negate(a: Column) -> Column:
    return strict("bool", np.logical_not(a.values), a)


def either(a: Column, b: Column) -> Column:
    values = is_true(a) | is_true(b)
    return Column("bool", values, values | (a.valid & b.valid))


def both(a: Column, b: Column) -> Column:
    return negate(either(negate(a), negate(b)))


def is_among(value: Column, *choices: Column) -> Column:
    return functools.reduce(either, (comparison(np.equal)(value, choice) for choice in choices))


def is_between(low: Column, value: Column, high: Column) -> Column:
    return both(comparison(np.less_equal)(low, value), comparison(np.less)(value, high))


def is_null(a: Column) -> Column:
    return Column("bool", ~a.valid, np.ones_like(a.valid))


def _unify(*arguments: Column) -> list[Column]:
    return [cast(argument, common_type(arguments)) for argument in arguments]


def _select(condition: Array, a: Column, b: Column) -> Column:
    return Column(a.type, np.where(condition, a.values, b.values), np.where(condition, a.valid, b.valid))


def choose(condition: Column, a: Column, b: Column) -> Column:
    return _select(is_true(condition), *_unify(a, b))


def coalesce(*arguments: Column) -> Column:
    return functools.reduce(lambda a, b: _select(a.valid, a, b), _unify(*arguments))


def _is_nan(column: Column) -> Array:
    return np.isnan(column.values) if column.type in FLOATS else np.zeros_like(column.valid)


def _ranks_below(a: Column, b: Column) -> Array:
    return np.asarray((a.values < b.values) | (_is_nan(b) & ~_is_nan(a)))


def _replace_where(condition: Array, kept: Column, other: Column) -> Column:
    return replace(_select(condition, other, kept), valid=kept.valid & other.valid)


def least(*arguments: Column) -> Column:
    return functools.reduce(lambda a, b: _replace_where(_ranks_below(b, a), a, b), _unify(*arguments))


def greatest(*arguments: Column) -> Column:
    return functools.reduce(lambda a, b: _replace_where(_ranks_below(a, b), a, b), _unify(*arguments))


def clamp(*arguments: Column) -> Column:
    value, low, high = _unify(*arguments)
    raised = greatest(value, low)
    return _replace_where(_is_nan(raised), least(raised, high), raised)


def time_arithmetic(function: Callable[..., Any], type_name: str) -> Oracle:
    def oracle(*arguments: Column) -> Column:
        sides = [cast(side, "timestamp") for side in arguments]
        return strict(type_name, function(*(side.values for side in sides)), *sides)

    return oracle


def time_bucket(width: Column, time: Column) -> Column:
    def round_down(widths: Array, times: Array) -> Any:
        return times - times % widths

    oracle = time_arithmetic(round_down, "timestamp") if time.type == "timestamp" else arithmetic(round_down)
    return _null_where(oracle(width, time), width.values <= 0)


def date_part(part: str) -> Oracle:
    def oracle(time: Column) -> Column:
        days = (time.values // DAY).astype("datetime64[D]")
        months = days.astype("datetime64[M]")
        parts = {
            "year": months.astype(np.int64) // 12 + 1970,
            "month": months.astype(np.int64) % 12 + 1,
            "day": (days - months).astype(np.int64) + 1,
            "weekday": (days - np.datetime64("2024-01-01")).astype(np.int64) % 7 + 1,
        }
        return strict("i64", parts[part], time)

    return oracle


def clock_part(seconds: int, count: int) -> Oracle:
    return lambda time: strict("i64", time.values // (seconds * SECOND) % count, time)


def change_case(change: Callable[[str], str]) -> Oracle:
    def convert(text: str) -> str:
        return "".join(change(letter) if len(change(letter)) == 1 else letter for letter in text)

    return lambda text: for_each_string(text, "string", convert)


def search(function: Callable[..., Any]) -> Oracle:
    return lambda text, part: strict("bool", function(text.values, part.values), text, part)


def _splitmix64(seeds: Array, numbers: Any) -> Array:
    """Output `numbers`, from 1, of the generator of Steele, Lea and Flood."""
    state = seeds.astype(np.uint64) + np.asarray(numbers).astype(np.uint64) * 0x9E3779B97F4A7C15
    state = (state ^ state >> 30) * 0xBF58476D1CE4E5B9
    state = (state ^ state >> 27) * 0x94D049BB133111EB
    return np.asarray(state ^ state >> 31)


def uniform(seed: Column, row: Column) -> Column:
    return strict("f64", (_splitmix64(_splitmix64(seed.values, [1]), row.values + 1) >> 11) / 2**53, seed)
