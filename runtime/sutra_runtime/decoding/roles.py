"""A program's declared roles, as the layout of its hand-made bundles."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from sutra_runtime.algebra.binding import Binding, SignFlip
from sutra_runtime.core.arrays import Floats, Indices, distinct
from sutra_runtime.core.concurrency import cached_property
from sutra_runtime.decoding.layout import Layout
from sutra_runtime.memory.codebook import Entries, VectorList


class Role(NamedTuple):
    binding: Binding
    vector: Floats  # ±1: (1, d)
    # What may fill it. None stands for whatever the read in hand searches.
    places: Sequence[Callable[[], Entries] | None]

    def unbind(self, vectors: Floats) -> Floats:
        return np.ascontiguousarray(self.binding.unbind(self.binding.key(self.vector), vectors))


class RoleLayout(Layout):
    """A leaf for each of some roles, which are known by their numbers among the program's."""

    def __init__(self, roles: Sequence[Role], places: dict[int, Entries]) -> None:
        self.numbers, self.places, self.size = np.array(list(places)), places, len(places)
        self.leaf = {number: leaf for leaf, number in enumerate(places)}
        self._vectors = np.concatenate([roles[number].vector for number in places])
        self.width = self._vectors.shape[1]
        schemes = [roles[number].binding for number in places]
        self._keys = [
            (scheme, np.array([s is scheme for s in schemes]), scheme.key(self._vectors))
            for scheme in dict.fromkeys(schemes)
        ]

    @cached_property
    def sources(self) -> list[tuple[Entries, Indices]]:
        wanted = list(self.places.values())
        return [(e, np.flatnonzero([w == e for w in wanted])) for e in dict.fromkeys(wanted)]

    @cached_property
    def signs(self) -> Floats | None:
        return self._vectors if all(isinstance(s, SignFlip) for s, _, _ in self._keys) else None

    def _through(self, direction: str, leaves: Indices, vectors: Floats) -> Floats:
        for scheme, own, keys in self._keys:
            turn = getattr(scheme, direction)
            if (some := own[leaves]).all():
                return np.ascontiguousarray(turn(keys[leaves], vectors))
            if some.any():
                vectors[some] = turn(keys[leaves[some]], vectors[some])
        return vectors

    def bind(self, leaves: Indices, fillers: Floats) -> Floats:
        return self._through("bind", leaves, fillers)

    def unbind(self, leaves: Indices, vectors: Floats) -> Floats:
        return self._through("unbind", leaves, vectors)


def union(places: tuple[Entries, ...]) -> Entries:
    """All their entries, each once."""
    if len(places) == 1:
        return places[0]
    book = places[0].book
    if all(place.book is book for place in places):
        ids = distinct(np.concatenate([place.ids for place in places]))
        return next((p for p in places if len(p.ids) == len(ids)), None) or Entries(book, ids)
    vectors = np.concatenate([place.collection.units for place in places])
    once = sorted({row.tobytes(): i for i, row in enumerate(vectors)}.values())
    return VectorList("the codebooks", vectors[once], book.space).entries
