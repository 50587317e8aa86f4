"""Random tables and graphs, as real programs write them, read back the same or are refused."""

import csv
import datetime
from collections import Counter
from random import Random

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

from sutra_runtime import files
from sutra_runtime.faults import Fault

PIECES = [
    "Ann", "bob", "Zürich", "東京", "007", "1e5", "80,5", "NA", "None", "Li, An", "a;b",
    "x|y", "a b", "1.10", "name",
    '"Heroes"', '12" single', "it's", "two\nlines", "tab\there", "C:\\data", "#1", "-3",
]  # fmt: skip
NAMES = ["name", "Unit Price", "city", "note", "year", "text"]


def by_csv(separator, encoding="utf-8", **options):
    def write(path, header, rows):
        with path.open("w", newline="", encoding=encoding) as file:
            csv.writer(file, delimiter=separator, **options).writerows(
                [header] * bool(header) + rows
            )

    return write


def by_pandas(method, **options):
    def write(path, header, rows):
        getattr(pd.DataFrame(rows, columns=header or None, dtype=str), method)(path, **options)

    return write


def by_r(separator, numbered=False, quote='""'):
    """`write.csv`, `write.csv2` and `write.table` quote every text."""

    def write(path, header, rows):
        header = header or [f"V{i + 1}" for i in range(len(rows[0]))]
        lines = [[str(i or "")] * numbered + row for i, row in enumerate([header, *rows])]
        cells = ([f'"{cell.replace(chr(34), quote)}"' for cell in line] for line in lines)
        path.write_text("".join(separator.join(line) + "\n" for line in cells), "utf-8")

    return write


def by_excel_as_text(path, header, rows):
    """Between tabs, Excel quotes a cell with a comma too."""

    def cell(text):
        return '"{}"'.format(text.replace('"', '""')) if set(text) & set(',"\t\n') else text

    lines = ("\t".join(map(cell, row)) + "\r\n" for row in [header] * bool(header) + rows)
    path.write_bytes("".join(lines).encode("utf-16"))


WRITERS = {
    "csv.csv": by_csv(","),
    "csv_tabs.tsv": by_csv("\t"),
    "csv_all.tsv": by_csv("\t", quoting=csv.QUOTE_ALL),
    "excel.csv": by_csv(",", "utf-8-sig"),
    "excel_european.csv": by_csv(";", "utf-8-sig"),
    "excel_unicode.txt": by_excel_as_text,
    "pandas.csv": by_pandas("to_csv"),
    "pandas_plain.csv": by_pandas("to_csv", index=False),
    "pandas.tsv": by_pandas("to_csv", sep="\t"),
    "pandas.xlsx": by_pandas("to_excel"),
    "pandas.parquet": by_pandas("to_parquet", index=True),
    "pandas.json": by_pandas("to_json"),
    "pandas_records.json": by_pandas("to_json", orient="records"),
    "pandas.jsonl": by_pandas("to_json", orient="records", lines=True),
    "r.csv": by_r(",", numbered=True),
    "r_european.csv": by_r(";"),
    "r_table.tsv": by_r("\t", quote='\\"'),
}
# These lose what was written, or hold no list of rows.
MOSTLY_REFUSED = ("pandas.json", "r_table.tsv")


def cells(chance, pieces, count):
    return [" ".join(chance.sample(pieces, chance.choice([1, 1, 2]))) for _ in range(count)]


@pytest.mark.parametrize("writer", WRITERS)
def test_tables_and_graphs(writer, tmp_path):
    path, outcomes = tmp_path / writer, Counter()
    for seed in range(15 if writer.endswith(".xlsx") else 150):
        chance = Random(seed)
        pieces, count = chance.sample(PIECES, chance.randint(3, 9)), chance.randint(1, 12)
        header = chance.sample(NAMES, chance.randint(1, 4))
        table = [cells(chance, pieces, len(header)) for _ in range(count)]
        edges = [cells(chance, pieces, 3) for _ in range(count)]
        for edge in edges:
            edge[1] = chance.choice(["knows", "lives in", "made_by"])
        for names, rows, read in (
            (header, table, lambda: files.read_grid(path).columns().values()),
            (header, table, lambda: zip(*files.read_columns(path, header), strict=True)),  # noqa: B023
            (
                chance.choice([[], ["head", "relation", "tail"]]),
                edges,
                lambda: files.read_triples(path)[:3],
            ),
        ):
            WRITERS[writer](path, names, rows)
            try:
                assert list(map(list, zip(*read(), strict=True))) == rows, (seed, path.read_bytes())
                outcomes["read"] += 1
            except Fault as fault:
                assert writer in fault.title
                outcomes["refused"] += 1
    assert writer in MOSTLY_REFUSED or outcomes["refused"] <= 0.05 * outcomes.total()


def test_the_cells_of_a_sheet(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["old"])
    book.active.sheet_state, book.active = "hidden", book.create_sheet()
    book.active.append([None, "sum", "day", "yes", "note"])
    book.active.append([None, 0.1 + 0.2, datetime.datetime(2024, 3, 1), True, "a_x000D_\nb"])
    book.save(path := tmp_path / "t.xlsx")
    cells = [column for (column,) in files.read_grid(path).columns().values()]
    assert cells == ["0.3", "2024-03-01", "true", "a\nb"]
    book.active.append([None, "=B2*2"])
    book.save(path)
    with pytest.raises(Fault, match="the formula in B3 has no saved value"):
        files.read_grid(path)


def test_the_cells_of_parquet(tmp_path):
    columns = {
        "single": pa.array([0.1, float("nan")], pa.float32()),
        "whole": pa.array([1.0, None]),
        "bytes": pa.array([b"cat", b""]),
        "kind": pa.array(["a", "a"]).dictionary_encode(),
        "day": pa.array([datetime.datetime(2024, 3, 1), None]),
        "tags": pa.array([["a", "b"], []]),
    }
    pyarrow.parquet.write_table(pa.table(columns), path := tmp_path / "t.parquet")
    first, second = zip(*files.read_grid(path).columns().values(), strict=True)
    assert first == ("0.1", "1", "cat", "a", "2024-03-01", "a|b")
    assert second == ("", "", "", "a", "", "")
