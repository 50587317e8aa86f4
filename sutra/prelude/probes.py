"""Probes: reading a language model's state."""

from typing import TYPE_CHECKING, Any

import numpy as np

from sutra.core.types import (
    BOOL,
    ENTRIES,
    INT,
    LAYER_MAP,
    MATCH,
    PROBE,
    STRING,
    VECTOR,
    Type,
    list_of,
)
from sutra.ir.operations import Param, Topic
from sutra_runtime.core.arrays import Floats
from sutra_runtime.memory.matches import Matches, unjudged

if TYPE_CHECKING:
    from sutra_runtime.memory.codebook import Entries
    from sutra_runtime.probe.probe import Probe

builtin = Topic("Probes")

_TEXT: dict[str, Type | Param] = {"probe": PROBE, "text": Param(STRING, each=True)}
_IMAGE = Param(STRING, None, each=True, named=True)
_LAYER = Param(INT, None, named=True)
_READING: dict[str, Any] = {
    "batched": True,
    "slow": True,
    "may_miss": "this text is unlike any that the probe was taught on",
}


def _columns(*columns: list[Any]) -> list[list[Any]]:
    count = max(map(len, columns))
    return [column * (count // len(column)) for column in columns]


@builtin(".read()", {**_TEXT, "image": _IMAGE}, VECTOR, **_READING)
def read(probe: Probe, text: list[str], image: list[str | None]) -> Floats:
    """The model's state after the text, as a vector of length 1 in the probe's space. `??` handles
    a text that is unlike any that the probe was taught on."""
    return probe.familiar(probe.with_images(*_columns(text, image)))


def read_word(probe: Probe, text: list[str], at: list[Any], layer: Any, next: bool) -> Floats:
    return probe.read_words(*_columns(text, at), layer=layer, is_next=next)


for _type, _doc in (
    (
        STRING,
        """With a probe taught from text: the word that ends at `at`, or with `next` the one that
        the model is about to say. By default it reads the last token, at the middle layer.""",
    ),
    (INT, "The same at a token's index. A negative one counts from the end."),
):
    _at = Param(_type, None, each=True, named=True)
    _where = {"at": _at, "layer": _LAYER, "next": Param(BOOL, False, named=True)}
    builtin(".read()", {**_TEXT, **_where}, VECTOR, _doc, **_READING)(read_word)


@builtin(".concepts()", {**_TEXT, "image": _IMAGE}, list_of(MATCH), batched=True, slow=True)
def concepts(probe: Probe, text: list[str], image: list[str | None]) -> list[tuple[Matches, ...]]:
    """The concepts in that state, best first, as they are or bound to a key. There are none for a
    text that is unlike any that the probe was taught on."""
    from sutra_runtime.probe.extraction import extract

    texts = probe.with_images(*_columns(text, image))
    found = (extraction.scores() for extraction in extract(probe, texts, probe.familiar(texts)))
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


for _type, _doc in (
    (
        STRING,
        """What it writes next, with the word `at` swapped for `to` inside that layer. The `control`
        moves the state as far in a random direction.""",
    ),
    (INT, "The same at a token's index."),
):
    builtin(
        ".steer()",
        {
            "probe": PROBE,
            "text": STRING,
            "at": _type,
            "to": STRING,
            "layer": _LAYER,
            "tokens": Param(INT, 20, named=True),
            "control": Param(BOOL, False, named=True),
        },
        STRING,
        _doc,
    )(lambda probe, *args: probe.steer(*args))


@builtin(".map()", {"probe": PROBE, "text": STRING, "words": Param(ENTRIES, None)}, LAYER_MAP)
def layer_map(probe: Probe, text: str, words: Entries | None) -> Any:
    """What is read at each layer and token. A notebook shows it as a coloured table."""
    from sutra_runtime.probe.layer_map import layer_map

    return layer_map(probe, text, words)
