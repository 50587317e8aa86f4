"""`sutra check`."""

import sys
from pathlib import Path

from sutra.cli import flags
from sutra.cli.output import err, out
from sutra.core.diagnostics import SutraError, UsageError, reporting
from sutra.core.options import Options
from sutra.driver.program import Program
from sutra.loader.source import read_source

app = flags.new_app()


@app.command("check")
def command(
    files: list[Path], substrate: flags.Substrate = None, sources: flags.Sources = None
) -> None:
    """Parse and type-check programs, and read the files that they declare. No model is loaded."""
    failed, options = False, Options(substrate, sources=flags.by_name(sources))
    for file in files:
        try:
            with reporting():
                Program(read_source(file), options, out, with_tests=True)
        except UsageError:
            raise
        except SutraError as error:
            err(f"{error}\n")
            failed = True
    sys.exit(int(failed))
