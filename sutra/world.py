"""What a program's builtins share: its space, its binding scheme and its literal texts."""

from functools import cached_property, lru_cache

import numpy as np

from sutra_runtime.algebra.binding import Binding
from sutra_runtime.arrays import Floats
from sutra_runtime.memory.codebook import Codebook, Entries, VectorList
from sutra_runtime.substrate.space import Space

_RECENT_COMPONENTS = 1 << 22


class World:
    def __init__(self, space: Space, binding: Binding) -> None:
        self.space = space
        self.binding = binding
        self.literal_texts: dict[str, None] = {}
        self._recent: dict[str, Floats] = {}
        self.codebook_of = lru_cache(maxsize=64)(
            lambda texts: Codebook("the list", texts, self.space)
        )

    def embed(self, texts: list[str]) -> Floats:
        recent = self._recent
        if all(map(recent.__contains__, texts)):
            return (
                recent[texts[0]] if len(texts) == 1 else np.concatenate([recent[t] for t in texts])
            )
        vectors = self.space.embed(texts)
        if len(self._recent) * vectors.shape[1] > _RECENT_COMPONENTS:
            self._recent = {}
        self._recent.update(zip(texts, vectors[:, None], strict=True))
        return vectors

    @cached_property
    def literals(self) -> Entries:
        """The texts that the program embeds as literals."""
        texts = list(self.literal_texts)
        return VectorList("the program's texts", self.space.embed(texts), self.space, texts).entries
