"""Running a loop's rounds as the rows of a batch, when no round depends on another.

It is a trial. If any round fails, or the steps run out, nothing has happened yet, and the loop runs
one round at a time and so fails just where it would have.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from sutra.evaluate import columns
from sutra.evaluate.batch import Batch, Deferred
from sutra.evaluate.columns import Column
from sutra.evaluate.frame import Frame
from sutra.evaluate.lifting import ROW_FAULTS
from sutra.ir import nodes as ir
from sutra.prelude import collections
from sutra.values.persistent import SHORT, Stacked
from sutra.values.scalars import LONG, Scalars
from sutra_runtime.core import footprint
from sutra_runtime.core.arrays import Indices
from sutra_runtime.faults import SetupFault

_ROUNDS_A_BATCH = 2048


class _Failed(Exception):
    pass


class _Accumulator:
    """A variable that rounds update, and the steps that those updates have cost."""

    def __init__(self, value: Any) -> None:
        self._value, self._appended = value, list[tuple[Column, int]]()
        self._count = self.steps = 0

    def apply(self, updates: list[Deferred]) -> None:
        """In the order of their rounds, and within a round, in the order that they came."""
        (node, _, rows, args), *others = updates
        if not others and node.step.builtin.run is collections.append:
            self._appended.append((args[0], len(rows)))
            self._count += len(rows)
            collections.check_length(len(self._value) + self._count)
            return
        calls = [
            (update.run, update.node.step.builtin.steps, row)
            for update in updates
            for row in zip(
                *[columns.each(arg, len(update.rows)) for arg in update.args], strict=True
            )
        ]
        if others:
            order = np.concatenate([update.rows for update in updates]).argsort(kind="stable")
            calls = [calls[i] for i in order.tolist()]
        value = self.value()
        for run, cost, row in calls:
            new = run([value, *row], 1)
            self.steps += cost(new, value, *row) if cost else 0
            value = new
        self._value = value

    def value(self) -> Any:
        if self._appended:
            column, count = columns.concatenate(*zip(*self._appended, strict=True)), self._count
            array = column.array if type(column) is Scalars else column
            if not self._value and type(array) is np.ndarray and len(array) >= SHORT:
                self._value = Stacked(array)
            else:
                self._value = collections.concatenate(
                    self._value, list(columns.each(column, count))
                )
            self._appended, self._count = [], 0
        return self._value


class Together:
    """`body` runs one round for a frame's rows."""

    def __init__(self, loop: ir.While, body: Callable[[Frame], object], on_arrays: bool) -> None:
        nodes = list(ir.walk(*loop.together))
        self._counter, self._body, self._on_arrays = loop.counter or 0, body, on_arrays
        self._reads = {node.slot for node in nodes if isinstance(node, ir.Load)}
        self._reads -= {node.slot for node in nodes if isinstance(node, ir.Store)}
        self._variables = {node.variable for node in nodes if isinstance(node, ir.Update)}

    def attempt(self, frame: Frame, totals: Iterable[int]) -> bool:
        """Run each row's rounds, and tell whether that worked."""
        batch = frame.batch
        try:
            done = [self._row(frame, np.array([i]), total) for i, total in enumerate(totals)]
        except SetupFault:
            raise
        except (_Failed, *ROW_FAULTS):
            return False
        values, steps, prints = zip(*done, strict=True)
        for variable in self._variables:
            column = columns.gather([own[variable] for own in values])
            if isinstance(variable, str):
                batch.write_global(variable, frame.rows, column)
            else:
                frame.slots[variable], frame.owners[variable] = column, frame.places
        batch.charge(frame.rows, list(steps))
        for row, lines in zip(frame.rows[:, None], prints, strict=True):
            for line in lines:
                batch.print(row, line)
        return True

    def _row(self, frame: Frame, at: Indices, total: int) -> tuple[dict[Any, Any], int, list[str]]:
        batch, row = frame.batch, frame.rows[at]

        def read(variable: int | str) -> Any:
            if isinstance(variable, str):
                return batch.read_global(variable, row)
            return columns.take(frame.read(variable), at)

        slots = [read(slot) if slot in self._reads else None for slot in range(len(frame.slots))]
        variables = {variable: _Accumulator(read(variable)) for variable in self._variables}
        prints: list[str] = []
        budget, done, spent, size = batch.steps_left(row), 0, max(total, 0), _ROUNDS_A_BATCH
        while done < total and spent <= budget:
            count = min(size, total - done)
            trial = batch.trial(row, count, (budget - spent) // count + 1)
            if not self._run(trial, slots, done):
                size = count // 4
                continue
            for variable, accumulator in variables.items():
                if own := [update for update in trial.updates if update.node.variable == variable]:
                    accumulator.apply(own)
            prints += [line for round in sorted(trial.prints) for line in trial.prints[round]]
            done, spent = done + count, spent + trial.steps_taken()
        if (spent := spent + sum(each.steps for each in variables.values())) > budget:
            raise _Failed
        return {name: each.value() for name, each in variables.items()}, spent, prints

    def _run(self, trial: Batch, slots: Sequence[Column], first: int) -> bool:
        """False if so many rounds take too much memory."""
        rounds, own = trial.rows + first, list(slots)
        is_long = self._on_arrays and len(rounds) >= LONG
        own[self._counter] = Scalars(rounds) if is_long else columns.gather(rounds.tolist())
        try:
            with footprint.watched():
                self._body(Frame(trial, trial.rows, trial.rows, own, []))
        except footprint.TooManyRows:
            if len(rounds) < 8:
                raise _Failed from None
            return False
        if trial.faults:
            raise _Failed
        return True
