"""`sutra eval`."""

from functools import partial
from pathlib import Path

from sutra.cli.each import results
from sutra.cli.output import out, width
from sutra.driver import Program
from sutra.report import terminal
from sutra.scoring import Scores
from sutra.types import MATCH, NODES, VOID
from sutra.values import to_json
from sutra_runtime import files
from sutra_runtime.faults import Fault


def run_scoring(
    program: Program, name: str, path: Path, expect: str, none: str | None, json: bool
) -> bool:
    """Write the report, and tell whether no row failed for a reason other than not being found."""
    function = program.function(name)
    returns = function.returns
    if returns == VOID or (
        returns.holds_vectors and returns not in (MATCH, NODES) and not returns.record
    ):
        raise Fault("usage", f"`{name}` returns `{returns}`, which no cell can be compared with")
    rows = files.read_table(path, [*function.parameters, expect], streamed=True)
    scores, count = Scores(returns == NODES, none), 0
    run = partial(program.batch, name, guesses=returns == MATCH)
    for row, value, fault, _ in results(rows, len(function.parameters), lambda b: map(run, b)):
        scores.add(row, value, fault)
        count += 1
    if not count:
        raise Fault("empty", f"{path} has no rows")
    sheets = scores.sheets(by_threshold=returns == MATCH)
    if json:
        out(to_json(scores.figures() | {sheet.key: sheet.plain() for sheet in sheets}))
    else:
        out(terminal.tables(sheets, [], width()).rstrip())
    return not scores.failed
