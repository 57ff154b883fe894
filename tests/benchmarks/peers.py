"""The libraries that a pipeline is compared with. Each turns its own kind of formula into a call that can be timed.

A formula yields the result's columns, or at least the last of them: an array library may leave out the keys.
"""

import ctypes
import functools
import importlib
import importlib.util
import os
import shutil
import subprocess
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Columns = Mapping[str, NDArray[Any]]


class Peer(ABC):
    name: str
    module: str

    def __init__(self) -> None:
        self.library: Any = importlib.import_module(self.module)

    @classmethod
    def is_installed(cls) -> bool:
        return importlib.util.find_spec(cls.module) is not None

    @abstractmethod
    def load(self, columns: Columns) -> Any:
        """Stores one batch of input, before the clock starts."""

    @abstractmethod
    def prepare(self, formula: Any, result_rows: int) -> Callable[[Any], Any]:
        """The function from a loaded batch to its result."""

    def wait(self, results: list[Any]) -> None:  # noqa: B027 (only an asynchronous library needs it)
        """Returns when the results are complete."""

    def fetch(self, result: Any) -> list[NDArray[Any]]:
        """A result's columns on the host, after the clock has stopped."""
        return [np.asarray(column) for column in result]

    def release(self) -> None:  # noqa: B027 (only a library with a cache needs it)
        """Gives back the memory that a workload used."""


class ArrayPeer(Peer):
    """Its formula takes the peer, for `xp` and `normcdf`, and returns a function of the input's columns."""

    xp: Any
    normcdf: Any

    @abstractmethod
    def upload(self, column: NDArray[Any]) -> Any: ...

    def compile(self, function: Any) -> Any:
        return function

    def load(self, columns: Columns) -> Any:
        return [self.upload(column) for column in columns.values()]

    def prepare(self, formula: Any, result_rows: int) -> Callable[[Any], Any]:
        function = self.compile(formula(self))
        return lambda columns: function(*columns)


class CuPy(ArrayPeer):
    name = module = "cupy"

    def __init__(self) -> None:
        super().__init__()
        self.xp, self.normcdf = self.library, importlib.import_module("cupyx.scipy.special").ndtr

    def upload(self, column: NDArray[Any]) -> Any:
        return self.xp.asarray(column)

    def wait(self, results: list[Any]) -> None:
        self.xp.cuda.runtime.deviceSynchronize()

    def fetch(self, result: Any) -> list[NDArray[Any]]:
        return [column.get() for column in result]

    def release(self) -> None:
        self.xp.get_default_memory_pool().free_all_blocks()


class Torch(ArrayPeer):
    name = module = "torch"

    def __init__(self) -> None:
        super().__init__()
        self.xp, self.normcdf = self.library, self.library.special.ndtr

    def upload(self, column: NDArray[Any]) -> Any:
        return self.xp.from_numpy(column).cuda()

    def wait(self, results: list[Any]) -> None:
        self.xp.cuda.synchronize()

    def fetch(self, result: Any) -> list[NDArray[Any]]:
        return [column.cpu().numpy() for column in result]

    def release(self) -> None:
        self.xp.cuda.empty_cache()


class TorchCompile(Torch):
    name = "torch.compile"

    def compile(self, function: Any) -> Any:
        return self.xp.compile(function, dynamic=False)


class Jax(ArrayPeer):
    name, module = "jax.jit", "jax"

    def __init__(self) -> None:
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        super().__init__()
        self.library.config.update("jax_enable_x64", True)
        self.gpu = self.library.devices("gpu")[0]
        self.xp, self.normcdf = importlib.import_module("jax.numpy"), importlib.import_module("jax.scipy.special").ndtr

    def upload(self, column: NDArray[Any]) -> Any:
        return self.library.device_put(column, self.gpu).block_until_ready()

    def compile(self, function: Any) -> Any:
        return self.library.jit(function)

    def wait(self, results: list[Any]) -> None:
        self.library.block_until_ready(results[-1])


@functools.cache
def build_cub_sort() -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as folder:
        source, library = Path(__file__).with_name("cub-sort.cu"), f"{folder}/cub-sort.so"
        options = ["-std=c++17", "-O2", "-arch=native", "-shared", "-Xcompiler=-fPIC"]
        subprocess.run(["nvcc", *options, str(source), "-o", library], check=True)
        return ctypes.CDLL(library)


class Cub(Peer):
    """It only sorts one column of 32-bit keys, so its formula is None."""

    name = "cub"

    def __init__(self) -> None:
        self.library = build_cub_sort()

    @classmethod
    def is_installed(cls) -> bool:
        return shutil.which("nvcc") is not None

    def _call(self, function: str, *arguments: Any) -> None:
        if getattr(self.library, function)(*arguments):
            raise RuntimeError(f"CUDA failed in {function}")

    def load(self, columns: Columns) -> Any:
        (keys,) = columns.values()
        self._call("load", keys.ctypes, len(keys), ord(keys.dtype.kind))
        return keys

    def prepare(self, formula: Any, result_rows: int) -> Callable[[Any], Any]:
        def sort(keys: Any) -> Any:
            self._call("sort")
            return keys

        return sort

    def fetch(self, result: Any) -> list[NDArray[Any]]:
        column = np.empty_like(result)
        self._call("fetch", column.ctypes)
        return [column]

    def release(self) -> None:
        self._call("release")


class DuckDB(Peer):
    """Its formula is SQL over `{input}`. A long result is stored in a table, which is faster than fetching it."""

    name = module = "duckdb"

    def __init__(self) -> None:
        super().__init__()
        self.release()

    def load(self, columns: Columns) -> Any:
        self.tables += 1
        table = f"input_{self.tables}"
        if len({len(column) for column in columns.values()}) == 1:
            self._store(table, columns)
            return table
        for name, column in columns.items():
            self._store(f"{table}_{name}", {name: column})
        return ", ".join(f"{table}_{name}" for name in columns)

    def _store(self, table: str, columns: Columns) -> None:
        self.connection.register("arrays", dict(columns))
        self.connection.execute(f"CREATE TABLE {table} AS FROM arrays")

    def prepare(self, formula: Any, result_rows: int) -> Callable[[Any], Any]:
        def store(table: str) -> None:
            self.connection.execute(f"CREATE OR REPLACE TABLE result AS {formula.format(input=table)}")

        def query(table: str) -> Any:
            return self.connection.execute(formula.format(input=table)).fetchnumpy()

        return store if result_rows > 10_000 else query

    def fetch(self, result: Any) -> list[NDArray[Any]]:
        return super().fetch((result or self.connection.execute("FROM result").fetchnumpy()).values())

    def release(self) -> None:
        self.connection = self.library.connect()
        self.connection.execute("SET enable_progress_bar = false")
        self.tables = 0


class Polars(Peer):
    """Its formula takes the module and a lazy frame, and returns a lazy frame."""

    name = module = "polars"

    def load(self, columns: Columns) -> Any:
        if len({len(column) for column in columns.values()}) == 1:
            return self.library.DataFrame(dict(columns)).lazy()
        grid, *axes = (self.library.LazyFrame({name: column}) for name, column in columns.items())
        for axis in axes:
            grid = grid.join(axis, how="cross")
        return grid

    def prepare(self, formula: Any, result_rows: int) -> Callable[[Any], Any]:
        return lambda frame: formula(self.library, frame).collect(engine="streaming")


class NumExpr(Peer):
    """Its formula takes `evaluate` and the input's columns."""

    name = module = "numexpr"

    def load(self, columns: Columns) -> Any:
        return list(columns.values())

    def prepare(self, formula: Any, result_rows: int) -> Callable[[Any], Any]:
        return lambda columns: formula(self.library.evaluate, *columns)


class NumPy(Peer):
    """With SciPy and scikit-learn. Its formula is a function of the input's columns."""

    name = module = "numpy"

    def load(self, columns: Columns) -> Any:
        return [np.array(column) for column in columns.values()]

    def prepare(self, formula: Any, result_rows: int) -> Callable[[Any], Any]:
        return lambda columns: formula(*columns)


ON_GPU: list[type[Peer]] = [CuPy, Torch, TorchCompile, Jax, Cub]
ON_CPU: list[type[Peer]] = [DuckDB, Polars, NumExpr, NumPy]
