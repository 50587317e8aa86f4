"""Searches that rank entries without judging them: nearest and cone."""

import numpy as np

from sutra_runtime.core import footprint
from sutra_runtime.core.arrays import Floats, blocks
from sutra_runtime.faults import Fault, quote
from sutra_runtime.memory.codebook import Comparison, Entries
from sutra_runtime.memory.matches import Ranking, rankings
from sutra_runtime.search.planner import Need, search
from sutra_runtime.search.query import Cone, Euclidean, Query, directions
from sutra_runtime.search.topk import Hits, top_k

_BYTES_A_HIT = 100


def nearest(
    queries: Floats, where: Entries, k: int, metric: str = "cosine", approximate: bool = False
) -> list[Ranking]:
    """The k entries closest to each query. The score is the cosine, or the Euclidean distance."""
    if metric == "euclidean":
        hits = _hits(Euclidean(queries, _wanted(k, where)), where, approximate)
        return rankings(where, hits, -hits.scores)
    if metric != "cosine":
        help = 'use "cosine" or "euclidean"'
        raise Fault("bad-value", f"there is no metric {quote(metric)}", help)
    query = Query(directions(queries, "the query"), _wanted(k, where))
    if query.k and (compare := where.comparison):
        return _by_examples(compare, query, where)
    return rankings(where, _hits(query, where, approximate))


def cone(
    origins: Floats,
    headings: Floats,
    where: Entries,
    spread: float = 0.5,
    k: int = 10,
    approximate: bool = False,
) -> list[Ranking]:
    """Entries that lie along the heading from the origin, with a cosine of at least `spread`."""
    origins, headings = np.broadcast_arrays(origins, directions(headings, "the direction"))
    query = Cone(
        np.ascontiguousarray(origins), np.ascontiguousarray(headings), _wanted(k, where), spread
    )
    return rankings(where, _hits(query, where, approximate))


def check_k(k: int) -> None:
    if k < 0:
        raise Fault("bad-value", f"`k` cannot be negative, but this is {k}")


def _wanted(k: int, where: Entries) -> int:
    check_k(k)
    return min(k, len(where.ids))


def _hits(query: Query, where: Entries, approximate: bool) -> Hits:
    if not query.k or not len(query):
        return Hits.none(len(query))
    footprint.check(_BYTES_A_HIT * (len(query) - 1) * query.k)
    return search(where.collection, query, Need.APPROXIMATE if approximate else Need.RANKING)


def _by_examples(compare: Comparison, query: Query, where: Entries) -> list[Ranking]:
    ranked = []
    for block in blocks(len(query), 256):
        cosines, merits = compare(query.units[block])
        hits = top_k(merits, query.k)
        ranked += rankings(where, hits, np.take_along_axis(cosines, hits.entries, 1))
    return ranked
