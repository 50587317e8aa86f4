"""Products of queries with one fixed matrix: in float32, or faster and rougher in int8.

A rough product only narrows down what is then computed exactly, so it never changes an answer.
"""

import sys
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sutra_runtime.arrays import Floats, Indices, blocks, dots
from sutra_runtime.memory.threads import on_this_thread

MIN_ROUGH_QUERIES = 64
MIN_PAIRED_ROWS = 128
_MIN_SIDE = 16  # `_int_mm` gives wrong results for a single component
_ROWS_A_BLOCK = 128  # so many stay in the nearest caches
# Fewer queries gain too, from this many multiplications.
_MIN_ROUGH_WORK = 1 << 20
# With this many components a query waits on memory, and takes as long as eight in a batch.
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
        self._columns: NDArray[np.int8] | None = None

    def quantised(self) -> Quantised:
        if self._quantised is None:  # `cached_property` would make threads wait for each other
            self._quantised = self._quantise()
        return self._quantised

    def _quantise(self) -> Quantised:
        if len(rows := self.rows) <= _ROWS_A_BLOCK:
            sizes = abs(rows)
            step = max(sizes.item(sizes.argmax()), 1e-30) / 127
            return _in_steps(rows, step), step
        step = max(float(rows.max()), -float(rows.min()), 1e-30) / 127
        whole = np.empty(rows.shape, np.int8)
        for block in blocks(len(whole), _ROWS_A_BLOCK):
            whole[block] = _in_steps(rows[block], step)
        return whole, step

    def step(self) -> float:
        return self.quantised()[1]

    def components(self, some: Indices, rough: bool, part: slice = slice(None)) -> NDArray[Any]:
        """Some of the components of part of the rows: (k, n)."""
        if not rough:
            return self.rows[part].take(some, axis=1, mode="clip").T
        if self._columns is None:
            whole = self.quantised()[0]
            columns = np.empty(whole.shape[::-1], np.int8)
            for block in blocks(len(whole), _ROWS_A_BLOCK):
                columns[:, block] = whole[block].T
            self._columns = columns
        return self._columns[some, part]

    def times(self, queries: "Matrix", rough: bool, part: slice = slice(None)) -> Product:
        values = queries.against(self, rough, part)
        if not rough:
            return Product(values, 1.0, 1e-5)
        left, right = queries.step(), self.step()
        # Rounding to a step adds a variance of step² / 12 on each side. Allow six deviations.
        return Product(values, left * right, 6 * ((left**2 + right**2) / 12) ** 0.5)

    def against(self, other: "Matrix", rough: bool, part: slice) -> NDArray[Any]:
        if rough:
            return _int8_product(self.quantised()[0], other.quantised()[0][part])
        return _float_product(self.rows, other.rows[part])

    def rough_pays(self, queries: int) -> bool:
        """Torch is imported only once the float32 work so far would have paid for that."""
        global _multiplied
        size = self.rows.size
        if queries < MIN_ROUGH_QUERIES and queries * size < _MIN_ROUGH_WORK:
            return False
        _multiplied += (work := queries if size < _LARGE else max(queries, 8)) * size
        self._work += work  # quantising the rows takes as long as 256 queries
        is_ready = "torch" in sys.modules or _multiplied > _TORCH_IMPORT
        return is_ready and (queries >= MIN_ROUGH_QUERIES or self._work > 256) and _int8_is_fast()


class Masked(Matrix):
    """All the rows of `plain` under each ±1 mask in turn: (f * n, d).

    Two masks cost one product. With `a` from the components where they agree and `b` from the
    others, the two results are `a + b` and `a - b`.
    """

    def __init__(self, plain: Matrix, masks: Floats) -> None:
        super().__init__((plain.rows * masks[:, None]).reshape(-1, masks.shape[1]))
        self._plain, self._masks = plain, masks
        self._halves: dict[bool, list[NDArray[Any]]] = {}
        self._sides: list[Indices] = []
        if len(masks) == 2 and len(plain.rows) >= MIN_PAIRED_ROWS:
            sides = [(masks[0] == sign * masks[1]).nonzero()[0] for sign in (1, -1)]
            self._sides = sides if min(map(len, sides)) >= _MIN_SIDE else []

    def step(self) -> float:
        return self._plain.step()

    def _quantise(self) -> Quantised:
        whole, step = self._plain.quantised()
        return (whole * self._masks.astype(np.int8)[:, None]).reshape(self.rows.shape), step

    def against(self, other: Matrix, rough: bool, part: slice) -> NDArray[Any]:
        if not self._sides:
            return super().against(other, rough, part)
        if rough not in self._halves:
            signs = self._masks[0].astype("i1" if rough else "f4")
            self._halves[rough] = [
                self._plain.components(side, rough).T * signs[side] for side in self._sides
            ]
        shape = len(self._plain.rows), len(other.rows[part])
        values = np.empty((2, *shape), "i4" if rough else "f4")
        a, b = values[0], np.empty_like(values[0])
        for side, left, out in zip(self._sides, self._halves[rough], (a, b), strict=True):
            (_int_mm if rough else np.matmul)(left, other.components(side, rough, part), out)
        np.subtract(a, b, out=values[1])
        a += b
        return values.reshape(len(self.rows), -1)


def _in_steps(rows: Floats, step: float) -> NDArray[np.int8]:
    scaled = rows * (1 / step)
    np.rint(scaled, out=scaled)
    return scaled.astype(np.int8)


def _float_product(left: Floats, right: Floats) -> Floats:
    if len(left) == 1 and right.size < _LARGE // 16:  # too small to wake BLAS's threads for
        return dots(left[:, None], right)
    if 1 < len(left) <= 6 and _LARGE // 8 < right.size < _LARGE:  # a matrix product would copy it
        return (right @ left[:, :, None])[:, :, 0]
    if 1 < len(left) <= 16:  # BLAS is twice as fast this way round
        return np.ascontiguousarray((right @ left.T).T)
    return left @ right.T


def _int8_product(left: NDArray[np.int8], right: NDArray[np.int8]) -> NDArray[np.int32]:
    values = np.empty((len(left), len(right)), np.int32)
    if len(left) < MIN_ROUGH_QUERIES and right.size < _LARGE:
        on_this_thread(_int_mm, left, right.T, values)
    else:
        _int_mm(left, right.T, values)
    return values


def _int_mm(left: NDArray[np.int8], right: NDArray[np.int8], out: NDArray[np.int32]) -> None:
    import torch

    torch._int_mm(torch.from_numpy(left), torch.from_numpy(right), out=torch.from_numpy(out))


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
