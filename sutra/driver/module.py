"""A checked program together with the stores that it declares."""

from collections.abc import Sequence
from typing import NamedTuple

from sutra.check.context import Context
from sutra.check.notes import Notes
from sutra.check.program import check
from sutra.check.spaces import Homes
from sutra.core.diagnostics import SutraError, in_order
from sutra.core.options import Options
from sutra.core.source import Source
from sutra.ir import nodes as ir
from sutra.ir.verify import verified
from sutra.loader.declarations import load
from sutra.loader.imports import link
from sutra.loader.reading import afresh, if_changed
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

    def at(self, function: str, end: str) -> Module:
        """The module as a function's parameter or result sees it, in that value's own space."""
        home = self.homes.get((function, end))
        return self._replace(env=home) if home else self


def without_tests(program: Sequence[ast.Statement]) -> list[ast.Statement]:
    return [node for node in program if getattr(node, "test", None) is None]


def examine(
    source: Source,
    program: Sequence[ast.Statement],
    options: Options,
    session: Session,
    earlier: Context | None = None,
    last: ast.Expr | None = None,
    notes: Notes | None = None,
) -> tuple[Context, dict[str, ir.Function], Homes]:
    """Link, load and check, with arguments as for `check`. An editor, which takes `notes`, reads a
    file again only if it has changed. Earlier cells' functions are checked again, since what they
    use may have been declared anew."""
    read = if_changed if notes else afresh
    linked, files = link(source, program, read, earlier.files if earlier else None)
    new = {node.name.text for node in linked if isinstance(node, ast.Function)}
    kept = (
        [
            s.node
            for name, s in earlier.signatures.items()
            if name not in new and s.node.test is None
        ]
        if earlier
        else []
    )
    catalog = load(source, linked := [*kept, *linked], options, session, read, files, earlier)
    return check(linked, catalog, earlier, last, notes)


def build(
    source: Source,
    program: Sequence[ast.Statement],
    options: Options,
    earlier: Module | None = None,
    last: ast.Expr | None = None,
) -> Module:
    session, context = (earlier.session, earlier.context) if earlier else (Session(), None)
    cx, functions, homes = examine(source, program, options, session, context, last)
    if cx.diagnostics:
        raise SutraError(in_order(cx.diagnostics))
    return Module(cx.env, verified(functions, "checking").pop(""), functions, homes, cx, session)
