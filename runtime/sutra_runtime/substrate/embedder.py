"""What a space needs of whatever turns its texts into vectors."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from enum import IntEnum
from pathlib import Path

from sutra_runtime.core.arrays import Floats
from sutra_runtime.substrate.identity import Identity


class Legibility(IntEnum):
    """How much of a text the tokenizer has tokens for."""

    ALL = 0
    PART = 1
    NONE = 2


Encoded = tuple[Floats, list[Legibility]]


class Embedder(ABC):
    """Making one loads nothing and contacts no one. The space above it centres and caches."""

    stated_width: int | None = None

    @abstractmethod
    def version(self) -> tuple[str, str]:
        """The model's name and revision, as an `Identity` has them."""

    @property
    @abstractmethod
    def folder(self) -> Path:
        """Where this very model's vectors are cached."""

    @abstractmethod
    def encode(self, texts: Sequence[str]) -> Encoded:
        """A row for each text, with none of the text left out."""

    def pinned(self, wanted: Identity) -> tuple[str, str]:
        """Its version, after choosing the wanted one if it can."""
        return self.version()

    def window(self) -> int | None:
        """How many tokens the model reads at once, if that is known."""
        return None

    def as_published(self, texts: Sequence[str]) -> Floats:
        """What the model gives to those who use it without Sutra."""
        return self.encode(texts)[0]
