"""Random steps that split the stream with a tee and bring the branches together again, with their oracle."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random

import numpy as np

from properties.columns import Frame
from properties.expressions import KINDS, Scope
from properties.step import Origin, Step, element, fresh_names

_MOST_TABLE_ROWS = 5


def _fork(random: Random, junction: str, branches: dict[str, str]) -> str:
    """`branches` has the elements before each pad of the junction. Each may also be cut, stored or given a thread."""
    number = random.randrange(10**9)
    words = [f"tee name=fork{number}"]
    for pad, elements in branches.items():
        extras = [f"flowtestcut seed={random.randrange(1000)}", "flowmap fuse=false", "queue"]
        chain = [*(extra for extra in extras if random.random() < 0.4), elements]
        words.append(f"fork{number}. ! {' ! '.join(chain)} ! meet{number}.{pad}")
    return " ".join([*words, f"{junction} name=meet{number}"])


def zip_step(random: Random, frame: Frame, _entries: Sequence[str]) -> Step:
    """Each branch adds some columns. The second also brings some that the first has."""
    names = fresh_names(frame, "z")
    columns, origins, branches = dict(frame.columns), {}, {}
    for pad, share in [("sink_0", 1), ("sink_1", 0.5)]:
        scope, items = Scope(random, frame), {}
        for _, name in zip(range(random.randint(1, 3)), names, strict=False):
            expression = scope.draw(KINDS["any"], [0, 1, 2, 3], random.random() < 0.5)
            origins[name] = Origin(expression.text, scope.explain(expression))
            items[name], columns[name] = expression.text, scope.define(name, expression)
        kept = {name: name for name in scope.frame.columns if name in items or random.random() < share}
        branches[pad] = element("flowmap", expr=items, params=scope.parameters_in(*items.values()), keep=kept)
    return Step(_fork(random, "flowzip", branches), replace(frame, columns=columns), origins)


def join_step(random: Random, frame: Frame, _entries: Sequence[str]) -> Step:
    """The table is a few of the stream's own rows, so that keys of every type have matches."""
    exact = [name for name, column in frame.columns.items() if not column.bounds]
    keys = random.sample(exact, min(len(exact), random.choice([1, 1, 2])))
    how = random.choice(["inner", "left"]) if keys else "cross"
    chosen = random.sample(frame.positions.tolist(), min(frame.rows, random.randint(1, _MOST_TABLE_ROWS))) or [0]
    table = np.flatnonzero(np.isin(frame.positions, chosen))

    pairs = np.ones((frame.rows, len(table)), bool)
    for column in (frame.columns[key] for key in keys):
        ranks = column.ranks()
        pairs &= (ranks[:, None] == ranks[table]) & column.valid[:, None]
    is_alone = ~pairs.any(axis=1) & (how == "left")
    rows, places = np.nonzero(np.column_stack([pairs, is_alone]))

    renamed = dict(zip(fresh_names(frame, "j"), [*keys, random.choice(list(frame.columns))], strict=False))
    output = frame.take(rows)
    for name, original in renamed.items():
        found = frame.columns[original].take(np.append(table, 0)[places])
        output.columns[name] = replace(found, valid=found.valid & (places < len(table)))
    sample = f'flowfilter expr="row() in ({", ".join(map(str, chosen))})"'
    rename = element("flowmap", expr=renamed, keep={name: name for name in renamed})
    junction = element("flowjoin", on=dict(zip(keys, renamed, strict=False))) + f" how={how}"
    return Step(_fork(random, junction, {"sink": "identity", "table": f"{sample} ! {rename}"}), output)
