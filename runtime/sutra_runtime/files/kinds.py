"""What kind of file something is, by its name and how it starts. No other module decides that."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from sutra_runtime.faults import SetupFault
from sutra_runtime.files.arriving import PAUSE_IN_LAYOUT
from sutra_runtime.files.text import Line, is_live, peeked, text_lines

_OPENING, _ENOUGH = 200, 20  # lines, and more until so many have something in them


class Kind(Enum):
    TEXT = auto()  # a list, or cells between separators
    JSON = auto()
    JSON_LINES = auto()
    SHEET = auto()
    PARQUET = auto()
    ARRAYS = auto()
    WORD_VECTORS = auto()  # as GloVe and word2vec write them
    RDF = auto()


_BINARY = {".xlsx": Kind.SHEET, ".xlsm": Kind.SHEET, ".parquet": Kind.PARQUET, ".npz": Kind.ARRAYS}
_TEXTS = {".json": Kind.JSON, ".jsonl": Kind.JSON_LINES, ".ndjson": Kind.JSON_LINES}
_TEXTS |= dict.fromkeys((".nt", ".nq", ".ttl", ".trig", ".n3"), Kind.RDF)
_NUMBER = r"[-+]?\d+(?:\.\d*)?(?:[eE][-+]?\d+)?"
_VECTOR = re.compile(rf"(?=.*\d\.\d)\S+(?: {_NUMBER}){{3,}} *")
_TERM = r"(?:<[^<>\s]*:[^<>\s]*>|_:\S+)"
_RDF = rf"(?:@prefix|@base|PREFIX|BASE) .*<.*>\s*\.?$|{_TERM}\s+{_TERM}\s+\S.*\.\s*$"
# What Sutra does not read: by suffix, and by a line near the start.
_FOREIGN = {
    "XML or HTML": (
        ".xml .rdf .owl .html .htm .graphml .gexf",
        r"<\?xml |(?i:<!doctype |<html[ >].*<)",
    ),
    "YAML": (".yaml .yml", r"%YAML "),
    "a file of settings": (".toml .ini", None),
    "a graph in a format of its own": (
        ".gml .dot .gv .net .mtx",
        r"(?:strict )?(?:di)?graph\b[^,;\t]*[{[]\s*$|\*[Vv]ertices \d|%%MatrixMarket",
    ),
    "ARFF": (".arff", r"(?i:@attribute \S+ \S)"),
    "a table in Markdown": ("", r"\|?(?: *:?-{3,}:? *\|)+(?: *:?-{3,}:? *)?$"),
    "a spreadsheet in another format than .xlsx": (".xls .ods .numbers", None),
    "compressed": (".gz .bz2 .xz .zst .zip", None),
    "a document": (".pdf .doc .docx .rtf", r"%PDF-|\{\\rtf"),
}


class File(NamedTuple):
    """An open file. If it is text, `lines` gives all of it once, and `opening` is how it starts."""

    path: Path
    kind: Kind
    streamed: bool
    opening: list[Line]
    lines: Iterator[Line]
    pause: float = 0  # if its writer may wait for an answer, how long to wait for more of it


def open_file(path: Path, streamed: bool = False) -> File:
    suffix = path.suffix.lower()
    if suffix in _BINARY:
        return File(path, _BINARY[suffix], streamed, [], iter(()))
    for what, (suffixes, _) in _FOREIGN.items():
        if suffix in suffixes.split():
            raise _foreign(path, what)
    pause = PAUSE_IN_LAYOUT if streamed and is_live(path) else 0
    opening, lines = peeked(text_lines(path, streamed), _OPENING, pause)
    while not _is_enough(opening, pause):
        more, lines = peeked(lines, max(len(opening), _OPENING), pause)
        if not more:
            break
        opening += more
    kind = _TEXTS.get(suffix) or _by_content(path, _filled(opening))
    return File(path, kind, streamed, opening, chain(opening, lines), pause)


def _filled(lines: list[Line]) -> list[str]:
    return [line.strip() for _, line in lines if line.strip(" \t,;|")]


def _is_enough(opening: list[Line], pause: float) -> bool:
    """A writer that has sent one whole row may send no more until that is answered."""
    filled = _filled(opening)
    if not pause or not filled or len(filled) >= _ENOUGH:
        return len(filled) >= _ENOUGH
    if filled[0].startswith("{"):
        return filled[0].endswith("}")
    has_title = not _filled(opening[1:2])
    return len(filled) > 1 + has_title and (
        not filled[0].startswith("[") or filled[-1].endswith("]")
    )


def _by_content(path: Path, filled: list[str]) -> Kind:
    start = "\n".join(filled[:2])
    if re.match(r'\{\s*"(?:[^"\\]|\\.)*"\s*:', start):
        return Kind.JSON_LINES if filled[0].endswith("}") else Kind.JSON
    if re.match(r'\[\s*[{["]', start) and (filled[-1].endswith("]") or len(filled) >= _ENOUGH):
        is_each = len(filled) > 1 and all(line[0] + line[-1] == "[]" for line in filled)
        if is_each or re.match(r'\[\s*(?:\{\s*"|\[|"(?:[^"\\]|\\.)*"\s*[],])', start):
            return Kind.JSON_LINES if is_each else Kind.JSON
    if any(re.match(_RDF, line[:2000]) for line in filled[:5]):
        return Kind.RDF
    for what, (_, pattern) in _FOREIGN.items():
        if pattern and any(re.match(pattern, line[:2000]) for line in filled[:5]):
            raise _foreign(path, what)
    rows = filled[bool(re.fullmatch(r"\d+ \d+", start.partition("\n")[0])) :][:20]
    if len({row.count(" ") for row in rows}) == 1 and all(map(_VECTOR.fullmatch, rows)):
        return Kind.WORD_VECTORS
    return Kind.TEXT


def _foreign(path: Path, what: str) -> SetupFault:
    help = "save it as text, CSV, TSV, JSON, Parquet or .xlsx; or if it is RDF, as Turtle"
    return SetupFault("bad-file", f"{path} is {what}, which Sutra does not read", help)
