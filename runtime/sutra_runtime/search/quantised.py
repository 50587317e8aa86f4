"""Searching by products of bytes, which take a third of the time of float32 on AVX2.

A fixed random dither is added to the components before they are rounded, and taken off after.
That makes the errors uniform and independent whatever the vectors, so their sum is bounded.
"""

from functools import lru_cache

import numpy as np

from sutra_runtime.core import hashing
from sutra_runtime.core.arrays import Floats, blocks
from sutra_runtime.search import compiled
from sutra_runtime.search.collection import Collection
from sutra_runtime.search.query import Error
from sutra_runtime.search.searcher import Scan

# An estimate is out by more than this many steps less than once in a billion.
_STEPS = 1.9


@lru_cache(maxsize=16)
def _dithers(width: int) -> tuple[Floats, ...]:
    """The entries', and the queries'."""
    orders = hashing.permutations("dither", ["entry", "query"], width)
    return tuple(((orders + 0.5) / width - 0.5).astype(np.float32))


def _padded(units: Floats, multiple: int) -> tuple[int, int]:
    return len(units) + -len(units) % multiple, units.shape[1] + units.shape[1] % 2


class Quantised(Scan):
    method = "int8"
    patience, scores_a_tile = 1 / 8, 1 << 21

    def __init__(self, within: Collection) -> None:
        super().__init__(within)
        kernels, self._dithers = compiled.load(), _dithers(within.width)
        size, self._scales = kernels.CODES_A_BLOCK, np.empty((2, within.count), np.float32)
        codes = compiled.aligned_zeros(_padded(within.units, size)).view(np.int8)
        kernels.quantise(within.units, *self._dithers, codes, self._scales)
        self._largest_step = self._scales[0].max()
        # Each block is laid out again in its own place, pair of components by pair.
        pairs = codes.view(np.uint8).reshape(len(codes) // size, size, -1, 2)
        self._blocks = pairs.reshape(len(pairs), -1, size, 2)
        for some in blocks(len(pairs), 64):
            shorts = (pairs[some] + np.uint8(64)).view(np.uint16)
            self._blocks[some].view(np.uint16)[:] = shorts.transpose(0, 2, 1, 3)

    def estimate(self, units: Floats, tile: slice) -> tuple[Floats, Error]:
        kernels, scales = compiled.kernels, np.empty((2, len(units)), np.float32)
        codes = np.zeros(_padded(units, kernels.QUERIES_A_PASS), np.int8)
        kernels.quantise(np.ascontiguousarray(units), *self._dithers[::-1], codes, scales)
        cosines = np.empty((len(units), tile.stop - tile.start), np.float32)
        kernels.byte_products(codes, scales, self._blocks, self._scales, tile.start, cosines)
        return cosines, _STEPS * np.hypot(scales[0, :, None], self._largest_step)
