"""HNSW, an index that walks a graph of neighbours, through hnswlib."""

from pathlib import Path

import numpy as np

from sutra_runtime.core import cache
from sutra_runtime.core.arrays import Floats, Indices, blocks
from sutra_runtime.core.concurrency import Lock
from sutra_runtime.core.progress import progress
from sutra_runtime.search.collection import Collection
from sutra_runtime.search.searcher import Shortlist

BREADTH = 128  # how many entries a walk keeps in view
_LINKS = 16
_BUILD_BREADTH = 200


class HnswGraph:
    """hnswlib checks nothing, so rows and queries must be unit and of this width."""

    def __init__(self, width: int, path: Path | None = None) -> None:
        import hnswlib

        self._lock = Lock()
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

    def near(self, point: Floats, count: int) -> Indices:
        """The ids of about the nearest rows, or none if the walk meets too few."""
        with self._lock:
            self._graph.set_ef(max(BREADTH, count))
            try:
                (labels,), _ = self._graph.knn_query(point, min(count, self._graph.element_count))
            except RuntimeError:
                return np.empty(0, np.intp)
        found: Indices = labels.astype(np.intp)
        return found


class Hnsw(Shortlist):
    """Over vectors that never change: built once, and kept at `path`."""

    def __init__(self, within: Collection, path: Path, name: str) -> None:
        super().__init__(within)
        built = cache.built(path, lambda draft: _build(within.units, draft, name))
        self._graph = HnswGraph(within.width, built)

    def near(self, point: Floats, count: int) -> Indices:
        return self._graph.near(point, max(count, BREADTH // 2))


def _build(rows: Floats, path: Path, name: str) -> None:
    graph, order = HnswGraph(rows.shape[1]), np.random.default_rng(0).permutation(len(rows))
    graph.reserve(len(rows))
    with progress(f"indexing {name}", len(rows), "entry") as advance:
        for block in blocks(len(rows), 1024):
            graph.add(rows[order[block]], order[block])
            advance(len(order[block]))
    graph.save(path)
