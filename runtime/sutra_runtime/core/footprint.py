"""Keeping a batch's memory bounded: one that grows too much is given up, to be run in parts."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

MOST_BYTES = 256 << 20  # by which a batch may make the process grow

# A batch that is over this quickly has not had the time to matter. In seconds.
_FIRST_LOOK, _LOOK_AGAIN = 0.03, 0.002


class TooManyRows(Exception):
    """The rows in hand need too much memory together."""


class _Watch(threading.local):
    due = float("inf")  # when to look next
    start: int | None = None


_watch = _Watch()


@contextmanager
def watched() -> Iterator[None]:
    """Inside, `check` may raise `TooManyRows`."""
    before = _watch.due, _watch.start
    _watch.due, _watch.start = monotonic() + _FIRST_LOOK, None
    try:
        yield
    finally:
        _watch.due, _watch.start = before


def check(coming: int = 0) -> None:
    """Call it between steps, and with their size before taking many bytes at once."""
    if coming > MOST_BYTES and _watch.due < float("inf"):
        raise TooManyRows
    if monotonic() < _watch.due:
        return
    import psutil

    used = psutil.Process().memory_info().rss
    if _watch.start is None:
        _watch.start = used
    if used + coming - _watch.start > MOST_BYTES:
        raise TooManyRows
    _watch.due = monotonic() + _LOOK_AGAIN
