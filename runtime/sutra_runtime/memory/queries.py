"""The queries of a search, formed a few at a time where masks make many of each vector."""

import math
from collections.abc import Iterator

import numpy as np

from sutra_runtime.arrays import Floats, Indices, blocks, lengths
from sutra_runtime.faults import Fault
from sutra_runtime.memory.kernels import MIN_PAIRED_ROWS, MIN_ROUGH_QUERIES, Masked, Matrix

_QUERIES_A_GROUP = 1024


def directions(queries: Floats, what: str) -> Floats:
    """Unit queries. A zero vector points nowhere, and would make any answer a guess."""
    sizes = lengths(queries)
    least, most = (
        (sizes.item(),) * 2 if len(sizes) == 1 else (sizes.min(initial=1), sizes.max(initial=1))
    )
    if not 0 < least <= most < math.inf:
        if not np.isfinite(sizes).all():
            raise Fault("not-finite", f"{what} is too large, or not a number")
        raise Fault("zero-vector", f"{what} is a zero vector, which points nowhere")
    scaled: Floats = queries * np.reciprocal(sizes)[:, None]
    return scaled


class Queries:
    """Unit vectors (u, d), each under each ±1 mask (f, d) in turn if there are any."""

    def __init__(self, units: Floats, masks: Floats | None = None) -> None:
        self._units, self._masks = units, masks
        self._fields = 1 if masks is None else len(masks)
        self.count = len(units) * self._fields

    def take(self, rows: Indices) -> Floats:
        if self._masks is None:
            return self._units.take(rows, axis=0)
        units, fields = np.divmod(rows, self._fields)
        return self._units.take(units, axis=0) * self._masks.take(fields, axis=0)

    def if_few(self) -> Matrix | None:
        """All of them, unless they are many, or masks would put them out of order."""
        if self.count >= MIN_ROUGH_QUERIES or (self._masks is not None and len(self._units) > 1):
            return None
        plain = Matrix(self._units)
        return plain if self._masks is None else Masked(plain, self._masks)

    def shares(self) -> list[slice]:
        """Even runs of the units, to share among threads."""
        count = len(self._units)
        shares = math.ceil(count * min(self._fields, 2) / _QUERIES_A_GROUP)
        return list(blocks(count, math.ceil(count / shares)))

    def groups(self, share: slice) -> Iterator[tuple[Indices, Matrix]]:
        """A share's queries, as many at a time as stay in the caches, with their numbers."""
        plain, units = Matrix(self._units[share]), np.arange(share.start, share.stop)
        if self._masks is None:
            yield units, plain
            return
        size = 2 if len(units) >= MIN_PAIRED_ROWS else _QUERIES_A_GROUP // len(units)
        for some in blocks(self._fields, size):
            rows = units * self._fields + np.arange(some.start, some.stop)[:, None]
            yield rows.ravel(), Masked(plain, self._masks[some])
