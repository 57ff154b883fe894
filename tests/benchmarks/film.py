"""Workloads whose columns r, g, b and a go in and out as RGBA video."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from peers import Columns

# Pinned frames are what a source makes in the pool that flowfrommedia offers. On the CPU all three are system memory.
Memory = Literal["device", "pinned", "plain"]


def caps_in(memory: Memory, device: str) -> str:
    features = "(memory:CUDAMemory)" if memory == "device" and device != "cpu" else ""
    return f'capsfilter caps="video/x-raw{features}"'


@dataclass
class Film:
    path: Path
    width: int
    height: int
    source: Memory
    target: Memory

    @property
    def frame_bytes(self) -> int:
        return 4 * self.width * self.height

    def write(self, columns: Columns) -> None:
        np.stack([columns[name] for name in "rgba"], 1).tofile(self.path)

    def pipelines(self, steps: str, device: str) -> list[str]:
        """The two that flow-video-benchmark takes."""
        source = f"filesrc location={self.path} ! rawvideoparse format=rgba width={self.width} height={self.height}"
        if self.source != "plain":
            source += f" ! flowfrommedia device={device} ! flowtomedia ! {caps_in(self.source, device)}"
        return [source, f"flowfrommedia device={device} ! {steps} ! flowtomedia ! {caps_in(self.target, device)}"]


def read_film(path: Path) -> Columns:
    return dict(zip("rgba", np.fromfile(path, np.uint8).reshape(-1, 4).T, strict=True))
