"""Checking a table's `find`, `rank` and `link`."""

from collections.abc import Sequence
from typing import Any

from sutra.check.calls import Argument, assign
from sutra.check.context import Context, Typed, failed
from sutra.check.convert import apply, constant, convert, text_or_vector
from sutra.check.records import fitted, over_fields
from sutra.core.diagnostics import Diagnostic
from sutra.core.source import Span
from sutra.core.types import (
    BOOL,
    CONDITION,
    ERROR,
    INT,
    MATCH,
    NUMBER,
    SCALARS,
    STRING,
    TABLE,
    T,
    list_of,
)
from sutra.ir.operations import Param, internal
from sutra.prelude import tables
from sutra_runtime.faults import Fault
from sutra_runtime.records.layout import Field
from sutra_runtime.tables.conditions import Meaning
from sutra_runtime.tables.table import CLOSE_IN_MEANING, Table

MEMBERS = ["find()", "rank()", "link()"]
_OPTIONS = {
    "find": ("at_least", Param(NUMBER, CLOSE_IN_MEANING, named=True), MATCH),
    "rank": ("k", Param(INT, 10, named=True), list_of(MATCH)),
}


def member(cx: Context, owner: Typed, name: str, given: Sequence[Argument], span: Span) -> Typed:
    table, method = owner.book, name.removesuffix("()")
    assert isinstance(table, Table)
    if method == "link":
        return _link(cx, owner, table, given, span)
    (option, param, type), fields = _OPTIONS[method], table.record.fields
    params = dict.fromkeys(fields, Param(STRING, None)) | {option: param}
    if (slots := assign(cx, method, params, given, span)) is None:
        return failed(span)
    *asked, (_, _, setting) = slots
    may_miss = method == "find" and span == cx.forgiven
    values = {n: _asked(cx, fields[n], value, may_miss) for n, _, value in asked if value}
    if not values:
        return cx.error("bad-arguments", f"`{method}` needs a field to look for", span)
    values[option] = convert(cx, setting or constant(param.default, param.type, span), param.type)
    if any(value.type == ERROR for value in values.values()):
        return failed(span)

    def search(wanted: dict[str, Any]) -> Any:
        setting = wanted.pop(option)
        return getattr(table, method)(wanted, setting)

    return over_fields(search, values, (option,), type, span, name=method)


def _asked(cx: Context, field: Field, value: Typed, may_miss: bool) -> Typed:
    """An embedded text goes as that text, so that a blank one can ask nothing."""
    if value.type == CONDITION or (may_miss and value.type == STRING):
        return value
    if value.type in (INT, NUMBER):
        help = "write `near(n, scale)` or `between(n, n)`"
        return cx.error("type-mismatch", "a table's cells are texts", value.span, help=help)
    if (text := text_or_vector(value)) is not value:
        return apply(internal(Meaning, [STRING], CONDITION), [text], value.span)
    return fitted(cx, field, value, keep_match=False)


def _link(cx: Context, owner: Typed, table: Table, given: Sequence[Argument], span: Span) -> Typed:
    from sutra_runtime.tables.linking import shared_columns

    params = {"rows": Param(T), "many": Param(BOOL, False, named=True)}
    if (slots := assign(cx, "link", params, given, span)) is None:
        return failed(span)
    (_, _, rows), (_, _, many) = slots
    assert rows
    if isinstance(rows.book, Table) and rows.type == TABLE:
        names = list(rows.book.columns)
    elif rows.type.name == "list" and rows.type.args[0].columns:
        names = [name for name, type in rows.type.args[0].fields.items() if type in SCALARS]
    elif rows.type == ERROR:
        return rows
    else:
        title = f"`link` takes `rows`, a list of structs or a table, and not `{rows.type}`"
        return cx.error("type-mismatch", title, rows.span)
    try:
        shared_columns(table, names)
    except Fault as fault:
        cx.report(Diagnostic.of(fault, rows.span))
    args = [owner, rows, convert(cx, many or constant(False, BOOL, span), BOOL)]
    return apply(internal(tables.link, [TABLE, rows.type, BOOL], list_of(MATCH)), args, span)
