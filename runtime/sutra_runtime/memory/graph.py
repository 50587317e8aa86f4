"""Graphs of typed edges, and batches of node sets that move along them."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from xxhash import xxh3_128_hexdigest

from sutra_runtime.core import footprint, hashing
from sutra_runtime.core.arrays import Doubles, Flags, Indices, distinct, ranges, run_starts
from sutra_runtime.core.concurrency import cached_property
from sutra_runtime.faults import Fault, did_you_mean, listing, quote
from sutra_runtime.memory.codebook import Book, Codebook, Entries
from sutra_runtime.memory.learned import NearestExample
from sutra_runtime.search.query import SAME_COSINE
from sutra_runtime.substrate.space import Space

BACKWARDS = "~"
_FEW = 48  # nodes
_BYTES_A_NODE = 40  # of a set, while it is worked on


class Edges(NamedTuple):
    nodes: list[str]  # sorted, as the relations are
    relations: list[str]
    triples: np.ndarray  # (3, edges)
    weights: Doubles | None = None  # NaN where the file does not give one number


def number(
    subjects: Sequence[str],
    relations: Sequence[str],
    objects: Sequence[str],
    weights: Sequence[float] | None = None,
) -> Edges:
    nodes, kinds = sorted({*subjects, *objects}), sorted(set(relations))
    ids, codes = (dict(zip(names, range(len(names)), strict=True)) for names in (nodes, kinds))
    columns = (ids, subjects), (codes, relations), (ids, objects)
    rows = [
        np.fromiter(map(table.__getitem__, names), np.intp, len(names)) for table, names in columns
    ]
    return Edges(nodes, kinds, np.stack(rows), None if weights is None else np.array(weights))


class Graph(Codebook):
    """A codebook of node names, in sorted order, with edges between them."""

    def __init__(self, name: str, edges: Edges, space: Space) -> None:
        super().__init__(name, edges.nodes, space)
        self._codes = {relation: code for code, relation in enumerate(edges.relations)}
        self.triples, self._weights = edges.triples, edges.weights
        self._weights_along: dict[str, Doubles] = {}
        self._views: dict[str, tuple[memoryview, memoryview]] = {}
        self._adjacency: dict[str, tuple[Indices, Indices]] = {}
        self._having: dict[str, Nodes] = {}
        self._derived: dict[object, Any] = {}

    @cached_property
    def relations(self) -> Codebook:
        return relation_book(self, self.relation_names())

    def relation_names(self) -> list[str]:
        return list(self._codes)

    def still(self) -> Graph:
        """The graph as it is now, in a form that does not change."""
        return self

    def own(self, nodes: Nodes) -> Nodes:
        """It raises unless they are its nodes."""
        return nodes if nodes.home is self else nodes | Nodes.one_set(self, nodes.ids[:0])

    def still_ids(self, nodes: Nodes) -> Indices:
        """One set's ids in `still()`, without those that are gone."""
        ids = self.own(nodes).ids
        return self.still().only(self.names(ids)).ids if self.changes else ids

    def derived[T](self, make: Callable[..., T], *args: object) -> T:
        """`make(graph, *args)` for the graph as it is now, which is made once."""
        kept = (graph := self.still())._derived
        if (make, args) not in kept:
            kept[make, args] = make(graph, *args)
        made: T = kept[make, args]
        return made

    @cached_property
    def fingerprint(self) -> str:
        """Of its names and its edges, in whatever order they were given."""
        edges = np.ascontiguousarray(self.triples.T[np.lexsort(self.triples)])
        return hashing.fingerprint([*self.labels, "", *self._codes, xxh3_128_hexdigest(edges.data)])

    def reached(self, start: Indices, path: Sequence[str], returning: bool = True) -> Indices:
        """Where a path leads from one set of nodes."""
        if len(start) > _FEW:
            return self._reached(start, path, start[:0] if returning else start)
        here: Any = start.tolist()  # for a few nodes, numpy's cost for each call would be the most
        barred = () if returning else here
        for done, relation in enumerate(path):
            if relation not in self._views:
                offsets, targets = self.adjacency(relation)
                self._views[relation] = offsets.data, targets.data
            starts, ends = self._views[relation]
            found = b"".join([ends[starts[i] : starts[i + 1]] for i in here])
            if len(found) > 16 * _FEW:
                ids, avoided = distinct(np.frombuffer(found, np.intp)), start[: len(barred)]
                return self._reached(ids[~_within(ids, avoided)], path[done + 1 :], avoided)
            here = set(memoryview(found).cast("P"))
            here.difference_update(barred)
        return np.array(sorted(here), np.intp)

    def _reached(self, ids: Indices, path: Sequence[str], barred: Indices) -> Indices:
        for relation in path:
            starts, counts, targets = self.follow(ids, relation)
            ids = distinct(targets[ranges(starts, counts)])
            ids = ids[~_within(ids, barred)] if len(barred) else ids
        return ids

    def weighed(self, ids: Indices, relation: str) -> tuple[Indices, Indices, Doubles]:
        """Each edge from these nodes: its source's place in `ids`, its target and its weight."""
        starts, counts, targets = self.follow(ids, relation)
        sources, places = np.arange(len(ids)).repeat(counts), ranges(starts, counts)
        if self._weights is None:
            return sources, targets[places], np.ones(len(places))
        if relation not in self._weights_along:
            (code, backwards), (subjects, codes, objects) = self.relation(relation), self.triples
            keys = (objects << 32 | subjects if backwards else subjects << 32 | objects)[
                codes == code
            ]
            weights = self._weights[codes == code][order := keys.argsort()]
            firsts = np.flatnonzero(run_starts(keys[order]))
            least, most = (f.reduceat(weights, firsts) for f in (np.minimum, np.maximum))
            self._weights_along[relation] = np.where(least == most, least, np.nan)
        return sources, targets[places], self._weights_along[relation][places]

    def follow(self, ids: Indices, relation: str) -> tuple[Indices, Indices, Indices]:
        """Node `ids[i]` leads to `targets[starts[i] :][: counts[i]]`. Gives those three."""
        offsets, targets = self.adjacency(relation)
        starts = offsets[ids]
        return starts, offsets[ids + 1] - starts, targets

    def has_edge(self, subject: str, relation: str, object: str) -> bool:
        self.relation(relation)
        if not (self.has(subject) and self.has(object)):
            return False
        (start,), (count,), targets = self.follow(self.ids([subject]), relation)
        return self.positions[object] in targets[start : start + count]

    def edges(self, ids: Indices) -> list[tuple[str, str, str]]:
        """The triples that start or end at these nodes, sorted."""
        nodes, found = Nodes.singles(self, ids), set()
        for relation in self._codes:
            there, back = (nodes.hop(mark + relation).names() for mark in ("", BACKWARDS))
            for name, objects, subjects in zip(self.names(ids), there, back, strict=True):
                found |= {(name, relation, other) for other in objects}
                found |= {(other, relation, name) for other in subjects}
        return sorted(found)

    def named_in(self, text: str, by: str | None) -> Nodes:
        ids = [i for span in self.spellings(text) for i in span.ids] if by else self.mentions(text)
        return Nodes.one_set(self, distinct(np.array(ids, np.intp)))

    def relation(self, name: str) -> tuple[int, bool]:
        """A relation's code, and whether `name` asks for it backwards."""
        if name in self._codes:
            return self._codes[name], False
        if name.startswith(BACKWARDS) and name[1:] in self._codes:
            return self._codes[name[1:]], True
        raise self.unknown_relation(name)

    def unknown_relation(self, name: str) -> Fault:
        mark, known = BACKWARDS if name.startswith(BACKWARDS) else "", self.relation_names()
        help = did_you_mean(name, [mark + relation for relation in known])
        return Fault(
            "unknown-relation",
            f"{self.name} has no relation {quote(name)}",
            help or f"it has {listing(map(quote, known)) or 'none'}",
        )

    def adjacency(self, relation: str) -> tuple[Indices, Indices]:
        """Node i's targets are `targets[offsets[i] : offsets[i + 1]]`."""
        if relation not in self._adjacency:
            code, backwards = self.relation(relation)
            subjects, codes, objects = self.triples
            ends = subjects[codes == code], objects[codes == code]
            sources, targets = ends[::-1] if backwards else ends
            edges = Nodes.from_pairs(self, len(self.labels), sources, targets)
            self._adjacency[relation] = edges.offsets, edges.ids
        return self._adjacency[relation]

    def having(self, relation: str) -> Nodes:
        """The nodes that have such an edge."""
        if relation not in self._having:
            ids = np.flatnonzero(np.diff(self.adjacency(relation)[0]))
            self._having[relation] = Nodes.of(Entries(self, ids, lasting=True))
        return self._having[relation]


def relation_book(graph: Graph, names: list[str]) -> Codebook:
    """Each is known by its name and by its words: `directed_by` and `directed by`."""
    if not names:
        return Codebook(f"{graph.name}.relations", [], graph.space)
    words = [name.replace("_", " ").strip() or name for name in names]
    book = NearestExample(f"{graph.name}.relations", names * 2, names + words, graph.space)
    book.at_least = SAME_COSINE
    return book


def as_graph(book: Book) -> Graph:
    """The graph that a match is to be a node of."""
    if not isinstance(book, Graph):
        title = f"this match is an entry of {book.name}, which is not a graph"
        raise Fault("mixed-graphs", title, "look its label up in a graph, as in `G[m.label]`")
    return book


class Nodes:
    """One set of nodes for each row: row i holds the sorted `ids[offsets[i] : offsets[i + 1]]`.

    `home` is the graph, or None for the empty set that belongs to no graph.
    """

    is_shared = False

    def __init__(self, home: Graph | None, offsets: Indices, ids: Indices) -> None:
        self.home = home
        self.offsets = offsets
        self.ids = ids

    @classmethod
    def one_set(cls, home: Graph | None, ids: Indices) -> Nodes:
        return cls(home, np.array([0, len(ids)]), ids)

    @classmethod
    def of(cls, entries: Entries) -> Nodes:
        """A set that is kept, and may be large, so that rows share it and never copy it."""
        nodes = cls.one_set(as_graph(entries.book), entries.ids)
        nodes.entries, nodes.is_shared = entries, True
        return nodes

    @classmethod
    def singles(cls, home: Graph, ids: Indices) -> Nodes:
        return cls(home, np.arange(len(ids) + 1), ids)

    @classmethod
    def from_pairs(cls, home: Graph, count: int, rows: Indices, ids: Indices) -> Nodes:
        return cls._from_keys(home, count, distinct(rows << 32 | ids))

    @classmethod
    def _from_keys(cls, home: Graph | None, count: int, keys: Indices) -> Nodes:
        return cls(home, keys.searchsorted(np.arange(count + 1) << 32), keys & 0xFFFFFFFF)

    @classmethod
    def _from_sizes(cls, home: Graph | None, sizes: Indices, ids: Indices) -> Nodes:
        return cls(home, np.concatenate([[0], sizes.cumsum()]), ids)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def sizes(self) -> Indices:
        return self.offsets[1:] - self.offsets[:-1]

    def take(self, rows: Indices) -> Nodes:
        sizes = self.sizes[rows]
        if len(rows) > len(self):
            footprint.check(_BYTES_A_NODE * int(sizes.sum()))
        return self._from_sizes(self.home, sizes, self.ids[ranges(self.offsets[rows], sizes)])

    def split(self) -> list[Nodes]:
        return [self.one_set(self.home, self.ids[a:b]) for a, b in pairwise(self.offsets.tolist())]

    def join(self, parts: Sequence[Nodes]) -> Nodes:
        """The rows of `parts`, which share this one's home."""
        sizes = np.concatenate([part.sizes for part in parts])
        return self._from_sizes(self.home, sizes, np.concatenate([part.ids for part in parts]))

    def names(self) -> list[list[str]]:
        names = self.home.names(self.ids) if self.home else []
        sets = [names[a:b] for a, b in pairwise(self.offsets.tolist())]
        return list(map(sorted, sets)) if self.home and self.home.changes else sets

    @cached_property
    def entries(self) -> Entries:
        """A single set, as a place to search."""
        if self.home is None:
            raise Fault(
                "mixed-graphs", "this empty set belongs to no graph, so it cannot be searched"
            )
        return Entries(self.home, self.ids)

    def hop(self, relation: str) -> Nodes:
        """Everything that one such edge leads to."""
        if self.home is None:
            return self
        if len(self.offsets) == 2:
            return self.one_set(self.home, self.home.reached(self.ids, (relation,)))
        starts, counts, targets = self.home.follow(self.ids, relation)
        footprint.check(_BYTES_A_NODE * int(counts.sum()))
        rows = np.arange(len(self)).repeat(self.sizes).repeat(counts)
        return self.from_pairs(self.home, len(self), rows, targets[ranges(starts, counts)])

    def along(self, path: Sequence[str], returning: bool = True) -> Nodes:
        """Unless `returning`, no step lands on the nodes that a row starts from."""
        if self.home and len(self.offsets) == 2:
            return self.one_set(self.home, self.home.reached(self.ids, path, returning))
        here = self
        for relation in path:
            here = here.hop(relation) if returning else here.hop(relation) - self
        return here

    def __or__(self, other: Nodes) -> Nodes:
        home, count = self._common(other)
        keys = np.concatenate([self._keys(count), other._keys(count)])
        return self._from_keys(home, count, distinct(keys))

    def __and__(self, other: Nodes) -> Nodes:
        if len(self) < len(other):
            return other & self
        return self._filter(other, inside=True)

    def __sub__(self, other: Nodes) -> Nodes:
        return self._filter(other, inside=False)

    def _filter(self, other: Nodes, inside: bool) -> Nodes:
        home, count = self._common(other)
        if count == 1:
            ids = self.ids
            there = ids == other.ids if len(other.ids) == 1 else _within(ids, other.ids)
            return self.one_set(home, ids[there if inside else ~there])
        keys = self._keys(count)
        # A set that serves the whole batch is searched as it is, not copied for every row.
        shared = len(other) == 1
        there = (
            _within(keys & 0xFFFFFFFF, other.ids) if shared else _within(keys, other._keys(count))
        )
        return self._from_keys(home, count, keys[there == inside])

    def _common(self, other: Nodes) -> tuple[Graph | None, int]:
        if self.home and other.home and self.home is not other.home:
            title = f"nodes of {self.home.name} cannot be combined with nodes of {other.home.name}"
            raise Fault("mixed-graphs", title)
        return self.home or other.home, max(len(self), len(other))

    def _keys(self, count: int) -> Indices:
        """Row and id in one sorted integer, with a single set repeated for `count` rows."""
        rows = np.arange(count) << 32
        if len(self) == 1:
            footprint.check(_BYTES_A_NODE * (count - 1) * len(self.ids))
            return (rows[:, None] | self.ids).ravel()
        return rows.repeat(self.sizes) | self.ids


NO_NODES = Nodes.one_set(None, np.empty(0, np.intp))


def _within(keys: Indices, ordered: Indices) -> Flags:
    if not len(ordered):
        return np.zeros(len(keys), dtype=bool)
    there: Flags = ordered.take(ordered.searchsorted(keys), mode="clip") == keys
    return there
