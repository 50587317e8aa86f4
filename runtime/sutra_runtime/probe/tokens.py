"""A text's tokens, the words that they make, and the place that `at:` names."""

import re
from typing import NamedTuple

import numpy as np

from sutra_runtime.core.arrays import Indices
from sutra_runtime.faults import Fault, quote
from sutra_runtime.memory.mentions import words_in

At = str | int | None
"""A word of the text, or a token's index, or with neither the last token."""


class Tokens(NamedTuple):
    text: str
    ids: list[int]  # with any that the tokenizer adds
    places: Indices  # where the text's own are among those
    spans: Indices  # (own, 2): the characters of each

    def texts(self) -> list[str]:
        return [self.text[start:stop] for start, stop in self.spans.tolist()]

    def covering(self, start: int, stop: int) -> range:
        """The tokens that hold these characters."""
        first = int(self.spans[:, 1].searchsorted(start, "right"))
        return range(first, max(int(self.spans[:, 0].searchsorted(stop)), first))

    def words(self) -> list[tuple[str, range]]:
        found = ((word[0], self.covering(*word.span())) for word in words_in(self.text))
        return [(word, own) for word, own in found if own]

    def so_far(self) -> list[range]:
        """For each token, those of its word up to it."""
        firsts = np.arange(len(self.places))
        for _, own in self.words():
            firsts[own.start : own.stop] = own.start
        return [range(first, last + 1) for last, first in enumerate(firsts.tolist())]

    def at(self, at: At) -> range:
        """A word that is there twice is taken where it comes last."""
        if not isinstance(at, str):
            if not -(count := len(self.places)) <= (index := -1 if at is None else at) < count:
                raise Fault("bad-index", f"{quote(self.text)} has {count} tokens, so none at {at}")
            return self.so_far()[index]
        pattern = re.escape(at.strip())
        edges = {
            edge for word in words_in(self.text) for edge in range(word.start() + 1, word.end())
        }
        for case in (re.NOFLAG, re.IGNORECASE) if pattern else ():
            spans = [found.span() for found in re.finditer(pattern, self.text, case)]
            if whole := [span for span in spans if edges.isdisjoint(span)]:
                return self.covering(*whole[-1])
        raise Fault("bad-value", f"{quote(at)} is not a word of {quote(self.text)}")


def plain_words(text: str) -> list[str]:
    return [word[0].lower() for word in words_in(text)]
