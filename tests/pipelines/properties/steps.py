"""The table of steps. A new operator joins the property test by adding a function and a row.

A function takes the stream so far and the entries of its row that it must use, and gives a `Step`. It shows that it
used an entry by putting it in the `uses` of an output column. An inexact column, which has `bounds`, must not decide
anything.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random

from properties import branches, frames, order, reductions, row_steps, sorting
from properties.columns import Frame
from properties.step import Step


@dataclass(frozen=True)
class StepKind:
    element: str
    make: Callable[[Random, Frame, Sequence[str]], Step]
    weight: float = 1  # how often it is picked at random
    seeds: int = 1  # how many default seeds end with it
    entries: Sequence[str] = ()  # what those seeds must use between them


STEPS = {
    "map": StepKind("flowmap", row_steps.map_step, weight=3, seeds=6, entries=row_steps.ENTRIES),
    "filter": StepKind("flowfilter", row_steps.filter_step, weight=3),
    "emptying filter": StepKind("flowfilter", row_steps.emptying_step, weight=0.1, seeds=0),
    "reduce": StepKind("flowreduce", reductions.reduce_step, weight=0.4, entries=reductions.ENTRIES),
    "keyed reduce": StepKind("flowreduce", reductions.keyed_reduce_step, seeds=4, entries=reductions.KEYED_ENTRIES),
    "broadcast": StepKind("flowreduce", reductions.broadcast_step, weight=0.4),
    "runs": StepKind("flowreduce", reductions.runs_step, weight=0.4),
    "scan": StepKind("flowscan", order.scan_step, weight=0.4),
    "rolling": StepKind("flowrolling", order.rolling_step, weight=0.4),
    "recur": StepKind("flowrecur", order.recur_step, weight=0.4),
    "window": StepKind("flowwindow", reductions.window_step, weight=0.4),
    "zip": StepKind("flowzip", branches.zip_step, weight=0.4),
    "join": StepKind("flowjoin", branches.join_step, weight=0.4),
    "sort": StepKind("flowsort", sorting.sort_step, weight=0.6, seeds=2),
    "histogram": StepKind("flowhistogram", reductions.histogram_step, weight=0.4),
    "neighbours": StepKind("flowframe", frames.neighbour_step, weight=0.4),
    "convolve": StepKind("flowconvolve", frames.convolve_step, weight=0.4),
}

# Operator elements that no step makes, each with the reason.
LEFT_OUT = {
    "flowgmm": "a fit is inexact in every column; test_mixture.py compares it with scikit-learn's",
    "flowkernel": "it cannot run on the CPU; test_kernel.py compares it with NumPy, over nulls, filters and cuts",
    "flowmessage": "it changes no row; test-message.c reads what it posts",
}
