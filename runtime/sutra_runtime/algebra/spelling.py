"""A text's spelling: the bundle of its character trigrams. Saved vectors depend on this."""

from collections.abc import Sequence

import numpy as np

from sutra_runtime.core import hashing
from sutra_runtime.core.arrays import Floats, blocks, unit

# Trigrams count mostly without their case, and a little with it, to part `Ray` from `ray`.
_AS_WRITTEN = 0.35


def _trigrams(text: str) -> list[str]:
    padded = f"  {' '.join(text.split())} "
    return [padded[i : i + 3] for i in range(len(padded) - 2)]


def spelling(texts: Sequence[str], width: int) -> Floats:
    """One unit row for each text: (n, d)."""
    vectors = np.zeros((len(texts), width), np.float32)
    for block in blocks(len(texts), 16_384):
        vectors[block] += _bundles("trigram", [text.casefold() for text in texts[block]], width)
        vectors[block] += _AS_WRITTEN * _bundles("written trigram", texts[block], width)
    return unit(vectors)


def _bundles(purpose: str, texts: Sequence[str], width: int) -> Floats:
    numbers: dict[str, int] = {}
    grams = [[numbers.setdefault(gram, len(numbers)) for gram in _trigrams(text)] for text in texts]
    signs = hashing.signs(purpose, list(numbers), width)
    return np.stack([signs.take(list(set(own)), axis=0).sum(axis=0) for own in grams])
