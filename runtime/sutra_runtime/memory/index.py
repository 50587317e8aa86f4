"""Indexes, which propose a few entries for a query; and HNSW, through hnswlib."""

import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

import numpy as np

from sutra_runtime import cache
from sutra_runtime.arrays import Floats, Indices, blocks
from sutra_runtime.progress import progress

_LINKS = 16
_BUILD_BREADTH = 200
# Searching wider pays while it costs under a fifth of an exact search, which this works out to.
_ENTRIES_A_BREADTH = 2500


class Index(Protocol):
    """It knows the entries of a set by their positions in it."""

    def breadths(self) -> Iterator[int | None]:
        """The efforts that are worth trying, in turn. None is a search that misses nothing."""

    def neighbours(self, queries: Floats, k: int, breadth: int | None) -> Indices | None:
        """About the k nearest entries to each unit query, (q, k), or None if it has too few."""

    def rows(self, positions: Indices) -> Floats:
        """Those entries' unit vectors."""


def widening(entries: int) -> Iterator[int]:
    yield (breadth := 32 if entries < 100_000 else 48)  # a miss costs more among more
    while (breadth := 4 * breadth) * _ENTRIES_A_BREADTH <= entries:
        yield breadth


class Hnsw:
    """hnswlib checks nothing, so rows and queries must be unit and of this width."""

    def __init__(self, width: int, path: Path | None = None) -> None:
        import hnswlib

        self._lock = threading.Lock()
        self._graph = hnswlib.Index("ip", width)
        if path:
            self._graph.load_index(str(path))
        else:
            self._graph.init_index(1, M=_LINKS, ef_construction=_BUILD_BREADTH)

    def ids(self) -> list[int]:
        return list(self._graph.get_ids_list())

    def reserve(self, more: int) -> None:
        if (needed := self._graph.element_count + more) > self._graph.max_elements:
            self._graph.resize_index(needed + 1024)

    def add(self, rows: Floats, ids: Indices) -> None:
        """Give them in a mixed order: neighbours that are added together link up badly."""
        self._graph.add_items(rows, ids)

    def save(self, path: Path) -> None:
        self._graph.save_index(str(path))
        if path.stat().st_size != self._graph.index_file_size():  # it reports no failure itself
            raise OSError("the index could not be written in full")

    def neighbours(self, queries: Floats, k: int, breadth: int | None) -> Indices | None:
        with self._lock:
            self._graph.set_ef(max(breadth or 0, k))
            try:
                labels, _ = self._graph.knn_query(queries, min(k, self._graph.element_count))
            except RuntimeError:
                return None
        found: Indices = labels.astype(np.intp)
        return found


class FixedHnsw(Hnsw):
    """Over rows that never change: built once, and kept at `path`."""

    def __init__(self, rows: Floats, path: Path, name: str) -> None:
        self._rows = rows
        super().__init__(rows.shape[1], cache.built(path, lambda draft: _build(rows, draft, name)))

    def breadths(self) -> Iterator[int]:
        return widening(len(self._rows))

    def rows(self, positions: Indices) -> Floats:
        return self._rows.take(positions, axis=0)


def _build(rows: Floats, path: Path, name: str) -> None:
    graph, order = Hnsw(rows.shape[1]), np.random.default_rng(0).permutation(len(rows))
    graph.reserve(len(rows))
    with progress(f"indexing {name}", len(rows), "entry") as advance:
        for block in blocks(len(rows), 1024):
            graph.add(rows[order[block]], order[block])
            advance(len(order[block]))
    graph.save(path)
