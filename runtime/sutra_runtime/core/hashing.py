"""Pseudo-random bits that are the same on every machine and in every release.

Saved vectors depend on these, so they come from SHAKE-256: numpy's generators may change.
"""

import hashlib
from collections.abc import Iterable, Sequence

import numpy as np

from sutra_runtime.core.arrays import Floats, Indices


def _stream(purpose: str, seed: str, size: int) -> bytes:
    return hashlib.shake_256(f"sutra/{purpose}\0{seed}".encode()).digest(size)


def signs(purpose: str, seeds: Sequence[str], width: int) -> Floats:
    """One ±1 row for each seed: (n, d). Different purposes give unrelated rows."""
    size = (width + 7) // 8
    packed = np.frombuffer(b"".join([_stream(purpose, seed, size) for seed in seeds]), np.uint8)
    rows = np.unpackbits(packed.reshape(-1, size), axis=1, count=width).astype(np.float32)
    rows *= -2
    rows += 1
    return rows


def directions(purpose: str, seeds: Sequence[str], width: int) -> Floats:
    """As `signs`, scaled to length 1."""
    rows = signs(purpose, seeds, width)
    rows *= width**-0.5
    return rows


def permutations(purpose: str, seeds: Sequence[str], width: int) -> Indices:
    """One permutation of the components for each seed: (n, d)."""
    keys = np.frombuffer(b"".join([_stream(purpose, seed, 8 * width) for seed in seeds]), "<u8")
    return keys.reshape(-1, width).argsort(axis=1, kind="stable")


def fingerprint(parts: Iterable[str]) -> str:
    """A name for a sequence of texts, fit for a file."""
    text = "".join([f"{len(part)}:{part}" for part in parts])
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]
