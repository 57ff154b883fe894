"""A bad expression ends the pipeline with one message that says what is wrong, and where."""

import pytest

SOURCE = "flowsweepsrc axes=\"fare = [2.5], n = [1], s = ['a'], t = timestamp(0), col('Tip (USD)') = 1\""


def marked(message):
    """The text above the carets."""
    line, carets = message.splitlines()[-2:]
    assert set(carets.strip()) == {"^"}, message
    return line[carets.index("^") : len(carets)]


# An expression, the part of it that is marked, and words from the message.
BAD_EXPRESSIONS = [
    ("n + fair * 2", "fair", "no column 'fair'. Did you mean 'fare'?"),
    ("FARE", "FARE", "Did you mean 'fare'?"),
    ("tip", "tip", "Did you mean col('Tip (USD)')?"),
    ("total = 1, y = totla", "totla", "Did you mean 'total'?"),
    ("y = y", "y", "The columns are fare, n, s, t, col('Tip (USD)')."),
    ("s == Oslo", "Oslo", "Text goes in single quotes."),
    ("col('pi')", "col('pi')", "no column 'pi'"),
    ("row + 1", "row", "written row()"),
    ("'éé日' == s and zzz", "zzz", "no column 'zzz'"),
    ("sqr(n)", "sqr(n)", "no function 'sqr'. Did you mean 'sqrt'?"),
    ("stdev(n)", "stdev(n)", "Did you mean 'stddev'?"),
    ("1 + sqrt(n, 2)", "sqrt(n, 2)", "takes 1 argument, not 2"),
    ("min()", "min()", "at least 2 arguments, not 0"),
    ("1 + sum(n)", "sum(n)", "flowreduce"),
    ("max(n)", "max(n)", "of one argument is an aggregate"),
    ("median(n)", "median(n)", "flowreduce or flowwindow"),
    ("n[1, 0]", "n[1, 0]", "needs framed data"),
    ("string(n)", "string(n)", "not supported"),
    ("width()", "width()", "needs framed data"),
    ("sample_rate()", "sample_rate()", "needs audio"),
    ("n * s", "s", "needs a number, but this has type string"),
    ("s + 'x'", "s", "type string"),
    ("s * 2", "s", "the reader's `types`"),
    ("s > 2", "2", "the reader's `types`"),
    ("fare ^ 2", "fare", "For a power, write **"),
    ("Tip (USD) * 2", "Tip (USD)", "is written col('Tip (USD)')"),
    ("t - 'May'", "'May'", "not a timestamp"),
    ("t * 2", "t", "type timestamp"),
    ("t + t", "t + t", "cannot be added"),
    ("1 - t", "1 - t", "cannot be subtracted"),
    ("-t", "-t", "cannot take a sign"),
    ("(fare + 1) & 1", "(fare + 1)", "needs an integer"),
    ("n and true", "n", "needs a bool"),
    ("n ? 1 : 2", "n", "needs a bool"),
    ("year(n)", "n", "needs a timestamp"),
    ("lower(n)", "n", "needs a string"),
    ("s == 1", "1", "string and i64"),
    ("t > 5", "5", "timestamp and i64"),
    ("n in (1, 'two')", "'two'", "i64 and string"),
    ("if(n > 0, 1, 'a')", "'a'", "i64 and string"),
    ("t > '2024-02-30'", "'2024-02-30'", "not a timestamp"),
    ("contains('abc', s)", "s", "literal or a parameter"),
    ("time_bucket(0s, t)", "0s", "above zero"),
    ("[1, 2]", "[1, 2]", "A list can only"),
    ("n +", "", "ends where a value is expected"),
    ("(n + 1", "", "')'"),
    ("n + 1)", ")", "Expected an operator"),
    ("n * * 2", "*", "Expected a value"),
    ("a = 1,, b = 2", ",", "Expected a value"),
    ("n > 0 ? 1", "", "':'"),
    ("n in 1", "1", "a list"),
    ("0 < n in (1)", "in", "brackets"),
    ("y = n = 1", "=", "write =="),
    ("n <> 1", "<>", "write !="),
    ("n is null", "is", "is_null(x)"),
    ("n + 1 as y", "as", "name = expression"),
    ("n between 1 and 2", "between", "low <= x <= high"),
    ("s like 'a%'", "like", "starts_with"),
    ("case when n > 0 then 1 end", "when", "condition ? a : b"),
    ("cast(n as double)", "as", "f64(x)"),
    ("t < date '2024-02-29'", "'2024-02-29'", "timestamp('2024-02-29')"),
    ("t < date('2024-02-29')", "date('2024-02-29')", "timestamp('2024-02-29')"),
    ("t < '2024-02-29' - 1d", "'2024-02-29'", "timestamp(x)"),
    ("t < 2024-02-29", "2024-02-29", "date in single quotes"),
    ("round(fare, n)", "n", "whole constant from -18 to 18"),
    ("round(fare, 0.5)", "0.5", "whole constant"),
    ("round(fare, -19)", "-19", "whole constant"),
    ("trip distance", "distance", "col('...')"),
    ("col(s)", "s", "one name in single quotes"),
    ("in = 1", "in", "col('...')"),
    ("col('') = 1", "col('')", "cannot be empty"),
    ("s == 'open", "'open", "no closing quote"),
    ("s == \u2018a\u2019", "\u2018", "single quotes"),
    ("n $ 2", "$", "U+0024"),
    ("t + 5m", "5m", "units are"),
    ("0.5ns", "0.5ns", "whole number of nanoseconds"),
    ("300000d", "300000d", "too long"),
    ("1e999", "1e999", "too large"),
    ("18446744073709551616", "18446744073709551616", "64 bits"),
    ("-9223372036854775809", "-9223372036854775809", "64 bits"),
]


@pytest.mark.parametrize(("text", "place", "words"), BAD_EXPRESSIONS, ids=[case[0] for case in BAD_EXPRESSIONS])
def test_bad_expression(cpu, text, place, words):
    message = cpu.error(f'{SOURCE} ! flowmap name=culprit expr="{text}" ! fakesink')
    assert message.startswith("culprit: ")
    assert words in message
    assert marked(message) == place


@pytest.mark.parametrize(
    ("element", "place", "words"),
    [
        ("flowfilter expr=n+1", "n+1", "must be a bool"),
        ('flowfilter expr="n = 1"', "=", "write =="),
        ('flowfilter expr="n > 0, n < 5"', ",", "not a list"),
        ("flowfilter expr='s == \"a\"'", '"', "single quotes"),
        ("flowreduce expr=sum(avg(n))", "avg(n)", "cannot be nested"),
        ("flowreduce expr=sum(s)", "s", "the reader's `types`"),
        ('flowreduce expr="count(DISTINCT fare)"', "fare", "count_distinct(x)"),
        ('flowreduce expr="sum(Tip (USD))"', "Tip (USD)", "is written col('Tip (USD)')"),
        ("flowmap keep=n,fair", "fair", "Did you mean 'fare'?"),
        ("flowmap keep=n,s,n", "n", "kept twice"),
        ("flowmap keep=n+1", "n+1", "only names"),
        ("flowmap keep=pi", "pi", "no column 'pi'"),
        ("flowmap expr=n*gian params=gain=2", "gian", "no column or parameter 'gian'. Did you mean 'gain'?"),
        ("flowmap expr=1+n params=n=2", "n", "both a column and a parameter"),
        ("flowmap expr=n params=2", "2", "needs a name"),
        ("flowmap expr=n params=a=1,a=2", "2", "given twice"),
        ("flowmap expr=n params=a=null", "null", "cannot be null"),
        ("flowmap expr=n params=a=rand(1)", "rand(1)", "must be a constant"),
        ("flowmap expr=n params=city=Oslo", "Oslo", "single quotes"),
        ("flowfilter expr=t>since params=\"since = 'May'\"", "since", "'May' is not a timestamp"),
    ],
)
def test_bad_property(cpu, element, place, words):
    message = cpu.error(f"{SOURCE} ! {element} ! fakesink")
    assert words in message
    assert marked(message) == place


@pytest.mark.parametrize(
    "text",
    ["(" * 30000 + "n", "-" * 30000 + "n", "n" + "+n" * 30000, "n" + "**n" * 30000, "n" + "<n" * 30000, "f(" * 30000],
    ids=["brackets", "signs", "sum", "powers", "comparisons", "calls"],
)
def test_an_expression_that_is_too_deep_gets_a_short_message(cpu, text):
    message = cpu.error(f"{SOURCE} ! flowmap expr={text} ! fakesink")
    assert "more than 1000" in message
    assert len(message) < 500


def test_the_place_in_a_long_line(cpu):
    message = cpu.error(f'{SOURCE} ! flowmap expr="{"n + " * 200}fair{" + n" * 200}" ! fakesink')
    assert marked(message) == "fair"
    assert len(message) < 400


def test_the_place_among_several_lines(cpu):
    words = ["flowsweepsrc", "axes=fare=1", "!", "flowmap", 'expr="a=1,\n\tb = a + fair,\nc=3"', "!", "fakesink"]
    [message] = cpu.command(["gst-launch-1.0", "-q", *words]).messages("ERROR")
    assert "line 2:" in message
    assert marked(message) == "fair"
