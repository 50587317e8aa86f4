"""The matches of hand-made bundles' fields, once the bundles have been decoded."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sutra_runtime.core.arrays import Floats, Indices, distinct, lengths, unit
from sutra_runtime.core.concurrency import cached_property
from sutra_runtime.decoding.fitted import Fit
from sutra_runtime.decoding.layout import ABSENT
from sutra_runtime.decoding.roles import Role, RoleLayout
from sutra_runtime.memory.codebook import Entries
from sutra_runtime.memory.matches import Matches
from sutra_runtime.memory.snap import Snap, weigh
from sutra_runtime.search.judge import FOUND, NOISE, Findings, Verdict
from sutra_runtime.search.planner import search
from sutra_runtime.search.query import Query

# Being too light for an entry is as much evidence of a stranger as this many deviations.
_LIGHT = np.float32(3)
# A field that the decoder could not make out, though it tried, needs this confidence.
_SURE_IN_A_CROWD = 0.98


class Part(NamedTuple):
    """What one layout made of some rows. With no `fit`, nothing is left over of any."""

    rows: Indices | slice
    layout: RoleLayout
    ids: Indices
    fit: Fit | None = None


@lru_cache(maxsize=4)
def _rows_by_role(count: int, roles: int) -> list[Indices]:
    return list(np.arange(count * roles).reshape(count, roles).T)


class Fields(Snap):
    """Every pair of a bundle and a role, in one flat run. A role is judged when it is asked for."""

    def __init__(
        self, roles: Sequence[Role], units: Floats, where: Entries, parts: list[Part]
    ) -> None:
        self.where, self._units, self._at_least = where, units, None
        self._roles, self._parts = roles, parts
        self._rows = _rows_by_role(len(units), len(roles))
        _, layout, ids, fit = parts[0]
        # In the usual case every label is known at once, and the rest is seldom asked for.
        self.is_proved = (
            len(parts) == 1 and not fit and layout.is_uniform and self._proves(layout.sources[0][0])
        )
        self._judged = set[int]()
        if self.is_proved and layout.size == len(roles):
            self.labels = where.labels_or_none[ids.ravel()]

    @cached_property
    def findings(self) -> Findings:  # type: ignore[override]
        findings = Findings.blank(len(self._units) * len(self._roles), Verdict.NOISE)
        if self.is_proved:
            _, layout, ids, _ = self._parts[0]
            rows = np.stack([self._rows[number] for number in layout.numbers], axis=1)
            self._prove(findings, rows.ravel(), ids.ravel())
        return findings

    def field(self, number: int) -> Matches:
        if not self.is_proved and number not in self._judged:
            for part in self._parts:
                self._judge(number, part)
            self._judged.add(number)
            vars(self).pop("labels", None)
            if self.where.book.changes:
                self.keep_vectors()
        return Matches(self, self._rows[number])

    def _proves(self, decoded: Entries | None) -> bool:
        """Whether an entry that leaves nothing over is the answer, with no search for its like."""
        return self.where.book.is_distinct and (decoded is self.where or decoded == self.where)

    def _prove(self, findings: Findings, rows: Indices, ids: Indices) -> None:
        findings.entry[rows] = self.where.ids.take(ids)
        findings.confidence[rows] = there = ids != ABSENT
        findings.verdict[rows] = ~there * np.int8(NOISE)

    def _judge(self, number: int, part: Part) -> None:
        some, layout, ids, fit = part
        rows, leaf = self._rows[number][some], layout.leaf.get(number)
        if fit:
            self.findings.put(rows, self._judge_on_the_rest(number, layout, fit))
        elif self._proves(layout.places.get(number)):
            self._prove(self.findings, rows, ids[:, leaf])
        elif leaf is not None and len(there := (ids[:, leaf] != ABSENT).nonzero()[0]):
            fillers = layout.fillers(np.full(len(there), leaf), ids[there, leaf])
            self.findings.put(rows[there], weigh(fillers, self.where, are_texts=True))

    def _judge_on_the_rest(self, number: int, layout: RoleLayout, fit: Fit) -> Findings:
        ids, weights, rest, _ = fit
        views, own = self._roles[number].unbind(rest), np.zeros(len(ids), np.float32)
        if (leaf := layout.leaf.get(number)) is not None:
            own = weights[:, leaf]
            views += own[:, None] * layout.fillers(np.full(len(ids), leaf), ids[:, leaf])
        # A stranger's nearest entry is lighter than the stranger, and what it lacks is left over.
        left = lengths(rest)
        deviation = left / layout.width**0.5
        heavy = weights >= (weights.max(axis=1) - 4 * deviation)[:, None]
        usual = (weights * heavy).sum(axis=1) / heavy.sum(axis=1)
        is_light = (own > 0) & (own < usual - 3 * deviation) & (usual**2 - own**2 < 1.5 * left**2)
        findings = weigh(unit(views), self.where, suspicion=_LIGHT * is_light)
        if layout.size > 1:
            is_faint = (own == 0) & (findings.confidence <= _SURE_IN_A_CROWD)
            findings.verdict[is_faint & (findings.verdict == FOUND)] = NOISE
        return findings

    def queries(self, rows: Indices) -> Floats:
        """The single reads."""
        bundles, numbers = np.divmod(rows, len(self._roles))
        reads = self._units.take(bundles, axis=0)
        for number in distinct(numbers).tolist():
            reads[numbers == number] = self._roles[number].unbind(reads[numbers == number])
        return reads

    def scores(self, rows: Indices) -> Floats:
        """Those of the single reads, so that a threshold means what it does elsewhere."""
        within, reads = self.where.collection, self.queries(rows)
        best = self.where.ids.searchsorted(self.findings.entry[rows]).clip(max=within.count - 1)
        scores = within.cosines(reads, best[:, None])[:, 0]
        if (lost := self.findings.verdict[rows] != FOUND).any():
            scores[lost] = search(within, Query(reads[lost], 1)).scores[:, 0]
        return scores.clip(-1, 1)
