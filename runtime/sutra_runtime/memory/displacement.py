"""Relations as displacements: whether `target - source` is about one vector."""

import math
from typing import NamedTuple

import numpy as np

from sutra_runtime.arrays import Flags, Floats, Indices, blocks, dots, unit
from sutra_runtime.memory.evidence import TWIN_COSINE
from sutra_runtime.memory.graph import Graph, Nodes
from sutra_runtime.memory.matches import Matches, unjudged
from sutra_runtime.memory.rank import check_k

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


def _cosines(graph: Graph, points: Floats, sources: Floats) -> Floats:
    """Every node's cosine with each point, or -inf for that row's source and its twins."""
    nodes = graph.entries.pool.matrix.rows
    cosines = unit(points) @ nodes.T
    cosines[unit(sources) @ nodes.T > TWIN_COSINE] = -np.inf
    return cosines


def study(graph: Graph, relation: str) -> Study:
    if relation not in graph.studies:
        graph.studies[relation] = _study(graph, *graph.adjacency(relation))
    found: Study = graph.studies[relation]
    return found


def _study(graph: Graph, offsets: Indices, targets: Indices) -> Study:
    vectors, count, size = graph.entries.pool.vectors, len(targets), len(graph.labels)
    sources = np.arange(size).repeat(np.diff(offsets))
    arrivals = np.bincount(targets, minlength=size)
    total = ((arrivals - np.diff(offsets)).astype(np.float32) @ vectors)[None]

    tried = np.linspace(0, count - 1, min(count, _MAX_TRIALS)).round().astype(np.intp)
    starts = vectors[sources[tried]]
    own = vectors[targets[tried]] - starts
    others = total - own
    others *= (count > 1) / max(count - 1, 1)
    guesses = np.concatenate(
        [
            _cosines(graph, starts[b] + others[b], starts[b]).argmax(axis=1)
            for b in blocks(len(tried), 128)
        ]
    )
    # A twin of a true target counts, as the model cannot tell which of the two it found.
    nodes = graph.entries.pool.matrix.rows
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
    (cosines,) = _cosines(graph, start + known.displacement, start)
    cosines[graph.ids([*filter(graph.has, home.names(nodes.ids))])] = -np.inf
    best = np.argsort(-cosines, kind="stable")[:k]
    best = best[np.isfinite(cosines[best])]
    return tuple(
        unjudged(home.entries, home.ids(graph.names(best)), cosines[best], known.accuracy).split()
    )
