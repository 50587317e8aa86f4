"""`sutra eval`."""

import sys
from pathlib import Path
from typing import Any

import click

from sutra.cli import flags
from sutra.cli.each import locally, results
from sutra.cli.output import err, out, width
from sutra.driver import Program
from sutra.options import Options
from sutra.report import terminal
from sutra.scoring import Scores
from sutra.source import Source
from sutra.types import MATCH, NODES, VOID
from sutra.values import to_json
from sutra_runtime import files
from sutra_runtime.faults import Fault


@click.command()
@click.argument("file", type=flags.PATH)
@click.option(
    "--each",
    "path",
    metavar="ROWS",
    required=True,
    callback=flags.rows,
    help="The arguments, and what is expected.",
)
@click.option("--expect", metavar="COLUMN", required=True, help="The column of right answers.")
@click.option("--none", metavar="TEXT", help="What stands for no answer, as an empty cell does.")
@flags.call
@flags.json
@flags.options
def command(
    file: Path,
    path: Path,
    expect: str,
    none: str | None,
    call: str | None,
    json: bool,
    **options: Any,
) -> None:
    """Show the shares of rows that a program gets right, gets wrong and does not find."""
    program, name = Program(Source.read(file), Options(**options), err), call or "main"
    function = program.function(name)
    returns = function.returns
    if returns == VOID or (
        returns.holds_vectors and returns not in (MATCH, NODES) and not returns.record
    ):
        raise Fault("usage", f"`{name}` returns `{returns}`, which no cell can be compared with")
    rows = files.read_table(path, [*function.parameters, expect], streamed=True)
    scores, count = Scores(returns == NODES, none), 0
    run = locally(program, name, guesses=returns == MATCH)
    for row, value, fault, _ in results(rows, len(function.parameters), run):
        scores.add(row, value, fault)
        count += 1
    if not count:
        raise Fault("empty", f"{path} has no rows")
    sheets = scores.sheets(by_threshold=returns == MATCH)
    if json:
        out(to_json(scores.figures() | {sheet.key: sheet.plain() for sheet in sheets}))
    else:
        out(terminal.tables(sheets, [], width()).rstrip())
    sys.exit(int(scores.failed))
