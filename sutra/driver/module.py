"""A checked program together with the stores that it declares."""

from collections.abc import Sequence
from typing import NamedTuple

from sutra.check.context import Context
from sutra.check.program import check
from sutra.check.spaces import Homes
from sutra.core.diagnostics import SutraError, in_order
from sutra.core.options import Options
from sutra.core.source import Source
from sutra.ir import nodes as ir
from sutra.ir.verify import verified
from sutra.loader.declarations import load
from sutra.loader.reading import afresh
from sutra.syntax import tree as ast
from sutra.values.environment import Environment
from sutra_runtime.memory.graph import Graph
from sutra_runtime.stores.session import Session


class Module(NamedTuple):
    env: Environment
    top: ir.Function
    functions: dict[str, ir.Function]
    homes: Homes
    context: Context
    session: Session

    @property
    def graphs(self) -> list[Graph]:
        return [graph for graph in self.context.graphs if isinstance(graph, Graph)]

    def at(self, function: str, end: str) -> "Module":
        """The module as a function's parameter or result sees it, in that value's own space."""
        home = self.homes.get((function, end))
        return self._replace(env=home) if home else self


def build(
    source: Source,
    program: Sequence[ast.Statement],
    options: Options,
    earlier: Module | None = None,
    last: ast.Expr | None = None,
) -> Module:
    """Load and check. `earlier` and `last` are for a cell, as in `check`."""
    session, context = (earlier.session, earlier.context) if earlier else (Session(), None)
    catalog = load(source, program, options, session, afresh, context)
    cx, functions, homes = check(program, catalog, context, last)
    if cx.diagnostics:
        raise SutraError(in_order(cx.diagnostics))
    return Module(cx.env, verified(functions, "checking").pop(""), functions, homes, cx, session)
