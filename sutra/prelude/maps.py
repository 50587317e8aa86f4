"""Maps and sets."""

from collections.abc import Mapping, Sequence
from typing import Any

from sutra.core.types import BOOL, K, T, V, list_of, map_of, set_of
from sutra.ir.operations import Topic, copying
from sutra.prelude.collections import changing
from sutra.values.kinds import VectorMap, show_item
from sutra.values.persistent import GONE, SHORT, Members, Versioned
from sutra_runtime.faults import Fault, did_you_mean, quote

builtin = Topic("Maps and sets")

_MAP = {"map": map_of(K, V)}
_KEY, _ITEM = {**_MAP, "key": K}, {"set": set_of(T), "item": T}


@builtin("[]", _KEY, V)
def look_up(map: Mapping[Any, Any], key: Any) -> Any:
    """A key's value. A vector is snapped to the keys. `??` handles a key that is not there."""
    if key not in map:
        help = did_you_mean(key, map) if isinstance(key, str) else None
        shown = quote(key) if isinstance(key, str) else show_item(key)
        raise Fault("unknown-key", f"the map has no key {shown}", help or "handle it with `??`")
    return map[key]


@builtin(".has()", _KEY, BOOL)
def has(map: Mapping[Any, Any], key: Any) -> bool:
    """Whether `map[key]` would find it."""
    return key in map


@builtin(".keys", _MAP, list_of(K))
@copying
def keys_of(map: Mapping[Any, Any] | VectorMap) -> tuple[Any, ...]:
    """In the order that they were added."""
    if isinstance(map, VectorMap):
        return tuple(map.keys.vectors(map.keys.entries.ids)[:, None])
    return tuple(map)


@builtin(".values", _MAP, list_of(V))
@copying
def values_of(map: Mapping[Any, Any] | VectorMap) -> tuple[Any, ...]:
    """In the order of their keys."""
    return map.values if isinstance(map, VectorMap) else tuple(map.values())


@changing
def with_key(map: Mapping[Any, Any], key: Any, value: Any) -> Mapping[Any, Any]:
    return {**map, key: value} if len(map) < SHORT else Versioned.with_key(map, key, value)


@builtin(".remove()", _KEY, map_of(K, V), updates=True)
@changing
def without_key(map: Mapping[Any, Any], key: Any) -> Mapping[Any, Any]:
    """Remove a key, if it is there. It cannot be a vector."""
    if key not in map or len(map) >= SHORT:
        return Versioned.with_key(map, key, GONE) if key in map else _unchanged(map)
    return {other: value for other, value in map.items() if other != key}


def _unchanged(map: Mapping[Any, Any]) -> Mapping[Any, Any]:
    """So that the copying which made it is not charged for again."""
    return map.again() if isinstance(map, Versioned) and map.copied else map


@builtin(".add()", _ITEM, set_of(T), updates=True)
@changing
def with_member(set: Members, item: Any) -> Members:
    """Add an item. One that is there changes nothing."""
    return Members(_unchanged(set.keys) if item in set.keys else with_key(set.keys, item, None))


builtin(".has()", _ITEM, BOOL, "Whether it has the item.")(lambda set, item: item in set.keys)
builtin(".remove()", _ITEM, set_of(T), "Remove an item, if it is there.", updates=True)(
    changing(lambda set, item: Members(without_key(set.keys, item)))
)


@copying
def members_of(items: Sequence[Any]) -> Members:
    return Members(dict.fromkeys(items))


@copying
def in_order(set: Members) -> tuple[Any, ...]:
    return tuple(sorted(set.keys))
