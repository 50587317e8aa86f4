"""Values as a person wants to see them: in the REPL, in a notebook and in a trace."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from sutra.core.diagnostics import one_line
from sutra.core.types import VECTOR
from sutra.dialect.values import BoundPairs
from sutra.driver.module import Module
from sutra.values.kinds import LISTS, MAPS, plain, show, show_item, to_json
from sutra_runtime.core.arrays import Floats, lengths, unit
from sutra_runtime.core.backend import ARRAYS, on_host
from sutra_runtime.core.measurements import Cell, ResultTable
from sutra_runtime.faults import Fault, quote
from sutra_runtime.memory.codebook import Book
from sutra_runtime.memory.graph import Nodes
from sutra_runtime.memory.matches import Matches
from sutra_runtime.records.records import Records
from sutra_runtime.search.collection import Collection
from sutra_runtime.search.planner import search
from sutra_runtime.search.query import Query

SHOWN = 40
# Showing a vector should not set off the embedding of more entries than this.
_WORTH_EMBEDDING = 5000


def _known(module: Module, vector: Floats) -> Iterator[tuple[float, str]]:
    """The cosines with the nearest entries of each codebook, and with the texts embedded so far."""
    width = vector.shape[1]
    books = [s.place for s in module.context.globals.values() if isinstance(s.place, Book)]
    tables: list[tuple[Sequence[str], Collection]] = [
        (book.names(book.entries.ids), book.entries.collection)
        for book in books
        if len(book.entries.ids) > 0
        and (book.is_embedded or len(book.entries.ids) <= _WORTH_EMBEDDING)
    ]
    if texts := module.env.embedded():
        tables.append((list(texts), Collection.of(np.concatenate(list(texts.values())))))
    for labels, within in tables:
        if within.width == width:
            (best,), (cosines,) = search(within, Query(unit(vector), min(3, within.count)))
            yield from zip(cosines.tolist(), [labels[i] for i in best], strict=True)


def vector_text(module: Module, vector: Floats) -> str:
    text = f"{VECTOR} of {vector.shape[1]}, length {lengths(vector)[0]:.3f}"
    nearest: dict[str, float] = {}
    for cosine, label in sorted(_known(module, vector), reverse=True) if vector.any() else ():
        nearest.setdefault(label, cosine)
    near = ", ".join(f"{quote(label)} {nearest[label]:.2f}" for label in list(nearest)[:3])
    return f"{text}; nearest {near}" if near else text


def _runner_up(match: Matches) -> tuple[str | None, float | None]:
    try:
        second = match.runners_up().plain()[0]
    except Fault:  # it was ranked, not judged
        return None, None
    return (second.label, second.score) if second.found else (None, None)


def match_text(match: Matches) -> str:
    (found, label, score, confidence), row = match.plain()[0], int(match.rows[0])
    sure = "" if confidence is None else f", confidence {confidence:.2f}"
    if not found:
        why = match.home.not_found(row)
        return f"{why.title} (score {score:.2f}{sure}); {(why.help or '').splitlines()[0]}"
    second, theirs = _runner_up(match)
    behind = f"; runner-up {quote(second)} {theirs:.2f}" if second else ""
    return f"{quote(label or '')} (score {score:.2f}{sure}{behind})"


def nodes_text(nodes: Nodes) -> str:
    (names,) = nodes.names()
    return to_json(names[:8])[:-1] + (f", and {len(names) - 8:,} more]" if len(names) > 8 else "]")


def text(module: Module, value: Any) -> str:
    """One line, or one for each vector or match of a list."""
    value = value.vector if isinstance(value, BoundPairs) else value
    if type(value) in ARRAYS:
        return one_line(vector_text(module, on_host(value)))
    if isinstance(value, Matches):
        return one_line(match_text(value))
    if isinstance(value, Book):
        names = Nodes.one_set(value, value.entries.ids)  # type: ignore[arg-type]
        return one_line(f"{value.name}: {nodes_text(names)}")
    if isinstance(value, LISTS) and any(type(v) in (Matches, *ARRAYS) for v in value):
        more = [f"and {len(value) - SHOWN:,} more"] * (len(value) > SHOWN)
        return "\n".join(
            [*(f"[{i}] {text(module, v)}" for i, v in enumerate(value[:SHOWN])), *more]
        )
    shown = show_item(plain(value))
    return one_line(shown if len(shown) <= 4000 else f"{shown[:4000]}...")


def table(value: Any) -> ResultTable | None:
    """Matches, records and rows, one to a row."""
    items = list(value[:SHOWN]) if type(value) in LISTS else [value]
    note = (
        f"The first {SHOWN} of {len(value):,}." if items != [value] and len(value) > SHOWN else ""
    )
    rows: list[tuple[Cell, ...]]
    if items and all(isinstance(item, Matches) for item in items):
        matches = ((item.plain()[0], _runner_up(item)) for item in items)
        rows = [(m.label or "(not found)", m.score, m.confidence, *second) for m, second in matches]
        return ResultTable(
            "", "", note, ("label", "score", "confidence", "runner-up", "its score"), rows
        )
    if items and all(isinstance(item, Records | dict) for item in items):
        cells = [plain(item) for item in items]
        if all(isinstance(c, dict) and c.keys() == cells[0].keys() for c in cells):
            rows = [
                tuple(None if cell is None else show(cell) for cell in c.values()) for c in cells
            ]
            return ResultTable("", "", note, tuple(map(show, cells[0])), rows)
    return None


def labelled_vectors(value: Any) -> tuple[list[str], Floats] | None:
    """What a heat map can show: a small codebook, or a list or map of vectors."""
    if isinstance(value, Book) and 1 < len(value.entries.ids) <= SHOWN:
        return value.listing(), value.vectors(value.in_order(value.entries.ids))
    pairs = dict(enumerate(value)) if type(value) in LISTS else value
    if (
        isinstance(pairs, MAPS)
        and 1 < len(pairs) <= SHOWN
        and set(map(type, pairs.values())) <= ARRAYS
    ):
        return list(map(show, pairs)), np.concatenate(list(map(on_host, pairs.values())))
    return None
