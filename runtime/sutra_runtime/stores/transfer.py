"""Moving data in bulk, out of a store and into one."""

from typing import Any

import numpy as np

from sutra_runtime.faults import SetupFault, quote
from sutra_runtime.search.planner import is_large
from sutra_runtime.stores.codebooks import StoredCodebook
from sutra_runtime.stores.connection import no_store
from sutra_runtime.stores.contents import Contents
from sutra_runtime.stores.graphs import StoredGraph
from sutra_runtime.stores.location import Location
from sutra_runtime.stores.session import Session
from sutra_runtime.stores.store import ENTRY, NODE, PLAIN, WEIGHTED, Meta, Store
from sutra_runtime.substrate import names
from sutra_runtime.substrate.identity import Identity
from sutra_runtime.substrate.space import Space


def _existing(location: Location) -> tuple[Session, Store, Meta]:
    session = Session()
    store = session.store(location, writable=False)
    (meta,) = session.describe()
    if meta is None:
        raise no_store(location)
    return session, store, meta


def describe(location: Location) -> Meta | None:
    """None if there is no store yet."""
    if location.path and not location.path.exists():
        return None
    session = Session()
    session.store(location, writable=False)
    return session.describe()[0]


def info(location: Location) -> dict[str, Any]:
    session, store, meta = _existing(location)
    with session.transaction(write=False):
        return {
            "format": WEIGHTED if store.has_weights() else PLAIN,
            "substrate": meta.space.model,
            "revision": meta.space.revision,
            "raw": meta.space.raw,
            "binding": meta.binding,
            "nodes": store.count(NODE),
            "edges": store.count("edge"),
            "relations": store.relations(),
            "entries": store.count(ENTRY),
            "own_vectors": store.count(ENTRY, "own = 1"),
        }


def read_store(location: Location) -> Contents:
    session, store, meta = _existing(location)
    with session.transaction(write=False):
        labels = sorted(store.labels(ENTRY).values())
        own = store.vectors(ENTRY, labels, own=True)
        edges = sorted(store.triples(weighed=True))
        weights = [edge[3] for edge in edges] if store.has_weights() else []
        return Contents(
            [edge[:3] for edge in edges], weights, labels, own, meta.space, meta.binding
        )


def _check_vectors(contents: Contents, space: Space, binding: str) -> None:
    made, own = contents.space, space.identity()
    if isinstance(made, str):  # all that a file of vectors says of them
        made = Identity(names.ALIASES.get(made, made), "", own.raw)
        is_same = made.model == own.model
    else:
        is_same = made is None or made.is_same(own)
    widths = {len(vector) for vector in contents.own.values()}
    if not is_same or (contents.binding or binding) != binding or widths != {space.width}:
        label, theirs = quote(next(iter(contents.own))), made or f"{min(widths)} components"
        title = f"{label} brought its own vector, of {theirs}, which means nothing in {own}"
        raise SetupFault("mixed-spaces", title, "own vectors keep their substrate and binding")


def load(location: Location, contents: Contents, space: Space, binding: str) -> None:
    """Add everything to a store, in one transaction."""
    if contents.own:
        _check_vectors(contents, space, binding)
    session = Session()
    store = session.store(location, writable=True)
    graph, book = (
        StoredGraph("the graph", store, space, True),
        StoredCodebook("the codebook", store, space, True),
    )
    session.open(space, binding)
    with session.transaction(write=True):
        if contents.own:
            book.add(list(contents.own), np.stack(list(contents.own.values())))
        book.add(contents.labels)
        graph.add(contents.edges, contents.weights)
    with session.transaction(write=False):
        for memory in (graph, book):
            if memory.index and is_large(store.count(memory.table), space.stated_width or 1024):
                memory.index.update()
