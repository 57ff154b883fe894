"""Random sources: CSV files and sweeps."""

import math
from dataclasses import dataclass
from random import Random
from typing import Any

import numpy as np

from properties.columns import FLOATS, INTEGERS, TYPES, Column, Frame
from properties.step import Step, element
from properties.values import DAY, random_value, random_values, spell, spell_as
from tables import to_csv

FILE_NAME = "input.csv"


@dataclass(frozen=True)
class Source(Step):
    file: str | None = None


def _types(random: Random) -> list[str]:
    return ["bool", *FLOATS, "timestamp", "string", *random.sample(INTEGERS, 3), random.choice(TYPES), "i64"]


def file_source(random: Random, rows: int) -> Source:
    """Each pattern of columns with nulls is a kernel to compile, so those that come and go do so together."""
    stretch = random.choice([range(0), range(0), range(rows // 3), range(rows - rows // 3, rows)])
    types = {f"c{index}": type_name for index, type_name in enumerate(_types(random))}
    columns = {}
    for name, type_name in types.items():
        share = random.choices([0, 0.1, 0.5, 1], [6, 6, 1, 0.6])[0]
        nullable = stretch if stretch and random.random() < 0.5 else range(rows)
        values = enumerate(random_values(random, type_name, rows))
        columns[name] = [None if row in nullable and random.random() < share else value for row, value in values]
    text = f'flowfilesrc location={FILE_NAME} types="{", ".join(map(":".join, types.items()))}"'
    frame = Frame.of({name: Column.of(types[name], values) for name, values in columns.items()})
    return Source(text, frame, file=to_csv(columns, types))


def _list_axis(random: Random, type_name: str, length: int) -> tuple[str, Column]:
    values: list[Any] = [random_value(random, type_name, 0.3) for _ in range(length)]
    if length > 2 and random.random() < 0.4:
        values[random.randrange(length)] = None
    items = ", ".join("null" if value is None else spell_as(type_name, value) for value in values)
    return items if length == 1 else f"[{items}]", Column.of(type_name, values)


def _counted_axis(random: Random, length: int, type_name: str) -> tuple[str, Column]:
    valid = np.ones(length, bool)
    if type_name == "f64":
        ends = [random_value(random, "f64", 0) for _ in range(2)]
        text = f"linspace({spell(ends[0])}, {spell(ends[1])}, {length})"
        return text, Column("f64", np.linspace(ends[0], ends[1], length), valid)
    step = random.choice([1, 1, 1, 3, -1, -7, 2**32 + 1, DAY // 24])
    start = random.choice([0, 0, -length // 2, 2**31 - 5, random_value(random, "timestamp", 0)])
    text = f"range({spell_as(type_name, start)}, {spell_as(type_name, start + length * step)}, {spell(step)})"
    return text, Column(type_name, start + np.arange(length) * step, valid)


def sweep_source(random: Random, rows: int) -> Source:
    """It has at least `rows` rows, and fewer than twice as many unless that is none."""
    axes: list[tuple[str, Column]] = []
    size = 1
    for type_name in random.sample(_types(random), random.randint(0, 6)):
        length = random.choice([1, 2, 3, 5, 8])
        if size * length * 4 > rows:
            length = 1
        is_counted = type_name in ("i64", "f64", "timestamp") and random.random() < 0.5
        axes.append(_counted_axis(random, length, type_name) if is_counted else _list_axis(random, type_name, length))
        size *= length
    axes.append(_counted_axis(random, math.ceil(rows / size), random.choice(["i64", "i64", "f64", "timestamp"])))
    random.shuffle(axes)
    places = np.indices([len(column.valid) for _, column in axes])
    text = element("flowsweepsrc", axes={f"c{index}": text for index, (text, _) in enumerate(axes)})
    return Source(text, Frame.of({f"c{index}": axis[1].take(places[index].ravel()) for index, axis in enumerate(axes)}))
