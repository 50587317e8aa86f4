"""Reading all the leaves of a sum together, by approximate message passing.

Each round weighs a leaf's best entries against what the other leaves leave unexplained, and takes
the expected filler out of the vector. As leaves become sure, the crosstalk on the rest falls.
"""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from sutra_runtime.core.arrays import Doubles, Flags, Floats, Indices, dots, lengths
from sutra_runtime.decoding.layout import ABSENT, Layout
from sutra_runtime.search.collection import Collection
from sutra_runtime.search.compiled import sum_rows
from sutra_runtime.search.planner import Need, search
from sutra_runtime.search.query import Query

SETTLED = 1 - 1e-4
COMPONENTS_A_BLOCK = 1 << 21  # of the leaves of the rows that are decoded together

_MAX_ROUNDS = 100
_DAMPING = 0.2
# So many entries of a leaf are weighed, unless their log odds are this far under the best one's.
_WEIGHED, _GAP = 8, 6


class _Contenders(Query):
    """`grains` is the fall in cosine that makes an entry e times less likely."""

    by_row = ("units", "_grains")

    def __init__(self, units: Floats, grains: Floats) -> None:
        super().__init__(units, _WEIGHED)
        self._grains, self.seeds = grains, _WEIGHED

    def floor(self, best: Floats) -> Any:
        return best - _GAP * self._grains


class Passing(ABC):
    """Decodes unit vectors (q, d). A subclass says how long the leaves are, and when to stop."""

    sizes: Floats  # the length that each leaf has in its vector, if it is there: (q, f)

    def __init__(self, layout: Layout, vectors: Floats) -> None:
        self._layout, self._vectors = layout, vectors
        count, width = vectors.shape
        self.ids = np.full((count, layout.size), ABSENT)
        # The probability of each leaf's entry, or 0 until it has been weighed.
        self.sure = np.tile((layout.choices == 0).astype(np.float32), (count, 1))
        self.exact = np.zeros(count, dtype=bool)
        self.rest = vectors.copy()  # the crosstalk and noise that each leaf sees
        self._placed = np.zeros((count, layout.size, width), np.float32)  # expected fillers, bound

    @abstractmethod
    def _active(self, running: Flags, noise: Floats, idle: Indices) -> Flags:
        """Stop the rows that are done, in `running`, and give the leaves to weigh: (q, f).

        `idle` is each row's number of rounds without progress.
        """

    @abstractmethod
    def _subtract(self, rows: Indices, echo: Floats, noise: Floats) -> None:
        """Fit `sizes`, and set `rest` to these rows' vectors less their leaves, plus `echo`."""

    def _assume(self, pairs: tuple[Indices, Indices], best: Floats, noise: Floats) -> Any:
        """Settle these leaves' `sizes`, given their best scores. Gives the log odds of no filler
        against any one entry, before the evidence."""
        return 0.0

    def _run(self) -> None:
        count, width = self._vectors.shape
        lowest, idle = np.full(count, np.inf), np.zeros(count, np.intp)
        running = np.ones(count, dtype=bool)
        for _ in range(_MAX_ROUNDS):
            noise = np.maximum(dots(self.rest, self.rest), np.float32(1e-10)) / width
            idle = np.where(noise < 0.97 * lowest, 0, idle + 1)
            lowest = np.where(idle == 0, noise, lowest)
            active = self._active(running, noise, idle)
            if not len(rows := running.nonzero()[0]):
                return
            spread = np.zeros(count)
            for entries, filled in self._layout.filled:
                if len((pairs := np.nonzero(active & filled & running[:, None]))[0]):
                    variances = self._weigh(pairs, entries.collection, noise[pairs[0]])
                    spread += np.bincount(pairs[0], variances, count)
            # Some of the last rest is kept, so that no leaf hears its own guess as evidence.
            kept = np.minimum(spread / (noise * width), 1).astype(np.float32)
            self._subtract(rows, kept[rows, None] * self.rest[rows], noise[rows])

    def _superposed(self, rows: Indices, weights: Floats) -> Floats:
        """These rows' expected fillers, summed with weights (len(rows), f)."""
        pairs = rows[:, None] * self._layout.size + np.arange(self._layout.size)
        return sum_rows(self._placed.reshape(-1, self._layout.width), pairs, weights)

    def _weigh(self, pairs: Any, within: Collection, noise: Floats) -> Doubles:
        """Update these leaves, and give the variance that each still leaves in its row."""
        rows, leaves = pairs
        old = self._placed[pairs]
        views = old * self.sizes[pairs][:, None]
        views += self.rest.take(rows, axis=0)
        views = self._layout.unbind(leaves, views)
        reach = np.maximum(lengths(views), 1e-20)
        views /= reach[:, None]
        query = _Contenders(views, noise / (self.sizes[pairs] * reach))
        entries, cosines = search(within, query, Need.RANKING)
        prior = self._assume(pairs, cosines[:, 0] * reach, noise)

        # In deviations of the noise: the leaf's size, each entry's score, and a bar over the rest.
        deviation = np.sqrt(noise, dtype=np.float64)
        size, scores = self.sizes[pairs] / deviation, cosines * (reach / deviation)[:, None]
        bar = query.bar(cosines) * reach / deviation
        logits, empty = size[:, None] * (scores - size[:, None] / 2), prior
        unseen = np.log(within.count) + np.minimum(_log_below(bar - size), size * (bar - size / 2))
        unseen[(size > 6) | (within.count <= _WEIGHED)] = -np.inf
        peak = np.maximum(logits[:, 0], empty)
        odds = np.exp(logits - peak[:, None])
        sure = 1 / (odds.sum(axis=1) + np.exp(empty - peak) + np.exp(unseen - peak))
        is_there, unsure = logits[:, 0] > empty, sure < SETTLED
        shares = (odds * (sure * unsure)[:, None]).astype(np.float32)
        shares[~unsure, 0] = is_there[~unsure]

        mean = sum_rows(within.units, entries, shares)
        variance = np.maximum(shares.sum(axis=1) - dots(mean, mean), 0) * unsure
        placed = self._layout.bind(leaves, mean)
        damped = ((self.sure[pairs] > 0) & unsure).nonzero()[0]
        placed[damped] += _DAMPING * (old[damped] - placed[damped])
        self.ids[pairs] = np.where(is_there, entries[:, 0], ABSENT)
        self.sure[pairs], self._placed[pairs] = sure, placed
        spread: Doubles = self.sizes[pairs] ** 2 * variance
        return spread


def _log_below(z: Doubles) -> Doubles:
    """About the log of the chance that a normal draw is under z."""
    logs: Doubles = -np.logaddexp(0, -1.6 * z - 0.07 * z**3)
    return logs
