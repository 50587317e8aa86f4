"""Declaring plain rows, whose columns are known by name when the program is checked."""

from collections.abc import Sequence
from operator import itemgetter
from pathlib import Path

from sutra import ir
from sutra.check.context import Context, Symbol, Typed
from sutra.check.convert import apply
from sutra.diagnostics import Diagnostic
from sutra.prelude.builtin import internal
from sutra.source import Span
from sutra.syntax import tree as ast
from sutra.types import ERROR, NAMED, STRING, Type, list_of
from sutra_runtime import files
from sutra_runtime.faults import Fault


def declare(cx: Context, node: ast.Rows, paths: Sequence[Path]) -> None:
    """The name stands for the list of rows, and as a type, for one of them."""
    name = node.name.text
    tables = []
    for path, origin in zip(paths, (*node.origins, *node.origins[-1:] * len(paths)), strict=False):
        try:
            tables.append(files.read_grid(path).columns())
            if not tables[-1]:
                raise Fault("empty", f"{name} has no rows in {path}")
        except Fault as fault:
            cx.report(Diagnostic.of(fault, origin.span))
            cx.rows[name] = ERROR
    if name in NAMED:
        cx.rows[name] = cx.error(
            "declared-twice", f"`{name}` is a built-in type", node.name.span
        ).type
    if name in cx.rows:
        cx.declare(node.name, Symbol(ERROR, node.name.span, None))
        return
    columns = tuple(column for column in tables[0] if all(column in table for table in tables))
    rows = tuple(
        dict(zip(columns, cells, strict=True))
        for table in tables
        for cells in zip(*(table[column] for column in columns), strict=True)
    )
    cx.rows[name] = Type(name, columns=columns)
    cx.declare(node.name, Symbol(list_of(cx.rows[name]), node.name.span, ir.Const(rows), "rows"))


def cell(row: Typed, column: str, span: Span) -> Typed:
    return apply(internal(itemgetter(column), [row.type], STRING), [row], span)
