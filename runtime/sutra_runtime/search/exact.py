"""Searching by float32 matrix products."""

import numpy as np

from sutra_runtime.core.arrays import Floats, dots
from sutra_runtime.search.query import Error
from sutra_runtime.search.searcher import ROUNDING, Scan


class Exact(Scan):
    method = "float32"

    def estimate(self, units: Floats, tile: slice) -> tuple[Floats, Error]:
        rows = self.within.units[tile]
        if len(units) == 1 and rows.size < 1 << 19:  # too small to wake BLAS's threads for
            return dots(units[:, None], rows), ROUNDING
        if 1 < len(units) <= 16:  # BLAS is twice as fast this way round
            return np.ascontiguousarray((rows @ units.T).T), ROUNDING
        return units @ rows.T, ROUNDING
