"""max-bytes: whatever an element holds counts towards it, and nothing that the element has let go."""

import re

import pytest

from tables import assert_table

REFUSAL = r"^holder: This element would hold more than its limit of {}\. Raise its max-bytes\."
# The rows are stored by another element, which holds none of them.
ROWS = 'flowsweepsrc axes="x = range({})" batch-rows=2e4 ! flowmap expr="y = f64(x)" fuse=false'
ALL = 'by="k = x // 1000000000"'

HOLDERS = {
    "sort": "flowsort expr=y",
    "keys": "flowreduce by=x",
    "median": 'flowreduce expr="median(y)"',
}
# On a GPU, these get their memory in the same ways.
MORE_HOLDERS = {
    "distinct": 'flowreduce expr="count_distinct(y)"',
    "scan": 'flowscan by=x expr="n = count()"',
    "top": "flowsort expr=y limit=1e9",
    "sorted runs": f"flowsort expr=y {ALL} runs=true",
    "broadcast": 'flowreduce expr="z = y - avg(y)" broadcast=true',
    "broadcast runs": f'flowreduce expr="z = y - avg(y)" broadcast=true {ALL} runs=true',
    "lag": 'flowscan expr="z = lag(y, 1000000000)"',
    "recur": 'flowrecur by=x init="s = 0.0" expr="s = s / 2 + y"',
    "rolling": 'flowrolling size=1e9 expr="z = sum(y)"',
    "rolling keys": 'flowrolling size=2 by=x expr="z = sum(y)"',
    "window keys": 'flowwindow size=1e9 by=x expr="n = count()"',
    "open windows": 'flowwindow time=x size=1 lateness=1e9 expr="n = count()"',
    "sessions": 'flowwindow time=x gap=1e9 by=x expr="n = count()"',
    "window rows": 'flowwindow size=1e9 expr="z = y - avg(y)" broadcast=true',
    "histogram rows": "flowhistogram expr=y",
    "histogram keys": "flowhistogram expr=y by=x min=0 max=1",
    "mixture": "flowgmm columns=y components=2",
    "mixture's points": "flowgmm columns=y components=2 output=model",
    "frame": "flowframe width=1e9",
}


def check_refusal(flow, holder):
    """Each would take at least 16 MB, and end with no error, if the limit were overlooked."""
    message = flow.error(f"{ROWS.format('2e6')} ! {holder} name=holder max-bytes=4e6 ! fakesink")
    assert re.search(REFUSAL.format("4.0.MB"), message)


@pytest.mark.parametrize("holder", HOLDERS)
def test_what_outgrows_the_limit(flow, holder):
    check_refusal(flow, HOLDERS[holder])


@pytest.mark.parametrize("holder", MORE_HOLDERS)
def test_what_else_does(cpu, holder):
    check_refusal(cpu, MORE_HOLDERS[holder])


@pytest.mark.parametrize("holder", ["flowreduce by=s", 'flowreduce by=x expr="first(s)"', "flowsort expr=x"])
def test_strings_count(cpu, holder):
    source = cpu.source({"x": range(2000), "s": [f"{i:04000}" for i in range(2000)]})
    pipeline = f"{source} batch-rows=1000 ! {holder} name=holder max-bytes={{}} ! fakesink"
    assert re.search(REFUSAL.format("4.0.MB"), cpu.error(pipeline.format("4e6")))
    cpu.succeed(pipeline.format("4e7"))


@pytest.mark.parametrize(
    ("table", "settings"),
    [(f'{ROWS.format("2e6")} ! flowfilter expr="x % 3 > 0"', "on=x"), (ROWS.format("2e6"), "asof=x ordered=true")],
    ids=["filtered", "ordered"],
)
def test_a_joins_table(cpu, table, settings):
    stream = 'flowsweepsrc axes="x = [1000000000]"'
    message = cpu.error(f"{table} ! j.table {stream} ! flowjoin name=j {settings} max-bytes=4e6 ! fakesink")
    assert re.search("^j: The rows on the pad 'table' take more than 4.0.MB.*aise max-bytes", message)


def test_the_limit_is_close_to_what_is_held(flow):
    """The rows take 16 bytes each."""
    pipeline = (
        f'{ROWS.format("1e5")} ! flowsort name=holder expr="y desc" max-bytes={{}} ! flowreduce expr="x = first(x)"'
    )
    assert_table(flow.table(pipeline.format("1.62e6")), {"x": [99999]})
    assert re.search(REFUSAL.format("1.6.MB"), flow.error(f"{pipeline.format('1.6e6')} ! fakesink"))


def test_what_is_freed_or_passed_on_does_not_count(cpu):
    """The last element holds all that the others have made, and far more than they may."""
    chain = [
        'flowscan by="k = x % 7" expr="a = sum(y), b = lag(y, 5)"',
        'flowrolling size=100 expr="c = avg(y)"',
        'flowwindow size=100 expr="d = median(y)" broadcast=true',
        'flowreduce by="run = x // 100" runs=true expr="e = max(y)" broadcast=true',
        'flowsort by="x // 100" runs=true expr="y desc"',
        'flowhistogram by="part = x // 100" runs=true expr=y broadcast=true',
        "flowgmm columns=y components=2 mode=online",
        "flowframe width=1000",
        'flowmap expr="f = y[1, 0]" fuse=false',
        "flowsort per=stream expr=x max-bytes=1e9",
        'flowreduce per=stream expr="n = count(), last = last(x)"',
    ]
    source = ROWS.format("5e5").replace("2e4", "1500")
    actual = cpu.table(" ! ".join([source, *chain]), {"GST_FLOW_MAX_BYTES": "2e6"})
    assert_table(actual, {"n": [500000], "last": [499999]})


def test_the_variable_is_the_default_of_every_element(cpu):
    pipeline = f"{ROWS.format('1e6')} ! flowreduce name=holder by=x ! fakesink"
    message = cpu.error(pipeline, {"GST_FLOW_MAX_BYTES": "3e6"})
    assert re.search(REFUSAL.format("3.0.MB") + " It keeps every key", message)
    assert "GST_FLOW_MAX_BYTES must be a whole number" in cpu.error(pipeline, {"GST_FLOW_MAX_BYTES": "lots"})
    assert "max-bytes must be a whole number" in cpu.error(pipeline.replace("by=x", "by=x max-bytes=0"))
