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
_ROUGH_ERROR = 0.4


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
        self._least = float(np.sort(self._spread)[len(form) // 32])
        self._faint = np.flatnonzero(self._spread < self._least)

    @classmethod
    def cached(cls, path: Path, texts: Callable[[], Floats]) -> "MeaningTest":
        """The test for the unit vectors that `texts` gives."""
        return cls(cache.array(path, lambda: _form(texts())))

    def means_something(self, residuals: Floats) -> Flags:
        """(q, d) -> (q,)"""
        statistic = dots(self._form.times(Matrix(residuals), rough=False).values, residuals)
        meaningful: Flags = statistic > _DEVIATIONS * dots(residuals * residuals, self._spread)
        return meaningful

    def of_entries(self, rows: Floats) -> Floats:
        """`c'Ac` for each row."""
        return dots(rows @ self._form.rows, rows)

    def surely_noise(self, queries: Matrix, winners: Floats, scores: Floats, own: Floats) -> Flags:
        """A quick pass in int8 that clears most queries, given `own`, their winners' `c'Ac`.

        With `r = q - sc`, `r'Ar = q'Aq - 2s q'Ac + s² c'Ac`, so `r` itself is never formed. The
        deviation is at least what the components that are not faint give it.
        """
        values, scale, _ = self._form.times(queries, rough=True)
        turned = values.astype(np.float32)
        statistic = (dots(turned, queries.rows) - 2 * scores * dots(turned, winners)) * scale
        statistic += scores * scores * own
        faint = queries.rows[:, self._faint] - scores[:, None] * winners[:, self._faint]
        least = self._least * (1 - scores * scores - dots(faint, faint))
        clear: Flags = statistic + _ROUGH_ERROR * self._least < _DEVIATIONS * least
        return clear


def _form(texts: Floats) -> Floats:
    rows = texts.astype(np.float64)
    values, directions = np.linalg.eigh(rows.T @ rows / len(rows))
    form: Floats = ((directions * np.sqrt(values.clip(0))) @ directions.T).astype(np.float32)
    np.fill_diagonal(form, 0)
    return form
