"""Finding the labels that a text names."""

import re
from collections import defaultdict
from collections.abc import Mapping

_ASCII_TOKEN = re.compile(r"\w+|[^\w\s]")
# Scripts that put no spaces between words, so that a name may start at any letter.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_KATAKANA = r"\p{Katakana}\u30fc"
_TOKEN = rf"(?V1)[{_UNSPACED}]\p{{M}}*|[{_KATAKANA}]+|[\w--[{_UNSPACED}{_KATAKANA}]]+|[^\w\s]"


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
