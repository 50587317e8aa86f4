"""Searching by the signs of the entries' components, which are counted 512 entries at a time."""

from functools import lru_cache

import numpy as np

from sutra_runtime.algebra.binding import SCHEMES
from sutra_runtime.algebra.roles import role
from sutra_runtime.core.arrays import Floats, blocks
from sutra_runtime.search import compiled
from sutra_runtime.search.collection import Collection
from sutra_runtime.search.query import Error, Query
from sutra_runtime.search.searcher import Candidates, Scan
from sutra_runtime.search.topk import Hits

# This is at a query's floor. An entry near the best is over five deviations from being missed.
_DEVIATIONS = 3.3
# A guess counts about so many signs, and scores the entries within this many of the most.
_COUNTED, _MARGIN = 116, 7


def _planes(units: Floats, turn: Floats | None = None) -> np.ndarray:
    """(block, component, byte), where entry i of a block is bit `i // 64` of byte `i % 64`.

    A bit is set for a negative component. Each block ends with a blank plane.
    """
    size, (count, width) = compiled.load().SIGNS_A_BLOCK, units.shape
    planes = compiled.aligned_zeros((-(-count // size), width + 1, size // 8))
    negative = np.zeros((size, width), np.uint8)
    for plane, block in zip(planes, blocks(count, size), strict=True):
        rows = units[block] if turn is None else units[block] @ turn
        np.less(rows, 0, out=negative[: len(rows)].view(bool))
        bits = negative.reshape(8, -1, width) << np.arange(8, dtype=np.uint8)[:, None, None]
        plane[:width] = np.bitwise_or.reduce(bits).T
    return planes


@lru_cache(maxsize=4)
def _turn(width: int) -> Floats:
    rotation = SCHEMES["rotation"]
    return rotation.bind(rotation.key(role("signs", width)), np.eye(width, dtype=np.float32))


class Signs(Scan):
    """All vectors are first turned by one random rotation.

    Their components are then like normal draws whatever the data, so the error is known.
    """

    method = "sign bits"
    patience, is_rough, scores_a_tile = 1 / 10, True, 1 << 23

    def __init__(self, within: Collection) -> None:
        super().__init__(within)
        self._turn = _turn(within.width)
        self._planes = _planes(within.units, self._turn)

    def estimate(self, units: Floats, tile: slice) -> tuple[Floats, Error]:
        size = compiled.kernels.SIGNS_A_BLOCK
        planes = self._planes[tile.start // size : -(-tile.stop // size)]
        cosines = np.empty((len(units), tile.stop - tile.start), np.float32)
        deviations = np.empty(len(units), np.float32)
        compiled.kernels.sign_estimates(units @ self._turn, planes, cosines, deviations)
        return cosines, _DEVIATIONS * deviations[:, None]


class SignGuess:
    """The fastest searcher, for callers that check its one answer themselves. It proves nothing."""

    method = "a guess from sign bits"

    def __init__(self, within: Collection) -> None:
        from statistics import NormalDist

        self._units, self._planes = within.units, _planes(within.units)
        share = min(_COUNTED / within.width, 0.6)
        self._large = NormalDist(0, within.width**-0.5).inv_cdf(1 - share / 2)

    def search(self, query: Query) -> Candidates:
        count = len(units := np.ascontiguousarray(query.units))
        best, scores = np.empty((count, 1), np.intp), np.empty((count, 1), np.float32)
        compiled.kernels.sign_guesses(
            units, self._planes, self._units, self._large, _MARGIN, best, scores
        )
        return Candidates(Hits(best, scores), np.zeros(count, bool))
