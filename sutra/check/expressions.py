"""Checking expressions."""

from collections.abc import Callable
from operator import itemgetter
from typing import assert_never

from sutra.check import hints, indexing, records
from sutra.check.calls import Argument, call_builtin, call_function, operate
from sutra.check.context import Context, Typed, after, failed, store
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
from sutra.core.source import Span
from sutra.core.types import (
    AXON,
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
    TABLE,
    VOID,
    Type,
    list_of,
    map_of,
)
from sutra.dialect import axons
from sutra.ir import nodes as ir
from sutra.ir.operations import internal
from sutra.prelude import PRELUDE, memory, text
from sutra.syntax import tree as ast
from sutra.values.gradients import Fuzzy
from sutra_runtime.faults import did_you_mean, listing

_LITERAL_TYPES = {bool: BOOL, int: INT, float: NUMBER, str: STRING}
_NAMESPACES = ("Math", "String")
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
            return _member(cx, node, None, node.span)
        case ast.Index(span, owner, key):
            return indexing.read(cx, value(cx, owner), value(cx, key), span)
        case ast.Call():
            return _call(cx, node)
        case ast.Assign(span, target, operator, new):
            steps, old, write = _place(cx, target, reads=operator is not None)
            result = value(cx, new)
            if operator:
                result = operate(cx, operator, [old, result], span)
            held, result = cx.hold(convert(cx, result, old.type))
            return after([*steps, *held, write(result)], result._replace(span=span))
        case ast.Step(span, target, operator):
            steps, old, write = _place(cx, target, reads=True)
            held, old = cx.hold(old)
            if old.type not in (INT, NUMBER, ERROR):
                return cx.error(
                    "type-mismatch", f"`{operator * 2}` does not work on `{old.type}`", span
                )
            return after(
                [*steps, *held, write(operate(cx, operator, [old, constant(1, INT, span)], span))],
                old,
            )
        case _:
            assert_never(node)


def value(cx: Context, node: ast.Expr) -> Typed:
    """Check an expression that must give a value."""
    result = check(cx, node)
    if result.type == VOID:
        return cx.error("type-mismatch", "this gives no value", node.span, "its result is `void`")
    return result


def _name(cx: Context, node: ast.Name) -> Typed:
    span, name = node
    cx.offer(span, cx.choices)
    if (symbol := cx.body.scope.get(name)) is None:
        if name in cx.signatures:
            return cx.unknown("variable", "function", span, None)
        if name in PRELUDE:
            help: str | None = f"it is a function: call it, as in `{name}(...)`"
        elif name in NAMED:
            help = f"it is a type: to cast what starts with a sign, write `({name}) (...)`"
        else:
            help = did_you_mean(name, [*cx.body.scope, "true", "false"])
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
        link = operate(cx, operator, [left, after(steps, again)], left.span.to(right.span))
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
        left = value(cx, node.left)
    right = value(cx, node.right)
    if isinstance(left.expr, ir.Apply) and left.expr.builtin.run is text.number:
        steps, written = cx.hold(left._replace(expr=left.expr.args[0], type=STRING))
        test = apply(internal(text.is_number, [STRING], BOOL), [written], left.span)
        left = apply(left.expr.builtin, [written], left.span)
        return _either(cx, after(steps, test), left, right, node.span)
    if left.type not in (MATCH, ERROR) and not left.type.record:
        help = "`??` follows a match, a field, `number(...)`, or a look-up by a key or a name"
        return cx.error("type-mismatch", f"`{left.type}` is always there", left.span, help=help)
    steps, left = cx.hold(left)
    stands = (lambda r: (~r.absent).tolist()) if left.type.record else memory.stands
    test = apply(internal(stands, [left.type], BOOL, batched=True), [left], left.span)
    return _either(cx, after(steps, test), left, right, node.span)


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


def _call(cx: Context, node: ast.Call) -> Typed:
    given = [Argument(name, value(cx, argument)) for name, argument in node.arguments]
    if cx.notes and isinstance(node.callee, ast.Name):
        hints.note_callee(cx, node.callee)
    match node.callee:
        case ast.Name(_, name) if name in cx.signatures:
            return call_function(cx, cx.signatures[name], given, node.span)
        case ast.Name(_, name) if name in cx.records:
            return records.construct(cx, cx.records[name], given, node.span)
        case ast.Name(_, name) if name in PRELUDE:
            return call_builtin(cx, name, given, node.span)
        case ast.Name(_, "axon_item"):
            return cx.axons.item(cx, given, node.span)
        case ast.Name(_, name) if name in cx.body.scope and cx.body.scope[name].type == ERROR:
            return failed(node.span)
        case ast.Name(span, name):
            known = [
                *cx.signatures,
                *cx.records,
                *(builtin for builtin in PRELUDE if builtin[0].isalpha()),
            ]
            help = did_you_mean(name, known)
            if f"Math.{name}" in PRELUDE:
                help = f"write `Math.{name}`"
            return cx.unknown("function", name, span, help)
        case ast.Member() as method:
            return _member(cx, method, given, node.span)
    return cx.error("type-mismatch", "this is not a function", node.callee.span)


def _member(cx: Context, node: ast.Member, given: list[Argument] | None, span: Span) -> Typed:
    """A property if `given` is None, and otherwise a method call."""
    name = node.name.text if given is None else f"{node.name.text}()"
    free = isinstance(node.owner, ast.Name) and node.owner.text not in cx.body.scope
    shown = node.owner.text if free and isinstance(node.owner, ast.Name) else ""
    if shown in cx.records:
        cx.note_type(ast.Name(node.owner.span, shown))
        if name == "decode()":
            return records.decode(cx, cx.records[shown], given or [], span)
        members = ["decode()"]
    elif shown in _NAMESPACES:
        if f"{shown}.{node.name.text}" in PRELUDE:
            hints.note_builtin(cx, node.name, PRELUDE[f"{shown}.{node.name.text}"])
            return call_builtin(cx, f"{shown}.{node.name.text}", given or [], span)
        members = [n.removeprefix(f"{shown}.") for n in PRELUDE if n.startswith(f"{shown}.")]
    else:
        owner = value(cx, node.owner)
        if owner.type == ERROR or (owner.type == TABLE and not owner.book):
            return failed(span)
        if (owner.type, name) == (AXON, "item()"):
            return cx.axons.item(cx, [Argument(None, owner), *(given or [])], span)
        if (owner.type.name, name) in (("Axon", "add()"), ("dict", "Add()")):
            return _add(cx, node, given or [], span)
        if (owner.type.name, name) == ("list", "append()"):
            steps, owner, write = _place(cx, node.owner, reads=True)
            longer = call_builtin(cx, "append", [Argument(None, owner), *(given or [])], span)
            return after([*steps, write(longer)], constant(None, VOID, span))
        if name in (columns := owner.type.columns or ()):
            cx.note(node.name, lambda: f"string {name}")
            return apply(internal(itemgetter(name), [owner.type], STRING), [owner], span)
        shown, members = str(owner.type), [*columns, *records.members(owner)]
        if name in members:
            result = records.member(cx, owner, name, given or [], span)
            cx.note(
                node.name,
                lambda: f"{result.type} {name}",
                definition=cx.places.get(f"{shown}.{name}"),
            )
            return result
        members += [
            n[1:]
            for n, found in PRELUDE.items()
            if n[0] == "." and any(b.owner == owner.type for b in found)
        ]
        if name in members:
            hints.note_builtin(
                cx, node.name, [b for b in PRELUDE[f".{name}"] if b.owner == owner.type]
            )
            return call_builtin(cx, f".{name}", [Argument(None, owner), *(given or [])], span)
    hints.offer_members(cx, node.name, members)
    help = did_you_mean(name, members) or (f"it has {listing(members)}" if members else None)
    if node.name.text in PRELUDE and not did_you_mean(name, members):
        help = f"write `{node.name.text}(...)`"
    return cx.error("unknown-name", f"`{shown}` has no member `{name}`", node.name.span, help=help)


def _add(cx: Context, node: ast.Member, given: list[Argument], span: Span) -> Typed:
    """`x.add(key, value)` gives `x` a changed copy, as `x[key] = value` does."""
    steps, owner, write = _place(cx, node.owner, reads=True)
    if (args := axons.arguments(cx, node.name.text, "key value", given, span)) is None:
        return failed(span)
    change = cx.axons.added if owner.type == AXON else indexing.replaced
    return after(
        [*steps, write(change(cx, owner, args[0], args[1], span))], constant(None, VOID, span)
    )


def _place(
    cx: Context, target: ast.Expr, reads: bool
) -> tuple[list[ir.Expr], Typed, Callable[[Typed], ir.Expr]]:
    """For something assignable: steps that fix its indexes, its value, and how to write it.

    Unless it `reads`, only the value's type may be used.
    """
    if isinstance(target, ast.Index):
        steps, owner, write = _place(cx, target.owner, reads=True)
        held, key = cx.hold(value(cx, target.key))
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

    old = check(cx, target)
    symbol = cx.body.scope.get(target.text) if isinstance(target, ast.Name) else None
    if symbol and not symbol.fixed and isinstance(place := symbol.place, int | str):
        return [], old, lambda new: store(place, convert(cx, new, symbol.type).expr)
    if old.type != ERROR:
        what = symbol.fixed if symbol else "this"
        label = f"it is declared on line {symbol.span.line}" if symbol else ""
        help = (
            "a record's field is replaced by `.with(...)`"
            if isinstance(target, ast.Member)
            else None
        )
        cx.error("bad-assignment", f"{what} cannot be assigned", target.span, label, help)
    return [], failed(target.span), lambda new: new.expr
