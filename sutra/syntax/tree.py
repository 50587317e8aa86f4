"""The syntax tree."""

from collections.abc import Iterator
from typing import Any, NamedTuple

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


class Formatted(NamedTuple):
    """A template's hole with a format, as in `{price:.2f}`."""

    span: Span
    value: Expr
    format: Name


class ListLiteral(NamedTuple):
    span: Span
    items: tuple[Expr, ...]


class Walk(NamedTuple):
    """The head of a `foreach`."""

    span: Span
    type: TypeName | None
    name: Name
    items: Expr


class Comprehension(NamedTuple):
    span: Span
    item: Expr
    clauses: tuple[Walk | Expr, ...]  # an expression is an `if`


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


class Choice(NamedTuple):
    span: Span
    condition: Expr
    then: Expr
    otherwise: Expr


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


class Slice(NamedTuple):
    span: Span
    owner: Expr
    start: Expr | None
    stop: Expr | None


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
    | Formatted
    | Comprehension
    | Choice
    | Slice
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
    walk: Walk
    body: Block


class Jump(NamedTuple):
    span: Span
    word: str  # `break` or `continue`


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
    origin: Literal | ListLiteral | Call  # a call is of `scale`, with literals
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


class Import(NamedTuple):
    span: Span
    path: Literal
    alias: Name | None


class Parameter(NamedTuple):
    """Of a function, or a struct's field."""

    type: TypeName
    name: Name
    default: Expr | None = None


class Struct(NamedTuple):
    span: Span
    name: Name
    fields: tuple[Parameter, ...]


class Function(NamedTuple):
    span: Span
    returns: TypeName
    name: Name
    parameters: tuple[Parameter, ...]
    body: Block
    test: str | None = None  # its title, if it is a test


Declaration = Roles | Memory | Rows | Record | Struct | Setting | Import | Function
Statement = Variable | Block | If | Loop | Foreach | Jump | Return | Evaluate | Declaration


def walk(root: object) -> Iterator[object]:
    """Every node at or under `root`."""
    pending = [root]
    while pending:
        yield (node := pending.pop())
        pending += reversed(node) if isinstance(node, tuple) else ()


def scale_of(call: Call) -> dict[str, Any] | None:
    """The arguments of a `scale(...)` that is all literals, and so can be a record's field."""
    given: dict[str, Any] = {}
    if getattr(call.callee, "text", None) != "scale":
        return None
    for position, (name, value) in enumerate(call.arguments):
        key = name.text if name else ("name", "low", "high", "")[min(position, 3)]
        is_minus = isinstance(value, Unary) and value.operator == "-"
        literal = getattr(getattr(value, "operand", None) if is_minus else value, "value", None)
        if key in given or type(literal) not in (
            (int, float) if key != "name" or is_minus else (str,)
        ):
            return None
        given[key] = -literal if is_minus else literal  # type: ignore[operator]
    is_whole = given.keys() - {"step", "width"} == {"name", "low", "high"}
    return given if is_whole and type(given["name"]) is str else None
