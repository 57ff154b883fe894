"""flowgmm, against scikit-learn and SciPy. See also test_mixture_files.py and check/test-mixture.c."""

import itertools
import re
import shlex
from dataclasses import replace

import numpy as np
import pytest
from sklearn.mixture import GaussianMixture

from costs import count_calls
from examples import example
from failures import SINK, check_outcome, run_logged
from memory import peak_memory
from mixtures import Mixture, as_table, assert_close, clouds, load, source
from tables import assert_table, from_csv
from tracer import trace

KINDS = ["full", "diag"]
TOLERANCES = {"f4": 2e-4, "f8": 1e-8}
SAVE = "save-location=fitted.gmm"
CSV = "flowcsvenc ! fdsink"


def assert_labels(actual, model, points, atol):
    terms = model.terms(points)
    np.testing.assert_allclose(actual["log_density"], model.log_densities(points), rtol=atol / 100, atol=atol)
    np.testing.assert_allclose(terms[np.arange(len(points)), actual["component"]], terms.max(1), rtol=0, atol=atol)


def warnings_of(flow, pipeline):
    """Runs it without -q, which hides them, into result.csv."""
    words = shlex.split(f"{pipeline} ! {SINK}")
    result = flow.command([*flow.wrapper, "gst-launch-1.0", "--no-fault", *words])
    assert result.status == 0, result.stderr
    return re.findall(r"^WARNING: from element \S+: (.*)", result.stdout, re.MULTILINE)


# Offline


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize("kind", KINDS)
def test_it_converges_as_scikit_learn_does_near_zero_and_far_from_it(flow, kind, dtype):
    near, start = clouds(1500, 3, 5, kind)
    for offset in (0, np.array([1e6, -3e4, 100]) * (1 if dtype == "f4" else 100)):
        points, moved = (near + offset).astype(dtype), replace(start, means=start.means + offset)
        expected, fit = moved.fit(points, 100, 1e-3)
        actual = flow.table(f"{source(flow, points)} batch-rows=400 ! flowgmm {moved.save(flow)} {SAVE}")
        assert fit.converged_
        assert actual.types["log_density"] == actual.types["c0"]
        assert abs(np.mean(actual["log_density"]) - expected.log_densities(points).mean()) < 1e-5
        assert_close(load(flow, "fitted.gmm"), expected, max(TOLERANCES[dtype], 1e-6 * np.any(offset)))
        assert_labels(actual, load(flow, "fitted.gmm"), points, TOLERANCES[dtype])


@pytest.mark.parametrize("kind", KINDS)
def test_tight_clusters_far_from_each_other(flow, kind):
    near, start = clouds(1500, 3, 5, kind, spread=0)
    centres = 1e4 * np.random.default_rng(1).normal(size=(5, 3))
    points = (0.01 * near + centres[np.arange(1500) % 5]).astype(np.float32)
    start = replace(start, means=centres + 100, covariances=start.covariances * 1e4)
    actual = flow.table(f"{source(flow, points)} ! flowgmm {start.save(flow)} {SAVE}")
    # Of full matrices, since scikit-learn finds diagonal ones by subtracting squares.
    expected, _ = replace(start, kind="full").fit(points, 5)
    expected = replace(expected, kind=kind, covariances=expected.covariances * (1 if kind == "full" else np.eye(3)))
    assert_close(load(flow, "fitted.gmm"), expected, 1e-5)
    assert abs(np.mean(actual["log_density"]) - expected.log_densities(points).mean()) < 1e-5


@pytest.mark.parametrize(
    ("rows", "columns", "components", "kind", "dtype"),
    [
        (700, 1, 1, "full", "f8"),
        (3000, 3, 70, "full", "f4"),
        (1100, 3, 1024, "diag", "f8"),
        (9000, 8, 16, "diag", "f4"),
        (2000, 8, 3, "full", "f8"),
        (2000, 13, 7, "full", "f4"),
        (600, 64, 2, "full", "f8"),
        (600, 64, 3, "diag", "f4"),
    ],
)
def test_every_shape_of_kernel(flow, rows, columns, components, kind, dtype):
    points, start = clouds(rows, columns, components, kind, spread=4 / columns)
    points = points.astype(dtype)
    actual = flow.table(
        f"{source(flow, points)} ! flowgmm {start.save(flow)} iterations=2 tolerance=0 output=model {SAVE}"
    )
    assert_close(load(flow, "fitted.gmm"), start.fit(points, 2)[0], TOLERANCES[dtype])
    assert_table(actual, as_table(load(flow, "fitted.gmm")))


def test_components_with_few_of_the_rows_on_each_instruction_set(cpu):
    points, start = clouds(9000, 20, 9, "full")
    pipeline = (
        f"{source(cpu, points.astype('f4'))} ! flowgmm {start.save(cpu)} iterations=2 tolerance=0 {SAVE} ! fakesink"
    )
    texts = []
    for env in ({"GST_FLOW_SIMD": "baseline"}, {"GST_FLOW_THREADS": "1"}, {"GST_FLOW_THREADS": "5"}):
        cpu.succeed(pipeline, env)
        assert_close(load(cpu, "fitted.gmm"), start.fit(points.astype("f4"), 2)[0], 1e-4)
        texts.append((cpu.folder / "fitted.gmm").read_text())
    assert texts[1] == texts[2]


def test_more_rows_than_one_piece_has(flow):
    """The rows repeat, so their fit is that of one period."""
    period, rows = 1000, 40_000 if flow.is_emulated else 20_000_000
    i = np.arange(period)
    points = np.stack([i * i % 101 / 8, i * 7 % 23 + 30 * (i % 3), i % 10], 1).astype(np.float32)
    start = Mixture(np.full(3, 1 / 3), points[:3].astype(float), np.stack([50 * np.eye(3)] * 3), "full")
    flow.succeed(
        f"""flowsweepsrc axes="n = range({rows // period}), i = range({period})" batch-rows=7e6
        ! flowmap expr="c0 = f32(i * i % 101 / 8), c1 = f32(i * 7 % 23 + 30 * (i % 3)), c2 = u8(i % 10)"
        ! flowgmm {start.save(flow)} iterations=3 tolerance=0 output=model {SAVE} ! fakesink"""
    )
    assert_close(load(flow, "fitted.gmm"), replace(start.fit(points, 3)[0], rows=rows), 1e-5)


def test_the_start_is_the_same_on_every_device_and_cut_and_depends_on_the_seed(flow, cpu):
    pipeline = """flowsweepsrc axes="i = range(40000)" {}
        ! flowmap expr="x = rand(1) + i % 3, y = i % 9 > 0 ? rand(2) : nan"
        ! flowgmm columns="x, y" components=6 iterations=0 output=model {}"""
    expected = cpu.table(pipeline.format("", "seed=5"), {"GST_FLOW_THREADS": "1"})
    assert_table(flow.table(pipeline.format("batch-rows=7001 ! flowtestcut", "seed=5")), expected)
    assert cpu.table(pipeline.format("", "seed=6")) != expected


def test_cuts_and_fusion_change_no_bit(flow):
    points, _ = clouds(1500, 3, 5, "full")
    rest = 'flowfilter expr="row() % 5 != 1" {} ! flowgmm components=5 {}'
    for mode in ("iterations=3", "mode=online step-rows=170 iterations=3"):
        expected = flow.table(f"{source(flow, points)} ! {rest.format('', mode)}")
        assert len(expected["component"]) == 1200
        actual = flow.table(f"{source(flow, points)} batch-rows=333 ! flowtestcut ! {rest.format('fuse=false', mode)}")
        assert_table(actual, expected)


@pytest.mark.parametrize(("kind", "columns"), [("full", 3), ("diag", 11)])
def test_its_own_start_is_as_good_as_scikit_learns(flow, kind, columns):
    points, _ = clouds(1500, columns, 5, kind, spread=6)
    best = GaussianMixture(5, covariance_type=kind, n_init=5, random_state=0).fit(points).score(points)
    actual = flow.table(f"{source(flow, points)} ! flowgmm components=5 covariance={kind}")
    assert np.mean(actual["log_density"]) > best - 2e-3


def test_a_start_is_found_among_rows_that_are_nearly_all_null(cpu):
    actual = cpu.table(
        """flowsweepsrc axes="i = range(1000000)"
        ! flowgmm columns="x = i % 250000 == 7 ? i // 500000 : null" components=2 output=model ! flowmap keep=mean_x"""
    )
    assert sorted(actual["mean_x"]) == [0, 1]


def test_not_converging_is_a_warning(cpu):
    points, start = clouds(500, 2, 3, "full")
    pipeline = f"{source(cpu, points)} ! flowgmm {start.save(cpu)} {{}}"
    change = start.fit(points, 2)[1].lower_bound_ - start.log_densities(points).mean()
    (warning,) = warnings_of(cpu, pipeline.format("iterations=2"))
    assert f"not converged: in iteration 2 the mean log-likelihood still changed by {change:.3g}" in warning
    assert warnings_of(cpu, pipeline.format("")) == []
    assert warnings_of(cpu, pipeline.format("iterations=2 tolerance=0")) == []


# Online


def step_through(model, points, size, decay=0.6, least=0.0):
    """The model before each mini-batch, and at the end."""
    models = [model]
    for first in range(0, len(points), size):
        batch = points[first : first + size]
        batch = batch[np.isfinite(batch).all(1)].astype(np.float64)
        rate = len(batch) / size * max(((model.rows + len(batch)) / size) ** -decay, least)
        model = model.step(batch, rate) if len(batch) else model
        models.append(model)
    return models


@pytest.mark.parametrize(("kind", "dtype"), [("full", "f4"), ("diag", "f8")])
def test_online_is_stepwise_em_and_labels_rows_by_the_model_before(flow, kind, dtype):
    points, start = clouds(1500, 3, 5, kind)
    points, start = points.astype(dtype), replace(start, rows=300)
    models = step_through(start, points, 200, 0.8, 0.25)
    actual = flow.table(
        f"""{source(flow, points)} batch-rows=450
        ! flowgmm mode=online step-rows=200 decay=0.8 min-rate=0.25 {start.save(flow)} {SAVE}"""
    )
    assert_close(load(flow, "fitted.gmm"), models[-1], TOLERANCES[dtype])
    for model, first in zip(models, range(0, 1500, 200), strict=False):
        labels = {name: column[first : first + 200] for name, column in actual.items()}
        assert_labels(labels, model, points[first : first + 200], TOLERANCES[dtype])


@pytest.mark.parametrize("far", [slice(450, 451), slice(400, None)], ids=["an outlier", "a jump"])
def test_online_f32_rows_far_from_the_model_spoil_no_variance(flow, far):
    points = np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.5], [0.5, 1]], 600).astype("f4")
    points[far, 0] += 1e5
    model = flow.table(f"{source(flow, points)} ! flowgmm components=1 mode=online step-rows=200 decay=0 output=model")
    expected = np.cov(points[400:].astype(float).T, bias=True) + 1e-6 * np.eye(2)
    actual = [values[0] for name, values in model.items() if name.startswith("cov_")]
    np.testing.assert_allclose(actual, expected[np.triu_indices(2)], rtol=1e-4)


def test_online_fits_its_first_mini_batch_and_gives_checkpoints_and_can_be_resumed(flow):
    points, _ = clouds(1500, 3, 5, "full")
    points[:100], points[400:500], points[777, 1] = np.nan, np.nan, np.inf
    online = "flowgmm mode=online step-rows=100 components=2"
    flow.succeed(f"{source(flow, points[100:200])} ! flowgmm components=2 save-location=first.gmm ! fakesink")
    models = step_through(load(flow, "first.gmm"), points[200:], 100)
    actual = flow.table(f"{source(flow, points)} ! {online} output=model checkpoint-steps=5")
    tables = [as_table(models[step]) for step in (5, 10, 13)]
    assert_table(actual, {name: [value for table in tables for value in table[name]] for name in actual}, atol=1e-8)

    labels = flow.table(f"{source(flow, points[:900])} ! {online} {SAVE}")
    assert [label is None for label in labels["component"]] == (~np.isfinite(points[:900]).all(1)).tolist()
    assert_labels({name: column[100:200] for name, column in labels.items()}, models[0], points[100:200], 1e-8)
    flow.succeed(f"{source(flow, points[900:])} ! {online} load-location=fitted.gmm {SAVE} ! fakesink")
    assert_close(load(flow, "fitted.gmm"), models[-1], 1e-8)


def test_online_memory_is_flat(cpu):
    """Holding the rows would take 40 MB more."""
    pipeline = """flowsweepsrc axes=i=range({}) batch-rows=1e4 ! flowgmm columns=rand(1) components=2 mode=online
        ! flowreduce expr=count(component)"""
    short, long = (peak_memory(cpu, pipeline.format(rows), rows) for rows in (1_000_000, 6_000_000))
    assert long - short < 10_000


# Scoring


def test_scoring_takes_in_the_work_before_it_and_keeps_other_columns(flow):
    points, model = clouds(2500, 2, 4, "full")
    words = [f"w{row // 50}" for row in range(2500)]
    table = flow.source({"word": words, "a": points[:, 0] / 2, "c1": points[:, 1]})
    seen = trace(
        flow,
        f"""{table} batch-rows=1250 ! flowmap expr="b = 2 * a" ! flowfilter expr="row() < 100 or row() > 2400"
        ! flowgmm mode=score columns="c1, c0 = b" {model.save(flow)}
        ! flowmap expr="n = row()" keep="word, n, component, log_density" ! {CSV}""",
    )
    actual, kept = from_csv(seen.stdout, ["string", "i64", "i64", "f64"]), np.r_[:100, 2401:2500]
    assert (actual["n"], actual["word"]) == (kept.tolist(), [words[row] for row in kept])
    assert_labels(actual, model, points[kept], 1e-10)
    (scoring,) = (line for line in seen.lines["kernel"] if line["name"] == "mixture-score")
    assert (scoring["elements"], scoring["launches"]) == ("flowmap0 ! flowfilter0 ! flowgmm0", "2")


@pytest.mark.parametrize("mode", ["offline", "online step-rows=17", "score"])
def test_framing_is_kept_and_positions_are_not_points(flow, mode):
    model = Mixture(np.array([0.5, 0.5]), np.array([[0.0], [9.0]]), np.ones((2, 1, 1)), "diag")
    start = model.save(flow) if mode == "score" else "components=2"
    actual = flow.table(
        f"""flowsweepsrc axes="i = range(60)" batch-rows=25 ! flowmap expr="c0 = 9 * (i % 2) + rand(1)" keep=c0
        ! flowframe width=5 height=4 ! flowgmm mode={mode} {start}
        ! flowreduce expr="n = count(), across = sum(px), odd = sum(component), w = max(width())" """
    )
    assert_table(actual, {"frame": [0, 1, 2], "n": [20] * 3, "across": [40] * 3, "odd": [10] * 3, "w": [5] * 3})


def test_a_point_beyond_any_component_has_a_finite_density(flow):
    _, model = clouds(10, 3, 2, "full")
    points = np.array([[1e4, 0, 0], [3e38, -3e38, 3e38], [-0.0, 0.0, 1e-45]], np.float32)
    actual = flow.table(f"{source(flow, points)} ! flowgmm mode=score {model.save(flow)}")["log_density"]
    np.testing.assert_allclose(actual[::2], model.log_densities(points[::2]), rtol=1e-6)
    assert -np.inf < actual[1] < -1e38


# Awkward data


@pytest.mark.parametrize("mode", ["offline", "online", "score"])
def test_rows_with_nulls_and_values_that_are_not_finite(flow, mode):
    points, start = clouds(700, 3, 2, "full")
    columns = {f"c{i}": points[:, i].tolist() for i in range(3)}
    bad = [0, 63, 64, 300, 699]
    for row, column, value in zip(bad, itertools.cycle(columns), [None, np.nan, np.inf, None, -np.inf]):
        columns[column][row] = value
    warnings = warnings_of(
        flow,
        f"""{flow.source(columns)} batch-rows=200 ! flowfilter expr="row() != 300"
        ! flowgmm mode={mode} {start.save(flow)} iterations=4 tolerance=0 step-rows=699 {SAVE * (mode != "score")}
        ! flowmap keep="component, log_density" """,
    )
    actual, good = from_csv((flow.folder / "result.csv").read_text(), ["i64", "f64"]), np.delete(points, bad, 0)
    for column in actual.values():
        assert [row for row, value in enumerate(column) if value is None] == [0, 63, 64, 698]
    assert re.match(r"(In all|So far), 4 rows had a value that is null or not finite", warnings[-1])
    labels = {name: [value for value in column if value is not None] for name, column in actual.items()}
    assert_labels(labels, start.fit(good, 4)[0] if mode == "offline" else start, good, 1e-8)
    if mode == "online":
        assert_close(load(flow, "fitted.gmm"), step_through(start, good, 699)[-1], 1e-8)


@pytest.mark.parametrize(("kind", "dtype"), [("full", "f4"), ("diag", "f8")])
def test_too_few_distinct_points(flow, kind, dtype):
    two = np.array([[1e6, 2, -3], [1e6, 5, 0.25]], dtype)
    for points, shares in [(two[:1], [1]), (two, [0.5, 0.5]), (two[np.arange(800) % 4 // 3], [0.25, 0.75])]:
        (warning,) = warnings_of(flow, f"{source(flow, points)} ! flowgmm components=4 covariance={kind} {SAVE}")
        assert f"components is 4, but only {len(shares)} distinct point" in warning
        model = load(flow, "fitted.gmm")
        np.testing.assert_allclose(np.sort(model.weights), [0] * (4 - len(shares)) + shares, atol=1e-7)
        np.testing.assert_allclose(model.covariances, np.stack([1e-6 * np.eye(3)] * 4), atol=1e-15)
        assert {tuple(mean) for mean in model.means} == {tuple(point) for point in points}


@pytest.mark.parametrize("dtype", TOLERANCES)
def test_constant_and_dependent_columns(flow, dtype):
    points, start = clouds(800, 3, 2, "full")
    points[:, 1], start.means[:, 1] = 5000.5, 5000
    points = points.astype(dtype)
    actual = flow.table(f"{source(flow, points)} ! flowgmm {start.save(flow)} iterations=5 tolerance=0")
    assert abs(np.mean(actual["log_density"]) - start.fit(points, 5)[0].log_densities(points).mean()) < 1e-5
    message = flow.error(f"{source(flow, points)} ! flowgmm components=2 regularization=0 ! fakesink")
    assert "no spread in some direction" in message

    # Rounding leaves these a covariance that is not positive definite, on which scikit-learn gives up.
    points = (points[:, :1] * np.array([1e5, 2e5, -3e5])).astype(dtype)
    actual = flow.table(f"{source(flow, points)} ! flowgmm components=1 iterations=9 {SAVE}")
    np.testing.assert_allclose(load(flow, "fitted.gmm").covariances[0], np.cov(points.T, ddof=0), rtol=1e-4)
    assert np.isfinite(actual["log_density"]).all()
    assert_table(flow.table(f"{source(flow, points)} ! flowgmm mode=score load-location=fitted.gmm"), actual)


def test_huge_values(flow):
    points, start = clouds(800, 3, 2, "full", spread=9)
    huge = (points * 1e30).astype(np.float32)
    flow.succeed(f"{source(flow, huge)} ! flowgmm components=1 {SAVE} ! fakesink")
    np.testing.assert_allclose(load(flow, "fitted.gmm").covariances[0], np.cov(huge.T, ddof=0), rtol=1e-4)
    assert "too far from the model, for f32" in flow.error(
        f"{source(flow, huge)} ! flowgmm {start.save(flow)} ! fakesink"
    )
    assert "too large" in flow.error(f"{source(flow, points * 1e200)} ! flowgmm components=2 ! fakesink")


@pytest.mark.parametrize("mode", ["offline", "online"])
def test_no_rows(flow, mode):
    points, start = clouds(5, 3, 2, "full")
    empty = f'{source(flow, points)} ! flowfilter expr="c0 > 1e9" ! flowgmm mode={mode} components=2'
    for output, header in [("rows", "c0,c1,c2,component,log_density"), ("model", ",".join(as_table(start)))]:
        assert warnings_of(flow, f"{empty} output={output}") == ["There was no row to fit, so there is no model."]
        assert (flow.folder / "result.csv").read_text() == f"{header}\n"
    assert "no model to save as 'fitted.gmm'" in flow.error(f"{empty} {SAVE} ! fakesink")
    assert_table(flow.table(f"{empty} {start.save(flow)} output=model"), as_table(start))
    actual = flow.table(f"{source(flow, points * np.nan)} ! flowgmm mode={mode} components=2")
    assert actual["component"] == actual["log_density"] == [None] * 5


ENDLESS = 'flowsweepsrc axes="i = range(1e15)" {} ! flowgmm columns="x = rand(1)" components=2 {} ! fakesink'


def test_rows_that_outgrow_the_limit(flow):
    message = flow.error(ENDLESS.format("batch-rows=1e4", "memory-limit=1e6"))
    assert re.search(r"its limit of 1.0.MB. Raise its memory-limit. .* has 130000 so far.* mode=online", message)


def test_rows_that_outgrow_the_hosts_memory(cpu):
    if "FLOW_TEST_SANITIZED" in cpu.environment:
        pytest.skip("AddressSanitizer needs more addresses than this allows")
    cpu.wrapper = ["prlimit", f"--as={1 << 30}"]
    message = cpu.error(ENDLESS.format("", ""), {"GST_FLOW_THREADS": "1"})
    assert re.search("Out of memory: could not allocate.*mode=online", message)


WIDE = ", ".join(f"c{i} = x + {i}" for i in range(65))


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("", "Set components"),
        ("components=0", "components must be a whole number from 1"),
        ("components=1025", "at most 1024 components"),
        (f'components=1 columns="{WIDE}"', "at most 64 columns, not 65"),
        ("components=1 covariance=tied", "covariance must be diag or full, not 'tied'"),
        ("components=1 mode=batch", "mode must be offline, online or score, not 'batch'"),
        ("components=1 output=both", "output must be rows or model, not 'both'"),
        ("components=1 tolerance=-1", "tolerance must be a number from 0 up"),
        ("components=1 regularization=nan", "regularization must be a number from 0 up"),
        ("components=1 decay=2", "decay must be a number from 0 to 1"),
        ("components=1 iterations=1.5", "iterations must be a whole number"),
        ("components=9 mode=online step-rows=8", "cannot be less than components"),
        ("components=1 checkpoint-steps=1 output=model", "checkpoint-steps needs mode=online"),
        ("components=1 columns=xx", "'x'"),
        ("components=1 columns=x,x", "has 'x' twice"),
        ("components=1 columns=word", "'word' has type string"),
        ('components=1 output=model columns="a = x, a_a = x, a_a_a = x"', "two columns named 'cov_a_a_a_a'"),
        ("components=1 ! flowgmm components=1", "two columns named 'component'"),
        ("mode=score", "needs load-location"),
        ("mode=score load-location=start.gmm output=model", "cannot have output=model"),
        (f"mode=score load-location=start.gmm {SAVE}", "cannot have save-location"),
        ("load-location=start.gmm components=3", "has components=2 and covariance=full"),
        ("load-location=start.gmm covariance=diag", "has components=2 and covariance=full"),
        ("load-location=start.gmm", "has a column 'c0', but the input has only x:f64, word:string"),
        ("load-location=start.gmm columns=x", "columns has 'x', but the loaded model is of 'c0'"),
        ('load-location=far.gmm columns="c0 = f32(x)"', "beyond the range of f32"),
    ],
    ids=lambda text: text[:60],
)
def test_bad_settings(cpu, settings, words):
    _, start = clouds(5, 1, 2, "full")
    start.save(cpu)
    replace(start, means=start.means * 1e60).save(cpu, "far.gmm")
    message = cpu.error(f"{cpu.source({'x': [1.5, 2.5], 'word': ['a', 'b']})} ! flowgmm {settings} ! fakesink")
    assert message.startswith("flowgmm")
    assert words in message


# The device


@pytest.mark.parametrize(
    ("one_more", "cost"),
    [
        ("batch-rows=100 ! flowgmm iterations={count} tolerance=0", {"launches": 3, "downloads": 1, "waits": 1}),
        ("batch-rows={rows} ! flowgmm mode=score", {"launches": 1, "uploads": 3}),
        ("! flowgmm mode=online step-rows={rows} output=model", {"launches": 3}),
    ],
    ids=["iteration", "scored buffer", "mini-batch"],
)
def test_what_the_driver_is_asked_for_one_more(emulator, one_more, cost):
    points, start = clouds(900, 3, 2, "full")
    pipeline = f"{source(emulator, points)} {one_more} {start.save(emulator)} ! fakesink"
    more, fewer = (count_calls(emulator, pipeline.format(count=count, rows=900 // count)) for count in (9, 4))
    assert {field: count / 5 for field, count in (more - fewer).items() if field} == cost


def test_only_reports_leave_the_device_between_iterations(cuda):
    points, start = clouds(900, 3, 2, "full")
    pipeline = f"{source(cuda, points)} ! flowgmm {start.save(cuda)} tolerance=0 iterations={{}} ! fakesink"
    more, fewer = (trace(cuda, pipeline.format(count)) for count in (9, 4))
    for field, each in {"uploaded-bytes": 0, "downloaded-bytes-at-eos": 64}.items():
        assert more.total("element", field) - fewer.total("element", field) == 5 * each


@pytest.mark.parametrize(
    ("way", "mode", "tried"),
    [
        ("FAIL_AT", "online step-rows=3", "cuMem(Alloc|Host|cpy|set)|cuLaunch|cuEvent(Record|Sync)|cuModuleLoad"),
        ("CRASH_AT", "offline", "cuLaunch|cuMemcpy"),
    ],
    ids=["one call fails", "the device dies"],
)
def test_a_failure_at_each_allocation_copy_launch_and_wait(emulator, way, mode, tried):
    pipeline = f"""flowfilesrc location=fares.csv ! flowgmm columns=fare components=1 iterations=2 mode={mode}
        ! flowmap keep="city, component" ! {SINK}"""
    expected = "city,component\nOslo,0\nBergen,\nOslo,0\nBodø,0\n"
    result, calls = run_logged(emulator, pipeline)
    assert not check_outcome(emulator, result, calls, expected)
    numbers = [number for number, (name, _) in enumerate(calls, 1) if re.match(tried, name)]
    errors = [check_outcome(emulator, *run_logged(emulator, pipeline, **{way: n}), expected) for n in numbers]
    assert sum(errors) > 20


@pytest.mark.parametrize("mode", ["offline", "online"])
def test_the_example_finds_its_clouds(flow, mode):
    printed = example(flow, "mixture", "points=30000", f"mode={mode}").stdout
    header, *rows = (line.split() for line in printed.splitlines())
    assert header == ["component", "weight", "mean_x", "mean_y", "cov_x_x", "cov_x_y", "cov_y_y"]
    found = sorted(np.array(rows, float)[:, 1:].tolist(), reverse=True)
    made = [[0.5, 1e6, 1e6, 1, -1, 2], [0.3, 1e6 + 8, 1e6 + 6, 1, 0, 1], [0.2, 1e6 + 16, 1e6, 1, 1, 2]]
    np.testing.assert_allclose(found, made, rtol=0, atol=0.15)
