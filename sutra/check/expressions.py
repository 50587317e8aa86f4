"""Checking expressions."""

from typing import assert_never

from sutra.check import assignment, hints, indexing, loops, members, misses
from sutra.check.calls import Argument, call_builtin, operate
from sutra.check.context import Context, Typed, after, failed
from sutra.check.convert import (
    apply,
    attempt,
    cast,
    common_type,
    constant,
    convert,
    literal,
    mapping,
    sequence,
)
from sutra.core.diagnostics import Diagnostic
from sutra.core.source import Span
from sutra.core.types import (
    BOOL,
    ERROR,
    FUZZY,
    INT,
    MATCH,
    NAMED,
    NODES,
    NOTHING,
    NUMBER,
    STRING,
    VOID,
    T,
    Type,
    list_of,
    map_of,
)
from sutra.ir import nodes as ir
from sutra.ir.operations import internal
from sutra.prelude import PRELUDE, collections, memory, text, truth
from sutra.syntax import tree as ast
from sutra.values.gradients import Fuzzy
from sutra_runtime.faults import Fault

_LITERAL_TYPES = {bool: BOOL, int: INT, float: NUMBER, str: STRING}
_LOGIC = ("&&", "||", "xor", "xnor", "nand", "!")


def check(cx: Context, node: ast.Expr) -> Typed:
    """Check an expression that may give no value."""
    match node:
        case ast.Name():
            return _name(cx, node)
        case ast.Literal(span, None):
            return constant(Fuzzy(0), FUZZY, span)
        case ast.Literal(span, written):
            return constant(written, _LITERAL_TYPES[type(written)], span)
        case ast.Template(span, parts):
            holes = [cast(cx, value(cx, part), STRING, part.span) for part in parts]
            return apply(internal(text.concatenate, [STRING] * len(holes), STRING), holes, span)
        case ast.Formatted():
            return _formatted(cx, node)
        case ast.Comprehension():
            return loops.comprehension(cx, node)
        case ast.Choice(span, condition, then, otherwise):
            test = convert(cx, value(cx, condition), BOOL, "this is a condition")
            return _choice(cx, test, value(cx, then), value(cx, otherwise), span)
        case ast.Slice(span, owner, start, stop):
            whole, bounds = (
                value(cx, owner),
                (bound and value(cx, bound) for bound in (start, stop)),
            )
            return indexing.part(cx, whole, next(bounds), next(bounds), span)
        case ast.ListLiteral(span, items):
            return _list(cx, [value(cx, item) for item in items], span)
        case ast.MapLiteral():
            return _map(cx, node)
        case ast.Unary(span, operator, operand):
            inner = value(cx, operand)
            if operator == "-" and inner.type in (INT, NUMBER) and literal(inner) is not None:
                return constant(-literal(inner), inner.type, span)
            return _operate(cx, operator, [inner], span)
        case ast.Binary(_, "??"):
            return _fallback(cx, node)
        case ast.Binary(span, operator, left, right):
            return _binary(cx, operator, value(cx, left), value(cx, right), span)
        case ast.Comparison():
            return _comparison(cx, node)
        case ast.Cast(span, wanted, operand):
            return cast(cx, value(cx, operand), cx.resolve(wanted), span)
        case ast.Member():
            name = members.imported(cx, node, is_called=False)
            return _name(cx, name) if name else members.member(cx, node, None, node.span)
        case ast.Index(span, owner, key):
            return indexing.read(cx, value(cx, owner), value(cx, key), span)
        case ast.Call():
            return _assertion(cx, node) or members.call(cx, node)
        case ast.Assign() | ast.Step():
            return assignment.assigned(cx, node, is_used=True)
        case _:
            assert_never(node)


def value(cx: Context, node: ast.Expr) -> Typed:
    """Check an expression that must give a value."""
    result = check(cx, node)
    if result.type == VOID:
        return cx.error("type-mismatch", "this gives no value", node.span, "its result is `void`")
    return result


def effect(cx: Context, node: ast.Expr) -> ir.Expr:
    """Check an expression that stands as a statement."""
    if isinstance(node, ast.Assign | ast.Step):
        return assignment.assigned(cx, node, is_used=False).expr
    return check(cx, node).expr


def _name(cx: Context, node: ast.Name) -> Typed:
    span, name = node
    hints.offer_in_scope(cx, node)
    if (symbol := cx.variable(node)) is None:
        if cx.files.full(*node) in cx.signatures:
            return cx.unknown("variable", "function", span, None)
        if name in PRELUDE:
            help: str | None = f"it is a function: call it, as in `{name}(...)`"
        elif name in cx.files.at(span).imports:
            help = f"it is an imported file: use what it declares, as in `{name}.clean(...)`"
        elif name in NAMED:
            help = f"it is a type: to cast what starts with a sign, write `({name}) (...)`"
        else:
            help = members.near(cx, node, "variable", ["true", "false"])
        return cx.unknown("variable", name, span, help)
    cx.note(node, lambda: f"{symbol.type} {name}", definition=symbol.span)
    match symbol.place:
        case int(slot):
            return Typed(ir.Load(slot), symbol.type, span)
        case str(place):
            return Typed(ir.LoadGlobal(place, span), symbol.type, span)
        case ir.Const() as data:
            return Typed(data, symbol.type, span)
        case book:
            return Typed(ir.Const(book), symbol.type, span, book=book)


def _formatted(cx: Context, node: ast.Formatted) -> Typed:
    shown, (span, format) = value(cx, node.value), node.format
    if shown.type not in (INT, NUMBER, STRING):
        shown = cast(cx, shown, NUMBER if shown.type == FUZZY else STRING, shown.span)
    try:
        if shown.type != ERROR:
            text.check_format(format, shown.type)
    except Fault as fault:
        cx.report(Diagnostic.of(fault, span))
    write = internal(text.formatted, [shown.type, STRING], STRING)
    return apply(write, [shown, constant(format, STRING, span)], node.span)


def _choice(cx: Context, test: Typed, then: Typed, otherwise: Typed, span: Span) -> Typed:
    if (type := common_type([then, otherwise])) is None:
        title = f"one side is `{then.type}`, and the other `{otherwise.type}`"
        return cx.error("type-mismatch", title, then.span.to(otherwise.span))
    sides = convert(cx, then, type).expr, convert(cx, otherwise, type).expr
    return Typed(ir.Choose(test.expr, *sides), type, span)


def _assertion(cx: Context, node: ast.Call) -> Typed | None:
    """`assert(a == b)`, which keeps both sides to show them."""
    match node:
        case ast.Call(
            span, ast.Name(at, "assert"), ((None, ast.Comparison(whole, (operator,), sides)), *rest)
        ) if cx.files.full(at, "assert") not in cx.signatures:
            hints.note_callee(cx, ast.Name(at, "assert"))
            (first, left), (second, right) = (cx.hold(value(cx, side)) for side in sides)
            given = [Argument(None, _compared(cx, operator, left, right, whole))]
            given += [Argument(name, value(cx, argument)) for name, argument in rest]
            if not isinstance(call := call_builtin(cx, "assert", given, span).expr, ir.Apply):
                return failed(span)
            showing = internal(truth.assert_comparison, [BOOL, STRING, T, T], VOID)
            step = ir.Apply(showing, (*call.args, left.expr, right.expr), span)
            return after([*first, *second], Typed(step, VOID, span))
    return None


def _compared(cx: Context, operator: str, left: Typed, right: Typed, span: Span) -> Typed:
    """Plain data of any shape can be compared with its like."""
    type = common_type([left, right]) if operator in ("==", "!=") else None
    if type and type.args and not type.holds_vectors and type.name != "dict":
        compare = collections.same if operator == "==" else collections.different
        sides = [convert(cx, side, type) for side in (left, right)]
        return apply(internal(compare, [type, type], BOOL)._replace(name=operator), sides, span)
    return operate(cx, operator, [left, right], span)


def _list(cx: Context, items: list[Typed], span: Span) -> Typed:
    """A list if the items can share a type, and otherwise a tuple."""
    if (item := common_type(items)) == ERROR:
        return failed(span)
    if item is None:
        built = sequence(items, Type("tuple", tuple([item.type for item in items])), span)
    else:
        built = sequence([convert(cx, each, item) for each in items], list_of(item), span)
    return (
        failed(span) if cx.valid(built.type, span) == ERROR else built._replace(items=tuple(items))
    )


def _map(cx: Context, node: ast.MapLiteral) -> Typed:
    keys, values = [value(cx, key) for key in node.keys], [value(cx, item) for item in node.values]
    key, item = common_type(keys) or keys[0].type, common_type(values) or values[0].type
    if ERROR in (key, item):
        return failed(node.span)
    type = cx.valid(map_of(STRING if key == MATCH else key, item), node.span)
    if type == ERROR:
        return failed(node.span)
    items = [convert(cx, k, type.args[0]) for k in keys] + [convert(cx, v, item) for v in values]
    return mapping(items, type, node.span)._replace(items=(*keys, *values))


def _binary(cx: Context, operator: str, left: Typed, right: Typed, span: Span) -> Typed:
    if left.type == right.type == BOOL and operator in ("&&", "&"):
        return Typed(ir.Choose(left.expr, right.expr, ir.Const(False)), BOOL, span)
    if left.type == right.type == BOOL and operator in ("||", "|"):
        return Typed(ir.Choose(left.expr, ir.Const(True), right.expr), BOOL, span)
    return _operate(cx, operator, [left, right], span)


def _operate(cx: Context, operator: str, operands: list[Typed], span: Span) -> Typed:
    if operator in _LOGIC:  # a cosine is a degree of truth
        operands = [convert(cx, each, FUZZY) if each.type == NUMBER else each for each in operands]
    return operate(cx, operator, operands, span)


def _comparison(cx: Context, node: ast.Comparison) -> Typed:
    """`a < b < c` is `a < b && b < c`, with `b` evaluated once."""
    left, *rest = [value(cx, operand) for operand in node.operands]
    result = None
    for position, (operator, right) in enumerate(zip(node.operators, rest, strict=True), 1):
        steps, again = cx.hold(right) if position < len(rest) else ([], right)
        link = _compared(cx, operator, left, after(steps, again), left.span.to(right.span))
        result = _binary(cx, "&&", result, link, node.span) if result else link
        left = again
    assert result is not None
    return result


def _fallback(cx: Context, node: ast.Binary) -> Typed:
    if isinstance(node.left, ast.Index):
        owner, key = value(cx, node.left.owner), value(cx, node.left.key)
        if indexing.can_miss(owner) and key.type != ERROR:
            test, left = indexing.read_if_there(cx, owner, key, node.left.span)
            return _either(cx, test, left, value(cx, node.right), node.span)
        left = indexing.read(cx, owner, key, node.left.span)
    else:
        cx.forgiven = node.left.span
        left = value(cx, node.left)
    right = value(cx, node.right)
    tests, left = misses.hoisted(cx, left)
    if left.type in (MATCH, ERROR) or left.type.record:
        steps, left = cx.hold(left)
        stands = (lambda r: (~r.absent).tolist()) if left.type.record else memory.stands
        test = apply(internal(stands, [left.type], BOOL, batched=True), [left], left.span)
        tests.append(after(steps, test))
    if not tests:
        help = "`??` follows a match, a field, `number(...)`, or a look-up by a key or a name"
        return cx.error("type-mismatch", f"`{left.type}` is always there", left.span, help=help)
    test = tests.pop()
    for earlier in reversed(tests):
        test = test._replace(expr=ir.Choose(earlier.expr, test.expr, ir.Const(False)))
    return _either(cx, test, left, right, node.span)


def _either(cx: Context, test: Typed, left: Typed, right: Typed, span: Span) -> Typed:
    type = common_type([left, right]) or left.type
    if left.type == MATCH and right.type == list_of(NOTHING):
        type = NODES
    elif left.type == MATCH and not attempt(right, type):
        help = "a match stands in for a `string`, a `vector` or `nodes`"
        return cx.error(
            "type-mismatch", f"a match cannot fall back on `{right.type}`", right.span, help=help
        )
    sides = convert(cx, left, type), convert(cx, right, type)
    return Typed(ir.Choose(test.expr, sides[0].expr, sides[1].expr), type, span)
