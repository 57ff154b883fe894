"""What gst-inspect-1.0 says of each element and property."""

import os
import re

import pytest

from harness import Flow

pytestmark = pytest.mark.skipif("FLOW_TEST_SANITIZED" in os.environ, reason="the texts are those of the plain build")

NEED_ARROW = {"flowarrowdec", "flowarrowenc"}
NEED_GPU = {"flowkernel"}

# Text properties that take one of a few words. Any other has a syntax, which an example shows.
CHOICES = {
    *("across", "blank-rows", "border", "covariance", "date-order", "decimal", "device", "format", "how", "kind"),
    *("length", "mode", "order", "output", "per", "to"),
}
TEXT_PROPERTY = re.compile(r'^  ([a-z-]+) *: (.*)\n +flags: .*\n +String\. Default: (?:null|"(.*)")', re.MULTILINE)
ANY_PROPERTY = re.compile(r"^  ([a-z-]+) *: (.*)\n +flags: ", re.MULTILINE)


def inspect(flow: Flow, *words: str) -> str:
    result = flow.command(["gst-inspect-1.0", *words])
    assert result.status == 0, result.stderr
    return result.stdout


def elements(flow: Flow) -> set[str]:
    """Those of every plugin that is installed, and so not the tests' own."""
    names = set(re.findall(r"^dataflow(?!test)\w*: +(\w+): ", inspect(flow), re.MULTILINE))
    assert {"flowmap", "flowprint"} <= names
    return names


def detail(page: str, key: str) -> str:
    found = re.search(rf"^  {key} +(.*)", page.split("Plugin Details:")[0], re.MULTILINE)
    assert found, f"no {key} in\n{page}"
    return found[1]


def run_example(flow: Flow, name: str, page: str) -> None:
    example = detail(page, "Example")
    assert re.search(rf"gst-launch-1\.0 .*\b{name}\b", example), f"{name} is not in its example"
    result = flow.command(["sh", "-c", example])
    assert (result.status, result.stderr) == (0, ""), example
    written = list(flow.folder.iterdir())
    assert result.stdout or any(file.stat().st_size for file in written), f"nothing came of {example}"
    # So that no example depends on another's files.
    for file in written:
        file.unlink()


def check_properties(name: str, page: str, stock_pages: str) -> None:
    """Those of GStreamer's base classes, which stock elements show too, are not ours to explain."""
    for key, blurb in set(ANY_PROPERTY.findall(page)) - set(ANY_PROPERTY.findall(stock_pages)):
        assert len(blurb.split()) >= 4, f"{name}: {key} is not explained"
    for key, blurb, default in TEXT_PROPERTY.findall(page):
        if key in CHOICES:
            assert re.search(r": .* or ", blurb), f"{name}: {key} does not list its values"
            assert default in blurb, f"{name}: {key} does not list its default"
        elif key != "name":
            assert "such as" in blurb, f"{name}: {key} has no example"


def test_every_element_is_explained_and_its_example_runs(cpu):
    stock_pages = inspect(cpu, "fakesrc") + inspect(cpu, "fakesink")
    for name in sorted(elements(cpu)):
        page = inspect(cpu, name)
        assert len(detail(page, "Description").split()) >= 8, f"{name} is not explained"
        check_properties(name, page, stock_pages)
        if name not in NEED_ARROW | NEED_GPU:
            run_example(cpu, name, page)


@pytest.mark.usefixtures("arrow_plugin")
@pytest.mark.parametrize("name", sorted(NEED_ARROW))
def test_example_that_needs_arrow(cpu, name):
    run_example(cpu, name, inspect(cpu, name))


@pytest.mark.parametrize("name", sorted(NEED_GPU))
def test_example_that_needs_a_gpu(cuda, name):
    run_example(cuda, name, inspect(cuda, name))


def test_the_plugin_lists_each_element_on_one_short_line(cpu):
    listing = inspect(cpu, "dataflow").split("\n\n")[1].splitlines()
    assert len(listing) > 30
    assert [line for line in listing if not re.fullmatch(r"  flow\w+:? .{1,40}", line)] == []
