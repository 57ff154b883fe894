"""Checks many expressions in one pipeline."""

from collections.abc import Iterable, Mapping
from typing import Any

from harness import Flow
from tables import Table, assert_table

ONE_ROW = 'flowsweepsrc axes="only = [0]"'


def evaluate(flow: Flow, source: str, expressions: Iterable[str], properties: str = "") -> Table:
    """A column for each expression, named by its text."""
    texts = list(expressions)
    items = ", ".join(f"e{index} = {text}" for index, text in enumerate(texts))
    keep = ", ".join(f"e{index}" for index in range(len(texts)))
    table = flow.table(f'{source} ! flowmap expr="{items}" keep="{keep}" {properties}')
    return Table(dict(zip(texts, table.values(), strict=True)), dict(zip(texts, table.types.values(), strict=True)))


def check(flow: Flow, source: str, expected: Mapping[str, Iterable[Any]], rtol: float = 0, atol: float = 0) -> Table:
    table = evaluate(flow, source, expected)
    assert_table(table, expected, rtol=rtol, atol=atol)
    return table


def check_constants(flow: Flow, expected: Mapping[str, Any]) -> Table:
    return check(flow, ONE_ROW, {text: [value] for text, value in expected.items()})
