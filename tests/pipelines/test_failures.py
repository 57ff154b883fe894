"""Every call to CUDA in a pipeline fails in turn, on the emulator, which also finds device memory that is not freed."""

import itertools
import re

import pytest

from failures import ALLOCATIONS_AND_LAUNCHES, SINK, SOURCE, check_every_call, check_outcome, run_logged
from media import Video, assert_channels, sink

# A pipeline, and what it must write.
PIPELINES = {
    "rows": (
        f'{SOURCE} ! flowfilter expr="city != \'Bodø\'" fuse=false ! flowmap expr="fare = 2 * fare" ! {SINK}',
        "city,fare\nOslo,20.0\nBergen,\nOslo,5.0\n",
    ),
    "total": (f'{SOURCE} ! flowreduce expr="n = count(), first = min(city)" ! {SINK}', "n,first\n4,Bergen\n"),
    "groups": (
        f'{SOURCE} ! flowreduce by=city expr="total = sum(fare)" ! {SINK}',
        "city,total\nBergen,\nBodø,7.0\nOslo,12.5\n",
    ),
    "windows": (
        f'{SOURCE} ! flowwindow size=3 by=city expr="total = sum(fare)" ! {SINK}',
        "window_start,window_end,city,total\n0,3,Bergen,\n0,3,Oslo,12.5\n3,6,Bodø,7.0\n",
    ),
    "scan": (
        f'{SOURCE} ! flowscan by=city expr="total = sum(fare), before = lag(fare, 2)" ! {SINK}',
        "city,fare,total,before\nOslo,10.0,10.0,\nBergen,,,\nOslo,2.5,12.5,\nBodø,7.0,7.0,\n",
    ),
    "recurrence": (
        f'{SOURCE} ! flowrecur by=city runs=true init="n = 2" expr="n = n * n" ! {SINK}',
        "city,fare,n\nOslo,10.0,4\nBergen,,4\nOslo,2.5,4\nBodø,7.0,4\n",
    ),
    "rolling": (
        f'{SOURCE} ! flowrolling size=2 time=row() expr="city = max(city)" ! {SINK}',
        "city,fare\nOslo,10.0\nOslo,\nOslo,2.5\nOslo,7.0\n",
    ),
    "runs": (
        f'{SOURCE} ! flowreduce by="row() // 3" runs=true broadcast=true expr="fare = sum(fare)" ! {SINK}',
        "city,fare\nOslo,12.5\nBergen,12.5\nOslo,12.5\nBodø,7.0\n",
    ),
    "frames": (
        f"""{SOURCE} ! flowconvolve expr=fare kernel=0,2 ! flowframe width=4 ! flowscan expr="n = count(fare)"
            ! flowrecur across=frames init="s = n" expr="s = s + s[1, 0]" ! flowmap keep="fare, s" ! {SINK}""",
        "fare,s\n0.0,3\n20.0,4\n,5\n5.0,6\n",
    ),
    "threads": (
        f"""{SOURCE} ! queue ! flowmap expr="fare = -fare" fuse=false ! tee name=t
            t. ! queue ! flowreduce expr="count()" ! fakesink
            t. ! queue ! flowreduce expr="low = min(fare)" ! {SINK}""",
        "low\n-10.0\n",
    ),
    "zip and broadcast": (
        f"""{SOURCE} ! tee name=t  t. ! flowmap fuse=false ! flowzip0.sink_0
            t. ! flowreduce broadcast=true by=city expr="n = count()" ! flowzip0.sink_1
            flowzip name=flowzip0 ! {SINK}""",
        "city,fare,n\nOslo,10.0,2\nBergen,,1\nOslo,2.5,2\nBodø,7.0,1\n",
    ),
    "join": (
        f"""flowfilesrc location=fares.csv ! tee name=t  t. ! flowmap keep=city ! flowjoin0.sink  t. ! flowjoin0.table
            flowjoin name=flowjoin0 on=city ! {SINK}""",
        "city,fare\nOslo,10.0\nOslo,2.5\nBergen,\nOslo,10.0\nOslo,2.5\nBodø,7.0\n",
    ),
}
# Enough keys to outgrow the table and be sorted on the device, and enough text to be uploaded through pinned memory.
LARGE = (
    f"""flowfilesrc location=numbers.csv ! flowreduce by="k = i * 1000003" ! flowreduce expr="n = count()" ! {SINK}""",
    "n\n70000\n",
)


@pytest.mark.parametrize("way", ["FAIL_AT", "CRASH_AT"], ids=["one call fails", "the device dies"])
@pytest.mark.parametrize("name", PIPELINES)
def test_a_failure_at_every_call(emulator, name, way):
    check_every_call(emulator, *PIPELINES[name], way)


def test_a_failure_at_every_allocation_and_launch_of_a_large_reduction(emulator):
    pipeline, expected = LARGE
    emulator.write("numbers.csv", "i\n" + "".join(f"{number}\n" for number in range(70_000)))
    result, calls = run_logged(emulator, pipeline)
    assert not check_outcome(emulator, result, calls, expected)
    assert ("flow_radix_sort", False) in calls
    for number, (name, _) in enumerate(calls, 1):
        if name in ALLOCATIONS_AND_LAUNCHES - {"cuEventCreate"}:
            assert check_outcome(emulator, *run_logged(emulator, pipeline, FAIL_AT=number), expected)


@pytest.mark.parametrize("way", ["FAIL_AT", "CRASH_AT"], ids=["one call fails", "the device dies"])
def test_a_failure_at_every_call_for_a_users_kernel(emulator, way):
    """The other pipelines cover starting a GPU, changing contexts, and fetching results."""
    body = "if (const int i = threadIdx.x; i < rows) y[i] = 2 * x[i], z[i] = x[i] > 1;"
    emulator.write("k.cu", f"__global__ void f(long rows, const long *x, long *y, bool *z) {{ {body} }}")
    kernel = "flowkernel location=k.cu function=f inputs=x outputs=x:i64,z:bool"
    pipeline, expected = f'flowsweepsrc axes="x = range(3)" ! {kernel} ! {SINK}', "x,z\n0,false\n2,false\n4,true\n"
    result, calls = run_logged(emulator, pipeline)
    assert not check_outcome(emulator, result, calls, expected)
    names = [name for name, _ in calls]
    launches = [number for number, name in enumerate(names, 1) if name == "cuLaunchKernelEx"]
    numbers = [n for n in range(names.index("cuStreamCreate") + 1, launches[1] + 1) if "cuCtx" not in names[n - 1]]
    assert len(numbers) > 10
    for number in numbers:
        assert check_outcome(emulator, *run_logged(emulator, pipeline, **{way: number}), expected), names[number - 1]


@pytest.mark.usefixtures("media_plugins")
@pytest.mark.parametrize(
    ("memory", "way"),
    # libgstcuda does not check that it could push a context, so it cannot have just any one call fail.
    [("video/x-raw", "FAIL_AT"), ("video/x-raw", "CRASH_AT"), ('"video/x-raw(memory:CUDAMemory)"', "CRASH_AT")],
)
def test_a_failure_at_every_call_for_video(emulator, memory, way):
    """Frames go out as they are made, so after an error those that did must be right."""
    video = Video("Y444", 7, 3)
    given = video.noise(2)
    invert = 'flowfrommedia ! flowmap expr="y = 255 - y" ! flowtomedia'
    pipeline = f"{video.source(emulator, given)} ! {invert} ! {memory} ! {invert} ! {sink()}"
    n_errors = 0
    for number in itertools.count(1):
        result, calls = run_logged(emulator, pipeline, **{way: number})
        errors, written = result.messages("ERROR"), (emulator.folder / "output.raw").read_bytes()
        story = f"after {[name for name, fails in calls if fails][:3]}: {errors}"
        assert len(errors) == (result.status != 0), story
        assert all(re.match(r"flow\w+: .*(CUDA|GPU|could not be compiled)", error) for error in errors), story
        assert video.encode(given, padding=0).startswith(written), story
        if not errors:
            assert_channels(video.decode(written), given)
        n_errors += len(errors)
        if len(calls) < number:
            break
    assert result.status == 0
    assert n_errors > 10


def test_auto_falls_back_to_the_cpu_if_the_gpu_does_not_start(emulator):
    env = {"GST_FLOW_DEVICE": "auto", "FLOW_EMULATOR_FAIL_AT": "1", "GST_TRACERS": "flowstats"}
    pipeline = 'flowsweepsrc axes="i = range(5)" ! flowreduce expr="s = sum(i)" ! flowcsvenc ! fdsink'
    result = emulator.succeed(pipeline, env)
    assert result.stdout.split() == ["s", "10"]
    assert "device name=cpu" in result.stderr


def test_a_stand_in_that_cannot_be_loaded(cpu):
    env = {"GST_FLOW_DEVICE": "cuda", "GST_FLOW_CUDA_STAND_IN": "./absent.so"}
    message = cpu.error('flowsweepsrc axes="i = range(5)" ! flowprint', env)
    assert "absent.so" in message or "no CUDA back end" in message
