"""Reading a plain bundle back: the entries that add up to a vector.

Least squares over any entries that include the members gives the others a weight of 0. So it is
enough to grow a set of candidates, many at a time, until nothing of the vector is left.
"""

from typing import NamedTuple

import numpy as np

from sutra_runtime.core.arrays import Floats, Indices, unit
from sutra_runtime.faults import Fault
from sutra_runtime.memory.codebook import OFFSET, Entries
from sutra_runtime.memory.matches import Ranking, unjudged
from sutra_runtime.search.collection import Collection
from sutra_runtime.search.query import TWIN_COSINE, directions

_NOTHING = 6e-4  # the share of a vector's length that float16 may lose
_FIRST, _ROUNDS = 12, 24
_MOST_SAMPLED = 8192


class _Whitened:
    """Embeddings share many directions. With those played down, a member stands out sooner."""

    def __init__(self, within: Collection) -> None:
        sample = within.units[:: within.count // _MOST_SAMPLED + 1]
        power, axes = np.linalg.eigh(sample.T @ sample)
        self.map: Floats = axes * (power.clip(0) / power.mean() + 0.2) ** -0.5
        self.rows = unit(within.units @ self.map)


class _Fit(NamedTuple):
    weights: Floats
    rest: Floats


def _fit(rows: Floats, vector: Floats) -> _Fit:
    from scipy.linalg.lapack import spotrf, spotrs

    square = rows @ rows.T
    square.flat[:: len(rows) + 1] += 1e-5  # entries may be linearly dependent
    factor, _ = spotrf(square.T, clean=False, overwrite_a=True)
    weights = spotrs(factor, rows @ vector)[0]
    weights += spotrs(factor, rows @ (vector - weights @ rows))[0]  # wins back what rounding lost
    return _Fit(weights, vector - weights @ rows)


def _is_nothing(rest: Floats) -> bool:
    return bool(rest @ rest < _NOTHING**2)


def _candidates(vector: Floats, within: Collection) -> tuple[Indices, Floats]:
    """Entries that may be its members, with their weights."""
    white, most = within.built(_Whitened), 2 * within.width // 3
    rest = aim = unit(vector[None] @ white.map)[0]
    chosen = np.empty(0, np.intp)
    for _ in range(_ROUNDS):
        scores = white.rows @ rest
        if rest @ rest < (3 * OFFSET) ** 2:  # what is left may be the difference between two twins
            nearest = (white.rows[chosen] @ white.rows.T).max(axis=0, initial=0)
            scores[nearest > 0.99] = np.inf
        scores[chosen] = -np.inf
        count = min(max(_FIRST, len(chosen)), most - len(chosen), within.count - len(chosen))
        if count > 0:
            chosen = np.concatenate([chosen, scores.argpartition(-count)[-count:]])
        weights, rest = _fit(white.rows[chosen], aim)
        if rest @ rest < 4 * _NOTHING**2 or len(chosen) == within.count:
            break
        kept = np.argsort(-weights)[: min(np.count_nonzero(weights > 0), 2 * most // 3)]
        if not len(kept):
            break
        chosen = chosen[kept]
        weights, rest = _fit(white.rows[chosen], aim)
    return chosen, weights


def _proved(
    vector: Floats, chosen: Indices, weights: Floats, where: Entries
) -> tuple[Indices, Floats] | None:
    """The members and their weights, if they alone give the vector back and there is no doubt."""
    within = where.collection
    for least in (0.3, 0.02):  # of the greatest weight
        members = np.sort(chosen[weights > least * weights.max()])
        if not 0 < len(members) <= within.width / 2:
            continue
        own, rest = _fit(rows := within.take_units(members), vector)
        if not _is_nothing(rest) and 3 * len(members) <= within.width:
            # An embedded text is its entry less a small offset. That cannot tell twins apart.
            offsets = where.book.offsets(where.ids[members])
            if offsets is None or rest @ rest > (3 * OFFSET) ** 2:
                continue
            if np.count_nonzero(rows @ within.units.T > TWIN_COSINE) > len(members):
                continue
            own, rest = _fit(np.concatenate([rows, offsets]), vector)
        if _is_nothing(rest) and (own := own[: len(members)]).min() > 10 * _NOTHING:
            return members, own
    return None


def members(vector: Floats, where: Entries) -> Ranking | tuple[()] | Fault:
    """Of one vector (1, d). A member's score is its weight."""
    if not vector.any():
        return ()
    (direction,), book = directions(vector, "the set"), where.book
    if len(where.ids) and (
        found := _proved(direction, *_candidates(direction, where.collection), where)
    ):
        size = (vector[0].astype(np.float64) @ direction) / where.collection.take_lengths(found[0])
        ids = book.in_order(listed := where.ids[found[0]])
        weights = (found[1] * size)[listed.searchsorted(ids)]
        return Ranking(unjudged(where, ids, weights, 1.0).home, 0, len(ids))
    title = f"not found in {book.name}: no set of its entries adds up to this vector"
    help = "it may hold too many, or something else too\nhandle it with `?? fallback`"
    return Fault("not-found", title, help)
