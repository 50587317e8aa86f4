"""A line for each snap, hop and link, to show where a chain went wrong."""

from collections.abc import Callable, Iterator
from typing import Any

from sutra.core.diagnostics import one_line
from sutra.evaluate.expressions import Watch
from sutra.ir import nodes as ir
from sutra.report.display import nodes_text
from sutra.values.kinds import to_json
from sutra_runtime.faults import quote
from sutra_runtime.memory.graph import BACKWARDS, Nodes
from sutra_runtime.memory.matches import Matches
from sutra_runtime.memory.walks import routes

_MOST_WALKS = 20


def _snap(match: Matches) -> str:
    (found, label, _, confidence), search, row = match.plain()[0], match.home, int(match.rows[0])
    where = f"in {search.where.book.name}"
    verdict = f"{where}: {quote(label or '')}" if found else search.not_found(row).title
    return f"snap {verdict}, confidence {confidence:.2f}; {search.candidates(row)}"


def _hop(args: list[Any], end: Nodes) -> Iterator[str]:
    """After its summary comes, for each node that it reached, a walk that led there."""
    start, path, returning = args
    shown, path = (quote(path), [path]) if type(path) is str else (to_json(list(path)), list(path))
    yield f"hop {shown} from {nodes_text(start)} to {nodes_text(end)}"
    for first, *rest in routes(start, path, returning, _MOST_WALKS):
        arrows = (f"<-{r[1:]}-" if r.startswith(BACKWARDS) else f"-{r}->" for r in path)
        steps = (f"{arrow} {quote(node)}" for arrow, node in zip(arrows, rest, strict=True))
        yield " ".join(["walk", quote(first), *steps])
    if len(end.ids) > _MOST_WALKS:
        yield f"and walks to {len(end.ids) - _MOST_WALKS:,} more"


_LINES: dict[str, Any] = {
    "snap": lambda _, match: [_snap(match)],
    "hop": _hop,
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
