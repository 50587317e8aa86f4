"""Swapping one word for another inside the model, to see whether what is read is used."""

import numpy as np

from sutra_runtime.core import hashing
from sutra_runtime.core.arrays import Floats, lengths
from sutra_runtime.faults import Fault
from sutra_runtime.probe.model import LanguageModel
from sutra_runtime.probe.tokens import At


def steer(
    model: LanguageModel, text: str, at: At, to: str, layer: int, tokens: int, control: bool
) -> str:
    """Activation patching: the word's states become those that the new word has in its place.

    The `control` moves them just as far, in a random direction.
    """
    (split,) = model.split([text], tokens)
    own, to = split.at(at), to.strip()
    stop = split.spans[own[-1], 1]
    word = text[split.spans[own[0], 0] : stop].lstrip()
    if not word.strip() or not to:
        raise Fault("empty-text", "`at` and `to` must each be a word")
    start = stop - len(word)
    (swapped,) = model.split([text[:start] + to], tokens + len(split.places) - own.stop)
    ((_, states),) = model.every_token([swapped], [layer])
    theirs = np.array(swapped.covering(start, len(swapped.text)))
    new: Floats = states[np.pad(theirs, (max(len(own) - len(theirs), 0), 0), "edge"), 0]

    def patch(old: Floats) -> Floats:
        if not control:
            return new
        direction = hashing.directions("steer", [f"{word} {to}"], old.shape[1])
        moved: Floats = old + lengths(new - old)[:, None] * direction
        return moved

    # A longer word needs more places, so the old one's first token is repeated.
    first = int(split.places[own.start])
    ids = split.ids[:first] + [split.ids[first]] * (len(new) - len(own)) + split.ids[first:]
    return model.patched(ids, slice(first, first + len(new)), patch, layer, tokens)
