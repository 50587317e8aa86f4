"""The operations that the optimiser puts in the place of several."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sutra import ir
from sutra.prelude.builtin import internal
from sutra.source import Span
from sutra.types import VECTOR, T
from sutra_runtime.algebra.roles import mask
from sutra_runtime.algebra.vectors import bundle, softmax
from sutra_runtime.arrays import Floats, blocks
from sutra_runtime.memory.codebook import Codebook, Entries
from sutra_runtime.memory.matches import Matches
from sutra_runtime.memory.snap import snap
from sutra_runtime.memory.threads import in_parallel

Masks = tuple[Floats]
"""Several roles' masks (f, d), boxed so that they are not taken for the rows of a batch."""

# This many components stay in the processor's nearest caches.
_COMPONENTS_A_BLOCK = 1 << 18
_ROWS_A_SHARE = 1024


def masks(*roles: Floats) -> Masks:
    return (mask(np.concatenate(roles)),)


def masks_of(roles: Sequence[ir.Expr], span: Span) -> ir.Expr:
    return ir.Once(ir.Apply(internal(masks, [VECTOR] * len(roles), T), tuple(roles), span))


def pack_entries(boxed: Masks, book: Codebook, *labels: list[str]) -> Floats:
    ids = np.column_stack(np.broadcast_arrays(*map(book.ids, labels)))
    table, sums = book.prepare(ids.ravel()), np.empty((len(ids), boxed[0].shape[1]), np.float32)

    def add_up(share: slice) -> None:
        some, out = ids[share], sums[share]
        for block in blocks(len(some), max(1, _COMPONENTS_A_BLOCK // boxed[0].size)):
            np.einsum("qfd,fd->qd", table.take(some[block], axis=0), boxed[0], out=out[block])

    in_parallel(add_up, list(blocks(len(ids), _ROWS_A_SHARE)), rough=False)
    return sums


def select(*parts: Any) -> Floats:
    """Columns of scores, and then as many stacks of options."""
    scores = np.column_stack(np.broadcast_arrays(*parts[: len(parts) // 2]))
    weights = softmax(scores).astype(np.float32).T
    return bundle([v * w[:, None] for v, w in zip(parts[len(weights) :], weights, strict=True)])


def snap_fields(
    boxed: Masks, v: Floats, where: Entries, at_least: float | None, by: str
) -> tuple[Matches, ...]:
    """One search for what `v` holds under each mask."""
    found = snap(v, where.by(by), at_least, boxed[0])
    return tuple([Matches(found.home, rows) for rows in found.rows.reshape(len(v), -1).T])


def snap_all(
    where: Entries, at_least: float | None, by: str, *queries: Floats
) -> tuple[Matches, ...]:
    """One search for them all."""
    found = snap(np.concatenate(queries), where.by(by), at_least)
    ends = np.cumsum([len(part) for part in queries]).tolist()
    return tuple(
        [
            Matches(found.home, found.rows[end - len(q) : end])
            for end, q in zip(ends, queries, strict=True)
        ]
    )
