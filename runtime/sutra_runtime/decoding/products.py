"""Factoring `bind(a, bind(b, c))`: which entry of each codebook is in it.

It tries every combination, as matrix products. Sign flips keep magnitudes, so a product with no
noise names its innermost entry at once, and only the others are left to try.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sutra_runtime.algebra.binding import Binding, Key, SignFlip
from sutra_runtime.core.arrays import Floats, Indices, blocks, centred, unit
from sutra_runtime.faults import Fault, listing
from sutra_runtime.memory.codebook import Entries
from sutra_runtime.memory.matches import Matches, unjudged
from sutra_runtime.memory.snap import weigh
from sutra_runtime.search.collection import Collection
from sutra_runtime.search.judge import FOUND, noise_model
from sutra_runtime.search.query import directions
from sutra_runtime.search.topk import top_k

MOST_COMBINATIONS = 300_000_000
_EXACT = 0.9999  # a cosine that not even a twin reaches
_BY_CHANCE = 1e-4  # the odds of it, at which a reading counts
_ROWS_A_BLOCK, _SCORES_A_BLOCK = 2048, 1 << 21


class _Reading(NamedTuple):
    cosine: float
    entries: tuple[int, ...]


@lru_cache(maxsize=16)
def _keys(binding: Binding, where: Entries) -> Key:
    return binding.key(where.collection.vectors)


def _magnitudes(within: Collection) -> Floats:
    return centred(np.abs(within.units))


def _unbound(
    binding: Binding, keys: Sequence[Key], vector: Floats, entries: Iterable[Indices]
) -> Floats:
    for own, chosen in zip(keys, entries, strict=True):
        vector = binding.unbind(own[chosen], vector)
    return unit(vector)


def _readings(
    binding: Binding, keys: Sequence[Key], vector: Floats, last: Floats
) -> Iterator[_Reading]:
    """The best two of each block of combinations of `keys`, with their best rows of `last`."""
    shape = tuple(map(len, keys))
    if (count := math.prod(shape) * len(last)) > MOST_COMBINATIONS:
        title = f"`factor` would try {count:,} combinations, and its limit is {MOST_COMBINATIONS:,}"
        raise Fault("too-large", title, "use smaller codebooks, or fewer")
    for block in blocks(math.prod(shape), min(_ROWS_A_BLOCK, _SCORES_A_BLOCK // len(last) + 1)):
        entries = np.unravel_index(np.arange(block.start, block.stop), shape) if keys else ()
        scores = _unbound(binding, keys, vector, entries) @ last.T
        for row in top_k(scores.max(axis=1)[None], min(2, len(scores))).entries[0]:
            for column in top_k(scores[row][None], min(2, len(last))).entries[0]:
                yield _Reading(
                    float(scores[row, column]), (*(int(e[row]) for e in entries), int(column))
                )


def _by_magnitudes(keys: Sequence[Key], vector: Floats, inner: Collection) -> list[_Reading]:
    """The exact readings, if the magnitudes leave few innermost entries."""
    sizes = np.abs(vector)
    alike = inner.built(_magnitudes) @ centred(sizes)[0]
    masks = keys[-1] * np.float32(vector.shape[1] ** -0.5)
    found = []
    for entry in np.flatnonzero(alike > 0.99)[:8].tolist():
        signs = np.sign(vector * (filler := inner.units[entry]))
        if sizes[0] @ np.abs(filler) > _EXACT:
            for cosine, outer in _readings(SignFlip(), keys[:-1], signs, masks):
                if cosine > 0.9:  # a sign may be lost where a component is next to 0
                    (unbound,) = _unbound(SignFlip(), keys, vector, np.array(outer)[:, None])
                    found.append(_Reading(float(unbound @ filler), (*outer, entry)))
    return [reading for reading in found if reading.cosine > _EXACT]


def factor(
    binding: Binding, vector: Floats, places: Sequence[Entries]
) -> tuple[Matches, ...] | Fault:
    """Of one vector (1, d). Each match's score is the cosine of the whole reading."""
    if not places:
        raise Fault("bad-value", "`factor` needs at least one codebook")

    def not_found(why: str) -> Fault:
        title = f"not found in {listing(where.book.name for where in places)}: {why}"
        return Fault("not-found", title, "handle it with `?? fallback`")

    if not vector.any() or not all(len(where.ids) for where in places):
        return not_found("there is no candidate")
    vector, inner = directions(vector, "the product"), places[-1]
    keys = [_keys(binding, where) for where in places[:-1]]
    count = math.prod(len(where.ids) for where in places)
    is_flipped = bool(keys) and isinstance(binding, SignFlip)
    readings = _by_magnitudes(keys, vector, inner.collection) if is_flipped else []
    if not readings and is_flipped and count > MOST_COMBINATIONS:
        return not_found("it is no exact product, and there are too many to try under noise")
    best, *others = sorted(
        readings or _readings(binding, keys, vector, inner.collection.units), reverse=True
    )
    model = noise_model(count, vector.shape[1])

    def counts(reading: _Reading) -> bool:
        return bool(model.noise(model.log_likelihood(np.array(reading.cosine))) < _BY_CHANCE)

    if best.cosine > _EXACT:
        rivals, confidence = [other for other in others if other.cosine > _EXACT], 1.0
    else:
        # The innermost entry may be some other text that is like it, which `snap` can tell.
        unbound = _unbound(binding, keys, vector, np.array(best.entries[:-1])[:, None])
        entry, _, (confidence,), (verdict,) = weigh(unbound, inner)
        if not counts(best) or verdict != FOUND or entry[0] != inner.ids[best.entries[-1]]:
            return not_found("no product of their entries explains this vector")
        rivals = [r for r in others if r.entries[:-1] != best.entries[:-1] and counts(r)]
    if rivals:
        return not_found("this vector has two readings")
    score = np.array([min(best.cosine, 1)], np.float32)
    pairs = zip(places, best.entries, strict=True)
    return tuple(unjudged(where, where.ids[[i]], score, confidence) for where, i in pairs)
