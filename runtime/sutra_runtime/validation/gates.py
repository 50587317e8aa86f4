"""The geometry of a space, and the algebraic gates that it must pass."""

from itertools import takewhile

import numpy as np

from sutra_runtime.algebra.binding import SCHEMES
from sutra_runtime.algebra.vectors import similarity
from sutra_runtime.core.arrays import Floats, Indices, lengths, unit
from sutra_runtime.core.measurements import Cell, ResultTable, share
from sutra_runtime.memory.codebook import Codebook
from sutra_runtime.records import capacity
from sutra_runtime.records.decode import Reading
from sutra_runtime.records.layout import Field, RecordType
from sutra_runtime.search.judge import Verdict
from sutra_runtime.validation.report import Gate
from sutra_runtime.validation.trials import Trials

RELIABLE = 0.99
_SIZES = (1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 20, 24, 32, 48, 64)
_FIELDS_A_SIZE = 1200
_HISTOGRAM_BINS = 80


def _pair_cosines(vectors: Floats) -> Floats:
    rows = unit(vectors)
    cosines: Floats = (rows @ rows.T)[np.triu_indices(len(rows), 1)]
    return cosines


def _effective_dimension(vectors: Floats) -> float:
    """The participation ratio: how many equal directions would spread the energy as widely."""
    moment = unit(vectors).T @ unit(vectors)
    return float(np.trace(moment) ** 2 / max(np.square(moment).sum(), 1e-30))


def geometry(
    raw: Floats, centred: Floats, fields: tuple[int, int]
) -> tuple[ResultTable, Gate, dict[str, list[int]]]:
    """From the same words' vectors in both settings, and the fields that a bundle holds in each."""
    both = raw, centred
    cosines = [_pair_cosines(vectors) for vectors in both]
    rows: list[tuple[Cell, ...]] = [
        ("width", *(vectors.shape[1] for vectors in both)),
        ("mean length", *(float(lengths(vectors).mean()) for vectors in both)),
        ("deviation of length", *(float(lengths(vectors).std()) for vectors in both)),
        ("mean cosine of two words", *(float(each.mean()) for each in cosines)),
        ("effective dimension", *(round(_effective_dimension(vectors)) for vectors in both)),
        ("fields that snap reads from a bundle", *fields),
    ]
    note = f"Of {len(raw):,} common nouns. The second column is what centring gains."
    reason = "If all texts get nearly one vector, centring leaves only noise."
    counts = [
        np.histogram(each.clip(-1, 1), _HISTOGRAM_BINS, (-1, 1))[0].tolist() for each in cosines
    ]
    return (
        ResultTable("geometry", "Geometry", note, ("measure", "raw", "centred"), rows),
        Gate("anisotropy", float(cosines[0].mean()), 0.98, True, reason),
        dict(zip(("raw", "centred"), counts, strict=True)),
    )


def capacity_curve(book: Codebook, among: Indices | None = None) -> list[tuple[Cell, ...]]:
    """Rows of `CURVE_COLUMNS`, until snap finds next to nothing."""
    trials = Trials(book)
    rows: list[tuple[Cell, ...]] = []
    for size in _SIZES:
        _, *flags = trials.bundles(_FIELDS_A_SIZE // size, size, among)
        rows.append((size, *map(share, flags)))
        if flags[1].mean() < 0.2:
            break
    return rows


CURVE_COLUMNS = ("fields", "nearest right", "snap right", "snap wrong")


def reliable_fields(curve: ResultTable) -> int:
    points = zip(curve.column("fields"), curve.column("snap right"), strict=True)
    return max((size for size, _ in takewhile(lambda p: p[1].value >= RELIABLE, points)), default=0)


def record_fields(book: Codebook, among: Indices) -> int | None:
    """The longest array that the compiler accepts, if it reads back from float16."""
    size = capacity.longest(len(book.labels), book.space.width)
    if not size or not len(among):
        return None
    record = RecordType("Line", [Field("words", book, size)], book.space)
    ids = np.random.default_rng(0).choice(among, (4, size))
    reading = Reading(record, record.pack(ids).astype(np.float16).astype(np.float32))
    right = (reading.ids == ids) & (reading.verdict == Verdict.FOUND)
    return size if right.mean() >= RELIABLE else None


def _tolerated_noise(trials: Trials) -> float:
    ids = trials.draw(500, 1)
    (fillers,) = trials.vectors(ids)
    noise = unit(trials.random.standard_normal(fillers.shape, np.float32))
    levels = (step / 2 for step in range(1, 41))
    read = takewhile(
        lambda n: (trials.snapped(fillers + n * noise) == ids[:, 0]).mean() >= RELIABLE, levels
    )
    return max(read, default=0.0)


def algebraic_gates(book: Codebook, curve: ResultTable) -> list[Gate]:
    """Under Sutra's defaults: centred vectors and sign-flip binding."""
    trials, flip = Trials(book), SCHEMES["sign-flip"]
    fillers = book.entries.collection.vectors
    roles = np.roll(fillers, len(fillers) // 2, axis=0)
    bound = flip.bind(flip.key(roles), fillers)
    back = flip.unbind(flip.key(roles.astype(np.float16).astype(np.float32)), bound)
    return [
        Gate(
            "binding dissimilarity",
            float(np.abs(similarity(bound, fillers)).mean()),
            0.2,
            True,
            "A word bound under an embedded role must not resemble the word (mean |cosine|).",
        ),
        Gate(
            "unbinding fidelity",
            float(similarity(back, fillers).mean()),
            0.99,
            False,
            "Unbinding must give the word back, with the role stored as float16 (mean cosine).",
        ),
        Gate(
            "bundling capacity",
            reliable_fields(curve),
            4,
            False,
            "Snap must read 99% of the fields of a small bundle, among 1,000 words.",
        ),
        Gate(
            "wrong answers",
            float(np.mean([wrong.value for wrong in curve.column("snap wrong")])),
            0.005,
            True,
            "Over bundles of all sizes, snap must decline rather than give another word.",
        ),
        Gate(
            "noise tolerance",
            _tolerated_noise(trials),
            1.5,
            False,
            "Snap must find 99% of words under noise this many times their length.",
        ),
        Gate(
            "chain with snap",
            float(trials.chain(200, 10, "snap")[:, -1].mean()),
            0.95,
            False,
            "A word must survive ten rounds of bind, bundle, unbind and snap.",
        ),
        Gate(
            "chain without snap",
            int((trials.chain(200, 10, None).mean(axis=0) >= 0.95).sum()),
            2,
            False,
            "For this many rounds with no clean-up, the word must stay nearest 95% of the time.",
        ),
    ]
