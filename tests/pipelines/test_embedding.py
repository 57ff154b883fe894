"""The example applications in pipelines/embedding."""

import ast
import functools
import os
import shutil

import numpy as np
import pytest

from devices import ROOT
from harness import ahead_in

API = ROOT / "build" / "plugins" / "api"
SYSTEM_PYTHON = "/usr/bin/python3"


def find_example(name):
    path = os.pathsep.join([os.environ["PATH"], str(ROOT / "build" / "pipelines" / "embedding")])
    return shutil.which(f"flow-example-{name}", path=path) or pytest.skip(f"the example '{name}' is not built")


def stream(flow, *arguments):
    return flow.command([*flow.wrapper, find_example("stream"), *arguments])


@pytest.mark.usefixtures("media_plugins")
def test_the_c_example_runs_the_chain_that_it_is_given(flow):
    rows = 500_000  # more than all its blocks hold
    chain = f'flowfilter device={flow.device} expr="x > 10" ! flowreduce by=key expr="n = count(), top = max(x)"'
    x = np.arange(11, rows)
    expected = ["key,n,top", *(f"{key},{np.sum(x % 3 == key)},{x[x % 3 == key].max()}" for key in range(3))]
    assert stream(flow, chain, str(rows)).stdout.splitlines() == expected


@pytest.mark.usefixtures("media_plugins")
def test_the_c_example_prints_every_row_and_type(cpu):
    assert stream(cpu, "flowmap keep=x", "500000").stdout.split() == ["x", *map(str, range(500_000))]
    items = "s = key > 0 ? 'a' : 'b', q = i8(-6 // key), u = u16(x * 30000), f = f32(x / 2), b = x > 1"
    assert stream(cpu, f'flowmap expr="{items}"', "3").stdout.splitlines() == [
        "key,x,s,q,u,f,b",
        "0,0,b,null,0,0,false",
        "1,1,a,-6,30000,0.5,false",
        "2,2,a,-3,60000,1,true",
    ]
    assert stream(cpu, "flowreduce expr=n=count()", "0").stdout == "n\n0\n"


@pytest.mark.usefixtures("media_plugins")
@pytest.mark.parametrize(
    ("chain", "message"),
    [
        ("flowmap expr=1+", "The expression ends"),
        ("flowmap expr=y", "There is no column 'y'"),
        ("flowmop", 'no element "flowmop"'),
        ("flowcsvenc", "The sample does not hold rows of a table"),
        ('flowrolling time="x < 200000 ? x : 0" size=2 expr=m=max(x) ! flowreduce expr=count()', "200000"),
    ],
)
def test_the_c_example_ends_at_an_error(cpu, chain, message):
    result = stream(cpu, chain, "1000000000")
    assert result.status == 1
    assert message in result.stderr


def test_the_cuda_example(gpu):
    result = gpu.command([*gpu.wrapper, find_example("device")])
    assert result.status == 0, result.stderr
    assert int(result.stdout) == int((2 * np.arange(0, 1 << 28, 3) + 1).sum())


@pytest.fixture
def python(cpu):
    if "FLOW_TEST_SANITIZED" in os.environ or not (API / "GstDataflow-1.0.typelib").exists():
        pytest.skip("needs the introspection data, of a build without sanitisers")
    variables = {
        "GI_TYPELIB_PATH": ahead_in("GI_TYPELIB_PATH", API),
        "LD_LIBRARY_PATH": ahead_in("LD_LIBRARY_PATH", API),
        "PYTHONPATH": str(ROOT / "pipelines" / "embedding"),
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    return lambda *words: cpu.command([SYSTEM_PYTHON, *words], variables)


def test_the_python_example(python):
    arrays = functools.partial(python, "-m", "arrays")
    x = np.arange(1_000_000)
    expected = [{"key": key, "n": len(x[key::3]), "mean": x[key::3].mean()} for key in range(3)]
    assert list(map(ast.literal_eval, arrays().stdout.splitlines())) == expected
    chain = "flowfilter expr=x<2 ! flowmap expr=\"s = key > 0 ? 'a' : 'b', q = 5 // key\" keep=s,q"
    assert arrays(chain).stdout.splitlines() == ["{'s': 'b', 'q': None}", "{'s': 'a', 'q': 5}"]
    failure = arrays("flowmap expr=y")
    assert failure.status == 1
    assert failure.stderr.startswith("There is no column 'y'")


USES_OF_THE_EXAMPLE = """
import itertools, numpy as np, arrays
arrays.Gst.init(None)
def run(chain, types, batches):
    return [{name: array.tolist() for name, array in result.items()} for result in arrays.run(chain, types, batches)]

batch = {"s": np.ma.masked_equal(["a", "b", "a", "c"], "c"), "x": np.ma.masked_equal([1, 2, 1000, 4], 1000)}
empty = {"s": np.array([], str), "x": np.arange(0)}
totals = run("flowreduce by=s expr=x=sum(x)", {"s": "string", "x": "i64"}, [batch, empty])
assert totals == [{"s": ["a", "b", None], "x": [1, 2, 4]}], totals
assert run("flowmap", {"x": "i64"}, [{"x": np.broadcast_to(np.arange(3)[:1], 3)}]) == [{"x": [0, 0, 0]}]
endless = ({"x": np.arange(2)} for _ in itertools.count())
assert run("identity eos-after=3 ! flowreduce expr=n=count()", {"x": "i64"}, endless) == [{"n": [4]}]
for bad in (np.ones((3, 4), np.int8), np.array([300]), np.array([1.7])):
    try:
        run("flowmap", {"x": "i8"}, [{"x": bad}])
    except (TypeError, ValueError):
        print("refused")
run("flowwindow time=x size=2 expr=count()", {"x": "i64"}, [{"x": np.array([9, 0])}])
"""


def test_the_python_example_with_nulls_strings_and_bad_arrays(python):
    result = python("-c", USES_OF_THE_EXAMPLE)
    assert (result.status, result.stdout.split()) == (0, ["refused"] * 3), result.stderr
    assert "late" in result.stderr
