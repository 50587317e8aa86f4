"""Strings and printing."""

import math
import re
from collections.abc import Sequence
from typing import Any

from sutra.core.types import BOOL, INT, NUMBER, STRING, VOID, T, Type, list_of
from sutra.ir.operations import Param, Topic, copying, scanning
from sutra.prelude.collections import MAX_ITEMS, check_length, contains
from sutra.values.kinds import plain, show
from sutra_runtime.faults import Fault, quote

builtin = Topic("Text")

MAX_STRING = 10_000_000


_NUMBER = re.compile(r"\s*[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?\s*", re.ASCII)
_WIDTH, _DECIMALS = r"(?:.?[<>^])?{}[1-9]?\d{{0,2}}", r"(?:\.\d\d?)?[fe%]"
_FORMATS = {
    STRING: _WIDTH.format("(?!0)"),
    INT: _WIDTH.format(r"\+?0?") + f",?(?:d|{_DECIMALS})?",
    NUMBER: _WIDTH.format(r"\+?0?") + f",?(?:{_DECIMALS})?",
}


def check_size(characters: int) -> None:
    if characters > MAX_STRING:
        raise Fault("too-large", f"a string may have at most {MAX_STRING:,} characters")


def text_of(value: str | bool | float) -> str:
    """As in a template's hole: numbers have at most six decimals, and no trailing zeros."""
    if isinstance(value, float):
        return f"{value:z.6f}".rstrip("0").removesuffix(".")
    return str(value).lower() if isinstance(value, bool) else str(value)


def check_format(format: str, type: Type) -> None:
    if not re.fullmatch(_FORMATS.get(type, "(?!)"), format):
        help = "a format is like `.2f`, `,`, `.1%`, `.3e`, `03d` for an `int`, or `>10` for a width"
        raise Fault("bad-format", f"`{type}` cannot have the format {quote(format)}", help)


@copying
def formatted(value: str | float, spec: str) -> str:
    """As in Python, except that no zero is negative."""
    text = format(value, spec)
    return (
        format(type(value)(0), spec)
        if isinstance(value, float) and text == format(-0.0, spec)
        else text
    )


@builtin("join", {"parts": list_of(STRING), "separator": Param(STRING, "")}, STRING)
@scanning
def join(parts: Sequence[str], separator: str) -> str:
    """The parts in one string, with the separator between them."""
    check_size(sum(map(len, parts)) + len(separator) * (len(parts) - 1))
    return separator.join(parts)


@builtin("+", {"a": STRING, "b": STRING}, STRING)
@builtin("+", {"a": STRING, "b": INT}, STRING)
@builtin("+", {"a": STRING, "b": NUMBER}, STRING)
@copying
def concatenate(*parts: str | float) -> str:
    """Join strings. A number is written as in a template."""
    return join([text_of(part) for part in parts], "")


@builtin("split", {"text": STRING, "separator": Param(STRING, None)}, list_of(STRING))
@scanning
def split(text: str, separator: str | None) -> tuple[str, ...]:
    """The parts between separators: words if there is none, and characters if it is empty."""
    parts = text if separator == "" else text.split(separator, MAX_ITEMS)
    check_length(len(parts))
    return tuple(parts)


@builtin("replace", {"text": STRING, "old": STRING, "new": STRING}, STRING)
@copying
def replace(text: str, old: str, new: str) -> str:
    """The text with every `old` changed to `new`. An empty `old` changes nothing."""
    check_size(len(text) + (text.count(old) * (len(new) - len(old)) if old else 0))
    return text.replace(old, new) if old else text


builtin("lower", {"text": STRING}, STRING, "In lower case.")(scanning(str.lower))
builtin("upper", {"text": STRING}, STRING, "In upper case.")(scanning(str.upper))
builtin("trim", {"text": STRING}, STRING, "Without the white space at its ends.", may_fail=False)(
    str.strip
)
_PART = {"text": STRING, "part": STRING}
builtin("contains", _PART, BOOL, "Whether `part` is in the text.")(contains)
builtin("starts_with", _PART, BOOL, "Whether the text starts with `part`.")(str.startswith)
builtin("ends_with", _PART, BOOL, "Whether the text ends with `part`.")(str.endswith)


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text)) and math.isfinite(float(text))


@builtin("number", {"text": STRING}, NUMBER)
def number(text: str) -> float:
    """The number that the text spells, such as `-1.5e3`. `??` handles a text that spells none."""
    if not is_number(text):
        raise Fault("bad-value", f"{quote(text)} is not a number", "handle it with `?? fallback`")
    return float(text)


@builtin("print", {"value": T}, VOID, prints=True)
def print_(value: Any) -> str:
    """Write a value and a line end, as `sutra run` writes the result of `main`."""
    return show(plain(value))
