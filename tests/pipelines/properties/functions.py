"""The table of operators and scalar functions. A new one joins the property test by adding a row."""

import functools
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from properties import maths, scalars
from properties.columns import TYPES
from properties.conversions import cast, for_each_string
from properties.scalars import Oracle, arithmetic, bitwise, comparison, floating, strict, time_arithmetic


class Accuracy(Enum):
    EXACT = auto()
    MONOTONE = auto()  # exact, and monotone in each argument, so it may take inexact ones
    INEXACT = auto()


@dataclass(frozen=True)
class Function:
    template: str
    signature: str  # the kinds of the arguments and of the result, as in `KINDS` and `Scope._argument`
    oracle: Oracle
    accuracy: Accuracy = Accuracy.EXACT

    @functools.cached_property
    def arguments(self) -> list[str]:
        return self.signature.split()[:-2]

    @functools.cached_property
    def result(self) -> str:
        return self.signature.split()[-1]

    @functools.cached_property
    def name(self) -> str:
        return self.template.format(*self.arguments)


MONOTONE, INEXACT = Accuracy.MONOTONE, Accuracy.INEXACT

_COMPARISONS = {
    "==": np.equal,
    "!=": np.not_equal,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
}
_NUMPY_MATHS = ["cbrt", "exp", "expm1", "log", "log2", "log10", "log1p", "sin", "cos", "tan", "sinh", "cosh", "tanh"]
_MATHS = {
    **{name: getattr(np, name) for name in _NUMPY_MATHS},
    **{f"a{name}": getattr(np, f"arc{name}") for name in ["sin", "cos", "tan"]},
    "erf": maths.erf,
    "erfc": maths.erfc,
}
_CALENDAR = {
    **{part: scalars.date_part(part) for part in ["year", "month", "day", "weekday"]},
    "hour": scalars.clock_part(3600, 24),
    "minute": scalars.clock_part(60, 60),
    "second": scalars.clock_part(1, 60),
}


def _cast(type_name: str) -> Function:
    signature = "string -> string" if type_name == "string" else f"any -> {type_name}"
    accuracy = MONOTONE if type_name in ("f32", "f64") else Accuracy.EXACT
    return Function(type_name + "({})", signature, functools.partial(cast, type_name=type_name), accuracy)


CASTS = {type_name: _cast(type_name) for type_name in TYPES}

FUNCTIONS = [
    Function("{} + {}", "number number -> number", arithmetic(np.add), MONOTONE),
    Function("{} - {}", "number number -> number", arithmetic(np.subtract), MONOTONE),
    Function("{} * {}", "number number -> number", arithmetic(np.multiply), MONOTONE),
    Function("{} / {}", "number number -> float", floating(np.divide)),
    Function("{} // {}", "number number -> number", scalars.division(np.floor_divide)),
    Function("{} % {}", "number number -> number", scalars.division(np.remainder)),
    Function("{} / {}", "f32 fraction -> f32", floating(np.divide)),
    Function("{} * {}", "f32 f64 -> float", arithmetic(np.multiply), MONOTONE),
    Function("{} // {}", "integer integer -> integer", scalars.division(np.floor_divide)),
    Function("{} % {}", "integer integer -> integer", scalars.division(np.remainder)),
    Function("{} // {}", "integer divisor -> integer", scalars.division(np.floor_divide)),
    Function("{} % {}", "integer divisor -> integer", scalars.division(np.remainder)),
    Function("{} + {}", "number null -> number", arithmetic(np.add)),
    Function("-{}", "number -> number", arithmetic(np.negative), MONOTONE),
    Function("+{}", "number -> number", arithmetic(np.positive), MONOTONE),
    Function("{} ** {}", "integer exponent -> integer", scalars.integer_power),
    Function("abs({})", "number -> number", arithmetic(np.abs)),
    Function("sign({})", "number -> number", arithmetic(np.sign)),
    Function("floor({})", "number -> number", scalars.rounding(np.floor)),
    Function("ceil({})", "number -> number", scalars.rounding(np.ceil)),
    Function("round({})", "number -> number", scalars.rounding(scalars.round_half_away)),
    Function("round({}, {})", "number digits -> number", scalars.round_to_digits),
    Function("sqrt({})", "number -> float", floating(np.sqrt)),
    # Bits
    Function("{} & {}", "integer integer -> integer", bitwise(np.bitwise_and)),
    Function("{} | {}", "integer integer -> integer", bitwise(np.bitwise_or)),
    Function("{} ^ {}", "integer integer -> integer", bitwise(np.bitwise_xor)),
    Function("~{}", "integer -> integer", bitwise(np.invert)),
    Function("{} << {}", "integer integer -> integer", arithmetic(scalars.shift_left)),
    Function("{} >> {}", "integer integer -> integer", arithmetic(scalars.shift_right)),
    # Logic and choices
    *(Function(f"{{}} {sign} {{}}", "any same -> bool", comparison(test)) for sign, test in _COMPARISONS.items()),
    Function("{} <= {} < {}", "any same same -> bool", scalars.is_between),
    Function("{} in ({}, {})", "any same same -> bool", scalars.is_among),
    Function("{} in ({}, {})", "any same null -> bool", scalars.is_among),
    Function("{} not in ({}, {})", "any same same -> bool", lambda *sides: scalars.negate(scalars.is_among(*sides))),
    *(Function(f"{{}} {word} {{}}", "bool bool -> bool", scalars.both) for word in ["and", "&&"]),
    *(Function(f"{{}} {word} {{}}", "bool bool -> bool", scalars.either) for word in ["or", "||"]),
    *(Function(f"{word} {{}}", "bool -> bool", scalars.negate) for word in ["not", "!"]),
    Function("is_null({})", "any -> bool", scalars.is_null),
    Function("is_nan({})", "number -> bool", lambda x: strict("bool", np.isnan(x.values), x)),
    Function("{} ? {} : {}", "bool any same -> same", scalars.choose, MONOTONE),
    Function("if({}, {}, {})", "bool any same -> same", scalars.choose, MONOTONE),
    Function("if({}, {}, {})", "bool any null -> same", scalars.choose, MONOTONE),
    Function("coalesce({}, {})", "any same -> same", scalars.coalesce, MONOTONE),
    Function("coalesce({}, {}, {}, {})", "null any same same -> same", scalars.coalesce),
    Function("min({}, {})", "any same -> same", scalars.least),
    Function("max({}, {})", "any same -> same", scalars.greatest),
    Function("min({}, {}, {})", "any same same -> same", scalars.least),
    Function("max({}, {}, {})", "any same same -> same", scalars.greatest),
    Function("clamp({}, {}, {})", "number number number -> number", scalars.clamp),
    *CASTS.values(),
    # Maths
    *(Function(name + "({})", "number -> float", maths.approximate(each), INEXACT) for name, each in _MATHS.items()),
    Function("normcdf({})", "number -> float", maths.approximate(maths.normcdf, maths.normcdf_ulps), INEXACT),
    Function("atan2({}, {})", "number number -> float", maths.approximate(np.arctan2), INEXACT),
    Function("hypot({}, {})", "number number -> float", maths.approximate(np.hypot), INEXACT),
    Function("pow({}, {})", "number number -> float", maths.approximate(maths.power), INEXACT),
    Function("{} ** {}", "float number -> float", maths.approximate(maths.power), INEXACT),
    Function("{} ** {}", "number negative -> float", maths.approximate(maths.power), INEXACT),
    # Timestamps
    *(Function(name + "({})", "timestamp -> i64", oracle) for name, oracle in _CALENDAR.items()),
    Function("{} + {}", "timestamp number -> timestamp", time_arithmetic(np.add, "timestamp")),
    Function("{} + {}", "number timestamp -> timestamp", time_arithmetic(np.add, "timestamp")),
    Function("{} - {}", "timestamp number -> timestamp", time_arithmetic(np.subtract, "timestamp")),
    Function("{} - {}", "timestamp timestamp -> i64", time_arithmetic(np.subtract, "i64")),
    Function("{} - {}", "timestamp time_text -> i64", time_arithmetic(np.subtract, "i64")),
    Function("{} >= {}", "timestamp time_text -> bool", comparison(np.greater_equal)),
    Function("coalesce({}, {})", "timestamp time_text -> timestamp", scalars.coalesce),
    Function("time_bucket({}, {})", "width timestamp -> timestamp", scalars.time_bucket),
    Function("time_bucket({}, {})", "width integer -> integer", scalars.time_bucket),
    # Strings
    Function("lower({})", "string -> string", scalars.change_case(str.lower)),
    Function("upper({})", "string -> string", scalars.change_case(str.upper)),
    Function("length({})", "string -> i64", lambda text: for_each_string(text, "i64", len)),
    Function("contains({}, {})", "string part -> bool", scalars.search(np.strings.count)),
    Function("starts_with({}, {})", "string part -> bool", scalars.search(np.strings.startswith)),
    # Positions
    Function("row()", "row -> i64", lambda row: row),
    Function("rand({})", "integer row -> f64", scalars.uniform),
    Function("randn({})", "integer row -> f64", maths.normal, INEXACT),
]

LEFT_OUT = {
    "width": "No element makes framed data.",
    "height": "No element makes framed data.",
    "sample_rate": "No element makes audio.",
}
