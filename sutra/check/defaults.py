"""The default values of parameters and of a struct's fields."""

from collections.abc import Sequence
from typing import Any

from sutra.check.context import Context
from sutra.check.convert import convert
from sutra.core.types import Type
from sutra.syntax import tree as ast


def _written_out(cx: Context, node: ast.Expr) -> ast.Expr:
    """With literals for the names of constants. It raises `TypeError` for anything else."""
    match node:
        case ast.Literal() | ast.Unary(_, "-", ast.Literal()):
            return node
        case ast.ListLiteral(span, items):
            return ast.ListLiteral(span, tuple([_written_out(cx, item) for item in items]))
        case ast.MapLiteral(span, keys, values):
            return ast.MapLiteral(
                span, *(tuple([_written_out(cx, x) for x in xs]) for xs in (keys, values))
            )
        case ast.Member(span, ast.Name(_, file), ast.Name(_, name)):
            return _written_out(cx, ast.Name(span, f"{file}.{name}"))
        case ast.Name(span, name):
            if isinstance(
                value := cx.constants.get(cx.files.full(span, name)), ast.Literal | ast.Unary
            ):
                return _written_out(cx, value)._replace(span=span)
    raise TypeError


def plain(node: ast.Expr) -> Any:
    """A default, as a caller would pass it."""
    match node:
        case ast.Literal(_, value):
            return "unknown" if value is None else value
        case ast.Unary(_, _, operand):
            return -plain(operand)
        case ast.MapLiteral(_, keys, values):
            return list(zip(map(plain, keys), map(plain, values), strict=True))
    assert isinstance(node, ast.ListLiteral)
    return list(map(plain, node.items))


def checked(
    cx: Context, parameters: Sequence[ast.Parameter], types: dict[str, Type]
) -> dict[str, ast.Expr]:
    defaults = {}
    for _, name, default in parameters:
        if default is None:
            continue
        try:
            defaults[name.text] = default = _written_out(cx, default)
        except TypeError:
            title = "a default is a literal, or a `const` number or string"
            cx.error("bad-default", title, default.span)
            continue
        convert(
            cx, cx.check_value(cx, default), types[name.text], f"this is `{name.text}`'s default"
        )
    return defaults
