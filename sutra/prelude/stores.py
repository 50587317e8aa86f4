"""Changing a graph or a codebook that is declared with `at`, or with no place."""

from collections.abc import Sequence
from typing import Any

from sutra.core.types import BOOL, CODEBOOK, GRAPH, NUMBER, STRING, VECTOR, VOID, list_of
from sutra.ir.operations import Param, Topic
from sutra_runtime.core.arrays import Floats
from sutra_runtime.memory.codebook import Codebook, read_only
from sutra_runtime.memory.graph import Graph

builtin = Topic("Stores")

_START = {"graph": GRAPH, "subject": STRING, "relation": STRING}
_EDGE = {**_START, "object": STRING}
_NODE = {"graph": GRAPH, "name": STRING}
_ENTRY = {"book": CODEBOOK, "label": STRING}


def _stored(book: Codebook, is_graph: bool) -> Any:
    if not book.writable or isinstance(book, Graph) != is_graph:
        raise read_only(book.name)
    return book


@builtin(".add()", {**_EDGE, "weight": Param(NUMBER, None, named=True)}, VOID, writes=True)
def add_edge(graph: Graph, subject: str, relation: str, object: str, weight: float | None) -> None:
    """Add an edge and its nodes. One that is there keeps its weight, unless it is given one."""
    weights = None if weight is None else [weight]
    _stored(graph, is_graph=True).add([(subject, relation, object)], weights)


@builtin(".add()", _ENTRY, VOID, writes=True)
@builtin(".add()", {**_ENTRY, "v": VECTOR}, VOID, writes=True)
def add_entry(book: Codebook, label: str, v: Floats | None = None) -> None:
    """Add an entry. A vector is kept as it is, and replaces the one that the entry had."""
    _stored(book, is_graph=False).add([label], v)


@builtin(".remove()", _EDGE, VOID, writes=True)
def remove_edge(graph: Graph, subject: str, relation: str, object: str) -> None:
    """Remove an edge, if it is there. A node goes with its last edge."""
    _stored(graph, is_graph=True).remove(subject, relation, object)


@builtin(".remove()", _NODE, VOID, writes=True)
def remove_node(graph: Graph, name: str) -> None:
    """Remove a node and all its edges, if it is there."""
    _stored(graph, is_graph=True).remove_node(name)


@builtin(".remove()", _ENTRY, VOID, writes=True)
def remove_entry(book: Codebook, label: str) -> None:
    """Remove an entry, if it is there."""
    _stored(book, is_graph=False).remove(label)


@builtin(".set()", _EDGE, VOID, writes=True)
@builtin(".set()", {**_START, "objects": list_of(STRING)}, VOID, writes=True)
def set_targets(graph: Graph, subject: str, relation: str, objects: str | Sequence[str]) -> None:
    """Make these the subject's only targets under this relation."""
    targets = [objects] if isinstance(objects, str) else objects
    _stored(graph, is_graph=True).set(subject, relation, targets)


builtin(".has()", _EDGE, BOOL, "Whether it has that edge.")(
    lambda graph, *edge: graph.has_edge(*edge)
)
for _params in (_NODE, _ENTRY):
    builtin(".has()", _params, BOOL, "Whether it has that name.")(lambda book, name: book.has(name))
