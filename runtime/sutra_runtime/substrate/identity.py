"""Naming a space so that it is known again on any machine."""

from base64 import b85decode, b85encode
from typing import NamedTuple

import numpy as np

from sutra_runtime.core import hashing
from sutra_runtime.core.arrays import Floats, unit
from sutra_runtime.substrate import names

_MARK, _PROJECTIONS, _STEPS = "~", 64, 32
# A server's answers for one text differ by about 0.01, and two versions of a model by over 0.1.
_SAME_MODEL = 0.05


def sketch(vector: Floats) -> str:
    """A short text that stands for a vector's direction, and for its width."""
    axes = hashing.signs("sketch", [str(i) for i in range(_PROJECTIONS)], len(vector))
    steps = np.rint(_STEPS * axes @ unit(vector[None])[0]).clip(-127, 127).astype(np.int8)
    return f"{_MARK}{len(vector)} {b85encode(steps.tobytes()).decode()}"


def are_alike(one: str, other: str) -> bool:
    """Whether both are sketches, of vectors that differ only by a server's noise."""
    try:
        (width, a), (theirs, b) = (text.split(" ")[:2] for text in (one, other))
        ours, others = (np.frombuffer(b85decode(text), np.int8) / _STEPS for text in (a, b))
        return width == theirs and bool(np.mean((ours - others) ** 2) < _SAME_MODEL**2)
    except ValueError:
        return False


def width_of(sketched: str) -> int:
    return int(sketched.removeprefix(_MARK).partition(" ")[0])


class Identity(NamedTuple):
    """Where a model's weights cannot be seen, its revision is the sketch of one of its vectors."""

    model: str
    revision: str
    raw: bool

    def is_same(self, other: Identity) -> bool:
        """A revision names its weights wherever they are, as in a folder that has moved."""
        if self.revision.startswith(_MARK):
            return self.has_name_of(other) and are_alike(self.revision, other.revision)
        return self == other or (self.has_weights_of(other) and self.prefix == other.prefix)

    def has_name_of(self, other: Identity) -> bool:
        return (self.model, self.raw) == (other.model, other.raw)

    def has_weights_of(self, other: Identity) -> bool:
        return self.revision[:1] not in ("", _MARK) and self[1:] == other[1:]

    @property
    def prefix(self) -> str:
        return names.prefix(self.model)

    def __str__(self) -> str:
        revision = "" if self.revision[:1] in ("", _MARK) else f" at {self.revision[:12]}"
        return f"{self.model}{revision}{' (raw)' * self.raw}"
