"""Where a store is. A location shows itself without its password."""

import os
import re
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from sutra_runtime.faults import SetupFault

_SCHEME = re.compile(r"postgres(ql)?://", re.IGNORECASE)
_URL = re.compile(
    r"(?:([^@/?#:]*)(?::[^@/?#]*)?@)?([^@?#]*)(?:\?[^@#]*)?(?:#(\w{1,40}))?", re.ASCII
)

# Other ways to name a server. Taken for a file's name, one would put its password on the disk.
_CONNECTION = re.compile(
    r"://|^[^/\s]{2,}:[^\\]*@|\b(password|pwd)\s*="
    r"|^\s*(host|hostaddr|dbname|user|port|service)\s*=([^/]*$|.*\s\w+\s*=)",
    re.IGNORECASE,
)


class Location(NamedTuple):
    """A file, a schema in a PostgreSQL database, or with neither, this process's memory."""

    shown: str
    path: Path | None = None
    url: str | None = None
    schema: str = "sutra"

    @property
    def is_lasting(self) -> bool:
        return bool(self.path or self.url)

    def __repr__(self) -> str:
        return self.shown


def is_url(text: str | os.PathLike[str]) -> bool:
    return isinstance(text, str) and bool(_SCHEME.match(text))


def location_of(text: str | os.PathLike[str], base: Path = Path()) -> Location:
    """A path is taken from `base`. A URL may end in `#name`, for one of several in a database."""
    if not is_url(text):
        path = base / os.path.expanduser(text)  # noqa: PTH111  (it never raises)
        is_server = _CONNECTION.search(str(text)) and not is_database(path)
        if is_server or "\0" in str(text) or not str(text):
            title = "a store's location is a path, or starts with postgresql://"
            raise SetupFault("no-store", title, "a server is postgresql://user@host:port/database")
        return Location(str(path), Path(os.path.realpath(path)))
    rest = str(text).partition("://")[2]
    if not (found := _URL.fullmatch(rest)):
        help = "write postgresql://user@host:port/database#name, with `@`, `/`, `?` and `#` in a "
        raise SetupFault(
            "no-store", "this is no PostgreSQL URL", f"{help}password as %40 and so on"
        )
    user, where, name = found.groups()
    shown = f"postgresql://{f'{user}@' if user else ''}{where}{f'#{name}' if name else ''}"
    schema = f"sutra_{name.lower()}" if name else "sutra"
    return Location(shown, url=f"postgresql://{rest.partition('#')[0]}", schema=schema)


def is_database(path: Path) -> bool:
    """SQLite itself looks: closing the file behind its back would drop this process's locks."""
    if not os.path.isfile(path):  # noqa: PTH113  (it never raises)
        return False
    try:
        with closing(
            sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", timeout=0, uri=True)
        ) as db:
            return bool(db.execute("PRAGMA page_count").fetchone()[0])
    except sqlite3.Error as error:
        return error.sqlite_errorcode & 0xFF not in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CANTOPEN)
