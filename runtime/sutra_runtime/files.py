"""Reading users' data: word lists, tables (CSV, TSV, JSON Lines) and triples."""

from __future__ import annotations

import csv
import io
import json
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import normalize

from sutra_runtime.faults import Fault, SetupFault, did_you_mean, listing, quote

STANDARD_INPUT = Path("<standard input>")  # this very object: no file name is taken for it
MAX_LINE = 16_000_000

_SEPARATORS = "\t,;|"
_HEADER_WITHIN = 20
_UNDECODED = re.compile("[\0\udc80-\udcff]")
_TRIPLE_COLUMNS = (
    "subject subj s head h source src from start entity1 node1 head_entity",
    "relation rel r predicate pred p property edge label type relationship relation_type link",
    "object obj o tail t target dst destination to end entity2 node2 tail_entity value",
)

composed = partial(normalize, "NFC")
"""Accents are composed wherever text enters, so that equal-looking names are equal."""

Line = tuple[int, str]


class Row(NamedTuple):
    """One row of a table, or what is wrong with it."""

    line: int
    cells: dict[str, Any]  # as the file names them
    wanted: list[Any]  # in the order asked for
    fault: Fault | None = None


def _bad(path: Path, line: int, problem: str, help: str | None = None) -> SetupFault:
    return SetupFault("bad-file", f"{path}, line {line}: {problem}", help)


@contextmanager
def opened(path: Path) -> Iterator[io.TextIOBase]:
    """Open UTF-8 text. `checked` reports any bytes that are not."""
    if "\0" in str(path):
        raise SetupFault("no-file", f"cannot read {path}: a path cannot hold a NUL")
    try:
        source = sys.stdin.fileno() if path is STANDARD_INPUT else path
        with open(
            source, encoding="utf-8-sig", errors="surrogateescape", closefd=source is path
        ) as file:
            yield file
    except OSError as error:
        siblings = [sibling.name for sibling in islice(path.parent.glob("*"), 10_000)]
        help = (
            did_you_mean(path.name, siblings, 0.7) if isinstance(error, FileNotFoundError) else None
        )
        raise SetupFault("no-file", f"cannot read {path}: {error.strerror}", help) from error


def checked(text: str, path: Path, first_line: int = 1) -> str:
    if ("\0" in text or not text.isascii()) and (bad := _UNDECODED.search(text)):
        line = first_line + text.count("\n", 0, bad.start())
        raise _bad(path, line, "this is not UTF-8 text", "save the file as UTF-8")
    return composed(text)


def _lines(path: Path) -> Iterator[Line]:
    """Numbered lines without their ends, read a block at a time."""

    def read() -> Iterator[Iterator[Line]]:
        number = 1
        with opened(path) as file:
            while block := file.read(1 << 16):
                rest = file.readline(MAX_LINE)
                lines = checked(block + rest, path, number).removesuffix("\n").split("\n")
                if len(rest) == MAX_LINE:
                    raise _bad(
                        path, number + len(lines) - 1, f"it is over {MAX_LINE:,} characters long"
                    )
                yield enumerate(lines, number)
                number += len(lines)

    return chain.from_iterable(read())


def read_words(path: Path) -> list[str]:
    """One entry a line. Only blank lines are skipped."""
    return [word for _, line in _lines(path) if (word := line.strip())]


def _split(line: str, separator: str) -> list[str]:
    """One line's cells. Quotes that do not enclose a whole cell are just text."""
    if '"' in line:
        try:
            return next(csv.reader([line], delimiter=separator, strict=True, skipinitialspace=True))
        except csv.Error:
            pass
    return line.split(separator)


def _records(lines: Iterator[Line], separator: str, path: Path) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not blank. Except between tabs, a quoted cell may span lines."""
    blank = f" \t{separator}"
    for number, line in lines:
        if not line.strip(blank):
            continue
        if '"' not in line or separator == "\t":
            yield number, _split(line, separator)
            continue
        more = chain([f"{line}\n"], (f"{text}\n" for _, text in lines))
        try:
            csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
            cells = next(csv.reader(more, delimiter=separator, strict=True, skipinitialspace=True))
        except csv.Error as error:
            help = 'enclose the whole cell in quotes, and write a quote inside it as ""'
            raise _bad(
                path, number, f"a quoted cell does not end properly ({error})", help
            ) from None
        if any(cells):
            yield number, cells


def _opening(lines: Iterator[Line]) -> list[Line]:
    """The first lines that are not blank, with the blank ones among them."""
    opening: list[Line] = []
    filled = 0
    for line in lines:
        opening.append(line)
        filled += bool(line[1].strip(f" {_SEPARATORS}"))
        if filled == _HEADER_WITHIN:
            break
    return opening


def _find_header(
    opening: list[Line], columns: Callable[[list[str]], list[int] | None]
) -> tuple[int, str, list[int]] | None:
    """The first line that `columns` recognises: its position, separator and columns."""
    for position, (_, line) in enumerate(opening):
        for separator in _SEPARATORS:
            if (found := columns(_split(line, separator))) is not None:
                return position, separator, found
    return None


def _column_name(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.strip().casefold())


def _pick(cells: Sequence[str], wanted: Sequence[str]) -> list[int] | None:
    """Where the wanted columns are. An exact name wins over one in another case."""
    names = [_column_name(cell) for cell in cells]
    try:
        return [cells.index(w) if w in cells else names.index(_column_name(w)) for w in wanted]
    except ValueError:
        return None


def _lacking(path: Path, line: int, cells: Sequence[str], wanted: Sequence[str]) -> SetupFault:
    missing = [quote(name) for name in wanted if _pick(cells, [name]) is None]
    help = f"the columns are {listing(quote(cell.strip()) for cell in cells)}"
    return _bad(path, line, f"there is no column {listing(missing, 'or')}", help)


def _ragged(path: Path, line: int, cells: list[str], width: int) -> SetupFault | None:
    """Spreadsheets pad rows with empty cells, which do no harm."""
    if len(cells) < width or any(map(str.strip, cells[width:])):
        return _bad(path, line, f"expected {width} cells, but there are {len(cells)}")
    return None


def read_table(path: Path, wanted: Sequence[str]) -> Iterator[Row]:
    """Stream a table that has the wanted columns. A title above the header is skipped."""
    lines = _lines(path)
    opening = _opening(lines)
    first = next((line for line in opening if line[1].strip(f" {_SEPARATORS}")), None)
    if first is None:
        return iter(())
    if first[1].lstrip().startswith("{"):
        rest = chain(opening, lines)
        return (_json_row(path, number, line, wanted) for number, line in rest if line.strip())
    if (found := _find_header(opening, partial(_pick, wanted=wanted))) is None:
        cells = max((_split(first[1], separator) for separator in _SEPARATORS), key=len)
        raise _lacking(path, first[0], cells, wanted)
    position, separator, columns = found
    if not wanted:
        position, separator = opening.index(first), max(_SEPARATORS, key=first[1].count)
    records = _records(chain(opening[position:], lines), separator, path)
    line, header = next(records)
    header = [cell.strip() for cell in header]
    while len(header) > 1 and not header[-1]:
        header.pop()
    if twice := [name for name in header if name and header.count(name) > 1]:
        raise _bad(path, line, f"two columns are named {quote(twice[0])}")

    def row(line: int, cells: list[str]) -> Row:
        fault = None if len(cells) == len(header) else _ragged(path, line, cells, len(header))
        named = dict(zip(header, cells + [""] * (len(header) - len(cells)), strict=False))
        return Row(line, named, [] if fault else [cells[column] for column in columns], fault)

    return (row(line, cells) for line, cells in records)


def _json_row(path: Path, line: int, text: str, wanted: Sequence[str]) -> Row:
    try:
        cells = json.loads(text)
    except (ValueError, RecursionError) as error:
        return Row(
            line, {}, [], _bad(path, line, f"this is not JSON ({getattr(error, 'msg', error)})")
        )
    if not isinstance(cells, dict):
        return Row(line, {}, [], _bad(path, line, "expected a JSON object"))
    names = list(cells)
    if (columns := _pick(names, wanted)) is None:
        return Row(line, cells, [], _lacking(path, line, names, wanted))
    return Row(line, cells, [cells[names[column]] for column in columns])


def read_columns(path: Path, wanted: Sequence[str]) -> Iterator[list[str]]:
    """The wanted cells of every row, each a text with something in it."""
    for row in read_table(path, wanted):
        if row.fault:
            raise row.fault
        texts = [
            str(cell).strip() if isinstance(cell, str | int | float) else "" for cell in row.wanted
        ]
        if "" in texts:
            raise _bad(path, row.line, f"the column {quote(wanted[texts.index('')])} has no text")
        yield [checked(text, path, row.line) for text in texts]


def _triple_columns(cells: Sequence[str]) -> list[int] | None:
    """Where subject, relation and object are, if these cells name them."""
    names = [_column_name(cell) for cell in cells]
    found = [
        next((names.index(name) for name in known.split() if name in names), -1)
        for known in _TRIPLE_COLUMNS
    ]
    return None if -1 in found else found


def read_triples(path: Path) -> tuple[list[str], list[str], list[str]]:
    """Subjects, relations and objects, from three columns with a header or without."""
    lines = _lines(path)
    opening = _opening(lines)
    filled = [line for _, line in opening if line.strip(f" {_SEPARATORS}")]
    if not filled:
        return [], [], []
    if filled[0].lstrip().startswith('{"'):
        keys = list(_json_row(path, 1, filled[0], []).cells)
        named = _triple_columns(keys)
        wanted = [keys[i] for i in named] if named else ["subject", "relation", "object"]
        subjects, relations, objects = map(list, zip(*read_columns(path, wanted), strict=True))
        return subjects, relations, objects

    position, columns, width = 0, [0, 1, 2], 3
    separator = max(_SEPARATORS, key=lambda s: sum(len(_split(line, s)) == 3 for line in filled))
    header = None
    if found := _find_header(opening, _triple_columns):
        cells = _split(opening[found[0]][1], found[1])
        above = [_split(line, found[1]) for _, line in opening[: found[0]]]
        # Below a full row, even these names are data.
        if not any(sum(map(bool, map(str.strip, row))) >= 3 for row in above):
            (position, separator, columns), header = found, [cell.strip() for cell in cells]
            width = max(i for i, cell in enumerate(header, 1) if cell)

    flat: list[str] = []
    for line, cells in _records(chain(opening[position:], lines), separator, path):
        if len(cells) != width:
            if fault := _ragged(path, line, cells, width):
                fault.help = "a graph has three columns: subject, relation and object"
                raise fault
            del cells[width:]
        flat += cells
        if not (
            cells[columns[0]].strip() and cells[columns[1]].strip() and cells[columns[2]].strip()
        ):
            raise _bad(path, line, "a subject, relation or object is empty")
    subjects, relations, objects = (list(map(str.strip, flat[i::width])) for i in columns)
    # A first row that looks like a header is still data if other rows use its relation.
    skip = header is not None and (
        width > 3 or columns != [0, 1, 2] or relations.count(relations[0]) == 1
    )
    return subjects[skip:], relations[skip:], objects[skip:]
