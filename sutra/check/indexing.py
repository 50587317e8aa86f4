"""Reading and writing `owner[key]`."""

from collections.abc import Callable
from typing import Any

from sutra.check.calls import Argument, call_builtin, operate
from sutra.check.context import Context, Typed, after, failed
from sutra.check.convert import apply, as_label, constant, convert, literal, text_or_vector
from sutra.check.zeros import zero
from sutra.core.source import Span
from sutra.core.types import (
    BOOKS,
    BOOL,
    CODEBOOK,
    ENTRIES,
    ERROR,
    INT,
    MATCH,
    NUMBER,
    STRING,
    VECTOR,
    VECTOR_DICT,
    T,
    Type,
    list_of,
)
from sutra.dialect import dicts
from sutra.ir import nodes as ir
from sutra.ir.operations import internal
from sutra.prelude import collections, maps, memory
from sutra_runtime.memory.matches import Matches
from sutra_runtime.records.records import Records


def _run(run: Callable[..., Any], args: list[Typed], type: Type, span: Span) -> Typed:
    return apply(internal(run, [T] * len(args), type), args, span)


def _snap_key(cx: Context, owner: Typed, key: Typed) -> Typed:
    keys = _run(lambda map: map.keys.entries, [owner], ENTRIES, owner.span)
    query = convert(cx, key, VECTOR, "the map's keys are vectors")
    return call_builtin(cx, "snap", [Argument(None, query), Argument(None, keys)], key.span)


def _snapped_value(owner: Typed, key: Typed, span: Span) -> Typed:
    position = apply(
        internal(lambda m: Matches.ids(m).tolist(), [MATCH], INT, batched=True), [key], span
    )
    return _run(lambda map, i: map.values[i], [owner, position], owner.type.args[1], span)


def _tuple_item(cx: Context, owner: Typed, key: Typed) -> Type:
    position, count = literal(key), len(owner.type.args)
    if key.type == INT and position is not None and 0 <= position < count:
        return owner.type.args[int(position)]
    title = f"this tuple's index is a literal from 0 to {count - 1}"
    return cx.error("type-mismatch", title, key.span, help="its items differ in type").type


def read(cx: Context, owner: Typed, key: Typed, span: Span) -> Typed:
    if ERROR in (owner.type, key.type):
        return failed(span)
    if owner.type.name == "array":
        item = internal(Records.item, [owner.type, INT], owner.type.args[0], batched=True)
        return apply(item, [owner, convert(cx, key, INT)], span)
    if owner.type.name == "tuple":
        return _run(collections.item, [owner, key], _tuple_item(cx, owner, key), span)
    if owner.type.name == "map" and owner.type.args[0] == VECTOR:
        steps, owner = cx.hold(owner)
        return after(steps, _snapped_value(owner, _snap_key(cx, owner, key), span))
    if owner.type == CODEBOOK and key.type in (INT, NUMBER) and not owner.book:
        steps, owner = cx.hold(owner)
        return after(steps, operate(cx, "[]", [owner, as_label(cx, owner, key)], span))
    if owner.type == VECTOR_DICT:
        key = convert(cx, key, VECTOR)
    elif owner.type.name == "dict":  # a key that is not there reads as zero
        args = [owner, convert(cx, key, owner.type.args[0]), zero(cx, owner.type.args[1], span)]
        return _run(lambda map, key, zero: map.get(key, zero), args, owner.type.args[1], span)
    return operate(cx, "[]", [owner, as_label(cx, owner, key)], span)


def part(cx: Context, owner: Typed, start: Typed | None, stop: Typed | None, span: Span) -> Typed:
    bounds = [start or constant(0, INT, span), *([stop] if stop else [])]
    if owner.type.name == "array":
        owner = convert(cx, owner, list_of(owner.type.args[0]))
    return operate(cx, "[:]", [owner, *bounds], span)


def can_miss(owner: Typed) -> bool:
    return owner.type.name == "map" or owner.type in BOOKS


def read_if_there(cx: Context, owner: Typed, key: Typed, span: Span) -> tuple[Typed, Typed]:
    """A test of whether the key is there, and the value, to be read only after the test passed."""
    steps, owner = cx.hold(owner)
    is_map = owner.type.name == "map"
    wanted = owner.type.args[0] if is_map else STRING
    slot, key = cx.new_slot(), as_label(cx, owner, key)
    key = _snap_key(cx, owner, key) if wanted == VECTOR else convert(cx, key, wanted)
    steps.append(ir.Store(slot, key.expr))
    key = Typed(ir.Load(slot), key.type, key.span)
    if wanted == VECTOR:
        return after(steps, operate(cx, ".found", [key], span)), _snapped_value(owner, key, span)
    has = maps.has if is_map else (lambda book, key: book.has(key))
    return after(steps, _run(has, [owner, key], BOOL, span)), read(cx, owner, key, span)


def replaced(cx: Context, owner: Typed, key: Typed, value: Typed, span: Span) -> Typed:
    """A copy of `owner` with `value` at `key`."""
    run: Callable[..., Any] = collections.with_item
    match owner.type:
        case Type("list", (item,)):
            key_type = INT
        case Type("tuple"):
            key_type, item = INT, _tuple_item(cx, owner, key)
        case Type("map", (key_type, item)):
            run = memory.with_vector_key if key_type == VECTOR else maps.with_key
        case Type("dict", (key_type, item)):
            run = dicts.write if key_type == VECTOR else maps.with_key
        case _ if owner.type == ERROR:
            return owner
        case _:
            return cx.error("bad-assignment", f"part of `{owner.type}` cannot be assigned", span)
    key, value = convert(cx, key, key_type), convert(cx, value, item)
    if key_type != VECTOR:
        return _run(run, [owner, key, value], owner.type, span)
    return _run(run, [owner, text_or_vector(key), value], owner.type, span)
