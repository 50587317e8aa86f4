"""Reports as plain text."""

from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from sutra.report import sheets
from sutra_runtime.sheets import Sheet
from sutra_runtime.validation.report import Report

_MAX_ROWS = 70
# The page and the JSON have these too.
_DETAIL = ("raw_capacity",)


def _table(sheet: Sheet) -> Table:
    """Every cell is a `Text`, which rich never reads as markup."""
    table = Table(box=box.MARKDOWN)
    for name in sheet.columns:
        table.add_column(Text(sheets.text(name)), overflow="fold")
    for row in sheet.rows[:_MAX_ROWS]:
        table.add_row(*(Text(sheets.text(cell)) for cell in row))
    return table


def tables(shown: Sequence[Sheet], summary: Sequence[str], width: int) -> str:
    """The sheets that have rows, and then the lines of the summary."""
    console = Console(width=width, color_system=None)
    with console.capture() as captured:
        for sheet in shown:
            if sheet.rows:
                console.print(Text(f"## {sheet.title}\n{sheet.note}".rstrip()), _table(sheet))
            if (more := len(sheet.rows) - _MAX_ROWS) > 0:
                console.print(Text(f"{more:,} more are in --json and --html.\n"))
        console.print(Text("\n".join(summary)), soft_wrap=True)
    return "\n".join(line.rstrip() for line in captured.get().splitlines())


def render(reports: Sequence[Report], width: int) -> str:
    """One substrate's tables, or several side by side with what they make of the user's data."""
    if len(reports) > 1:
        shown = [sheets.side_by_side(reports)] + [
            sheet._replace(title=f"{sheet.title} on {sheets.text(report.substrate)}")
            for report in reports
            for sheet in report.own_sheets
        ]
    else:
        shown = [*reports[0].sheets, *reports[0].own_sheets, sheets.gates(reports[0])]
    summary = [
        line
        for report in reports
        for line in (sheets.verdict(report), *(f"  limit: {limit}" for limit in report.limits))
    ]
    return tables([sheet for sheet in shown if sheet.key not in _DETAIL], summary, width)
