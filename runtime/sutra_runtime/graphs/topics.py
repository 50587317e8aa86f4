"""The nodes that a question is about, and its wording without them."""

import re
from collections.abc import Sequence

from sutra_runtime.memory.graph import Graph
from sutra_runtime.memory.mentions import Span, plain_word, words_in

TOPIC, OTHER = "X", "Y"
_BRACKETS = re.compile(r"\[([^][]+)\]")


def marked(graph: Graph, question: str) -> list[Span]:
    """What is in brackets. A span has no ids if it names no node."""
    spans = []
    for found in _BRACKETS.finditer(question):
        name = found[1].strip()
        ids = [graph.positions[name]] if graph.has(name) else graph.spellings.whole(name)
        spans.append(Span(len(name), *found.span(), ids))
    return spans


def named(graph: Graph, question: str, usual: set[str]) -> list[Span]:
    """The names in it, best first. One made of `usual` words counts only if there is no other."""
    words = words_in(question)
    plain = [plain_word(word[0]) for word in words]

    def is_name(i: int) -> bool:
        return 0 < i < len(words) and words[i][0][0].isupper() and plain[i] not in usual

    spans, own, common = graph.spellings(question), [], []
    inside = [
        [i for i, word in enumerate(words) if span.start <= word.start() < span.stop]
        for span in spans
    ]
    for span, places in zip(spans, inside, strict=True):
        if all(plain[i] in usual for i in places):
            common += [span] * any(words[i][0][0].isupper() and i for i in places)
        elif is_name(places[0] - 1) or is_name(places[-1] + 1):  # it is part of some longer name
            own.append(span._replace(merit=0, ids=[]))
        else:
            own.append(span)
    if own or common:
        return sorted(own, key=lambda span: -span.merit) or common
    return spans[:1] if usual.issuperset(plain) else []


def wording(question: str, topic: Span, topics: Sequence[Span]) -> str:
    for span in sorted(topics, key=lambda span: -span.start):
        mark = TOPIC if span is topic else OTHER
        question = question[: span.start] + mark + question[span.stop :]
    return " ".join(question.replace("_", " ").split())
