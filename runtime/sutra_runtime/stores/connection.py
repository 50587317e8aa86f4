"""A connection to a database, and the little in which the two kinds differ."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any

from sutra_runtime.core.arrays import Floats
from sutra_runtime.faults import SetupFault
from sutra_runtime.stores.location import Location

Rows = list[tuple[Any, ...]]


class Connection(ABC):
    """Statements mark their parameters with `?`. A user's text is only ever a parameter."""

    among: str  # the test, after a column, that it is in a list given by `listed`
    searches = False  # whether it keeps every vector, and an index of them

    def __init__(self) -> None:
        self.locations: dict[Location, bool] = {}  # and whether each may be written to

    @abstractmethod
    def run(self, statement: str, *parameters: Any) -> Rows: ...

    @abstractmethod
    def run_many(self, statement: str, rows: Iterable[Sequence[Any]]) -> None: ...

    @abstractmethod
    def begin(self, write: bool) -> None:
        """Start a transaction that sees one state. One that may write waits for any other."""

    @abstractmethod
    def rollback(self) -> None:
        """It never raises, and the next `begin` starts afresh."""

    @abstractmethod
    def prefix(self, location: Location) -> str:
        """What goes before the names of that location's tables."""

    @abstractmethod
    def is_made(self, location: Location) -> bool:
        """Whether there is a store, or else nothing. It raises if there is something else."""

    @abstractmethod
    def make(self, location: Location, width: int) -> None:
        """Create the tables `node`, `entry` and `edge`, and an empty `meta`."""

    @abstractmethod
    def listed(self, items: Sequence[str] | Sequence[int]) -> Any: ...

    @abstractmethod
    def packed(self, vector: Floats) -> Any: ...

    @abstractmethod
    def unpacked(self, value: Any) -> Floats: ...


def not_a_store(location: Location) -> SetupFault:
    return SetupFault("no-store", f"{location} is not a Sutra store, so it was left as it is")


def no_store(location: Location) -> SetupFault:
    help = "make one with `sutra store import`, or declare it with `at`"
    return SetupFault("no-store", f"there is no store at {location}", help)
