"""Running every measurement on one substrate."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from sutra_runtime.core.measurements import ResultTable
from sutra_runtime.memory.codebook import Codebook
from sutra_runtime.memory.graph import Graph, number
from sutra_runtime.substrate.space import ModelSpace, Space
from sutra_runtime.validation import gates, own_data, paper, pathology
from sutra_runtime.validation.report import Report

Triples = tuple[Sequence[str], Sequence[str], Sequence[str]]


def validate(space: Space, words: Sequence[str] = (), triples: Triples | None = None) -> Report:
    """Measure a centred space, and also its raw form where the paper used that."""
    embedder = space.embedder if isinstance(space, ModelSpace) else None
    own_output = embedder.as_published if embedder else space.embed
    if not (finite := pathology.finite(own_output)).passed:
        return Report(space.name, [finite], [], [], [], {})

    nouns = Path(__file__).with_name("words.txt").read_text("utf-8").split()
    centred, raw = (Codebook("words", nouns, setting) for setting in (space, space.as_raw()))
    centred_vectors = space.embed(nouns)
    note = f"Bundles of declared roles, among {len(nouns):,} words."
    curve, raw_curve = (
        ResultTable(key, title, note, gates.CURVE_COLUMNS, gates.capacity_curve(book))
        for key, title, book in (
            ("capacity", "Capacity", centred),
            ("raw_capacity", "Capacity, raw", raw),
        )
    )
    fields = gates.reliable_fields(raw_curve), gates.reliable_fields(curve)
    geometry, anisotropy, cosines = gates.geometry(raw.space.embed(nouns), centred_vectors, fields)
    pathologies, defects, limits = pathology.probe(own_output, embedder)
    tables = [geometry, pathologies]
    own: list[ResultTable] = []
    if anisotropy.passed:
        size = gates.record_fields(centred, centred.entries.ids)
        geometry.rows.append(("fields that a record holds", None, size))
        embed_one = partial(embedder.encode if embedder else space.embed, ["a cup of tea"])
        tables += [curve, raw_curve, paper.bindings(raw, centred), paper.experiments(raw, centred)]
        tables.append(paper.costs(centred, embed_one))
        own += own_data.vocabulary(Codebook("your words", words, space)) if words else []
        own += (
            own_data.displacement(Graph("your graph", number(*triples), space)) if triples else []
        )
    measured = [finite, anisotropy, *gates.algebraic_gates(centred, curve), *defects]
    return Report(space.name, measured, limits, tables, own, cosines)
