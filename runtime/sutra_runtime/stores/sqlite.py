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
from typing import Any, TypeVar

import numpy as np

from sutra_runtime.arrays import Floats
from sutra_runtime.concurrency import waiting
from sutra_runtime.faults import SetupFault, listing
from sutra_runtime.stores.link import Link, Rows, no_store, not_a_store
from sutra_runtime.stores.place import Place

T = TypeVar("T")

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


class SqliteLink(Link):
    among = "IN (SELECT value FROM json_each(?))"

    def __init__(self) -> None:
        super().__init__()
        self._connection: sqlite3.Connection | None = None
        self._process = 0
        self._attached: list[Place] = []

    def _order(self) -> list[Place]:
        """A commit to several files keeps its journal beside the first, so that is writable."""
        return sorted(self.places, key=lambda place: (not self.places[place], str(place.path)))

    def prefix(self, place: Place) -> str:
        return f"s{position}." if (position := self._order().index(place)) else "main."

    def _connect(self) -> sqlite3.Connection:
        connection = None
        for position, place in enumerate(self._order()):
            if place.path and not self.places[place] and not place.path.exists():
                raise no_store(place)
            uri = place.path.as_uri() if place.path else ":memory:"
            try:
                if connection is None:
                    connection = sqlite3.connect(
                        uri, timeout=_TRY, isolation_level=None, check_same_thread=False, uri=True
                    )
                else:
                    connection.execute(f"ATTACH ? AS s{position}", [uri])
                connection.execute(f"PRAGMA {self.prefix(place)}synchronous = EXTRA")
            except sqlite3.Error as error:
                raise error if _is_busy(error) else _explained(error, [place]) from None
        assert connection
        return connection

    def begin(self, write: bool) -> None:
        """It locks every file or none, so no process ever waits while it holds a lock."""

        def attempt() -> None:
            is_forked = self._process != os.getpid() and any(place.path for place in self.places)
            if self._connection is None or is_forked or self._attached != self._order():
                self._connection, self._attached = None, self._order()
                self._connection, self._process = self._connect(), os.getpid()
            try:
                self._connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                for place in self.places if len(self.places) > 1 else ():
                    self._connection.execute(f"PRAGMA {self.prefix(place)}schema_version")
            except sqlite3.Error:
                self.rollback()
                raise

        self._patiently(attempt)

    def _patiently(self, attempt: Callable[[], T]) -> T:
        end = None
        with ExitStack() as wait:
            while True:
                try:
                    return attempt()
                except sqlite3.Error as error:
                    if not _is_busy(error) or (end and time.monotonic() > end):
                        raise _explained(error, self.places) from None
                if end is None:
                    end = time.monotonic() + _PATIENCE
                    wait.enter_context(waiting(listing(map(str, self.places), "or")))
                time.sleep(random.SystemRandom().uniform(0, _TRY / 5))

    def run(self, statement: str, *parameters: Any) -> Rows:
        connection = self._connection
        assert connection
        return self._patiently(lambda: connection.execute(statement, parameters).fetchall())

    def run_many(self, statement: str, rows: Iterable[Sequence[Any]]) -> None:
        assert self._connection
        try:
            self._connection.executemany(statement, rows)
        except sqlite3.Error as error:
            raise _explained(error, self.places) from None

    def rollback(self) -> None:
        try:
            if self._connection:
                self._connection.rollback()
        except sqlite3.Error:
            self._connection = None

    def is_made(self, place: Place) -> bool:
        prefix = self.prefix(place)
        ((mark,),) = self.run(f"PRAGMA {prefix}application_id")
        if mark == _APPLICATION:
            return True
        if place.path and place.path.stat().st_size:
            raise not_a_store(place)
        return False

    def make(self, place: Place, width: int) -> None:
        self.run(f"PRAGMA {self.prefix(place)}application_id = {_APPLICATION}")
        for table in _TABLES:
            self.run(f"CREATE {table.format(self.prefix(place))}")

    def listed(self, items: Sequence[str] | Sequence[int]) -> str:
        return json.dumps(items, ensure_ascii=False)

    def packed(self, vector: Floats) -> bytes:
        return vector.astype("<f4").tobytes()

    def unpacked(self, value: bytes) -> Floats:
        return np.frombuffer(value, "<f4")


def _is_busy(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY


def _explained(error: sqlite3.Error, places: Iterable[Place]) -> SetupFault:
    if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_NOTADB:
        return not_a_store(next(iter(places)))
    return SetupFault(
        "no-store", f"cannot use the store {listing(map(str, places), 'or')}: {error}"
    )
