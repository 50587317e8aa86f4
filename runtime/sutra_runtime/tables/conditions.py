"""What can be asked of a table's cell, beside an exact text or a vector."""

import math

from sutra_runtime.core.arrays import Floats
from sutra_runtime.faults import Fault


def _positive(name: str, value: float) -> float:
    if not 0 < value < math.inf:
        raise Fault("bad-value", f"`{name}` must be above 0, but is {value:g}")
    return float(value)


class Condition:
    """One with a blank text asks nothing."""

    weight = 1.0

    def __init__(self, *given: object) -> None:
        self.given = given

    @property
    def is_blank(self) -> bool:
        return all(isinstance(part, str) and not part.strip() for part in self.given)

    def __str__(self) -> str:
        shown = (part for part in self.given if isinstance(part, str | float))
        return f"{type(self).__name__.lower()}({', '.join(map(str, shown))})"


class Meaning(Condition):
    """Close in meaning to a text, or to a vector (1, d)."""

    def __init__(self, query: str | Floats, weight: float = 1) -> None:
        super().__init__(query)
        self.query, self.weight = query, _positive("weight", weight)


class Like(Meaning):
    """Close to a text in meaning and in spelling."""


class Near(Condition):
    def __init__(self, value: str | float, scale: float, weight: float = 1) -> None:
        super().__init__(value)
        self.value, self.scale = value, _positive("scale", scale)
        self.weight = _positive("weight", weight)


class Between(Condition):
    """A blank end is open."""

    def __init__(self, low: str | float, high: str | float) -> None:
        super().__init__(low, high)
        self.low, self.high = low, high
