"""Scoring a probe that was taught from plain text, layer by layer, on text that it has not seen."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sutra_runtime.core.arrays import Flags, Floats
from sutra_runtime.core.measurements import Cell, ResultTable, share
from sutra_runtime.probe import words
from sutra_runtime.probe.evaluation import Evaluation
from sutra_runtime.probe.model import LanguageModel
from sutra_runtime.probe.probe import Probe
from sutra_runtime.probe.tokens import Tokens, plain_words

_MOST_SCORED = 6000  # words


class _Hits(NamedTuple):
    """Each is (layers, trials)."""

    untaught: Flags
    next: Flags
    lens: Flags


def _scored(
    probe: Probe, model: LanguageModel, maps: words.WordMaps, taught: list[str], texts: list[Tokens]
) -> _Hits:
    layers, known = probe.card.ingestion.layers, {*taught, *words.blends(taught)}
    new, ahead, lens = {}, [], []
    for number, states in model.every_token(texts, [*layers, model.depth]):
        if not (found := texts[number].words()):
            continue
        features = words.features(words.scaled(states[:, :-1]), [own for _, own in found])
        said = model.lens(states[[own[-1] for _, own in found]])
        for (word, _), row, tokens in zip(found, features, said, strict=True):
            if word.lower() not in known and word.isalpha():
                new[word.lower()] = row
            if (following := tokens[-1].strip().lower()).isalpha():
                ahead.append((following, row))
                lens.append([token.strip().lower() == following for token in tokens[:-1]])
    others = (word for text in texts for word in plain_words(text.text))
    among = list(dict.fromkeys([*probe.labels, *others, *(word for word, _ in ahead)]))
    vectors = words.embedded(among, probe.space)

    def hits(trials: Sequence[tuple[str, Floats]], is_next: bool) -> Flags:
        flags = np.zeros((len(layers), len(trials)), bool)
        for layer in range(len(layers) * bool(trials)):
            readings = maps.read(np.array([row[layer] for _, row in trials]), layer, is_next)
            best = (readings @ vectors.T).argmax(axis=1).tolist()
            flags[layer] = [among[i] == word for i, (word, _) in zip(best, trials, strict=True)]
        return flags

    by_lens = np.array(lens, bool).reshape(-1, len(layers)).T
    return _Hits(hits(list(new.items()), False), hits(ahead, True), by_lens)


def evaluate_text(probe: Probe, passages: Sequence[str]) -> Evaluation:
    """The controls are fitted on the passages that are left when enough have been set aside."""
    layers, model = probe.card.ingestion.layers, probe.states.model
    texts = model.split(passages)
    sizes = np.cumsum([len(text.words()) for text in texts])
    cut = int(sizes.searchsorted(min(_MOST_SCORED, sizes[-1] / 2))) + 1
    tested, rest = texts[:cut], texts[cut : int(sizes.searchsorted(4 * _MOST_SCORED)) + 1]
    own = _scored(probe, model, probe.word_maps, list(probe.labels), tested)
    columns = {"untaught words": own.untaught, "next word": own.next, "logit lens": own.lens}
    for name, states in (("refitted", probe.states), ("random weights", probe.untrained))[
        : 2 * bool(rest)
    ]:
        fit = words.train(states.model, rest, layers, probe.space)
        hits = _scored(probe, states.model, *fit, tested)
        columns |= {f"untaught, {name}": hits.untaught, f"next, {name}": hits.next}
    rows: list[tuple[Cell, ...]] = [
        (layer, *(share(flags[i]) if flags.size else None for flags in columns.values()))
        for i, layer in enumerate(layers)
    ]
    means = {name: float(flags.mean()) for name, flags in columns.items() if flags.size}
    verdict = [
        f"Averaged over the layers, {what} {means[name]:.1%}."
        + (
            f" Fitted afresh on the rest of this text, it scores {means[refit]:.1%}, and on the "
            f"same model with random weights {means[random]:.1%}."
            if (refit := f"{short}, refitted") in means
            and (random := f"{short}, random weights") in means
            else ""
        )
        for name, short, what in (
            ("untaught words", "untaught", "of words that it was never taught, the probe reads"),
            ("next word", "next", "of the model's next words, it reads"),
        )
        if name in means
    ]
    note = (
        f"Precision@1 on {own.untaught.shape[1]:,} words that it was never taught, and on "
        f"{own.next.shape[1]:,} places where the model goes on with a word."
    )
    table = ResultTable("layers", "By layer", note, ("layer", *columns), rows)
    figures = {name.replace(",", "").replace(" ", "_"): value for name, value in means.items()}
    return Evaluation(f"{probe.name} on {probe.card.model}", figures, verdict, [table])
