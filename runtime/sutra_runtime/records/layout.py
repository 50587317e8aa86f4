"""A record type, and where in a vector each of its fields goes.

A record is `Σ w_f T_f(c_f)` over its leaves: its fields, with arrays and nested records spelt out.
`c_f` is an entry's unit vector, `w_f` a weight, and `T_f` the leaf's mask followed by one rotation
for each record around it. Saved vectors depend on all of this.

Axes: d width, f leaves, q rows, p pairs of a row and a leaf.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sutra_runtime.algebra.binding import SCHEMES
from sutra_runtime.core import hashing
from sutra_runtime.core.arrays import Flags, Floats, Indices, distinct, unit
from sutra_runtime.core.concurrency import cached_property
from sutra_runtime.decoding.layout import ABSENT, Layout
from sutra_runtime.memory.codebook import Codebook, Entries
from sutra_runtime.records import capacity
from sutra_runtime.substrate.space import Space

_ROTATION = SCHEMES["rotation"]


class Field(NamedTuple):
    name: str
    filler: Codebook | RecordType
    bound: int | None = None  # the length, if it is an array

    @property
    def stride(self) -> int:
        """The leaves in one item."""
        return self.filler.size if isinstance(self.filler, RecordType) else 1

    @property
    def size(self) -> int:
        return self.stride * (self.bound or 1)


class Leaf(NamedTuple):
    name: str  # as a program would write it
    roles: tuple[str, ...]  # outermost first; the last is the mask
    book: Codebook


class RecordType(Layout):
    def __init__(self, name: str, fields: Sequence[Field], space: Space) -> None:
        self.name = name
        self.space = space
        self.fields = {field.name: field for field in fields}
        self.starts: dict[str, int] = {}
        self.size = 0
        for field in fields:
            self.starts[field.name] = self.size
            self.size += field.size

    @cached_property
    def leaves(self) -> list[Leaf]:
        return list(self._leaves())

    def _leaves(self) -> Iterator[Leaf]:
        for name, filler, bound in self.fields.values():
            for item in [f"{name}[{i}]" for i in range(bound)] if bound else [name]:
                role = f"{self.name}.{item}"
                if isinstance(filler, Codebook):
                    yield Leaf(item, (role,), filler)
                    continue
                for inner in filler.leaves:
                    yield Leaf(f"{item}.{inner.name}", (role, *inner.roles), inner.book)

    @cached_property
    def books(self) -> dict[Codebook, Flags]:
        """Each codebook that has entries, and the leaves that it fills."""
        books = dict.fromkeys(leaf.book for leaf in self.leaves if leaf.book.labels)
        return {book: np.array([leaf.book is book for leaf in self.leaves]) for book in books}

    @property
    def width(self) -> int:  # type: ignore[override]
        return self.space.width

    @cached_property
    def sources(self) -> list[tuple[Entries, Indices]]:
        return [(book.entries, np.flatnonzero(filled)) for book, filled in self.books.items()]

    @cached_property
    def signs(self) -> Floats | None:
        return None if self._turns else self._masks

    @cached_property
    def schedule(self) -> int:
        """The schedule that it is packed with. It raises a `Fault` if the record cannot fit."""
        return capacity.choose(self.name, self.choices, self.space.width)

    @cached_property
    def weights(self) -> Floats:
        return capacity.weights(self.schedule, self.size)

    def _roles(self, names: Sequence[str]) -> Floats:
        return hashing.signs("role", names, self.space.width)

    @cached_property
    def _masks(self) -> Floats:
        return self._roles([leaf.roles[-1] for leaf in self.leaves])

    @cached_property
    def _turns(self) -> list[tuple[Flags, Floats]]:
        """For each level of nesting, outermost first: the leaves inside it, and their roles."""
        return [
            (
                np.array([len(leaf.roles) > level + 1 for leaf in self.leaves]),
                self._roles([leaf.roles[min(level, len(leaf.roles) - 1)] for leaf in self.leaves]),
            )
            for level in range(max(len(leaf.roles) for leaf in self.leaves) - 1)
        ]

    def bind(self, leaves: Indices, fillers: Floats) -> Floats:
        fillers *= self._masks.take(leaves, axis=0)
        return self._turn(leaves, fillers, self._turns[::-1], _ROTATION.bind)

    def unbind(self, leaves: Indices, vectors: Floats) -> Floats:
        vectors = self._turn(leaves, vectors, self._turns, _ROTATION.unbind)
        vectors *= self._masks.take(leaves, axis=0)
        return vectors

    @staticmethod
    def _turn(
        leaves: Indices,
        vectors: Floats,
        levels: list[tuple[Flags, Floats]],
        turn: Callable[[Floats, Floats], Floats],
    ) -> Floats:
        for nested, roles in levels:
            if (inside := nested[leaves]).all():
                vectors = turn(roles[leaves], vectors)
            elif inside.any():
                vectors[inside] = turn(roles[leaves[inside]], vectors[inside])
        return vectors

    def _table(self, entries: Entries, ids: Indices) -> tuple[Floats, Indices]:
        """Only the entries that are used are embedded."""
        if (book := entries.book).is_embedded:
            return super()._table(entries, ids)
        used = distinct(ids[ids != ABSENT])
        vectors = book.vectors(used) if len(used) else np.zeros((1, self.width), np.float32)
        return vectors if book.is_unit else unit(vectors), used.searchsorted(ids)

    def pack(self, ids: Indices, weights: Floats | None = None) -> Floats:
        """(q, f) entries -> (q, d), with the type's own weights unless given others."""
        return self.superpose(ids, (self.weights if weights is None else weights) * (ids != ABSENT))
