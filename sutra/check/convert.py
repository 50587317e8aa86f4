"""Fitting a value to the type that is expected of it."""

from collections.abc import Sequence
from typing import Any

from sutra.check.context import Context, Typed, failed
from sutra.core.source import Span
from sutra.core.types import (
    BOOL,
    CODEBOOK,
    ENTRIES,
    ERROR,
    FUZZY,
    INT,
    MATCH,
    NODES,
    NOTHING,
    NUMBER,
    STRING,
    TUPLE,
    VECTOR,
    VOID,
    T,
    Type,
    list_of,
    map_of,
)
from sutra.ir import nodes as ir
from sutra.ir.operations import Builtin, internal
from sutra.prelude import PRELUDE, algebra, conversions, memory
from sutra.prelude.collections import list_of_items
from sutra.values.persistent import Members
from sutra_runtime.faults import Fault, quote
from sutra_runtime.memory.graph import NO_NODES
from sutra_runtime.memory.scale import Scale, label_in

# What a conversion costs when overloads are compared.
_IMPLICIT, ON_DEMAND = 1, 10

_HELP = {
    (STRING, VECTOR): "only a literal embeds itself: write `embed(...)`",
    (VECTOR, STRING): "`snap` it to find its label",
    (VECTOR, MATCH): "`snap` it to get a match",
    (VECTOR, NODES): "`snap` it to a graph to find its node",
    (STRING, NODES): "look the name up in a graph, as in `G[name]`",
    (NUMBER, INT): "round it, with `Math.round` or `Math.floor`",
    (FUZZY, BOOL): "compare it with a threshold, as in `similarity(a, b) > 0.8`",
    (MATCH, BOOL): "test `.found`",
    (INT, BOOL): "compare it, as in `n != 0`",
    (INT, STRING): 'write `$"{n}"`',
    (NUMBER, STRING): 'write `$"{x}"`',
    (NODES, STRING): 'write `join(nodes, ", ")`',
}


def apply(builtin: Builtin, args: Sequence[Typed], span: Span, type: Type | None = None) -> Typed:
    """The result comes from the same codebook or graph as its arguments, if they agree."""
    books = {arg.book for arg in args if arg.book or arg.type in (NODES, MATCH)}
    returns = type or builtin.returns
    settled = builtin if returns == builtin.returns else builtin._replace(returns=returns)
    expr = ir.Apply(settled, tuple([arg.expr for arg in args]), span)
    known = len(books) == 1 and returns in (NODES, MATCH, ENTRIES)
    return Typed(expr, returns, span, book=books.pop() if known else None)


def constant(value: Any, type: Type, span: Span) -> Typed:
    return Typed(ir.Const(value), type, span)


def literal(value: Typed) -> Any:
    """The value of a constant, or None."""
    return value.expr.value if isinstance(value.expr, ir.Const) else None


def sequence(items: Sequence[Typed], type: Type, span: Span) -> Typed:
    if all(isinstance(item.expr, ir.Const) for item in items):
        return constant(tuple(map(literal, items)), type, span)
    return apply(internal(list_of_items, [T] * len(items), type), items, span)


def _dictionary(keys: tuple[Any, ...], values: tuple[Any, ...]) -> dict[Any, Any]:
    if len(pairs := dict(zip(keys, values, strict=True))) < len(keys):
        twice = next(key for key, last in zip(keys, [*pairs, None], strict=False) if key != last)
        raise Fault("bad-value", f"the map has the key {quote(str(twice))} twice")
    return pairs


def text_or_vector(key: Typed) -> Typed:
    """A key that is an embedded text goes as that text, so that a twin of it can be noticed."""
    if isinstance(key.expr, ir.Apply) and key.expr.builtin.run is algebra.embed:
        return Typed(key.expr.args[0], STRING, key.span)
    return key


def mapping(items: Sequence[Typed], type: Type, span: Span) -> Typed:
    """A map from its keys followed by its values."""
    half = len(items) // 2
    keys = sequence([text_or_vector(key) for key in items[:half]], TUPLE, span)
    values = sequence(items[half:], TUPLE, span)
    build = memory.vector_map if type.args[0] == VECTOR else _dictionary
    return apply(internal(build, [TUPLE, TUPLE], type), [keys, values], span)


def _conversion(source: Type, target: Type, on_demand: bool) -> tuple[Builtin, int] | None:
    if found := conversions.IMPLICIT.get((source, target)) or conversions.of_record(source, target):
        return found, _IMPLICIT
    if on_demand and (found := conversions.ON_DEMAND.get((source, target))):
        return found, ON_DEMAND
    if source.name == target.name == "list" and (
        inner := _conversion(source.args[0], target.args[0], on_demand)
    ):
        return conversions.each_item(inner[0]), inner[1]
    return None


def _item_types(value: Typed, target: Type) -> Sequence[Type] | None:
    """What each item of a literal must be for the literal to be a `target`."""
    if value.items is None or (value.type.name == "map") != (target.name == "map"):
        return None
    count = len(value.items)
    match target.name:
        case "list":
            return target.args * count
        case "map":
            return [target.args[0]] * (count // 2) + [target.args[1]] * (count // 2)
        case "tuple" if not target.args:
            return [item.type for item in value.items] or None
        case "tuple" if len(target.args) == count:
            return target.args
    return None


def attempt(value: Typed, target: Type, on_demand: bool = True) -> tuple[Typed, int] | None:
    """`value` as a `target` and what that costs, or None if it cannot be one."""
    if ERROR in (value.type, target):
        return failed(value.span), 0
    if value.type == target or (target == TUPLE and value.type.name == "tuple"):
        return value, 0
    if (wanted := _item_types(value, target)) is not None:
        assert value.items is not None
        tries = [
            attempt(item, type, on_demand) for item, type in zip(value.items, wanted, strict=True)
        ]
        if None in tries:
            return None
        items = [tried[0] for tried in tries if tried]
        type = Type("tuple", tuple(wanted)) if target == TUPLE else target
        built = (mapping if target.name == "map" else sequence)(items, type, value.span)
        return built, max([_IMPLICIT, *(tried[1] for tried in tries if tried)])
    if on_demand and target.is_set and value.type in (list_of(NOTHING), map_of(NOTHING, NOTHING)):
        return constant(Members({}), target, value.span), ON_DEMAND
    if value.type == list_of(NOTHING) and target == NODES:
        return constant(NO_NODES, NODES, value.span), _IMPLICIT
    if on_demand and value.type == STRING and target == VECTOR and literal(value) is not None:
        return apply(PRELUDE["embed"][0], [value], value.span), ON_DEMAND
    if found := _conversion(value.type, target, on_demand):
        if value.type == INT and target == NUMBER and literal(value) is not None:
            return constant(float(literal(value)), NUMBER, value.span), found[1]
        return apply(found[0], [value], value.span), found[1]
    return _through_list(value, target) if on_demand else None


def _through_list(value: Typed, target: Type) -> tuple[Typed, int] | None:
    """Two steps: a list is searched by its labels or vectors, and a set is listed as matches."""
    items = (STRING, VECTOR) if target == ENTRIES else target.args if target.is_set else (MATCH,)
    for between in map(list_of, items):
        second = _conversion(between, target, on_demand=True)
        if second and (first := attempt(value, between)):
            return apply(second[0], [first[0]], value.span), first[1] + second[1]
    return None


def convert(cx: Context, value: Typed, target: Type, why: str = "") -> Typed:
    """`value` as a `target`, or a reported mistake. `why` says what asks for that type."""
    if found := attempt(value, target):
        return found[0]
    if (wanted := _item_types(value, target)) is not None:
        for item, type in zip(value.items or (), wanted, strict=True):
            convert(cx, item, type, why)
        return failed(value.span)
    expected = "a codebook, a graph, nodes or a list" if target == ENTRIES else f"`{target}`"
    found_text = "no value" if value.type == VOID else f"`{value.type}`"
    title = f"expected {expected}, found {found_text}"
    help = (
        f"write `{target}.decode(...)`" if target.record and value.type in (VECTOR, MATCH) else None
    )
    return cx.error("type-mismatch", title, value.span, why, _HELP.get((value.type, target), help))


def as_label(cx: Context, owner: Typed, key: Typed) -> Typed:
    """A scale's entry may be named by its number."""
    is_scale = owner.type == CODEBOOK and (owner.book is None or isinstance(owner.book, Scale))
    if not is_scale or key.type not in (INT, NUMBER):
        return key
    if owner.book and (number := literal(key)) is not None:
        return constant(label_in(owner.book, number), STRING, key.span)
    return apply(
        internal(label_in, [CODEBOOK, NUMBER], STRING), [owner, convert(cx, key, NUMBER)], key.span
    )


def common_type(values: Sequence[Typed]) -> Type | None:
    """The type, among theirs, that all the values can have."""
    candidates = list(dict.fromkeys(value.type for value in values)) or [NOTHING]
    if ERROR in candidates:
        return ERROR
    for on_demand in (False, True):
        for type in candidates:
            if all(attempt(value, type, on_demand) for value in values):
                return type
    return None


def cast(cx: Context, value: Typed, target: Type, span: Span) -> Typed:
    if explicit := conversions.EXPLICIT.get((value.type, target)):
        return apply(explicit, [value], span)
    if found := attempt(value, target):
        return found[0]
    title = f"`{value.type}` cannot be turned into `{target}`"
    return cx.error("type-mismatch", title, value.span, help=_HELP.get((value.type, target)))
