"""What a search is for: a batch of queries, how entries are scored, and how many are wanted."""

import copy
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from sutra_runtime.algebra.vectors import magnitude, normalize, tamed
from sutra_runtime.core.arrays import Floats, Indices, blocks, dots, lengths, unit
from sutra_runtime.faults import Fault
from sutra_runtime.search.collection import Collection
from sutra_runtime.search.compiled import NONE

# Entries this close differ by little more than their offsets.
TWIN_COSINE = 0.998
# A query this close is the entry itself, or its text: nothing is left over to test.
SAME_COSINE = 0.999

Error = Floats | float
"""How far estimated cosines may be under the true ones: for all, or for each row, as (q, 1)."""

_LOWEST = np.float32(-3e38)


def directions(queries: Floats, what: str) -> Floats:
    """Unit queries. A zero vector points nowhere, and would make any answer a guess."""
    if len(queries) == 1 and 1e-24 < (square := np.vdot(queries, queries)) < 1e24:
        return queries * (1 / np.sqrt(square))  # type: ignore[no-any-return]
    queries, sizes, factors = tamed(queries)
    if factors is not None:
        if not np.isfinite(sizes).all():
            raise Fault("not-finite", f"{what} is too large, or not a number")
        if not sizes.all():
            raise Fault("zero-vector", f"{what} is a zero vector, which points nowhere")
    scaled: Floats = queries * np.reciprocal(sizes)[:, None]
    return scaled


class Query:
    """For each unit vector (q, d), the k entries with the highest cosines, down to `floor`."""

    is_cosine = True
    by_row: tuple[str, ...] = ("units",)  # the attributes that have a row for each query

    def __init__(self, units: Floats, k: int, floor: Callable[[Floats], Any] | None = None) -> None:
        self.units, self.k, self._floor = units, k, floor
        # So many entries are scored first, to set a bar for the rest.
        self.seeds = 1 if floor else k

    def __len__(self) -> int:
        return len(self.units)

    def take(self, rows: slice | Indices) -> Self:
        part = copy.copy(self)
        for name in self.by_row:
            setattr(part, name, getattr(self, name)[rows])
        return part

    def floor(self, best: Floats) -> Any:
        """The lowest score that is wanted beside this best one. It never falls as that rises."""
        return self._floor(best) if self._floor else _LOWEST

    def bar(self, scores: Floats) -> Any:
        """What an entry must score to be wanted, given some scores (q, m), best first."""
        floor = self.floor(best := scores[:, 0])
        if scores.shape[1] < self.k:
            return floor if floor.shape else np.full(len(best), floor)
        return np.maximum(floor, scores[:, self.k - 1])

    def score(self, within: Collection, positions: Indices) -> Floats:
        """The exact score of each query's entries (q, m), or -inf for one that is ruled out."""
        return within.cosines(self.units, positions)

    def probes(self) -> Floats:
        """The unit vectors whose cosines with an entry settle its score."""
        return self.units

    def ceiling(
        self, cosines: Floats, error: Error, within: Collection, tile: slice
    ) -> tuple[Floats, Error]:
        """Scores are at most the sum of these two, given the probes' cosines with some entries."""
        return cosines, error

    def aims(self, within: Collection) -> list[Floats]:
        """Unit vectors near which an index should look, if its order is of any use."""
        return [self.units]


class Excluding(Query):
    """As `Query`, but without the twins of a unit vector that each query has beside it."""

    is_cosine = False
    by_row = ("units", "_shunned")

    def __init__(self, units: Floats, k: int, shunned: Floats) -> None:
        super().__init__(units, k)
        self._shunned, self.seeds = shunned, k + 3

    def score(self, within: Collection, positions: Indices) -> Floats:
        scores = super().score(within, positions)
        scores[within.cosines(self._shunned, positions) > TWIN_COSINE] = -np.inf
        return scores


class Euclidean(Query):
    """The score is minus the distance."""

    is_cosine = False
    by_row = ("units", "_points", "_sizes")

    def __init__(self, points: Floats, k: int) -> None:
        super().__init__(normalize(points), k)
        self._points, self._sizes = points, lengths(points.astype(np.float64))[:, None]

    def score(self, within: Collection, positions: Indices) -> Floats:
        """From the differences, since far from the origin the squares would swamp them."""
        scores = np.full(positions.shape, -np.inf, np.float32)
        rows, columns = (positions != NONE).nonzero()
        for some in blocks(len(rows), 256):
            pairs = rows[some], columns[some]
            apart = within.take(positions[pairs]).astype(np.float64) - self._points[rows[some]]
            scores[pairs] = -lengths(apart)
        return scores

    def ceiling(
        self, cosines: Floats, error: Error, within: Collection, tile: slice
    ) -> tuple[Floats, Error]:
        sizes = within.lengths[tile]
        squared = (2 * self._sizes * sizes) * (1 - (cosines + error))
        squared += np.maximum(np.abs(self._sizes - sizes) - 1e-6 * sizes, 0) ** 2
        return -np.sqrt(np.maximum(squared, 0)).astype(np.float32), 0.0

    def aims(self, within: Collection) -> list[Floats]:
        """An index ranks by cosine, which is the same order only if all lengths are equal."""
        return [self.units] if within.are_unit else []


class Cone(Query):
    """The score is the cosine of the unit heading with the way from the origin to the entry."""

    is_cosine = False
    by_row = ("units", "_bearings", "_sizes", "_start")

    def __init__(self, origins: Floats, headings: Floats, k: int, spread: float) -> None:
        super().__init__(headings, k)
        self._bearings, self._spread, self.seeds = normalize(origins), spread, k + 1
        self._sizes, self._start = magnitude(origins)[:, None], dots(origins, headings)[:, None]

    def floor(self, best: Floats) -> Any:
        return np.float32(max(self._spread, -2))

    def _sides(self, along: Floats, towards: Floats, error: Error, sizes: Any) -> tuple[Any, Any]:
        """How far ahead entries are, and their squared distances. It overwrites the cosines."""
        if sizes is None:
            along += error - self._start
            towards *= -2 * self._sizes
            towards += 1 + self._sizes * (self._sizes - 2 * error)
            return along, towards
        ahead = (along + error) * sizes - self._start
        return ahead, sizes * (sizes - 2 * self._sizes * (towards + error)) + self._sizes**2

    def score(self, within: Collection, positions: Indices) -> Floats:
        sizes = None if within.are_unit else within.take_lengths(positions)
        along, towards = (
            np.maximum(within.cosines(units, positions), -2)
            for units in (self.units, self._bearings)
        )
        ahead, moved = self._sides(along, towards, 0.0, sizes)
        # The origin's own entry and its twins lie in no direction from it.
        elsewhere = moved > 2 * (1 - TWIN_COSINE) * (1 if sizes is None else sizes**2)
        ahead /= np.sqrt(np.maximum(moved, 1e-30))
        return np.where(elsewhere & (positions != NONE), ahead, np.float32(-np.inf))

    def probes(self) -> Floats:
        return np.concatenate([self.units, self._bearings])

    def ceiling(
        self, cosines: Floats, error: Error, within: Collection, tile: slice
    ) -> tuple[Floats, Error]:
        count, sizes = len(self), None if within.are_unit else within.lengths[tile]
        error = error if isinstance(error, float) else np.maximum(error[:count], error[count:])
        ahead, moved = self._sides(cosines[:count], cosines[count:], error, sizes)
        # numpy compares with a row of numbers much faster than with one number.
        tiny = np.full(ahead.shape[1], 1e-30, np.float32)
        np.maximum(moved, tiny, out=moved)
        np.maximum(ahead, tiny, out=ahead)
        ahead /= np.sqrt(moved, out=moved)
        return ahead, 1e-3

    def aims(self, within: Collection) -> list[Floats]:
        return [unit(self._bearings + step * self.units) for step in (0.25, 1, 4)]
