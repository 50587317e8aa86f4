"""Giving names and types to the data in a catalog."""

from sutra.check.catalog import Catalog, Rows
from sutra.check.context import Context, Symbol
from sutra.check.names import bare
from sutra.core.types import (
    CODEBOOK,
    ERROR,
    GENERIC,
    GRAPH,
    NAMED,
    PROBE,
    STRING,
    TABLE,
    Type,
    list_of,
)
from sutra.ir import nodes as ir
from sutra.syntax import tree as ast


def declare(cx: Context, node: ast.Memory | ast.Rows, catalog: Catalog) -> None:
    """The name of `rows` stands for their list, and as a type, for one of them."""
    data, (span, name) = catalog.data[node.name.span], node.name
    if isinstance(node, ast.Memory) and not isinstance(data, Rows):
        type = {"graph": GRAPH, "table": TABLE, "probe": PROBE}.get(node.kind, CODEBOOK)
        cx.declare(node.name, Symbol(type, span, data, fixed=f"a {node.kind}"))
        cx.graphs += [data] if type == GRAPH else []
    elif isinstance(data, Rows) and bare(name) not in NAMED and name not in cx.structs:
        cx.structs[name], cx.places[name] = _row_type(cx, bare(name), data.columns), span
        cx.declare(node.name, Symbol(list_of(cx.structs[name]), span, ir.Const(data.rows), "rows"))
    else:
        if bare(name) in NAMED:
            cx.error("declared-twice", f"`{bare(name)}` is a built-in type", span)
        cx.places.setdefault(name, span), cx.structs.setdefault(name, ERROR)
        cx.declare(node.name, Symbol(ERROR, span, None))


def _row_type(cx: Context, name: str, columns: tuple[str, ...]) -> Type:
    """Rows with the same columns have one type, which is named after the first of them."""
    for other, type in cx.structs.items():
        if other not in cx.defaults and set(type.columns or ()) == set(columns):
            return type
    shown = f"row of {name}" if name in (*GENERIC, "array") else name
    return Type(shown, (STRING,) * len(columns), columns=columns)
