"""Choosing searchers. No other module does, and the choice never changes a proved answer."""

from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np

from sutra_runtime.core.arrays import blocks
from sutra_runtime.core.threads import in_parallel
from sutra_runtime.search import compiled
from sutra_runtime.search.collection import Collection
from sutra_runtime.search.device import OnDevice
from sutra_runtime.search.exact import Exact
from sutra_runtime.search.quantised import Quantised
from sutra_runtime.search.query import Query
from sutra_runtime.search.searcher import Searcher
from sutra_runtime.search.signs import SignGuess, Signs
from sutra_runtime.search.topk import Hits

# Up to this many queries wait on memory, not on arithmetic, and take as long as this many would.
FEW = 8
# From this many components, a few queries are worth an index, or sign bits.
LARGE = 4_000_000
# Reading a store's vectors, or laying out sign bits, waits for so many searches of a few queries.
SEARCHES_FIRST = 24
_QUERIES_BEFORE_CODES = 64
_SMALL, _IN_CACHE = 1 << 15, 1 << 19  # components
_WIDTHS_FOR_SIGNS = range(128, 2049)
_WORK_A_CALL = 1.5e7  # numpy's overhead, in multiplications
_QUERIES_A_BLOCK, _SCORES_A_BLOCK = range(32, 513), 1 << 20


class Need(Enum):
    GUESS = auto()  # the caller checks the one best entry itself
    APPROXIMATE = auto()  # the user allows an entry to be missed
    VERDICT = auto()  # the judge needs the best entries, and not every faint one
    RANKING = auto()  # every entry that the query wants


class Situation(NamedTuple):
    """All that the choice depends on."""

    entries: int
    width: int
    queries: int
    need: Need
    on_device: bool = False
    has_kernels: bool = True
    effort: float = np.inf


def is_large(count: int, width: int) -> bool:
    return count * width >= LARGE


def scans(situation: Situation) -> list[Any]:
    """The searchers of the vectors themselves. Each takes the queries that those before gave up."""
    count, width, queries, need, on_device, has_kernels, effort = situation
    if on_device:
        return [OnDevice, Exact]
    if not has_kernels or count * width < _SMALL:
        return [Exact]
    if need is Need.GUESS and width >= _WIDTHS_FOR_SIGNS.start:
        return [SignGuess]
    is_sparse = need is Need.VERDICT and queries <= FEW and is_large(count, width)
    signs = is_sparse and width in _WIDTHS_FOR_SIGNS and effort > FEW * SEARCHES_FIRST
    codes = effort >= _QUERIES_BEFORE_CODES and (queries > FEW or count * width >= _IN_CACHE)
    return [Signs] * signs + [Quantised] * codes + [Exact]


def describe(count: int, width: int, on_device: bool, need: Need) -> str:
    """What `sutra explain` says of a search."""
    short, single, batch = (
        scans(Situation(count, width, queries, need, on_device, has_kernels))[0].method
        for queries, has_kernels in ((1, False), (1, True), (_QUERIES_A_BLOCK.stop, True))
    )
    if short == single == batch:
        return f"{short}"
    later = single if single == batch else f"{single} for single calls and {batch} for batches"
    return f"{short} (in a long run, {later})"


def plan(within: Collection, queries: int, need: Need) -> Plan:
    """How to search a collection for so many queries in all, which may come in parts."""
    if settled := within.plans.get(key := (need, queries <= FEW)):
        return settled  # type: ignore[no-any-return]
    count, width, is_few = within.count, within.width, queries <= FEW
    within.effort += (effort := max(queries, FEW))
    indexes: list[Searcher] = []
    if is_few and need is not Need.GUESS and is_large(count, width):
        if need is Need.APPROXIMATE:
            indexes = [index] if (index := within.index()) else []
        elif within.effort <= FEW * SEARCHES_FIRST:  # after that, reading them all is cheaper
            indexes = within.remote()
    work = 0 if indexes else effort * count * width * (1 + is_few) + _WORK_A_CALL
    on_device, is_small = within.device is not None, count * width < _SMALL
    has_kernels = not on_device and not is_small and compiled.pays(work)
    situation = Situation(count, width, queries, need, on_device, has_kernels, within.effort)
    chosen = Plan(within, need, indexes, scans(situation))
    is_warm = has_kernels and within.effort > FEW * SEARCHES_FIRST
    if not indexes and (is_warm or is_small):
        within.plans[key] = chosen
    return chosen


class Plan:
    """Searchers in turn: each takes the queries whose lists those before it could not prove."""

    def __init__(
        self, within: Collection, need: Need, indexes: list[Searcher], scans: list[Any]
    ) -> None:
        self._within, self._need, self._indexes, self._scans = within, need, indexes, scans
        if not indexes:  # these are made before any thread asks for them
            within.built(scans[0]), within.units

    def blocks(self, queries: int) -> list[slice]:
        """Runs of queries that suit one thread."""
        if queries <= (sizes := _QUERIES_A_BLOCK).start:
            return [slice(0, queries)]
        is_bound_by_cache = self._scans[0] is Quantised
        size = _SCORES_A_BLOCK // self._within.count if is_bound_by_cache else sizes.stop
        return list(blocks(queries, min(max(size, sizes.start), sizes.stop - 1)))

    def search(self, query: Query) -> Hits:
        """Each query's entries, best first, with -inf for the scores of any under its floor."""
        if self._scans[0] is SignGuess:
            return self._within.built(SignGuess).search(query).hits
        if len(parts := self.blocks(len(query))) == 1:
            return self._search(query)
        found = in_parallel(lambda part: self._search(query.take(part)), parts)
        return Hits.placed(len(query), list(zip(parts, found, strict=True)))

    def _search(self, query: Query, step: int = 0) -> Hits:
        if step < len(self._indexes):
            hits, complete = self._indexes[step].search(query)
            if self._need is Need.APPROXIMATE:
                complete = complete | (hits.scores[:, -1] > -np.inf) & (
                    hits.scores.shape[1] == query.k
                )
        elif (scan := self._scans[step - len(self._indexes)]) is OnDevice and not query.is_cosine:
            return self._search(query, step + 1)
        else:
            hits, complete = self._within.built(scan).search(query)
        if np.count_nonzero(complete) < len(complete):
            done, rest = complete.nonzero()[0], (~complete).nonzero()[0]
            kept = Hits(hits.entries[done], hits.scores[done])
            again = self._search(query.take(rest), step + 1)
            hits = Hits.placed(len(query), [(done, kept), (rest, again)])
        if hits.scores.shape[1] > 1 or not query.is_cosine:
            hits.scores[hits.scores < query.floor(hits.scores[:, 0])[..., None]] = -np.inf
        return hits


def search(within: Collection, query: Query, need: Need = Need.RANKING) -> Hits:
    """There must be at least one entry, and `query.k` must be at least 1."""
    return plan(within, len(query), need).search(query)
