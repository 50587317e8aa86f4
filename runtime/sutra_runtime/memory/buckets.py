"""An index for classical random hypervectors, which have no neighbourhoods for HNSW to walk.

Each table files the entries by the signs of its own run of components. A query is its entry plus
noise, so it shares those signs except where it is near zero; the weakest few are tried both ways.
The runs lengthen as the entries grow in number, so a bucket holds about one of them at any size.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sutra_runtime import cache
from sutra_runtime.arrays import Floats, Indices, blocks, distinct, dots, ranges

_MOST_TABLES = 24
_FLIPS = (2, 6, 9)
_SCORED = 32


def _words(rows: Floats) -> np.ndarray:
    """The signs, 64 to a word."""
    bits = np.packbits(rows < 0, axis=1)
    return np.pad(bits, ((0, 0), (0, -bits.shape[1] % 8))).view(np.uint64)


class Buckets:
    def __init__(self, rows: Floats, path: Path) -> None:
        self._rows, (count, width) = rows, rows.shape
        self._bits = min(count.bit_length(), width)
        self._tables = min(width // self._bits, _MOST_TABLES)
        self._powers = 1 << np.arange(self._bits)
        self._bases = np.arange(self._tables)[:, None] << self._bits
        filed = cache.array(path.with_suffix(".buckets.npy"), self._file)
        self._members, self._starts = np.split(filed, [self._tables * count])
        self._signs = cache.array(
            path.with_suffix(".signs.npy"),
            lambda: np.concatenate([_words(rows[block]) for block in blocks(count, 1 << 14)]),
        )

    def _runs(self, rows: Floats) -> Floats:
        return rows[:, : self._tables * self._bits].reshape(len(rows), self._tables, self._bits)

    def _file(self) -> np.ndarray:
        """Every table's entries, bucket by bucket; and then where each bucket starts."""
        count = len(self._rows)
        keys = np.empty((self._tables, count), np.int32)
        for block in blocks(count, 1 << 12):
            keys[:, block] = ((self._runs(self._rows[block]) < 0) @ self._powers).T
        members = [table.argsort().astype(np.int32) for table in keys]
        sizes = np.concatenate([np.bincount(table, minlength=1 << self._bits) for table in keys])
        return np.concatenate([*members, np.zeros(1, np.int32), sizes.cumsum(dtype=np.int32)])

    def breadths(self) -> Iterator[int]:
        return iter(_FLIPS)

    def rows(self, positions: Indices) -> Floats:
        return self._rows.take(positions, axis=0)

    def _met(self, query: Floats, flips: int) -> Indices:
        """The entries of the query's buckets whose signs are most like its own."""
        (runs,) = self._runs(query[None])
        keys = ((runs < 0) @ self._powers)[:, None] + self._bases
        for weak in self._powers[np.abs(runs).argsort(axis=1)[:, :flips]].T:
            keys = np.concatenate([keys, keys ^ weak[:, None]], axis=1)
        starts = self._starts.take(keys := keys.ravel())
        met: Indices = self._members.take(ranges(starts, self._starts.take(keys + 1) - starts))
        if len(met) > _SCORED * self._tables // 4:
            unlike = np.bitwise_count(self._signs.take(met, axis=0) ^ _words(query[None]))
            apart = unlike.astype(np.float32) @ np.ones(unlike.shape[1], np.float32)
            met = met[apart.argpartition(_SCORED + self._tables)[: _SCORED + self._tables]]
        return met

    def neighbours(self, queries: Floats, k: int, breadth: int | None) -> Indices | None:
        found = []
        for query in queries:
            met = distinct(self._met(query, breadth or 0))
            if len(met) < k:
                return None
            cosines = dots(self.rows(met), query)
            # A query may be a sum of entries, and so a rival may hide behind the best one.
            if 0.3 < (best := cosines.max()) < 0.8:
                rest = query - best * self._rows[met[cosines.argmax()]]
                met = distinct(np.concatenate([met, self._met(rest, max(breadth or 0, _FLIPS[1]))]))
                cosines = dots(self.rows(met), query)
            found.append(met[np.argsort(-cosines)[:k]])
        return np.array(found, np.intp)
