"""Random well-typed expressions, each with the means to compute its value."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from random import Random
from typing import Any

import numpy as np

from properties.columns import FLOATS, INTEGERS, NUMBERS, TYPES, Column, Frame
from properties.conversions import cast
from properties.functions import CASTS, FUNCTIONS, Accuracy, Function
from properties.maths import apply_monotone
from properties.values import DAY, SECOND, literal_type, random_value, spell, spell_as

# Floats come twice or more where they would otherwise be lost among the eight integers.
KINDS: dict[str, Sequence[str]] = {
    **{name: (name,) for name in TYPES},
    "integer": ("bool", *INTEGERS),
    "float": FLOATS,
    "number": (*NUMBERS, *FLOATS * 3),
    "any": (*TYPES, *FLOATS, "string", "string", "timestamp"),
}
# Beside these, `same` is a type that can be compared with the `any` before it, and `Scope._argument` has a few more.

_SAMPLE_ROWS = 128
_INTEGER_FUNCTIONS = [each for each in FUNCTIONS if each.result in ("number", "integer", "same", "bool", *INTEGERS)]


@dataclass(frozen=True)
class Expression:
    text: str
    compute: Callable[[Frame], Column]
    sample: Column  # its value in a few rows, which is enough to tell its type and whether it is dull
    names: frozenset[str] = frozenset()  # the columns that it reads, and row()
    needs_brackets: bool = False

    @property
    def operand(self) -> str:
        return f"({self.text})" if self.needs_brackets else self.text

    @property
    def variety(self) -> int:
        return len(np.unique(self.sample.values[self.sample.valid]))


@dataclass
class Scope:
    """Makes expressions over the columns of a frame."""

    random: Random
    frame: Frame
    parameters: dict[str, str] = field(default_factory=dict)
    has_positions: bool = True

    def __post_init__(self) -> None:
        self._sample_rows = np.linspace(0, self.frame.rows - 1, min(self.frame.rows, _SAMPLE_ROWS)).astype(int)
        self._sample = self.frame.take(self._sample_rows)
        self._made: list[Expression] = []
        # The builder's rewrites and ranges need certain operations on top of each other, which an even mix seldom has.
        self._functions = self.random.choice([FUNCTIONS, _INTEGER_FUNCTIONS, self.random.sample(FUNCTIONS, 20)])

    def define(self, name: str, expression: Expression) -> Column:
        """Adds a column to the frame, or replaces one."""
        column = replace(expression.compute(self.frame), is_weak=False)
        self.frame = replace(self.frame, columns={**self.frame.columns, name: column})
        self._sample.columns[name] = column.take(self._sample_rows)
        self._made = [made for made in self._made if name not in made.names]
        return column

    def explain(self, *expressions: Expression) -> Callable[[int], str]:
        """What the expressions read in a row."""
        columns = {**self.frame.columns, "row()": _positions(self.frame)}
        names = sorted({name for expression in expressions for name in expression.names})
        return lambda row: ", ".join(f"{name}:{columns[name].type} = {columns[name].show(row)}" for name in names)

    def parameters_in(self, *texts: str) -> dict[str, str]:
        """Leaves out those of expressions that were thrown away."""
        words = set(re.findall(r"\w+", " ".join(texts)))
        return {name: value for name, value in self.parameters.items() if name in words}

    def lively(self, make: Callable[[], Expression], insist: bool = False) -> Expression:
        """Most random expressions are null or constant, and would hide a fault in their parts."""
        expression = make()
        for _ in range(30 if insist else self.random.choice([0, 6, 6, 6, 6, 6])):
            if expression.variety >= min(self._sample.rows, 2):
                break
            expression = max(expression, make(), key=lambda each: each.variety)
        return expression

    def draw(
        self, types: Sequence[str], depths: Sequence[int], may_be_inexact: bool = False, insist: bool = False
    ) -> Expression:
        return self.lively(lambda: self._expression(types, self.random.choice(depths), may_be_inexact), insist)

    def _expression(self, types: Sequence[str], depth: int, may_be_inexact: bool) -> Expression:
        functions = [each for each in self._functions if self._may_call(each, types, may_be_inexact)]
        for _ in range(3 if depth > 0 and functions else 0):
            expression = self.call(self.random.choice(functions), depth, may_be_inexact, types)
            if expression.sample.type in types:
                return expression
        return self._leaf(types, may_be_inexact)

    def call(
        self, function: Function, depth: int, may_be_inexact: bool, types: Sequence[str] = KINDS["any"]
    ) -> Expression:
        may_be_inexact &= function.accuracy == Accuracy.MONOTONE
        kinds = {**KINDS, "any": types if function.result == "same" else KINDS["any"]}
        arguments = []
        for kind in function.arguments:
            if kind in kinds:
                argument = self._expression(kinds[kind], self.random.randrange(depth), may_be_inexact)
            else:
                argument = self._argument(kind)
            if kind == "any":
                kinds["same"] = self._comparable(argument.sample.type)
            arguments.append(argument)
        expression = _apply(function, arguments)
        self._made.append(expression)
        return expression

    def column(self, name: str) -> Expression:
        return Expression(name, lambda frame: frame.columns[name], self._sample.columns[name], frozenset([name]))

    def _comparable(self, type_name: str) -> Sequence[str]:
        return KINDS["number"] if type_name in NUMBERS and self.random.random() < 0.7 else [type_name]

    def _may_call(self, function: Function, types: Sequence[str], may_be_inexact: bool) -> bool:
        return (
            not set(types).isdisjoint(KINDS.get(function.result, TYPES))
            and (may_be_inexact or function.accuracy != Accuracy.INEXACT)
            and (self.has_positions or "row" not in function.arguments)
        )

    def _columns(self, types: Sequence[str], may_be_inexact: bool = False) -> list[Expression]:
        columns = [
            self.column(name) for name, column in self.frame.columns.items() for _ in range(types.count(column.type))
        ]
        return [column for column in columns if may_be_inexact or not column.sample.bounds]

    def _leaf(self, types: Sequence[str], may_be_inexact: bool) -> Expression:
        chance = self.random.random()
        # A repeat makes the builder share nodes, and tempts it to fold such things as x - x.
        repeats = [made for made in self._made[-6:] if made.sample.type in types and not made.sample.bounds]
        if repeats and chance < 0.08:
            return self.random.choice(repeats)
        if chance < 0.75 and (columns := self._columns(types, may_be_inexact)):
            return self.random.choice(columns)
        if chance < 0.75 and "string" not in types and (columns := self._columns(NUMBERS)):
            return _apply(CASTS[self.random.choice(types)], [self.random.choice(columns)])
        plain = [name for name in ("i64", "i64", "f64") if name in types]
        type_name = self.random.choice(plain if plain and self.random.random() < 0.7 else types)
        value = random_value(self.random, type_name, 0.3)
        if type_name == "f64" and self.random.random() < 0.3:
            value = self.random.choice([math.pi, 0.1, 0.5, 1.0, 2.0, -1.0, 0.0])
        return self._constant(value, type_name)

    def _constant(self, value: Any, type_name: str | None = None, may_be_parameter: bool = True) -> Expression:
        literal = Column.of(literal_type(value), [value])
        text = spell_as(type_name or literal.type, value)
        column = cast(literal, type_name) if type_name else literal
        is_weak = text == spell(value)
        if may_be_parameter and self.random.random() < 0.3:
            name = f"p{len(self.parameters)}"
            self.parameters[name] = text
            text, is_weak = name, True

        def compute(frame: Frame) -> Column:
            return replace(column.take(np.zeros(frame.rows, int)), is_weak=is_weak)

        return Expression(text, compute, compute(self._sample), needs_brackets=text.startswith("-"))

    def _argument(self, kind: str) -> Expression:
        """The kinds for which a type is not enough, since a literal there has rules or code of its own."""
        choose = self.random.choice
        match kind:
            case "row":
                return Expression("", _positions, _positions(self._sample), frozenset(["row()"]))
            case "null":
                return self._constant(None, may_be_parameter=False)
            case "negative":
                return self._constant(choose([-1, -2, -3, -40]), may_be_parameter=False)
            case "fraction":
                return self._constant(choose([0.1, 0.7, -1 / 3, math.pi]), may_be_parameter=False)
            case "digits":
                return self._constant(choose([-18, -3, -1, 0, 1, 2, 7, 15, 18]), may_be_parameter=False)
            case "divisor":
                return self._constant(choose([-7, -4, -1, 2, 3, 7, 10, 64, 1000, 2**32 + 1, 2**63 - 1]))
            case "part":
                return self._constant(choose(["", "a", "app", "b", "é", "本", "1", "'"]))
            case "exponent":
                types, values = KINDS["integer"], list[Any]([0, 1, 2, 3, 13, 64])
            case "width":
                types, values = INTEGERS, [1, 7, 1000, 60 * SECOND, 7 * DAY, 2**63 - 1]
            case "time_text":
                types, values = ["string"], ["1970-01-01", "2000-02-29 12:00:00", "2024-12-30T01:00:00+01:00"]
            case _:
                raise ValueError(f"no kind of argument is called {kind}")
        columns = self._columns(types)
        return choose(columns) if columns and self.random.random() < 0.5 else self._constant(choose(values))


def _positions(frame: Frame) -> Column:
    return Column("i64", frame.positions, np.ones(frame.rows, bool))


def _apply(function: Function, arguments: Sequence[Expression]) -> Expression:
    is_cast = function in CASTS.values()
    names = frozenset[str]().union(*(argument.names for argument in arguments))
    # No kernel computes a function of constants.
    uses = frozenset([function.name] if names else [])

    def combine(columns: Sequence[Column]) -> Column:
        return replace(
            apply_monotone(function.oracle, columns),
            is_weak=not is_cast and all(column.is_weak for column in columns),
            uses=uses.union(*(column.uses for column in columns)),
        )

    is_operator = not function.template.partition("(")[0].isidentifier()
    return Expression(
        function.template.format(*(argument.operand if is_operator else argument.text for argument in arguments)),
        lambda frame: combine([argument.compute(frame) for argument in arguments]),
        combine([argument.sample for argument in arguments]),
        names,
        needs_brackets=is_operator,
    )
