"""Turning the columns that a function gives into what callers get."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from sutra.core.types import FUZZY, MATCH, NODES, NUMBER, SCALARS, VECTOR, Type, list_of
from sutra.evaluate import columns
from sutra.evaluate.columns import Column
from sutra.values.kinds import plain
from sutra_runtime.core.backend import ARRAYS, Backend, concatenate, take
from sutra_runtime.memory.matches import Ranking


def guesses(column: Column, count: int) -> Sequence[Any]:
    return [match.guesses()[0] for match in columns.each(column, count)]


def export(column: Column, type: Type, count: int, args: list[Column], backend: Backend) -> Any:
    """Plain values for a whole column, at array speed where the type allows."""
    if type == VECTOR:
        # Only one row can be the program's own. A tensor that was passed in goes back as it is.
        is_given = any(column is arg for arg in args)
        is_own = count > 1 and (backend.is_torch or column.flags.writeable)
        if len(column) == count and (backend.is_torch if is_given else is_own):
            return column
        return take(backend.array(column), np.arange(count) % len(column), 0)
    if type.is_stacked and not isinstance(column, list) and len(column) == count:
        return column.names() if type == NODES else column.plain()
    values = columns.each(column, count)
    if type in SCALARS and not backend.is_torch:
        return list(values)
    if (
        type == list_of(MATCH)
        and isinstance(column, list)
        and all(isinstance(c, Ranking) for c in column)
    ):
        homes = {home: home.matches().plain() for home in {ranking.home for ranking in column}}
        return [homes[ranking.home][ranking.start : ranking.stop] for ranking in column]
    if type.name == "list" and type.args[0] in SCALARS and not backend.is_torch:
        return list(map(list, values))
    return [plain(value, backend) for value in values]


def joined(parts: list[Any], returns: Type, backend: Backend) -> Any:
    """Several batches' values: an array of vectors, a tensor of traced numbers, or a list."""
    if returns == VECTOR:
        stacks = [concatenate([row[None] for row in p]) if type(p) is list else p for p in parts]
        return stacks[0] if len(stacks) == 1 else concatenate(stacks)
    values = list(chain.from_iterable(parts))
    if backend.is_torch and returns in (NUMBER, FUZZY) and ARRAYS & set(map(type, values)):
        return concatenate([x[None] if type(x) in ARRAYS else np.array([x], "f4") for x in values])
    return values
