"""Scales: codebooks of numbers in which near ones are alike."""

import math
from decimal import Decimal

from sutra_runtime.algebra.encodings import levels
from sutra_runtime.core.arrays import Floats, Indices, unit
from sutra_runtime.faults import Fault
from sutra_runtime.memory.codebook import Book, Codebook
from sutra_runtime.substrate.space import Space

MOST_STEPS = 100_000


def _label(number: Decimal) -> str:
    return f"{number.normalize() + 0:f}"


class Scale(Codebook):
    """Its vectors depend on its `kind` and on each number's steps from `low`, but not on `high`."""

    is_graded = True
    meaning = None  # its entries are no texts

    def __init__(
        self,
        name: str,
        space: Space,
        kind: str,
        low: float,
        high: float,
        step: float = 1,
        width: float | None = None,
    ) -> None:
        width = 10 * step if width is None else width
        if not all(map(math.isfinite, (low, high, step, width))) or not (
            low <= high and 0 < step <= width
        ):
            help = "it needs `low <= high`, and `0 < step <= width`"
            raise Fault("bad-value", f"a scale cannot go from {low:g} to {high:g} like this", help)
        if (high - low) / step > MOST_STEPS:
            title = (
                f"a scale has at most {MOST_STEPS:,} steps, and this has {(high - low) / step:,.0f}"
            )
            raise Fault("too-large", title, "take a larger `step:`")
        self._low, last, self._step = (Decimal(repr(x)) for x in (low, high, step))
        numbers = (
            self._low + i * self._step for i in range(int((last - self._low) / self._step) + 1)
        )
        super().__init__(name, map(_label, numbers), space)
        self._kind, self._span = kind, float(Decimal(repr(width)) / self._step)

    def _meanings(self, ids: Indices) -> Floats:
        return unit(levels(self._kind, ids, self._span, self.space.width))

    def _texts(self, ids: Indices) -> list[str]:
        return ["", "scale", self._kind, repr(self._span), self.labels[0], *self.names(ids)]

    def label_of(self, number: float) -> str:
        """That of its step, if it is on one but for rounding."""
        steps = ((exact := Decimal(repr(float(number)))) - self._low) / self._step
        is_on_a_step = abs(steps - round(steps)) < 1e-6
        return _label(self._low + round(steps) * self._step if is_on_a_step else exact)

    def unknown(self, label: str) -> Fault:
        help = (
            f"it goes from {self.labels[0]} to {self.labels[-1]} in steps of {_label(self._step)}"
        )
        return Fault("unknown-entry", super().unknown(label).title, help)


def label_in(book: Book, number: float) -> str:
    if not isinstance(book, Scale):
        raise Fault("bad-value", f"{book.name} is no scale, so its entries are named by strings")
    return book.label_of(number)
