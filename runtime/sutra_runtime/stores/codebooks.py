"""Codebooks whose entries are in a store.

The store deals in labels. Here each label that is met gets an id for the life of the process, so
that a value which names an entry stays good when the entry is removed or a write is undone.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from functools import lru_cache, partial

import numpy as np

from sutra_runtime.core.arrays import Floats, Indices, blocks, distinct, lengths
from sutra_runtime.faults import Fault, quote
from sutra_runtime.memory.codebook import MEANING, Codebook, Entries, read_only
from sutra_runtime.search.collection import Collection
from sutra_runtime.search.meaning import MeaningTest
from sutra_runtime.stores.postgres import PostgresConnection
from sutra_runtime.stores.search import LocalIndex, StoredCollection
from sutra_runtime.stores.store import ENTRY, Store
from sutra_runtime.substrate.external import ExternalSpace
from sutra_runtime.substrate.space import MAX_TEXT, Space

_BULK = 2000


def check_name(name: str, limit: int = MAX_TEXT) -> None:
    if not name.strip():
        raise Fault("empty-text", "a name with nothing in it cannot be stored")
    if "\0" in name or len(name) > limit:
        title = f"{quote(name)} cannot be stored: it has a NUL, or over {limit:,} characters"
        raise Fault("bad-value", title)


class Stored(Codebook):
    changes = True

    def __init__(self, name: str, store: Store, table: str, space: Space, writable: bool) -> None:
        Codebook.__init__(self, name, (), space)
        self.labels: list[str] = []
        self.store, self.table, self.writable = store, table, writable
        self._live: set[int] | None = None  # once it is known
        self._recent_collections = lru_cache(maxsize=4)(self._collect)
        self._recent_meaning = lru_cache(maxsize=1)(lambda s: MeaningTest.fitted(self._like(s)))
        self._drawn = np.empty(0, np.uint64)
        self.index = None if store.connection.searches else LocalIndex(self)
        store.on_change.append(self._forget)

    def _forget(self) -> None:
        self._live = None
        self._changed()

    def _changed(self) -> None:
        """Drop what was worked out from the entries as they were."""
        for derived in ("entries", "mentions", "spellings", "meaning"):
            vars(self).pop(derived, None)

    def intern(self, labels: Iterable[str]) -> Indices:
        ids, positions = [], self.positions
        for label in labels:
            ids.append(id := positions.setdefault(label, len(self.labels)))
            if id == len(self.labels):
                self.labels.append(label)
        return np.array(ids, np.intp)

    def name_array(self, ids: Indices) -> np.ndarray:
        return np.fromiter(map(self.labels.__getitem__, ids.tolist()), object, len(ids))

    def in_order(self, ids: Indices) -> Indices:
        return np.array(sorted(ids.tolist(), key=self.labels.__getitem__), np.intp)

    def _everything(self) -> Entries:
        if self._live is None:
            self._live = set(self.intern(self.store.labels(self.table).values()).tolist())
        return Entries(self, np.sort(np.fromiter(self._live, np.intp, len(self._live))))

    def _lacking(self, labels: Iterable[str]) -> list[str]:
        wanted = list(dict.fromkeys(labels))
        if self._live is not None:
            return [label for label in wanted if self.positions.get(label) not in self._live]
        there = self.store.ids(self.table, [label for label in wanted if "\0" not in label])
        return [label for label in wanted if label not in there]

    def has(self, label: str) -> bool:
        return not self._lacking([label])

    def ids(self, labels: Sequence[str]) -> Indices:
        if lacking := self._lacking(labels):
            raise self.unknown(lacking[0])
        return self.intern(labels)

    # Vectors

    def prepare(self, ids: Indices) -> Floats:
        old, there = self._known
        if len(there) < len(self.labels):
            rows = np.empty((2 * len(self.labels), self.space.width), np.float32)
            rows[: len(there)][there] = old[there]
            self._known = rows, np.pad(there, (0, len(rows) - len(there)))
        return super().prepare(ids)

    def _compute(self, ids: Indices) -> Floats:
        return self._from(self.store.vectors(self.table, self.names(ids)), ids)

    def _meanings(self, ids: Indices) -> Floats:
        return self.space.of_names(self.names(ids))

    def _from(self, kept: dict[str, Floats], ids: Indices) -> Floats:
        """Those that are kept, and for the other entries, their labels' own."""
        labels = self.names(ids)
        vectors = np.empty((len(ids), self.space.width), np.float32)
        is_kept = np.array([label in kept for label in labels], dtype=bool)
        if kept:
            vectors[is_kept] = [kept[label] for label in labels if label in kept]
        vectors[~is_kept] = super()._compute(ids[~is_kept])
        return vectors

    def _draws(self, ids: Indices) -> np.ndarray:
        new = super()._draws(np.arange(len(self._drawn), len(self.labels)))
        self._drawn = np.concatenate([self._drawn, new])
        return self._drawn[ids]

    def _meaning_of(self, sample: tuple[int, ...]) -> MeaningTest:
        """It is not cached on disk, where a file for every state of the store would pile up."""
        return self._recent_meaning(sample)

    def _collect(self, entries: Entries) -> Collection:
        return (
            StoredCollection(self, entries.ids)
            if entries.view == MEANING
            else super()._collect(entries)
        )

    # Writes

    def _check_writable(self) -> None:
        if not self.writable:
            raise read_only(self.name)

    def _insert(self, labels: Sequence[str], own: Floats | None = None) -> None:
        """Add labels that are not there."""
        store, ids = self.store, self.intern(labels)
        is_bulk = len(labels) >= _BULK and len(labels) > store.count(self.table)
        server = store.connection if isinstance(store.connection, PostgresConnection) else None
        table = store.table(self.table)
        with server.loading(table, self.space.width) if server and is_bulk else nullcontext():
            for block in blocks(len(labels), 16_384):
                vectors = (
                    own[block]
                    if own is not None
                    else super()._compute(ids[block])
                    if server
                    else None
                )
                store.insert(self.table, labels[block], vectors, own is not None)
        if self._live is not None:
            self._live.update(ids.tolist())
        self._changed()

    def _removed(self, labels: Sequence[str]) -> None:
        if self._live is not None:
            self._live.difference_update(self.intern(labels).tolist())
        self._changed()


class StoredCodebook(Stored):
    is_distinct = False

    def __init__(self, name: str, store: Store, space: Space, writable: bool) -> None:
        super().__init__(name, store, ENTRY, space, writable)
        self.is_unit = False

    def _forget(self) -> None:
        super()._forget()
        self._replaced(slice(None))

    def _replaced(self, ids: Indices | slice) -> None:
        if "_known" in vars(self):  # making it asks for the width, which may load the model
            _, there = self._known
            there[ids if isinstance(ids, slice) else ids[ids < len(there)]] = False
        self.version += 1
        self._recent_meaning.cache_clear()
        self._changed()

    def as_now(self, ids: Indices) -> Callable[[Indices], Floats]:
        """Only a vector that an entry brought can be lost. The others follow from their labels."""
        own = self.store.vectors(ENTRY, self.names(distinct(ids[ids < len(self.labels)])), own=True)
        return partial(self._from, own)

    def add(self, labels: Sequence[str], vectors: Floats | None = None) -> None:
        """Vectors are kept as they are, and replace whatever those labels had."""
        self._check_writable()
        for label in labels:
            check_name(label)
        if vectors is None:
            new = self._lacking(labels)
            if isinstance(self.space, ExternalSpace):  # a name with no vector would spoil searches
                self.space.of_names(new)
        else:
            if not (np.isfinite(sizes := lengths(vectors)) & (sizes > 0)).all():
                raise Fault("zero-vector", "an entry's vector cannot be zero or infinite")
            old, wanted = (
                self.store.vectors(ENTRY, labels, own=True),
                dict(zip(labels, vectors, strict=True)),
            )
            new = [
                label
                for label, row in wanted.items()
                if not np.array_equal(old.get(label, ()), row)
            ]
            vectors = np.array([wanted[label] for label in new], np.float32)
            self.store.delete(ENTRY, new)
        if new:
            self._insert(new, vectors)
            self._replaced(self.intern(new))

    def remove(self, label: str) -> None:
        self._check_writable()
        if self.has(label):
            self._removed(self.store.delete(ENTRY, [label]))
            self._replaced(self.intern([label]))
