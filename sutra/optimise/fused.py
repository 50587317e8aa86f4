"""The operations that the optimiser puts in the place of several."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sutra import ir
from sutra.prelude.builtin import Builtin, internal
from sutra.source import Span
from sutra.types import VECTOR, T
from sutra_runtime.algebra.roles import mask
from sutra_runtime.algebra.vectors import bundle, softmax
from sutra_runtime.arrays import Floats
from sutra_runtime.memory.codebook import Codebook
from sutra_runtime.memory.matches import Matches
from sutra_runtime.search.compiled import sum_rows

Masks = tuple[Floats]
"""Several roles' masks (f, d), boxed so that they are not taken for the rows of a batch."""


def masks(*roles: Floats) -> Masks:
    return (mask(np.concatenate(roles)),)


def masks_of(roles: Sequence[ir.Expr], span: Span) -> ir.Expr:
    return ir.Once(ir.Apply(internal(masks, [VECTOR] * len(roles), T), tuple(roles), span))


def pack_entries(boxed: Masks, book: Codebook, *labels: list[str]) -> Floats:
    ids = np.column_stack(np.broadcast_arrays(*map(book.ids, labels)))
    return sum_rows(book.prepare(ids.ravel()), ids, np.ones(ids.shape, np.float32), boxed[0])


def select(*parts: Any) -> Floats:
    """Columns of scores, and then as many stacks of options."""
    scores = np.column_stack(np.broadcast_arrays(*parts[: len(parts) // 2]))
    weights = softmax(scores).astype(np.float32).T
    return bundle([v * w[:, None] for v, w in zip(parts[len(weights) :], weights, strict=True)])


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
