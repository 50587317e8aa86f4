"""Source in, values or diagnostics out. Every front end goes through here."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sutra import arguments, ir, stack
from sutra.check.program import check
from sutra.check.spaces import RESULT
from sutra.diagnostics import Diagnostic, SutraError, UsageError, reporting
from sutra.evaluate import columns
from sutra.evaluate.batch import Abandoned, Batch
from sutra.evaluate.columns import Column
from sutra.evaluate.lifting import isolate
from sutra.evaluate.machine import Machine
from sutra.optimise.program import optimise
from sutra.options import Options
from sutra.source import Source
from sutra.syntax.parse import parse
from sutra.types import FUZZY, NODES, NUMBER, SCALARS, VECTOR, Type
from sutra.values import plain
from sutra_runtime.algebra.binding import name_of
from sutra_runtime.arrays import blocks, keep_freed_memory
from sutra_runtime.backend import ARRAYS, Backend, concatenate, library, take
from sutra_runtime.faults import Fault, did_you_mean, listing
from sutra_runtime.stores.session import Session

ROWS_A_BATCH = 2048

Write = Callable[[str], object]


class Inputs(NamedTuple):
    columns: Sequence[Sequence[Any]]  # one for each parameter
    size: int


class Outcome(NamedTuple):
    """What a batch gave. A row that failed has a meaningless value."""

    values: Sequence[Any]  # plain values; an (n, d) array for vectors
    faults: dict[int, Diagnostic]
    prints: dict[int, list[str]]


class Program:
    """A checked program. Its top level runs once, before the first call."""

    def __init__(self, source: Source, options: Options, write: Write) -> None:
        with reporting(UsageError):
            options.verify()
        with stack.room:
            self._module = check(source, parse(source), options)
        self._max_steps = options.max_steps
        self._write = write
        self._origin = source, options, Path.cwd()
        self._session = self._module.session if self._module.session.stores else None
        self._writes_at_start = 0
        keep_freed_memory()

    @cached_property
    def _plan(self) -> dict[str, ir.Function]:
        """The functions as they run. The top level is the one with no name."""
        module = self._module
        written = {"": module.top, **module.functions}
        with stack.room:
            return (
                optimise(module.world, written, bool(self._session))
                if self._origin[1].optimise
                else written
            )

    @cached_property
    def _machine(self) -> Machine:
        return Machine(self._module.world, self._plan)

    @cached_property
    def _writers(self) -> set[str]:
        writes = ir.reaching(self._plan, lambda node: node.builtin.writes)
        return {name for name, f in self._plan.items() if any(map(writes, ir.walk(*f.body)))}

    def explain(self) -> str:
        """The optimised program, how each snap will search, and how full each record is."""
        from sutra.plan import explain

        with stack.room:
            return explain(self._module, self._plan)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy is compiled afresh, from the same text and files, and runs its own top level."""
        source, options, folder = self._origin
        places = [store.place for store in self._module.session.stores]
        is_fleeting = any(not (place.path or place.url) for place in places)
        if (
            is_fleeting
            and "_globals" in vars(self)
            and self._module.session.writes > self._writes_at_start
        ):
            title = "this program has written to memory with no place, which a copy would lack"
            raise UsageError([Diagnostic("usage", title, help="declare that memory with `at`")])
        return Program, (
            Source(source.name, source.text, folder / source.folder),
            options.anchored(folder),
            print,
        )

    def shares_writes(self, name: str) -> bool:
        """Whether copies of the program that ran this function could not be kept apart."""
        is_placed = any(
            store.place.path or store.place.url for store in self._module.session.stores
        )
        return self.function(name).name in self._writers or (is_placed and "" in self._writers)

    def start(self) -> None:
        """Open the stores and run the top level, unless that has been done."""
        self._globals  # noqa: B018

    @property
    def functions(self) -> Mapping[str, ir.Function]:
        return self._module.functions

    def run(self, *args: Any, **named: Any) -> Any:
        """Call `main`. A program without one only runs its top level."""
        if "main" not in self.functions and not args and not named:
            self.start()
            return None
        return self.call("main", *args, **named)

    def call(self, name: str, /, *args: Any, **named: Any) -> Any:
        """Call a function once."""
        outcome = self.batch(
            name, Inputs([[arg] for arg in self._order(name, args, named)], 1), write=self._write
        )
        if fault := outcome.faults.get(0):
            raise (SutraError if fault.span else UsageError)([fault])
        return outcome.values[0]

    def map(self, name: str, /, *sequences: Any, **named: Any) -> Any:
        """Call a function for each row, as one batch, given one sequence for each parameter.

        Gives an (n, d) array for vectors and otherwise a list. Raises for the first failing row.
        """
        backend = self._module.world.backend
        inputs = [_sequence(given, backend) for given in self._order(name, sequences, named)]
        if len(sizes := {len(given) for given in inputs}) != 1:
            found = listing(f"{len(given):,}" for given in inputs) or "none"
            raise UsageError(
                [Diagnostic("usage", f"`map` needs sequences of one length, but got {found}")]
            )
        count = sizes.pop()
        self.start()
        returns, parts = self.function(name).returns, []
        for block in blocks(count, ROWS_A_BATCH):
            size = block.stop - block.start
            values, faults, prints = self.batch(
                name, Inputs([given[block] for given in inputs], size), halt=True
            )
            last = min(faults, default=size)
            for row in sorted(row for row in prints if row <= last):
                for line in prints[row]:
                    self._write(line)
            if faults:
                raise SutraError([faults[last]], block.start + last)
            parts.append(values)
        if returns != VECTOR:
            results = list(chain.from_iterable(parts))
            has_gradients = returns in (NUMBER, FUZZY) and any(type(x) in ARRAYS for x in results)
            return (
                concatenate(
                    [
                        backend.array(x if type(x) in ARRAYS else np.array([x], "f4")).reshape(1)
                        for x in results
                    ]
                )
                if has_gradients
                else results
            )
        if not parts:
            with reporting():
                return backend.array(
                    np.empty((0, self._module.at(name, RESULT).world.space.width), "f4")
                )
        return parts[0] if len(parts) == 1 else concatenate(parts)

    def function(self, name: str) -> ir.Function:
        if name not in self.functions:
            help = (
                did_you_mean(str(name), self.functions)
                or f"it has {listing(self.functions) or 'none'}"
            )
            raise UsageError(
                [Diagnostic("usage", f"the program has no function `{name}`", help=help)]
            )
        return self.functions[name]

    def batch(
        self,
        name: str,
        rows: Inputs,
        *,
        guesses: bool = False,
        halt: bool = False,
        write: Write | None = None,
    ) -> Outcome:
        """Run rows together. They fail alone, though with `halt` none writes after one has failed.

        With `guesses`, each match comes as a `Guess`. With `write`, prints go there at once.
        """
        function, globals = self.function(name), self._globals

        def run(some: Inputs) -> Outcome:
            batch = Batch(some.size, globals, self._max_steps, write)
            try:
                parameters = zip(function.parameters.items(), some.columns, strict=True)
                args = [
                    self._admit(batch, name, *parameter, given) for parameter, given in parameters
                ]
                column = self._invoke(function, batch, args)
                values = (
                    _guesses(column, some.size)
                    if guesses
                    else _export(
                        column, function.returns, some.size, args, self._module.world.backend
                    )
                )
            except Abandoned:
                values = [None] * some.size
            return Outcome(values, batch.faults, batch.prints)

        if not rows.size:
            return Outcome([], {}, {})
        with reporting():
            if self._session is None:
                return run(rows)
            with self._session.transaction(writes := name in self._writers):
                return _in_turn(self._session, run, rows, halt) if writes else run(rows)

    @cached_property
    def _globals(self) -> dict[str, Any]:
        batch, top, world = (
            Batch(1, {}, self._max_steps, self._write),
            self._module.top,
            self._module.world,
        )
        self._machine.forget()
        try:
            with reporting():
                if self._session:
                    self._session.open(world.space, name_of(world.binding))
                with (
                    self._session.transaction("" in self._writers)
                    if self._session
                    else nullcontext()
                ):
                    self._invoke(top, batch, [])
        except Abandoned:
            raise SutraError([batch.faults[0]]) from None
        self._writes_at_start = self._module.session.writes
        return batch.globals

    def _invoke(self, function: ir.Function, batch: Batch, args: list[Column]) -> Column:
        with stack.room, np.errstate(over="raise", divide="raise", invalid="raise", under="ignore"):
            return self._machine.invoke(self._plan[function.name], batch, batch.rows, args)

    def _order(self, name: str, args: Sequence[Any], named: Mapping[str, Any]) -> list[Any]:
        parameters = self.function(name).parameters
        rest = list(parameters)[len(args) :]
        if len(args) > len(parameters) or set(rest) != set(named):
            takes = listing(f"`{type} {parameter}`" for parameter, type in parameters.items())
            got = listing([f"{len(args)}", *(f"`{key}`" for key in named)])
            raise UsageError(
                [Diagnostic("usage", f"`{name}` takes {takes or 'no arguments'}, but got {got}")]
            )
        return [*args, *(named[parameter] for parameter in rest)]

    def _admit(
        self, batch: Batch, name: str, parameter: str, type: Type, given: Sequence[Any]
    ) -> Column:
        """One parameter's column. Rows whose value does not fit fail."""
        module = self._module.at(name, parameter)
        try:
            return arguments.column(given, type, module)
        except Fault as error:

            def some(args: list[Column], count: int) -> Column:
                return arguments.column(
                    [given[i] for i in columns.each(args[0], count)], type, module
                )

            parts, faults = isolate(some, [columns.gather(batch.rows.tolist())], batch.rows, error)
        for rows, fault in faults:
            batch.fail(
                rows, Diagnostic(fault.code, f"`{parameter}`: {fault.title}", help=fault.help)
            )
        if not parts:
            raise Abandoned
        return columns.merge(parts, len(given))


def _in_turn(
    session: Session, run: Callable[[Inputs], Outcome], rows: Inputs, halt: bool
) -> Outcome:
    """Run rows one after another, and undo the writes of each that fails."""
    values: list[Any] = []
    faults, prints = {}, {}
    for row in range(rows.size):
        session.mark()
        outcome = run(Inputs([given[row : row + 1] for given in rows.columns], 1))
        session.settle(keep=not outcome.faults)
        values.append(outcome.values[0])
        prints[row] = outcome.prints.get(0, [])
        if outcome.faults:
            faults[row] = outcome.faults[0]
            if halt:
                break
    if not faults and type(values[0]) in ARRAYS and values[0].ndim:
        values = library(values[0]).stack(values)
    return Outcome(values, faults, prints)


def _sequence(given: Any, backend: Backend) -> Sequence[Any]:
    if (
        isinstance(given, str | bytes | Mapping)
        or not hasattr(given, "__iter__")
        or np.isscalar(given)
    ):
        title = f"`map` takes a sequence for each parameter, but got a {type(given).__name__}"
        raise UsageError([Diagnostic("usage", title)])
    if backend.admit(given) is not None and given.ndim:
        return given  # type: ignore[no-any-return]
    try:
        values: Any = np.atleast_1d(given) if hasattr(given, "__array__") else list(given)
    except RuntimeError as error:  # a tensor that needs gradients
        help = 'for gradients, load the program with `backend="torch"`'
        raise UsageError([Diagnostic("usage", str(error), help=help)]) from error
    return values  # type: ignore[no-any-return]


def _guesses(column: Column, count: int) -> Sequence[Any]:
    return [match.guesses()[0] for match in columns.each(column, count)]


def _export(column: Column, type: Type, count: int, args: list[Column], backend: Backend) -> Any:
    """Plain values for a whole column, at array speed where the type allows."""
    if type == VECTOR:
        # Only one row can be the program's own. A tensor that was passed in goes back as it is.
        is_given = any(column is arg for arg in args)
        if len(column) == count and (backend.is_foreign if is_given else count > 1):
            return column
        return take(backend.array(column), np.arange(count) % len(column), 0)
    if type.is_stacked and not isinstance(column, list) and len(column) == count:
        return column.names() if type == NODES else column.plain()
    values = columns.each(column, count)
    if type in SCALARS and not backend.is_foreign:
        return list(values)
    if type.name == "list" and type.args[0] in SCALARS and not backend.is_foreign:
        return list(map(list, values))
    return [plain(value, backend) for value in values]
