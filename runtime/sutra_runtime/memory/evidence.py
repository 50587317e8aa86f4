"""Judging whether a query's best entry is the answer.

If a query is an entry plus noise of unknown strength, an entry at cosine `s` has the likelihood
`L = (1 - s²) ^ (-(d - 1) / 2)`. "Only noise" competes with the weight `n √d`.
"""

import math
from collections.abc import Callable, Sequence
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sutra_runtime.arrays import Doubles, Flags, Floats, Indices, blocks, dots, lengths
from sutra_runtime.memory.scan import Contenders

SURE = 0.9
# Entries this close differ by little more than their offsets.
TWIN_COSINE = 0.998
# A query this close is the entry itself, or its text: nothing is left over to test.
SAME_COSINE = 0.999

_TWIN_DEVIATIONS = 6
_CHANCE = 0.02
_STEPS = 1024
_NEGLIGIBLE_TO_BEST = math.log(1e-6)
_NEGLIGIBLE_TO_NOISE = math.log(1e-2)


class Verdict(IntEnum):
    FOUND = 0
    NOISE = 1  # the best entry could be chance
    RIVAL = 2  # another is about as likely
    TWINS = 3  # the model cannot tell it from another
    MEANING = 4  # the query is some other text
    WEAK = 5  # its score is under `at_least`
    EMPTY = 6  # there are no entries
    ABSENT = 7  # a record's field was left out
    UNREADABLE = 8  # a record's field may be there, but cannot be told


# numpy compares with a plain integer several times faster than with a member.
FOUND, NOISE, UNREADABLE = map(int, (Verdict.FOUND, Verdict.NOISE, Verdict.UNREADABLE))


class Findings(NamedTuple):
    """One value for each query."""

    entry: Indices
    score: Floats
    confidence: Doubles
    verdict: NDArray[np.int8]


class Measures(NamedTuple):
    """Each query's winner and its cosine; and other contenders beside their queries."""

    entry: Indices
    score: Floats
    deviation: Floats  # of the score, if the signs of its terms were random
    queries: Indices
    others: Indices
    theirs: Floats

    @staticmethod
    def joined(parts: Sequence[tuple[Indices, "Measures"]]) -> "Measures":
        """From parts that each come with their queries' numbers."""
        columns = zip(*(m._replace(queries=rows[m.queries]) for rows, m in parts), strict=True)
        whole = Measures(*map(np.concatenate, columns))
        order = np.concatenate([rows for rows, _ in parts])
        for column in whole[:3]:
            column[order] = column.copy()
        return whole


def measure(queries: Floats, rows: Floats, field: Contenders) -> tuple[Measures, Floats]:
    """Score unit queries' contenders among unit `rows`, exactly. Give the winners too."""
    entry, of, other = field
    winners = rows.take(entry, axis=0)
    score = dots(queries, winners)
    theirs = _pair_dots(queries, of, rows, other) if len(of) else score[:0]
    for pair in (theirs > score[of]).nonzero()[0].tolist() if len(of) else ():
        if theirs[pair] > score[query := of[pair]]:  # a rough search misled
            entry[query], other[pair] = other[pair], entry[query]
            score[query], theirs[pair] = theirs[pair], score[query]
            winners[query] = rows[entry[query]]
    return Measures(entry, score, lengths(queries * winners), of, other, theirs), winners


class Odds:
    """The likelihoods for a search among `count` entries of some width."""

    def __init__(self, count: int, width: int) -> None:
        # Over this many deviations, chance would give no entry its score often enough to matter.
        self._beyond_chance = _deviations(count)
        # A cosine that neither chance nor a mere likeness to the answer often reaches.
        self.telling = 1.11 * self._beyond_chance / math.sqrt(width)
        self._power = (width - 1) / 2
        self.log_noise = math.log(count * math.sqrt(width))

    def log_likelihood(self, scores: Doubles) -> Doubles:
        clipped = np.minimum(np.maximum(scores, 0.0), 1 - 1e-7)
        logs: Doubles = -self._power * np.log1p(-clipped * clipped)
        return logs

    def floor(self, best: Doubles) -> Doubles:
        """The lowest cosine at which an entry can sway the verdict, as a rival or as a twin."""
        least = np.maximum(
            self.log_likelihood(best) + _NEGLIGIBLE_TO_BEST,
            max(self.log_noise + _NEGLIGIBLE_TO_NOISE, 0),
        )
        return np.minimum(np.sqrt(-np.expm1(least / -self._power)), best - 1.5 * (1 - TWIN_COSINE))

    @cached_property
    def _floors(self) -> Doubles:
        return self.floor(np.arange(-_STEPS, _STEPS + 1) / _STEPS)

    def low_floor(self, best: Doubles) -> Doubles:
        """`floor`, or a little under it, from a table."""
        return self._floors.take(((best + 1) * _STEPS).astype(np.intp), mode="clip")

    def judge(
        self, measures: Measures, take: Callable[[Indices], Floats], rows: Floats
    ) -> Findings:
        """`take` gives some of the unit queries that were measured against `rows`."""
        entry, score, deviation, of, other, theirs = measures
        best = score.astype(np.float64)
        own = self.log_likelihood(best)
        noise = np.exp(self.log_noise - own)
        verdict = np.zeros(len(entry), np.int8)
        rivals: Any = 0
        twins: Any = 0

        if len(of) and len(close := (theirs >= self.floor(best[of])).nonzero()[0]):
            of, other = of[close], other[close]
            share = np.exp(self.log_likelihood(theirs[close].astype(np.float64)) - own[of])
            is_twin = _pair_dots(rows, entry[of], rows, other) > TWIN_COSINE
            rivals = np.bincount(of, share * ~is_twin, len(entry))
            if np.count_nonzero(is_twin):
                of, other = of[is_twin], other[is_twin]
                unsettled = ~_settled(take(of), rows[entry[of]], rows[other])
                twins = np.bincount(of, unsettled, len(entry))
                verdict[twins > 0] = Verdict.TWINS

        confidence = 1 / (1 + rivals + noise)
        by_chance = score <= self._beyond_chance * deviation
        if np.count_nonzero(by_chance | (unsure := confidence <= SURE)):
            verdict[unsure] = Verdict.RIVAL
            verdict[(by_chance & (score < SAME_COSINE)) | (unsure & (noise > rivals))] = NOISE
        score = np.maximum(np.minimum(score, 1.0), -1.0)
        return Findings(entry, score, confidence / (1 + twins), verdict)


def _deviations(count: int) -> float:
    """The z at which `count * exp(-z² / 2) / (z √(2π))`, a bound on the tail, is `_CHANCE`."""
    z = 3.0
    for _ in range(20):
        z = math.sqrt(2 * math.log(count / (_CHANCE * z * math.sqrt(2 * math.pi))))
    return z


def _settled(queries: Floats, winners: Floats, twins: Floats) -> Flags:
    """Whether each query leans towards the winner's offset by far more than its noise explains."""
    apart = winners - twins
    noise = np.maximum(lengths(queries - winners), 1e-4) / math.sqrt(queries.shape[1])
    lean = dots(queries - (winners + twins) / 2, apart)
    return (lean > _TWIN_DEVIATIONS * noise * lengths(apart)) & (lengths(apart) > 1e-3)


def _pair_dots(left: Floats, left_rows: Indices, right: Floats, right_rows: Indices) -> Floats:
    if len(left_rows) <= 512:
        return dots(left.take(left_rows, 0), right.take(right_rows, 0))
    parts = blocks(len(left_rows), 512)
    return np.concatenate([_pair_dots(left, left_rows[b], right, right_rows[b]) for b in parts])
