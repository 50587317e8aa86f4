"""The answers of a search, and why one was not found."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Generic, NamedTuple, Self, TypeVar

import numpy as np

from sutra_runtime.arrays import Doubles, Flags, Floats, Indices, blocks
from sutra_runtime.faults import Fault, quote
from sutra_runtime.memory.codebook import Entries
from sutra_runtime.memory.evidence import TWIN_COSINE, Findings, Verdict
from sutra_runtime.memory.graph import Nodes, as_graph

Home = TypeVar("Home")
FALLBACK = "handle it with `?? fallback` or test `.found`"


class Match(NamedTuple):
    """One answer, as plain values. A match that was ranked, not judged, has no confidence."""

    found: bool
    label: str | None
    score: float
    confidence: float | None


class Search:
    """What one search found, with `findings.entry` as ids in the book."""

    def __init__(self, where: Entries, findings: Findings) -> None:
        self.where = where
        self.findings = findings

    def matches(self) -> Matches:
        return Matches(self, np.arange(len(self.findings.entry)))

    def queries(self, rows: Indices) -> Floats:
        """These rows' unit queries, from which runners-up are worked out when someone asks."""
        raise _not_judged("runner-up")

    def not_found(self, row: int) -> Fault:
        title = f"not found in {self.where.book.name}: there is no candidate"
        return Fault("not-found", title, FALLBACK)

    def survey(self, rows: Indices) -> tuple[Floats, Flags]:
        """Every entry's cosine, and which entries are the winner or its twins: both (q, n)."""
        entries = self.where.pool.matrix.rows
        cosines = self.queries(rows) @ entries.T
        winners = cosines.argmax(axis=1)
        twins = entries[winners] @ entries.T > TWIN_COSINE
        twins[np.arange(len(winners)), winners] = True
        return cosines, twins

    def leaders(self, row: int) -> list[tuple[str, float]]:
        """The three best entries, quoted, with their cosines."""
        (cosines,), _ = self.survey(np.array([row]))
        top = np.argpartition(-cosines, min(3, len(cosines)) - 1)[:3]
        top = top[np.lexsort((top, -cosines[top]))]
        names = map(quote, self.where.book.names(self.where.ids[top]))
        return list(zip(names, cosines[top].tolist(), strict=True))

    def candidates(self, row: int) -> str:
        if not len(self.where.ids):
            return "there is no candidate"
        return "the best candidates are " + ", ".join(f"{n} {s:.2f}" for n, s in self.leaders(row))


def _not_judged(wanted: str) -> Fault:
    title = f"this match did not come from `snap`, so it has no {wanted}"
    return Fault("not-judged", title, "use `snap` to judge, or read `.score`")


def unjudged(where: Entries, ids: Indices, scores: Floats, confidence: float = math.nan) -> Matches:
    """Entries that were ranked or listed, with no claim that they are what was meant."""
    findings = Findings(ids, scores, np.full(len(ids), confidence), np.zeros(len(ids), np.int8))
    return Search(where, findings).matches()


class Rows(Generic[Home]):
    """Some rows of a larger result, which is their `home`."""

    __slots__ = ("home", "rows")

    def __init__(self, home: Home, rows: Indices) -> None:
        self.home = home
        self.rows = rows

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, rows: Indices) -> Self:
        return type(self)(self.home, self.rows[rows])

    def split(self) -> list[Self]:
        return [type(self)(self.home, row) for row in self.rows[:, None]]

    def join(self, parts: Sequence[Self]) -> Self:
        """The rows of `parts`, which share this one's home."""
        return type(self)(self.home, np.concatenate([part.rows for part in parts]))


class Matches(Rows[Search]):
    __slots__ = ()

    def _are(self, verdict: Verdict) -> Flags:
        flags: Flags = self.home.findings.verdict[self.rows] == int(verdict)
        return flags

    @property
    def found(self) -> Flags:
        return self._are(Verdict.FOUND)

    @property
    def absent(self) -> Flags:
        return self._are(Verdict.ABSENT)

    @property
    def stands(self) -> Flags:
        """Whether `??` keeps it. An unreadable field is kept, so that using it is an error."""
        return self.found | self._are(Verdict.UNREADABLE)

    @property
    def scores(self) -> Floats:
        return self.home.findings.score[self.rows]

    def confidences(self) -> Doubles:
        if np.isnan(confidences := self.home.findings.confidence[self.rows]).any():
            raise _not_judged("confidence")
        return confidences

    def ids(self) -> Indices:
        """The entries, if every one was found."""
        if not (found := self.found).all():
            raise self.home.not_found(int(self.rows[found.argmin()]))
        return self.home.findings.entry[self.rows]

    def labels(self) -> list[str]:
        return self.home.where.book.names(self.ids())

    def vectors(self) -> Floats:
        return self.home.where.book.vectors(self.ids())

    def nodes(self) -> Nodes:
        return Nodes.singles(as_graph(self.home.where.book), self.ids())

    def plain(self) -> list[Match]:
        labels = self.home.where.book.labels
        columns = (column[self.rows].tolist() for column in self.home.findings)
        return [
            Match(
                not verdict, None if verdict else labels[id], score, None if sure != sure else sure
            )
            for id, score, sure, verdict in zip(*columns, strict=True)
        ]

    def runners_up(self) -> Matches:
        """The best entry that is neither the winner nor its twin."""
        where = self.home.where
        ids, scores = np.zeros(len(self), np.intp), np.full(len(self), -np.inf, np.float32)
        for block in blocks(len(self) if len(where.ids) else 0, 64):
            cosines, twins = self.home.survey(self.rows[block])
            cosines[twins] = -np.inf
            ids[block], scores[block] = where.ids[cosines.argmax(axis=1)], cosines.max(axis=1)
        none = np.isinf(scores) | self.absent
        second = unjudged(where, ids, np.where(none, np.float32(0), scores))
        second.home.findings.verdict[none] = Verdict.EMPTY
        return second
