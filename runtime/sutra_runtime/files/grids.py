"""Whole tables, whose columns a program knows by name."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from sutra_runtime.faults import Fault, quote
from sutra_runtime.files.tables import cell_text, read_table


def field_name(header: str, reserved: Collection[str] = ()) -> str:
    """`Calling Code` becomes `calling_code`."""
    name = re.sub(r"\W+", "_", header.lower()).strip("_") or "column"
    return f"_{name}" if name[0].isdigit() else f"{name}_" if name in reserved else name


class Grid(NamedTuple):
    path: Path
    headers: list[str]
    rows: list[tuple[int, list[str]]]  # each with its line

    def columns(self, reserved: Collection[str] = ()) -> dict[str, list[str]]:
        fields: dict[str, str] = {}
        for header in self.headers:
            if (other := fields.setdefault(field_name(header, reserved), header)) != header:
                problem = f"the columns {quote(other)} and {quote(header)} would have one name"
                raise Fault("bad-file", f"{self.path}: {problem}")
        return {field: [cells[i] for _, cells in self.rows] for i, field in enumerate(fields)}


def read_grid(path: Path) -> Grid:
    """A cell that a row of JSON lacks is empty."""
    headers: dict[str, None] = {}
    rows = []
    for row in read_table(path, []):
        if row.fault:
            raise row.fault
        headers |= dict.fromkeys(row.cells)
        rows.append(
            (row.line, [cell_text(row.cells.get(name), path, row.line) for name in headers])
        )
    padded = [(line, cells + [""] * (len(headers) - len(cells))) for line, cells in rows]
    return Grid(path, list(headers), padded)
