"""Checking calls, and whatever follows a dot."""

from collections.abc import Sequence

from sutra.check import assignment, hints, indexing, records, structs, tables
from sutra.check.calls import Argument, call_builtin, call_function
from sutra.check.context import Context, Typed, after, failed
from sutra.check.convert import constant
from sutra.core.source import Span
from sutra.core.types import AXON, ERROR, TABLE, VECTOR, VOID
from sutra.dialect import axons
from sutra.prelude import PRELUDE
from sutra.syntax import tree as ast
from sutra_runtime.faults import did_you_mean, listing

_NAMESPACES = ("Math", "String")


def imported(cx: Context, node: ast.Expr, is_called: bool) -> ast.Name | None:
    """`text.clean` as one name, if `text` is an imported file.

    A variable of that name hides the file, except from a call of one of the file's functions.
    """
    match node:
        case ast.Member(span, ast.Name(_, file) as owner, ast.Name(_, text)) if (
            file in cx.files.at(span).imports
        ):
            name = ast.Name(span, f"{file}.{text}")
            callables = cx.signatures, cx.records, cx.structs
            is_its_own = is_called and any(cx.files.full(*name) in names for names in callables)
            return name if is_its_own or not cx.variable(owner) else None
    return None


def near(cx: Context, name: ast.Name, kind: str, builtins: Sequence[str]) -> str | None:
    """A suggestion for a variable or a function that is not there."""
    file, _, text = name.text.rpartition(".")
    known = [choice.text for choice in cx.choices(name.span, file) if choice.kind == kind]
    if help := did_you_mean(text, [*known, *([] if file else builtins)]):
        return help
    imports = cx.files.at(name.span).imports.items()
    homes = [other for other, prefix in imports if prefix + text in {*cx.signatures, *cx.globals}]
    return f"write `{homes[0]}.{text}`" if homes else None


def call(cx: Context, node: ast.Call) -> Typed:
    given = [Argument(name, cx.check_value(cx, argument)) for name, argument in node.arguments]
    callee, span = imported(cx, node.callee, is_called=True) or node.callee, node.span
    if isinstance(callee, ast.Member):
        return member(cx, callee, given, span)
    if not isinstance(callee, ast.Name):
        return cx.error("type-mismatch", "this is not a function", callee.span)
    if cx.notes:
        hints.note_callee(cx, callee)
    name, full = callee.text, cx.files.full(*callee)
    if full in cx.signatures:
        return call_function(cx, cx.signatures[full], given, span)
    if full in cx.records:
        return records.construct(cx, cx.records[full], given, span)
    is_of_math = f"Math.{name}" in PRELUDE
    if name in PRELUDE and full not in cx.defaults:
        if is_of_math and len(given) == 2:
            title = f"`{name}` takes one list"
            return cx.error("bad-arguments", title, span, help=f"for two, write `Math.{name}`")
        return call_builtin(cx, name, given, span)
    if full in cx.structs:
        return structs.construct(cx, full, given, span)
    if name == "axon_item":
        return cx.axons.item(cx, given, span)
    if (symbol := cx.variable(callee)) and symbol.type == ERROR:
        return failed(span)
    help = near(cx, callee, "function", [builtin for builtin in PRELUDE if builtin[0].isalpha()])
    return cx.unknown("function", name, callee.span, f"write `Math.{name}`" if is_of_math else help)


def member(cx: Context, node: ast.Member, given: list[Argument] | None, span: Span) -> Typed:
    """A property if `given` is None, and otherwise a method call."""
    name = node.name.text if given is None else f"{node.name.text}()"
    written = imported(cx, node.owner, is_called=False) or node.owner
    free = written if isinstance(written, ast.Name) and not cx.variable(written) else None
    if free and cx.files.full(*free) in cx.records and (type := cx.declared_type(free)):
        if name == "decode()":
            return records.decode(cx, type, given or [], span)
        shown, members = free.text, ["decode()"]
    elif free and (shown := free.text) in _NAMESPACES:
        if f"{shown}.{node.name.text}" in PRELUDE:
            hints.note_builtin(cx, node.name, PRELUDE[f"{shown}.{node.name.text}"])
            return call_builtin(cx, f"{shown}.{node.name.text}", given or [], span)
        members = [n.removeprefix(f"{shown}.") for n in PRELUDE if n.startswith(f"{shown}.")]
    else:
        owner = cx.check_value(cx, node.owner)
        if owner.type == ERROR or (owner.type == TABLE and not owner.book):
            return failed(span)
        if (owner.type, name) == (AXON, "item()"):
            return cx.axons.item(cx, [Argument(None, owner), *(given or [])], span)
        if (owner.type.name, name) in (("Axon", "add()"), ("dict", "Add()")):
            return _add(cx, node, given or [], span)
        shown, members = str(owner.type), structs.members(owner.type) or records.members(owner)
        members += tables.MEMBERS if owner.type == TABLE else []
        if name in members:
            plain = tables.member if owner.type == TABLE else structs.member
            read = records.member if owner.type.record else plain
            result = read(cx, owner, name, given or [], span)
            definition = cx.places.get(f"{shown}.{name}")
            cx.note(node.name, lambda: f"{result.type} {name}", definition=definition)
            return result
        if any(builtin.is_member_of(owner.type) for builtin in PRELUDE.get(f".{name}", ())):
            return _of_builtin(cx, node, f".{name}", owner, given or [], span)
        members += [
            n[1:]
            for n, found in PRELUDE.items()
            if n[0] == "." and any(builtin.is_member_of(owner.type) for builtin in found)
        ]
    hints.offer_members(cx, node.name, members)
    help = did_you_mean(name, members) or (f"it has {listing(members)}" if members else None)
    if node.name.text in PRELUDE and not did_you_mean(name, members):
        help = f"write `{node.name.text}(...)`"
    return cx.error("unknown-name", f"`{shown}` has no member `{name}`", node.name.span, help=help)


def _of_builtin(
    cx: Context, node: ast.Member, name: str, owner: Typed, given: list[Argument], span: Span
) -> Typed:
    overloads = [builtin for builtin in PRELUDE[name] if builtin.is_member_of(owner.type)]
    hints.note_builtin(cx, node.name, overloads)
    if owner.type.name == "map" and owner.type.args[0] == VECTOR and len(given) == 1:
        if name == ".has()":
            return indexing.read_if_there(cx, owner, given[0].value, span)[0]
        return cx.error("type-mismatch", "a key that is a vector cannot be removed", span)
    if not overloads[0].updates:
        return call_builtin(cx, name, [Argument(None, owner), *given], span)
    steps, owner, write = assignment.place(cx, node.owner, reads=True)
    changed = call_builtin(cx, name, [Argument(None, owner), *given], span)
    return after([*steps, write(changed)], constant(None, VOID, span))


def _add(cx: Context, node: ast.Member, given: list[Argument], span: Span) -> Typed:
    """`x.add(key, value)` gives `x` a changed copy, as `x[key] = value` does."""
    steps, owner, write = assignment.place(cx, node.owner, reads=True)
    if (args := axons.arguments(cx, node.name.text, "key value", given, span)) is None:
        return failed(span)
    change = cx.axons.added if owner.type == AXON else indexing.replaced
    return after(
        [*steps, write(change(cx, owner, args[0], args[1], span))], constant(None, VOID, span)
    )
