"""Constructs of the older `.su` dialect that Sutra does not have, and what to write instead."""

import re
from typing import NamedTuple

from sutra.core.diagnostics import Diagnostic
from sutra.core.source import Source, Span
from sutra.syntax.scan import code_of


class _Construct(NamedTuple):
    what: str
    instead: str
    pattern: str = ""  # how it looks in a program that does not parse
    names: str = ""  # the unknown names and types that stand for it in one that does


_CONSTRUCTS = (
    _Construct(
        "classes",
        "use `struct Box { int side; }`, and functions that take one",
        r"\bclass\s+\w+|\bnew\s+\w+(?=\s*\()|\b(?:intrinsic|method)\s+\w+\s+\w+|\boperator\s*[-+*/=<>]",
    ),
    _Construct(
        "named loops",
        "write the loop in place, as in `loop (size < 50) { size *= 3; }`, or in a function",
        r"\b(?:while_loop|do_while|iterative_loop|foreach_loop)\b|\bloop\s+[\w.]+(?=\s*\()",
    ),
    _Construct(
        "`slot` variables",
        "leave `slot` out, as in `int total = 0;`",
        r"\bslot\s+\w+(?:<[\w, <>]*>)?\s+\w+\s*[=;]",
    ),
    _Construct(
        "functions as values",
        "call the function by its name, and choose between functions with `if`",
        r"=>|\bfunction\.\w+",
        "function",
    ),
    _Construct(
        "`array_` functions",
        "write `xs + ys`, `length(xs)`, `xs[i]`, or `[f(x) foreach (var x in xs) if (c)]`",
        names="array_concat array_map array_filter array_length array_get",
    ),
    _Construct("numbers held in vectors", "use a `number`", names="make_real"),
    _Construct("complex numbers", "use a `tuple<number, number>`", r"\b[0-9][0-9.]*i\b", "complex"),
    _Construct("`char` values", 'use a string of one character, as in "z"', r"'\\?.'", "char"),
    _Construct("`wait`", "declare the variable without a value, as in `int n;`", names="wait"),
    _Construct(
        "matrices or tensors",
        "use `rotate(role, v)` and `dot(a, b)`, or use numpy through the Python API",
        names="Tensor matrix RotationFor",
    ),
    _Construct("`BigInt`", "use `int`, which has 64 bits, or `number`", names="BigInt"),
    _Construct(
        "`async` or `await`",
        "call the function plainly; `--each` runs many calls together",
        r"\b(?:async|await)\s+\w+",
        "await",
    ),
    _Construct(
        "`try` or `catch`", "handle what is not found with `??`, or test `.found`", r"\btry\s*\{"
    ),
    _Construct(
        "`recur` or `recurring`",
        "keep the state in a variable outside a `loop`",
        r"\brecurring\s+\w+",
        "recur recurring",
    ),
    _Construct(
        "generic functions",
        "write one function for each type, as in `function int first(list<int> xs)`",
        r"\bfunction\s+\w+(?:<[\w, <>]*>)?\s+\w+\s*<",
    ),
)

CODE = "not-in-sutra"


def _diagnostic(construct: _Construct, span: Span) -> Diagnostic:
    return Diagnostic(CODE, f"Sutra has no {construct.what}", span, help=construct.instead)


def in_source(source: Source) -> list[Diagnostic]:
    """One diagnostic for each such construct in a program that does not parse."""
    if source.name.endswith(".toml"):
        help = 'run the `.su` file itself, and name its model there with `substrate "name";`'
        return [_diagnostic(_Construct("project manifests", help), Span(source, 0, 1))]
    code = code_of(source.text)
    found = ((c, re.search(c.pattern, code)) for c in _CONSTRUCTS if c.pattern)
    return [
        _diagnostic(construct, Span(source, *place.span())) for construct, place in found if place
    ]


def by_name(name: str, span: Span) -> Diagnostic | None:
    """The diagnostic for an unknown name, if it belongs to such a construct."""
    return next((_diagnostic(c, span) for c in _CONSTRUCTS if name in c.names.split()), None)
