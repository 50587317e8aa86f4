"""Checking assignments. One to a part of a value gives its variable a changed copy."""

from collections.abc import Callable

from sutra.check import indexing
from sutra.check.calls import operate
from sutra.check.context import Context, Typed, after, failed, store
from sutra.check.convert import constant, convert
from sutra.core.types import ERROR, INT, NUMBER
from sutra.ir import nodes as ir
from sutra.syntax import tree as ast


def assigned(cx: Context, node: ast.Assign | ast.Step, is_used: bool) -> Typed:
    """`x = e` gives the new value, and `x++` the old one."""
    span, target, operator = node[:3]
    steps, old, write = place(cx, target, reads=operator is not None)
    keep = cx.hold if is_used or steps else lambda value: ([], value)
    if isinstance(node, ast.Assign):
        new = cx.check_value(cx, node.value)
        new = operate(cx, operator, [old, new], span) if operator else new
        held, result = keep(convert(cx, new, old.type))
        new = result = result._replace(span=span)
    elif old.type in (INT, NUMBER, ERROR):
        held, result = keep(old)
        new = operate(cx, node.operator, [result, constant(1, INT, span)], span)
    else:
        return cx.error(
            "type-mismatch", f"`{node.operator * 2}` does not work on `{old.type}`", span
        )
    if is_used:
        return after([*steps, *held, write(new)], result)
    return after([*steps, *held], result._replace(expr=write(new)))


def place(
    cx: Context, target: ast.Expr, reads: bool
) -> tuple[list[ir.Expr], Typed, Callable[[Typed], ir.Expr]]:
    """For something assignable: steps that fix its indexes, its value, and how to write it.

    Unless it `reads`, only the value's type may be used.
    """
    if isinstance(target, ast.Index):
        steps, owner, write = place(cx, target.owner, reads=True)
        held, key = cx.hold(cx.check_value(cx, target.key))
        is_map = owner.type.name == "map"
        if reads or not is_map:
            old = indexing.read(cx, owner, key, target.span)
        else:
            old = constant(None, owner.type.args[1], target.span)

        def write_item(new: Typed) -> ir.Expr:
            if old.type == ERROR:
                return new.expr
            return write(indexing.replaced(cx, owner, key, new, target.span))

        return [*steps, *held], old, write_item

    old, name = cx.check_value(cx, target), target
    if (
        isinstance(target, ast.Member)
        and isinstance(target.owner, ast.Name)
        and not cx.variable(target.owner)
    ):
        name = ast.Name(target.span, f"{target.owner.text}.{target.name.text}")
    symbol = cx.variable(name) if isinstance(name, ast.Name) else None
    if symbol and not symbol.fixed and isinstance(at := symbol.place, int | str):
        return [], old, lambda new: store(at, convert(cx, new, symbol.type).expr)
    if old.type != ERROR:
        what = symbol.fixed if symbol else "this"
        label = f"it is declared on line {symbol.span.line}" if symbol else ""
        help = "a field is replaced by `.with(...)`" if isinstance(name, ast.Member) else None
        cx.error("bad-assignment", f"{what} cannot be assigned", target.span, label, help)
    return [], failed(target.span), lambda new: new.expr
