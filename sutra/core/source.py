"""Source text, and places in it."""

from pathlib import Path
from typing import NamedTuple

from sutra_runtime.core.text import checked
from sutra_runtime.faults import SetupFault

MAX_SOURCE = 2_000_000


class Source:
    """A program's text. `folder` is what its paths are relative to."""

    def __init__(self, name: str, text: str, folder: Path = Path()) -> None:
        if len(text) > MAX_SOURCE:
            title = f"{name} is over {MAX_SOURCE:,} characters long"
            raise SetupFault(
                "too-large", title, 'keep data in files, as in `codebook C from "c.txt";`'
            )
        self.name = name
        self.text = checked(text.removeprefix("\ufeff"), Path(name))
        self.folder = folder


class Span(NamedTuple):
    """Half-open, in code points."""

    source: Source
    start: int
    end: int

    @property
    def line(self) -> int:
        return self.source.text.count("\n", 0, self.start) + 1

    @property
    def column(self) -> int:
        return self.start - self.source.text.rfind("\n", 0, self.start)

    def __str__(self) -> str:
        return f"{self.source.name}:{self.line}:{self.column}"

    def to(self, last: Span) -> Span:
        return Span(self.source, self.start, last.end)
