"""RDF as a graph's edges, with a readable name for each resource."""

import re
from collections import Counter
from typing import Any
from urllib.parse import unquote

from sutra_runtime.core.text import bad_line
from sutra_runtime.files.kinds import File

_LABEL = "http://www.w3.org/2000/01/rdf-schema#label"


def read_rdf(file: File) -> tuple[list[str], list[str], list[str]]:
    """A literal is a node that is named by its text. Labels and blank literals are not edges."""
    from pyoxigraph import Literal

    edges: list[tuple[Any, Any, Any]] = []
    labels: dict[Any, tuple[int, str]] = {}
    for subject, predicate, object, _ in _parsed(file):
        if type(object) is Literal:
            if not (text := object.value.strip()):
                continue
            if predicate.value == _LABEL:  # the first in English, or else with no language
                rank = ("en", "", (tag := (object.language or "").partition("-")[0])).index(tag)
                if subject not in labels or rank < labels[subject][0]:
                    labels[subject] = rank, text
                continue
            object = text
        edges.append((subject, predicate, object))
    nodes = _names([end for edge in edges for end in edge[::2] if type(end) is not str], labels)
    relations = _names([edge[1] for edge in edges], labels)
    return (
        [nodes[edge[0]] for edge in edges],
        [relations[edge[1]] for edge in edges],
        [nodes.get(edge[2], edge[2]) for edge in edges],
    )


def _parsed(file: File) -> list[Any]:
    from pyoxigraph import RdfFormat, parse

    path = file.path
    formats = {".nq": RdfFormat.N_QUADS, ".trig": RdfFormat.TRIG}  # Turtle includes N-Triples
    text = "\n".join([line.rstrip("\r\n") for _, line in file.lines])
    try:
        format = formats.get(path.suffix.lower(), RdfFormat.TURTLE)
        return list(parse(text, format, base_iri="file:///", lenient=True))
    except SyntaxError as error:
        problem = re.sub(r"^Parser error .*?: ", "", error.msg)
        raise bad_line(path, error.lineno or 1, f"this is not valid RDF: {problem}") from None


def _names(terms: list[Any], labels: dict[Any, tuple[int, str]]) -> dict[Any, str]:
    """For each, the plainest name that no other has."""
    from pyoxigraph import BlankNode, NamedNode

    choices = {}
    for number, term in enumerate(dict.fromkeys(terms), 1):
        whole = f"_:{number}" if type(term) is BlankNode else str(term)
        short = whole
        if type(term) is NamedNode:
            whole, short = term.value, unquote(re.split("[/#]", term.value.rstrip("/#"))[-1])
        label = labels[term][1] if term in labels else None
        choices[term] = (label, f"{label} ({short})", whole) if label else (short, whole, whole)
    names = {term: own[0] for term, own in choices.items()}
    for attempt in (1, 2):
        counts = Counter(names.values())
        names = {
            term: name if counts[name] == 1 and name.strip() else choices[term][attempt]
            for term, name in names.items()
        }
    return names
