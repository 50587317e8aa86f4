"""Numbers as vectors. Saved vectors depend on every bit of these."""

from functools import lru_cache
from typing import Any

import numpy as np

from sutra_runtime.algebra.binding import Rotation
from sutra_runtime.algebra.roles import mask
from sutra_runtime.core import hashing
from sutra_runtime.core.arrays import Doubles, Floats, Indices
from sutra_runtime.core.backend import library, like, on_host

_SPREAD = 2.0  # of the frequencies, so that a distance x leaves a cosine of exp(-2 x²)


@lru_cache(maxsize=8)
def _bell(count: int) -> Doubles:
    from statistics import NormalDist

    return np.array([NormalDist(0, _SPREAD).inv_cdf((i + 0.5) / count) for i in range(count)])


def translate(axes: Floats, vectors: Floats, amounts: Any) -> Floats:
    """Turn each Fourier component by the amount times a frequency, in an order drawn from the axis.

    The components that must stay real are not turned.
    """
    width, both = vectors.shape[1], library(vectors)
    seeds = [bits.tobytes().hex() for bits in np.packbits(mask(on_host(axes)) < 0, axis=1)]
    frequencies = np.zeros((len(seeds), width // 2 + 1))
    if turning := (width - 1) // 2:
        orders = hashing.permutations("translate", seeds, turning)
        frequencies[:, 1 : turning + 1] = _bell(turning)[orders]
    angles = like(frequencies, vectors) * like(amounts, vectors)[:, None]
    spectrum = both.fft.rfft(vectors) * both.exp(1j * angles)
    moved: Floats = both.fft.irfft(spectrum, n=width)
    return moved.astype(np.float32) if both is np else moved.float()  # type: ignore[attr-defined]


def levels(name: str, steps: Indices, span: float, width: int) -> Floats:
    """Vectors of one length whose cosine falls in a straight line, to 0 at `span` steps apart.

    Components come in pairs, and each pair has its turn once in every `span` steps. Then one of the
    two changes sign. So there is no repeat, and no chance in how many change. The vectors are then
    rotated, or a step in one field of a record could undo a step in another.
    """
    pairs = (width + 1) // 2
    turns = ((steps[:, None] + (np.arange(pairs) + 0.5) * span / pairs) // span).astype(np.intp)
    choices = hashing.signs(
        "scale", [f"{name}\0{i}" for i in range(turns.max(initial=0) + 1)], pairs
    )
    signs = [np.take_along_axis((side * choices).cumprod(axis=0), turns, 0) for side in (1, -1)]
    rows = np.stack(signs, axis=2).reshape(len(steps), -1)[:, :width]
    return Rotation().bind(hashing.signs("scale", [name], width), rows)
