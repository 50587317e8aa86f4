"""Finding the labels that a text names."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from sutra_runtime.algebra.terms import unaccented

_ASCII_TOKEN = re.compile(r"\w+|[^\w\s]")
# Scripts that put no spaces between words, so that a name may start at any letter.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_KATAKANA = r"\p{Katakana}\u30fc"
_TOKEN = rf"(?V1)[{_UNSPACED}]\p{{M}}*|[{_KATAKANA}]+|[\w--[{_UNSPACED}{_KATAKANA}]]+|[^\w\s]"

_WORD = rf"(?V1)[{_UNSPACED}]\p{{M}}*|[{_KATAKANA}]+|[\w--[_{_UNSPACED}{_KATAKANA}]]+"
_ASCII_WORD = re.compile("[A-Za-z0-9]+")
# A name with a slip must have this many letters, or one fewer if it is written with a capital.
_SHORTEST_SLIPPED = 5
_COST_OF_A_SLIP = 2.5  # letters


def _tokens(text: str) -> list[str]:
    if text.isascii():
        return _ASCII_TOKEN.findall(text)
    import regex  # its words hold combining marks, such as Devanagari's vowels

    return list(regex.findall(_TOKEN, text))


def _folded(tokens: list[str]) -> tuple[str, ...]:
    """Without case. Turkish has an i with a dot and one without, and both match either I."""
    return tuple(
        token.casefold().replace("i\u0307", "i").replace("\u0131", "i") for token in tokens
    )


class Mentions:
    """Matches whole words and marks, whatever their case and the spaces between them."""

    def __init__(self, labels: Mapping[int, str]) -> None:
        self._labels = labels
        self._ids: dict[tuple[str, ...], list[int]] = defaultdict(list)
        self._lengths: dict[str, set[int]] = defaultdict(set)
        for id, label in labels.items():
            if tokens := _folded(_tokens(label)):
                self._ids[tokens].append(id)
                self._lengths[tokens[0]].add(len(tokens))

    def __call__(self, text: str) -> list[int]:
        """Ids, in the text's order. A name inside a longer one does not count.

        Of labels that differ only in case, the one written just so wins, if there is one.
        """
        written = _tokens(text)
        tokens = _folded(written)
        found, reached = [], 0
        for start, token in enumerate(tokens):
            ends = (min(start + length, len(tokens)) for length in self._lengths.get(token, ()))
            end = max((end for end in ends if tokens[start:end] in self._ids), default=0)
            if end > reached:
                reached, ids = end, self._ids[tokens[start:end]]
                exact = [i for i in ids if _tokens(self._labels[i]) == written[start:end]]
                found += exact or ids
        return list(dict.fromkeys(found))


def words_in(text: str) -> list[re.Match[str]]:
    if text.isascii():
        return list(_ASCII_WORD.finditer(text))
    import regex

    return list(regex.finditer(_WORD, text))


def plain_word(word: str) -> str:
    return word.lower() if word.isascii() else unaccented(_folded([word])[0])


class Span(NamedTuple):
    """A part of a text, and the entries that it may name. The higher its merit, the surer."""

    merit: float
    start: int
    stop: int
    ids: list[int]


class Spellings:
    """Matches runs of words, whatever their case, accents and the marks between them.

    It forgives one slip: a letter that is dropped, added, changed, or swapped with the next.
    """

    def __init__(self, labels: Mapping[int, str]) -> None:
        from rapidfuzz.distance import OSA

        self._labels, self._distance = labels, OSA.distance
        self._ids: dict[str, list[int]] = defaultdict(list)
        for id, label in labels.items():
            if key := " ".join([plain_word(word[0]) for word in words_in(label)]):
                self._ids[key].append(id)
        self._longest = max(map(len, self._ids), default=0)
        # A slip leaves a name's start or its end as it was.
        self._by_end: dict[tuple[int, str, str], list[str]] = defaultdict(list)
        for key in self._ids:
            for end in _ends(key, len(key)):
                self._by_end[end].append(key)

    def __call__(self, text: str) -> list[Span]:
        """The spans of most merit that do not overlap, best first."""
        kept: list[Span] = []
        taken = bytearray(len(text))
        for span in sorted(self._spans(text), key=lambda span: -span.merit):
            if 1 not in taken[span.start : span.stop]:
                taken[span.start : span.stop] = b"\1" * (span.stop - span.start)
                kept.append(span)
        return kept

    def whole(self, text: str) -> list[int]:
        """The entries that all of this text may name."""
        key = " ".join([plain_word(word[0]) for word in words_in(text)])
        return self._likest(self._ids.get(key) or self._slipped(key, 3), text)

    def _spans(self, text: str) -> Iterator[Span]:
        words = words_in(text)
        plain = [plain_word(word[0]) for word in words]
        for first, opening in enumerate(words):
            key, start = "", opening.start()
            for last in range(first, len(words)):
                key = f"{key} {plain[last]}" if key else plain[last]
                if len(key) > self._longest + 1:
                    break
                ids, merit = self._ids.get(key), float(len(key))
                if not ids:
                    ids = self._slipped(key, _SHORTEST_SLIPPED - text[start].isupper())
                    merit -= _COST_OF_A_SLIP
                if ids:
                    yield self._span(text, merit, start, words[last].end(), ids)

    def _span(self, text: str, merit: float, start: int, stop: int, ids: list[int]) -> Span:
        """It takes in the marks that a name starts or ends with, as `Mamma Mia!` does."""
        around = [
            (at, at + len(label), id)
            for id in ids
            if (
                at := text.find(
                    label := self._labels[id], max(stop - len(label), 0), start + len(label)
                )
            )
            >= 0
        ]
        if around:
            start, stop, id = max(around, key=lambda found: found[1] - found[0])
            return Span(merit + 0.25, start, stop, [id])
        return Span(merit, start, stop, self._likest(ids, text[start:stop]))

    def _slipped(self, key: str, shortest: int) -> list[int]:
        """A slip in a number gives another number."""
        lengths = range(max(len(key) - 1, shortest), len(key) + 2)
        near = {
            other: None
            for length in lengths
            for end in _ends(key, length)
            for other in self._by_end.get(end, ())
            if self._distance(key, other, score_cutoff=1) <= 1 and _digits(key) == _digits(other)
        }
        return [id for other in near for id in self._ids[other]]

    def _likest(self, ids: list[int], written: str) -> list[int]:
        if len(ids) < 2:
            return ids
        distances = [
            self._distance(self._labels[id].replace("_", " "), written.replace("_", " "))
            for id in ids
        ]
        return [id for id, own in zip(ids, distances, strict=True) if own == min(distances)]


def _ends(key: str, length: int) -> tuple[tuple[int, str, str], ...]:
    size = max((length - 1) // 2, 1)
    return (length, key[:size], ""), (length, "", key[-size:])


def _digits(text: str) -> list[str]:
    return list(filter(str.isdigit, text))
