"""A program that grows a cell at a time, for the REPL and for notebooks."""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from sutra.check.program import LAST
from sutra.core import recursion
from sutra.core.diagnostics import SutraError, UsageError, reporting
from sutra.core.options import Options
from sutra.core.source import Source, Span
from sutra.driver.module import build, without_tests
from sutra.driver.runner import Runner, Write
from sutra.syntax import tree as ast
from sutra.syntax.parse import parse, parse_expression
from sutra.syntax.scan import code_of

_ENDINGS_TRIED = 8


class Value(NamedTuple):
    raw: Any  # see `sutra.values`


def _split(source: Source) -> tuple[tuple[ast.Statement, ...], ast.Expr | None]:
    """A cell's statements, and the expression that it ends with, which needs no semicolon."""
    code = code_of(source.text).rstrip().removesuffix(";")
    starts = [0, *(found.end() for found in re.finditer(r"[;}]", code))][-_ENDINGS_TRIED:]
    for start in reversed(starts):
        try:
            last = parse_expression(Span(source, start, len(code)))
            if not isinstance(last, ast.Assign | ast.Step):
                return parse(source, start), last
        except SutraError:
            continue
    try:
        return parse(source), None
    except SutraError as error:
        try:
            return parse(Source(source.name, f"{source.text[: len(code)]};")), None
        except SutraError:
            raise error from None


class Workspace:
    """A cell takes effect whole or not at all. It may declare a name again."""

    def __init__(self, options: Options, write: Write) -> None:
        with reporting(UsageError):
            options.verify()
        self._options, self._write = options, write
        self.module = build(Source("", ""), (), options._replace(sources=None))
        self._globals: dict[str, Any] = {}
        self._cells = 0

    def load(self, source: Source) -> None:
        """Declare what a file declares, and run its top level."""
        with recursion.room:
            self._extend(source, without_tests(parse(source)), None)

    def showing[T](self, work: Callable[[], T]) -> T:
        """Do something with a value, which may read the stores."""
        with reporting(), recursion.room, self.module.session.transaction(write=False):
            return work()

    def run(self, text: str) -> Value | None:
        """Gives the value that the cell ends with, or else that of a `main()` that it declares."""
        self._cells += 1
        with reporting(), recursion.room:
            source = Source(f"<cell {self._cells}>", text)
            program, last = _split(source)
            for node in () if last else program:
                if (
                    isinstance(node, ast.Function)
                    and node.name.text == "main"
                    and not node.parameters
                ):
                    last = ast.Call(node.name.span, node.name, ())
            self._extend(source, program, last)
        symbol = self.module.context.globals.get(LAST)
        if last is None or symbol is None or symbol.span is not last.span:
            return None
        return Value(self._globals[str(symbol.place)])

    def _test(self, runner: Runner, node: ast.Function) -> None:
        fault, prints = runner.test(node.name.text)
        for line in prints if fault else [f"ok: {node.test}"]:
            self._write(line)
        if fault:
            raise SutraError([fault])

    def _extend(
        self, source: Source, program: Sequence[ast.Statement], last: ast.Expr | None
    ) -> None:
        with self.module.session.provisionally():
            module = build(source, program, self._options, self.module, last)
            runner = Runner(module, self._options, self._write, inherited=self._globals)
            values = runner.globals
            for node in program:
                if isinstance(node, ast.Function) and node.test is not None:
                    self._test(runner, node)
        places = {s.place for s in module.context.globals.values() if isinstance(s.place, str)}
        self.module = module
        self._globals = {place: value for place, value in values.items() if place in places}
