"""Codebooks of vectors that a user brings, and the space that such vectors form."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from sutra_runtime.core import cache
from sutra_runtime.core.arrays import Floats, Indices, unit
from sutra_runtime.core.concurrency import cached_property
from sutra_runtime.faults import Fault
from sutra_runtime.memory.codebook import Codebook
from sutra_runtime.substrate.space import Space

_TYPICAL = 256


class ExternalSpace(Space):
    """The space of some vectors whose model is unknown, so that no text can be embedded in it."""

    def __init__(self, name: str, vectors: Floats) -> None:
        super().__init__(name, raw=True, stated_width=vectors.shape[1])
        self._sample = unit(vectors[:: max(1, len(vectors) // _TYPICAL)])

    @property
    def width(self) -> int:
        return int(self._sample.shape[1])

    @cached_property
    def folder(self) -> Path:
        return cache.folder("given-vectors", hashlib.sha256(self._sample.data).hexdigest())

    @property
    def typical(self) -> Floats | None:
        """A few entries would make any blend of them look like some other text."""
        return self._sample if len(self._sample) >= _TYPICAL else None

    def as_raw(self) -> Space:
        return self

    def refusal(self) -> Fault:
        title = f"a text's vector cannot be used beside those of {self.name}, a space of their own"
        return Fault(
            "mixed-spaces",
            title,
            "if Sutra embedded them, name the substrate as `space` in that file",
        )

    def _embed(self, texts: Sequence[str]) -> Floats:
        raise self.refusal()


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
