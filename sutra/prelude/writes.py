"""Changing a graph or a codebook that is declared with `at`, or with no place."""

from collections.abc import Sequence
from typing import TypeVar

from sutra.prelude.builtin import Topic
from sutra.types import BOOL, CODEBOOK, GRAPH, STRING, VECTOR, VOID, list_of
from sutra_runtime.arrays import Floats
from sutra_runtime.memory.codebook import Codebook
from sutra_runtime.memory.graph import Graph
from sutra_runtime.stores.books import StoredCodebook
from sutra_runtime.stores.graphs import StoredGraph
from sutra_runtime.stores.session import read_only

builtin = Topic("Stores")

S = TypeVar("S")

_START = {"graph": GRAPH, "subject": STRING, "relation": STRING}
_EDGE = {**_START, "object": STRING}
_NODE = {"graph": GRAPH, "name": STRING}
_ENTRY = {"book": CODEBOOK, "label": STRING}


def _stored(book: Codebook, kind: type[S]) -> S:
    if not isinstance(book, kind):
        raise read_only(book.name)
    return book


@builtin(".add()", _EDGE, VOID, writes=True)
def add_edge(graph: Graph, subject: str, relation: str, object: str) -> None:
    """Add an edge and its nodes. One that is there changes nothing."""
    _stored(graph, StoredGraph).add([(subject, relation, object)])


@builtin(".add()", _ENTRY, VOID, writes=True)
@builtin(".add()", {**_ENTRY, "v": VECTOR}, VOID, writes=True)
def add_entry(book: Codebook, label: str, v: Floats | None = None) -> None:
    """Add an entry. A vector is kept as it is, and replaces the one that the entry had."""
    _stored(book, StoredCodebook).add([label], v)


@builtin(".remove()", _EDGE, VOID, writes=True)
def remove_edge(graph: Graph, subject: str, relation: str, object: str) -> None:
    """Remove an edge, if it is there. A node goes with its last edge."""
    _stored(graph, StoredGraph).remove(subject, relation, object)


@builtin(".remove()", _NODE, VOID, writes=True)
def remove_node(graph: Graph, name: str) -> None:
    """Remove a node and all its edges, if it is there."""
    _stored(graph, StoredGraph).remove_node(name)


@builtin(".remove()", _ENTRY, VOID, writes=True)
def remove_entry(book: Codebook, label: str) -> None:
    """Remove an entry, if it is there."""
    _stored(book, StoredCodebook).remove(label)


@builtin(".set()", _EDGE, VOID, writes=True)
@builtin(".set()", {**_START, "objects": list_of(STRING)}, VOID, writes=True)
def set_targets(graph: Graph, subject: str, relation: str, objects: str | Sequence[str]) -> None:
    """Make these the subject's only targets under this relation."""
    targets = [objects] if isinstance(objects, str) else objects
    _stored(graph, StoredGraph).set(subject, relation, targets)


builtin(".has()", _EDGE, BOOL, "Whether it has that edge.")(
    lambda graph, *edge: graph.has_edge(*edge)
)
for _params in (_NODE, _ENTRY):
    builtin(".has()", _params, BOOL, "Whether it has that name.")(lambda book, name: book.has(name))
