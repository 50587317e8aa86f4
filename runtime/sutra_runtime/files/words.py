"""Word lists: one entry a line."""

from pathlib import Path

from sutra_runtime.files.formats import is_structured, read_lines
from sutra_runtime.files.tables import cell_text, json_value, split_line
from sutra_runtime.files.text import bad_line


def read_words(path: Path) -> list[str]:
    """Only blank lines are skipped, and no line is split."""
    lines = read_lines(path)
    if is_structured(path):
        words = (_only_cell(path, *line) for line in lines if line[1].strip())
    elif path.suffix.lower() in (".csv", ".tsv"):  # a spreadsheet quotes some cells
        words = (_unquoted(line) for _, line in lines)
    else:
        words = (line for _, line in lines)
    return list(filter(None, map(str.strip, words)))


def _unquoted(line: str) -> str:
    cells = split_line(line, ",")
    return cells[0] if len(cells) == 1 else line


def _only_cell(path: Path, number: int, line: str) -> str:
    is_json = line.lstrip().startswith("{") or path.suffix.lower() in (".jsonl", ".ndjson")
    row = json_value(path, number, line) if is_json else split_line(line, ",")
    cells = list(row.values()) if isinstance(row, dict) else row if isinstance(row, list) else [row]
    if len(cells) != 1:
        help = 'name the one to use, as in `(text: "word")`'
        raise bad_line(path, number, f"a word list has one column, but this has {len(cells)}", help)
    return cell_text(cells[0], path, number)
