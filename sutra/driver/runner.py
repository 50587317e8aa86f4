"""Running a checked module: its top level once, and then batches of calls, in transactions."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from sutra.core import recursion
from sutra.core.diagnostics import Diagnostic, SutraError, reporting
from sutra.core.options import Options
from sutra.core.types import NODES, VECTOR, Type
from sutra.driver import arguments, results
from sutra.driver.module import Module
from sutra.evaluate import columns
from sutra.evaluate.batch import Abandoned, Batch
from sutra.evaluate.columns import Column
from sutra.evaluate.expressions import Watch
from sutra.evaluate.lifting import isolate
from sutra.evaluate.machine import Machine
from sutra.ir import nodes as ir
from sutra.optimise.program import optimise
from sutra_runtime.algebra.binding import name_of
from sutra_runtime.core import footprint, host
from sutra_runtime.core.concurrency import Lock, cached_property
from sutra_runtime.faults import Fault

Write = Callable[[str], object]

ROWS_A_BATCH = 2048
_MOST_ROWS = 1 << 14
# After so many parts that fit in memory, a larger one is tried.
_PARTS_TO_GROW = 16


class Inputs(NamedTuple):
    columns: Sequence[Sequence[Any]]  # one for each parameter
    size: int


class Outcome(NamedTuple):
    """What a batch gave. A row that failed has a meaningless value."""

    values: Sequence[Any]  # plain values; perhaps an (n, d) array for vectors
    faults: dict[int, Diagnostic]
    prints: dict[int, list[str]]


class Runner:
    """`inherited` is the globals that an earlier module left. A watched run is not optimised."""

    def __init__(
        self,
        module: Module,
        options: Options,
        write: Write,
        watch: Watch | None = None,
        inherited: Mapping[str, Any] | None = None,
    ) -> None:
        self.module = module
        self.writes_at_start: int | None = None
        self._options, self._write, self._watch = options, write, watch
        self._inherited = dict(inherited or {})
        self._globals: dict[str, Any] | None = None
        self._starting = Lock()
        self._precision: Any = host.own_precision if options.backend == "torch" else nullcontext
        self._fitting: dict[str, tuple[int, int]] = {}  # rows that fit, and how often they have

    @cached_property
    def plan(self) -> dict[str, ir.Function]:
        """The functions as they run. The top level is the one with no name."""
        module = self.module
        written = {"": module.top, **module.functions}
        if self._watch or not self._options.optimise:
            return written
        with recursion.room:
            return optimise(
                module.env,
                written,
                bool(module.session.stores and self._inherited),
                self._inherited,
            )

    @cached_property
    def _machine(self) -> Machine:
        return Machine(self.module.env, self.plan, self._watch)

    @cached_property
    def writers(self) -> set[str]:
        """The functions that may change a store."""
        return ir.reaching(self.plan, lambda n: isinstance(n, ir.Apply) and n.builtin.writes)

    @cached_property
    def _store_users(self) -> set[str]:
        if not self.module.session.stores:
            return set()
        if self._inherited:
            return set(self.plan)
        written = {"": self.module.top, **self.module.functions}
        takes_nodes = (
            n for n, f in written.items() if any(t.holds(NODES) for t in f.parameters.values())
        )
        return {*ir.store_users(written), *takes_nodes}

    def rows_at_once(self, name: str, inputs: Sequence[Any]) -> int:
        """Larger batches are faster. They suit a caller that holds a vector a row anyway."""
        holds = self.plan[name].returns == VECTOR or any(getattr(i, "ndim", 0) == 2 for i in inputs)
        return _MOST_ROWS if holds and name not in self.writers else ROWS_A_BATCH

    def _transaction(self, name: str) -> AbstractContextManager[None]:
        if name not in self._store_users:
            return nullcontext()
        return self.module.session.transaction(name in self.writers)

    @property
    def globals(self) -> dict[str, Any]:
        """As the top level leaves them. It runs once, whichever thread comes first."""
        if self._globals is None:
            with self._starting:
                if self._globals is None:
                    self._globals = self._start()
        return self._globals

    def _start(self) -> dict[str, Any]:
        env, session = self.module.env, self.module.session
        batch = Batch(1, self._inherited, self._options.max_steps, self._write)
        self._machine.forget()
        try:
            with reporting():
                session.open(env.space, name_of(env.binding))
                with self._transaction(""):
                    self._invoke("", batch, [])
        except Abandoned:
            raise SutraError([batch.faults[0]]) from None
        self.writes_at_start = session.writes
        return batch.globals

    def parts(
        self, name: str, rows: Inputs, guesses: bool = False, halt: bool = False
    ) -> Iterator[Outcome]:
        """As `batch`, in as few runs of the rows as memory allows."""
        done, _ = 0, self.globals  # the top level is no part of a batch
        while done < rows.size:
            size, times = self._fitting.get(name, (_MOST_ROWS, 0))
            size = min(size, rows.size - done)
            some = Inputs([given[done : done + size] for given in rows.columns], size)
            try:
                is_watched = size > 1 and name not in self.writers  # those take their rows in turn
                with footprint.watched() if is_watched else nullcontext():
                    outcome = self.batch(name, some, guesses, halt)
            except footprint.TooManyRows:
                self._fitting[name] = max(size // 4, 1), 0
                continue
            if name in self._fitting and size == self._fitting[name][0]:
                self._fitting[name] = (size, times + 1) if times < _PARTS_TO_GROW else (2 * size, 0)
            done += size
            yield outcome
            del outcome

    def batch(
        self, name: str, rows: Inputs, guesses: bool = False, halt: bool = False, live: bool = False
    ) -> Outcome:
        """Run rows together. They fail alone, though with `halt` none writes after one has failed.

        With `guesses`, each match comes as a `Guess`. If `live`, prints are written at once.
        """
        run = partial(self._run, name, self.globals, guesses, self._write if live else None)
        if not rows.size:
            return Outcome([], {}, {})
        with reporting(), self._transaction(name):
            return self._in_turn(run, rows, halt) if name in self.writers else run(rows)

    def test(self, name: str) -> tuple[Diagnostic | None, list[str]]:
        """Run a test, and undo its writes. Gives its fault, if any, and its prints."""
        run = partial(self._run, name, self.globals, False, None)
        with reporting(), self._transaction(name):
            once = Inputs([], 1)
            _, faults, prints = (
                self._in_turn(run, once, False, keep=False) if name in self.writers else run(once)
            )
        return faults.get(0), prints.get(0, [])

    def _run(
        self, name: str, globals: dict[str, Any], guesses: bool, write: Write | None, rows: Inputs
    ) -> Outcome:
        function, count = self.plan[name], rows.size
        batch = Batch(count, globals, self._options.max_steps, write)
        try:
            parameters = zip(function.parameters.items(), rows.columns, strict=True)
            args = [self._admit(batch, name, *parameter, given) for parameter, given in parameters]
            column = self._invoke(name, batch, args)
        except Abandoned:
            return Outcome([None] * count, batch.faults, batch.prints)
        if guesses:
            return Outcome(results.guesses(column, count), batch.faults, batch.prints)
        values = results.export(column, function.returns, count, args, self.module.env.backend)
        return Outcome(values, batch.faults, batch.prints)

    def _in_turn(
        self, run: Callable[[Inputs], Outcome], rows: Inputs, halt: bool, keep: bool = True
    ) -> Outcome:
        """Run rows one after another, and undo the writes of each that fails."""
        values, faults, prints, session = [], {}, {}, self.module.session
        for row in range(rows.size):
            session.mark()
            outcome = run(Inputs([given[row : row + 1] for given in rows.columns], 1))
            session.settle(keep=keep and not outcome.faults)
            values.append(outcome.values[0])
            prints[row] = outcome.prints.get(0, [])
            if outcome.faults:
                faults[row] = outcome.faults[0]
                if halt:
                    break
        return Outcome(values, faults, prints)

    @np.errstate(over="raise", divide="raise", invalid="raise", under="ignore")
    def _invoke(self, name: str, batch: Batch, args: list[Column]) -> Column:
        with recursion.room, self._precision():
            return self._machine.invoke(self.plan[name], batch, batch.rows, args)

    def _admit(
        self, batch: Batch, name: str, parameter: str, type: Type, given: Sequence[Any]
    ) -> Column:
        """One parameter's column. Rows whose value does not fit fail."""
        module = self.module.at(name, parameter)
        try:
            return arguments.column(given, type, module)
        except Fault as error:

            def some(args: list[Column], count: int) -> Column:
                chosen = [given[i] for i in columns.each(args[0], count)]
                return arguments.column(chosen, type, module)

            parts, faults = isolate(some, [columns.gather(batch.rows.tolist())], batch.rows, error)
        for rows, fault in faults:
            title = f"`{parameter}`: {fault.title}"
            batch.fail(rows, Diagnostic(fault.code, title, help=fault.help))
        if not parts:
            raise Abandoned
        return columns.merge(parts, len(given))
