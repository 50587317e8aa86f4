"""The zero of each type."""

from typing import Any

from sutra.check import records, structs
from sutra.check.calls import call_builtin
from sutra.check.context import Context, Typed
from sutra.check.convert import constant, convert, mapping, sequence
from sutra.core.source import Span
from sutra.core.types import (
    AXON,
    BOOL,
    ERROR,
    FUZZY,
    INT,
    NODES,
    NUMBER,
    STRING,
    VECTOR,
    VECTOR_DICT,
    Type,
)
from sutra.values.gradients import Fuzzy
from sutra.values.persistent import Members
from sutra_runtime.memory.graph import NO_NODES

_ZEROS: dict[Type, Any] = {
    INT: 0,
    NUMBER: 0.0,
    BOOL: False,
    FUZZY: Fuzzy(0),
    STRING: "",
    NODES: NO_NODES,
}


def zero(cx: Context, type: Type, span: Span) -> Typed:
    """What a variable declared without a value starts as."""
    if type in _ZEROS or type == ERROR:
        return constant(_ZEROS.get(type), type, span)
    if type == VECTOR:
        return call_builtin(cx, "zero_vector", [], span)
    if type.record:
        return records.construct(cx, type, [], span)
    if type in (AXON, VECTOR_DICT):
        return convert(cx, zero(cx, VECTOR, span), type)
    if type.columns is not None:
        given = cx.defaults_of(type)
        fields = type.fields.items()
        starts = [
            convert(cx, cx.check_value(cx, given[n]), t) if n in given else zero(cx, t, span)
            for n, t in fields
        ]
        return structs.built(type, starts, span)
    if type.is_set:
        return constant(Members({}), type, span)
    if type.name in ("map", "dict"):
        return mapping([], type, span)
    if type.name in ("list", "tuple") and type.args:
        return sequence(
            [zero(cx, item, span) for item in type.args if type.name == "tuple"], type, span
        )
    return cx.error("bad-type", f"`{type}` has no zero, so this needs a value", span)
