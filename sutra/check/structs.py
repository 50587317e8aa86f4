"""Checking structs, which are plain data with named fields. A row of `rows` is one too."""

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any

from sutra.check import defaults
from sutra.check.calls import Argument, arguments_for, assign
from sutra.check.context import Context, Typed, failed
from sutra.check.convert import apply, convert
from sutra.check.names import bare
from sutra.core.source import Span
from sutra.core.types import ERROR, GENERIC, MAX_TYPE_DEPTH, NAMED, TUPLE, Type
from sutra.ir.operations import Param, internal
from sutra.syntax import tree as ast


def declare(cx: Context, program: Sequence[ast.Statement]) -> None:
    written: dict[str, ast.Struct] = {}
    for node in program:
        if not isinstance(node, ast.Struct):
            continue
        span, name = node.name
        if bare(name) in (*NAMED, *GENERIC, "array"):
            cx.error("declared-twice", f"`{bare(name)}` is a built-in type", span)
        elif name in written or name in cx.records or name in cx.structs:
            cx.twice(node.name, cx.places[name])
        else:
            written[name], cx.places[name] = node, span
    for node in written.values():
        _resolve(cx, node, written, ())


def _resolve(
    cx: Context, node: ast.Struct, written: dict[str, ast.Struct], within: tuple[str, ...]
) -> None:
    if (name := node.name.text) in cx.structs:
        return
    mistakes, fields = len(cx.diagnostics), dict[str, Type]()
    for type, field, _ in node.fields:
        parts = (cx.files.full(*t[:2]) for t in ast.walk(type) if isinstance(t, ast.TypeName))
        held = [part for part in parts if part in written]
        if {*held} & {*within, name} or len(within) >= MAX_TYPE_DEPTH:
            title = f"a struct cannot hold itself, or be nested over {MAX_TYPE_DEPTH} deep"
            cx.error("bad-type", title, type.span, help="keep them in a list, and hold positions")
            continue
        for inner in held:
            _resolve(cx, written[inner], written, (*within, name))
        if field.text in fields:
            cx.twice(field, cx.places[f"{bare(name)}.{field.text}"])
        fields[field.text], cx.places[f"{bare(name)}.{field.text}"] = cx.resolve(type), field.span
        if fields[field.text] == TUPLE:
            cx.error("bad-type", "a `tuple` in a struct cannot be bare", type.span)
    if not node.fields:
        cx.error("bad-type", "a struct needs a field", node.name.span)
    is_whole = len(cx.diagnostics) == mistakes and ERROR not in fields.values()
    own = Type(bare(name), tuple(fields.values()), columns=tuple(fields))
    cx.structs[name] = cx.valid(own, node.name.span) if is_whole else ERROR
    cx.defaults[name] = defaults.checked(cx, node.fields, fields) if is_whole else {}


def _building(names: Sequence[str]) -> Callable[..., dict[str, Any]]:
    def struct(*values: Any) -> dict[str, Any]:
        return dict(zip(names, values, strict=True))

    return struct


def built(type: Type, values: Sequence[Typed], span: Span) -> Typed:
    return apply(internal(_building(list(type.fields)), type.args, type), values, span)


def construct(cx: Context, name: str, given: Sequence[Argument], span: Span) -> Typed:
    if (type := cx.structs[name]) == ERROR:
        return failed(span)
    values = arguments_for(cx, type.name, type.fields, cx.defaults.get(name, {}), given, span)
    return failed(span) if values is None else built(type, values, span)


def members(type: Type) -> list[str]:
    return [] if type.columns is None else [*type.columns, "with()"]


def member(cx: Context, owner: Typed, name: str, given: Sequence[Argument], span: Span) -> Typed:
    """One of `members(owner.type)`."""
    type, fields = owner.type, owner.type.fields
    if name in fields:
        return apply(internal(itemgetter(name), [type], fields[name]), [owner], span)
    params = {field: Param(fields[field], None, named=True) for field in fields}
    if (slots := assign(cx, "with", params, given, span)) is None:
        return failed(span)
    new = {
        n: convert(cx, value, p.type, f"this is the field `{n}`") for n, p, value in slots if value
    }
    build = _building(list(new))

    def changed(old: dict[str, Any], *values: Any) -> dict[str, Any]:
        return old | build(*values)

    replace = internal(changed, [type, *map(fields.__getitem__, new)], type)
    return apply(replace, [owner, *new.values()], span)
