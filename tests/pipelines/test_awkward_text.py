"""Names and strings are data: none becomes a kernel's source, or a path in the cache."""

import csv
import io
import re

import pytest

MARKER = "zqmarker"
NAMES = [f'*/ {MARKER} "); #error', f"../../{MARKER}\n#error \\", f"{MARKER}'s %s%n ??/", MARKER]
KEY, VALUE, RESULT, PLAIN = NAMES
STRINGS = [f'"{MARKER}*/\n#error', f"../{MARKER}'\\"]
FILE = f'{MARKER} "\n#error \\'


def literal(text):
    return "'" + text.replace("'", "''") + "'"


K, V, R = (f"col({literal(name)})" for name in (KEY, VALUE, RESULT))
A, B = STRINGS
ROWS = [(A, 1), (B, 2), (A, 4)]


def with_results(*results):
    return [(KEY, VALUE, RESULT), *((*row, result) for row, result in zip(ROWS, results, strict=True))]


def run(flow, *words):
    """The words go to gst-launch-1.0 as they are, but for its own escapes. Returns the printed cells."""
    text = io.StringIO()
    csv.writer(text).writerows([(KEY, VALUE), *ROWS])
    flow.write(f"{FILE}.csv", text.getvalue())
    escaped = [re.sub(r"(?s)^([a-z]+)=(.*)", quote, word) for word in (*SOURCE, "!", *words)]
    cache = flow.folder / "cache"
    command = [*flow.wrapper, "gst-launch-1.0", "--no-fault", "-q", *escaped, "!", "flowcsvenc", "!", "fdsink"]
    result = flow.command(command, {"XDG_CACHE_HOME": str(cache)})
    assert result.status == 0, result.stderr
    entries = list((cache / "gst-dataflow").iterdir())
    assert entries
    assert {path for path in flow.folder.rglob("*") if MARKER in path.name} <= set(flow.folder.glob(f"{MARKER} *"))
    for entry in entries:
        assert re.fullmatch(r"[0-9a-f]{64}\.kernel", entry.name)
        # The emulator's image of a kernel is its source.
        assert not flow.is_emulated or b'#include "kernels/cuda/device/' in entry.read_bytes()
        assert MARKER.encode() not in entry.read_bytes()
    return [tuple(row) for row in csv.reader(io.StringIO(result.stdout))]


def quote(setting):
    return f'{setting[1]}="' + re.sub(r'["\\]', r"\\\g<0>", setting[2]) + '"'


SOURCE = ["flowfilesrc", f"location={FILE}.csv"]
CASES = {
    "map and filter": (
        [
            *("flowmap", f"name={MARKER}", f"params={PLAIN} = {literal(B)}, {R} = 10"),
            f"expr={V} = {K} == {PLAIN} ? {literal(A)} : {PLAIN}",
            *("!", "flowfilter", f"expr={V} in ({literal(A)}, 'other')"),
        ],
        [(KEY, VALUE), (B, A)],
    ),
    "reduce": (["flowreduce", f"by={K}", f"expr={R} = sum({V})"], [(KEY, RESULT), (A, 5), (B, 2)]),
    "scan": (["flowscan", f"expr={R} = sum({V})"], with_results(1, 3, 7)),
    "recur": (["flowrecur", f"init={R} = 2", f"expr={R} = {R} * {R} + {V}"], with_results(5, 27, 733)),
    "rolling": (["flowrolling", "size=2", f"expr={R} = sum({V})"], with_results(1, 3, 6)),
    "window": (
        ["flowwindow", "size=2", f"expr={R} = sum({V})", "!", "flowmap", f"keep={R}"],
        [(RESULT,), (3,), (4,)],
    ),
    "sort": (["flowsort", f"expr={V} desc"], [(KEY, VALUE), *reversed(ROWS)]),
    "histogram": (
        ["flowhistogram", f"expr={V}", "bins=2", "min=0", "max=6", "!", "flowmap", "keep=count"],
        [("count",), (2,), (1,)],
    ),
    "neighbours": (
        ["flowframe", "width=3", "!", "flowmap", f"expr={R} = {V}[1, 0]", f"keep={K}, {V}, {R}"],
        with_results(2, 4, 4),
    ),
    "join": (
        ["j.", "flowsweepsrc", f"axes={K} = [{literal(A)}], {R} = 7", "!", "j.table", "flowjoin", "name=j", f"on={K}"],
        [(KEY, VALUE, RESULT), (A, 1, 7), (A, 4, 7)],
    ),
}


def as_text(rows):
    return [tuple(map(str, row)) for row in rows]


@pytest.mark.parametrize("case", CASES)
def test_operators(cuda, case):
    words, expected = CASES[case]
    assert run(cuda, *words) == as_text(expected)


def test_a_users_kernel(cuda):
    """Its text is source, but its file's name and those of its columns and parameters are not."""
    cuda.write(
        f"{FILE}.cu",
        "__global__ void f(long long rows, const long long *x, long long *y, long long gain) {\n"
        "  if (threadIdx.x < rows) y[threadIdx.x] = gain * x[threadIdx.x];\n}\n",
    )
    settings = [f"location={FILE}.cu", "function=f", f"inputs={V}", f"outputs={literal(RESULT)}:i64"]
    assert run(cuda, "flowkernel", *settings, f"params={PLAIN} = 3") == as_text(with_results(3, 6, 12))
