"""Walks along a path of relations: their weights, and the edges that they take."""

from collections.abc import Sequence

import numpy as np

from sutra_runtime.core.arrays import Doubles, Indices, distinct
from sutra_runtime.faults import Fault, quote
from sutra_runtime.memory.graph import Graph, Nodes
from sutra_runtime.memory.matches import Ranking, unjudged


def unclear_weight(where: str, *edge: str) -> Fault:
    title = f"the edge {', '.join(map(quote, edge))} of {where} has no clear weight"
    help = "its cell is no number or has two readings, or the edge is there again with another"
    return Fault("bad-value", title, help)


def _weighed(
    graph: Graph, ids: Indices, relation: str, only: int | None = None
) -> tuple[Indices, Indices, Doubles]:
    sources, targets, weights = graph.weighed(ids, relation)
    if only is not None:
        sources, targets, weights = (each[targets == only] for each in (sources, targets, weights))
    for edge in np.flatnonzero(np.isnan(weights))[:1]:
        subject, object = graph.names(np.array([ids[sources[edge]], targets[edge]]))
        raise unclear_weight(graph.name, subject, relation, object)
    return sources, targets, weights


def weight(graph: Graph, subject: str, relation: str, object: str) -> float | Fault:
    if not graph.has_edge(subject, relation, object):
        edge = ", ".join(map(quote, (subject, relation, object)))
        return Fault("not-found", f"{graph.name} has no edge {edge}", "handle it with `?? 0`")
    ends = graph.ids([subject, object])
    return float(_weighed(graph, ends[:1], relation, ends[1])[2][0])


def spread(graph: Graph, start: Nodes, path: Sequence[str], returning: bool) -> Ranking:
    """A walk weighs the product of its edges' weights, and a node the sum of its walks'."""
    ids = first = graph.own(start).ids
    scores: np.ndarray = np.ones(len(ids))
    for relation in path:
        sources, targets, weights = _weighed(graph, ids, relation)
        ids = distinct(targets)
        scores = np.bincount(ids.searchsorted(targets), scores[sources] * weights, len(ids))
        if not returning:
            is_new = ~np.isin(ids, first)
            ids, scores = ids[is_new], scores[is_new]
    if not np.isfinite(scores).all():
        raise OverflowError
    order = ids.searchsorted(graph.in_order(ids))
    order = order[np.argsort(-scores[order], stable=True)]
    return Ranking(unjudged(graph.entries, ids[order], scores[order]).home, 0, len(ids))


def routes(start: Nodes, path: Sequence[str], returning: bool, most: int) -> list[list[str]]:
    """For the first few nodes that a path reaches, the nodes of one walk to each."""
    if not (graph := start.home):
        return []
    stops = [start]
    for relation in path:
        stops.append(stops[-1].hop(relation) if returning else stops[-1].hop(relation) - start)
    walks = [graph.in_order(stops[-1].ids)[:most]]
    for relation, stop in zip(path[::-1], stops[-2::-1], strict=True):
        ids = graph.in_order(stop.ids)
        sources, targets, _ = graph.weighed(ids, relation)
        walks.append(ids[[sources[targets == node][0] for node in walks[-1]]])
    return [graph.names(walk) for walk in np.column_stack(walks[::-1])]
