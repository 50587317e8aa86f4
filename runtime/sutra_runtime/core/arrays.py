"""Array types, and the few helpers that every tier needs.

Vectors are always rows of a 2-D array. An array of one row broadcasts against a batch, so one
definition serves a single call and many.

Axes: d width, n stored items, q queries.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from sutra_runtime.core.backend import library

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]


def dots(a: Floats, b: Floats) -> Floats:
    """(q, d), (q, d) -> (q,). Unlike in a matrix product, no row depends on its batch."""
    products: Floats = (
        library(a).linalg.vecdot(a, b) if type(a) is not np.ndarray else np.vecdot(a, b)
    )
    return products


def lengths(vectors: Floats) -> Floats:
    """(q, d) -> (q,)"""
    if type(vectors) is not np.ndarray:  # a square root has no gradient at 0
        return library(vectors).linalg.vector_norm(vectors, axis=-1)  # type: ignore[no-any-return]
    return np.sqrt(np.vecdot(vectors, vectors))  # type: ignore[no-any-return]


def reciprocal(values: Floats) -> Floats:
    """1 / x, and 0 where x is 0."""
    inverse: Floats = (values != 0) / (values + (values == 0))
    return inverse


def centred(vectors: Floats) -> Floats:
    """Rows whose dot products are their correlations."""
    means: Floats = vectors.mean(axis=1, keepdims=True, dtype=np.float32)
    return unit(vectors - means)


def unit(vectors: Floats) -> Floats:
    """Scale each row to length 1. A zero row stays zero."""
    return vectors * reciprocal(lengths(vectors))[:, None]


def blocks(count: int, size: int) -> Iterator[slice]:
    """Cut `count` rows into slices of at most `size`."""
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def run_starts(keys: Indices) -> Flags:
    """Mark the first of each run of equal keys."""
    starts = np.ones(len(keys), dtype=bool)
    np.not_equal(keys[1:], keys[:-1], out=starts[1:])
    return starts


def distinct(keys: Indices) -> Indices:
    """Sorted, without repeats. `np.unique` is slower, and imports `numpy.ma`."""
    keys = np.sort(keys)
    return keys[run_starts(keys)]


def ranges(starts: Indices, counts: Indices) -> Indices:
    """Join `arange(start, start + count)` for every pair."""
    before = counts.cumsum() - counts
    joined: Indices = np.repeat(starts - before, counts) + np.arange(counts.sum())
    return joined
