"""Swapping one concept for another inside the model, to see whether what is read is used."""

from functools import lru_cache

import numpy as np

from sutra_runtime.core import hashing
from sutra_runtime.core.arrays import Floats, lengths
from sutra_runtime.faults import Fault
from sutra_runtime.probe.model import LanguageModel
from sutra_runtime.probe.tokens import At

_NEUTRAL = "I was thinking about", "She wrote a few lines on", "They talked of", "The next topic is"


@lru_cache(256)
def _usual_states(model: LanguageModel, word: str, layer: int) -> Floats:
    """Those of its tokens (t, d), as a mean over sentences that say nothing about it."""
    texts = model.split([f"{start} {word}" for start in _NEUTRAL])
    own = [
        states[texts[i].covering(len(_NEUTRAL[i]) + 1, len(texts[i].text)), 0]
        for i, states in model.every_token(texts, [layer])
    ]
    shortest = min(map(len, own))
    mean: Floats = np.mean([states[-shortest:] for states in own], axis=0)
    return mean


def steer(
    model: LanguageModel, text: str, at: At, to: str, layer: int, tokens: int, control: bool
) -> str:
    """Each token of the word moves by the difference between its usual state and the new word's.

    The `control` moves it just as far, in a random direction.
    """
    (split,) = model.split([text], tokens)
    own = split.at(at)
    word = text[split.spans[own[0], 0] : split.spans[own[-1], 1]].strip()
    if not word or not to.strip():
        raise Fault("empty-text", "`at` and `to` must each be a word")
    old, new = (_usual_states(model, each, layer) for each in (word, to.strip()))
    moves = new[-1] - old[np.arange(-len(own), 0).clip(-len(old))]
    if control:
        moves = lengths(moves)[:, None] * hashing.directions(
            "steer", [f"{word} {to}"], len(new[-1])
        )
    return model.steered(split, own, moves, layer, tokens)
