"""What solved questions teach: the paths that may have led from their topics to their answers."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from sutra_runtime.core.arrays import Doubles, Indices
from sutra_runtime.core.progress import progress
from sutra_runtime.graphs import topics
from sutra_runtime.graphs.paths import NONE, Steps
from sutra_runtime.memory.graph import Graph
from sutra_runtime.memory.mentions import Span

_ENOUGH = 10  # questions with one wording
_MOST_TRIED, _MOST_KEPT = 200, 24  # paths for a question
_MOST_NAMES = 4
_FAR_TOO_MANY = 2000  # nodes, beside the answers
_A_HOP = 0.5  # a longer path is this much less likely, all else being equal


class Lesson(NamedTuple):
    wording: str
    topic: Indices
    paths: Indices  # (p, hops)
    fits: Doubles  # (p, 2): how well each explains the answers, without returning and with it
    topics: int = 1  # that its question has


class _Explanation(NamedTuple):
    paths: Indices
    fits: Doubles
    tightest: Indices  # the fewest nodes, the answers among them, that one of the paths reaches


def _reach(
    graph: Graph, start: Indices, path: Sequence[str], returning: bool, most: int
) -> Indices | None:
    """None if it passes through more than `most` nodes."""
    here = start
    for relation in path:
        if len(here) > most:
            return None
        here = graph.reached(here, [relation])
        if not returning:
            here = here[here != start] if len(start) == 1 else np.setdiff1d(here, start, True)
    return here


def _explain(graph: Graph, start: Indices, answers: Indices, hops: int) -> _Explanation:
    steps = graph.derived(Steps)
    paths = steps.paths(start, answers, hops, returning=True)[:_MOST_TRIED]
    fits, tightest = np.full((len(paths), 2), 1e-9), np.arange(steps.size)
    for row, path in enumerate(steps.named(paths)):
        most = 300 if len(tightest) == len(answers) else _FAR_TOO_MANY
        for returning in (1, 0):
            if (ends := _reach(graph, start, path, bool(returning), most + len(answers))) is None:
                break
            if not returning and not np.isin(answers, ends, assume_unique=True).all():
                fits[row, 0] = 0
                continue
            fits[row, returning] = (len(answers) / len(ends)) ** 2 / (
                1 + 4 * (len(ends) > len(answers))
            )
            tightest = min(tightest, ends, key=len)
    fits *= _A_HOP ** (paths != NONE).sum(axis=1, keepdims=True)
    best = np.argsort(-fits.max(axis=1), stable=True)[:_MOST_KEPT]
    return _Explanation(paths[best], fits[best], tightest)


def _topics(
    graph: Graph, spans: list[Span], answers: Indices, hops: int, are_sure: bool
) -> list[tuple[Span, _Explanation]]:
    """Unless they `are_sure`, the one name or the two that explain the answers best."""
    tried = []
    for span in spans:
        explanation = _explain(graph, np.array(sorted(span.ids), np.intp), answers, hops)
        if len(explanation.paths):
            tried.append((span, explanation))
            if len(explanation.tightest) == len(answers) and not are_sure:
                break
    if are_sure or not tried:
        return tried * (len(tried) == len(spans))
    best = min(tried, key=lambda pair: len(pair[1].tightest))
    for one, other in combinations(tried, 2) if len(best[1].tightest) > len(answers) else ():
        if len(np.intersect1d(one[1].tightest, other[1].tightest)) == len(answers):
            return [one, other]
    return [best]


def lessons(
    graph: Graph, questions: Sequence[str], answers: Sequence[Sequence[str]], hops: int
) -> Iterator[Lesson]:
    """An answer that is no node is passed over, and so is a question that no path explains."""
    seen: Counter[str] = Counter()
    with progress("finding paths", len(questions), "question") as done:
        for row in np.random.default_rng(0).permutation(len(questions)).tolist():
            done(1)
            question, marked = questions[row], topics.marked(graph, questions[row])
            spans = marked or graph.spellings(question)[:_MOST_NAMES]
            ids = [
                i for name in filter(None, map(str.strip, answers[row])) for i in _ids(graph, name)
            ]
            if not spans or not ids:
                continue
            if seen[topics.wording(question, spans[0], marked or spans[:1])] >= _ENOUGH:
                continue
            found = _topics(graph, spans, np.unique(ids), hops, bool(marked))
            for span, (paths, fits, _) in found:
                seen[wording := topics.wording(question, span, [own for own, _ in found])] += 1
                if seen[wording] <= _ENOUGH:
                    yield Lesson(wording, np.array(sorted(span.ids)), paths, fits, len(found))


def _ids(graph: Graph, name: str) -> list[int]:
    return [graph.positions[name]] if graph.has(name) else graph.spellings.whole(name)
