"""`sutra run --each`: a function over the rows of a file, streamed a batch at a time."""

import csv
import io
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, Literal

from sutra.cli.output import err, out
from sutra.diagnostics import Diagnostic, one_line
from sutra.runner import ROWS_A_BATCH, Inputs, Outcome
from sutra.values import show, to_json
from sutra_runtime import files
from sutra_runtime.memory.matches import Match

Format = Literal["text", "json", "csv"]
Runner = Callable[[Iterator[Inputs]], Iterator[Outcome]]

_FAULTS_SHOWN = 3


def results(
    rows: Iterator[files.Row], arity: int, run: Runner, size: int = ROWS_A_BATCH
) -> Iterator[tuple[files.Row, Any, Diagnostic | None, Sequence[str]]]:
    """Each row with its value or its fault, and its prints. Its first cells are the arguments."""
    waiting: deque[list[files.Row]] = deque()

    def batches() -> Iterator[Inputs]:
        while block := list(islice(rows, size)):
            waiting.append(block)
            good = [row.wanted for row in block if not row.fault]
            yield Inputs(list(zip(*good, strict=True))[:arity], len(good))

    for values, faults, prints in run(batches()):
        position = 0
        for row in waiting.popleft():
            if row.fault:
                yield row, None, Diagnostic.of(row.fault), ()
            else:
                yield row, values[position], faults.get(position), prints.get(position, ())
                position += 1


def run_each(
    parameters: Sequence[str],
    run: Runner,
    path: Path,
    format: Format,
    say: Callable[[str], None],
    size: int,
) -> bool:
    """Write one line a row, and tell whether every row succeeded. `say` writes a row's prints."""
    rows = files.read_table(path, parameters, streamed=True)
    line = _CsvLines() if format == "csv" else _json_line if format == "json" else _text_line
    done = failed = 0
    lines: list[str] = []

    def flush() -> None:
        if lines:
            out("\n".join(lines))
            sys.stdout.flush()
        lines.clear()

    for done, (row, value, fault, prints) in enumerate(
        results(rows, len(parameters), run, size), 1
    ):
        if prints or fault:
            flush()
        for text in prints:
            say(text)
        if fault and (failed := failed + 1) <= _FAULTS_SHOWN:
            err(f"{fault}\n  = note: in row {done:,}, at {path}, line {row.line:,}\n")
        lines.append(line(row, done, value, fault))
        if not done % size:
            flush()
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
    """The input's columns, as its first row has them, and then the result."""

    def __init__(self) -> None:
        self._columns: list[str] | None = None

    def __call__(self, row: files.Row, number: int, value: Any, fault: Diagnostic | None) -> str:
        if self._columns is None:
            self._columns, result = list(row.cells), "result"
            while result in self._columns:
                result += "_"
            out(_csv([*self._columns, result]))
        cells = [row.cells.get(column) for column in self._columns]
        return _csv([*cells, f"error: {fault.brief()}" if fault else value])


def _csv(values: Iterable[Any]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(map(_cell, values))
    return line.getvalue().removesuffix("\r\n")


def _cell(value: Any) -> str:
    """A spreadsheet would run text that starts like a formula, so that gets a leading `'`."""
    value = value.label if isinstance(value, Match) else value
    text = "" if value is None else value if isinstance(value, str) else to_json(value)
    return f"'{text}" if files.is_formula(text) else text
