"""Random flowmap and flowfilter steps, with their oracle."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from random import Random

import numpy as np

from properties.columns import Array, Frame
from properties.expressions import KINDS, Scope
from properties.functions import FUNCTIONS
from properties.scalars import is_true
from properties.step import Origin, Step, element, fresh_names

_FUNCTIONS = {function.name: function for function in FUNCTIONS}
ENTRIES = list(_FUNCTIONS)


def map_step(random: Random, frame: Frame, entries: Sequence[str]) -> Step:
    scope = Scope(random, frame)
    names = fresh_names(frame, "m")
    replaceable = random.sample(list(frame.columns), len(frame.columns) // 4)
    origins = {}
    for entry in [*[None] * random.randint(3, 6), *entries]:
        if entry:
            call = functools.partial(scope.call, _FUNCTIONS[entry], random.choice([1, 2]), may_be_inexact=True)
            expression = scope.lively(call, insist=True)
        else:
            expression = scope.draw(KINDS["any"], [0, 1, 2, 3, 3, 4], random.random() < 0.5)
        name = replaceable.pop() if replaceable and random.random() < 0.25 else next(names)
        origins[name] = Origin(expression.text, scope.explain(expression))
        scope.define(name, expression)
    kept = []
    if random.random() < 0.4:
        kept = [name for name in scope.frame.columns if name in origins or random.random() < 0.6]
        random.shuffle(kept)
    items = {name: origin.text for name, origin in origins.items()}
    parameters = scope.parameters_in(*items.values())
    text = element("flowmap", expr=items, params=parameters, keep={name: name for name in kept})
    output = replace(frame, columns={name: scope.frame.columns[name] for name in kept or scope.frame.columns})
    return Step(text, output, origins, has_fuse=True)


def filter_of(text: str, frame: Frame, kept: Array, parameters: dict[str, str] | None = None) -> Step:
    return Step(element("flowfilter", expr={text: text}, params=parameters or {}), frame.take(kept), has_fuse=True)


def filter_step(random: Random, frame: Frame, _entries: Sequence[str]) -> Step:
    scope = Scope(random, frame)
    candidates = [scope.draw(["bool"], [1, 2, 3]) for _ in range(3)]
    condition = min(candidates, key=lambda each: abs(is_true(each.sample).sum() - 0.6 * len(each.sample.valid)))
    text, kept = condition.text, is_true(condition.compute(frame))
    if random.random() < 0.4:
        # Long runs of dropped rows empty whole batches.
        run, dropped = random.randint(1, int(frame.positions.max(initial=0)) // 3 + 1), random.randrange(3)
        text = f"row() // {run} % 3 != {dropped} and {condition.operand}"
        kept &= frame.positions // run % 3 != dropped
    return filter_of(text, frame, kept, scope.parameters_in(text))


def emptying_step(random: Random, frame: Frame, _entries: Sequence[str]) -> Step:
    """The builder can tell that some of these keep nothing, and only a kernel can for the others."""
    text = random.choice(["false", "null", "row() < 0", "rand(1) == rand(2)", "row() * row() % 4 == 2"])
    return filter_of(text, frame, np.zeros(frame.rows, bool))
