"""What holds for all text that enters, from a program or from a file."""

from functools import partial
from pathlib import Path
from unicodedata import normalize

from sutra_runtime.faults import SetupFault

SAVE_AS_UTF8 = 'save the file as UTF-8 (in Excel, as "CSV UTF-8")'

composed = partial(normalize, "NFC")
"""Accents are composed wherever text enters, so that equal-looking names are equal."""


def bad_line(path: Path, line: int, problem: str, help: str | None = None) -> SetupFault:
    return SetupFault("bad-file", f"{path}, line {line}: {problem}", help)


def first_fault(text: str) -> int:
    """Where there is a NUL, or a byte that could not be decoded; or else -1."""
    try:
        if not text.isascii():
            text.encode()  # the fastest way to find a lone surrogate
    except UnicodeEncodeError as error:
        return error.start
    return text.find("\0")


def checked(text: str, path: Path, first_line: int = 1) -> str:
    """Text with plain line ends and composed accents."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if (bad := first_fault(text)) >= 0:
        line = first_line + text.count("\n", 0, bad)
        raise bad_line(
            path, line, "this cannot be read as text in the UTF-8 encoding", SAVE_AS_UTF8
        )
    return composed(text)
