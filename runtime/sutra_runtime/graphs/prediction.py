"""Proposing missing edges, from three kinds of evidence weighed by how they do on held-out edges.

The kinds are the graph's structure, how common a target is, and the embeddings' displacement.
Axes: q queries, n nodes, e kinds of evidence.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sutra_runtime.algebra.fitting import choice_weights
from sutra_runtime.algebra.vectors import softmax
from sutra_runtime.core import cache
from sutra_runtime.core.arrays import Doubles, Flags, Floats, Indices, unit
from sutra_runtime.core.progress import progress
from sutra_runtime.graphs.complex import Model
from sutra_runtime.graphs.paths import Steps
from sutra_runtime.memory.displacement import is_beyond_chance, study
from sutra_runtime.memory.graph import Graph, Nodes, number
from sutra_runtime.memory.matches import Ranking, unjudged
from sutra_runtime.memory.rank import check_k
from sutra_runtime.search.query import TWIN_COSINE
from sutra_runtime.search.topk import top_k

_PARTS = 10  # one of them is held out at a time
_ENOUGH_HELD_OUT = 500  # edges
_MOST_PASSES, _MOST_SEEN = 60, 1_200_000  # the second is in edges, for each fit
_MOST_SCORES, _MOST_TRIALS = 8_000_000, 1000
_LEADERS = 10  # the proposals of each trial that confidences are fitted to
_FEWEST_TRIALS = 5  # that can show a relation to be past predicting
# A graph with more nodes is embedded only for a relation whose displacement works on a sample.
_SMALL, _SAMPLE, _WORTH_EMBEDDING = 4000, 300, 0.2
_SHARPNESS = 20  # a cosine's usual worth, in log odds


class Trials(NamedTuple):
    """Held-out edges, with the evidence for every target that is not known to be right."""

    evidence: Floats  # (q, n, e)
    is_open: Flags  # (q, n)
    is_missing: Flags  # (q, n): the held-out targets of that source and step
    targets: Indices  # (q,)


class Judgement(NamedTuple):
    """How to weigh the evidence, and how to turn the result into a probability."""

    weights: Doubles
    calibration: Doubles
    unseen: Doubles  # as `_unseen` fits it
    beats_chance: bool


class Predictor:
    def __init__(self, graph: Graph) -> None:
        self._graph, self._steps = graph, (steps := graph.derived(Steps))
        self._edges = np.stack([steps.sources, steps.steps, steps.targets])
        # An edge is held out in both directions at once.
        ends = np.where(steps.steps & 1, self._edges[::-2], self._edges[::2])
        pairs, places = np.unique([*ends, steps.steps >> 1], axis=1, return_inverse=True)
        self._part = np.random.default_rng(0).permutation(pairs.shape[1])[places] % _PARTS
        self._folds = min(math.ceil(_ENOUGH_HELD_OUT * _PARTS / pairs.shape[1]), _PARTS)
        self._path = cache.folder("graphs") / f"{graph.fingerprint}.predict.npy"
        *self._held_out, self._whole = (
            Model(vectors, steps.size) for vectors in cache.array(self._path, self._trained)
        )
        self._judgements: dict[int | None, Judgement] = {}

    def _trained(self) -> Floats:
        """A model for each fold, and then one that has seen every edge."""
        rng, count, models = np.random.default_rng(0), len(self._part), []
        passes = min(_MOST_PASSES, max(_MOST_SEEN / count, 2))
        total = int(passes * count * (0.9 * self._folds + 1 / 3))
        with progress(f"learning {self._graph.name}", total, "edge") as done:
            for fold in range(self._folds):
                model = Model.untrained(self._steps.size, len(self._steps.names), rng)
                if (kept := self._part != fold).any():
                    model.train(self._edges[:, kept], passes, rng, done)
                models.append(model.vectors.copy())
            model.train(self._edges, passes / 3, rng, done)
        return np.stack([*models, model.vectors])

    def _uses_meaning(self, step: int) -> bool:
        graph, relation = self._graph, self._steps.names[step]
        if not graph.space.has_meanings:
            return False
        if len(graph.labels) <= _SMALL:
            return study(graph, relation).beats_chance
        sources, _, targets = self._edges[:, self._edges[1] == step]
        some = np.linspace(0, len(sources) - 1, min(_SAMPLE, len(sources))).astype(np.intp)
        edges = number(graph.names(sources[some]), ["r"] * len(some), graph.names(targets[some]))
        sample = study(Graph(graph.name, edges, graph.space), "r")
        return sample.accuracy > sample.chance + _WORTH_EMBEDDING

    def _evidence(
        self, model: Model, known: Indices, sources: Indices, step: int, by_meaning: bool
    ) -> tuple[Floats, Flags]:
        """From the `known` edges alone. Also which targets would make a new edge."""
        count, (starts, _, ends) = self._steps.size, known[:, known[1] == step]
        evidence = np.zeros((len(sources), count, 3), np.float32)
        evidence[..., 0] = model.scores(sources, np.full(len(sources), step))
        evidence[..., 1] = np.log(np.bincount(ends, minlength=count) + 0.1)
        is_open = np.ones(evidence.shape[:2], bool)
        for row, source in zip(is_open, sources.tolist(), strict=True):
            row[ends[slice(*starts.searchsorted([source, source + 1]))]] = False
        if not (starts == ends).any():
            is_open[np.arange(len(sources)), sources] = False
        if by_meaning and len(ends):
            nodes = self._graph.entries.collection
            moves = np.bincount(ends, minlength=count) - np.bincount(starts, minlength=count)
            aims = nodes.vectors[sources] + (moves / len(ends)).astype(np.float32) @ nodes.vectors
            is_twin = nodes.units[sources] @ nodes.units.T > TWIN_COSINE
            evidence[..., 2] = _SHARPNESS * np.where(is_twin, 0, unit(aims) @ nodes.units.T)
        return evidence, is_open

    def _trials(self, step: int | None, by_meaning: bool) -> Iterator[Trials]:
        sources, steps, targets = self._edges
        held = np.flatnonzero((self._part < self._folds) & ((steps == step) | (step is None)))
        most = min(_MOST_TRIALS, max(_MOST_SCORES // self._steps.size, 20))
        held = np.random.default_rng(0).permutation(held)[:most]
        for fold, kind in np.unique([self._part[held], steps[held]], axis=1).T.tolist():
            own = held[(self._part[held] == fold) & (steps[held] == kind)]
            of_kind = self._edges[:, steps == kind]
            is_known = self._part[steps == kind] != fold
            evidence, is_open = self._evidence(
                self._held_out[fold], of_kind[:, is_known], sources[own], kind, by_meaning
            )
            is_missing = np.zeros_like(is_open)
            starts, _, ends = of_kind[:, ~is_known]
            rows, columns = (sources[own, None] == starts).nonzero()
            is_missing[rows, ends[columns]] = True
            yield Trials(evidence, is_open | is_missing, is_missing, targets[own])

    def _judgement(self, step: int | None) -> Judgement:
        """One relation's is drawn towards that of all of them, which is `None`'s."""
        if step not in self._judgements:
            path = self._graph.space.cache_path(".npy", "predict", self._path.name, str(step))
            kept = cache.array(path, lambda: np.hstack(self._fitted(step)))
            self._judgements[step] = Judgement(kept[:3], kept[3:7], kept[7:-1], bool(kept[-1]))
        return self._judgements[step]

    def _fitted(self, step: int | None) -> Judgement:
        usual = Judgement(
            np.array([0.5, 0, 0]), np.array([0, 1.0, 0, 0]), np.array([0, 1.0, 1]), False
        )
        by_meaning = step is not None and self._uses_meaning(step)
        if step is not None:
            usual = self._judgement(None)
            usual = usual._replace(weights=usual.weights + np.array([0, 0, by_meaning]))
        if not (parts := list(self._trials(step, by_meaning))):
            return usual
        evidence, is_open, is_missing, targets = map(np.concatenate, zip(*parts, strict=True))
        rivals = is_open & ~is_missing
        rivals[np.arange(len(targets)), targets] = True
        weights = choice_weights(evidence, rivals, targets, usual.weights)
        best, signs = _leaders(evidence, is_open, weights, _LEADERS)
        is_right, is_real = (np.take_along_axis(a, best, 1) for a in (is_missing, is_open))
        both = np.stack([0 * signs[is_real], signs[is_real]], axis=1)
        outcomes, either = is_right[is_real].astype(np.intp), np.ones(both.shape[:2], bool)
        calibration = choice_weights(both, either, outcomes, usual.calibration)
        by_chance = float((is_missing.sum(axis=1) / is_open.sum(axis=1)).sum())
        hits = int(is_right[:, 0].sum())
        is_like_others = usual.beats_chance and (hits > by_chance or len(targets) < _FEWEST_TRIALS)
        is_good = by_meaning or is_like_others or is_beyond_chance(hits, by_chance)
        is_other = is_real & (best != targets[:, None])
        unseen = _unseen(signs[is_other, 2], is_right[is_other]) if step is None else usual.unseen
        return Judgement(weights, calibration, unseen, is_good)

    def proposals(self, sources: Indices, relation: str, k: int) -> tuple[Indices, Floats, Doubles]:
        """The likeliest new targets, their shares of the odds, and their probabilities."""
        step = self._steps.names.index(relation)
        weights, calibration, (bias, slope, seen), is_good = self._judgement(step)
        known = self._edges[:, self._edges[1] == step]
        evidence, is_open = self._evidence(self._whole, known, sources, step, bool(weights[2]))
        evidence, is_open = evidence.mean(axis=0)[None], np.asarray(is_open.all(axis=0))[None]
        if not (k := min(k * is_good, int(is_open.sum()))):
            return np.empty(0, np.intp), np.empty(0, np.float32), np.empty(0)
        (best,), (signs,) = _leaders(evidence, is_open, weights, k)
        chances, like = _logistic(signs @ calibration), _logistic(bias + slope * signs[:, 2])
        chances += (1 - chances) * (1 - seen) * like / (1 - seen * like)
        return best, np.exp(signs[:, 1]), np.minimum.accumulate(chances)


def _logistic(log_odds: np.ndarray) -> np.ndarray:
    return np.reciprocal(1 + np.exp(-log_odds.astype(np.float64).clip(-30, 30)))


def _unseen(signs: Floats, is_held_out: Flags) -> Doubles:
    """A true edge that the graph itself lacks counts as wrong in a trial, which this corrects.

    Even of the proposals that look just like known edges, only a share were held out (Elkan and
    Noto, 2008). It gives the bias and the slope of how true a proposal looks, and that share.
    """
    from scipy import optimize

    def loss(values: Doubles) -> float:
        chances = values[2] * _logistic(values[0] + values[1] * signs)
        misfit = -np.log(np.where(is_held_out, chances, 1 - chances)).sum()
        return float(misfit + 0.05 * values[:2] @ values[:2] + 10 * (1 - values[2]))

    best: Doubles = optimize.minimize(loss, [0, 1, 0.9], bounds=[(-20, 20), (0, 9), (0.3, 1)]).x
    return best


def _leaders(evidence: Floats, is_open: Flags, weights: Doubles, k: int) -> tuple[Indices, Floats]:
    """The best open targets (q, k), and the signs (q, k, 4) of whether each is right.

    Those are a constant, its share of the odds among new targets, its odds against the mean known
    target's, and the share of the other new targets.
    """
    logits = evidence @ weights.astype(np.float32)
    among_new = np.where(is_open, logits, np.float32(-1e9))
    best = top_k(among_new, min(k, logits.shape[1])).entries
    new, every = (np.take_along_axis(softmax(each), best, 1) for each in (among_new, logits))
    every *= np.count_nonzero(~is_open, axis=1, keepdims=True) + 1
    shares = np.stack([np.full_like(new, math.e), new, every, 1.01 - new], axis=-1)
    return best, np.log(np.maximum(shares, 1e-30))


def predict(nodes: Nodes, relation: str, k: int) -> Ranking | tuple[()]:
    """For several nodes, the evidence is averaged."""
    check_k(k)
    if (home := nodes.home) is None or not len(home.having(relation).ids):
        return ()
    if not len(sources := home.still_ids(nodes)):
        return ()
    best, shares, chances = home.derived(Predictor).proposals(sources, relation, k)
    ids = home.ids(home.still().names(best)) if home.changes else best
    return Ranking(unjudged(home.entries, ids, shares, chances).home, 0, len(ids))
