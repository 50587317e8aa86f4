"""The weights of a record's leaves, and how many leaves a vector can hold.

A leaf can be read once its power stands far enough above the crosstalk of the leaves that are still
unread. Falling weights let the first leaves be read and taken out before the last are attempted.
"""

from bisect import bisect_left

import numpy as np

from sutra_runtime.core.arrays import Floats, Indices
from sutra_runtime.faults import Fault

SCHEDULES = (1, 4, 16, 64, 256)
"""First weight over last; those between fall geometrically. Saved vectors depend on these.

Anything steeper would sink the last leaves into the rounding of float16.
"""
MAX_LEAVES = 100_000

# Decoding was seen to fail at up to 0.7 and 1.5. The rest is room for codebooks to grow.
_MARGIN_EQUAL, _MARGIN_GRADED = 0.75, 1.6
_LARGEST_CODEBOOK = 1 << 24


def weights(schedule: int, count: int) -> Floats:
    """They are centred on 1, which keeps even the last leaf clear of float16's denormals."""
    return (float(schedule) ** np.linspace(0.5, -0.5, count)).astype(np.float32)


def bits(choices: Indices) -> float:
    """What these leaves can say. Being left out is one more choice."""
    return float(np.log2(choices + 1).sum())


def _holds(schedule: int, choices: Indices, width: int) -> bool:
    # The constants are fitted to measured limits; small codebooks and widths fare a little worse.
    needed = (np.maximum(np.log2(choices + 1), 5) + 4) * (1 + 24 / width)
    needed *= _MARGIN_EQUAL if schedule == 1 else _MARGIN_GRADED
    power = weights(schedule, len(choices)).astype(np.float64) ** 2
    last_first = np.argsort(power / needed, kind="stable")
    crosstalk = power[last_first].cumsum() / width
    return bool((power[last_first] >= needed[last_first] * crosstalk).all())


def gentlest(choices: Indices, width: int) -> int | None:
    """The first schedule that holds these leaves. Steep ones bear less noise."""
    return next((s for s in SCHEDULES if _holds(s, choices, width)), None)


def _prefix(choices: Indices, width: int) -> int:
    """How many of the first leaves fit."""
    sizes = range(1, len(choices) + 1)
    return bisect_left(sizes, True, key=lambda n: not gentlest(choices[:n], width))


def longest(entries: int, width: int) -> int:
    """The length of the longest array over a codebook of this size."""
    return _prefix(np.full(width, entries), width)


def candidates(own: int, count: int, width: int) -> list[int]:
    """The schedules a stored record may have: `own`, then those for other codebook sizes."""
    steepest = gentlest(np.full(count, _LARGEST_CODEBOOK), width) or SCHEDULES[-1]
    gentler = [s for s in reversed(SCHEDULES) if s < own]
    return [own, *gentler, *(s for s in SCHEDULES if own < s <= steepest)]


def choose(name: str, choices: Indices, width: int) -> int:
    if schedule := gentlest(choices, width):
        return schedule
    count = len(choices)
    most = _prefix(choices, width)
    enough = bisect_left(range(1 << 24), True, width, key=lambda d: bool(gentlest(choices, d)))
    raise Fault(
        "too-many-fields",
        f"{name} needs {bits(choices):,.0f} bits, but {width:,} components hold "
        f"{bits(choices[:most]):,.0f} of such fields",
        f"the first {most:,} of its {count:,} values would fit, "
        f"and all would in a substrate of {enough:,} components",
    )


def room(choices: Indices, width: int) -> int:
    """How many leaves like these fit."""
    return max(_prefix(np.resize(choices, max(width, len(choices))), width), len(choices))
