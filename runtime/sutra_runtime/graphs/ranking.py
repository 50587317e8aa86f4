"""A learnt score for how well a path suits a question's wording.

It is a sum over the path's parts: its steps, each at its place, its length, and the whole of it if
that was taught. So a path that was never seen whole still has a score. Beside those come a few
measures of how far the relations' own names occur in the wording, which need no example at all.

Axes: w wordings, p paths, f the features of a wording, k parts.
"""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from xxhash import xxh3_64_intdigest

from sutra_runtime.algebra import terms
from sutra_runtime.core.arrays import Doubles, Floats, Indices, run_starts, unit
from sutra_runtime.graphs.paths import NONE
from sutra_runtime.graphs.topics import TOPIC
from sutra_runtime.substrate.space import Space

_BUCKETS = 1024  # that a wording's words are hashed into
_ROUNDS, _RATE, _DECAY = 80, 0.15, 0.02
_MOST_WHOLE, _MOST_PARTS = 400, 3000
# For each of the `measures`. Few examples cannot show that naming a relation is asking for it.
_FIRST_GUESS = np.array([0, 2, 0, 0, 6, -1, 0, 0, -1], np.float32)


def _words(wording: str) -> tuple[list[str], int]:
    """And the place of its topic."""
    words = re.findall(r"\w+", wording)
    return [word.casefold() for word in words], words.index(TOPIC) if TOPIC in words else 0


def features(wordings: Sequence[str], space: Space) -> Floats:
    """The meaning, then the words, their pairs and their distances from the topic, and a 1."""
    hashed = np.zeros((len(wordings), _BUCKETS + 1), np.float32)
    for row, wording in zip(hashed, wordings, strict=True):
        words, topic = _words(wording)
        pairs = map("{} {}".format, ["", *words], [*words, ""], strict=True)
        placed = (f"{word} {i - topic}" for i, word in enumerate(words))
        for key in map(xxh3_64_intdigest, map(str.encode, [*words, *pairs, *placed])):
            row[key % _BUCKETS] += 1 if key >> 63 else -1
    hashed = unit(hashed)
    hashed[:, -1] = 0.3
    return np.hstack([unit(space.embed(wordings)), hashed]) if space.has_meanings else hashed


def parts(paths: Indices, steps: int) -> Indices:
    """A number for each part of each path, or `NONE`: (p, k). The first is for the whole."""
    hops, lengths = paths.shape[1], (paths != NONE).sum(axis=1)
    whole = (paths + 1) @ (steps + 1) ** np.arange(hops)  # it may wrap round, as a hash would
    placed = np.where(paths == NONE, NONE, paths + steps * np.arange(hops))
    anywhere = np.where(paths == NONE, NONE, (paths >> 1) + steps * hops)
    last = paths[np.arange(len(paths)), lengths - 1] + steps * (hops + 1)
    return np.column_stack([whole | 1 << 62, placed, anywhere, last, lengths + steps * (hops + 2)])


class Found(NamedTuple):
    """How far each relation's name occurs in one wording."""

    anywhere: Floats  # (relations, 3): the whole name by spelling, its last part, and by meaning
    by_word: Floats  # (relations, words), reading from the topic to the end and then back from it


class Names:
    """A graph's relations, to be looked for in wordings."""

    def __init__(self, relations: Sequence[str], space: Space) -> None:
        def spaced(name: str) -> str:
            return terms.folded(re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name))

        whole = list(map(spaced, relations))
        ends = [spaced(re.split(r"[./#:]|__", name.rstrip("./#:_"))[-1]) for name in relations]
        self._spellings = [terms.TfIdf(names, terms.trigrams) for names in (whole, ends)]
        self._words = terms.TfIdf([max(end.split(" "), key=len) for end in ends], terms.trigrams)
        texts = [name or "relation" for name in whole]
        self._meanings = unit(space.embed(texts)) if space.has_meanings else None

    def found_in(self, wordings: Sequence[str], features: Floats) -> list[Found]:
        folded = list(map(terms.folded, wordings))
        kinds = [((s.of(folded) > 0) @ s.matrix.power(2).T).toarray() ** 2 for s in self._spellings]
        meant = self._meanings
        kinds.append(0 * kinds[0] if meant is None else features[:, : meant.shape[1]] @ meant.T)
        outwards = [[*words[at:], *words[:at][::-1]] for words, at in map(_words, wordings)]
        places = {word: i for i, word in enumerate({w for words in outwards for w in words})}
        alike = self._words.matrix @ self._words.of(list(map(terms.folded, places))).T
        alike = alike.toarray() ** 2
        return [
            Found(own, own[:, 1:2] * alike[:, [places[word] for word in words]])
            for own, words in zip(np.stack(kinds, axis=-1), outwards, strict=True)
        ]


def measures(paths: Indices, found: Found) -> Floats:
    """For each path: how far its steps are named, and how many go back, repeat or undo one."""
    relations, is_step = paths >> 1, paths != NONE
    is_new = is_step & ~np.tril(relations[:, :, None] == relations[:, None], -1).any(axis=2)
    named = (found.anywhere[relations] * is_new[..., None]).sum(axis=1)
    unnamed = (is_step * (1 - found.anywhere[relations, 1])).sum(axis=1)
    # The best sum, if each step takes a word of its own, further from the topic than the last.
    in_order = np.zeros((len(paths), found.by_word.shape[1] + 1), np.float32)
    for own, is_real in zip(relations.T, is_step.T, strict=True):
        with_step = in_order[:, :-1] + found.by_word[own] * is_real[:, None]
        in_order[:, 1:] = np.maximum(in_order[:, 1:], np.maximum.accumulate(with_step, axis=1))
    undone = is_step[:, 1:] & (paths[:, 1:] == paths[:, :-1] ^ 1)
    counts = (
        flags.sum(axis=1) for flags in (is_step & (paths & 1 == 1), is_step & ~is_new, undone)
    )
    unplaced = is_step.sum(axis=1) - in_order[:, -1]
    return np.column_stack([named, unnamed, in_order[:, -1], unplaced, *counts]).astype(np.float32)


class Scorer(NamedTuple):
    keys: Indices  # the parts that have weights, sorted
    weights: Floats  # (f, keys)
    general: Floats  # for each of the `measures`

    def columns(self, parts: Indices) -> Indices:
        """A part with no weights gets the place after the last."""
        places = self.keys.searchsorted(parts)
        return np.where(self.keys.take(places, mode="clip") == parts, places, len(self.keys))

    def logits(self, features: Floats, parts: Indices, measures: Floats) -> Floats:
        by_part = np.append(features @ self.weights, np.float32(0))
        logits: Floats = by_part[self.columns(parts)].sum(axis=1) + measures @ self.general
        return logits


class Choices(NamedTuple):
    """The paths that each lesson chooses among, one lesson after another."""

    lessons: Indices
    wordings: Indices
    parts: Indices
    measures: Floats
    priors: Floats  # log odds
    fits: Floats  # how well each explains the lesson's answers, where the best has 1


def fit(features: Floats, choices: Choices) -> tuple[Scorer, Doubles]:
    """Make the answers likely. Also gives the probability that each choice was the one meant."""
    from scipy import sparse

    starts = np.flatnonzero(run_starts(choices.lessons))

    def shares(values: np.ndarray) -> np.ndarray:
        return values / np.add.reduceat(values, starts)[choices.lessons]  # type: ignore[no-any-return]

    keys = _commonest_parts(choices.parts, shares(choices.fits))
    weights = np.zeros((features.shape[1], len(keys)), np.float32)
    scorer = Scorer(keys, weights, _FIRST_GUESS.copy())
    columns = scorer.columns(choices.parts)
    rows, places = (columns < len(keys)).nonzero()
    cells = choices.wordings[rows] * len(keys) + columns[rows, places]
    shape = len(columns), len(features) * len(keys)
    having = sparse.csr_array((np.ones(len(rows), np.float32), (rows, cells)), shape)
    optimisers = _Adam(weights, _DECAY), _Adam(scorer.general, 1)
    for _ in range(_ROUNDS):
        logits = having @ (features @ weights).ravel() + choices.measures @ scorer.general
        logits += choices.priors
        logits -= np.maximum.reduceat(logits, starts)[choices.lessons]
        odds = np.exp(np.maximum(logits, -60))
        meant = shares(odds * choices.fits)
        errors = shares(odds) - meant
        optimisers[0].step(features.T @ (having.T @ errors).reshape(len(features), -1))
        optimisers[1].step(errors @ choices.measures)
    return scorer, meant


def _commonest_parts(parts: Indices, shares: Floats) -> Indices:
    def commonest(some: Indices, most: int) -> Indices:
        keys, places = np.unique(some, return_inverse=True)
        mass = np.bincount(places.ravel(), shares[shares > 0].repeat(some.shape[1])) * (
            keys != NONE
        )
        return keys[np.argsort(-mass, stable=True)[: min(most, np.count_nonzero(mass > 0.1))]]

    likely = parts[shares > 0]
    return np.union1d(commonest(likely[:, :1], _MOST_WHOLE), commonest(likely[:, 1:], _MOST_PARTS))


class _Adam:
    """It changes `values` in place. They decay to where they began. A column shares a step size."""

    def __init__(self, values: Floats, decay: float) -> None:
        self._values, self._decay, self._count = values, decay, 0
        self._first = values.copy()
        self._mean: Any = 0
        self._square: Any = 0

    def step(self, gradient: Floats) -> None:
        self._count += 1
        gradient += self._decay * (self._values - self._first)
        self._mean = 0.8 * self._mean + 0.2 * gradient
        squares = (gradient**2).mean(axis=0) if gradient.ndim == 2 else gradient**2
        self._square = 0.95 * self._square + 0.05 * squares
        size = np.sqrt(self._square / (1 - 0.95**self._count)) + 1e-6
        self._values -= _RATE * (1 - self._count / (_ROUNDS + 1)) / size * self._mean
