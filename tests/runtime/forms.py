"""One table, saved in each of the ways that people save them."""

import csv
import io
import json
import unicodedata

import openpyxl
import pyarrow
import pyarrow.parquet


def _text(rows, separator=",", **options):
    file = io.StringIO()
    csv.writer(file, delimiter=separator, **{"lineterminator": "\n", **options}).writerows(rows)
    return file.getvalue()


def _objects(rows):
    return [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]


def _sheet(rows):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append([_typed(cell) for cell in row])
    for cell in (cell for row in book.active for cell in row if cell.data_type == "f"):
        cell.data_type = "s"
    book.save(file)
    return file.getvalue()


def _typed(cell):
    return int(cell) if cell.isascii() and cell.isdigit() and cell[0] != "0" else cell or None


def _parquet(rows):
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(_objects(rows)), file := io.BytesIO())
    return file.getvalue()


def _spaced(rows):
    return [row for filled in rows for row in (filled, [""] * len(filled), [])]


def _titled(rows):
    return [["Export of 1 March"] + [""] * (len(rows[0]) - 1), [], *rows]


# From rows, the first of which is the header, to a file's content. The name ends in its suffix.
ANY_FILE = {
    "bom.csv": lambda rows: _text(rows).encode("utf-8-sig"),
    "crlf.csv": lambda rows: _text(rows, lineterminator="\r\n").encode(),
    "cr.csv": lambda rows: _text(rows, lineterminator="\r").encode(),
    "utf16.tsv": lambda rows: _text(rows, "\t", lineterminator="\r\n").encode("utf-16"),
    "quoted.csv": lambda rows: _text(rows, quoting=csv.QUOTE_ALL).encode(),
    "blank_rows.csv": lambda rows: _text(_spaced(rows)).encode(),
    "no_final_newline.csv": lambda rows: _text(rows).rstrip("\n").encode(),
    "decomposed.csv": lambda rows: unicodedata.normalize("NFD", _text(rows)).encode(),
    "repeats.csv": lambda rows: _text(rows + rows[1:]).encode(),
    "sheet.xlsx": lambda rows: _sheet(_spaced(rows)),
}
WITH_HEADER = {
    "semicolons.csv": lambda rows: _text(rows, ";").encode(),
    "pipes.txt": lambda rows: _text(rows, "|").encode(),
    "title.csv": lambda rows: _text(_titled(rows)).encode(),
    "header_case.csv": lambda rows: _text(
        [[f" {n.upper()} " for n in rows[0]], *rows[1:]]
    ).encode(),
    "titled_sheet.XLSX": lambda rows: _sheet(_titled(rows)),
    "lines.jsonl": lambda rows: "\n".join(map(json.dumps, _objects(rows))).encode(),
    "objects.json": lambda rows: json.dumps(_objects(rows), indent=1).encode(),
    "columns.parquet": _parquet,
}
WORDS_ONLY = {
    "strings.json": lambda rows: json.dumps([word for (word,) in rows]).encode(),
    "strings.jsonl": lambda rows: "\n".join(json.dumps(word) for (word,) in rows).encode(),
    "column.parquet": lambda rows: _parquet([["word"], *rows]),
}
