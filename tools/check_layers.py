"""Checks that each C, C++ or CUDA file named includes only its own folder and the folders below it,
and the headers of a heavy library only if that library is its folder's."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Bottom to top. Folders that share a layer may not include each other.
LAYERS = [
    ["common/types"],
    ["common/expr"],
    ["common/batch"],
    ["common/formats"],
    ["kernels/cpu", "kernels/cuda"],
    ["kernels/operators"],
    ["plugins/base"],
    [
        "plugins/operators",
        "plugins/io",
        "plugins/media",
        "plugins/api",
        "plugins/arrow",
        "plugins/cuda",
        "plugins/mpi",
        "plugins/plot",
    ],
    ["plugins"],
    ["tests", "pipelines"],
]
HEIGHTS = {folder: height for height, layer in enumerate(LAYERS) for folder in layer}
# How the names of some headers start, and the one folder that may include them, besides those of the top layer.
OWNERS = {
    ("arrow/", "parquet/"): "plugins/arrow",
    ("cairo",): "plugins/plot",
    ("cuda", "cub/", "nvrtc"): "kernels/cuda",
    ("gst/cuda/",): "plugins/cuda",
    ("gst/dataflow/",): "plugins/api",
    ("mpi",): "plugins/mpi",
}
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)')


def layer_of(path: Path) -> str | None:
    """The nearest listed folder. `plugins` stands only for its own files, so that a new folder has to be listed."""
    for folder in path.parents:
        if str(folder) in HEIGHTS and (str(folder) != "plugins" or folder == path.parent):
            return str(folder)
    return None


def faults(path: Path) -> Iterator[str]:
    own = layer_of(path)
    if own is None:
        yield f"{path}: its folder is in no layer of tools/check_layers.py"
        return
    for number, line in enumerate(path.read_text().splitlines(), 1):
        if not (match := INCLUDE.match(line)):
            continue
        included = Path(match[1])
        other = layer_of(included)
        owner = next((folder for starts, folder in OWNERS.items() if match[1].startswith(starts)), own)
        if ".." in included.parts:
            yield f"{path}:{number}: name {included} from the project's root"
        elif included.parts[0] == "gst" and HEIGHTS[own] < HEIGHTS["plugins/base"]:
            yield f"{path}:{number}: {own} may not know GStreamer"
        elif owner != own and own not in LAYERS[-1]:
            yield f"{path}:{number}: only {owner} may include {included}"
        elif other is not None and other != own and HEIGHTS[other] >= HEIGHTS[own]:
            yield f"{path}:{number}: {other} is not below {own}"


if __name__ == "__main__":
    found = [fault for name in sys.argv[1:] for fault in faults(Path(name))]
    sys.exit("\n".join(found) or None)
