"""Relations as displacements: whether `target - source` is about one vector."""

import math
from typing import NamedTuple

import numpy as np

from sutra_runtime.core.arrays import Flags, Floats, Indices, dots, unit
from sutra_runtime.memory.graph import Graph, Nodes
from sutra_runtime.memory.matches import Matches, unjudged
from sutra_runtime.memory.rank import check_k
from sutra_runtime.search.planner import search
from sutra_runtime.search.query import TWIN_COSINE, Excluding
from sutra_runtime.search.topk import Hits

_MAX_TRIALS = 1000
_BY_CHANCE = 0.01


class Study(NamedTuple):
    """One relation, with each edge in turn left out of the mean and predicted from the rest."""

    edges: int
    hits: Flags  # for each edge that was tried
    displacement: Floats  # (1, d)
    consistency: float
    chance: float  # the accuracy if targets were shuffled among sources

    @property
    def accuracy(self) -> float:
        return float(self.hits.mean())

    @property
    def beats_chance(self) -> bool:
        hits, expected = int(self.hits.sum()), self.chance * len(self.hits)
        fewer = (k * math.log(expected) - expected - math.lgamma(k + 1) for k in range(hits))
        return 1 - sum(map(math.exp, fewer)) < _BY_CHANCE


def _nearest(graph: Graph, points: Floats, sources: Floats, k: int) -> Hits:
    """The nodes nearest to each point, but for that row's source and its twins."""
    return search(graph.entries.collection, Excluding(unit(points), k, unit(sources)))


def study(graph: Graph, relation: str) -> Study:
    if relation not in graph.studies:
        graph.studies[relation] = _study(graph, *graph.adjacency(relation))
    found: Study = graph.studies[relation]
    return found


def _study(graph: Graph, offsets: Indices, targets: Indices) -> Study:
    vectors, count, size = graph.entries.collection.vectors, len(targets), len(graph.labels)
    sources = np.arange(size).repeat(np.diff(offsets))
    arrivals = np.bincount(targets, minlength=size)
    total = ((arrivals - np.diff(offsets)).astype(np.float32) @ vectors)[None]

    tried = np.linspace(0, count - 1, min(count, _MAX_TRIALS)).round().astype(np.intp)
    starts = vectors[sources[tried]]
    own = vectors[targets[tried]] - starts
    others = total - own
    others *= (count > 1) / max(count - 1, 1)
    guesses = _nearest(graph, starts + others, starts, 1).entries[:, 0]
    # A twin of a true target counts, as the model cannot tell which of the two it found.
    nodes = graph.entries.collection.units
    hits = [
        (nodes[targets[offsets[source] : offsets[source + 1]]] @ nodes[guess]).max() > TWIN_COSINE
        for guess, source in zip(guesses, sources[tried], strict=True)
    ]
    chance = (arrivals[guesses] / count * np.diff(offsets)[sources[tried]]).clip(1 / size, 1).mean()
    consistency = float(dots(unit(own), unit(others)).mean())
    return Study(count, np.array(hits), total / count, consistency, float(chance))


def _is_known(graph: Graph, relation: str) -> bool:
    """Only a store may lack a relation."""
    return bool(len(graph.having(relation).ids))


def consistency(graph: Graph, relation: str) -> float:
    return study(graph.still(), relation).consistency if _is_known(graph, relation) else 0.0


def predict(nodes: Nodes, relation: str, k: int) -> tuple[Matches, ...]:
    """The k other nodes nearest to one set's mean plus the relation's displacement."""
    check_k(k)
    if (home := nodes.home) is None or not _is_known(home, relation) or not len(nodes.ids):
        return ()
    if not (known := study(graph := home.still(), relation)).beats_chance:
        return ()
    start = home.vectors(nodes.ids).mean(axis=0, keepdims=True)
    (best,), (cosines,) = _nearest(graph, start + known.displacement, start, k + len(nodes.ids))
    own = graph.ids([*filter(graph.has, home.names(nodes.ids))])
    new = np.flatnonzero(np.isfinite(cosines) & ~np.isin(best, own))[:k]
    ids = home.ids(graph.names(best[new]))
    return tuple(unjudged(home.entries, ids, cosines[new], known.accuracy).split())
