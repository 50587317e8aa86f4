"""A model's pooled vectors on disk, in SQLite, so that each text is embedded once."""

import hashlib
import sqlite3
import zlib
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

from sutra_runtime.core import cache
from sutra_runtime.core.arrays import blocks
from sutra_runtime.core.concurrency import Lock

FILE_NAME = "embeddings.sqlite"
_SCHEMA = """
    PRAGMA page_size = 16384;
    CREATE TABLE IF NOT EXISTS embedding (key BLOB PRIMARY KEY, checksum INTEGER, value BLOB);
"""
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_in_use = Lock()  # a child that was forked meanwhile would take the file for locked for ever


def _key(text: str) -> bytes:
    # A hash, so that the cache holds no copy of anyone's text.
    return hashlib.blake2b(text.encode(), digest_size=16).digest()


class EmbeddingCache:
    """Maps texts to bytes. It keeps no connection, so threads and forks can share it."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / FILE_NAME

    def get(self, texts: Sequence[str]) -> dict[str, bytes]:
        """The values that are there and undamaged."""
        return self._using(lambda db: _select(db, texts))

    def put(self, values: dict[str, bytes]) -> dict[str, bytes]:
        """Add values, and return what is now stored: another process's value, if it came first.

        A vector varies in its last bits with its batch, and every run should see the same one.
        """

        def insert(db: sqlite3.Connection) -> dict[str, bytes]:
            db.execute("BEGIN IMMEDIATE")
            earlier = _select(db, list(values))
            db.executemany(
                "INSERT OR REPLACE INTO embedding VALUES (?, ?, ?)",
                [(_key(t), zlib.crc32(v), v) for t, v in values.items() if t not in earlier],
            )
            db.execute("COMMIT")
            return values | earlier

        return self._using(insert)

    def count(self) -> int:
        return self._using(
            lambda db: int(db.execute("SELECT count(*) FROM embedding").fetchone()[0])
        )

    def _using[T](self, work: Callable[[sqlite3.Connection], T], retry: bool = True) -> T:
        try:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with (
                _in_use,
                closing(sqlite3.connect(self._path, timeout=120, isolation_level=None)) as db,
            ):
                db.executescript(_SCHEMA)
                return work(db)
        except (sqlite3.Error, OSError) as error:
            if not (retry and getattr(error, "sqlite_errorcode", None) in _DAMAGED):
                raise cache.unusable(error) from error
        self._path.unlink(missing_ok=True)
        return self._using(work, retry=False)


def _select(db: sqlite3.Connection, texts: Sequence[str]) -> dict[str, bytes]:
    found = {}
    for block in blocks(len(texts), 900):
        wanted = {_key(text): text for text in texts[block]}
        marks = ",".join("?" * len(wanted))
        query = f"SELECT key, checksum, value FROM embedding WHERE key IN ({marks})"
        for key, checksum, value in db.execute(query, list(wanted)):
            if isinstance(value, bytes) and zlib.crc32(value) == checksum:
                found[wanted[key]] = value
    return found
