"""Other libraries' ways to group a CSV file by key. As a program, `NAME FILE typed|inferred` prints the groups."""

import functools
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any


def with_pyarrow(path: Path, is_typed: bool) -> Any:
    import pyarrow.csv

    types = {"key": "string", "n": "int64", "x": "float64"} if is_typed else None
    table = pyarrow.csv.read_csv(path, convert_options=pyarrow.csv.ConvertOptions(column_types=types))
    groups = table.group_by("key").aggregate([("n", "sum"), ("x", "mean")])
    return zip(*(groups[name].to_pylist() for name in ("key", "n_sum", "x_mean")), strict=True)


def with_polars(path: Path, is_typed: bool, engine: str) -> Any:
    import polars

    schema = {"key": polars.String, "n": polars.Int64, "x": polars.Float64} if is_typed else None
    groups = polars.scan_csv(path, schema=schema).group_by("key").agg(polars.sum("n"), polars.mean("x"))
    return groups.collect(engine=engine).rows()


def with_duckdb(path: Path, is_typed: bool) -> Any:
    import duckdb

    types = ", header = true, auto_detect = false, columns = {key: 'VARCHAR', n: 'BIGINT', x: 'DOUBLE'}"
    connection = duckdb.connect()
    connection.execute("SET enable_progress_bar = false")
    table = f"read_csv('{path}'{types if is_typed else ''})"
    return connection.execute(f"SELECT key, sum(n), avg(x) FROM {table} GROUP BY key").fetchall()


PEERS: dict[str, Callable[[Path, bool], Any]] = {
    "pyarrow": with_pyarrow,
    "polars": functools.partial(with_polars, engine="in-memory"),
    "polars streaming": functools.partial(with_polars, engine="streaming"),
    "duckdb": with_duckdb,
}


if __name__ == "__main__":
    for row in PEERS[sys.argv[1]](Path(sys.argv[2]), sys.argv[3] == "typed"):
        print(*row, sep=",")
