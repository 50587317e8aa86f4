"""The answers of a search, and why one was not found."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sutra_runtime.arrays import Doubles, Flags, Floats, Indices, blocks
from sutra_runtime.faults import Fault, listing, quote
from sutra_runtime.memory.codebook import Entries
from sutra_runtime.memory.evidence import TWIN_COSINE, Findings, Verdict
from sutra_runtime.memory.graph import Graph, Nodes


class Match(NamedTuple):
    """One answer, as plain values. A match that was ranked, not judged, has no confidence."""

    found: bool
    label: str | None
    score: float
    confidence: float | None


class Search:
    """What one search found, with `findings.entry` as ids in the book.

    A snap keeps its unit queries, so that runners-up are worked out only if someone asks.
    """

    def __init__(
        self,
        where: Entries,
        findings: Findings,
        queries: Floats | None = None,
        at_least: float | None = None,
    ) -> None:
        self.where = where
        self.findings = findings
        self.queries = queries
        self.at_least = at_least

    def matches(self) -> Matches:
        return Matches(self, np.arange(len(self.findings.entry)))


def unjudged(where: Entries, ids: Indices, scores: Floats) -> Matches:
    """Entries that were ranked or listed, with no claim that they are what was meant."""
    findings = Findings(ids, scores, np.full(len(ids), np.nan), np.zeros(len(ids), np.int8))
    return Search(where, findings).matches()


class Matches:
    """Some rows of one search, which is their `home`."""

    __slots__ = ("home", "rows")

    def __init__(self, home: Search, rows: Indices) -> None:
        self.home = home
        self.rows = rows

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, rows: Indices) -> Matches:
        return Matches(self.home, self.rows[rows])

    def split(self) -> list[Matches]:
        return [Matches(self.home, row) for row in self.rows[:, None]]

    def join(self, parts: Sequence[Matches]) -> Matches:
        """The rows of `parts`, which share this one's home."""
        return Matches(self.home, np.concatenate([part.rows for part in parts]))

    @property
    def found(self) -> Flags:
        found: Flags = self.home.findings.verdict[self.rows] == 0
        return found

    @property
    def scores(self) -> Floats:
        return self.home.findings.score[self.rows]

    def confidences(self) -> Doubles:
        self._judged("confidence")
        return self.home.findings.confidence[self.rows]

    def ids(self) -> Indices:
        """The entries, if every one was found."""
        if not (found := self.found).all():
            raise self._not_found(int(self.rows[found.argmin()]))
        return self.home.findings.entry[self.rows]

    def labels(self) -> list[str]:
        return self.home.where.book.names(self.ids())

    def vectors(self) -> Floats:
        return self.home.where.book.vectors(self.ids())

    def nodes(self) -> Nodes:
        book = self.home.where.book
        if not isinstance(book, Graph):
            title = f"this match is an entry of {book.name}, which is not a graph"
            raise Fault("mixed-graphs", title, "look its label up in a graph, as in `G[m.label]`")
        return Nodes.singles(book, self.ids())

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
        queries, where = self._judged("runner-up")[self.rows], self.home.where
        ids, scores = np.zeros(len(self), np.intp), np.full(len(self), -np.inf, np.float32)
        for block in blocks(len(self) if len(where.ids) else 0, 64):
            cosines, twins = self._survey(queries[block])
            cosines[twins] = -np.inf
            ids[block], scores[block] = where.ids[cosines.argmax(axis=1)], cosines.max(axis=1)
        none = np.isinf(scores)
        second = unjudged(where, ids, np.where(none, np.float32(0), scores))
        second.home.findings.verdict[none] = Verdict.EMPTY
        return second

    def _judged(self, wanted: str) -> Floats:
        if self.home.queries is None:
            title = f"this match was ranked, not judged, so it has no {wanted}"
            raise Fault("not-judged", title, "use `snap` to judge, or read `.score`")
        return self.home.queries

    def _survey(self, queries: Floats) -> tuple[Floats, Flags]:
        """Every entry's cosine, and which entries are the winner or its twins: both (q, n)."""
        rows = self.home.where.pool.matrix.rows
        cosines = queries @ rows.T
        winners = cosines.argmax(axis=1)
        twins = rows[winners] @ rows.T > TWIN_COSINE
        twins[np.arange(len(winners)), winners] = True
        return cosines, twins

    def _not_found(self, row: int) -> Fault:
        search, book = self.home, self.home.where.book
        verdict = search.findings.verdict[row]
        fallback = "handle it with `?? fallback` or test `.found`"
        if verdict == Verdict.EMPTY or search.queries is None:
            return Fault("not-found", f"not found in {book.name}: there is no candidate", fallback)

        (cosines,), (twins,) = self._survey(search.queries[row : row + 1])
        top = np.argpartition(-cosines, min(3, len(cosines)) - 1)[:3]
        top = top[np.lexsort((top, -cosines[top]))]
        labels = [quote(label) for label in book.names(search.where.ids[top])]
        best = ", ".join(f"{label} {cosines[i]:.2f}" for label, i in zip(labels, top, strict=True))
        advice = fallback
        match verdict:
            case Verdict.NOISE:
                why = "even the best entry could be noise"
            case Verdict.RIVAL:
                why = f"{listing(labels[:2])} are about as likely as each other"
            case Verdict.TWINS:
                names = listing(map(quote, book.names(search.where.ids[twins])))
                why = f"{book.space.name} cannot tell {names} apart"
            case Verdict.WEAK:
                why = f"the best score is under {search.at_least:g}"
            case _:
                why = f"this is some other text, not {labels[0]} with noise"
                score = math.floor(cosines[top[0]] * 20) / 20
                advice = f"to accept a near meaning, add `at_least: {score:g}`; or {fallback}"
        help = f"the best candidates are {best}\n{advice}"
        return Fault("not-found", f"not found in {book.name}: {why}", help)
