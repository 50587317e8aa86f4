"""The answers of a search, and why one was not found."""

import math
from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import Any, NamedTuple, Self

import numpy as np

from sutra_runtime.core.arrays import Doubles, Flags, Floats, Indices, blocks
from sutra_runtime.core.concurrency import cached_property
from sutra_runtime.faults import Fault, quote
from sutra_runtime.memory.codebook import Entries
from sutra_runtime.memory.graph import Nodes, as_graph
from sutra_runtime.search.judge import FOUND, SURE, UNREADABLE, Findings, Verdict
from sutra_runtime.search.query import TWIN_COSINE
from sutra_runtime.search.topk import Hits, top_k

FALLBACK = "handle it with `?? fallback` or test `.found`"


class Match(NamedTuple):
    """One answer, as plain values. A match that was ranked, not judged, has no confidence."""

    found: bool
    label: str | None
    score: float
    confidence: float | None


class Guess(NamedTuple):
    """A match, with the label that it would have if its score were no object."""

    found: bool
    label: str | None
    score: float


class Search:
    """What one search found, with `findings.entry` as ids in the book."""

    def __init__(self, where: Entries, findings: Findings) -> None:
        self.where = where
        self.findings = findings
        if where.book.changes:
            self.keep_vectors()

    def keep_vectors(self) -> None:
        """A match is a value, so its vector must outlast a change to its store."""
        self.vectors = self.where.book.as_now(self.findings.entry[self.findings.verdict == FOUND])  # type: ignore[assignment, method-assign]

    def vectors(self, ids: Indices) -> Floats:
        return self.where.book.vectors(ids)

    @cached_property
    def labels(self) -> np.ndarray:
        """Each row's, or None where it was not found."""
        return self._labels_where(self.findings.verdict == FOUND)

    @cached_property
    def label_tuple(self) -> tuple[Any, ...]:
        return tuple(self.labels.tolist())

    def _labels_where(self, found: Flags) -> np.ndarray:
        if np.count_nonzero(found) == found.size:
            return self.where.book.name_array(self.findings.entry)
        labels = np.empty(found.size, object)
        labels[found.ravel()] = self.where.book.name_array(self.findings.entry[found.ravel()])
        return labels

    def scores(self, rows: Indices) -> Floats:
        return self.findings.score[rows]

    def matches(self) -> Matches:
        return Matches(self, np.arange(len(self.findings.entry)))

    def queries(self, rows: Indices) -> Floats:
        """These rows' unit queries, from which runners-up are worked out when someone asks."""
        raise _not_judged("runner-up")

    def not_found(self, row: int) -> Fault:
        title = f"not found in {self.where.book.name}: there is no candidate"
        return Fault("not-found", title, FALLBACK)

    def survey(self, rows: Indices) -> tuple[Floats, np.ndarray, Flags]:
        """Every entry's cosine, its merit, and whether it is the winner or a twin: all (q, n)."""
        entries, queries = self.where.collection.units, self.queries(rows)
        compare = self.where.comparison
        cosines, merits = compare(queries) if compare else (queries @ entries.T,) * 2
        winners = self._winners(rows, merits)
        twins = entries[winners] @ entries.T > TWIN_COSINE
        twins[np.arange(len(winners)), winners] = True
        return cosines, merits, twins

    def _winners(self, rows: Indices, merits: np.ndarray) -> Indices:
        positions: Indices = merits.argmax(axis=1)
        is_found = self.findings.verdict[rows] == FOUND
        positions[is_found] = self.where.ids.searchsorted(self.findings.entry[rows[is_found]])
        return positions

    def leaders(self, row: int) -> list[tuple[str, float]]:
        """The three best entries, quoted, with their cosines."""
        (cosines,), merits, _ = self.survey(np.array([row]))
        (top,) = top_k(merits, 3).entries
        names = map(quote, self.where.book.names(self.where.ids[top]))
        return list(zip(names, cosines[top].tolist(), strict=True))

    def candidates(self, row: int) -> str:
        if not len(self.where.ids):
            return "there is no candidate"
        return "the best candidates are " + ", ".join(f"{n} {s:.2f}" for n, s in self.leaders(row))


def _not_judged(wanted: str) -> Fault:
    title = f"this match did not come from `snap`, so it has no {wanted}"
    return Fault("not-judged", title, "use `snap` to judge, or read `.score`")


def unjudged(
    where: Entries, ids: Indices, scores: Floats, confidence: float | Doubles = math.nan
) -> Matches:
    """Entries that were ranked or listed, with no claim that they are what was meant."""
    findings = Findings(ids, scores, np.full(len(ids), confidence), np.zeros(len(ids), np.int8))
    return Search(where, findings).matches()


class Rows[Home]:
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

    def _are(self, verdict: int) -> Flags:
        flags: Flags = self.home.findings.verdict[self.rows] == int(verdict)
        return flags

    @property
    def found(self) -> Flags:
        return self._are(FOUND)

    @property
    def absent(self) -> Flags:
        return self._are(Verdict.ABSENT)

    @property
    def stands(self) -> Flags:
        """Whether `??` keeps it. An unreadable field is kept, so that using it is an error."""
        return self.found | self._are(UNREADABLE)

    @property
    def scores(self) -> Floats:
        return self.home.scores(self.rows)

    def confidences(self) -> Doubles:
        if np.isnan(confidences := self.home.findings.confidence[self.rows]).any():
            raise _not_judged("confidence")
        return confidences

    def ids(self) -> Indices:
        """The entries, if every one was found."""
        if not (found := self.found).all():
            raise self.home.not_found(int(self.rows[found.argmin()]))
        return self.home.findings.entry[self.rows]

    def places(self) -> list[int]:
        return self.home.where.book.places(self.ids()).tolist()  # type: ignore[no-any-return]

    def labels(self) -> list[str]:
        return self.home.where.book.names(self.ids())

    def labels_or(self, fallback: list[str]) -> list[str]:
        """`?? fallback`, for every row. Either side may have one row for all."""
        names = self.home.labels
        if len(self.rows) == 1 and (label := names[self.rows.item()]) is not None:
            return [label] * len(fallback)
        labels: list[str] = names[self.rows].tolist()
        if not (found := self.found).all():
            if (kept := self.stands & ~found).any():
                raise self.home.not_found(int(self.rows[kept.argmax()]))
            if len(labels) == 1:
                return list(fallback)
            for row in np.flatnonzero(~found).tolist():
                labels[row] = fallback[row % len(fallback)]
        return labels

    def vectors(self) -> Floats:
        return self.home.vectors(self.ids())

    def nodes(self) -> Nodes:
        return Nodes.singles(as_graph(self.home.where.book), self.ids())

    def _findings(self) -> Findings:
        entry, _, confidence, verdict = self.home.findings
        return Findings(entry[self.rows], self.scores, confidence[self.rows], verdict[self.rows])

    def plain(self) -> list[Match]:
        labels = self.home.where.book.labels
        columns = (column.tolist() for column in self._findings())
        return [
            Match(
                not verdict, None if verdict else labels[id], score, None if sure != sure else sure
            )
            for id, score, sure, verdict in zip(*columns, strict=True)
        ]

    def guesses(self) -> list[Guess]:
        entry, score, confidence, verdict = self._findings()
        is_sure = confidence > (self.home.where.book.sure if self.home.where.comparison else SURE)
        hopeful = np.isin(verdict, (Verdict.WEAK, Verdict.MEANING)) & is_sure | self.found
        labels = np.full(len(self), None)
        labels[hopeful] = self.home.where.book.names(entry[hopeful])
        return list(map(Guess, self.found.tolist(), labels, score.tolist(), strict=True))

    def runners_up(self) -> Matches:
        """The best entry that is neither the winner nor its twin."""
        where = self.home.where
        ids, scores = np.zeros(len(self), np.intp), np.full(len(self), -np.inf, np.float32)
        for block in blocks(len(self) if len(where.ids) else 0, 64):
            cosines, merits, twins = self.home.survey(self.rows[block])
            best = np.arange(len(twins)), np.where(twins, -np.inf, merits).argmax(axis=1)
            ids[block] = where.ids[best[1]]
            scores[block] = np.where(twins[best], -np.inf, cosines[best])
        none = np.isinf(scores) | self.absent
        second = unjudged(where, ids, np.where(none, np.float32(0), scores))
        second.home.findings.verdict[none] = Verdict.EMPTY
        return second


class Ranking(Sequence[Matches]):
    """A list of matches that are a run of one search's rows. Each is made when it is asked for."""

    __slots__ = ("home", "start", "stop")

    def __init__(self, home: Search, start: int, stop: int) -> None:
        self.home, self.start, self.stop = home, start, stop

    def __len__(self) -> int:
        return self.stop - self.start

    def together(self) -> Matches:
        return Matches(self.home, np.arange(self.start, self.stop))

    def __iter__(self) -> Iterator[Matches]:
        return iter(self.together().split())

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            start, stop, _ = index.indices(len(self))
            return Ranking(self.home, self.start + start, self.start + max(start, stop))
        return Matches(self.home, np.array([range(self.start, self.stop)[index]]))


def rankings(where: Entries, hits: Hits, scores: Floats | None = None) -> list[Ranking]:
    """Each query's hits, with their own scores unless others are given."""
    real = hits.scores > -np.inf
    shown = hits.scores if scores is None else scores
    home = unjudged(where, where.ids[hits.entries[real]], shown[real]).home
    ends = real.sum(axis=1).cumsum().tolist()
    return list(map(Ranking, repeat(home), [0, *ends], ends))
