"""Running a builtin over columns, and finding out which rows it fails for."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from sutra.core.types import BOOL, INT, NUMBER, VARIABLES, VECTOR, list_of
from sutra.evaluate.columns import Column, Part, each, gather, kin, merge, take, varies
from sutra.ir.operations import Builtin, Param
from sutra.values.environment import Environment
from sutra.values.scalars import LONG, Scalars
from sutra_runtime.core import footprint
from sutra_runtime.core.arrays import Indices
from sutra_runtime.core.backend import Backend, library, on_host
from sutra_runtime.faults import Fault, SetupFault
from sutra_runtime.memory.codebook import Entries

Lifted = Callable[[list[Column], int], Column]
"""(argument columns, number of rows) -> result column"""

ROW_FAULTS = (Fault, ArithmeticError, MemoryError)
_ROWS_A_CHECK = 16
_DTYPES = {INT: np.int64, NUMBER: np.float64, BOOL: np.bool_}
_BY_VALUE = (str, int, float, bool, Entries)


def lift(builtin: Builtin, arity: int, env: Environment) -> Lifted:
    run = partial(builtin.run, env) if builtin.needs_env else builtin.run
    params = list(builtin.params.values())
    params += params[-1:] * (arity - len(params))
    if env.backend.is_torch:
        run = _on_backend(run, builtin, params, env.backend)
    if builtin.batched:
        return _batched(run, params)

    def row_by_row(args: list[Column], count: int) -> Column:
        if count == 1 or not any(map(varies, args)):
            return run(*args)
        results: list[Any] = []
        rows = map(run, *[each(arg, count) for arg in args], strict=True)
        while len(results) < count:  # one row's result may be large
            footprint.check()
            results += islice(rows, _ROWS_A_CHECK)
        return gather(results)

    if builtin.on_arrays and not env.backend.is_torch:
        return _on_arrays(builtin.on_arrays, params, row_by_row)
    return row_by_row


def _on_arrays(run: Callable[..., Any], params: list[Param], otherwise: Lifted) -> Lifted:
    kinds = [_DTYPES.get(param.type) for param in params]

    def lifted(args: list[Column], count: int) -> Column:
        if count < LONG or not any(map(varies, args)):
            return otherwise(args, count)
        arrays = []
        for arg, kind in zip(args, kinds, strict=True):
            if kind is None and varies(arg):
                return otherwise(args, count)
            arrays.append(
                np.array(arg, kind)
                if type(arg) is list
                else arg.array
                if type(arg) is Scalars
                else arg
            )
        if (result := run(*arrays)) is None:
            return otherwise(args, count)
        if type(result) is np.ndarray and result.ndim == 1:
            return Scalars(result)
        return gather(result) if type(result) is list else result

    return lifted


def _on_backend(
    run: Callable[..., Any], builtin: Builtin, params: list[Param], backend: Backend
) -> Callable[..., Any]:
    """Give a builtin the kind of array that it works on, and make its result the backend's."""
    taken = [
        (i, p.type == VECTOR) for i, p in enumerate(params) if p.type in (VECTOR, list_of(VECTOR))
    ]
    listed = {i for i, param in enumerate(params) if param.each}

    def moved(args: tuple[Any, ...], move: Callable[[Any], Any]) -> list[Any]:
        new = list(args)
        for i, is_single in taken:
            if i in listed:
                new[i] = [tuple(map(move, items)) for items in args[i]]
            else:
                new[i] = move(args[i]) if is_single else tuple(map(move, args[i]))
        return new

    def carried(*args: Any) -> Any:
        result = run(*moved(args, backend.array if builtin.native else on_host))
        if builtin.native and taken and not builtin.searches and not _is_finite(result):
            run(*moved(args, on_host))  # numpy raises where torch only gives infinity
        return backend.array(result) if builtin.returns == VECTOR else result

    return carried


def _is_finite(result: Any) -> bool:
    if isinstance(result, list | float):
        return bool(np.isfinite(result).all())
    return bool(library(result).isfinite(result).all())


def _batched(run: Callable[..., Any], params: list[Param]) -> Lifted:
    listed = [i for i, param in enumerate(params) if param.each]
    stacked = [param.type.is_stacked for param in params]
    shared = [i for i, param in enumerate(params) if not param.each]

    scalars = [i for i, param in enumerate(params) if param.type in (*_DTYPES, *VARIABLES)]

    def grouped(args: list[Column], count: int) -> Column:
        if count > 1 and any(type(args[i]) is Scalars for i in scalars):
            args = [arg.values if type(arg) is Scalars else arg for arg in args]
        if count == 1 or not (uneven := [i for i in shared if type(args[i]) is list]):
            if listed:
                args = args.copy()
                for i in listed:
                    args[i] = args[i] if type(args[i]) is list else [args[i]]
            result = run(*args)
            return result[0] if type(result) is list and len(result) == 1 else result
        keys = [[*map(kin, args[i])] if stacked[i] else _identities(args[i]) for i in uneven]
        groups: dict[object, list[int]] = defaultdict(list)
        for row, key in enumerate(keys[0] if len(keys) == 1 else zip(*keys, strict=True)):
            groups[key].append(row)
        parts = []
        for rows in groups.values():
            positions = np.array(rows)
            group = [
                arg[rows[0]] if i in uneven and not stacked[i] else take(arg, positions)
                for i, arg in enumerate(args)
            ]
            parts.append((positions, grouped(group, 1)))
        return merge(parts, count)

    return grouped


def _identities(values: list[Any]) -> list[Any]:
    return values if type(values[0]) in _BY_VALUE else [id(value) for value in values]


def as_fault(error: Exception) -> Fault:
    if isinstance(error, Fault):
        return error
    if isinstance(error, MemoryError):
        return Fault("too-large", "there is not enough memory for this")
    if isinstance(error, ZeroDivisionError) or "divide" in str(error):
        return Fault("arithmetic", "division by zero")
    return Fault("arithmetic", "the result is too large")


def isolate(
    lifted: Lifted, args: list[Column], positions: Indices, error: Exception
) -> tuple[list[Part], list[tuple[Indices, Fault]]]:
    """After `lifted` raised `error` for these rows, halve them until each fault has its own rows.

    So a builtin only has to raise for some bad row, and a batch fails as single calls would.
    """
    if isinstance(error, SetupFault):  # no row is to blame
        raise error
    if not any(map(varies, args)):
        return [], [(positions, as_fault(error))]
    parts: list[Part] = []
    faults: list[tuple[Indices, Fault]] = []
    for half in np.array_split(np.arange(len(positions)), 2):
        some = [take(arg, half) for arg in args]
        try:
            parts.append((positions[half], lifted(some, len(half))))
        except ROW_FAULTS as again:
            good, bad = isolate(lifted, some, positions[half], again)
            parts += good
            faults += bad
    return parts, faults
