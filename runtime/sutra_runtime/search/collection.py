"""The vectors that a search runs over."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sutra_runtime.algebra.vectors import magnitude, normalize
from sutra_runtime.core.arrays import Floats, Indices
from sutra_runtime.core.concurrency import cached_property
from sutra_runtime.search.compiled import gathered_dots


class Collection:
    """Vectors (n, d), known by their positions, and read only when a search needs them.

    A file, a list and a store differ only in `read`, and in the indexes that they offer.
    """

    def __init__(
        self,
        count: int,
        width: int,
        read: Callable[[], Floats],
        *,
        are_unit: bool = False,
        device: Any = None,
        index: Callable[[Collection], Any] | None = None,
    ) -> None:
        """`device` is torch's, if searches are to run there. `index` opens an approximate one."""
        self.count, self.width = count, width
        self.are_unit = are_unit
        self.device = device
        self.effort = 0  # the searching so far, by which the planner tells what is worth building
        self.plans: dict[object, Any] = {}  # the planner's choices that will not change again
        self._read, self._open_index = read, index
        self._built: dict[object, Any] = {}

    @classmethod
    def of(cls, vectors: Floats, device: Any = None) -> Collection:
        return cls(len(vectors), vectors.shape[1], lambda: vectors, device=device)

    @cached_property
    def vectors(self) -> Floats:
        return np.ascontiguousarray(self._read())

    @cached_property
    def units(self) -> Floats:
        return self.vectors if self.are_unit else normalize(self.vectors)

    @cached_property
    def lengths(self) -> Floats:
        return np.ones(self.count, np.float32) if self.are_unit else magnitude(self.vectors)

    def take(self, positions: Indices) -> Floats:
        """Some of `vectors`."""
        return self.vectors.take(positions, axis=0)

    def take_units(self, positions: Indices) -> Floats:
        return self.units.take(positions, axis=0)

    def take_lengths(self, positions: Indices) -> Floats:
        return self.lengths.take(positions)

    def cosines(self, units: Floats, positions: Indices) -> Floats:
        """The exact cosine of each unit vector (q, d) with each of its entries (q, m)."""
        return gathered_dots(units, self.units, positions)

    def built[T](self, build: Callable[[Collection], T]) -> T:
        """`build(self)`, which is kept."""
        if (found := self._built.get(build)) is None:
            found = self._built[build] = build(self)
        return found

    def index(self) -> Any:
        """A searcher that is fast but may miss an entry, if there is one."""
        return self.built(self._open_index) if self._open_index else None

    def remote(self) -> list[Any]:
        """Searchers that spare this process the reading of every vector, best first."""
        return []
