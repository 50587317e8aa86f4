"""What a validation finds, as data for the front ends."""

from typing import Any, NamedTuple

from sutra_runtime.core.measurements import ResultTable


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
    tables: list[ResultTable]
    own_tables: list[ResultTable]  # about the user's words and triples
    cosines: dict[str, list[int]]  # histograms over -1 to 1, of unrelated words

    @property
    def approved(self) -> bool:
        return all(gate.passed for gate in self.gates)

    def table(self, key: str) -> ResultTable | None:
        return next((table for table in self.tables + self.own_tables if table.key == key), None)

    def plain(self) -> dict[str, Any]:
        """As JSON's types."""
        return {
            "substrate": self.substrate,
            "approved": self.approved,
            "gates": [{**gate._asdict(), "passed": gate.passed} for gate in self.gates],
            "limits": self.limits,
            **{table.key: table.plain() for table in self.tables + self.own_tables},
        }
