"""`sutra explain`."""

from pathlib import Path
from typing import Any

import click

from sutra.cli import flags
from sutra.cli.output import out
from sutra.driver import Program
from sutra.options import Options
from sutra.source import Source


@click.command()
@click.argument("file", type=flags.PATH)
@flags.options
def command(file: Path, **options: Any) -> None:
    """Show a program as it will run, how each snap will search, and how full each record is."""
    out(Program(Source.read(file), Options(**options), out).explain())
