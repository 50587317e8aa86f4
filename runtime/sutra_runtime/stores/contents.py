"""What a store holds, as files: reading them for an import, and writing an export."""

import csv
import io
import json
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sutra_runtime import files
from sutra_runtime.core.arrays import Floats
from sutra_runtime.core.atomic import replacing
from sutra_runtime.core.text import bad_line
from sutra_runtime.faults import Fault, SetupFault, quote
from sutra_runtime.files.kinds import File, Kind
from sutra_runtime.files.tables import extent, read_cells
from sutra_runtime.files.words import is_table, words_of
from sutra_runtime.memory.walks import unclear_weight
from sutra_runtime.stores.store import Triple
from sutra_runtime.substrate.identity import Identity

_EDGE = ["subject", "relation", "object"]


class Contents(NamedTuple):
    edges: list[Triple]
    weights: list[float]  # one for each edge, or none at all
    labels: list[str]
    own: dict[str, Floats]  # the vectors that entries brought
    space: Identity | str | None = None  # that those are in, if it is known
    binding: str | None = None


def read_file(path: Path, kind: str | None) -> Contents:
    """`kind` is "graph" or "codebook". Without it, a file of one column is a codebook."""
    if given := files.read_vectors(file := files.open_file(path)):
        own = dict(zip(given.labels, given.vectors, strict=True))
        return Contents([], [], given.labels, own, given.space)
    opening = "".join([line for _, line in file.opening[:1]])
    if path.suffix.lower() == ".jsonl" and re.match(
        r'\{"subject": .*"relation": |\{"label": "(?:[^"\\]|\\.)*"(?:\}|, "vector")', opening
    ):
        return _read_export(path)
    if kind == "codebook" or (kind is None and _has_one_column(file)):
        return Contents([], [], words_of(file), {})
    try:
        *columns, weights = files.read_triples(path)
    except Fault as fault:
        fault.help = f"{fault.help or ''}\nif it is a list of entries, add `--as codebook`"
        raise
    edges: list[Any] = list(zip(*columns, strict=True))
    given_first: dict[Triple, float] = {}
    for edge, weight in zip(edges, weights or (), strict=False):
        if given_first.setdefault(edge, weight) != weight:
            raise unclear_weight(str(path), *edge)
    return Contents(edges, weights or [], [], {})


def _has_one_column(file: File) -> bool:
    if file.kind is Kind.RDF:
        return False
    if file.kind is not Kind.TEXT:
        rows = islice(read_cells(files.open_file(file.path)).rows, 20)
        return all(isinstance(r, Fault) or extent([*r]) < 2 for _, r in rows)
    divided = [bool(re.search("[\t,;|]", line)) for _, line in file.opening if line.strip()]
    if is_table(file) or 2 * sum(divided) < len(divided):
        return not is_table(file)
    help = "add `--as graph` or `--as codebook`"
    raise Fault("bad-file", f"{file.path} may hold edges, or one entry a line", help)


def _read_export(path: Path) -> Contents:
    """Names are taken just as they are written."""
    contents = Contents([], [], [], {})
    for row in files.read_table(path, [], streamed=True):
        if row.fault:
            raise row.fault
        line, cells = row.line, row.cells
        try:
            texts = [cells[key] for key in (["label"] if "label" in cells else _EDGE)]
            texts = [
                text if isinstance(text, str) else files.cell_text(text, path, line)
                for text in texts
            ]
            "".join(texts).encode()
            if "label" not in cells:
                contents.edges.append((texts[0], texts[1], texts[2]))
                contents.weights.append(float(cells.get("weight", 1)))
                continue
            contents.labels.append(texts[0])
            if "vector" in cells:
                contents.own[texts[0]] = np.array(cells["vector"], np.float32).reshape(-1)
                made = cells.get("space") and Identity(**cells["space"]), cells.get("binding")
                if contents.space and made != (contents.space, contents.binding):
                    raise bad_line(path, line, "this vector's space is not that of those above")
                contents = contents._replace(space=made[0], binding=made[1])
        except KeyError, TypeError, ValueError:
            raise bad_line(path, line, "this is neither an edge nor an entry") from None
    return contents._replace(weights=contents.weights * any(w != 1 for w in contents.weights))


def write_file(path: Path, contents: Contents, mode: int) -> None:
    """It appears whole or not at all. A new one is no more open than `mode`."""
    writers = {".jsonl": _json_lines, ".tsv": _tab_lines, ".csv": _comma_lines, ".txt": _word_lines}
    if (lines := writers.get(path.suffix.lower())) is None:
        raise Fault("usage", f"cannot write {path}: name a .jsonl, .tsv, .csv or .txt file")
    try:
        with (
            replacing(path, mode=mode) as draft,
            draft.open("w", encoding="utf-8", newline="") as file,
        ):
            file.writelines(f"{line}\n" for line in lines(contents))
    except OSError as error:
        raise SetupFault("no-file", f"cannot write {path}: {error.strerror}") from None


def _edge_table(contents: Contents) -> list[Any]:
    if not contents.weights:
        return [_EDGE, *contents.edges]
    pairs = zip(contents.edges, contents.weights, strict=True)
    return [[*_EDGE, "weight"], *((*edge, weight) for edge, weight in pairs)]


def _json_lines(contents: Contents) -> Iterator[str]:
    assert isinstance(contents.space, Identity)
    made = {"space": contents.space._asdict(), "binding": contents.binding}
    header, *edges = _edge_table(contents)
    rows: list[dict[str, Any]] = [dict(zip(header, edge, strict=True)) for edge in edges]
    for row in [*rows, *({"label": label} for label in contents.labels)]:
        if (vector := contents.own.get(row.get("label", ""))) is not None:
            row |= {"vector": vector.tolist(), **made}
        yield json.dumps(row, ensure_ascii=False)


def _lossy(what: str) -> Fault:
    return Fault("bad-value", f"this kind of file cannot hold {what}", "export to a .jsonl file")


def _plain(name: str, marks: str = "") -> str:
    if name != name.strip() or any(mark in name for mark in marks):
        raise _lossy(quote(name))
    return name


def _edge_rows(contents: Contents) -> list[Any]:
    if contents.labels:
        raise _lossy("a codebook's entries")
    return [list(map(str, row)) for row in _edge_table(contents)]


def _tab_lines(contents: Contents) -> Iterator[str]:
    for row in _edge_rows(contents):
        names = (_plain(name, "\t\r\n") for name in row)
        yield "\t".join('"{}"'.format(n.replace('"', '""')) if '"' in n else n for n in names)


def _comma_lines(contents: Contents) -> Iterator[str]:
    for row in _edge_rows(contents):
        if formula := next(filter(files.is_formula, row[:3]), None):
            raise _lossy(f"{quote(formula)}, which a spreadsheet would run")
        csv.writer(line := io.StringIO()).writerow(_plain(name, "\r") for name in row)
        yield line.getvalue().removesuffix("\r\n")


def _word_lines(contents: Contents) -> Iterator[str]:
    if contents.edges or contents.own:
        raise _lossy("edges or vectors")
    return (_plain(label, "\r\n") for label in contents.labels)
