"""From examples and the model's states to the map that a probe reads with."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sutra_runtime.core.arrays import Flags, Floats, blocks, unit
from sutra_runtime.probe import encoders, mlp, novelty
from sutra_runtime.probe.analogies import QUERY
from sutra_runtime.probe.concepts import ConceptSpace, Example, bundles
from sutra_runtime.substrate.space import Space

WORDS = "words"


class Method(NamedTuple):
    encoder: str = "closed-form"  # or `mlp`, or `WORDS` for a probe taught from plain text
    width: int = 1024  # these two are the MLP's
    epochs: int = 60


class Map(NamedTuple):
    """From states to unit vectors."""

    mean: Floats
    scale: Floats
    encoder: encoders.Encoder
    space: Space
    usual: novelty.Subspace | None = None

    def arrays(self) -> encoders.Arrays:
        usual = (
            {f"usual.{name}": a for name, a in self.usual._asdict().items()} if self.usual else {}
        )
        return {"mean": self.mean, "scale": self.scale, **self.encoder.arrays, **usual}

    def is_familiar(self, states: Floats) -> Flags:
        if not self.usual:
            return np.ones(len(states), bool)
        return self.usual.holds((states - self.mean) * self.scale)

    def __call__(self, states: Floats) -> Floats:
        vectors = np.empty((len(states), self.space.width), np.float32)
        for block in blocks(len(states), 1024):
            standard = (states[block] - self.mean) * self.scale
            vectors[block] = unit(
                mlp.apply(self.encoder.arrays, standard)
                if self.encoder.kind == "mlp"
                else encoders.apply(self.encoder, standard, self.space)
            )
        return vectors


def answers_only(examples: Sequence[Example]) -> list[Example]:
    """In a substrate an analogy is read as its answer alone, which needs no key to be known."""
    return [
        e._replace(terms=tuple(term._replace(key="") for term in e.terms if term.slot == QUERY))
        for e in examples
    ]


def fit(states: Floats, examples: Sequence[Example], space: Space, method: Method) -> Map:
    mean, spread = states.mean(axis=0), states.std(axis=0)
    scale = np.reciprocal(spread.clip(max(1e-3 * float(spread.mean()), 1e-6)))
    standard = states - mean
    standard *= scale
    if method.encoder == "mlp":
        assert isinstance(space, ConceptSpace)
        encoder = mlp.fit(standard, bundles(examples, space), method.width, method.epochs)
    else:
        encoder = encoders.fit(standard, examples, space)
    return Map(mean, scale, encoder, space)


def with_usual(map: Map, states: Floats, examples: Sequence[Example]) -> Map:
    texts = [example.text for example in examples]
    return map._replace(usual=novelty.subspace((states - map.mean) * map.scale, texts))
