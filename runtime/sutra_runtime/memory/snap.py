"""Snap: which entry is this, under the noise?"""

import math

import numpy as np

from sutra_runtime.algebra.vectors import project, softmax
from sutra_runtime.core.arrays import Floats, Indices, blocks, lengths
from sutra_runtime.core.threads import in_parallel
from sutra_runtime.faults import Fault, listing, quote
from sutra_runtime.memory.codebook import MEANING, Comparison, Entries
from sutra_runtime.memory.matches import FALLBACK, Matches, Search
from sutra_runtime.search.judge import FOUND, NOISE, Findings, Verdict, decide, judge, noise_model
from sutra_runtime.search.planner import Need, plan
from sutra_runtime.search.query import SAME_COSINE, directions

# By spelling, a name with a slip in it scores above this.
_CLOSE_IN_SPELLING = 0.5
# But for its offset, an entry is this near its own text's vector, even after float16.
_SAME_TEXT = 0.01
_SAME_KEY = (
    'unbind with the very vector that was bound: `Words["x"]` and `embed("x")` are other keys'
)


def snap(
    queries: Floats, where: Entries, at_least: float | None = None, *, are_texts: bool = False
) -> Matches:
    """Judge each query (q, d). With `at_least`, a text that only means about the same will do.

    If the queries `are_texts`, just as they were embedded, only that very entry will do otherwise.
    """
    if at_least is not None and not -1 <= at_least <= 1:
        raise Fault("bad-value", f"`at_least` is a cosine, from -1 to 1, but this is {at_least:g}")
    if at_least is None:
        at_least = where.book.at_least if where.view == MEANING else _CLOSE_IN_SPELLING
    units = directions(queries, "the query")
    if (neurons := where.book.space.neurons) and len(where.ids) and len(units):
        findings = neurons.findings(units, where)
    else:
        findings = weigh(units, where, are_texts=are_texts, allows_others=at_least is not None)
    if at_least is None:
        return Snap(where, findings, units).matches()
    weak = (findings.score < at_least - 1e-6) & (findings.verdict != NOISE)
    findings.verdict[weak & bool(len(where.ids))] = Verdict.WEAK
    return Snap(where, findings, units, at_least).matches()


def under_a_key(matches: Matches) -> Matches:
    """Say, if one turns out to be noise, that it was unbound under a vector that may be amiss."""
    assert isinstance(matches.home, Snap)
    matches.home.is_under_a_key = True
    return matches


def weigh(
    units: Floats,
    where: Entries,
    *,
    are_texts: bool = False,
    allows_others: bool = False,
    suspicion: Floats | None = None,
) -> Findings:
    """Search and judge. `suspicion` is further evidence, for each query, that it is a stranger."""
    if not len(where.ids) or not len(units):
        return Findings.blank(len(units), Verdict.EMPTY)
    if compare := where.comparison:
        runs = blocks(len(units), 256)
        return Findings.joined([_by_examples(compare, units[run], where) for run in runs])
    within, book = where.collection, where.book
    are_texts = are_texts and not book.is_learnt and not allows_others
    planned = plan(within, len(units), Need.VERDICT)

    def ask(rows: slice) -> tuple[Findings, Floats]:
        hits = planned.search(noise_model(within.count, within.width).query(some := units[rows]))
        return judge(some, hits, within)

    def ask_and_test(rows: slice) -> Findings:
        findings, winners = ask(rows)
        entry, score, _, verdict = findings
        doubted = ((verdict == FOUND) & (score < SAME_COSINE)).nonzero()[0]
        if len(doubted) and (test := book.meaning):
            some = slice(None) if len(doubted) == len(entry) else doubted
            residuals = units[rows][some] - score[some, None] * winners[some]
            more = 0.0 if suspicion is None else suspicion[rows][some]
            others = test.strangers(residuals, entry[some], score[some], within, more)
            verdict[doubted[others]] = Verdict.MEANING
        return findings

    parts = planned.blocks(len(units))
    if are_texts or allows_others:
        findings = Findings.joined(in_parallel(lambda rows: ask(rows)[0], parts))
    else:
        if len(parts) > 1:  # it is fitted before any thread asks for it
            book.meaning  # noqa: B018
        findings = Findings.joined(in_parallel(ask_and_test, parts))
    if are_texts:
        _only_the_very_entry(units, where, findings)
    findings.entry[:] = where.ids.take(findings.entry)
    return findings


def _only_the_very_entry(units: Floats, where: Entries, findings: Findings) -> None:
    entry, score, _, verdict = findings
    verdict[(verdict == FOUND) & (score < SAME_COSINE)] = Verdict.MEANING
    if len(rows := (verdict == FOUND).nonzero()[0]):
        apart = where.collection.take_units(entry[rows]) - units[rows]
        if (offsets := where.book.offsets(where.ids[entry[rows]])) is not None:
            apart -= project(apart, offsets)
        verdict[rows[lengths(apart) > _SAME_TEXT]] = Verdict.MEANING


def _by_examples(compare: Comparison, units: Floats, where: Entries) -> Findings:
    """What is put to learnt entries is a new text, so it is not tested for being one."""
    model, (cosines, logits) = noise_model(len(where.ids), units.shape[1]), compare(units)
    best = np.arange(len(logits)), logits.argmax(axis=1)
    score, rivals = cosines[best], 1 / softmax(logits)[best] - 1
    judged = decide(rivals, model.noise(model.log_likelihood(score)), where.book.sure)
    return Findings(where.ids[best[1]], score.clip(-1, 1), *judged)


class Snap(Search):
    """What `snap` found, and the reasons for what it did not."""

    is_under_a_key = False

    def __init__(
        self, where: Entries, findings: Findings, units: Floats, at_least: float | None = None
    ) -> None:
        super().__init__(where, findings)
        self._units, self._at_least = units, at_least

    def queries(self, rows: Indices) -> Floats:
        return self._units.take(rows, axis=0)

    def not_found(self, row: int) -> Fault:
        book, advice = self.where.book, FALLBACK
        match self.findings.verdict[row]:
            case Verdict.EMPTY:
                return super().not_found(row)
            case Verdict.NOISE:
                why = "even the best entry could be noise"
                advice = f"{_SAME_KEY}\n{advice}" if self.is_under_a_key else advice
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
                score = math.floor(self.scores(np.array([row]))[0] * 20) / 20
                advice = f"to accept a near meaning, add `at_least: {score:g}`; or {FALLBACK}"
        return Fault(
            "not-found", f"not found in {book.name}: {why}", f"{self.candidates(row)}\n{advice}"
        )
