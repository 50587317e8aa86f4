"""Reading ahead in a stream whose writer may be waiting for an answer."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from itertools import islice

# Seconds of silence that are taken for a pause: while a file's layout is told, and between rows.
PAUSE_IN_LAYOUT, PAUSE_IN_ROWS = 0.2, 0.001
_MOST_PAUSES = 50  # a steady trickle is waited for no longer than so many


class Arriving[T](Iterator[T]):
    """Its items, of which `ready` gives as many as have come. An error waits for its turn."""

    def __init__(self, items: Iterator[T]) -> None:
        self._items, self._come = items, deque[T]()
        self._wanted = 0
        self._end: Exception | None = None
        self._reader = threading.Thread()

    def _read(self) -> None:
        try:
            while len(self._come) < self._wanted:
                self._come.append(next(self._items))
        except Exception as end:
            self._end = end

    def __next__(self) -> T:
        if not self._come and self._reader.is_alive():
            self._reader.join()
        if self._come:
            return self._come.popleft()
        if self._end:
            raise self._end
        return next(self._items)

    def ready(self, count: int, pause: float) -> list[T]:
        """It waits for the first item, and for up to `count` in all until there is a pause."""
        first, self._wanted = list(islice(self, 1)), count - 1
        if first and not self._end and not self._reader.is_alive():
            self._reader = threading.Thread(target=self._read, daemon=True)
            self._reader.start()
        deadline, seen = time.monotonic() + _MOST_PAUSES * pause, -1
        while self._reader.is_alive() and seen < len(self._come) and time.monotonic() < deadline:
            seen = len(self._come)
            self._reader.join(pause)
        self._wanted = 0
        return first + [self._come.popleft() for _ in range(min(len(self._come), count - 1))]
