"""Exhaustive search for each query's best entry and whatever comes close to it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sutra_runtime.arrays import Doubles, Floats, Indices, blocks
from sutra_runtime.memory.kernels import Matrix

_TILE = 4096
# With this many close rivals nothing is found, so more would tell nothing new.
_CROWD = 128

Floor = Callable[[Doubles], Doubles]
"""From a query's best cosine to the lowest that still matters. It never falls as the best rises."""


class Pairs(NamedTuple):
    """Queries and entries side by side, in no order. Every query occurs."""

    queries: Indices
    entries: Indices


def contenders(queries: Floats, matrix: Matrix, floor: Floor, rough: bool) -> Pairs:
    """The entries at or above each query's floor, and perhaps a few below it. All rows are unit."""
    multiply = matrix.rough if rough else matrix.exact
    everyone = np.arange(len(queries))
    best = np.full(len(queries), -1.0)
    crowded = np.zeros(len(queries), dtype=bool)
    found = []
    for tile in blocks(len(matrix.rows), _TILE):
        scores, scale, error = multiply(queries, tile)
        top = scores.argmax(axis=1)
        top_scores = scores[everyone, top]
        best = np.maximum(best, top_scores * scale)
        bar = (floor(best - error) - error) / scale
        found.append((everyone, top + tile.start, top_scores))

        # Most queries have no second contender, and one more pass shows that.
        scores[everyone, top] = -(2**30)
        contested = np.flatnonzero(scores.max(axis=1) >= bar)
        if len(contested):
            scores = scores[contested]
            close = scores >= bar[contested, None].astype(scores.dtype)
            for row in np.flatnonzero(np.count_nonzero(close, axis=1) > _CROWD):
                crowded[contested[row]] = True
                close[row, scores[row].argpartition(-_CROWD)[:-_CROWD]] = False
            rows, columns = np.divmod(np.flatnonzero(close), close.shape[1])
            found.append((contested[rows], columns + tile.start, scores[rows, columns]))

    rows, columns, values = (np.concatenate(part) for part in zip(*found, strict=True))
    keep = values >= bar[rows] - rough  # an integer bar was rounded
    if not (rough and crowded.any()):
        return Pairs(rows[keep], columns[keep])
    # A rough product cannot say which of a crowd come first.
    keep &= ~crowded[rows]
    again = np.flatnonzero(crowded)
    redone = contenders(queries[again], matrix, floor, rough=False)
    return Pairs(
        np.concatenate([rows[keep], again[redone.queries]]),
        np.concatenate([columns[keep], redone.entries]),
    )


def winners(queries: Floats, matrix: Matrix, rough: bool) -> tuple[Indices, Doubles]:
    """Each unit query's best entry and score. If `rough`, a near tie may go either way."""
    everyone = np.arange(len(queries))
    entries, best = np.zeros(len(queries), np.intp), np.full(len(queries), -np.inf)
    for tile in blocks(len(matrix.rows), _TILE):
        scores, scale, _ = (matrix.rough if rough else matrix.exact)(queries, tile)
        top = scores.argmax(axis=1)
        score = scores[everyone, top] * scale
        entries, best = np.where(score > best, top + tile.start, entries), np.maximum(score, best)
    return entries, best
