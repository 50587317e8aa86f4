"""Batches of records, their fields and their arrays. They know only what their vectors say."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sutra_runtime.algebra.vectors import normalize
from sutra_runtime.core.arrays import Flags, Floats, Indices
from sutra_runtime.core.concurrency import cached_property
from sutra_runtime.decoding.layout import ABSENT
from sutra_runtime.faults import Fault
from sutra_runtime.memory.codebook import Codebook
from sutra_runtime.memory.matches import Matches, Rows, Search
from sutra_runtime.records.decode import Reading
from sutra_runtime.records.layout import Field, RecordType
from sutra_runtime.search.judge import Findings, Verdict


class _Shelf:
    """Vectors taken as records of one type, decoded when a field is first asked for."""

    def __init__(self, record: RecordType, vectors: Floats) -> None:
        self.record = record
        self.vectors = vectors
        self._searches: dict[Codebook, Search] = {}

    @cached_property
    def reading(self) -> Reading:
        return Reading(self.record, self.vectors)

    def matches(self, rows: Indices, leaf: int | Indices, book: Codebook) -> Matches:
        if book not in self._searches:
            self._searches[book] = _LeafSearch(self.reading, book)
        return Matches(self._searches[book], (rows * self.record.size + leaf).ravel())


class _LeafSearch(Search):
    """Every pair of a row and a leaf, in one flat run."""

    def __init__(self, reading: Reading, book: Codebook) -> None:
        columns: Any = reading.ids, reading.score, reading.confidence, reading.verdict
        super().__init__(book.entries, Findings(*(column.ravel() for column in columns)))
        self._reading = reading

    @cached_property
    def labels(self) -> np.ndarray:
        """Only this codebook's leaves have its ids."""
        ours = self._reading.record.books.get(self.where.book, False)  # type: ignore[call-overload]
        return self._labels_where((self._reading.verdict == Verdict.FOUND) & ours)

    def queries(self, rows: Indices) -> Floats:
        return self._reading.views(*np.divmod(rows, self._reading.record.size))

    def not_found(self, row: int) -> Fault:
        record = self._reading.record
        name = f"`{record.leaves[row % record.size].name}` of this {record.name}"
        if self.findings.verdict[row] == Verdict.ABSENT:
            return Fault("not-found", f"{name} was left out", "handle it with `?? fallback`")
        help = f"{self.candidates(row)}\ntest `.found`: `??` covers only a field that was left out"
        return Fault("not-found", f"{name} cannot be read, as the vector is not exactly one", help)


class Part:
    """A whole record, or a nested record or array in it: the leaves of `field`, from `start`."""

    def __init__(self, shelf: _Shelf, field: Field, start: int) -> None:
        self.shelf = shelf
        self.field = field
        self.leaves = slice(start, start + field.size)
        self.inner: dict[tuple[Field, int], Part] = {}


class Records(Rows[Part]):
    """Some rows of one part, which is their `home`."""

    __slots__ = ()

    @classmethod
    def of(cls, record: RecordType, vectors: Floats) -> Records:
        whole = Part(_Shelf(record, vectors), Field("", record), 0)
        return cls(whole, np.arange(len(vectors)))

    @property
    def type(self) -> RecordType:
        assert isinstance(self.home.field.filler, RecordType)
        return self.home.field.filler

    def _within(self, field: Field, offset: int) -> Records | Matches:
        part, start = self.home, self.home.leaves.start + offset
        if isinstance(field.filler, Codebook) and not field.bound:
            return part.shelf.matches(self.rows, start, field.filler)
        inner = part.inner.setdefault((field, offset), Part(part.shelf, field, start))
        return Records(inner, self.rows)

    def field(self, name: str) -> Records | Matches:
        return self._within(self.type.fields[name], self.type.starts[name])

    def item(self, index: int) -> Records | Matches:
        field = self.home.field
        if not 0 <= index < (field.bound or 0):
            title = f"index {index} is out of range: `{field.name}` has room for {field.bound}"
            raise Fault("out-of-range", title)
        return self._within(field._replace(bound=None), index * field.stride)

    @property
    def exact(self) -> Flags:
        return self.home.shelf.reading.exact[self.rows]

    @property
    def _verdicts(self) -> np.ndarray:
        return self.home.shelf.reading.verdict[self.rows, self.home.leaves]

    @property
    def absent(self) -> Flags:
        empty: Flags = (self._verdicts == Verdict.ABSENT).all(axis=1)
        return empty

    def lengths(self) -> Indices:
        """How many items each array has, up to its absent tail."""
        ends = np.arange(self.home.field.size) // self.home.field.stride + 1
        counts: Indices = ((self._verdicts != Verdict.ABSENT) * ends).max(axis=1)
        return counts

    def items(self) -> list[tuple[Records | Matches, ...]]:
        counts = self.lengths().tolist()
        columns = [self.item(i).split() for i in range(max(counts))]
        return [tuple([column[row] for column in columns[:n]]) for row, n in enumerate(counts)]

    def labels(self) -> list[tuple[str, ...]]:
        """Each array's entries, which must all be readable."""
        part, counts = self.home, self.lengths()
        assert isinstance(part.field.filler, Codebook)
        rows, items = np.nonzero(np.arange(part.field.size) < counts[:, None])
        names = part.shelf.matches(
            self.rows[rows], part.leaves.start + items, part.field.filler
        ).labels()
        return [
            tuple(names[end - n : end])
            for end, n in zip(counts.cumsum().tolist(), counts.tolist(), strict=True)
        ]

    def ids(self) -> Indices:
        """Every leaf's entry, (q, f), if none is unreadable."""
        part = self.home
        for row, offset in np.argwhere(self._verdicts == Verdict.UNREADABLE)[:1].tolist():
            leaf = part.leaves.start + offset
            part.shelf.matches(
                self.rows[row : row + 1], leaf, part.shelf.record.leaves[leaf].book
            ).ids()
        return part.shelf.reading.ids[self.rows, part.leaves]

    def vectors(self) -> Floats:
        """A whole record's own vector. A nested one is packed again, by itself."""
        shelf = self.home.shelf
        return shelf.vectors[self.rows] if self.type is shelf.record else self.type.pack(self.ids())

    def plain(self) -> list[Any]:
        """Dicts and lists of labels, with None where absent and a `Match` where unreadable."""
        if self.home.field.bound:
            counts = self.lengths().tolist()
            columns = [_plain(self.item(i)) for i in range(max(counts))]
            return [[column[row] for column in columns[:n]] for row, n in enumerate(counts)]
        names = self.type.fields
        columns = [_plain(self.field(name)) for name in names]
        return [dict(zip(names, cells, strict=True)) for cells in zip(*columns, strict=True)]


def _plain(column: Records | Matches) -> list[Any]:
    if isinstance(column, Records) and column.home.field.bound:
        return column.plain()
    if isinstance(column, Matches) and column.found.all():
        return column.labels()
    values = column.plain()
    if isinstance(column, Matches):
        values = [match.label or match for match in values]
    return [None if gone else value for gone, value in zip(column.absent, values, strict=True)]


Filler = Sequence[str] | Sequence[Sequence[Any]] | Floats | Matches | Records
"""For each row, or for all: a label, an array's items, a vector, a match, or a record or array."""


def build(
    record: RecordType, fillers: Mapping[str, Filler], base: Records | None = None
) -> Records:
    """Pack these fields. The others are as in `base`, or else left out. So is an empty label."""
    count = max((len(given) for given in (*fillers.values(), *([base] if base else []))), default=1)
    ids = np.full((count, record.size), ABSENT)
    if base:
        if not base.exact.all():
            title = (
                f"this vector is not exactly a {record.name}, so its other fields cannot be kept"
            )
            raise Fault("not-exact", title, "test `.exact` first")
        ids[:] = base.ids()
    loose: list[tuple[slice, int, Floats]] = []  # vectors that are no entry, by rows and leaf
    for name, given in fillers.items():
        field, start = record.fields[name], record.starts[name]
        target = ids[:, start : start + field.size]
        target[:] = ABSENT
        if isinstance(given, np.ndarray):
            loose.append((slice(None), start, given))
        elif isinstance(given, Records):
            target[:] = given.ids()
        elif isinstance(given, Matches):
            target[:, 0] = _ids(field, _labels(given))
        elif not field.bound:
            target[:, 0] = _ids(field, given)
        else:
            for row, items in enumerate(given):
                rows = slice(row, row + 1) if len(given) > 1 else slice(None)
                if len(items) > field.bound:
                    title = f"`{name}` has room for {field.bound:,}, but is given {len(items):,}"
                    raise Fault("out-of-range", title)
                if items and isinstance(items[0], np.ndarray):
                    loose += [(rows, start + i, item) for i, item in enumerate(items)]
                elif items:
                    filled = _ids(field, items)
                    target[rows, : len(filled)] = filled
    vectors = record.pack(ids)
    for rows, leaf, given in loose:
        vectors[rows] += record.weights[leaf] * record.bind(np.array([leaf]), normalize(given))
    return Records.of(record, vectors)


def _labels(matches: Matches) -> list[str]:
    """A field that was left out of another record is left out of this one."""
    labels = np.full(len(matches), "", dtype=object)
    there = np.flatnonzero(~matches.absent)
    labels[there] = matches.take(there).labels()
    return list(labels)


def _ids(field: Field, items: Sequence[Any]) -> Indices:
    if isinstance(field.filler, RecordType):
        return np.concatenate([item.ids()[0] for item in items])
    return entry_ids(field.filler, items)


def entry_ids(book: Codebook, labels: Sequence[str]) -> Indices:
    """As `book.ids`, with an empty label for a field that is left out."""
    if all(labels):
        return book.ids(labels)
    ids = np.full(len(labels), ABSENT)
    ids[[bool(label) for label in labels]] = book.ids([label for label in labels if label])
    return ids
