"""What a program's builtins share: its space, its binding scheme and its literal texts."""

from functools import cached_property, lru_cache

from sutra_runtime.algebra.binding import Binding
from sutra_runtime.arrays import Floats
from sutra_runtime.memory.codebook import Codebook, Entries, VectorList
from sutra_runtime.substrate.space import Space


class World:
    def __init__(self, space: Space, binding: Binding) -> None:
        self.space = space
        self.binding = binding
        self.literal_texts: dict[str, None] = {}
        self._embed_one = lru_cache(maxsize=4096)(lambda text: self.space.embed([text]))
        self.codebook_of = lru_cache(maxsize=64)(
            lambda texts: Codebook("the list", texts, self.space)
        )

    def embed(self, texts: list[str]) -> Floats:
        return self._embed_one(texts[0]) if len(texts) == 1 else self.space.embed(texts)

    @cached_property
    def literals(self) -> Entries:
        """The texts that the program embeds as literals."""
        texts = list(self.literal_texts)
        return VectorList("the program's texts", self.space.embed(texts), self.space, texts).entries
