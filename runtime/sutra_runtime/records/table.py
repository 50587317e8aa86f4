"""Tables: a record type from a header, and a codebook of the rows as records."""

from collections.abc import Mapping, Sequence

import numpy as np

from sutra_runtime.core.arrays import Doubles, Floats, Indices, blocks, dots
from sutra_runtime.decoding.layout import ABSENT
from sutra_runtime.faults import Fault, listing, quote
from sutra_runtime.memory.codebook import Codebook
from sutra_runtime.memory.matches import FALLBACK, Matches, Ranking, Search, rankings
from sutra_runtime.memory.rank import check_k
from sutra_runtime.records.layout import Field, RecordType
from sutra_runtime.records.records import entry_ids
from sutra_runtime.search.judge import Findings, Verdict, decide, noise_model
from sutra_runtime.search.query import TWIN_COSINE, directions
from sutra_runtime.search.topk import top_k
from sutra_runtime.substrate.space import Space

Wanted = Mapping[str, Sequence[str] | Floats]
"""For some columns, a cell's text or a meaning: one for each query, or one for all."""

# These would hide a record's `.exact`, or the options of `find` and `rank`.
RESERVED = ("exact", "k", "at_least")
# Below this cosine, the nearest cell is usually just one that looks alike.
CLOSE_IN_MEANING = 0.5
_SCORES_A_BLOCK = 1 << 20


class Table(Codebook):
    """Rows, labelled by their first column. A row's vector is exactly its record."""

    is_distinct = has_offsets = False

    def __init__(
        self, name: str, type_name: str, columns: dict[str, list[str]], space: Space
    ) -> None:
        super().__init__(name, next(iter(columns.values())), space)
        self.is_unit = False
        self._columns = columns
        self._books = {
            field: Codebook(f"{name}.{field}", filter(None, cells), space)
            for field, cells in columns.items()
        }
        self.record = RecordType(type_name, [Field(*item) for item in self._books.items()], space)
        self._cells = {
            field: entry_ids(self._books[field], cells) for field, cells in columns.items()
        }

    def _compute(self, ids: Indices) -> Floats:
        return self.record.pack(np.column_stack([cells[ids] for cells in self._cells.values()]))

    def _texts(self, ids: Indices) -> list[str]:
        cells = [column[i] for i in ids.tolist() for column in self._columns.values()]
        return ["", self.record.name, str(self.record.schedule), *self._columns, "", *cells]

    def _fits(self, wanted: Wanted, queries: slice) -> dict[str, Doubles]:
        """How well each row fits, field by field, so that crosstalk never decides: (q or 1, n).

        A text scores 1 or 0, and a meaning its cosine. An empty cell fits only an empty text.
        """
        fits = {}
        for field, given in wanted.items():
            book, cells = self._books[field], self._cells[field]
            given = given[queries] if len(given) > 1 else given
            if not isinstance(given, np.ndarray):
                fits[field] = (entry_ids(book, given)[:, None] == cells).astype(np.float64)
                continue
            cosines = np.zeros((len(given), len(book.labels) + 1))  # the last is for ABSENT
            if book.labels:
                entries = book.entries.collection.units
                cosines[:, :ABSENT] = dots(directions(given, f"`{field}`")[:, None], entries)
            fits[field] = cosines[:, cells]
        return fits

    def _blocks(self, wanted: Wanted) -> list[slice]:
        count = max(map(len, wanted.values()))
        return list(blocks(count, max(1, _SCORES_A_BLOCK // len(self.labels))))

    def scores(self, wanted: Wanted, queries: slice) -> Doubles:
        """The mean fit of each row: (q, n)."""
        mean: Doubles = np.mean(np.broadcast_arrays(*self._fits(wanted, queries).values()), axis=0)
        return mean

    def rank(self, wanted: Wanted, k: int) -> list[Ranking]:
        """The k rows that fit best, without judging them."""
        check_k(k)
        return [
            ranking
            for queries in self._blocks(wanted)
            for ranking in rankings(self.entries, top_k(self.scores(wanted, queries), k))
        ]

    def find(self, wanted: Wanted, at_least: float = CLOSE_IN_MEANING) -> Matches:
        """The one row that has every text, and stands out from the others in the meanings."""
        parts = [self._find(wanted, queries, at_least) for queries in self._blocks(wanted)]
        findings = Findings.joined(parts)
        return _RowSearch(self, findings, wanted).matches()

    def _find(self, wanted: Wanted, queries: slice, at_least: float) -> Findings:
        fits = self._fits(wanted, queries)
        shape = queries.stop - queries.start, len(self.labels)
        allowed, evidence, total = np.ones(shape, dtype=bool), np.zeros(shape), np.zeros(shape)
        meanings = [fit for field, fit in fits.items() if isinstance(wanted[field], np.ndarray)]
        for field, fit in fits.items():
            total += fit
            allowed &= isinstance(wanted[field], np.ndarray) | (fit == 1)
        for fit in meanings:
            evidence += noise_model(1, self.space.width).log_likelihood(fit)

        everyone = np.arange(shape[0])
        best = np.where(allowed, evidence, total - len(fits) - 1).argmax(axis=1)
        lead, score = evidence[everyone, best], total[everyone, best]
        shares = np.exp(np.minimum(evidence - lead[:, None], 0))
        shares[np.abs(total - score[:, None]) < 1 - TWIN_COSINE] = 1  # cells that are twins
        rivals = np.maximum((shares * allowed).sum(axis=1) - 1, 0)
        noise = noise_model(1, self.space.width).noise(lead) if meanings else np.zeros(shape[0])
        confidence, verdict = decide(rivals, allowed.sum(axis=1) * noise)
        confidence *= allowed.any(axis=1)
        for fit in meanings:
            verdict[np.broadcast_to(fit, shape)[everyone, best] < at_least] = Verdict.WEAK
        verdict[~allowed.any(axis=1)] = Verdict.EMPTY
        return Findings(best, (score / len(fits)).astype(np.float32), confidence, verdict)


class _RowSearch(Search):
    def __init__(self, table: Table, findings: Findings, wanted: Wanted) -> None:
        super().__init__(table.entries, findings)
        self._table, self._wanted = table, wanted

    def not_found(self, row: int) -> Fault:
        table = self._table
        (top,), (scores,) = top_k(table.scores(self._wanted, slice(row, row + 1)), 3)
        why = {
            Verdict.EMPTY: "no row has all these values",
            Verdict.NOISE: "no row comes close enough in meaning",
            Verdict.WEAK: "the best row is not close enough in meaning for `at_least:`",
            Verdict.RIVAL: "several rows fit about as well",
        }[Verdict(self.findings.verdict[row])]
        best = listing(
            f"{quote(table.labels[i])} {s:.2f}" for i, s in zip(top, scores, strict=True)
        )
        help = f"the best rows are {best}; `{table.name}.rank(...)` lists more\n{FALLBACK}"
        return Fault("not-found", f"not found in {table.name}: {why}", help)
