"""Checking statements and function bodies."""

from collections.abc import Sequence
from typing import assert_never

from sutra.check import defaults, expressions, loops
from sutra.check.calls import operate
from sutra.check.context import Body, Context, Signature, Symbol
from sutra.check.convert import apply, constant, convert
from sutra.check.expressions import value
from sutra.check.names import bare
from sutra.check.zeros import zero
from sutra.core.types import (
    BOOL,
    ERROR,
    NOTHING,
    STRING,
    TUPLE,
    VECTOR,
    VOID,
    T,
    list_of,
)
from sutra.ir import nodes as ir
from sutra.ir.operations import internal
from sutra.prelude.collections import MAX_ITEMS
from sutra.syntax import tree as ast


def block(cx: Context, body: Sequence[ast.Statement]) -> ir.Block:
    with cx.block():
        return tuple([step for node in body for step in statement(cx, node)])


def statement(cx: Context, node: ast.Statement) -> Sequence[ir.Statement]:
    match node:
        case ast.Variable():
            return [_variable(cx, node)]
        case ast.Block(_, body):
            return block(cx, body)
        case ast.If(_, condition, then, otherwise):
            test = convert(cx, value(cx, condition), BOOL, "this is a condition")
            return [
                ir.If(test.expr, block(cx, [then]), block(cx, [otherwise] if otherwise else []))
            ]
        case ast.Loop():
            return loops.loop(cx, node, lambda: block(cx, node.body.body))
        case ast.Foreach():
            return loops.foreach(cx, node.walk, lambda: block(cx, node.body.body))
        case ast.Jump():
            return loops.jump(cx, node)
        case ast.Return():
            return [_return(cx, node)]
        case ast.Evaluate(_, effect):
            step = expressions.effect(cx, effect)
            if isinstance(step, ir.Apply) and step.builtin.name in ("append", "sort"):
                title = f"`{step.builtin.name}` gives a new list, which is lost here"
                cx.error("unused", title, node.span, help="assign it, or write `items.append(x)`")
            return [step]
        case ast.Roles():
            return roles(cx, node)
        case (
            ast.Memory()
            | ast.Rows()
            | ast.Record()
            | ast.Struct()
            | ast.Setting()
            | ast.Import()
            | ast.Function()
        ):
            cx.error("misplaced", "this can be declared only at the top level", node.span)
            if isinstance(node, ast.Memory | ast.Rows):
                cx.declare(node.name, Symbol(ERROR, node.name.span, None))
            return []
        case _:
            assert_never(node)


def roles(cx: Context, node: ast.Roles) -> list[ir.Statement]:
    steps: list[ir.Statement] = []
    for name in node.names:
        vector = operate(
            cx, "permutation_key", [constant(bare(name.text), STRING, name.span)], name.span
        )
        steps.append(cx.define(name, VECTOR, vector.expr, fixed="a role"))
    return steps


def _variable(cx: Context, node: ast.Variable) -> ir.Expr:
    name = node.name
    type = cx.resolve(node.type) if node.type else None
    if node.copies:
        count = node.copies.value
        if type is None or not isinstance(count, int) or count > MAX_ITEMS:
            title = f"`var[n]` needs a type, and a whole `n` of at most {MAX_ITEMS:,}"
            type = cx.error("bad-type", title, node.copies.span).type
        elif node.value is None and type != ERROR:
            repeat = internal(lambda zero: (zero,) * count, [T], list_of(type))
            copies = apply(repeat, [zero(cx, type, name.span)], name.span)
            return cx.define(name, copies.type, copies.expr)
        elif type != ERROR:
            type = list_of(type)
    if node.value is None:
        title = f"`{name.text}` needs a type or a value"
        initial = zero(cx, type, name.span) if type else cx.error("bad-type", title, name.span)
    else:
        initial = value(cx, node.value)
        if type:
            initial = convert(cx, initial, type, f"`{name.text}` is declared as `{type}`")
    if type is None or type == TUPLE:
        type = initial.type
    if type.holds(NOTHING):
        help = "declare its type, as in `list<string> names = [];`"
        type = cx.error(
            "bad-type", "an empty literal does not say what it holds", initial.span, help=help
        ).type
    return cx.define(name, type, initial.expr, fixed="a constant" if node.constant else None)


def _return(cx: Context, node: ast.Return) -> ir.Return:
    result = expressions.check(cx, node.value) if node.value else constant(None, VOID, node.span)
    if (signature := cx.body.signature) is None:
        cx.error("misplaced", "`return` is outside any function", node.span)
        return ir.Return(result.expr)
    why = f"`{signature.node.name.text}` returns `{signature.returns}`"
    result = convert(cx, result, signature.returns, why)
    if signature.returns == TUPLE:
        signature.returns = result.type
    return ir.Return(result.expr)


def _never_ends(body: ir.Block) -> bool:
    """Whether no row can run past the end of `body`."""
    for step in body:
        match step:
            case ir.Return():
                return True
            case ir.While(ir.Const(True), rounds) if not any(j.leaves for j in ir.jumps(rounds)):
                return True
            case ir.If(_, then, otherwise) if _never_ends(then) and _never_ends(otherwise):
                return True
    return False


def function(cx: Context, signature: Signature) -> None:
    """Check a function's body, unless that has begun."""
    if signature.started:
        return
    signature.started = True
    node, outer = signature.node, cx.body
    cx.body = Body(signature, cx.globals)
    with cx.block():
        for parameter in node.parameters:
            type = signature.parameters[parameter.name.text]
            if type == TUPLE:
                title, help = (
                    "no call says what this `tuple` holds",
                    "write `tuple<string, int>` or the like",
                )
                type = cx.error("bad-type", title, parameter.type.span, help=help).type
            cx.declare(parameter.name, Symbol(type, parameter.name.span, cx.new_slot()))
        body = tuple([step for inner in node.body.body for step in statement(cx, inner)])
    name = node.name.text
    if signature.returns not in (VOID, ERROR) and not _never_ends(body):
        end = node.span._replace(start=node.span.end - 1)
        cx.error("missing-return", f"`{name}` can end without returning `{signature.returns}`", end)
    usual = (
        {parameter: defaults.plain(node) for parameter, node in signature.defaults.items()}
        if not cx.diagnostics
        else {}
    )
    cx.functions[name] = ir.Function(
        name, signature.parameters, signature.returns, cx.body.slots, body, usual
    )
    cx.body = outer
