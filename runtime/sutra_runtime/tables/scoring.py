"""Scoring a table's rows field by field, for a batch of queries. Crosstalk never decides.

Axes: q queries, n the rows in view, k the best of those.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from sutra_runtime.algebra import terms
from sutra_runtime.core.arrays import Doubles, Flags, Floats, Indices, blocks
from sutra_runtime.search.compiled import NONE, above, gathered_dots, leaders
from sutra_runtime.search.query import directions
from sutra_runtime.search.searcher import ROUNDING
from sutra_runtime.search.topk import Hits, top_k
from sutra_runtime.tables.columns import Column
from sutra_runtime.tables.conditions import Between, Condition, Like, Meaning, Near

Asked = Sequence[str] | Sequence[Condition] | Floats
"""Of one column: for each query, or one for all."""

EXACT, MEANING, SPELLING, NEAR = "exact", "meaning", "spelling", "near"
_SCORES_A_BLOCK, _QUERIES_A_BLOCK = 1 << 21, 64
_TIED = 1e-4  # fits this close count as equal, and a blank cell loses a tie by this


class Fits(NamedTuple):
    """How well rows fit one field in one way."""

    column: Column
    kind: str
    weights: Floats  # (q, 1), which is 0 where a query asks nothing
    values: Floats  # (q, n) or (q, k)
    is_blank: Flags  # (n,) or (q, k)
    exactly: Callable[[Indices], Floats] | None = None  # if `values` depend a little on the batch


class Best(NamedTuple):
    """Each query's best rows, with their mean fits."""

    hits: Hits
    fits: list[Fits]
    allowed: Indices  # how many rows were not ruled out


class View(NamedTuple):
    """A run of the rows, in the order of a column's numbers or else as they are."""

    by: Column | None
    run: slice

    def of(self, values: np.ndarray) -> np.ndarray:
        return values[self.by.order[self.run]] if self.by else values


def _conditions(asked: Asked) -> list[Any]:
    if isinstance(asked, np.ndarray):
        return [Meaning(row if row.any() else "") for row in asked[:, None]]
    return list(asked)


def _weights(asked: list[Any], kind: type) -> Floats:
    shares = [0 if c.is_blank else c.weight * isinstance(c, kind) for c in asked]
    return np.array(shares, np.float32)[:, None]


def _exact(column: Column, asked: list[str], view: View) -> Iterator[Fits]:
    ids = np.array([column.book.positions.get(text.strip(), -2) for text in asked])[:, None]
    weights = np.array([bool(text.strip()) for text in asked], np.float32)[:, None]
    values = (ids == view.of(column.ids)).astype(np.float32)
    yield Fits(column, EXACT, weights, values, view.of(column.is_blank))


def _near(column: Column, asked: list[Any], view: View) -> Iterator[Fits]:
    if (weights := _weights(asked, Near)).any():
        read, pairs = column.quantities, zip(asked, weights[:, 0], strict=True)
        aims, scales = np.array(
            [(read.value_of(c.value), c.scale) if w else (0, 1) for c, w in pairs]
        ).T
        with np.errstate(over="ignore"):
            apart = ((cells := view.of(read.values)) - aims[:, None]) / scales[:, None]
            values = np.nan_to_num(1 / (1 + apart**2)).astype(np.float32)
        yield Fits(column, NEAR, weights, values, np.isnan(cells))


def _texts(column: Column, asked: list[Any], view: View) -> Iterator[Fits]:
    """`like` is half meaning and half spelling, or all spelling if texts here have no meaning."""
    space, is_blank = column.book.space, view.of(column.is_blank)
    spelt = _weights(asked, Like) * np.float32(0.5 if space.has_meanings else 1)
    meant = (_weights(asked, Meaning) - spelt) * bool(column.book.labels)
    if len(asking := np.flatnonzero(meant)):
        given = [asked[i].query for i in asking]
        texts = [query for query in given if isinstance(query, str)]
        embedded = iter(space.embed(texts)[:, None] if texts else ())
        vectors = np.concatenate([next(embedded) if isinstance(q, str) else q for q in given])
        units = np.zeros((len(asked), space.width), np.float32)
        units[asking] = directions(vectors, f"the query of {column.name}")
        rows = column.meanings(view.by)[view.run]
        yield Fits(
            column,
            MEANING,
            meant,
            units @ rows.T,
            is_blank,
            lambda at: gathered_dots(units, rows, at),
        )
    if spelt.any():
        queries = column.trigrams.of(
            [terms.folded(c.query) if w else "" for c, w in zip(asked, spelt[:, 0], strict=True)]
        )
        values = column.spellings(view.by)[view.run] @ queries.T.toarray()
        yield Fits(column, SPELLING, spelt, np.ascontiguousarray(values.T), is_blank)


def _fill_blanks(fits: list[Fits], allowed: Flags | None) -> None:
    """A blank cell is no evidence: it ranks in its column as its row does by the others."""
    if not any(each.is_blank.any() for each in fits):
        return
    known = [each.values * ~each.is_blank for each in fits]
    patterns, members = np.unique([each.is_blank for each in fits], axis=1, return_inverse=True)
    for query in range(len(known[0])):
        among = slice(None) if allowed is None else allowed[query]
        ordered = [np.sort(values[query, among]) for values in known]
        for number, pattern in enumerate(patterns.T if len(ordered[0]) else ()):
            if pattern.any():
                rows = np.flatnonzero(members == number)
                weights = [
                    each.weights[query] * (not blank)
                    for each, blank in zip(fits, pattern, strict=True)
                ]
                others = sum(
                    weight * values[query] for weight, values in zip(weights, known, strict=True)
                )
                places = np.sort(others[among]).searchsorted(others[rows] - _TIED)  # type: ignore[index]
                for i in np.flatnonzero(pattern):
                    alike = ordered[i].take(places, mode="clip")
                    fits[i].values[query, rows] = alike - _TIED * (alike > _TIED)


class Scorer:
    """If it `is_strict`, a row is ruled out by an exact text that it contradicts."""

    def __init__(self, asked: Mapping[Column, Asked], rows: int, is_strict: bool) -> None:
        self.count, self._rows, self._is_strict = max(map(len, asked.values())), rows, is_strict
        self._asked = {c: _conditions(own) * (self.count // len(own)) for c, own in asked.items()}
        self._ranges = {
            column: np.array([_range(column, condition) for condition in own])
            for column, own in self._asked.items()
            if any(isinstance(c, Between) and not c.is_blank for c in own)
        }

    def best(self, k: int) -> Iterator[tuple[Indices, Best]]:
        """For some of the queries at a time. Those with like ranges go together."""
        by = next((c for c, ends in self._ranges.items() if not np.isnan(ends).any()), None)
        order = np.lexsort(self._ranges[by].T[::-1]) if by else np.arange(self.count)
        for block in blocks(self.count, min(_QUERIES_A_BLOCK, _SCORES_A_BLOCK // self._rows + 1)):
            view, queries = View(None, slice(self._rows)), order[block]
            if by:
                low, high = self._ranges[by][queries].T
                start, stop = (
                    by.ordered.searchsorted(low.min()),
                    by.ordered.searchsorted(high.max(), "right"),
                )
                view = View(by, slice(start, max(start, stop)))
            yield queries, self._best(queries, view, k)

    def _allowed(self, queries: Indices, view: View) -> Flags | None:
        allowed = None
        for column, ends in self._ranges.items():
            low, high, cells = (
                ends[queries, :1],
                ends[queries, 1:],
                view.of(column.quantities.values),
            )
            inside = ((low <= cells) & (cells <= high)) | np.isnan(low)
            allowed = inside if allowed is None else allowed & inside
        return allowed

    def _best(self, queries: Indices, view: View, k: int) -> Best:
        rows, count = view.of(np.arange(self._rows)), len(queries)
        if not len(rows) or not k:
            return Best(Hits.none(count), [], np.zeros(count, np.intp))
        fits, allowed = list[Fits](), self._allowed(queries, view)
        for column, everyones in self._asked.items():
            asked = [everyones[i] for i in queries.tolist()]
            for way in [_exact] if isinstance(asked[0], str) else [_near, _texts]:
                fits += way(column, asked, view)
        for each in fits if self._is_strict else ():
            if each.kind == EXACT:
                agrees = (each.values == 1) | each.is_blank | (each.weights == 0)
                allowed = agrees if allowed is None else allowed & agrees
        _fill_blanks(fits, allowed)
        whole = sum((each.weights for each in fits), np.zeros((count, 1), np.float32))
        shares = [each.weights / np.where(whole, whole, 1) for each in fits]
        at = self._contenders(fits, shares, allowed, (count, len(rows)), min(k, len(rows)))
        has_range = sum((~np.isnan(ends[queries, :1]) for ends in self._ranges.values()), whole)
        at[has_range[:, 0] == 0] = NONE  # it asks nothing at all
        fits = [_narrowed(each, at) for each in fits]
        scores = np.where(at == NONE, -np.inf, 1.0 * (whole == 0))
        for share, each in zip(shares, fits, strict=True):
            scores += share * each.values
        places = _by_row(scores, rows[at], k)
        fits = [_at(each, places.entries) for each in fits]
        hits = Hits(np.take_along_axis(rows[at], places.entries, 1), places.scores)
        return Best(
            hits,
            fits,
            np.full(count, len(rows)) if allowed is None else np.count_nonzero(allowed, axis=1),
        )

    def _contenders(
        self,
        fits: list[Fits],
        shares: Sequence[np.ndarray],
        allowed: Flags | None,
        shape: tuple[int, int],
        k: int,
    ) -> Indices:
        """The places in view of all the rows that may be among the best k, padded with `NONE`."""
        total = shares[0] * fits[0].values if fits else np.zeros(shape, np.float32)
        for share, each in zip(shares[1:], fits[1:], strict=True):
            total += share * each.values
        if allowed is not None:
            np.copyto(total, -np.inf, where=~allowed)
        bar = np.maximum(leaders(total, k)[1][:, -1:] - 2 * ROUNDING, np.float32(-9))
        return above(total, bar, shape[1], 0)[0]


def _by_row(scores: Doubles, rows: Indices, k: int) -> Hits:
    """The places of the best k. Of rows that tie, the one that is first in the table wins."""
    order = rows.argsort(axis=1)
    places, best = top_k(np.take_along_axis(scores, order, 1), k)
    return Hits(np.take_along_axis(order, places, 1), best)


def _at(fits: Fits, places: Indices) -> Fits:
    return fits._replace(
        values=np.take_along_axis(fits.values, places, 1),
        is_blank=np.take_along_axis(fits.is_blank, places, 1),
    )


def _narrowed(fits: Fits, at: Indices) -> Fits:
    values, is_blank = np.take_along_axis(fits.values, at, 1), fits.is_blank[at]
    if fits.exactly:
        values = np.where(is_blank | (at == NONE), values, fits.exactly(at))
    return fits._replace(values=values, is_blank=is_blank, exactly=None)


def _range(column: Column, asked: Any) -> tuple[float, float]:
    """NaN if there is none. A last date with no time counts to its end."""
    if not isinstance(asked, Between) or asked.is_blank:
        return np.nan, np.nan
    read, ends = column.quantities, ((asked.low, -np.inf), (asked.high, np.inf))
    low, high = (read.value_of(end) if str(end).strip() else far for end, far in ends)
    return low, high + (1 - 1e-9) * (read.is_date and ":" not in str(asked.high))
