"""From a file to a printed table: real data against DuckDB and pandas, and the one error for a user's mistake."""

import pandas as pd
import pytest

from tables import assert_printed, assert_table

TAXI = """flowfilesrc location="{}/nab/nyc_taxi.csv" ! flowfilter expr="weekday(timestamp) <= 5"
    ! flowmap expr="h = hour(timestamp)"
    ! flowreduce by=h expr="n = count(), mean = avg(value), peak = max_by(timestamp, value)" """


def test_taxi_rides_by_hour_as_duckdb(flow, data, sql):
    expected = sql(f"""SELECT hour(timestamp) AS h, count(*) AS n, avg(value) AS mean,
            first(timestamp ORDER BY value DESC, timestamp) AS peak
        FROM '{data}/nab/nyc_taxi.csv' WHERE isodow(timestamp) <= 5 GROUP BY h ORDER BY h""")
    assert len(expected["h"]) == 24
    assert_printed(flow.text(f"{TAXI.format(data)} ! flowprint"), expected)


def test_taxi_rides_by_hour_as_pandas(flow, data):
    rides = pd.read_csv(data / "nab" / "nyc_taxi.csv", index_col="timestamp", parse_dates=True)["value"]
    rides = rides[rides.index.day_of_week < 5]
    hours = rides.groupby(rides.index.hour)
    expected = {"h": range(24), "n": hours.size(), "mean": hours.mean(), "peak": hours.idxmax().to_numpy()}
    assert_table(flow.table(TAXI.format(data)), expected, rtol=1e-15)


@pytest.mark.parametrize("name", ["machine_temperature_system_failure", "ec2_cpu_utilization_5f5533", "speed_t4013"])
def test_daily_summary_of_a_sensor(flow, data, sql, name):
    path = data / "nab" / f"{name}.csv"
    actual = flow.table(f"""flowfilesrc location="{path}" batch-rows=1000 ! queue
        ! flowreduce by="day = time_bucket(1d, timestamp), night = hour(timestamp) < 6"
          expr="n = count(), mean = avg(value), spread = stddev(value), span = max(value) - min(value),
                open = first(value), close = last(value), seconds = (max(timestamp) - min(timestamp)) // 1s" """)
    expected = sql(f"""SELECT date_trunc('day', timestamp) AS day, hour(timestamp) < 6 AS night, count(*) AS n,
            avg(value) AS mean, stddev(value) AS spread, max(value) - min(value) AS span,
            first(value ORDER BY line) AS open, last(value ORDER BY line) AS close,
            epoch(max(timestamp) - min(timestamp))::BIGINT AS seconds
        FROM (SELECT *, row_number() OVER () AS line FROM '{path}') GROUP BY ALL ORDER BY day, night""")
    assert_table(actual, expected, rtol=1e-12)


GOOD = "city,fare\nOslo,10\nBergen,12.5\n"
MISTAKES = {
    "misspelt column": (GOOD, 'flowmap expr="y = 2 * fair"', "flowmap0", ["'fair'", "'fare'", "y = 2 * fair", "^"]),
    "type error": (GOOD, 'flowfilter expr="city + 1 > 2"', "flowfilter0", ["string", "city + 1 > 2", "^"]),
    "misspelt column, no rows": ("city,fare\n", 'flowfilter expr="is_null(fair)"', "flowfilter0", ["'fair'"]),
    "missing file": (None, "identity", "flowfilesrc0", ["fares.csv", "No such file"]),
    "short row": (GOOD + "Bodø\nMoss,3\n", "identity", "flowfilesrc0", ["fares.csv", "line 4"]),
    "late short row": (GOOD + "Moss,3\n" * 300_000 + "Bodø\n", "identity", "flowfilesrc0", ["line 300004"]),
}


@pytest.mark.parametrize("link", ["!", "! queue !"])
@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_gives_one_error_and_no_result(flow, mistake, link):
    content, step, element, words = MISTAKES[mistake]
    if content is not None:
        flow.write("fares.csv", content)
    steps = ["flowfilesrc location=fares.csv", step, 'flowreduce expr="count()"', "flowfilesink location=result.csv"]
    message = flow.error(f" {link} ".join(steps))
    assert message.startswith(f"{element}: ")
    assert all(word.lower() in message.lower() for word in words), message
    assert not (flow.folder / "result.csv").exists()
