"""Tables of measurements, as data for the front ends."""

import math
from typing import Any, NamedTuple

Z_95 = 1.96


class Estimate(NamedTuple):
    """A value with its 95% interval."""

    value: float
    low: float
    high: float
    is_share: bool = True


def share(trials: Any) -> Estimate:
    """From an array with a row of flags for each trial, by Wilson's interval.

    A trial's flags depend on each other, so the interval counts trials, not flags.
    """
    value, pull = float(trials.mean()), Z_95**2 / len(trials)
    reach = math.sqrt(pull * (value * (1 - value) + pull / 4))
    low, high = ((value + pull / 2 + side * reach) / (1 + pull) for side in (-1, 1))
    return Estimate(value, max(low, 0), min(high, 1))


def mean(values: Any) -> Estimate:
    value = float(values.mean())
    reach = Z_95 * float(values.std()) / math.sqrt(max(len(values) - 1, 1))
    return Estimate(value, value - reach, value + reach, is_share=False)


Cell = str | int | float | Estimate | None


class ResultTable(NamedTuple):
    """One table of the report."""

    key: str
    title: str
    note: str
    columns: tuple[str, ...]
    rows: list[tuple[Cell, ...]]

    def column(self, name: str) -> list[Any]:
        return [row[self.columns.index(name)] for row in self.rows]

    def plain(self) -> list[dict[str, Any]]:
        """As JSON's types."""
        return [dict(zip(self.columns, map(_plain, row), strict=True)) for row in self.rows]


def _plain(cell: Cell) -> Any:
    if isinstance(cell, Estimate):
        return {"value": cell.value, "low": cell.low, "high": cell.high}
    return cell
