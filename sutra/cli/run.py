"""`sutra run`."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from sutra.cli import flags
from sutra.cli.output import err, out
from sutra.core.options import Options
from sutra.driver.program import Program
from sutra.driver.runner import ROWS_A_BATCH
from sutra.loader.source import read_source
from sutra.values.kinds import show, to_json

app = flags.new_app()


# Unknown options reach `args`, so that `-1` can be an argument.
@app.command("run", context_settings={"ignore_unknown_options": True})
@flags.with_options
def command(
    options: Options,
    context: Context,
    file: Path,
    args: Annotated[list[str] | None, Argument()] = None,
    each: Annotated[
        str | None, Option(metavar="ROWS", help="Call once a row of a table (- is standard input).")
    ] = None,
    call: flags.Call = None,
    json: flags.Json = False,
    csv: Annotated[
        bool,
        flags.flag("--csv", "A list of structs as a table; with --each, the rows and the result."),
    ] = False,
    cluster: Annotated[
        str | None, Option(metavar="ADDRESS", help="With --each, a Dask scheduler to run on.")
    ] = None,
    trace: Annotated[
        bool, flags.flag("--trace", "Show each snap and hop, on standard error.")
    ] = False,
) -> None:
    """Run a program's main function. ARGS are converted to its parameters' types."""
    args = args or []
    literal = sys.argv[sys.argv.index("--") :] if "--" in sys.argv else []
    for word in (str(file), *args):
        if word.startswith("--") and word not in literal:
            name = word.partition("=")[0]
            context.fail(f"no such option: {name} (put -- before an argument like this)")
    if csv and json:
        context.fail("--csv cannot go with --json")
    if cluster and (trace or each is None):
        context.fail("--cluster needs --each, and cannot go with --trace")
    if args and each is not None:
        context.fail("with --each, the arguments come from the rows")

    say, name = err if json or csv else out, call or "main"
    watch = None
    if trace:
        from sutra.report.trace import tracer

        watch = tracer(err)
    program = Program(read_source(file), options, say, watch)
    if each is not None:
        from sutra.cli.each import Format, locally, run_each

        runner = locally(program, name)
        size = 1 if trace else ROWS_A_BATCH
        if cluster:
            from sutra.driver.cluster import ROWS_A_TASK, spread

            runner, size = partial(spread, cluster, program, name), ROWS_A_TASK
        format: Format = "json" if json else "csv" if csv else "text"
        sys.exit(
            int(not run_each(program.function(name), runner, flags.rows(each), format, say, size))
        )
    elif csv:
        from sutra.cli.each import write_table

        returns = program.function(name).returns
        if returns.name != "list" or not (columns := returns.args[0].columns):
            context.fail("--csv needs --each, or a function that returns a list of structs")
        write_table(columns, program.call(name, *args))
    elif call is None and not args and "main" not in program.functions:
        program.run()
        err(f"note: {file} has no main function")
    elif (result := program.call(name, *args)) is not None or json:
        out(to_json(result) if json else show(result))
