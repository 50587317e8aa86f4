"""The snaps that the checker puts in the place of a plain one, once it knows the query's origin."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any, NamedTuple

from sutra.prelude import memory
from sutra.prelude.builtin import PRELUDE, internal
from sutra.types import BOOL, ENTRIES, MATCH, VECTOR, T
from sutra.world import World
from sutra_runtime.algebra import roles
from sutra_runtime.algebra.binding import SCHEMES
from sutra_runtime.arrays import Floats
from sutra_runtime.decoding.bundles import Reader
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


def _entries(world: World, place: Place) -> Entries:
    match place:
        case Book():
            return place.entries
        case (Graph() as graph, relation):
            return graph.having(relation).entries
        case tuple():
            return world.codebook_of(place).entries
    return world.literals


class Pairing:
    """A program's declared roles, and the places that each is used with."""

    name = "roles"

    def __init__(self, declared: Sequence[str], pairs: Sequence[Pair]) -> None:
        self._declared, self._pairs = declared, pairs
        self.changes = any(book.changes for pair in pairs if (book := _book(pair.place)))
        self.reader = cache(self._reader)

    def _reader(self, world: World) -> Reader:
        places: dict[Any, list[Any]] = {(world.binding, name): [] for name in self._declared}
        for rotates, role, place in self._pairs:
            if (book := _book(place)) and book.space is not world.space:
                continue
            for name in self._declared if role is None else [role]:
                own = places.setdefault((_ROTATION if rotates else world.binding, name), [])
                own.append(None if place is None else partial(_entries, world, place))
        width = world.space.width
        return Reader([Role(b, roles.role(name, width), own) for (b, name), own in places.items()])


def snap_field(
    world: World, role: Any, bundle: Any, where: Entries, pairing: Pairing, rotates: bool
) -> Any:
    binding = _ROTATION if rotates else world.binding
    return pairing.reader(world).read(binding, role, bundle, where)


def snap_text(v: Floats, where: Entries) -> Matches:
    return snap.snap(v, where, are_texts=True)


def snap_unbound(v: Floats, where: Entries, at_least: float | None, by: str) -> Matches:
    """Of what was unbound under some other vector than a declared role."""
    return snap.under_a_key(memory.snap_vector(v, where, at_least, by))


SNAP_UNBOUND = PRELUDE["snap"][0]._replace(run=snap_unbound)
_SNAP = {"name": "snap", "topic": memory.builtin.title, "batched": True, "searches": True}
SNAP_TEXT = internal(snap_text, [VECTOR, ENTRIES], MATCH)._replace(**_SNAP)  # type: ignore[arg-type]
SNAP_FIELD = internal(snap_field, [VECTOR, VECTOR, ENTRIES, T, BOOL], MATCH)._replace(
    **_SNAP,  # type: ignore[arg-type]
    native=True,  # so that each of a tensor's fields is asked of the same object
)
