"""The space that a user's own vectors form."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sutra_runtime.core import cache
from sutra_runtime.core.arrays import Floats, unit
from sutra_runtime.core.concurrency import cached_property
from sutra_runtime.faults import Fault, SetupFault, quote
from sutra_runtime.substrate import names
from sutra_runtime.substrate.identity import Identity, are_alike, sketch, width_of
from sutra_runtime.substrate.space import Space

_TYPICAL = 256


class ExternalSpace(Space):
    """The space of some vectors whose model is unknown, so that no text can be embedded in it."""

    has_meanings = False

    def __init__(self, name: str, vectors: Floats, labels: Sequence[str] = ()) -> None:
        super().__init__(name, raw=True, stated_width=vectors.shape[1])
        self._vectors, self._labels = vectors, labels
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

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {label: row for row, label in enumerate(self._labels)}

    def identity(self) -> Identity:
        """It holds the sketch of the first vector, with its label."""
        revision = f"{sketch(self._vectors[0])} {json.dumps(self._labels[0])}"
        return Identity(f"{names.VECTORS}{Path(self.name).name}", revision, raw=True)

    def insist(self, wanted: Identity, owner: str) -> None:
        """The file may have grown, moved or been put in another order."""
        own = self.identity()
        if wanted.model.startswith(names.VECTORS):
            row = self._rows.get(json.loads(wanted.revision.split(" ", 2)[2]))
            if row is not None and are_alike(sketch(self._vectors[row]), wanted.revision):
                return
            if row is None and (own.model, self.width) == (wanted.model, width_of(wanted.revision)):
                return
        title = f"{owner} was made with {wanted.model}, and {self.name} has other vectors"
        raise SetupFault("mixed-spaces", title, "declare those that it was made with")

    def of_names(self, labels: Sequence[str]) -> Floats:
        if lacking := [label for label in labels if label not in self._rows]:
            title = f"{quote(lacking[0])} has no vector in {self.name}, and cannot be embedded"
            raise Fault("mixed-spaces", title, "a codebook's `add` takes a vector after the label")
        return self._vectors[[self._rows[label] for label in labels]]

    def refusal(self) -> Fault:
        title = f"a text's vector cannot be used beside those of {self.name}, a space of their own"
        return Fault(
            "mixed-spaces",
            title,
            "if Sutra embedded them, name the substrate as `space` in that file",
        )

    def _embed(self, texts: Sequence[str]) -> Floats:
        raise self.refusal()


class KnownSpace(ExternalSpace):
    """Such a space as a store or an export names it, without the vectors themselves."""

    def __init__(self, identity: Identity) -> None:
        super().__init__(identity.model, np.ones((1, width_of(identity.revision)), np.float32))
        self._identity = identity

    def identity(self) -> Identity:
        return self._identity

    def insist(self, wanted: Identity, owner: str) -> None:
        Space.insist(self, wanted, owner)
