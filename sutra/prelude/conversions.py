"""The operations that turn a value of one type into another."""

import operator
from collections.abc import Sequence
from typing import Any

from sutra.core.types import (
    BOOKS,
    BOOL,
    CODEBOOK,
    ENTRIES,
    FUZZY,
    GRAPH,
    INT,
    MATCH,
    NODES,
    NUMBER,
    SET_ITEMS,
    STRING,
    VECTOR,
    Type,
    array_of,
    list_of,
    set_of,
)
from sutra.ir.operations import Builtin, Param, internal
from sutra.prelude import maps, memory, numbers, text, truth
from sutra.values.environment import Environment
from sutra.values.gradients import Fuzzy
from sutra_runtime.faults import Fault
from sutra_runtime.memory.graph import Nodes
from sutra_runtime.memory.matches import Matches, Ranking
from sutra_runtime.records.records import Records

Table = dict[tuple[Type, Type], Builtin]
_ON_ARRAYS = {float: lambda whole: whole.astype(float)}


def _table(*rows: tuple[Type, Type, Any], batched: bool = False) -> Table:
    return {
        (a, b): internal(run, [a], b, batched=batched, on_arrays=_ON_ARRAYS.get(run))
        for a, b, run in rows
    }


def _search_nodes(env: Environment, nodes: Nodes) -> Any:
    return nodes.entries if nodes.home else env.codebook_of(()).entries


def _decided(p: float) -> bool:
    if abs(p) < 0.5:
        raise Fault("bad-value", f"{p:+.2f} is neither true nor false", "compare it, as in `p > 0`")
    return p > 0


# These apply anywhere.
IMPLICIT: Table = _table(
    (INT, NUMBER, float),
    (FUZZY, NUMBER, operator.pos),
    (BOOL, FUZZY, lambda b: Fuzzy(1 if b else -1)),
    *((book, CODEBOOK, lambda book: book) for book in BOOKS if book != CODEBOOK),
    *((book, ENTRIES, lambda book: book.entries) for book in BOOKS),
    (GRAPH, NODES, lambda graph: Nodes.of(graph.entries)),
    (NODES, ENTRIES, _search_nodes),
    (list_of(STRING), ENTRIES, lambda env, texts: env.codebook_of(texts).entries),
    (list_of(VECTOR), ENTRIES, lambda env, rows: memory.vector_list(env, rows).entries),
) | _table(
    (MATCH, STRING, Matches.labels),
    (MATCH, VECTOR, Matches.vectors),
    (MATCH, NODES, Matches.nodes),
    batched=True,
)

# These apply only where one type is plainly wanted, so never to an operator's operands.
ON_DEMAND: Table = _table(
    (INT, FUZZY, truth.degree),
    (NUMBER, FUZZY, truth.degree),
    *((list_of(item), set_of(item), maps.members_of) for item in SET_ITEMS),
    *((set_of(item), list_of(item), maps.in_order) for item in SET_ITEMS),
    (NODES, list_of(STRING), lambda nodes: tuple(nodes.names()[0])),
    (NODES, list_of(MATCH), lambda nodes: memory.listed(nodes.entries) if nodes.home else ()),
    *((book, list_of(STRING), lambda book: tuple(book.listing())) for book in BOOKS),
    *((book, list_of(MATCH), lambda book: memory.listed(book.entries)) for book in BOOKS),
) | _table((NODES, VECTOR, memory.node_vector), batched=True)

# These need a cast.
EXPLICIT: Table = _table(
    (NUMBER, INT, numbers.whole),
    (BOOL, INT, lambda b: 1 if b else -1),
    (BOOL, NUMBER, lambda b: 1.0 if b else -1.0),
    (FUZZY, BOOL, _decided),
    *((scalar, STRING, text.text_of) for scalar in (INT, NUMBER, BOOL, FUZZY)),
)


def of_record(source: Type, target: Type) -> Builtin | None:
    """A record is a vector, and an array field a list without its absent tail."""
    run: Any = None
    if source.record and target == VECTOR:
        run = Records.vectors
    elif source.name == "array" and target == list_of(source.args[0]):
        run = Records.items
    elif source == array_of(MATCH) and target == list_of(STRING):
        run = Records.labels
    return internal(run, [source], target, batched=True) if run else None


def each_item(conversion: Builtin) -> Builtin:
    """Convert every item of a list."""

    def convert(env: Environment, items: Sequence[Any]) -> tuple[Any, ...]:
        if type(items) is Ranking:
            whole = items.together()
        elif (
            items
            and type(first := items[0]) is Matches
            and all(m.home is first.home for m in items)
        ):
            whole = first.join(items)
        else:
            context = (env,) if conversion.needs_env else ()
            converted = [conversion.run(*context, item) for item in items]
            return tuple([item[0] if isinstance(item, list) else item for item in converted])
        if not len(whole):
            return ()
        done = conversion.run(whole)
        return tuple(
            done.split() if type(done) is Nodes else done if type(done) is list else done[:, None]
        )

    def labels(env: Environment, lists: list[Sequence[Any]]) -> list[tuple[Any, ...]]:
        """A ranking's labels are a run of its search's."""
        return [
            r.home.label_tuple[r.start : r.stop] if type(r) is Ranking else convert(env, r)
            for r in lists
        ]

    (param,) = conversion.params.values()
    source, target = list_of(param.type), list_of(conversion.returns)
    if conversion.run is Matches.labels:
        return internal(labels, [Param(source, each=True)], target, batched=True)
    return internal(convert, [source], target)
