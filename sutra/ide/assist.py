"""Help while a program is being written: what is wrong, what a name is, and what could come next.

Nothing here runs the program, opens a store or loads a model.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from sutra.check.context import Context
from sutra.check.notes import Choice, Note, Notes
from sutra.core import recursion
from sutra.core.diagnostics import Diagnostic, SutraError, in_order, reporting
from sutra.core.options import Options
from sutra.core.source import Source, Span
from sutra.core.types import GENERIC, NAMED
from sutra.driver.module import Module, examine
from sutra.prelude import PRELUDE
from sutra.syntax import scan
from sutra.syntax.parse import parse
from sutra_runtime.stores.session import Session

_PLACEHOLDER = "x_"
_WORDS = (*scan.KEYWORDS, *scan.JUMPS, *scan.CONSTANTS, *scan.DECLARATIONS, *NAMED, *GENERIC)


def _examine(source: Source, cursor: int | None = None, earlier: Module | None = None) -> Context:
    notes = Notes()
    notes.cursor = None if cursor is None else Span(source, cursor, cursor)
    session, context = (earlier.session, earlier.context) if earlier else (Session(), None)
    with reporting(), recursion.room, session.provisionally(keep=False):
        return examine(source, parse(source), Options(), session, context, notes=notes)[0]


def problems(source: Source) -> Sequence[Diagnostic]:
    try:
        return in_order(_examine(source).diagnostics)
    except SutraError as error:
        return error.diagnostics


def note_at(source: Source, offset: int) -> Note | None:
    try:
        notes = _examine(source).notes
    except SutraError:
        return None
    around = (
        (n for n in notes.names if n.span.source is source and n.span.start <= offset <= n.span.end)
        if notes
        else ()
    )
    return max(around, key=lambda note: note.span.start, default=None)


def _repairs(before: str, after: str) -> Iterator[str]:
    """Texts that may parse, with a placeholder at the cursor."""
    line, later = before[before.rfind("\n") + 1 :], after[len(after.partition("\n")[0]) :]
    yield f"{before}{_PLACEHOLDER}{after}"
    for closers, rest in ((scan.unclosed(line), later), (scan.unclosed(before), "")):
        inner = closers.rstrip("}")
        for call in ("", "()") if not closers.startswith('"') else ("",):
            for end in (";", " {}"):
                yield f"{before}{_PLACEHOLDER}{call}{inner}{end}{closers[len(inner) :]}{rest}"


def choices(
    text: str, offset: int, folder: Path = Path(), earlier: Module | None = None
) -> list[Choice]:
    """What could stand at the cursor, whatever has been typed of it so far."""
    before = text[:offset]
    is_inside = scan.unclosed(before).startswith('"') or bool(
        re.search(r"\.\s*\w*$", before[-200:])
    )
    offered: list[Choice] = []
    for repaired in _repairs(before, text[offset:]):
        try:
            with reporting():
                notes = _examine(Source("", repaired, folder), offset, earlier).notes
        except SutraError:
            continue
        assert notes
        offers = sorted(notes.offers, key=lambda offer: offer[0].end - offer[0].start)
        offered = [choice for _, some in offers[: 1 if is_inside else 2] for choice in some]
        if is_inside:
            offered = [choice for choice in offered if not choice.text.endswith(": ")]
        break
    if not is_inside:
        offered += earlier.context.choices(Span(Source("", ""), 0, 0)) if earlier else []
        offered += [
            Choice(
                name.partition(".")[0], "function", "" if "." in name else overloads[0].signature
            )
            for name, overloads in PRELUDE.items()
            if name[0].isalpha()
        ]
        offered += [Choice(word, "keyword") for word in _WORDS]
    return list({choice.text: choice for choice in reversed(offered)}.values())[::-1]
