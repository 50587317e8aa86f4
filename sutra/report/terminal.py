"""Reports as plain text."""

from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from sutra.report import wording
from sutra_runtime.core.measurements import ResultTable
from sutra_runtime.validation.report import Report

_MAX_ROWS = 70
# The page and the JSON have these too.
_DETAIL = ("raw_capacity",)


def _table(table: ResultTable) -> Table:
    """Every cell is a `Text`, which rich never reads as markup."""
    grid = Table(box=box.MARKDOWN)
    for name in table.columns:
        grid.add_column(Text(wording.text(name)), overflow="fold")
    for row in table.rows[:_MAX_ROWS]:
        grid.add_row(*(Text(wording.text(cell)) for cell in row))
    return grid


def tables(shown: Sequence[ResultTable], summary: Sequence[str], width: int) -> str:
    """The tables that have rows, and then the lines of the summary."""
    console = Console(width=width, color_system=None)
    with console.capture() as captured:
        for table in shown:
            if table.rows:
                console.print(Text(f"## {table.title}\n{table.note}".rstrip()), _table(table))
            if (more := len(table.rows) - _MAX_ROWS) > 0:
                console.print(Text(f"{more:,} more are in --json and --html.\n"))
        console.print(Text("\n".join(summary)), soft_wrap=True)
    return "\n".join(line.rstrip() for line in captured.get().splitlines())


def render(reports: Sequence[Report], width: int) -> str:
    """One substrate's tables, or several side by side with what they make of the user's data."""
    if len(reports) > 1:
        shown = [wording.side_by_side(reports)] + [
            table._replace(title=f"{table.title} on {wording.text(report.substrate)}")
            for report in reports
            for table in report.own_tables
        ]
    else:
        shown = [*reports[0].tables, *reports[0].own_tables, wording.gates(reports[0])]
    summary = [
        line
        for report in reports
        for line in (wording.verdict(report), *(f"  limit: {limit}" for limit in report.limits))
    ]
    return tables([table for table in shown if table.key not in _DETAIL], summary, width)
