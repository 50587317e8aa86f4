"""Graphs, and sets of their nodes."""

import operator
from typing import Any

from sutra.core.types import BOOL, CODEBOOK, GRAPH, INT, MATCH, NODES, NUMBER, STRING, Type, list_of
from sutra.ir.operations import Param, Topic
from sutra.prelude.memory import LABEL
from sutra_runtime.faults import Fault, quote
from sutra_runtime.memory import walks
from sutra_runtime.memory.codebook import SPELLING
from sutra_runtime.memory.displacement import consistency
from sutra_runtime.memory.graph import Graph, Nodes, as_graph

builtin = Topic("Graphs")

_RELATION = Param(STRING, verify=lambda book, name: as_graph(book).relation(name))
_PATH = Param(list_of(STRING), verify=lambda book, path: [*map(as_graph(book).relation, path)])
_RETURNING = {"returning": Param(BOOL, True, named=True)}
_SEARCH = {"hops": Param(INT, 3, named=True), **_RETURNING}
_SETS = {"a": NODES, "b": NODES}


@builtin("[]", {"graph": GRAPH, "name": LABEL}, NODES, batched=True)
def node(graph: Graph, name: list[str]) -> Nodes:
    """The set of just that node. `??` handles a name that is not there."""
    return Nodes.singles(graph, graph.ids(name))


@builtin("hop", {"from": NODES, "relation": _RELATION, **_RETURNING}, NODES, batched=True)
def hop(start: Nodes, relation: str, returning: bool) -> Nodes:
    """Follow every such edge from these nodes. `"~relation"` follows it backwards."""
    return start.hop(relation) if returning else start.hop(relation) - start


builtin(
    "hop",
    {"from": NODES, "path": _PATH, **_RETURNING},
    NODES,
    "Follow one relation after another. Unless `returning`, no step lands on `from`.",
    batched=True,
)(Nodes.along)


@builtin(".paths()", {"graph": GRAPH, "from": NODES, **_SEARCH}, list_of(list_of(STRING)))
def paths_from(graph: Graph, start: Nodes, hops: int, returning: bool) -> Any:
    """The paths of up to so many hops that lead anywhere from these nodes, shortest first."""
    return paths_to(graph, start, None, hops, returning)


@builtin(
    ".paths()", {"graph": GRAPH, "from": NODES, "to": NODES, **_SEARCH}, list_of(list_of(STRING))
)
def paths_to(graph: Graph, start: Nodes, goal: Nodes | None, hops: int, returning: bool) -> Any:
    """Those that lead to all of `to`, and perhaps to other nodes too."""
    from sutra_runtime.graphs.paths import paths

    return paths(graph, start, goal, hops, returning)


builtin(
    ".weight()",
    {"graph": GRAPH, "subject": STRING, "relation": _RELATION, "object": STRING},
    NUMBER,
    "An edge's weight, which is 1 unless it was given one. `??` handles an edge that is not there.",
    may_miss=True,
)(walks.weight)
builtin(
    ".spread()",
    {"graph": GRAPH, "from": NODES, "path": _PATH, **_RETURNING},
    list_of(MATCH),
    """The nodes that a path reaches, highest score first. A node's score is the sum, over the walks
    that reach it, of the product of their edges' weights.""",
)(walks.spread)


@builtin(".having()", {"graph": GRAPH, "relation": _RELATION}, NODES, batched=True)
def having(graph: Graph, relation: str) -> Nodes:
    """The nodes that have such an edge."""
    return graph.having(relation)


@builtin("predict", {"from": NODES, "relation": _RELATION, "k": Param(INT, 1)}, list_of(MATCH))
def predict(start: Nodes, relation: str, k: int) -> Any:
    """The `k` likeliest targets of an edge that is missing, each with its own confidence. There are
    none for a relation that cannot be predicted better than by chance."""
    from sutra_runtime.graphs import prediction

    return prediction.predict(start, relation, k)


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
    return tuple(graph.edges(graph.own(at).ids))


def _check_by(by: str | None) -> None:
    if by not in (None, SPELLING):
        raise Fault("bad-value", f"`mentions` cannot go by {quote(by or '')}", 'write "spelling"')


_BY = Param(STRING, None, named=True, vet=_check_by)


@builtin(".mentions()", {"graph": GRAPH, "text": STRING, "by": _BY}, NODES)
def mentions(graph: Graph, text: str, by: str | None) -> Nodes:
    """The nodes that a text names, in whole words of any case. A name inside a longer one does
    not count. `by: "spelling"` forgives a slip, accents, and other marks between the words."""
    _check_by(by)
    return graph.named_in(text, by)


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
