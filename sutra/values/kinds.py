"""Run-time values, and the plain Python values and text that users see of them.

| type | one value |
|---|---|
| `int`, `number`, `bool`, `string` | `int`, `float`, `bool`, `str` |
| `fuzzy` | `Fuzzy` |
| `list`, `tuple` | one of `LISTS` |
| `map`, `dict` | one of `MAPS`, or with vector keys `VectorMap` or `BoundPairs` |
| `set` | `Members` |
| a struct, or a row | `dict` |
| `Axon` | `BoundPairs` |
| `vector`, `match`, `nodes` | an array, `Matches` or `Nodes` of one row |
| a record, or its array field | `Records` of one row |

No value is ever changed in place.
"""

import json
from contextlib import suppress
from json.encoder import encode_basestring
from typing import Any, NamedTuple

import numpy as np

from sutra.dialect.values import BoundPairs
from sutra.values.gradients import Fuzzy, Traced
from sutra.values.persistent import Members, Patched, Prefix, Stacked, Versioned
from sutra_runtime.core.backend import ARRAYS, Backend, on_host
from sutra_runtime.faults import Fault
from sutra_runtime.memory.codebook import Book, VectorList
from sutra_runtime.memory.graph import Nodes
from sutra_runtime.memory.matches import Match, Matches, Ranking
from sutra_runtime.records.records import Records
from sutra_runtime.tables.conditions import Condition

MAX_OUTPUT = 100_000_000


LISTS = tuple, Prefix, Patched, Stacked, Ranking
MAPS = dict, Versioned


class VectorMap(NamedTuple):
    keys: VectorList
    values: tuple[Any, ...]
    texts: tuple[str | None, ...]  # that the keys were embedded from, where that is known


def size_in_steps(value: Any) -> int:
    """About one step for each microsecond that it takes to copy a value, or to look through it."""
    if type(value) is str:
        return len(value) >> 14
    return len(value.values) if isinstance(value, VectorMap) else len(value) >> 7


def _size(value: Any, known: dict[int, int]) -> int:
    """About how many characters it takes to write out. A shared part counts each time."""
    if id(value) not in known:
        parts = value.values() if isinstance(value, MAPS) else value
        if isinstance(value, Members):
            parts = value.keys
        if isinstance(value, Stacked):
            return len(value) * _size(value[0], known) if value else 0
        if isinstance(value, (tuple, Prefix, Patched, Members, *MAPS)):
            known[id(value)] = sum([_size(part, known) for part in parts])
        else:
            return 8 + (
                len(value)
                if isinstance(value, str)
                else value.shape[-1]
                if type(value) in ARRAYS
                else 0
            )
    return known[id(value)]


def plain(value: Any, backend: Backend | None = None) -> Any:
    """What the Python API hands out: nothing in it is shared with the program.

    Vectors are the backend's, or else numpy's. Under torch, a number with a gradient is a tensor.
    """
    if _size(value, {}) > MAX_OUTPUT:
        raise Fault("too-large", f"this value would take over {MAX_OUTPUT:,} characters to write")
    return _plain(value, backend)


def _plain(value: Any, backend: Backend | None) -> Any:
    if type(value) in ARRAYS:
        return (backend.array(value) if backend else on_host(value))[0] * 1
    match value:
        case Traced() if backend:
            return value.tensor
        case Matches() | Records():
            return value.plain()[0]
        case Nodes():
            return value.names()[0]
        case BoundPairs(vector):
            return _plain(vector, backend)
        case VectorMap(keys, values):
            return list(
                zip(
                    keys.vectors(keys.entries.ids),
                    [_plain(item, backend) for item in values],
                    strict=True,
                )
            )
        case Ranking():
            return value.together().plain()
        case Members():
            return set(value.keys)
        case Stacked() if value.array.ndim == 1:
            return value.array.tolist()
        case tuple() | Prefix() | Patched() | Stacked():
            return [_plain(item, backend) for item in value]
        case dict() | Versioned():
            return {key: _plain(item, backend) for key, item in value.items()}
        case Condition():
            return str(value)
        case Book():
            return value.listing()
    return value.plain() if hasattr(value, "plain") else value


def show(value: Any) -> str:
    """A plain value as `print` and `sutra run` write it."""
    if isinstance(value, bool):
        value = Fuzzy(1 if value else -1)
    return value if isinstance(value, str) else show_item(value)


def show_item(value: Any) -> str:
    """As it is written inside a list, where a string has quotes."""
    match value:
        case Fuzzy():
            word = "true" if value >= 0.5 else "false" if value <= -0.5 else "neutral"
            return f"{word} ({value + 0.0:+.2f})"
        case _ if type(value) in ARRAYS:
            value = on_host(value)
            start = ", ".join(f"{component:.3f}" for component in value[:3])
            return f"<vector of {len(value)}, length {np.linalg.norm(value):.3f}: {start}, ...>"
        case Match(found, label, score, confidence):
            sure = "" if confidence is None else f", confidence {confidence:.2f}"
            return f"{label if found else 'not found'} (score {score:.2f}{sure})"
        case list() | tuple() if set(map(type, value)) != {str}:
            return f"[{', '.join([show_item(item) for item in value])}]"
        case dict():
            return f"{{{', '.join([f'{show_item(k)}: {show_item(v)}' for k, v in value.items()])}}}"
    return to_json(value)


def _jsonable(value: Any) -> Any:
    match value:
        case Match():
            return value._asdict()
        case _ if type(value) in ARRAYS:
            return value.tolist()
        case set():
            return sorted(value)
        case list() | tuple():
            return [item if isinstance(item, str) else _jsonable(item) for item in value]
        case dict():
            return {key: _jsonable(item) for key, item in value.items()}
    return value


_encode = json.JSONEncoder(ensure_ascii=False).encode


def to_json(value: Any) -> str:
    """A plain value as one line of JSON."""
    if type(value) is list and value and type(value[0]) is type(value[-1]) is str:
        with suppress(TypeError):  # names, the usual result, take a third of the time this way
            return f"[{', '.join(map(encode_basestring, value))}]"
    return _encode(_jsonable(value))
