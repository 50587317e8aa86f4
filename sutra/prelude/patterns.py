"""Regular expressions, on RE2, whose time for one match grows only with the text."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Any

from sutra.prelude.builtin import Param, Topic
from sutra.prelude.collections import MAX_ITEMS, check_length
from sutra.prelude.text import check_size
from sutra.types import BOOL, STRING, Type, list_of
from sutra_runtime.faults import Fault, quote

builtin = Topic("Regular expressions")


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


def _found(text: str, pattern: str) -> Iterator[Any]:
    return islice(_compiled(pattern).finditer(text), MAX_ITEMS + 1)


@builtin("matches", _SEARCH, BOOL)
def matches(text: str, pattern: str) -> bool:
    """Whether the pattern occurs in the text. Use `^` and `$` to ask about all of it."""
    return _compiled(pattern).search(text) is not None


@builtin("find_all", _SEARCH, list_of(STRING))
def find_all(text: str, pattern: str) -> tuple[str, ...]:
    """Each match, or its first group if the pattern has groups."""
    group = min(_compiled(pattern).groups, 1)
    parts = tuple([found.group(group) or "" for found in _found(text, pattern)])
    check_length(len(parts))
    return parts


@builtin("replace_all", {**_SEARCH, "with": STRING}, STRING)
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
