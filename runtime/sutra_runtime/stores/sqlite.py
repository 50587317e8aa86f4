"""Stores in SQLite files, or in memory.

A program's files share one connection and use the rollback journal, as that is what lets SQLite
commit to several as one. It also leaves a store at rest as a single file.
"""

import json
import os
import random
import sqlite3
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np

from sutra_runtime.core.arrays import Floats
from sutra_runtime.core.concurrency import waiting
from sutra_runtime.faults import SetupFault, listing
from sutra_runtime.stores.connection import Connection, Rows, no_store, not_a_store
from sutra_runtime.stores.location import Location

_APPLICATION = int.from_bytes(b"Sutr")
_PATIENCE = 600  # seconds to wait for another process
_TRY = 0.05  # seconds of that at a time, since SQLite does not hear Ctrl-C
_TABLES = (
    "TABLE {0}meta (format INTEGER, id TEXT, space TEXT, binding TEXT, version INTEGER)",
    *(
        f"TABLE {{0}}{table} (id INTEGER PRIMARY KEY AUTOINCREMENT, label TEXT NOT NULL UNIQUE, "
        "own INTEGER NOT NULL, vector BLOB)"
        for table in ("node", "entry")
    ),
    "TABLE {0}edge (subject INTEGER, relation TEXT, object INTEGER, "
    "PRIMARY KEY (subject, relation, object)) WITHOUT ROWID",
    "INDEX {0}backwards ON edge (object, relation)",
)


class SqliteConnection(Connection):
    among = "IN (SELECT value FROM json_each(?))"

    def __init__(self) -> None:
        super().__init__()
        self._db: sqlite3.Connection | None = None
        self._process = 0
        self._attached: list[Location] = []

    def _order(self) -> list[Location]:
        """A commit to several files keeps its journal beside the first, so that is writable."""
        return sorted(
            self.locations, key=lambda location: (not self.locations[location], str(location.path))
        )

    def prefix(self, location: Location) -> str:
        return f"s{position}." if (position := self._order().index(location)) else "main."

    def _connect(self) -> sqlite3.Connection:
        connection = None
        for position, location in enumerate(self._order()):
            if location.path and not self.locations[location] and not location.path.exists():
                raise no_store(location)
            uri = location.path.as_uri() if location.path else ":memory:"
            try:
                if connection is None:
                    connection = sqlite3.connect(
                        uri, timeout=_TRY, isolation_level=None, check_same_thread=False, uri=True
                    )
                else:
                    connection.execute(f"ATTACH ? AS s{position}", [uri])
                connection.execute(f"PRAGMA {self.prefix(location)}synchronous = EXTRA")
            except sqlite3.Error as error:
                raise error if _is_busy(error) else _explained(error, [location]) from None
        assert connection
        return connection

    def begin(self, write: bool) -> None:
        """It locks every file or none, so no process ever waits while it holds a lock."""

        def attempt() -> None:
            is_forked = self._process != os.getpid() and any(
                location.path for location in self.locations
            )
            if self._db is None or is_forked or self._attached != self._order():
                self._db, self._attached = None, self._order()
                self._db, self._process = self._connect(), os.getpid()
            try:
                self._db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                for location in self.locations if len(self.locations) > 1 else ():
                    self._db.execute(f"PRAGMA {self.prefix(location)}schema_version")
            except sqlite3.Error:
                self.rollback()
                raise

        self._patiently(attempt)

    def _patiently[T](self, attempt: Callable[[], T]) -> T:
        end = None
        with ExitStack() as wait:
            while True:
                try:
                    return attempt()
                except sqlite3.Error as error:
                    if not _is_busy(error) or (end and time.monotonic() > end):
                        raise _explained(error, self.locations) from None
                if end is None:
                    end = time.monotonic() + _PATIENCE
                    wait.enter_context(waiting(listing(map(str, self.locations), "or")))
                time.sleep(random.SystemRandom().uniform(0, _TRY / 5))

    def run(self, statement: str, *parameters: Any) -> Rows:
        connection = self._db
        assert connection
        return self._patiently(lambda: connection.execute(statement, parameters).fetchall())

    def run_many(self, statement: str, rows: Iterable[Sequence[Any]]) -> None:
        assert self._db
        try:
            self._db.executemany(statement, rows)
        except sqlite3.Error as error:
            raise _explained(error, self.locations) from None

    def rollback(self) -> None:
        try:
            if self._db:
                self._db.rollback()
        except sqlite3.Error:
            self._db = None

    def is_made(self, location: Location) -> bool:
        prefix = self.prefix(location)
        ((mark,),) = self.run(f"PRAGMA {prefix}application_id")
        if mark == _APPLICATION:
            return True
        if location.path and location.path.stat().st_size:
            raise not_a_store(location)
        return False

    def make(self, location: Location, width: int) -> None:
        self.run(f"PRAGMA {self.prefix(location)}application_id = {_APPLICATION}")
        for table in _TABLES:
            self.run(f"CREATE {table.format(self.prefix(location))}")

    def listed(self, items: Sequence[str] | Sequence[int]) -> str:
        return json.dumps(items, ensure_ascii=False)

    def packed(self, vector: Floats) -> bytes:
        return vector.astype("<f4").tobytes()

    def unpacked(self, value: bytes) -> Floats:
        return np.frombuffer(value, "<f4")


def _is_busy(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY


def _explained(error: sqlite3.Error, locations: Iterable[Location]) -> SetupFault:
    if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_NOTADB:
        return not_a_store(next(iter(locations)))
    return SetupFault(
        "no-store", f"cannot use the store {listing(map(str, locations), 'or')}: {error}"
    )
