"""`sutra fmt`."""

import sys
from pathlib import Path
from typing import Annotated

from sutra.cli import flags
from sutra.cli.output import err
from sutra.core.diagnostics import SutraError, reporting
from sutra.loader.source import read_source
from sutra.syntax.format import format_source
from sutra_runtime import files
from sutra_runtime.core.atomic import replacing

app = flags.new_app()


def _format(path: Path, check: bool) -> bool:
    """Whether the file is in order now."""
    source = read_source(path)
    text = format_source(source)
    if check and text != source.text:
        err(f"{path} is not formatted")
    elif path is files.STANDARD_INPUT and not check:
        sys.stdout.write(text)
    elif text != source.text:
        with replacing(path) as draft:
            draft.write_bytes(text.encode())
    return not check or text == source.text


@app.command("fmt")
def command(
    paths: list[str],
    check: Annotated[
        bool, flags.flag("--check", "Change nothing. The status is 1 if something would change.")
    ] = False,
) -> None:
    """Format programs in place: files, the .su files under folders, or - for standard input."""
    failed = False
    for path in flags.programs(paths):
        try:
            with reporting():
                failed |= not _format(path, check)
        except SutraError as error:
            err(f"{error}\n")
            failed = True
    sys.exit(int(failed))
