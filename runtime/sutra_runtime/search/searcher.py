"""The `Searcher` protocol, and the two ways to meet it: scanning every entry, or a shortlist."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple, Protocol

import numpy as np

from sutra_runtime.core.arrays import Flags, Floats, Indices, blocks
from sutra_runtime.search.collection import Collection
from sutra_runtime.search.compiled import NONE, above, leaders
from sutra_runtime.search.query import SAME_COSINE, Error, Query
from sutra_runtime.search.topk import Hits, top_k

# No float32 product of unit vectors is further out than this, in any order of summing.
ROUNDING = 3e-5

_ENTRIES_A_STEP = 512  # a tile starts at a multiple of this. An odd one spares the caches


class Candidates(NamedTuple):
    hits: Hits  # best first, with exact scores; some may be under the query's floor
    complete: Flags  # for each query, whether no entry that it wants is missing


class Searcher(Protocol):
    def search(self, query: Query) -> Candidates: ...


def scored(query: Query, within: Collection, entries: Indices) -> Hits:
    return Hits(entries, query.score(within, entries))


def ordered(hits: Hits, k: int) -> Hits:
    return top_k(hits.scores, k, hits.entries) if hits.scores.shape[1] > 1 else hits


class Scan(ABC):
    """Estimates every cosine, and scores exactly the entries that the estimates cannot rule out."""

    method: str  # as `sutra explain` says it
    # It gives a query up if over this share of the entries remain, as another would be faster.
    patience = 1.0
    is_rough = False  # whether the best entries may well not lead in the estimates
    scores_a_tile = 1 << 20

    def __init__(self, within: Collection) -> None:
        self.within = within

    @abstractmethod
    def estimate(self, units: Floats, tile: slice) -> tuple[Floats, Error]:
        """Their cosines with a run of the entries, (q, n), for the caller to overwrite."""

    def search(self, query: Query) -> Candidates:
        within, probes = self.within, query.probes()
        size = (self.scores_a_tile // len(probes) // _ENTRIES_A_STEP | 1) * _ENTRIES_A_STEP
        complete: Any = None
        hits = None
        for tile in blocks(within.count, size):
            scores, slack = query.ceiling(*self.estimate(probes, tile), within, tile)
            if hits:
                bar = query.bar(hits.scores)
            else:
                hits, bar = self._start(query, scores, slack)
            most = min(4 * query.k + int(self.patience * scores.shape[1]), scores.shape[1])
            entries, fits = above(scores, bar[:, None] - slack, most, tile.start)
            more, complete = scored(query, within, entries), complete & fits if tile.start else fits
            hits = ordered(hits.beside(more) if hits else more, query.k)
        assert hits
        return Candidates(hits, complete)

    def _start(self, query: Query, scores: Floats, slack: Error) -> tuple[Hits | None, Floats]:
        """A first bar, from the entries that lead in the first tile, and any that were scored."""
        count = 2 * query.seeds + 9 if self.is_rough else query.seeds
        seeds, estimates = leaders(scores, min(count, scores.shape[1]))
        if query.is_cosine and not self.is_rough:  # an estimate errs as little upwards
            return None, query.bar(estimates - slack)
        scores[np.arange(len(seeds))[:, None], seeds] = -np.inf
        seeds[estimates + slack < query.floor(np.full(len(seeds), -1, "f4"))[..., None]] = NONE
        hits = scored(query, self.within, seeds)
        return hits, query.bar(np.sort(hits.scores, axis=1)[:, ::-1])


class Shortlist(ABC):
    """Asks an index for the entries nearest to some points, and scores those exactly.

    An index that can miss an entry proves its list only for a query that is an entry itself, where
    all that matters lies right beside it.
    """

    is_exhaustive = False

    def __init__(self, within: Collection) -> None:
        self.within = within

    @abstractmethod
    def near(self, point: Floats, count: int) -> Indices:
        """The positions of up to about `count` entries that are nearest to a unit vector (d,)."""

    def search(self, query: Query) -> Candidates:
        aims, wanted = query.aims(self.within), query.seeds + 16
        lists = [
            np.unique(np.concatenate([self.near(point, wanted) for point in points]))
            for points in zip(*aims, strict=True)
        ]
        if not (sizes := np.array([len(found) for found in lists])).any():
            return Candidates(Hits.none(len(query)), np.zeros(len(query), dtype=bool))
        met = np.full((len(query), sizes.max()), NONE)
        met[np.arange(sizes.max()) < sizes[:, None]] = np.concatenate(lists)
        entries, scores = ordered(scored(query, self.within, met), met.shape[1])
        furthest = scores[np.arange(len(query)), sizes - 1]
        complete = (sizes == self.within.count) | (
            query.is_cosine
            & (furthest + ROUNDING < query.bar(scores))
            & (sizes > 0)
            & (self.is_exhaustive | ((scores[:, 0] >= SAME_COSINE) & (query.seeds == 1)))
        )
        return Candidates(Hits(entries[:, : query.k], scores[:, : query.k]), complete)
