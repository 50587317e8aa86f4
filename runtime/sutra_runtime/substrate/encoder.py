"""Running a local model over texts, with nothing cut off."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from sutra_runtime.core.arrays import Floats, Indices
from sutra_runtime.substrate.embedder import Encoded, Legibility

_TOKENS_A_BATCH = 768
# A run of the model costs about as much as so many more tokens in the last one.
_TOKENS_A_RUN = 16

Batch = dict[str, Indices]
"""Tokens as `ids`, and a `mask` that is 0 for padding."""
Cut = list[tuple[list[Any], Legibility]]
"""Each text in pieces that fit the window."""


class Encoder(ABC):
    """Gives a model's vectors as they are before its last step scales them to length 1."""

    window: int

    @abstractmethod
    def pieces(self, texts: Sequence[str]) -> Cut: ...

    @abstractmethod
    def run(self, pieces: list[Any]) -> Floats: ...

    @abstractmethod
    def as_published(self, texts: Sequence[str]) -> Floats:
        """What sentence-transformers gives: padded, cut at the window, perhaps normalised."""

    def encode(self, texts: Sequence[str]) -> Encoded:
        """A text longer than the window is cut into even pieces, whose vectors are averaged."""
        cut, legibility = zip(*self.pieces(texts), strict=True)
        rows = self.run([piece for pieces in cut for piece in pieces])
        counts = np.array(list(map(len, cut)))
        vectors = np.add.reduceat(rows, counts.cumsum() - counts)
        vectors /= counts[:, None].astype(np.float32)
        return vectors, list(legibility)


def cuts(length: int, room: int) -> list[tuple[int, int]]:
    count = max(1, -(-length // room))
    return list(pairwise(length * i // count for i in range(count + 1)))


def legibility(tokens: list[int], unknown: int | None) -> Legibility:
    unread = 0 if unknown is None else tokens.count(unknown)
    return Legibility.NONE if unread == len(tokens) else Legibility(unread > 0)


def _shared(one: list[int], other: list[int]) -> int:
    """How many tokens two sequences start with in common."""
    return next((i for i, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), 0)


class Tokens:
    """Cuts texts into runs of tokens, each with the prompt and the special tokens around it."""

    def __init__(
        self,
        tokenize: Callable[[list[str]], list[list[int]]],
        prompt: str,
        unknown: int | None,
        window: int,
    ) -> None:
        self._tokenize, self.prompt, self.unknown = tokenize, prompt, unknown
        # Whatever two different texts share is the prompt and the special tokens.
        one, other = tokenize([f"{prompt}a", f"{prompt}the"])
        self._head, self._tail = _shared(one, other), _shared(one[::-1], other[::-1])
        self._room = window - self._head - self._tail

    def pieces(self, texts: Sequence[str], truncate: bool = False) -> Cut:
        cut = []
        for ids in self._tokenize([self.prompt + text for text in texts]):
            end = len(ids) - self._tail
            head, body, tail = ids[: self._head], ids[self._head : end], ids[end:]
            spans = [(0, self._room)] if truncate else cuts(len(body), self._room)
            pieces = [head + body[start:stop] + tail or [0] for start, stop in spans]
            cut.append((pieces, legibility(body, self.unknown)))
        return cut


def in_batches(
    forward: Callable[[list[Batch]], list[Floats]], pieces: list[list[int]], pads: bool
) -> Floats:
    """Pieces go together only if they need little padding, or unless it `pads`, none."""
    sizes = np.array(list(map(len, pieces)))
    order, batches = np.argsort(-sizes, kind="stable"), []
    for rows in _batches(sizes[order].tolist(), _TOKENS_A_RUN * pads):
        mask = np.arange(sizes[order[rows.start]]) < sizes[order[rows], None]
        ids = np.zeros(mask.shape, np.int64)
        ids[mask] = [token for i in order[rows].tolist() for token in pieces[i]]
        batches.append({"ids": ids, "mask": mask.astype(np.int64)})
    vectors: Floats = np.concatenate(forward(batches))[np.argsort(order)]
    return vectors


def _batches(sizes: list[int], most_padding: int) -> Iterator[slice]:
    """Runs of the sizes, which fall."""
    start = padding = 0
    for row, size in enumerate(sizes):
        padding += sizes[start] - size
        if padding > most_padding or (row - start) * sizes[start] >= _TOKENS_A_BATCH:
            yield slice(start, row)
            start, padding = row, 0
    yield slice(start, len(sizes))
