"""Tables as plain Python values, to and from CSV, and their comparison."""

import contextlib
import datetime
import math
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

Columns = Mapping[str, Iterable[Any]]

_FIELD = re.compile(r'("(?:[^"]|"")*"|[^,"\r\n]*)(,|\r?\n)')


class Table(dict[str, list[Any]]):
    """Columns by name, in order. A null is None, and a timestamp is its nanoseconds since 1970."""

    def __init__(self, columns: Columns, types: Mapping[str, str] | None = None) -> None:
        super().__init__({name: _plain_column(values) for name, values in columns.items()})
        self.types = dict(types or {})

    def rows(self) -> list[tuple[Any, ...]]:
        return list(zip(*self.values(), strict=True))

    def row(self) -> dict[str, Any]:
        """The only row, by column name."""
        rows = self.rows()
        assert len(rows) == 1, f"expected one row, got {len(rows)}"
        return dict(zip(self, rows[0], strict=True))


def nanoseconds(time: str | datetime.date | np.datetime64) -> int:
    """An ISO 8601 text, a date or a time, as a Table holds it."""
    if isinstance(time, str):
        time = time.removesuffix("Z")
    return int(np.array(time, "datetime64[ns]").astype(np.int64))


def _plain(value: Any) -> Any:
    if isinstance(value, datetime.date | np.datetime64):
        return nanoseconds(value)
    return value.item() if isinstance(value, np.generic) else value


def _plain_column(values: Iterable[Any]) -> list[Any]:
    if isinstance(values, np.ndarray) and values.dtype.kind in "biuf":
        return list(values.tolist())
    return [_plain(value) for value in values]


def _split_records(text: str) -> list[list[str]]:
    """Fields keep their quotes, which tell an empty string from a null."""
    if '"' not in text:
        return [line.removesuffix("\r").split(",") for line in text.split("\n")[:-1]]
    records: list[list[str]] = [[]]
    position = 0
    while position < len(text):
        match = _FIELD.match(text, position)
        assert match, f"malformed CSV at {text[position : position + 40]!r}"
        records[-1].append(match[1])
        if match[2] != ",":
            records.append([])
        position = match.end()
    return records[:-1]


def _unquote(field: str) -> str:
    return field[1:-1].replace('""', '"') if field.startswith('"') else field


_READERS: dict[str, Callable[[str], Any]] = {
    "bool": {"true": True, "false": False}.__getitem__,
    "f32": lambda field: float(np.float32(field)),
    "f64": float,
    "timestamp": nanoseconds,
    "string": _unquote,
}


def from_csv(text: str, types: list[str]) -> Table:
    """Reads what flowcsvenc wrote for columns of these types."""
    assert text.endswith("\n"), f"the CSV does not end with a whole line: {text[-40:]!r}"
    header, *records = _split_records(text)
    assert all(len(record) == len(types) for record in [header, *records]), "a CSV row has the wrong length"
    names = [_unquote(field) for field in header]
    assert len(set(names)) == len(names), f"a column name is repeated in {names}"
    table = Table({}, dict(zip(names, types, strict=True)))
    for index, (name, type_name) in enumerate(table.types.items()):
        read = _READERS.get(type_name, int)
        nulls = ("",) if type_name == "string" else ("", '""')
        table[name] = [None if record[index] in nulls else read(record[index]) for record in records]
    return table


_NEEDS_QUOTES = re.compile(r'[,;|"\t\r\n]|^ | $')


def _format(value: Any, type_name: str | None = None) -> str:
    if value is None:
        return ""
    if isinstance(value, datetime.date | np.datetime64) or type_name == "timestamp":
        return str(np.datetime64(value, "ns"))
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, str):
        return '"' + value.replace('"', '""') + '"' if not value or _NEEDS_QUOTES.search(value) else value
    return repr(_plain(value))


def to_csv(columns: Columns, types: Mapping[str, str]) -> str:
    fields = [[_format(name), *(_format(value, types.get(name)) for value in columns[name])] for name in columns]
    return "".join(",".join(record) + "\n" for record in zip(*fields, strict=True))


def _same(actual: Any, expected: Any, rtol: float, atol: float) -> bool:
    if not (isinstance(actual, float) and isinstance(expected, float | int)):
        return bool(actual == expected)
    if math.isnan(expected):
        return math.isnan(actual)
    return math.isclose(actual, expected, rel_tol=rtol, abs_tol=atol)


def assert_table(actual: Table, expected: Columns, *, rtol: float = 0, atol: float = 0) -> None:
    """The same columns and rows in the same order. NaN equals NaN, and the tolerances apply to float columns only."""
    wanted = Table(expected)
    assert list(actual) == list(wanted), f"columns {list(actual)}, expected {list(wanted)}"
    faults = []
    for name, values in wanted.items():
        assert len(actual[name]) == len(values), f"{len(actual[name])} rows, expected {len(values)}"
        if actual[name] == values:
            continue
        pairs = enumerate(zip(actual[name], values, strict=True))
        wrong = [(row, got, want) for row, (got, want) in pairs if not _same(got, want, rtol, atol)]
        if wrong:
            examples = "; ".join(f"row {row} is {got!r}, expected {want!r}" for row, got, want in wrong[:3])
            faults.append(f"{name}: {len(wrong)} of {len(values)} rows differ: {examples}")
    assert not faults, "\n".join(faults)


def _read_printed(field: str) -> Any:
    if field == "null":
        return None
    if re.fullmatch(r"\d{4}-\d\d-\d\d[T ].*", field):
        return nanoseconds(field)
    for read in (int, float):
        with contextlib.suppress(ValueError):
            return read(field)
    return field


def assert_printed(text: str, expected: Columns, *, rtol: float = 1e-14, atol: float = 0) -> None:
    """Likewise for what flowprint wrote, in which no string may look like a number or hold two spaces together."""
    assert text, "nothing was printed"
    header, *rows = (re.split(r" {2,}", line.strip()) for line in text.splitlines())
    columns = {name: [_read_printed(field) for field in fields] for name, *fields in zip(header, *rows, strict=True)}
    assert_table(Table(columns), expected, rtol=rtol, atol=atol)
