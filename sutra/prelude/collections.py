"""Lists and tuples."""

import math
from collections.abc import Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from sutra.core.types import BOOL, INT, NUMBER, STRING, K, T, V, list_of, map_of, set_of
from sutra.ir.operations import Param, Topic, copying, costing, scanning
from sutra.prelude.numbers import in_range
from sutra.values.gradients import Traced
from sutra.values.kinds import VectorMap
from sutra.values.persistent import SHORT, Patched, Prefix, Stacked
from sutra_runtime.core.arrays import Indices
from sutra_runtime.faults import Fault
from sutra_runtime.memory.matches import Matches, Ranking

builtin = Topic("Lists")

MAX_ITEMS = 1_000_000
changing = costing(lambda result, *_: getattr(result, "copied", 0) >> 7)


@builtin("length", {"items": list_of(T)}, INT)
@builtin("length", {"items": map_of(K, V)}, INT)
@builtin("length", {"items": set_of(T)}, INT)
@builtin("length", {"items": STRING}, INT)
def length(items: Any) -> int:
    """How many items, keys, characters, entries or nodes there are."""
    return len(items.values if isinstance(items, VectorMap) else items)


def list_of_items(*items: Any) -> tuple[Any, ...]:
    return items


def position(index: int, count: int) -> int:
    if not 0 <= index < count:
        raise Fault("out-of-range", f"index {index} is out of range: the length is {count}")
    return index


def _items_at(items: Sequence[Any], indices: Indices) -> Any:
    if indices.min() < 0 or indices.max() >= len(items):
        return None
    if isinstance(items, Ranking):
        return Matches(items.home, indices + items.start)
    if not isinstance(items, Stacked):
        return list(itemgetter(*indices.tolist())(items))
    if (np.diff(indices) != 1).any():
        return items.array.take(indices, axis=0)
    run = items.array[indices[0] : indices[-1] + 1]
    run.flags.writeable = False  # so that it is copied before a caller gets it
    return run


@builtin("[]", {"items": list_of(T), "index": INT}, T, on_arrays=_items_at)
@builtin("[]", {"items": STRING, "index": INT}, STRING)
def item(items: Sequence[Any], index: int) -> Any:
    """The item or character at a position, counted from 0."""
    return items[position(index, len(items))]


@changing
def with_item(items: Sequence[Any], index: int, value: Any) -> Sequence[Any]:
    position(index, len(items))
    if len(items) < SHORT:
        return (*items[:index], value, *items[index + 1 :])
    return Patched(items, index, value)


@builtin("[:]", {"items": list_of(T), "start": Param(INT, 0), "stop": Param(INT, None)}, list_of(T))
@builtin("[:]", {"items": STRING, "start": Param(INT, 0), "stop": Param(INT, None)}, STRING)
@copying
def part(items: Sequence[Any], start: int, stop: int | None) -> Any:
    """From `start` up to `stop`, which is left out. Either may be past the end."""
    if (least := min(start, stop or 0)) < 0:
        help = "positions count from the start: for the last three, write `xs[length(xs) - 3:]`"
        raise Fault("out-of-range", f"a slice cannot start or stop at {least}", help)
    return items[start:stop]


@builtin("range", {"start": INT, "stop": INT, "step": Param(INT, 1)}, list_of(INT))
@copying
def counted(start: int, stop: int, step: int) -> Sequence[int]:
    """The whole numbers from `start`, or 0, up to `stop`, which is left out."""
    if not step:
        raise Fault("bad-value", "the step of a `range` cannot be 0")
    numbers = range(start, stop, step)
    check_length(len(numbers[: MAX_ITEMS + 1]))
    if len(numbers) < SHORT:
        return tuple(numbers)
    return Stacked(start + step * np.arange(len(numbers)))


builtin("range", {"stop": INT}, list_of(INT))(copying(lambda stop: counted(0, stop, 1)))


@builtin("+", {"a": list_of(T), "b": list_of(T)}, list_of(T))
def concatenate(a: Sequence[Any], b: Sequence[Any]) -> Sequence[Any]:
    """One list after another."""
    check_length(len(a) + len(b))
    if len(a) < SHORT:
        return (*a, *b)
    return (a if isinstance(a, Prefix) else Prefix(list(a), len(a))).extended(b)


@builtin("append", {"items": list_of(T), "item": T}, list_of(T))
@builtin(".append()", {"items": list_of(T), "item": T}, list_of(T), "Add an item.", updates=True)
def append(items: Sequence[Any], item: Any) -> Sequence[Any]:
    """A new list, with one more item."""
    return concatenate(items, (item,))


@copying
def _sorted(items: Sequence[Any], descending: bool) -> tuple[Any, ...]:
    return tuple(sorted(items, reverse=descending))


@copying
def _sorted_by(items: Sequence[Any], by: Sequence[Any], descending: bool) -> tuple[Any, ...]:
    if len(by) != len(items):
        raise Fault("bad-value", f"`sort` has {len(by):,} keys for {len(items):,} items")
    return tuple([items[i] for i in sorted(range(len(by)), key=by.__getitem__, reverse=descending)])


_ORDER = {"descending": Param(BOOL, False, named=True)}
for _key in map(list_of, (STRING, INT, NUMBER)):
    builtin("sort", {"items": _key, **_ORDER}, _key, "In order; strings by code point.")(_sorted)
for _key in map(list_of, (STRING, INT, NUMBER)):
    builtin(
        "sort",
        {"items": list_of(T), "by": _key, **_ORDER},
        list_of(T),
        "In the order of their keys in `by`. Ties keep their order.",
    )(_sorted_by)


def check_length(count: int) -> None:
    if count > MAX_ITEMS:
        raise Fault("too-large", f"a list may have at most {MAX_ITEMS:,} items")


@scanning
def contains(items: Any, item: Any) -> bool:
    return item in items


same, different = scanning(lambda a, b: a == b), scanning(lambda a, b: a != b)
for _item in (STRING, INT, NUMBER, BOOL):
    _lists = {"a": list_of(_item), "b": list_of(_item)}
    builtin("==", _lists, BOOL, "Compare item by item.")(same)
    builtin("!=", _lists, BOOL, "Compare item by item.")(different)
    builtin("contains", {"items": list_of(_item), "item": _item}, BOOL, "Whether it has the item.")(
        contains
    )


builtin("sum", {"items": list_of(INT)}, INT, "The sum, or 0 if there are no items.")(
    scanning(lambda items: in_range(sum(items)))
)


@builtin("sum", {"items": list_of(NUMBER)}, NUMBER)
@scanning
def total(items: Sequence[float]) -> float:
    has_gradient = not isinstance(items, Stacked) and any(isinstance(x, Traced) for x in items)
    return in_range(sum(items)) if has_gradient else math.fsum(items)


def _extreme(pick: Any) -> Any:
    @scanning
    def run(items: Sequence[Any]) -> Any:
        if not items:
            raise Fault(
                "empty", f"an empty list has no `{pick.__name__}`", "test its `length` first"
            )
        return pick(items)

    return run


for _item in (INT, NUMBER, STRING):
    builtin("min", {"items": list_of(_item)}, _item, "The least item.")(_extreme(min))
    builtin("max", {"items": list_of(_item)}, _item, "The greatest item.")(_extreme(max))
_FLAGS = {"items": list_of(BOOL)}
builtin("any", _FLAGS, BOOL, "Whether some item is true.")(scanning(lambda items: any(items)))
builtin("all", _FLAGS, BOOL, "Whether no item is false.")(scanning(lambda items: all(items)))
