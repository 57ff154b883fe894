"""Video in CUDAMemory: between our own elements on any CUDA device, and beside NVIDIA's on a GPU."""

import numpy as np
import pytest

from devices import ROOT
from media import PACKED, YUV, Video, assert_channels, sink
from tracer import trace

pytestmark = pytest.mark.usefixtures("media_plugins")

ON_GPU = '"video/x-raw(memory:CUDAMemory)"'
# From: ffmpeg -f lavfi -i testsrc2=size=330x186:rate=25 -frames:v 30 -c:v libx264 -crf 38 -pix_fmt yuv420p
CLIP = ROOT / "tests" / "pipelines" / "clips" / "pattern.h264"
DECODE = f"filesrc location={CLIP} ! h264parse ! nvh264dec"
DECODED = Video("NV12", 330, 186)
MAP = "flowfrommedia name=from ! flowmap name=map expr=y=255-y[1,0],u=v ! flowtomedia name=to"


def require(flow, *names):
    for name in names:
        if flow.command(["gst-inspect-1.0", name]).status != 0:
            pytest.skip(f"needs {name}")


def mapped(channels):
    return {**channels, "y": 255 - np.pad(channels["y"][..., 1:], [(0, 0), (0, 0), (0, 1)], "edge"), "u": channels["v"]}


def assert_no_transfer(seen, frames):
    ours = [line for line in seen.lines["element"] if line["name"] in ("from", "map", "to")]
    assert ours
    assert all(int(line[field]) == 0 for line in ours for field in line if "loaded-bytes" in field)
    assert seen.launches()["from ! map ! to"] == frames


def test_between_our_own_elements(cuda):
    require(cuda, "dataflowcuda")
    video = Video("NV12", 70, 22)
    given = video.noise(12)
    upload, download = f"flowfrommedia ! flowtomedia ! {ON_GPU}", f"{ON_GPU} ! queue ! flowfrommedia ! flowtomedia"
    assert_no_transfer(trace(cuda, f"{video.source(cuda, given)} ! {upload} ! {MAP} ! {download} ! {sink()}"), 12)
    assert_channels(video.read(cuda), mapped(given))


def test_every_format_comes_back(cuda):
    """Those that libgstcuda has no layout for travel in a like format. The emulator is spared the kernels."""
    require(cuda, "dataflowcuda")
    videos = [Video(name, 5, 3) for name in PACKED + YUV]
    inputs = [video.noise(2) for video in videos]
    enter = "flowfrommedia device=cpu" if cuda.is_emulated else "flowfrommedia"
    steps = f"{enter} ! flowtomedia ! {ON_GPU} ! {enter} ! flowtomedia"
    chains = [
        f"{video.source(cuda, given, f'in{video.name}')} ! {steps} ! {video.caps} ! {sink(video.name)}"
        for video, given in zip(videos, inputs, strict=True)
    ]
    cuda.succeed(" ".join(chains))
    for video, given in zip(videos, inputs, strict=True):
        assert_channels(video.read(cuda, video.name), given)


def test_gray_is_refused(cuda):
    require(cuda, "dataflowcuda")
    source = 'flowsweepsrc axes="gray = range(6)" ! flowframe width=6'
    assert "cannot keep the format there" in cuda.error(f"{source} ! flowtomedia ! {ON_GPU} ! fakesink")


def test_the_cpu_reads_and_writes_it_too(cuda):
    require(cuda, "dataflowcuda")
    video = Video("NV12", 70, 22)
    given = video.noise(3)
    steps = f"flowfrommedia ! flowtomedia ! {ON_GPU} ! {MAP.replace('=from', '=from device=cpu')} ! {ON_GPU}"
    cuda.succeed(f"{video.source(cuda, given)} ! {steps} ! flowfrommedia ! flowtomedia ! {sink()}")
    assert_channels(video.read(cuda), mapped(given))


def test_after_cudaupload_and_before_cudadownload(gpu):
    require(gpu, "dataflowcuda", "cudaupload")
    videos = [Video(name, 66, 34) for name in ("RGBA", "BGRx", "RGB", "I420", "NV12", "Y444", "P010_10LE")]
    inputs = [video.noise(3) for video in videos]
    steps = f"cudaupload ! {ON_GPU} ! flowfrommedia ! flowtomedia ! {ON_GPU} ! cudadownload ! video/x-raw"
    chains = [
        f"{video.source(gpu, given, f'in{video.name}')} ! {steps} ! {sink(video.name)}"
        for video, given in zip(videos, inputs, strict=True)
    ]
    seen = trace(gpu, " ".join(chains))
    assert [seen.total("element", field) for field in ("uploaded-bytes", "downloaded-bytes")] == [0, 0]
    for video, given in zip(videos, inputs, strict=True):
        assert_channels(video.read(gpu, video.name), given)


@pytest.fixture
def expected(gpu):
    """The decoder's frames after the map, as NumPy and the path through system memory both give them."""
    require(gpu, "dataflowcuda", "nvh264dec", "h264parse")
    gpu.succeed(f"{DECODE} ! video/x-raw ! tee name=t ! queue ! {sink('plain')} t. ! queue ! {MAP} ! {sink('host')}")
    frames = mapped(DECODED.read(gpu, "plain"))
    assert len(frames["y"]) == 30
    assert_channels(DECODED.read(gpu, "host"), frames)
    return frames


@pytest.mark.parametrize("between", ["", "! queue"])
def test_after_the_decoder(gpu, expected, between):
    seen = trace(gpu, f"{DECODE} {between} ! {MAP} {between} ! cudadownload ! video/x-raw ! {sink()}")
    assert_no_transfer(seen, 30)
    assert_channels(DECODED.read(gpu), expected)


@pytest.mark.parametrize("flags", ["video", "video+native-video"])
def test_as_playbins_filter_after_the_decoder(gpu, expected, flags):
    player = f'playbin uri=file://{CLIP} flags={flags} video-filter="{MAP}"'
    gpu.succeed(
        f'{player} video-sink="cudadownload ! video/x-raw ! {sink()}"', {"GST_PLUGIN_FEATURE_RANK": "nvh264dec:MAX"}
    )
    assert_channels(DECODED.read(gpu), expected)
