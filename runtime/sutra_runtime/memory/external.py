"""Codebooks of vectors that a user brings."""

import hashlib
from collections.abc import Sequence

from sutra_runtime.core.arrays import Floats, Indices
from sutra_runtime.core.concurrency import cached_property
from sutra_runtime.faults import Fault
from sutra_runtime.memory.codebook import Codebook
from sutra_runtime.substrate.space import Space


class ExternalCodebook(Codebook):
    """Its vectors are used as they are, with no offsets."""

    is_distinct = has_offsets = False

    def __init__(self, name: str, labels: Sequence[str], vectors: Floats, space: Space) -> None:
        super().__init__(name, labels, space)
        self.is_unit = False
        self._given = vectors

    def _compute(self, ids: Indices) -> Floats:
        if (width := self._given.shape[1]) != self.space.width:
            title = f"the vectors of {self.name} have {width} components, not {self.space.width}"
            raise Fault("mixed-spaces", title, f"they cannot be from {self.space.name}")
        return self._given[ids]

    @cached_property
    def _digest(self) -> str:
        return hashlib.sha256(self._given.data).hexdigest()

    def _texts(self, ids: Indices) -> list[str]:
        return ["", self._digest, *self.names(ids)]
