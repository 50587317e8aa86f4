"""Numbers that remember the tensor they came from, so that gradients can pass through them."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sutra.values.scalars import LONG, Scalars
from sutra_runtime.core import backend


class Fuzzy(float):
    """A truth value from -1 (false) to 1 (true)."""


def _lifted(operation: Callable[..., Any], reflected: bool = False) -> Callable[..., Any]:
    def run(*operands: Any) -> Traced:
        operands = operands[::-1] if reflected else operands
        value = operation(*map(float, operands))
        return Traced(value, operation(*(getattr(x, "tensor", x) for x in operands)))

    return run


class Traced(float):
    tensor: Any

    def __new__(cls, value: float, tensor: Any) -> Traced:
        number = super().__new__(cls, value)
        number.tensor = tensor
        return number

    __add__, __radd__ = _lifted(operator.add), _lifted(operator.add, True)
    __sub__, __rsub__ = _lifted(operator.sub), _lifted(operator.sub, True)
    __mul__, __rmul__ = _lifted(operator.mul), _lifted(operator.mul, True)
    __mod__, __rmod__ = _lifted(operator.mod), _lifted(operator.mod, True)
    __truediv__, __rtruediv__ = _lifted(operator.truediv), _lifted(operator.truediv, True)
    __neg__, __pos__, __abs__ = _lifted(operator.neg), _lifted(operator.pos), _lifted(abs)


class _TracedFuzzy(Traced, Fuzzy):
    pass


def fuzzy(x: float) -> Fuzzy:
    return _TracedFuzzy(x, x.tensor) if isinstance(x, Traced) else Fuzzy(x)


def numbers(values: Any) -> list[float]:
    """The items of an array of one axis."""
    plain: list[float] = values.tolist()
    return (
        list(map(Traced, plain, values, strict=True))
        if getattr(values, "requires_grad", False)
        else plain
    )


def column(values: Any) -> Any:
    """As `numbers`, but many that have no gradient stay an array."""
    if type(values) is np.ndarray and len(values) >= LONG:
        return Scalars(values.astype(np.float64))
    return numbers(values)


def array(values: Sequence[float], dtype: Any) -> Any:
    """The inverse of `numbers`."""
    first = next((x.tensor for x in values if isinstance(x, Traced)), None)
    if first is None:
        return np.array(values, dtype)
    tensors = [x.tensor if isinstance(x, Traced) else first.new_tensor(x) for x in values]
    return backend.library(first).stack(tensors)


def function(plain: Callable[..., float], name: str) -> Callable[..., float]:
    """A function of numbers, which torch has under this name."""

    def run(*operands: float) -> float:
        value, tensors = plain(*operands), [x.tensor for x in operands if isinstance(x, Traced)]
        if not tensors:
            return value
        own = getattr(backend.library(tensors[0]), name)
        return Traced(value, own(*(getattr(x, "tensor", x) for x in operands)))

    return run
