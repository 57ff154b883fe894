"""One element of a random pipeline, with what must come out of it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count

from properties.columns import Frame


@dataclass(frozen=True)
class Origin:
    """For a failure's message: a column's expression, and what that read to give a row."""

    text: str
    explain: Callable[[int], str]


@dataclass(frozen=True)
class Step:
    text: str
    output: Frame
    origins: Mapping[str, Origin] = field(default_factory=dict)
    has_fuse: bool = False


def element(name: str, **lists: Mapping[str, str]) -> str:
    """An element whose properties are lists of `name = expression`. An empty list is left unset."""
    words = [name]
    for key, items in lists.items():
        if text := ", ".join(name if name == value else f"{name} = {value}" for name, value in items.items()):
            words.append(f'{key}="{text}"')
    return " ".join(words)


def fresh_names(frame: Frame, prefix: str) -> Iterator[str]:
    return (name for number in count() if (name := f"{prefix}{number}") not in frame.columns)
