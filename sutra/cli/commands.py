"""The `sutra` command."""

import sys
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from sutra.cli import flags, probe, store
from sutra.cli.flags import Json, Sources, Substrate, Trust
from sutra.cli.output import err, out
from sutra.diagnostics import SutraError, UsageError, reporting
from sutra.driver import ROWS_A_BATCH, Program
from sutra.options import DEFAULT_MAX_STEPS, Options
from sutra.source import Source
from sutra.values import show, to_json
from sutra_runtime import cache, files
from sutra_runtime.substrate.names import DEFAULT
from sutra_runtime.substrate.store import FILE_NAME, EmbeddingStore

app = typer.Typer(
    help="Vector-symbolic programs over frozen text embeddings.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

app.add_typer(probe.app, name="probe")
app.add_typer(store.app, name="store")


# Unknown options reach `args`, so that `-1` can be an argument.
@app.command(context_settings={"ignore_unknown_options": True})
def run(
    file: Path,
    args: Annotated[
        list[str] | None, typer.Argument(help="Converted to the parameters' types.")
    ] = None,
    substrate: Substrate = None,
    binding: flags.Binding = None,
    source: Sources = None,
    each: Annotated[
        str | None,
        typer.Option(
            metavar="ROWS", help="Call once a row of CSV, TSV or JSON Lines (- is standard input)."
        ),
    ] = None,
    call: flags.Call = None,
    json: Json = False,
    csv: Annotated[
        bool, typer.Option("--csv", help="With --each, the rows with the result added.")
    ] = False,
    raw: flags.Raw = False,
    max_steps: flags.MaxSteps = DEFAULT_MAX_STEPS,
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="With --each, a Dask scheduler to run on.")
    ] = None,
    trust_remote_code: Trust = False,
) -> None:
    """Run a program's main function."""
    args = args or []
    literal = sys.argv[sys.argv.index("--") :] if "--" in sys.argv else []
    for word in (str(file), *args):
        if word.startswith("--") and word not in literal:
            raise typer.BadParameter(
                f"no such option: {word} (put -- before an argument like this)"
            )
    if csv and (json or each is None):
        raise typer.BadParameter("--csv needs --each, and cannot go with --json")
    if cluster and each is None:
        raise typer.BadParameter("--cluster needs --each")
    if args and each is not None:
        raise typer.BadParameter("with --each, the arguments come from the rows")

    say = err if json or csv else out
    options = Options(substrate, binding, raw, flags.sources(source), max_steps, trust_remote_code)
    program = Program(Source.read(file), options, say)
    if each is not None:
        from sutra.cli.each import Format, Runner, run_each

        name = call or "main"
        parameters = list(program.function(name).parameters)
        runner: Runner = partial(map, partial(program.batch, name))
        size = ROWS_A_BATCH
        if cluster:
            from sutra.cluster import ROWS_A_TASK, spread

            runner, size = partial(spread, cluster, program, name), ROWS_A_TASK
        format: Format = "json" if json else "csv" if csv else "text"
        if not run_each(parameters, runner, _rows(each), format, say, size):
            raise typer.Exit(1)
    elif call is None and not args and "main" not in program.functions:
        program.run()
        err(f"note: {file} has no main function")
    elif (result := program.call(call or "main", *args)) is not None or json:
        out(to_json(result) if json else show(result))


def _rows(each: str) -> Path:
    return files.STANDARD_INPUT if each == "-" else Path(each)


@app.command("eval")
def evaluate(
    file: Path,
    each: Annotated[str, typer.Option(metavar="ROWS", help="The arguments, and what is expected.")],
    expect: Annotated[str, typer.Option(metavar="COLUMN", help="The column of right answers.")],
    none: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="What stands for no answer, as an empty cell does."),
    ] = None,
    substrate: Substrate = None,
    binding: flags.Binding = None,
    source: Sources = None,
    call: flags.Call = None,
    json: Json = False,
    raw: flags.Raw = False,
    max_steps: flags.MaxSteps = DEFAULT_MAX_STEPS,
    trust_remote_code: Trust = False,
) -> None:
    """Show the shares of rows that a program gets right, gets wrong and does not find."""
    from sutra.cli.score import run_scoring

    options = Options(substrate, binding, raw, flags.sources(source), max_steps, trust_remote_code)
    program = Program(Source.read(file), options, err)
    raise typer.Exit(int(not run_scoring(program, call or "main", _rows(each), expect, none, json)))


@app.command()
def check(files: list[Path], substrate: Substrate = None, source: Sources = None) -> None:
    """Parse and type-check programs, and read the files that they declare. No model is loaded."""
    failed = False
    for file in files:
        try:
            with reporting():
                Program(Source.read(file), Options(substrate, sources=flags.sources(source)), out)
        except UsageError:
            raise
        except SutraError as error:
            err(f"{error}\n")
            failed = True
    raise typer.Exit(int(failed))


@app.command("validate-substrate")
def validate_substrate(
    substrates: Annotated[list[str] | None, typer.Argument(metavar="[S]...")] = None,
    substrate: Annotated[list[str] | None, typer.Option(metavar="S", help="Repeatable.")] = None,
    words: Annotated[Path | None, typer.Option(help="Your vocabulary, one entry a line.")] = None,
    triples: Annotated[Path | None, typer.Option(help="A graph, to test its relations.")] = None,
    json: Annotated[bool, typer.Option("--json", help="One JSON object a substrate.")] = False,
    html: flags.Html = None,
    trust_remote_code: Trust = False,
) -> None:
    """Measure whether embedders can be trusted. The status is 1 unless all are approved."""
    from sutra.cli.validate import run_validation

    names = [*(substrates or ()), *(substrate or ())] or [DEFAULT]
    raise typer.Exit(int(not run_validation(names, words, triples, json, html, trust_remote_code)))


class CacheAction(StrEnum):
    show = "show"
    clear = "clear"


@app.command("cache")
def cache_(action: Annotated[CacheAction, typer.Argument()] = CacheAction.show) -> None:
    """Show or clear the cached embeddings and indexes. Downloaded models are left alone."""
    if action == CacheAction.clear:
        cache.clear()
        err(f"cleared {cache.root()}")
        return
    out(str(cache.root()))
    total = 0
    for folder in cache.folders():
        size = sum(file.stat().st_size for file in folder.iterdir())
        texts = EmbeddingStore(folder).count() if (folder / FILE_NAME).exists() else 0
        indexes = len(list(folder.glob("*.hnsw")))
        out(f"{size / 1e6:10,.1f} MB {texts:11,} texts {indexes:3} indexes  {folder.name[:-33]}")
        total += size
    out(f"{total / 1e6:10,.1f} MB in all")
