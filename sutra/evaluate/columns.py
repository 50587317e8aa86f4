"""Columns: what an expression gives for all the rows of a batch.

A column is one of:

- a single value (see `sutra.values`), which every row shares;
- a stack: an array, `Matches`, `Nodes` or `Records` with a row for each;
- `Scalars`, an array of many numbers or truth values;
- a Python `list` with a single value for each row.

Vectors are always stacked. The others are stacked if they have the same `kin`.
"""

from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any

import numpy as np

from sutra.values.scalars import LONG, Scalars
from sutra_runtime.core import backend, footprint
from sutra_runtime.core.arrays import Indices
from sutra_runtime.core.backend import ARRAYS
from sutra_runtime.memory.graph import Nodes
from sutra_runtime.memory.matches import Matches
from sutra_runtime.records.records import Records

Column = Any
Part = tuple[Indices, Column]
"""Some rows' positions, and their column."""

STACKS = frozenset({Matches, Nodes, Records})


def varies(column: Column) -> bool:
    kind = type(column)
    return (
        kind is list or kind is Scalars or ((kind in ARRAYS or kind in STACKS) and len(column) > 1)
    )


def each(column: Column, count: int) -> Iterable[Any]:
    """The single value of each row."""
    if not varies(column):
        return repeat(column, count)
    if type(column) in ARRAYS:
        return list(column[:, None])
    if type(column) is Scalars:
        return column.values
    values: Iterable[Any] = column if type(column) is list else column.split()
    return values


def gather(values: list[Any]) -> Column:
    """The column of these single values."""
    if len(values) == 1 or (_is_shared(first := values[0]) and all(v is first for v in values)):
        return values[0]
    return _stack(values) if _stackable(values) else values


def _is_shared(value: Any) -> bool:
    return type(value) is Nodes and value.is_shared


def kin(value: Any) -> Any:
    """What single values of a stacked type must have in common to be handled together."""
    return value if _is_shared(value) else value.home


def _stackable(columns: Sequence[Column]) -> bool:
    first = columns[0]
    if type(first) in ARRAYS:
        return True
    return type(first) in STACKS and all(
        type(c) is not list and kin(c) is first.home for c in columns
    )


def _stack(columns: Sequence[Column]) -> Column:
    if type(columns[0]) is Nodes:
        footprint.check(16 * sum([len(nodes.ids) for nodes in columns[1:]]))
    return backend.concatenate(columns) if type(columns[0]) in ARRAYS else columns[0].join(columns)


def _take_stacked(stack: Column, positions: Indices) -> Column:
    return backend.take(stack, positions, 0) if type(stack) in ARRAYS else stack.take(positions)


def take(column: Column, positions: Indices) -> Column:
    """The column of the rows at these positions, of which there is at least one."""
    if not varies(column):
        return column
    if type(column) is list:
        return gather([column[i] for i in positions.tolist()])
    if type(column) is Scalars:
        array = column.array[positions]
        return Scalars(array) if len(array) >= LONG else gather(array.tolist())
    return _take_stacked(column, positions)


def concatenate(columns: Sequence[Column], counts: Sequence[int]) -> Column:
    first = columns[0]
    if len(columns) == 1 or (not varies(first) and all(column is first for column in columns)):
        return first
    pairs = zip(columns, counts, strict=True)
    if _stackable(columns):
        return _stack(
            [c if len(c) == n else _take_stacked(c, np.zeros(n, np.intp)) for c, n in pairs]
        )
    kinds = set(map(type, columns))
    if Scalars in kinds and kinds <= {Scalars, list, bool, int, float}:
        arrays = [np.broadcast_to(getattr(c, "array", c), n) for c, n in pairs]
        return Scalars(np.concatenate(arrays))
    return [value for column, count in pairs for value in each(column, count)]


def merge(parts: Sequence[Part], count: int) -> Column:
    """Put parts back in the order of their positions. A row in no part borrows another's value."""
    joined = concatenate(
        [column for _, column in parts], [len(positions) for positions, _ in parts]
    )
    if not varies(joined):
        return joined
    positions = np.concatenate([positions for positions, _ in parts])
    order = np.zeros(count, np.intp)
    order[positions] = np.arange(len(positions))
    return take(joined, order)
