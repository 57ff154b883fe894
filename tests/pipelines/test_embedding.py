"""The example applications in pipelines/embedding, and what the C API's library exports."""

import ast
import os
import re
import shutil
import subprocess

import numpy as np
import pytest

from devices import ROOT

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
def arrays(cpu):
    if "FLOW_TEST_SANITIZED" in os.environ or not (API / "GstDataflow-1.0.typelib").exists():
        pytest.skip("needs the introspection data, of a build without sanitisers")
    script = str(ROOT / "pipelines" / "embedding" / "arrays.py")
    variables = {"GI_TYPELIB_PATH": str(API), "LD_LIBRARY_PATH": str(API)}
    return lambda *chain: cpu.command([SYSTEM_PYTHON, script, *chain], variables)


def test_the_python_example(arrays):
    x = np.arange(1_000_000)
    expected = [{"key": key, "n": len(x[key::3]), "mean": x[key::3].mean()} for key in range(3)]
    assert list(map(ast.literal_eval, arrays().stdout.splitlines())) == expected
    chain = "flowfilter expr=x<2 ! flowmap expr=\"s = key > 0 ? 'a' : 'b', q = 5 // key\" keep=s,q"
    assert arrays(chain).stdout.splitlines() == ["{'s': 'b', 'q': None}", "{'s': 'a', 'q': 5}"]
    failure = arrays("flowmap expr=y")
    assert failure.status == 1
    assert failure.stderr.startswith("There is no column 'y'")


def test_the_library_exports_the_header_and_no_more():
    library = API / "libgstdataflow-1.0.so.0"
    if not library.exists():
        pytest.skip("the library is not in build/")
    listed = subprocess.check_output(["nm", "--dynamic", "--defined-only", "--format=just-symbols", library], text=True)
    header = (ROOT / "plugins" / "api" / "gst" / "dataflow" / "dataflow.h").read_text()
    declared = set(re.findall(r"\b(flow_\w+)\(", re.sub(r"/\*.*?\*/", "", header, flags=re.DOTALL)))
    assert set(listed.split()) == {"FLOW_1.0", *(f"{name}@@FLOW_1.0" for name in declared)}
    assert all(
        f"`{name}" in (ROOT / "docs" / "embedding.md").read_text() for name in declared if "get_type" not in name
    )
