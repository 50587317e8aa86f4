"""Numbers and dates, as people write them.

A cell such as `1,299` or `03/04/2020` has two readings. It gets the one that the rest of its column
shows, and is an error if nothing does.
"""

import datetime
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from sutra_runtime.core.arrays import Doubles
from sutra_runtime.faults import Fault, listing, quote

DATE = "date"
POINT, COMMA = "a decimal point", "a decimal comma"
DAY_FIRST, MONTH_FIRST = "the day first", "the month first"

_MONEY = r"(?:[A-Z]{0,2}[$£¥¢₹₩₽₺₪€]|[A-Z]{3}\b|kr\b\.?|zł)"
_NUMBER = re.compile(
    rf"(\(?[-+]?) ?({_MONEY})? ?([-+]?)((?:\d[\d.,' ]*)?\d|[.,]\d+)([eE][-+]?\d+)?\.? ?"
    r"([^\d\s()]{1,12})?(\)?)"
)
_DIGITS = {
    POINT: re.compile(r"(\d*|[1-9]\d{0,2}(?:[,' ]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.(\d+))?"),
    COMMA: re.compile(r"(\d*|[1-9]\d{0,2}(?:[.' ]\d{3})+)(?:,(\d+))?"),
}
_PLAIN = re.compile(r"-?\d{1,15}(?:\.\d\d?)?")
_SLASHED = re.compile(r"(\d{4}|\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d?)")
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
_WORDED = re.compile(
    rf"(?:(\d\d?)\w*[ .-]+)?({_MONTHS.replace(' ', '|')})[a-z]*[ .,-]+(?:(\d\d?)\w*[ ,]+)?(\d{{4}})"
)
_TYPESET = str.maketrans({"\u2212": "-", "\u2019": "'", "\u00a0": " ", "\u202f": " "})


class Readings(NamedTuple):
    """What one text may be. A date is a count of days."""

    unit: str  # `DATE`, a currency or another unit, or nothing
    values: dict[str, float]  # by the convention that gives each, or under "" if all agree


def _dates(text: str) -> Iterator[tuple[str, Sequence[str | int]]]:
    """Each convention's year, month and day."""
    if (found := _SLASHED.fullmatch(text)) and len(found[1]) + len(found[4]) in (5, 6):
        first, _, middle, last = found.groups()
        if len(first) == 4:
            yield "", (first, middle, last)
        else:
            yield from ((DAY_FIRST, (last, middle, first)), (MONTH_FIRST, (last, first, middle)))
    elif (found := _WORDED.fullmatch(text.lower())) and bool(found[1]) != bool(found[3]):
        yield "", (found[4], _MONTHS.split().index(found[2]) + 1, found[1] or found[3])


def _date(text: str) -> dict[str, float]:
    values: dict[str, float] = {}
    for convention, parts in _dates(text):
        with suppress(ValueError):
            values[convention] = datetime.date(*map(int, parts)).toordinal()
    if re.match(r"\d{4}-\d\d-\d\d[T ]\d", text):
        with suppress(ValueError):
            since = (
                datetime.datetime.fromisoformat(text).replace(tzinfo=None) - datetime.datetime.min
            )
            values[""] = 1 + since / datetime.timedelta(days=1)
    return values


def readings(text: str) -> Readings | None:
    if _PLAIN.fullmatch(text):
        return Readings("", {POINT if "." in text else "": float(text)})
    text, unit = text.translate(_TYPESET).strip(), DATE
    if not (values := _date(text) if len(text) < 40 else {}):
        if len(text) > 60 or not (found := _NUMBER.fullmatch(text)):
            return None
        opening, before, sign, digits, exponent, after, closing = found.groups("")
        if opening.startswith("(") != bool(closing) or (
            before and after and not re.fullmatch(_MONEY, after)
        ):
            return None
        unit, minus = before or after, "-" * bool(closing or "-" in opening + sign)
        for convention, pattern in _DIGITS.items():
            if parts := pattern.fullmatch(digits):
                whole = re.sub(r"\D", "", parts[1])
                values[convention] = float(f"{minus}0{whole}.{parts[2] or 0}{exponent}")
    if len(values) == 2 and len(set(values.values())) == 1:
        values = {"": values.popitem()[1]}
    return Readings(unit, values) if values and all(map(math.isfinite, values.values())) else None


class Quantities:
    """A column's values, with NaN for a cell that is blank or is no number."""

    def __init__(self, name: str, cells: Sequence[str]) -> None:
        self._name = name
        read = {cell: readings(cell) for cell in dict.fromkeys(cells) if cell}
        kinds = [own.unit == DATE for own in read.values() if own]
        self.is_date = 2 * sum(kinds) > len(kinds)
        known = {c: own for c, own in read.items() if own and (own.unit == DATE) == self.is_date}
        self.strays = [cell for cell in cells if cell and cell not in known]
        if 2 * len(self.strays) > sum(map(bool, cells)):
            raise Fault(
                "bad-value",
                f"{name} holds texts such as {quote(self.strays[0])}, not numbers or dates",
            )
        self._units = {own.unit: cell for cell, own in known.items()}
        _insist_on_one_unit(name, self._units)
        self._conventions = {
            c for own in known.values() if len(own.values) == 1 for c in own.values
        }
        values = {cell: self._settled(cell, own) for cell, own in known.items()}
        self.values: Doubles = np.array([values.get(cell, np.nan) for cell in cells], np.float64)

    def _settled(self, text: str, own: Readings) -> float:
        ways = own.values.keys() if len(own.values) == 1 else own.values.keys() & self._conventions
        if len(ways) != 1:
            title = f"{quote(text)} in {self._name} may be read with {listing(own.values, 'or')}"
            help = "write dates as 2003-07-01" if self.is_date else "write a number as 1299 or 1.30"
            raise Fault("ambiguous", title, f"no other cell settles that: {help}")
        return own.values[next(iter(ways))]

    def value_of(self, given: str | float) -> float:
        """What a query's number or text comes to in this column."""
        own = readings(given) if isinstance(given, str) else Readings("", {"": given})
        if own is None or (own.unit == DATE) != self.is_date:
            kind = 'dates, such as "2003-07-01"' if self.is_date else "numbers"
            raise Fault(
                "bad-value", f"{self._name} holds {kind}, and {quote(str(given))} is not one"
            )
        if own.unit:
            _insist_on_one_unit(self._name, {**self._units, own.unit: str(given)})
        return self._settled(str(given), own)


def _insist_on_one_unit(name: str, examples: dict[str, str]) -> None:
    """A bare number may stand beside money, but `5` beside `1.2k` or `300 g` could be anything."""
    is_money = any(re.fullmatch(_MONEY, unit) for unit in examples)
    if len({unit.casefold() for unit in examples if unit or not is_money}) > 1:
        cells = listing(map(quote, list(examples.values())[:3]))
        raise Fault("ambiguous", f"{name} has several units, as in {cells}", "write them in one")
