"""The quick way to read a sum of a few equal leaves: guess each, and see if they add up to it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sutra_runtime.core.arrays import Flags, Floats, Indices, blocks, dots, lengths
from sutra_runtime.core.threads import in_parallel
from sutra_runtime.decoding.layout import ABSENT, Layout
from sutra_runtime.search.planner import Need, Plan
from sutra_runtime.search.query import Query

Test = Callable[[Floats, Floats], Flags]
"""Whether each unit vector is a multiple of the sum beside it."""

# A leaf whose best entry has less than this share of the best leaf's score is taken to be empty.
_PRESENT = np.float32(0.55)
_PAIRS_A_BLOCK = 2048
_RETRIES = 2
# A sum that has under this share of a vector's power is not just a wrong entry or two from it.
_NEARLY = 0.6


def nearest(layout: Layout, views: Floats, planned: list[Plan]) -> tuple[Indices, Floats]:
    """Each leaf's best entry and its score, (q, f), from a unit view of each leaf, (q, f, d)."""
    count, size, width = views.shape
    if layout.is_uniform:
        ids, scores = planned[0].search(Query(views.reshape(-1, width), 1))
        return ids.reshape(count, size), scores.reshape(count, size)
    ids, scores = np.full((count, size), ABSENT), np.zeros((count, size), np.float32)
    for (_, leaves), plan in zip(layout.sources, planned, strict=True):
        hits = plan.search(Query(views[:, leaves].reshape(-1, width), 1))
        ids[:, leaves], scores[:, leaves] = (column.reshape(count, -1) for column in hits)
    return ids, scores


def guess(layout: Layout, vectors: Floats, is_exact: Test) -> tuple[Indices, Flags]:
    """The entries of unit vectors, (q, f), and for each row whether they are proved."""
    planned = layout.plans(len(vectors), Need.GUESS)

    def add_up(some: Floats, ids: Indices, scores: Floats) -> tuple[Indices, Floats, Flags]:
        present = scores > _PRESENT * np.maximum.reduce(scores, axis=1, keepdims=True)
        if np.count_nonzero(present) < present.size:
            ids[~present] = ABSENT
        total = layout.superpose(ids, present.astype(np.float32))
        return ids, total, is_exact(some, total)

    def attempt(some: Floats) -> tuple[Indices, Floats, Flags]:
        return add_up(some, *nearest(layout, layout.unbind_each(some), planned))

    if len(vectors) * layout.size <= _PAIRS_A_BLOCK:
        ids, total, exact = attempt(vectors)
    else:
        parts = [vectors[b] for b in blocks(len(vectors), max(1, _PAIRS_A_BLOCK // layout.size))]
        tried = in_parallel(attempt, parts)
        ids, total, exact = map(np.concatenate, zip(*tried, strict=True))
    if np.count_nonzero(exact) == len(exact):
        return ids, exact

    def retry(rows: Indices) -> None:
        """Guess each leaf again, with the others' guesses taken out."""
        sums: Any = total[rows]
        for _ in range(_RETRIES):
            along = dots(vectors[rows], sums)
            scale = along / np.maximum(dots(sums, sums), 1e-12)
            if not (near := (along * scale > _NEARLY) & (along * scale < 0.998)).any():
                return
            rows, sums, scale = rows[near], sums[near], scale[near, None]
            old = ids[rows]
            own = layout.fillers(np.tile(np.arange(layout.size), len(rows)), old.ravel())
            views: Any = own.reshape(*old.shape, -1) * scale[:, :, None]
            views += layout.unbind_each(vectors[rows] - scale * sums)
            views /= (sizes := np.maximum(lengths(views), 1e-9))[:, :, None]
            new, cosines = nearest(layout, views, planned)
            ids[rows], sums, exact[rows] = add_up(vectors[rows], new, cosines * sizes)
            again = ~exact[rows] & (ids[rows] != old).any(axis=1)
            rows, sums = rows[again], sums[again]

    rows, size = (~exact).nonzero()[0], max(1, _PAIRS_A_BLOCK // 8 // layout.size)
    in_parallel(retry, [rows[some] for some in blocks(len(rows), size)])
    return ids, exact
