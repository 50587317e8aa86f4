"""Finishing the leaves of a scale, whose neighbouring entries are too alike to tell at first."""

import numpy as np

from sutra_runtime.core.arrays import Floats, Indices, dots, reciprocal
from sutra_runtime.decoding.layout import Layout

_ROUNDS = 16


def settled(layout: Layout, vectors: Floats, ids: Indices, weights: Floats) -> Indices:
    """Each such leaf in turn moves to the entry that leaves least, which sharpens the next.

    `weights` (q, f) need only be in the right proportions, and are 0 where a leaf is absent.
    """
    graded = [(e, leaf) for e, leaves in layout.sources if e.book.is_graded for leaf in leaves]
    ids, rows = ids.copy(), np.arange(len(ids))
    for _ in range(_ROUNDS if graded else 0):
        before, total = ids[rows], layout.superpose(ids[rows], weights[rows])
        rest = (
            vectors[rows] * (dots(total, total) * reciprocal(dots(vectors[rows], total)))[:, None]
        )
        rest -= total
        for entries, leaf in graded:
            leaves, size = np.full(len(rows), leaf), weights[rows, leaf, None]
            old = size * layout.fillers(leaves, ids[rows, leaf])
            best = ((old + layout.unbind(leaves, rest.copy())) @ entries.collection.units.T).argmax(
                1
            )
            ids[rows, leaf] = np.where(size[:, 0] > 0, best, ids[rows, leaf])
            rest += layout.bind(leaves, old - size * layout.fillers(leaves, ids[rows, leaf]))
        if not len(rows := rows[(ids[rows] != before).any(axis=1)]):
            break
    return ids
