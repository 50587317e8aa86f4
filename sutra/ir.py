"""The intermediate representation: checked, with names, overloads and conversions all resolved.

Variables are numbered slots. Every operator and builtin is an `Apply`, and every loop a `While`.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple, assert_never

from sutra.prelude.builtin import Builtin
from sutra.source import Span
from sutra.types import Type


class Const(NamedTuple):
    value: Any


class Load(NamedTuple):
    slot: int


class Store(NamedTuple):
    """Gives the value that it stores."""

    slot: int
    value: Expr


class LoadGlobal(NamedTuple):
    name: str
    span: Span


class StoreGlobal(NamedTuple):
    name: str
    value: Expr


class Apply(NamedTuple):
    builtin: Builtin
    args: tuple[Expr, ...]
    span: Span


class Call(NamedTuple):
    function: str
    args: tuple[Expr, ...]
    span: Span


class Choose(NamedTuple):
    """Each row evaluates only the side that its condition picks."""

    condition: Expr
    then: Expr
    otherwise: Expr


class Sequence(NamedTuple):
    """Evaluates each in turn, and gives the last."""

    steps: tuple[Expr, ...]


class Print(NamedTuple):
    text: Expr


Expr = Const | Load | Store | LoadGlobal | StoreGlobal | Apply | Call | Choose | Sequence | Print


class If(NamedTuple):
    condition: Expr
    then: Block
    otherwise: Block


class While(NamedTuple):
    condition: Expr
    body: Block
    span: Span


class Return(NamedTuple):
    value: Expr


Statement = Expr | If | While | Return
Block = tuple[Statement, ...]


class Function(NamedTuple):
    """Its parameters are its first slots."""

    name: str
    parameters: dict[str, Type]
    returns: Type
    slots: int
    body: Block


def walk(*roots: Statement) -> Iterator[Statement]:
    """Every node, each before its parts."""
    pending = list(reversed(roots))
    while pending:
        yield (node := pending.pop())
        match node:
            case Const() | Load() | LoadGlobal():
                pass
            case Store(_, value) | StoreGlobal(_, value) | Print(value) | Return(value):
                pending.append(value)
            case Apply(_, parts) | Call(_, parts) | Sequence(parts):
                pending += reversed(parts)
            case Choose(condition, then, otherwise):
                pending += otherwise, then, condition
            case If(condition, yes, no):
                pending += reversed((condition, *yes, *no))
            case While(condition, body):
                pending += reversed((condition, *body))
            case _:
                assert_never(node)
