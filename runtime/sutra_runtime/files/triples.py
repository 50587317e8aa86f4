"""Graphs' files: triples or pairs of nodes, with a header or without."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from sutra_runtime.core.quantities import Quantities
from sutra_runtime.core.text import bad_line
from sutra_runtime.faults import Fault, listing, quote
from sutra_runtime.files import delimited
from sutra_runtime.files.grids import Grid, grid_of, is_filler
from sutra_runtime.files.kinds import File, Kind, open_file
from sutra_runtime.files.rdf import read_rdf
from sutra_runtime.files.tables import (
    HEADER_WITHIN,
    Cells,
    Row,
    extent,
    ragged,
    read_cells,
    read_table,
    table_rows,
    titles,
)
from sutra_runtime.files.text import Record, peeked

PARTS = "subject", "relation", "object"
WEIGHT = "weight"
EDGE = "edge"  # the relation, where a file has none

# What other tools call these columns, in letters and digits alone. An earlier name wins.
_SURELY_RELATION = "relation predicate relationship relationtype edgetype rel pred interaction verb"
_NAMES = [
    names.split()
    for names in (
        "subject subj s head h source src from start entity1 node1 headentity startid sourceid "
        "fromid fromnodeid sourcenode fromnode startnode xname origin parent u",
        f"{_SURELY_RELATION} r p property edge label type link kind",
        "object obj o tail t target dst destination to end entity2 node2 tailentity endid targetid "
        "toid tonodeid targetnode tonode endnode yname dest child v value",
    )
]
_ATTRIBUTES = ("id", "key", "weight", "label", "type", "timeset", "timestamp", "time", "date")
_NUMBER = re.compile(r"[-+]?(?:\d[\d.,]*|\.\d+)(?:[eE][-+]?\d+)?|\{.*\}")
_HEADERS = "`subject,relation,object` (in the file's order), or `source,target,weight`"


class EdgeList(NamedTuple):
    subjects: list[str]
    relations: list[str]
    objects: list[str]
    weights: list[float] | None = None  # NaN for a cell that is not one number


class _Columns(NamedTuple):
    subject: int | None
    relations: list[int]
    object: int | None


def _bare(cell: Any) -> str:
    return re.sub(r"\(.*\)|[\W_]", "", str(cell).casefold())


def _named(cells: Sequence[Any]) -> _Columns:
    names = [_bare(cell) for cell in cells]
    subjects, relations, objects = ([names.index(n) for n in own if n in names] for own in _NAMES)
    return _Columns(next(iter(subjects), None), relations, next(iter(objects), None))


def _are_numbers(texts: Sequence[str]) -> bool:
    return all(_NUMBER.fullmatch(text) or not text for text in texts)


def _cells(file: File) -> Cells:
    """A graph has at least two columns, so if nothing else parts them, spaces do."""
    if file.kind is Kind.TEXT and delimited.separator(file) == delimited.NONE:
        is_ragged = any(mark in line for _, line in file.opening for mark in "\t,;|")
        mark = max(delimited.SEPARATORS, key="".join(t for _, t in file.opening).count)
        lines = ((n, line) for n, line in file.lines if is_ragged or line[:1] not in "#%")
        return Cells(delimited.records(file, mark if is_ragged else " ", lines))
    return read_cells(file)


def read_triples(path: Path, names: Mapping[str, str] | None = None) -> EdgeList:
    """`names` gives the columns of some of `PARTS`, or of the weight."""
    if names:
        wanted = [names.get(part, part) for part in PARTS if part in names or part != "relation"]
        weight = names.get(WEIGHT)
        rows = read_table(path, [*wanted, *filter(None, [weight])])
        grid = grid_of(path, (_picked(row, weight is None) for row in rows))
        return _triples(grid, 0, 1 if len(wanted) == 3 else None, len(wanted) - 1)
    if (file := open_file(path)).kind is Kind.RDF:
        return EdgeList(*read_rdf(file))
    source = _cells(file)
    opening, rest = peeked(source.rows, HEADER_WITHIN)
    if not opening:
        return EdgeList([], [], [])
    if source.is_headed or not all(isinstance(cells, list) and cells for _, cells in opening):
        return _by_names(
            grid_of(path, table_rows(path, source._replace(rows=chain(opening, rest)), []))
        )
    start = _start(opening)
    grid = _grid(path, [*opening[start:], *rest], source.is_padded)
    if not _has_header(grid):
        return _by_position(grid, is_sure=False)
    kept = [
        i for i, cells in enumerate(grid.cells) if not is_filler(str(cells[0]).strip(), cells[1:])
    ]
    headers = [str(grid.cells[i][0]) for i in kept]
    return _by_names(Grid(path, grid.lines[1:], headers, [grid.cells[i][1:] for i in kept]))


def _picked(row: Row, may_have_weight: bool) -> Row:
    """Only the wanted cells, and last the weight, which may be found by its usual name."""
    cells = row.wanted
    if may_have_weight:
        weights = (cell for name, cell in row.cells.items() if _bare(name) == WEIGHT)
        cells = [*cells, next(weights, "")]
    return row._replace(header=[*"abc"[: len(cells) - 1], WEIGHT], values=cells)


def _start(opening: list[Record]) -> int:
    """Rows are passed over only if they are comments, or surely titles: above a header or a gap."""
    comments = next((i for i, (_, c) in enumerate(opening) if not delimited.is_comment(c)), 0)
    if (start := titles(opening)) > comments:
        subject, _, object = _named(opening[start][1])
        is_set_off = opening[start][0] > opening[start - 1][0] + 1
        is_bare = all(extent(cells) == 1 for _, cells in opening[comments:start])
        if None not in (subject, object) or (is_set_off and is_bare):
            return start
    return comments


def _grid(path: Path, rows: list[Record], is_padded: bool) -> Grid:
    """Every row as data, less any columns that are blank throughout."""
    first = rows[0][1]
    width = max(extent(first), 2 if not is_padded else max(extent(cells) for _, cells in rows))
    if (
        width == 2
        and len(first) > 2
        and any(extent(cells) == 3 for _, cells in rows[:HEADER_WITHIN])
    ):
        width = 3  # the first row's last cell is missing
    for line, cells in rows:
        if len(cells) != width:
            cells += [""] * (width - len(cells)) * is_padded
            if fault := ragged(path, line, cells, width):
                fault.help = fault.help or "a graph's rows are subject, relation and object"
                raise fault
    columns = [[cells[i] for _, cells in rows] for i in range(width)]
    return Grid(
        path, [line for line, _ in rows], [], [c for c in columns if any(x != "" for x in c)]
    )


def _has_header(grid: Grid) -> bool:
    """It raises if the first row can be read both ways."""
    first = [str(cells[0]).strip() for cells in grid.cells]
    subject, relations, object = _named(first)
    names, below = [_bare(cell) for cell in first], [cells[1:] for cells in grid.cells]
    numbered = [
        [f"{prefix}{i + start}" for i in range(len(first))]
        for prefix, start in (("", 0), ("v", 1), ("x", 1), ("column", 1))
    ]
    is_text = [not _are_numbers([str(cell) for cell in cells[:HEADER_WITHIN]]) for cells in below]
    if len(first) > 3 or names == list(PARTS) or (not first[0] and is_filler("", below[0])):
        return True
    if (names in numbered and any(is_text)) or (
        below[0] and not any(is_text) and not any(map(_NUMBER.fullmatch, first))
    ):
        return True
    nodes = first if len(first) == 2 else first[::2]
    is_alone = not any(node in cells for node in nodes for cells in below)
    has_ends = subject is not None and object is not None
    ends = chain(below[0], below[-1])
    is_odd = all(map(str.islower, first)) and not any(str(cell).islower() for cell in ends)
    if len(first) == 2:
        if has_ends and is_alone:
            return True
        is_doubtful = (
            is_alone
            and bool(below[0])
            and (is_odd or ((subject, object) != (None, None) and min(map(len, first)) > 1))
        )
    elif first[1] in below[1]:
        is_doubtful = has_ends and bool(relations) and is_alone and len(first[0]) > 1
    elif (has_ends and (relations or (subject, object) != (0, 2))) or names[
        1
    ] in _SURELY_RELATION.split():
        return True
    else:
        is_rare = len(below[1]) >= 10 and min(Counter(map(str, below[1])).values()) > 2
        is_named = relations == [1] and len(first[1]) > 1
        is_doubtful = is_alone and (
            has_ends or is_rare or (bool(below[0]) and (is_named or is_odd))
        )
    if is_doubtful:
        help = f"if it is a header, write it as {_HEADERS}. If not, put such a header above it"
        raise bad_line(grid.path, grid.lines[0], "this may be a header, or an edge", help)
    return False


def _by_names(grid: Grid) -> EdgeList:
    subject, relations, object = _named(grid.headers)
    if not grid.lines:
        return EdgeList([], [], [])
    columns = listing(map(quote, grid.headers))
    help = f'name them, as in `(subject: "a", relation: "b", object: "c")`, or use {_HEADERS}'
    unclear = f"{grid.path}: cannot tell the subject, relation and object among {columns}"
    if subject is None or object is None:
        if len(grid.headers) == 2 or (len(grid.headers) == 3 and relations in ([], [1])):
            return _by_position(grid, is_sure=bool(relations))
        raise Fault("bad-file", unclear, help)
    # Gephi's `Type` says whether an edge has a direction, and its `Label` may be blank.
    kinds = [
        i for i in relations if {t.lower() for t in grid.texts(i)} <= {"directed", "undirected", ""}
    ]
    relation = next((i for i in relations if i not in kinds), None)
    for i, header in enumerate(grid.headers if relation is None else ()):
        if (
            i not in (subject, object)
            and _bare(header) not in _ATTRIBUTES
            and not _are_numbers(grid.texts(i))
        ):
            raise Fault("bad-file", unclear, help)
    edges = _triples(grid, subject, relation, object)
    for column in kinds:
        for i in (i for i, kind in enumerate(grid.texts(column)) if kind.lower() == "undirected"):
            edges.subjects.append(edges.objects[i])
            edges.relations.append(edges.relations[i])
            edges.objects.append(edges.subjects[i])
            if edges.weights:
                edges.weights.append(edges.weights[i])
    return edges


def _by_position(grid: Grid, is_sure: bool) -> EdgeList:
    if len(grid.cells) < 3:
        if len(grid.cells) < 2:
            raise bad_line(grid.path, grid.lines[0], "a graph has two or three columns, not one")
        return _triples(grid, 0, None, 1)
    subjects, relations, objects, _ = triples = _triples(grid, 0, 1, 2)
    firsts, middles, are_weights = set(subjects), set(relations), _are_numbers(objects)
    are_nodes = 4 * len(middles & firsts) > len(middles) and (
        are_weights or max(len(set(objects)), len(firsts) / 20) < len(middles)
    )
    is_rating = are_weights and len(middles) >= max(8, len(firsts) / 2, len(subjects) / 4)
    if not is_sure and (
        are_nodes or is_rating or objects[0].startswith("{'") or objects[0] == "{}"
    ):
        title = (
            f"{grid.path}: the second column may hold relations, or the nodes that edges lead to"
        )
        raise Fault("bad-file", title, f"put a header above the rows: {_HEADERS}")
    return triples


def _triples(grid: Grid, subject: int, relation: int | None, object: int) -> EdgeList:
    """A list of objects gives an edge to each."""
    if any(isinstance(cell, list) for cell in grid.cells[object]):
        targets = [c if isinstance(c, list) else [c] for c in grid.cells[object]]
        rows = [row for row, own in enumerate(targets) for _ in own]
        cells = [[column[row] for row in rows] for column in grid.cells]
        cells[object] = list(chain(*targets))
        grid = grid._replace(lines=[grid.lines[row] for row in rows], cells=cells)
    subjects, objects = grid.texts(subject), grid.texts(object)
    triples = (
        subjects,
        [EDGE] * len(subjects) if relation is None else grid.texts(relation),
        objects,
    )
    if blanks := [part.index("") for part in triples if "" in part]:
        raise bad_line(grid.path, grid.lines[min(blanks)], "a subject, relation or object is empty")
    names = enumerate(map(_bare, grid.headers))
    column = next((i for i, n in names if n == WEIGHT and i not in (subject, object)), None)
    return EdgeList(*triples, None if column is None else _weights(grid.texts(column)))


def _weights(cells: list[str]) -> list[float] | None:
    """A blank one is 1."""
    if not any(cells):
        return None
    try:
        values = Quantities(WEIGHT, cells).values.tolist()
    except Fault:  # it is an error only when a weight is asked for
        values = [math.nan] * len(cells)
    return [value if cell else 1.0 for cell, value in zip(cells, values, strict=True)]
