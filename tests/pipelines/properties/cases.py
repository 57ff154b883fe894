"""From a seed to a pipeline."""

import functools
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random

import numpy as np

from properties.row_steps import filter_of
from properties.sources import Source, file_source, sweep_source
from properties.step import Step
from properties.steps import STEPS

# The CUDA back end turns to its wide kernels for a batch of more rows than this.
NARROW_ROWS = 2**17
# Reading more output than this would take longer than all the rest.
_MOST_OUTPUT_ROWS = 6000

_ANY = "any"
_SMALL = [size + offset for size in (32, 64, 256, 256, 512, 512, 1024, 4096) for offset in (-1, 0, 1, 7)]
_LARGE = [NARROW_ROWS + 1, NARROW_ROWS + 4097, 170_000]
_FOLDS = ["sum(integer)", "sum(float)", "max(any)", "var(number)", "min_by(any, any)"]


@dataclass(frozen=True)
class Plan:
    sizes: Sequence[int]
    steps: Sequence[str]
    entries: Sequence[str] = ()  # what the last step must use


_PLANS = [
    Plan([0], [_ANY, "keyed reduce"]),
    Plan([1, 1, 2, 3], [_ANY, _ANY]),
    Plan(_SMALL, ["emptying filter", "reduce", "map"]),
    Plan(_SMALL, ["keyed reduce", "filter", "map"]),
    # These come from sweeps, since a file would be slow to write. With fuse=false, the map gives them stored columns.
    Plan(_LARGE, ["map", "filter"]),
    Plan(_LARGE, ["map", "reduce"], _FOLDS),
    Plan(_LARGE, ["map", "keyed reduce"], _FOLDS),
    Plan(_LARGE, ["map", "keyed reduce"], [*_FOLDS, "key of many values"]),
    *(
        Plan(_SMALL, [_ANY, name], kind.entries[share :: kind.seeds])
        for name, kind in STEPS.items()
        for share in range(kind.seeds)
    ),
]
DEFAULT_SEEDS = range(len(_PLANS))


@dataclass(frozen=True)
class Case:
    seed: int
    source: Source
    steps: Sequence[Step]
    kinds: Sequence[str]  # the steps' names in the table

    @property
    def last(self) -> Step:
        return [self.source, *self.steps][-1]

    @property
    def makes_rows_from_none(self) -> bool:
        """A step that gets no batch has no device to follow, so from there on a run may be on the CPU."""
        return any(a.output.rows == 0 < b.output.rows for a, b in itertools.pairwise([self.source, *self.steps]))

    @property
    def uses(self) -> frozenset[str]:
        """The entries that went into a value in the output, and so are really checked."""
        columns = self.last.output.columns.values()
        return frozenset().union(*(column.uses for column in columns if column.valid.any()))

    def pipeline(self, is_fused: bool) -> str:
        """Fused and not, it is cut differently. Fewer steps give the start of the same pipeline."""
        random = Random(f"{self.seed} {is_fused}")
        rows = self.source.output.rows
        is_large = rows > NARROW_ROWS

        def cutter() -> str:
            return f"flowtestcut seed={random.randrange(1000)}" + (f" long-rows={NARROW_ROWS + 1}" if is_large else "")

        batches = 1 if is_large else random.randint(1, 3)
        elements = [f"{self.source.text} batch-rows={max(1, math.ceil(rows / batches))}", cutter()]
        for step in self.steps:
            elements.append(step.text + (" fuse=false" if step.has_fuse and not is_fused else ""))
            elements += [extra for extra in (cutter(), "queue") if random.random() < 0.3]
        return " ! ".join(elements)


def _draw(random: Random, seed: int, plan: Plan) -> Case:
    rows = random.choice(plan.sizes)
    # A small sweep has too few columns that vary to use a plan's entries.
    is_sweep = rows > NARROW_ROWS or (random.random() < 0.3 and (rows > 500 or not plan.entries))
    source = (sweep_source if is_sweep else file_source)(random, rows)
    names = list(plan.steps)
    # The default seeds keep to short chains, since each step is a kernel to compile.
    for _ in range(0 if seed in DEFAULT_SEEDS else random.randint(0, 2)):
        names.insert(random.randrange(len(names)), _ANY)
    weights = [kind.weight for kind in STEPS.values()]
    names = [random.choices(list(STEPS), weights)[0] if name == _ANY else name for name in names]
    frame, steps = source.output, []
    for number, name in enumerate(names, 1):
        steps.append(STEPS[name].make(random, frame, plan.entries if number == len(names) else ()))
        frame = steps[-1].output
    if frame.rows > _MOST_OUTPUT_ROWS:
        steps.append(filter_of("row() % 61 == 0", frame, frame.positions % 61 == 0))
    return Case(seed, source, steps, names)


@functools.lru_cache(len(_PLANS))
def make_case(seed: int) -> Case:
    """Seeds take the plans in turn, and draw until the plan's entries show in the output."""
    random, plan = Random(seed), _PLANS[seed % len(_PLANS)]
    for _ in range(200):
        with np.errstate(all="ignore"):
            case = _draw(random, seed, plan)
        if not plan.entries or (case.uses.issuperset(plan.entries) and case.steps[-2].output.rows >= 16):
            return case
    raise AssertionError(f"seed {seed} cannot use all of {plan.entries}")


def prefixes(case: Case) -> list[Case]:
    return [replace(case, steps=case.steps[:count]) for count in range(len(case.steps) + 1)]
