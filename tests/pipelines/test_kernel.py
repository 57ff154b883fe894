"""flowkernel, against NumPy. On the emulator too, the real NVRTC compiles each kernel and gives the errors."""

import numpy as np
import pytest

import devices
from tables import assert_printed, assert_table, from_csv
from tracer import read_trace, trace, with_flowstats

EACH_ROW = "const long long i = blockIdx.x * (long long)blockDim.x + threadIdx.x; if (i < rows)"
SWEEP = 'flowsweepsrc axes="x = range(5)"'
EMPTY = "flowfilesrc location=empty.csv types=x:i64"
DOUBLE = "flowkernel location=k.cu function=f inputs=x outputs=y:i64"
CSV = "flowcsvenc ! fdsink"

C_TYPES = {
    "i8": "int8_t",
    "i16": "short",
    "i32": "std::int32_t",
    "i64": "long",
    "u8": "unsigned char",
    "u16": "uint16_t",
    "u32": "unsigned",
    "u64": "size_t",
    "f32": "float",
    "f64": "double",
    "bool": "bool",
    "timestamp": "int64_t",
}


def kernel(arguments="const long long *x, long long *y", body="y[i] = 2 * x[i];"):
    return f"__global__ void f(long long rows, {arguments}) {{\n  {EACH_ROW} {{ {body} }}\n}}\n"


def lines_of(seen, name):
    return [line for line in seen.lines["kernel"] if line["name"] == name]


def test_columns_expressions_and_parameters(cuda):
    """The arithmetic is not contracted, so it has NumPy's bits."""
    x, a = np.random.default_rng(1).normal(size=(2, 1000))
    x, name = x.astype(np.float32), [f"n{i % 7}" for i in range(1000)]
    cuda.write(
        "k.cu",
        'extern "C" '
        + kernel(
            "const float *__restrict__ x, const double *const y, const long long *row, float *__restrict__ z, "
            "long long *n, double gain, float bias, long long step, bool negates",
            "z[i] = x[i] * (float)(y[i] * gain) + bias; n[i] = (negates ? -step : step) * row[i];",
        ),
    )
    actual = cuda.table(
        f"""{cuda.source({"name": name, "x": x, "a": a}, {"x": "f32"})} batch-rows=300
        ! flowkernel location=k.cu function=f inputs="x, y = f64(a * 2), row()" outputs="z:f32, n:i64"
          params="gain = 1.1, bias = f32(0.3), step = 3, negates = true" """
    )
    z = x * (a * 2 * 1.1).astype(np.float32) + np.float32(0.3)
    assert_table(actual, {"name": name, "x": x, "a": a, "z": z, "n": -3 * np.arange(1000)}, rtol=0)
    assert actual.types == {"name": "string", "x": "f32", "a": "f64", "z": "f32", "n": "i64"}


def test_every_type(cuda):
    columns = {name: [np.iinfo(f"{name[0]}{int(name[1:]) // 8}").max, 1] for name in C_TYPES if name[0] in "iu"}
    columns |= {"f32": [1.5, -2.0], "f64": [1e300, 0.1], "bool": [True, False], "timestamp": [10**18, 0]}
    arguments = [f"const {c_type} *in_{name}" for name, c_type in C_TYPES.items()]
    arguments += [f"{c_type} *out_{name}" for name, c_type in C_TYPES.items()]
    body = " ".join(f"out_{name}[i] = in_{name}[rows - 1 - i];" for name in C_TYPES)
    cuda.write("k.cu", "#include <cstdint>\n" + kernel(", ".join(arguments), body))
    types = {f"c_{name}": name for name in C_TYPES}
    outputs = ", ".join(f"{column}:{name}" for column, name in types.items())
    source = cuda.source({f"c_{name}": values for name, values in columns.items()}, types)
    actual = cuda.table(
        f'{source} ! flowkernel location=k.cu function=f inputs="{",".join(types)}" outputs="{outputs}"'
    )
    assert_table(actual, {f"c_{name}": values[::-1] for name, values in columns.items()}, rtol=0)
    assert actual.types == types


def test_nulls_filters_and_replaced_columns(cuda):
    x = [None if i % 5 == 0 else i for i in range(700)]
    cuda.write(
        "k.cu", kernel("const long *x, const long *q, double *s, char *b", "s[i] = x[i] + q[i]; b[i] = x[i] & 6;")
    )
    actual = cuda.table(
        f"""{cuda.source({"s": ["text"] * 700, "x": x})} batch-rows=100
        ! flowfilter expr="row() % 3 != 0 and row() // 100 != 2"
        ! flowkernel location=k.cu function=f inputs="x, 100 // (row() % 7)" outputs="s:f64, b:bool"
        ! flowmap expr="r = row(), one = b + 0" """
    )
    rows = [i for i in range(700) if i % 3 and i // 100 != 2]
    s = [float(i + 100 // (i % 7)) if i % 5 and i % 7 else None for i in rows]
    b = [bool(i & 6) if i % 5 and i % 7 else None for i in rows]
    one = [None if value is None else int(value) for value in b]
    assert_table(actual, {"s": s, "x": [x[i] for i in rows], "b": b, "r": rows, "one": one})


def test_the_grid_and_a_stride_loop_with_no_inputs(cuda):
    cuda.write(
        "k.cu",
        """namespace my { template <typename T, int times> __global__ void fill(long rows, T *place, T *shape) {
          for (long i = blockIdx.x * blockDim.x + threadIdx.x; i < rows; i += gridDim.x * blockDim.x)
            place[i] = times * i, shape[i] = 1000 * gridDim.x + blockDim.x;
        } }""",
    )
    actual = cuda.table(
        """flowsweepsrc axes="x = range(1025)" batch-rows=513
        ! flowkernel location=k.cu function="my::fill<int, 3>" outputs="place:i32, shape:i32" """
    )
    x = np.arange(1025)
    assert_table(actual, {"x": x, "place": 3 * (x % 513), "shape": np.where(x < 513, 3256, 2256)})


@pytest.mark.parametrize("stored", ["", "! flowmap fuse=false"], ids=["deferred", "stored"])
def test_frames_come_whole_and_stay_frames(cuda, stored):
    cuda.write(
        "k.cu", kernel("const long *x, const long *right, long *y", "y[i] = x[i / 12 * 12 + 11 - i % 12] * right[i];")
    )
    actual = cuda.table(
        f"""flowsweepsrc axes="x = range(120)" batch-rows=29 {stored} ! flowframe width=4 height=3
        ! flowkernel location=k.cu function=f inputs="x, x[1, 0]" outputs=y:i64
        ! flowmap expr="below = y[0, 1]" keep="frame, below" """
    )
    x = np.arange(120).reshape(10, 3, 4)
    y = x[:, ::-1, ::-1] * x[:, :, [1, 2, 3, 3]]
    assert_table(actual, {"frame": np.arange(120) // 12, "below": y[:, [1, 2, 2]].ravel()})


def test_records_and_slices_reach_the_kernel_dense(cuda):
    records = np.array([(i, i * i) for i in range(900)], [("x", "i8"), ("w", "i8")])
    np.save(cuda.folder / "records.npy", records)
    cuda.write("k.cu", kernel())
    actual = cuda.table(
        f"flowfilesrc location=records.npy ! {DOUBLE} ! flowtestcut seed=3 ! {DOUBLE} inputs=y outputs=z:i64"
    )
    assert_table(actual, {"x": records["x"], "w": records["w"], "y": 2 * records["x"], "z": 4 * records["x"]})


def test_a_batch_that_is_large_for_the_device(cuda):
    rows = 300_000 if cuda.is_emulated else 200_000_000
    cuda.write("k.cu", kernel())
    actual = cuda.table(f'flowsweepsrc axes="x = range({rows})" ! {DOUBLE} ! flowreduce expr="sum(y), sum(y != 2 * x)"')
    assert actual.rows() == [(rows * (rows - 1), 0)]


@pytest.mark.parametrize("default", ["cpu", "auto"])
def test_input_on_the_cpu_goes_to_the_gpu(cuda, default):
    cuda.write("k.cu", kernel())
    seen = trace(cuda, f"{SWEEP} device=cpu ! {DOUBLE} ! {CSV}", GST_FLOW_DEVICE=default)
    assert from_csv(seen.stdout, ["i64", "i64"])["y"] == [0, 2, 4, 6, 8]
    assert [line["device"] for line in lines_of(seen, "f")] == ["cuda:0"]


@pytest.mark.parametrize(("source", "own"), [("cuda:1", "auto"), ("cuda:0", "cuda:1")])
def test_a_second_gpu(emulator, source, own):
    emulator.write("k.cu", kernel())
    seen = trace(emulator, f"{SWEEP} device={source} ! {DOUBLE} device={own} ! {CSV}")
    assert from_csv(seen.stdout, ["i64", "i64"])["y"] == [0, 2, 4, 6, 8]
    assert [line["device"] for line in lines_of(seen, "f") if line["launches"] != "0"] == ["cuda:1"]


def test_an_empty_stream_has_the_columns(cuda):
    cuda.write("k.cu", kernel())
    cuda.write("empty.csv", "x\n")
    assert cuda.text(f"{EMPTY} ! {DOUBLE} ! {CSV}") == "x,y\n"


def test_standard_headers_and_files_beside_it(cuda):
    names = ["assert", "stddef", "stdio", "stdlib", "string", "stdint", "limits", "math", "float"]
    includes = "".join(f"#include <{name}.h>\n#include <c{name}>\n" for name in names)
    (cuda.folder / "my kernels" / "parts").mkdir(parents=True)
    cuda.write(
        "my kernels/parts/outer.h", '#pragma once\n#include "inner.h"\ndouble turn(double x) { return TURN * x; }'
    )
    cuda.write("my kernels/parts/inner.h", '#pragma once\n#include "../parts/outer.h"\n#define TURN (2 * M_PI)\n')
    values = ["turn(std::sqrt(2.0))", "-INFINITY", "std::isnan(NAN)", "FLT_MAX", "DBL_MIN", "INT64_MIN", "UINT32_MAX"]
    body = " ".join(f"if (i == {i}) y[i] = {value};" for i, value in enumerate(values))
    source = f'\ufeff{includes}#include <cuda_runtime.h>\n#include "parts/outer.h"\n{kernel("double *y", body)}'
    cuda.write("my kernels/k.cu", source.encode() + b"// caf\xe9, and no end of line \\")
    actual = cuda.table(
        'flowsweepsrc axes="x = range(7)" ! flowkernel location="my kernels/k.cu" function=f outputs=y:f64'
    )
    limits = [float(np.finfo(np.float32).max), np.finfo(float).tiny, -(2.0**63), 2.0**32 - 1]
    assert actual["y"] == [2 * np.pi * np.sqrt(2), -np.inf, 1, *limits]


def test_the_toolkits_headers(cuda):
    """The emulator has none of them, so there they only go through NVRTC."""
    cuda.write(
        "k.cu",
        """#include <cstdint>
        #include <cmath>
        #ifndef EMULATOR_KERNEL
        #include <cuda.h>
        #include <cuda_fp16.h>
        #include <cooperative_groups.h>
        #include <cuda/std/limits>
        #include <cub/warp/warp_reduce.cuh>
        #include <math_constants.h>
        #define DOUBLED(x) (int64_t)__half2float(__float2half(x) * __float2half(cuda::std::numeric_limits<int>::radix))
        #else
        #define DOUBLED(x) 2 * x
        #endif
        """
        + kernel(body="y[i] = DOUBLED(x[i]);"),
    )
    assert cuda.table(f"{SWEEP} ! {DOUBLE}")["y"] == [0, 2, 4, 6, 8]


def run_cached(flow, pipeline=DOUBLE):
    """The second row's `y`, the compilations of `f`, and its loads from the disk."""
    seen = trace(flow, f"{SWEEP} ! {pipeline} ! {CSV}", XDG_CACHE_HOME=str(flow.folder / "cache"))
    counts = [sum(int(line[field]) for line in lines_of(seen, "f")) for field in ("compilations", "cache-loads")]
    return from_csv(seen.stdout, ["i64", "i64"])["y"][1], *counts


def test_a_kernel_is_shared_until_a_file_changes(cuda):
    source = '#include "a.h"\n' + kernel(body="y[i] = A + B + C + 0;")
    cuda.write("k.cu", source)
    cuda.write(
        "a.h",
        '#define A 1000\n # include\\\n <b.h>\n#if __has_include("c.h")\n#define C 10\n#else\n#define C 0\n#endif',
    )
    cuda.write("b.h", "#define B 100")
    assert run_cached(cuda, f"{DOUBLE} ! {DOUBLE}") == (1100, 1, 0)
    assert run_cached(cuda) == (1100, 0, 1)
    cuda.write("b.h", "#define B 200")
    assert run_cached(cuda) == (1200, 1, 0)
    cuda.write("c.h", "")
    assert run_cached(cuda) == (1210, 1, 0)
    cuda.write("k.cu", source.replace("+ 0", "+ 1"))
    assert run_cached(cuda) == (1211, 1, 0)


def test_an_include_that_a_macro_names_is_never_stale(cuda):
    cuda.write("k.cu", '#define NAME "a.h"\n#include NAME\n' + kernel(body="y[i] = A;"))
    for value in (1, 2):
        cuda.write("a.h", f"#define A {value}")
        assert run_cached(cuda) == (value, 1, 0)


def test_the_tracer_shows_it_and_what_is_fused_before_it(cuda):
    cuda.write("k.cu", kernel())
    seen = trace(cuda, f'{SWEEP} batch-rows=2 ! flowmap expr="x = x + 1" ! {DOUBLE} ! fakesink')
    launches = {(line["name"], line["elements"], line["launches"], line["rows"]) for line in seen.lines["kernel"]}
    assert launches == {("evaluate", "flowmap0 ! flowkernel0", "3", "5"), ("f", "flowkernel0", "3", "5")}


def run_example(flow, **env):
    words = [str(devices.ROOT / "pipelines" / "run"), "collatz", "numbers=1000"]
    return flow.command(words, {"FLOW_PREBUILT": "1", **env})


def test_the_example(cuda):
    n = np.arange(1, 1001)
    steps, peak = np.zeros_like(n), n
    while (n > 1).any():
        steps, n = steps + (n > 1), np.where(n == 1, 1, np.where(n % 2, 3 * n + 1, n // 2))
        peak = np.maximum(peak, n)
    result = run_example(cuda, GST_TRACERS=with_flowstats(cuda))
    expected = {"longest": steps.argmax() + 1, "steps": steps.max(), "highest": peak.argmax() + 1, "peak": peak.max()}
    assert_printed(result.stdout, {name: [value] for name, value in expected.items()})
    assert len(lines_of(read_trace(result), "collatz")) == 1


# Bad input


def error_of(flow, element, source=EMPTY):
    """By default on a stream with no rows, so the error cannot have waited for one."""
    flow.write("empty.csv", "x\n")
    message = flow.error(f"{source} ! {element} ! fakesink")
    assert message.startswith("flowkernel0: "), message
    return message


def test_without_a_gpu(cpu):
    cpu.write("k.cu", kernel())
    hidden = {"CUDA_VISIBLE_DEVICES": ""}
    assert "flowkernel0: This element runs only on a GPU. " in cpu.error(f"{SWEEP} ! {DOUBLE} ! fakesink", hidden)
    result = run_example(cpu, **hidden)
    assert result.status != 0
    assert "runs only on a GPU" in result.stderr
    assert "on the CPU" not in result.stderr


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("function=f outputs=y:i64", "Set location to"),
        ("location=k.cu outputs=y:i64", "Set function to"),
        ("location=k.cu function=f", "Set outputs to"),
        ('location=k.cu function="f(x)" outputs=y:i64', "function must be the name of a kernel"),
        ("location=k.cu function=f outputs=y", "In outputs: "),
        ("location=k.cu function=f outputs=y:float", "In outputs: "),
        ("location=k.cu function=f outputs=y:i64,y:i32", "In outputs: "),
        ("location=k.cu function=f outputs=y:string", "cannot write strings"),
        ('location=k.cu function=f outputs=y:i64 inputs="x +"', "x +"),
        ("location=k.cu function=f outputs=y:i64 device=cpu", "device cannot be cpu"),
        ("location=k.cu function=f outputs=y:i64 device=gpu", "Unknown device 'gpu'"),
    ],
)
def test_bad_properties(cpu, settings, words):
    assert words in error_of(cpu, f"flowkernel {settings}")


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("location=absent.cu", "absent.cu"),
        ("location=.", "must be a regular file"),
        ("location=/dev/zero", "must be a regular file"),
        ("location=k.cubin", "k.cubin is not CUDA source"),
        ("device=cuda:99", "There is no device cuda:99"),
        ("inputs=xx", "'x'"),
        ("inputs=\"'text'\"", "cannot read strings"),
        ("inputs=sum(x)", "sum"),
        ("inputs=x[1,0]", "framed"),
        ("inputs=a=x+1,a[1,0]", "not of its own items"),
        ("params=\"s = 'text'\"", "the parameter 's'"),
    ],
)
def test_bad_files_and_inputs(cuda, settings, words):
    cuda.write("k.cu", kernel())
    cuda.write("k.cubin", b"\x7fELF\0\1")
    assert words in error_of(cuda, f"{DOUBLE} {settings}")


@pytest.mark.parametrize(
    "arguments",
    [
        "int rows, const long long *x, long long *y, double gain",
        "long long rows, const double *x, long long *y, double gain",
        "long long rows, const unsigned long long *x, long long *y, double gain",
        "long long rows, long long *x, long long *y, double gain",
        "long long rows, long long x, long long *y, double gain",
        "long long rows, const long long *x, const long long *y, double gain",
        "long long rows, const long long *x, int *y, double gain",
        "long long rows, const long long *x, void *y, double gain",
        "long long rows, const long long *x, long long *y, float gain",
        "long long rows, const long long *x, long long *y",
        "long long rows, const long long *x, long long *y, double gain, double more",
    ],
)
def test_a_signature_that_does_not_match(cuda, arguments):
    cuda.write("k.cu", f"__global__ void f({arguments}) {{}}")
    assert error_of(cuda, f'{DOUBLE} params="gain = 1.5"').endswith(
        "give it. It must be\n  __global__ void f(long long rows, const long long *x, long long *y, double gain)"
    )


def test_the_signature_in_the_error_is_one_that_compiles(cuda):
    cuda.write("k.cu", "__global__ void f() {}")
    element = f'{DOUBLE} inputs="x, x > 1, i8(x)" outputs="x:u16, t:timestamp" params="rows = f32(1)"'
    cuda.write("k.cu", error_of(cuda, element).splitlines()[-1] + f"{{ {EACH_ROW} output_1[i] = t[i] = input_2[i]; }}")
    assert_table(cuda.table(f"{SWEEP} ! {element}"), {"x": [0, 0, 1, 1, 1], "t": [0, 0, 1, 1, 1]})


@pytest.mark.parametrize(
    "source",
    ["", kernel().replace(" f(", " g("), kernel().replace("__global__", "__device__"), kernel() + kernel("int *y", "")],
    ids=["empty", "another name", "not a kernel", "overloaded"],
)
def test_a_missing_function(cuda, source):
    cuda.write("k.cu", source)
    assert "k.cu must define one kernel named f, as\n  __global__ void f(long long rows," in error_of(cuda, DOUBLE)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("\n\n" + kernel(body="y[i] = oops;"), 'k.cu(4): error: identifier "oops" is undefined'),
        ('#include "bad.h"\n' + kernel(), "bad.h(2): error"),
        ('#include "absent.h"\n' + kernel(), 'k.cu(1): catastrophic error: cannot open source file "absent.h"'),
        (kernel()[:-2], 'expected a "}"'),
        (kernel() + "/* open", "comment"),
        (kernel() + "#if 0", "#endif"),
        (kernel(body="__device__ long other(); y[i] = other();"), "Unresolved extern function"),
    ],
    ids=["name", "in a header", "no header", "open brace", "open comment", "open condition", "no definition"],
)
def test_the_compilers_errors(cuda, source, words):
    cuda.write("k.cu", source)
    cuda.write("bad.h", "\nint int x;\n")
    message = error_of(cuda, DOUBLE)
    assert message.startswith("flowkernel0: k.cu could not be compiled.\n")
    assert words in message
    assert "flow_" not in message


def test_launch_bounds_below_the_block_size(gpu):
    gpu.write("k.cu", kernel().replace("void f", "void __launch_bounds__(128) f"))
    assert "allows only 128 threads in a block" in error_of(gpu, DOUBLE)


@pytest.mark.parametrize("sink", ["fakesink", "flowfilesink location=out.csv"])
def test_a_kernel_that_faults(cuda, sink):
    if cuda.wrapper:
        pytest.skip("a sanitiser reports the fault itself")
    cuda.write("k.cu", kernel(body="y[i] = 0; if (x[i] == 3) __trap();"))
    assert "CUDA failed" in cuda.error(f"{SWEEP} ! {DOUBLE} ! {sink}")
    assert not (cuda.folder / "out.csv").exists()
