"""A program's stores, and the transactions that span them."""

from collections.abc import Iterator
from contextlib import contextmanager

from sutra_runtime.core.concurrency import Lock
from sutra_runtime.faults import SetupFault
from sutra_runtime.stores.connection import Connection, no_store
from sutra_runtime.stores.location import Location
from sutra_runtime.stores.postgres import PostgresConnection, refuse_aliases
from sutra_runtime.stores.sqlite import SqliteConnection
from sutra_runtime.stores.store import Meta, Store
from sutra_runtime.substrate.space import Space


class Session:
    """Nothing is opened until a transaction needs it. Threads take turns."""

    def __init__(self) -> None:
        self.stores: list[Store] = []
        self.writes = 0  # the transactions that changed something
        self._connections: dict[object, Connection] = {}
        self._lock = Lock()

    def store(self, location: Location, writable: bool) -> Store:
        for store in self.stores:
            if location.is_lasting and store.location[1:] == location[1:]:
                store.connection.locations[store.location] |= writable
                return store
        key = location.url or bool(location.path) or object()
        if key not in self._connections:
            self._connections[key] = (
                PostgresConnection(location.url) if location.url else SqliteConnection()
            )
        self._connections[key].locations[location] = writable
        self.stores.append(Store(self._connections[key], location))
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
                del store.connection.locations[store.location]
            self._connections = {
                key: connection
                for key, connection in self._connections.items()
                if connection.locations
            }

    @contextmanager
    def _spanning(self, write: bool) -> Iterator[None]:
        # A server is likelier to refuse a commit than a file is, so it is asked first.
        connections = sorted(
            self._connections.values(),
            key=lambda connection: (not connection.searches, min(map(str, connection.locations))),
        )
        with self._lock:
            try:
                refuse_aliases(
                    [
                        connection
                        for connection in connections
                        if isinstance(connection, PostgresConnection)
                    ]
                )
                for connection in connections:
                    connection.begin(write and any(connection.locations.values()))
                yield
                for store in self.stores:
                    store.seal()
                for connection in connections:
                    connection.run("COMMIT")
                self.writes += any(store.is_dirty for store in self.stores)
            except BaseException:
                for connection in connections:
                    connection.rollback()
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
            if meta is None and not store.connection.locations[store.location]:
                raise no_store(store.location)
            if meta:
                space.insist(meta.space, f"the store {store.location}")
            if meta and meta.binding != binding:
                title = (
                    f"the store {store.location} binds by {meta.binding}, but this run by {binding}"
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
        for connection in self._connections.values():
            connection.run("SAVEPOINT part")

    def settle(self, keep: bool) -> None:
        for connection in self._connections.values():
            if not keep:
                connection.run("ROLLBACK TO part")
            connection.run("RELEASE part")
        for store in self.stores:
            if store.is_dirty and not keep:
                store.forget()
