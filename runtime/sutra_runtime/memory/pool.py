"""A set of vectors laid out for search, and the choice between exact search and an index."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from sutra_runtime.arrays import Floats, dots, unit
from sutra_runtime.memory.index import FixedHnsw, Index
from sutra_runtime.memory.kernels import Matrix

# Below this many components, one exact search is as fast as an indexed one.
MIN_INDEXED_SIZE = 4_000_000
# A matrix product shares the cost of reading the pool, and wins above this many queries.
_MAX_INDEXED_QUERIES = 8
# Reading an index costs about this many exact searches, so a short run goes without.
EXACT_SEARCHES_FIRST = 24


def wants_index(entries: int, width: int, queries: int) -> bool:
    return queries <= _MAX_INDEXED_QUERIES and entries * min(width, 1024) >= MIN_INDEXED_SIZE


class Pool:
    def __init__(
        self, name: str, vectors: Floats, index_path: Callable[[], Path] | None, are_unit: bool
    ) -> None:
        self.name = name
        self.vectors = vectors
        self.matrix = Matrix(vectors if are_unit else unit(vectors))
        self._index_path = index_path
        self._index: Index | None = None
        self._searches = 0

    @cached_property
    def squared_lengths(self) -> Floats:
        return dots(self.vectors, self.vectors)

    def index_for(self, queries: int) -> Index | None:
        """The index, if a search for this many queries is faster through it."""
        if self._index_path is None or not wants_index(
            len(self.vectors), self.vectors.shape[1], queries
        ):
            return None
        self._searches += 1
        if self._index is None and self._searches > EXACT_SEARCHES_FIRST:
            self._index = FixedHnsw(self.matrix.rows, self._index_path(), self.name)
        return self._index
