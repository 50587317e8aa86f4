"""Geometry and bundling. Every vector argument is (q, d), or (1, d) to serve a whole batch."""

import operator
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sutra_runtime.core.arrays import Floats, dots, lengths, reciprocal
from sutra_runtime.core.backend import library, like, on_host

_LEAST, _MOST = 1e-12, 1e12


def bundle(parts: Sequence[Floats]) -> Floats:
    """The plain sum, so that length tells how much is in it."""
    return reduce(operator.add, parts)


def tamed(vectors: Floats) -> tuple[Floats, Floats, Any]:
    """The vectors, each times a power of two at which its square neither overflows nor vanishes;
    their lengths then; and those factors, or None if all are 1."""
    try:
        sizes = lengths(vectors)
        plain = on_host(sizes)
        if (
            _LEAST
            < np.minimum.reduce(plain, initial=1)
            <= np.maximum.reduce(plain, initial=1)
            < _MOST
        ):
            return vectors, sizes, None
    except FloatingPointError:
        pass
    _, powers = np.frexp(np.abs(on_host(vectors)).max(axis=1))
    factors = like(np.ldexp(np.float32(1), -powers.clip(-126, 126)), vectors)
    return (vectors := vectors * factors[:, None]), lengths(vectors), factors


def magnitude(vectors: Floats) -> Floats:
    _, sizes, factors = tamed(vectors)
    return sizes if factors is None else sizes / factors


def normalize(vectors: Floats) -> Floats:
    """As `unit`, for vectors of any size."""
    vectors, sizes, _ = tamed(vectors)
    return vectors * reciprocal(sizes)[:, None]


def similarity(a: Floats, b: Floats) -> Floats:
    """The cosine, or 0 if either vector is zero: (q,)."""
    (a, one, _), (b, other, _) = tamed(a), tamed(b)
    return (dots(a, b) * reciprocal(one * other)).clip(-1, 1)


def distance(a: Floats, b: Floats) -> Floats:
    return magnitude(a - b)


def project(vector: Floats, onto: Floats) -> Floats:
    """The part of `vector` that lies along `onto`."""
    onto = normalize(onto)
    return onto * dots(vector, onto)[:, None]


def sign(vectors: Floats) -> Floats:
    """±1 for each component. Zero counts as positive, since a 0 in a mask would erase data."""
    signs: Floats = like((on_host(vectors) >= 0) * np.float32(2) - 1, vectors)
    return signs


def softmax(scores: NDArray[Any]) -> NDArray[Any]:
    weights = library(scores).exp(scores - library(scores).amax(scores, axis=-1, keepdims=True))
    shares: NDArray[Any] = weights / weights.sum(axis=-1, keepdims=True)
    return shares
