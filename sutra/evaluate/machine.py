"""Turning functions into closures that run them on a frame of rows.

Where rows disagree on a condition the frame splits, each side runs on its own rows only, and the
sides join again. So a branch never fails or prints for a row that does not take it.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cache

from sutra.core.diagnostics import Diagnostic
from sutra.evaluate.batch import Abandoned, Batch, Deferred
from sutra.evaluate.columns import Column, Part, each, merge
from sutra.evaluate.expressions import Expressions, Value, Watch, sides_of, written_in
from sutra.evaluate.frame import Frame, Landing, Split
from sutra.evaluate.lifting import lift
from sutra.evaluate.together import Together
from sutra.ir import nodes as ir
from sutra.values.environment import Environment
from sutra_runtime.core import footprint
from sutra_runtime.core.arrays import Indices

Action = Callable[[Frame], Frame | None]
"""Gives the rows that go on to the next statement."""

_FIRST_LOOK, _FURTHEST_LOOK = 128, 2048


class Machine(Expressions):
    def __init__(
        self, env: Environment, functions: dict[str, ir.Function], watch: Watch | None
    ) -> None:
        super().__init__(env, functions, watch)
        self._bodies: dict[str, Action] = {}

    def invoke(
        self, function: ir.Function, batch: Batch, rows: Indices, args: list[Column]
    ) -> Column:
        if (body := self._bodies.get(function.name)) is None:
            body = self._bodies[function.name] = self._block(function.body)
        count = len(rows)
        returned: list[Part] = []
        slots = args + [None] * (function.slots - len(args))
        frame = Frame(batch, rows, batch.rows[:count], slots, returned)
        if body(frame) is not None:
            return None
        if not returned:
            raise Abandoned
        return returned[0][1] if returned[0][0] is frame.places else merge(returned, count)

    def _block(self, body: ir.Block) -> Action:
        steps = [self._statement(node) for node in body]

        def block(frame: Frame | None) -> Frame | None:
            assert frame is not None
            faults = frame.batch.faults
            try:
                for step in steps:
                    if len(faults) != frame.faults_seen and (frame := frame.survivors()) is None:
                        break
                    if (frame := step(frame)) is None:
                        break
            except Abandoned:
                return None
            return frame

        return block

    def _statement(self, node: ir.Statement) -> Action:
        match node:
            case ir.If():
                return self._if(node)
            case ir.While():
                return self._while(node)
            case ir.Jump(leaves):
                return lambda frame: frame.landings[-1 - leaves].arrive(frame)
            case ir.Update():
                return self._update(node)
            case ir.Return():
                result = self._value(node.value)
                return lambda frame: frame.returned.append((frame.places, result(frame)))
        effect = self._value(node)

        def evaluate(frame: Frame) -> Frame:
            effect(frame)
            return frame

        return evaluate

    def _if(self, node: ir.If) -> Action:
        condition = self._value(node.condition)
        then, otherwise = self._block(node.then), self._block(node.otherwise)
        written = written_in(node)

        def branch(frame: Frame) -> Frame | None:
            if isinstance(sides := sides_of(condition(frame)), bool):
                return then(frame) if sides else otherwise(frame)
            split = Split(frame, written())
            for positions, side in zip(sides, (then, otherwise), strict=True):
                split.arrive(side(frame.narrow(positions)))
                split.rewind()
            return split.join()

        return branch

    def _update(self, node: ir.Update) -> Action:
        step, operands = node.step, [self._value(arg) for arg in node.step.args[1:]]
        run = lift(step.builtin, len(step.args), step.env or self._environment)

        def defer(frame: Frame) -> Frame:
            args = [operand(frame) for operand in operands]
            frame.batch.updates.append(Deferred(node, run, frame.rows, args))
            return frame

        return defer

    def _round(self, steps: ir.Block, written: Callable[[], set[int]]) -> Action:
        """A loop's body. The rows that `continue` join those that come to its end."""
        body = self._block(steps)
        if not any(ir.jumps(steps)):
            return body

        def round(frame: Frame) -> Frame | None:
            frame.landings.append(end := Landing(frame, written))
            try:
                end.arrive(body(frame))
            finally:
                frame.landings.pop()
            return end.join()

        return round

    def _while(self, node: ir.While) -> Action:
        condition, span, written = self._value(node.condition), node.span, written_in(node)
        body, together = self._round(node.body, written), self._together(node)
        if look_ahead := self._look_ahead(node):
            rest = body

            def body(frame: Frame) -> Frame | None:
                look_ahead(frame)
                return rest(frame)

        def loop(frame: Frame | None) -> Frame | None:
            assert frame is not None
            batch, landings = frame.batch, frame.landings
            if together and together(frame):
                return frame
            landings.append(end := Landing(frame, written))
            try:
                while frame is not None:
                    if (
                        len(batch.faults) != frame.faults_seen
                        and (frame := frame.survivors()) is None
                    ):
                        break
                    sides = sides_of(condition(frame))
                    if sides is False:
                        end.arrive(frame)
                        break
                    if sides is not True:
                        end.arrive(frame.narrow(sides[1]))
                        frame = frame.narrow(sides[0])
                    batch.step(frame.rows, span)
                    frame = body(frame)
            except Abandoned:
                pass
            finally:
                landings.pop()
            return end.join()

        return loop

    def _total(self, node: ir.While) -> Value:
        return self._value(ir.parts(node.condition)[1])  # type: ignore[arg-type]

    def _together(self, node: ir.While) -> Callable[[Frame], bool] | None:
        """It tells whether it ran the loop. Many rows with few rounds each are a batch already."""
        if not node.together:
            return None
        total, on_arrays = self._total(node), not self._environment.backend.is_torch
        written = written_in(node._replace(body=node.together))
        rounds = cache(lambda: Together(node, self._round(node.together, written), on_arrays))

        def attempt(frame: Frame) -> bool:
            batch, totals = frame.batch, list(each(total(frame), frame.count))
            is_worth_it = sum(totals) >= frame.count * max(node.together_from, 2 * frame.count)
            if not is_worth_it or batch.is_scratch or rounds in batch.stepwise:
                return False
            if rounds().attempt(frame, totals):
                return True
            if batch.is_trial:  # to go on would be to try again at every level
                raise batch.abandon(frame.rows, Diagnostic("trial", "its rounds failed"))
            batch.stepwise.add(rounds)
            return False

        return attempt

    def _look_ahead(self, node: ir.While) -> Callable[[Frame], None] | None:
        """It looks further each time, so a loop that ends early wastes no more than it used."""
        if not node.preview or (counter := node.counter) is None:
            return None
        run, total = self._round(node.preview, written_in(node)), self._total(node)
        reads = cache(lambda: {n.slot for n in ir.walk(*node.preview) if isinstance(n, ir.Load)})

        def look_ahead(frame: Frame) -> None:
            done = frame.read(counter) if frame.count == 1 and not frame.batch.is_scratch else 1
            size = min(max(done, _FIRST_LOOK), _FURTHEST_LOOK)
            if done % size or (done < _FURTHEST_LOOK and done & (done - 1)):
                return
            if (count := min(size, total(frame) - done)) >= node.preview_from:
                scratch = frame.batch.scratch(frame.rows, count)
                slots: list[Column] = [None] * len(frame.slots)
                for slot in reads():
                    slots[slot] = frame.read(slot)
                slots[counter] = list(range(done, done + count))
                with suppress(footprint.TooManyRows), footprint.watched():
                    run(Frame(scratch, scratch.rows, scratch.rows, slots, []))

        return look_ahead
