"""Probes that are taught from plain text, and read a word at any layer and token.

For each layer there are two linear maps into a substrate. One gives the word that a token ends, and
the other the word that the model goes on to say.

Axes: n words, l layers, d and e the model's and the substrate's components.
"""

import random
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import batched
from typing import Any, NamedTuple

import numpy as np

from sutra_runtime.algebra.fitting import least_squares
from sutra_runtime.core import host
from sutra_runtime.core.arrays import Floats, Indices, blocks, unit
from sutra_runtime.core.progress import progress
from sutra_runtime.faults import Fault, SutraWarning
from sutra_runtime.probe.model import LanguageModel, device
from sutra_runtime.probe.tokens import Tokens
from sutra_runtime.substrate.space import Space

_FEWEST_WORDS = 20
_ENOUGH_OF_A_WORD, _MOST_BYTES = 4, 1 << 30  # of the states that are kept for the second stage
_MOST_BLENDS, _BLENDS_A_PASSAGE = 30_000, 12
_BATCH, _RIVALS, _MOST_STEPS = 1024, 3072, 120
_RATE, _SHARPNESS, _DROPPED = 0.02, 28, 0.4
_PASSES = 4  # the second stage may take the work of this many passes of the model over the text


def scaled(states: Floats) -> Floats:
    """Each state centred and of length 1, since a model's states grow from layer to layer."""
    centred = states - states.mean(axis=-1, keepdims=True)
    return unit(centred.reshape(-1, states.shape[-1])).reshape(states.shape)


def features(states: Floats, words: Sequence[range]) -> Floats:
    """From `scaled` states (t, l, d) to (n, l, 2d): a word's last token's, and its tokens' mean."""
    pairs = [(states[own[-1]], states[own.start : own.stop].mean(axis=0)) for own in words]
    return np.concatenate(np.stack(pairs, axis=1), axis=-1)


class WordMaps(NamedTuple):
    here: Floats  # (l, 2d, e)
    here_bias: Floats  # (l, e)
    next: Floats  # (l, d, e)
    next_bias: Floats

    def read(self, features: Floats, layer: int, is_next: bool) -> Floats:
        """Unit vectors, from features (n, 2d) of the layer that has this place."""
        weights, bias = self[2:] if is_next else self[:2]
        return unit(features[:, : weights.shape[1]] @ weights[layer] + bias[layer])


class Passage(NamedTuple):
    words: list[str]  # in lower case
    features: Floats  # (n, l, 2d)
    following: list[str]  # the token that the model would say after each


def passages(
    model: LanguageModel, texts: Sequence[Tokens], layers: Sequence[int]
) -> Iterator[Passage]:
    with progress(f"running {model.name}", len(texts), "passage") as done:
        for number, states in model.every_token(texts, [*layers, model.depth]):
            done(1)
            if found := texts[number].words():
                spans = [own for _, own in found]
                following = model.lens(states[[own[-1] for own in spans], -1:])
                yield Passage(
                    [word.lower() for word, _ in found],
                    features(scaled(states[:, :-1]), spans),
                    [token.strip().lower() for (token,) in following],
                )


def embedded(words: Sequence[str], space: Space) -> Floats:
    with warnings.catch_warnings(action="ignore", category=SutraWarning):  # of a stray odd word
        return unit(space.embed(words))


def blends(words: Sequence[str]) -> list[str]:
    """Made-up words, each the start of one of these and the end of another.

    A text has few words of several tokens, and these teach more of how tokens add up to a word.
    """
    long, rng = [word for word in words if 5 < len(word) <= 16 and word.isalpha()], random.Random(0)
    pairs = (rng.choices(long, k=2) for _ in range(min(3 * len(long), _MOST_BLENDS)))
    made = (a[: rng.randint(3, len(a) - 2)] + b[rng.randint(3, len(b) - 2) :] for a, b in pairs)
    real = set(words)
    return [word for word in dict.fromkeys(made) if word not in real]


def _spelt(
    model: LanguageModel, words: Sequence[str], layers: Sequence[int]
) -> Iterator[tuple[str, Floats]]:
    """Each word's features, in a list where every other word has a capital."""
    cased = (word.capitalize() if i % 2 else word for i, word in enumerate(words))
    if lists := list(map(" ".join, batched(cased, _BLENDS_A_PASSAGE, strict=False))):
        for passage in passages(model, model.split(lists), layers):
            yield from zip(passage.words, passage.features, strict=True)


def train(
    model: LanguageModel, texts: Sequence[Tokens], layers: Sequence[int], space: Space
) -> tuple[WordMaps, list[str]]:
    """Also gives the words that were taught, commonest first."""
    counts = Counter(word.lower() for text in texts for word, _ in text.words())
    if len(counts) < _FEWEST_WORDS:
        title = f"the text has {len(counts)} different words, and a probe needs {_FEWEST_WORDS}"
        raise Fault("empty", title, "give it some thousands")
    places = {word: i for i, (word, _) in enumerate(counts.most_common())}
    ahead, kept, owners, taken = _Regression(space), list[np.ndarray](), list[int](), Counter[str]()
    room = _MOST_BYTES
    for words, rows, following in passages(model, texts, layers):
        ahead.add(rows[..., : rows.shape[2] // 2], following)
        for word, row in zip(words, rows, strict=True):
            if room > 0 and taken[word] < (_ENOUGH_OF_A_WORD if room > _MOST_BYTES / 2 else 1):
                taken[word] += 1
                kept.append(row.astype(np.float16))
                owners.append(places[word])
                room -= kept[-1].nbytes
    taught, tokens = list(places), sum(len(text.ids) for text in texts)
    most = min(tokens // 3, _MOST_BYTES // kept[0].nbytes)  # about one more pass of the model
    for word, row in _spelt(model, blends(taught)[:most], layers):
        kept.append(row.astype(np.float16))
        owners.append(places.setdefault(word, len(places)))
    targets, maps = embedded(list(places), space), []
    step = 4 * _BATCH * space.width * (kept[0].shape[1] + min(_RIVALS + _BATCH, len(places)))
    work = _PASSES * 2 * model.size * tokens
    steps = min(_MOST_STEPS, work // (step * len(layers)))
    with progress("fitting", len(layers), "layer") as done:
        for layer in range(len(layers)):
            states = np.array([row[layer] for row in kept], np.float32)
            maps.append(_fitted(states, np.array(owners), targets, steps))
            done(1)
    here, bias = map(np.stack, zip(*maps, strict=True))
    return WordMaps(here, bias, *ahead.solved()), taught


class _Regression:
    """Ridge regression to the next word, for all layers. It keeps only sums."""

    def __init__(self, space: Space) -> None:
        self._space, self._waiting = space, list[tuple[Floats, list[str]]]()
        self._sums: list[Any] = [0] * 5

    def add(self, states: Floats, words: list[str]) -> None:
        rows = [i for i, word in enumerate(words) if word.isprintable() and word]
        self._waiting.append((states[rows], [words[i] for i in rows]))
        if sum(len(own) for _, own in self._waiting) > 2048:
            self._flush()

    def _flush(self) -> None:
        if words := [word for _, own in self._waiting for word in own]:
            x = np.concatenate([states for states, _ in self._waiting]).transpose(1, 2, 0)
            x, y = np.ascontiguousarray(x), embedded(words, self._space)
            parts = len(y), x.sum(axis=2), y.sum(axis=0), x @ x.transpose(0, 2, 1), x @ y
            self._sums = [old + new for old, new in zip(self._sums, parts, strict=True)]
        self._waiting = []

    def solved(self) -> tuple[Floats, Floats]:
        self._flush()
        if not self._sums[0]:
            raise Fault("empty", "the model says no word after any word of this text")
        means, target, squares, products = (each / self._sums[0] for each in self._sums[1:])
        weights = np.stack([
            least_squares(square - np.outer(mean, mean), product - np.outer(mean, target), 0.1)
            for mean, square, product in zip(means, squares, products, strict=True)
        ])  # fmt: skip
        return weights, target - (means[:, None] @ weights)[:, 0]


def _fitted(states: Floats, owners: Indices, targets: Floats, steps: int) -> tuple[Floats, Floats]:
    """Every word counts alike, however common. Ridge regression gives a start."""
    shares = (1 / np.bincount(owners)[owners]).astype(np.float32)
    shares /= shares.sum()
    states -= (mean := shares @ states)
    weighed = states * np.sqrt(shares)[:, None]
    square = weighed.T @ weighed
    weights = least_squares(square, states.T @ (targets[owners] * shares[:, None]), 0.5)
    # Play down what most readings share, which would draw them all to the same few words.
    power, directions = np.linalg.eigh(weights.T @ square @ weights)
    weights = weights @ (directions * (power.clip(0) / power.mean() + 0.1) ** -0.25) @ directions.T
    weights = _contrasted(weights / weights.std(), states, owners, shares, targets, steps)
    return weights, -mean @ weights


@host.running_a_model()
def _contrasted(
    start: Floats, states: Floats, owners: Indices, shares: Floats, targets: Floats, steps: int
) -> Floats:
    """Move each reading towards its own word and away from the others."""
    import torch
    from torch.nn import functional

    def tensor(array: np.ndarray) -> Any:
        return torch.as_tensor(array, device=device())

    rng, weights = np.random.default_rng(0), tensor(start).requires_grad_()
    optimiser = torch.optim.Adam([weights], _RATE)
    drawn = rng.choice(len(states), steps * _BATCH, p=shares / shares.sum(dtype=np.float64))
    with torch.enable_grad():
        for block in blocks(len(drawn), _BATCH):
            others = rng.integers(len(targets), size=_RIVALS)
            rivals, right = np.unique(np.r_[owners[drawn[block]], others], return_inverse=True)
            inputs = states[drawn[block]]
            inputs *= rng.random(inputs.shape, np.float32) > _DROPPED
            logits = functional.normalize(tensor(inputs) @ weights) @ tensor(targets[rivals]).T
            optimiser.zero_grad()
            loss: Any = functional.cross_entropy(_SHARPNESS * logits, tensor(right[:_BATCH]))
            loss.backward()
            optimiser.param_groups[0]["lr"] = _RATE * min(1, 2 * (1 - block.start / len(drawn)))
            optimiser.step()
    fitted: Floats = weights.detach().cpu().numpy()
    return fitted
