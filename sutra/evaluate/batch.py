"""The state of a batch being run: its rows' globals, faults, prints and step counts."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from sutra.core.diagnostics import Diagnostic
from sutra.core.source import Span
from sutra.evaluate.columns import Column, each, take
from sutra.ir.nodes import PRIME, Update
from sutra_runtime.core.arrays import Indices
from sutra_runtime.faults import Fault

_SCRATCH_STEPS, _MOST_FORESEEN = 1000, 16_384


class Abandoned(Exception):
    """Every row of the current frame has failed."""


class Deferred(NamedTuple):
    """An update that some rounds of a loop have come to."""

    node: Update
    run: Callable[[list[Column], int], Column]
    rows: Indices
    args: list[Column]


class Batch:
    """A failed row keeps its first fault, borrows values until its statement ends, and leaves."""

    def __init__(
        self,
        count: int,
        globals: dict[str, Any],
        max_steps: int,
        write: Callable[[str], object] | None,
    ) -> None:
        self.rows = np.arange(count)
        self.globals = dict(globals)
        self.faults: dict[int, Diagnostic] = {}
        self.prints: dict[int, list[str]] = {}
        self.depth = 0
        self.is_scratch = False
        self.foreseen: dict[object, Column] = {}  # answers that loops have asked for ahead
        self.updates: list[Deferred] = []
        self.is_trial = False
        self.stepwise: set[object] = set()  # the loops whose rounds failed to run together
        self._write = write
        self._failed = np.zeros(count, dtype=bool)
        self._max_steps = max_steps
        self._steps = np.zeros(count, np.int64)
        # Steps are counted down in one integer for as long as the same rows run together.
        self._counting = self.rows
        self._granted = self._left = max_steps

    def scratch(self, row: Indices, count: int) -> Batch:
        """A batch that starts as copies of one row, and whose prints and faults no one sees."""
        batch = self._copies(row, count, _SCRATCH_STEPS)
        if len(self.foreseen) > _MOST_FORESEEN:
            self.foreseen.clear()
        batch.is_scratch, batch.foreseen = True, self.foreseen
        return batch

    def trial(self, row: Indices, count: int, max_steps: int) -> Batch:
        """A batch whose rows are rounds of one row's loop."""
        batch = self._copies(row, count, max_steps)
        batch.is_trial, batch.depth = True, self.depth
        return batch

    def _copies(self, row: Indices, count: int, max_steps: int) -> Batch:
        globals = {name: take(column, row) for name, column in self.globals.items()}
        return Batch(count, globals, max_steps, None)

    def steps_left(self, row: Indices) -> int:
        self._settle(row)
        return self._left

    def steps_taken(self) -> int:
        """By all rows."""
        self._settle(self.rows)
        return int(self._steps.sum())

    def fail(self, rows: Indices, diagnostic: Diagnostic) -> None:
        for row in rows.tolist():
            self.faults.setdefault(row, diagnostic)
        self._failed[rows] = True

    def abandon(self, rows: Indices, diagnostic: Diagnostic) -> Abandoned:
        self.fail(rows, diagnostic)
        return Abandoned()

    def living(self, rows: Indices) -> Indices:
        """The positions, among `rows`, of those that have not failed."""
        return np.flatnonzero(~self._failed[rows])

    def step(self, rows: Indices, span: Span) -> None:
        if rows is not self._counting:
            self._settle(rows)
        self._left -= 1
        if self._left < 0:
            self._settle(rows)
            spent = rows[self._steps[rows] > self._max_steps]
            title = f"the run has used up its {self._max_steps:,} steps"
            help = "if this does end, raise the budget with `--max-steps`"
            self.fail(spent, Diagnostic("too-many-steps", title, span, help=help))

    def charge(self, rows: Indices, steps: list[int]) -> None:
        """Count extra steps, for each row or for all. The next `step` notices an excess."""
        if rows is self._counting and len(steps) == 1:
            self._left -= steps[0]
        else:
            self._steps[rows] += steps
            self._settle(rows)

    def _settle(self, rows: Indices) -> None:
        self._steps[self._counting] += self._granted - self._left
        self._counting = rows
        self._granted = self._left = self._max_steps - int(self._steps[rows].max())

    def print(self, rows: Indices, texts: Column) -> None:
        """Unless there is somewhere to write them at once, prints wait to come out in row order."""
        for row, text in zip(rows.tolist(), each(texts, len(rows)), strict=True):
            if row in self.faults:
                continue
            if self._write:
                self._write(text)
            else:
                self.prints.setdefault(row, []).append(text)

    def read_global(self, name: str, rows: Indices) -> Column:
        if name not in self.globals:
            raise Fault("unset", f"`{name.rstrip(PRIME)}` is read before its declaration has run")
        return take(self.globals[name], rows)

    def write_global(self, name: str, rows: Indices, column: Column) -> None:
        if len(self.rows) == 1:
            self.globals[name] = column
            return
        values = list(each(column, len(rows)))
        if type(old := self.globals.get(name, values[0])) is not list:
            self.globals[name] = [old] * len(self.rows)
        for row, value in zip(rows.tolist(), values, strict=True):
            self.globals[name][row] = value
