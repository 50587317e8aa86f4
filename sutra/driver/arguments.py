"""Turning what callers pass (Python values, JSON, or text) into run-time values."""

import json
import math
import numbers
import operator
import reprlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sutra.check import defaults
from sutra.core.types import (
    AXON,
    BOOL,
    FUZZY,
    INT,
    NODES,
    NUMBER,
    STRING,
    VECTOR,
    VECTOR_DICT,
    Type,
    list_of,
)
from sutra.dialect.values import BoundPairs
from sutra.driver.module import Module
from sutra.evaluate.columns import Column, gather
from sutra.prelude import maps, memory, truth
from sutra.prelude import numbers as arithmetic
from sutra.values.gradients import Traced
from sutra.values.persistent import SHORT, Stacked
from sutra_runtime.core.backend import library, on_host
from sutra_runtime.core.text import composed
from sutra_runtime.faults import Fault, quote
from sutra_runtime.memory.graph import Nodes
from sutra_runtime.records.layout import RecordType
from sutra_runtime.records.records import Records, build

_TRUTHS = {"true": True, "false": False, "yes": True, "no": False, "1": True, "0": False}


def _wrong(value: Any, type: Type, help: str | None = None) -> Fault:
    shown = quote(value) if isinstance(value, str) else reprlib.repr(value)
    return Fault("bad-argument", f"expected `{type}`, found {shown}", help)


def column(values: Sequence[Any], type: Type, module: Module) -> Column:
    """The column of one parameter. It raises a `Fault` if any value does not fit."""
    if type.record and not any(isinstance(value, Mapping | str) for value in values):
        return Records.of(type.record, on_host(column(values, VECTOR, module)))
    if type == VECTOR:
        if getattr(values, "ndim", 0) == 2:
            return _vectors(values, module)
        if len(values) == 1:
            return single(values[0], type, module)
        if all(isinstance(value, str) and not _is_json(value) for value in values):
            return _embedded(values, module)
    if type == STRING:
        return gather(list(_strings(values)))
    if type == list_of(STRING) and all(value.__class__ is list for value in values):
        return gather([_strings(value) for value in values])
    return gather([single(value, type, module) for value in values])


def _embedded(texts: Sequence[Any], module: Module) -> Any:
    return module.env.backend.array(module.env.embed([string(text) for text in texts]))


def _is_json(text: str) -> bool:
    return text.lstrip().startswith("[")


def single(value: Any, type: Type, module: Module) -> Any:
    if type == STRING:
        return string(value)
    if type == VECTOR and value.__class__ is np.ndarray and value.ndim == 1:
        return _vectors(value[None], module)
    try:
        if type in (INT, NUMBER, FUZZY, BOOL):
            return _scalar(value, type)
        if type == VECTOR and isinstance(value, str) and not _is_json(value):
            return _embedded([value], module)
        if isinstance(value, str) and (type != NODES or _is_json(value)):
            value = json.loads(value)
        return _structure(value, type, module)
    except ValueError, TypeError, KeyError, OverflowError, RuntimeError:
        help = (
            'write it as JSON, as in ["a", "b"]' if isinstance(value, str) and type.args else None
        )
        raise _wrong(value, type, help) from None


def string(value: Any) -> str:
    if isinstance(value, numbers.Integral) and not isinstance(value, bool):
        return str(value)
    if not isinstance(value, str):
        raise _wrong(value, STRING)
    try:
        value.encode()
    except UnicodeError:
        raise Fault("bad-argument", f"{quote(value)} is not valid Unicode text") from None
    return composed(str(value))


def _strings(values: Sequence[Any]) -> tuple[str, ...]:
    try:
        if (
            type(values) in (list, tuple)
            and values
            and type(values[0]) is str
            and "".join(values).isascii()
        ):
            return tuple(values)
    except TypeError:
        pass
    return tuple([v if v.__class__ is str and v.isascii() else string(v) for v in values])


def _scalar(value: Any, type: Type) -> Any:
    if type in (NUMBER, FUZZY) and getattr(value, "requires_grad", False):
        _scalar(plain := value.item(), type)
        return (truth.degree if type == FUZZY else operator.pos)(Traced(plain, value.reshape(())))
    is_truth = isinstance(value, bool | np.bool_)
    if type == BOOL:
        return bool(value) if is_truth else _TRUTHS[str(value).strip().lower()]
    if type == FUZZY and (word := str(value).strip().lower()) in ("true", "false", "unknown"):
        value = (word == "true") - (word == "false")
    elif is_truth:
        raise ValueError
    if type == INT and (
        isinstance(value, numbers.Integral) or str(value).strip().lstrip("+-").isdigit()
    ):
        return arithmetic.in_range(int(value))
    if not math.isfinite(number := float(value)) or (type == INT and not number.is_integer()):
        raise ValueError
    return (
        arithmetic.whole(number)
        if type == INT
        else truth.degree(number)
        if type == FUZZY
        else number
    )


def _vectors(rows: Any, module: Module) -> Any:
    """A float32 array of the backend's own kind is taken as it is, with no copy."""
    space, backend = module.env.space, module.env.backend
    if (vectors := backend.admit(rows)) is None:
        if getattr(rows, "requires_grad", False):
            help = 'load the program with `backend="torch"`, or detach the tensor'
            raise Fault("bad-argument", "numpy would lose this tensor's gradient", help)
        if (vectors := np.asarray(rows)).dtype.kind not in "fiu":
            raise Fault(
                "bad-argument", f"a vector holds real numbers, but this holds {vectors.dtype}"
            )
        if vectors.dtype != np.float32 or not vectors.flags.c_contiguous:
            with np.errstate(over="ignore"):
                vectors = np.ascontiguousarray(vectors, np.float32)
    if (width := vectors.shape[1]) != space.width:
        title = f"a vector of {space.name} has {space.width} components, but this has {width}"
        raise Fault("mixed-spaces", title, "vectors from one substrate mean nothing in another")
    if not _are_finite(vectors):
        raise Fault("not-finite", "this vector has a component that is NaN or infinite")
    return backend.array(vectors)


def _are_finite(vectors: Any) -> bool:
    if type(vectors) is np.ndarray and len(vectors) > SHORT:  # one product is quicker than a test
        with np.errstate(all="ignore"):
            if np.isfinite(np.vdot(vectors, vectors)):
                return True
    return bool(library(vectors).isfinite(vectors).all())


def _record(cells: Mapping[str, Any], record: RecordType) -> Records:
    """A record from a dict such as the API gives out."""
    fillers: dict[str, Any] = {}
    for name, cell in cells.items():
        if name not in record.fields:
            raise Fault("bad-argument", f"{record.name} has no field {quote(str(name))}")
        _, filler, bound = record.fields[name]
        if cell is None:
            continue
        if bound and isinstance(cell, str | Mapping):
            raise ValueError
        items: list[Any] = list(cell) if bound else [cell]
        if isinstance(filler, RecordType):
            items = [_record(dict(item or {}), filler) for item in items]
            fillers[name] = [items] if bound else items[0]
        else:
            items = ["" if item is None else string(item) for item in items]
            fillers[name] = [items] if bound else items
    return build(record, fillers)


def _struct(cells: Any, type: Type, module: Module) -> dict[str, Any]:
    if not isinstance(cells, Mapping):
        raise ValueError
    usual = {name: defaults.plain(node) for name, node in module.context.defaults_of(type).items()}
    for name in cells.keys() - type.fields.keys():
        raise Fault("bad-argument", f"{type} has no field {quote(str(name))}")
    for name in type.fields.keys() - {*cells, *usual}:
        raise Fault("bad-argument", f"this {type} lacks the field {quote(name)}")
    return {n: single({**usual, **cells}[n], t, module) for n, t in type.fields.items()}


def _long_array(numbers: Any) -> np.ndarray | None:
    """If they are many plain finite numbers, which need no checking one by one."""
    is_plain = type(numbers) is list and set(map(type, numbers)) <= {float, int}
    if (is_plain or (type(numbers) is np.ndarray and numbers.dtype.kind in "fiu")) and len(
        numbers
    ) >= SHORT:
        array = np.array(numbers, np.float64)
        return array if array.ndim == 1 and np.isfinite(array).all() else None
    return None


def _structure(value: Any, type: Type, module: Module) -> Any:
    if type == VECTOR:
        if (row := value if hasattr(value, "ndim") else np.asarray(value)).ndim != 1:
            title = f"a vector has one axis, but this has shape {tuple(row.shape)}"
            raise Fault("bad-argument", title)
        return _vectors(row[None] if hasattr(row, "device") else np.asarray(row)[None], module)
    if type.record:
        if isinstance(value, Mapping):
            return _record(value, type.record)
        return Records.of(type.record, on_host(_structure(value, VECTOR, module)))
    if type in (AXON, VECTOR_DICT):
        return BoundPairs(on_host(_structure(value, VECTOR, module)), {})
    if type == NODES and len(module.graphs) == 1:
        names = [value] if isinstance(value, str) else value
        return Nodes.one_set(
            module.graphs[0], np.unique(module.graphs[0].ids([*map(string, names)]))
        )
    if type.columns is not None:
        return _struct(value, type, module)
    if type.is_set:
        return maps.members_of(_structure(value, list_of(type.args[0]), module))
    if (
        type == list_of(VECTOR)
        and getattr(value, "ndim", 0) == 2
        and not module.env.backend.is_torch
    ):
        return Stacked(_vectors(value, module))
    if type == list_of(NUMBER) and (array := _long_array(value)) is not None:
        return Stacked(array)
    if type.name in ("map", "dict"):
        pairs = list(value.items() if isinstance(value, Mapping) else value)
        keys = [single(key, type.args[0], module) for key, _ in pairs]
        values = tuple([single(item, type.args[1], module) for _, item in pairs])
        if type.args[0] == VECTOR:
            return memory.vector_map(module.env, keys, values)
        return dict(zip(keys, values, strict=True))
    if type.name in ("list", "tuple"):
        if isinstance(value, str | Mapping):
            raise ValueError
        items = list(value)
        types = type.args * len(items) if type.name == "list" else type.args
        return tuple(
            [single(item, wanted, module) for item, wanted in zip(items, types, strict=True)]
        )
    help = "that needs a program with exactly one graph" if type == NODES else None
    raise Fault("bad-argument", f"`{type}` cannot be passed in from outside the program", help)
