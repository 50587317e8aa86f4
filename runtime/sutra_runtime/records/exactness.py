"""Whether a vector is exactly a record, as far as storage allows."""

import numpy as np

from sutra_runtime.core.arrays import Flags, Floats, dots, reciprocal

# Two trips through float16, and the last bits in which two machines' embeddings differ.
_ROUNDING, _DRIFT = 1e-3, 5e-5


def reproduces(vectors: Floats, packed: Floats) -> Flags:
    """Whether each unit vector is a multiple of `packed`, but for rounding.

    Rounding is in proportion to each component, so the small components make this a sharp test.
    """
    scale = dots(vectors, packed) * reciprocal(dots(packed, packed))
    error = np.abs(vectors - scale[:, None] * packed)
    error -= _ROUNDING * np.abs(vectors)
    same: Flags = (error.max(axis=1) <= _DRIFT / vectors.shape[1] ** 0.5) & (scale > 0)
    return same
