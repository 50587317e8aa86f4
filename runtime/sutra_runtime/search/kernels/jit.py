"""Declaring a kernel: its arrays' types, and how it is compiled."""

from collections.abc import Callable
from typing import Any

from numba import njit, types

_FAST = {"reassoc", "contract", "nsz"}


def reads(dtype: Any, axes: int) -> Any:
    return types.Array(dtype, axes, "C", readonly=True)


def writes(dtype: Any, axes: int) -> Any:
    return types.Array(dtype, axes, "C")


ROWS, IDS = reads(types.float32, 2), reads(types.intp, 2)
VALUES = reads(types.float32, 1)
NEW_ROWS, NEW_VALUES = writes(types.float32, 2), writes(types.float32, 1)


def kernel(*parameters: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def compile(function: Callable[..., Any]) -> Any:
        options = {"nogil": True, "fastmath": _FAST, "error_model": "numpy"}
        try:
            return njit([parameters], cache=True, **options)(function)
        except RuntimeError, OSError:  # there is nowhere to keep the machine code
            return njit([parameters], **options)(function)

    return compile


helper: Callable[[Callable[..., Any]], Any] = njit(fastmath=_FAST, forceinline=True)
