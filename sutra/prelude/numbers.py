"""Arithmetic, comparisons and `Math`."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from sutra.core.types import BOOL, INT, MAX_INT, NUMBER, STRING
from sutra.ir.operations import Topic
from sutra.values import gradients
from sutra_runtime.faults import Fault

builtin = Topic("Numbers")


def in_range(value: Any) -> Any:
    """An `int` has 64 bits, and a `number` is finite."""
    if -MAX_INT <= value <= MAX_INT or (isinstance(value, float) and math.isfinite(value)):
        return value
    raise OverflowError


def _checked(operation: Callable[..., Any], name: str = "") -> Callable[..., Any]:
    def run(*operands: Any) -> Any:
        try:
            return in_range(operation(*operands))
        except ValueError:
            shown = ", ".join(f"{operand:g}" for operand in operands)
            raise Fault("arithmetic", f"{name}({shown}) has no value") from None

    return run


def _remainder(a: Any, b: Any) -> Any:
    rest = abs(a) % abs(b)
    return -rest if a < 0 else rest


def _exactly(operation: Callable[..., Any], bits: int) -> Callable[..., Any]:
    """On arrays. numpy would wrap an `int` round, so those must have no more than so many bits."""

    def run(*arrays: Any) -> Any:
        is_whole = np.asarray(arrays[0]).dtype.kind == "i"
        if is_whole and any(np.abs(array).max() >> bits for array in arrays):
            return None
        return operation(*arrays)

    return run


def _clamp(x: Any, low: Any, high: Any) -> Any:
    if low > high:
        raise ValueError
    return min(max(x, low), high)


for _type in (INT, NUMBER):
    _one, _two = {"x": _type}, {"a": _type, "b": _type}
    builtin(
        "+",
        _two,
        _type,
        "Sum. An `int` has 64 bits; overflow is an error.",
        on_arrays=_exactly(np.add, 62),
    )(_checked(operator.add))
    builtin("-", _two, _type, "Difference, or negation.", on_arrays=_exactly(np.subtract, 62))(
        _checked(operator.sub)
    )
    builtin("*", _two, _type, "Product.", on_arrays=_exactly(np.multiply, 31))(
        _checked(operator.mul)
    )
    builtin(
        "%",
        _two,
        _type,
        "Remainder, with the sign of the left side.",
        on_arrays=np.fmod if _type == INT else None,
    )(_remainder)
    builtin("-", _one, _type, on_arrays=np.negative)(operator.neg)
    builtin("+", _one, _type)(operator.pos)
    builtin("Math.abs", _one, _type, "Absolute value.", on_arrays=np.abs)(abs)
    builtin("Math.min", _two, _type, "The smaller.")(min)
    builtin("Math.max", _two, _type, "The larger.")(max)
    builtin("Math.mod int_mod", _two, _type, "Remainder, with the sign of `b`.")(operator.mod)
    builtin("int_div", _two, INT, "Quotient, rounded down.")(_checked(lambda a, b: int(a // b)))
    builtin("Math.clamp", {**_one, "low": _type, "high": _type}, _type, "`x`, kept within bounds.")(
        _checked(_clamp, "Math.clamp")
    )

builtin("/", {"a": NUMBER, "b": NUMBER}, NUMBER, "Quotient: `7 / 2` is 3.5.", on_arrays=np.divide)(
    _checked(operator.truediv)
)

for _symbol, _compare in {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}.items():
    for _type in (INT, NUMBER, STRING):
        _fast = None if _type == STRING else _compare
        builtin(_symbol, {"a": _type, "b": _type}, BOOL, "Exact comparison.", on_arrays=_fast)(
            _compare
        )

for _name, _whole, _doc in (
    ("floor", math.floor, "Round down."),
    ("ceil", math.ceil, "Round up."),
    ("trunc", math.trunc, "Round towards zero."),
    ("round", round, "Round to the nearest; a half goes to the even one."),
    ("sign", lambda x: (x > 0) - (x < 0), "-1, 0 or 1."),
):
    builtin(f"Math.{_name}", {"x": NUMBER}, INT, _doc)(_checked(_whole))

for _name, _doc in {
    "sqrt": "Square root.",
    "exp": "e to the power `x`.",
    "log": "Natural logarithm.",
    **dict.fromkeys(("sin", "cos", "tan"), "Of an angle in radians."),
    **dict.fromkeys(("sinh", "cosh", "tanh"), "Hyperbolic function."),
}.items():
    builtin(f"Math.{_name}", {"x": NUMBER}, NUMBER, _doc)(
        _checked(gradients.function(getattr(math, _name), _name), f"Math.{_name}")
    )

builtin("Math.pow", {"x": NUMBER, "y": NUMBER}, NUMBER, "`x` to the power `y`.")(
    _checked(gradients.function(math.pow, "pow"), "Math.pow")
)
builtin("Math.PI", {}, NUMBER, "3.14159...")(lambda: math.pi)


def whole(x: float) -> int:
    if not x.is_integer():
        help = "say how to round it, with `Math.round`, `Math.floor`, `Math.ceil` or `Math.trunc`"
        raise Fault("bad-value", f"{x:g} is not a whole number", help)
    return int(in_range(int(x)))
