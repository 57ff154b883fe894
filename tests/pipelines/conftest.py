"""Options, and the fixtures that docs/testing.md lists."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

import pytest

import devices
import stock_plugins
from devices import ROOT
from harness import Flow
from jobs import MPI_SETTINGS
from tables import Table


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--devices", help="some of cpu,emulator,cuda (default: all that there are)")
    parser.addoption("--launch-timeout", type=float, default=120, help="seconds after which a pipeline has hung")


def chosen(config: pytest.Config) -> list[str]:
    return str(config.getoption("--devices") or ",".join(devices.available())).split(",")


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter, config: pytest.Config) -> None:
    if not config.getoption("--devices") and not devices.has_gpu():
        terminalreporter.write_line(f"No GPU was found: pipelines ran on {' and '.join(chosen(config))} only.")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "device" in metafunc.fixturenames:
        metafunc.parametrize("device", chosen(metafunc.config))
    if "cuda_device" in metafunc.fixturenames:
        missing = pytest.param(None, marks=pytest.mark.skip(reason="needs a GPU or the emulator"))
        metafunc.parametrize("cuda_device", [name for name in chosen(metafunc.config) if name != "cpu"] or [missing])


@pytest.fixture(scope="session")
def environment(tmp_path_factory: pytest.TempPathFactory) -> dict[str, str]:
    """Keeps the plugin registry and compiled kernels out of the user's own cache, unless the user names one."""
    folder = tmp_path_factory.getbasetemp()
    shared_by_workers = folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder
    variables = {
        "GST_PLUGIN_PATH": f"{ROOT}/build/plugins{os.pathsep}{ROOT}/build/tests/elements",
        "XDG_CACHE_HOME": str(shared_by_workers / "cache"),
        **os.environ,
        "G_DEBUG": "fatal-criticals",
        "LC_ALL": "C.UTF-8",
        "LANGUAGE": "C",
    }
    if "FLOW_TEST_MEDIA_PLUGINS" not in variables:
        stock_plugins.link(stock_plugins.CORE + stock_plugins.NETWORK + stock_plugins.MEDIA, folder / "stock")
        variables |= {"GST_PLUGIN_SYSTEM_PATH": str(folder / "stock"), "GST_REGISTRY": str(folder / "registry.bin")}
    places = variables["GST_PLUGIN_PATH"].split(os.pathsep)
    variables["GST_PLUGIN_PATH"] = os.pathsep.join(str(Path(place).resolve()) for place in places)
    found = subprocess.run(["gst-inspect-1.0", "dataflow"], env=variables, capture_output=True, text=True, check=False)
    assert found.returncode == 0, f"no dataflow plugin in {variables['GST_PLUGIN_PATH']}\n{found.stderr}"
    return variables


@pytest.fixture(scope="session")
def media_plugins(environment: dict[str, str]) -> dict[str, str]:
    """Lets a test's pipelines find the plugins for video, audio and charts, even under the host's sanitisers."""
    extra = environment.get("FLOW_TEST_MEDIA_PLUGINS")
    return {"GST_PLUGIN_PATH": environment["GST_PLUGIN_PATH"] + os.pathsep + extra} if extra else {}


@pytest.fixture(scope="session")
def arrow_plugin(environment: dict[str, str]) -> str:
    """What GST_PLUGIN_PATH lacks for the plugin for Arrow and Parquet. The test is skipped if that was not built."""
    extra = os.pathsep + folder if (folder := environment.get("FLOW_TEST_ARROW_PLUGIN")) else ""
    places = (environment["GST_PLUGIN_PATH"] + extra).split(os.pathsep)
    if not any(any(Path(place).rglob("libgstdataflowarrow.so")) for place in places):
        pytest.skip("the plugin dataflowarrow is not built")
    return extra


@pytest.fixture(scope="session")
def mpi(environment: dict[str, str]) -> dict[str, str]:
    """Lets a test run MPI jobs. It is skipped if there is no mpirun, or no plugin for it."""
    places = environment["GST_PLUGIN_PATH"].split(os.pathsep)
    places += filter(None, [environment.get("FLOW_TEST_MPI_PLUGIN")])
    if not shutil.which("mpirun") or not any(any(Path(place).rglob("libgstdataflowmpi.so")) for place in places):
        pytest.skip("needs mpirun and the plugin dataflowmpi")
    # Only whole stacks tell Open MPI's own leaks, which are in modules that it has unloaded, from ours.
    whole_stacks = environment.get("ASAN_OPTIONS", "") + ":fast_unwind_on_malloc=0"
    return MPI_SETTINGS | {"GST_PLUGIN_PATH": os.pathsep.join(places), "ASAN_OPTIONS": whole_stacks}


def _flow_on(device: str, request: pytest.FixtureRequest) -> Flow:
    # Only the devices that were asked for: compute-sanitizer hides the exit status of a process that never starts CUDA.
    wrapper = os.environ.get("FLOW_TEST_WRAPPER", "") if device in chosen(request.config) else ""
    variables = devices.variables(device)
    if "media_plugins" in request.fixturenames:
        variables |= request.getfixturevalue("media_plugins")
    if "mpi" in request.fixturenames:
        variables |= request.getfixturevalue("mpi")
    variables = request.getfixturevalue("environment") | variables
    if "arrow_plugin" in request.fixturenames:
        variables["GST_PLUGIN_PATH"] += request.getfixturevalue("arrow_plugin")
    return Flow(
        variables["GST_FLOW_DEVICE"],
        request.getfixturevalue("tmp_path"),
        variables,
        shlex.split(wrapper),
        request.config.getoption("--launch-timeout"),
    )


@pytest.fixture
def flow(device: str, request: pytest.FixtureRequest) -> Flow:
    return _flow_on(device, request)


@pytest.fixture
def cpu(request: pytest.FixtureRequest) -> Flow:
    """For what is the same on every device, such as a syntax error, and as a second opinion beside `gpu`."""
    return _flow_on("cpu", request)


@pytest.fixture
def cuda(cuda_device: str, request: pytest.FixtureRequest) -> Flow:
    """The CUDA back end: on the emulator and on a GPU in turn."""
    return _flow_on(cuda_device, request)


@pytest.fixture
def emulator(request: pytest.FixtureRequest) -> Flow:
    if "emulator" not in chosen(request.config):
        pytest.skip("needs the emulator")
    return _flow_on("emulator", request)


@pytest.fixture
def gpu(request: pytest.FixtureRequest) -> Flow:
    names = list(filter(devices.is_gpu, chosen(request.config)))
    if not names:
        pytest.skip("needs a GPU")
    return _flow_on(names[0], request)


@pytest.fixture(scope="session")
def data() -> Path:
    """The folder of public data sets, which are not part of the project."""
    folder = Path(os.environ.get("FLOW_TEST_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"no public data sets at {folder}; FLOW_TEST_DATA names another place")
    return folder.resolve()


@pytest.fixture
def sql(tmp_path: Path) -> Callable[[str], Table]:
    """Runs a query in DuckDB, which finds files in the pipelines' folder."""
    connection = pytest.importorskip("duckdb", reason="DuckDB is not installed").connect()
    connection.execute(f"SET file_search_path = '{tmp_path}'")

    def query(text: str) -> Table:
        rows = connection.execute(text).fetchall()
        return Table({column[0]: [row[index] for row in rows] for index, column in enumerate(connection.description)})

    return query
