"""Geometry and bundling. Every vector argument is (q, d), or (1, d) to serve a whole batch."""

import operator
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sutra_runtime.arrays import Floats, dots, lengths, reciprocal, unit
from sutra_runtime.backend import library, like, on_host


def bundle(parts: Sequence[Floats]) -> Floats:
    """The plain sum, so that length tells how much is in it."""
    return reduce(operator.add, parts)


def similarity(a: Floats, b: Floats) -> Floats:
    """The cosine, or 0 if either vector is zero: (q,)."""
    return dots(unit(a), unit(b)).clip(-1, 1)


def distance(a: Floats, b: Floats) -> Floats:
    return lengths(a - b)


def project(vector: Floats, onto: Floats) -> Floats:
    """The part of `vector` that lies along `onto`."""
    return onto * (dots(vector, onto) * reciprocal(dots(onto, onto)))[:, None]


def sign(vectors: Floats) -> Floats:
    """±1 for each component. Zero counts as positive, since a 0 in a mask would erase data."""
    signs: Floats = like((on_host(vectors) >= 0) * np.float32(2) - 1, vectors)
    return signs


def softmax(scores: NDArray[Any]) -> NDArray[Any]:
    weights = library(scores).exp(scores - library(scores).amax(scores, axis=-1, keepdims=True))
    shares: NDArray[Any] = weights / weights.sum(axis=-1, keepdims=True)
    return shares
