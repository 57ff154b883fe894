"""Running, exponential and rolling statistics of the public series, against pandas, DuckDB and SciPy."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from series import ODD_ROWS, SERIES, STEPS_BACK, series_source
from tables import assert_table

BATCH_ROWS = [1, 7, 1000, 10**6]


def read_series(flow):
    """As text, since some releases of pandas misread long floats."""
    frame = pd.read_csv(flow.folder / "series.csv", parse_dates=["timestamp"], dtype={"value": str})
    return frame["timestamp"].to_numpy(), pd.Series(map(float, frame["value"]))


@pytest.mark.parametrize("batch_rows", BATCH_ROWS)
@pytest.mark.parametrize("name", SERIES)
def test_running_and_exponential_statistics(flow, data, name, batch_rows):
    actual = flow.table(f"""{series_source(flow, data, name, batch_rows)}
        ! flowscan expr="total = sum(value), smooth = ema(value, 0.05), before = lag(value)"
        ! flowrecur init="level = 0" expr="level = 0.75 * level + 0.25 * value" """)
    timestamp, value = read_series(flow)
    expected = {
        "total": np.cumsum(value.to_numpy(np.longdouble)).astype(float),
        "smooth": value.ewm(alpha=0.05, adjust=False).mean(),
        "before": [None, *value[:-1]],
        "level": lfilter([0.25], [1, -0.75], value),
    }
    assert_table(actual, {"timestamp": timestamp, "value": value, **expected}, rtol=1e-12)


@pytest.mark.parametrize("batch_rows", BATCH_ROWS)
@pytest.mark.parametrize("name", SERIES)
def test_rolling_over_rows(flow, sql, data, name, batch_rows):
    actual = flow.table(f"""{series_source(flow, data, name, batch_rows)}
        ! flowrolling size=12 expr="mean = avg(value), deviation = stddev(value), low = min(value)" """)
    expected = sql("""
        SELECT timestamp, value, avg(value) OVER w AS mean, stddev(value) OVER w AS deviation, min(value) OVER w AS low
        FROM (SELECT timestamp, value::DOUBLE AS value, row_number() OVER () AS place FROM 'series.csv')
        WINDOW w AS (ORDER BY place ROWS 11 PRECEDING) ORDER BY place""")
    assert_table(actual, expected, rtol=1e-12)


@pytest.mark.parametrize("batch_rows", BATCH_ROWS)
@pytest.mark.parametrize("name", SERIES)
def test_rolling_over_time(flow, data, name, batch_rows):
    """The series that steps back is given its latest time so far."""
    source = series_source(flow, data, name, batch_rows)
    if name == STEPS_BACK:
        source += ' ! flowscan expr="timestamp = max(timestamp)"'
    actual = flow.table(f"""{source}
        ! flowrolling size=2h time=timestamp expr="n = count(), mean = avg(value), high = max(value)" """)
    timestamp, value = read_series(flow)
    timestamp = np.maximum.accumulate(timestamp)
    windows = value.set_axis(timestamp).rolling("2h")
    expected = {"n": windows.count(), "mean": windows.mean(), "high": windows.max()}
    assert_table(actual, {"timestamp": timestamp, "value": value, **expected}, rtol=1e-12)


@pytest.mark.parametrize("batch_rows", [ODD_ROWS[STEPS_BACK], 1000, 10**6])
def test_rolling_names_the_row_that_steps_back(flow, data, batch_rows):
    source = series_source(flow, data, STEPS_BACK, batch_rows)
    error = flow.error(f'{source} ! flowrolling name=r size=2h time=timestamp expr="count()" ! fakesink')
    assert error.startswith("r: Time runs backwards at row 10149 ")
    assert "2014-01-07T02:00:00Z comes after 2014-01-07T02:55:00Z." in error
