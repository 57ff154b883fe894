"""flowfrommedia and flowtomedia on video in system memory."""

import numpy as np
import pytest
from scipy import ndimage

from media import GRAY, PACKED, YUV, Video, assert_channels, sink
from tables import assert_table
from tracer import trace

pytestmark = pytest.mark.usefixtures("media_plugins")

FAMILIES = pytest.mark.parametrize("names", [PACKED, YUV, GRAY], ids=["rgb", "yuv", "gray"])


def play_each(flow, videos, steps):
    """All in one process. Returns each one's input and output."""
    inputs = [video.noise(2, seed) for seed, video in enumerate(videos)]
    chains = [
        f"{video.source(flow, channels, f'in{index}')} ! flowfrommedia ! {steps(video)} ! {sink(f'out{index}')}"
        for index, (video, channels) in enumerate(zip(videos, inputs, strict=True))
    ]
    flow.succeed(" ".join(chains))
    return [(video, inputs[index], video.read(flow, f"out{index}")) for index, video in enumerate(videos)]


@FAMILIES
def test_in_and_straight_out_is_exact(flow, names):
    sizes = [(37, 5)] if flow.is_emulated else [(37, 5), (1, 1), (64, 32), (1030, 3), (2, 19)]
    videos = [Video(name, *size) for name in names for size in sizes]
    for _, given, got in play_each(flow, videos, lambda _: "flowtomedia"):
        assert_channels(got, given)


@FAMILIES
def test_each_column_is_its_channel(cpu, names):
    for name in names:
        video = Video(name, 7, 3)
        given = video.noise(2)
        channels = {"a": np.full((2, 3, 7), 255)} if name in PACKED else {}
        channels |= video.at_every_pixel(given)
        order = "rgba" if name in PACKED else "yuv" if name in YUV else ["gray"]
        frame, py, px = np.indices((2, 3, 7))
        expected = {each: channels[each] for each in order} | {"time": frame * 40_000_000, "px": px, "py": py}
        actual = cpu.table(f"{video.source(cpu, given)} ! flowfrommedia")
        assert_table(actual, {each: values.ravel() for each, values in (expected | {"frame": frame}).items()})
        assert actual.types[order[0]] == ("u8" if video.depth == 8 else "u16")


def test_padding_is_not_read(flow):
    flow.write("input.raw", bytes([*range(1, 10), 238, 238, 238, *range(11, 20), 238, 238, 238]))
    source = "filesrc location=input.raw ! rawvideoparse format=rgb width=3 height=2"
    actual = flow.table(f'{source} ! flowfrommedia ! flowreduce expr="r = sum(r), g = sum(g), b = sum(b)"')
    assert_table(actual, {"frame": [0], "r": [54], "g": [60], "b": [66]})


def test_padding_is_written_as_zeros(flow):
    video = Video("I420", 5, 3)
    given = video.noise(3)
    flow.succeed(f"{video.source(flow, given)} ! flowfrommedia ! flowtomedia ! {sink()}")
    assert (flow.folder / "output.raw").read_bytes() == video.encode(given, padding=0)


def test_results_are_rounded_saturated_and_averaged(flow):
    """The size has inner tiles, and an odd edge on both sides."""
    videos = [Video(name, 101, 27) for name in ("BGRx", "NV12", "YUY2", "P010_10LE", "GRAY16_BE")]

    def steps(video):
        items = [f"{name} = {name} * 1.5 + px - 3 * py - 40" for name in video.places if name != "x"]
        return f'flowmap expr="{", ".join(items)}" ! flowtomedia'

    for video, given, got in play_each(flow, videos, steps):
        _, py, px = np.indices((2, 27, 101))
        values = {name: value * 1.5 + px - 3 * py - 40 for name, value in video.at_every_pixel(given).items()}
        assert_channels(got, video.store(values))


@pytest.mark.parametrize("name", ["I420", "NV12", "P010_10LE", "Y42B"])
def test_each_field_of_interlaced_video_has_its_own_chroma(flow, name):
    """The oracle takes each field as a frame of half the height."""
    video, field = Video(name, 101, 28), Video(name, 101, 14)
    given = video.noise(2)
    steps = 'flowmap expr="u = (u + y) // 2, y = v" ! flowtomedia'
    flow.succeed(f"{video.source(flow, given)} interlaced=true ! flowfrommedia ! {steps} ! {sink()}")
    got = video.read(flow)
    for parity in range(2):
        pixels = field.at_every_pixel({each: plane[:, parity::2] for each, plane in given.items()})
        expected = field.store({"y": pixels["v"], "u": (pixels["u"] + pixels["y"]) // 2, "v": pixels["v"]})
        assert_channels({each: plane[:, parity::2] for each, plane in got.items()}, expected)


def test_a_mixer_gets_a_first_frame_that_was_held(cpu):
    video = Video("RGBA", 8, 4)
    given = {**video.noise(3), "a": np.full((3, 4, 8), 255)}
    steps = 'flowreduce per=stream broadcast=true expr="r = max(r) - r" ! flowtomedia'
    cpu.succeed(f"{video.source(cpu, given)} ! flowfrommedia ! {steps} ! compositor ! {video.caps} ! {sink()}")
    assert_channels(video.read(cpu), {**given, "r": given["r"].max() - given["r"]})


def test_videos_of_two_sizes_cannot_be_zipped(cpu):
    videos = [Video("GRAY8", 8, 4), Video("GRAY8", 4, 8)]
    sources = [
        f"{each.source(cpu, each.noise(2), f'in{i}')} ! flowfrommedia ! z.sink_{i}" for i, each in enumerate(videos)
    ]
    error = cpu.error(f'flowzip name=z prefixes="a_, b_" ! fakesink {" ".join(sources)}')
    assert all(word in error for word in ["8 by 4", "4 by 8", "videoscale"]), error


def test_extremes_nulls_and_nan(flow):
    columns = {
        "r": [None, np.nan, np.inf, -np.inf, 0.49999999999999994, 254.5],
        "g": [2**64 - 1, 0, 256, 255, None, 2**63],
        "b": [-(2**63), 2**63 - 1, -1, 256, 7, None],
        "a": [0.49999997, 0.5, 1.5, 2.5, 1e30, -0.6],
    }
    source = flow.source(columns, {"r": "f64", "g": "u64", "b": "i64", "a": "f32"})
    flow.succeed(f"{source} ! flowframe width=3 height=2 ! flowtomedia ! {sink()}")
    got = Video("RGBA", 3, 2).read(flow)
    assert {name: values.ravel().tolist() for name, values in got.items()} == {
        "r": [0, 0, 255, 0, 0, 255],
        "g": [255, 0, 255, 255, 0, 255],
        "b": [0, 255, 0, 255, 7, 0],
        "a": [0, 1, 2, 3, 255, 0],
    }


def test_unpacking_operators_and_packing_are_one_kernel(flow):
    video = Video("I420", 330, 410)
    given = video.noise(3)
    seen = trace(
        flow,
        f"""{video.source(flow, given)} ! flowfrommedia name=from ! flowmap name=lift expr="y = y + 9"
        ! flowconvolve name=blur expr=y kernel="1,2,1; 2,4,2; 1,2,1" normalize=true ! queue
        ! flowmap name=swap expr="was = u, u = v, v = was" ! flowtomedia name=to ! {sink()}""",
    )
    assert seen.launches() == {"from ! lift ! blur ! swap ! to": 3}
    blurred = ndimage.convolve(given["y"] + 9.0, np.outer([1, 2, 1], [1, 2, 1])[None] / 16, mode="nearest")
    assert_channels(video.read(flow), {"y": np.minimum(np.floor(blurred + 0.5), 255), "u": given["v"], "v": given["u"]})


def test_a_large_frame_in_plain_memory(flow):
    """It is staged in pinned memory, and goes up in parts. The last ends off any boundary."""
    video = Video("RGBA", 1023, 521)
    given = video.noise(3)
    flow.succeed(f'{video.source(flow, given)} ! flowfrommedia ! flowmap expr="r = 255 - r" ! flowtomedia ! {sink()}')
    assert_channels(video.read(flow), {**given, "r": 255 - given["r"]})


def test_a_source_that_uses_the_offered_pool(flow):
    source = "videotestsrc num-buffers=12 pattern=ball ! video/x-raw,format=NV12,width=66,height=34"
    flow.succeed(f"{source} ! {sink('plain')} {source} ! flowfrommedia ! queue ! flowtomedia ! {sink()}")
    video = Video("NV12", 66, 34)
    assert_channels(video.read(flow), video.read(flow, "plain"))


@pytest.mark.parametrize(
    ("steps", "name", "expected"),
    [
        ("flowtomedia ! video/x-raw,format=ABGR", "ABGR", lambda c: {**c, "a": 0 * c["r"] + 255}),
        ('flowmap expr="gray = g" keep=gray ! flowtomedia', "GRAY8", lambda c: {"gray": c["g"]}),
        ('flowmap expr="gray = u16(g * 257)" keep=gray ! flowtomedia', "GRAY16_LE", lambda c: {"gray": c["g"] * 257}),
        (
            'flowmap expr="y = r, u = g, v = b" ! flowtomedia ! video/x-raw,format=I420',
            "I420",
            lambda c: {"y": c["r"], "u": c["g"], "v": c["b"]},
        ),
    ],
)
def test_the_columns_and_downstream_choose_the_format(cpu, steps, name, expected):
    video, output = Video("RGB", 9, 5), Video(name, 9, 5)
    given = video.noise(2)
    cpu.succeed(f"{video.source(cpu, given)} ! flowfrommedia ! {steps} ! {sink()}")
    assert_channels(output.read(cpu), output.store(expected(given)))


def test_a_table_cut_anywhere_becomes_frames(flow):
    source = 'flowsweepsrc axes="gray = range(240)" ! flowframe width=10 height=6 ! flowtestcut'
    flow.succeed(f"{source} ! flowtomedia ! {sink()}")
    assert_channels(Video("GRAY8", 10, 6).read(flow), {"gray": np.arange(240).reshape(4, 6, 10)})


@pytest.mark.parametrize("fuse", ["true", "false"])
def test_size_and_format_change_within_the_stream(flow, fuse):
    videos = [Video("RGB", 9, 4), Video("RGB", 5, 7), Video("BGRA", 5, 7)]
    inputs = [video.noise(2, seed) for seed, video in enumerate(videos)]
    sources = [f"{video.source(flow, inputs[index], f'in{index}')} ! all." for index, video in enumerate(videos)]
    steps = f'flowmap expr="r = r[1, 0], g = width()" fuse={fuse} ! flowsort by=py expr="b"'
    assert not flow.warnings(f"concat name=all ! flowfrommedia ! {steps} ! flowtomedia ! {sink()} {' '.join(sources)}")
    expected = b""
    for video, given in zip(videos, inputs, strict=True):
        shifted = np.pad(given["r"][..., 1:], [(0, 0), (0, 0), (0, 1)], "edge")
        order = given["b"].argsort(2, kind="stable")
        mapped = {**given, "r": shifted, "g": np.full_like(shifted, video.width)}
        expected += video.encode({name: np.take_along_axis(each, order, 2) for name, each in mapped.items()}, 0)
    assert (flow.folder / "output.raw").read_bytes() == expected


def test_a_recurrence_starts_again_when_the_size_changes(cpu):
    videos = [Video("GRAY8", 4, 2), Video("GRAY8", 8, 3)]
    sources = [f"{video.source(cpu, video.noise(2), f'in{index}')} ! all." for index, video in enumerate(videos)]
    steps = 'flowrecur across=frames init="n = 0" expr="n = n + 1" ! flowmap expr="gray = n"'
    (warning,) = cpu.warnings(f"concat name=all ! flowfrommedia ! {steps} ! flowtomedia ! {sink()} {' '.join(sources)}")
    assert "starts again" in warning
    assert (cpu.folder / "output.raw").read_bytes() == bytes([1] * 8 + [2] * 8 + [1] * 24 + [2] * 24)


def test_as_playbins_video_filter(flow):
    flow.succeed(
        "videotestsrc num-buffers=1 ! video/x-raw,format=RGB,width=45,height=30 ! pngenc ! filesink location=a.png"
    )
    video = Video("RGB", 45, 30)
    steps = 'flowfrommedia ! flowmap expr=\\"r=255-r\\" ! flowtomedia'
    flow.succeed(f"filesrc location=a.png ! pngdec ! {sink('plain')}")
    flow.succeed(f'playbin uri=file://{flow.folder}/a.png video-filter="{steps}" video-sink="{sink()}"')
    plain = video.read(flow, "plain")
    assert_channels(video.read(flow), {**plain, "r": 255 - plain["r"]})


VIDEO = "videotestsrc num-buffers=2 ! video/x-raw,format=I420,width=8,height=6 ! flowfrommedia"
TABLE = 'flowsweepsrc axes="gray = range(7)"'


@pytest.mark.parametrize(
    ("pipeline", "words"),
    [
        (f'{VIDEO} ! flowmap expr="r = 255 - r" ! flowtomedia', ["flowmap0", "videoconvert"]),
        (f'{VIDEO} ! flowfilter expr="y > 9" ! flowtomedia', ["flowtomedia0", "framed"]),
        (f"{VIDEO} ! flowmap keep=y ! flowtomedia", ["flowtomedia0", "y, u and v", "y:u8"]),
        (f"""{VIDEO} ! flowmap expr="u = 'a'" ! flowtomedia""", ["flowtomedia0", "'u' is a string"]),
        (f"{VIDEO} ! flowtomedia ! video/x-raw,format=RGB", ["flowtomedia0", "videoconvert"]),
        (f"{VIDEO} ! flowtomedia ! video/x-raw,width=9", ["flowtomedia0", "videoscale"]),
        (f"{VIDEO} device=tpu", ["flowfrommedia0", "tpu"]),
        (f"{TABLE} ! flowtomedia", ["flowtomedia0", "flowframe"]),
        ("filesrc location=input.raw ! flowfrommedia", ["flowfrommedia0", "decodebin"]),
        (
            "filesrc location=input.raw ! video/x-raw,format=RGB,width=4,height=2,framerate=1/1 ! flowfrommedia",
            ["flowfrommedia0", "rawvideoparse"],
        ),
    ],
)
def test_mistakes(cpu, pipeline, words):
    cpu.write("input.raw", bytes(100))
    error = cpu.error(f"{pipeline} ! fakesink")
    assert all(word in error for word in words), error
