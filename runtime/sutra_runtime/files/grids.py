"""Whole tables, whose columns a program knows by name."""

import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from sutra_runtime.core.text import bad_line
from sutra_runtime.faults import Fault, quote
from sutra_runtime.files.structured import cell_text
from sutra_runtime.files.tables import Row, read_table

_INDEX = re.compile(r"|Unnamed: \d+|\.\.\.\d+")  # what pandas and R call a column with no name


def field_name(header: str, reserved: Collection[str] = ()) -> str:
    """`Calling Code` becomes `calling_code`."""
    name = re.sub(r"\W+", "_", header.lower()).strip("_") or "column"
    return f"_{name}" if name[0].isdigit() else f"{name}_" if name in reserved else name


class Grid(NamedTuple):
    path: Path
    lines: list[int]  # where each row starts
    headers: list[str]
    cells: list[list[Any]]  # column by column

    def texts(self, column: int) -> list[str]:
        cells = self.cells[column]
        try:
            if "".join(cells).isascii() and not any("\0" in c or "\r" in c for c in cells):
                return list(map(str.strip, cells))
        except TypeError:
            pass
        return [cell_text(cell, self.path, n) for n, cell in zip(self.lines, cells, strict=True)]

    def columns(self, reserved: Collection[str] = ()) -> dict[str, list[str]]:
        fields: dict[str, int] = {}
        for i, header in enumerate(self.headers):
            if (other := fields.setdefault(field_name(header, reserved), i)) != i:
                pair = f"{quote(self.headers[other])} and {quote(header)}"
                raise Fault("bad-file", f"{self.path}: the columns {pair} would have one name")
        return {field: self.texts(i) for field, i in fields.items()}


def is_filler(header: str, cells: Sequence[Any]) -> bool:
    """Whether a column has no name, and holds nothing or only the rows' numbers."""
    return bool(_INDEX.fullmatch(header)) and all(re.fullmatch(r"\s*\d*", str(c)) for c in cells)


def grid_of(path: Path, rows: Iterator[Row]) -> Grid:
    """A cell that a row of JSON lacks is empty."""
    read = list(rows)
    if fault := next((row.fault for row in read if row.fault), None):
        raise fault
    if all(row.header is read[0].header for row in read):
        headers = list(read[0].header) if read else []
        cells = [[row.values[i] for row in read] for i in range(len(headers))]
    else:
        objects = [row.cells for row in read]
        headers = list({name: None for cells in objects for name in cells})
        cells = [[own.get(name) for own in objects] for name in headers]
    kept = [i for i, header in enumerate(headers) if not is_filler(header, cells[i])]
    return Grid(
        path, [row.line for row in read], [headers[i] for i in kept], [cells[i] for i in kept]
    )


def read_grid(path: Path) -> Grid:
    return grid_of(path, read_table(path, []))


def read_named_rows(path: Path, reserved: Sequence[str]) -> dict[str, list[str]]:
    """The columns of a table whose first column names each row. A repeated row counts once."""
    grid, first = read_grid(path), dict[str, tuple[int, tuple[str, ...]]]()
    columns = grid.columns(reserved)
    for line, cells in zip(grid.lines, zip(*columns.values(), strict=True), strict=False):
        if not cells[0]:
            raise bad_line(path, line, "this row has no name in its first column")
        above, earlier = first.setdefault(cells[0], (line, cells))
        if earlier != cells:
            problem = f"{quote(cells[0])} also names the row on line {above}"
            help = f"line {above}: {', '.join(earlier)}\nline {line}: {', '.join(cells)}"
            raise bad_line(path, line, problem, help)
    once = zip(*(cells for _, cells in first.values()), strict=True)
    return dict(zip(columns, map(list, once), strict=False))
