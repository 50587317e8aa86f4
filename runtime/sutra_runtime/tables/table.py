"""Tables: a record type from a header, and a codebook of the rows as records."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sutra_runtime.core.arrays import Flags, Floats, Indices
from sutra_runtime.faults import Fault, did_you_mean, listing, quote
from sutra_runtime.memory.codebook import Codebook
from sutra_runtime.memory.matches import FALLBACK, Matches, Ranking, Search, rankings
from sutra_runtime.memory.rank import check_k
from sutra_runtime.records.layout import Field, RecordType
from sutra_runtime.search.judge import Findings, Verdict, decide, noise_model
from sutra_runtime.search.query import TWIN_COSINE
from sutra_runtime.search.topk import Hits
from sutra_runtime.substrate.space import Space
from sutra_runtime.tables.columns import Column
from sutra_runtime.tables.scoring import EXACT, NEAR, Asked, Best, Fits, Scorer

Wanted = Mapping[str, Asked]

# These would hide a record's `.exact`, or the options of `find` and `rank`.
RESERVED = ("exact", "k", "at_least")
# Below this cosine, the nearest cell is usually just one that looks alike.
CLOSE_IN_MEANING = 0.5
_RIVALS = 64  # with so many rows that fit as well, more would tell nothing new
# Two wordings of one thing differ in about this many ways, not in every component as noise does.
_WAYS = 16


class Table(Codebook):
    """Rows, labelled by their first column. A row's vector is exactly its record."""

    is_distinct = has_offsets = False

    def __init__(
        self, name: str, type_name: str, columns: dict[str, list[str]], space: Space
    ) -> None:
        super().__init__(name, next(iter(columns.values())), space)
        self.is_unit = False
        self.columns = {f: Column(f"{name}.{f}", cells, space) for f, cells in columns.items()}
        fields = [Field(field, column.book) for field, column in self.columns.items()]
        self.record = RecordType(type_name, fields, space)

    def _compute(self, ids: Indices) -> Floats:
        return self.record.pack(np.column_stack([c.ids[ids] for c in self.columns.values()]))

    def _texts(self, ids: Indices) -> list[str]:
        cells = [column.cells[i] for i in ids.tolist() for column in self.columns.values()]
        return ["", self.record.name, str(self.record.schedule), *self.columns, "", *cells]

    def _scorer(self, wanted: Wanted, is_strict: bool) -> Scorer:
        asked = {self.columns[field]: own for field, own in wanted.items()}
        return Scorer(asked, len(self.labels), is_strict)

    def rank(self, wanted: Wanted, k: int) -> list[Ranking]:
        """The k rows that fit best, without judging them."""
        check_k(k)
        scorer = self._scorer(wanted, is_strict=False)
        parts = [(queries, best.hits) for queries, best in scorer.best(min(k, len(self.labels)))]
        return rankings(self.entries, Hits.placed(scorer.count, parts))

    def find(self, wanted: Wanted, at_least: float = CLOSE_IN_MEANING) -> Matches:
        """The one row that has every text, and stands out from the others in the other fields."""
        scorer = self._scorer(wanted, is_strict=True)
        findings = Findings.blank(scorer.count, Verdict.EMPTY)
        for queries, best in scorer.best(_RIVALS):
            findings.put(queries, self._judged(best, at_least))
        return _RowSearch(self, findings, wanted).matches()

    def _judged(self, best: Best, at_least: float) -> Findings:
        (rows, scores), texts = best.hits, [f for f in best.fits if f.kind not in (EXACT, NEAR)]
        stands = _standing(best)
        evidence = np.where(stands, sum(map(_evidence, best.fits), 0 * stands), -1e300)
        top = np.arange(len(scores)), evidence.argmax(axis=1)
        shares = np.exp(evidence - evidence[top][:, None]) * stands
        shares[top] = 0
        rivals = np.maximum(shares.max(axis=1), np.count_nonzero(shares > TWIN_COSINE, axis=1))
        model = noise_model(1, self.space.width)
        meant: Any = sum(f.weights[:, 0] * model.log_likelihood(f.values[top]) for f in texts)
        has_text = sum(f.weights[:, 0] for f in texts) > 0
        confidence, verdict = decide(rivals, has_text * best.allowed * model.noise(meant))
        for column in self.columns.values():
            own = [f for f in best.fits if f.column is column and f.kind != EXACT]
            over = (f.weights[:, 0] * (f.values[top] - at_least) * ~f.is_blank[top] for f in own)
            verdict[sum(over, np.zeros(len(verdict))) < -1e-6] = Verdict.WEAK
        verdict[~stands[top]] = Verdict.EMPTY
        scores = np.where(stands, scores, 0)
        return Findings(rows[top], scores[top], confidence * stands[top], verdict)


def _standing(best: Best) -> Flags:
    """A row needs some cell that agrees. If only exact texts are asked, as many as any row has."""
    is_listed = best.hits.scores > -np.inf
    confirmed = sum(((f.weights > 0) & ~f.is_blank for f in best.fits), 0 * is_listed) * is_listed
    is_graded = sum(f.weights for f in best.fits if f.kind != EXACT) > 0
    needed = np.where(is_graded, 1, np.maximum(confirmed.max(axis=1, keepdims=True), 1))
    asked = sum(f.weights > 0 for f in best.fits)
    stands: Flags = is_listed & (confirmed >= np.minimum(needed, asked))
    return stands


def _evidence(fits: Fits) -> np.ndarray | float:
    """The log likelihood of each row, by one field."""
    if fits.kind == EXACT:
        return 0
    if fits.kind == NEAR:  # as if its scale were a standard deviation
        return -fits.weights * (1 / np.maximum(fits.values, 1e-30) - 1) / 2
    return fits.weights * noise_model(1, _WAYS).log_likelihood(np.minimum(fits.values, TWIN_COSINE))


class _RowSearch(Search):
    def __init__(self, table: Table, findings: Findings, wanted: Wanted) -> None:
        super().__init__(table.entries, findings)
        self._table, self._wanted = table, wanted

    def not_found(self, row: int) -> Fault:
        table = self._table
        own = {field: asked[row % len(asked) :][:1] for field, asked in self._wanted.items()}
        why = {
            Verdict.EMPTY: "no row has all these values",
            Verdict.NOISE: "no row comes close enough in meaning",
            Verdict.WEAK: "the best row is not close enough for `at_least:`",
            Verdict.RIVAL: "several rows fit about as well",
        }[Verdict(self.findings.verdict[row])]
        hints = []
        for field, (text, *_) in own.items():
            if (
                isinstance(text, str)
                and text.strip()
                and not (book := table.columns[field].book).has(text)
            ):
                near = did_you_mean(text, book.labels)
                hints.append(f"no `{field}` is {quote(text)}" + (f"; {near}" if near else ""))
        if top := table.rank(own, 3)[0].together().plain():
            best = listing(f"{quote(match.label or '')} {match.score:.2f}" for match in top)
            hints.append(f"the best rows are {best}; `{table.name}.rank(...)` lists more")
        return Fault(
            "not-found", f"not found in {table.name}: {why}", "\n".join([*hints, FALLBACK])
        )
