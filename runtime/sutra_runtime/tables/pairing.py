"""Learning, with no labels, how likely each candidate pair of rows is to be one thing.

It is Fellegi and Sunter's model, fitted by expectation and maximisation. Logistic regression on the
pairs' measures gives odds. Pairs that share a row then compete, which gives each its probability,
and those are the labels for the next regression. Axes: p pairs, m measures.
"""

from typing import NamedTuple

import numpy as np

from sutra_runtime.core.arrays import Doubles, Floats, Indices
from sutra_runtime.tables.comparing import Pairs

_ROUNDS, _PASSES = 8, 25
_MOST_FITTED = 60_000  # pairs
# With no data, two rows are one thing if their trigrams have a cosine of over 0.5.
_FIRST_WEIGHT, _FIRST_BAR = 12.0, 0.5
_PULL = 0.05  # towards that


class Fit(NamedTuple):
    weights: Doubles  # (m,)
    centred: Floats  # (p, m): each measure less its mean, and 0 where there is none
    probabilities: Doubles  # (p,)


def _others(owners: Indices, values: Doubles) -> Doubles:
    """For each pair, the sum over the other pairs of its row."""
    return np.maximum(np.bincount(owners, values)[owners] - values, 0)


def _competing(pairs: Pairs, log_odds: Doubles, many: bool) -> Doubles:
    """Each pair's probability, if a row is in at most one true pair. It is belief propagation."""
    odds, free = np.exp(log_odds.clip(-40, 30)), np.ones(len(log_odds))
    for _ in range(0 if many else _PASSES):
        free = 1 / (1 + _others(pairs.right, odds / (1 + _others(pairs.left, odds * free))))
    odds *= free
    shares: Doubles = odds / (1 + np.bincount(pairs.left, odds)[pairs.left])
    return shares


def _regression(
    features: Floats, labels: Doubles, prior: Doubles, start: Doubles, measures: int
) -> Doubles:
    """Being more alike never counts against a pair, so the measures' weights are not negative."""
    from scipy import optimize, special

    rows = features.astype(np.float64)

    def loss(weights: Doubles) -> tuple[float, Doubles]:
        scores, away = rows @ weights, weights - prior
        cost = (np.logaddexp(0, scores) - labels * scores).sum() + _PULL * away @ away / 2
        return float(cost), (special.expit(scores) - labels) @ rows + _PULL * away

    bounds = [(0, None)] * measures + [(None, None)] * (len(prior) - measures)
    return optimize.minimize(loss, start, jac=True, bounds=bounds, options={"maxiter": 60}).x  # type: ignore[no-any-return]


def fit(pairs: Pairs, measures: Floats, sizes: tuple[int, int], many: bool) -> Fit:
    """`measures` is (p, m), with NaN for none. The first is the rows' trigram cosine."""
    has, count = np.isfinite(measures), measures.shape[1]
    means = np.nansum(measures, axis=0) / np.maximum(has.sum(axis=0), 1)
    centred = np.nan_to_num(measures - means).astype(np.float32)
    features = np.column_stack([centred, np.ones(len(centred), np.float32)])
    prior = np.zeros(features.shape[1])
    prior[0], prior[-1] = _FIRST_WEIGHT, _FIRST_WEIGHT * (means[0] - _FIRST_BAR)
    sample = np.random.default_rng(0).permutation(len(features))[:_MOST_FITTED]
    weights, scarcity = prior, 0.0
    for _ in range(_ROUNDS):
        shares = _competing(
            pairs, features @ weights.astype(np.float32) + np.float64(scarcity), many
        )
        weights = _regression(features[sample], shares[sample], prior, weights, count)
        # The fewer rows are left without a partner, the likelier a free one is to be this row's.
        scarcity = sum(
            np.log((size + 1) / (max(size - shares.sum(), 0) + 1)) for size in sizes[: 2 - many]
        )
    shares = _competing(pairs, features @ weights.astype(np.float32) + np.float64(scarcity), many)
    return Fit(weights[:count], centred, shares)
