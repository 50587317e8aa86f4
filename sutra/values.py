"""Run-time values, and the plain Python values and text that users see of them.

| type | one value |
|---|---|
| `int`, `number`, `bool`, `string` | `int`, `float`, `bool`, `str` |
| `fuzzy` | `Fuzzy` |
| `list`, `tuple` | `tuple` |
| `map` | `dict`, or `VectorMap` |
| `vector`, `match`, `nodes` | an array, `Matches` or `Nodes` of one row |
| a record, or its array field | `Records` of one row |

No value is ever changed in place.
"""

import json
from typing import Any, NamedTuple

import numpy as np

from sutra_runtime.memory.codebook import Book, VectorList
from sutra_runtime.memory.graph import Nodes
from sutra_runtime.memory.matches import Match, Matches
from sutra_runtime.records.records import Records


class Fuzzy(float):
    """A truth value from -1 (false) to 1 (true)."""


class VectorMap(NamedTuple):
    keys: VectorList
    values: tuple[Any, ...]


def plain(value: Any) -> Any:
    """What the Python API hands out: nothing in it is shared with the program."""
    match value:
        case np.ndarray():
            return value[0].copy()
        case Matches() | Records():
            return value.plain()[0]
        case Nodes():
            return value.names()[0]
        case VectorMap(keys, values):
            return list(zip(keys.vectors(keys.entries.ids), map(plain, values), strict=True))
        case tuple():
            return [plain(item) for item in value]
        case dict():
            return {key: plain(item) for key, item in value.items()}
        case Book():
            return list(value.labels)
    return value


def show(value: Any) -> str:
    """A plain value as `print` and `sutra run` write it."""
    if isinstance(value, bool):
        value = Fuzzy(1 if value else -1)
    return value if isinstance(value, str) else _nested(value)


def _nested(value: Any) -> str:
    match value:
        case Fuzzy():
            word = "true" if value >= 0.5 else "false" if value <= -0.5 else "neutral"
            return f"{word} ({value + 0.0:+.2f})"
        case np.ndarray():
            start = ", ".join(f"{component:.3f}" for component in value[:3])
            return f"<vector of {len(value)}, length {np.linalg.norm(value):.3f}: {start}, ...>"
        case Match(found, label, score, confidence):
            sure = "" if confidence is None else f", confidence {confidence:.2f}"
            return f"{label if found else 'not found'} (score {score:.2f}{sure})"
        case list() | tuple():
            return f"[{', '.join([_nested(item) for item in value])}]"
        case dict():
            return f"{{{', '.join([f'{_nested(k)}: {_nested(v)}' for k, v in value.items()])}}}"
    return to_json(value)


def _jsonable(value: Any) -> Any:
    match value:
        case Match():
            return value._asdict()
        case np.ndarray():
            return value.tolist()
        case list() | tuple():
            return [item if isinstance(item, str) else _jsonable(item) for item in value]
        case dict():
            return {key: _jsonable(item) for key, item in value.items()}
    return value


_encode = json.JSONEncoder(ensure_ascii=False).encode


def to_json(value: Any) -> str:
    """A plain value as one line of JSON."""
    return _encode(_jsonable(value))
