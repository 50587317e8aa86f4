"""Calls that arrive one by one, run as batches.

There is no timer. A call runs at once if nothing is running, and else joins the next batch.
"""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, NamedTuple

from sutra.core.diagnostics import Diagnostic, SutraError
from sutra.driver.program import Program
from sutra.driver.runner import ROWS_A_BATCH, Inputs
from sutra.serve import schema
from sutra.values.kinds import to_json
from sutra_runtime.faults import listing, quote

MAX_BODY, MAX_WAITING = 4_000_000, 1024
# Rows are not tried again after these. One may have come when a write was already committed.
_SHARED_FAULTS = "no-model", "no-store", "internal"


class Reply(NamedTuple):
    status: int  # as in HTTP
    json: str

    @classmethod
    def failure(cls, status: int, code: str, error: str) -> Reply:
        return cls(status, to_json({"error": error, "code": code}))


class Refusal(Exception):
    def __init__(self, status: int, code: str, error: str) -> None:
        self.reply = Reply.failure(status, code, error)


class Offer(NamedTuple):
    description: str
    takes: schema.Schema
    gives: schema.Schema
    writes: bool


def _explained(fault: Diagnostic, status: int) -> Reply:
    help = {"help": fault.help} if fault.help else {}
    return Reply(status, to_json({"error": fault.brief(), "code": fault.code, **help}))


class Service:
    """`log` gets the program's prints, and the faults that are no caller's own."""

    def __init__(
        self, program: Program, names: Sequence[str], max_waiting: int, log: Callable[[str], None]
    ) -> None:
        self.offers = {
            name: Offer(
                program.description(name),
                schema.of_arguments(program.function(name)),
                schema.of_type(program.function(name).returns, is_result=True),
                program.writes(name),
            )
            for name in names
        }
        self.accepted, self.is_closing = 0, False
        self._program, self._max_waiting, self._log = program, max_waiting, log
        self._queues: dict[str, list[tuple[list[Any], asyncio.Future[Reply]]]] = {}
        self._worker = ThreadPoolExecutor(1)
        self._turns: asyncio.Task[None] | None = None

    @contextmanager
    def accepting(self) -> Iterator[None]:
        """Around all the time that a request takes up memory."""
        if self.is_closing or self.accepted >= self._max_waiting:
            why = "the server is stopping" if self.is_closing else "too many requests are waiting"
            raise Refusal(503, "busy", why)
        self.accepted += 1
        try:
            yield
        finally:
            self.accepted -= 1

    async def call(self, name: str, arguments: Any) -> Reply:
        if name not in self.offers:
            known = listing(f"`{offer}`" for offer in self.offers)
            raise Refusal(404, "usage", f"{quote(name)} is not served, only {known}")
        parameters, usual = (function := self._program.function(name)).parameters, function.defaults
        arguments = {**usual, **arguments} if isinstance(arguments, dict) else arguments
        if not isinstance(arguments, dict) or arguments.keys() != parameters.keys():
            takes = listing(f"`{type} {parameter}`" for parameter, type in parameters.items())
            got = listing(map(quote, arguments)) if isinstance(arguments, dict) else "no object"
            error = f"`{name}` takes an object of {takes or 'nothing'}, but got {got or 'nothing'}"
            raise Refusal(400, "usage", error)
        answer: asyncio.Future[Reply] = asyncio.get_running_loop().create_future()
        self._queues.setdefault(name, []).append(([arguments[p] for p in parameters], answer))
        self._turns = self._turns or asyncio.create_task(self._take_turns())
        return await answer

    async def _take_turns(self) -> None:
        """The function that has waited longest goes next. A call that was given up is left out."""
        while self._queues:
            queue = self._queues.pop(name := next(iter(self._queues)))
            if later := queue[ROWS_A_BATCH:]:
                self._queues[name] = later
            calls = [call for call in queue[:ROWS_A_BATCH] if not call[1].done()]
            replies = await asyncio.get_running_loop().run_in_executor(
                self._worker, self._run, name, [row for row, _ in calls]
            )
            for (_, answer), reply in zip(calls, replies, strict=True):
                if not answer.done():
                    answer.set_result(reply)
        self._turns = None

    def _run(self, name: str, rows: list[list[Any]]) -> list[Reply]:
        """A part's writes are committed before it is given, and undone if it raises."""
        replies: list[Reply] = []
        try:
            inputs = Inputs(list(zip(*rows, strict=True)), len(rows))
            for values, faults, prints in self._program.batches(name, inputs):
                for row, value in enumerate(values):
                    for line in prints.get(row, ()):
                        self._log(line)
                    fault = faults.get(row)
                    replies.append(_explained(fault, 422) if fault else Reply(200, to_json(value)))
        except Exception as error:  # whatever it is, the server goes on
            unknown = Diagnostic("internal", f"{type(error).__name__}: {error}")
            fault = error.diagnostics[0] if isinstance(error, SutraError) else unknown
            rest = rows[len(replies) :]
            if len(rest) > 1 and fault.code not in _SHARED_FAULTS:  # one row may be to blame
                return replies + [self._run(name, [row])[0] for row in rest]
            self._log(str(fault))
            replies += [_explained(fault, 500)] * len(rest)
        return replies
