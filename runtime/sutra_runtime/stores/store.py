"""One store: a graph and a codebook, in tables that both kinds of database share.

`node` and `entry` hold labels. `own` marks an entry that brought its vector; other vectors follow
from their labels, and only a database that searches keeps them. A node exists while it has an edge.
"""

import json
import uuid
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from sutra_runtime.core.arrays import Floats, blocks
from sutra_runtime.faults import SetupFault
from sutra_runtime.stores.connection import Connection, Rows, not_a_store
from sutra_runtime.stores.location import Location
from sutra_runtime.substrate.identity import Identity
from sutra_runtime.substrate.space import Space

PLAIN, WEIGHTED = 1, 2  # a store moves to the second when it gains a weight
NODE, ENTRY = "node", "entry"

_EDGE = "subject = ? AND relation = ? AND object = ?"

Triple = tuple[str, str, str]


class Meta(NamedTuple):
    id: str
    space: Identity
    binding: str


class Store:
    """Everything here runs inside a transaction of the connection."""

    def __init__(self, connection: Connection, location: Location) -> None:
        self.connection, self.location = connection, location
        self.id = ""
        self.is_dirty = False
        self.on_change: list[Callable[[], None]] = []  # told when what they remember may be stale
        self._version = -1

    def table(self, name: str) -> str:
        return self.connection.prefix(self.location) + name

    def _run(self, statement: str, *parameters: object) -> Rows:
        prefix = self.connection.prefix(self.location)
        return self.connection.run(
            statement.format(p=prefix, among=self.connection.among), *parameters
        )

    def meta(self) -> Meta | None:
        """None if nothing is at this location yet."""
        if not self.connection.is_made(self.location):
            return None
        if (formats := self._run("SELECT format FROM {p}meta")) not in ([(PLAIN,)], [(WEIGHTED,)]):
            found = formats[0][0] if formats else "none"
            title = f"the store {self.location} has format {found}, and this Sutra knows 1 and 2"
            raise SetupFault("no-store", title, "a newer Sutra may open it")
        ((self.id, space, binding),) = self._run("SELECT id, space, binding FROM {p}meta")
        try:
            model, revision, raw = json.loads(space)
        except ValueError, TypeError:
            raise not_a_store(self.location) from None
        return Meta(self.id, Identity(str(model), str(revision), bool(raw)), binding)

    def make(self, space: Space, binding: str) -> None:
        identity = json.dumps(space.identity())
        self.connection.make(
            self.location, (space.stated_width or space.width) if self.connection.searches else 0
        )
        self._run(
            "INSERT INTO {p}meta VALUES (?, ?, ?, ?, 0)",
            PLAIN,
            uuid.uuid4().hex,
            identity,
            binding,
        )

    def catch_up(self) -> None:
        """Notice whether anyone else has written."""
        ((id, version),) = self._run("SELECT id, version FROM {p}meta")
        if id != self.id:
            raise SetupFault(
                "no-store", f"the store {self.location} was replaced while it was in use"
            )
        if version != self._version:
            self.forget()
        self._version = version

    def forget(self) -> None:
        self._version = -1
        for tell in self.on_change:
            tell()

    def seal(self) -> None:
        """Before a commit."""
        if self.is_dirty:
            ((self._version,),) = self._run(
                "UPDATE {p}meta SET version = version + 1 RETURNING version"
            )

    # Labels

    def _among(self, statement: str, items: Sequence[str] | Sequence[int], *first: object) -> Rows:
        parts = (self.connection.listed(items[block]) for block in blocks(len(items), 20_000))
        return [row for part in parts for row in self._run(statement, *first, part)]

    def ids(self, table: str, labels: Sequence[str]) -> dict[str, int]:
        """Of those labels that are there."""
        return dict(
            self._among(f"SELECT label, id FROM {{p}}{table} WHERE label {{among}}", labels)
        )

    def labels_of(self, table: str, ids: Sequence[int]) -> dict[int, str]:
        return dict(self._among(f"SELECT id, label FROM {{p}}{table} WHERE id {{among}}", ids))

    def labels(self, table: str, after: int = 0) -> dict[int, str]:
        """By id. An id is never used twice, so those after one are the newer labels."""
        return dict(
            self._run(f"SELECT id, label FROM {{p}}{table} WHERE id > ? ORDER BY id", after)
        )

    def newest(self, table: str) -> int:
        """In SQLite, the last id that was given out."""
        found = self._run("SELECT seq FROM {p}sqlite_sequence WHERE name = ?", table)
        return int(found[0][0]) if found else 0

    def count(self, table: str, where: str = "true") -> int:
        return int(self._run(f"SELECT count(*) FROM {{p}}{table} WHERE {where}")[0][0])

    def vectors(self, table: str, labels: Sequence[str], own: bool = False) -> dict[str, Floats]:
        """Those that are kept; or with `own`, only those that entries brought."""
        kept = "own = 1" if own else "vector IS NOT NULL"
        statement = f"SELECT label, vector FROM {{p}}{table} WHERE {kept} AND label {{among}}"
        return {
            label: self.connection.unpacked(value)
            for label, value in self._among(statement, labels)
        }

    def insert(self, table: str, labels: Sequence[str], vectors: Floats | None, own: bool) -> None:
        packed = [None] * len(labels) if vectors is None else map(self.connection.packed, vectors)
        self.connection.run_many(
            f"INSERT INTO {self.table(table)} (label, own, vector) VALUES (?, {own:d}, ?)",
            zip(labels, packed, strict=True),
        )
        self.is_dirty = True

    def delete(self, table: str, labels: Sequence[str], where: str = "true") -> list[str]:
        """Gives the labels that were there."""
        statement = f"DELETE FROM {{p}}{table} WHERE {where} AND label {{among}} RETURNING label"
        gone = [label for (label,) in self._among(statement, labels)]
        self.is_dirty |= bool(gone)
        return gone

    # Edges

    def add_edges(self, edges: Iterable[tuple[int, str, int]]) -> None:
        statement = f"INSERT INTO {self.table('edge')} (subject, relation, object) VALUES (?, ?, ?)"
        self.connection.run_many(f"{statement} ON CONFLICT DO NOTHING", edges)
        self.is_dirty = True

    def has_weights(self) -> bool:
        return self._run("SELECT format FROM {p}meta") == [(WEIGHTED,)]

    def set_weights(self, edges: Sequence[tuple[float, int, str, int]]) -> None:
        if not self.has_weights():
            if all(edge[0] == 1 for edge in edges):
                return
            self._run("ALTER TABLE {p}edge ADD COLUMN weight double precision NOT NULL DEFAULT 1")
            self._run("UPDATE {p}meta SET format = ?", WEIGHTED)
        statement = f"UPDATE {self.table('edge')} SET weight = ? WHERE {_EDGE}"
        self.connection.run_many(statement, edges)
        self.is_dirty = True

    def remove_edges(self, edges: Iterable[tuple[int, str, int]]) -> None:
        self.connection.run_many(f"DELETE FROM {self.table('edge')} WHERE {_EDGE}", edges)
        self.is_dirty = True

    def prune(self, labels: Sequence[str]) -> list[str]:
        """Delete those of these nodes that have no edge left."""
        ends = (
            f"NOT EXISTS (SELECT 1 FROM {{p}}edge WHERE {end} = id)"
            for end in ("subject", "object")
        )
        return self.delete(NODE, labels, " AND ".join(ends))

    def triples(
        self,
        end: str = "",
        labels: Sequence[str] = (),
        relation: str | None = None,
        weighed: bool = False,
    ) -> Rows:
        """All of them, or those whose `end` (subject or object) is among the labels.

        If `weighed`, each has its weight as a fourth item.
        """
        weight = (", weight" if self.has_weights() else ", 1") * weighed
        near, far = ("object", "subject") if end == "object" else ("subject", "object")
        # SQLite takes the order of a cross join as written, and so starts from the labels.
        statement = (
            f"SELECT subject_node.label, relation, object_node.label{weight} "
            f"FROM {{p}}node {near}_node CROSS JOIN {{p}}edge CROSS JOIN {{p}}node {far}_node "
            "WHERE subject = subject_node.id AND object = object_node.id"
        )
        if not end:
            return self._run(statement)
        if relation is None:
            return self._among(f"{statement} AND {end}_node.label {{among}}", labels)
        return self._among(
            f"{statement} AND relation = ? AND {end}_node.label {{among}}", labels, relation
        )

    def has_edge(self, subject: str, relation: str, object: str) -> bool:
        node = "(SELECT id FROM {p}node WHERE label = ?)"
        which = f"subject = {node} AND relation = ? AND object = {node}"
        return bool(self._run(f"SELECT 1 FROM {{p}}edge WHERE {which}", subject, relation, object))

    def having(self, end: str, relation: str) -> list[str]:
        which = f"SELECT {end} FROM {{p}}edge WHERE relation = ?"
        return [
            label
            for (label,) in self._run(
                f"SELECT label FROM {{p}}node WHERE id IN ({which})", relation
            )
        ]

    def has_relation(self, relation: str) -> bool:
        return bool(self._run("SELECT 1 FROM {p}edge WHERE relation = ? LIMIT 1", relation))

    def relations(self) -> list[str]:
        return sorted(name for (name,) in self._run("SELECT DISTINCT relation FROM {p}edge"))
