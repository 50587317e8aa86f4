"""A program's stores, and the transactions that span them."""

from collections.abc import Iterator
from contextlib import contextmanager

from sutra_runtime.concurrency import Lock
from sutra_runtime.faults import Fault, SetupFault
from sutra_runtime.stores.link import Link, no_store
from sutra_runtime.stores.place import Place
from sutra_runtime.stores.postgres import PostgresLink, refuse_aliases
from sutra_runtime.stores.sqlite import SqliteLink
from sutra_runtime.stores.store import Meta, Store
from sutra_runtime.substrate.space import Space


class Session:
    """Nothing is opened until a transaction needs it. Threads take turns."""

    def __init__(self) -> None:
        self.stores: list[Store] = []
        self.writes = 0  # the transactions that changed something
        self._links: dict[object, Link] = {}
        self._lock = Lock()

    def store(self, place: Place, writable: bool) -> Store:
        for store in self.stores:
            if place.is_lasting and store.place[1:] == place[1:]:
                store.link.places[store.place] |= writable
                return store
        key = place.url or bool(place.path) or object()
        if key not in self._links:
            self._links[key] = PostgresLink(place.url) if place.url else SqliteLink()
        self._links[key].places[place] = writable
        self.stores.append(Store(self._links[key], place))
        return self.stores[-1]

    @contextmanager
    def provisionally(self, keep: bool = True) -> Iterator[None]:
        """Stores that are declared inside are dropped again if it fails, or unless `keep`."""
        count, is_kept = len(self.stores), False
        try:
            yield
            is_kept = keep
        finally:
            while len(self.stores) > count and not is_kept:
                store = self.stores.pop()
                del store.link.places[store.place]
            self._links = {key: link for key, link in self._links.items() if link.places}

    @contextmanager
    def _spanning(self, write: bool) -> Iterator[None]:
        # A server is likelier to refuse a commit than a file is, so it is asked first.
        links = sorted(
            self._links.values(), key=lambda link: (not link.searches, min(map(str, link.places)))
        )
        with self._lock:
            try:
                refuse_aliases([link for link in links if isinstance(link, PostgresLink)])
                for link in links:
                    link.begin(write and any(link.places.values()))
                yield
                for store in self.stores:
                    store.seal()
                for link in links:
                    link.run("COMMIT")
                self.writes += any(store.is_dirty for store in self.stores)
            except BaseException:
                for link in links:
                    link.rollback()
                for store in self.stores:
                    store.forget()
                raise
            finally:
                for store in self.stores:
                    store.is_dirty = False

    def describe(self) -> list[Meta | None]:
        with self._spanning(write=False):
            return [store.meta() for store in self.stores]

    def open(self, space: Space, binding: str) -> None:
        """Check that each store is in this space, and make those that are not there yet."""

        def insist(store: Store, meta: Meta | None) -> None:
            if meta is None and not store.link.places[store.place]:
                raise no_store(store.place)
            if meta:
                space.insist(meta.space, f"the store {store.place}")
            if meta and meta.binding != binding:
                title = (
                    f"the store {store.place} binds by {meta.binding}, but this run by {binding}"
                )
                raise SetupFault("mixed-spaces", title, f"run with `--binding {meta.binding}`")

        for store, meta in zip(self.stores, metas := self.describe(), strict=True):
            insist(store, meta)
        if None in metas:
            with self._spanning(write=True):
                for store in self.stores:
                    if store.meta() is None:
                        store.make(space, binding)
                    insist(store, store.meta())

    @contextmanager
    def transaction(self, write: bool) -> Iterator[None]:
        """Reads see one state and their own writes, which are kept only if this ends well."""
        with self._spanning(write):
            for store in self.stores:
                store.catch_up()
            yield

    def mark(self) -> None:
        """Inside a transaction, start a part that can be undone alone."""
        for link in self._links.values():
            link.run("SAVEPOINT part")

    def settle(self, keep: bool) -> None:
        for link in self._links.values():
            if not keep:
                link.run("ROLLBACK TO part")
            link.run("RELEASE part")
        for store in self.stores:
            if store.is_dirty and not keep:
                store.forget()


def read_only(name: str) -> Fault:
    help = f'declare it with `at`, as in `graph {name} at "{name.lower()}.db";`'
    return Fault("read-only", f"{name} cannot be changed", help if name.isidentifier() else None)
