"""Literals, precedence, arithmetic, casts and maths functions, against Python, NumPy and SciPy."""

import decimal
import itertools
import math
import random

import numpy as np
import pytest

from expressions import ONE_ROW, check, check_constants, evaluate
from tables import assert_table

INTEGER_TYPES = {f"{kind}{bits}": np.iinfo(f"{kind}{bits // 8}") for kind in "iu" for bits in (8, 16, 32, 64)}
FLOAT_TYPES = {"f32": np.float32, "f64": np.float64}
SIGNED = [0, 1, -1, 2, -3, 7, -11, 63, 64, 300, -70000, 2**31, 2**53 + 3, 2**63 - 1, -(2**63)]
UNSIGNED = [0, 1, 2, 7, 64, 300, 2**32, 2**63 - 1, 2**63, 2**64 - 1]
FLOATS = [0.0, -0.0, 0.1, 0.5, -0.5, 1.0, 2.5, -2.5, -7.25, 300.7, 3e9, -3e9, 1e30, math.inf, -math.inf, math.nan]
COMPARISONS = ["a == b", "a != b", "a < b", "a <= b", "a > b", "a >= b"]


def pairs(first, second):
    a, b = zip(*itertools.product(first, second), strict=True)
    return list(a), list(b)


def by_python(text, a, b):
    return [eval(text, {"a": x, "b": y}) for x, y in zip(a, b, strict=True)]


def wrap(value, type_name):
    low = INTEGER_TYPES[type_name].min
    return (value - low) % 2**64 + low


def saturate(value, type_name):
    limits = INTEGER_TYPES[type_name]
    return None if math.isnan(value) else int(max(limits.min, min(limits.max, value)))


def test_literals(flow):
    expected = {
        "007": 7,
        "0xFf": 255,
        "2.5": 2.5,
        ".5 + 5.": 5.5,
        "1E-3": 0.001,
        "1e9": 1e9,
        "9223372036854775807": 2**63 - 1,
        "-9223372036854775808": -(2**63),
        "18446744073709551615": 2**64 - 1,
        "'it''s, a ! b = c'": "it's, a ! b = c",
        "''": "",
        "TRUE": True,
        "false": False,
        "Null": None,
        "pi": math.pi,
        "NaN": math.nan,
        "-inf": -math.inf,
        "3ns + 2us": 2003,
        "10ms": 10**7,
        "5s": 5 * 10**9,
        "2min": 120 * 10**9,
        "1.5h": 5400 * 10**9,
        "7d": 7 * 86400 * 10**9,
        "1e3ms": 10**9,
        "1700000000.000000001s": 1700000000000000001,
        "SQRT(4) + Abs (-1)": 3.0,
    }
    types = check_constants(flow, expected).types
    assert [types[text] for text in ["007", "1e9", "1.5h", "-9223372036854775808", "18446744073709551615"]] == [
        "i64",
        "f64",
        "i64",
        "i64",
        "u64",
    ]


def test_precedence_is_pythons(flow):
    operators = ["+", "-", "*", "//", "%", "**", "<<", ">>", "&", "|", "^", "<", "=="]
    texts = [f"a {first} b {second} c" for first, second in itertools.product(operators, repeat=2)]
    texts += ["-a ** b", "~a + b", "- - a", "+a", "a / b / c", "a / b * c", "a * -b", "(a + b) * c", "2.0 ** -b ** c"]
    texts += ["not a < b", "not a > b and b > c", "a > b or b > c and c > a", "a > b > c >= 2", "a + 1 in (6, 8)"]
    rows = [{"a": 7, "b": 3, "c": 2}, {"a": 5, "b": 2, "c": 1}]
    source = flow.source({name: [row[name] for row in rows] for name in "abc"})
    check(flow, source, {text: [eval(text, dict(row)) for row in rows] for text in texts}, rtol=1e-15)


def test_other_spellings_and_the_conditional(flow):
    expected = {
        "!(a > 1) || a == 3 && a > 0": [True, False, True],
        "NOT a == 1 AND a IN [2]": [False, True, False],
        "a not in (1, 3,)": [False, True, False],
        "a in ()": [False, False, False],
        "a == 1 ? 10 : a == 2 ? 20 : 30": [10, 20, 30],
        "a > 1 ? a > 2 ? 1 : 2 : 3": [3, 2, 1],
        "a < 2 or a > 2 ? a + 1 : a - 1": [2, 1, 4],
    }
    check(flow, flow.source({"a": [1, 2, 3]}), expected)


def test_negative_division_floors(flow):
    source = flow.source({"a": [-11, 11, -11, 9007199254740995, 5], "b": [4, -4, -4, 2, 0]})
    expected = {
        "a // b": [-3, -3, 2, 4503599627370497, None],
        "a % b": [1, -1, -3, 1, None],
        "a // 4": [-3, 2, -3, 2251799813685248, 1],
        "a % -4": [-3, -1, -3, -1, -3],
        "a // 0": [None] * 5,
        "7.5 % b": [3.5, -0.5, -0.5, 1.5, None],
        "1 / b": [0.25, -0.25, -0.25, 0.5, math.inf],
    }
    check(flow, source, expected)


@pytest.mark.parametrize(("type_name", "values"), [("i64", SIGNED), ("u64", UNSIGNED)])
def test_integer_operators_wrap(flow, type_name, values):
    a, b = pairs(values, values)
    spelt_in_python = {
        **{text: text for text in ["a + b", "a - b", "a * b", "a & b", "a | b", "a ^ b", "-a", "~a", "abs(a)"]},
        **{text: text for text in ["min(a, b)", "max(a, b, 5)", "a ** 0", "a ** 2", "a ** 13", "a ** 40", "a // 7"]},
        "a // b": "a // b if b else None",
        "a % b": "a % b if b else None",
        "a << b": "a << b if 0 <= b < 64 else 0",
        "a >> b": "a >> (b if 0 <= b < 64 else 64)",
        "a ** b": "pow(a, b, 2**64) if b >= 0 or abs(a) == 1 else 0 if a else None",
        "sign(a)": "(a > 0) - (a < 0)",
        "floor(a) + ceil(b) - round(a)": "b",
        "clamp(a, 2, 64)": "min(max(a, 2), 64)",
    }
    expected = {
        text: [value and wrap(value, type_name) for value in by_python(python, a, b)]
        for text, python in spelt_in_python.items()
    }
    table = check(flow, flow.source({"a": a, "b": b}, {"a": type_name, "b": type_name}), expected)
    assert set(table.types.values()) == {type_name}


def test_signed_and_unsigned_compare_exactly(flow):
    a, b = pairs(SIGNED, UNSIGNED)
    texts = [*COMPARISONS, "b == a", "b < a", "b >= a", "b > -1", "a < 18446744073709551615", "max(a, b)"]
    source = flow.source({"a": a, "b": b}, {"a": "i64", "b": "u64"})
    check(flow, source, {text: by_python(text, a, b) for text in texts})


@pytest.mark.parametrize("type_name", FLOAT_TYPES)
def test_float_operators_give_numpys_bits(flow, type_name):
    a, b = (np.array(side, FLOAT_TYPES[type_name]) for side in pairs(FLOATS, FLOATS))
    texts = ["a + b", "a - b", "a * b", "a / b", "a // b", "a % b", "-a", "a ** 2", "a * b + a", "a / 3", *COMPARISONS]
    with np.errstate(all="ignore"):
        expected = {text: eval(text, {"a": a, "b": b}) for text in texts}
        expected |= {f"{name}(a)": getattr(np, name)(a) for name in ["abs", "sign", "floor", "ceil", "sqrt"]}
        expected |= {
            "a == 0.1": a == a.dtype.type(0.1),
            "round(a)": np.trunc(a.astype(np.float64) + np.copysign(0.5, a)),
            "min(a, b)": np.fmin(a, b),
            "max(a, b)": np.maximum(a, b),
            "clamp(a, -1, 2)": np.clip(a, -1, 2),
            "is_nan(a)": np.isnan(a),
        }
    check(flow, flow.source({"a": a, "b": b}, {"a": type_name, "b": type_name}), expected)


def round_exactly(values, digits):
    unit, context = decimal.Decimal(f"1e{-digits}"), decimal.Context(400, decimal.ROUND_HALF_UP)
    return [type(x)(context.quantize(decimal.Decimal(x), unit)) if x and math.isfinite(x) else x for x in values]


def test_rounding_to_digits(flow):
    generator = np.random.default_rng(1)
    ties = 2 * generator.integers(-(10**6), 10**6, 300) + 1
    floats = [0.125, -0.125, 2.675, -0.04, 1e300, math.inf, math.nan, 1e-300, None, *ties / 200, *ties / 2e13]
    floats += [*np.nextafter(ties * 50.0, 0), *ties * 50.0, *ties * 5e17]
    # Scaled to 2 or -2 digits, these are between 2^52 and 2^53, where the scaling itself rounds to a whole number.
    floats += [sign * (5e13 + i / 128) for sign in (1, -1) for i in range(128)] + [5e17 + 64 * i for i in range(50)]
    whole = [0, 49, 50, -49, -50, -51, 149, 150, -150, 2**53 + 51, 5 * 10**17, -5 * 10**17, None]
    whole += ties.tolist() + [0] * (len(floats) - len(whole) - len(ties))
    unsigned = [2**63 + 42, *(value and abs(value) for value in whole[1:])]
    narrow = [value and float(np.float32(value / 20)) for value in whole]
    source = flow.source({"n": whole, "u": unsigned, "x": floats, "f": narrow}, {"u": "u64", "f": "f32"})
    expected = {f"round(x, {digits})": round_exactly(floats, digits) for digits in (2, 0, 13, -2, -18)}
    expected["round(f, 1)"] = [value and float(np.float32(value)) for value in round_exactly(narrow, 1)]
    expected |= {f"round(n, {digits})": round_exactly(whole, digits) for digits in (2, -1, -2, -18)}
    expected["round(u, -2)"] = round_exactly(unsigned, -2)
    assert list(check(flow, source, expected).types.values()) == ["f64"] * 5 + ["f32"] + ["i64"] * 4 + ["u64"]


@pytest.mark.parametrize(("type_name", "rtol"), [("f32", 1e-6), ("f64", 2e-15)])
def test_maths_functions(flow, type_name, rtol):
    special = pytest.importorskip("scipy.special")
    generator = np.random.default_rng(1)
    edges = [0, 1, -1, 1e-10, math.inf, -math.inf, math.nan]
    a = np.concatenate([generator.uniform(-1, 1, 200), generator.uniform(-8, 8, 200), edges])
    a, b = (side.astype(FLOAT_TYPES[type_name]).astype(np.float64) for side in (a, generator.uniform(-3, 3, len(a))))
    names = ["cbrt", "exp", "expm1", "log", "log2", "log10", "log1p", "sin", "cos", "tan", "sinh", "cosh", "tanh"]
    with np.errstate(all="ignore"):
        expected = {f"{name}(a)": getattr(np, name)(a) for name in names}
        expected |= {f"a{name}(a)": getattr(np, f"arc{name}")(a) for name in ["sin", "cos", "tan"]}
        expected |= {"atan2(a, b)": np.arctan2(a, b), "hypot(a, b)": np.hypot(a, b), "pow(a, b)": a**b, "a ** 3": a**3}
    expected |= {"erf(a)": special.erf(a), "erfc(a)": [math.erfc(x) for x in a]}
    source = flow.source({"a": a, "b": b}, {"a": type_name, "b": type_name})
    table = evaluate(flow, source, [*expected, "normcdf(a)"])
    assert set(table.types.values()) == {type_name}
    # Rounding a / sqrt(2) costs a relative error of about a * a ULP in the lower tail.
    np.testing.assert_allclose(table.pop("normcdf(a)"), special.ndtr(a), rtol=rtol * 16)
    assert_table(table, expected, rtol=rtol)


@pytest.mark.parametrize("type_name", FLOAT_TYPES)
@pytest.mark.parametrize("magnitude", ["abs(a)", "f32(abs(a))", "f64(abs(a))", "max(abs(a), 2)"])
def test_the_magnitude_of_nan_is_not_at_least_zero(flow, type_name, magnitude):
    """A compiler may know that a magnitude is never negative, and forget NaN."""
    source = flow.source({"a": [-2.5, math.nan]}, {"a": type_name})
    tests = [f"{magnitude} >= 0", f"{magnitude} > -1", f"-{magnitude} <= 1"]
    check(flow, source, {magnitude: [2.5, math.nan]} | {f"f64({test})": [1, 0] for test in tests})


def test_powers_that_are_floats(flow):
    expected = {
        "a ** -2": [0.25, 0.01],
        "pow(a, -a)": [0.25, 1e-10],
        "pow(a, 30)": [2.0**30, 1e30],
        "10 ** -3": [1e-3] * 2,
    }
    check(flow, flow.source({"a": [2, 10]}), expected, rtol=1e-15)


@pytest.mark.parametrize(
    ("type_name", "values"), [("i64", SIGNED), ("u64", UNSIGNED), ("f32", FLOATS), ("f64", FLOATS)]
)
def test_casts_truncate_and_saturate(flow, type_name, values):
    values = np.array(values, FLOAT_TYPES.get(type_name) or INTEGER_TYPES[type_name].dtype)
    expected = {f"{name}(a)": [saturate(value, name) for value in values.tolist()] for name in INTEGER_TYPES}
    expected |= {"f32(a)": values.astype(np.float32), "f64(a)": values.astype(np.float64), "bool(a)": values != 0}
    table = check(flow, flow.source({"a": values}, {"a": type_name}), expected)
    assert table.types == {text: text.removesuffix("(a)") for text in expected}


def test_narrow_integers_and_bools_are_widened(flow):
    columns = {"a": [-128, 127], "b": [255, 0], "c": [4294967295, 1], "p": [True, False], "q": [True, True]}
    expected = {
        "a * a": [16384, 16129],
        "-a": [128, -127],
        "abs(a)": [128, 127],
        "b + b": [510, 0],
        "a - b": [-383, 127],
        "c + 1": [2**32, 2],
        "a < c": [True, False],
        "b << 8": [65280, 0],
        "~b": [-256, -1],
        "u8(a)": [0, 127],
        "i8(b)": [127, 0],
        "i32(c)": [2**31 - 1, 1],
        "p + q": [2, 1],
        "-p": [-1, 0],
        "p * 2.5": [2.5, 0],
        "p < q": [False, True],
        "p & q": [True, False],
        "p ^ q": [False, True],
        "~p": [False, True],
        "min(p, q)": [True, False],
    }
    check(flow, flow.source(columns, {"a": "i8", "b": "u8", "c": "u32"}), expected)


def test_result_types(cpu):
    source = 'flowsweepsrc axes="s = f32(1), d = 1.0, i = 1, n = u8(1), u = u64(1), p = true, t = timestamp(0)"'
    texts_by_type = {
        "f32": "s + s; s * i; s * 2.5; s / u; s * sqrt(0.5); s * (pi / 2); s * gain; s * exp(-gain); sin(s); s ** 0.5; "
        "p ? s : 0.5; coalesce(s, 0); max(s, 0.1); s + null; f32(1) * 2.5; atan2(s, i); s * p",
        "f64": "s + d; s * f64(2); s * (i / 2); s * (i * 0.5); i / i; sqrt(n); i * 1e3; pow(i, i); s * rand(1); gain",
        "i64": "n + n; -n; p + p; i // n; n ** 2; t - t; year(t); floor(n); p ? n : i; p & i; null; row(); count",
        "u64": "u + i; n * u; u // 2; p ? u : 0",
        "u8": "p ? n : n; max(n, n); coalesce(n, null)",
        "bool": "p | p; i < d; p ? p : null; not null; is_nan(i)",
        "timestamp": "t + 1s; 1s + t; t - i; t + 0.5 * 1h; time_bucket(1h, t); max(t, '2020-01-01')",
        "string": "p ? 'a' : null; lower(null); string('a')",
    }
    expected = {text: type_name for type_name, texts in texts_by_type.items() for text in texts.split("; ")}
    assert evaluate(cpu, source, expected, 'params="gain = 1.5, count = 3"').types == expected


def test_constants_fold_to_what_kernels_compute(flow):
    generator = random.Random(2)

    def expression(depth):
        if depth == 0:
            return generator.choice(["{a}", "{b}", "{c}", "3", "0.5"])
        shapes = ["({} + {})", "({} * {})", "({} // {})", "({} % {})", "({} / {})", "min({}, {})", "({} < {})"]
        shapes += ["(i8({}) - u16({}))", "coalesce({}, {})", "(sign({}) * round({}))", "(f32({}) - {})"]
        return generator.choice(shapes).format(expression(depth - 1), expression(depth - 1))

    texts = sorted({expression(3) for _ in range(40)})
    computed = evaluate(
        flow, flow.source({"a": [-7], "b": [2.75], "c": [0]}), [t.format(a="a", b="b", c="c") for t in texts]
    )
    folded = evaluate(flow, ONE_ROW, [t.format(a="i64(-7)", b="f64(2.75)", c="i64(0)") for t in texts])
    assert_table(computed, dict(zip(computed, folded.values(), strict=True)))
    assert list(computed.types.values()) == list(folded.types.values())


def splitmix64(seed, number):
    """Output `number`, from 1, of the generator of Steele, Lea and Flood."""
    z = (seed + number * 0x9E3779B97F4A7C15) % 2**64
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
    return z ^ z >> 31


def test_rand_depends_only_on_the_seed_and_the_row(flow):
    rows = range(0, 100, 3)
    source = 'flowsweepsrc axes="i = range(100)" batch-rows=7 ! flowfilter expr="i % 3 == 0" fuse=false'
    expected = {
        "row()": rows,
        "rand(42)": [(splitmix64(splitmix64(42, 1), row + 1) >> 11) / 2**53 for row in rows],
        "rand(-i)": [(splitmix64(splitmix64(-row, 1), row + 1) >> 11) / 2**53 for row in rows],
    }
    check(flow, source, expected)


def test_random_numbers_have_their_distributions(flow):
    stats = pytest.importorskip("scipy.stats")
    table = evaluate(flow, 'flowsweepsrc axes="i = range(20000)"', ["rand(0)", "rand(1)", "randn(0)", "randn(1)"])
    for text, values in table.items():
        assert stats.kstest(values, "norm" if "randn" in text else "uniform").pvalue > 0.001, text
    series = [*table.values(), np.roll(table["rand(0)"], 1), np.abs(table["randn(0)"])]
    assert np.abs(np.corrcoef(series) - np.eye(len(series))).max() < 0.03
