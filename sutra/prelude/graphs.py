"""Graphs, and sets of their nodes."""

import operator
from typing import Any

from sutra.core.types import BOOL, CODEBOOK, GRAPH, INT, MATCH, NODES, NUMBER, STRING, Type, list_of
from sutra.ir.operations import Param, Topic
from sutra.prelude.memory import LABEL
from sutra_runtime.memory.displacement import consistency, predict
from sutra_runtime.memory.graph import Graph, Nodes, as_graph

builtin = Topic("Graphs")

_RELATION = Param(STRING, verify=lambda book, name: as_graph(book).relation(name))
_SETS = {"a": NODES, "b": NODES}


@builtin("[]", {"graph": GRAPH, "name": LABEL}, NODES, batched=True)
def node(graph: Graph, name: list[str]) -> Nodes:
    """The set of just that node. `??` handles a name that is not there."""
    return Nodes.singles(graph, graph.ids(name))


builtin(
    "hop",
    {"from": NODES, "relation": _RELATION},
    NODES,
    'Follow every such edge from these nodes. `"~relation"` follows it backwards.',
    batched=True,
)(Nodes.hop)


@builtin(".having()", {"graph": GRAPH, "relation": _RELATION}, NODES, batched=True)
def having(graph: Graph, relation: str) -> Nodes:
    """The nodes that have such an edge."""
    return graph.having(relation)


builtin(
    "predict",
    {"from": NODES, "relation": _RELATION, "k": Param(INT, 1)},
    list_of(MATCH),
    """Propose `k` targets for an edge that is missing, from the relation's mean displacement. Their
    confidence is how often that finds a known edge; if no more than by chance, there are none.""",
)(predict)
builtin(
    ".consistency()",
    {"graph": GRAPH, "relation": _RELATION},
    NUMBER,
    "The mean cosine of each such edge's displacement with the mean of the others.",
)(consistency)
builtin(".relations", {"graph": GRAPH}, CODEBOOK, "The names of its relations.")(
    operator.attrgetter("relations")
)


@builtin(".edges()", {"graph": GRAPH, "at": NODES}, list_of(Type("tuple", (STRING,) * 3)))
def edges(graph: Graph, at: Nodes) -> tuple[tuple[str, str, str], ...]:
    """Every subject, relation and object that starts or ends at these nodes, sorted."""
    return tuple(graph.edges((at | Nodes.one_set(graph, at.ids[:0])).ids))


@builtin(".mentions()", {"graph": GRAPH, "text": STRING}, NODES)
def mentions(graph: Graph, text: str) -> Nodes:
    """The nodes that a text names, in whole words of any case. A name inside a longer one does
    not count."""
    return graph.named_in(text)


builtin("contains", {"items": NODES, "item": STRING}, BOOL, "Whether it has a node of that name.")(
    lambda nodes, name: name in nodes.names()[0]
)
builtin("|", _SETS, NODES, "Union.", batched=True)(operator.or_)
builtin("&", _SETS, NODES, "Intersection.", batched=True)(operator.and_)
builtin("-", _SETS, NODES, "Difference.", batched=True)(operator.sub)
builtin("length", {"items": NODES}, INT, batched=True)(lambda nodes: nodes.sizes.tolist())


@builtin("==", _SETS, BOOL, batched=True)
def same_nodes(a: Nodes, b: Nodes) -> Any:
    """Whether they hold the same nodes."""
    return (((a - b) | (b - a)).sizes == 0).tolist()


builtin("!=", _SETS, BOOL, "Whether they differ.", batched=True)(
    lambda a, b: [not same for same in same_nodes(a, b)]
)
