"""What a probe reads at every layer and token of a text, with the logit lens beside it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from sutra_runtime.faults import Fault
from sutra_runtime.memory.codebook import Codebook, Entries
from sutra_runtime.probe import words
from sutra_runtime.probe.tokens import plain_words
from sutra_runtime.search.planner import search
from sutra_runtime.search.query import Query

if TYPE_CHECKING:
    from sutra_runtime.probe.probe import Probe

_MOST_TOKENS = 512
FAINT = 0.2  # a cosine under which no word is named

Grid = list[list[tuple[str, float]]]
"""For each layer and token, the nearest word and its cosine."""


@dataclass(frozen=True)
class LayerMap:
    model: str
    tokens: list[str]
    layers: list[int]
    here: Grid
    next: Grid
    lens: list[list[str]]

    def plain(self) -> dict[str, object]:
        return dict(vars(self))


def layer_map(probe: Probe, text: str, among: Entries | None = None) -> LayerMap:
    """By default the words are those that the probe was taught, and the text's own."""
    maps, layers, model = probe.word_maps, list(probe.card.ingestion.layers), probe.states.model
    (tokens,) = model.split([text])
    if len(tokens.places) > _MOST_TOKENS:
        title = f"a map shows at most {_MOST_TOKENS} tokens, and this has {len(tokens.places):,}"
        raise Fault("too-large", title)
    ((_, states),) = model.every_token([tokens], layers)
    lens = model.lens(states.transpose(1, 0, 2).copy())
    if among is None:
        known = [*probe.labels, *plain_words(text), *".,"]
        words.embedded(known, probe.space)  # so that no odd word of the training text is warned of
        among = Codebook("the words", known, probe.space).entries
    features = words.features(words.scaled(states), tokens.so_far())

    def nearest(layer: int, is_next: bool) -> list[tuple[str, float]]:
        best, cosines = search(
            among.collection, Query(maps.read(features[:, layer], layer, is_next), 1)
        )
        names = among.book.names(among.ids[best[:, 0]])
        return [(n * (c >= FAINT), c) for n, c in zip(names, cosines[:, 0].tolist(), strict=True)]

    here, ahead = ([nearest(i, is_next) for i in range(len(layers))] for is_next in (False, True))
    return LayerMap(probe.card.model, tokens.texts(), layers, here, ahead, lens)
