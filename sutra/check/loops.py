"""Checking loops and comprehensions. Each becomes a `While`."""

from collections.abc import Callable, Sequence

from sutra.check.calls import Argument, call_builtin, operate
from sutra.check.context import Body, Context, Symbol, Typed, failed
from sutra.check.convert import attempt, cast, constant, convert
from sutra.core.source import Span
from sutra.core.types import BOOKS, BOOL, ERROR, INT, MATCH, NODES, NOTHING, NUMBER, STRING, list_of
from sutra.ir import nodes as ir
from sutra.syntax import tree as ast

Rounds = Callable[[], ir.Block]
"""Checks a loop's body, once its variable has been declared."""


def _inside(cx: Context, body: Rounds) -> ir.Block:
    cx.body.loops += 1
    steps = body()
    cx.body.loops -= 1
    return steps


def _counted(
    cx: Context,
    count: Typed,
    span: Span,
    name: ast.Name,
    element: Callable[[Typed], Typed],
    body: Rounds,
) -> list[ir.Statement]:
    """Run `body` `count` times, with `name` set to `element(round)` for rounds from 0."""
    steps, count = cx.hold(count)
    slot = cx.new_slot()
    done = Typed(ir.Load(slot), INT, span)
    with cx.block():
        current = element(done)
        start = cx.define(name, current.type, current.expr, fixed="a loop's variable")
        advance = ir.Store(slot, _next(cx, done).expr)
        rounds = (start, advance, *_inside(cx, body))
    more = operate(cx, "<", [done, count], span)
    return [*steps, ir.Store(slot, ir.Const(0)), ir.While(more.expr, rounds, span, slot)]


def _next(cx: Context, number: Typed) -> Typed:
    return operate(cx, "+", [number, constant(1, INT, number.span)], number.span)


def loop(cx: Context, node: ast.Loop, body: Rounds) -> list[ir.Statement]:
    control = cx.check_value(cx, node.control)
    head = node.span._replace(end=node.body.span.start - 1)
    if control.type not in (INT, NUMBER, ERROR) and not node.counter:
        test = convert(cx, control, BOOL, "a loop takes a count or a condition")
        return [ir.While(test.expr, _inside(cx, body), head)]
    if control.type == NUMBER:
        control = cast(cx, control, INT, control.span)
    count = convert(cx, control, INT, "`as` needs a count")
    if node.counter:
        return _counted(cx, count, head, node.counter, lambda done: done, body)
    return _counted(cx, count, head, ast.Name(head, "iterator"), lambda done: _next(cx, done), body)


def foreach(cx: Context, node: ast.Walk, body: Rounds) -> list[ir.Statement]:
    items = cx.check_value(cx, node.items)
    wanted = cx.resolve(node.type) if node.type else None
    if items.type in (NODES, *BOOKS):
        items = convert(cx, items, list_of(STRING if wanted == STRING else MATCH))
    elif items.type.name == "array" or items.type.is_set:
        items = convert(cx, items, list_of(items.type.args[0]))
    elif items.type.name == "map":
        items = call_builtin(cx, ".keys", [Argument(None, items)], items.span)
    elif wanted and items.items is not None and (fitted := attempt(items, list_of(wanted))):
        items = fitted[0]
    if items.type.name != "list" and items.type != ERROR:
        help = "`foreach` walks a list, a set, a map's keys, nodes, a codebook or a graph"
        items = cx.error("type-mismatch", f"`{items.type}` cannot be walked", items.span, help=help)
    steps, items = cx.hold(items)

    def element(done: Typed) -> Typed:
        item = operate(cx, "[]", [items, done], node.name.span)
        return convert(cx, item, wanted, "this is each item") if wanted else item

    count = operate(cx, "length", [items], node.span)
    return [*steps, *_counted(cx, count, node.span, node.name, element, body)]


def jump(cx: Context, node: ast.Jump) -> list[ir.Statement]:
    if not cx.body.loops:
        cx.error("misplaced", f"`{node.word}` is outside any loop", node.span)
    return [ir.Jump(leaves=node.word == "break")]


def comprehension(cx: Context, node: ast.Comprehension) -> Typed:
    """It becomes a function of the variables that it uses, since a loop gives no value."""
    span, outer = node.span, cx.body
    names = dict.fromkeys(part.text for part in ast.walk(node) if isinstance(part, ast.Name))
    used = {name: symbol for name in names if (symbol := cx.local(name))}
    cx.body, item = Body(None, cx.globals), NOTHING

    def append() -> ir.Block:
        nonlocal item
        value = cx.check_value(cx, node.item)
        item, so_far = value.type, Typed(ir.Load(result), list_of(value.type), span)
        longer = call_builtin(cx, "append", [Argument(None, so_far), Argument(None, value)], span)
        return (ir.Store(result, longer.expr),)

    def rounds(clauses: Sequence[ast.Walk | ast.Expr]) -> ir.Block:
        if not clauses:
            return append()
        if isinstance(first := clauses[0], ast.Walk):
            return tuple(foreach(cx, first, lambda: rounds(clauses[1:])))
        test = convert(cx, cx.check_value(cx, first), BOOL, "this is a condition")
        return (ir.If(test.expr, rounds(clauses[1:]), ()),)

    with cx.block():
        for name, (type, declared, _, fixed) in used.items():
            fixed = fixed or "in a comprehension, a variable from outside"
            cx.body.scope[name] = Symbol(type, declared, cx.new_slot(), fixed)
        result = cx.new_slot()
        body = (ir.Store(result, ir.Const(())), *rounds(node.clauses), ir.Return(ir.Load(result)))
    slots, cx.body = cx.body.slots, outer
    if item == ERROR or (type := cx.valid(list_of(item), span)) == ERROR:
        return failed(span)
    name = f"list{ir.PRIME}{span.line}{ir.PRIME}{len(cx.functions)}"
    parameters = {name: symbol.type for name, symbol in used.items()}
    cx.functions[name] = ir.Function(name, parameters, type, slots, body)
    args = [ir.Load(symbol.place) for symbol in used.values() if isinstance(symbol.place, int)]
    return Typed(ir.Call(name, tuple(args), span), type, span)
