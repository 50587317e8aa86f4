"""Frames: the rows of one call that are at the same point, and the call's variables."""

from collections.abc import Callable, Collection, Sequence

import numpy as np

from sutra.evaluate.batch import Batch
from sutra.evaluate.columns import Column, Part, merge, take, varies
from sutra_runtime.core.arrays import Indices


class Frame:
    """`rows` are the rows' numbers in the batch, and `places` their places in the call, in order.

    All the frames of a call share its variables. Each variable keeps the places of the frame that
    set it, and is cut down to fewer rows only when it is read. So a split costs nothing for the
    variables that its sides do not use.
    """

    __slots__ = (
        "_cut",
        "batch",
        "count",
        "faults_seen",
        "landings",
        "owners",
        "places",
        "returned",
        "rows",
        "slots",
    )

    def __init__(
        self,
        batch: Batch,
        rows: Indices,
        places: Indices,
        slots: list[Column],
        returned: list[Part],
        owners: list[Indices] | None = None,
        landings: list[Landing] | None = None,
    ) -> None:
        self.batch = batch
        self.rows = rows
        self.count = len(rows)
        self.places = places
        self.slots = slots
        self.owners = [places] * len(slots) if owners is None else owners
        self.returned = returned
        # For each loop that has a jump, innermost last: its end, and the end of its round.
        self.landings = [] if landings is None else landings
        self.faults_seen = 0
        self._cut: dict[int, tuple[Column, Column]] = {}

    def read(self, slot: int) -> Column:
        column, owner = self.slots[slot], self.owners[slot]
        if owner is self.places or not varies(column):
            return column
        if (known := self._cut.get(slot)) is None or known[0] is not column:
            # A variable that is out of scope may lack these rows, and then its value is never used.
            positions = owner.searchsorted(self.places).clip(max=len(owner) - 1)
            known = self._cut[slot] = column, take(column, positions)
        return known[1]

    def narrow(self, positions: Indices) -> Frame:
        return self._with(self.rows[positions], self.places[positions])

    def _with(self, rows: Indices, places: Indices) -> Frame:
        return Frame(
            self.batch, rows, places, self.slots, self.returned, self.owners, self.landings
        )

    def survivors(self) -> Frame | None:
        living = self.batch.living(self.rows)
        if not len(living):
            return None
        frame = self if len(living) == self.count else self.narrow(living)
        frame.faults_seen = len(self.batch.faults)
        return frame


class Split:
    """A frame whose rows part ways and join again. `written` is the slots that they may set."""

    def __init__(self, frame: Frame, written: Collection[int]) -> None:
        self._frame = frame
        self._before = [(slot, frame.slots[slot], frame.owners[slot]) for slot in written]
        self._sides: list[tuple[Frame, Sequence[Column]]] = []

    def arrive(self, side: Frame | None) -> None:
        """These rows have come to where the sides join."""
        if side:
            self._sides.append((side, [side.read(slot) for slot, _, _ in self._before]))

    def rewind(self) -> None:
        """Put the variables back as they were, for the next side."""
        for slot, column, owner in self._before:
            self._frame.slots[slot], self._frame.owners[slot] = column, owner

    def join(self, whole: bool = False) -> Frame | None:
        """The rows that arrived; or if `whole`, all, with borrowed values for the others."""
        frame, sides = self._frame, self._sides
        if not sides:
            return None
        if not whole and sum(side.count for side, _ in sides) < frame.count:
            kept = np.sort(frame.places.searchsorted(np.concatenate([s.places for s, _ in sides])))
            frame = frame.narrow(kept)
        positions = [frame.places.searchsorted(side.places) for side, _ in sides]
        for i, (slot, _, _) in enumerate(self._before):
            parts = [(at, columns[i]) for at, (_, columns) in zip(positions, sides, strict=True)]
            parts = [part for part in parts if part[1] is not None]
            frame.slots[slot] = merge(parts, frame.count) if parts else None
            frame.owners[slot] = frame.places
        return frame


class Landing:
    """A place that a frame's rows come to by several ways, at their own times."""

    def __init__(self, frame: Frame, written: Callable[[], Collection[int]]) -> None:
        self._frame, self._written = frame, written
        self._whole: Frame | None = None
        self._split: Split | None = None

    def arrive(self, side: Frame | None) -> None:
        if side and side.count == self._frame.count:
            self._whole = side
        elif side:
            self._split = self._split or Split(self._frame, self._written())
            self._split.arrive(side)

    def join(self) -> Frame | None:
        return self._split.join() if self._split else self._whole
