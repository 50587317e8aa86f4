"""Graphs' files: three columns, with a header or without."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from sutra_runtime.files.formats import read_lines
from sutra_runtime.files.tables import (
    SEPARATORS,
    column_name,
    find_header,
    json_row,
    ragged,
    read_columns,
    read_opening,
    read_records,
    split_line,
)
from sutra_runtime.files.text import bad_line

_TRIPLE_COLUMNS = (
    "subject subj s head h source src from start entity1 node1 head_entity",
    "relation rel r predicate pred p property edge label type relationship relation_type link",
    "object obj o tail t target dst destination to end entity2 node2 tail_entity value",
)


def _triple_columns(cells: Sequence[str]) -> list[int] | None:
    """Where subject, relation and object are, if these cells name them."""
    names = [column_name(cell) for cell in cells]
    found = [
        next((names.index(name) for name in known.split() if name in names), -1)
        for known in _TRIPLE_COLUMNS
    ]
    return None if -1 in found else found


def read_triples(path: Path) -> tuple[list[str], list[str], list[str]]:
    """Subjects, relations and objects, from three columns with a header or without."""
    lines = read_lines(path)
    opening = read_opening(lines)
    filled = [line for _, line in opening if line.strip(f" {SEPARATORS}")]
    if not filled:
        return [], [], []
    if filled[0].lstrip().startswith('{"'):
        keys = list(json_row(path, 1, filled[0], []).cells)
        named = _triple_columns(keys)
        wanted = [keys[i] for i in named] if named else ["subject", "relation", "object"]
        subjects, relations, objects = map(list, zip(*read_columns(path, wanted), strict=True))
        return subjects, relations, objects

    position, columns, width = 0, [0, 1, 2], 3
    separator = max(SEPARATORS, key=lambda s: sum(len(split_line(line, s)) == 3 for line in filled))
    header = None
    if found := find_header(opening, _triple_columns):
        cells = split_line(opening[found[0]][1], found[1])
        above = [split_line(line, found[1]) for _, line in opening[: found[0]]]
        # Below a full row, even these names are data.
        if not any(sum(map(bool, map(str.strip, row))) >= 3 for row in above):
            (position, separator, columns), header = found, [cell.strip() for cell in cells]
            width = max(i for i, cell in enumerate(header, 1) if cell)

    flat: list[str] = []
    for line, cells in read_records(chain(opening[position:], lines), separator, path):
        if len(cells) != width:
            if fault := ragged(path, line, cells, width):
                fault.help = "a graph has three columns: subject, relation and object"
                raise fault
            del cells[width:]
        flat += cells
        if not (
            cells[columns[0]].strip() and cells[columns[1]].strip() and cells[columns[2]].strip()
        ):
            raise bad_line(path, line, "a subject, relation or object is empty")
    subjects, relations, objects = (list(map(str.strip, flat[i::width])) for i in columns)
    # A first row that looks like a header is still data if other rows use its relation.
    skip = header is not None and (
        width > 3 or columns != [0, 1, 2] or relations.count(relations[0]) == 1
    )
    return subjects[skip:], relations[skip:], objects[skip:]
