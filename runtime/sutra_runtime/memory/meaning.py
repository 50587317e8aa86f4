"""Telling crosstalk from meaning.

What is left of a query once its winner is taken out should be crosstalk, whose signs are random.
If its components move together as those of real texts do, the query is some other text.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from sutra_runtime import cache
from sutra_runtime.arrays import Flags, Floats, dots
from sutra_runtime.memory.evidence import SAME_COSINE, Findings, Verdict
from sutra_runtime.memory.kernels import Matrix

_DEVIATIONS = 4
# An int8 product moves the statistic by about 0.03 deviations.
_ROUGH_ERROR = 0.4


class MeaningTest:
    """Holds `A`, the square root of the texts' second moment, without its diagonal.

    For a residual `r` with random signs, `r'Ar` has mean 0 and variance `2 Σ r_i² A_ij² r_j²`,
    and `A_ij²` is close to a product `a_i a_j`. The square root keeps a few strong directions
    from giving the statistic a heavy tail. The bar of so many deviations is then a sum over `r_i²`,
    so with that on the diagonal the test is `r'Br > 0`.
    """

    def __init__(self, form: Floats) -> None:
        squares = dots(form, form)
        spread = squares * np.sqrt(2 / max(float(squares.sum()), 1e-30), dtype="f4")
        self._form = Matrix(form - np.diag(_DEVIATIONS * spread))
        self._margin = _ROUGH_ERROR * float(spread.mean())

    @classmethod
    def fitted(cls, texts: Floats) -> "MeaningTest":
        """The test for these unit vectors."""
        return cls(_form(texts))

    @classmethod
    def cached(cls, path: Path, texts: Callable[[], Floats]) -> "MeaningTest":
        """As `fitted`, and kept at `path`."""
        return cls(cache.array(path, lambda: _form(texts())))

    def means_something(
        self, queries: Floats, winners: Floats, scores: Floats, rough: bool = False
    ) -> Flags:
        residuals = queries - scores[:, None] * winners
        rough &= len(queries) > 1
        statistic = self.of(residuals, rough)
        if rough and len(close := (statistic > -self._margin).nonzero()[0]):
            statistic[close] = self.of(residuals[close])
        return statistic > 0

    def of(self, rows: Floats, rough: bool = False) -> Floats:
        """`r'Br` for each row."""
        values, scale, _ = self._form.times(Matrix(rows), rough)
        return dots(values.astype(np.float32, copy=False), rows) * np.float32(scale)

    def lean(self, queries: Matrix, winners: Floats, scores: Floats, rough: bool) -> Floats:
        """With `r = q - sc`, this is `r'Br - s² c'Bc`, which takes a product with `q` alone."""
        values, scale, _ = self._form.times(queries, rough)
        turned = values.astype(np.float32, copy=False)
        leans: Floats = (
            dots(turned, queries.rows) - 2 * scores * dots(turned, winners)
        ) * np.float32(scale)
        return leans

    def surely_noise(self, leans: Floats, scores: Floats, own: Floats) -> Flags:
        """This clears most queries, given `own`, their winners' `c'Bc`."""
        return leans + scores * scores * own < -self._margin


def other_texts(
    doubted: Flags,
    queries: Floats,
    winners: Floats,
    findings: Findings,
    test: MeaningTest,
    rough: bool = False,
) -> None:
    """Change the verdict of each doubted query if what its winner leaves of it is meaning."""
    (rows,) = (doubted & (findings.score < SAME_COSINE)).nonzero()
    if len(rows):
        some = slice(None) if len(rows) == len(queries) else rows
        meant = test.means_something(queries[some], winners[some], findings.score[some], rough)
        findings.verdict[rows[meant]] = Verdict.MEANING


def _form(texts: Floats) -> Floats:
    rows = texts.astype(np.float64)
    values, directions = np.linalg.eigh(rows.T @ rows / len(rows))
    form: Floats = ((directions * np.sqrt(values.clip(0))) @ directions.T).astype(np.float32)
    np.fill_diagonal(form, 0)
    return form
