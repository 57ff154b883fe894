"""The workloads of mixtures."""

from collections.abc import Callable

from case import Case
from inputs import Inputs

WORKLOADS: dict[str, Callable[[Inputs], Case]] = {}
