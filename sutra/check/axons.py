"""Checking an axon's items, whose types come from what the program adds under each key."""

from collections.abc import Sequence

from sutra.check.calls import Given, assign
from sutra.check.context import Context, Typed, failed
from sutra.check.convert import apply, attempt, constant, convert, literal
from sutra.prelude import slates
from sutra.prelude.builtin import Param, internal
from sutra.source import Span
from sutra.types import AXON, INT, NUMBER, STRING, VECTOR, T


def arguments(
    cx: Context, callee: str, names: str, given: Sequence[Given], span: Span
) -> list[Typed] | None:
    """The arguments for parameters of these names, in order and not yet converted."""
    slots = assign(cx, callee, dict.fromkeys(names.split(), Param(T)), given, span)
    return None if slots is None else [value for _, _, value in slots if value]


def added(cx: Context, axon: Typed, key: Typed, value: Typed, span: Span) -> Typed:
    type = value.type if value.type in (INT, NUMBER, STRING) else VECTOR
    type = NUMBER if type == VECTOR and attempt(value, NUMBER) else type
    earlier = cx.axon_items.get(literal(key))
    cx.axon_items[literal(key)] = NUMBER if (earlier, type) == (NUMBER, INT) else type
    args = [axon, convert(cx, key, STRING), convert(cx, value, type)]
    return apply(internal(slates.write, [T] * 3, AXON), args, span)


def item(cx: Context, given: Sequence[Given], span: Span) -> Typed:
    if (args := arguments(cx, "item", "axon key", given, span)) is None:
        return failed(span)
    axon, key = convert(cx, args[0], AXON), convert(cx, args[1], STRING)
    known = set(cx.axon_items.values())
    usual = (
        known.pop() if len(known) == 1 and literal(key) is None else cx.axon_items.get(None, VECTOR)
    )
    type = cx.axon_items.get(literal(key), usual)
    return apply(internal(slates.item, [T] * 3, type), [axon, key, constant(type, T, span)], span)
