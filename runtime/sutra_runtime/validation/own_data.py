"""Measurements on a user's own vocabulary and triples."""

import math

import numpy as np

from sutra_runtime.core.arrays import blocks
from sutra_runtime.core.measurements import Z_95, Cell, Estimate, ResultTable, share
from sutra_runtime.memory.codebook import Codebook
from sutra_runtime.memory.displacement import study
from sutra_runtime.memory.graph import Graph
from sutra_runtime.search.query import TWIN_COSINE
from sutra_runtime.search.topk import top_k
from sutra_runtime.validation import gates

_NEAREST_PAIRS = 15
_FEWEST_EDGES = 5


def vocabulary(book: Codebook) -> list[ResultTable]:
    rows, labels = book.entries.collection.units, book.labels
    # Each word's twin, if it has any, and its nearest word that is no twin.
    twin, near, closeness = (
        np.full(len(rows), -1),
        np.zeros(len(rows), np.intp),
        np.zeros(len(rows)),
    )
    for block in blocks(len(rows), 256):
        cosines = rows[block] @ rows.T
        cosines[np.arange(len(cosines)), np.arange(block.start, block.stop)] = -np.inf
        same = cosines > TWIN_COSINE
        twin[block] = np.where(same.any(axis=1), same.argmax(axis=1), -1)
        cosines[same] = -np.inf
        near[block], closeness[block] = cosines.argmax(axis=1), cosines.max(axis=1)

    collisions = sorted({(min(i, j), max(i, j)) for i, j in enumerate(twin.tolist()) if j >= 0})
    closest = top_k(closeness[None], 2 * _NEAREST_PAIRS).entries[0].tolist()
    pairs = {
        tuple(sorted((i, int(near[i])))): float(closeness[i]) for i in closest if closeness[i] > -2
    }
    distinct = np.flatnonzero(twin < 0)
    points = gates.capacity_curve(book, distinct) if len(distinct) else []
    note = "Fillers are the words that have no twin, since a bundle cannot tell twins apart."
    curve = ResultTable(
        "vocabulary_capacity", "Capacity on your words", note, gates.CURVE_COLUMNS, points
    )
    unreadable = book.space.unreadable(labels)
    summary: list[tuple[Cell, ...]] = [
        ("words", len(labels)),
        ("words with a twin", int((twin >= 0).sum())),
        ("words that the model cannot read", len(unreadable)),
        ("fields that snap reads from a bundle", gates.reliable_fields(curve)),
        ("fields that a record holds", gates.record_fields(book, distinct)),
    ]
    return [
        ResultTable("vocabulary", "Your words", "", ("measure", "value"), summary),
        ResultTable(
            "collisions",
            "Colliding words",
            "The model gives these one vector. A record tells them apart; a bundle does not.",
            ("word", "twin"),
            [(labels[i], labels[j]) for i, j in collisions],
        ),
        ResultTable(
            "unreadable",
            "Unreadable words",
            "These get vectors from their hashes, with no meaning.",
            ("word",),
            [(word,) for word in unreadable],
        ),
        ResultTable(
            "nearest_pairs",
            "Nearest words",
            "The first to be declined as a bundle fills.",
            ("word", "neighbour", "cosine"),
            [
                (labels[i], labels[j], cosine)
                for (i, j), cosine in list(pairs.items())[:_NEAREST_PAIRS]
            ],
        ),
        curve,
    ]


def displacement(graph: Graph) -> list[ResultTable]:
    studies = {relation: study(graph, relation) for relation in graph.relations.labels}
    rows: list[tuple[Cell, ...]] = [
        (name, s.edges, s.consistency, share(s.hits), "yes" if s.beats_chance else "no")
        for name, s in sorted(studies.items(), key=lambda item: -item[1].consistency)
    ]
    points = [(s.consistency, s.accuracy) for s in studies.values() if s.edges >= _FEWEST_EDGES]
    hits = np.concatenate([s.hits for s in studies.values()])
    summary: list[tuple[Cell, ...]] = [
        ("relations", len(studies)),
        ("leave-one-out accuracy", share(hits)),
        ("correlation of consistency and accuracy", _correlation(points)),
    ]
    note = f"The correlation is Pearson's, over relations with at least {_FEWEST_EDGES} edges."
    return [
        ResultTable("displacement", "Relational displacement", note, ("measure", "value"), summary),
        ResultTable(
            "relations",
            "Relations",
            "Each edge is left out, and its target (or a twin) looked for among all nodes.",
            ("relation", "edges", "consistency", "accuracy", "beats chance"),
            rows,
        ),
    ]


def _correlation(points: list[tuple[float, float]]) -> Estimate | None:
    """With Fisher's interval, or None if there is too little to go on."""
    if len(points) < 4 or not np.std(points, axis=0).all():
        return None
    r = float(np.corrcoef(np.transpose(points))[0, 1])
    centre, reach = math.atanh(r * (1 - 1e-12)), Z_95 / math.sqrt(len(points) - 3)
    return Estimate(r, math.tanh(centre - reach), math.tanh(centre + reach), is_share=False)
