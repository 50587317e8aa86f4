"""Turning files into checked lines of text."""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from io import BufferedReader
from itertools import chain, islice
from pathlib import Path
from unicodedata import normalize

from sutra_runtime.faults import SetupFault, did_you_mean

STANDARD_INPUT = Path("<standard input>")  # this very object: no file name is taken for it
MAX_FILE = 500_000_000
MAX_LINE = 16_000_000
_BLOCK = 1 << 20

_ENCODINGS = ("utf-8", "windows-1252", "utf-16le", "utf-16be")  # anything else would be a guess

_FORMULA = re.compile(r"[\t\r]|\s*(?![+-]?[\d.]+([eE][+-]?\d+)?$)[=+@-]")

composed = partial(normalize, "NFC")
"""Accents are composed wherever text enters, so that equal-looking names are equal."""

Line = tuple[int, str]


def bad_line(path: Path, line: int, problem: str, help: str | None = None) -> SetupFault:
    return SetupFault("bad-file", f"{path}, line {line}: {problem}", help)


def within(limit: int, size: int, path: Path) -> None:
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


def checked(text: str, path: Path, first_line: int = 1) -> str:
    """Text with plain line ends and composed accents."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    try:
        if not text.isascii():
            text.encode()  # the fastest way to find a lone surrogate
        bad = text.find("\0")
    except UnicodeEncodeError as error:
        bad = error.start
    if bad >= 0:
        line = first_line + text.count("\n", 0, bad)
        raise bad_line(path, line, "this cannot be read as text", "save the file as UTF-8")
    return composed(text)


def _texts(path: Path, streamed: bool) -> Iterator[str]:
    """A file's text: all at once, or if `streamed`, in blocks of whole lines."""
    from bs4 import UnicodeDammit

    with opened(path) as file:
        if not streamed and path is not STANDARD_INPUT:
            within(MAX_FILE, path.stat().st_size, path)
        # UTF-16 cannot be cut at a line's end without being decoded, so it gets one large block.
        size = (
            MAX_FILE + 1
            if not streamed
            else MAX_LINE
            if file.peek(2)[:2] in (BOM_UTF16_LE, BOM_UTF16_BE)
            else _BLOCK
        )
        while block := file.read(size):
            within(MAX_FILE, len(block), path)
            block += (rest := file.readline(MAX_LINE))
            if len(rest) == MAX_LINE:
                raise SetupFault("too-large", f"{path} has a line of over {MAX_LINE / 1e6:.0f} MB")
            decoded = UnicodeDammit(block, user_encodings=_ENCODINGS[:2])
            if (
                decoded.contains_replacement_characters
                or decoded.original_encoding not in _ENCODINGS
            ):
                raise SetupFault("bad-file", f"{path} cannot be read as text", "save it as UTF-8")
            yield decoded.unicode_markup or ""


def text_lines(path: Path, streamed: bool = False) -> Iterator[Line]:
    """Numbered lines without their ends."""

    def runs() -> Iterator[Iterator[Line]]:
        number = 1
        for text in _texts(path, streamed):
            text, start = checked(text, path, number).removesuffix("\n"), 0
            while start <= len(text):
                end = text.find("\n", start + (1 << 16)) % (len(text) + 1)
                lines = text[start:end].split("\n")
                yield enumerate(lines, number)
                number, start = number + len(lines), end + 1

    return chain.from_iterable(runs())


def is_formula(cell: str) -> bool:
    """Whether a spreadsheet would run it."""
    return bool(_FORMULA.match(cell))
