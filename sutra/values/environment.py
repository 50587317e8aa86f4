"""What a program's builtins share: its space, binding scheme, backend and its literal texts."""

from functools import lru_cache

import numpy as np

from sutra_runtime.algebra.binding import Binding
from sutra_runtime.core.arrays import Floats
from sutra_runtime.core.backend import Backend
from sutra_runtime.core.concurrency import cached_property
from sutra_runtime.memory.codebook import Entries, TextList, VectorList
from sutra_runtime.substrate.space import MAX_TEXT, Space

_RECENT_COMPONENTS = 1 << 22


class Environment:
    def __init__(self, space: Space, binding: Binding, backend: Backend) -> None:
        self.space = space
        self.binding = binding
        self.backend = backend
        self.expected: dict[str, None] = {}
        self.literal_texts: dict[str, None] = {}
        self._recent: dict[str, Floats] = {}
        self.codebook_of = lru_cache(maxsize=64)(lambda texts: TextList(texts, self.space))

    def expect(self, text: str) -> None:
        """Embed this along with the other texts that are expected, once one of them is needed."""
        if text.strip() and len(text) <= MAX_TEXT:
            self.expected[text] = None

    def embed(self, texts: list[str]) -> Floats:
        recent = self._recent
        if all(map(recent.__contains__, texts)):
            return (
                recent[texts[0]] if len(texts) == 1 else np.concatenate([recent[t] for t in texts])
            )
        if len(texts) == 1 and texts[0] in self.expected:
            return self._expected[texts[0]]
        vectors = self.space.embed(texts)
        if len(recent) * vectors.shape[1] > _RECENT_COMPONENTS:
            self._recent = {}
        self._recent.update(zip(texts, vectors.copy()[:, None], strict=True))
        return vectors

    def embedded(self) -> dict[str, Floats]:
        """Texts whose vectors are at hand."""
        return {**vars(self).get("_expected", {}), **self._recent}

    def continued(self) -> Environment:
        """An environment for more of the program, which shares this one's model."""
        env = Environment(self.space, self.binding, self.backend)
        env.literal_texts, env._recent = dict(self.literal_texts), self.embedded()
        return env

    @cached_property
    def _expected(self) -> dict[str, Floats]:
        return dict(zip(self.expected, self.space.embed(list(self.expected))[:, None], strict=True))

    @cached_property
    def literals(self) -> Entries:
        """The texts that the program embeds as literals."""
        texts = list(self.literal_texts)
        return VectorList("the program's texts", self.space.embed(texts), self.space, texts).entries
