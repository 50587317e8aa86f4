"""Spreadsheets, Parquet and JSON, turned into lines of CSV or JSON for the one reader."""

import csv
import datetime
import io
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from sutra_runtime.faults import Fault, SetupFault
from sutra_runtime.files.text import MAX_FILE, Line, bad_line, checked, opened, text_lines, within


@contextmanager
def parsing(path: Path, limit: int = MAX_FILE) -> Iterator[BinaryIO]:
    """Open a file for another library, which may refuse it with any type of error."""
    import zipfile

    with opened(path) as file:
        try:
            within(limit, path.stat().st_size, path)
            if zipfile.is_zipfile(file):
                within(
                    limit, sum(part.file_size for part in zipfile.ZipFile(file).infolist()), path
                )
            file.seek(0)
            yield file
        except Fault:
            raise
        except Exception as error:
            reason = str(error).strip().partition("\n")[0] or type(error).__name__
            raise SetupFault(
                "bad-file", f"cannot read {path} as {path.suffix}: {reason}"
            ) from error


def _shown(cell: Any) -> str:
    """About as a spreadsheet shows it."""
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        cell = cell.date()
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15:
        cell = int(cell)
    return "" if cell is None else str(cell).lower() if isinstance(cell, bool) else str(cell)


def _line(row: Any) -> str:
    if isinstance(row, dict):
        return json.dumps(row, ensure_ascii=False, default=_shown)
    cells = [_shown(cell) for cell in (row if isinstance(row, list | tuple) else [row])]
    csv.writer(line := io.StringIO(), quoting=csv.QUOTE_ALL, lineterminator="").writerow(cells)
    return line.getvalue() if any(cells) else ""


def _sheet(path: Path) -> Iterator[Any]:
    from openpyxl import load_workbook

    with parsing(path) as file:
        sheet = load_workbook(file, read_only=True, data_only=True).worksheets[0]
        sheet.reset_dimensions()  # the stated size is often wrong
        width = 0
        for row in sheet.iter_rows(values_only=True):
            cells = list(row)
            while cells and cells[-1] is None:
                cells.pop()
            width = max(width, len(cells))
            yield cells + [None] * (width - len(cells))


def _parquet(path: Path) -> Iterator[Any]:
    from pyarrow.parquet import ParquetFile

    with parsing(path) as file:
        for batch in ParquetFile(file).iter_batches(4096):
            # pandas saves its row numbers under such a name.
            yield from batch.select(
                [n for n in batch.column_names if not n.startswith("__index")]
            ).to_pylist()


def _json(path: Path) -> Iterable[Any]:
    text = "\n".join([line for _, line in text_lines(path)])
    try:
        rows = loads(text)
    except json.JSONDecodeError as error:
        raise bad_line(path, error.lineno, f"this is not JSON ({error.msg})") from None
    return rows if isinstance(rows, list) else [rows]


def loads(text: str) -> Any:
    """JSON, with one type of error for all that is wrong with it."""
    try:
        return json.loads(text)
    except (RecursionError, ValueError) as error:
        if isinstance(error, json.JSONDecodeError):
            raise
        raise json.JSONDecodeError("it is too deep, or a number too long", text, 0) from None


_READERS: dict[str, Callable[[Path], Iterable[Any]]] = {
    ".xlsx": _sheet,
    ".parquet": _parquet,
    ".json": _json,
}


def is_structured(path: Path) -> bool:
    """Whether its lines are cells, and never just text."""
    return path.suffix.lower() in (*_READERS, ".jsonl", ".ndjson")


def read_lines(path: Path, streamed: bool = False) -> Iterator[Line]:
    """Numbered lines, whatever the format. In a format without lines, they are its rows."""
    if (reader := _READERS.get(path.suffix.lower())) is None:
        return text_lines(path, streamed)
    return ((n, checked(_line(row), path, n)) for n, row in enumerate(reader(path), 1))
