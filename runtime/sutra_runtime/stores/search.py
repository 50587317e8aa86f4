"""Searching a store through its index. The index is only a guide: the tables say what is there."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from sutra_runtime.algebra.vectors import normalize
from sutra_runtime.core import cache
from sutra_runtime.core.arrays import Floats, Indices, blocks, lengths, unit
from sutra_runtime.core.concurrency import cached_property
from sutra_runtime.core.progress import progress
from sutra_runtime.search.collection import Collection
from sutra_runtime.search.compiled import NONE, gathered_dots
from sutra_runtime.search.hnsw import BREADTH, HnswGraph
from sutra_runtime.search.searcher import Shortlist
from sutra_runtime.stores.postgres import PostgresConnection

if TYPE_CHECKING:
    from sutra_runtime.stores.codebooks import Stored

# Fewer additions than this are quicker to make again than to save.
_WORTH_SAVING = 256
# An index finds too few of a set that is less of the store than this.
_LEAST_SHARE = 1 / 8


class StoredCollection(Collection):
    """Some of a store's entries. Until all their vectors are read, a search fetches only a few."""

    def __init__(self, book: Stored, ids: Indices) -> None:
        space, self.book, self.ids = book.space, book, ids
        super().__init__(
            len(ids),
            space.width,
            lambda: book.vectors(ids),
            are_unit=book.is_unit,
            device=space.device,
        )

    @property
    def _is_read(self) -> bool:
        return "vectors" in vars(self)

    def take(self, positions: Indices) -> Floats:
        return super().take(positions) if self._is_read else self.book.vectors(self.ids[positions])

    def take_units(self, positions: Indices) -> Floats:
        return self.take(positions) if self.are_unit else normalize(self.take(positions))

    def take_lengths(self, positions: Indices) -> Floats:
        return lengths(self.take(positions.ravel())).reshape(positions.shape)

    def cosines(self, units: Floats, positions: Indices) -> Floats:
        if self._is_read:
            return super().cosines(units, positions)
        at = np.where(positions == NONE, NONE, np.arange(positions.size).reshape(positions.shape))
        return gathered_dots(units, self.take_units(positions.ravel()), at)

    @cached_property
    def share(self) -> float:
        """Of the store's entries, or 0 if some of these have been removed from it."""
        there = self.book.entries.ids
        is_current = there is self.ids or np.isin(self.ids, there, kind="table").all()
        return self.count / len(there) if is_current else 0

    def index(self) -> Any:
        local = self.book.index
        if self.share < _LEAST_SHARE or (local and not local.update()):
            return None
        return StoreIndex(self) if self.book.space.has_neighbourhoods else None

    def remote(self) -> list[Any]:
        if self._is_read or self.share < _LEAST_SHARE:
            return []
        local = self.book.index
        index = self.index() if not local or local.exists() else None
        return [index] * bool(index) + ([] if local else [ServerScan(self)])


class StoreIndex(Shortlist):
    """What the store's HNSW index finds, less whatever is not in the set."""

    within: StoredCollection

    def near(self, point: Floats, count: int) -> Indices:
        book, ids = self.within.book, self.within.ids
        wanted = int(count / self.within.share)
        if book.index:
            labels = book.index.near(point, wanted)
        else:
            connection = book.store.connection
            assert isinstance(connection, PostgresConnection)
            breadth = None if self.is_exhaustive else BREADTH
            labels = connection.nearest(book.store.table(book.table), point, wanted, breadth)
        positions: Indices = ids.searchsorted(met := book.intern(labels)).clip(max=len(ids) - 1)
        return positions.compress(ids[positions] == met)


class ServerScan(StoreIndex):
    """PostgreSQL compares the query with every vector."""

    is_exhaustive = True


class LocalIndex:
    """An HNSW index by row id, in the cache. New rows are added, and dead ones passed over."""

    def __init__(self, book: Stored) -> None:
        self._book, self._store = book, book.store
        self._index: HnswGraph | None = None
        self._newest = self._unsaved = 0

    @property
    def _path(self) -> Path:
        location = str(self._store.location.path)
        return self._book.space.cache_path(
            ".hnsw", "store", self._store.id, location, self._book.table
        )

    def exists(self) -> bool:
        return bool(self._index or (self._store.location.path and self._path.exists()))

    def update(self) -> bool:
        """Bring it up to date, and tell whether that could be done. It has only committed rows."""
        book, store = self._book, self._store
        table, width = book.table, book.space.width
        if store.is_dirty or not store.location.path or not book.space.has_neighbourhoods:
            return False
        if self._index is None:
            with cache.locked(self._path):
                self._index = HnswGraph(width, self._path if cache.is_whole(self._path) else None)
            ids = self._index.ids()
            self._newest = max(ids, default=0)
            # The file may be an older copy than the index has seen, or have lost most of its rows.
            if store.newest(table) < self._newest or len(ids) > 2 * store.count(table):
                self._index, self._newest = HnswGraph(width), 0
        if not (new := store.labels(table, after=self._newest)):
            return True
        order = np.random.default_rng(0).permutation(list(new))
        self._index.reserve(len(new))
        with progress(f"indexing {store.location}", len(new), "entry") as advance:
            for block in blocks(len(new), 8192):
                labels = [new[id] for id in order[block].tolist()]
                self._index.add(unit(book.vectors(book.intern(labels))), order[block])
                advance(len(labels))
        self._newest, self._unsaved = max(new), self._unsaved + len(new)
        if self._unsaved >= _WORTH_SAVING:
            with cache.locked(self._path):
                cache.replace(self._path, self._index.save)
            self._unsaved = 0
        return True

    def near(self, point: Floats, count: int) -> Sequence[str]:
        assert self._index
        ids = self._index.near(point, count).tolist()
        return list(self._store.labels_of(self._book.table, ids).values())
