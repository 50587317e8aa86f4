"""Regular expressions, on RE2, whose time for one match grows only with the text."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Any

from sutra.core.types import BOOL, STRING, Type, list_of
from sutra.ir.operations import Param, Topic, costing
from sutra.prelude.collections import MAX_ITEMS, check_length
from sutra.prelude.text import check_size
from sutra_runtime.faults import Fault, quote

builtin = Topic("Regular expressions")


def _steps(_: Any, text: str, *__: str) -> int:
    return len(text) >> 10


@lru_cache(maxsize=256)
def _compiled(pattern: str) -> Any:
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        reason = error.args[0].decode(errors="replace")
        help = "the syntax is RE2's, which has no look-around and no back-references"
        raise Fault("bad-pattern", f"{quote(pattern)} is no pattern: {reason}", help) from None


PATTERN = Param(STRING, vet=_compiled)
_SEARCH: dict[str, Type | Param] = {"text": STRING, "pattern": PATTERN}


@lru_cache(maxsize=256)
def _for_any_script(pattern: str) -> Any:
    """RE2's `\\w`, `\\b`, `\\s` and `\\d` know only ASCII. This is None if there are none."""
    import regex

    def same(found: Any) -> str:
        if found[1] is not None:
            return str(regex.escape(found[1]))
        if found[2]:
            return f"\\U{int(found[2], 16):08x}"
        return r"\Z" if found[0] == "$" and not regex.search(r"\(\?\w*m", pattern) else found[0]

    parts = regex.compile(r"\\Q(.*?)(?:\\E|\Z)|\\x\{(\w+)\}|\\.|\$(?![^][]*\])", regex.DOTALL)
    if not any(
        found[0].lower() in (r"\w", r"\b", r"\s", r"\d") for found in parts.finditer(pattern)
    ):
        return None
    try:
        return regex.compile(parts.sub(same, pattern))
    except regex.error as error:
        title = f"{quote(pattern)} cannot be used on text beyond ASCII: {error}"
        raise Fault("bad-pattern", title) from None


def _found(text: str, pattern: str) -> Iterator[Any]:
    compiled, last = _compiled(pattern), None
    if text.isascii() or not (wider := _for_any_script(pattern)):
        all = compiled.finditer(text)
    else:  # this engine backtracks, so it gets a time limit that grows with the text
        all = wider.finditer(text, timeout=1 + len(text) / 200_000)
    try:
        for found in islice(all, MAX_ITEMS + 2):
            if found.span() != last:  # RE2 gives an empty match twice
                yield found
            last = found.span()
    except TimeoutError:
        help = "avoid a repetition inside a repetition"
        raise Fault("bad-pattern", f"{quote(pattern)} takes too long on this text", help) from None


@builtin("matches", _SEARCH, BOOL)
@costing(_steps)
def matches(text: str, pattern: str) -> bool:
    """Whether the pattern occurs in the text. Use `^` and `$` to ask about all of it."""
    if text.isascii():
        return _compiled(pattern).search(text) is not None
    return next(_found(text, pattern), None) is not None


@builtin("find_all", _SEARCH, list_of(STRING))
@costing(_steps)
def find_all(text: str, pattern: str) -> tuple[str, ...]:
    """Each match, or its first group if the pattern has groups."""
    group = min(_compiled(pattern).groups, 1)
    parts = tuple([found.group(group) or "" for found in _found(text, pattern)])
    check_length(len(parts))
    return parts


@builtin("replace_all", {**_SEARCH, "with": STRING}, STRING)
@costing(_steps)
def replace_all(text: str, pattern: str, template: str) -> str:
    """Replace each match. In `with`, `$1` to `$9` stand for groups, and `$$` for `$`."""
    pieces = _compiled(r"\$([0-9$])").split(template)
    groups = _compiled(pattern).groups
    if beyond := [piece for piece in pieces[1::2] if piece != "$" and int(piece) > groups]:
        raise Fault("bad-pattern", f"{quote(pattern)} has no group {beyond[0]}")
    parts, end, size = [], 0, 0
    for count, found in enumerate(_found(text, pattern), 1):
        new = [
            (found.group(int(piece)) or "") if i % 2 and piece != "$" else piece
            for i, piece in enumerate(pieces)
        ]
        parts += [text[end : found.start()], *new]
        end, size = found.end(), size + sum(map(len, new))
        check_length(count)
        check_size(size)
    return "".join([*parts, text[end:]])
