#!/usr/bin/env bash
# Prints the paths of libarrow and libparquet in PyArrow's package, a line each: that of build/venv, else of python3.
# With --notices it prints those of that package's licence files instead.
# It does not import PyArrow, which takes a while.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
locate='import importlib.util; print(importlib.util.find_spec("pyarrow").submodule_search_locations[0])'
for python in "$root/build/venv/bin/python3" python3; do
  folder=$("$python" -c "$locate" 2>/dev/null) || continue
  arrow=("$folder"/libarrow.so.*)
  parquet=("$folder"/libparquet.so.*)
  if [[ -f ${arrow[0]} && -f ${parquet[0]} ]]; then
    if [[ ${1:-} == --notices ]]; then
      find "$folder"-*-info -name LICENSE.txt -o -name NOTICE.txt || true
    else
      printf '%s\n' "${arrow[0]}" "${parquet[0]}"
    fi
    exit
  fi
done
exit 1
