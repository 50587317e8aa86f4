"""Stores in PostgreSQL, one to a schema, searched through pgvector's HNSW index."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from sutra_runtime.arrays import Floats
from sutra_runtime.faults import SetupFault
from sutra_runtime.stores.link import Link, Rows, not_a_store
from sutra_runtime.stores.place import Place

_MAX_INDEXED_WIDTH, _MAX_BREADTH = 2000, 1000  # pgvector's limits
_LOCK = int.from_bytes(b"Sutr")
# Unless the URL or the environment says otherwise, a server that falls silent is given up on.
_DEFAULTS = {
    "connect_timeout": os.environ.get("PGCONNECT_TIMEOUT", "15"),
    "keepalives_idle": "15",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "30000",
}


class PostgresLink(Link):
    among = "= ANY(?)"
    searches = True

    def __init__(self, url: str) -> None:
        super().__init__()
        self._url = url
        self._connection: Any = None
        self._process = 0
        self._secret = ""
        self._has_vectors = False

    def prefix(self, place: Place) -> str:
        return f"{place.schema}."

    @contextmanager
    def _explaining(self, statement: str = "") -> Iterator[None]:
        import psycopg

        try:
            yield
        except (psycopg.Error, UnicodeError) as error:
            reason = str(error).strip().partition("\n")[0]
            reason = reason.replace(self._secret, "***") if self._secret else reason
            place, help = next(iter(self.places)), None
            title = f"cannot use the store {place}: {reason}"
            if self._connection and self._connection.closed:
                title = f"the connection to {place} was lost: {reason}"
                help = "its writes may or may not be kept" if statement == "COMMIT" else None
            raise SetupFault("no-store", title, help) from None

    def _connect(self) -> None:
        try:
            import pgvector.psycopg  # noqa: F401
            import psycopg
        except ImportError:
            help = "install it with `pip install '.[postgres]'` in Sutra's folder"
            raise SetupFault("no-store", "a PostgreSQL store needs psycopg", help) from None
        try:
            settings: Any = psycopg.conninfo.conninfo_to_dict(self._url)
        except (psycopg.Error, UnicodeError):  # its message would quote the URL
            title = f"the URL of {next(iter(self.places))} has an option or an escape that is wrong"
            raise SetupFault("no-store", title) from None
        self._secret, self._connection = settings.get("password", ""), None
        with self._explaining():
            self._connection = psycopg.connect(**_DEFAULTS | settings, autocommit=True)
        self._process = os.getpid()
        if self._has_vectors:
            self._learn_vectors()

    def begin(self, write: bool) -> None:
        if self._connection is None or self._connection.closed or self._process != os.getpid():
            self._connect()
        if not write:
            self.run("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
            return
        self.run("BEGIN ISOLATION LEVEL READ COMMITTED")
        for schema in sorted(place.schema for place, writable in self.places.items() if writable):
            self.run("SELECT pg_advisory_xact_lock(?, hashtext(?))", _LOCK, schema)

    def run(self, statement: str, *parameters: Any) -> Rows:
        with self._explaining(statement):
            # A plan made while a table was small would be kept when it is large.
            cursor = self._connection.execute(
                statement.replace("?", "%s"),
                parameters or None,
                binary=bool(parameters),
                prepare=False,
            )
            rows: Rows = cursor.fetchall() if cursor.description else []
            return rows

    def run_many(self, statement: str, rows: Iterable[Sequence[Any]]) -> None:
        with self._explaining():
            self._connection.cursor().executemany(statement.replace("?", "%s"), rows)

    def rollback(self) -> None:
        if self._connection:
            with suppress(SetupFault):
                self.run("ROLLBACK")

    def _learn_vectors(self) -> None:
        from pgvector.psycopg import register_vector

        with self._explaining():
            register_vector(self._connection)
        self._has_vectors = True

    def is_made(self, place: Place) -> bool:
        found = self.run("SELECT tablename::text FROM pg_tables WHERE schemaname = ?", place.schema)
        if found and not {("meta",), ("node",), ("entry",), ("edge",)} <= set(found):
            raise not_a_store(place)
        if found and not self._has_vectors:
            self._learn_vectors()
        return bool(found)

    def make(self, place: Place, width: int) -> None:
        prefix = self.prefix(place)
        self.run("SELECT pg_advisory_xact_lock(?, 0)", _LOCK)
        self.run(f"""
            CREATE EXTENSION IF NOT EXISTS vector;
            CREATE SCHEMA IF NOT EXISTS {place.schema};
            CREATE TABLE {prefix}meta (
                format int, id text, space text, binding text, version bigint
            );
            CREATE TABLE {prefix}edge (
                subject bigint, relation text, object bigint,
                PRIMARY KEY (subject, relation, object)
            );
            CREATE INDEX ON {prefix}edge (object, relation)
        """)
        for table in (f"{prefix}node", f"{prefix}entry"):
            # A hash index takes labels of any length. Writers take turns, so each stays unique.
            self.run(f"""
                CREATE TABLE {table} (
                    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
                    label text NOT NULL, own int NOT NULL, vector vector({width}) NOT NULL
                );
                CREATE INDEX ON {table} USING hash (label)
            """)
            self._index(table, width)
        self._learn_vectors()

    def _index(self, table: str, width: int) -> None:
        if width <= _MAX_INDEXED_WIDTH:
            name = f"{table.partition('.')[2]}_search"
            self.run(f"CREATE INDEX {name} ON {table} USING hnsw (vector vector_cosine_ops)")

    @contextmanager
    def loading(self, table: str, width: int) -> Iterator[None]:
        """For many rows, building the index afterwards is far faster than adding to it."""
        self.run(f"DROP INDEX IF EXISTS {table}_search")
        yield
        self.run("SET LOCAL maintenance_work_mem = '512MB'")
        self.run("SET LOCAL max_parallel_maintenance_workers = 0")  # they need shared memory
        self._index(table, width)
        self.run(f"ANALYZE {table}")

    def nearest(self, table: str, query: Floats, count: int, breadth: int | None) -> list[str]:
        """Through the index, whose default breadth would give 40 rows at most; or else exactly."""
        order = "vector <=> ?" if breadth else "(vector <=> ?) + 0"
        if breadth:
            self.run(f"SET LOCAL hnsw.ef_search = {min(max(breadth, count), _MAX_BREADTH)}")
        rows = self.run(f"SELECT label FROM {table} ORDER BY {order} LIMIT {count}", query)
        return [label for (label,) in rows]

    def listed(self, items: Sequence[str] | Sequence[int]) -> Any:
        return list(items)

    def packed(self, vector: Floats) -> Any:
        return vector

    def unpacked(self, value: Any) -> Floats:
        vector: Floats = value if isinstance(value, np.ndarray) else value.to_numpy()
        return vector
