"""A line for each snap, hop and link, to show where a chain went wrong."""

from collections.abc import Callable
from typing import Any

from sutra.core.diagnostics import one_line
from sutra.evaluate.expressions import Watch
from sutra.ir import nodes as ir
from sutra.report.display import nodes_text
from sutra_runtime.faults import quote
from sutra_runtime.memory.graph import Nodes
from sutra_runtime.memory.matches import Matches


def _snap(match: Matches) -> str:
    (found, label, _, confidence), search, row = match.plain()[0], match.home, int(match.rows[0])
    where = f"in {search.where.book.name}"
    verdict = f"{where}: {quote(label or '')}" if found else search.not_found(row).title
    return f"snap {verdict}, confidence {confidence:.2f}; {search.candidates(row)}"


def _hop(start: Nodes, relation: str, end: Nodes) -> str:
    return f"hop {quote(relation)} from {nodes_text(start)} to {nodes_text(end)}"


_LINES: dict[str, Any] = {
    "snap": lambda _, match: [_snap(match)],
    "hop": lambda args, end: [_hop(args[0], args[1], end)],
    "link": lambda _, found: (f"link, {line}" for line in found.home.reasons()) if found else (),
}


def tracer(write: Callable[[str], object]) -> Watch:
    """For a program that is run a row at a time."""

    def watch(node: ir.Apply) -> Callable[[list[Any], Any], object] | None:
        if not (lines := _LINES.get(node.builtin.name)):
            return None

        def tell(args: list[Any], result: Any) -> None:
            for line in lines(args, result):
                write(one_line(f"{node.span}: {line}"))

        return tell

    return watch
