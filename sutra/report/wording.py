"""A report's cells and verdicts in words, the same for the terminal and the page."""

from collections.abc import Sequence

from sutra.core.diagnostics import one_line
from sutra_runtime.core.measurements import Cell, Estimate, ResultTable
from sutra_runtime.faults import listing, quote
from sutra_runtime.validation.report import Gate, Report


def text(cell: Cell) -> str:
    match cell:
        case None:
            return "-"
        case Estimate(value, low, high, True):
            return f"{value:.1%} ({low * 100:.1f}-{high * 100:.1f})"
        case Estimate(value, low, high):
            digits = 2 if high - low > 0.02 else 3
            return f"{value:z.{digits}f} ({low:z.{digits}f} to {high:z.{digits}f})"
        case int():
            return f"{cell:,}"
        case float():
            return (
                f"{cell:z,.0f}"
                if abs(cell) >= 100
                else f"{cell:z.{3 if abs(cell) < 1.001 else 2}f}"
            )
    return one_line(cell)


def _threshold(gate: Gate) -> str:
    return f"{'<=' if gate.at_most else '>='} {gate.threshold:g}"


def verdict(report: Report) -> str:
    failed = [
        f"{gate.name} ({listing(map(quote, gate.example))})" if gate.example else gate.name
        for gate in report.gates
        if not gate.passed
    ]
    outcome = f"rejected by {listing(failed)}" if failed else "approved"
    return one_line(f"{report.substrate}: {outcome}")


def gates(report: Report) -> ResultTable:
    rows: list[tuple[Cell, ...]] = [
        (gate.name, "pass" if gate.passed else "FAIL", gate.value, _threshold(gate), gate.reason)
        for gate in report.gates
    ]
    return ResultTable(
        "gates", "Gates", "", ("gate", "result", "value", "threshold", "reason"), rows
    )


def side_by_side(reports: Sequence[Report]) -> ResultTable:
    columns: list[dict[str, Cell]] = []
    for report in reports:
        column: dict[str, Cell] = {"verdict": "approved" if report.approved else "REJECTED"}
        geometry = report.table("geometry")
        for measure, raw, centred in geometry.rows if geometry else ():
            if measure in ("width", "effective dimension", "fields that a record holds"):
                column[str(measure)] = centred
            elif measure == "mean length":
                column["raw length"] = raw
        for gate in report.gates:
            column[gate.name] = text(gate.value) + ("" if gate.passed else " FAIL")
        columns.append(column | {"limits": len(report.limits)})
    measures = max(columns, key=len)
    rows = [(measure, *(column.get(measure) for column in columns)) for measure in measures]
    return ResultTable(
        "comparison", "Side by side", "", ("", *(r.substrate for r in reports)), rows
    )
