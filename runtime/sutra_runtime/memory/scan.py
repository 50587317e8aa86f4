"""Exhaustive search for each query's best entry and whatever comes close to it."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sutra_runtime.arrays import Doubles, Indices, blocks
from sutra_runtime.memory.kernels import Matrix

_SCORES_A_TILE = 1 << 20
# With this many close rivals nothing is found, so more would tell nothing new.
_CROWD = 128

Floor = Callable[[Doubles], Doubles]
"""From a query's best cosine to the lowest that still matters. It never falls as the best rises."""


class Contenders(NamedTuple):
    """Each query's apparent best entry; and other entries beside their queries, in no order."""

    leaders: Indices
    queries: Indices
    entries: Indices


def _tiles(queries: int, matrix: Matrix) -> Iterable[slice]:
    count, size = len(matrix.rows), max(1, _SCORES_A_TILE // max(queries, 1))
    return blocks(count, size) if count > size else [slice(0, count)]


def contenders(queries: Matrix, matrix: Matrix, floor: Floor, rough: bool) -> Contenders:
    """The entries at or above each query's floor, and perhaps a few below it. All rows are unit."""
    everyone = np.arange(count := len(queries.rows))
    crowded = np.zeros(count, dtype=bool)
    others: list[tuple[Indices, Indices, NDArray[Any]]] = []
    for tile in _tiles(count, matrix):
        scores, scale, error = matrix.times(queries, rough, tile)
        top = scores.argmax(axis=1)
        top_scores = scores[everyone, top]
        scores[everyone, top] = -(2**30)
        if not tile.start:
            leaders, best = top, top_scores
        else:
            ahead, top = top_scores > best, top + tile.start
            others.append((everyone, np.where(ahead, leaders, top), np.minimum(best, top_scores)))
            leaders, best = np.where(ahead, top, leaders), np.maximum(best, top_scores)
        bar = (floor(best * scale - error) - error) / scale

        # Most queries have no second contender, and one more pass shows that.
        if len(contested := (scores[everyone, scores.argmax(axis=1)] >= bar).nonzero()[0]):
            scores = scores[contested]
            close = scores >= (bar[contested, None] - rough).astype(scores.dtype)
            rows, columns = np.divmod(close.ravel().nonzero()[0], close.shape[1])
            crowds = (np.bincount(rows) > _CROWD).nonzero()[0]
            if not len(crowds) and close.shape[1] == len(matrix.rows):
                return Contenders(leaders, contested[rows], columns)
            if len(crowds):
                crowded[contested[crowds]] = True
                close[crowds[:, None], scores[crowds].argpartition(-_CROWD)[:, :-_CROWD]] = False
                rows, columns = np.nonzero(close)
            others.append((contested[rows], columns + tile.start, scores[rows, columns]))
    if not others:
        return Contenders(leaders, everyone[:0], everyone[:0])

    rows, columns, values = (np.concatenate(part) for part in zip(*others, strict=True))
    keep = values >= bar[rows]
    if (is_crowd := np.bincount(rows[keep], minlength=count) > _CROWD).any():
        crowded |= is_crowd
        order = np.lexsort((-values, rows))  # so that the tiles' size never decides who is heard
        keep[order[np.arange(len(rows)) - rows[order].searchsorted(rows[order]) >= _CROWD]] = False
    if not (rough and crowded.any()):
        return Contenders(leaders, rows[keep], columns[keep])
    # A rough product cannot say which of a crowd come first.
    keep &= ~crowded[rows]
    again = np.flatnonzero(crowded)
    leaders[again], redone, entries = contenders(
        Matrix(queries.rows[again]), matrix, floor, rough=False
    )
    return Contenders(
        leaders, np.append(rows[keep], again[redone]), np.append(columns[keep], entries)
    )


def winners(queries: Matrix, matrix: Matrix, rough: bool) -> tuple[Indices, Doubles]:
    """Each unit query's best entry and score. If `rough`, a near tie may go either way."""
    everyone = np.arange(count := len(queries.rows))
    entries, best = np.zeros(count, np.intp), np.full(count, -np.inf)
    for tile in _tiles(count, matrix):
        scores, scale, _ = matrix.times(queries, rough, tile)
        top = scores.argmax(axis=1)
        score = scores[everyone, top] * scale
        entries, best = np.where(score > best, top + tile.start, entries), np.maximum(score, best)
    return entries, best
