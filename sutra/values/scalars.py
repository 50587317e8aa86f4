"""Many rows' numbers or truth values, as one array."""

import numpy as np

from sutra_runtime.core.concurrency import cached_property

LONG = 48  # fewer are handled faster as a list


class Scalars:
    """Its array is of int64, float64 or bool, and has at least two rows."""

    def __init__(self, array: np.ndarray) -> None:
        self.array = array

    def __len__(self) -> int:
        return len(self.array)

    @cached_property
    def values(self) -> list[float]:
        return self.array.tolist()  # type: ignore[no-any-return]
