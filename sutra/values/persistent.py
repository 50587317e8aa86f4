"""Long lists and large maps that are values, yet are not copied when their newest state changes."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from operator import itemgetter
from typing import Any

from sutra_runtime.core.concurrency import Lock

SHORT = 64  # fewer items are simply copied

_writing = Lock()


class _List(Sequence[Any]):
    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return tuple(self)[index]
        return self._item(range(len(self))[index])

    def _item(self, index: int) -> Any:
        raise NotImplementedError

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and tuple(self) == tuple(other)

    def __hash__(self) -> int:
        return hash(tuple(self))


class Prefix(_List):
    """The start of a buffer that only ever grows, so that appending copies nothing."""

    def __init__(self, buffer: list[Any], length: int) -> None:
        self._buffer, self._length = buffer, length

    def extended(self, more: Sequence[Any]) -> "Prefix":
        buffer, length = self._buffer, self._length + len(more)
        if len(buffer) == self._length:
            buffer.extend(more)
            if len(buffer) == length:  # no other thread came between
                return Prefix(buffer, length)
        return Prefix([*self, *more], length)

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Any]:
        return islice(self._buffer, self._length)

    def _item(self, index: int) -> Any:
        return self._buffer[index]


class _History:
    """Every write to a map, in order. Its states share it."""

    def __init__(self, start: Mapping[Any, Any]) -> None:
        self.keys = list(start)
        self.values = {key: [(0, value)] for key, value in start.items()}  # each with its time
        self.time = 0


class Versioned(Mapping[Any, Any]):
    """A map as it was at some time in its history."""

    def __init__(self, history: _History, size: int, copied: int = 0) -> None:
        self._history, self._time, self._size = history, history.time, size
        self.copied = copied  # how many items it took to make this state

    @classmethod
    def with_key(cls, map: Mapping[Any, Any], key: Any, value: Any) -> "Versioned":
        with _writing:
            history, copied = getattr(map, "_history", None), 0
            # A state that is not the newest starts a history of its own, and so does a long one.
            if not history or not getattr(map, "_time", -1) == history.time < 2 * len(map) + SHORT:
                history, copied = _History(map), len(map)
            if key not in history.values:
                history.keys.append(key)
            history.time += 1
            history.values.setdefault(key, []).append((history.time, value))
            return cls(history, len(history.keys), copied)

    def __getitem__(self, key: Any) -> Any:
        writes = self._history.values[key]
        if not (earlier := bisect_right(writes, self._time, key=itemgetter(0))):
            raise KeyError(key)
        return writes[earlier - 1][1]

    def __iter__(self) -> Iterator[Any]:
        return islice(self._history.keys, self._size)

    def __len__(self) -> int:
        return self._size


class Patched(_List):
    """A list with some of its items replaced."""

    _base: Sequence[Any]

    def __init__(self, items: Sequence[Any], index: int, value: Any) -> None:
        self._base, changes = (
            (items._base, items._changes) if isinstance(items, Patched) else (items, {})
        )
        self._changes: Versioned = Versioned.with_key(changes, index, value)
        self.copied = self._changes.copied

    def __len__(self) -> int:
        return len(self._base)

    def __iter__(self) -> Iterator[Any]:
        return map(self._changes.get, range(len(self)), self._base)

    def _item(self, index: int) -> Any:
        return self._changes.get(index, self._base[index])
