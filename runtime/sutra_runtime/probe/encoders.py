"""The closed-form encoders, from standardised states to vectors. Axes: n texts, d components."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sutra_runtime.algebra.fitting import discriminant, ridge
from sutra_runtime.algebra.vectors import softmax
from sutra_runtime.core.arrays import Floats, Indices
from sutra_runtime.probe.concepts import ConceptSpace, Example, Term, bundles, term_vectors
from sutra_runtime.substrate.space import Space

Arrays = dict[str, Any]

# A term fainter than this is under the noise of any other.
_FAINT = 0.02
_DOUBT = 1e-3


class Encoder(NamedTuple):
    kind: str  # discriminant, ridge or mlp
    arrays: Arrays
    terms: Sequence[Term] = ()  # a discriminant's classes, slot by slot


def fit(states: Floats, examples: Sequence[Example], space: Space) -> Encoder:
    """A discriminant if each slot holds one known term at a time, and otherwise a regression."""
    if not isinstance(space, ConceptSpace):
        return _regression(states, _sharpened(bundles(examples, space)))
    filled = [{term.slot: term for term in example.terms} for example in examples]
    if any(len(slots) < len(e.terms) for slots, e in zip(filled, examples, strict=True)):
        return _regression(states, bundles(examples, space))
    terms: list[Term] = []
    parts = []
    for slot in sorted({slot for slots in filled for slot in slots}):
        held = [slots.get(slot, Term(slot, "", "")) for slots in filled]
        numbers = {term: i for i, term in enumerate(sorted(set(held)))}
        parts.append(_classifier(states, np.array([numbers[term] for term in held])))
        terms += numbers
    weights, bias = (np.concatenate(part, axis=-1) for part in zip(*parts, strict=True))
    return Encoder("discriminant", {"weights": weights.astype(np.float16), "bias": bias}, terms)


def _regression(states: Floats, targets: Floats) -> Encoder:
    weights, bias = ridge(states, targets)
    return Encoder("ridge", {"weights": weights, "bias": bias})


def _sharpened(targets: Floats) -> Floats:
    """Play down what most targets share, which would draw every reading to the same few words."""
    power, directions = np.linalg.eigh(targets.T @ targets)
    gains = (power.clip(0) / max(power.mean(), 1e-30) + 0.3) ** -0.5
    sharpened: Floats = targets @ ((directions * gains) @ directions.T)
    return sharpened


def _classifier(states: Floats, classes: Indices) -> tuple[Floats, Floats]:
    """Logits, cooled to be honest odds on examples that a first fit did not see."""
    spare = np.random.default_rng(0).random(len(classes)) < min(0.2, 2000 / len(classes))
    spare[np.unique(classes, return_index=True)[1]] = False
    temperature = 1.0
    if spare.any():
        weights, bias = discriminant(states[~spare], classes[~spare])
        logits, right = states[spare] @ weights + bias, (np.arange(spare.sum()), classes[spare])
        temperature = max(
            (2 ** (step / 2) for step in range(24)),
            key=lambda t: float(np.log(softmax(logits / t)[right] + _DOUBT / len(bias)).mean()),
        )
    weights, bias = discriminant(states, classes)
    return weights / temperature, bias / temperature


def apply(encoder: Encoder, states: Floats, space: Space) -> Floats:
    outputs: Floats = states @ encoder.arrays["weights"] + encoder.arrays["bias"]
    if encoder.kind == "ridge":
        return outputs
    terms = encoder.terms
    cuts = [i for i in range(1, len(terms)) if terms[i].slot != terms[i - 1].slot]
    # Each term's share of the power is its probability.
    sizes = np.sqrt(np.hstack([softmax(slot) for slot in np.split(outputs, cuts, axis=1)]))
    sizes[sizes < _FAINT] = 0
    heard = np.flatnonzero(sizes.any(axis=0))
    vectors: Floats = sizes[:, heard] @ term_vectors([terms[i] for i in heard.tolist()], space)
    return vectors
