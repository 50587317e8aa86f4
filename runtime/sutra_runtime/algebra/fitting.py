"""Fits from labelled vectors. Axes: n examples, d components, c classes."""

import numpy as np

from sutra_runtime.core.arrays import Doubles, Flags, Floats, Indices, dots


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


def least_squares(square: Floats, product: Floats, shrinking: float) -> Floats:
    """Ridge weights from `x.T @ x` and `x.T @ y`. `shrinking` is in units of a usual variance."""
    from scipy import linalg

    pull = shrinking * max(float(np.median(square.diagonal())), 1e-9)
    weights: Floats = linalg.solve(
        square + pull * np.eye(len(square), dtype=np.float32), product, assume_a="sym"
    )
    return weights


def choice_weights(features: Floats, is_offered: Flags, chosen: Indices, prior: Doubles) -> Doubles:
    """Weights (f,) under which a softmax over each trial's options (n, options, f) picks `chosen`.

    With few trials they stay near the `prior`.
    """
    from scipy import optimize

    picked = features[np.arange(len(chosen)), chosen].sum(axis=0, dtype=np.float64)
    flat = features.reshape(-1, len(prior))

    def loss(weights: Doubles) -> tuple[float, Doubles]:
        logits = (flat @ weights.astype(np.float32)).reshape(is_offered.shape)
        logits[~is_offered] = -np.inf
        shares = np.exp(logits - (top := logits.max(axis=1, keepdims=True)))
        shares /= (totals := shares.sum(axis=1, keepdims=True))
        misfit = (top + np.log(totals)).sum(dtype=np.float64) - picked @ weights
        apart = weights - prior
        return float(misfit + 2 * apart @ apart), shares.ravel() @ flat - picked + 4 * apart

    best: Doubles = optimize.minimize(loss, prior, jac=True, method="L-BFGS-B", tol=1e-5).x
    return best
