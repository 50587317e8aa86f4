"""Reports as plain text."""

from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from sutra.report import sheets
from sutra_runtime.validation.report import Report, Sheet

_MAX_ROWS = 60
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


def render(reports: Sequence[Report], width: int) -> str:
    """One substrate's tables, or several side by side with what they make of the user's data."""
    console = Console(width=width, color_system=None)

    def show(sheet: Sheet, owner: str = "") -> None:
        if sheet.rows:
            console.print(Text(f"## {sheet.title}{owner}\n{sheet.note}".rstrip()), _table(sheet))
        if (more := len(sheet.rows) - _MAX_ROWS) > 0:
            console.print(Text(f"{more:,} more are in --json and --html.\n"))

    with console.capture() as captured:
        if len(reports) > 1:
            show(sheets.side_by_side(reports))
            for report in reports:
                for sheet in report.own_sheets:
                    show(sheet, f" on {sheets.text(report.substrate)}")
        else:
            for sheet in (*reports[0].sheets, *reports[0].own_sheets, sheets.gates(reports[0])):
                if sheet.key not in _DETAIL:
                    show(sheet)
        for report in reports:
            lines = [sheets.verdict(report), *(f"  limit: {limit}" for limit in report.limits)]
            console.print(Text("\n".join(lines)), soft_wrap=True)
    return "\n".join(line.rstrip() for line in captured.get().splitlines())
