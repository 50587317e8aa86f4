"""Codebooks: labelled vectors, and the sets of them that a search runs over."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from operator import itemgetter
from pathlib import Path

import numpy as np
import xxhash

from sutra_runtime.algebra.spelling import spelling
from sutra_runtime.core import cache, hashing
from sutra_runtime.core.arrays import Floats, Indices, blocks, distinct, lengths, unit
from sutra_runtime.core.concurrency import cached_property
from sutra_runtime.faults import Fault, did_you_mean, listing, quote
from sutra_runtime.memory.mentions import Mentions, Spellings
from sutra_runtime.search.collection import Collection
from sutra_runtime.search.hnsw import Hnsw
from sutra_runtime.search.judge import SURE
from sutra_runtime.search.meaning import MeaningTest
from sutra_runtime.substrate.space import Space

OFFSET = 0.03
# Fewer entries than this add little to the calibration texts, and more than this add nothing.
_FEWEST_SAMPLED, _MOST_SAMPLED = 64, 2000
_MIN_CACHED_ENTRIES = 2048
_ENTRIES_A_BLOCK = 1 << 16


MEANING, SPELLING = "meaning", "spelling"
VIEWS = MEANING, SPELLING, "both"

Comparison = Callable[[Floats], tuple[Floats, np.ndarray]]
"""From unit queries (q, d) to every entry's cosine and its log odds: both (q, n)."""


def blend(view: str, meanings: Callable[[], Floats], texts: Sequence[str], width: int) -> Floats:
    """What texts look like to a search by meaning, by spelling or by both."""
    if view == MEANING:
        return meanings()
    return (
        spelling(texts, width)
        if view == SPELLING
        else unit(unit(meanings()) + spelling(texts, width))
    )


def check_view(view: str) -> None:
    if view not in VIEWS:
        help = f"choose {listing(map(quote, VIEWS), 'or')}"
        raise Fault("bad-value", f"a search cannot be by {quote(view)}", help)


class Book(ABC):
    """Labelled vectors, known by their positions (ids)."""

    changes = False  # whether it is in a store. If so, `labels` is all that this process has met
    writable = False
    is_distinct = False  # whether no two entries can have the very same vector
    has_offsets = False  # whether an entry is a little apart from its text's vector
    is_graded = False  # whether entries that are next to each other are nearly the same
    is_learnt = False  # whether an entry stands for many examples, and not for one text
    version = 0  # it goes up when an entry's vector changes
    is_embedded = False  # whether all its vectors are at hand
    sure = SURE  # the confidence that a match must be above
    at_least: float | None = None  # what a plain snap asks for, if it cannot test for other text

    def __init__(self, name: str, labels: Sequence[str], space: Space) -> None:
        self.name = name
        self.labels = labels
        self.space = space
        self.is_unit = False  # whether every vector is known to have length 1

    @abstractmethod
    def vectors(self, ids: Indices) -> Floats: ...

    @abstractmethod
    def collection(self, entries: Entries) -> Collection: ...

    def as_now(self, ids: Indices) -> Callable[[Indices], Floats]:
        """`vectors`, for any of these entries, whatever is written from now on."""
        return self.vectors

    def offsets(self, ids: Indices) -> Floats | None:
        """The directions in which these entries may have been moved from their texts' vectors."""
        return None

    @cached_property
    def entries(self) -> Entries:
        return self._everything()

    def _everything(self) -> Entries:
        return Entries(self, np.arange(len(self.labels)), lasting=True)

    def in_order(self, ids: Indices) -> Indices:
        """Ascending ids, in the order that users see them."""
        return ids

    def places(self, ids: Indices) -> Indices:
        """Where these entries are in the list that a user gave, or else in `listing`."""
        if self.changes:
            raise Fault("bad-value", f"{self.name} is a store, so its entries have no fixed places")
        return ids

    def listing(self) -> list[str]:
        return self.names(self.in_order(self.entries.ids))

    @cached_property
    def _labels(self) -> np.ndarray:
        return np.array(self.labels, dtype=object)

    def names(self, ids: Indices) -> list[str]:
        labels: list[str] = self.name_array(ids).tolist()
        return labels

    def name_array(self, ids: Indices) -> np.ndarray:
        return self._labels[ids]

    @property
    def meaning(self) -> MeaningTest | None:
        """How to tell texts like these from crosstalk, or None if they look alike."""
        return _general_meaning(self.space)

    @property
    def comparison(self) -> Comparison | None:
        """How a query is set against the entries, if not by its cosine with each one's vector."""
        return None


@lru_cache(maxsize=4)
def _general_meaning(space: Space) -> MeaningTest | None:
    if (typical := space.typical) is None:
        return None
    return MeaningTest.cached(space.cache_path(".npy", "meaning"), lambda: typical)


class Entries:
    """Some of a book's entries, as a place to search. A lasting set is worth keeping on disk."""

    def __init__(
        self, book: Book, ids: Indices, lasting: bool = False, view: str = MEANING
    ) -> None:
        self.book = book
        self.ids = ids
        self.lasting = lasting
        self.view = view
        self._version = book.version

    def by(self, view: str) -> Entries:
        if view == self.view:
            return self
        check_view(view)
        if not isinstance(self.book, Codebook):
            raise Fault("bad-value", f"{self.book.name} holds only vectors, which have no spelling")
        return Entries(self.book, self.ids, self.lasting, view)

    @property
    def comparison(self) -> Comparison | None:
        if self.view != MEANING or not (compare := self.book.comparison):
            return None
        if len(self.ids) == len(self.book.labels):
            return compare
        return lambda queries: tuple(each[:, self.ids] for each in compare(queries))  # type: ignore[return-value]

    @cached_property
    def is_plain(self) -> bool:
        """Whether a plain snap here asks for an entry under noise, with no rule of its own."""
        book = self.book
        return (
            self.view == MEANING
            and book.at_least is None
            and not book.is_learnt
            and len(self.ids) > 0
        )

    @cached_property
    def labels_or_none(self) -> np.ndarray:
        """By position, and with None at -1."""
        return np.append(self.book.name_array(self.ids), [None])

    @cached_property
    def key(self) -> bytes:
        return f"{self.view} {self._version} ".encode() + self.ids.tobytes()

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Entries) and self.book is other.book and self.key == other.key

    @cached_property
    def collection(self) -> Collection:
        return self.book.collection(self)


class VectorList(Book):
    """Vectors as they are, labelled by position unless labels are given."""

    def __init__(
        self, name: str, vectors: Floats, space: Space, labels: Sequence[str] | None = None
    ) -> None:
        super().__init__(name, labels or [str(i) for i in range(len(vectors))], space)
        self._vectors = vectors

    def vectors(self, ids: Indices) -> Floats:
        return self._vectors[ids]

    @cached_property
    def _collection(self) -> Collection:
        return Collection.of(self._vectors, self.space.device)

    def collection(self, entries: Entries) -> Collection:
        return self._collection


class Codebook(Book):
    """Labels, each embedded when first needed.

    Every entry is moved by a small offset drawn from its own label, so that entries which the
    model cannot tell apart still have different vectors.
    """

    is_distinct = has_offsets = True

    def __init__(self, name: str, labels: Iterable[str], space: Space) -> None:
        super().__init__(name, list(dict.fromkeys(labels)), space)
        self.is_unit = not space.raw
        self._recent_collections = lru_cache(maxsize=32)(self._collect)

    @cached_property
    def positions(self) -> dict[str, int]:
        return dict(zip(self.labels, range(len(self.labels)), strict=True))

    def has(self, label: str) -> bool:
        return label in self.positions

    def _by_id(self) -> dict[int, str]:
        return dict(zip((ids := self.entries.ids).tolist(), self.names(ids), strict=True))

    @cached_property
    def mentions(self) -> Mentions:
        """Gives the ids of the entries that a text names."""
        return Mentions(self._by_id())

    @cached_property
    def spellings(self) -> Spellings:
        """Gives the parts of a text that name an entry, perhaps with a slip."""
        return Spellings(self._by_id())

    def only(self, labels: Sequence[str]) -> Entries:
        """Those of these that are entries."""
        return Entries(self, distinct(self.ids([*filter(self.has, labels)])))

    def ids(self, labels: Sequence[str]) -> Indices:
        known = self.positions
        try:
            found = itemgetter(*labels)(known) if len(labels) > 1 else [known[x] for x in labels]
            return np.fromiter(found, np.intp, len(labels))
        except KeyError as error:
            raise self.unknown(error.args[0]) from None

    def unknown(self, label: str) -> Fault:
        title = f"{self.name} has no entry {quote(label)}"
        return Fault("unknown-entry", title, did_you_mean(label, self.names(self.entries.ids)))

    @cached_property
    def _known(self) -> tuple[Floats, np.ndarray]:
        """Room for every vector, which takes no memory until written, and which ones are there."""
        count = len(self.labels)
        return np.empty((count, self.space.width), np.float32), np.zeros(count, dtype=bool)

    def prepare(self, ids: Indices) -> Floats:
        """A table of vectors by id, in which at least these have been embedded."""
        vectors, there = self._known
        if not (present := there[ids]).all():
            missing = distinct(ids[~present])
            vectors[missing] = self._compute(missing)
            there[missing] = True
        return vectors

    def vectors(self, ids: Indices) -> Floats:
        return self.prepare(ids).take(ids, axis=0)

    def _compute(self, ids: Indices) -> Floats:
        vectors = np.empty((len(ids), self.space.width), np.float32)
        for block in blocks(len(ids), _ENTRIES_A_BLOCK):
            meant = self._meanings(ids[block])
            moved = self.offsets(ids[block])
            moved *= OFFSET
            moved += unit(meant)
            vectors[block] = (
                unit(moved) * lengths(meant)[:, None] if self.space.raw else unit(moved)
            )
        return vectors

    def _meanings(self, ids: Indices) -> Floats:
        return self.space.embed(self.names(ids))

    def _texts(self, ids: Indices) -> list[str]:
        """Everything that these entries' vectors depend on, in an order that can be read back."""
        return self.names(ids)

    def offsets(self, ids: Indices) -> Floats:
        return hashing.directions("entry", self.names(ids), self.space.width)

    def collection(self, entries: Entries) -> Collection:
        return self._recent_collections(entries)

    def _collect(self, entries: Entries) -> Collection:
        ids, view, space = entries.ids, entries.view, self.space
        is_whole = len(ids) == len(self.labels) and view == MEANING

        def path(suffix: str) -> Path:
            kind = "entries" if view == MEANING else view
            return space.cache_path(suffix, kind, *self._texts(ids))

        def rows(meanings: Callable[[Indices], Floats]) -> Floats:
            return blend(view, lambda: meanings(ids), self.names(ids), space.width)

        def read() -> Floats:
            if not entries.lasting or len(ids) < _MIN_CACHED_ENTRIES:
                vectors = rows(self.vectors)
            else:
                vectors = cache.array(path(".npy"), lambda: rows(self._compute))
                if is_whole:
                    self._known = vectors, np.ones(len(ids), dtype=bool)
            self.is_embedded |= is_whole
            return vectors

        def index(within: Collection) -> Hnsw:
            return Hnsw(within, path(".hnsw"), self.name)

        return Collection(
            len(ids),
            space.width,
            read,
            are_unit=self.is_unit or view != MEANING,
            device=space.device,
            index=index if entries.lasting and space.has_neighbourhoods else None,
        )

    def _draws(self, ids: Indices) -> np.ndarray:
        """A number for each entry that depends only on its label."""
        labels = map(str.encode, self.names(ids))
        return np.fromiter(map(xxhash.xxh3_64_intdigest, labels), np.uint64, len(ids))

    @cached_property
    def meaning(self) -> MeaningTest | None:
        """For everyday texts and a sample of these, the same in whatever order they were given."""
        ids = self.entries.ids
        if self.space.typical is None or len(ids) < _FEWEST_SAMPLED:
            return super().meaning
        return self._meaning_of(tuple(ids[self._draws(ids).argsort()[:_MOST_SAMPLED]].tolist()))

    def _meaning_of(self, sample: tuple[int, ...]) -> MeaningTest:
        path = self.space.cache_path(".npy", "meaning", *self._texts(np.array(sample)))
        return MeaningTest.cached(path, lambda: self._like(sample))

    def _like(self, sample: tuple[int, ...]) -> Floats:
        assert self.space.typical is not None
        return np.concatenate([self.space.typical, unit(self.vectors(np.array(sample)))])


class TextList(Codebook):
    """A list of texts, as a place to search. One that is there twice has its first place."""

    def __init__(self, texts: Sequence[str], space: Space) -> None:
        super().__init__("the list", texts, space)
        self._given = texts

    def places(self, ids: Indices) -> Indices:
        return ids if len(self._given) == len(self.labels) else self._firsts[ids]

    @cached_property
    def _firsts(self) -> Indices:
        return np.unique(self.ids(list(self._given)), return_index=True)[1]


def read_only(name: str) -> Fault:
    help = f'declare it with `at`, as in `graph {name} at "{name.lower()}.db";`'
    return Fault("read-only", f"{name} cannot be changed", help if name.isidentifier() else None)
