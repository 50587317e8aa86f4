"""Linking: for each of some rows, the row of a table that is the same thing."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from sutra_runtime.core.arrays import run_starts
from sutra_runtime.faults import Fault, listing, quote
from sutra_runtime.memory.matches import FALLBACK, Ranking, Search
from sutra_runtime.search.judge import Findings, Verdict
from sutra_runtime.tables.comparing import Cells, Comparison
from sutra_runtime.tables.pairing import fit
from sutra_runtime.tables.table import RESERVED, Table

_SURE = 0.5  # likelier than every other row and no row, all together


def shared_columns(table: Table, names: list[str]) -> dict[str, str]:
    """From those of these names that the table has too, to its own for them."""
    own = {name: f"{name}_" if name in RESERVED else name for name in names}
    if not (shared := {name: field for name, field in own.items() if field in table.columns}):
        help = f"it has {listing(table.columns)}, and they have {listing(names)}"
        raise Fault("bad-arguments", f"these rows share no column with {table.name}", help)
    return shared


def link(table: Table, rows: Cells, many: bool) -> Ranking:
    """Unless `many`, each of the table's rows is used at most once."""
    search = Links(table, rows, many)
    return Ranking(search, 0, len(search.findings.entry))


class Links(Search):
    def __init__(self, table: Table, rows: Cells, many: bool) -> None:
        count, space = len(next(iter(rows.values()))), table.space
        super().__init__(table.entries, Findings.blank(count, Verdict.EMPTY))
        fields = shared_columns(table, list(rows))
        left, right = (
            {n: rows[n] for n in fields},
            {n: table.columns[f].cells for n, f in fields.items()},
        )
        comparison = Comparison(left, right, space if space.has_meanings else None)
        self._pairs = pairs = comparison.candidates()
        self._kinds: list[tuple[str, str]] = []
        if not len(pairs.left):
            return
        measures = comparison.measures(pairs)
        self._kinds = [measure[:2] for measure in measures]
        values = np.column_stack([measure.values for measure in measures])
        self._fit = fit(pairs, values, (count, len(table.labels)), many)
        shares = self._fit.probabilities
        self._order = np.lexsort((-shares, pairs.left))  # each row's pairs, best first
        best = self._order[run_starts(pairs.left)]
        verdicts = np.where(shares[best] > _SURE, Verdict.FOUND, Verdict.NOISE)
        if not many:  # belief propagation is not exact, so two could pass for one row
            by_share = np.lexsort((-shares[best], pairs.right[best]))
            verdicts[by_share[~run_starts(pairs.right[best][by_share])]] = Verdict.RIVAL
        scores = np.nan_to_num(values[best, 0])
        self.findings.put(
            pairs.left[best], Findings(pairs.right[best], scores, shares[best], verdicts)
        )

    def _best_pairs(self, row: int) -> list[int]:
        start, stop = self._pairs.left.searchsorted([row, row + 1])
        return self._order[start:stop][:3].tolist() if stop > start else []

    def candidates(self, row: int) -> str:
        labels, pairs = self.where.book.labels, self._best_pairs(row)
        best = (
            f"{quote(labels[self._pairs.right[p]])} {self._fit.probabilities[p]:.2f}" for p in pairs
        )
        return f"the likeliest rows are {listing(best)}" if pairs else "no row is at all like it"

    def not_found(self, row: int) -> Fault:
        title = f"not found in {self.where.book.name}: no row is likely enough to be the same thing"
        return Fault("not-found", title, f"{self.candidates(row)}\n{FALLBACK}")

    def reasons(self) -> Iterator[str]:
        """The weights that were learnt, and then each row's match with its fields' shares in it."""
        weights: dict[str, list[str]] = defaultdict(list)
        for (field, kind), weight in zip(
            self._kinds, self._fit.weights if self._kinds else (), strict=True
        ):
            weights[field].append(f"{kind} {weight:.1f}")
        for field, own in weights.items():
            yield f"weights of {field}: {', '.join(own)}"
        for row, match in enumerate(self.matches().plain()):
            if not match.found:
                yield f"row {row + 1}: not found; {self.candidates(row)}"
                continue
            parts = np.maximum(self._fit.centred[self._best_pairs(row)[0]] * self._fit.weights, 0)
            shares: dict[str, float] = defaultdict(float)
            for (field, _), part in zip(self._kinds, parts / (parts.sum() or 1), strict=True):
                shares[field] += part
            why = ", ".join(f"{field} {share:.0%}" for field, share in shares.items())
            label = quote(match.label or "")
            yield f"row {row + 1}: {label}, confidence {match.confidence:.2f}; {why}"
