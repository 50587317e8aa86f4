"""Snap: which entry is this, under the noise?"""

import math

import numpy as np

from sutra_runtime.algebra.vectors import softmax
from sutra_runtime.arrays import Floats, Indices, blocks, unit
from sutra_runtime.faults import Fault, listing, quote
from sutra_runtime.memory.codebook import MEANING, Comparison, Entries
from sutra_runtime.memory.evidence import FOUND, NOISE, Findings, Verdict, measure
from sutra_runtime.memory.exhaustive import ask_everything
from sutra_runtime.memory.index import Index
from sutra_runtime.memory.matches import FALLBACK, Matches, Search
from sutra_runtime.memory.meaning import other_texts
from sutra_runtime.memory.queries import Queries, directions
from sutra_runtime.memory.scan import Contenders

_CLEAR = 0.99
# By spelling, a name with a slip in it scores above this.
_CLOSE_IN_SPELLING = 0.5
_NEIGHBOURS, _AROUND = 8, 32


def snap(
    queries: Floats, where: Entries, at_least: float | None = None, masks: Floats | None = None
) -> Matches:
    """Judge each query (q, d). With `at_least`, a text that only means about the same will do.

    With ±1 `masks` (f, d), each query is judged under each of them in turn: q * f matches.
    """
    if at_least is not None and not -1 <= at_least <= 1:
        raise Fault("bad-value", f"`at_least` is a cosine, from -1 to 1, but this is {at_least:g}")
    if at_least is None:
        at_least = where.book.at_least if where.view == MEANING else _CLOSE_IN_SPELLING
    asked = Queries(directions(queries, "the query"), masks)
    if not len(where.ids) or not asked.count:
        return _Snap(where, _blank(asked.count), asked, at_least).matches()
    plain = at_least is None
    if compare := where.comparison:
        findings = _blank(asked.count)
        for block in blocks(asked.count, 256):
            _record(findings, block, _ask_examples(compare, asked.take(np.r_[block]), where))
    elif not (index := where.book.index_for(where, asked.count)):
        findings = ask_everything(asked, where, plain)
    else:
        rows, findings = asked.take(np.arange(asked.count)), _blank(asked.count)
        if len(pending := _ask_index(index, rows, where, plain, findings)):
            _record(findings, pending, ask_everything(Queries(rows[pending]), where, plain))
    if at_least is not None:
        weak = (findings.score < at_least - 1e-6) & (findings.verdict != NOISE)
        findings.verdict[weak] = Verdict.WEAK
    findings.entry[:] = where.ids.take(findings.entry)
    return _Snap(where, findings, asked, at_least).matches()


class _Snap(Search):
    def __init__(
        self, where: Entries, findings: Findings, queries: Queries, at_least: float | None
    ) -> None:
        super().__init__(where, findings)
        self._queries, self._at_least = queries, at_least

    def queries(self, rows: Indices) -> Floats:
        return self._queries.take(rows)

    def not_found(self, row: int) -> Fault:
        book, advice = self.where.book, FALLBACK
        match self.findings.verdict[row]:
            case Verdict.EMPTY:
                return super().not_found(row)
            case Verdict.NOISE:
                why = "even the best entry could be noise"
            case Verdict.RIVAL:
                pair = listing(name for name, _ in self.leaders(row)[:2])
                why = f"{pair} are about as likely as each other"
            case Verdict.TWINS:
                twins = self.where.ids[self.survey(np.array([row]))[2][0]]
                judge = book.space.name if self.where.view == MEANING else "spelling"
                why = f"{judge} cannot tell {listing(map(quote, book.names(twins)))} apart"
            case Verdict.WEAK:
                why = f"the best score is under {self._at_least:g}"
            case _:
                best = quote(book.labels[self.findings.entry[row]])
                why = f"this is some other text, not {best} with noise"
                score = math.floor(self.findings.score[row] * 20) / 20
                advice = f"to accept a near meaning, add `at_least: {score:g}`; or {FALLBACK}"
        return Fault(
            "not-found", f"not found in {book.name}: {why}", f"{self.candidates(row)}\n{advice}"
        )


def _blank(count: int) -> Findings:
    verdicts = np.full(count, Verdict.EMPTY, np.int8)
    return Findings(
        np.zeros(count, np.intp), np.zeros(count, np.float32), np.zeros(count), verdicts
    )


def _record(findings: Findings, rows: slice | np.ndarray, part: Findings) -> None:
    entry, score, confidence, verdict = findings
    entry[rows], score[rows], confidence[rows], verdict[rows] = part


def _ask_examples(compare: Comparison, queries: Floats, where: Entries) -> Findings:
    """What is put to learnt entries is a new text, so it is not tested for being one."""
    odds, (cosines, logits) = where.odds, compare(queries)
    best = np.arange(len(logits)), logits.argmax(axis=1)
    score, share = cosines[best], softmax(logits)[best]
    noise = np.exp(odds.log_noise - odds.log_likelihood(score.astype(np.float64)))
    confidence = 1 / (1 / share + noise)
    verdict = np.where(noise > 1 / share - 1, Verdict.NOISE, Verdict.RIVAL).astype(np.int8)
    verdict[confidence > where.book.sure] = FOUND
    return Findings(best[1], score.clip(-1, 1), confidence, verdict)


def _ask_index(
    index: Index, queries: Floats, where: Entries, plain: bool, findings: Findings
) -> Indices:
    """Record the clear answers, searching wider while that is cheap. Return the other rows.

    An index can miss the best entry. Its answer is clear only if that entry explains the whole
    query but for noise, which leaves nothing for a better one to explain. Such an entry may
    still be too faint to be found.
    """
    pending, test = np.arange(len(queries)), where.book.meaning

    def weigh(near: Indices) -> tuple[Findings, Floats]:
        listed = np.arange(near.size).reshape(near.shape)
        others = listed[:, 1:].flatten()
        pairs = Contenders(listed[:, 0], others // near.shape[1], others)
        measures, winners = measure(asked, rows := index.rows(near.ravel()), pairs)
        part = where.odds.judge(measures, asked.__getitem__, rows)
        part.entry[:] = near.ravel()[part.entry]
        return part, winners

    for breadth in index.breadths():
        if (near := index.neighbours(asked := queries[pending], _NEIGHBOURS, breadth)) is None:
            continue
        part, winners = weigh(near)
        clear = (part.verdict == FOUND) & (breadth is None or part.confidence >= _CLEAR)
        # A faint best entry is often one that is only like the answer, so look around it.
        if (
            test
            and breadth
            and not clear.all()
            and (
                around := index.neighbours(
                    unit(asked + winners * part.score[:, None]), _AROUND, breadth
                )
            )
            is not None
        ):
            part, winners = weigh(around)
            found = part.verdict == FOUND
            clear = np.where(found, part.confidence >= _CLEAR, part.score > where.odds.telling)
        if test and (plain or breadth):
            other_texts(clear, asked, winners, part, test)
        _record(findings, pending, part)
        pending = pending[~clear | (part.verdict == Verdict.MEANING)] if breadth else pending[:0]
        if not len(pending):
            break
    return pending
