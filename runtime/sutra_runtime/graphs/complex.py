"""Learning a graph's structure as ComplEx vectors (Trouillon et al. 2016, Lacroix et al. 2018).

An edge scores `Re(source * step * conj(target))`. Each direction of a relation is its own step.
Axes: n nodes, b the edges of a batch, c their candidate targets, r the rank.
"""

from collections.abc import Callable

import numpy as np

from sutra_runtime.algebra.vectors import softmax
from sutra_runtime.core.arrays import Floats, Indices, blocks

_RATE, _SHRINKING, _FIRST_SIZE = 0.1, 0.01, 1e-2
_BATCH = 512
_MOST_RIVALS = 512  # past twice as many nodes, each batch is set against a sample of them


class Model:
    """`vectors` has a row for each node, and then for each step, as r pairs of floats."""

    def __init__(self, vectors: Floats, nodes: int) -> None:
        self.vectors, self._nodes = vectors, nodes
        self._squares = np.full(vectors.shape, 1e-10, np.float32)  # of the gradients, for Adagrad

    @classmethod
    def untrained(cls, nodes: int, steps: int, rng: np.random.Generator) -> Model:
        shape = nodes + steps, 200 if nodes <= 4 * _MOST_RIVALS else 96
        return cls(rng.standard_normal(shape, np.float32) * np.float32(_FIRST_SIZE), nodes)

    def _queries(self, sources: Indices, steps: Indices) -> tuple[np.ndarray, np.ndarray]:
        rows = self.vectors.view(np.complex64)
        return rows[sources], rows[self._nodes + steps]

    def scores(self, sources: Indices, steps: Indices) -> Floats:
        """(b, n)"""
        queries: Floats = np.multiply(*self._queries(sources, steps)).view(np.float32)
        return queries @ self.vectors[: self._nodes].T

    def train(
        self, edges: Indices, passes: float, rng: np.random.Generator, done: Callable[[int], object]
    ) -> None:
        """`edges` is (3, edges): sources, steps and targets."""
        count = edges.shape[1]
        order = np.concatenate([rng.permutation(count) for _ in range(int(passes) + 1)])
        for block in blocks(int(passes * count), min(_BATCH, count)):
            self._step(edges[:, order[block]], rng)
            done(block.stop - block.start)

    def _step(self, edges: Indices, rng: np.random.Generator) -> None:
        from scipy import sparse

        sources, steps, targets = edges
        rivals, right = np.arange(self._nodes), targets
        if self._nodes > 2 * _MOST_RIVALS:
            drawn = np.concatenate([targets, rng.integers(self._nodes, size=_MOST_RIVALS // 2)])
            rivals, right = np.unique(drawn, return_inverse=True)
        (starts, turns), ends = self._queries(sources, steps), self.vectors[rivals]
        queries, right = (starts * turns).view(np.float32), right[: len(targets)]
        errors = softmax(queries @ ends.T)
        errors[np.arange(len(targets)), right] -= 1
        pull = (errors @ ends).view(np.complex64)

        def cubed(rows: np.ndarray) -> np.ndarray:
            return np.float32(3 * _SHRINKING) * np.abs(rows) * rows  # type: ignore[no-any-return]

        times = np.bincount(right, minlength=len(rivals)).astype(np.float32)[:, None]
        parts = [
            pull * turns.conj() + cubed(starts),
            pull * starts.conj() + cubed(turns),
            (errors.T @ queries).view(np.complex64) + times * cubed(ends.view(np.complex64)),
        ]
        owners = np.concatenate([sources, self._nodes + steps, rivals])
        rows, places = np.unique(owners, return_inverse=True)
        ones, columns = np.ones(len(owners), np.float32), np.arange(len(owners) + 1)
        gradient = sparse.csc_array((ones, places, columns)) @ np.concatenate(parts).view("f4")
        self._squares[rows] = squares = self._squares[rows] + gradient**2
        self.vectors[rows] -= np.float32(_RATE) * gradient / np.sqrt(squares)
