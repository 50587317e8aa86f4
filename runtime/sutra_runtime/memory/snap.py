"""Snap: which entry is this, under the noise?"""

import math

import numpy as np

from sutra_runtime.algebra.vectors import softmax
from sutra_runtime.arrays import Flags, Floats, Indices, blocks, lengths
from sutra_runtime.faults import Fault, listing, quote
from sutra_runtime.memory.codebook import MEANING, Comparison, Entries
from sutra_runtime.memory.evidence import SAME_COSINE, Findings, Verdict
from sutra_runtime.memory.index import Index
from sutra_runtime.memory.kernels import cores_for
from sutra_runtime.memory.matches import FALLBACK, Matches, Search
from sutra_runtime.memory.scan import Contenders, contenders

_QUERIES_A_BLOCK = 1024
_CLEAR = 0.999
# By spelling, a name with a slip in it scores above this.
_CLOSE_IN_SPELLING = 0.5
_NEIGHBOURS = 8


def directions(queries: Floats, what: str) -> Floats:
    """Unit queries. A zero vector points nowhere, and would make any answer a guess."""
    sizes = lengths(queries)
    if not np.isfinite(sizes).all():
        raise Fault("not-finite", f"{what} is too large, or not a number")
    if not sizes.all():
        raise Fault("zero-vector", f"{what} is a zero vector, which points nowhere")
    scaled: Floats = queries * np.reciprocal(sizes)[:, None]
    return scaled


def snap(queries: Floats, where: Entries, at_least: float | None = None) -> Matches:
    """Judge each query (q, d). With `at_least`, a text that only means about the same will do."""
    if at_least is not None and not -1 <= at_least <= 1:
        raise Fault("bad-value", f"`at_least` is a cosine, from -1 to 1, but this is {at_least:g}")
    if at_least is None:
        at_least = where.book.at_least if where.view == MEANING else _CLOSE_IN_SPELLING
    queries = directions(queries, "the query")
    count = len(queries)
    findings = _blank(count)
    if len(where.ids):
        plain = at_least is None
        if compare := where.comparison:
            _ask_examples(compare, queries, where, findings)
        elif not (index := where.book.index_for(where, count)):
            _ask_everything(queries, where, plain, findings)
        elif len(pending := _ask_index(index, queries, where, plain, findings)):
            part = _blank(len(pending))
            _ask_everything(queries[pending], where, plain, part)
            _record(findings, pending, part)
        if at_least is not None:
            weak = (findings.score < at_least - 1e-6) & (findings.verdict != Verdict.NOISE)
            findings.verdict[weak] = Verdict.WEAK
        findings.entry[:] = where.ids[findings.entry]
    return _Snap(where, findings, queries, at_least).matches()


class _Snap(Search):
    def __init__(
        self, where: Entries, findings: Findings, queries: Floats, at_least: float | None
    ) -> None:
        super().__init__(where, findings)
        self._queries, self._at_least = queries, at_least

    def queries(self, rows: Indices) -> Floats:
        return self._queries[rows]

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


def _ask_everything(queries: Floats, where: Entries, plain: bool, findings: Findings) -> None:
    pool = where.pool
    rough = pool.matrix.rough_pays(len(queries))
    with cores_for(rough):
        for block in blocks(len(queries), _QUERIES_A_BLOCK):
            pairs = contenders(queries[block], pool.matrix, where.odds.floor, rough)
            part, winners = where.odds.weigh(queries[block], pool.matrix.rows, pairs)
            if plain:
                other = _is_other_text(queries[block], winners, part, where, rough)
                part.verdict[other & (part.verdict == Verdict.FOUND)] = Verdict.MEANING
            _record(findings, block, part)


def _ask_examples(compare: Comparison, queries: Floats, where: Entries, findings: Findings) -> None:
    """What is put to learnt entries is a new text, so it is not tested for being one."""
    odds = where.odds
    for block in blocks(len(queries), 256):
        cosines, logits = compare(queries[block])
        best = np.arange(len(logits)), logits.argmax(axis=1)
        score, share = cosines[best], softmax(logits)[best]
        noise = np.exp(odds.log_noise - odds.log_likelihood(score.astype(np.float64)))
        confidence = 1 / (1 / share + noise)
        verdict = np.where(noise > 1 / share - 1, Verdict.NOISE, Verdict.RIVAL)
        verdict *= confidence <= where.book.sure
        _record(findings, block, Findings(best[1], score.clip(-1, 1), confidence, verdict))


def _ask_index(
    index: Index, queries: Floats, where: Entries, plain: bool, findings: Findings
) -> Indices:
    """Record the clear answers, searching wider while that is cheap. Return the other rows.

    An index can miss the best entry. Its answer is clear only if that entry explains the whole
    query but for noise, which leaves nothing for a better one to explain.
    """
    pending = np.arange(len(queries))
    for breadth in index.breadths():
        if (near := index.neighbours(asked := queries[pending], _NEIGHBOURS, breadth)) is None:
            continue
        listed = np.arange(near.size).reshape(near.shape)
        pairs = Contenders(
            listed[:, 0], listed[:, 1:].ravel() // near.shape[1], listed[:, 1:].flatten()
        )
        part, winners = where.odds.weigh(asked, index.rows(near.ravel()), pairs)
        part.entry[:] = near.ravel()[part.entry]
        clear = (part.verdict == Verdict.FOUND) & (breadth is None or part.confidence >= _CLEAR)
        if clear.any() and (plain or breadth):
            part.verdict[clear & _is_other_text(asked, winners, part, where, False)] = (
                Verdict.MEANING
            )
        _record(findings, pending, part)
        pending = pending[~(clear & (part.verdict == Verdict.FOUND))] if breadth else pending[:0]
        if not len(pending):
            break
    return pending


def _is_other_text(
    queries: Floats, winners: Floats, findings: Findings, where: Entries, rough: bool
) -> Flags:
    """Whether what each winner leaves of its query is meaning. This overwrites `winners`."""
    if (test := where.book.meaning) is None:
        return np.zeros(len(queries), dtype=bool)
    winners *= -findings.score[:, None]
    winners += queries
    return test.means_something(winners, rough) & (findings.score < SAME_COSINE)
