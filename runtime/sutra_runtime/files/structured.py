"""Rows from the formats that have cells of their own: spreadsheets, Parquet and JSON."""

import datetime
import json
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO

from sutra_runtime.core.text import bad_line, checked
from sutra_runtime.faults import Fault, SetupFault, quote
from sutra_runtime.files.kinds import File, Kind
from sutra_runtime.files.text import MAX_FILE, Record, opened, within

_ROWS_A_BATCH = 16_384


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
    if isinstance(cell, float):
        return f"{cell:.15g}" if math.isfinite(cell) else ""
    return "" if cell is None else str(cell).lower() if isinstance(cell, bool) else str(cell)


def cell_text(cell: Any, path: Path, line: int) -> str:
    """A cell as trimmed text. A list's items are joined by `|`, or if they cannot be, are JSON."""
    if isinstance(cell, list) and not any(
        isinstance(i, list | dict) or "|" in str(i) for i in cell
    ):
        cell = "|".join([cell_text(item, path, line) for item in cell])
    elif isinstance(cell, list | dict):
        cell = json.dumps(cell, ensure_ascii=False, default=_shown)
    return checked(_shown(cell).strip(), path, line)


def sheet_rows(path: Path) -> Iterator[Record]:
    """Those of the first sheet that is not hidden."""
    from openpyxl import load_workbook
    from openpyxl.utils.escape import unescape

    def cells(file: BinaryIO, values: bool) -> Iterator[Any]:
        sheets = load_workbook(file, read_only=True, data_only=values).worksheets
        sheet = next((sheet for sheet in sheets if sheet.sheet_state == "visible"), sheets[0])
        sheet.reset_dimensions()  # the stated size is often wrong
        return sheet.iter_rows()  # type: ignore[no-any-return]

    with parsing(path) as file, parsing(path) as again:
        formulas, passed = None, 0  # the sheet is read a second time only if a cell has no value
        for line, row in enumerate(cells(file, values=True), 1):
            unsaved = [
                c for c in row if c.value is None and c.data_type == "n" and hasattr(c, "row")
            ]
            if unsaved:
                formulas = formulas or cells(again, values=False)
                for _ in range(line - passed):
                    written, passed = next(formulas), line
                if cell := next(
                    (c for c in unsaved if written[c.column - 1].data_type == "f"), None
                ):
                    problem = f"the formula in {cell.coordinate} has no saved value"
                    raise bad_line(path, line, problem, "open it in a spreadsheet, and save it")
            texts = [checked(unescape(_shown(cell.value)), path, line) for cell in row]
            if "".join(texts).strip():
                yield line, texts


def parquet_rows(path: Path) -> Iterator[Record]:
    """The columns' names, as row 0, and then the rows. Lists stay lists, and the rest is text."""
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    def cells(column: Any, first: int) -> list[Any]:
        kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
        if pa.types.is_nested(kind):
            return column.to_pylist()  # type: ignore[no-any-return]
        if pa.types.is_temporal(kind) or isinstance(kind, pa.BaseExtensionType):
            return list(map(_shown, column.to_pylist()))
        texts: list[str] = column.cast(pa.large_string()).fill_null("").to_pylist()
        if pa.types.is_floating(kind):
            return ["" if text == "nan" else text for text in texts]
        is_clean = (joined := "".join(texts)).isascii() and not re.search("[\r\0]", joined)
        return texts if is_clean else [checked(t, path, n) for n, t in enumerate(texts, first)]

    with parsing(path) as file:
        parquet, first = ParquetFile(file), 1
        # pandas saves an index that has no name under such a one.
        yield (
            0,
            [
                "" if re.fullmatch(r"__index_level_\d+__", n) else n
                for n in parquet.schema_arrow.names
            ],
        )
        for batch in parquet.iter_batches(_ROWS_A_BATCH):
            columns = [cells(column, first) for column in batch.columns]
            yield from zip(count(first), map(list, zip(*columns, strict=True)), strict=False)
            first += len(batch)


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(cells := dict(pairs)) < len(pairs):
        names = [name for name, _ in pairs]
        twice = next(name for name in cells if names.count(name) > 1)
        raise json.JSONDecodeError(f"an object has {quote(twice)} twice", "", 0)
    return cells


def loads(text: str, **options: Any) -> Any:
    """JSON, with one type of error for all that is wrong with it."""
    try:
        return json.loads(text, object_pairs_hook=_once_each, **options)
    except (RecursionError, ValueError) as error:
        if isinstance(error, json.JSONDecodeError):
            raise
        raise json.JSONDecodeError("it is too deep, or a number too long", text, 0) from None


def json_value(path: Path, line: int, text: str, **options: Any) -> Any:
    try:
        return loads(text, **options)
    except json.JSONDecodeError as error:
        raise bad_line(path, line + error.lineno - 1, f"this is not JSON ({error.msg})") from None


def _cells(row: Any) -> list[Any]:
    return list(row.values()) if isinstance(row, dict) else row if isinstance(row, list) else [row]


def _as_written(row: Any, written: Any) -> Any:
    """A cell that is a fraction keeps its digits, so that 1.10 is not 1.1."""
    pairs = zip(_cells(row), _cells(written), strict=True)
    cells = [text if isinstance(cell, float) else cell for cell, text in pairs]
    return dict(zip(row, cells, strict=True)) if isinstance(row, dict) else cells


def json_rows(file: File) -> Iterator[tuple[int, Any]]:
    """Each row, as an object or a list of cells; or for a line that is not JSON, its `Fault`."""
    path = file.path

    def parsed(line: int, text: str, is_all: bool) -> list[Any]:
        def rows(**options: Any) -> list[Any]:
            value = json_value(path, line, text, **options)
            return value if is_all and isinstance(value, list) else [value]

        plain = rows()
        if not any(isinstance(cell, float) for row in plain for cell in _cells(row)):
            return [row if isinstance(row, dict) else _cells(row) for row in plain]
        return list(
            map(_as_written, plain, rows(parse_float=str, parse_constant=lambda _: ""), strict=True)
        )

    if file.kind is Kind.JSON:
        rows = parsed(1, text := "\n".join([line for _, line in file.lines]), True)
        if text.lstrip().startswith("{") and any(
            isinstance(c, list | dict) for c in _cells(rows[0])
        ):
            help = 'save a list with an object for each row, as pandas does with orient="records"'
            raise SetupFault("bad-file", f"{path} holds one object, not a list of rows", help)
        yield from enumerate(rows, 1)
        return
    for line, text in file.lines:
        try:
            if text.strip():
                yield line, parsed(line, text, False)[0]
        except Fault as fault:
            yield line, fault
