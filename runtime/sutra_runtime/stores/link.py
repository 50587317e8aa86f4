"""A connection to a database, and the little in which the two kinds differ."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any

from sutra_runtime.arrays import Floats
from sutra_runtime.faults import SetupFault
from sutra_runtime.stores.place import Place

Rows = list[tuple[Any, ...]]


class Link(ABC):
    """Statements mark their parameters with `?`. A user's text is only ever a parameter."""

    among: str  # the test, after a column, that it is in a list given by `listed`
    searches = False  # whether it keeps every vector, and an index of them

    def __init__(self) -> None:
        self.places: dict[Place, bool] = {}  # and whether each may be written to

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
    def prefix(self, place: Place) -> str:
        """What goes before the names of that place's tables."""

    @abstractmethod
    def is_made(self, place: Place) -> bool:
        """Whether there is a store, or else nothing. It raises if there is something else."""

    @abstractmethod
    def make(self, place: Place, width: int) -> None:
        """Create the tables `node`, `entry` and `edge`, and an empty `meta`."""

    @abstractmethod
    def listed(self, items: Sequence[str] | Sequence[int]) -> Any: ...

    @abstractmethod
    def packed(self, vector: Floats) -> Any: ...

    @abstractmethod
    def unpacked(self, value: Any) -> Floats: ...


def not_a_store(place: Place) -> SetupFault:
    return SetupFault("no-store", f"{place} is not a Sutra store, so it was left as it is")


def no_store(place: Place) -> SetupFault:
    help = "make one with `sutra store import`, or declare it with `at`"
    return SetupFault("no-store", f"there is no store at {place}", help)
