"""An HNSW index over unit vectors, through hnswlib."""

import threading
from pathlib import Path
from typing import Any

import numpy as np

from sutra_runtime import cache
from sutra_runtime.arrays import Floats, Indices, blocks
from sutra_runtime.progress import progress

_LINKS = 16
_BUILD_BREADTH = 200


class Index:
    """Built once and kept at `path`. hnswlib checks nothing, so queries must be unit and d wide."""

    def __init__(self, rows: Floats, path: Path, name: str) -> None:
        self._count = len(rows)
        self._lock = threading.Lock()
        cache.built(path, lambda draft: _build(rows, draft, name))
        self._graph = _empty(rows)
        self._graph.load_index(str(path))

    def neighbours(self, queries: Floats, k: int, breadth: int) -> Indices | None:
        """About the k nearest rows to each query, (q, k), or None if it cannot reach that many."""
        with self._lock:
            self._graph.set_ef(max(breadth, k))
            try:
                labels, _ = self._graph.knn_query(queries, min(k, self._count))
            except RuntimeError:
                return None
        found: Indices = labels.astype(np.intp)
        return found


def _empty(rows: Floats) -> Any:
    import hnswlib

    return hnswlib.Index("ip", rows.shape[1])


def _build(rows: Floats, path: Path, name: str) -> None:
    graph = _empty(rows)
    graph.init_index(len(rows), M=_LINKS, ef_construction=_BUILD_BREADTH)
    # Entries often come sorted, and neighbours added together link up badly.
    order = np.random.default_rng(0).permutation(len(rows))
    with progress(f"indexing {name}", len(rows), "entry") as advance:
        for block in blocks(len(rows), 1024):
            graph.add_items(rows[order[block]], order[block])
            advance(len(order[block]))
    graph.save_index(str(path))
    if path.stat().st_size != graph.index_file_size():  # it reports no failure itself
        raise OSError("the index could not be written in full")
