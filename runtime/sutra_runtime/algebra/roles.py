"""Roles and their masks. Saved vectors depend on every bit of these."""

from functools import lru_cache

import numpy as np

from sutra_runtime.algebra.vectors import sign, tamed
from sutra_runtime.core import hashing
from sutra_runtime.core.arrays import Floats, Indices
from sutra_runtime.faults import Fault

_COPIES = 32
# Some models have dead components, whose sign is rounding noise. They count as positive.
_DEAD = 1e-4
_SAME_MAGNITUDE = 1e-3


def role(name: str, width: int) -> Floats:
    """The ±1 vector of a declared role: (1, d)."""
    return hashing.signs("role", [name], width)


@lru_cache(maxsize=8)
def _shuffles(width: int) -> Indices:
    return hashing.permutations("mask", [str(copy) for copy in range(_COPIES)], width)


def peak(roles: Floats) -> Floats:
    """The largest magnitude in each role, which must not be zero: (q, d) -> (q,)."""
    largest: Floats = np.abs(roles).max(axis=1)
    if not largest.all():
        raise Fault("zero-vector", "a zero vector cannot be a role")
    return largest


def mask(roles: Floats) -> Floats:
    """The ±1 mask of each role: (q, d) -> (q, d).

    A role whose components share one magnitude is its own mask. The signs of embedded texts are
    correlated, so any other role gets the product of 32 differently shuffled copies of its signs.
    """
    masks = sign(roles)
    uneven = np.flatnonzero(np.abs(roles).min(axis=1) < peak(roles) * (1 - _SAME_MAGNITUDE))
    if len(uneven):
        rows, sizes, _ = tamed(roles[uneven])
        negative_dq = np.ascontiguousarray((rows < -_DEAD * sizes[:, None]).T)
        odd_dq = np.zeros_like(negative_dq)
        for shuffle in _shuffles(roles.shape[1]):
            odd_dq ^= negative_dq[shuffle]
        masks[uneven] = np.where(odd_dq.T, -1, 1)
    return masks
