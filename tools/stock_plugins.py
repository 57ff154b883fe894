"""The plugins of GStreamer's own that tests use. With only these in sight, each of their processes starts sooner."""

import os
import subprocess
from collections.abc import Iterable
from pathlib import Path

CORE = ["coreelements", "coretracers"]
NETWORK = ["tcp"]
VIDEO = ["videotestsrc", "videoconvertscale", "videocrop", "png", "jpeg", "imagefreeze", "videoparsersbad", "nvcodec"]
AUDIO = ["audiotestsrc", "audioconvert", "audioresample", "wavenc", "wavparse"]
MEDIA = [*VIDEO, *AUDIO, "app", "compositor", "rawparse", "multifile", "playback", "typefindfunctions", "debug"]


def link(names: Iterable[str], folder: Path) -> None:
    """Links those that are installed into the folder."""
    places = os.environ.get("GST_PLUGIN_SYSTEM_PATH") or subprocess.check_output(
        ["pkg-config", "--variable=pluginsdir", "gstreamer-1.0"], text=True
    )
    folder.mkdir(exist_ok=True)
    for name in names:
        files = (Path(place).resolve() / f"libgst{name}.so" for place in places.strip().split(os.pathsep))
        if file := next(filter(Path.exists, files), None):
            (folder / file.name).symlink_to(file)
