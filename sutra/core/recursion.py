"""Room for deep recursion, within Sutra's own limits on nesting and call depth."""

import sys

from sutra_runtime.core.concurrency import Lock

MAX_NESTING = 2_500
MAX_CALL_DEPTH = 1_000
_FRAMES = 60_000


class _Room:
    """Raises Python's recursion limit while any thread is inside, and then puts it back.

    Walks over trees recurse only from Python to Python, which takes no C stack.
    """

    def __init__(self) -> None:
        self._lock = Lock()
        self._users = 0
        self._usual = 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._usual = sys.getrecursionlimit()
                sys.setrecursionlimit(max(self._usual, _FRAMES))
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                sys.setrecursionlimit(self._usual)


room = _Room()
