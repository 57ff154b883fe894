"""Random columns in raw files, which the driver and the peers both read. They are made and checked on all cores."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")

CORES = len(os.sched_getaffinity(0))


def in_parts(rows: int, function: Callable[[slice], T], part_rows: int = 1 << 20) -> list[T]:
    """Calls `function` on each part of the rows. NumPy lets go of the interpreter's lock, so threads are enough."""
    with ThreadPoolExecutor(CORES) as pool:
        return list(pool.map(function, (slice(first, first + part_rows) for first in range(0, rows, part_rows))))


class Inputs:
    def __init__(self, folder: Path, shrink: int) -> None:
        self.folder = folder
        self.shrink = shrink
        self.made: dict[tuple[str, int, int], np.memmap[Any, Any]] = {}

    def size(self, full: int) -> int:
        return max(1, full // self.shrink)

    def uniform(self, name: str, rows: int) -> NDArray[np.float32]:
        """Values in [0, 1). Workloads that ask for the same column share it."""
        return self._column(name, rows, 0)

    def integers(self, name: str, rows: int, high: int) -> NDArray[np.int32]:
        """Values in [0, high)."""
        return self._column(name, rows, high)

    def steps(self, name: str, rows: int, step: int) -> NDArray[np.int64]:
        """The multiples of `step`, from 0."""
        column = np.memmap(self.folder / f"{name}-{rows}-steps", np.int64, "w+", shape=rows)

        def fill(part: slice) -> None:
            column[part] = np.arange(*part.indices(rows)) * step

        in_parts(rows, fill)
        return column

    def runs(self, name: str, lengths: NDArray[np.int64]) -> NDArray[np.int32]:
        """The number of each row's run. It replaces the last column of that name."""
        column = np.memmap(self.folder / f"{name}-runs", np.int32, "w+", shape=int(lengths.sum()))
        column[:] = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
        return column

    def _column(self, name: str, rows: int, high: int) -> NDArray[Any]:
        if (name, rows, high) in self.made:
            return self.made[name, rows, high]
        for earlier in [key for key in self.made if key[:2] == (name, rows)]:
            Path(str(self.made.pop(earlier).filename)).unlink()
        column = np.memmap(self.folder / f"{name}-{rows}-{high}", np.int32 if high else np.float32, "w+", shape=rows)

        def fill(part: slice) -> None:
            generator = np.random.default_rng([part.start, *name.encode()])
            count = len(column[part])
            column[part] = generator.integers(0, high, count, np.int32) if high else generator.random(count, np.float32)

        in_parts(rows, fill)
        self.made[name, rows, high] = column
        return column
