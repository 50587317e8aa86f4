"""Random trials of binding, bundling and reading back, many at a time.

Axes: t trials, k fields, d width.
"""

from typing import NamedTuple

import numpy as np

from sutra_runtime.algebra.binding import SCHEMES, Key
from sutra_runtime.algebra.vectors import bundle, sign, similarity
from sutra_runtime.core.arrays import Flags, Floats, Indices, unit
from sutra_runtime.memory.codebook import Book
from sutra_runtime.memory.snap import snap
from sutra_runtime.search.planner import search
from sutra_runtime.search.query import Query


class Reads(NamedTuple):
    """What came of reading fields, each (t, k)."""

    cosine: Floats  # with the true filler
    nearest_right: Flags
    snap_right: Flags
    snap_wrong: Flags


class Trials:
    """On one book, with ±1 roles like declared ones, or Gaussian roles as in the paper."""

    def __init__(self, book: Book, scheme: str = "sign-flip", gaussian: bool = False) -> None:
        self.book = book
        self.binding = SCHEMES[scheme]
        self.random = np.random.default_rng(0)
        # The paper's sign-flip is `x * sign(role)`.
        self._signs_only = not gaussian or scheme == "sign-flip"

    def keys(self, count: int, fields: int) -> list[Key]:
        """Fresh roles for each trial."""
        roles = self.random.standard_normal((fields, count, self.book.space.width), np.float32)
        return [self.binding.key(sign(role) if self._signs_only else role) for role in roles]

    def draw(self, count: int, fields: int, among: Indices | None = None) -> Indices:
        """Fillers (t, k), all different within a trial if there are enough."""
        among = self.book.entries.ids if among is None else among
        again = fields > len(among)
        return np.stack([self.random.choice(among, fields, replace=again) for _ in range(count)])

    def pack(self, keys: list[Key], fillers: list[Floats]) -> Floats:
        return bundle([self.binding.bind(*pair) for pair in zip(keys, fillers, strict=True)])

    def vectors(self, ids: Indices) -> list[Floats]:
        return [self.book.vectors(column) for column in ids.T]

    def nearest(self, queries: Floats) -> Indices:
        return search(self.book.entries.collection, Query(unit(queries), 1)).entries[:, 0]

    def snapped(self, queries: Floats) -> Indices:
        """The entries, with -1 where none is found."""
        entry, _, _, verdict = snap(queries, self.book.entries).home.findings
        return np.where(verdict == 0, entry, -1)

    def score(self, queries: Floats, ids: Indices) -> Reads:
        """Queries (t * k, d), trial by trial, against their true fillers (t, k)."""
        truth, snapped = ids.ravel(), self.snapped(queries)
        return Reads(
            similarity(queries, self.book.vectors(truth)).reshape(ids.shape),
            (self.nearest(queries) == truth).reshape(ids.shape),
            (snapped == truth).reshape(ids.shape),
            ((snapped != truth) & (snapped >= 0)).reshape(ids.shape),
        )

    def bundles(self, count: int, fields: int, among: Indices | None = None) -> Reads:
        """Pack `fields` fillers into one vector, and read every one back."""
        keys, ids = self.keys(count, fields), self.draw(count, fields, among)
        packed = self.pack(keys, self.vectors(ids))
        queries = np.stack([self.binding.unbind(key, packed) for key in keys], axis=1)
        return self.score(queries.reshape(ids.size, -1), ids)

    def chain(self, count: int, steps: int, clean_up: str | None) -> Flags:
        """Carry a filler through three-role structures: whether it is right after each, (t, steps).

        Between steps it is replaced by what `snapped` or `nearest` gives, or left as it is.
        """
        truth = self.draw(count, 1)[:, 0]
        carried, right = self.book.vectors(truth), [np.ones(count, dtype=bool)]
        for _ in range(steps):
            keys = self.keys(count, 3)
            packed = self.pack(keys, [carried, *self.vectors(self.draw(count, 2))])
            carried = self.binding.unbind(keys[0], packed)
            read = self.snapped(carried) if clean_up == "snap" else self.nearest(carried)
            right.append(right[-1] & (read == truth))
            carried = self.book.vectors(read) if clean_up else carried
        return np.stack(right[1:], axis=1)

    def composition(self, count: int, clean_up: str) -> Flags:
        """Move a filler from one structure into another. Whether each of three reads is right."""
        read = self.snapped if clean_up == "snap" else self.nearest
        agent, action, patient = self.keys(count, 3)
        ids = self.draw(count, 3)
        cat, sit, dog = self.vectors(ids)
        moved = read(self.binding.unbind(agent, self.pack([agent, action], [cat, sit])))
        second = self.pack([agent, patient], [dog, self.book.vectors(moved)])
        reads = moved, *(read(self.binding.unbind(key, second)) for key in (patient, agent))
        right: Flags = np.stack(reads, axis=1) == ids[:, [0, 0, 2]]
        return right
