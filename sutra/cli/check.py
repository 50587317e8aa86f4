"""`sutra check`."""

import sys
from pathlib import Path
from typing import Any

import click

from sutra.cli import flags
from sutra.cli.output import err, out
from sutra.diagnostics import SutraError, UsageError, reporting
from sutra.driver import Program
from sutra.options import Options
from sutra.source import Source


@click.command()
@click.argument("files", nargs=-1, required=True, type=flags.PATH)
@flags.substrate
@flags.sources
def command(files: tuple[Path, ...], **options: Any) -> None:
    """Parse and type-check programs, and read the files that they declare. No model is loaded."""
    failed = False
    for file in files:
        try:
            with reporting():
                Program(Source.read(file), Options(**options), out)
        except UsageError:
            raise
        except SutraError as error:
            err(f"{error}\n")
            failed = True
    sys.exit(int(failed))
