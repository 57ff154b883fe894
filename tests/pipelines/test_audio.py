"""flowfrommedia and flowtomedia on audio."""

import numpy as np
import pytest
from scipy.signal import lfilter

from media import SAMPLE_TYPES, audio_source, read_audio, sink
from tables import assert_table
from tracer import trace

pytestmark = pytest.mark.usefixtures("media_plugins")


def noise(dtype, channels, count=3001):
    generator = np.random.default_rng(channels)
    if np.dtype(dtype).kind == "f":
        return generator.uniform(-1.5, 1.5, (count, channels)).astype(dtype)
    limits = np.iinfo(dtype)
    samples = generator.integers(limits.min, limits.max, (count, channels), endpoint=True).astype(dtype)
    samples[:2] = [[limits.min], [limits.max]]
    return samples


def through_f32(samples):
    nearest = samples.astype(np.float32).astype(float)
    return nearest if samples.dtype.kind == "f" else np.minimum(nearest, np.iinfo(samples.dtype).max)


@pytest.mark.parametrize("layout", ["interleaved", "non-interleaved"])
def test_in_and_straight_out_is_exact_to_f32(flow, layout):
    channels = {"S16LE": 2, "S32LE": 1, "F32LE": 6, "F64LE": 3}
    inputs = {kind: noise(dtype, channels[kind]) for kind, dtype in SAMPLE_TYPES.items()}
    flow.succeed(
        " ".join(
            f"""{audio_source(flow, samples, name=kind)} ! audioconvert ! audio/x-raw,format={kind},layout={layout}
            ! flowfrommedia ! flowtomedia ! audio/x-raw,format={kind},layout={layout}
            ! audioconvert ! audio/x-raw,format={kind},layout=interleaved ! {sink(f"{kind}-out")}"""
            for kind, samples in inputs.items()
        )
    )
    for kind, samples in inputs.items():
        got = read_audio(flow, samples.dtype, samples.shape[1], f"{kind}-out")
        np.testing.assert_array_equal(got, through_f32(samples))


def test_columns_are_at_full_scale_with_exact_times(flow):
    samples = noise("<i2", 2)
    actual = flow.table(f"{audio_source(flow, samples, rate=44100)} ! flowfrommedia")
    scaled = (samples / 32768).astype(np.float32)
    assert actual.types == {"ch0": "f32", "ch1": "f32", "time": "i64"}
    assert_table(
        actual, {"ch0": scaled[:, 0], "ch1": scaled[:, 1], "time": np.arange(3001) * 10**9 // 44100}, rtol=1e-7
    )


def test_gain_is_one_kernel_and_saturates(flow):
    samples = noise("<i2", 2, 1000)
    steps = (
        'flowfrommedia name=a ! flowmap name=b expr="ch0 = 1.5 * ch0, ch1 = ch1 > 0 ? ch1 : null" ! flowtomedia name=c'
    )
    seen = trace(flow, f"{audio_source(flow, samples)} ! {steps} ! {sink()}")
    assert list(seen.launches()) == ["a ! b ! c"]
    louder = np.clip(np.sign(samples[:, 0]) * np.floor(np.abs(1.5 * samples[:, 0]) + 0.5), -32768, 32767)
    np.testing.assert_array_equal(read_audio(flow, "<i2", 2), np.c_[louder, np.maximum(samples[:, 1], 0)])


def test_state_goes_on_from_buffer_to_buffer(flow):
    samples = noise("<f4", 2, 5000)
    steps = """flowrecur init="s = 0.0" expr="s = 0.9 * s + 0.1 * ch0" ! flowconvolve expr=ch1 kernel="0.5, 0.25, 0.25"
        ! flowmap expr="ch0 = s + ch1" keep=ch0"""
    flow.succeed(f"{audio_source(flow, samples)} ! flowfrommedia ! {steps} ! flowtomedia ! {sink()}")
    expected = lfilter([0.1], [1, -0.9], samples[:, 0]) + lfilter([0.5, 0.25, 0.25], 1, samples[:, 1])
    np.testing.assert_allclose(read_audio(flow, "<f4", 1)[:, 0], expected, atol=1e-6)


def test_a_filter_drops_samples(flow):
    samples = noise("<f4", 2)
    flow.succeed(f'{audio_source(flow, samples)} ! flowfrommedia ! flowfilter expr="ch0 > 0" ! flowtomedia ! {sink()}')
    np.testing.assert_array_equal(read_audio(flow, "<f4", 2), samples[samples[:, 0] > 0])


def test_a_table_becomes_sound(flow):
    source = 'flowsweepsrc axes="i = range(70000)" ! flowmap expr="ch0 = i / 70000"'
    flow.succeed(f"{source} ! flowtomedia ! audio/x-raw,format=S16LE,rate=8000 ! {sink()}")
    expected = np.minimum(np.floor(np.arange(70000) / 70000 * 32768 + 0.5), 32767)
    np.testing.assert_array_equal(read_audio(flow, "<i2", 1)[:, 0], expected)


SOUND = "audiotestsrc num-buffers=2 ! audio/x-raw,rate=8000 ! flowfrommedia"


@pytest.mark.parametrize(
    ("pipeline", "words"),
    [
        (f"{SOUND} ! flowtomedia ! audio/x-raw,rate=9000", ["flowtomedia0", "audioresample"]),
        (f"{SOUND} ! flowmap keep=time ! flowtomedia", ["flowtomedia0", "ch0"]),
        (
            "filesrc location=input.raw ! audio/x-raw,format=S16LE,channels=2,rate=8000,layout=interleaved"
            " ! flowfrommedia",
            ["flowfrommedia0", "rawaudioparse"],
        ),
    ],
)
def test_mistakes(cpu, pipeline, words):
    cpu.write("input.raw", bytes(101))
    error = cpu.error(f"{pipeline} ! fakesink")
    assert all(word in error for word in words), error
