"""Stores in PostgreSQL, one to a schema, searched through pgvector's HNSW index.

No setting, lock or prepared statement outlives its transaction, so a pool such as PgBouncer may
stand between.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from sutra_runtime.core.arrays import Floats
from sutra_runtime.core.concurrency import waiting
from sutra_runtime.faults import SetupFault
from sutra_runtime.stores.connection import Connection, Rows, not_a_store
from sutra_runtime.stores.location import Location

_MAX_INDEXED_WIDTH, _MAX_BREADTH = 2000, 1000  # pgvector's limits
_LOCK = int.from_bytes(b"Sutr")
_TABLES = ["meta", "node", "entry", "edge"]
_MAY_REBUILD = """
    SELECT 1 FROM pg_class WHERE oid = ?::text::regclass
    AND pg_has_role(relowner, 'USAGE') AND has_schema_privilege(relnamespace, 'CREATE')
"""
# Unless the URL or the environment says otherwise, a server that falls silent is given up on.
_DEFAULTS = {
    "connect_timeout": os.environ.get("PGCONNECT_TIMEOUT", "15"),
    "keepalives_idle": "15",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "30000",
}


class PostgresConnection(Connection):
    among = "= ANY(?)"
    searches = True

    def __init__(self, url: str) -> None:
        super().__init__()
        self._url = url
        self._db: Any = None
        self._process = 0
        self._secret = ""
        self._extension: str | None = None  # pgvector's schema, quoted, once it is known
        self._database: Rows = []

    def prefix(self, location: Location) -> str:
        return f"{location.schema}."

    @contextmanager
    def _explaining(self, statement: str = "") -> Iterator[None]:
        import psycopg

        try:
            yield
        except (psycopg.Error, UnicodeError) as error:
            reason = str(error).strip().partition("\n")[0]
            reason = reason.replace(self._secret, "***") if self._secret else reason
            location, help = next(iter(self.locations)), None
            title = f"cannot use the store {location}: {reason}"
            if self._db and self._db.closed:
                title = f"the connection to {location} was lost: {reason}"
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
        except psycopg.Error, UnicodeError:  # its message would quote the URL
            title = (
                f"the URL of {next(iter(self.locations))} has an option or an escape that is wrong"
            )
            raise SetupFault("no-store", title) from None
        self._secret, self._db = settings.get("password", ""), None
        with self._explaining():
            self._db = psycopg.connect(
                **_DEFAULTS | settings | {"client_encoding": "utf8"},
                autocommit=True,
                prepare_threshold=None,  # a plan for a small table would be kept when it is large
            )
        self._process = os.getpid()
        self._database = self.run("SELECT pg_postmaster_start_time(), current_database()::text")
        if self._extension:
            self._learn_vectors()

    def database(self) -> Rows:
        """What tells it from any other, whatever its URL. It connects, if it has to."""
        if self._db is None or self._db.closed or self._process != os.getpid():
            self._connect()
        return self._database

    def begin(self, write: bool) -> None:
        self.database()
        if not write:
            self.run("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
            return
        self.run("BEGIN ISOLATION LEVEL READ COMMITTED")
        for location in sorted(
            filter(self.locations.get, self.locations), key=lambda location: location.schema
        ):
            lock = "SELECT pg{}_advisory_xact_lock(?, hashtext(?))"
            if self.run(lock.format("_try"), _LOCK, location.schema) != [(True,)]:
                with waiting(location):
                    self.run(lock.format(""), _LOCK, location.schema)

    def run(self, statement: str, *parameters: Any) -> Rows:
        with self._explaining(statement):
            cursor = self._db.execute(
                statement.replace("?", "%s"), parameters or None, binary=bool(parameters)
            )
            rows: Rows = cursor.fetchall() if cursor.description else []
            return rows

    def run_many(self, statement: str, rows: Iterable[Sequence[Any]]) -> None:
        with self._explaining():
            self._db.cursor().executemany(statement.replace("?", "%s"), rows)

    def rollback(self) -> None:
        if self._db:
            with suppress(SetupFault):
                self.run("ROLLBACK")

    def _learn_vectors(self) -> bool:
        """Find pgvector, which may be off the search path, and tell whether it is there."""
        from pgvector.psycopg.vector import register_vector_info
        from psycopg.types import TypeInfo

        found = self.run(
            "SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'vector'"
        )
        if found:
            with self._explaining():
                type = TypeInfo.fetch(self._db, f"{found[0][0]}.vector")
            register_vector_info(self._db, type)
            self._extension = found[0][0]
        return bool(found)

    def is_made(self, location: Location) -> bool:
        """A schema may hold other tables too, but none with a name that a store needs."""
        tables = "SELECT 1 FROM pg_tables WHERE schemaname = ? AND tablename::text = ANY(?)"
        found = self.run(tables, location.schema, _TABLES)
        if found and (len(found) < len(_TABLES) or not (self._extension or self._learn_vectors())):
            raise not_a_store(location)
        return bool(found)

    def _add_extension(self) -> None:
        """It is committed at once, or a second connection of this process would wait for it."""
        other = PostgresConnection(self._url)
        other.locations = dict.fromkeys(self.locations, False)
        other.begin(write=True)
        with other._db:
            other.run("SELECT pg_advisory_xact_lock(?, 0)", _LOCK)
            other.run("CREATE EXTENSION IF NOT EXISTS vector")
            other.run("COMMIT")
        self._learn_vectors()

    def make(self, location: Location, width: int) -> None:
        """What is there is not asked for again, since even `IF NOT EXISTS` needs the right to."""
        prefix = self.prefix(location)
        if not self._learn_vectors():
            self._add_extension()
        if not self.run("SELECT 1 FROM pg_namespace WHERE nspname = ?", location.schema):
            self.run(f"CREATE SCHEMA {location.schema}")
        self.run(f"""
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
                    label text NOT NULL, own int NOT NULL,
                    vector {self._extension}.vector({width}) NOT NULL
                );
                CREATE INDEX ON {table} USING hash (label)
            """)
            self._index(table, width)

    def _index(self, table: str, width: int) -> None:
        if width <= _MAX_INDEXED_WIDTH:
            name = f"{table.partition('.')[2]}_search"
            cosine = f"{self._extension}.vector_cosine_ops"
            self.run(f"CREATE INDEX {name} ON {table} USING hnsw (vector {cosine})")

    @contextmanager
    def loading(self, table: str, width: int) -> Iterator[None]:
        """For many rows, building the index afterwards is far faster, if this user may."""
        if not self.run(_MAY_REBUILD, table):
            yield
            return
        self.run(f"DROP INDEX IF EXISTS {table}_search")
        yield
        self.run("SET LOCAL maintenance_work_mem = '512MB'")
        self.run("SET LOCAL max_parallel_maintenance_workers = 0")  # they need shared memory
        self._index(table, width)
        self.run(f"ANALYZE {table}")

    def nearest(self, table: str, query: Floats, count: int, breadth: int | None) -> list[str]:
        """Through the index, whose default breadth would give 40 rows at most; or else exactly."""
        distance = f"vector OPERATOR({self._extension}.<=>) ?"
        order = distance if breadth else f"({distance}) + 0"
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


def refuse_aliases(connections: Sequence[PostgresConnection]) -> None:
    """Two connections of one program to one store would wait for each other for ever."""
    seen: dict[object, Location] = {}
    for connection in connections if len(connections) > 1 else ():
        for location in connection.locations:
            if (
                other := seen.setdefault((*connection.database(), location.schema), location)
            ) is not location:
                title = f"{other} and {location} are one store, but their URLs differ"
                raise SetupFault("declared-twice", title, "write the same URL for both")
