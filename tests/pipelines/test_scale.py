"""Pipelines that are wide, long or growing enough to leave each back end's usual path."""

import numpy as np
import pytest

from tables import assert_table

GENERATOR = np.random.default_rng(3)


def test_hundreds_of_columns_with_nulls(flow):
    values = GENERATOR.integers(0, 10, (200, 700))
    columns = {f"c{index}": [int(value) or None for value in column] for index, column in enumerate(values)}
    kept = np.flatnonzero(values[0] > 4)
    actual = flow.table(f'{flow.source(columns)} ! flowfilter expr="c0 > 4"')
    assert_table(actual, {name: [column[row] for row in kept] for name, column in columns.items()})


@pytest.mark.parametrize("keys", [1, 50])
def test_a_hundred_aggregates(flow, keys):
    values = GENERATOR.random((25, 2000))
    source = flow.source({f"c{index}": column for index, column in enumerate(values)})
    items = [f"{name}(c{index})" for index in range(len(values)) for name in ("sum", "min", "stddev", "last")]
    by = f'by="row() % {keys}"' if keys > 1 else ""
    actual = flow.table(f'{source} batch-rows=777 ! flowreduce {by} expr="{", ".join(items)}"')
    groups = values.reshape(len(values), -1, keys)
    expected = np.stack([groups.sum(1), groups.min(1), groups.std(1, ddof=1), groups[:, -1]], axis=1)
    np.testing.assert_allclose([actual[item] for item in items], expected.reshape(len(items), keys), rtol=1e-12)


def test_more_elements_than_a_gpu_has_streams(flow):
    step = 'flowmap expr="x = x * 3 + 1" fuse=false'
    steps = " ! ".join(step + (" ! queue" if index % 10 == 0 else "") for index in range(80))
    rows = flow.scaled(10**6)
    actual = flow.table(f"""flowsweepsrc axes="x = range({rows})" batch-rows={rows // 20} ! {steps}
        ! flowreduce expr="total = sum(x), last = last(x)" """)
    x = np.arange(rows)
    for _ in range(80):
        x = x * 3 + 1
    assert actual.rows() == [(x.sum(), x[-1])]


@pytest.mark.parametrize("batch_rows", [10**8, 3 * 10**6, 10**5])
def test_keys_outgrow_the_table_again_and_again(flow, batch_rows):
    """Key k has the rows k and n + k. The scrambled key's range tells nothing of how many there are."""
    n, batch_rows = flow.scaled(6_000_000), flow.scaled(batch_rows)
    actual = flow.table(f"""flowsweepsrc axes="i = range({2 * n})" batch-rows={batch_rows}
        ! flowreduce by="k = i % {n} * 6364136223846793005" expr="rows = count(), spread = var(i), late = last(i)"
        ! flowreduce expr="count(), min(rows), max(rows), min(spread), max(spread), sum(late * row())" """)
    late = n + np.argsort(np.arange(n) * 6364136223846793005)
    assert actual.rows() == [(n, 2, 2, n * n / 2, n * n / 2, late @ np.arange(n))]


@pytest.mark.parametrize("by", ["", 'by="row() % 3"'])
def test_nulls_that_come_only_in_a_middle_batch(flow, by):
    x = [None if 1200 <= row < 1500 else row for row in range(3000)]
    actual = flow.table(f'{flow.source({"x": x})} batch-rows=1000 ! flowreduce {by} expr="n = count(x), m = avg(x)"')
    step = 3 if by else 1
    groups = [[value for value in x[key::step] if value is not None] for key in range(step)]
    assert (actual["n"], actual["m"]) == ([len(group) for group in groups], [np.mean(group) for group in groups])
