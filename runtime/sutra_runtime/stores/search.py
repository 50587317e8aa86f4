"""Shortlists from a store's index. The index is only a guide: the tables say what is there."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from sutra_runtime import cache
from sutra_runtime.arrays import Floats, blocks, unit
from sutra_runtime.memory.index import Hnsw
from sutra_runtime.memory.pool import EXACT_SEARCHES_FIRST
from sutra_runtime.progress import progress
from sutra_runtime.stores.postgres import PostgresLink
from sutra_runtime.stores.store import Store
from sutra_runtime.substrate.space import Space

# Fewer additions than this are quicker to make again than to save.
_WORTH_SAVING = 256


class Search(ABC):
    def __init__(self, store: Store, table: str) -> None:
        self._store, self._table = store, table
        self._searches = 0

    @abstractmethod
    def pays(self) -> bool:
        """Whether to ask the index, for one more search of a large set."""

    @abstractmethod
    def near(self, query: Floats, count: int, breadth: int | None) -> Sequence[str]:
        """Up to `count` labels, nearest first. With no breadth, exactly or not at all."""


class ServerSearch(Search):
    def pays(self) -> bool:
        self._searches += 1
        return True

    def near(self, query: Floats, count: int, breadth: int | None) -> Sequence[str]:
        if breadth is None and self._searches > EXACT_SEARCHES_FIRST:
            return []  # by now, fetching every vector once is cheaper
        assert isinstance(self._store.link, PostgresLink)
        return self._store.link.nearest(self._store.table(self._table), query, count, breadth)


class LocalSearch(Search):
    """An HNSW index by row id, in the cache. New rows are added, and dead ones passed over."""

    def __init__(
        self, store: Store, table: str, space: Space, vectors: Callable[[list[str]], Floats]
    ) -> None:
        super().__init__(store, table)
        self._space, self._vectors = space, vectors
        self._index: Hnsw | None = None
        self._newest = self._unsaved = 0

    @property
    def _path(self) -> Path:
        return self._space.cache_path(
            ".hnsw", "store", self._store.id, str(self._store.place.path), self._table
        )

    def pays(self) -> bool:
        self._searches += 1
        if self._store.is_dirty or not self._store.place.path:  # only what is committed is indexed
            return False
        if not (self._index or self._searches > EXACT_SEARCHES_FIRST or self._path.exists()):
            return False
        self.update()
        return True

    def update(self) -> None:
        store, table, width = self._store, self._table, self._space.width
        if self._index is None:
            with cache.locked(self._path):
                self._index = Hnsw(width, self._path if cache.is_whole(self._path) else None)
            ids = self._index.ids()
            self._newest = max(ids, default=0)
            # The file may be an older copy than the index has seen, or have lost most of its rows.
            if store.newest(table) < self._newest or len(ids) > 2 * store.count(table):
                self._index, self._newest = Hnsw(width), 0
        if not (new := store.labels(table, after=self._newest)):
            return
        order = np.random.default_rng(0).permutation(list(new))
        self._index.reserve(len(new))
        with progress(f"indexing {store.place}", len(new), "entry") as advance:
            for block in blocks(len(new), 8192):
                labels = [new[id] for id in order[block].tolist()]
                self._index.add(unit(self._vectors(labels)), order[block])
                advance(len(labels))
        self._newest, self._unsaved = max(new), self._unsaved + len(new)
        if self._unsaved >= _WORTH_SAVING:
            with cache.locked(self._path):
                cache.replace(self._path, self._index.save)
            self._unsaved = 0

    def near(self, query: Floats, count: int, breadth: int | None) -> Sequence[str]:
        assert self._index
        if (
            breadth is None
            or (found := self._index.neighbours(query[None], count, breadth)) is None
        ):
            return []
        labels = self._store.labels_of(self._table, ids := found[0].tolist())
        return [labels[id] for id in ids if id in labels]
