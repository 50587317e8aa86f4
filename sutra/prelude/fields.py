"""The snaps that the checker puts in the place of a plain one, once it knows the query's origin."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any, NamedTuple

from sutra.core.types import BOOL, ENTRIES, MATCH, VECTOR, T
from sutra.ir.operations import PRELUDE, internal
from sutra.prelude import memory
from sutra.values.environment import Environment
from sutra_runtime.algebra import roles
from sutra_runtime.algebra.binding import SCHEMES
from sutra_runtime.core.arrays import Floats
from sutra_runtime.core.backend import on_host
from sutra_runtime.decoding.bundles import Reader, alone
from sutra_runtime.decoding.roles import Role
from sutra_runtime.memory import snap
from sutra_runtime.memory.codebook import Book, Entries
from sutra_runtime.memory.graph import Graph
from sutra_runtime.memory.matches import Matches

LITERALS = "the texts that the program embeds as literals"
Place = Book | tuple[Any, ...] | str
"""A codebook; a list of texts; a graph and a relation that its nodes have; or `LITERALS`."""

_ROTATION = SCHEMES["rotation"]


class Pair(NamedTuple):
    """A role that is bound or snapped with a place. None is any role, or a place not yet known."""

    rotates: bool
    role: str | None
    place: Place | None


def _book(place: Place | None) -> Book | None:
    first = place[0] if isinstance(place, tuple) else place
    return first if isinstance(first, Book) else None


def _entries(env: Environment, place: Place) -> Entries:
    match place:
        case Book():
            return place.entries
        case (Graph() as graph, relation):
            return graph.having(relation).entries
        case tuple():
            return env.codebook_of(place).entries
    return env.literals


class Pairing:
    """A program's declared roles, and the places that each is used with."""

    name = "roles"

    def __init__(self, declared: Sequence[str], pairs: Sequence[Pair]) -> None:
        self._declared, self._pairs = declared, pairs
        self.changes = any(book.changes for pair in pairs if (book := _book(pair.place)))
        self.reader = cache(self._reader)

    def _reader(self, env: Environment) -> Reader:
        places: dict[Any, list[Any]] = {(env.binding, name): [] for name in self._declared}
        for rotates, role, place in self._pairs:
            if (book := _book(place)) and book.space is not env.space:
                continue
            for name in self._declared if role is None else [role]:
                own = places.setdefault((_ROTATION if rotates else env.binding, name), [])
                own.append(None if place is None else partial(_entries, env, place))
        width = env.space.width
        return Reader([Role(b, roles.role(name, width), own) for (b, name), own in places.items()])


def snap_field(
    env: Environment, role: Any, bundle: Any, where: Entries, pairing: Pairing, rotates: bool
) -> Any:
    binding = _ROTATION if rotates else env.binding
    if env.space.neurons:  # they see one field at a time
        return alone(binding, on_host(role), bundle, where)
    return pairing.reader(env).read(binding, role, bundle, where)


def snap_text(v: Floats, where: Entries) -> Matches:
    return snap.snap(v, where, are_texts=True)


def snap_unbound(v: Floats, where: Entries, at_least: float | None, by: str) -> Matches:
    """Of what was unbound under some other vector than a declared role."""
    return snap.under_a_key(memory.snap_vector(v, where, at_least, by))


SNAP_UNBOUND = PRELUDE["snap"][0]._replace(run=snap_unbound)
SNAP_TEXT, SNAP_FIELD = (
    internal(run, params, MATCH, batched=True, searches=True, **traits)._replace(name="snap")
    for run, params, traits in (
        (snap_text, [VECTOR, ENTRIES], {"merges": True}),
        # It is native so that each of a tensor's fields is asked of the same object.
        (snap_field, [VECTOR, VECTOR, ENTRIES, T, BOOL], {"decodes": True, "native": True}),
    )
)
