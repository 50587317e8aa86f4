"""Message passing for records, whose leaves' weights are known but for one scale."""

import numpy as np

from sutra_runtime.core.arrays import Doubles, Flags, Floats, Indices, dots
from sutra_runtime.decoding.layout import ABSENT, Layout
from sutra_runtime.decoding.message_passing import SETTLED, Passing
from sutra_runtime.records.exactness import reproduces

# A leaf is worked on once its power over the noise is this share of its bits.
_AUDIBLE = 0.8
# Rounds without progress before every leaf is weighed again, and before a row is given up.
_STALLED, _HOPELESS = 2, 5


class KnownWeights(Passing):
    """Decodes unit vectors (q, d) under one schedule's weights, on construction.

    It starts by taking each row's leaves as `boost` times as long as those of a full record. Only
    leaves that are neither settled nor still far below the crosstalk are worked on.
    """

    def __init__(self, layout: Layout, vectors: Floats, weights: Floats, boost: Doubles) -> None:
        super().__init__(layout, vectors)
        self._weights = weights
        self._audible = _AUDIBLE * np.log2(layout.choices + 1)
        self._full_scale = 1 / float(np.linalg.norm(weights))
        self._scale = (boost * self._full_scale).astype(np.float32)
        self.sizes = self._scale[:, None] * weights
        self._run()

    def _active(self, running: Flags, noise: Floats, idle: Indices) -> Flags:
        settled = self.sure >= SETTLED
        if len(rows := np.flatnonzero(running & settled.all(axis=1))):
            packed = self._layout.superpose(ids := self.ids[rows], self._weights * (ids != ABSENT))
            self.exact[rows] = reproduces(self._vectors[rows], packed)
            running[rows] = ~self.exact[rows] & (idle[rows] < _STALLED)
        running &= idle < _HOPELESS
        heard = (self.sizes**2 > self._audible * noise[:, None]) | (self.sure > 0)
        active: Flags = ~settled & heard
        # A leaf that settled wrongly holds the rest up, so a stalled row weighs them all again.
        active[(idle == _STALLED) | ~active.any(axis=1)] = True
        return active

    def _subtract(self, rows: Indices, echo: Floats, noise: Floats) -> None:
        anchors = self._weights * ((self.sure[rows] > 0.9) & (self.ids[rows] != ABSENT))
        anchor = self._superposed(rows, anchors)
        total = anchor + self._superposed(rows, self._weights * (self.sure[rows] > 0) - anchors)
        scale = self._scale[rows]
        rest = self._vectors[rows] - scale[:, None] * total + echo
        # The vector may have been rescaled and leaves left out, so the sure leaves set the scale,
        # by least squares. Unless it is far out, the old value is trusted to about 5%.
        power = np.maximum(dots(anchor, anchor), 1e-12)
        change, doubt = dots(rest, anchor) / power, noise / power
        freedom = np.maximum((0.05 * scale) ** 2, change**2 - 9 * doubt)
        change *= freedom / (freedom + doubt)
        change = np.maximum(change, 0.8 * self._full_scale - scale)
        self._scale[rows] += change
        self.sizes = self._scale[:, None] * self._weights
        self.rest[rows] = rest - change[:, None] * anchor
