"""Errors as data, and how they look in a terminal."""

import re
from collections.abc import Sequence
from typing import NamedTuple
from unicodedata import east_asian_width

from sutra.core.source import Span
from sutra_runtime.faults import Fault

_CONTROL = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# In a URL with any scheme or none, or in a connection string such as libpq's.
_PASSWORD = re.compile(
    r"""(\w:/+[^:@/\s]*:(?=[^"\n]{0,999}@)|\b(?!mailto)\w{1,99}:(?=[^\s"/@]{1,99}@)"""
    r"""|\b(?:password|pwd) *= *)"""
    r"""((?<=:)[^"\n]*(?=@)|'(?:[^'\\\n]|\\.)*'?|[^&"\s]*)""",
    re.IGNORECASE,
)
_CONTEXT = 60


def printable(text: str) -> str:
    """Escape whatever a terminal would obey, apart from tabs and line ends."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def without_passwords(text: str) -> str:
    """Stars take a password's place one for one, so that columns stay as they are."""
    return _PASSWORD.sub(lambda found: found[1] + "*" * len(found[2]), text)


def one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n")


class Diagnostic(NamedTuple):
    code: str
    title: str
    span: Span | None = None
    label: str = ""
    help: str | None = None

    @classmethod
    def of(cls, fault: Fault, span: Span | None = None) -> Diagnostic:
        return cls(
            fault.code,
            without_passwords(fault.title),
            span,
            help=fault.help and without_passwords(fault.help),
        )

    def brief(self) -> str:
        return one_line(f"{self.span}: {self.title}" if self.span else self.title)

    def __str__(self) -> str:
        lines = [f"error[{self.code}]: {one_line(self.title)}"]
        gutter = " "
        if self.span:
            number = str(self.span.line)
            gutter = " " * len(number)
            before, marked, after = _excerpt(self.span)
            carets = " " * _columns(before) + "^" * max(1, _columns(marked))
            lines += [
                f"{gutter}--> {self.span}",
                f"{gutter} |",
                f"{number} | {before}{marked}{after}".rstrip(),
                f"{gutter} | {carets} {self.label}".rstrip(),
            ]
        lines += [f"{gutter} = help: {line}" for line in (self.help or "").split("\n") if line]
        return printable(without_passwords("\n".join(lines)))


def in_order(diagnostics: Sequence[Diagnostic]) -> list[Diagnostic]:
    """File by file, as each first comes, and then by place."""
    files = list(dict.fromkeys(d.span and d.span.source for d in diagnostics))
    return sorted(
        diagnostics, key=lambda d: (files.index(d.span.source), d.span.start) if d.span else (-1, 0)
    )


def _excerpt(span: Span) -> list[str]:
    """The span's first line, in three parts, each cut to a readable length."""
    text, start = span.source.text, span.start - span.column + 1
    end = text.find("\n", span.start)
    end = len(text) if end < 0 else end
    text = text[:start] + without_passwords(text[start:end])
    stop = min(span.end, end, span.start + 2 * _CONTEXT)
    before, after = text[start : span.start], text[stop:end]
    if len(before) > 2 * _CONTEXT:
        before = f"...{before[-_CONTEXT:]}"
    if len(after) > 2 * _CONTEXT:
        after = f"{after[:_CONTEXT]}..."
    return [
        printable(part.replace("\t", "    ")) for part in (before, text[span.start : stop], after)
    ]


def _columns(text: str) -> int:
    return sum(2 if east_asian_width(character) in "WF" else 1 for character in text)


class SutraError(Exception):
    """Any fault in a program, its data or its use.

    `diagnostics` says what went wrong. After `map`, `row` is the index of the first row to fail.
    """

    def __init__(self, diagnostics: Sequence[Diagnostic], row: int | None = None) -> None:
        super().__init__(diagnostics, row)
        self.diagnostics = tuple(diagnostics)
        self.row = row

    def __str__(self) -> str:
        where = "" if self.row is None else f"\n  = note: in the row at index {self.row}"
        return "\n\n".join(map(str, self.diagnostics)) + where


class UsageError(SutraError):
    """The program may be fine, but it was called wrongly."""


class reporting:
    """Raises a fault that belongs to no line of the source as `kind`."""

    def __init__(self, kind: type[SutraError] = SutraError) -> None:
        self._kind = kind

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, fault: BaseException | None, __: object) -> None:
        if isinstance(fault, Fault):
            kind = UsageError if fault.code == "usage" else self._kind
            raise kind([Diagnostic.of(fault)]) from fault.__cause__
