"""`sutra run`."""

import sys
from functools import partial
from pathlib import Path
from typing import Any

import click

from sutra.cli import flags
from sutra.cli.output import err, out
from sutra.driver import Program
from sutra.options import Options
from sutra.runner import ROWS_A_BATCH
from sutra.source import Source
from sutra.values import show, to_json


# Unknown options reach `args`, so that `-1` can be an argument.
@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("file", type=flags.PATH)
@click.argument("args", nargs=-1)
@click.option(
    "--each",
    metavar="ROWS",
    callback=flags.rows,
    help="Call once a row of a table (- is standard input).",
)
@flags.call
@flags.json
@flags.flag("--csv", "With --each, the rows with the result added.")
@click.option("--cluster", metavar="ADDRESS", help="With --each, a Dask scheduler to run on.")
@flags.flag("--trace", "Show each snap and hop, on standard error.")
@flags.options
def command(
    file: Path,
    args: tuple[str, ...],
    each: Path | None,
    call: str | None,
    json: bool,
    csv: bool,
    cluster: str | None,
    trace: bool,
    **options: Any,
) -> None:
    """Run a program's main function. ARGS are converted to its parameters' types."""
    literal = sys.argv[sys.argv.index("--") :] if "--" in sys.argv else []
    for word in (str(file), *args):
        if word.startswith("--") and word not in literal:
            name = word.partition("=")[0]
            raise click.UsageError(f"no such option: {name} (put -- before an argument like this)")
    if csv and (json or each is None):
        raise click.UsageError("--csv needs --each, and cannot go with --json")
    if cluster and (trace or each is None):
        raise click.UsageError("--cluster needs --each, and cannot go with --trace")
    if args and each is not None:
        raise click.UsageError("with --each, the arguments come from the rows")

    say, name = err if json or csv else out, call or "main"
    watch = None
    if trace:
        from sutra.trace import tracer

        watch = tracer(err)
    program = Program(Source.read(file), Options(**options), say, watch)
    if each is not None:
        from sutra.cli.each import Format, locally, run_each

        runner = locally(program, name)
        size = 1 if trace else ROWS_A_BATCH
        if cluster:
            from sutra.cluster import ROWS_A_TASK, spread

            runner, size = partial(spread, cluster, program, name), ROWS_A_TASK
        format: Format = "json" if json else "csv" if csv else "text"
        parameters = list(program.function(name).parameters)
        sys.exit(int(not run_each(parameters, runner, each, format, say, size)))
    elif call is None and not args and "main" not in program.functions:
        program.run()
        err(f"note: {file} has no main function")
    elif (result := program.call(name, *args)) is not None or json:
        out(to_json(result) if json else show(result))
