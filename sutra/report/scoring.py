"""Scoring a function's results against the answers that a file expects."""

import heapq
import math
from collections import Counter
from collections.abc import Iterable
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from sutra.core.diagnostics import Diagnostic
from sutra.prelude.text import is_number
from sutra.values.kinds import show, show_item
from sutra_runtime import files
from sutra_runtime.core.measurements import Cell, ResultTable, share
from sutra_runtime.core.text import composed
from sutra_runtime.files.structured import loads
from sutra_runtime.memory.matches import Guess

RIGHT, WRONG, NOT_FOUND, FAILED = OUTCOMES = "right", "wrong", "not_found", "failed"
_MISSES = ("not-found", "unknown-entry", "unknown-key")
_THRESHOLDS = (None, *(step / 20 for step in range(1, 20)))
_WORST = 10


def _parsed(cell: Any) -> Any:
    try:
        return loads(cell) if isinstance(cell, str) else cell
    except ValueError:
        return cell


def agrees(value: Any, expected: Any, in_order: bool = True) -> bool:
    """Whether a plain value is what a cell says. A list may be JSON, or items between bars."""
    if isinstance(value, str):
        text = expected if isinstance(expected, str) else show_item(expected)
        return value.strip() == composed(text.strip())
    if isinstance(value, list):
        if not isinstance(items := _parsed(expected), list):
            items = [item for item in str(expected).split("|") if item.strip()]
        items = items if in_order else sorted({composed(str(i).strip()) for i in items})
        return len(value) == len(items) and all(map(agrees, value, items, strict=True))
    if isinstance(value, bool):
        return str(expected).strip().lower() in (("false", "no", "0"), ("true", "yes", "1"))[value]
    if isinstance(value, int | float):
        if isinstance(expected, bool) or not is_number(text := str(expected)):
            return False
        if isinstance(value, int):
            return value == Decimal(text.strip())
        return math.isclose(value, float(text), rel_tol=1e-6, abs_tol=1e-9)
    return bool(value == _parsed(expected))


class _Case(NamedTuple):
    badness: tuple[int, float, int]
    cells: tuple[Cell, ...]


class Scores:
    """Counts outcomes as rows come, and keeps only the worst cases."""

    def __init__(self, is_set: bool, none: str | None) -> None:
        self._is_set, self._none = is_set, none
        self._counts = Counter[str]()
        self._swept = {threshold: Counter[str]() for threshold in _THRESHOLDS}
        self._worst: list[_Case] = []

    def _outcome(self, value: Any, expected: Any) -> str:
        wants_none = expected in (None, []) or str(expected).strip() in ("", self._none)
        if value is None or value in ("", [], self._none):
            return RIGHT if wants_none else NOT_FOUND
        return RIGHT if not wants_none and agrees(value, expected, not self._is_set) else WRONG

    def add(self, row: files.Row, value: Any, fault: Diagnostic | None) -> None:
        """`row.wanted` ends with the expected cell."""
        *inputs, expected = row.wanted or [None]
        value = sorted(value) if isinstance(value, set) else value
        guess = value if isinstance(value, Guess) and not fault else None
        value = None if fault else (guess.label if guess.found else None) if guess else value
        failed = fault and fault.code not in _MISSES
        self._counts[outcome := FAILED if failed else self._outcome(value, expected)] += 1
        if guess or fault:
            taken, declined = (self._outcome(v, expected) for v in (guess and guess.label, None))
            for threshold, counts in self._swept.items():
                passes = guess and (threshold is None or guess.score >= threshold - 1e-6)
                counts[FAILED if failed else taken if passes else declined] += 1
        if outcome != RIGHT:
            score = guess.score if guess else None
            got = fault.title if fault else "not found" if value is None else show(value)
            texts = (" | ".join(map(show, inputs)), show(expected), got)
            badness = (NOT_FOUND, WRONG, FAILED).index(outcome), score or 0, -row.line
            case = _Case(badness, (row.line, *(text[:200] for text in texts), score))
            self._worst = heapq.nlargest(_WORST, [*self._worst, case], key=lambda c: c.badness)

    @property
    def failed(self) -> bool:
        return bool(self._counts[FAILED])

    def figures(self) -> dict[str, Any]:
        total = self._counts.total()
        return {"rows": total} | {outcome: self._counts[outcome] / total for outcome in OUTCOMES}

    def tables(self, by_threshold: bool) -> list[ResultTable]:
        total = self._counts.total()
        shown = OUTCOMES if self.failed else OUTCOMES[:3]

        def shares(counts: Counter[str]) -> Iterable[Cell]:
            return (share(np.arange(total) < counts[outcome]) for outcome in shown)

        swept: list[tuple[Cell, ...]] = [
            (threshold, *shares(counts))
            for threshold, counts in self._swept.items()
            if by_threshold
        ]
        columns = "line", "given", "expected", "got", "score"
        return [
            ResultTable("worst", "Worst cases", "", columns, [case.cells for case in self._worst]),
            ResultTable(
                "thresholds", "By threshold", "The first row has none.", ("at_least", *shown), swept
            ),
            ResultTable("shares", "Result", "", ("rows", *shown), [(total, *shares(self._counts))]),
        ]
