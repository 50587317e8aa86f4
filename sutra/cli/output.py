"""Writing to the terminal: results to standard output, everything else to standard error."""

import shutil
import sys

from sutra.core.diagnostics import printable

_PIPED_WIDTH = 200


def width() -> int:
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else _PIPED_WIDTH


def out(text: str) -> None:
    """A terminal is never sent a user's control characters. A pipe gets the text as it is."""
    sys.stdout.write(f"{printable(text) if sys.stdout.isatty() else text}\n")


def err(text: object) -> None:
    sys.stdout.flush()
    print(printable(str(text)), file=sys.stderr)
