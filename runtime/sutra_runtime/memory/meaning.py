"""Telling crosstalk from meaning.

What is left of a query once its winner is taken out should be crosstalk, whose signs are random.
If its components move together as those of real texts do, the query is some other text.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from sutra_runtime import cache
from sutra_runtime.arrays import Flags, Floats, dots
from sutra_runtime.memory.kernels import Matrix

_DEVIATIONS = 4
# An int8 product moves the statistic by about 0.03 deviations.
_ROUGH_ERROR = 0.5


class MeaningTest:
    """Holds `A`, the square root of the texts' second moment, without its diagonal.

    For a residual `r` with random signs, `r'Ar` has mean 0 and variance `2 Σ r_i² A_ij² r_j²`,
    and `A_ij²` is close to a product `a_i a_j`. The square root keeps a few strong directions
    from giving the statistic a heavy tail.
    """

    def __init__(self, form: Floats) -> None:
        self._form = Matrix(form)
        squares = dots(form, form)
        self._spread: Floats = squares * np.sqrt(2 / max(float(squares.sum()), 1e-30), dtype="f4")

    @classmethod
    def cached(cls, path: Path, texts: Callable[[], Floats]) -> "MeaningTest":
        """The test for the unit vectors that `texts` gives."""
        return cls(cache.array(path, lambda: _form(texts())))

    def means_something(self, residuals: Floats, rough: bool) -> Flags:
        """(q, d) -> (q,)"""
        values, scale, _ = (self._form.rough if rough else self._form.exact)(residuals)
        statistic = dots(values.astype(np.float32, copy=False), residuals) * scale
        deviation = dots(residuals * residuals, self._spread)
        excess = statistic - _DEVIATIONS * deviation
        meaningful: Flags = excess > 0
        if rough:
            # Rounding is to one step for the whole block, which short residuals feel most.
            doubt = _ROUGH_ERROR * np.sqrt(deviation * deviation.max())
            close = np.flatnonzero(np.abs(excess) < doubt)
            if len(close):
                meaningful[close] = self.means_something(residuals[close], rough=False)
        return meaningful


def _form(texts: Floats) -> Floats:
    rows = texts.astype(np.float64)
    values, directions = np.linalg.eigh(rows.T @ rows / len(rows))
    form: Floats = ((directions * np.sqrt(values.clip(0))) @ directions.T).astype(np.float32)
    np.fill_diagonal(form, 0)
    return form
