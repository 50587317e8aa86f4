"""Relations as displacements: whether `target - source` is about one vector."""

import math
from typing import NamedTuple

import numpy as np

from sutra_runtime.core.arrays import Flags, Floats, dots, unit
from sutra_runtime.memory.graph import Graph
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
        return is_beyond_chance(int(self.hits.sum()), self.chance * len(self.hits))


def is_beyond_chance(hits: int, expected: float) -> bool:
    fewer = (k * math.log(expected) - expected - math.lgamma(k + 1) for k in range(hits))
    return 1 - sum(map(math.exp, fewer)) < _BY_CHANCE


def _nearest(graph: Graph, points: Floats, sources: Floats, k: int) -> Hits:
    """The nodes nearest to each point, but for that row's source and its twins."""
    return search(graph.entries.collection, Excluding(unit(points), k, unit(sources)))


def study(graph: Graph, relation: str) -> Study:
    return graph.derived(_study, relation)


def _study(graph: Graph, relation: str) -> Study:
    offsets, targets = graph.adjacency(relation)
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


def consistency(graph: Graph, relation: str) -> float:
    """Only a store may lack the relation."""
    return study(graph, relation).consistency if len(graph.having(relation).ids) else 0.0
