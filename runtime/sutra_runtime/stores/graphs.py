"""Graphs whose edges are in a store, and are followed there."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from sutra_runtime.core.arrays import Doubles, Indices, distinct, ranges
from sutra_runtime.faults import Fault
from sutra_runtime.memory.codebook import Entries
from sutra_runtime.memory.graph import BACKWARDS, Graph, Nodes, number
from sutra_runtime.stores.codebooks import Stored, check_name
from sutra_runtime.stores.connection import Rows
from sutra_runtime.stores.store import NODE, Store, Triple
from sutra_runtime.substrate.space import Space

_MAX_RELATION = 500


def _forwards(subject: str, relation: str, object: str) -> Triple:
    is_backwards = relation.startswith(BACKWARDS)
    return (object, relation[1:], subject) if is_backwards else (subject, relation, object)


def _start(relation: str) -> tuple[str, str]:
    """The end of an edge that following this relation starts from, and the edge's own relation."""
    return _forwards("subject", relation.replace("\0", " " * _MAX_RELATION), "object")[:2]


class StoredGraph(Stored, Graph):
    """A relation that it lacks is a mistake, as in a file, unless the program may yet add it."""

    def __init__(self, name: str, store: Store, space: Space, writable: bool) -> None:
        Stored.__init__(self, name, store, NODE, space, writable)
        self._having = {}
        self._still: Graph | None = None
        self._met: set[str] = set()  # relations that it is known to have

    def _changed(self) -> None:
        super()._changed()
        self._having, self._still, self._met = {}, None, set()
        vars(self).pop("relations", None)

    def relation_names(self) -> list[str]:
        return self.store.relations()

    def still(self) -> Graph:
        if self._still is None:
            columns: Any = list(zip(*self.store.triples(), strict=True)) or [(), (), ()]
            self._still = Graph(self.name, number(*columns), self.space)
        return self._still

    def _insist_on(self, relation: str) -> None:
        if not self.writable and relation not in self._met:
            if not self.store.has_relation(_start(relation)[1]):
                raise self.unknown_relation(relation)
            self._met.add(relation)

    def _leaving(self, labels: Sequence[str], relation: str, weighed: bool = False) -> Rows:
        (end, name), labels = _start(relation), [label for label in labels if "\0" not in label]
        return self.store.triples(end, labels, name, weighed)

    def reached(self, start: Indices, path: Sequence[str], returning: bool = True) -> Indices:
        return self._reached(start, path, start[:0] if returning else start)

    def follow(self, ids: Indices, relation: str) -> tuple[Indices, Indices, Indices]:
        return self._followed(ids, relation, weighed=False)[:3]

    def weighed(self, ids: Indices, relation: str) -> tuple[Indices, Indices, Doubles]:
        starts, counts, targets, weights = self._followed(ids, relation, weighed=True)
        places = ranges(starts, counts)
        return np.arange(len(ids)).repeat(counts), targets[places], weights[places]

    def _followed(
        self, ids: Indices, relation: str, weighed: bool
    ) -> tuple[Indices, Indices, Indices, Doubles]:
        if not (edges := self._leaving(self.names(distinct(ids)), relation, weighed)):
            self._insist_on(relation)
        ends = [self.intern(edge[end] for edge in edges) for end in (0, 2)]
        sources, targets = ends[::-1] if relation.startswith(BACKWARDS) else ends
        order = sources.argsort()
        starts, stops = (sources[order].searchsorted(ids, side) for side in ("left", "right"))
        weights = np.array([edges[i][3] for i in order.tolist()] if weighed else [], np.float64)
        return starts, stops - starts, targets[order], weights

    def having(self, relation: str) -> Nodes:
        if relation not in self._having:
            self._insist_on(relation)
            ids = np.sort(self.intern(self.store.having(*_start(relation))))
            self._having[relation] = Nodes.of(Entries(self, ids))
        return self._having[relation]

    def edges(self, ids: Indices) -> list[Triple]:
        names = self.names(ids)
        return sorted({*self.store.triples("subject", names), *self.store.triples("object", names)})

    def _numbered(self, triples: Sequence[Triple]) -> list[tuple[int, str, int]]:
        ids = self.store.ids(NODE, list({name for triple in triples for name in triple[::2]}))
        return [(ids[subject], relation, ids[object]) for subject, relation, object in triples]

    def has_edge(self, subject: str, relation: str, object: str) -> bool:
        self._insist_on(relation)
        triple = _forwards(subject, relation, object)
        return "\0" not in "".join(triple) and self.store.has_edge(*triple)

    def add(self, triples: Iterable[Triple], weights: Sequence[float] | None = None) -> None:
        """An edge that is there keeps its weight, unless it is given one."""
        self._check_writable()
        edges = [_forwards(*triple) for triple in triples]
        if len(edges) == 1 and not weights and self.has_edge(*edges[0]):
            return
        names = dict.fromkeys(name for edge in edges for name in edge[::2])
        for name in names:
            check_name(name)
        for relation in {edge[1] for edge in edges}:
            check_name(relation, _MAX_RELATION)
            if relation.startswith(BACKWARDS):
                raise Fault("bad-value", f"a relation's own name cannot start with `{BACKWARDS}`")
        self._insert(self._lacking(names))
        self.store.add_edges(numbered := self._numbered(edges))
        if weights:
            self.store.set_weights([(w, *edge) for w, edge in zip(weights, numbered, strict=True)])

    def _cut(self, edges: Sequence[Triple]) -> None:
        self._check_writable()
        if edges:
            self.store.remove_edges(self._numbered(edges))
            self._removed(self.store.prune(list({name for edge in edges for name in edge[::2]})))

    def remove(self, subject: str, relation: str, object: str) -> None:
        self._cut([_forwards(subject, relation, object)] * self.has_edge(subject, relation, object))

    def remove_node(self, name: str) -> None:
        self._cut(self.edges(self.intern([name])) if self.has(name) else [])

    def set(self, subject: str, relation: str, objects: Sequence[str]) -> None:
        """Make these the subject's only targets under this relation."""
        old = self._leaving([subject], relation)
        new = dict.fromkeys(_forwards(subject, relation, object) for object in objects)
        if added := new.keys() - old:
            self.add(sorted(added))
        self._cut([edge for edge in old if edge not in new])
