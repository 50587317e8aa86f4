"""Cells between separators: which separator a text has, and whether its quotes are text."""

import csv
import re
import sys
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, dropwhile, islice
from pathlib import Path

from sutra_runtime.core.text import bad_line
from sutra_runtime.faults import SetupFault, listing
from sutra_runtime.files.kinds import File
from sutra_runtime.files.text import MAX_LINE, Line, Record, peeked

SEPARATORS = {"\t": "tabs", ",": "commas", ";": "semicolons", "|": "bars"}
NONE = "\x1f"  # stands for the separator of a file with one column

_STATED = re.compile(r"sep=(.)", re.IGNORECASE)  # as Excel knows it
_LINES_AHEAD = 5000
_QUOTED = re.compile(r'(?:^|\t)"((?:[^"]|"")*+)"(?=\t|$)', re.MULTILINE)
_ENCLOSED = re.compile(r'\s*"(?:(?:[^"]|"")*+(?:"\s*)?|.*\\".*")')
_PLAIN = re.compile(r"(?:[-+]?[\d.,]+(?:[eE][-+]?\d+)?|NA|NaN|TRUE|FALSE|True|False|[\d: -]*)")


def stated(file: File) -> str | None:
    """The separator, if the first line gives it."""
    found = _STATED.fullmatch(file.opening[0][1]) if file.opening else None
    return found[1] if found else None


def _quoted_records(lines: Iterator[Line], separator: str, path: Path) -> Iterator[Record]:
    for number, line in lines:
        if '"' not in line:
            yield number, _split(line, separator)
            continue
        more = chain([f"{line}\n"], (f"{text}\n" for _, text in lines))
        if separator == NONE and not _ENCLOSED.fullmatch(line):
            yield number, [line]  # quotes that do not enclose the whole line are text
            continue
        limit = csv.field_size_limit(MAX_LINE)
        try:
            cells = next(csv.reader(more, delimiter=separator, strict=True, skipinitialspace=True))
        except csv.Error as error:
            help = 'enclose the whole cell in quotes, and write a quote inside it as ""'
            problem = f"a quoted cell does not end properly ({error})"
            raise bad_line(path, number, problem, help) from None
        finally:
            csv.field_size_limit(limit)
        yield number, cells


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        return line.split()
    cells = line.split(separator)
    return [cell.lstrip(" ") for cell in cells] if f"{separator} " in line else cells


def _are_quotes_text(lines: list[Line], path: Path, is_cut: bool) -> bool:
    """Between tabs, some programs quote cells and others write them as they are."""
    text = "\n".join([line for _, line in lines])
    quoted, bare = _QUOTED.findall(text), re.split(r"[\t\n]", _QUOTED.sub("\t", text))
    is_all = all(_PLAIN.fullmatch(cell) or cell.startswith('"') for cell in bare)
    strays = sum('"' in cell for cell in bare) - (is_cut and len(quoted) > 1)
    if is_all and quoted:  # as R writes it. If a quote is astray, reading will say where
        return False
    if strays > 0 or not quoted:
        return True
    needs = re.compile('["\t\n]' if any("," in cell for cell in bare) else '["\t\n,]')
    needless = [cell for cell in quoted if cell and not needs.search(cell)]
    is_square = len({line.count("\t") for _, line in lines if line.strip()}) == 1
    spans = any("\t" in cell or "\n" in cell for cell in quoted) and is_square and "\t" in text
    if spans or (needless and any('""' in cell or "\n" in cell for cell in quoted)):
        line = next(number for number, line in lines if '"' in line)
        help = "save it as CSV, where quotes have one meaning"
        raise bad_line(path, line, "the quotes here may enclose a cell, or be part of it", help)
    return bool(needless)


def _tabbed_records(lines: Iterator[Line], file: File) -> Iterator[Record]:
    path, reach = file.path, _LINES_AHEAD if file.streamed else None
    before: deque[Line] = deque(maxlen=reach)
    for line in lines:
        if '"' in line[1]:
            ahead, lines = peeked(chain([line], lines), reach or sys.maxsize, file.pause)
            lines = chain(ahead, lines)
            if not _are_quotes_text([*before, *ahead], path, len(ahead) == reach):
                yield from _quoted_records(lines, "\t", path)
            else:
                yield from ((number, _split(text, "\t")) for number, text in lines)
            return
        before.append(line)
        yield line[0], _split(line[1], "\t")


def records(file: File, separator: str, lines: Iterable[Line] | None = None) -> Iterator[Record]:
    """The rows that have something in them, of the whole file or of some `lines`."""
    rest = islice(file.lines if lines is None else lines, bool(stated(file)), None)
    if separator == "\t":
        rows = _tabbed_records(rest, file)
    else:
        rows = _quoted_records(rest, separator, file.path)
    return (row for row in rows if "".join(row[1]).strip())


def opening(file: File, separator: str) -> list[Record]:
    """The first rows, as far as they can be read with this separator."""
    rows: list[Record] = []
    with suppress(SetupFault):
        rows.extend(_quoted_records(iter(file.opening), separator, file.path))
    if separator == "\t" and len(rows) < 2:
        rows = [(number, line.split("\t")) for number, line in file.opening]
    filled = (row for row in rows if "".join(row[1]).strip())
    return list(dropwhile(lambda row: is_comment(row[1]), filled))


def is_comment(cells: list[str]) -> bool:
    return str(cells[0]).startswith(("# ", "% "))


def is_prose(file: File, separator: str) -> bool:
    """Whether it only ever stands as it does in a sentence, or in a number such as 80,5."""
    bare = re.sub(r'"[^"]*"', '""', "\n".join([line for _, line in file.opening]))
    mark = re.escape(separator)
    return separator in ",;" and not re.search(rf'(?<!\d){mark}(?! [^"])|{mark}(?![\d ])', bare)


def _fit(file: File, separator: str) -> int:
    """0 unless it gives most rows one width. It is higher if it does for all, or with no title."""
    rows = opening(file, separator)
    body = list(dropwhile(lambda row: len(row[1]) < 2, rows))
    titles = rows[: len(rows) - len(body)]
    if not body or (titles and len(body) < max(2, len(titles) - 3)):
        return 0
    if titles and body[0][0] == titles[-1][0] + 1:  # it may be one column, under its name
        recurs = any(cells[0] == body[0][1][0] for _, cells in body[1:])
        if recurs or len(body) < 2 * len(titles) or is_prose(file, separator):
            return 0
    ((width, count),) = Counter(len(cells) for _, cells in body).most_common(1)
    return 0 if width < 2 or 2 * count <= len(body) else 1 + (count == len(body)) + 2 * (not titles)


def separator(file: File, suits: Callable[[list[Record]], bool] | None = None) -> str:
    """The one separator that makes a table of the file, and whose first rows `suits`; or `NONE`."""
    if mark := stated(file):
        return mark
    text = "".join([line for _, line in file.opening])
    marks = [m for m in SEPARATORS if m in text and (not suits or suits(opening(file, m)))]
    fits = {mark: fit for mark in marks if (fit := _fit(file, mark))}
    fits = {mark: fit for mark, fit in fits.items() if not is_prose(file, mark)} or fits
    if not (best := [mark for mark in fits if fits[mark] == max(fits.values())]):
        # Most rows are ragged, but the first may show what was meant.
        firsts = {mark: rows[0][1] for mark in marks if (rows := opening(file, mark))}
        wide = [m for m, cells in firsts.items() if len(cells) > 1 and not is_prose(file, m)]
        return max(wide, key=lambda mark: len(firsts[mark]), default=NONE)
    if len(best) > 1 and (best[0] != "\t" or file.path.suffix.lower() == ".csv"):
        ways = listing((SEPARATORS[mark] for mark in best), "or by")
        help = f"say which on a line of its own at the top, as in `sep={best[-1]}`"
        raise SetupFault("bad-file", f"the cells of {file.path} may be separated by {ways}", help)
    return best[0]
