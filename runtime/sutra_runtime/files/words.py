"""Word lists: one entry a line."""

from pathlib import Path
from typing import Any

from sutra_runtime.core.text import bad_line
from sutra_runtime.faults import Fault, SetupFault, quote
from sutra_runtime.files import delimited
from sutra_runtime.files.grids import is_filler
from sutra_runtime.files.kinds import File, Kind, open_file
from sutra_runtime.files.structured import cell_text
from sutra_runtime.files.tables import column_name, read_cells

_NAME_IT = 'name the column to use, as in `(text: "word")`'
_COLUMN_NAMES = "word words text texts name names label labels term terms entry entries title item"


def _has_cells(file: File) -> bool:
    """Whether a spreadsheet may have written it."""
    return file.kind is not Kind.TEXT or file.path.suffix.lower() in (".csv", ".tsv")


def is_table(file: File) -> bool:
    """Whether a text has several columns. In a plain one, commas may just be part of the lines."""
    try:
        if (mark := delimited.separator(file)) == delimited.NONE:
            return False
    except SetupFault:  # it has them under more than one separator
        return True
    widths = [
        len(cells) for _, cells in delimited.opening(file, mark) if "".join(cells[1:]).strip()
    ]
    is_most = len(widths) > max(1, len(delimited.opening(file, mark)) / 2)
    if not delimited.is_prose(file, mark):
        return is_most
    return is_most and _has_cells(file) and len(set(widths)) == 1


def read_words(path: Path) -> list[str]:
    return words_of(open_file(path))


def words_of(file: File) -> list[str]:
    """Only blank lines are skipped, and no line is split."""
    path = file.path
    if file.kind is Kind.TEXT and is_table(file):
        help = f"{_NAME_IT}; or if each line is one entry, save them as a JSON list"
        raise SetupFault("bad-file", f"{path} is a table, and a word list has one column", help)
    if not _has_cells(file):
        return [word for _, line in file.lines if (word := line.strip())]
    if file.kind is Kind.TEXT:
        filled = [line for _, line in file.opening if line.strip()]
        pads = (mark for mark in ",;" if all(line.endswith(mark) for line in filled))
        rows = list(delimited.records(file, next(pads, delimited.NONE)))
        rows = [(line, cells) for line, cells in rows if "".join(cells).strip(" ,;")]
    else:
        rows = list((source := read_cells(file)).rows)
        if source.is_headed:
            (_, names), *rows = rows
            kept = [i for i, n in enumerate(names) if not is_filler(n, [c[i] for _, c in rows])]
            return [w for n, c in rows if (w := _only_cell(path, n, [c[i] for i in kept]))]
    words = [word for line, row in rows if (word := _only_cell(path, line, row))]
    is_grid = file.kind in (Kind.TEXT, Kind.SHEET)
    if is_grid and len(words) > 1 and column_name(words[0]) in _COLUMN_NAMES.split():
        help = (
            f"if it is the header, add `(text: {quote(words[0])})`. If not, save the list as .txt"
        )
        raise bad_line(path, rows[0][0], f"{quote(words[0])} may be a header, or an entry", help)
    return words


def _only_cell(path: Path, line: int, row: Any) -> str:
    if isinstance(row, Fault):
        raise row
    cells = [cell for cell in (row.values() if isinstance(row, dict) else row) if cell != ""]
    if len(cells) > 1 or any(isinstance(cell, list | dict) for cell in cells):
        raise bad_line(path, line, "a word list has one text in a row, but this has more", _NAME_IT)
    return cell_text(cells[0], path, line) if cells else ""
