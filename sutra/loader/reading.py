"""Two ways to read a file: afresh, for a run, and only when it has changed, for an editor."""

from collections.abc import Callable, Hashable
from functools import lru_cache
from pathlib import Path
from typing import Any, Protocol

from sutra_runtime.faults import Fault


class Read(Protocol):
    def __call__[T](self, reader: Callable[..., T], path: Path, *options: Hashable) -> T: ...


def afresh[T](reader: Callable[..., T], path: Path, *options: Hashable) -> T:
    return reader(path, *options)


def if_changed[T](reader: Callable[..., T], path: Path, *options: Hashable) -> T:
    try:
        stat = path.stat()
    except OSError, ValueError:  # the reader says what is wrong
        return reader(path, *options)
    result: T = _remembered(reader, path, options, (stat.st_ino, stat.st_size, stat.st_ctime_ns))
    if isinstance(result, Fault):
        raise result.with_traceback(None)
    return result


@lru_cache(maxsize=128)
def _remembered(reader: Callable[..., Any], path: Path, options: Any, stamp: object) -> Any:
    try:
        return reader(path, *options)
    except Fault as fault:
        return fault
