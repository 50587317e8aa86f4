"""Learning which path a question asks for, from questions and their answers alone."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from sutra_runtime.algebra.vectors import softmax
from sutra_runtime.core import cache
from sutra_runtime.core.arrays import Floats, Indices
from sutra_runtime.core.concurrency import cached_property
from sutra_runtime.faults import Fault, listing, quote
from sutra_runtime.graphs import ranking, topics
from sutra_runtime.graphs.lessons import Lesson, lessons
from sutra_runtime.graphs.paths import Steps
from sutra_runtime.memory.codebook import Codebook
from sutra_runtime.memory.graph import Graph, Nodes
from sutra_runtime.memory.matches import FALLBACK
from sutra_runtime.memory.mentions import Span, plain_word, words_in

_MOST_LESSONS = 8000
_MOST_RIVALS = 64  # for a lesson, of each kind
_MOST_KNOWN = 400  # paths
# The log odds that a question asks for something that the graph lacks.
_LACKING = np.float32(-4)
_SURE, _COMPARED = 0.5, 8


def _taught(graph: Graph, taught: list[Lesson], names: ranking.Names) -> dict[str, np.ndarray]:
    """What is kept of the lessons."""
    steps, rng = graph.derived(Steps), np.random.default_rng(0)
    places = {text: i for i, text in enumerate(dict.fromkeys(each.wording for each in taught))}
    features = ranking.features(list(places), graph.space)
    found = names.found_in(list(places), features)
    likeliest = Counter(tuple(each.paths[0].tolist()) for each in taught)
    known = [path for path, _ in likeliest.most_common(_MOST_KNOWN)]
    rows, offered, votes = [], [], []
    for number, (wording, topic, paths, fits, _) in enumerate(taught):
        leading = steps.paths(topic, None, paths.shape[1], returning=True)
        leads = set(map(tuple, leading.tolist()))
        measures = ranking.measures(leading, found[places[wording]])
        # Its rivals are some at random, those whose names fit best, and those that others took.
        alike = np.argsort(-measures[:, 1] + measures[:, 3] + rng.random(len(leading)) / 9)
        drawn = np.r_[alike[: _MOST_RIVALS // 2], rng.permutation(len(leading))[:_MOST_RIVALS]]
        others = [path for path in known if path in leads], [p for p in known if p not in leads]
        rivals = [*leading[drawn].tolist(), *others[0], *others[1][:_MOST_RIVALS]]
        own = list(dict.fromkeys(map(tuple, [*paths.tolist(), *rivals])))
        offered.append(options := np.array(own))
        votes.append(padded := np.pad(fits / fits.max(), ((0, len(own) - len(fits)), (0, 0))))
        rows.append(
            ranking.Choices(
                np.full(len(own), number),
                np.full(len(own), places[wording]),
                ranking.parts(options, len(steps.names)),
                ranking.measures(options, found[places[wording]]),
                np.array([path not in leads for path in own]) * _LACKING,
                padded.max(axis=1).astype(np.float32),
            )
        )
    choices = ranking.Choices(*map(np.concatenate, zip(*rows, strict=True)))
    scorer, meant = ranking.fit(features, choices)
    likely = meant > 0.02
    paths, owners = np.unique(np.concatenate(offered)[likely], axis=0, return_inverse=True)
    without, with_ = np.concatenate(votes)[likely].T
    returns = np.bincount(owners, meant[likely] * np.sign(with_ - without))
    order = np.argsort(-(mass := np.bincount(owners, meant[likely])), stable=True)
    order = order[: min(_MOST_KNOWN, max(np.count_nonzero(mass > 0.4), 1))]
    words = Counter(plain_word(word[0]) for each in taught for word in words_in(each.wording))
    return {
        **scorer._asdict(),
        "paths": paths[order],
        "returns": np.append(returns[order], returns.sum()),
        "usual": np.array(
            [word for word, count in words.items() if count > 1 or len(taught) < 100], str
        ),
        "topics": np.array(max(each.topics for each in taught)),
    }


class Questions(Codebook):
    """Its entries are the paths that the solved questions took, commonest first."""

    def __init__(
        self, graph: Graph, questions: Sequence[str], answers: Sequence[Sequence[str]], hops: int
    ) -> None:
        if len(questions) != len(answers):
            title = f"each question needs its answers, but {len(questions):,} have {len(answers):,}"
            raise Fault("bad-value", title)
        self._spans = lru_cache(1 << 14)(self._find_spans)
        self._home, self._graph = graph, (still := graph.still())
        self._hops = hops

        def teach(draft: Path) -> None:
            found = lessons(still, questions, answers, hops)
            if not (taught := [each for each, _ in zip(found, range(_MOST_LESSONS), strict=False)]):
                title = (
                    f"no path of {hops} hops in {graph.name} leads from a question to its answers"
                )
                raise Fault(
                    "empty", title, "a question must name a node, and answers must be nodes"
                )
            with draft.open("wb") as file:
                np.savez(file, allow_pickle=False, **_taught(still, taught, self._names))

        texts = [*questions, *map("\0".join, answers)]
        path = graph.space.cache_path(".npz", "questions", still.fingerprint, str(hops), *texts)
        with np.load(cache.built(path, teach)) as kept:
            self._scorer = ranking.Scorer(*(kept[name] for name in ranking.Scorer._fields))
            self._known, (*votes, overall) = kept["paths"], kept["returns"].tolist()
            self._usual, self._most_topics = set(kept["usual"].tolist()), int(kept["topics"])
        self._steps = still.derived(Steps)
        known = self._steps.named(self._known)
        self._usually_returns = overall >= 0
        self._returns = {
            p: vote > 0 for p, vote in zip(known, votes, strict=True) if abs(vote) > 0.5
        }
        super().__init__("the paths", map("/".join, known), graph.space)

    @cached_property
    def _names(self) -> ranking.Names:
        return ranking.Names(self._graph.relation_names(), self._graph.space)

    def returns(self, path: Sequence[str]) -> bool:
        return bool(self._returns.get(tuple(path), self._usually_returns))

    def _find_spans(self, question: str) -> list[Span]:
        graph = self._graph
        spans = topics.marked(graph, question)
        spans = spans or topics.named(graph, question, self._usual)[: self._most_topics]
        for _, start, stop, ids in spans:
            names = graph.names(np.array(ids, np.intp))
            if len(set(map(str.casefold, names))) != 1:
                why = f"may be {listing(map(quote, names), 'or')}" if ids else "names no node"
                raise _not_found(graph, f"{quote(question[start:stop].strip('[]'))} {why}")
        if not spans:
            raise _not_found(graph, "the question names no node")
        return spans

    def topics(self, question: str) -> tuple[Nodes, ...] | Fault:
        try:
            names = [self._graph.names(np.array(span.ids)) for span in self._spans(question)]
        except Fault as fault:
            return fault
        return tuple(Nodes.one_set(self._home, self._home.only(own).ids) for own in names)

    def paths(
        self, questions: Sequence[str], starts: Sequence[Nodes]
    ) -> list[tuple[str, ...] | Fault]:
        """For each question, the path that it asks for from one of its topics."""
        ids = [self._graph.only(self._home.own(start).names()[0]).ids for start in starts]
        wordings = list(map(self._wording, questions, ids, strict=True))
        places = {text: i for i, text in enumerate(dict.fromkeys(wordings))}
        features = ranking.features(list(places), self.space)
        found = self._names.found_in(list(places), features)
        return [
            self._path(start, features[places[text]], found[places[text]])
            for start, text in zip(ids, wordings, strict=True)
        ]

    def _wording(self, question: str, start: Indices) -> str:
        spans = self._spans(question)
        if not (own := [span for span in spans if sorted(span.ids) == start.tolist()]):
            raise Fault("bad-value", f"these nodes are not a topic of {quote(question)}")
        return topics.wording(question, own[0], spans)

    def _path(
        self, start: Indices, features: Floats, found: ranking.Found
    ) -> tuple[str, ...] | Fault:
        """Paths that reach the same nodes count as one."""
        leading = self._steps.paths(start, None, self._hops, returning=True)
        parts = ranking.parts(
            paths := np.concatenate([leading, self._known]), len(self._steps.names)
        )
        logits = self._scorer.logits(features, parts, ranking.measures(paths, found))
        is_again = np.isin(parts[len(leading) :, 0], parts[: len(leading), 0])
        logits[len(leading) :] += np.where(is_again, -np.inf, _LACKING)
        shares = softmax(logits[None])[0]
        best = np.argsort(-shares, stable=True)[: 1 if shares.max() > _SURE else _COMPARED]
        alike: dict[object, list[int]] = defaultdict(list)
        for i, path in zip(best, named := self._steps.named(paths[best]), strict=True):
            ends = self._graph.reached(start, path * (len(best) > 1), self.returns(path))
            alike[ends.tobytes()].append(i)
        winners = max(alike.values(), key=lambda own: shares[own].sum())
        if shares[winners].sum() <= _SURE:
            rivals = listing((quote("/".join(path)) for path in named[:2]), "or")
            return _not_found(self._graph, f"the question may ask for {rivals}")
        return self._steps.named(paths[winners[:1]])[0]


def _not_found(graph: Graph, why: str) -> Fault:
    return Fault("not-found", f"not found in {graph.name}: {why}", FALLBACK.partition(" or ")[0])
