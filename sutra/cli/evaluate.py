"""`sutra eval`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from sutra.cli import flags
from sutra.cli.each import locally, read_rows, results
from sutra.cli.output import err, out, width
from sutra.core.options import Options
from sutra.core.types import MATCH, NODES, VOID
from sutra.driver.program import Program
from sutra.loader.source import read_source
from sutra.report import terminal
from sutra.report.scoring import Scores
from sutra.values.kinds import to_json
from sutra_runtime.faults import Fault

app = flags.new_app()


@app.command("eval")
@flags.with_options
def command(
    options: Options,
    file: Path,
    each: Annotated[str, Option(metavar="ROWS", help="The arguments, and what is expected.")],
    expect: Annotated[str, Option(metavar="COLUMN", help="The column of right answers.")],
    none: Annotated[
        str | None, Option(help="What stands for no answer, as an empty cell does.")
    ] = None,
    call: flags.Call = None,
    json: flags.Json = False,
) -> None:
    """Show the shares of rows that a program gets right, gets wrong and does not find."""
    program, name = Program(read_source(file), options, err), call or "main"
    function = program.function(name)
    returns = function.returns
    if returns == VOID or (
        returns.holds_vectors and returns not in (MATCH, NODES) and not returns.record
    ):
        raise Fault("usage", f"`{name}` returns `{returns}`, which no cell can be compared with")
    rows = read_rows(function, path := flags.rows(each), expect)
    scores, count = Scores(returns == NODES or returns.is_set, none), 0
    run = locally(program, name, guesses=returns == MATCH)
    for row, value, fault, _ in results(rows, len(function.parameters), run):
        scores.add(row, value, fault)
        count += 1
    if not count:
        raise Fault("empty", f"{path} has no rows")
    tables = scores.tables(by_threshold=returns == MATCH)
    if json:
        out(to_json(scores.figures() | {table.key: table.plain() for table in tables}))
    else:
        out(terminal.tables(tables, [], width()).rstrip())
    sys.exit(int(scores.failed))
