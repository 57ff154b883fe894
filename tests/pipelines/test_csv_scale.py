"""CSV that is long enough for many threads and rounds, and the spellings of values, against pandas and Python."""

import csv
import datetime
import io
import random
from collections import Counter
from dataclasses import replace
from email.utils import parsedate_to_datetime

import numpy as np
import pytest

from memory import peak_memory
from tables import assert_table

THREADS = {"GST_FLOW_THREADS": "5"}


def test_quoted_lines_that_look_like_rows(cpu):
    """Threads must guess where rows start, and here most guesses are wrong."""
    generator = random.Random(5)
    rows = [[i, "7,x,8\n" * generator.choice([0, 1, 40, 9000 * (i % 50 == 0)]) + "end", i % 7] for i in range(30_000)]
    text = io.StringIO()
    csv.writer(text).writerows([["i", "s", "k"], *rows])
    cpu.write("input.csv", text.getvalue())
    table = cpu.table('flowfilesrc location=input.csv ! flowmap expr="n = length(s), r = row()" keep=i,n,k,r', THREADS)
    assert table.rows() == [(i, len(s), k, i) for i, s, k in rows]


@pytest.mark.parametrize("on_error", ["skip", "null"])
def test_faults_all_through_a_file_are_counted(cpu, on_error):
    cells = [f"{i},{'oops' if i % 1001 == 1000 else '' if i % 5 == 0 else i % 9}" for i in range(400_000)]
    cpu.write(
        "input.csv", "\n".join(["i,x", *(cell if i % 7003 else cell + ",9,9" for i, cell in enumerate(cells, 1))])
    )
    source = f"flowfilesrc location=input.csv types=x:i8 on-error={on_error}"
    whole = [i for i in range(400_000) if (i + 1) % 7003]
    bad = {i for i in whole if i % 1001 == 1000}
    kept = [i for i in whole if on_error == "null" or i not in bad]
    assert_table(
        cpu.table(source, THREADS), {"i": kept, "x": [None if i in bad or i % 5 == 0 else i % 9 for i in kept]}
    )
    first, totals = cpu.warnings(f"{source} ! fakesink")
    assert "At line 1002, column 2 ('x') of input.csv: 'oops' is not a valid i8." in first
    assert f"Rows skipped: {400_000 - len(kept)}. Cells made null: {len(bad) * (on_error == 'null')}." in totals


def test_the_first_fault_is_the_one_that_is_told(cpu):
    lines = ['"a\r\nb",1,2'] * 900_000
    lines[800_000], lines[800_001], lines[850_000] = "a,1,x", "a,y,2", "a"
    cpu.write("input.csv", "\r\n".join(["s,m,n", *lines]))
    error = cpu.error('flowfilesrc location=input.csv types="s:string, m:i8, n:i8" ! fakesink', THREADS)
    assert "At line 1600002, column 3 ('n') of input.csv: 'x' is not a valid i8." in error


def test_keys_of_every_length_over_several_batches(flow):
    generator = random.Random(6)
    keys = ["".join(generator.choices("ab é", k=generator.randint(1, 20))).strip() or "c" for _ in range(3000)]
    cells = generator.choices(keys[:2000], k=150_000) + generator.choices(keys, k=50_000)
    flow.write("input.csv", "k\n" + "".join(f"{' ' * (i % 11 == 0)}{cell}\n" for i, cell in enumerate(cells)))
    table = flow.table('flowfilesrc location=input.csv ! flowreduce by=k expr="n = count()"', THREADS)
    assert dict(table.rows()) == Counter(cells)


def test_ten_times_the_file_takes_no_more_memory(cpu):
    """Its ids do not repeat, and keeping them or the text would take 70 MB more."""
    peaks = []
    for copies in (3, 30):
        block = b"".join(b"id-%s-%d,1\n" % (b"@" * 50, i) for i in range(50_000))
        cpu.write("input.csv", b"id,n\n" + b"".join(block.replace(b"-@", b"-%d" % copy) for copy in range(copies)))
        small = replace(cpu, environment={**cpu.environment, "GST_FLOW_THREADS": "2"})
        peaks.append(peak_memory(small, "flowfilesrc location=input.csv ! flowreduce expr=sum(n)", 50_000 * copies))
    assert peaks[1] < peaks[0] + 30_000


@pytest.mark.parametrize("mark", [".", ","])
def test_short_decimals_are_exact(cpu, mark):
    generator = random.Random(7)

    def digits(least, most):
        return "".join(generator.choices("0123456789", k=generator.randint(least, most)))

    wholes = [generator.choice(["", "-"]) + str(int(digits(1, 18))) for _ in range(20_000)]
    floats = [f"{whole[: generator.randint(2, 10)]}.{digits(0, 10)}" for whole in wholes]
    lines = (f"{whole};{text};{text}\n".replace(".", mark) for whole, text in zip(wholes, floats, strict=True))
    cpu.write("input.csv", "n;x;y\n" + "".join(lines))
    table = cpu.table('flowfilesrc location=input.csv types=y:f32 ! flowmap expr="y = f64(y)"')
    assert table["n"] == [int(whole) for whole in wholes]
    assert [repr(value) for value in table["x"]] == [repr(float(text)) for text in floats]
    assert table["y"] == [float(np.longdouble(text).astype(np.float32)) for text in floats]


def test_spellings_of_dates_against_strptime(cpu):
    clocks = ["", " %H:%M", " %H:%M:%S.%f", " %I:%M:%S %p", " %-I:%M%p", " %H:%M:%S %z", " %H:%M UTC%z"]
    dates = ["%d/%m/%Y", "%-m/%-d/%y", "%d.%m.%Y", "%d.%m.%y", "%Y/%m/%d", "%Y.%-m.%-d", "%m-%d-%Y", "%d-%b-%y"]
    dates += ["%-d %B %Y", "%b %-d, %Y", "%A, %B %d, %Y", "%a, %d %b %Y", "%Y-%b-%d", "%Y-%m-%d"]
    spellings = [date + clock for date in dates for clock in clocks]
    spellings += ["%Y%m%dT%H%M%S%z", "%d/%b/%Y:%H:%M:%S %z", "%a %b %d %H:%M:%S %Y", "%a %b %d %H:%M:%S %z %Y"]
    generator = random.Random(8)
    zones = [datetime.timezone(datetime.timedelta(minutes=minutes)) for minutes in (0, 330, -480)]
    times = [datetime.datetime.fromtimestamp(generator.uniform(0, 3e9), generator.choice(zones)) for _ in range(60)]
    columns = {f"t{i}": [time.strftime(spelling) for time in times] for i, spelling in enumerate(spellings)}

    def read(text, spelling):
        time = datetime.datetime.strptime(text, spelling.replace("%-", "%"))
        return round(time.replace(tzinfo=time.tzinfo or datetime.UTC).timestamp() * 1e6) * 1000

    expected = {
        name: [read(text, spelling) for text in texts]
        for (name, texts), spelling in zip(columns.items(), spellings, strict=True)
    }
    assert_table(cpu.table(cpu.source(columns)), expected)


def test_names_of_zones_against_the_mail_parser(cpu):
    texts = [
        f"Thu, 29 Feb 2024 13:05:09 {zone}" for zone in ("GMT", "UT", "Z", "EST", "EDT", "MST", "MDT", "PST", "PDT")
    ]
    assert cpu.table(cpu.source({"t": texts}))["t"] == [
        int(parsedate_to_datetime(t).timestamp()) * 10**9 for t in texts
    ]


def test_pyarrow_and_numpy_read_what_we_write(cpu):
    arrow_csv = pytest.importorskip("pyarrow.csv")
    generator = np.random.default_rng(9)
    columns = {
        "n": generator.integers(-(2**63), 2**63 - 1, 2000),
        "x": generator.normal(size=2000) * 10.0 ** generator.integers(-30, 30, 2000),
        "t": generator.integers(0, 2**62, 2000).astype("datetime64[ns]"),
        "s": list(generator.choice(np.array(["", None, "NA", " a ", 'b,"c"\r\nd', "=1"], object), 2000)),
    }
    source = cpu.source(columns)
    cpu.text(
        f"{source} ! flowfilesink location=all.csv  {source} ! flowmap keep=n,x ! flowfilesink location=numbers.csv"
    )
    table = arrow_csv.read_csv(
        cpu.folder / "all.csv",
        parse_options=arrow_csv.ParseOptions(newlines_in_values=True),
        convert_options=arrow_csv.ConvertOptions(strings_can_be_null=True, quoted_strings_can_be_null=False),
    )
    assert table["s"].to_pylist() == columns["s"]
    assert all(np.array_equal(table[name].to_numpy(), columns[name]) for name in "nxt")
    numbers = np.loadtxt(cpu.folder / "numbers.csv", "i8,f8", delimiter=",", skiprows=1)
    assert numbers.tolist() == list(zip(columns["n"].tolist(), columns["x"].tolist(), strict=True))
