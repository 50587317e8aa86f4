"""`sutra run --each`: a function over the rows of a file, streamed a batch at a time."""

import csv
import io
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from sutra.cli.output import err, out
from sutra.core.diagnostics import Diagnostic, one_line
from sutra.driver.program import Program
from sutra.driver.runner import ROWS_A_BATCH, Inputs, Outcome
from sutra.ir import nodes as ir
from sutra.values.kinds import show, to_json
from sutra_runtime import files
from sutra_runtime.core.text import bad_line
from sutra_runtime.faults import Fault, quote
from sutra_runtime.files.arriving import PAUSE_IN_ROWS
from sutra_runtime.files.kinds import Kind
from sutra_runtime.files.tables import column_name
from sutra_runtime.files.text import is_live, peeked
from sutra_runtime.memory.matches import Match

Format = Literal["text", "json", "csv"]
Runner = Callable[[Iterator[Inputs]], Iterator[Outcome]]

_FAULTS_SHOWN = 3
_MOST_HELD = 1 << 20  # characters of output
_JSON = Kind.JSON, Kind.JSON_LINES


def locally(program: Program, name: str, guesses: bool = False) -> Runner:
    def run(batches: Iterator[Inputs]) -> Iterator[Outcome]:
        for rows in batches:
            yield from program.batches(name, rows, guesses) if rows.size else [Outcome([], {}, {})]

    return run


def read_rows(function: ir.Function, path: Path, *more: str) -> Iterator[files.Row]:
    """Their wanted cells are the arguments, and then `more` columns.

    A parameter's default stands in for a column that is not there, and for an empty cell.
    """
    needed = [name for name in function.parameters if name not in function.defaults]
    rows, usual = files.read_table(path, [*needed, *more], streamed=True), function.defaults.items()

    def filled(row: files.Row) -> files.Row:
        cells = {
            column_name(name): cell for name, cell in row.cells.items() if cell not in ("", None)
        }
        rest = [cells.get(column_name(name), default) for name, default in usual]
        return row._replace(wanted=[*row.wanted[: len(needed)], *rest, *row.wanted[len(needed) :]])

    return map(filled, rows) if usual else rows


def results(
    rows: Iterator[files.Row],
    arity: int,
    run: Runner,
    size: int = ROWS_A_BATCH,
    pause: float = 0,
    on_idle: Callable[[], None] = lambda: None,
) -> Iterator[tuple[files.Row, Any, Diagnostic | None, Sequence[str]]]:
    """Each row with its value or its fault, and its prints. Its first cells are the arguments.

    A batch ends early after a `pause` in the rows. `on_idle` is called before they are waited for.
    """
    waiting: deque[files.Row] = deque()

    unreadable: list[Fault] = []  # it is raised once the rows before it have been given

    def batches() -> Iterator[Inputs]:
        rest = rows
        try:
            while True:
                on_idle()
                block, rest = peeked(rest, size, pause)
                if not block:
                    return
                waiting.extend(block)
                good = [row.wanted for row in block if not row.fault]
                yield Inputs(list(zip(*good, strict=True))[:arity], len(good))
        except Fault as fault:
            unreadable.append(fault)

    def faulty() -> Iterator[tuple[files.Row, Any, Diagnostic | None, Sequence[str]]]:
        while waiting and (fault := waiting[0].fault):
            yield waiting.popleft(), None, Diagnostic.of(fault), ()

    for values, faults, prints in run(batches()):
        for position, value in enumerate(values):
            if waiting[0].fault:
                yield from faulty()
            yield waiting.popleft(), value, faults.get(position), prints.get(position, ())
        yield from faulty()
    yield from faulty()
    if unreadable:
        raise unreadable[0]


def run_each(
    function: ir.Function,
    run: Runner,
    path: Path,
    format: Format,
    say: Callable[[str], None],
    size: int,
) -> bool:
    """Write one line a row, and tell whether every row succeeded. `say` writes a row's prints."""
    rows = read_rows(function, path)
    line = _CsvLines(path) if format == "csv" else _json_line if format == "json" else _text_line
    done = failed = held = 0
    lines: list[str] = []

    def flush() -> None:
        if lines:
            out("\n".join(lines))
            sys.stdout.flush()
        lines.clear()

    try:
        pause = PAUSE_IN_ROWS if is_live(path) else 0
        for row, value, fault, prints in results(
            rows, len(function.parameters), run, size, pause, flush
        ):
            done += 1
            if prints or fault:
                flush()
            for text in prints:
                say(text)
            if fault and (failed := failed + 1) <= _FAULTS_SHOWN:
                err(f"{fault}\n  = note: in row {done:,}, at {path}, line {row.line:,}\n")
            lines.append(line(row, done, value, fault))
            held += len(lines[-1])
            if held > _MOST_HELD:
                flush()
                held = 0
    finally:
        flush()
    if not done:
        err(f"note: {path} has no rows")
    if failed:
        err(f"{failed:,} of {done:,} rows failed")
    return not failed


def _text_line(row: files.Row, number: int, value: Any, fault: Diagnostic | None) -> str:
    if fault:
        return f"error: {fault.brief()}"
    return "" if value is None else one_line(show(value))


def _json_line(row: files.Row, number: int, value: Any, fault: Diagnostic | None) -> str:
    return to_json({"error": fault.brief(), "row": number} if fault else value)


class _CsvLines:
    """All the input's columns, and then the result."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._header: Sequence[str] | None = None

    def __call__(self, row: files.Row, number: int, value: Any, fault: Diagnostic | None) -> str:
        if self._header is None:
            self._header, result = self._columns(row), "result"
            while result in self._header:
                result += "_"
            out(_csv([*self._header, result]))
        cells = [*row.values, *[None] * len(self._header)][: len(self._header)]
        if row.header != self._header:
            if new := [name for name in row.header if name not in self._header]:
                problem = f"the column {quote(new[0])} is not in the header that has been written"
                raise bad_line(self._path, row.line, problem, "read the rows from a file")
            cells = list(map(row.cells.get, self._header))
        return _csv([*cells, f"error: {fault.brief()}" if fault else value])

    def _columns(self, first: files.Row) -> Sequence[str]:
        """Objects may differ in their keys, so a file of them is read once beforehand."""
        if not self._path.is_file() or files.open_file(self._path, True).kind not in _JSON:
            return first.header
        names: dict[str, None] = {}
        with suppress(Fault):  # it is reported when its row comes
            for row in files.read_table(self._path, [], streamed=True):
                names |= dict.fromkeys(row.header)
        return list(names)


def write_table(columns: Sequence[str], rows: Sequence[dict[str, Any]]) -> None:
    out("\n".join(map(_csv, [columns, *([row[name] for name in columns] for row in rows)])))


def _csv(values: Iterable[Any]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(map(_cell, values))
    return line.getvalue().removesuffix("\r\n")


def _cell(value: Any) -> str:
    """A spreadsheet would run text that starts like a formula, so that gets a leading `'`."""
    value = value.label if isinstance(value, Match) else value
    text = "" if value is None else value if isinstance(value, str) else to_json(value)
    return f"'{text}" if files.is_formula(text) else text
