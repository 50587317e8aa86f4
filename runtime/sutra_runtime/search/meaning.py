"""Telling an entry under crosstalk from a stranger: some other text that is only like the entry.

What is left of a query once its winner is taken out should be crosstalk, whose signs are random.
It is evidence of a stranger if its components move together as those of real texts do, and if it
points towards the winner's own neighbours.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from sutra_runtime.core import cache
from sutra_runtime.core.arrays import Flags, Floats, Indices, distinct, dots, unit
from sutra_runtime.search.collection import Collection
from sutra_runtime.search.planner import Need, search
from sutra_runtime.search.query import TWIN_COSINE, Query

# In deviations. This much likeness to text is enough by itself.
_PLAINLY_TEXT = 4.0
# The bar for both kinds of evidence together, by the winner's score. Strangers seldom score high.
# Lower down, crosstalk passes it about 5 times in 1,000.
_SCORES, _BARS = (0.5, 0.6), (3.5, 5.5)
# Neighbours seldom add more than this, so further below the bar they are not looked for.
_MOST_FROM_NEIGHBOURS = 2.9
_NEIGHBOURS = 128
_NEARNESS = 8  # a neighbour counts in proportion to exp(this * its cosine with the winner)
_PULL = 2.0  # how many deviations a stranger is expected to lean towards one of them


class MeaningTest:
    """Holds `A`, the texts' second moment with its strong directions damped and no diagonal.

    For a residual `r` with random signs, `r'Ar` has mean 0 and variance `2 Σ r_i² A_ij² r_j²`, and
    `A_ij²` is close to a product `a_i a_j`. Undamped, a few directions would give it a heavy tail.
    """

    def __init__(self, form: Floats) -> None:
        squares = dots(form, form)
        self._form = form
        self._spread = squares * np.sqrt(2 / max(float(squares.sum()), 1e-30), dtype="f4") + 1e-20

    @classmethod
    def fitted(cls, texts: Floats) -> MeaningTest:
        """The test for these unit vectors."""
        return cls(_form(texts))

    @classmethod
    def cached(cls, path: Path, texts: Callable[[], Floats]) -> MeaningTest:
        """As `fitted`, and kept at `path`."""
        return cls(cache.array(path, lambda: _form(texts())))

    def strangers(
        self,
        residuals: Floats,
        winners: Indices,
        scores: Floats,
        within: Collection,
        suspicion: Floats | float = 0.0,
    ) -> Flags:
        """Which queries are other texts. `suspicion` is any further evidence, in deviations."""
        evidence = dots(residuals @ self._form, residuals)
        evidence /= dots(residuals * residuals, self._spread)
        evidence += suspicion
        others: Flags = evidence > min(_BARS) - _MOST_FROM_NEIGHBOURS
        if not np.count_nonzero(others):
            return others
        bars, others = np.interp(scores, _SCORES, _BARS), evidence > _PLAINLY_TEXT
        if len(rows := ((evidence > bars - _MOST_FROM_NEIGHBOURS) & ~others).nonzero()[0]):
            pull = within.built(_Neighbours).pull(unit(residuals[rows]), winners[rows])
            others[rows] = evidence[rows] + pull > bars[rows]
        return others


class _Neighbours:
    """Each entry's nearest others, found when it first wins."""

    def __init__(self, within: Collection) -> None:
        self._within, shape = within, (within.count, min(_NEIGHBOURS, within.count))
        # These take no memory until they are written.
        self._entries, self._cosines = np.empty(shape, np.int32), np.empty(shape, np.float32)
        self._known = np.zeros(within.count, dtype=bool)

    def pull(self, residuals: Floats, winners: Indices) -> Floats:
        """The log odds that each unit residual leans to one of its winner's neighbours."""
        within, count = self._within, self._entries.shape[1]
        if len(new := distinct(winners[~self._known[winners]])):
            hits = search(within, Query(within.take_units(new), count), Need.VERDICT)
            self._entries[new], self._cosines[new] = hits
            self._known[new] = True
        entries, cosines = self._entries[winners].astype(np.intp), self._cosines[winners]
        leans = within.cosines(residuals, entries)
        apart = np.maximum(1 - cosines * cosines, 1 - TWIN_COSINE**2)
        deviations = leans * np.sqrt(within.width / apart)
        weights = np.exp(_NEARNESS * cosines) * (cosines <= TWIN_COSINE) + 1e-20
        odds = np.exp(np.clip(_PULL * deviations - _PULL**2 / 2, -30, 30))
        pull: Floats = np.log(dots(weights, odds) / weights.sum(axis=1))
        return pull


def _form(texts: Floats) -> Floats:
    rows = texts.astype(np.float64)
    values, directions = np.linalg.eigh(rows.T @ rows * (rows.shape[1] / len(rows)))
    damped = values.clip(0) / (1 + 0.5 * values.clip(0))
    form: Floats = ((directions * damped) @ directions.T).astype(np.float32)
    np.fill_diagonal(form, 0)
    return form
