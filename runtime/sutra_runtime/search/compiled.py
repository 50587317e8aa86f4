"""When to load the compiled kernels, and the array operations that use them once they are loaded.

Each operation is a few lines of numpy too, and no answer depends on which form is run.
"""

from typing import Any

import numpy as np

from sutra_runtime.core.arrays import Flags, Floats, Indices, blocks
from sutra_runtime.search.topk import top_k

# Loading takes most of a second. It waits for about a quarter of a second's work without it.
WORTH_LOADING = 2e10  # multiplications

NONE = -1  # in the place of an entry

_COMPONENTS_A_BLOCK = 1 << 17  # so many stay in the nearest caches
_MOST_LEADERS = 360

kernels: Any = None
_work = 0.0


def load() -> Any:
    global kernels
    if kernels is None:
        import sutra_runtime.search.kernels as module

        kernels = module
    return kernels


def pays(work: float) -> bool:
    """Count work that is about to be done, and load the kernels if there has been enough."""
    global _work
    if kernels is None and (_work := _work + work) >= WORTH_LOADING:
        load()
    return kernels is not None


def gathered_dots(left: Floats, table: Floats, ids: Indices) -> Floats:
    """`left[q] · table[ids[q, m]]`, or -inf for `NONE`.

    The terms are summed four at a time, and then in float64, whose order leaves no trace.
    """
    out = np.empty(ids.shape, np.float32)
    if kernels:
        kernels.gathered_dots(np.ascontiguousarray(left), table, np.ascontiguousarray(ids), out)
        return out
    out.fill(-np.inf)
    rows, columns = (ids != NONE).nonzero()
    for some in blocks(len(rows), max(1, _COMPONENTS_A_BLOCK // left.shape[1])):
        terms = left.take(rows[some], axis=0) * table.take(ids[rows[some], columns[some]], axis=0)
        whole = terms.shape[1] // 4 * 4
        terms[:, : whole // 4] = np.add.reduce(terms[:, :whole].reshape(len(terms), 4, -1), axis=1)
        terms[:, whole // 4 : whole] = 0
        out[rows[some], columns[some]] = np.add.reduce(terms, axis=1, dtype=np.float64)
    return out


def sum_rows(
    table: Floats,
    ids: Indices,
    weights: Floats,
    signs: Floats | None = None,
    start: Floats | None = None,
) -> Floats:
    """`start + Σ_t weights[q, t] * table[ids[q, t]] * signs[t]`. Weight 0 allows `NONE`."""
    out = np.zeros((len(ids), table.shape[1]), np.float32)
    if start is not None:
        out += start
    weights = weights.astype(np.float32, copy=False)
    if signs is None:
        signs = np.ones((ids.shape[1], table.shape[1]), np.float32)
    if kernels:
        kernels.sum_rows(*map(np.ascontiguousarray, (table, ids, weights, signs)), out)
        return out
    for some in blocks(len(ids), max(1, _COMPONENTS_A_BLOCK // signs.size)):
        terms = table.take(ids[some], axis=0)
        terms[weights[some] == 0] = 0
        terms *= weights[some, :, None]
        terms *= signs
        terms[:, :1] += out[some, None]
        np.add.reduce(terms, axis=1, out=out[some])
    return out


def leaders(values: Floats, count: int) -> tuple[Indices, Floats]:
    """Different columns of each row with about its highest values, and those, highest first."""
    if count == 1:
        columns = values.argmax(axis=1, keepdims=True)
        starts = np.arange(0, values.size, values.shape[1])[:, None] if len(values) > 1 else 0
        return columns, values.take(columns + starts)
    if not kernels or count > _MOST_LEADERS:
        columns = values.argpartition(-count, axis=1)[:, -count:]
        return top_k(values[np.arange(len(values))[:, None], columns], count, columns)
    columns, highest = (np.empty((len(values), count), kind) for kind in (np.intp, np.float32))
    kernels.leaders(np.ascontiguousarray(values), columns, highest)
    return columns, highest


def above(values: Floats, bars: Floats, most: int, first: int) -> tuple[Indices, Flags]:
    """The columns, counted from `first`, at which each row reaches its bar; padded with `NONE`.

    A row with more than `most` gets none, and is flagged false.
    """
    close = values >= bars
    if kernels:
        return kernels.listed(close, most, first)  # type: ignore[no-any-return]
    fits = (counts := np.count_nonzero(close, axis=1)) <= most
    close[~fits], counts[~fits] = False, 0
    listed = np.full((len(values), max(counts.max(), 1)), NONE)
    columns = close.ravel().nonzero()[0] % close.shape[1] + first
    listed[np.arange(listed.shape[1]) < counts[:, None]] = columns
    return listed, fits


def aligned_zeros(shape: tuple[int, ...]) -> np.ndarray:
    """Bytes that start a cache line, so that no register's worth lies across two."""
    room = np.zeros((size := int(np.prod(shape))) + 64, np.uint8)
    return room[-room.ctypes.data % 64 :][:size].reshape(shape)
