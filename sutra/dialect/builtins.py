"""The older dialect's builtins. Importing this declares them, beside the prelude's."""

from collections.abc import Sequence

import numpy as np

from sutra.core.types import INT, MATCH, NUMBER, STRING, VECTOR, list_of
from sutra.dialect.dicts import builtin
from sutra.ir.operations import PRELUDE
from sutra.prelude import algebra
from sutra.prelude.memory import AT_LEAST
from sutra.prelude.text import concatenate, text_of
from sutra.values.environment import Environment
from sutra_runtime.algebra.binding import SCHEMES, key_for
from sutra_runtime.core.arrays import Floats
from sutra_runtime.faults import Fault
from sutra_runtime.memory import snap
from sutra_runtime.memory.codebook import Entries
from sutra_runtime.memory.matches import Matches
from sutra_runtime.search.collection import Collection
from sutra_runtime.search.planner import search
from sutra_runtime.search.query import Query, directions

_SIGN_FLIP = SCHEMES["sign-flip"]

PRELUDE["basis_vector"] = [
    PRELUDE["embed"][0]._replace(name="basis_vector", topic="The older dialect", doc="`embed`.")
]


@builtin("permute", {"v": VECTOR, "key": VECTOR}, VECTOR, batched=True, native=True)
def flip(v: Floats, key: Floats) -> Floats:
    """Flip signs by the key's mask, whatever the scheme. It is its own inverse."""
    return _SIGN_FLIP.bind(key_for(_SIGN_FLIP, key), v)


@builtin("identity_permutation", {}, VECTOR, native=True)
def identity(env: Environment) -> Floats:
    """The key that flips nothing."""
    return algebra.zero_vector(env) + 1


@builtin("compose", {"a": VECTOR, "b": VECTOR}, VECTOR, batched=True, native=True)
def compose(a: Floats, b: Floats) -> Floats:
    """The key that flips as `a` and then `b` do."""
    return flip(key_for(_SIGN_FLIP, a), b)


@builtin("snap", {"v": VECTOR, "at_least": AT_LEAST}, MATCH, batched=True, searches=True)
def snap_to_literals(env: Environment, v: Floats, at_least: float | None) -> Matches:
    """Snap to the texts that the program embeds as literals."""
    return snap.snap(v, literals(env), at_least)


def literals(env: Environment) -> Entries:
    if not env.literal_texts:
        help = "say where to search, as in `snap(v, Words)`"
        raise Fault("empty", "the program embeds no literal text to snap to", help)
    return env.literals


@builtin("argmax_cosine", {"v": VECTOR, "candidates": list_of(VECTOR)}, VECTOR, batched=True)
def argmax_cosine(v: Floats, candidates: Sequence[Floats]) -> Floats:
    """The candidate with the highest cosine, without judging it. The first wins a tie."""
    if not candidates:
        raise Fault("empty", "there are no candidates to pick from")
    rows = np.concatenate(candidates)
    if (pointing := rows.any(axis=1)).any():
        rows = rows[pointing]
    best = search(Collection.of(rows), Query(directions(v, "the query"), 1))
    return rows.take(best.entries[:, 0], axis=0)


for _name, _params, _returns, _doc, _run in (
    ("make_string", {"s": STRING}, STRING, "The same string.", lambda s: s),
    ("int_to_string", {"n": NUMBER}, STRING, "The number, as in a template.", text_of),
    ("string_concat", {"s": STRING, "t": STRING}, STRING, "`s + t`.", concatenate),
    ("string_length", {"s": STRING}, INT, "`length(s)`.", len),
    (
        "string_char_at",
        {"s": STRING, "i": INT},
        INT,
        "The code point at a position, or 0 outside the string.",
        lambda s, i: ord(s[i]) if 0 <= i < len(s) else 0,
    ),
):
    _method = f" .{_name}()" if _name.startswith("string_") else ""
    builtin(f"{_name} String.{_name}{_method}", _params, _returns, _doc)(_run)
