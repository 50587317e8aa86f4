"""Logic on `bool` and `fuzzy`. The checker makes `&&` and `||` on `bool` short-circuit."""

import operator
from typing import Any

from sutra.core.diagnostics import one_line
from sutra.core.types import BOOL, FUZZY, STRING, VOID
from sutra.ir.operations import Param, Topic
from sutra.values.gradients import Fuzzy, fuzzy
from sutra.values.kinds import plain, show_item
from sutra_runtime.faults import Fault

builtin = Topic("Truth")

_MOST_SHOWN = 2000
_BOOLS = {"a": BOOL, "b": BOOL}
_FUZZIES = {"a": FUZZY, "b": FUZZY}

builtin(
    "!", {"a": BOOL}, BOOL, "Not; also `~` and `not`. On `fuzzy`, `-a`.", on_arrays=operator.invert
)(operator.not_)
builtin("==", _BOOLS, BOOL)(operator.eq)
builtin("!=", _BOOLS, BOOL)(operator.ne)
builtin("xor", _BOOLS, BOOL, "One but not both. On `fuzzy`, `-ab`.")(operator.ne)
builtin("xnor", _BOOLS, BOOL, "Both or neither. On `fuzzy`, `ab`.")(operator.eq)
builtin("nand", _BOOLS, BOOL, "Not both.")(lambda a, b: not (a and b))
builtin("==", _FUZZIES, BOOL)(operator.eq)
builtin("!=", _FUZZIES, BOOL)(operator.ne)
builtin("!", {"a": FUZZY}, FUZZY)(lambda a: fuzzy(-a))
builtin("xor", _FUZZIES, FUZZY)(lambda a, b: fuzzy(-a * b))
builtin("xnor", _FUZZIES, FUZZY)(lambda a, b: fuzzy(a * b))


@builtin("&& &", _FUZZIES, FUZZY)
def both(a: float, b: float) -> Fuzzy:
    """And: `(a + b + ab - a² - b² + a²b²) / 2`. On two `bool`s it short-circuits."""
    return fuzzy((a + b + a * b - a * a - b * b + a * a * b * b) / 2)


@builtin("|| |", _FUZZIES, FUZZY)
def either(a: float, b: float) -> Fuzzy:
    """Or: `(a + b - ab + a² + b² - a²b²) / 2`. On two `bool`s it short-circuits."""
    return fuzzy(-both(-a, -b))


builtin("nand", _FUZZIES, FUZZY)(lambda a, b: fuzzy(-both(a, b)))


@builtin("defuzzy", {"p": FUZZY}, FUZZY)
def defuzzy(p: float) -> Fuzzy:
    """The sign of `p`: false, unknown or true."""
    return fuzzy((p > 0) - (p < 0))


@builtin("assert", {"condition": BOOL, "message": Param(STRING, None)}, VOID)
def assert_(condition: bool, message: str | None) -> None:
    """Stop with an error unless the condition holds. A comparison that fails shows both sides."""
    if not condition:
        raise Fault("assertion", f"assertion failed: {message}" if message else "assertion failed")


def assert_comparison(condition: bool, message: str | None, left: Any, right: Any) -> None:
    try:
        assert_(condition, message)
    except Fault as fault:
        shown = (one_line(show_item(plain(side)))[:_MOST_SHOWN] for side in (left, right))
        fault.help = " left: {}\nright: {}".format(*shown)
        raise


def degree(x: float) -> Fuzzy:
    if not -1 <= x <= 1:
        raise Fault("bad-value", f"a `fuzzy` is from -1 to 1, but this is {x:g}")
    return fuzzy(x)
