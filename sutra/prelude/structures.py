"""Sets, products, numbers and places, each in one vector."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sutra.core.types import CODEBOOK, ENTRIES, MATCH, NUMBER, STRING, VECTOR, list_of
from sutra.ir.operations import Param, Topic
from sutra.values import gradients
from sutra.values.environment import Environment
from sutra_runtime.algebra import encodings
from sutra_runtime.core.arrays import Floats
from sutra_runtime.memory.codebook import Codebook, Entries
from sutra_runtime.memory.scale import Scale

builtin = Topic("Sets, products and numbers")


@builtin("members", {"v": VECTOR, "where": ENTRIES}, list_of(MATCH), may_miss=True)
def members(v: Floats, where: Entries) -> Any:
    """Every entry in a plain bundle, with its weight as its score. An error that `??` handles,
    unless they explain all of `v`."""
    from sutra_runtime.decoding import sets

    return sets.members(v, where)


@builtin("factor", {"v": VECTOR, "books": list_of(ENTRIES)}, list_of(MATCH), may_miss=True)
def factor(env: Environment, v: Floats, books: Sequence[Entries]) -> Any:
    """The entries of `bind(A[a], bind(B[b], C[c]))`, given `[A, B, C]`. An error that `??` handles,
    unless `v` has just one such reading."""
    from sutra_runtime.decoding import products

    return products.factor(env.binding, v, list(books))


@builtin(
    "translate",
    {"axis": VECTOR, "v": VECTOR, "amount": Param(NUMBER, each=True)},
    VECTOR,
    batched=True,
    native=True,
)
def translate(axis: Floats, v: Floats, amount: list[float]) -> Floats:
    """Move `v` along an axis. Amounts add up, and similarity falls with distance."""
    return encodings.translate(axis, v, gradients.array(amount, np.float64))


_STEPS = {"step": Param(NUMBER, 1.0, named=True), "width": Param(NUMBER, None, named=True)}


@builtin("scale", {"name": STRING, "low": NUMBER, "high": NUMBER, **_STEPS}, CODEBOOK)
def scale(env: Environment, name: str, *numbers: Any) -> Codebook:
    """A codebook of numbers. Two are alike if they are less than `width` apart, which by default is
    ten steps. `Price[30]` is an entry, and `number(match)` reads one back."""
    return Scale("the scale", env.space, name, *numbers)
