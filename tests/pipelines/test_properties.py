"""Random pipelines over awkward data, in random cuts, fused and not, against an oracle and each other.

FLOW_TEST_SEEDS picks the seeds, as in `7`, `100-400` or `3,20-29`.
"""

import os
import re

import pytest

from devices import ROOT
from properties import functions, steps
from properties.aggregates import AGGREGATES
from properties.cases import DEFAULT_SEEDS, make_case, prefixes
from properties.comparison import against_oracle, between_runs
from properties.sources import FILE_NAME
from tracer import trace


def chosen_seeds():
    spans = [span.split("-") for span in os.environ.get("FLOW_TEST_SEEDS", "").split(",") if span]
    return [seed for ends in spans for seed in range(int(ends[0]), int(ends[-1]) + 1)] or DEFAULT_SEEDS


def command(flow, case, is_fused):
    names = ["GST_PLUGIN_PATH", "GST_FLOW_DEVICE", "GST_FLOW_CUDA_STAND_IN"]
    variables = " ".join(f"{name}={flow.environment[name]}" for name in names)
    return f"cd {flow.folder}; {variables} gst-launch-1.0 -q {case.pipeline(is_fused)} ! flowprint"


def find_faults(case, runs):
    """Each run is a runner and whether to fuse. The first is compared with the others."""
    tables = []
    for flow, is_fused in runs:
        try:
            tables.append(flow.table(case.pipeline(is_fused)))
        except AssertionError as error:
            return [command(flow, case, is_fused), str(error).partition("\n")[2] or str(error)]
        if faults := against_oracle(tables[-1], case.last):
            return [command(flow, case, is_fused), *faults]
    for run, table in zip(runs[1:], tables[1:], strict=True):
        devices = {run[0].device, runs[0][0].device, *(["cpu"] if case.makes_rows_from_none else [])}
        if faults := between_runs(tables[0], table, case.last, is_one_device=len(devices) == 1):
            return [*(command(flow, case, is_fused) for flow, is_fused in (runs[0], run)), *faults]
    return []


@pytest.mark.parametrize("seed", chosen_seeds())
def test_a_random_pipeline(flow, cpu, seed):
    case = make_case(seed)
    if case.source.file:
        flow.write(FILE_NAME, case.source.file)
    runs = [(flow, True), (flow, False), *([] if flow.device == "cpu" else [(cpu, True)])]
    if faults := find_faults(case, runs):
        earliest = next(filter(None, (find_faults(prefix, runs) for prefix in prefixes(case))), faults)
        heading = f"FLOW_TEST_SEEDS={seed} fails. This is its pipeline, as far as the first step that goes wrong:"
        pytest.fail("\n".join([heading, *earliest]), pytrace=False)


def test_the_default_seeds_use_every_entry():
    cases = [make_case(seed) for seed in DEFAULT_SEEDS]
    assert {kind for case in cases for kind in case.kinds} == set(steps.STEPS)
    assert len({function.name for function in functions.FUNCTIONS}) == len(functions.FUNCTIONS)
    for name, kind in steps.STEPS.items():
        used = {entry for case in cases if case.kinds[-1] == name for entry in case.uses}
        assert not set(kind.entries) - used, name


def test_every_operator_is_generated_or_left_out(cpu):
    def is_operator(name):
        """By its pads, since one with several inputs need not be a FlowOperator."""
        pads = re.findall(r"(SINK|SRC) template:.*\n.*\n.*\n\s*(\S+)", cpu.command(["gst-inspect-1.0", name]).stdout)
        return {direction for direction, caps in pads if caps == "application/x-dataflow"} == {"SINK", "SRC"}

    elements = re.findall(r"^  (\w+): ", cpu.command(["gst-inspect-1.0", "dataflow"]).stdout, re.MULTILINE)
    generated = {kind.element for kind in steps.STEPS.values()}
    assert set(filter(is_operator, elements)) == generated | set(steps.LEFT_OUT)


@pytest.mark.parametrize(
    ("heading", "table", "left_out"),
    [("Functions", functions.FUNCTIONS, functions.LEFT_OUT), ("Aggregates", AGGREGATES, {})],
    ids=["functions", "aggregates"],
)
def test_everything_documented_is_generated_or_left_out(heading, table, left_out):
    section = (ROOT / "docs" / "expressions.md").read_text().split(f"\n## {heading}\n")[1].split("\n#")[0]
    first_cells = " ".join(re.findall(r"^\| (`.*?) \|", section, re.MULTILINE))
    documented = set(re.findall(r"\w+", re.sub(r"\(.*?\)", "", first_cells)))
    generated = {entry.template.partition("(")[0] for entry in table}
    assert documented
    assert documented - generated == set(left_out)


def test_the_cutter_makes_uneven_slices_and_keeps_fusion(cpu):
    pipeline = 'flowsweepsrc axes="i = range(1000)" batch-rows=100 ! flowmap expr="j = 2 * i" ! flowtestcut seed=1'
    seen = trace(cpu, f'{pipeline} ! flowreduce expr="sum(j)" ! flowcsvenc header=false ! fdsink')
    assert seen.stdout == "999000\n"
    assert list(seen.launches()) == ["flowmap0 ! flowreduce0"]
    assert seen.launches()["flowmap0 ! flowreduce0"] > 20
