"""Concepts, their hypervectors, and the texts that teach them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sutra_runtime.algebra.roles import mask
from sutra_runtime.core import hashing
from sutra_runtime.core.arrays import Floats, blocks
from sutra_runtime.substrate.space import RandomSpace, Space

WIDTH = 4096
# The paper's threshold: chance gives cosines of about ±0.016 at this width.
DETECTED = 0.1


def concept(text: str) -> str:
    return " ".join(text.lower().split())


class ConceptSpace(RandomSpace):
    """The bipolar space that all probes share. Saved probes depend on these bits."""

    def __init__(self) -> None:
        super().__init__("the probe's space", True, WIDTH)

    def _embed(self, texts: Sequence[str]) -> Floats:
        return hashing.signs("concept", [concept(text) for text in texts], WIDTH)


class Term(NamedTuple):
    """One thing that a text holds: a concept, or one bound to a key."""

    slot: str  # terms of one slot are alternatives, as the cells of a column are
    key: str  # empty if there is none
    value: str


class Example(NamedTuple):
    text: str
    terms: tuple[Term, ...]
    domain: str = ""


def concepts_of(examples: Sequence[Example]) -> list[str]:
    terms = {term for example in examples for term in example.terms}
    return sorted({name for _, *names in terms for name in names if name})


def term_vectors(terms: Sequence[Term], space: Space) -> Floats:
    """Each term's value, bound to its key by sign-flip. The empty value has no vector."""
    vectors = np.zeros((len(terms), space.width), np.float32)
    if filled := [i for i, term in enumerate(terms) if term.value]:
        vectors[filled] = space.embed([terms[i].value for i in filled])
    if keyed := [i for i, term in enumerate(terms) if term.key]:
        vectors[keyed] *= mask(space.embed([terms[i].key for i in keyed]))
    return vectors


def bundles(examples: Sequence[Example], space: Space) -> Floats:
    """What each example should be read as: the sum of its terms."""
    sums = np.zeros((len(examples), space.width), np.float32)
    pairs = [(row, term) for row, example in enumerate(examples) for term in example.terms]
    for block in blocks(len(pairs), 4096):
        rows, terms = zip(*pairs[block], strict=True)
        for row, vector in zip(rows, term_vectors(terms, space), strict=True):
            sums[row] += vector
    return sums


CONCEPTS = ConceptSpace()
