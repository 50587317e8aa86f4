"""Tables: where the header is, and the rows under it by their columns' names."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, NamedTuple

from sutra_runtime.core.text import bad_line
from sutra_runtime.faults import Fault, SetupFault, listing, quote
from sutra_runtime.files import delimited
from sutra_runtime.files.kinds import File, Kind, open_file
from sutra_runtime.files.structured import cell_text, json_rows, parquet_rows, sheet_rows
from sutra_runtime.files.text import Record, peeked

HEADER_WITHIN = 20  # rows


class Row(NamedTuple):
    """One row of a table, or what is wrong with it."""

    line: int
    header: Sequence[str]  # as the file names the columns
    values: Sequence[Any]
    wanted: list[Any]  # in the order asked for
    fault: Fault | None = None

    @property
    def cells(self) -> dict[str, Any]:
        return dict(zip(self.header, self.values, strict=False))


class Cells(NamedTuple):
    """A file's rows. A row of JSON may be an object, or a `Fault`, in place of its list."""

    rows: Iterator[tuple[int, Any]]
    is_headed: bool = False  # whether the first row is surely the header
    is_padded: bool = False  # whether a row's length says nothing, as in a spreadsheet


def read_cells(file: File, wanted: Sequence[str] = ()) -> Cells:
    match file.kind:
        case Kind.TEXT:
            suits = (lambda rows: _header_at(rows, wanted) is not None) if wanted else None
            mark = delimited.separator(file, suits)
            if mark == delimited.NONE and suits and not suits(delimited.opening(file, mark)):
                mark = delimited.separator(file)  # so that the message lists the real columns
            return Cells(delimited.records(file, mark))
        case Kind.SHEET:
            return Cells(sheet_rows(file.path), is_padded=True)
        case Kind.PARQUET:
            return Cells(parquet_rows(file.path), is_headed=True)
        case Kind.JSON | Kind.JSON_LINES:
            return Cells(json_rows(file))
        case Kind.RDF:
            title = f"{file.path} is RDF, not rows of cells"
            raise SetupFault("bad-file", title, "declare it as a graph")
    help = "vectors are declared as a codebook, with no columns named"
    raise SetupFault("bad-file", f"{file.path} holds vectors, not rows of cells", help)


def column_name(cell: Any) -> str:
    return re.sub(r"[\s-]+", "_", str(cell).strip().casefold())


def _pick(cells: Sequence[Any], wanted: Sequence[str]) -> list[int] | None:
    """Where the wanted columns are. An exact name wins over one in another case."""
    names = [column_name(cell) for cell in cells]
    try:
        return [cells.index(w) if w in cells else names.index(column_name(w)) for w in wanted]
    except ValueError:
        return None


def extent(cells: Sequence[Any]) -> int:
    """How many cells a row has, but for blank ones at its end."""
    return next((i for i in range(len(cells), 0, -1) if str(cells[i - 1]).strip()), 0)


def titles(opening: list[Record]) -> int:
    """How many of a table's first rows are comments, or titles above its header.

    A title has one cell where the table has more, or is narrower and set off by a blank line.
    """
    start = next((i for i, (_, c) in enumerate(opening) if not delimited.is_comment(c)), 0)
    extents = [extent(cells) for _, cells in opening]
    for i, (_, cells) in enumerate(opening[start:], start):
        filled = sum(bool(str(cell).strip()) for cell in cells)
        if filled > 1 or (
            filled == 1 and extents[i] == max(extents[i:]) > 1 and _is_full(opening[i:])
        ):
            start = i
            break
    for i, ((above, _), (below, _)) in list(enumerate(pairwise(opening), 1))[start : start + 8]:
        if below > above + 1 and max(extents[start:i]) < extents[i] >= max(extents[i:]):
            return i
    return start


def _is_full(rows: list[Record]) -> bool:
    """Whether a first row with only its last cell filled is `,name` over an index and a name."""
    return extent(rows[0][1]) == 2 and all(str(cells[0]).strip() for _, cells in rows[1:])


def _header_at(opening: list[Record], wanted: Sequence[str]) -> int | None:
    """The first row that has the wanted names, unless that is a title and a later one has them."""
    opening = opening[:HEADER_WITHIN]
    having = [i for i, (_, cells) in enumerate(opening) if _pick(cells, wanted) is not None]
    return next((i for i in having if i >= titles(opening)), having[0] if having else None)


def _lacking(path: Path, line: int, cells: Sequence[Any], wanted: Sequence[str]) -> SetupFault:
    missing = [quote(name) for name in wanted if _pick(cells, [name]) is None]
    help = f"the columns are {listing(quote(str(cell).strip()) for cell in cells)}"
    return bad_line(path, line, f"there is no column {listing(missing, 'or')}", help)


def ragged(path: Path, line: int, cells: list[Any], width: int) -> SetupFault | None:
    """Spreadsheets pad rows with empty cells, which do no harm."""
    if len(cells) >= width >= extent(cells):
        return None
    help = "put quotes round a cell that holds the separator, such as a number with a decimal comma"
    problem = f"expected {width} cells, but there are {len(cells)}"
    return bad_line(path, line, problem, help if len(cells) > width else None)


def read_table(path: Path, wanted: Sequence[str], streamed: bool = False) -> Iterator[Row]:
    """The rows of a table that has the wanted columns."""
    file = open_file(path, streamed)
    return table_rows(path, read_cells(file, wanted), wanted, file.pause)


def table_rows(path: Path, source: Cells, wanted: Sequence[str], pause: float = 0) -> Iterator[Row]:
    opening, rest = peeked(source.rows, HEADER_WITHIN, pause)
    if not opening:
        return iter(())
    if not all(isinstance(cells, list) for _, cells in opening[:2]):
        return (_object_row(path, line, cells, wanted) for line, cells in chain(opening, rest))
    opening = opening if source.is_headed else [_listed(path, row) for row in opening]
    start = 0 if source.is_headed else titles(opening)
    if wanted and not source.is_headed:
        start = start if (found := _header_at(opening, wanted)) is None else found
    line, names = opening[start]
    if (columns := _pick(names, wanted)) is None:
        raise _lacking(path, line or 1, names, wanted)
    header = [str(cell).strip() for cell in names[: None if source.is_headed else extent(names)]]
    if twice := [name for name in header if name and header.count(name) > 1]:
        raise bad_line(path, line, f"two columns are named {quote(twice[0])}")
    for below, (name, *_) in opening[start + 1 : start + 2] if len(header) == 1 else ():
        if below > line + 1 and column_name(name) == column_name(header[0]):
            help = "remove the title, or else the blank line"
            raise bad_line(path, below, "this may be the header under a title, or a row", help)

    def row(line: int, cells: Any) -> Row:
        if not isinstance(cells, list):
            return Row(line, header, [], [], _not_a(path, line, cells, "list"))
        if len(cells) != (width := len(header)):
            cells = cells + [""] * (width - len(cells)) * source.is_padded
            if fault := ragged(path, line, cells, width):
                return Row(line, header, cells, [], fault)
        return Row(line, header, cells, [cells[column] for column in columns])

    return (row(line, cells) for line, cells in chain(opening[start + 1 :], rest))


def _not_a(path: Path, line: int, row: Any, kind: str) -> Fault:
    return row if isinstance(row, Fault) else bad_line(path, line, f"expected a JSON {kind}")


def _listed(path: Path, row: tuple[int, Any]) -> Record:
    if not isinstance(row[1], list) or not row[1]:
        raise _not_a(path, *row, "list with something in it")
    return row


def _object_row(path: Path, line: int, cells: Any, wanted: Sequence[str]) -> Row:
    if not isinstance(cells, dict):
        return Row(line, [], [], [], _not_a(path, line, cells, "object"))
    names, values = list(cells), list(cells.values())
    if (columns := _pick(names, wanted)) is None:
        return Row(line, names, values, [], _lacking(path, line, names, wanted))
    return Row(line, names, values, [values[column] for column in columns])


def read_columns(path: Path, wanted: Sequence[str]) -> Iterator[list[str]]:
    """The wanted cells of every row, each a text with something in it."""
    for row in read_table(path, wanted):
        if row.fault:
            raise row.fault
        texts = [cell_text(cell, path, row.line) for cell in row.wanted]
        if "" in texts:
            problem = f"the column {quote(wanted[texts.index('')])} has no text"
            raise bad_line(path, row.line, problem)
        yield texts
