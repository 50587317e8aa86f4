"""Telling whether a text is like those that a probe was taught on."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sutra_runtime.core.arrays import Flags, Floats, lengths
from sutra_runtime.probe.analogies import Domains
from sutra_runtime.probe.concepts import concept
from sutra_runtime.probe.tokens import plain_words

_DIRECTIONS, _MOST_FITTED, _FOLDS = 96, 3000, 4
_KEPT = 0.98  # the share of held-out texts that are within the reach, before any allowance
_LONGEST_GAP, _LONGEST_END = 4, 3  # words


class Subspace(NamedTuple):
    """The directions in which the taught states vary, and how far from them a like one may be."""

    directions: Floats
    reach: Floats  # (1,)

    def holds(self, states: Floats) -> Flags:
        return _distances(states, self.directions) <= self.reach


def _distances(states: Floats, directions: Floats) -> Floats:
    return lengths(states - states @ directions.T @ directions)


def subspace(states: Floats, texts: Sequence[str]) -> Subspace:
    """The reach is measured on held-out texts that start with other words than those fitted."""
    from sklearn.utils.extmath import randomized_svd

    def directions(some: Floats) -> Floats:
        count = min(_DIRECTIONS, *some.shape)
        return np.asarray(randomized_svd(some, count, random_state=0)[2], np.float32)

    rows = np.random.default_rng(0).permutation(len(states))[:_MOST_FITTED]
    openings = np.unique(["".join(plain_words(texts[i])[:1]) for i in rows], return_inverse=True)[1]
    folds = (openings if openings.any() else np.arange(len(rows))) % _FOLDS
    distances = [
        _distances(states[rows[folds == fold]], directions(states[rows[folds != fold]]))
        for fold in np.unique(folds)
    ]
    allowance = 1.1 + 8 / max(
        int(openings.max()) + 1, 4
    )  # a few wordings say little of how others vary
    reach = allowance * np.quantile(np.concatenate(distances), _KEPT)
    return Subspace(directions(states[rows]), np.array([reach], np.float32))


class AnalogyShape:
    """An analogy names a taught pair, and ends soon after a key of the same domain.

    The state alone cannot tell a new wording of one from any sentence with that key in it. If the
    vocabulary `is_open`, any key will do.
    """

    def __init__(self, domains: Domains, is_open: bool) -> None:
        self._is_open = is_open
        self._partners: dict[tuple[str, ...], list[tuple[tuple[str, ...], str]]] = defaultdict(list)
        self._keys: dict[str, set[tuple[str, ...]]] = defaultdict(set)
        for domain, pairs in domains.items():
            for pair in pairs:
                key, value = (tuple(plain_words(name) or [concept(name)]) for name in pair)
                for one, other, side in (key, value, f"+{domain}"), (value, key, f"-{domain}"):
                    self._partners[one].append((other, side))
                    self._keys[side].add(one)
        self._longest = max(map(len, self._partners))

    def holds(self, text: str) -> bool:
        words = tuple(plain_words(text)[-3 * (self._longest + _LONGEST_GAP) :])

        def runs(first: int, last: int) -> list[tuple[tuple[str, ...], int]]:
            """Those that start between these places, and where each ends."""
            starts = range(first, min(last + 1, len(words)))
            ends = ((i, i + size) for i in starts for size in range(1, self._longest + 1))
            return [(words[start:stop], stop) for start, stop in ends if stop <= len(words)]

        return any(
            len(words) - end <= _LONGEST_END and (self._is_open or asked in self._keys[side])
            for key, after_key in runs(0, len(words))
            for partner, side in self._partners.get(key, ())
            for value, after in runs(after_key, after_key + _LONGEST_GAP)
            if value == partner
            for asked, end in runs(after, after + _LONGEST_GAP)
        )
