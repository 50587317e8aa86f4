"""Finding the labels that a text names."""

import re
from collections import defaultdict
from collections.abc import Mapping

_TOKEN = re.compile(r"\w+|[^\w\s]")


class Mentions:
    """Matches whole words and marks, whatever their case and the spaces between them."""

    def __init__(self, labels: Mapping[int, str]) -> None:
        self._labels = labels
        self._ids: dict[tuple[str, ...], list[int]] = defaultdict(list)
        self._lengths: dict[str, set[int]] = defaultdict(set)
        for id, label in labels.items():
            if tokens := tuple(_TOKEN.findall(label.casefold())):
                self._ids[tokens].append(id)
                self._lengths[tokens[0]].add(len(tokens))

    def __call__(self, text: str) -> list[int]:
        """Ids, in the text's order. A name inside a longer one does not count.

        Of labels that differ only in case, the one written just so wins, if there is one.
        """
        written = _TOKEN.findall(text)
        tokens = tuple(token.casefold() for token in written)
        found, reached = [], 0
        for start, token in enumerate(tokens):
            ends = (min(start + length, len(tokens)) for length in self._lengths.get(token, ()))
            end = max((end for end in ends if tokens[start:end] in self._ids), default=0)
            if end > reached:
                reached, ids = end, self._ids[tokens[start:end]]
                exact = [i for i in ids if _TOKEN.findall(self._labels[i]) == written[start:end]]
                found += exact or ids
        return list(dict.fromkeys(found))
