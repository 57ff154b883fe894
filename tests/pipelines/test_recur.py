"""flowrecur: recurrences, affine and not, against plain loops, SciPy and NumPy."""

import math

import numpy as np
import pytest
from scipy.signal import butter, lfilter

import ordered
from ordered import COLUMNS_SQL, GROUPINGS, ROWS_SQL, assert_checksums, awkward_source, long_rows, noise
from tables import assert_table

NAN, INF = math.nan, math.inf
B, A = (coefficients.tolist() for coefficients in butter(2, 0.01))
BIQUAD = f"""init="z1 = 0, z2 = 0" expr="out = {B[0]} * x + z1, z1 = {B[1]} * x - {A[1]} * out + z2,
                                         z2 = {B[2]} * x - {A[2]} * out" """


def wrap(number):
    return (number + 2**63) % 2**64 - 2**63


# Each of these takes a group's rows, as dictionaries, and yields what is added to each.


def several_affine(rows):
    label, mean, digest, a, b = 0, rows[0]["t"], 7, 0, 1
    for row in rows:
        label += 10
        mean = 0.9 * mean + 0.1 * row["t"]
        digest = wrap(digest * 6364136223846793005 + row["i"])
        a, b = b, wrap(a + b)
        yield {"label": label, "mean": mean, "digest": digest, "old": a, "b": b, "a": a, "start": rows[0]["i"]}


def with_nulls(rows):
    total, held, strict, reset = 0, None, 0, 0
    for row in rows:
        x, y = row["x"], row["y"]
        total += x or 0
        held = held if y is None else y
        strict = None if None in (strict, x) else strict + x
        reset = 0 if row["i"] % 7 == 0 else None if None in (reset, y) else reset / 2 - y
        yield {"total": total, "held": held, "strict": strict, "reset": reset}


def not_affine(rows):
    level, peak, is_on, streak = 0, None, False, 0
    for row in rows:
        x, y = row["x"], row["y"]
        level = math.tanh(level / 2 + (x or 0))
        peak = y if peak is None or y is None else max(peak - 0.25, y)
        is_on = y is not None and y > (3 if is_on else 7)
        streak = (streak + 1) % 5 if is_on else 0
        yield {"level": level, "peak": peak, "is_on": is_on, "streak": streak, "note": row["s"] if is_on else "off"}


RECURRENCES = {
    several_affine: """init="label = 0, start = i, mean = t, digest = 7, a = 0, b = 1"
        expr="label = label + 10, mean = 0.9 * mean + 0.1 * t, digest = digest * 6364136223846793005 + i,
              old = b, b = a + b, a = old" """,
    with_nulls: """init="total = 0, held = null, strict = 0, reset = 0"
        expr="total = total + coalesce(x, 0), held = coalesce(y, held), strict = strict + x,
              reset = i % 7 == 0 ? 0 : reset / 2 - y" """,
    not_affine: """init="level = 0, peak = null, is_on = false, streak = 0"
        expr="level = tanh(level / 2 + coalesce(x, 0)), peak = is_null(peak) ? y : max(peak - 0.25, y),
              is_on = coalesce(y > (is_on ? 3 : 7), false), streak = is_on ? (streak + 1) % 5 : 0,
              note = is_on ? s : 'off'" """,
}


def check_awkward_rows(flow, sql, model, grouping, batch_rows=97, parallel=True):
    settings, group = GROUPINGS[grouping]
    source = awkward_source(flow, batch_rows)
    actual = flow.table(f"{source} ! flowrecur {settings} parallel={parallel} {RECURRENCES[model]}")
    table = sql(f"WITH {ROWS_SQL} SELECT {COLUMNS_SQL}, {group} AS g FROM rows ORDER BY i")
    rows = [dict(zip(table, values, strict=True)) for values in table.rows()]
    groups = {}
    for row in rows:
        groups.setdefault(row.pop("g"), []).append(row)
    for members in groups.values():
        for row, added in zip(members, model(members), strict=True):
            row.update(added)
    is_exact = not parallel and model is not not_affine
    tolerance = 0 if is_exact else 1e-13
    assert_table(actual, {name: [row[name] for row in rows] for name in rows[0]}, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("grouping", GROUPINGS)
@pytest.mark.parametrize("model", RECURRENCES)
def test_against_a_loop(flow, sql, model, grouping):
    check_awkward_rows(flow, sql, model, grouping)


@pytest.mark.parametrize("grouping", GROUPINGS)
@pytest.mark.parametrize("model", [several_affine, with_nulls])
def test_in_order_it_rounds_as_a_loop_does(flow, sql, model, grouping):
    ordered.spare_the_emulator(flow, unless=grouping == "whole")
    check_awkward_rows(flow, sql, model, grouping, parallel=False)


@pytest.mark.parametrize("grouping", GROUPINGS)
@pytest.mark.parametrize("model", RECURRENCES)
@pytest.mark.parametrize("batch_rows", [1, 10**6])
def test_cuts_are_invisible(cpu, sql, model, grouping, batch_rows):
    check_awkward_rows(cpu, sql, model, grouping, batch_rows)


@pytest.mark.parametrize("parallel", [True, False])
def test_nan_and_infinity_reach_only_what_depends_on_them(flow, parallel):
    x = [1, INF, 2, 0, 3, NAN, 4, 0, 5]
    actual = flow.table(f"""{flow.source({"x": x})} ! flowrecur parallel={parallel} init="n = 0.0, s = 0, all = 0"
        expr="n = n + 1, s = x == 0 ? n : s + x, all = all + x" """)
    s, whole = [1, INF, INF, 4, 7, NAN, NAN, 8, 13], [1, INF, INF, INF, INF, NAN, NAN, NAN, NAN]
    assert_table(actual, {"x": x, "n": range(1, 10), "s": s, "all": whole})


def test_factors_whose_product_overflows_or_vanishes(flow):
    actual = flow.table("""flowsweepsrc axes="i = range(20000)"
        ! flowrecur init="zero = 0.0, huge = inf, late = 0.0"
                    expr="zero = 4 * zero, huge = huge / 4 + 1, late = 4 * late + (i == 19990)"
        ! flowreduce expr="max(zero), min(huge), max(huge), max(late)" """)
    assert actual.rows() == [(0, INF, INF, 4**9)]


def test_a_null_that_comes_in_a_later_batch(flow):
    source = flow.source({"x": [1, 2, 3, None, 4, 5, 0, 6]})
    actual = flow.table(f'{source} batch-rows=2 ! flowrecur init="s = 0" expr="s = x == 0 ? 0 : s + x"')
    assert actual["s"] == [1, 3, 6, None, None, None, 0, 6]


def test_a_state_takes_the_type_of_its_update(cpu):
    types = {"f": "f32", "n": "i16", "t": "timestamp"}
    source = cpu.source({"f": [0.5, 1.5], "n": [30000, 30000], "t": [5, 3]}, types)
    actual = cpu.table(f"""{source} ! flowrecur init="a = 0, b = 0, c = 0, d = t, e = 0, g = 0, h = false"
        expr="a = 0.5 * a + f, b = b + n, c = c / 2 + n, d = min(d, t), e = u8(e + 200), g = g + a, h = not h" """)
    assert [actual.types[name] for name in "abcdegh"] == ["f32", "i64", "f64", "timestamp", "u8", "f32", "bool"]
    assert actual.rows()[1][3:] == (1.75, 60000, 45000, 3, 255, 2.25, False)


def test_columns_and_parameters(cpu):
    """A state may replace a column, which `init` still reads."""
    actual = cpu.table("""flowsweepsrc axes="x = [5, 6, 7], y = [1]" ! flowrecur params="gain = 2"
        init="still = gain * x, y = y + still" expr="before = y, y = gain * y + x, place = row()" """)
    expected = {"x": [5, 6, 7], "y": [27, 60, 127], "before": [11, 27, 60], "place": [0, 1, 2], "still": [10] * 3}
    assert_table(actual, expected)


@pytest.mark.parametrize("settings", ["", "by=i%2 parallel=false"])
@pytest.mark.parametrize("source", ordered.EMPTY_SOURCES)
def test_an_empty_stream_has_columns_and_no_rows(flow, source, settings):
    actual = flow.table(f"{source} ! flowrecur {settings} init=n=0 expr=n=n+1")
    assert (list(actual), actual.rows()) == (["i", "n"], [])


# Which run in parallel


def chain(count):
    """States each of which reads the one before."""
    init = ", ".join(f"s{n} = 0" for n in range(count))
    return init, ", ".join(f"s{n} = s{n} + {f's{n - 1}' if n else 'i'}" for n in range(count))


@pytest.mark.parametrize(
    ("init", "expr", "kernel"),
    [
        ("label = 0", "label = label + 10", "scan"),
        ("s = 0", "s = sin(i) * s / (1 + i) - exp(-i)", "scan"),
        ("s = 0", "s = i % 3 == 0 ? i : -s", "scan"),
        ("s = 0", "s = s + i, squashed = tanh(s)", "scan"),
        ("n = 0, s = 0", "n = n + 1, s = s / 2 + i", "scan"),
        (*chain(6), "scan"),
        (", ".join(f"s{n} = 0" for n in range(9)), ", ".join(f"s{n} = s{n} + {n}" for n in range(9)), "scan"),
        (*chain(7), "recur"),
        ("n = 0, s = 0", "n = n + 1, s = s / 2 + n", "recur"),
        ("s = 0", "s = tanh(s + i)", "recur"),
        ("s = 2", "s = s * s", "recur"),
        ("s = 2", "s = 1 / s", "recur"),
        ("s = 0", "s = s > 3 ? 0 : s + 1", "recur"),
        ("s = 0", "s = (s + i) // 2", "recur"),
        ("s = 0", "s = i8(s + 100)", "recur"),
    ],
)
def test_the_tracer_says_which(cpu, init, expr, kernel):
    pipeline = f'flowsweepsrc axes="i = range(9)" ! flowrecur init="{init}" expr="{expr}"'
    assert ordered.kernel_names(cpu, pipeline) == {kernel}


@pytest.mark.parametrize(
    ("settings", "names"),
    [("", {"scan"}), ("parallel=false", {"recur"}), ("by=i%2 parallel=false", {"number", "recur"})],
)
def test_the_tracer_names_the_kernels(flow, settings, names):
    pipeline = f"flowsweepsrc axes=i=range(9) ! flowrecur {settings} init=n=0 expr=n=n+1"
    assert ordered.kernel_names(flow, pipeline) == names


# Long streams


def test_a_long_biquad(flow):
    rows = long_rows(flow, 20_000_000)
    source, _, x = noise(rows, rows * 9 // 10)
    pipeline = f'{source} ! flowrecur {BIQUAD} ! flowfilter expr="i % 4099 == 0" ! flowmap keep=out'
    assert_table(flow.table(pipeline), {"out": lfilter(B, A, x)[::4099]}, atol=1e-9)
    assert ordered.kernel_names(flow, pipeline) == {"scan"}


def test_six_states_that_read_each_other(flow):
    source, i, _ = noise(long_rows(flow, 1_000_000))
    init, expr = chain(6)
    expected = {"i": i}
    for n in range(6):
        expected[f"s{n}"] = np.cumsum(expected.get(f"s{n - 1}", i))
    assert_checksums(flow, f'{source} ! flowrecur init="{init}" expr="{expr}"', expected)


def test_long_batches_of_skewed_runs(flow):
    rows = long_rows(flow, 20_000_000)
    source, i, x = noise(rows, rows // 2 + 5)
    key, keys = ordered.skewed_key(i, x)
    expected = {"i": i, "s": 5 + ordered.running_sums(x, ordered.run_starts(keys))}
    assert_checksums(flow, f'{source} ! flowrecur by="{key}" runs=true init="s = 5" expr="s = s + x"', expected)


@pytest.mark.parametrize("grouping", ["whole", "keys", "runs"])
def test_long_batches_in_order(flow, grouping):
    """A queue's length is its running total less the least that this has been."""
    groups = 1 if grouping == "whole" else 5003
    length = long_rows(flow, 4_000_000) // groups
    source, i, x = noise(groups * length, groups * length // 3 + 5)
    settings = {"whole": "", "keys": f"by=i%{groups}", "runs": f"by=i//{length} runs=true"}[grouping]
    shape, axis = ((length, groups), 0) if grouping == "keys" else ((groups, length), 1)
    totals = np.cumsum(x.reshape(shape), axis)
    expected = {"i": i, "q": (totals - np.minimum(np.minimum.accumulate(totals, axis), 0)).ravel()}
    assert_checksums(flow, f'{source} ! flowrecur {settings} init="q = 0" expr="q = max(q + x, 0)"', expected)


def test_floats_repeat_bit_for_bit(flow):
    rows = long_rows(flow, 6_000_000)
    pipeline = f'{noise(rows, rows // 2)[0]} ! flowrecur init="s = 1" expr="s = 0.999 * s + 1 + rand(1)"'
    ordered.assert_repeatable(flow, pipeline, "s")


# Errors


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("expr=a=a+1", "Set init"),
        ("init=a=0", "Set expr"),
        ("init=0 expr=a=a+1", "Each item of init names a state"),
        ("init=a=0,a=1 expr=a=a+1", "init gives the state 'a' twice"),
        ("init=a=0 expr=b=a+1", 'expr changes no state. Start an item with "a ="'),
        ("init=a=1+ expr=a=a+1", "a=1+"),
        ("init=a=xx expr=a=a+1", "Did you mean 'x'"),
        ("init=level=0 expr=level=levle+1", "Did you mean 'level'"),
        ("init=a=s expr=a=s", "The state 'a' would be a string"),
        ("init=a=0 expr=a=s", "The state 'a' would be a string"),
        ("init=a=f32(0),b=f64(0) expr=c=a,a=b,b=c", "changes from row to row"),
        ("init=a=-0.5 expr=d=x-a,a=i64(x)", "cannot hold this fraction"),
        ("init=a=0 expr=a=a+sum(x)", "sum"),
        ("init=a=0 expr=a=a+lag(x)", "flowscan"),
        ("init=a=0 expr=a=a+1 by=kk", "'kk'"),
    ],
)
def test_bad_settings(cpu, settings, words):
    assert words in ordered.setting_error(cpu, "flowrecur", settings)
