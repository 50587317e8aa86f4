"""Searches that rank entries without judging them: nearest and cone."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sutra_runtime.arrays import Floats, Indices, blocks, dots, lengths, unit
from sutra_runtime.faults import Fault, quote
from sutra_runtime.memory.codebook import Comparison, Entries
from sutra_runtime.memory.evidence import TWIN_COSINE
from sutra_runtime.memory.index import Hnsw
from sutra_runtime.memory.matches import Matches, unjudged
from sutra_runtime.memory.pool import Pool
from sutra_runtime.memory.queries import directions

# Candidates beyond k, so that rounding in the matrix product never decides the order.
_SPARE = 8
_BREADTH = 128
_SCORES_A_BLOCK = 1 << 21

Scores = NDArray[Any]
Measure = Callable[[slice, list[Scores], Scores], Scores]
"""(rows of the batch, each probe's products with the entries, their squared lengths) -> merit"""

Ranking = list[tuple[Matches, ...]]


def nearest(
    queries: Floats, where: Entries, k: int, metric: str = "cosine", approximate: bool = False
) -> Ranking:
    """The k entries closest to each query. The score is the cosine, or the Euclidean distance."""
    if metric == "cosine":
        queries = directions(queries, "the query")
        if compare := where.comparison:
            return _by_examples(compare, queries, where, k)

        def cosine(_: slice, products: list[Scores], squares: Scores) -> Scores:
            return np.divide(products[0], np.sqrt(np.maximum(squares, 1e-30)), out=products[0])

        return _rank([queries], cosine, where, k, [queries] if approximate else [], 1, np.float32)
    if metric != "euclidean":
        raise Fault(
            "bad-value", f"there is no metric {quote(metric)}", 'use "cosine" or "euclidean"'
        )

    def closeness(rows: slice, products: list[Scores], squares: Scores) -> Scores:
        merit: Scores = -np.sqrt(_squared_distance(queries[rows], products[0], squares))
        return merit

    # The index ranks by cosine, which is the same order only if all lengths are equal.
    aims = [unit(queries)] if approximate and where.book.is_unit else []
    return _rank([queries], closeness, where, k, aims, sign=-1)


def cone(
    origins: Floats,
    headings: Floats,
    where: Entries,
    spread: float = 0.5,
    k: int = 10,
    approximate: bool = False,
) -> Ranking:
    """Entries that lie along the heading from the origin, with a cosine of at least `spread`."""
    origins, headings = np.broadcast_arrays(origins, directions(headings, "the direction"))

    def alignment(rows: slice, products: list[Scores], squares: Scores) -> Scores:
        moved = _squared_distance(origins[rows], products[0], squares)
        ahead = products[1] - dots(origins[rows], headings[rows])[:, None]
        cosines = ahead / np.sqrt(np.maximum(moved, 1e-30))
        # The origin's own entry and its twins lie in no direction from it.
        elsewhere = moved > 2 * (1 - TWIN_COSINE) * squares
        return np.where(elsewhere, cosines, -np.inf)

    steps = (0.25, 1, 4) if approximate else ()
    aims = [unit(origins + step * lengths(origins)[:, None] * headings) for step in steps]
    return _rank([origins, headings], alignment, where, k, aims, least=spread)


def _by_examples(compare: Comparison, queries: Floats, where: Entries, k: int) -> Ranking:
    check_k(k)
    return [
        tuple(unjudged(where, best, cosines[best]).split())
        for block in blocks(len(queries), 256)
        for cosines, logits in zip(*compare(queries[block]), strict=True)
        for best in [np.argsort(-logits, kind="stable")[:k]]
    ]


def check_k(k: int) -> None:
    if k < 0:
        raise Fault("bad-value", f"`k` cannot be negative, but this is {k}")


def _squared_distance(points: Floats, products: Scores, squares: Scores) -> Scores:
    own = np.square(points, dtype=products.dtype).sum(axis=1)[:, None]
    squared: Scores = np.maximum(own - 2 * products + squares, 0)
    return squared


def _rank(
    probes: list[Floats],
    measure: Measure,
    where: Entries,
    k: int,
    aims: list[Floats],
    sign: int = 1,
    exactly: Any = np.float64,
    least: float = -np.inf,
) -> Ranking:
    """Shortlist through the index around `aims`, or by a matrix product; then order row by row."""
    check_k(k)
    count, size = len(probes[0]), len(where.ids)
    if not k or not size:
        return [()] * count
    pool, keep = where.pool, min(k + _SPARE, size)
    indexed = _from_index(pool, aims, keep)
    ranking: Ranking = []
    for rows in blocks(
        count, max(1, _SCORES_A_BLOCK // max(size // 2, 4 * keep * probes[0].shape[1]))
    ):
        if indexed is None:
            products = [probe[rows] @ pool.vectors.T for probe in probes]
            short = _best(measure(rows, products, pool.squared_lengths), keep)
        else:
            short = indexed[rows]
        short = np.sort(short, axis=1)
        vectors = pool.vectors.take(short, axis=0).astype(exactly, copy=False)
        products = [np.vecdot(vectors, probe[rows, None].astype(exactly)) for probe in probes]
        merit = measure(rows, products, np.vecdot(vectors, vectors))
        merit[:, 1:][short[:, 1:] == short[:, :-1]] = -np.inf
        order = np.argsort(-merit, axis=1, kind="stable")[:, :k]
        merit, short = np.take_along_axis(merit, order, 1), np.take_along_axis(short, order, 1)
        real = np.isfinite(merit) & (merit >= least)  # earlier, so many ties would be slow
        matches = unjudged(
            where, where.ids[short[real]], (sign * merit[real]).astype(np.float32)
        ).split()
        ends = [0, *real.sum(axis=1).cumsum().tolist()]
        ranking += [tuple(matches[start:end]) for start, end in pairwise(ends)]
    return ranking


def _best(merit: Scores, keep: int) -> Indices:
    """The columns of each row's `keep` highest values, and of its first maximum among equals."""
    top = merit.argpartition(-keep, axis=1)[:, -keep:]
    return np.column_stack([merit.argmax(axis=1), top])


def _from_index(pool: Pool, aims: list[Floats], keep: int) -> Indices | None:
    if not aims or not isinstance(index := pool.index_for(len(aims[0])), Hnsw):
        return None
    near = [index.neighbours(aim, max(keep, _BREADTH // 2), _BREADTH) for aim in aims]
    found = [part for part in near if part is not None]
    return np.hstack(found) if len(found) == len(near) else None
