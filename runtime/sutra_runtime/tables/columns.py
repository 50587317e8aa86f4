"""A table's column, and what is worked out from it when a search first needs it."""

import warnings
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from sutra_runtime.algebra import terms
from sutra_runtime.core.arrays import Doubles, Flags, Floats, Indices
from sutra_runtime.core.concurrency import cached_property
from sutra_runtime.core.quantities import Quantities
from sutra_runtime.decoding.layout import ABSENT
from sutra_runtime.faults import SutraWarning, quote
from sutra_runtime.memory.codebook import Codebook
from sutra_runtime.records.records import entry_ids
from sutra_runtime.substrate.space import Space


class Column:
    def __init__(self, name: str, cells: Sequence[str], space: Space) -> None:
        self.name, self.cells = name, cells
        self.book = Codebook(name, filter(None, cells), space)
        self.ids: Indices = entry_ids(self.book, cells)
        self.is_blank: Flags = self.ids == ABSENT
        self.meanings, self.spellings = lru_cache(2)(self._meanings), lru_cache(2)(self._spellings)

    @cached_property
    def quantities(self) -> Quantities:
        read = Quantities(self.name, self.cells)
        if strays := read.strays:
            kind = "dates" if read.is_date else "numbers"
            message = f"{self.name} has cells that are not {kind}, which count as blank"
            warnings.warn(
                f"{message}: {len(strays):,}, such as {quote(strays[0])}",
                SutraWarning,
                stacklevel=1,
            )
        return read

    @cached_property
    def order(self) -> Indices:
        """The rows that have a number, from the least up."""
        values = self.quantities.values
        return values.argsort(stable=True)[: np.count_nonzero(~np.isnan(values))]

    @cached_property
    def ordered(self) -> Doubles:
        return self.quantities.values[self.order]

    @cached_property
    def trigrams(self) -> terms.TfIdf:
        return terms.TfIdf(list(map(terms.folded, self.cells)), terms.trigrams)

    # These have a row for each cell, in the order of another column's numbers, so that the rows
    # of a range lie together.

    def _meanings(self, by: Column | None) -> Floats:
        ids = self.ids[by.order] if by else self.ids
        rows = self.book.entries.collection.units.take(ids, axis=0)
        rows[ids == ABSENT] = 0
        return rows

    def _spellings(self, by: Column | None) -> Any:
        return self.trigrams.matrix[by.order] if by else self.trigrams.matrix
