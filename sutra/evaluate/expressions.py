"""Turning expressions into closures that give a column for a frame of rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, assert_never

import numpy as np

from sutra.core.diagnostics import Diagnostic
from sutra.core.recursion import MAX_CALL_DEPTH
from sutra.core.source import Span
from sutra.evaluate.batch import Abandoned, Batch
from sutra.evaluate.columns import Column, Part, each, merge, take, varies
from sutra.evaluate.frame import Frame, Split
from sutra.evaluate.lifting import ROW_FAULTS, Lifted, isolate, lift
from sutra.ir import nodes as ir
from sutra.values.environment import Environment
from sutra.values.scalars import Scalars
from sutra_runtime.core import footprint
from sutra_runtime.core.arrays import Indices
from sutra_runtime.core.backend import ARRAYS, on_host
from sutra_runtime.faults import Fault, SetupFault

Value = Callable[[Frame], Column]
Watch = Callable[[ir.Apply], Callable[[list[Column], Column], object] | None]
"""For a step that is of interest, what to tell its arguments and its result."""

# Deep recursion runs on fewer rows at a time, since every level keeps its variables.
_ROW_LEVELS = 32_768


def sides_of(condition: Column) -> tuple[Indices, Indices] | bool:
    """The positions of the true rows and of the false ones, or the answer if all agree."""
    if type(condition) not in (list, Scalars):
        return bool(condition)
    flags = condition.array if type(condition) is Scalars else np.frombuffer(bytes(condition), bool)
    if (trues := np.count_nonzero(flags)) in (0, len(flags)):
        return bool(trues)
    return np.flatnonzero(flags), np.flatnonzero(~flags)


def written_in(node: ir.Statement) -> Callable[[], set[int]]:
    """The slots that it may set, worked out when rows first part ways there."""
    return cache(lambda: {part.slot for part in ir.walk(node) if isinstance(part, ir.Store)})


class Expressions(ABC):
    def __init__(
        self, env: Environment, functions: dict[str, ir.Function], watch: Watch | None
    ) -> None:
        self._environment = env
        self._functions = functions
        self._watch = watch
        self._kept: list[list[Column]] = []

    @abstractmethod
    def invoke(
        self, function: ir.Function, batch: Batch, rows: Indices, args: list[Column]
    ) -> Column:
        """Run a function for some rows. It raises `Abandoned` if they all fail."""

    def _value(self, node: ir.Expr) -> Value:
        match node:
            case ir.Const(constant):
                return lambda _: constant
            case ir.Load(slot):
                return lambda f: f.slots[slot] if f.owners[slot] is f.places else f.read(slot)
            case ir.Store(slot, value):
                return _storing(slot, self._value(value))
            case ir.LoadGlobal(name, span):
                return lambda frame: _read_global(frame, name, span)
            case ir.StoreGlobal(name, value):
                return self._then(
                    value, lambda f, column: f.batch.write_global(name, f.rows, column)
                )
            case ir.Print(text):
                show = self._then(text, lambda frame, column: frame.batch.print(frame.rows, column))
                return lambda frame: (show(frame), None)[1]
            case ir.Sequence(parts):
                return _in_sequence([self._value(part) for part in parts])
            case ir.Apply():
                return self._apply(node)
            case ir.Call():
                return self._call(node)
            case ir.Choose():
                return self._choose(node)
            case ir.Once(value):
                return self._once(self._value(value))
            case ir.Try():
                return self._try(node)
            case ir.Step(span):
                return lambda frame: _step(frame, span)
            case _:
                assert_never(node)

    def _once(self, value: Value) -> Value:
        kept: list[Column] = []
        self._kept.append(kept)

        def once(frame: Frame) -> Column:
            if not kept:
                kept.append(value(frame))
            return kept[0]

        return once

    def forget(self) -> None:
        """The top level is to run again, so what came from its globals may change."""
        for kept in self._kept:
            kept.clear()

    def _try(self, node: ir.Try) -> Value:
        hopeful = self._hopeful(node.hopeful)
        otherwise = cache(lambda: self._value(node.otherwise))

        def attempt(frame: Frame) -> Column:
            try:
                if (column := hopeful(frame)) is not None:
                    return column
            except SetupFault:
                raise
            except ROW_FAULTS:
                pass
            return otherwise()(frame)

        return attempt

    def _hopeful(self, node: ir.Expr) -> Value:
        """As `_value`, but a fault is raised, and no row is blamed for it."""
        match node:
            case ir.Once(value):
                return self._once(self._hopeful(value))
            case ir.LoadGlobal(name):
                return lambda frame: frame.batch.read_global(name, frame.rows)
            case ir.Apply(builtin, args, _, env):
                operands = [self._hopeful(arg) for arg in args]
                lifted = lift(builtin, len(args), env or self._environment)
                return lambda frame: lifted([operand(frame) for operand in operands], frame.count)
        return self._value(node)

    def _then(self, node: ir.Expr, use: Callable[[Frame, Column], None]) -> Value:
        value = self._value(node)

        def then(frame: Frame) -> Column:
            use(frame, column := value(frame))
            return column

        return then

    def _apply(self, node: ir.Apply) -> Value:
        operands = [self._value(arg) for arg in node.args]
        lifted = lift(node.builtin, len(operands), node.env or self._environment)
        if self._watch and (tell := self._watch(node)):
            lifted = _telling(lifted, tell)
        searches, cost = node.builtin.searches, node.builtin.steps

        def apply(frame: Frame) -> Column:
            args = [operand(frame) for operand in operands]
            if (count := frame.count) > 1:
                footprint.check()
            try:
                if searches and ((batch := frame.batch).foreseen or batch.is_scratch):
                    return _foreseeing(lifted, node, args, frame)
                result = lifted(args, count)
            except ROW_FAULTS as error:
                parts, faults = isolate(lifted, args, np.arange(count), error)
                for positions, fault in faults:
                    frame.batch.fail(frame.rows[positions], Diagnostic.of(fault, node.span))
                result = _merged(parts, count)
            if cost:
                columns = result, *args
                rows = count if count > 1 and any(map(varies, columns)) else 1
                if any(
                    steps := list(
                        map(cost, *[each(column, rows) for column in columns], strict=True)
                    )
                ):
                    frame.batch.charge(frame.rows, steps)
            return result

        return apply

    def _call(self, node: ir.Call) -> Value:
        operands = [self._value(arg) for arg in node.args]
        function, span = self._functions[node.function], node.span

        def enter(batch: Batch, rows: Indices, args: list[Column]) -> Column:
            if len(rows) == 1 or len(rows) * batch.depth <= _ROW_LEVELS:
                return self.invoke(function, batch, rows, args)
            parts = []
            for half in np.array_split(np.arange(len(rows)), 2):
                try:
                    parts.append(
                        (half, enter(batch, rows[half], [take(arg, half) for arg in args]))
                    )
                except Abandoned:
                    continue
            return _merged(parts, len(rows))

        def call(frame: Frame) -> Column:
            args = [operand(frame) for operand in operands]
            batch = frame.batch
            _step(frame, span)
            batch.depth += 1
            try:
                return enter(batch, frame.rows, args)
            except RecursionError:
                raise batch.abandon(frame.rows, _too_deep("too", span)) from None
            finally:
                batch.depth -= 1

        return call

    def _choose(self, node: ir.Choose) -> Value:
        condition = self._value(node.condition)
        branches = self._value(node.then), self._value(node.otherwise)

        written = written_in(node)

        def choose(frame: Frame) -> Column:
            if isinstance(sides := sides_of(condition(frame)), bool):
                return branches[not sides](frame)
            split, parts = Split(frame, written()), []
            for positions, branch in zip(sides, branches, strict=True):
                with suppress(Abandoned):
                    parts.append((positions, branch(side := frame.narrow(positions))))
                    split.arrive(side)
                split.rewind()
            split.join(whole=True)
            return _merged(parts, frame.count)

        return choose


def _telling(lifted: Lifted, tell: Callable[[list[Column], Column], object]) -> Lifted:
    def run(args: list[Column], count: int) -> Column:
        tell(args, result := lifted(args, count))
        return result

    return run


def _foreseeing(lifted: Lifted, node: ir.Apply, args: list[Column], frame: Frame) -> Column:
    """Keep a search's answers if they are asked for ahead, and use one if it has been."""

    def question(*row: Any) -> object:
        plain = [on_host(arg).tobytes() if type(arg) in ARRAYS else arg for arg in row]
        return node.builtin.run, node.env, *plain

    known, count = frame.batch.foreseen, frame.count
    if not frame.batch.is_scratch:
        return (count == 1 and known.get(question(*args))) or lifted(args, count)
    answers = lifted(args, count)
    questions = map(question, *[each(arg, count) for arg in args], strict=True)
    known.update(zip(questions, each(answers, count), strict=True))
    return answers


def _storing(slot: int, value: Value) -> Value:
    def store(frame: Frame) -> Column:
        frame.slots[slot] = column = value(frame)
        frame.owners[slot] = frame.places
        return column

    return store


def _in_sequence(steps: list[Value]) -> Value:
    *first, last = steps

    def sequence(frame: Frame) -> Column:
        for step in first:
            step(frame)
        return last(frame)

    return sequence


def _too_deep(how: str, span: Span) -> Diagnostic:
    title = f"calls are nested {how} deep"
    return Diagnostic("too-deep", title, span, help="check that the recursion has an end")


def _step(frame: Frame, span: Span) -> None:
    """Account for a call."""
    frame.batch.step(frame.rows, span)
    if frame.batch.depth >= MAX_CALL_DEPTH:
        raise frame.batch.abandon(frame.rows, _too_deep(f"over {MAX_CALL_DEPTH:,}", span))


def _merged(parts: list[Part], count: int) -> Column:
    if not parts:
        raise Abandoned
    return merge(parts, count)


def _read_global(frame: Frame, name: str, span: Span) -> Any:
    try:
        return frame.batch.read_global(name, frame.rows)
    except Fault as fault:
        raise frame.batch.abandon(frame.rows, Diagnostic.of(fault, span)) from None
