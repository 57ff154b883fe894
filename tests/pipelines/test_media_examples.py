"""The examples of video and audio, on noise and on a photograph. The rows of both are padded."""

import numpy as np
import pytest
from scipy import ndimage, signal

from devices import ROOT
from media import Video, assert_channels, audio_source, read_audio, sink
from tables import assert_printed, assert_table

pytestmark = pytest.mark.usefixtures("media_plugins")

PHOTO = Video("RGB", 451, 300)


def example(flow, name, *settings):
    result = flow.command([str(ROOT / "pipelines" / "run"), name, *settings], env={"FLOW_PREBUILT": "1"})
    assert result.status == 0, result.stderr
    return result.stdout


def photo_source(data):
    return f"filesrc location={data}/photo/chelsea.png ! pngdec"


@pytest.fixture(params=["noise", "photo"])
def film(request, flow):
    """Three frames that differ, with their format."""
    if request.param == "noise":
        video = Video("RGB", 61, 23)
        return video, {name: values // 2 + 30 for name, values in video.noise(3).items()}
    flow.succeed(f"{photo_source(request.getfixturevalue('data'))} ! {sink('photo')}")
    photo = PHOTO.read(flow, "photo")
    return PHOTO, {
        name: np.stack([np.roll(each[0], 5 * i, 1) >> i // 2 for i in range(3)]) for name, each in photo.items()
    }


def play(flow, name, film, *settings, output=None):
    video, channels = film
    example(flow, name, f"source={video.source(flow, channels)}", f"sink={sink()}", *settings)
    return (output or video).read(flow)


def luma(channels):
    return (77 * channels["r"] + 150 * channels["g"] + 29 * channels["b"]) >> 8


def test_sums_of_the_photo(flow, data):
    actual = flow.table(f'{photo_source(data)} ! flowfrommedia ! flowreduce expr="r = sum(r), g = sum(g), b = sum(b)"')
    assert_table(actual, {"frame": [0], "r": [19980169], "g": [15078438], "b": [11743750]})


@pytest.mark.parametrize(("by", "axis"), [("py", 2), ("px", 1)])
def test_pixel_sort(flow, film, by, axis):
    order = luma(film[1]).argsort(axis, kind="stable")
    expected = {name: np.take_along_axis(values, order, axis) for name, values in film[1].items()}
    assert_channels(play(flow, "pixel-sort", film, f"by={by}"), expected)


def test_pixel_sort_of_spans(flow, film):
    key = luma(film[1])
    inside = (key >= 70) & (key <= 130)
    span = np.diff(inside, axis=2, prepend=False).cumsum(2)
    order = np.lexsort((key * inside, span), axis=2)
    expected = {name: np.take_along_axis(values, order, 2) for name, values in film[1].items()}
    assert_channels(play(flow, "pixel-sort", film, "by=py, inside", "runs=true", "low=70", "high=130"), expected)


def test_edges(flow, film):
    gray = Video("GRAY8", film[0].width, film[0].height)
    slopes = [[ndimage.sobel(frame, axis, mode="nearest") for frame in luma(film[1])] for axis in (0, 1)]
    assert_channels(play(flow, "edges", film, output=gray), gray.store({"gray": np.hypot(*slopes) / 4}))


def test_auto_contrast(flow, film):
    lifted = {name: values - values.min((1, 2), keepdims=True) for name, values in film[1].items()}
    expected = {name: 255 * values / values.max((1, 2), keepdims=True) for name, values in lifted.items()}
    assert_channels(play(flow, "auto-contrast", film), film[0].store(expected))


def test_equalise(flow, film):
    key = luma(film[1])
    lift = np.stack([255 * np.bincount(frame.ravel()).cumsum()[frame] // frame.size for frame in key]) - key
    assert_channels(play(flow, "equalise", film), film[0].store({name: each + lift for name, each in film[1].items()}))


def test_motion(flow, film):
    key = luma(film[1])
    background = signal.lfilter([0, 0.125], [1, -0.875], key, axis=0, zi=key[:1])[0]
    moved = np.abs(key - background) > 10
    expected = {name: np.where(moved, 255 if name == "r" else each // 2, each) for name, each in film[1].items()}
    assert_channels(play(flow, "motion", film), expected)


def test_blend(flow, film):
    video, first = film
    other = {name: values[::-1, ::-1] for name, values in first.items()}
    share = np.arange(video.width) / video.width
    expected = {name: first[name] + share * (other[name] - first[name]) for name in first}
    assert_channels(play(flow, "blend", film, f"other={video.source(flow, other, 'other')}"), video.store(expected))


def test_low_pass(flow):
    samples = np.random.default_rng(0).uniform(-1, 1, (6000, 2)).astype("<f4")
    example(flow, "low-pass", f"source={audio_source(flow, samples)}", f"sink={sink()}", "cutoff=440")
    expected = signal.lfilter(*signal.butter(2, 440, fs=8000), samples, axis=0)
    np.testing.assert_allclose(read_audio(flow, "<f4", 2), expected, atol=1e-7)


def test_level_meter(flow):
    samples = (np.random.default_rng(0).uniform(-1, 1, 4000) * np.geomspace(0.001, 1, 4000)).astype("<f4")
    printed = example(flow, "level-meter", f"source={audio_source(flow, samples[:, None])}")
    pieces = samples.reshape(5, 800).astype(float)
    levels = {"rms": 10 * np.log10((pieces**2).mean(1)), "peak": 20 * np.log10(np.abs(pieces).max(1))}
    assert_printed(printed, {"seconds": np.arange(5) / 10, **levels}, atol=1e-5)


@pytest.mark.parametrize(
    "file",
    ["pixel-sort.png", "edges.png", "auto-contrast.png", "equalise.png", "motion.png", "blend.png", "low-pass.wav"],
)
def test_with_no_settings_it_saves_a_file(cpu, file):
    example(cpu, file.split(".")[0])
    assert (cpu.folder / file).read_bytes().startswith(b"\x89PNG" if file.endswith("png") else b"RIFF")
