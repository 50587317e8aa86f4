"""`sutra explain`."""

from pathlib import Path

from sutra.cli import flags
from sutra.cli.output import out
from sutra.core.options import Options
from sutra.driver.program import Program
from sutra.loader.source import read_source

app = flags.new_app()


@app.command("explain")
@flags.with_options
def command(options: Options, file: Path) -> None:
    """Show a program as it will run, how each snap will search, and how full each record is."""
    out(Program(read_source(file), options, out).explain())
