"""What docs/windows.md says, one row at a time, with each window as the list of its rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

Key = tuple[Any, ...]


@dataclass
class Window:
    start: float
    end: float
    key: Key
    rows: list[int]


def _order(window: Window) -> tuple[Any, ...]:
    """By end, then key, with nulls last."""
    return (window.end, *((part is None, part) for part in window.key))


@dataclass
class Model:
    size: float | None = None
    slide: float | None = None
    gap: float | None = None
    lateness: float = 0
    runs: bool = False

    closed: list[Window] = field(default_factory=list)
    late: list[int] = field(default_factory=list)
    _open: list[Window] = field(default_factory=list)
    _watermark: float = -math.inf

    def run(self, times: Sequence[float | None] | None, keys: Sequence[Key]) -> "Model":
        """With no times, rows are counted."""
        count = 0
        for row, key in enumerate(keys):
            if self.runs and row > 0 and key != keys[row - 1]:
                self._close(math.inf)
                self._watermark, count = -math.inf, 0
            time = count if times is None else times[row]
            count += 1
            if time is None or not math.isfinite(time):
                self.late.append(row)
                continue
            if not (self._add_to_session(row, time, key) if self.gap else self._add_to_windows(row, time, key)):
                self.late.append(row)
            if time - self.lateness > self._watermark:
                self._close(time - self.lateness)
        self._close(math.inf)
        return self

    def _close(self, watermark: float) -> None:
        self._watermark = watermark
        due = [window for window in self._open if window.end <= watermark]
        self._open = [window for window in self._open if window.end > watermark]
        self.closed += sorted(due, key=_order)

    def _add_to_windows(self, row: int, time: float, key: Key) -> bool:
        assert self.size
        slide = self.slide or self.size
        starts = []
        start = time // slide * slide
        while start + self.size > time:
            starts.append(start)
            start -= slide
        still_open = [start for start in starts if start + self.size > self._watermark]
        known = {window.start: window for window in self._open if window.key == key}
        for start in still_open:
            if start in known:
                known[start].rows.append(row)
            else:
                self._open.append(Window(start, start + self.size, key, [row]))
        return bool(still_open) or not starts

    def _add_to_session(self, row: int, time: float, key: Key) -> bool:
        assert self.gap
        end = time + self.gap
        own = [window for window in self._open if window.key == key]
        if end <= self._watermark:
            spanning = [window for window in own if window.start <= time < window.end]
            for window in spanning:
                window.rows.append(row)
            return bool(spanning)
        merged = Window(time, end, key, [row])
        for window in own:
            if window.start < end and time < window.end:
                self._open.remove(window)
                rows = sorted(merged.rows + window.rows)
                merged = Window(min(merged.start, window.start), max(merged.end, window.end), key, rows)
        self._open.append(merged)
        return True
