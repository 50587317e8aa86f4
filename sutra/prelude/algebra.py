"""The algebraic tier's builtins. The arithmetic is in the runtime."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from sutra.core.types import FUZZY, INT, NUMBER, STRING, VECTOR, list_of
from sutra.ir.operations import Param, Topic, costing, scanning
from sutra.prelude.collections import position
from sutra.values import gradients
from sutra.values.environment import Environment
from sutra.values.gradients import Fuzzy
from sutra_runtime.algebra import roles, vectors
from sutra_runtime.algebra.binding import SCHEMES, key_for
from sutra_runtime.algebra.spelling import spelling
from sutra_runtime.core import arrays
from sutra_runtime.core.arrays import Floats
from sutra_runtime.core.backend import library, like
from sutra_runtime.faults import Fault

binding = Topic("Binding", native=True)
builtin = Topic("Vectors", native=True)

_ONE = {"v": VECTOR}
_TWO = {"a": VECTOR, "b": VECTOR}
_FACTOR = Param(NUMBER, each=True)
_ROTATION = SCHEMES["rotation"]
_SHARP = 0.99


@binding("embed", {"text": Param(STRING, each=True)}, VECTOR, batched=True, slow=True)
def embed(env: Environment, text: list[str]) -> Floats:
    """The substrate's vector for a text: centred and of length 1, unless the run is raw."""
    return env.embed(text)


@builtin("spelling", {"text": Param(STRING, each=True)}, VECTOR, batched=True)
def spelt(env: Environment, text: list[str]) -> Floats:
    """The bundle of the text's character trigrams, of length 1."""
    return spelling(text, env.space.width)


@binding("bind", {"role": VECTOR, "filler": VECTOR}, VECTOR, batched=True)
def bind(env: Environment, role: Floats, filler: Floats) -> Floats:
    """File `filler` under `role`, with the program's binding scheme."""
    return env.binding.bind(key_for(env.binding, role), filler)


@binding("unbind", {"role": VECTOR, "record": VECTOR}, VECTOR, batched=True)
def unbind(env: Environment, role: Floats, record: Floats) -> Floats:
    """Recover what `record` holds under `role`; `snap` removes the crosstalk."""
    return env.binding.unbind(key_for(env.binding, role), record)


@binding("rotate", {"role": VECTOR, "v": VECTOR}, VECTOR, batched=True)
def rotate(role: Floats, v: Floats) -> Floats:
    """Bind by rotation, whatever the scheme. It does not commute or cancel, so it nests."""
    return _ROTATION.bind(key_for(_ROTATION, role), v)


@binding("unrotate", {"role": VECTOR, "v": VECTOR}, VECTOR, batched=True)
def unrotate(role: Floats, v: Floats) -> Floats:
    """Undo `rotate`."""
    return _ROTATION.unbind(key_for(_ROTATION, role), v)


@binding("bundle", {"parts": Param(VECTOR, many=True)}, VECTOR, batched=True)
def bundle(*parts: Floats) -> Floats:
    """The plain sum, so that length tells how much is in it."""
    return vectors.bundle(parts)


@binding("bundle", {"parts": list_of(VECTOR)}, VECTOR)
@costing(lambda _, parts: len(parts) >> 2)
def bundle_list(env: Environment, parts: Sequence[Floats]) -> Floats:
    return vectors.bundle(parts) if parts else zero_vector(env)


@builtin("zero_vector", {}, VECTOR)
def zero_vector(env: Environment) -> Floats:
    """All zeros: the empty bundle."""
    return np.zeros((1, env.space.width), np.float32)


@builtin("vector", {"numbers": list_of(NUMBER)}, VECTOR, native=False)
@scanning
def from_numbers(env: Environment, numbers: Sequence[float]) -> Floats:
    """The vector with these components, which must be as many as the space has."""
    if len(numbers) != env.space.width:
        title = (
            f"a vector of {env.space.name} has {env.space.width} components, not {len(numbers):,}"
        )
        raise Fault("mixed-spaces", title)
    row: Floats = gradients.array(list(numbers), np.float32)[None]
    return row


def _measure(name: str, params: dict[str, Any], doc: str, measure: Any) -> None:
    builtin(name, params, NUMBER, doc, batched=True)(lambda *rows: gradients.column(measure(*rows)))


_measure("similarity", _TWO, "The cosine, or 0 if either is zero.", vectors.similarity)
_measure("dot", _TWO, "The inner product.", arrays.dots)
_measure("distance", _TWO, "The Euclidean distance.", vectors.distance)
_measure("magnitude", _ONE, "The Euclidean length.", vectors.magnitude)


@builtin("==", _TWO, FUZZY, batched=True)
def alike(a: Floats, b: Floats) -> list[Fuzzy]:
    """The cosine, as a truth value."""
    return list(map(gradients.fuzzy, gradients.numbers(vectors.similarity(a, b))))


@builtin("!=", _TWO, FUZZY, batched=True)
def unlike(a: Floats, b: Floats) -> list[Fuzzy]:
    """Minus the cosine, as a truth value."""
    return alike(a, -b)


for _names, _params, _doc, _operation in (
    ("+", _TWO, "Component by component.", operator.add),
    ("- displacement", _TWO, "`a` minus `b`, component by component.", operator.sub),
    ("* hadamard", _TWO, "Component by component. This is not `bind`.", operator.mul),
    ("/", _TWO, "Component by component.", operator.truediv),
    ("-", _ONE, "", operator.neg),
    ("+", _ONE, "", operator.pos),
    ("normalize", _ONE, "Scale to length 1. Zero stays zero.", vectors.normalize),
    ("sign", _ONE, "±1 for each component, and 1 for a zero.", vectors.sign),
    ("project", {**_ONE, "onto": VECTOR}, "The part of `v` along `onto`.", vectors.project),
):
    builtin(_names, _params, VECTOR, _doc, batched=True)(_operation)


@builtin("reject", {**_ONE, "from": VECTOR}, VECTOR, batched=True)
def reject(v: Floats, away: Floats) -> Floats:
    """What is left of `v` without its part along `from`."""
    return v - vectors.project(v, away)


def _column(factors: list[float], beside: Floats) -> Any:
    return like(gradients.array(factors, np.float32), beside)[:, None]


builtin("*", {**_ONE, "x": _FACTOR}, VECTOR, "Scale.", batched=True)(lambda v, x: v * _column(x, v))
builtin("*", {"x": _FACTOR, **_ONE}, VECTOR, "Scale.", batched=True)(lambda x, v: v * _column(x, v))
builtin("/", {**_ONE, "x": _FACTOR}, VECTOR, "Scale down.", batched=True)(
    lambda v, x: v / _column(x, v)
)


@builtin("[]", {**_ONE, "index": INT}, NUMBER, batched=True)
def component(v: Floats, index: int) -> Any:
    """One component."""
    return gradients.numbers(v[:, position(index, v.shape[1])])


@builtin("permute", {**_ONE, "shift": Param(INT, 1)}, VECTOR, batched=True)
def shift(v: Floats, shift: int) -> Floats:
    """Move the components round by `shift` places; a negative shift undoes it."""
    rolled: Floats = library(v).roll(v, shift % v.shape[1], 1)
    return rolled


@binding("permutation_key", {"name": STRING}, VECTOR)
def role(env: Environment, name: str) -> Floats:
    """The ±1 vector that `role name;` declares."""
    return roles.role(name, env.space.width)


def _weights(scores: Sequence[float], options: Sequence[Any]) -> list[float]:
    if len(scores) != len(options) or not scores:
        title = f"`select` needs a score for each option, but has {len(scores)} for {len(options)}"
        raise Fault("bad-value", title)
    return gradients.numbers(vectors.softmax(gradients.array(scores, np.float64)))


def select_rows(*items: Any) -> Floats:
    scores = np.column_stack(np.broadcast_arrays(*items[: len(items) // 2]))
    weights = vectors.softmax(scores).astype(np.float32).T[:, :, None]
    return vectors.bundle([v * w for v, w in zip(items[len(weights) :], weights, strict=True)])


_OPTIONS = {"options": list_of(VECTOR)}


@builtin("select", {"scores": list_of(FUZZY), **_OPTIONS}, VECTOR, spread=select_rows)
@builtin("select", {"scores": list_of(FUZZY), "options": list_of(NUMBER)}, NUMBER)
@builtin("select", {"scores": list_of(NUMBER), **_OPTIONS}, VECTOR, spread=select_rows)
@builtin("select", {"scores": list_of(NUMBER), "options": list_of(NUMBER)}, NUMBER)
def select(scores: Sequence[float], options: Sequence[Any]) -> Any:
    """The options, summed with the softmax of the scores as weights."""
    pairs = zip(_weights(scores, options), options, strict=True)
    return sum(x * (w if isinstance(x, float) else _column([w], x)) for w, x in pairs)


@builtin("select", {"scores": list_of(FUZZY), "options": list_of(STRING)}, STRING)
@builtin("select", {"scores": list_of(NUMBER), "options": list_of(STRING)}, STRING)
def select_text(scores: Sequence[float], options: Sequence[str]) -> str:
    """The option whose weight is at least 0.99. Strings do not blend, so less is an error."""
    weights = _weights(scores, options)
    if (best := max(weights)) < _SHARP:
        help = "multiply the scores to sharpen them, or use `if`"
        raise Fault("bad-value", f"no string stands out: the best weight is {best:.2f}", help)
    return options[weights.index(best)]
