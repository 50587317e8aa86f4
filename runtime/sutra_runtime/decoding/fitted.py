"""Decoding a hand-made bundle, whose leaves may have any weights, and which may hold much else."""

from typing import Any, NamedTuple

import numpy as np

from sutra_runtime.core.arrays import Flags, Floats, Indices, blocks, dots, lengths
from sutra_runtime.core.threads import in_parallel
from sutra_runtime.decoding.graded import settled
from sutra_runtime.decoding.layout import ABSENT, Layout
from sutra_runtime.decoding.message_passing import COMPONENTS_A_BLOCK, Passing

# Nothing is left over, but for the rounding of float16, under this share of a vector's length.
NOTHING = 0.002

# A score this many deviations over the best that noise gives is taken for the leaf's weight.
_CLEAR = 1.3
# With so many more, the leaf is taken out before the others are judged.
_BEYOND_DOUBT = 1.5
# This much is left where every filler is a text's vector, and not its entry's.
_OFFSETS = 0.04
_SETTLINGS = 4
_HOPELESS = 4  # rounds without progress


class Fit(NamedTuple):
    """The leaves that are beyond doubt, (q, f), and what they leave of each vector."""

    ids: Indices
    weights: Floats  # 0 where the id is absent
    rest: Floats
    exact: Flags


def _least_squares(placed: Floats, chosen: Flags, targets: Floats) -> Floats:
    """The weights (q, f) that bring the chosen of each row's vectors (q, f, d) nearest to it."""
    both = chosen[:, :, None] & chosen[:, None, :]
    gram = (placed @ placed.transpose(0, 2, 1)) * both + 1e-7 * np.eye(chosen.shape[1])
    along = dots(placed, targets[:, None]) * chosen
    return np.linalg.solve(gram, along[:, :, None])[:, :, 0].astype(np.float32)


class _AnyWeights(Passing):
    """A leaf that stands clear of the noise gets its own weight. The rest share what is left."""

    def __init__(self, layout: Layout, vectors: Floats) -> None:
        super().__init__(layout, vectors)
        self.clear = np.zeros(self.ids.shape, dtype=bool)
        self.sizes = np.empty(self.ids.shape, np.float32)
        self.bars = np.sqrt(2 * np.log(layout.choices + 30)) + _CLEAR
        # So many equal leaves can be heard through each other's crosstalk.
        self._audible = layout.width / (np.log2(layout.choices + 1).mean() + 0.5)
        self._share, self._prior = np.empty(len(vectors), np.float32), np.empty(len(vectors))
        self._left = np.ones(len(vectors), np.float32)
        self._divide(np.arange(len(vectors)))
        self._run()

    def _divide(self, rows: Indices) -> None:
        clear = self.clear[rows].sum(axis=1)
        others = np.maximum(self._layout.size - clear, 1)
        filled = np.minimum(others, np.maximum(self._audible - clear, self._audible / 4))
        self._share[rows] = np.maximum(self._left[rows], 1e-5) / np.sqrt(filled)
        self._prior[rows] = (others - filled) / filled + 0.05
        self.sizes[rows] = np.where(self.clear[rows], self.sizes[rows], self._share[rows, None])

    def _active(self, running: Flags, noise: Floats, idle: Indices) -> Flags:
        is_decided = ((self.sure > 0.99) | self.clear).all(axis=1)
        is_whole = self.clear.all(axis=1) & (self._left < _OFFSETS)
        running &= (self._left >= NOTHING) & ~is_whole & (idle < np.where(is_decided, 1, _HOPELESS))
        return np.ones(self.ids.shape, dtype=bool)

    def _assume(self, pairs: tuple[Indices, Indices], best: Floats, noise: Floats) -> Any:
        rows, leaves = pairs
        self.clear[pairs] = clear = best > self.bars[leaves] * np.sqrt(noise)
        self.sizes[pairs] = np.where(clear, best, self._share[rows])
        return np.log(self._layout.choices[leaves] * np.where(clear, 0.05, self._prior[rows]))

    def _subtract(self, rows: Indices, echo: Floats, noise: Floats) -> None:
        placed, clear, vectors = self._placed[rows], self.clear[rows], self._vectors[rows]
        vague = self._superposed(rows, self.sizes[rows] * ~clear) - echo
        weights = np.maximum(
            _least_squares(placed, clear, vectors - vague), np.float32(1e-9) * clear
        )
        left = vectors - self._superposed(rows, weights)
        self.sizes[rows], self._left[rows], self.rest[rows] = weights, lengths(left), left - vague
        self._divide(rows)


def _fit(layout: Layout, vectors: Floats) -> Fit:
    passing = _AnyWeights(layout, vectors)
    ids, root = passing.ids, layout.width**0.5
    taken = passing.clear & (ids != ABSENT)
    taken &= passing.sizes > (passing.bars + _BEYOND_DOUBT) * lengths(passing.rest)[:, None] / root
    # With many more, some choice of entries and weights would fit any vector.
    taken &= taken.sum(axis=1, keepdims=True) <= layout.width // 4
    leaves = np.tile(np.arange(layout.size), len(ids))
    for _ in range(_SETTLINGS):
        placed = layout.bind(leaves, layout.fillers(leaves, ids.ravel())).reshape(*ids.shape, -1)
        weights, weighed = _least_squares(placed, taken, vectors), ids
        if ((ids := settled(layout, vectors, ids, weights)) == weighed).all():
            break
    taken &= weights > NOTHING / 10
    rest = vectors - layout.superpose(ids, weights := weights * taken)
    # A leaf is proved only if swapping its entry for a twin would leave much more than this.
    lightest = np.where(taken, weights, 1).min(axis=1)
    exact = lengths(rest) < np.minimum(NOTHING, lightest / 100)
    return Fit(np.where(taken, ids, ABSENT), weights, rest, exact)


def fit(layout: Layout, vectors: Floats) -> Fit:
    """Decode unit vectors (q, d)."""
    for entries, _ in layout.sources:  # they are read before any thread asks for them
        entries.collection.units  # noqa: B018
    size = min(max(1, COMPONENTS_A_BLOCK // 2 // layout.size // layout.width), 256)
    parts = in_parallel(lambda rows: _fit(layout, vectors[rows]), list(blocks(len(vectors), size)))
    return Fit(*map(np.concatenate, zip(*parts, strict=True)))
