"""Random flowsort steps, with their oracle."""

from collections.abc import Sequence
from random import Random

import numpy as np

from properties.aggregates import Groups
from properties.columns import Array, Column, Frame
from properties.expressions import KINDS, Expression, Scope
from properties.reductions import KEYS, draw_key
from properties.step import Step, element, fresh_names


def _ranks(column: Column, direction: str) -> Array:
    """Nulls come last either way."""
    ranks = column.ranks()
    return np.where(column.valid, -ranks, 1) if direction == "desc" else ranks


def _spell(key: Expression) -> str:
    """A bare literal would be refused, as a mistake."""
    return key.text if key.names else f"coalesce({key.text}, {key.text})"


def sort_step(random: Random, frame: Frame, _entries: Sequence[str]) -> Step:
    scope = Scope(random, frame)
    by = [draw_key(scope, entry) for entry in random.choices(KEYS, k=random.choice([0, 0, 1, 1, 2]))]
    keys = [
        (scope.draw(KINDS["any"], [0, 0, 1, 2]), random.choice(["", "asc", "desc", "desc"]))
        for _ in range(random.choice([1, 1, 2, 4]))
    ]
    runs, limit = bool(by) and random.random() < 0.5, random.choice([None, None, None, 1, 5, 300])
    groups = Groups.by([key.compute(frame) for key in by], frame.rows)
    numbers = (groups.runs() if runs else groups).numbers
    order = np.lexsort([*(_ranks(key.compute(frame), direction) for key, direction in reversed(keys)), numbers])
    if limit:
        order = order[np.arange(frame.rows) - np.searchsorted(numbers[order], numbers[order]) < limit]
    else:
        order = order[np.argsort(np.argsort(numbers, kind="stable"))]

    expr = ", ".join(f"{_spell(key)} {direction}".strip() for key, direction in keys)
    names = dict(zip(fresh_names(frame, "k"), (key.text for key in by), strict=False))
    operator = f'flowsort runs={runs} expr="{expr}"' + (f" limit={limit}" if limit else "")
    return Step(element(operator, by=names, params=scope.parameters_in(expr, *names.values())), frame.take(order))
