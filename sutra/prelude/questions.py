"""Learning to answer questions about a graph."""

from collections.abc import Sequence
from typing import Any

from sutra.core.types import BOOL, CODEBOOK, GRAPH, INT, NODES, STRING, list_of
from sutra.ir.operations import Param, Topic
from sutra_runtime.faults import Fault
from sutra_runtime.memory.codebook import Codebook
from sutra_runtime.memory.graph import Graph, Nodes

builtin = Topic("Questions")

_PATH = list_of(STRING)
_SOLVED = {"questions": list_of(STRING), "answers": list_of(list_of(STRING))}


@builtin(".learn()", {"graph": GRAPH, **_SOLVED, "hops": Param(INT, 3, named=True)}, CODEBOOK)
def learn(
    graph: Graph, questions: Sequence[str], answers: Sequence[Sequence[str]], hops: int
) -> Codebook:
    """Learn which path each wording asks for. Gives the codebook of paths that the rest take."""
    from sutra_runtime.graphs.questions import Questions

    return Questions(graph, questions, answers, hops)


def _learnt(book: Codebook) -> Any:
    from sutra_runtime.graphs.questions import Questions

    if not isinstance(book, Questions):
        raise Fault("bad-value", f"{book.name} did not come from a graph's `learn`")
    return book


@builtin(".topics()", {"paths": CODEBOOK, "question": STRING}, list_of(NODES), may_miss=True)
def topics(paths: Codebook, question: str) -> Any:
    """The nodes that a question is about. An error that `??` handles, if there is none."""
    return _learnt(paths).topics(question)


@builtin(
    ".path()",
    {"paths": CODEBOOK, "question": Param(STRING, each=True), "topic": NODES},
    _PATH,
    batched=True,
    may_miss=True,
)
def path(paths: Codebook, question: list[str], topic: Nodes) -> Any:
    """The path that it asks for from one of its topics. An error that `??` handles, if unclear."""
    count = max(len(question), len(topic))
    starts = topic.split() * (count // len(topic))
    return _learnt(paths).paths(question * (count // len(question)), starts)


@builtin(".returns()", {"paths": CODEBOOK, "path": _PATH}, BOOL)
def returns(paths: Codebook, path: Sequence[str]) -> Any:
    """Whether the answers let this path, or else most paths, come back to its topic."""
    return _learnt(paths).returns(path)
