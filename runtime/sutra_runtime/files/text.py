"""Turning files into checked lines of text."""

from __future__ import annotations

import io
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from pathlib import Path
from unicodedata import normalize

from sutra_runtime.faults import SetupFault, did_you_mean

STANDARD_INPUT = Path("<standard input>")  # this very object: no file name is taken for it
MAX_LINE = 16_000_000

_UNDECODED = re.compile("[\0\ud800-\udfff]")

composed = partial(normalize, "NFC")
"""Accents are composed wherever text enters, so that equal-looking names are equal."""

Line = tuple[int, str]


def bad_line(path: Path, line: int, problem: str, help: str | None = None) -> SetupFault:
    return SetupFault("bad-file", f"{path}, line {line}: {problem}", help)


@contextmanager
def opened(path: Path) -> Iterator[io.TextIOBase]:
    """Open UTF-8 text. `checked` reports any bytes that are not."""
    if "\0" in str(path):
        raise SetupFault("no-file", f"cannot read {path}: a path cannot hold a NUL")
    try:
        source = sys.stdin.fileno() if path is STANDARD_INPUT else path
        with open(
            source, encoding="utf-8-sig", errors="surrogateescape", closefd=source is path
        ) as file:
            yield file
    except OSError as error:
        siblings = [sibling.name for sibling in islice(path.parent.glob("*"), 10_000)]
        help = (
            did_you_mean(path.name, siblings, 0.7) if isinstance(error, FileNotFoundError) else None
        )
        raise SetupFault("no-file", f"cannot read {path}: {error.strerror}", help) from error


def checked(text: str, path: Path, first_line: int = 1) -> str:
    if ("\0" in text or not text.isascii()) and (bad := _UNDECODED.search(text)):
        line = first_line + text.count("\n", 0, bad.start())
        raise bad_line(path, line, "this is not UTF-8 text", "save the file as UTF-8")
    return composed(text)


def read_lines(path: Path) -> Iterator[Line]:
    """Numbered lines without their ends, read a block at a time."""

    def read() -> Iterator[Iterator[Line]]:
        number = 1
        with opened(path) as file:
            while block := file.read(1 << 16):
                rest = file.readline(MAX_LINE)
                lines = checked(block + rest, path, number).removesuffix("\n").split("\n")
                if len(rest) == MAX_LINE:
                    raise bad_line(
                        path, number + len(lines) - 1, f"it is over {MAX_LINE:,} characters long"
                    )
                yield enumerate(lines, number)
                number += len(lines)

    return chain.from_iterable(read())


def read_words(path: Path) -> list[str]:
    """One entry a line. Only blank lines are skipped."""
    return [word for _, line in read_lines(path) if (word := line.strip())]
