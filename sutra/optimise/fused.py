"""The operations that the optimiser puts in the place of several."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sutra.core.source import Span
from sutra.core.types import VECTOR, T
from sutra.ir import nodes as ir
from sutra.ir.operations import Builtin, internal
from sutra_runtime.algebra.roles import mask
from sutra_runtime.core.arrays import Floats
from sutra_runtime.memory.codebook import Codebook
from sutra_runtime.memory.matches import Matches
from sutra_runtime.search.compiled import sum_rows

Masks = tuple[Floats]
"""Several roles' masks (f, d), boxed so that they are not taken for the rows of a batch."""


def masks(*roles: Floats) -> Masks:
    return (mask(np.concatenate(roles)),)


def masks_of(roles: Sequence[ir.Expr], span: Span) -> ir.Expr:
    return ir.Once(ir.Apply(internal(masks, [VECTOR] * len(roles), T), tuple(roles), span))


def pack_entries(boxed: Masks, book: Codebook, *rest: Any) -> Floats:
    """`rest` is a column of labels for each mask, and then perhaps the vectors to add them to."""
    labels, start, count = rest[: len(boxed[0])], rest[len(boxed[0]) :], max(map(len, rest))
    ids = np.empty((count, len(labels)), np.intp)
    for term, column in enumerate(labels):
        ids[:, term] = book.ids(column)
    return sum_rows(book.prepare(ids.ravel()), ids, np.ones(ids.shape, "f4"), boxed[0], *start)


def snap_all(snap: Builtin, *args: Any) -> tuple[Matches, ...]:
    """One search for several queries, which come after the snap's other arguments."""
    options, queries = args[: len(snap.params) - 1], args[len(snap.params) - 1 :]
    found = snap.run(np.concatenate(queries), *options)
    ends = np.cumsum([len(part) for part in queries]).tolist()
    return tuple(
        [
            Matches(found.home, found.rows[end - len(q) : end])
            for end, q in zip(ends, queries, strict=True)
        ]
    )
