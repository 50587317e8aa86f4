"""Laying token sequences out in rows, so that a prefix which they share is computed once.

A row is a tree of tokens in depth-first order, in which each token attends to its ancestors alone.
Rows are padded on the right, where no real token can see the padding.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sutra_runtime.core.arrays import Flags, Indices

# No model's sliding window is shorter than this, so a row's own mask is all that applies.
_ROW = 128


class _Row:
    def __init__(self) -> None:
        self.tokens: list[int] = []
        self.parents: list[int] = []
        self.depths: list[int] = []
        self.ends: list[tuple[int, int]] = []  # a sequence's number, and where its last token is
        self.path: list[int] = []  # where the latest sequence's tokens are

    def shared(self, sequence: Sequence[int]) -> int:
        pairs = enumerate(zip(self.path, sequence, strict=False))
        return next((i for i, (at, token) in pairs if self.tokens[at] != token), len(self.path))

    def add(self, number: int, sequence: Sequence[int]) -> None:
        del self.path[self.shared(sequence) :]
        for token in sequence[len(self.path) :]:
            self.parents.append(self.path[-1] if self.path else -1)
            self.depths.append(len(self.path))
            self.path.append(len(self.tokens))
            self.tokens.append(token)
        self.ends.append((number, self.path[-1]))

    @property
    def branches(self) -> bool:
        return len(self.path) < len(self.tokens)


class Packed(NamedTuple):
    """One forward pass: r rows of t tokens, in which s sequences end."""

    tokens: Indices  # (r, t)
    positions: Indices  # (r, t)
    visible: Flags | None  # (r, t, t), or None if plain causal attention will do
    numbers: Indices  # (s,)
    ends: tuple[Indices, Indices]  # the row and column of each last token


def pack(sequences: Sequence[Sequence[int]], tokens: int, branching: bool) -> Iterator[Packed]:
    """Passes of about so many tokens. Unless `branching`, a row is one sequence and its starts."""
    rows = [_Row()]
    for number in sorted(range(len(sequences)), key=lambda i: tuple(sequences[i])):
        sequence, row = sequences[number], rows[-1]
        shared = row.shared(sequence)
        extends = shared == len(row.path) and not row.branches
        if not extends and not (branching and len(row.tokens) + len(sequence) - shared <= _ROW):
            rows.append(row := _Row())
        row.add(number, sequence)
    rows.sort(key=lambda row: len(row.tokens))
    while rows:
        longest = len(rows[-1].tokens)
        count = max(1, tokens // longest)
        # A long row never meets a mask of ours, which would override a sliding window.
        alike = [row for row in rows[-count:] if (len(row.tokens) > _ROW) == (longest > _ROW)]
        del rows[-len(alike) :]
        yield _lay_out(alike, longest)


def _lay_out(rows: Sequence[_Row], length: int) -> Packed:
    tokens, positions = np.zeros((2, len(rows), length), np.intp)
    visible = None
    if any(row.branches for row in rows):
        visible = np.tile(np.eye(length, dtype=bool), (len(rows), 1, 1))
    for i, row in enumerate(rows):
        tokens[i, : len(row.tokens)], positions[i, : len(row.tokens)] = row.tokens, row.depths
        for child, parent in enumerate(row.parents):
            if visible is not None and parent >= 0:
                visible[i, child] |= visible[i, parent]
    numbers, at, columns = np.array(
        [(number, i, end) for i, row in enumerate(rows) for number, end in row.ends]
    ).T
    return Packed(tokens, positions, visible, numbers, (at, columns))
