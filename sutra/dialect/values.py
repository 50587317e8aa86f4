"""The value of an `Axon` or a `dict<vector, vector>`."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np


class BoundPairs(NamedTuple):
    """A sum of bindings. What was written is kept so that writing a key again can replace it."""

    vector: np.ndarray
    written: Mapping[bytes | str, Any]
    owners: Mapping[bytes, bytes | str] = {}  # for each mask in the sum, what it was written as
