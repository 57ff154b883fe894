"""flowplot, by the pixels of its frames. Places are worked out from the box of the axes, so no test needs a font."""

import re
import shlex
import struct
import zlib

import numpy as np
import pytest

pytestmark = pytest.mark.usefixtures("media_plugins")

BLUE, ORANGE, BORDER, GRID = 0x2066C0, 0xE8710A, 0x707070, 0xE6E6E6
PNG = "videoconvert ! video/x-raw,format=RGB ! pngenc ! filesink location=chart.png"
THREE_ROWS = 'flowsweepsrc axes="i = range(3)"'
# A batch of a sweep counts as one byte, so identity gives `rate` buffers a second their timestamps.
TIMED = 'flowsweepsrc axes="i = range({rows})" batch-rows={each} ! identity datarate={rate}'


def frames(flow, pipeline, width=800, height=450):
    """As numbers 0xRRGGBB."""
    flow.succeed(f"{pipeline} ! filesink location=frames.raw")
    return np.fromfile(flow.folder / "frames.raw", np.uint32).reshape(-1, height, width) & 0xFFFFFF


def times(flow, pipeline):
    """Of each frame, in milliseconds."""
    words = ["gst-launch-1.0", "-v", *shlex.split(f"{pipeline} ! video/x-raw,width=64 ! fakesink silent=false")]
    found = re.findall(r"chain .* pts: 0:00:([\d.]+), duration: 0:00:([\d.]+)", flow.command(words).stdout)
    return [(round(float(start) * 1000), round(float(length) * 1000)) for start, length in found]


def padded(low, high):
    return low - 0.04 * (high - low), high + 0.04 * (high - low)


class Chart:
    """The pixels inside the axes, which cover the given ranges."""

    def __init__(self, frame, x_range, y_range):
        top, bottom = np.flatnonzero((frame == BORDER).mean(axis=1) > 0.5)
        left, right = np.flatnonzero((frame == BORDER).mean(axis=0) > 0.4)
        self.pixels = frame[top + 1 : bottom, left + 1 : right]
        self.x_range, self.y_range = x_range, y_range

    def column(self, x):
        return np.interp(x, self.x_range, (0, self.pixels.shape[1])).astype(int)

    def row(self, y):
        return np.interp(y, self.y_range, (self.pixels.shape[0], 0)).astype(int)

    def at(self, x, y):
        return self.pixels[self.row(y), self.column(x)]

    def has_line(self, x, y, colour=BLUE):
        """Smoothing may leave only a neighbour in the pure colour."""
        row, column = self.row(y), self.column(x)
        return colour in self.pixels[row - 1 : row + 2, column - 1 : column + 2]

    def grid(self, axis):
        return np.flatnonzero((self.pixels == GRID).mean(axis=axis) > 0.7)


def draw(flow, pipeline, x_range, y_range):
    (frame,) = frames(flow, pipeline)
    return Chart(frame, x_range, y_range)


def test_lines_of_filtered_rows(flow):
    source = 'flowsweepsrc axes="i = range(20)" batch-rows=7 ! flowfilter expr="i <= 10"'
    chart = draw(flow, f'{source} ! flowplot y="a = i * i, 100 - a"', padded(0, 10), padded(0, 100))
    for i in (0, 2, 5, 9, 10):
        assert chart.has_line(i, i * i)
        assert chart.has_line(i, 100 - i * i, ORANGE)
    assert chart.has_line(8.5, (64 + 81) / 2)
    assert not chart.has_line(5, 50)


def test_ticks_are_at_round_numbers(cpu):
    source = cpu.source({"x": [3, 97], "y": [0.13, 0.94]})
    chart = draw(cpu, f"{source} ! flowplot x=x kind=scatter", padded(3, 97), padded(0.13, 0.94))
    np.testing.assert_allclose(chart.grid(0), chart.column(np.arange(0, 101, 10)), atol=1)
    np.testing.assert_allclose(chart.grid(1), chart.row(np.arange(9, 0, -1) / 10), atol=1)


@pytest.mark.parametrize(
    ("first", "last", "ticks"),
    [
        ("2024-03-05T09:20", "2024-03-05T15:40", np.arange("2024-03-05T10", "2024-03-05T16", dtype="M8[h]")),
        ("1969-09-20", "1970-04-10", np.arange("1969-10", "1970-05", dtype="M8[M]")),
        ("1700-01-01", "2240-01-01", np.arange("1700", "2251", 50, dtype="M8[Y]")),
    ],
)
def test_ticks_are_at_round_times(cpu, first, last, ticks):
    cpu.write("times.csv", f"t,y\n{first},1\n{last},2\n")
    seconds = np.array([first, last], "M8[s]").astype(float)
    chart = draw(cpu, "flowfilesrc location=times.csv ! flowplot x=t", padded(*seconds), padded(1, 2))
    np.testing.assert_allclose(chart.grid(0), chart.column(ticks.astype("M8[s]").astype(float)), atol=1)


def test_gaps(cpu):
    y = "i == 2 ? null : i == 5 ? nan : i == 7 ? inf : i"
    chart = draw(cpu, f'flowsweepsrc axes="i = range(10)" ! flowplot y="{y}"', padded(0, 9), padded(0, 9))
    shown = [x for x in np.arange(0.5, 9, 0.5) if chart.has_line(x, x)]
    assert shown == [0.5, 1, 3, 3.5, 4, 6, 8, 8.5]


def test_bars_of_strings(cpu):
    source = cpu.source({"name": ["pear", "apple", None, "fig"], "a": [4, -2, 99, None], "b": [1, 3, 99, 2]})
    chart = draw(cpu, f"{source} batch-rows=1 ! flowplot x=name kind=bar", (-0.5, 2.5), padded(-2, 4))
    for x, y, colour in [(-0.2, 4, BLUE), (0.2, 1, ORANGE), (0.8, -2, BLUE), (1.2, 3, ORANGE), (2.2, 2, ORANGE)]:
        rows = np.flatnonzero(chart.pixels[:, chart.column(x)] == colour)
        np.testing.assert_allclose([rows[0], rows[-1] + 1], sorted(chart.row([0, y])), atol=1)
    for x in (0.5, 1.8):
        assert not np.isin(chart.pixels[:, chart.column(x)], [BLUE, ORANGE]).any()


def test_scatter_has_a_dot_for_each_row_and_nothing_else(cpu):
    x, y = np.random.default_rng(1).normal(size=(2, 50))
    source = cpu.source({"x": x.tolist(), "y": y.tolist()})
    chart = draw(cpu, f"{source} ! flowplot x=x y=y kind=scatter", padded(x.min(), x.max()), padded(y.min(), y.max()))
    assert (chart.at(x, y) == BLUE).all()
    rows, columns = np.nonzero(chart.pixels == BLUE)
    assert np.hypot(rows[:, None] - chart.row(y), columns[:, None] - chart.column(x)).min(axis=1).max() <= 4


def test_one_spike_in_a_million_rows_shows(cpu):
    plot = 'flowsweepsrc axes="i = range(1e6)" ! flowplot y="i == 654321 ? 10 : i % 2"'
    chart = draw(cpu, plot, padded(0, 999999), padded(0, 10))
    assert (chart.at(np.linspace(0, 999999, 300), 0.5) == BLUE).all()
    np.testing.assert_allclose(np.flatnonzero(chart.pixels[chart.row(9)] == BLUE), chart.column(654321), atol=1)


def test_the_end_of_a_very_long_line_shows(cpu):
    plot = 'flowsweepsrc axes="i = range(20001)" ! flowplot x="i % 2" y="i == 20000 ? 10 : i < 19999 ? rand(1) : 0"'
    chart = draw(cpu, f"{plot} y-min=0 y-max=10", padded(0, 1), (0, 10))
    assert all(chart.has_line(x, 10 - 10 * x) for x in (0.1, 0.4, 0.7))


def test_fixed_range_cuts_lines_off(cpu):
    source = cpu.source({"y": [0.0, 20.0, 5.0, 5.0, -1e300]})
    chart = draw(cpu, f"{source} ! flowplot y-min=0 y-max=10", padded(0, 4), (0, 10))
    assert all(chart.has_line(x, y) for x, y in [(0.25, 5), (1.8, 8), (2.5, 5), (3, 2)])
    assert BLUE not in chart.pixels[:, chart.column(0.6) : chart.column(1.6)]


@pytest.mark.parametrize("value", ["0", "5e-324 * i", "-1e308", "(i - 1) * 1.7e308", "9223372036854775807 - i"])
def test_flat_and_huge_ranges_are_centred(cpu, value):
    chart = draw(cpu, f'{THREE_ROWS} ! flowplot x="{value}" y="{value}" kind=scatter', (0, 1), (0, 1))
    assert chart.at(0.5, 0.5) == BLUE


def test_no_rows_give_empty_axes(cpu):
    chart = draw(cpu, f"{THREE_ROWS} ! flowfilter expr=false ! flowplot kind=bar", (0, 1), (0, 1))
    assert GRID in chart.pixels
    assert BLUE not in chart.pixels


def test_text_that_cannot_be_printed_or_has_no_font(cpu):
    cpu.write("names.csv", b"name,y\n\xef\xbf\xbe,1\n\x01\x7f,2\n" + b"long" * 1000 + b",3\n")
    cpu.write("fonts.conf", "<fontconfig><cachedir>cache</cachedir></fontconfig>")
    for env in ({}, {"FONTCONFIG_FILE": str(cpu.folder / "fonts.conf")}):
        cpu.succeed("flowfilesrc location=names.csv ! flowplot x=name kind=bar ! filesink location=frame.raw", env)
        frame = np.fromfile(cpu.folder / "frame.raw", np.uint32).reshape(450, 800) & 0xFFFFFF
        assert (Chart(frame, (-0.5, 2.5), (0, 3.12)).at([0, 1, 2], [0.9, 1.9, 2.9]) == BLUE).all()


@pytest.mark.parametrize(
    ("caps", "width", "height"), [("width=333,height=201", 333, 201), ("height=180", 320, 180), ("width=1", 1, 1)]
)
def test_size_comes_from_downstream(cpu, caps, width, height):
    (frame,) = frames(cpu, f"{THREE_ROWS} ! flowplot y=1 kind=bar ! video/x-raw,{caps}", width, height)
    assert frame[height // 2, width // 2] == BLUE


def test_one_png_however_the_stream_is_cut(cpu):
    files = set()
    for cut in ("", "batch-rows=7", "batch-rows=1000 ! flowtestcut seed=3"):
        cpu.succeed(f'flowsweepsrc axes="t = linspace(0, 9, 5000)" {cut} ! flowplot y="sin(t), t" title=Cuts ! {PNG}')
        files.add((cpu.folder / "chart.png").read_bytes())
    (png,) = files
    assert png[:8] == b"\x89PNG\r\n\x1a\n"
    chunks, place = [], 8
    while place < len(png):
        end = place + 8 + int.from_bytes(png[place : place + 4], "big")
        assert zlib.crc32(png[place + 4 : end]) == int.from_bytes(png[end : end + 4], "big")
        chunks.append((png[place + 4 : place + 8], png[place + 8 : end]))
        place = end + 4
    assert struct.unpack(">II", chunks[0][1][:8]) == (800, 450)
    assert [kind for kind, _ in chunks if kind in (b"IHDR", b"IEND")] == [b"IHDR", b"IEND"]
    assert len(zlib.decompress(b"".join(data for kind, data in chunks if kind == b"IDAT"))) == 450 * (1 + 800 * 3)


@pytest.mark.parametrize("ending", [f"! {PNG}", "! filesink location=chart.png", f"span=50 ! {PNG}"])
def test_a_tee_does_not_hang(cpu, ending):
    source = 'flowsweepsrc axes="i = range(500)" batch-rows=1 ! tee name=t'
    cpu.succeed(f"{source} ! queue ! flowplot {ending} t. ! queue ! fakesink")
    assert (cpu.folder / "chart.png").stat().st_size > 0


def test_the_last_rows_move_along(cpu):
    shown = frames(cpu, f"{TIMED.format(rows=24, each=4, rate=25)} ! flowplot y=i*i span=6 kind=scatter")
    assert len(shown) == 6
    for number, frame in enumerate(shown):
        rows = np.arange(4 * number + 4)[-6:]
        chart = Chart(frame, padded(rows[0], rows[-1]), padded(rows[0] ** 2, rows[-1] ** 2))
        assert (chart.at(rows, rows**2) == BLUE).all()


def test_old_categories_are_forgotten(cpu):
    source = cpu.source({"name": list("abcdefgd"), "y": [9, 9, 9, 9, 9, 1, 2, 3]})
    last = frames(cpu, f"{source} batch-rows=8 ! flowplot x=name span=3 kind=scatter")[-1]
    assert (Chart(last, (-0.5, 2.5), padded(1, 3)).at([0, 1, 2], [3, 1, 2]) == BLUE).all()


@pytest.mark.parametrize("plot", ["identity datarate=25 ! flowplot", "flowplot span=buffer"])
def test_a_chart_of_each_buffer(cpu, plot):
    shown = frames(cpu, f'flowsweepsrc axes="i = range(6)" batch-rows=2 ! {plot} y=6-i kind=bar y-max=8')
    assert len(shown) == 3
    for number, frame in enumerate(shown):
        chart = Chart(frame, (-0.5, 1.5), (0, 8))
        tops = [np.flatnonzero(chart.pixels[:, chart.column(x)] == BLUE)[0] for x in (0, 1)]
        np.testing.assert_allclose(tops, chart.row([6 - 2 * number, 5 - 2 * number]), atol=1)


def test_frames_have_the_times_of_their_rows(cpu):
    assert times(cpu, f"{TIMED.format(rows=3, each=1, rate=10)} ! flowplot") == [(0, 100), (100, 100), (200, 100)]
    assert len(times(cpu, f"{TIMED.format(rows=3, each=1, rate=10)} ! flowplot span=stream")) == 1
    *thinned, last = times(cpu, f"{TIMED.format(rows=50, each=1, rate=1000)} ! flowplot")
    assert thinned == [(0, 15), (15, 15), (30, 15), (45, 15)]
    assert last[0] >= 49


def test_frames_of_untimed_rows_follow_each_other(cpu):
    starts, lengths = np.transpose(times(cpu, f"{THREE_ROWS} batch-rows=1 ! flowplot span=buffer"))
    assert list(lengths) == [40] * 3
    assert (np.diff(starts) >= 40).all()


def test_rows_show_when_a_feed_falls_silent(cpu):
    """The second row comes too soon for a frame, and the feed ends only when there is a second frame all the same."""
    wait = 'until [ "$(cat frames.raw 2>/dev/null | wc -c)" -ge 18432 ]; do sleep 0.02; done'
    plot = "fdsrc ! flowcsvdec types=y:i64 batch-rows=1 ! flowplot span=9 ! video/x-raw,width=64"
    sink = "filesink location=frames.raw buffer-mode=unbuffered"
    result = cpu.command(["sh", "-c", f"(printf 'y\\n1\\n2\\n'; {wait}) | gst-launch-1.0 -q {plot} ! {sink}"])
    assert result.status == 0, result.stderr
    first, second = np.fromfile(cpu.folder / "frames.raw", np.uint32).reshape(2, 36, 64)
    assert (first != second).any()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("kind=pie", "kind must be"),
        ("span=0", "span must be auto, stream, buffer or a number"),
        ("span=1e9", "more than max-rows"),
        ("y-min=nan", "y-min must be a finite number"),
        ("y-min=2 y-max=2", "y-min must be less than y-max"),
        ('x="i, i + 1"', "x takes one expression"),
        ("y=ii", "'ii'"),
        ("y=\"'text'\"", "y must be a number, but this has type string"),
        ("x=i", "Set y to what to plot"),
        ("y=1,2,3,4,5,6,7,8,9,10,11", "at most 10 series"),
        ("max-rows=2", "more than 2 rows"),
    ],
)
def test_mistakes(cpu, settings, message):
    error = cpu.error(f"{THREE_ROWS} ! flowplot {settings} ! filesink location=frames.raw")
    assert error.startswith("flowplot0: ")
    assert message in error
    assert (cpu.folder / "frames.raw").stat().st_size == 0


def test_columns_that_change(cpu):
    both = f'concat name=c {THREE_ROWS} ! c. flowsweepsrc axes="{{}} = [4.0]" ! c. c. ! flowplot'
    assert "changed from (row:i64, i:i64) to (row:i64, j:f64)" in cpu.error(f"{both.format('j')} ! fakesink")
    assert draw(cpu, both.format("i"), padded(0, 2), padded(0, 4)).has_line(1, 3)
