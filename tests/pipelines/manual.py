"""Finds the pipelines in the code blocks of README.md and docs/."""

import re
import textwrap
from dataclasses import dataclass

from devices import ROOT

_BLOCK = re.compile(r"^ *```(\w*)\n((?:.*\n)*?) *```$|(?<=\n\n)((?: {4}.*\n)+)", re.MULTILINE)
_PIPELINE = re.compile(r"gst-launch-1\.0 |\s!\s")


@dataclass
class Block:
    page: str
    line: int
    language: str
    text: str
    shown: str = ""  # the output that the page gives for it

    def __str__(self) -> str:
        return f"{self.page}:{self.line}"

    @property
    def pipelines(self) -> list[str]:
        """Its commands and fragments that have a pipeline, with any lines that continue them."""
        return list(filter(_PIPELINE.search, re.split(r"(?<!\\)\n", self.text)))


def blocks_of(page: str, text: str) -> list[Block]:
    """Output follows a command that starts with `$`, or is a block of plain text straight after the command's."""
    found: list[Block] = []
    end = 0
    for match in _BLOCK.finditer(text):
        block = Block(
            page, text.count("\n", 0, match.start()) + 1, match[1] or "", textwrap.dedent(match[2] or match[3])
        )
        if block.text.startswith("$ "):
            block.text, block.shown = re.split(r"(?<!\\)\n", block.text.removeprefix("$ "), maxsplit=1)
        is_output = block.language in ("", "text") and not re.search(r"gst-launch|\.\.\. !", block.text)
        if is_output and found and text[end : match.start()].isspace():
            found[-1].shown = block.text
        elif block.pipelines:
            found.append(block)
            end = match.end()
    return found


def all_blocks() -> list[Block]:
    pages = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    return [block for page in pages for block in blocks_of(str(page.relative_to(ROOT)), page.read_text())]


def jobs() -> list[Block]:
    """Those that test_job_hosts.py runs."""
    return [block for block in all_blocks() if block.text.startswith("mpirun ")]


def recipes() -> list[Block]:
    """Those that test_recipes.py runs."""
    return [block for block in all_blocks() if block.page == "docs/recipes.md"]
