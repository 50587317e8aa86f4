"""Long lists and large maps that are values, yet are not copied when their newest state changes."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from itertools import islice
from operator import itemgetter
from typing import Any

from sutra_runtime.core.backend import concatenate
from sutra_runtime.core.concurrency import Lock

SHORT = 64  # fewer items are simply copied

_writing = Lock()
GONE: Any = object()  # written in place of a value, it removes the key


class _List(Sequence[Any]):
    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return tuple(map(self._item, range(len(self))[index]))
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

    def extended(self, more: Sequence[Any]) -> Prefix:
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


class Stacked(_List):
    """A list of numbers or of vectors that is one array, with a row for each."""

    def __init__(self, array: Any) -> None:
        self.array = array

    def __len__(self) -> int:
        return len(self.array)

    def __iter__(self) -> Iterator[Any]:
        items: Sequence[Any] = self.array.tolist() if self.array.ndim == 1 else self.array[:, None]
        return iter(items)

    def __getitem__(self, index: Any) -> Any:
        return (
            Stacked(self.array[index]) if isinstance(index, slice) else super().__getitem__(index)
        )

    def _item(self, index: int) -> Any:
        return self.array.item(index) if self.array.ndim == 1 else self.array[index : index + 1]


def stacked(items: Sequence[Any]) -> Any:
    """A list of vectors, as one array."""
    return items.array if isinstance(items, Stacked) else concatenate(list(items))


class _History:
    """Every write to a map, in order. Its states share it."""

    def __init__(self, start: Mapping[Any, Any]) -> None:
        self.keys = list(start)  # one that was removed and added again is there twice
        # Each write has its time, its value and the key's place in `keys`.
        self.writes = {key: [(0, start[key], place)] for place, key in enumerate(self.keys)}
        self.time = 0


class Versioned(Mapping[Any, Any]):
    """A map as it was at some time in its history."""

    def __init__(self, history: _History, size: int, copied: int = 0) -> None:
        self._history, self._time, self._size = history, history.time, size
        self._places = len(history.keys)
        self.copied = copied  # how many items it took to make this state

    @classmethod
    def with_key(cls, map: Mapping[Any, Any], key: Any, value: Any) -> Versioned:
        with _writing:
            history, copied, size = getattr(map, "_history", None), 0, len(map)
            # A state that is not the newest starts a history of its own, and so does a long one.
            if not history or not getattr(map, "_time", -1) == history.time < 2 * size + SHORT:
                history, copied = _History(map), size
            writes = history.writes.setdefault(key, [])
            if is_new := not writes or writes[-1][1] is GONE:
                history.keys.append(key)
            history.time += 1
            writes.append((history.time, value, len(history.keys) - 1 if is_new else writes[-1][2]))
            return cls(history, size + is_new - (value is GONE), copied)

    def again(self) -> Versioned:
        """The same state, as one that took no copying."""
        same = copy(self)
        same.copied = 0
        return same

    def _write(self, key: Any) -> tuple[int, Any, int]:
        """The last one to this key, as of this state."""
        if (writes := self._history.writes.get(key)) and writes[0][0] <= self._time:
            if (last := writes[-1])[0] <= self._time:
                return last
            return writes[bisect_right(writes, self._time, key=itemgetter(0)) - 1]
        return 0, GONE, 0

    def __contains__(self, key: object) -> bool:
        return self._write(key)[1] is not GONE

    def __getitem__(self, key: Any) -> Any:
        if (value := self._write(key)[1]) is GONE:
            raise KeyError(key)
        return value

    def __iter__(self) -> Iterator[Any]:
        keys = islice(self._history.keys, self._places)
        if self._size == self._places:
            return keys
        writes = ((place, key, self._write(key)) for place, key in enumerate(keys))
        return (key for place, key, (_, value, at) in writes if at == place and value is not GONE)

    def __len__(self) -> int:
        return self._size


class Members:
    """A set: the keys of a map."""

    def __init__(self, keys: Mapping[Any, None]) -> None:
        self.keys, self.copied = keys, getattr(keys, "copied", 0)

    def __len__(self) -> int:
        return len(self.keys)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Members) and self.keys == other.keys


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
        return map(self._changes.get, range(len(self)), self._base, strict=False)

    def _item(self, index: int) -> Any:
        return self._changes.get(index, self._base[index])
