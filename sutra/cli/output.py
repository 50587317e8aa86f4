"""Writing to the terminal: results to standard output, everything else to standard error."""

import sys

from sutra.diagnostics import printable


def out(text: str) -> None:
    """A terminal is never sent a user's control characters. A pipe gets the text as it is."""
    sys.stdout.write(f"{printable(text) if sys.stdout.isatty() else text}\n")


def err(text: object) -> None:
    sys.stdout.flush()
    print(printable(str(text)), file=sys.stderr)
