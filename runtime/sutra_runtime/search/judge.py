"""The judge: whether a query's best entry is the answer. No other module gives a verdict.

If a query is an entry plus noise of unknown strength, an entry at cosine `s` has the likelihood
`L = (1 - s²) ^ (-(d - 1) / 2)`. "Only noise" competes with the weight `n √d`.
"""

import math
from enum import IntEnum
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sutra_runtime.core.arrays import Doubles, Flags, Floats, Indices, dots, lengths
from sutra_runtime.core.concurrency import cached_property
from sutra_runtime.search.collection import Collection
from sutra_runtime.search.query import SAME_COSINE, TWIN_COSINE, Query
from sutra_runtime.search.topk import Hits

SURE = 0.9

# With this many close rivals nothing is found, so more would tell nothing new.
_CROWD = 128
_TWIN_DEVIATIONS = 6
_CHANCE = 0.02
_BESTS = np.linspace(-1, 1, 2049, dtype=np.float32)  # for which floors are worked out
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

    @staticmethod
    def blank(count: int, verdict: Verdict) -> Findings:
        verdicts = np.full(count, int(verdict), np.int8)
        return Findings(np.zeros(count, np.intp), np.zeros(count, "f4"), np.zeros(count), verdicts)

    @staticmethod
    def joined(parts: list[Findings]) -> Findings:
        if len(parts) == 1:
            return parts[0]
        return Findings(*map(np.concatenate, zip(*parts, strict=True)))

    def put(self, rows: Indices, part: Findings) -> None:
        self.entry[rows], self.score[rows], self.confidence[rows], self.verdict[rows] = part


class NoiseModel:
    """The likelihoods for a search among `count` entries of some width."""

    def __init__(self, count: int, width: int) -> None:
        # Over this many deviations, chance would give no entry its score often enough to matter.
        self.beyond_chance = _deviations(count)
        self._power = (width - 1) / 2
        self._log_noise = math.log(count * math.sqrt(width))

    def log_likelihood(self, scores: NDArray[Any]) -> Doubles:
        clipped = np.minimum(np.maximum(scores, 0.0, dtype=np.float64), 1 - 1e-7)
        logs: Doubles = -self._power * np.log1p(-clipped * clipped)
        return logs

    def noise(self, log_likelihood: Doubles) -> Doubles:
        """The odds of only noise against an entry that is this likely."""
        return np.exp(self._log_noise - log_likelihood)

    @cached_property
    def _floors(self) -> Floats:
        best = np.append(-1.0, _BESTS)
        least = np.maximum(
            self.log_likelihood(best) + _NEGLIGIBLE_TO_BEST,
            max(self._log_noise + _NEGLIGIBLE_TO_NOISE, 0),
        )
        floors = np.sqrt(-np.expm1(least / -self._power))
        lowest: Floats = np.minimum(floors, best - 1.5 * (1 - TWIN_COSINE)).astype(np.float32)
        return lowest

    def floor(self, best: Floats) -> Floats:
        """The lowest cosine at which an entry can sway the verdict, as a rival or as a twin."""
        return self._floors.take(_BESTS.searchsorted(best))

    def query(self, units: Floats) -> Query:
        """What the judge needs to hear about these unit vectors."""
        return Query(units, _CROWD, self.floor)


noise_model = lru_cache(maxsize=256)(NoiseModel)


def decide(rivals: Any, noise: Doubles, sure: float = SURE) -> tuple[Doubles, NDArray[np.int8]]:
    """Confidence and verdict, from the odds of all rivals and of only noise against the winner."""
    confidence = 1 / (1 + rivals + noise)
    verdict = np.zeros(len(confidence), np.int8)
    if np.count_nonzero(unsure := confidence <= sure):
        verdict[unsure] = Verdict.RIVAL
        verdict[unsure & (noise > rivals)] = NOISE
    return confidence, verdict


def judge(units: Floats, hits: Hits, within: Collection) -> tuple[Findings, Floats]:
    """Weigh the complete answer to `NoiseModel.query(units)`. Gives the winners' vectors too."""
    model = noise_model(within.count, within.width)
    entry, score = hits.entries[:, 0].copy(), hits.scores[:, 0]
    winners, own = within.take_units(entry), model.log_likelihood(score)
    rivals: Any = 0
    twins = None
    of, column = (hits.scores[:, 1:] > -np.inf).nonzero()
    if len(of):
        others, theirs = hits.entries[of, column + 1], hits.scores[of, column + 1]
        is_twin = within.cosines(winners[of], others[:, None])[:, 0] > TWIN_COSINE
        shares = np.exp(model.log_likelihood(theirs) - own[of])
        rivals = np.bincount(of, shares * ~is_twin, len(entry))
        if np.count_nonzero(is_twin):
            of, alike = of[is_twin], within.take_units(others[is_twin])
            twins = np.bincount(of, ~_settled(units[of], winners[of], alike), len(entry))

    confidence, verdict = decide(rivals, model.noise(own))
    if twins is not None:
        verdict[(twins > 0) & (verdict == FOUND)] = Verdict.TWINS
        confidence /= 1 + twins
    # The second term is the deviation of the score, if the signs of its terms were random.
    if np.count_nonzero(by_chance := score <= model.beyond_chance * lengths(units * winners)):
        verdict[by_chance & (score < SAME_COSINE)] = NOISE
    return Findings(entry, np.maximum(np.minimum(score, 1.0), -1.0), confidence, verdict), winners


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
