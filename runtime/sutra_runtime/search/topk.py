"""Putting scored entries in order. Every ranking in Sutra goes through `top_k`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sutra_runtime.core.arrays import Floats, Indices

_FEW = 256
_MAGNITUDE = np.int32(0x7FFFFFFF)


class Hits(NamedTuple):
    """Each query's entries and their scores: (q, k). A short row is filled with scores of -inf."""

    entries: Indices
    scores: Floats

    @staticmethod
    def none(count: int, columns: int = 1) -> Hits:
        shape = count, columns
        return Hits(np.zeros(shape, np.intp), np.full(shape, -np.inf, np.float32))

    @staticmethod
    def placed(count: int, parts: Sequence[tuple[slice | Indices, Hits]]) -> Hits:
        """From parts that each come with their rows."""
        hits = Hits.none(count, max(part.scores.shape[1] for _, part in parts))
        for rows, (entries, scores) in parts:
            columns = slice(scores.shape[1])
            hits.entries[rows, columns], hits.scores[rows, columns] = entries, scores
        return hits

    def beside(self, other: Hits) -> Hits:
        entries = np.concatenate([self.entries, other.entries], axis=1)
        return Hits(entries, np.concatenate([self.scores, other.scores], axis=1))


def top_k(scores: np.ndarray, k: int, entries: Indices | None = None) -> Hits:
    """The k best of each row of (q, m), best first. Of equal scores, the lower entry comes first.

    The entries are the columns' numbers, unless they are given.
    """
    scores = scores.astype(np.float32, copy=False)
    if len(scores) == 1 and entries is not None and scores.size <= _FEW:
        order = np.lexsort((entries[0], -scores[0]))[:k]
        return Hits(entries.take(order, axis=1), scores.take(order, axis=1))
    # A score and its entry go into one integer that sorts as they should.
    bits = (0 - scores).view(np.int32)
    keys = (bits ^ (bits >> 31 & _MAGNITUDE)).astype(np.int64) << 32
    keys |= np.arange(scores.shape[1]) if entries is None else entries & 0xFFFFFFFF
    if scores.shape[1] > 8 * k:
        keys = np.partition(keys, k, axis=1)[:, :k]
    keys = np.sort(keys, axis=1)[:, :k]
    bits = (keys >> 32).astype(np.int32)
    best = keys.astype(np.int32).astype(np.intp)
    return Hits(best, 0 - (bits ^ (bits >> 31 & _MAGNITUDE)).view(np.float32))
