"""Reading all of a record's leaves together, by approximate message passing.

Each round weighs every entry of a leaf against what the other leaves leave unexplained, and takes
the expected filler out of the vector. As leaves become sure, the crosstalk on the rest falls. Only
leaves that are neither settled nor still far below the crosstalk are worked on.
"""

from typing import NamedTuple

import numpy as np

from sutra_runtime.arrays import Doubles, Flags, Floats, Indices, blocks, dots
from sutra_runtime.records.exactness import reproduces
from sutra_runtime.records.layout import ABSENT, RecordType

_MAX_ROUNDS = 100
_DAMPING = 0.2
_SETTLED = 1 - 1e-4
# A leaf is worked on once its power over the noise is this share of its bits.
_AUDIBLE = 0.35
# Rounds without progress before every leaf is weighed again, and before a row is given up.
_STALLED, _HOPELESS = 2, 5
_LOGITS_A_BLOCK = 1 << 19


class _Belief(NamedTuple):
    ids: Indices  # the likeliest entry
    sure: Floats  # its probability
    mean: Floats  # the expected filler
    variance: Floats


def _believe(views: Floats, size: Floats, noise: Floats, entries: Floats) -> _Belief:
    """Each view (p, d) is `size` times a unit entry, or nothing, plus noise of this variance."""
    logits = (views * (size / noise)[:, None]) @ entries.T
    empty = size * size / (2 * noise)  # the logit of "left out"
    best = logits.argmax(axis=1)
    top = logits[np.arange(len(best)), best]
    peak = np.maximum(top, empty)
    logits -= peak[:, None]
    odds = np.exp(np.maximum(logits, -30, out=logits), out=logits)  # denormals are slow
    filled = odds.sum(axis=1)
    sure = 1 / (filled + np.exp(np.maximum(empty - peak, -30)))
    mean = entries.take(best, axis=0)
    mean[top <= empty] = 0
    unsure = sure < _SETTLED
    mean[unsure] = (odds[unsure] @ entries) * sure[unsure, None]
    variance = np.maximum(filled * sure - dots(mean, mean), 0) * unsure
    return _Belief(np.where(top > empty, best, ABSENT), sure, mean, variance)


class Passing:
    """Decodes unit vectors (q, d) under one schedule's weights, on construction.

    It starts by taking each row's leaves as `boost` times as long as those of a full record.
    """

    def __init__(
        self, record: RecordType, vectors: Floats, weights: Floats, boost: Doubles
    ) -> None:
        self._record, self._vectors, self._weights = record, vectors, weights
        count, width = vectors.shape
        self.ids = np.full((count, record.size), ABSENT)
        self.sure = np.tile(
            (record.choices == 0).astype(np.float32), (count, 1)
        )  # 0: not yet weighed
        self.exact = np.zeros(count, dtype=bool)
        self.rest = vectors.copy()  # the crosstalk and noise that each leaf sees
        self._placed = np.zeros((count, record.size, width), np.float32)  # expected fillers, bound
        self._full_scale = 1 / float(np.linalg.norm(weights))
        self._scale = (boost * self._full_scale).astype(np.float32)
        self._run()

    @property
    def sizes(self) -> Floats:
        """The length that each leaf has in its vector, if it is there: (q, f)."""
        return self._scale[:, None] * self._weights

    def _views(self, rows: Indices, leaves: Indices) -> Floats:
        """These leaves' fillers as they look with the other leaves taken out: (p, d)."""
        views = self._placed[rows, leaves]
        views *= (self._scale[rows] * self._weights[leaves])[:, None]
        views += self.rest.take(rows, axis=0)
        return self._record.unbind(leaves, views)

    def _run(self) -> None:
        count, width = self._vectors.shape
        audible = _AUDIBLE * np.log2(self._record.choices + 1)
        lowest, idle = np.full(count, np.inf), np.zeros(count, np.intp)
        running = np.ones(count, dtype=bool)
        for _ in range(_MAX_ROUNDS):
            noise = np.maximum(dots(self.rest, self.rest), np.float32(1e-10)) / width
            idle = np.where(noise < 0.97 * lowest, 0, idle + 1)
            lowest = np.where(idle == 0, noise, lowest)
            settled = self.sure >= _SETTLED
            rows = np.flatnonzero(running & settled.all(axis=1))
            packed = self._weights @ self._placed[rows]
            self.exact[rows] = reproduces(self._vectors[rows], packed)
            running[rows] = ~self.exact[rows] & (idle[rows] < _STALLED)
            running &= idle < _HOPELESS
            if not running.any():
                return
            heard = (self.sizes**2 > audible * noise[:, None]) | (self.sure > 0)
            active = ~settled & heard
            # A leaf that settled wrongly holds the rest up, so a stalled row weighs them all again.
            active[(idle == _STALLED) | ~active.any(axis=1)] = True
            spread = self._weigh(active & running[:, None], noise)
            self._subtract(np.flatnonzero(running), spread / (noise * width), noise)

    def _weigh(self, active: Flags, noise: Floats) -> Floats:
        """Update the active leaves, and give the variance that they still leave in each row."""
        spread, sizes = np.zeros(len(active), np.float32), self.sizes
        for book, filled in self._record.books.items():
            entries = book.entries.pool.matrix.rows
            all_rows, all_leaves = np.nonzero(active & filled)
            for block in blocks(len(all_rows), min(512, max(64, _LOGITS_A_BLOCK // len(entries)))):
                pairs = rows, leaves = all_rows[block], all_leaves[block]
                belief = _believe(self._views(rows, leaves), sizes[pairs], noise[rows], entries)
                placed = self._record.bind(leaves, belief.mean)
                damped = np.flatnonzero((self.sure[pairs] > 0) & (belief.sure < _SETTLED))
                placed[damped] += _DAMPING * (
                    self._placed[rows[damped], leaves[damped]] - placed[damped]
                )
                self.ids[pairs], self.sure[pairs], self._placed[pairs] = (
                    belief.ids,
                    belief.sure,
                    placed,
                )
                spread += np.bincount(rows, sizes[pairs] ** 2 * belief.variance, len(spread))
        return spread

    def _subtract(self, rows: Indices, memory: Floats, noise: Floats) -> None:
        """Take the expected fillers out. `memory` keeps a leaf from hearing its own echo."""
        anchors = self._weights * ((self.sure > 0.9) & (self.ids != ABSENT))
        both = np.stack([np.broadcast_to(self._weights, anchors.shape), anchors], axis=1)
        total, anchor = (both @ self._placed)[rows].transpose(1, 0, 2)
        scale = self._scale[rows]
        rest = self._vectors[rows] - scale[:, None] * total
        rest += np.minimum(memory[rows, None], 1) * self.rest[rows]
        # The vector may have been rescaled and leaves left out, so the sure leaves set the scale,
        # by least squares. Unless it is far out, the old value is trusted to about 5%.
        power = np.maximum(dots(anchor, anchor), 1e-12)
        change, doubt = dots(rest, anchor) / power, noise[rows] / power
        freedom = np.maximum((0.05 * scale) ** 2, change**2 - 9 * doubt)
        change *= freedom / (freedom + doubt)
        change = np.maximum(change, 0.8 * self._full_scale - scale)
        self._scale[rows] += change
        self.rest[rows] = rest - change[:, None] * anchor
