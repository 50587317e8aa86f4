"""Tables with named columns: delimited text and JSON Lines."""

from __future__ import annotations

import csv
import json
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from sutra_runtime.faults import Fault, SetupFault, listing, quote
from sutra_runtime.files.formats import loads, read_lines
from sutra_runtime.files.text import MAX_LINE, Line, bad_line, checked

SEPARATORS = "\t,;|"
_HEADER_WITHIN = 20


class Row(NamedTuple):
    """One row of a table, or what is wrong with it."""

    line: int
    cells: dict[str, Any]  # as the file names them
    wanted: list[Any]  # in the order asked for
    fault: Fault | None = None


def split_line(line: str, separator: str) -> list[str]:
    """One line's cells. Quotes that do not enclose a whole cell are just text."""
    if '"' in line:
        try:
            return next(csv.reader([line], delimiter=separator, strict=True, skipinitialspace=True))
        except csv.Error:
            pass
    cells = line.split(separator)
    return [cell.lstrip(" ") for cell in cells] if f"{separator} " in line else cells


def read_records(
    lines: Iterator[Line], separator: str, path: Path
) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not blank. Except between tabs, a quoted cell may span lines."""
    blank = f" \t{separator}"
    for number, line in lines:
        if not line.strip(blank):
            continue
        if '"' not in line or separator == "\t":
            yield number, split_line(line, separator)
            continue
        more = chain([f"{line}\n"], (f"{text}\n" for _, text in lines))
        try:
            csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
            cells = next(csv.reader(more, delimiter=separator, strict=True, skipinitialspace=True))
        except csv.Error as error:
            help = 'enclose the whole cell in quotes, and write a quote inside it as ""'
            raise bad_line(
                path, number, f"a quoted cell does not end properly ({error})", help
            ) from None
        if any(cells):
            yield number, cells


def read_opening(lines: Iterator[Line]) -> list[Line]:
    """The first lines that are not blank, with the blank ones among them."""
    opening: list[Line] = []
    filled = 0
    for line in lines:
        opening.append(line)
        filled += bool(line[1].strip(f" {SEPARATORS}"))
        if filled == _HEADER_WITHIN:
            break
    return opening


def find_header(
    opening: list[Line], columns: Callable[[list[str]], list[int] | None]
) -> tuple[int, str, list[int]] | None:
    """The first line that `columns` recognises: its position, separator and columns."""
    for position, (_, line) in enumerate(opening):
        for separator in SEPARATORS:
            if (found := columns(split_line(line, separator))) is not None:
                return position, separator, found
    return None


def _widest_start(opening: list[Line]) -> tuple[int, str]:
    """A header of unknown names is the first line with several cells, if most have as many."""
    filled = [(i, line) for i, (_, line) in enumerate(opening) if line.strip(f" {SEPARATORS}")]
    best = 0, 0, -filled[0][0], "\t"
    for separator in SEPARATORS:
        rows = [(i, split_line(line, separator)) for i, line in filled]
        start = next(((i, len(row)) for i, row in rows if sum(map(bool, row)) > 1), None)
        if start and (agreeing := sum(len(row) == start[1] for _, row in rows)) * 2 > len(rows):
            best = max(best, (agreeing, start[1], -start[0], separator))
    return -best[2], best[3] if best[0] else max(SEPARATORS, key=filled[0][1].count)


def column_name(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.strip().casefold())


def _pick(cells: Sequence[str], wanted: Sequence[str]) -> list[int] | None:
    """Where the wanted columns are. An exact name wins over one in another case."""
    names = [column_name(cell) for cell in cells]
    try:
        return [cells.index(w) if w in cells else names.index(column_name(w)) for w in wanted]
    except ValueError:
        return None


def _lacking(path: Path, line: int, cells: Sequence[str], wanted: Sequence[str]) -> SetupFault:
    missing = [quote(name) for name in wanted if _pick(cells, [name]) is None]
    help = f"the columns are {listing(quote(cell.strip()) for cell in cells)}"
    return bad_line(path, line, f"there is no column {listing(missing, 'or')}", help)


def ragged(path: Path, line: int, cells: list[str], width: int) -> SetupFault | None:
    """Spreadsheets pad rows with empty cells, which do no harm."""
    if len(cells) < width or any(map(str.strip, cells[width:])):
        return bad_line(path, line, f"expected {width} cells, but there are {len(cells)}")
    return None


def read_table(path: Path, wanted: Sequence[str], streamed: bool = False) -> Iterator[Row]:
    """The rows of a table that has the wanted columns. A title above the header is skipped."""
    lines = read_lines(path, streamed)
    opening = read_opening(lines)
    first = next((line for line in opening if line[1].strip(f" {SEPARATORS}")), None)
    if first is None:
        return iter(())
    if first[1].lstrip().startswith("{"):
        rest = chain(opening, lines)
        return (json_row(path, number, line, wanted) for number, line in rest if line.strip())
    if (found := find_header(opening, partial(_pick, wanted=wanted))) is None:
        cells = max((split_line(first[1], separator) for separator in SEPARATORS), key=len)
        raise _lacking(path, first[0], cells, wanted)
    position, separator, columns = found
    if not wanted:
        position, separator = _widest_start(opening)
    records = read_records(chain(opening[position:], lines), separator, path)
    line, header = next(records, (first[0], []))
    header = [cell.strip() for cell in header]
    while len(header) > 1 and not header[-1]:
        header.pop()
    if twice := [name for name in header if name and header.count(name) > 1]:
        raise bad_line(path, line, f"two columns are named {quote(twice[0])}")

    def row(line: int, cells: list[str]) -> Row:
        fault = None if len(cells) == len(header) else ragged(path, line, cells, len(header))
        named = dict(zip(header, cells + [""] * (len(header) - len(cells)), strict=False))
        return Row(line, named, [] if fault else [cells[column] for column in columns], fault)

    return (row(line, cells) for line, cells in records)


def json_value(path: Path, line: int, text: str) -> Any:
    try:
        return loads(text)
    except json.JSONDecodeError as error:
        raise bad_line(path, line, f"this is not JSON ({error.msg})") from None


def json_row(path: Path, line: int, text: str, wanted: Sequence[str]) -> Row:
    try:
        cells = json_value(path, line, text)
    except Fault as fault:
        return Row(line, {}, [], fault)
    if not isinstance(cells, dict):
        return Row(line, {}, [], bad_line(path, line, "expected a JSON object"))
    names = list(cells)
    if (columns := _pick(names, wanted)) is None:
        return Row(line, cells, [], _lacking(path, line, names, wanted))
    return Row(line, cells, [cells[names[column]] for column in columns])


def cell_text(cell: Any, path: Path, line: int) -> str:
    """A cell as trimmed text. In JSON it may also be a number, a truth value or null."""
    if isinstance(cell, list | dict):
        raise bad_line(path, line, "expected text, found a list or an object")
    text = "" if cell is None else cell if isinstance(cell, str) else json.dumps(cell)
    return checked(text.strip(), path, line)


def read_columns(path: Path, wanted: Sequence[str]) -> Iterator[list[str]]:
    """The wanted cells of every row, each a text with something in it."""
    for row in read_table(path, wanted):
        if row.fault:
            raise row.fault
        texts = [cell_text(cell, path, row.line) for cell in row.wanted]
        if "" in texts:
            raise bad_line(
                path, row.line, f"the column {quote(wanted[texts.index('')])} has no text"
            )
        yield texts
