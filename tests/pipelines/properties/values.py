"""Random values of each type, rich in the awkward ones, and their spelling as literals."""

import math
from random import Random
from typing import Any

import numpy as np

from properties.columns import DTYPES, FLOATS

SECOND = 10**9
DAY = 86400 * SECOND

_EDGES = [2**bits + offset for bits in (5, 6, 7, 8, 15, 16, 24, 31, 32, 53, 63) for offset in (-1, 0, 1)]
_WORDS = ["", " ", "a", "A", "ab", "app", "apple", "Apple", "b", "it's", "x, y", "Éclair", "ß", "ΣΟΦΊΑ", "日本語", "😀"]
_SPELLINGS = ["12", " -3 ", "2.75", "300", "1e3", "-0.5", "9007199254740993", "nan", "-inf", "12 kg", "true", "false"]
_TIMES = ["1969-12-31", "2024-02-29 13:05:09", "1970-01-01T01:00:00.5+01:00", "2023-02-29"]
_DAYS = ["1900-03-01", "1970-01-01", "2000-02-29", "2024-12-30", "2100-03-01"]


def _integer(random: Random, type_name: str, is_wild: bool) -> int:
    limits = np.iinfo(DTYPES[type_name])
    if not is_wild:
        return random.randint(max(limits.min, -9), random.choice([3, 12, 100]))
    edge = random.choice(_EDGES) * random.choice([1, -1])
    candidates = [limits.min, limits.min + 1, limits.max, 0, -1, edge, edge, random.randint(limits.min, limits.max)]
    return random.choice([value for value in candidates if limits.min <= value <= limits.max])


def _float(random: Random, type_name: str, is_wild: bool) -> float:
    limits = np.finfo(DTYPES[type_name])
    candidates: list[Any] = [random.randint(0, 20) / 2, random.random(), random.uniform(0, 12), random.uniform(0, 300)]
    if is_wild:
        anywhere = math.ldexp(random.uniform(0.5, 0.99), random.randint(limits.minexp - limits.nmant, limits.maxexp))
        below_a_tie = 0.5 - limits.eps / 4
        candidates = [0, 0, 1, math.nan, math.inf, random.choice(_EDGES), anywhere, below_a_tie]
        candidates += [limits.max, limits.smallest_normal, limits.smallest_subnormal]
    return float(DTYPES[type_name].type(random.choice(candidates))) * random.choice([1, 1, -1])


def _timestamp(random: Random, is_wild: bool) -> int:
    if is_wild:
        # The least i64 is NumPy's NaT, which the harness cannot write.
        return random.choice([1 - 2**63, 2**63 - 1, 0, -1, random.randint(1 - 2**63, 2**63 - 1)])
    midnight = int(np.array(random.choice(_DAYS), "datetime64[ns]").astype(np.int64))
    return midnight + random.choice([-1, 0, random.randint(-400 * 86400, 400 * 86400) * SECOND])


def random_value(random: Random, type_name: str, wildness: float) -> Any:
    """`wildness` is the chance of an extreme."""
    is_wild = random.random() < wildness
    if type_name == "bool":
        return random.random() < 0.5
    if type_name == "string":
        fresh = "".join(random.choices("abB é", k=random.randint(1, 5)))
        return random.choice([random.choice(_WORDS), random.choice(_SPELLINGS), random.choice(_TIMES), fresh])
    if type_name == "timestamp":
        return _timestamp(random, is_wild)
    return (_float if type_name in FLOATS else _integer)(random, type_name, is_wild)


def random_values(random: Random, type_name: str, count: int) -> list[Any]:
    """Some columns have no extremes, which would swamp every sum, and some have few values, to give ties and groups."""
    wildness = random.choice([0, 0.03, 0.3, 0.6])
    pool = [random_value(random, type_name, wildness) for _ in range(random.choice([3, 8, 60, 400]))]
    run = random.choice([1, 1, 1, 5, 70])
    return [value for value in random.choices(pool, k=count // run + 1) for _ in range(run)][:count]


def literal_type(value: Any) -> str:
    if isinstance(value, bool | float | str):
        return {bool: "bool", float: "f64", str: "string"}[type(value)]
    return "null" if value is None else "u64" if value >= 2**63 else "i64"


def spell(value: Any) -> str:
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    if value is None:
        return "null"
    if isinstance(value, bool):
        return str(value).lower()
    for unit, length in [("d", DAY), ("s", SECOND)]:
        if isinstance(value, int) and value and value % length == 0:
            return f"{value // length}{unit}"
    return "pi" if value == math.pi else repr(value)


def spell_as(type_name: str, value: Any) -> str:
    return spell(value) if literal_type(value) == type_name else f"{type_name}({spell(value)})"
