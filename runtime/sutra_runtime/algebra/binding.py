"""Binding: file a vector under a role, and get it back.

Text embeddings are correlated, so they make poor keys. A scheme first turns a role into a key of
its own, which callers may keep and reuse. Roles, keys and vectors all have one row or q rows.
"""

from functools import lru_cache
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from sutra_runtime.algebra.roles import mask, peak
from sutra_runtime.core import hashing
from sutra_runtime.core.arrays import Floats, Indices, reciprocal
from sutra_runtime.core.backend import concatenate, library, like, on_host, take, take_along
from sutra_runtime.faults import SetupFault, did_you_mean, listing, quote

Key = NDArray[Any]


class Binding(Protocol):
    """`bind` is linear in the filler, and `unbind` with the same key undoes it."""

    def __hash__(self) -> int: ...
    def key(self, role: Floats) -> Key: ...
    def bind(self, key: Key, filler: Floats) -> Floats: ...
    def unbind(self, key: Key, record: Floats) -> Floats: ...


class SignFlip:
    """Flip the components that the role's mask marks. It commutes, and is its own inverse."""

    def key(self, role: Floats) -> Key:
        return mask(role)

    def bind(self, key: Key, filler: Floats) -> Floats:
        bound: Floats = key * filler
        return bound

    unbind = bind


class Rotation:
    """Rounds of sign flips, a fixed shuffle and a Hartley transform: orthogonal, in O(d log d)."""

    def key(self, role: Floats) -> Key:
        return mask(role)

    def bind(self, key: Key, filler: Floats) -> Floats:
        for shuffle, _ in _rounds(filler.shape[1]):
            filler = _hartley(take(key * filler, shuffle, 1))
        return filler

    def unbind(self, key: Key, record: Floats) -> Floats:
        for _, inverse in reversed(_rounds(record.shape[1])):
            record = key * take(_hartley(record), inverse, 1)
        return record


@lru_cache(maxsize=8)
def _rounds(width: int) -> list[tuple[Indices, Indices]]:
    shuffles = hashing.permutations("rotation", ["0", "1"], width)
    return [(shuffle, shuffle.argsort()) for shuffle in shuffles]


def _hartley(vectors: Floats) -> Floats:
    """An orthogonal transform of any width that is its own inverse."""
    half = library(vectors).fft.rfft(vectors, norm="ortho")
    mirrored = take(half, np.arange((vectors.shape[1] - 1) // 2, 0, -1), 1)
    whole: Floats = concatenate([half.real - half.imag, mirrored.real + mirrored.imag], 1)
    return whole


class Permutation:
    """Shuffle the components in an order drawn from the role's mask."""

    def key(self, role: Floats) -> Key:
        seeds = [bits.tobytes().hex() for bits in np.packbits(mask(role) < 0, axis=1)]
        order = hashing.permutations("permutation", seeds, role.shape[1])
        return np.stack([order, order.argsort(axis=1)], axis=1)

    def bind(self, key: Key, filler: Floats) -> Floats:
        bound: Floats = take_along(filler, key[:, 0])
        return bound

    def unbind(self, key: Key, record: Floats) -> Floats:
        filler: Floats = take_along(record, key[:, 1])
        return filler


class Hadamard:
    """Multiply by the role as it is. Undoing that divides, which magnifies crosstalk unless ±1."""

    def key(self, role: Floats) -> Key:
        alive = like(np.abs(plain := on_host(role)) > 1e-7 * peak(plain)[:, None], role)
        both: Key = library(role).stack([role, reciprocal(role * alive)], axis=1)
        return both

    def bind(self, key: Key, filler: Floats) -> Floats:
        bound: Floats = key[:, 0] * filler
        return bound

    def unbind(self, key: Key, record: Floats) -> Floats:
        filler: Floats = key[:, 1] * record
        return filler


class Convolution:
    """Circular convolution with the role's mask, its spectrum flattened to be invertible."""

    def key(self, role: Floats) -> Key:
        spectrum = np.fft.rfft(mask(role).astype(np.float64))
        spectrum[np.abs(spectrum) < 1e-6] = 1
        phases: Key = (spectrum / np.abs(spectrum)).astype(np.complex64)
        return phases

    def bind(self, key: Key, filler: Floats) -> Floats:
        fft = library(filler).fft
        bound: Floats = fft.irfft(key * fft.rfft(filler), n=filler.shape[1])
        return bound

    def unbind(self, key: Key, record: Floats) -> Floats:
        return self.bind(key.conj(), record)


class Correlation(Convolution):
    """Circular correlation: convolution's inverse, used as the binding."""

    def key(self, role: Floats) -> Key:
        return super().key(role).conj()


DEFAULT = "sign-flip"
SCHEMES: dict[str, Binding] = {
    "sign-flip": SignFlip(),
    "rotation": Rotation(),
    "permutation": Permutation(),
    "hadamard": Hadamard(),
    "convolution": Convolution(),
    "correlation": Correlation(),
}


def scheme(name: str) -> Binding:
    if found := SCHEMES.get(name.lower().replace("_", "-")):
        return found
    help = did_you_mean(name, SCHEMES) or f"choose {listing(SCHEMES, 'or')}"
    raise SetupFault("unknown-binding", f"there is no binding scheme {quote(name)}", help)


def name_of(binding: Binding) -> str:
    return next(name for name, known in SCHEMES.items() if known is binding)


def key_for(binding: Binding, role: Floats) -> Key:
    """`binding.key(role)`, on the role's device, and remembered for single roles."""
    if isinstance(binding, Hadamard):  # the only key that a gradient can pass through
        return binding.key(role)
    plain = on_host(role)
    key: Key = like(
        _remembered_key(binding, plain.tobytes()) if len(role) == 1 else binding.key(plain), role
    )
    return key


@lru_cache(maxsize=1024)
def _remembered_key(binding: Binding, role: bytes) -> Key:
    return binding.key(np.frombuffer(role, np.float32)[None])
