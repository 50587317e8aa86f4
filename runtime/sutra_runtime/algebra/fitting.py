"""Closed-form fits from labelled vectors. Axes: n examples, d components, c classes."""

import numpy as np

from sutra_runtime.core.arrays import Floats, Indices, dots


def _shrunk(spread: Floats, freedom: int) -> Floats:
    """Pull a second moment towards a sphere, the more so the fewer examples it rests on."""
    width = len(spread)
    pull = 0.1 + 0.9 * width / (width + 20 * freedom)
    size = max(float(np.trace(spread)) / width, 1e-12)
    shrunk: Floats = (1 - pull) * spread + np.eye(width, dtype=np.float32) * (pull * size)
    return shrunk


def discriminant(vectors: Floats, classes: Indices) -> tuple[Floats, Floats]:
    """Weights (d, c) and a bias (c,) that give each class's log odds, by shrinkage LDA.

    Every class from 0 up must have an example. scikit-learn's LDA forms a covariance for each
    class, which thousands of classes rule out.
    """
    from scipy import linalg, sparse

    counts, centre = np.bincount(classes), vectors.mean(axis=0, dtype=np.float64).astype("f4")
    shares = (1 / counts[classes]).astype(np.float32)
    means = sparse.csr_array((shares, (classes, np.arange(len(classes))))) @ vectors
    freedom = len(vectors) - len(counts)
    within = means[classes]
    within -= vectors
    if not within.any():  # examples that never vary say nothing of how a class does
        within, freedom = vectors - centre, 0
    spread = _shrunk(within.T @ within / np.float32(freedom or len(vectors)), freedom)
    means -= centre
    weights = linalg.solve(spread, means.T, assume_a="pos")
    return weights, -centre @ weights - np.float32(0.5) * dots(means, weights.T)


def ridge(vectors: Floats, targets: Floats) -> tuple[Floats, Floats]:
    """Weights (d, t) and a bias (t,) that bring centred vectors (n, d) near targets (n, t)."""
    from scipy import linalg

    spread = _shrunk(vectors.T @ vectors / np.float32(len(vectors)), len(vectors))
    weights = linalg.solve(spread, vectors.T @ targets / np.float32(len(vectors)), assume_a="pos")
    return weights, targets.mean(axis=0)
