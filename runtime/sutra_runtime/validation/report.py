"""What a validation finds, as data for the front ends."""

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


Cell = str | int | float | Estimate | None


class Sheet(NamedTuple):
    """One table of the report."""

    key: str
    title: str
    note: str
    columns: tuple[str, ...]
    rows: list[tuple[Cell, ...]]

    def column(self, name: str) -> list[Any]:
        return [row[self.columns.index(name)] for row in self.rows]


class Gate(NamedTuple):
    """A measurement that a substrate must pass."""

    name: str
    value: float
    threshold: float
    at_most: bool
    reason: str
    example: tuple[str, ...] = ()

    @property
    def passed(self) -> bool:
        return self.value <= self.threshold if self.at_most else self.value >= self.threshold


class Report(NamedTuple):
    substrate: str
    gates: list[Gate]
    limits: list[str]  # what it cannot do, though it may be approved
    sheets: list[Sheet]
    own_sheets: list[Sheet]  # about the user's words and triples
    cosines: dict[str, list[int]]  # histograms over -1 to 1, of unrelated words

    @property
    def approved(self) -> bool:
        return all(gate.passed for gate in self.gates)

    def sheet(self, key: str) -> Sheet | None:
        return next((sheet for sheet in self.sheets + self.own_sheets if sheet.key == key), None)

    def plain(self) -> dict[str, Any]:
        """As JSON's types."""
        return {
            "substrate": self.substrate,
            "approved": self.approved,
            "gates": [{**gate._asdict(), "passed": gate.passed} for gate in self.gates],
            "limits": self.limits,
            **{
                sheet.key: [
                    dict(zip(sheet.columns, map(_plain, row), strict=True)) for row in sheet.rows
                ]
                for sheet in self.sheets + self.own_sheets
            },
        }


def _plain(cell: Cell) -> Any:
    if isinstance(cell, Estimate):
        return {"value": cell.value, "low": cell.low, "high": cell.high}
    return cell
