"""Lists, tuples and maps."""

from collections.abc import Mapping, Sequence
from typing import Any

from sutra.core.types import BOOL, INT, NUMBER, STRING, K, T, V, list_of, map_of
from sutra.ir.operations import Param, Topic, copying, costing, scanning
from sutra.values.kinds import VectorMap, show_item
from sutra.values.persistent import SHORT, Patched, Prefix, Versioned
from sutra_runtime.faults import Fault, did_you_mean, quote

builtin = Topic("Lists and maps")

MAX_ITEMS = 1_000_000
_changing = costing(lambda result, *_: getattr(result, "copied", 0) >> 7)


@builtin("length", {"items": list_of(T)}, INT)
@builtin("length", {"items": map_of(K, V)}, INT)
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


@builtin("[]", {"items": list_of(T), "index": INT}, T)
@builtin("[]", {"items": STRING, "index": INT}, STRING)
def item(items: Sequence[Any], index: int) -> Any:
    """The item or character at a position, counted from 0."""
    return items[position(index, len(items))]


@_changing
def with_item(items: Sequence[Any], index: int, value: Any) -> Sequence[Any]:
    position(index, len(items))
    if len(items) < SHORT:
        return (*items[:index], value, *items[index + 1 :])
    return Patched(items, index, value)


@builtin("[]", {"map": map_of(K, V), "key": K}, V)
def look_up(map: Mapping[Any, Any], key: Any) -> Any:
    """A key's value. A vector is snapped to the keys. `??` handles a key that is not there."""
    if key not in map:
        help = did_you_mean(key, map) if isinstance(key, str) else None
        shown = quote(key) if isinstance(key, str) else show_item(key)
        raise Fault("unknown-key", f"the map has no key {shown}", help or "handle it with `??`")
    return map[key]


def keys_of(map: Mapping[Any, Any] | VectorMap) -> tuple[Any, ...]:
    if isinstance(map, VectorMap):
        return tuple(map.keys.vectors(map.keys.entries.ids)[:, None])
    return tuple(map)


@_changing
def with_key(map: Mapping[Any, Any], key: Any, value: Any) -> Mapping[Any, Any]:
    return {**map, key: value} if len(map) < SHORT else Versioned.with_key(map, key, value)


@builtin("+", {"a": list_of(T), "b": list_of(T)}, list_of(T))
def concatenate(a: Sequence[Any], b: Sequence[Any]) -> Sequence[Any]:
    """One list after another."""
    check_length(len(a) + len(b))
    if len(a) < SHORT:
        return (*a, *b)
    return (a if isinstance(a, Prefix) else Prefix(list(a), len(a))).extended(b)


@builtin("append", {"items": list_of(T), "item": T}, list_of(T))
def append(items: Sequence[Any], item: Any) -> Sequence[Any]:
    """The list with one more item. `items.append(item)` assigns that to `items`."""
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


_same, _different = scanning(lambda a, b: a == b), scanning(lambda a, b: a != b)
for _item in (STRING, INT, NUMBER, BOOL):
    _lists = {"a": list_of(_item), "b": list_of(_item)}
    builtin("==", _lists, BOOL, "Compare item by item.")(_same)
    builtin("!=", _lists, BOOL, "Compare item by item.")(_different)
    builtin("contains", {"items": list_of(_item), "item": _item}, BOOL, "Whether it has the item.")(
        contains
    )
