"""The commands of docs/recipes.md, on generated data, against DuckDB."""

import os
import re

import numpy as np
import pytest

import manual
from devices import ROOT
from tables import assert_printed

pytestmark = pytest.mark.skipif("FLOW_TEST_SANITIZED" in os.environ, reason="its pipelines are like other tests'")

RECIPES = dict(zip(["q1", "q6", "q5", "q7", "stations"], (block.text for block in manual.recipes()), strict=True))

QUERIES = {
    "q1": """SELECT l_returnflag, l_linestatus, sum(l_quantity)::DOUBLE AS sum_qty,
        sum(l_extendedprice)::DOUBLE AS sum_base_price,
        sum(l_extendedprice * (1 - l_discount))::DOUBLE AS sum_disc_price,
        sum(l_extendedprice * (1 - l_discount) * (1 + l_tax))::DOUBLE AS sum_charge, avg(l_quantity) AS avg_qty,
        avg(l_extendedprice) AS avg_price, avg(l_discount) AS avg_disc, count(*) AS count_order
        FROM lineitem WHERE l_shipdate <= DATE '1998-12-01' - INTERVAL 90 DAY GROUP BY ALL ORDER BY ALL""",
    "q6": """SELECT sum(l_extendedprice * l_discount)::DOUBLE AS revenue FROM lineitem
        WHERE l_shipdate >= DATE '1994-01-01' AND l_shipdate < DATE '1994-01-01' + INTERVAL 1 YEAR
        AND l_discount BETWEEN 0.06 - 0.01 AND 0.06 + 0.01 AND l_quantity < 24""",
    "q5": """FROM (SELECT time_bucket(INTERVAL 2 SECOND, dateTime) - to_seconds(2 * back) AS window_start, auction,
                 count(*) AS bids FROM bids, range(5) AS steps(back) GROUP BY ALL)
        QUALIFY bids = max(bids) OVER (PARTITION BY window_start) ORDER BY ALL""",
    "q7": """SELECT auction, bidder, price, dateTime FROM bids
        QUALIFY price = max(price) OVER (PARTITION BY time_bucket(INTERVAL 10 SECOND, dateTime)) ORDER BY bidder""",
}


def run(flow, command):
    result = flow.command(["bash", "-c", f'exec "$@" {command}', "bash", *flow.wrapper])
    assert (result.status, result.stderr) == (0, "")
    return result.stdout


def make_lineitem(flow, sql):
    """Shipped on every day of seven years, so some rows lie on each bound."""
    sql("""CREATE TABLE lineitem AS SELECT i // 4 AS l_orderkey, i * 7 AS l_partkey, i % 99 AS l_suppkey,
        i % 4 AS l_linenumber, (1 + hash(i, 1) % 50)::DECIMAL(15, 2) AS l_quantity,
        (900 + hash(i, 2) % 9999999 / 100)::DECIMAL(15, 2) AS l_extendedprice,
        (hash(i, 3) % 11 / 100)::DECIMAL(15, 2) AS l_discount, (hash(i, 4) % 9 / 100)::DECIMAL(15, 2) AS l_tax,
        ['A', 'N', 'R'][1 + i % 3] AS l_returnflag, ['F', 'O'][1 + i % 2] AS l_linestatus,
        DATE '1992-01-02' + (i % 2527)::INT AS l_shipdate, l_shipdate + 9 AS l_commitdate,
        l_shipdate + 20 AS l_receiptdate, 'TAKE BACK RETURN' AS l_shipinstruct, 'REG AIR' AS l_shipmode,
        ' idle, bold; ' || i AS l_comment FROM range(25000) AS rows(i)""")
    sql(f"COPY lineitem TO '{flow.folder}/lineitem.parquet'")
    sql(f"COPY (SELECT *, NULL FROM lineitem) TO '{flow.folder}/lineitem.tbl' (DELIMITER '|', HEADER false)")


@pytest.mark.usefixtures("arrow_plugin")
@pytest.mark.parametrize("name", ["q1", "q6"])
def test_tpch(flow, sql, name):
    make_lineitem(flow, sql)
    assert_printed(run(flow, RECIPES[name]), sql(QUERIES[name]), rtol=1e-13)


@pytest.mark.usefixtures("arrow_plugin")
def test_tpch_from_the_other_format_and_with_a_parameter(cpu, sql):
    make_lineitem(cpu, sql)
    text, parquet = (
        re.findall(r'location=lineitem.tbl.*?"[^"]*"', RECIPES["q1"], re.DOTALL)[0],
        "location=lineitem.parquet",
    )
    assert_printed(run(cpu, RECIPES["q1"].replace(text, parquet)), sql(QUERIES["q1"]), rtol=1e-13)
    command = RECIPES["q6"].replace(parquet, text).replace("0.07", "round(discount + 0.01, 2)")
    command = command.replace("flowfilter", "flowfilter params=discount=0.06")
    assert_printed(run(cpu, command), sql(QUERIES["q6"]), rtol=1e-13)


@pytest.mark.parametrize(("name", "windows"), [("q5", 36), ("q7", 7)])
def test_nexmark(flow, sql, name, windows):
    """Bids come up to three seconds out of order, and there are so few prices and bids that some tie."""
    sql("""CREATE TABLE bids AS SELECT 1000 + i // 50 + hash(i, 1) % 20 AS auction, i AS bidder,
        100 * (hash(i, 2) % 90) AS price, 'Apple' AS channel, '/item.htm?query=' || i AS url,
        TIMESTAMP '2015-07-15' + to_milliseconds(50 * i + (hash(i, 3) % 3000)::INT) AS dateTime
        FROM range(1200) AS rows(i)""")
    sql(f"COPY bids TO '{flow.folder}/bids.csv'")
    expected = sql(QUERIES[name])
    assert len(expected.rows()) > windows
    assert_printed(run(flow, RECIPES[name]), expected)


def measure(flow, sql, n_stations, counts):
    """Returns a query for the stations, in which the mean is exact and goes upwards from halfway."""
    stems = ["Abéché", "Washington, D.C.", "St. John's", "Ürümqi", "İzmir", "東京", "NA", "Petropavlovsk-Kamchatsky"]
    names = np.array([f"{stems[i % 8]} {i // 8 or ''}".strip() for i in range(n_stations)])
    generator = np.random.default_rng(1)
    stations = generator.permutation(np.repeat(names, counts))
    tenths = generator.integers(-999, 1000, len(stations))
    flow.write("measurements.txt", "".join(f"{s};{t / 10}\n" for s, t in zip(stations, tenths, strict=True)))
    return sql("""SELECT station, min(t)::DOUBLE AS min, floor(sum(t * 10) / count(*) + 0.5) / 10 AS mean,
        max(t)::DOUBLE AS max FROM read_csv('measurements.txt', delim = ';', header = false,
        columns = {station: 'VARCHAR', t: 'DECIMAL(3, 1)'}) GROUP BY station ORDER BY station""")


def test_stations(flow, sql):
    """With an odd number of readings, no mean lies halfway."""
    expected = measure(flow, sql, 413, 21)
    assert_printed(run(flow, RECIPES["stations"]), expected, rtol=0)


def test_many_stations_with_means_that_lie_halfway(cpu, sql):
    expected = measure(cpu, sql, 10000, 2)
    (mean,) = re.findall(r"`(mean = .*)`", (ROOT / "docs" / "recipes.md").read_text())
    command = RECIPES["stations"].replace("mean = round(avg(temperature), 1)", mean)
    assert_printed(run(cpu, command), expected, rtol=0)
