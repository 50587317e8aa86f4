"""Searching sparse vectors, through lists of the entries that have each term."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sutra_runtime.core.arrays import blocks
from sutra_runtime.search.topk import Hits, top_k

# A query's terms are taken from the rarest up, until their lists have this many entries in all.
_MOST_POSTINGS = 4000
_QUERIES_A_BLOCK = 256


def shortlists(queries: Any, entries: Any, k: int, advance: Callable[[int], object]) -> Hits:
    """About the best k of the entries (n, terms) for each query (q, terms), in time linear in q.

    The scores leave out common terms, so they are not exact.
    """
    postings, parts = entries.T.tocsr(), []
    sizes = np.diff(postings.indptr)
    for block in blocks(queries.shape[0], _QUERIES_A_BLOCK):
        scores = _rarest(queries[block], sizes) @ postings
        counts = np.diff(scores.indptr)
        hits = Hits.none(len(counts), max(counts.max(), 1))
        there = np.arange(hits.scores.shape[1]) < counts[:, None]
        hits.entries[there], hits.scores[there] = scores.indices, scores.data
        parts.append((block, top_k(hits.scores, k, hits.entries)))
        advance(len(counts))
    return Hits.placed(queries.shape[0], parts)


def _rarest(queries: Any, sizes: np.ndarray) -> Any:
    """Each keeps at least one term that some entry has."""
    owners = np.arange(queries.shape[0]).repeat(np.diff(queries.indptr))
    order = np.lexsort((own := sizes[queries.indices], owners))
    before = np.concatenate([[0], own[order].cumsum()])
    spent = before[1:] - before[queries.indptr[owners]]
    kept = queries.copy()
    kept.data[order[(spent > _MOST_POSTINGS) & (spent > own[order])]] = 0
    kept.eliminate_zeros()
    return kept
