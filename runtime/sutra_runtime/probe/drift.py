"""How a reading moves while the model answers a question."""

import re
import string
from collections import Counter
from collections.abc import Sequence

import numpy as np

from sutra_runtime.algebra.vectors import similarity
from sutra_runtime.core.arrays import Doubles
from sutra_runtime.core.measurements import Cell, ResultTable, mean
from sutra_runtime.probe.comparison import correlations
from sutra_runtime.probe.concepts import bundles
from sutra_runtime.probe.datasets import Question, about
from sutra_runtime.probe.evaluation import Evaluation, evaluate
from sutra_runtime.probe.extraction import extract
from sutra_runtime.probe.probe import Probe

_ANSWER_TOKENS = 12
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)


def _words(answer: str) -> list[str]:
    """As SQuAD compares answers: without case, punctuation or articles."""
    return re.sub(r"\b(a|an|the)\b", " ", answer.lower().translate(_NO_PUNCTUATION)).split()


def f1(answer: str, truth: str) -> float:
    given, wanted = _words(answer), _words(truth)
    return 2 * (Counter(given) & Counter(wanted)).total() / max(len(given) + len(wanted), 1)


def first_line(continuation: str) -> str:
    """A continuation up to the end of its first line that says something."""
    found = re.match(r"\s*\S[^\n]*", continuation)
    return found[0].rstrip() if found else ""


def _measure(probe: Probe, questions: Sequence[Question], texts: list[str]) -> dict[str, Doubles]:
    readings = probe.regardless(texts)
    found = [{probe.labels[id] for id in e.scores()} for e in extract(probe, texts, readings)]
    measures = {"concepts found": np.array([len(names) for names in found], float)}
    for name, sources in (
        ("question", [about("", q.question) for q in questions]),
        ("answer", [about("", *q.answers) for q in questions]),
    ):
        cosines = similarity(readings, bundles(sources, probe.space))
        own = [
            len(names & {t.value for t in e.terms}) for names, e in zip(found, sources, strict=True)
        ]
        measures[f"cosine with the {name}'s words"] = cosines.astype(float)
        measures[f"{name} words found"] = np.array(own, float)
    return measures


def evaluate_questions(probe: Probe, questions: Sequence[Question]) -> Evaluation:
    """The probe's scores on the bare questions, and the drift when each is put with its context."""
    scores = evaluate(probe, [about(q.asked, q.question) for q in questions])
    prompts = [question.prompt for question in questions]
    answers = [first_line(more) for more in probe.states.generate(prompts, _ANSWER_TOKENS)]
    answered = [prompt + answer for prompt, answer in zip(prompts, answers, strict=True)]
    probe.states.of(prompts + answered)  # together, they share all but their ends
    before, after = (_measure(probe, questions, texts) for texts in (prompts, answered))

    pairs = list(zip(answers, questions, strict=True))
    overlap = np.array([max(f1(answer, truth) for truth in q.answers) for answer, q in pairs])
    exact = np.array([_words(answer) in map(_words, q.answers) for answer, q in pairs])
    groups = {
        "all": overlap >= 0,
        "exact match": exact,
        "F1 at least 0.5": overlap >= 0.5,
        "F1 under 0.5": overlap < 0.5,
    }
    rows: list[tuple[Cell, ...]] = [
        (
            name,
            group,
            int(some.sum()),
            float(start[some].mean()),
            float(after[name][some].mean()),
            mean((after[name] - start)[some]),
        )
        for name, start in before.items()
        for group, some in groups.items()
        if some.any()
    ]
    figures = {"f1": float(overlap.mean()), "exact_match": float(exact.mean())}
    note = (
        f"The model's answers have an F1 of {overlap.mean():.3f}, and {exact.mean():.1%} are exact."
    )
    columns = "measure", "answers", "questions", "before", "after", "change"
    table = ResultTable("drift", "Before and after answering", note, columns, rows)
    changes = {f"change in {name}": after[name] - start for name, start in before.items()}
    related = correlations("drift_correlations", {"F1": overlap}, changes)
    return scores._replace(
        figures=scores.figures | figures, tables=[*scores.tables, table, related]
    )
