"""What a decoder knows of the vectors that it reads."""

from abc import ABC, abstractmethod

import numpy as np

from sutra_runtime.core.arrays import Flags, Floats, Indices, blocks
from sutra_runtime.core.concurrency import cached_property
from sutra_runtime.memory.codebook import Entries
from sutra_runtime.search.compiled import sum_rows
from sutra_runtime.search.planner import Need, Plan, plan

ABSENT = -1

_PAIRS_A_BLOCK = 512


class Layout(ABC):
    """Vectors that are `Σ w_f T_f(c_f)` over some leaves.

    `c_f` is the unit vector of one of the leaf's entries, `w_f` a weight, and `T_f` a binding that
    keeps lengths. An entry is known by its position among the leaf's, or is `ABSENT`.
    """

    size: int
    width: int

    @property
    @abstractmethod
    def sources(self) -> list[tuple[Entries, Indices]]:
        """Each set of entries, none of them empty, and the leaves that it fills."""

    @property
    @abstractmethod
    def signs(self) -> Floats | None:
        """Each leaf's mask (f, d), if every `T_f` only flips signs."""

    @abstractmethod
    def bind(self, leaves: Indices, fillers: Floats) -> Floats:
        """`T_f` for each pair: (p or 1,), (p, d) -> (p, d). This may overwrite `fillers`."""

    @abstractmethod
    def unbind(self, leaves: Indices, vectors: Floats) -> Floats:
        """The inverse of `bind`. This may overwrite `vectors`."""

    @cached_property
    def choices(self) -> Indices:
        """How many entries each leaf can hold."""
        counts = np.zeros(self.size, np.intp)
        for entries, leaves in self.sources:
            counts[leaves] = len(entries.ids)
        return counts

    @cached_property
    def filled(self) -> list[tuple[Entries, Flags]]:
        """As `sources`, with a flag for each leaf."""
        return [(e, np.bincount(leaves, minlength=self.size) > 0) for e, leaves in self.sources]

    def _table(self, entries: Entries, ids: Indices) -> tuple[Floats, Indices]:
        """Unit vectors, and where among them these entries are."""
        return entries.collection.units, ids

    @cached_property
    def is_uniform(self) -> bool:
        """Whether one source fills every leaf."""
        return len(self.sources) == 1 and bool(self.choices.all())

    def plans(self, rows: int, need: Need) -> list[Plan]:
        """How to search each source for so many vectors' leaves."""
        return [plan(where.collection, rows * len(leaves), need) for where, leaves in self.sources]

    def unbind_each(self, vectors: Floats) -> Floats:
        """Every vector under each leaf in turn: (q, d) -> (q, f, d)."""
        if (signs := self.signs) is not None:
            return vectors[:, None] * signs
        leaves = np.tile(np.arange(self.size), len(vectors))
        return self.unbind(leaves, vectors.repeat(self.size, 0)).reshape(-1, self.size, self.width)

    def fillers(self, leaves: Indices, ids: Indices) -> Floats:
        """The unit vector of each pair's entry, or zeros where it is absent: (p, d)."""
        vectors = np.zeros((len(ids), self.width), np.float32)
        for entries, filled in self.filled:
            if (chosen := filled[leaves] & (ids != ABSENT)).any():
                table, rows = self._table(entries, ids[chosen])
                vectors[chosen] = table.take(rows, axis=0)
        return vectors

    def superpose(self, ids: Indices, weights: Floats) -> Floats:
        """Entries (q, f) and their weights, which must be 0 where they are absent -> (q, d)."""
        if (signs := self.signs) is not None and self.is_uniform:
            return sum_rows(*self._table(self.sources[0][0], ids), weights, signs)
        vectors = np.zeros((len(ids), self.width), np.float32)
        for entries, leaves in self.sources:
            table, rows = self._table(entries, ids[:, leaves])
            if signs is not None:
                vectors += sum_rows(table, rows, weights[:, leaves], signs[leaves])
                continue
            for some in blocks(len(ids), max(1, _PAIRS_A_BLOCK // len(leaves))):
                own = weights[some][:, leaves]
                fillers = sum_rows(table, rows[some].reshape(-1, 1), own.reshape(-1, 1))
                bound = self.bind(np.tile(leaves, len(own)), fillers)
                vectors[some] += bound.reshape(*own.shape, -1).sum(axis=1)
        return vectors
