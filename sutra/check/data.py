"""Giving names and types to the data in a catalog."""

from sutra.check.catalog import Catalog, Rows
from sutra.check.context import Context, Symbol
from sutra.core.types import CODEBOOK, ERROR, GRAPH, NAMED, PROBE, TABLE, Type, list_of
from sutra.ir import nodes as ir
from sutra.syntax import tree as ast


def declare(cx: Context, node: ast.Memory | ast.Rows, catalog: Catalog) -> None:
    """The name of `rows` stands for their list, and as a type, for one of them."""
    data, (span, name) = catalog.data[node.name.span], node.name
    if isinstance(node, ast.Memory) and not isinstance(data, Rows):
        type = {"graph": GRAPH, "table": TABLE, "probe": PROBE}.get(node.kind, CODEBOOK)
        cx.declare(node.name, Symbol(type, span, data, fixed=f"a {node.kind}"))
        cx.graphs += [data] if type == GRAPH else []
    elif isinstance(data, Rows) and name not in NAMED and name not in cx.rows:
        cx.rows[name] = Type(name, columns=data.columns)
        cx.declare(node.name, Symbol(list_of(cx.rows[name]), span, ir.Const(data.rows), "rows"))
    else:
        if name in NAMED:
            cx.error("declared-twice", f"`{name}` is a built-in type", span)
        cx.rows.setdefault(name, ERROR)
        cx.declare(node.name, Symbol(ERROR, span, None))
