"""Tables: a record type from a header, and a codebook of the rows as records."""

from collections.abc import Mapping

import numpy as np

from sutra_runtime.core.arrays import Floats, Indices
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
from sutra_runtime.tables.scoring import EXACT, NEAR, Asked, Best, Scorer

Wanted = Mapping[str, Asked]

# These would hide a record's `.exact`, or the options of `find` and `rank`.
RESERVED = ("exact", "k", "at_least")
# Below this cosine, the nearest cell is usually just one that looks alike.
CLOSE_IN_MEANING = 0.5
_RIVALS = 64  # with so many rows that fit as well, more would tell nothing new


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
        (rows, scores), model = best.hits, noise_model(1, self.space.width)
        evidence, meant, confirmed, soft = (np.zeros(scores.shape) for _ in range(4))
        lowest: dict[Column, list[np.ndarray]] = {}  # each field's weighted fit, and its weight
        for column, kind, weights, values, is_blank, _ in best.fits:
            confirmed += (weights > 0) & ~is_blank
            if kind == EXACT:
                continue
            soft += weights
            if kind == NEAR:  # as if its scale were a standard deviation
                evidence -= weights * (1 / np.maximum(values, 1e-30) - 1) / 2
            else:
                meant += weights * model.log_likelihood(values)
            sums = lowest.setdefault(column, [np.zeros(scores.shape), np.zeros(scores.shape)])
            sums[0] += weights * values * ~is_blank
            sums[1] += weights * ~is_blank
        asked = sum((each.weights > 0 for each in best.fits), np.zeros((len(scores), 1)))
        # A row needs some cell that agrees. With only exact texts, those with the most are left.
        needed = np.where(
            soft > 0, 1, np.maximum((confirmed * (scores > -np.inf)).max(axis=1, keepdims=True), 1)
        )
        stands = (scores > -np.inf) & (confirmed >= np.minimum(needed, asked))
        evidence = np.where(stands, evidence + meant, -1e300)
        top = np.arange(len(scores)), evidence.argmax(axis=1)
        shares = np.exp(evidence - evidence[top][:, None])
        totals = np.where(stands, scores, 0) * np.maximum(asked, 1)
        shares[np.abs(totals - totals[top][:, None]) < 1 - TWIN_COSINE] = 1  # cells that are twins
        rivals = np.maximum((shares * stands).sum(axis=1) - 1, 0)
        has_meaning = (
            sum((w for _, kind, w, *_ in best.fits if kind not in (EXACT, NEAR)), 0 * asked)[:, 0]
            > 0
        )
        confidence, verdict = decide(rivals, has_meaning * best.allowed * model.noise(meant[top]))
        for fit, weight in lowest.values():
            verdict[fit[top] < (at_least - 1e-6) * weight[top]] = Verdict.WEAK
        verdict[~stands[top]] = Verdict.EMPTY
        return Findings(
            rows[top], np.where(stands, scores, 0)[top], confidence * stands[top], verdict
        )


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
