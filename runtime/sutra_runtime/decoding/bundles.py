"""Joint reading: `snap(unbind(role, v), where)`, judged once v's other roles are taken out."""

import weakref
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from threading import get_ident
from typing import Any

import numpy as np

from sutra_runtime.algebra.binding import Binding, key_for
from sutra_runtime.core.arrays import Flags, Floats, Indices, dots
from sutra_runtime.core.backend import on_host
from sutra_runtime.decoding.fields import Fields, Part
from sutra_runtime.decoding.fitted import NOTHING, Fit, fit
from sutra_runtime.decoding.guessing import guess
from sutra_runtime.decoding.layout import ABSENT
from sutra_runtime.decoding.roles import Role, RoleLayout, union
from sutra_runtime.memory.codebook import Entries
from sutra_runtime.memory.matches import Matches
from sutra_runtime.memory.snap import snap, under_a_key
from sutra_runtime.search.query import directions

# In fewer components, two different bundles may be the same vector.
LEAST_WIDTH = 64
MOST_ROLES = 512

_ROWS_TO_LEARN_FROM = 32
_KEPT = 8
_UNTRIED: Indices = np.empty(0, np.intp)


def _explains(units: Floats, totals: Floats) -> Flags:
    along = dots(units, totals)
    exact: Flags = along * np.abs(along) > np.float32(1 - NOTHING**2) * dots(totals, totals)
    return exact


def alone(binding: Binding, role: Floats, bundles: Any, where: Entries) -> Matches:
    return under_a_key(snap(binding.unbind(key_for(binding, role), on_host(bundles)), where))


class _Decoded:
    """What has been read of some bundles, kept for their other fields while the array lives."""

    def __init__(self, bundles: Any, forget: Any) -> None:
        self.bundles = weakref.ref(bundles, forget)
        self.units = directions(on_host(bundles), "the query")
        self.exact: list[Part] = []
        self.pending = _UNTRIED  # the rows that are in none of those
        self.fits: dict[RoleLayout, Part] = {}
        self.fields: dict[tuple[Entries, RoleLayout | None], Fields] = {}
        self.whole: Fields | None = None  # the latest of those, if it serves for every role


class Reader:
    """Reads bundles of a program's declared roles."""

    def __init__(self, roles: Sequence[Role]) -> None:
        self._roles = roles
        is_readable = len(roles) <= MOST_ROLES and all(r.vector.size >= LEAST_WIDTH for r in roles)
        self._numbers = {
            (role.binding, role.vector.tobytes()): i for i, role in enumerate(roles) if is_readable
        }
        self._layout = lru_cache(maxsize=16)(lambda pairs: RoleLayout(roles, dict(pairs)))
        self._union = lru_cache(maxsize=16)(union)
        self._recognised: dict[int, tuple[Any, Binding | None, int | None]] = {}  # by `id`
        self._decoded: dict[tuple[int, int], _Decoded] = {}
        # For each place that is searched: the roles met so far in bundles that held nothing else.
        self._met: dict[Entries, frozenset[int]] = {}
        self._likely: tuple[Entries | None, RoleLayout | None] = None, None

    def read(self, binding: Binding, role: Any, bundles: Any, where: Entries) -> Any:
        """Matches, stacked or as a list. A role that is not one of the program's is read alone."""
        if len(role) == 1:
            known, scheme, number = self._recognised.get(id(role), (None, None, None))
            if known is not role or scheme is not binding:
                number = self._numbers.get((binding, on_host(role).tobytes()))
                if len(self._recognised) > MOST_ROLES:
                    self._recognised.clear()
                self._recognised[id(role)] = role, binding, number
            if number is not None and where.is_plain:
                return self._field(number, bundles, where)
            return alone(binding, on_host(role), bundles, where)
        role = on_host(role)
        groups: dict[int | None, list[int]] = defaultdict(list)
        for row, vector in enumerate(role):
            groups[self._numbers.get((binding, vector.tobytes()))].append(row)
        if list(groups) == [None] or not where.is_plain:
            return alone(binding, role, bundles, where)
        matches: dict[int, Matches] = {}
        for number, rows in groups.items():
            own = bundles if len(bundles) == 1 else on_host(bundles)[rows]
            found = self.read(binding, role[rows if number is None else rows[:1]], own, where)
            if len(groups) == 1:
                return found
            matches |= zip(rows, found.split() * (len(rows) // len(found)), strict=True)
        return [matches[row] for row in range(len(role))]

    def _field(self, number: int, bundles: Any, where: Entries) -> Matches:
        key = id(bundles), get_ident()
        if (decoded := self._decoded.get(key)) is None or decoded.bundles() is not bundles:
            kept = self._decoded
            if len(kept) >= _KEPT:
                kept.clear()
            kept[key] = decoded = _Decoded(bundles, lambda _: kept.pop(key, None))
        if (fields := decoded.whole) and fields.where is where:
            return fields.field(number)
        if decoded.pending is _UNTRIED:
            self._guess(decoded, number, where)
        whole = self._whole(number, where) if len(decoded.pending) else None
        if (fields := decoded.fields.get((where, whole))) is None:
            if whole and whole not in decoded.fits:
                self._fit(decoded, whole, where)
            rest = [decoded.fits[whole]] if whole and len(decoded.pending) else []
            fields = Fields(self._roles, decoded.units, where, decoded.exact + rest)
            decoded.fields[where, whole] = fields
        decoded.whole = None if whole else fields
        return fields.field(number)

    def _guess(self, decoded: _Decoded, number: int, where: Entries) -> None:
        """Try the roles that are likely to be there, which may be few of those declared."""
        units = decoded.units
        if (is_new := where not in self._met) and len(units) > 8 * _ROWS_TO_LEARN_FROM:
            self._field(number, units[:_ROWS_TO_LEARN_FROM], where)
        if (layout := self._likely_layout(where)) is None:
            decoded.pending = np.arange(len(units))
            return
        ids, exact = guess(layout, units, _explains)
        decoded.pending = pending = (~exact).nonzero()[0]
        if is_new:
            self._learn(where, layout, ids[exact])
        if not len(pending):
            decoded.exact.append(Part(slice(None), layout, ids))
        elif len(pending) < len(units):
            decoded.exact.append(Part(exact.nonzero()[0], layout, ids[exact]))

    def _fit(self, decoded: _Decoded, layout: RoleLayout, where: Entries) -> None:
        def settle(ids: Indices, exact: Flags) -> None:
            if exact.any():
                self._learn(where, layout, ids[exact])
                decoded.exact.append(Part(decoded.pending[exact], layout, ids[exact]))
                decoded.pending, decoded.fits = decoded.pending[~exact], {}

        if layout is not self._likely_layout(where):
            settle(*guess(layout, decoded.units[decoded.pending], _explains))
        if len(rows := decoded.pending):
            fitted = fit(layout, decoded.units[rows])
            settle(fitted.ids, fitted.exact)
            rest = Fit(*(column[~fitted.exact] for column in fitted))  # type: ignore[arg-type]
            decoded.fits[layout] = Part(rows[~fitted.exact], layout, rest.ids, rest)

    def _places(self, number: int, where: Entries) -> tuple[Entries, ...]:
        places = (place() if place else where for place in self._roles[number].places)
        return tuple(dict.fromkeys(place for place in places if place.is_plain))

    def _whole(self, asked: int, where: Entries) -> RoleLayout:
        """Every role that has a place. What a read means is defined by this layout alone."""
        places = {number: self._places(number, where) for number in range(len(self._roles))}
        places[asked] = tuple(dict.fromkeys((*places[asked], where)))
        return self._layout(tuple((n, self._union(some)) for n, some in places.items() if some))

    def _likely_layout(self, where: Entries) -> RoleLayout | None:
        """A part of the whole that needs no vectors which the run has not used."""
        if (last := self._likely)[0] is where:
            return last[1]
        met, places = self._met.get(where), {}
        for number in sorted(met or range(len(self._roles))):
            if where in (own := self._places(number, where)):
                places[number] = where
            elif met and own:
                places[number] = self._union(own)
        layout = self._layout(tuple(places.items())) if places else None
        if not any(place.book.changes and place is not where for place in places.values()):
            self._likely = where, layout
        return layout

    def _learn(self, where: Entries, layout: RoleLayout, ids: Indices) -> None:
        there = frozenset(layout.numbers[(ids != ABSENT).any(axis=0)].tolist())
        if not there <= (met := self._met.get(where, frozenset())):
            self._met = dict([*self._met.items(), (where, met | there)][-_KEPT:])
            self._likely = None, None
