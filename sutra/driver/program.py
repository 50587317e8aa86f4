"""Source in, values or diagnostics out. Every front end that runs a program goes through here."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sutra.check.spaces import RESULT
from sutra.core import recursion
from sutra.core.diagnostics import Diagnostic, SutraError, UsageError, reporting
from sutra.core.options import Options
from sutra.core.source import Source
from sutra.core.types import VECTOR
from sutra.driver import results
from sutra.driver.module import build, without_tests
from sutra.driver.runner import ROWS_A_BATCH, Inputs, Outcome, Runner, Write
from sutra.evaluate.expressions import Watch
from sutra.ir import nodes as ir
from sutra.prelude.algebra import embed
from sutra.syntax.parse import parse
from sutra.syntax.scan import comment_above
from sutra_runtime.core.arrays import blocks
from sutra_runtime.core.backend import Backend
from sutra_runtime.core.concurrency import cached_property
from sutra_runtime.faults import did_you_mean, listing
from sutra_runtime.stores.location import is_url
from sutra_runtime.substrate import names


def _usage(title: str, help: str | None = None) -> UsageError:
    return UsageError([Diagnostic("usage", title, help=help)])


class Program:
    """A checked program. Its top level runs once, before the first call."""

    def __init__(
        self,
        source: Source,
        options: Options,
        write: Write,
        watch: Watch | None = None,
        with_tests: bool = False,
    ) -> None:
        with reporting(UsageError):
            options.verify()
        with recursion.room:
            program = parse(source)
            self._module = build(source, program if with_tests else without_tests(program), options)
        self._runner = Runner(self._module, options, write, watch)
        self._write = write
        self._origin = source, options, Path.cwd()

    @cached_property
    def functions(self) -> Mapping[str, ir.Function]:
        return {name: f for name, f in self._module.functions.items() if ir.PRIME not in name}

    def function(self, name: str) -> ir.Function:
        if name not in self.functions:
            known = f"it has {listing(self.functions) or 'none'}"
            help = did_you_mean(str(name), self.functions) or known
            raise _usage(f"the program has no function `{name}`", help)
        return self.functions[name]

    def start(self) -> None:
        """Open the stores and run the top level, unless that has been done."""
        self._runner.globals  # noqa: B018

    def warm_up(self) -> None:
        """As `start`, and load the embedder too if a call may need it."""
        self.start()
        if ir.reaching(
            self._module.functions, lambda n: isinstance(n, ir.Apply) and n.builtin.run is embed
        ):
            with reporting():
                self._module.env.space.load()

    def description(self, name: str) -> str:
        """The comment above a function."""
        span = self._module.context.signatures[self.function(name).name].node.span
        return comment_above(span.source.text, span.start)

    def writes(self, name: str) -> bool:
        """Whether a function may change a store."""
        return self.function(name).name in self._runner.writers

    def run(self, *args: Any, **named: Any) -> Any:
        """Call `main`. A program without one only runs its top level."""
        if "main" not in self.functions and not args and not named:
            self.start()
            return None
        return self.call("main", *args, **named)

    def call(self, name: str, /, *args: Any, **named: Any) -> Any:
        """Call a function once."""
        row = Inputs([[arg] for arg in self._order(name, args, named, lambda value: value)], 1)
        outcome = self._runner.batch(name, row, live=True)
        if fault := outcome.faults.get(0):
            raise (SutraError if fault.span else UsageError)([fault])
        return outcome.values[0]

    def map(self, name: str, /, *sequences: Any, **named: Any) -> Any:
        """Call a function for each row, as one batch, given one sequence for each parameter.

        Gives an (n, d) array for vectors and otherwise a list. Raises for the first failing row.
        """
        backend, returns = self._module.env.backend, self.function(name).returns
        sequences = tuple([_sequence(given, backend) for given in sequences])
        named = {parameter: _sequence(given, backend) for parameter, given in named.items()}
        count = len(next(iter((*sequences, *named.values())), ()))
        inputs = self._order(name, sequences, named, lambda value: [value] * count)
        if {len(given) for given in inputs} != {count} or not (sequences or named):
            found = listing(f"{len(given):,}" for given in inputs) or "none"
            raise _usage(f"`map` needs sequences of one length, but got {found}")
        parts = []
        size = self._runner.rows_at_once(name, inputs) if count > ROWS_A_BATCH else ROWS_A_BATCH
        done = 0
        for block in blocks(count, size):
            rows = Inputs([given[block] for given in inputs], block.stop - block.start)
            for values, faults, prints in self._runner.parts(name, rows, halt=True):
                last = min(faults, default=len(values))
                for row in sorted(row for row in prints if row <= last):
                    for line in prints[row]:
                        self._write(line)
                if faults:
                    raise SutraError([faults[last]], done + last)
                parts.append(values)
                done += len(values)
        if returns == VECTOR and not parts:
            self.start()
            with reporting():
                width = self._module.at(name, RESULT).env.space.width
            return backend.array(np.empty((0, width), np.float32))
        return results.joined(parts, returns, backend)

    def batches(self, name: str, rows: Inputs, guesses: bool = False) -> Iterator[Outcome]:
        """As `map`, but each row fails alone, and the rows come in as many runs as memory needs.

        With `guesses`, a match comes as a `Guess`.
        """
        return self._runner.parts(self.function(name).name, rows, guesses)

    def run_tests(self) -> Iterator[tuple[str, Diagnostic | None, list[str]]]:
        """Each test's title, its fault if it fails, and its prints."""
        for name, signature in self._module.context.signatures.items():
            if (title := signature.node.test) is not None:
                yield title, *self._runner.test(name)

    def explain(self) -> str:
        """The optimised program, how each snap will search, and how full each record is."""
        from sutra.driver.explain import explain

        with recursion.room:
            return explain(self._module, self._runner.plan)

    def shares_writes(self, name: str) -> bool:
        """Whether copies of the program that ran this function could not be kept apart."""
        writers, stores = self._runner.writers, self._module.session.stores
        is_lasting = any(store.location.is_lasting for store in stores)
        return self.writes(name) or (is_lasting and "" in writers)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy is compiled afresh, from the same text and files, and runs its own top level."""
        (source, options, folder), session = self._origin, self._module.session
        has_written = self._runner.writes_at_start not in (None, session.writes)
        if has_written and not all(store.location.is_lasting for store in session.stores):
            title = "this program has written to memory with no place, which a copy would lack"
            raise _usage(title, "declare that memory with `at`")
        anchored = Source(source.name, source.text, folder / source.folder)
        return Program, (anchored, _anchored(options, folder), print)

    def _order(
        self, name: str, args: Sequence[Any], named: Mapping[str, Any], spread: Callable[[Any], Any]
    ) -> Sequence[Any]:
        """One for each parameter. A default goes through `spread`."""
        parameters = self.function(name).parameters
        if len(args) == len(parameters) and not named:
            return args
        rest = list(parameters)[len(args) :]
        usual = {p: spread(v) for p, v in self.function(name).defaults.items() if p in rest}
        if len(args) > len(parameters) or set(rest) != {*named, *usual}:
            takes = listing(f"`{type} {parameter}`" for parameter, type in parameters.items())
            got = listing([f"{len(args)}", *(f"`{key}`" for key in named)])
            raise _usage(f"`{name}` takes {takes or 'no arguments'}, but got {got}")
        return [*args, *({**usual, **named}[parameter] for parameter in rest)]


def _sequence(given: Any, backend: Backend) -> Any:
    is_single = isinstance(given, str | bytes | Mapping) or np.isscalar(given)
    if is_single or not hasattr(given, "__iter__"):
        raise _usage(f"`map` takes a sequence for each parameter, but got a {type(given).__name__}")
    if backend.admit(given) is not None and given.ndim:
        return given
    try:
        return np.atleast_1d(given) if hasattr(given, "__array__") else list(given)
    except RuntimeError as error:  # a tensor that needs gradients
        raise _usage(str(error), 'for gradients, load the program with `backend="torch"`') from None


def _anchored(options: Options, folder: Path) -> Options:
    """With relative paths taken from `folder`, whatever the working directory."""

    def anchor(path: Any) -> Any:
        return path if is_url(path) else folder / os.path.expanduser(path)  # noqa: PTH111

    substrate = options.substrate
    is_folder = isinstance(substrate, str | Path) and isinstance(
        names.resolve(str(substrate), folder), names.Folder
    )
    return options._replace(
        substrate=anchor(substrate) if is_folder else substrate,
        sources={name: [*map(anchor, options.places(name))] for name in options.sources or {}},
    )
