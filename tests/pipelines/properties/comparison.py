"""Compares what pipelines gave with the oracle and with each other. Each function gives the lines of a report."""

from collections.abc import Callable

import numpy as np

from properties.columns import FLOATS, Array, Column
from properties.step import Step
from tables import Table

_ROWS_SHOWN = 3


def _column(table: Table, name: str) -> Column:
    return Column.of(table.types[name], table[name])


def _are_identical(a: Column, b: Column) -> Array:
    same = a.values == b.values
    if a.type in FLOATS:
        same = (same & (np.signbit(a.values) == np.signbit(b.values))) | (np.isnan(a.values) & np.isnan(b.values))
    return np.asarray((a.valid == b.valid) & (same | ~a.valid))


def _are_right(actual: Column, expected: Column) -> Array:
    if not expected.bounds:
        return _are_identical(actual, expected)
    low, high = expected.ends
    inside = (low <= actual.values) & (actual.values <= high)
    inside |= np.isnan(actual.values) & (np.isnan(low) | expected.bounds.allows_anything)
    return np.asarray((actual.valid == expected.valid) & (inside | ~actual.valid))


def _title(step: Step, name: str) -> str:
    return f"{name} = {step.origins[name].text}" if name in step.origins else name


def _report(step: Step, name: str, are_right: Array, describe: Callable[[int], str]) -> list[str]:
    wrong = np.flatnonzero(~are_right).tolist()
    lines = [f"{_title(step, name)}: {len(wrong)} of {len(are_right)} rows are wrong"] if wrong else []
    for row in wrong[:_ROWS_SHOWN]:
        inputs = step.origins[name].explain(row) if name in step.origins else ""
        lines.append(f"    row {row} is {describe(row)}" + (f", from {inputs}" if inputs else ""))
    return lines


def _against_column(table: Table, step: Step, name: str) -> list[str]:
    actual, expected = _column(table, name), step.output.columns[name]
    if actual.type != expected.type:
        return [f"{_title(step, name)}: the type is {actual.type}, expected {expected.type}"]
    are_right = _are_right(actual, expected)
    return _report(step, name, are_right, lambda row: f"{actual.show(row)}, expected {expected.show(row)}")


def against_oracle(table: Table, step: Step) -> list[str]:
    """Columns come in the order in which they were computed, so the first wrong one had the right inputs."""
    expected = step.output
    if list(table) != list(expected.columns):
        return [f"the columns are {list(table)}, expected {list(expected.columns)}"]
    if (rows := len(table.rows())) != expected.rows:
        return [f"there are {rows} rows, expected {expected.rows}", *_first_difference(table, step)]
    names = [*(name for name in table if name not in step.origins), *(name for name in step.origins if name in table)]
    return [line for name in names for line in _against_column(table, step, name)]


def _first_difference(table: Table, step: Step) -> list[str]:
    actual = {name: _column(table, name) for name in table}
    shared = np.arange(min(len(table.rows()), step.output.rows))
    agree = [_are_right(actual[name].take(shared), step.output.columns[name].take(shared)) for name in actual]
    row = int(np.append(np.all(agree, axis=0), False).argmin())
    return [
        f"    row {row} {verb} " + ", ".join(f"{name} = {column.show(row)}" for name, column in columns.items())
        for verb, columns in [("is", actual), ("should be", step.output.columns)]
        if row < len(next(iter(columns.values())).valid)
    ]


def _between_columns(a: Column, b: Column, step: Step, name: str, is_one_device: bool) -> list[str]:
    bounds = step.output.columns[name].bounds
    agree = _are_identical(a, b)
    if bounds and not (is_one_device and bounds.is_repeatable):
        with np.errstate(all="ignore"):
            agree |= (np.abs(a.values - b.values) <= bounds.high - bounds.low) | bounds.allows_anything
    return _report(step, name, agree, lambda row: f"{a.show(row)} in one and {b.show(row)} in the other")


def between_runs(a: Table, b: Table, step: Step, is_one_device: bool) -> list[str]:
    """For tables that the oracle has accepted, so that only their inexact columns can differ."""
    names = [name for name, column in step.output.columns.items() if column.bounds]
    pairs = {name: (_column(a, name), _column(b, name)) for name in names}
    return [line for name, pair in pairs.items() for line in _between_columns(*pair, step, name, is_one_device)]
