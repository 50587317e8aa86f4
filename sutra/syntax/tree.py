"""The syntax tree."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from sutra.core.source import Span


class Name(NamedTuple):
    span: Span
    text: str


class Literal(NamedTuple):
    span: Span
    value: bool | int | float | str | None  # None is `unknown`


class Template(NamedTuple):
    span: Span
    parts: tuple[Expr, ...]


class ListLiteral(NamedTuple):
    span: Span
    items: tuple[Expr, ...]


class MapLiteral(NamedTuple):
    span: Span
    keys: tuple[Expr, ...]
    values: tuple[Expr, ...]


class Unary(NamedTuple):
    span: Span
    operator: str
    operand: Expr


class Binary(NamedTuple):
    span: Span
    operator: str
    left: Expr
    right: Expr


class Comparison(NamedTuple):
    span: Span
    operators: tuple[str, ...]
    operands: tuple[Expr, ...]


class Cast(NamedTuple):
    span: Span
    type: TypeName
    operand: Expr


class Member(NamedTuple):
    span: Span
    owner: Expr
    name: Name


class Index(NamedTuple):
    span: Span
    owner: Expr
    key: Expr


class Argument(NamedTuple):
    name: Name | None
    value: Expr


class Call(NamedTuple):
    span: Span
    callee: Expr
    arguments: tuple[Argument, ...]


class Assign(NamedTuple):
    """`target = value`, or with an operator, `target += value`."""

    span: Span
    target: Expr
    operator: str | None
    value: Expr


class Step(NamedTuple):
    """`target++` or `target--`."""

    span: Span
    target: Expr
    operator: str


Expr = (
    Name
    | Literal
    | Template
    | ListLiteral
    | MapLiteral
    | Unary
    | Binary
    | Comparison
    | Cast
    | Member
    | Index
    | Call
    | Assign
    | Step
)


class TypeName(NamedTuple):
    span: Span
    name: str
    args: tuple[TypeName, ...] = ()


class Variable(NamedTuple):
    span: Span
    name: Name
    type: TypeName | None
    value: Expr | None
    constant: bool = False
    copies: Literal | None = None  # var[3]


class Block(NamedTuple):
    span: Span
    body: tuple[Statement, ...]


class If(NamedTuple):
    span: Span
    condition: Expr
    then: Statement
    otherwise: Statement | None


class Loop(NamedTuple):
    span: Span
    control: Expr
    counter: Name | None
    body: Block


class Foreach(NamedTuple):
    span: Span
    type: TypeName | None
    name: Name
    items: Expr
    body: Block


class Return(NamedTuple):
    span: Span
    value: Expr | None


class Evaluate(NamedTuple):
    span: Span
    effect: Expr


class Roles(NamedTuple):
    span: Span
    names: tuple[Name, ...]


class Memory(NamedTuple):
    """A codebook, graph, table or probe: from a place, from a list, or starting empty."""

    span: Span
    kind: str
    name: Name
    origin: Literal | ListLiteral
    options: tuple[Argument, ...] = ()
    row_type: Name | None = None  # a table's
    writable: bool = False


class Rows(NamedTuple):
    span: Span
    name: Name
    origins: tuple[Literal, ...]


class Field(NamedTuple):
    filler: Name
    bound: Literal | None
    name: Name


class Record(NamedTuple):
    span: Span
    name: Name
    fields: tuple[Field, ...]


class Setting(NamedTuple):
    span: Span
    name: str
    value: Name


class Parameter(NamedTuple):
    type: TypeName
    name: Name


class Function(NamedTuple):
    span: Span
    returns: TypeName
    name: Name
    parameters: tuple[Parameter, ...]
    body: Block


Declaration = Roles | Memory | Rows | Record | Setting | Function
Statement = Variable | Block | If | Loop | Foreach | Return | Evaluate | Declaration


def walk(root: object) -> Iterator[object]:
    """Every node at or under `root`."""
    pending = [root]
    while pending:
        yield (node := pending.pop())
        pending += reversed(node) if isinstance(node, tuple) else ()
