"""Reading records from their vectors alone: exactly if possible, and else as far as is sure."""

import numpy as np

from sutra_runtime.arrays import Flags, Floats, Indices, blocks, dots, lengths, unit
from sutra_runtime.faults import Fault
from sutra_runtime.memory.evidence import Verdict
from sutra_runtime.memory.kernels import cores_for
from sutra_runtime.memory.scan import winners
from sutra_runtime.memory.snap import snap
from sutra_runtime.records import capacity
from sutra_runtime.records.layout import ABSENT, RecordType
from sutra_runtime.records.passing import Passing, reproduces

# With this many components for each leaf, plain unbinding nearly always reads them all.
_ROOMY = 40
_COMPONENTS_A_BLOCK = 1 << 21
_SURE = 0.99


class Reading:
    """What some vectors (q, d) hold. Everything about leaves is (q, f)."""

    def __init__(self, record: RecordType, vectors: Floats) -> None:
        self.record = record
        shape = len(vectors), record.size
        self.ids = np.full(shape, ABSENT)
        self.verdict = np.full(shape, Verdict.UNREADABLE, np.int8)
        self.score, self.confidence = np.zeros(shape, np.float32), np.zeros(shape)
        self.exact: Flags = ~np.asarray(vectors.any(axis=1))  # zero has every field left out
        self._rest: dict[int, tuple[Floats, Floats]] = {}

        if not np.isfinite(vectors).all():
            raise Fault("not-finite", "this vector has a component that is NaN or infinite")
        peaks = np.maximum(vectors.max(axis=1), -vectors.min(axis=1)) + self.exact
        vectors = unit(vectors / peaks[:, None])
        if record.schedule == 1 and record.size * _ROOMY <= vectors.shape[1]:
            self._unbind_each(vectors)
        pending = np.flatnonzero(~self.exact)
        for block in blocks(
            len(pending), max(1, _COMPONENTS_A_BLOCK // record.size // vectors.shape[1])
        ):
            self._decode_jointly(vectors, pending[block])

        there = self.ids[self.exact] != ABSENT
        self.verdict[self.exact] = np.where(there, Verdict.FOUND, Verdict.ABSENT)
        self.score[self.exact] = self.confidence[self.exact] = there

    def views(self, rows: Indices, leaves: Indices) -> Floats:
        """Each pair's filler with the other leaves taken out, as a unit vector: (p, d)."""
        views = self.record.fillers(leaves, self.ids[rows, leaves])
        for i, (row, leaf) in enumerate(zip(rows.tolist(), leaves.tolist(), strict=True)):
            if row in self._rest:
                rest, sizes = self._rest[row]
                views[i] = sizes[leaf] * views[i] + self.record.unbind(
                    leaves[i : i + 1], rest[None].copy()
                )
        return unit(views)

    def _unbind_each(self, vectors: Floats) -> None:
        """The cheap way: take each leaf's nearest entry, and see whether that is the record."""
        record = self.record
        searches = [
            (leaf, book.entries.pool.matrix)
            for book, filled in record.books.items()
            for leaf in np.flatnonzero(filled).tolist()
        ]
        rough = all([matrix.rough_pays(len(vectors)) for _, matrix in searches])  # noqa: C419
        with cores_for(rough):
            for rows in blocks(len(vectors), 1024):
                ids, scores = self.ids[rows], np.zeros(self.ids[rows].shape)
                for leaf, matrix in searches:
                    views = record.unbind(np.array([leaf]), vectors[rows].copy())
                    ids[:, leaf], scores[:, leaf] = winners(views, matrix, rough)
                ids[scores <= 0.55 * scores.max(axis=1, keepdims=True)] = ABSENT
                self.exact[rows] |= reproduces(vectors[rows], record.pack(ids))

    def _decode_jointly(self, vectors: Floats, rows: Indices) -> None:
        record = self.record
        least = np.full(len(self.exact), np.inf)
        attempts = []
        for schedule in capacity.candidates(record.schedule, record.size, vectors.shape[1]):
            attempt = Passing(record, vectors[rows], capacity.weights(schedule, record.size))
            self.exact[rows] = attempt.exact
            self.ids[rows[attempt.exact]] = attempt.ids[attempt.exact]
            least[rows] = np.minimum(least[rows], lengths(attempt.rest))
            attempts.append((rows, attempt))
            if not len(rows := rows[~attempt.exact]):
                return
        # No schedule explains these rows wholly, so each is judged by the one that left least.
        for tried, attempt in attempts:
            best = np.flatnonzero(~self.exact[tried] & (lengths(attempt.rest) == least[tried]))
            least[tried[best]] = np.nan
            self._judge(attempt, best, tried[best])

    def _judge(self, attempt: Passing, positions: Indices, rows: Indices) -> None:
        """Message passing assumes a record. Snap assumes nothing, so a leaf needs both to agree."""
        record, sizes = self.record, attempt.sizes[positions]
        self.ids[rows] = ids = attempt.ids[positions]
        self._rest |= zip(
            rows.tolist(), zip(attempt.rest[positions], sizes, strict=True), strict=True
        )
        likely = attempt.sure[positions] > _SURE
        for book, filled in record.books.items():
            which, leaves = np.nonzero(likely & filled & (ids != ABSENT))
            views = attempt.views(positions[which], leaves)
            entry, score, confidence, verdict = snap(views, book.entries).home.findings
            pairs = rows[which], leaves
            self.score[pairs], self.confidence[pairs] = score, confidence
            agreed = (verdict == Verdict.FOUND) & (entry == ids[which, leaves])
            self.verdict[pairs] = np.where(agreed, Verdict.FOUND, Verdict.UNREADABLE)

        # A leaf is empty if all that is unexplained is too short to be any filler at all.
        own = sizes[:, :1] * capacity.weights(record.schedule, record.size)
        quiet = dots(attempt.rest, attempt.rest)[positions, None] < np.minimum(sizes, own) ** 2 / 4
        is_record = (self.verdict[rows] == Verdict.FOUND).any(axis=1, keepdims=True)
        empty = quiet & is_record & likely & (ids == ABSENT)
        self.verdict[rows] = np.where(empty, Verdict.ABSENT, self.verdict[rows])
