"""Probes: reading a language model's state."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from sutra.core.types import INT, MATCH, PROBE, STRING, VECTOR, Type, list_of
from sutra.ir.operations import Param, Topic
from sutra_runtime.core.arrays import Floats
from sutra_runtime.memory.matches import Matches, unjudged
from sutra_runtime.probe.extraction import extract

if TYPE_CHECKING:
    from sutra_runtime.probe.probe import Probe

builtin = Topic("Probes")

_TEXT: dict[str, Type | Param] = {"probe": PROBE, "text": Param(STRING, each=True)}


@builtin(".read()", _TEXT, VECTOR, batched=True, slow=True)
def read(probe: Probe, text: list[str]) -> Floats:
    """The model's state after the text, as a vector of length 1 in the probe's space."""
    return probe.read(text)


@builtin(".concepts()", _TEXT, list_of(MATCH), batched=True, slow=True)
def concepts(probe: Probe, text: list[str]) -> list[tuple[Matches, ...]]:
    """The concepts in that state, best first, as they are or bound to a key."""
    found = (extraction.scores() for extraction in extract(probe, text, probe.read(text)))
    columns = ((np.array([*each], np.intp), np.array([*each.values()], "f4")) for each in found)
    return [tuple(unjudged(probe.entries, ids, scores).split()) for ids, scores in columns]


@builtin(".lens()", _TEXT, list_of(STRING), batched=True, slow=True)
def lens(probe: Probe, text: list[str]) -> list[tuple[str, ...]]:
    """The logit lens: the likeliest next token at each of the probe's layers."""
    return list(map(tuple, probe.states.lens(text)))


@builtin(".generate()", {**_TEXT, "tokens": Param(INT, 20)}, STRING, batched=True, slow=True)
def generate(probe: Probe, text: list[str], tokens: int) -> list[str]:
    """What the model writes next, taking the likeliest token each time."""
    return probe.states.generate(text, tokens)
