"""Random flowscan, flowrolling and flowrecur steps, with their oracle."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import Any

import numpy as np

from properties.aggregates import FOLDS, Aggregate, Groups
from properties.columns import TYPES, Array, Column, Frame
from properties.expressions import KINDS, Scope
from properties.reductions import KEYS, draw_aggregate, draw_key
from properties.step import Step, element, fresh_names

# The oracle lists the rows of every row's window, so together these must be few enough.
_MOST_MEMBERS = 400_000


@dataclass(frozen=True)
class _Lineup:
    """The rows, with those of each group together and in order."""

    by: Mapping[str, str]
    runs: bool
    order: Array
    earlier: Array  # for each of `order`, how many rows of its group come before it


def _line_up(scope: Scope, span: int | None = None) -> _Lineup:
    """With a `span`, no group has more rows than that."""
    random, frame = scope.random, scope.frame
    keys = [draw_key(scope, entry) for entry in random.choices(KEYS, k=random.choice([0, 1, 1, 2]))]
    columns = {key.text: key.compute(frame) for key in keys}
    if span and frame.rows > span:
        columns[f"row() // {span}"] = Column("i64", frame.positions // span, np.ones(frame.rows, bool))
    groups = Groups.by(list(columns.values()), frame.rows)
    runs = bool(columns) and random.random() < 0.5
    numbers = (groups.runs() if runs else groups).numbers
    order = np.argsort(numbers, kind="stable")
    earlier = np.arange(frame.rows) - np.searchsorted(numbers[order], numbers[order])
    return _Lineup(dict(zip(fresh_names(frame, "k"), columns, strict=False)), runs, order, earlier)


def _step(operator: str, scope: Scope, lineup: _Lineup, added: Mapping[str, Column], **lists: dict[str, str]) -> Step:
    texts = [text for items in (lineup.by, *lists.values()) for text in items.values()]
    text = element(f"{operator} runs={lineup.runs}", by=lineup.by, **lists, params=scope.parameters_in(*texts))
    return Step(text, replace(scope.frame, columns={**scope.frame.columns, **added}))


def _over(aggregate: Aggregate, members: Array) -> Aggregate:
    def oracle(windows: Groups, *arguments: Column) -> Column:
        result = aggregate.oracle(windows, *(argument.take(members) for argument in arguments))
        if not (result.bounds and result.type == "f64" and arguments[0].type == "f32"):
            return result
        low, high = (end.astype(np.float32) for end in result.ends)
        bounds = replace(result.bounds, low=low, high=high)
        return replace(result, type="f32", values=result.values.astype(np.float32), bounds=bounds)

    return replace(aggregate, oracle=oracle)


def _aggregates(scope: Scope, lineup: _Lineup, sizes: Array) -> tuple[dict[str, str], dict[str, Column]]:
    """`sizes` has, for each row of the lineup, how many rows its window holds."""
    places = np.repeat(np.arange(len(sizes)), sizes)
    members = lineup.order[places + 1 + np.arange(len(places)) - np.cumsum(sizes)[places]]
    windows = Groups(lineup.order[places], len(sizes))
    items, columns = {}, {}
    for aggregate, name in zip(scope.random.choices(FOLDS, k=4), fresh_names(scope.frame, "o"), strict=False):
        origin, columns[name] = draw_aggregate(scope, windows, _over(aggregate, members), insist=False)
        items[name] = origin.text
    return items, columns


def scan_step(random: Random, frame: Frame, _entries: Sequence[str]) -> Step:
    """test_scan.py has ema."""
    scope = Scope(random, frame)
    lineup = _line_up(scope, span=2 * _MOST_MEMBERS // (frame.rows + 1))
    items, columns = _aggregates(scope, lineup, lineup.earlier + 1)
    name, distance = next(fresh_names(frame, "lag")), random.choice([0, 1, 1, 2, 37])
    argument = scope.draw(KINDS["any"], [0, 1])
    places = np.argsort(lineup.order)
    lagged = argument.compute(frame).take(lineup.order[np.maximum(places - distance, 0)])
    items[name] = f"lag({argument.text}, {distance})"
    columns[name] = replace(lagged, valid=lagged.valid & (lineup.earlier[places] >= distance), is_weak=False)
    return _step("flowscan", scope, lineup, columns, expr=items)


def rolling_step(random: Random, frame: Frame, _entries: Sequence[str]) -> Step:
    scope = Scope(random, frame)
    lineup = _line_up(scope)
    size = min(random.choice([1, 2, 3, 10, 33, 300]), max(2, _MOST_MEMBERS // (frame.rows + 1)))
    least = min(random.choice([1, 1, 2, 5]), size)
    operator = f"flowrolling size={size} min-rows={least}"
    sizes = np.minimum(lineup.earlier + 1, size)
    if random.random() < 0.5 and (np.diff(frame.positions) >= 0).all():
        operator += ' time="row() // 2 - 40"'
        # Each group's times are moved clear of the one before.
        times = frame.positions[lineup.order] // 2 + np.cumsum(lineup.earlier == 0) * 2**40
        sizes = np.arange(frame.rows) + 1 - np.searchsorted(times, times - size, "right")
    items, columns = _aggregates(scope, lineup, sizes)
    is_enough = sizes[np.argsort(lineup.order)] >= least
    columns = {name: replace(column, valid=column.valid & is_enough) for name, column in columns.items()}
    return _step(operator, scope, lineup, columns, expr=items)


def recur_step(random: Random, frame: Frame, _entries: Sequence[str]) -> Step:
    """An affine state of wrapping integers, one that holds a value of any type, and at times one that is not affine."""
    scope = Scope(random, frame)
    lineup = _line_up(scope)
    kinds = [["bool"], ["i64"], ["i64"], [name for name in TYPES if name != "string"]]
    restarts, factor, term, value = drawn = [scope.draw(kind, [0, 1, 2]) for kind in kinds]
    line, held, mixed = (next(fresh_names(frame, prefix)) for prefix in ("line", "held", "mixed"))
    init = {line: "1", held: value.text, mixed: "5"}
    expr = {
        line: f"if({restarts.text}, 0, {line} * {factor.operand}) + {term.operand}",
        held: f"coalesce({value.text}, {held})",
        mixed: f"({mixed} >> 1) ^ coalesce({line}, 3)",
    }
    inputs = [expression.compute(frame) for expression in drawn]
    rows = list(zip(*(column.to_list() for column in inputs), strict=True))
    results: list[Any] = [None] * frame.rows
    for row, earlier in zip(lineup.order.tolist(), lineup.earlier.tolist(), strict=True):
        if not earlier:
            states: tuple[Any, Any, int] = (1, None, 5)
        results[row] = states = _recur(*states, *rows[row])
    types = {line: "i64", held: inputs[-1].type, mixed: "i64"}
    columns = {name: Column.of(types[name], [each[n] for each in results]) for n, name in enumerate(types)}
    if random.random() < 0.6:
        del init[mixed], expr[mixed], columns[mixed]
    return _step("flowrecur", scope, lineup, columns, init=init, expr=expr)


def _recur(line: Any, held: Any, mixed: int, restarts: Any, factor: Any, term: Any, value: Any) -> tuple[Any, Any, int]:
    kept = 0 if restarts else None if None in (line, factor) else line * factor
    line = None if None in (kept, term) else (kept + term + 2**63) % 2**64 - 2**63
    return line, held if value is None else value, mixed >> 1 ^ (3 if line is None else line)
