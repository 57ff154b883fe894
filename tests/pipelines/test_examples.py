"""The examples in pipelines/, run as a user runs them."""

import functools
import itertools
import os
import re
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import ndimage
from scipy.signal import lfilter
from scipy.special import ndtr

from devices import ROOT
from examples import example
from properties.columns import Column
from properties.scalars import uniform
from tables import assert_printed
from tracer import read_trace, with_flowstats

SUMMARY = """
    SELECT {by}, count(*) AS rows, count(*) - count({value}) AS missing, sum({value}) AS total, avg({value}) AS mean,
           stddev({value}) AS deviation, min({value}) AS least, max({value}) AS most
    FROM '{file}' GROUP BY ALL ORDER BY ALL"""


def randoms(seed, count):
    """What rand(seed) gives."""
    return uniform(Column.of("i64", [seed] * count), Column.of("i64", range(count))).values


@functools.cache
def nearest_price(steps, strike, years, quote):
    names = ("spot", "volatility", "domestic", "foreign")
    axes = [np.linspace(*limits, steps) for limits in [(1.0, 1.2), (0.05, 0.25), (0, 0.06), (0, 0.04)]]
    volatility, domestic, foreign = np.ix_(*axes[1:])
    spread = volatility * np.sqrt(years)
    found = []
    for spot in axes[0]:
        forward = spot * np.exp((domestic - foreign) * years)
        moneyness = np.log(forward / strike) / spread
        call = np.exp(-domestic * years) * (
            forward * ndtr(moneyness + spread / 2) - strike * ndtr(moneyness - spread / 2)
        )
        difference = np.abs(call - quote)
        place = np.unravel_index(difference.argmin(), difference.shape)
        found.append((difference[place], spot, *(axis[index] for axis, index in zip(axes[1:], place, strict=True))))
    least, *where = min(found)
    return {"prices": [steps**4], "least": [least]} | {name: [value] for name, value in zip(names, where, strict=True)}


def test_option_sweep(flow):
    assert_printed(example(flow, "option-sweep").stdout, nearest_price(100, 1.1, 0.5, 0.0425), atol=1e-14)


def test_option_sweep_with_settings(flow):
    printed = example(flow, "option-sweep", "steps=13", "strike=1.05", "years=2", "quote=0.11").stdout
    assert_printed(printed, nearest_price(13, 1.05, 2, 0.11), atol=1e-14)


@pytest.mark.usefixtures("mpi")
@pytest.mark.parametrize("ranks", [1, 2, 4])
@pytest.mark.skipif("FLOW_TEST_SANITIZED" in os.environ, reason="its pipelines are like those of other tests")
def test_examples_of_ranks(flow, sql, ranks):
    printed = example(flow, "ranks-sweep", f"ranks={ranks}", "steps=13").stdout
    assert_printed(printed, nearest_price(13, 1.1, 0.5, 0.0425), atol=1e-14)
    random = np.random.default_rng(3)
    for number, rows in enumerate([700, 0, 50]):
        words = [f"w{value}" for value in random.zipf(1.5, rows)]
        flow.source({"note": ['a\n"b",c'] * rows, "word": words}, name=f"words-{number}.csv")
    printed = example(flow, "ranks-count", f"ranks={ranks}", "files=words-*.csv", "by=word", "top=20").stdout
    query = "SELECT word AS key, count(*) AS rows FROM 'words-*.csv' GROUP BY ALL ORDER BY rows DESC, key LIMIT 20"
    assert_printed(printed, sql(query))


def test_csv_summary(flow, sql):
    expected = sql(SUMMARY.format(by="borough", value="fare", file=ROOT / "pipelines" / "trips.csv"))
    assert_printed(example(flow, "csv-summary").stdout, expected)


def test_csv_summary_of_the_users_file(flow, sql):
    flow.write("my sales.csv", "shop,day,Price (EUR)\nb,1,2.5\na,1,4\nb,2,1\nb,1,7\na,1,3\nb,2,0.5\n")
    printed = example(flow, "csv-summary", "file=my sales.csv", "by=shop, day", "value=2 * col('Price (EUR)')").stdout
    assert_printed(printed, sql(SUMMARY.format(by="shop, day", value='2 * "Price (EUR)"', file="my sales.csv")))


def test_diamond_is_one_kernel(flow):
    result = example(flow, "diamond", "prices=5000", GST_TRACERS=with_flowstats(flow))
    price = 100 * np.exp(0.2 * np.linspace(-3, 3, 5000))
    value = price - 0.5 * np.maximum(price - 105, 0)
    expected = {"prices": [5000], "least": [value.min()], "mean": [value.mean()], "most": [value.max()]}
    assert_printed(result.stdout, expected, rtol=1e-12)
    assert read_trace(result).launches() == {"a ! b ! meet ! c ! summary": 1}


@pytest.mark.parametrize(("border", "mode"), [("zero", "constant"), ("mirror", "mirror")])
def test_convolve_and_add_is_one_kernel(flow, border, mode):
    result = example(flow, "convolve-and-add", "side=37", f"border={border}", GST_TRACERS=with_flowstats(flow))
    a, c = (randoms(seed, 37 * 37).astype(np.float32).astype(float).reshape(37, 37) for seed in (1, 2))
    line = np.array([1, 4, 6, 4, 1]) / 16
    total = 2 * a + 3 * ndimage.convolve(a, np.outer(line, line), mode=mode) + 4 * c
    expected = {"cells": [37 * 37], "least": [total.min()], "mean": [total.mean()], "most": [total.max()]}
    assert_printed(result.stdout, expected, rtol=1e-6)
    assert read_trace(result).launches() == {"matrices": 1, "flowframe0 ! blur ! add ! summary": 1}


@pytest.mark.parametrize("capacity", [0, 400])
def test_knapsack(flow, sql, capacity):
    items = sql(f"FROM '{ROOT / 'pipelines' / 'knapsack-items.csv'}'")
    choices = np.array(list(itertools.product([0, 1], repeat=len(items["item"]))))
    worth = np.where(choices @ items["weight"] <= capacity, choices @ items["value"], 0)
    best = [worth[~choices[:, count + 1 :].any(1)].max() for count in range(len(items["item"]))]
    assert_printed(example(flow, "knapsack", f"capacities={capacity + 1}").stdout, {**items, "best": best})


def test_anomaly(flow):
    """It finds the spikes, and nothing else."""
    seconds = 14_000 if flow.is_emulated else 86_400
    printed = example(flow, "anomaly", f"seconds={seconds}").stdout
    row = np.arange(3 * seconds)
    noise = uniform(Column.of("i64", [1]), Column.of("i64", row.tolist())).values
    is_spike = row % 20011 == 20010
    value = 60 + 5 * np.sin(2 * np.pi * (row // 3) / 86400) + noise + 4 * is_spike
    time = np.datetime64("2025-03-03", "s") + row // 3
    sensor = np.array(["boiler", "intake", "pump"])[row % 3]
    expected = {name: values[is_spike] for name, values in {"time": time, "sensor": sensor, "value": value}.items()}
    windows = np.array([value[spike - 3 * 599 : spike + 1 : 3] for spike in row[is_spike]])
    expected["usual"] = windows.mean(1)
    expected["z"] = (value[is_spike] - windows.mean(1)) / windows.std(1, ddof=1)
    assert_printed(printed, expected, rtol=1e-12)


def ten_stages(flow, rows, batch):
    return example(flow, "ten-stages", f"rows={rows}", f"batch={batch}", GST_TRACERS=with_flowstats(flow))


def test_ten_stages(flow):
    result = ten_stages(flow, 50_000, 10_000)
    i = np.arange(50_000)
    raw = 512 + 300 * np.sin(i / 500) + i * 7919 % 201 - 100
    power = (raw[raw > 150] * 5 / 1024) ** 2 / 8
    smooth = lfilter([0.05], [1, -0.95], power, zi=[0.95 * power[0]])[0]
    costs = np.minimum(np.floor(100 * np.maximum(power - smooth, 0)), 40) + 1
    backlog = list(itertools.accumulate(costs, lambda backlog, cost: max(backlog + cost - 10, 0), initial=0))[1:]
    expected = {"rows": [len(power)], "level": [smooth.mean()], "mean": [np.mean(backlog)], "most": [max(backlog)]}
    assert_printed(result.stdout, expected, rtol=1e-12)
    kernels = {line["elements"].split()[-1]: line["name"] for line in read_trace(result).lines["kernel"]}
    assert (kernels["s5"], kernels["s9"]) == ("scan", "recur")


def test_ten_stages_copies_nothing_between_stages(cuda):
    seen = read_trace(ten_stages(cuda, 50_000, 10_000))
    assert list(seen.launches().values()) == [5, 5, 5]
    assert [seen.total("element", field) for field in ("uploaded-bytes", "downloaded-bytes", "waits")] == [0, 0, 0]
    assert 0 < seen.total("element", "downloaded-bytes-at-eos") < 1000


def window_sql(time, seconds):
    start = f"time_bucket(INTERVAL {seconds} SECOND, {time}, TIMESTAMP '1970-01-01')"
    return f"{start} AS window_start, {start} + INTERVAL {seconds} SECOND AS window_end"


def test_bars(flow, sql):
    expected = sql(f"""SELECT {window_sql("time", 60)}, symbol, arg_min(price, time) AS open, max(price) AS high,
        min(price) AS low, arg_max(price, time) AS close, sum(quantity) AS volume, wavg(price, quantity) AS vwap
        FROM '{ROOT}/pipelines/ticks.csv' GROUP BY ALL ORDER BY ALL""")
    assert_printed(example(flow, "bars").stdout, expected)


def test_ad_counts(flow, sql):
    expected = sql(f"""SELECT {window_sql("epoch_ms(event_time)", 10)}, campaign_id, count(*) AS views
        FROM '{ROOT}/pipelines/ad-events.csv' JOIN '{ROOT}/pipelines/ad-campaigns.csv' USING (ad_id)
        WHERE event_type = 'view' GROUP BY ALL ORDER BY ALL""")
    assert_printed(example(flow, "ad-counts").stdout, expected)


def await_text(running, path, pattern):
    """The runner's own timeout ends `running` if the text never comes."""
    while not (found := re.search(pattern, path.read_text())):
        assert not running.done(), running.result().stderr
        time.sleep(0.01)
    return found


def test_live_readings(flow, sql):
    """Each part's windows are all printed while the connection is open, the last of them because the feed is idle."""
    if flow.command(["gst-inspect-1.0", "--exists", "tcpserversrc"]).status != 0:
        pytest.skip("needs tcpserversrc, from gstreamer1.0-plugins-base")
    parts = [
        "".join(f"2025-03-03 00:{minute}:{n // 3:02},s{n % 2},{n * n % 17 / 4}\n" for n in range(18))
        for minute in (10, 20)
    ]
    log, printed = flow.write("server.log", ""), flow.write("printed.txt", "")
    words = ["sh", "-c", f'exec "$0" live-readings port=0 idle=50ms >{printed.name}', str(ROOT / "pipelines" / "run")]
    env = {"FLOW_PREBUILT": "1", "GST_DEBUG": "tcpserversrc:DEBUG", "GST_DEBUG_FILE": log.name}
    with ThreadPoolExecutor() as pool:
        running = pool.submit(flow.command, words, env)
        port = int(await_text(running, log, r"listening on port ([1-9]\d*)\n")[1])
        with socket.create_connection(("127.0.0.1", port)) as connection:
            for part, minute in zip(parts, (10, 20), strict=True):
                connection.sendall(part.encode())
                await_text(running, printed, f"00:{minute}:06Z +s1")
    assert running.result().status == 0
    flow.write("sent.csv", "time,sensor,value\n" + "".join(parts))
    expected = sql(f"""SELECT {window_sql("time", 2)}, sensor, count(*) AS readings, avg(value) AS mean,
        max(value) AS most FROM 'sent.csv' GROUP BY ALL ORDER BY ALL""")
    assert_printed(printed.read_text(), expected)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "Usage"),
        (["no-such"], "no example named 'no-such'"),
        (["csv-summary", "colour=red"], "'colour=red' is not a setting"),
        (["csv-summary", "file=absent.csv"], "absent.csv"),
        (["csv-summary", "value=faer"], "'fare'"),
    ],
)
def test_bad_arguments(cpu, arguments, words):
    result = example(cpu, *arguments)
    assert result.status != 0
    assert words in result.stderr
