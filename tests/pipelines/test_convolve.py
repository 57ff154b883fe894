"""flowconvolve, against SciPy."""

import numpy as np
import pytest
from scipy import ndimage, signal

from framed import flat, framing
from tables import assert_table
from tracer import trace

MODES = {"clamp": "nearest", "zero": "constant", "mirror": "mirror", "wrap": "wrap"}
PADDINGS = {"clamp": "edge", "zero": "constant", "mirror": "reflect", "wrap": "wrap"}


def random(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).integers(-9, 10, shape)


def spell(kernel):
    return '"' + "; ".join(", ".join(map(repr, line)) for line in np.atleast_2d(kernel).tolist()) + '"'


def convolved(a, kernel, border):
    """By padding, since ndimage.convolve misreads a kernel much larger than the image."""
    reach = [(0, 0), *(((size - 1) // 2, size // 2) for size in kernel.shape)]
    return signal.convolve(np.pad(a, reach, PADDINGS[border]), kernel[None], "valid", "direct")


@pytest.mark.parametrize("border", MODES)
@pytest.mark.parametrize("shape", [(3, 3), (2, 4), (1, 5)])
def test_the_oracle_is_ndimage(border, shape):
    a, kernel = random(2, 6, 7), random(*shape)
    assert np.array_equal(convolved(a, kernel, border), ndimage.convolve(a, kernel[None], mode=MODES[border]))


KERNELS = {
    "one": np.array([[3]]),
    "square": random(3, 3),
    "even": random(2, 4),
    "separable": np.outer([1, 2, 4, 2, -1, 1], [1, 0, 2, 8, 4, 2, 1]),
    "large": random(9, 10),
    "tall": random(33, 2),
    "wide": random(1, 37),
}


@pytest.mark.parametrize(("border", "shape"), [*((border, (2, 5, 7)) for border in MODES), ("mirror", (3, 1, 1))])
def test_every_border_and_way_of_computing(flow, border, shape):
    a = random(*shape)
    steps = [
        f'flowconvolve expr="{name} = a" kernel={spell(kernel)} border={border}' for name, kernel in KERNELS.items()
    ]
    source = f"{flow.source(flat(a=a), {'a': 'i8'})} batch-rows=80 ! {framing(a)} ! flowmap keep=a"
    actual = flow.table(" ! ".join([source, *steps]))
    assert_table(actual, flat(a=a, **{name: convolved(a, kernel, border) for name, kernel in KERNELS.items()}))
    assert {actual.types[name] for name in KERNELS} == {"f32"}


@pytest.mark.parametrize("border", MODES)
def test_tiles_of_large_odd_frames(flow, border):
    """Enough rows for a GPU's tiles, which neither side is a multiple of, and for several of the CPU's blocks."""
    count, height, width = 2, 61, 1101
    a = (np.arange(count * height * width) ** 2 % 19).reshape(count, height, width)
    kernel, large = random(3, 4), random(9, 9)
    actual = flow.table(
        f"""flowsweepsrc axes="i = range({a.size})" ! flowmap expr="a = f32(i * i % 19)" keep=a fuse=false
        ! {framing(a)} ! flowconvolve expr="b = a" kernel={spell(kernel)} border={border}
        ! flowconvolve expr="c = a" kernel={spell(large)} border={border}
        ! flowmap expr="b = i32(2 * b - a + px * frame), c = i32(c)" keep="b, c" """
    )
    frame, _, px = np.indices(a.shape)
    assert_table(actual, flat(b=2 * convolved(a, kernel, border) - a + px * frame, c=convolved(a, large, border)))


@pytest.mark.parametrize("border", ["zero", "mirror"])
def test_expressions_types_and_later_items(flow, border):
    a, kernel = np.random.default_rng(1).random((2, 4, 5)), np.random.default_rng(2).random((3, 3))
    actual = flow.table(
        f"""{flow.source(flat(a=a))} ! {framing(a)} ! flowtestcut seed=2 ! flowconvolve border={border} normalize=true
        kernel={spell(kernel)} params="k = 3" expr="b = a * k + px, again = b, narrow = f32(a), a"
        ! flowmap keep="a, b, again, narrow" """
    )

    def blur(values):
        return convolved(values, kernel / kernel.sum(), border)

    b = blur(3 * a + np.indices(a.shape)[2])
    assert_table({"narrow": actual.pop("narrow")}, flat(narrow=blur(a)), rtol=1e-6)
    assert_table(actual, flat(a=blur(a), b=b, again=blur(b)), rtol=1e-14)


def with_nulls(values, is_null):
    return [None if null else value for value, null in zip(np.ravel(values).tolist(), is_null.ravel(), strict=True)]


@pytest.mark.parametrize("name", ["square", "separable", "large"])
def test_nulls_and_nan_reach_only_where_a_weight_is_not_zero(flow, name):
    kernel = KERNELS[name].copy()
    kernel[1] = 0
    a, is_odd = random(1, 14, 15).astype(float), np.zeros((1, 14, 15), bool)
    is_odd[0, 0, 1] = is_odd[0, 9, 9] = True
    source = flow.source({"null": with_nulls(a, is_odd), "nan": np.where(is_odd, np.nan, a).ravel()}, {"nan": "f64"})
    actual = flow.table(
        f"""{source} ! {framing(a)} ! flowconvolve expr="u = col('null'), v = nan" kernel={spell(kernel)} border=zero
        ! flowmap keep="u, v" """
    )
    sums, is_reached = convolved(a, kernel, "zero"), convolved(is_odd * 1, (kernel != 0) * 1, "zero") > 0
    assert 0 < is_reached.sum() < a.size
    assert_table(actual, {"u": with_nulls(sums, is_reached), "v": np.where(is_reached, np.nan, sums).ravel()})


@pytest.mark.parametrize("cut", ["", "batch-rows=1", "batch-rows=16 ! flowtestcut seed=5"])
@pytest.mark.parametrize("taps", [1, 4, 9, 300])
def test_a_fir_filter_goes_on_from_buffer_to_buffer(flow, taps, cut):
    x, kernel = random(90), random(taps, seed=1)
    actual = flow.table(
        f"""{flow.source({"x": x})} {cut} ! flowfilter expr="x != 3"
        ! flowconvolve expr="y = x, z = f64(x) / 4" kernel={spell(kernel)} ! flowmap expr="r = row()" """
    )
    y = signal.lfilter(kernel, 1.0, x[x != 3])
    assert_table(actual, {"x": x[x != 3], "y": y, "z": y / 4, "r": np.flatnonzero(x != 3)})
    assert (actual.types["y"], actual.types["z"]) == ("f32", "f64")


@pytest.mark.parametrize("rows", [0, 1])
def test_the_shortest_signals(flow, rows):
    actual = flow.table(f'flowsweepsrc axes="x = range(5, {5 + rows})" ! flowconvolve expr=x kernel="2; 1; 1"')
    assert_table(actual, {"x": [10.0] * rows})


def test_a_null_stays_in_a_filter_after_its_buffer(flow):
    source = flow.source({"x": [1, 2, 3, None, 5, 6, 7, 8, 9]})
    actual = flow.table(f'{source} batch-rows=2 ! flowconvolve expr=x kernel="1, 0, 10"')
    assert_table(actual, {"x": [1, 2, 13, None, 35, None, 57, 68, 79]})


def test_a_long_f32_filter_does_not_drift(flow):
    flow.write("mean.txt", "1\n" * 200_000)
    actual = flow.table(
        f"""flowsweepsrc axes="i = range({flow.scaled(6400)})" ! flowmap expr="x = f32(0.7)" ! flowframe width=200
        ! flowconvolve expr=x kernel-location=mean.txt normalize=true ! flowreduce per=stream expr="min(x), max(x)" """
    )
    assert_table(actual, {"min(x)": [0.7], "max(x)": [0.7]}, rtol=1e-5)


def test_every_device_gives_the_same_bits(cuda, cpu):
    weights = np.random.default_rng(3).random((40, 9))
    steps = [weights, weights[:, :3], weights[:3, :3], np.outer(weights[:, 0], weights[0])]
    pipeline = 'flowsweepsrc axes="i = range(600)" ! flowmap expr="a = f32(rand(1))" ! flowframe width=30 height=20'
    pipeline += "".join(f' ! flowconvolve expr="b{i} = a" kernel={spell(kernel)}' for i, kernel in enumerate(steps))
    assert_table(cuda.table(pipeline), cpu.table(pipeline))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("square", {"reduce": 1}),
        ("separable", {"evaluate": 1, "reduce": 1}),
        ("large", {"evaluate": 1, "correlate": 1, "reduce": 1}),
    ],
)
def test_what_follows_a_convolution_fuses_with_it(flow, name, expected):
    kernel = np.outer([1, 2, 3, 4, 3, 2, 1, 1, 1], range(1, 10)) if name == "separable" else KERNELS[name]
    seen = trace(
        flow,
        f"""{flow.source({"a": range(35)})} ! flowframe width=7 height=5
        ! flowconvolve expr="b = a" kernel={spell(kernel)}
        ! flowmap expr="c = 2 * a + 3 * b" ! flowreduce per=stream expr="sum(c)" ! flowcsvenc ! fdsink""",
    )
    a = np.arange(35).reshape(1, 5, 7)
    assert float(seen.stdout.split()[1]) == pytest.approx((2 * a + 3 * convolved(a, kernel, "clamp")).sum(), 1e-6)
    assert {line["name"]: int(line["launches"]) for line in seen.lines["kernel"] if line["launches"] != "0"} == expected


@pytest.mark.parametrize(
    "content",
    [
        b"1,2.5\n-3,4e0\n",
        b"# made by numpy.savetxt\n1.0e+00 2.5e+00\n\n-3 4  # the last line",
        b'\xef\xbb\xbf1 , "2.5"\r\n-3,\t4\r\n',
        b"1\t2.5\r-3\t4\r",
        "1,2.5\r\n-3,4\r\n".encode("utf-16"),
    ],
)
def test_a_kernel_from_a_file(cpu, content):
    cpu.write("kernel.txt", content)
    a = random(1, 3, 3)
    actual = cpu.table(f"{cpu.source(flat(a=a))} ! {framing(a)} ! flowconvolve expr=a kernel-location=kernel.txt")
    assert actual["a"] == convolved(a, np.array([[1, 2.5], [-3, 4]]), "clamp").ravel().tolist()


@pytest.mark.parametrize(
    ("settings", "content", "message"),
    [
        ("kernel=1", b"", "Set expr"),
        ("expr=a", b"", "Set either kernel"),
        ("expr=a kernel=1 kernel-location=k", b"1", "not both"),
        ('expr=a kernel=" ; "', b"", "no numbers"),
        ('expr=a kernel="1,2; 3"', b"", "1 number in line 2, but 2"),
        ('expr=a kernel="1,,2"', b"", "lacks a number"),
        ('expr=a kernel="1,nan"', b"", "'nan' in line 1"),
        ('expr=a kernel="1/9"', b"", "'1/9'"),
        ("expr=a kernel=1e60", b"", "too large for f32"),
        ('expr=a kernel="0.1,0.2,-0.3" normalize=true', b"", "add up to 0"),
        ("expr=a kernel=1 border=reflect", b"", "clamp, zero, mirror or wrap"),
        ("expr=a kernel=1 border=wrap", b"", "needs framed data"),
        ('expr=a kernel="1,2; 3,4"', b"", "needs framed data"),
        ("expr=\"'text'\" kernel=1", b"", "Only numbers"),
        ("expr=aa kernel=1", b"", "Did you mean 'a'"),
        ("expr=a kernel-location=absent", b"", "'absent' cannot be read"),
        ("expr=a kernel-location=.", b"", "cannot be read"),
        ("expr=a kernel-location=k", b"#N/A,1\n2,3\n", "'#N/A' in line 1"),
        ("expr=a kernel-location=k", b"1,\n2,\n", "lacks a number"),
        ("expr=a kernel-location=k", b"0,25;0,5\n", "'25;0'"),
        ("expr=a kernel-location=k", b"0,25\t0,5\n", "in two ways"),
        ("expr=a kernel-location=k", b"\x93NUMPY\x01\x00", "not text"),
    ],
)
def test_mistakes(cpu, settings, content, message):
    cpu.write("k", content)
    error = cpu.error(f'flowsweepsrc axes="a = range(4)" ! flowconvolve {settings} ! flowprint')
    assert error.startswith("flowconvolve0: ")
    assert message in error
