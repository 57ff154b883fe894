"""The chain on an application's own memory, which goes in through the C API and an appsrc."""

import dataclasses
import functools
from collections.abc import Callable

import workloads
import yardsticks
from case import Case
from film import Memory
from inputs import Inputs


def lent(name: str, memory: Memory, batch_rows: int | None, inputs: Inputs) -> Case:
    case = workloads.WORKLOADS[name](inputs)
    case = dataclasses.replace(case, formulas={}, lent_from=memory)
    if batch_rows:
        case.batch_rows = inputs.size(batch_rows)
    if memory != "device":
        size = sum(column.nbytes for column in case.columns.values())
        case.yardsticks = {"copy": functools.partial(yardsticks.pinned_copies, size, 0)}
    return case


WORKLOADS: dict[str, Callable[[Inputs], Case]] = {
    "app-device": functools.partial(lent, "chain", "device", None),
    "app-small": functools.partial(lent, "small", "device", None),
    "app-pinned": functools.partial(lent, "chain", "pinned", 1 << 22),
    "app-plain": functools.partial(lent, "chain", "plain", 1 << 22),
}
