"""What the checker can tell an editor about places in the source."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from sutra.core.source import Span


class Note(NamedTuple):
    """What a name is."""

    span: Span
    signature: str
    doc: str = ""
    definition: Span | None = None


class Choice(NamedTuple):
    text: str
    kind: str  # variable, function, module, field, keyword or value
    detail: str = ""


class Notes:
    def __init__(self) -> None:
        self.names: list[Note] = []
        self.offers: list[tuple[Span, list[Choice]]] = []
        self.cursor: Span | None = None  # choices are worked out only for what holds this

    def offer(self, span: Span, choices: Callable[[], Iterable[Choice]]) -> None:
        """What else could stand here."""
        if (at := self.cursor) and span.source is at.source and span.start <= at.start <= span.end:
            self.offers.append((span, list(choices())))
