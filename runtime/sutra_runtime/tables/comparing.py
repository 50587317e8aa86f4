"""Picking pairs of rows of two tables that may be one thing, and measuring how alike they are."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from sutra_runtime.algebra import terms
from sutra_runtime.algebra.terms import TfIdf
from sutra_runtime.core.arrays import Doubles, Floats, Indices, blocks, distinct, dots, unit
from sutra_runtime.core.progress import progress
from sutra_runtime.core.quantities import Quantities
from sutra_runtime.faults import Fault
from sutra_runtime.search.collection import Collection
from sutra_runtime.search.planner import search
from sutra_runtime.search.query import Query
from sutra_runtime.search.sparse import shortlists
from sutra_runtime.search.topk import Hits
from sutra_runtime.substrate.space import Space

Cells = Mapping[str, Sequence[str]]
"""A table's columns, by name."""

WHOLE_ROW = "the whole row"
_BY_SPELLING, _BY_MEANING = 8, 3  # candidates for each row
_PAIRS_A_BLOCK = 4096


class Pairs(NamedTuple):
    """Positions among the rows to be linked, in order, and among the table's rows."""

    left: Indices
    right: Indices


class Measure(NamedTuple):
    field: str
    kind: str
    values: Floats  # for each pair, from 0 to 1, or NaN where there is nothing to compare


class _Column:
    """Both tables' cells, the left one's first."""

    def __init__(self, name: str, left: Sequence[str], right: Sequence[str]) -> None:
        self.name, self.cells = name, [*left, *right]
        self.folded = list(map(terms.folded, self.cells))
        self.numbers: Doubles | None = None
        try:
            sides = Quantities(name, left), Quantities(name, right)
        except Fault:  # then they are compared as they are written
            return
        if sides[0].is_date == sides[1].is_date:
            self.numbers = np.concatenate([side.values for side in sides])

    def counts_rows(self, split: int) -> bool:
        """Whether it is just each table's own numbering, which says nothing of the other's."""
        if self.numbers is None or not np.isfinite(self.numbers).all():
            return False
        sides = np.split(self.numbers, [split])
        return any(len(np.unique(own)) == len(own) > np.ptp(own) / 4 for own in sides)

    def meanings(self, space: Space) -> tuple[Floats, Indices]:
        """A unit vector for each different text, with zeros for a blank, and each cell's place."""
        places = {text: i for i, text in enumerate(dict.fromkeys(["", *self.cells]))}
        vectors = np.zeros((len(places), space.width), np.float32)
        texts = list(places)[1:]
        for block in blocks(len(texts), 1 << 15):
            vectors[1:][block] = unit(space.embed(texts[block]))
        return vectors, np.array([places[cell] for cell in self.cells])


def _by_blocks(measure: Callable[[Indices, Indices], Any], one: Indices, other: Indices) -> Floats:
    values = np.empty(len(one), np.float32)
    for block in blocks(len(one), _PAIRS_A_BLOCK):
        values[block] = measure(one[block], other[block])
    return values


def _overlaps(matrix: Any, one: Indices, other: Indices) -> Floats:
    cosines = _by_blocks(lambda a, b: matrix[a].multiply(matrix[b]).sum(axis=1), one, other)
    has_terms = np.diff(matrix.indptr) > 0
    return np.where(has_terms[one] & has_terms[other], cosines, np.float32("nan"))


def _listed(hits: Hits) -> tuple[Indices, Indices]:
    queries, columns = (hits.scores > -np.inf).nonzero()
    return queries, hits.entries[queries, columns]


class Comparison:
    """Of the columns that two tables share. With no `space`, only by spelling and by number."""

    def __init__(self, left: Cells, right: Cells, space: Space | None) -> None:
        self._columns = [_Column(name, left[name], right[name]) for name in left]
        self._split = len(next(iter(left.values())))
        telling = [c for c in self._columns if not c.counts_rows(self._split)] or self._columns
        self._rows = [" ".join(cells) for cells in zip(*(c.folded for c in telling), strict=True)]
        self._spelling = TfIdf(self._rows, terms.trigrams).matrix
        self._words = TfIdf(self._rows, terms.words).matrix
        texts = [column for column in self._columns if column.numbers is None]
        self._meanings = {column.name: column.meanings(space) for column in texts if space}

    def candidates(self) -> Pairs:
        from scipy import sparse

        split, both = self._split, sparse.hstack([self._spelling, self._words], format="csr")
        total = len(self._rows) + split * bool(self._meanings)
        with progress("finding rows to compare", total, "row") as advance:
            found = [
                _listed(shortlists(both[:split], both[split:], _BY_SPELLING, advance)),
                _listed(shortlists(both[split:], both[:split], _BY_SPELLING, advance))[::-1],
                *self._by_meaning(advance),
            ]
        keys = distinct(np.concatenate([left << 32 | right for left, right in found]))
        return Pairs(keys >> 32, keys & 0xFFFFFFFF)

    def _by_meaning(self, advance: Callable[[int], object]) -> Iterator[tuple[Indices, Indices]]:
        if not self._meanings:
            return
        rows = unit(sum(vectors[places] for vectors, places in self._meanings.values()))  # type: ignore[arg-type]
        within = Collection.of(rows[self._split :])
        for block in blocks(self._split, _PAIRS_A_BLOCK):
            asking = block.start + np.flatnonzero(rows[block].any(axis=1))
            if len(asking):
                left, right = _listed(
                    search(within, Query(rows[asking], min(_BY_MEANING, within.count)))
                )
                yield asking[left], right
            advance(block.stop - block.start)

    def measures(self, pairs: Pairs) -> list[Measure]:
        """The first is the whole rows' spelling."""
        one, other = pairs.left, pairs.right + self._split
        with progress("comparing rows", 1 + len(self._columns), "field") as advance:
            matrices = self._spelling, self._words, TfIdf(self._rows, terms.codes).matrix
            found = [
                Measure(WHOLE_ROW, kind, _overlaps(matrix, one, other))
                for kind, matrix in zip(("spelling", "words", "codes"), matrices, strict=True)
            ]
            for column in self._columns:
                advance(1)
                found += [Measure(column.name, *own) for own in self._of(column, one, other)]
            advance(1)
        return found

    def _of(self, column: _Column, one: Indices, other: Indices) -> Iterator[tuple[str, Floats]]:
        if (numbers := column.numbers) is not None:
            apart = np.abs(numbers[one] - numbers[other]).astype(np.float32)
            usual = np.median(apart[apart > 0]) if (apart > 0).any() else 1
            yield "equality", 1 - np.sign(apart)
            if not column.counts_rows(self._split):
                yield "closeness", np.reciprocal(1 + apart / usual, dtype=np.float32)
            return
        yield "spelling", _overlaps(TfIdf(column.folded, terms.trigrams).matrix, one, other)
        if column.name in self._meanings:
            vectors, places = self._meanings[column.name]
            cosines = _by_blocks(
                lambda a, b: dots(vectors[a], vectors[b]), places[one], places[other]
            )
            yield "meaning", np.where(places[one] * places[other], cosines, np.float32("nan"))
