"""The memory tier's builtins: codebooks, snap and ranking."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from sutra.core.types import BOOL, CODEBOOK, ENTRIES, INT, MATCH, NUMBER, STRING, VECTOR, list_of
from sutra.ir.operations import REQUIRED, Param, Topic, copying
from sutra.values.environment import Environment
from sutra.values.kinds import VectorMap
from sutra.values.persistent import stacked
from sutra_runtime.core.arrays import Floats, lengths
from sutra_runtime.core.backend import on_host
from sutra_runtime.faults import Fault, quote
from sutra_runtime.memory import learned, rank, snap
from sutra_runtime.memory.codebook import MEANING, Codebook, Entries, VectorList, blend, check_view
from sutra_runtime.memory.graph import Nodes
from sutra_runtime.memory.matches import Matches, Ranking, unjudged
from sutra_runtime.search.query import directions

_KEYS = "the map's keys"

builtin = Topic("Search")

AT_LEAST = Param(NUMBER, None, named=True)
_APPROXIMATE = Param(BOOL, False)
LABEL = Param(STRING, each=True, verify=lambda book, label: book.ids([label]))
_MATCH = {"m": MATCH}


_BY = Param(STRING, MEANING, named=True, vet=check_view)
_QUERY = Param(VECTOR, embeds=True)
_TEXT = Param(STRING, each=True)
_COMBINE = Param(STRING, "bundle", named=True, vet=learned.way)


@builtin(
    "snap",
    {"v": _QUERY, "where": ENTRIES, "at_least": AT_LEAST, "by": _BY},
    MATCH,
    batched=True,
    searches=True,
    merges=True,
)
def snap_vector(v: Floats, where: Entries, at_least: float | None, by: str) -> Matches:
    """Which entry is this, under the noise? With `at_least`, which entry means about this, with
    at least that cosine? The match is not found unless the answer is clear. A text is embedded."""
    return snap.snap(v, where.by(by), at_least)


@builtin(
    "snap",
    {"text": _TEXT, "where": ENTRIES, "at_least": AT_LEAST, "by": _BY._replace(default=REQUIRED)},
    MATCH,
    batched=True,
    searches=True,
)
def snap_text(text: list[str], where: Entries, at_least: float | None, by: str) -> Matches:
    """Search for a text by its `"spelling"`, its `"meaning"` or `"both"`. `at_least` is 0.5
    unless given, but by meaning only that very entry is found without it."""
    space, where = where.book.space, where.by(by)
    queries = blend(by, lambda: space.embed(text), text, space.width)
    return snap.snap(queries, where, at_least, are_texts=True)


builtin(
    "nearest",
    {
        "v": _QUERY,
        "where": ENTRIES,
        "k": Param(INT, 10),
        "metric": Param(STRING, "cosine"),
        "approximate": _APPROXIMATE,
        "by": _BY,
    },
    list_of(MATCH),
    """The `k` closest entries, best first, without judging them. With `metric: "euclidean"` the
    score is the distance.""",
    batched=True,
)(
    lambda v, where, k, metric, approximate, by: rank.nearest(
        v, where.by(by), k, metric, approximate
    )
)

builtin(
    "cone",
    {
        "origin": VECTOR,
        "direction": VECTOR,
        "where": ENTRIES,
        "spread": Param(NUMBER, 0.5),
        "k": Param(INT, 10),
        "approximate": _APPROXIMATE,
    },
    list_of(MATCH),
    """The entries whose displacement from `origin` has a cosine of at least `spread` with
    `direction`, best first. That cosine is the score.""",
    batched=True,
)(rank.cone)


for _name, _type, _doc, _read in (
    (".found", BOOL, "Whether the answer was clear.", lambda m: m.found.tolist()),
    (".absent", BOOL, "Whether it is a field that was left out.", lambda m: m.absent.tolist()),
    (".label", STRING, "The entry's label. An error if not found.", Matches.labels),
    (".vector", VECTOR, "The entry's vector. An error if not found.", Matches.vectors),
    (".score", NUMBER, "The best entry's cosine.", lambda m: m.scores.tolist()),
    (".confidence", NUMBER, "How likely it is, from 0 to 1.", lambda m: m.confidences().tolist()),
    (".index", INT, "Its place in the list or codebook. An error if not found.", Matches.places),
    (".runner_up", MATCH, "The next best entry that is no twin of it.", Matches.runners_up),
):
    builtin(_name, _MATCH, _type, _doc, batched=True)(_read)


@builtin("==", {"a": MATCH, "b": MATCH}, BOOL)
def same_label(a: Matches, b: Matches) -> bool:
    """Whether the labels are equal."""
    return a.labels() == b.labels()


builtin("!=", {"a": MATCH, "b": MATCH}, BOOL, "Whether they differ.")(
    lambda a, b: not same_label(a, b)
)


@builtin("[]", {"book": CODEBOOK, "label": LABEL}, VECTOR, batched=True)
def entry(book: Codebook, label: list[str]) -> Floats:
    """An entry's vector. `??` handles a label that is not there."""
    return book.vectors(book.ids(label))


builtin(
    ".only()",
    {"book": CODEBOOK, "labels": list_of(STRING)},
    ENTRIES,
    "Those of these labels that are entries, as a place to search.",
)(lambda book, labels: book.only(labels))
builtin("length", {"items": CODEBOOK}, INT)(lambda book: len(book.entries.ids))


@builtin(
    "codebook",
    {"labels": list_of(STRING), "examples": list_of(VECTOR), "combine": _COMBINE},
    CODEBOOK,
)
@builtin(
    "codebook",
    {"labels": list_of(STRING), "examples": list_of(STRING), "combine": _COMBINE},
    CODEBOOK,
)
def learn(
    env: Environment, labels: Sequence[str], examples: Sequence[Any], combine: str
) -> Codebook:
    """An entry for each label, learnt from the vectors or texts beside it. Those that share a label
    combine by `"bundle"`, `"examples"` or `"discriminant"`."""
    if len(labels) != len(examples) or not labels:
        title = f"each example needs a label, but {len(examples):,} have {len(labels):,}"
        raise Fault("bad-value", title)
    if not all(map(str.strip, labels)):
        raise Fault("empty-text", "a label has nothing in it")
    given: Any = list(examples) if isinstance(examples[0], str) else stacked(examples)
    if isinstance(given, np.ndarray):
        directions(given, "an example")
    return learned.way(combine)("the codebook", list(labels), given, env.space)


@builtin("codebook", {"labels": list_of(STRING)}, CODEBOOK)
def codebook(env: Environment, labels: Sequence[str]) -> Codebook:
    """An entry for each text."""
    return Codebook("the codebook", labels, env.space)


def stands(m: Matches) -> Any:
    return m.stands.tolist()


def listed(where: Entries) -> Ranking:
    """Each entry as an exact match, which stands in for its label, its vector or its node."""
    ids = where.book.in_order(where.ids)
    return Ranking(unjudged(where, ids, np.ones(len(ids), np.float32)).home, 0, len(ids))


def node_vector(nodes: Nodes) -> Floats:
    if nodes.home is None or (nodes.sizes != 1).any():
        title = f"only a single node has a vector, but this set has {nodes.sizes[0]}"
        raise Fault("bad-value", title, "walk the set with `foreach`")
    return nodes.home.vectors(nodes.ids)


def vector_list(env: Environment, rows: Sequence[Floats], name: str = "the list") -> VectorList:
    array = on_host(stacked(rows)) if rows else np.empty((0, env.space.width), np.float32)
    return VectorList(name, array, env.space)


def vector_map(
    env: Environment, keys: Sequence[Floats | str], values: tuple[Any, ...]
) -> VectorMap:
    """A key may come as the text that is to be embedded."""
    texts = tuple(key if isinstance(key, str) else None for key in keys)
    written = [text for text in texts if text is not None]
    embedded = iter(env.embed(written)[:, None] if written else ())
    rows = [next(embedded) if isinstance(key, str) else key for key in keys]
    # In the order of their first components, equal vectors are neighbours.
    named = sorted(
        (row[0, 0], t, i) for i, (row, t) in enumerate(zip(rows, texts, strict=True)) if t
    )
    for (_, one, i), (_, other, j) in pairwise(named):
        if one != other and _are_same(rows[i], rows[j]).any():
            raise twin_keys(env, one, other)
    return VectorMap(vector_list(env, rows, _KEYS), values, texts)


def _are_same(keys: Floats, key: Floats) -> np.ndarray:
    return lengths(keys - key) <= 1e-5 * lengths(key)


def twin_keys(env: Environment, one: str, other: str) -> Fault:
    title = f"{env.space.name} cannot tell the keys {quote(one)} and {quote(other)} apart"
    return Fault("twins", title, "use `string` keys, or the entries of a codebook, which differ")


@copying
def with_vector_key(env: Environment, map: VectorMap, key: Floats | str, value: Any) -> VectorMap:
    """Replace the value of that very key, or else add one."""
    text, key = (key, env.embed([key])) if isinstance(key, str) else (None, key)
    keys = map.keys.vectors(map.keys.entries.ids)
    is_same = _are_same(keys, on_host(key))
    for earlier in (map.texts[i] for i in np.flatnonzero(is_same)):
        if text is not None and earlier not in (None, text):
            raise twin_keys(env, earlier or "", text)
    others = np.flatnonzero(~is_same)
    values, texts = ([column[i] for i in others] for column in (map.values, map.texts))
    kept = vector_list(env, [keys[others], key], _KEYS)
    return VectorMap(kept, (*values, value), (*texts, text))
