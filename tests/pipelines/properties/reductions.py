"""Random flowreduce steps, with their oracle."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from random import Random

import numpy as np

from properties.aggregates import AGGREGATES, Aggregate, Groups, choose_aggregates
from properties.columns import DTYPES, FLOATS, TYPES, Column, Frame
from properties.expressions import KINDS, Expression, Scope
from properties.step import Origin, Step, element, fresh_names

_AGGREGATES = {aggregate.name: aggregate for aggregate in AGGREGATES}
_TYPED_KEYS = {f"key of {type_name}": type_name for type_name in TYPES}
KEYS = [*_TYPED_KEYS, "key of many values"]
ENTRIES = list(_AGGREGATES)
KEYED_ENTRIES = [*KEYS, *_AGGREGATES]


def _scattered_key(frame: Frame) -> Expression:
    """Enough groups to outgrow the first tables, with a few rows far apart in each."""
    count = frame.rows // 4 + 1

    def compute(rows: Frame) -> Column:
        return Column("i64", rows.positions * 7919 % count, np.ones(rows.rows, bool))

    return Expression(f"row() * 7919 % {count}", compute, compute(frame), frozenset(["row()"]))


def draw_key(scope: Scope, entry: str) -> Expression:
    if entry not in _TYPED_KEYS:
        return _scattered_key(scope.frame)
    candidates = [scope.draw([_TYPED_KEYS[entry]], [0, 0, 2]) for _ in range(scope.random.choice([1, 3, 3]))]
    # Several keys of many values would leave every row alone in its group.
    return min(candidates, key=lambda each: (each.variety < 2, each.variety))


def draw_aggregate(scope: Scope, groups: Groups, aggregate: Aggregate, insist: bool) -> tuple[Origin, Column]:
    arguments = [
        scope.draw(KINDS[kind], [0, 0, 1, 2], aggregate.takes_inexact and index == 0, insist)
        for index, kind in enumerate(aggregate.arguments)
    ]
    result = aggregate.oracle(groups, *(argument.compute(scope.frame) for argument in arguments))
    text = aggregate.template.format(*(argument.text for argument in arguments))
    origin = Origin(text, _explain_group(groups, scope.explain(*arguments)))
    is_telling = all(argument.variety > 1 for argument in arguments) and not (
        result.bounds and result.bounds.allows_anything.all()
    )
    return origin, replace(result, is_weak=False, uses=frozenset([aggregate.name] if is_telling else []))


def _explain_group(groups: Groups, explain_row: Callable[[int], str]) -> Callable[[int], str]:
    def explain(group: int) -> str:
        rows = np.flatnonzero(groups.numbers == group)
        return f"{len(rows)} rows: " + "; ".join(map(explain_row, rows[:6].tolist()))

    return explain


def _key_of_each(groups: Groups, key: Column) -> Column:
    first = groups.pick(key, np.arange(len(key.valid)), key.valid)
    values = first.values + 0 if first.type in FLOATS else first.values  # the key of both zeros is 0.0
    return Column(first.type, values, first.valid)


def _reduce(
    random: Random,
    frame: Frame,
    key_entries: Sequence[str],
    entries: Sequence[str],
    operator: str = "flowreduce",
    leading: Mapping[str, Column] | None = None,
    runs: bool = False,
) -> Step:
    """`leading` has, for each row, the operator's own columns that come before the keys."""
    leading = leading or {}
    scope = Scope(random, frame)
    keys = [draw_key(scope, entry) for entry in key_entries]
    key_columns = [key.compute(frame) for key in keys]
    groups = Groups.by([*leading.values(), *key_columns], frame.rows)
    if runs:
        groups, operator = groups.runs(), f"{operator} runs=true"
    columns = {name: groups.pick(column, np.arange(frame.rows), column.valid) for name, column in leading.items()}
    origins = {}
    for name, entry, key, column in zip(fresh_names(frame, "k"), key_entries, keys, key_columns, strict=False):
        columns[name] = replace(_key_of_each(groups, column), uses=frozenset([entry] if key.variety > 1 else []))
        origins[name] = Origin(key.text, _explain_group(groups, scope.explain(key)))
    by = {name: origin.text for name, origin in origins.items()}

    aggregates = [_AGGREGATES[entry] for entry in entries if entry in _AGGREGATES]
    aggregates += choose_aggregates(random, random.choice([0 if keys else 1, 3, 6, 9]) - len(aggregates))
    names = fresh_names(frame, "a")
    for aggregate, name in zip(aggregates, names, strict=False):
        origins[name], columns[name] = draw_aggregate(scope, groups, aggregate, insist=aggregate.name in entries)
    if aggregates:
        # To a scope, a call of an aggregate is one more column, named by its text.
        calls = {origins[name].text: column for name, column in columns.items() if name in origins.keys() - by}
        outside = Scope(random, Frame.of(columns | calls), scope.parameters, has_positions=False)
        for _, name in zip(range(random.randint(0, 2)), names, strict=False):
            expression = outside.draw(KINDS["any"], [1, 2], may_be_inexact=True)
            origins[name] = Origin(expression.text, outside.explain(expression))
            columns[name] = outside.define(name, expression)
    items = {name: origin.text for name, origin in origins.items() if name not in by}
    parameters = scope.parameters_in(*by.values(), *items.values())
    return Step(element(operator, by=by, expr=items, params=parameters), Frame.of(columns), origins)


def reduce_step(random: Random, frame: Frame, entries: Sequence[str]) -> Step:
    return _reduce(random, frame, [], entries)


def keyed_reduce_step(random: Random, frame: Frame, entries: Sequence[str]) -> Step:
    keys = [entry for entry in entries if entry in KEYS] or random.choices(KEYS, k=random.choice([1, 1, 2, 3]))
    return _reduce(random, frame, random.sample(keys, len(keys)), entries)


def runs_step(random: Random, frame: Frame, _entries: Sequence[str]) -> Step:
    return _reduce(random, frame, random.choices(KEYS, k=random.choice([1, 1, 2])), (), runs=True)


def broadcast_step(random: Random, frame: Frame, _entries: Sequence[str]) -> Step:
    scope = Scope(random, frame)
    keys = [draw_key(scope, entry) for entry in random.choices(KEYS, k=random.randint(0, 2))]
    groups = Groups.by([key.compute(frame) for key in keys], frame.rows)
    runs = bool(keys) and random.random() < 0.4
    groups = groups.runs() if runs else groups
    columns, items = dict(frame.columns), {}
    for aggregate, name in zip(choose_aggregates(random, 4), fresh_names(frame, "b"), strict=False):
        origin, column = draw_aggregate(scope, groups, aggregate, insist=False)
        items[name], columns[name] = origin.text, column.take(groups.numbers)
    by = {name: key.text for name, key in zip(fresh_names(frame, "k"), keys, strict=False)}
    text = element("flowreduce", by=by, expr=items, params=scope.parameters_in(*by.values(), *items.values()))
    return Step(f"{text} broadcast=true runs={runs}", replace(frame, columns=columns))


def window_step(random: Random, frame: Frame, _entries: Sequence[str]) -> Step:
    """Tumbling or sliding windows, over rows or a time that never falls. test_window.py has disorder and sessions."""
    slide = random.randint(1, frame.rows // 2 + 1)
    size = random.choice([slide, slide, 2 * slide + 1, slide // 2 + 1])
    has_time = random.random() < 0.6 and bool((np.diff(frame.positions) >= 0).all())
    times = frame.positions - 40 if has_time else np.arange(frame.rows)
    starts = (times[:, None] // slide - np.arange(size // slide + 1)) * slide
    rows, copies = np.nonzero(starts + size > times[:, None])
    starts, valid = starts[rows, copies], np.ones(len(rows), bool)
    bounds = {"window_start": Column("i64", starts, valid), "window_end": Column("i64", starts + size, valid)}
    operator = f"flowwindow size={size} slide={slide}" + (' time="row() - 40"' if has_time else "")
    return _reduce(random, frame.take(rows), random.choices(KEYS, k=random.randint(0, 2)), (), operator, bounds)


def histogram_step(random: Random, frame: Frame, _entries: Sequence[str]) -> Step:
    """With a fixed range. test_histogram.py has those that come from the data, and broadcasts."""
    scope = Scope(random, frame)
    keys = [draw_key(scope, entry) for entry in random.choices(KEYS, k=random.randint(0, 2))]
    key_columns = [key.compute(frame) for key in keys]
    runs = bool(keys) and random.random() < 0.4
    groups = Groups.by(key_columns, frame.rows)
    groups = groups.runs() if runs else groups
    value = scope.draw(KINDS["number"], [0, 1, 2])
    x = value.compute(frame)
    edge_type = "f32" if x.type == "f32" else "f64"
    values = x.values.astype(DTYPES[edge_type])
    bins, limits = random.choice([1, 3, 10]), random.choice([(0, 1), (-7.5, 100), (-1e6, 1e9)])
    edges = np.tile(np.histogram_bin_edges(values[:0], bins, limits), (groups.count, 1))
    counts = [np.histogram(values[x.valid & (groups.numbers == n)], bins, limits)[0] for n in range(groups.count)]

    by, columns = {}, {}
    for name, key, column in zip(fresh_names(frame, "k"), keys, key_columns, strict=False):
        by[name] = key.text
        columns[name] = _key_of_each(groups, column).take(np.repeat(np.arange(groups.count), bins))
    valid = np.ones(groups.count * bins, bool)
    columns["lower"] = Column(edge_type, edges[:, :-1].ravel(), valid)
    columns["upper"] = Column(edge_type, edges[:, 1:].ravel(), valid)
    columns["count"] = Column("i64", np.array(counts, np.int64).ravel(), valid)
    operator = f"flowhistogram bins={bins} min={limits[0]} max={limits[1]} runs={runs}"
    text = element(operator, by=by, expr={"x": value.text}, params=scope.parameters_in(*by.values(), value.text))
    return Step(text, Frame.of(columns))
