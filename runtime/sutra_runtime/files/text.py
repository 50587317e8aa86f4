"""Turning files into checked lines of text."""

import json
import math
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader, TextIOWrapper
from itertools import chain, islice
from pathlib import Path
from typing import Any

from sutra_runtime.core.text import SAVE_AS_UTF8, checked, composed, first_fault
from sutra_runtime.faults import SetupFault, did_you_mean
from sutra_runtime.files.arriving import Arriving

STANDARD_INPUT = Path("<standard input>")  # this very object: no file name is taken for it
MAX_FILE = 500_000_000
MAX_LINE = 16_000_000
_BLOCK = 1 << 20

_FORMULA = re.compile(r"[\t\r]|\s*(?![+-]?[\d.]+([eE][+-]?\d+)?$)[=+@-]")

Line = tuple[int, str]
Record = tuple[int, list[Any]]
"""A row's cells, and the line that it starts on."""


def within(limit: float, size: int, path: Path) -> None:
    if size > limit:
        raise SetupFault("too-large", f"{path} holds over {limit / 1e6:,.0f} MB")


@contextmanager
def opened(path: Path) -> Iterator[BufferedReader]:
    if "\0" in str(path):
        raise SetupFault("no-file", f"cannot read {path}: a path cannot hold a NUL")
    try:
        source = 0 if path is STANDARD_INPUT else path
        with open(source, "rb", closefd=source is path) as file:
            yield file
    except OSError as error:
        help = None
        if isinstance(error, FileNotFoundError):
            siblings = [sibling.name for sibling in islice(path.parent.glob("*"), 10_000)]
            help = did_you_mean(path.name, siblings, 0.7)
        raise SetupFault(
            "no-file", f"cannot read {path}: {error.strerror or error}", help
        ) from error


def is_live(path: Path) -> bool:
    """Whether it is a pipe or a terminal, whose next line may be long in coming."""
    try:
        return not stat.S_ISREG(os.stat(0 if path is STANDARD_INPUT else path).st_mode)  # noqa: PTH116
    except OSError, ValueError:  # opening it will say what is wrong
        return False


def _texts(path: Path, streamed: bool) -> Iterator[str]:
    """A file's text, in blocks of whole lines. Only a streamed file may be of any size."""
    with opened(path) as file:
        limit = math.inf if streamed else MAX_FILE
        within(limit, 0 if path is STANDARD_INPUT else path.stat().st_size, path)
        size, text = 0, TextIOWrapper(file, json.detect_encoding(file.peek(4)), "surrogateescape")
        by_line = streamed and is_live(path)
        try:
            while block := ("" if by_line else text.read(_BLOCK)) + (
                rest := text.readline(MAX_LINE)
            ):
                if len(rest) == MAX_LINE:
                    title = f"{path} has a line of over {MAX_LINE / 1e6:.0f} MB"
                    raise SetupFault("too-large", title)
                within(limit, size := size + len(block), path)
                yield block
        except UnicodeError:
            raise SetupFault("bad-file", f"{path} cannot be read as text", SAVE_AS_UTF8) from None


def text_lines(path: Path, streamed: bool = False) -> Iterator[Line]:
    """Numbered lines without their ends. Those before a faulty one are all given."""

    def runs() -> Iterator[Iterator[Line]]:
        number = 1
        for text in _texts(path, streamed):
            if (bad := first_fault(text)) >= 0:
                yield enumerate(composed(text[:bad]).split("\n")[:-1], number)
            lines = checked(text, path, number).removesuffix("\n").split("\n")
            yield enumerate(lines, number)
            number += len(lines)

    return chain.from_iterable(runs())


def peeked[T](rows: Iterator[T], count: int, pause: float = 0) -> tuple[list[T], Iterator[T]]:
    """The first rows, and the rest. A fault that comes after some rows waits for its turn.

    With a `pause`, in seconds, they end early if the next one is that long in coming.
    """
    if pause:
        rows = rows if isinstance(rows, Arriving) else Arriving(rows)
        return rows.ready(count, pause), rows

    def raising(fault: SetupFault) -> Iterator[T]:
        yield from ()
        raise fault

    first: list[T] = []
    try:
        first.extend(islice(rows, count))
    except SetupFault as fault:
        if not first:
            raise
        return first, raising(fault)
    return first, rows


def is_formula(cell: str) -> bool:
    """Whether a spreadsheet would run it."""
    return bool(_FORMULA.match(cell))
