"""A set of vectors laid out for search, and the choice between exact search and an index."""

from collections.abc import Callable
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from sutra_runtime.arrays import Floats, Indices, distinct, dots, unit
from sutra_runtime.memory.buckets import Buckets
from sutra_runtime.memory.index import FixedHnsw, Index
from sutra_runtime.memory.kernels import Matrix
from sutra_runtime.memory.meaning import MeaningTest
from sutra_runtime.substrate.space import RandomSpace, Space

# Below this many components, one exact search is as fast as an indexed one.
MIN_INDEXED_SIZE = 4_000_000
# A matrix product shares the cost of reading the pool, and wins above this many queries.
_MAX_INDEXED_QUERIES = 8
# Reading an index costs about this many exact searches, so a short run goes without.
EXACT_SEARCHES_FIRST = 24


def wants_index(entries: int, width: int, queries: int) -> bool:
    return queries <= _MAX_INDEXED_QUERIES and entries * width >= MIN_INDEXED_SIZE


def index_name(space: Space) -> str:
    return "buckets of signs" if isinstance(space, RandomSpace) else "HNSW"


class Pool:
    def __init__(
        self, vectors: Floats, index: Callable[[Floats], Index] | None, are_unit: bool
    ) -> None:
        self.vectors = vectors
        self.matrix = Matrix(vectors if are_unit else unit(vectors))
        self._open_index = index
        self._index: Index | None = None
        self._searches = 0
        # For the latest test, since a store's may change while these entries do not.
        self._own_meanings = lru_cache(maxsize=1)(lambda _: np.full(len(vectors), np.nan, "f4"))

    @cached_property
    def squared_lengths(self) -> Floats:
        return dots(self.vectors, self.vectors)

    def own_meanings(self, positions: Indices, test: MeaningTest) -> Floats:
        """`test.of` for these, each worked out once."""
        known: Floats = self._own_meanings(test)
        if len(new := distinct(positions[np.isnan(known[positions])])):
            known[new] = test.of(self.matrix.rows[new])
        return known[positions]

    def index_for(self, queries: int) -> Index | None:
        """The index, if a search for this many queries is faster through it."""
        count, width = self.vectors.shape
        if self._open_index is None or not wants_index(count, width, queries):
            return None
        self._searches += 1
        if self._index is None and self._searches > EXACT_SEARCHES_FIRST:
            self._index = self._open_index(self.matrix.rows)
        return self._index


def open_index(rows: Floats, path: Path, name: str, space: Space) -> Index:
    """It is built on first use, and kept at `path`."""
    return Buckets(rows, path) if isinstance(space, RandomSpace) else FixedHnsw(rows, path, name)
