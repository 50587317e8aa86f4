"""Products of many queries with one fixed matrix: in float32, or faster and rougher in int8.

A rough product only narrows down what is then computed exactly, so it never changes an answer.
"""

import sys
from contextlib import AbstractContextManager, nullcontext
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sutra_runtime.arrays import Floats, blocks

_MIN_ROUGH_QUERIES = 64
# Multiplications that take about as long in float32 as importing torch does.
_TORCH_IMPORT = 10**11
_multiplied = 0


class Product(NamedTuple):
    """For rows of length 1, `values * scale` is within `error` of the true product."""

    values: NDArray[Any]  # (q, n), the caller's to overwrite
    scale: float
    error: float


class Matrix:
    """Rows (n, d) to be multiplied with queries again and again."""

    def __init__(self, rows: Floats) -> None:
        self.rows = rows

    def exact(self, queries: Floats, part: slice = slice(None)) -> Product:
        return Product(queries @ self.rows[part].T, 1.0, 1e-5)

    def rough(self, queries: Floats, part: slice = slice(None)) -> Product:
        (left, left_step), (right, right_step) = _quantise(queries), self._quantised
        # Rounding to a step adds a variance of step² / 12 on each side. Allow six deviations.
        error = 6 * ((left_step**2 + right_step**2) / 12) ** 0.5
        return Product(_int8_product(left, right[part]), left_step * right_step, error)

    def rough_pays(self, queries: int) -> bool:
        """Torch is imported only once the float32 work so far would have paid for that."""
        global _multiplied
        if queries < _MIN_ROUGH_QUERIES:
            return False
        _multiplied += queries * self.rows.size
        return ("torch" in sys.modules or _multiplied > _TORCH_IMPORT) and _int8_is_fast()

    @cached_property
    def _quantised(self) -> tuple[NDArray[np.int8], float]:
        return _quantise(self.rows)


def cores_for(rough: bool) -> AbstractContextManager[object]:
    """While torch multiplies, stop numpy's threads: idle ones spin, and slow it severalfold."""
    return _thread_pools().limit(limits=1) if rough else nullcontext()


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(internal_api="openblas")


def _quantise(rows: Floats) -> tuple[NDArray[np.int8], float]:
    step = max(float(rows.max()), -float(rows.min()), 1e-30) / 127
    whole = np.empty(rows.shape, np.int8)
    for block in blocks(len(rows), 256):
        scaled = rows[block] * (1 / step)
        whole[block] = np.rint(scaled, out=scaled)
    return whole, step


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
