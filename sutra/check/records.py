"""Checking record types, and the expressions that make and read records."""

from collections.abc import Callable, Sequence
from typing import Any

from sutra.check.calls import Argument, assign
from sutra.check.context import Context, Typed, failed
from sutra.check.convert import apply, as_label, attempt, constant, convert, literal
from sutra.check.names import bare
from sutra.core.diagnostics import Diagnostic
from sutra.core.source import Span
from sutra.core.types import (
    BOOL,
    CODEBOOK,
    ERROR,
    GRAPH,
    MATCH,
    MAX_TYPE_DEPTH,
    NAMED,
    STRING,
    TABLE,
    VECTOR,
    VOID,
    Type,
    array_of,
    list_of,
    record_type,
)
from sutra.ir import nodes as ir
from sutra.ir.operations import Param, internal
from sutra.syntax import tree as ast
from sutra_runtime.faults import Fault, did_you_mean
from sutra_runtime.memory.codebook import Codebook
from sutra_runtime.memory.scale import Scale
from sutra_runtime.records import capacity
from sutra_runtime.records.layout import Field, RecordType
from sutra_runtime.records.records import Records, build
from sutra_runtime.tables.table import Table

_TAKEN = (*NAMED, "list", "map", "dict", "tuple", "array", "role", "record", "table")


def declare(cx: Context, program: Sequence[ast.Statement]) -> list[ir.Statement]:
    """Declare every record type. Gives the capacity checks that must wait for the model's width."""
    names: dict[str, ast.Name] = {}
    written: dict[str, ast.Record] = {}
    for node in program:
        name = node.name if isinstance(node, ast.Record) else getattr(node, "row_type", None)
        if name is None:
            continue
        if bare(name.text) in _TAKEN:
            cx.error("declared-twice", f"`{bare(name.text)}` is a built-in type", name.span)
        elif names.setdefault(name.text, name) is not name:
            cx.twice(name, names[name.text].span)
        elif isinstance(node, ast.Record):
            written[name.text] = node
        elif isinstance(node, ast.Memory):
            table = cx.globals[node.name.text].place
            cx.records[name.text] = record_type(table.record) if isinstance(table, Table) else ERROR
    cx.places |= {text: name.span for text, name in names.items()}
    for node in written.values():
        cx.places |= {
            f"{bare(node.name.text)}.{field.name.text}": field.name.span for field in node.fields
        }
        _resolve(cx, node, written, ())

    waiting: list[ir.Statement] = []
    for text, name in names.items():
        record, span = cx.records[text].record, name.span
        if record and (width := record.space.stated_width):
            try:
                capacity.choose(text, record.choices, width)
            except Fault as fault:
                cx.report(Diagnostic.of(fault, span))
        elif record:
            fits = internal(lambda record: record.schedule, [record_type(record)], VOID)
            waiting.append(ir.Apply(fits, (ir.Const(record),), span))
    return waiting


def _resolve(
    cx: Context, node: ast.Record, written: dict[str, ast.Record], within: tuple[str, ...]
) -> None:
    name = node.name.text
    if name in cx.records:
        return
    mistakes, seen, fields = len(cx.diagnostics), dict[str, Span](), []
    for (span, shown), bound, field in node.fields:
        wanted = cx.files.full(span, shown)
        if seen.setdefault(field.text, field.span) is not field.span:
            cx.twice(field, seen[field.text])
        if bound and not (isinstance(bound.value, int) and bound.value > 0):
            cx.error("bad-type", "an array's length is a whole number above 0", bound.span)
        elif wanted in (*within, name) or len(within) >= MAX_TYPE_DEPTH:
            title = f"a record cannot hold itself, or be nested over {MAX_TYPE_DEPTH} deep"
            cx.error("bad-type", title, span, help="link records through a graph")
        else:
            if wanted in written:
                _resolve(cx, written[wanted], written, (*within, name))
            if filler := _filler(cx, wanted, span):
                fields.append(Field(field.text, filler, int(bound.value or 0) if bound else None))
    record = RecordType(bare(name), fields, cx.env.space)
    if not node.fields:
        cx.error("bad-type", "a record needs a field", node.name.span)
    elif record.size > capacity.MAX_LEAVES:
        title = (
            f"{name} has {record.size:,} values, and no vector holds over {capacity.MAX_LEAVES:,}"
        )
        cx.error("too-many-fields", title, node.name.span)
    whole = len(cx.diagnostics) == mistakes and len(fields) == len(node.fields)
    cx.records[name] = record_type(record) if whole else ERROR


def _filler(cx: Context, name: str, span: Span) -> Codebook | RecordType | None:
    if name in cx.records:
        return cx.records[name].record
    symbol = cx.globals.get(name)
    if symbol and getattr(symbol.place, "changes", False):
        help = "a record is read against a fixed set of values; a store can hold the record itself"
        cx.error("bad-type", f"{name} is a store, so it cannot fill a field", span, help=help)
        return None
    if symbol and symbol.type in (CODEBOOK, GRAPH, TABLE):
        return symbol.place if isinstance(symbol.place, Codebook) else None
    help = (
        did_you_mean(bare(name), cx.visible(span, [*cx.globals, *cx.records]))
        or "a field holds one of a known set of values"
    )
    cx.error("unknown-type", f"there is no codebook or record `{bare(name)}`", span, help=help)
    return None


def _type_of(field: Field) -> Type:
    item = record_type(field.filler) if isinstance(field.filler, RecordType) else MATCH
    return array_of(item) if field.bound else item


def _accepted(field: Field) -> list[Type]:
    """What a field can be given, the usual type first."""
    if isinstance(field.filler, RecordType):
        return [list_of(record_type(field.filler)) if field.bound else record_type(field.filler)]
    return [list_of(STRING), list_of(VECTOR)] if field.bound else [STRING, VECTOR]


def fitted(cx: Context, field: Field, value: Typed, keep_match: bool) -> Typed:
    accepted = _accepted(field)
    if isinstance(book := field.filler, Scale):
        value = as_label(cx, constant(book, CODEBOOK, value.span)._replace(book=book), value)
    if keep_match and value.type == _type_of(field) == MATCH:
        return value
    for label in value.items or (value,):
        if isinstance(field.filler, Codebook) and label.type == STRING and literal(label):
            try:
                field.filler.ids([literal(label)])
            except Fault as fault:
                cx.report(Diagnostic.of(fault, label.span))
    wanted = next((type for type in accepted if attempt(value, type)), accepted[0])
    return convert(cx, value, wanted, f"this is the field `{field.name}`")


def over_fields(
    run: Callable[[dict[str, Any]], Any],
    values: dict[str, Typed],
    shared: Sequence[str],
    type: Type,
    span: Span,
    name: str = "",
) -> Typed:
    """Call `run` with the values by name, each for all rows at once unless it is `shared`."""
    names = list(values)
    params = [
        Param(v.type, each=not v.type.is_stacked and n not in shared) for n, v in values.items()
    ]
    builtin = internal(
        lambda *args: run(dict(zip(names, args, strict=True))), params, type, batched=True
    )
    return apply(builtin._replace(name=name or builtin.name), list(values.values()), span)


def construct(
    cx: Context, type: Type, given: Sequence[Argument], span: Span, base: Typed | None = None
) -> Typed:
    """`Film(title: ...)`, or with a base, `film.with(title: ...)`."""
    if not (record := type.record):
        return failed(span)
    params = {name: Param(_accepted(field)[0], None) for name, field in record.fields.items()}
    if (slots := assign(cx, "with" if base else type.name, params, given, span)) is None:
        return failed(span)
    values = {
        n: fitted(cx, record.fields[n], value, keep_match=True) for n, _, value in slots if value
    }
    if any(value.type == ERROR for value in values.values()):
        return failed(span)

    def pack(fillers: dict[str, Any]) -> Records:
        old = fillers.pop("", None)
        return build(record, fillers, old)

    return over_fields(pack, ({"": base} if base else {}) | values, (), type, span)


def decode(cx: Context, type: Type, given: Sequence[Argument], span: Span) -> Typed:
    if not assign(cx, "decode", {"v": Param(VECTOR)}, given, span) or not (record := type.record):
        return failed(span)
    vector = convert(cx, given[0].value, VECTOR, "this is what is decoded")
    return apply(
        internal(lambda v: Records.of(record, v), [VECTOR], type, batched=True), [vector], span
    )


def members(owner: Typed) -> list[str]:
    return [*owner.type.record.fields, "exact", "absent", "with()"] if owner.type.record else []


def member(cx: Context, owner: Typed, name: str, given: Sequence[Argument], span: Span) -> Typed:
    """One of `members(owner)`. A field hides anything else of its name."""
    assert owner.type.record
    if field := owner.type.record.fields.get(name):
        read = internal(lambda r: r.field(name), [owner.type], _type_of(field), batched=True)
    elif name == "with()":
        return construct(cx, owner.type, given, span, owner)
    else:
        read = internal(lambda r: getattr(r, name).tolist(), [owner.type], BOOL, batched=True)
    return apply(read, [owner], span)
