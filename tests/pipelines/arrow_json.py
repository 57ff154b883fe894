"""Reads the expected values of Apache Arrow's integration files, by the rules of docs/arrow.md and without Arrow."""

import gzip
import json
from pathlib import Path
from typing import Any

import numpy as np

from tables import Table

NANOSECONDS = {"DAY": 86400 * 10**9, "SECOND": 10**9, "MILLISECOND": 10**6, "MICROSECOND": 10**3, "NANOSECOND": 1}
TYPES = {
    "null": "f64",
    "bool": "bool",
    **dict.fromkeys(["utf8", "largeutf8", "utf8view"], "string"),
    **dict.fromkeys(["date", "timestamp"], "timestamp"),
    **dict.fromkeys(["time", "duration"], "i64"),
}


def _type_name(kind: dict[str, Any]) -> str | None:
    if kind["name"] == "int":
        return f"{'i' if kind['isSigned'] else 'u'}{kind['bitWidth']}"
    if kind["name"] == "floatingpoint":
        return "f64" if kind["precision"] == "DOUBLE" else "f32"
    return TYPES.get(kind["name"])


def _viewed(view: dict[str, Any], buffers: list[str]) -> str:
    if "INLINED" in view:
        return str(view["INLINED"])
    return bytes.fromhex(buffers[view["BUFFER_INDEX"]])[view["OFFSET"] :][: view["SIZE"]].decode()


def _value(kind: dict[str, Any], written: Any) -> Any:
    """A time that nanoseconds cannot hold is null."""
    if "unit" in kind:
        time = int(written) * NANOSECONDS[kind["unit"]]
        return time if -(2**63) <= time < 2**63 else None
    if _type_name(kind) == "f32":
        return float(np.float32(written))
    return int(written) if kind["name"] == "int" else written


def _values(kind: dict[str, Any], column: dict[str, Any]) -> list[Any]:
    if kind["name"] == "null":
        return [None] * int(column["count"])
    views = (_viewed(view, column["VARIADIC_DATA_BUFFERS"]) for view in column.get("VIEWS", []))
    cells = zip(column.get("DATA", views), column["VALIDITY"], strict=True)
    return [_value(kind, written) if is_valid else None for written, is_valid in cells]


def expected_table(path: Path) -> Table:
    """The columns of supported types."""
    content = json.loads(gzip.decompress(path.read_bytes()))
    dictionaries = {entry["id"]: entry["data"]["columns"][0] for entry in content.get("dictionaries", [])}
    table = Table({})
    for index, field in enumerate(content["schema"]["fields"]):
        if not (type_name := _type_name(field["type"])):
            continue
        name = field["name"] + ("_2" if field["name"] in table else "")
        encoding = field.get("dictionary")
        kind = encoding["indexType"] if encoding else field["type"]
        values = [value for batch in content["batches"] for value in _values(kind, batch["columns"][index])]
        if encoding:
            entries = _values(field["type"], dictionaries[encoding["id"]])
            values = [None if value is None else entries[value] for value in values]
        table[name] = values
        table.types[name] = type_name
    return table
