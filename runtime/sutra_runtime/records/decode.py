"""Reading records from their vectors alone: exactly if possible, and else as far as is sure."""

import numpy as np

from sutra_runtime.core.arrays import Doubles, Flags, Floats, Indices, blocks, lengths, unit
from sutra_runtime.core.threads import in_parallel
from sutra_runtime.decoding.graded import settled
from sutra_runtime.decoding.guessing import guess, nearest
from sutra_runtime.decoding.layout import ABSENT
from sutra_runtime.decoding.message_passing import COMPONENTS_A_BLOCK, Passing
from sutra_runtime.faults import Fault
from sutra_runtime.memory.snap import weigh
from sutra_runtime.records import capacity
from sutra_runtime.records.exactness import reproduces
from sutra_runtime.records.layout import RecordType
from sutra_runtime.records.message_passing import KnownWeights
from sutra_runtime.search.judge import Verdict
from sutra_runtime.search.planner import Need, search
from sutra_runtime.search.query import Query

# With this many components for each leaf, plain unbinding nearly always reads them all.
_ROOMY = 40
_SURE = 0.99
# Fitting many leaves at once can lift a wrong entry to about 7 deviations above the noise.
_BEYOND_DOUBT = 9
# If another entry has this share of the winner's strength, the leaf is a blend of records.
_BLEND = 0.5


def _boost(record: RecordType, weights: Floats, scores: Floats) -> Doubles:
    """How much louder the leaves are than in a full record, as when heavy ones were left out."""
    boosts = np.array([1, *2 ** np.arange(0.5, 12, 0.25)])
    sizes = boosts[:, None, None] * weights / np.linalg.norm(weights)
    evidence = record.space.width * (sizes * scores - sizes**2 / 2) - np.log(record.choices + 1)
    best: Doubles = boosts[evidence.clip(0).sum(axis=2).argmax(axis=0)]
    return best


class Reading:
    """What some vectors (q, d) hold. Everything about leaves is (q, f)."""

    def __init__(self, record: RecordType, vectors: Floats) -> None:
        self.record = record
        shape = len(vectors), record.size
        self.ids = np.full(shape, ABSENT)
        self.verdict = np.full(shape, Verdict.UNREADABLE, np.int8)
        self.score, self.confidence = np.zeros(shape, np.float32), np.zeros(shape)
        self.exact: Flags = ~np.asarray(vectors.any(axis=1))  # zero has every field left out
        # What is left of each vector once leaves of these sizes are taken out.
        self._rest = np.zeros(vectors.shape, np.float32)
        self._taken = np.ones(shape, np.float32)

        if not np.isfinite(vectors).all():
            raise Fault("not-finite", "this vector has a component that is NaN or infinite")
        peaks = np.maximum(vectors.max(axis=1), -vectors.min(axis=1)) + self.exact
        vectors = unit(vectors / peaks[:, None])
        if record.schedule == 1 and record.size * _ROOMY <= vectors.shape[1]:
            self.ids, exact = guess(record, vectors, reproduces)
            self.exact |= exact
        if len(pending := np.flatnonzero(~self.exact)):
            record.plans(len(pending), Need.RANKING)  # so that the threads find all ready
            size = max(1, COMPONENTS_A_BLOCK // record.size // vectors.shape[1])
            parts = [pending[block] for block in blocks(len(pending), size)]
            in_parallel(lambda rows: self._decode_jointly(vectors, rows), parts)

        there = self.ids[self.exact] != ABSENT
        self.verdict[self.exact] = np.where(there, Verdict.FOUND, Verdict.ABSENT)
        self.score[self.exact] = self.confidence[self.exact] = there

    def views(self, rows: Indices, leaves: Indices) -> Floats:
        """Each pair's filler with the other known leaves taken out, as a unit vector: (p, d)."""
        own = self.record.fillers(leaves, self.ids[rows, leaves]) * self._taken[rows, leaves, None]
        return unit(own + self.record.unbind(leaves, self._rest[rows]))

    def _decode_jointly(self, vectors: Floats, rows: Indices) -> None:
        """Try the type's own schedule on a full record, and then whatever else it may be."""
        record = self.record
        is_graded = any(book.is_graded for book in record.books)
        least = np.full(len(self.exact), np.inf)
        attempts: list[tuple[Indices, Passing]] = []

        def attempt(tried: Indices, weights: Floats, boost: Doubles) -> None:
            passing = KnownWeights(record, vectors[tried], weights, boost)
            if is_graded:
                own = weights * (passing.ids != ABSENT)
                passing.ids[:] = settled(record, vectors[tried], passing.ids, own)
                passing.exact |= reproduces(vectors[tried], record.pack(passing.ids, weights))
            self.exact[tried] = passing.exact
            self.ids[tried[passing.exact]] = passing.ids[passing.exact]
            least[tried] = np.minimum(least[tried], lengths(passing.rest))
            attempts.append((tried, passing))

        attempt(rows, record.weights, np.ones(len(rows)))
        if not len(rows := rows[~self.exact[rows]]):
            return
        planned = record.plans(len(rows), Need.RANKING)
        _, scores = nearest(record, record.unbind_each(vectors[rows]), planned)
        for schedule in capacity.candidates(record.schedule, record.size, vectors.shape[1]):
            weights = capacity.weights(schedule, record.size)
            boost = _boost(record, weights, scores)
            # The boost is only a rough guess, so its neighbours are tried too.
            for factor in (1, 1.3, 0.75):
                new = (boost > 1) | (factor == 1 and schedule != record.schedule)
                if (pending := new & ~self.exact[rows]).any():
                    attempt(rows[pending], weights, factor * boost[pending])

        # No schedule explains these rows wholly, so each is judged by the one that left least.
        for tried, passing in attempts:
            best = np.flatnonzero(~self.exact[tried] & (lengths(passing.rest) == least[tried]))
            least[tried[best]] = np.nan
            self._judge(passing, best, tried[best], vectors[tried[best]])

    def _judge(self, attempt: Passing, positions: Indices, rows: Indices, vectors: Floats) -> None:
        """Find what is sure in vectors that are not exactly records.

        Message passing assumes a record, and will fit one to anything. So only the leaves that are
        beyond doubt are taken out, and each leaf must then pass `snap`, which assumes nothing.
        """
        record, sizes = self.record, attempt.sizes[positions]
        self.ids[rows] = ids = attempt.ids[positions]
        likely = attempt.sure[positions] > _SURE
        noise = lengths(attempt.rest[positions])[:, None] / vectors.shape[1] ** 0.5
        self._taken[rows] = sizes * (likely & (sizes > _BEYOND_DOUBT * noise))
        self._rest[rows] = vectors - record.pack(ids, self._taken[rows])

        for book, filled in record.books.items():
            which, leaves = np.nonzero(likely & filled & (ids != ABSENT))
            if not len(which):
                continue
            pairs = rows[which], leaves
            views = self.views(*pairs)
            entry, score, confidence, verdict = weigh(views, book.entries)
            views -= score[:, None] * record.fillers(leaves, entry)
            second = search(book.entries.collection, Query(unit(views), 1)).scores[:, 0]
            second *= lengths(views)
            clear = (
                (verdict == Verdict.FOUND) & (entry == self.ids[pairs]) & (second < _BLEND * score)
            )
            self.score[pairs], self.confidence[pairs] = score, confidence * clear
            self.verdict[pairs] = np.where(clear, Verdict.FOUND, Verdict.UNREADABLE)

        # A leaf is empty if all that is unexplained is too short to be any filler at all.
        own = sizes[:, :1] * record.weights / record.weights[0]
        quiet = lengths(self._rest[rows])[:, None] < np.minimum(sizes, own) / 3
        is_record = (self.verdict[rows] == Verdict.FOUND).any(axis=1, keepdims=True)
        empty = quiet & is_record & likely & (ids == ABSENT)
        self.verdict[rows] = np.where(empty, Verdict.ABSENT, self.verdict[rows])
