"""JSON Schemas of a function's arguments and of its result."""

from typing import Any

from sutra.core.types import VECTOR, Type
from sutra.ir import nodes as ir
from sutra_runtime.faults import Fault
from sutra_runtime.records.layout import RecordType

Schema = dict[str, Any]


def _array(items: Schema) -> Schema:
    return {"type": "array", "items": items}


def _tuple(items: list[Schema]) -> Schema:
    return {"type": "array", "prefixItems": items, "minItems": len(items), "maxItems": len(items)}


def object_of(properties: dict[str, Schema], are_required: bool = True) -> Schema:
    required = list(properties) * are_required
    return {"type": "object", "properties": properties, "required": required}


_TEXT, _NUMBER, _NULL = {"type": "string"}, {"type": "number"}, {"type": "null"}
_MATCH = object_of(
    {
        "found": {"type": "boolean"},
        "label": {"anyOf": [_TEXT, _NULL]},
        "score": _NUMBER,
        "confidence": {"anyOf": [_NUMBER, _NULL]},
    }
)
_RESULTS: dict[str, Schema] = {
    "int": {"type": "integer"},
    "number": _NUMBER,
    "fuzzy": {"type": "number", "minimum": -1, "maximum": 1},
    "bool": {"type": "boolean"},
    "string": _TEXT,
    "condition": _TEXT,
    "void": _NULL,
    "match": _MATCH,
    **dict.fromkeys(("vector", "Axon"), _array(_NUMBER)),
    **dict.fromkeys(("nodes", "codebook", "graph"), _array(_TEXT)),
}
_ARGUMENTS: dict[str, Schema] = {
    **{name: _RESULTS[name] for name in ("int", "number", "fuzzy", "bool", "string", "Axon")},
    **{name: {"anyOf": [_TEXT, _RESULTS[name]]} for name in ("vector", "nodes")},
}


def _record(record: RecordType, is_result: bool) -> Schema:
    """A field that is absent is null, and one that is unreadable is a match."""
    fields = {}
    for name, (_, filler, bound) in record.fields.items():
        held = _record(filler, is_result) if isinstance(filler, RecordType) else _TEXT
        item: Schema = {"anyOf": [held, _NULL, *[_MATCH] * is_result]}
        fields[name] = _array(item) | {"maxItems": bound} if bound else item
    return object_of(fields, are_required=False)


def of_type(type: Type, is_result: bool) -> Schema:
    inner = [of_type(arg, is_result) for arg in type.args]
    if type.record:
        fields = _record(type.record, is_result)
        return fields if is_result else {"anyOf": [fields, _array(_NUMBER)]}
    if type.columns is not None:
        return object_of(dict(zip(type.columns, inner, strict=True)), are_required=is_result)
    match type.name:
        case "set":
            return _array(inner[0])
        case "list":
            return _array(inner[0])
        case "tuple":
            return _tuple(inner)
        case "map" | "dict" if type.args[0] != VECTOR:
            return {"type": "object", "additionalProperties": inner[1]}
        case "map":
            return _array(_tuple(inner))
        case "dict":
            return _array(_NUMBER)
    if type.name not in (known := _RESULTS if is_result else _ARGUMENTS):
        raise Fault("usage", f"`{type}` cannot be passed in from outside the program")
    return known[type.name]


def of_arguments(function: ir.Function) -> Schema:
    parameters = {name: of_type(type, False) for name, type in function.parameters.items()}
    for name, default in function.defaults.items():
        parameters[name] = parameters[name] | {"default": default}
    required = [name for name in parameters if name not in function.defaults]
    return object_of(parameters) | {"required": required, "additionalProperties": False}
