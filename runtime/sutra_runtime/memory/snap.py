"""Snap: which entry is this, under the noise?"""

import math

import numpy as np

from sutra_runtime.algebra.vectors import softmax
from sutra_runtime.arrays import Flags, Floats, Indices, blocks, lengths, unit
from sutra_runtime.faults import Fault, listing, quote
from sutra_runtime.memory.codebook import MEANING, Comparison, Entries
from sutra_runtime.memory.evidence import FOUND, NOISE, SAME_COSINE, Findings, Verdict
from sutra_runtime.memory.index import Index
from sutra_runtime.memory.kernels import MIN_ROUGH_QUERIES, Matrix
from sutra_runtime.memory.matches import FALLBACK, Matches, Search
from sutra_runtime.memory.meaning import MeaningTest
from sutra_runtime.memory.scan import Contenders, contenders
from sutra_runtime.memory.threads import in_parallel

_QUERIES_A_BLOCK = 1024
_CLEAR = 0.99
# By spelling, a name with a slip in it scores above this.
_CLOSE_IN_SPELLING = 0.5
_NEIGHBOURS, _AROUND = 8, 32


def directions(queries: Floats, what: str) -> Floats:
    """Unit queries. A zero vector points nowhere, and would make any answer a guess."""
    sizes = lengths(queries)
    if not 0 < sizes.min(initial=1) <= sizes.max(initial=1) < math.inf:
        if not np.isfinite(sizes).all():
            raise Fault("not-finite", f"{what} is too large, or not a number")
        raise Fault("zero-vector", f"{what} is a zero vector, which points nowhere")
    scaled: Floats = queries * np.reciprocal(sizes)[:, None]
    return scaled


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
    asked = _Queries(directions(queries, "the query"), masks)
    if not len(where.ids):
        return _Snap(where, _blank(asked.count), asked, at_least).matches()
    plain = at_least is None
    if compare := where.comparison:
        findings = _joined(
            [_ask_examples(compare, asked.block(b).rows, where) for b in asked.blocks(256)]
        )
    elif not (index := where.book.index_for(where, asked.count)):
        findings = _ask_everything(asked, where, plain)
    else:
        rows, findings = asked.block(slice(None)).rows, _blank(asked.count)
        if len(pending := _ask_index(index, rows, where, plain, findings)):
            _record(findings, pending, _ask_everything(_Queries(rows[pending]), where, plain))
    if at_least is not None:
        weak = (findings.score < at_least - 1e-6) & (findings.verdict != NOISE)
        findings.verdict[weak] = Verdict.WEAK
    findings.entry[:] = where.ids[findings.entry]
    return _Snap(where, findings, asked, at_least).matches()


class _Queries:
    """Unit queries. Under masks they are formed a block at a time, and never all held."""

    def __init__(self, units: Floats, masks: Floats | None = None) -> None:
        self._units, self._masks = units, masks
        self._fields = 1 if masks is None else len(masks)
        self.count = len(units) * self._fields

    def blocks(self, size: int) -> list[slice]:
        """Runs of the units that make about so many queries each."""
        return list(blocks(len(self._units), -(-size // self._fields)))

    def block(self, block: slice, rough: bool = False) -> Matrix:
        some = Matrix(self._units[block])
        return some if self._masks is None else some.masked(self._masks, rough)

    def take(self, rows: Indices) -> Floats:
        units = self._units[rows // self._fields]
        return units if self._masks is None else units * self._masks[rows % self._fields]


class _Snap(Search):
    def __init__(
        self, where: Entries, findings: Findings, queries: _Queries, at_least: float | None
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


def _joined(parts: list[Findings]) -> Findings:
    return parts[0] if len(parts) == 1 else Findings(*map(np.concatenate, zip(*parts, strict=True)))


def _ask_everything(queries: _Queries, where: Entries, plain: bool) -> Findings:
    pool, odds, test = where.pool, where.odds, where.book.meaning if plain else None
    rough = pool.matrix.rough_pays(queries.count)
    is_many = rough and queries.count >= MIN_ROUGH_QUERIES

    def ask(block: slice) -> Findings:
        some = queries.block(block, rough)
        pairs = contenders(some, pool.matrix, odds.floor, rough)
        part, winners = odds.weigh(some.rows, pool.matrix.rows, pairs)
        if test:
            doubted = part.verdict == FOUND
            if is_many:
                own = pool.own_meanings(part.entry, test)
                doubted &= ~test.surely_noise(some, winners, part.score, own)
            _refuse_other_texts(doubted, some.rows, winners, part, test)
        return part

    parts = queries.blocks(_QUERIES_A_BLOCK)
    if is_many or len(parts) > 1:
        return _joined(in_parallel(ask, parts, rough))
    return ask(parts[0]) if parts else _blank(0)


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
        part, winners = where.odds.weigh(asked, index.rows(near.ravel()), pairs)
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
            _refuse_other_texts(clear, asked, winners, part, test)
        _record(findings, pending, part)
        pending = pending[~clear | (part.verdict == Verdict.MEANING)] if breadth else pending[:0]
        if not len(pending):
            break
    return pending


def _refuse_other_texts(
    doubted: Flags, queries: Floats, winners: Floats, findings: Findings, test: MeaningTest
) -> None:
    """Change the verdict of each doubted query if what its winner leaves of it is meaning."""
    (rows,) = (doubted & (findings.score < SAME_COSINE)).nonzero()
    if len(rows):
        some = slice(None) if len(rows) == len(queries) else rows
        residuals = queries[some] - findings.score[some, None] * winners[some]
        findings.verdict[rows[test.means_something(residuals)]] = Verdict.MEANING
