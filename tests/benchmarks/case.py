"""What a workload gives: a pipeline, its input, an oracle's answer and each peer's formula."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from film import Film, Memory
from peers import Columns

ROWS = 1 << 28
ARRAY_PEERS = ("cupy", "torch", "torch.compile", "jax.jit")


@dataclass
class Case:
    pipeline: str
    columns: Columns  # the input; or, for a pipeline that has its own source, the axes that peers are to combine
    expected: Columns
    formulas: Mapping[str, Any]  # by the name of the peer
    rtol: float = 0
    has_source: bool = False
    batch_rows: int = 1 << 26
    peers_get_batches: bool = False  # rather than the whole input at once
    repeats: int = 1  # times are divided by this, such as the iterations of a fit
    film: Film | None = None  # if the columns come and go as video
    lent_from: Memory | None = None  # if the input is an application's
    # Other peers. Each takes the device, and gives its time, or None where it does not apply.
    yardsticks: Mapping[str, Callable[[str], float | None]] = field(default_factory=dict)
