"""Products of queries with one fixed matrix: in float32, or faster and rougher in int8.

A rough product only narrows down what is then computed exactly, so it never changes an answer.
"""

import sys
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sutra_runtime.arrays import Floats, blocks, dots

MIN_ROUGH_QUERIES = 64
# From this many components, even one query gains: it waits on memory, and int8 reads a quarter.
_LARGE = 1 << 23
# Multiplications that take about as long in float32 as importing torch does.
_TORCH_IMPORT = 10**11
_multiplied = 0

Quantised = tuple[NDArray[np.int8], float]


class Product(NamedTuple):
    """For rows of length 1, `values * scale` is within `error` of the true product."""

    values: NDArray[Any]  # (q, n), the caller's to overwrite
    scale: float
    error: float


class Matrix:
    """Rows (n, d), on either side of a product."""

    def __init__(self, rows: Floats) -> None:
        self.rows = rows
        self._work = 0
        self._quantised: Quantised | None = None

    def quantised(self) -> Quantised:
        if self._quantised is None:  # `cached_property` would make threads wait for each other
            self._quantised = self._quantise()
        return self._quantised

    def _quantise(self) -> Quantised:
        step = max(float(self.rows.max()), -float(self.rows.min()), 1e-30) / 127
        whole = np.empty(self.rows.shape, np.int8)
        for block in blocks(len(whole), 256):
            scaled = self.rows[block] * (1 / step)
            whole[block] = np.rint(scaled, out=scaled)
        return whole, step

    def masked(self, masks: Floats, rough: bool) -> "Matrix":
        """Each row under each ±1 mask in turn: (n * f, d)."""
        result = Matrix((self.rows[:, None] * masks).reshape(-1, masks.shape[1]))
        if rough:
            whole, step = self.quantised()
            result._quantised = (
                (whole[:, None] * masks.astype(np.int8)).reshape(result.rows.shape),
                step,
            )
        return result

    def times(self, queries: "Matrix", rough: bool, part: slice = slice(None)) -> Product:
        if not rough:
            return Product(_float_product(queries.rows, self.rows[part]), 1.0, 1e-5)
        (left, left_step), (right, right_step) = queries.quantised(), self.quantised()
        # Rounding to a step adds a variance of step² / 12 on each side. Allow six deviations.
        error = 6 * ((left_step**2 + right_step**2) / 12) ** 0.5
        return Product(_int8_product(left, right[part]), left_step * right_step, error)

    def rough_pays(self, queries: int) -> bool:
        """Torch is imported only once the float32 work so far would have paid for that."""
        global _multiplied
        if queries < MIN_ROUGH_QUERIES and self.rows.size < _LARGE:
            return False
        # A few queries take as long as 8 do, and quantising the rows as long as 256.
        _multiplied += (work := max(queries, 8)) * self.rows.size
        self._work += work
        is_ready = "torch" in sys.modules or _multiplied > _TORCH_IMPORT
        return is_ready and (queries >= MIN_ROUGH_QUERIES or self._work > 256) and _int8_is_fast()


def _float_product(left: Floats, right: Floats) -> Floats:
    if len(left) == 1 and right.size < _LARGE // 16:  # too small to wake BLAS's threads for
        return dots(left[:, None], right)
    if 1 < len(left) <= 16:  # BLAS is twice as fast this way round
        return np.ascontiguousarray((right @ left.T).T)
    return left @ right.T


def _int8_product(left: NDArray[np.int8], right: NDArray[np.int8]) -> NDArray[np.int32]:
    import torch

    values = np.empty((len(left), len(right)), np.int32)
    torch._int_mm(torch.from_numpy(left), torch.from_numpy(right).T, out=torch.from_numpy(values))
    return values


@cache
def _int8_is_fast() -> bool:
    """Without VNNI, `_int_mm` is slower than float32. It is a private name, so it is tried too."""
    import torch

    whole = (np.arange(32 * 384).reshape(32, 384) ** 2 % 255 - 127).astype(np.int8)
    try:
        return bool(torch.cpu.get_capabilities().get("avx512_vnni")) and np.array_equal(
            _int8_product(whole, whole), whole.astype(np.int32) @ whole.T.astype(np.int32)
        )
    except (AttributeError, RuntimeError):
        return False
