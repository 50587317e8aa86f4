"""Embedders whose weights cannot be seen. They are known by their vector for one fixed text."""

import warnings
from abc import abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sutra_runtime.core import cache
from sutra_runtime.core.arrays import Floats
from sutra_runtime.core.concurrency import Lock, cached_property
from sutra_runtime.core.hashing import fingerprint
from sutra_runtime.faults import Fault, SetupFault, SutraWarning, quote
from sutra_runtime.substrate import names
from sutra_runtime.substrate.embedder import Embedder, Encoded, Legibility
from sutra_runtime.substrate.identity import are_alike, sketch, width_of

# Stores and probes hold the sketch of this text, so it can never change.
FIXED_TEXT = "São Paulo's CAFÉ sold 4711 crème brûlées on Tuesday."


class Opaque(Embedder):
    """`place` tells apart the servers that may have a model of this name."""

    def __init__(self, name: str, place: str = "") -> None:
        self.name, self._place = name, place

    @abstractmethod
    def _vectors(self, texts: list[str]) -> Floats:
        """Through `checked`."""

    @cached_property
    def revision(self) -> str:
        """The one from the last run, unless the model has changed since."""
        try:
            (vector,) = self._vectors([FIXED_TEXT])
        except Fault as fault:  # no text of the user's is to blame
            raise SetupFault(fault.code, fault.title, fault.help) from fault.__cause__
        if not np.isfinite(vector).all() or not vector.any():
            raise SetupFault("no-model", f"{self.name} gives vectors that are zero or not finite")
        now = sketch(vector)
        path = cache.folder("embedders") / fingerprint([self.name, self._place])
        with cache.locked(path):
            if cache.is_whole(path):
                if are_alike(last := path.read_text(), now):
                    return last
                message = f"{self.name} has changed since its last run, so it is a new space"
                warnings.warn(message, SutraWarning, stacklevel=1)
            cache.replace(path, lambda draft: draft.write_text(now))
        return now

    def version(self) -> tuple[str, str]:
        return self.name, self.revision

    @cached_property
    def folder(self) -> Path:
        return cache.folder(self.name, self.name, self.revision)

    def encode(self, texts: Sequence[str]) -> Encoded:
        if (vectors := self._vectors(list(texts))).shape[1] != width_of(self.revision):
            raise self.changed()
        return vectors, [Legibility.ALL] * len(texts)

    def changed(self) -> SetupFault:
        title = f"{self.name} has changed during this run"
        return SetupFault("mixed-spaces", title, "its new vectors mean nothing beside its old ones")

    def checked(self, rows: Any, count: int) -> Floats:
        try:
            with np.errstate(over="ignore"):
                vectors = np.array(rows, np.float32)
        except TypeError, ValueError, RuntimeError:
            vectors = np.empty(0, np.float32)
        if vectors.ndim != 2 or len(vectors) != count or vectors.shape[1] < names.MIN_WIDTH:
            wanted = f"{count:,} rows of {names.MIN_WIDTH} or more numbers, one for each text"
            raise SetupFault("no-model", f"{self.name} did not give {wanted}")
        return vectors


class Function(Opaque):
    """Your own embedder. `embed` takes a list of texts, and gives a row of numbers for each.

    Vectors are cached and stored under `name`, so give another whenever the function changes.
    """

    def __init__(self, name: str, embed: Callable[[list[str]], Any]) -> None:
        if not isinstance(name, str) or not name.strip() or not callable(embed):
            raise TypeError("an Embedder takes a name, and a function from texts to vectors")
        super().__init__(f"{names.FUNCTION}{name}")
        self._embed, self._lock = embed, Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Function, (self.name.removeprefix(names.FUNCTION), self._embed)

    def _vectors(self, texts: list[str]) -> Floats:
        try:
            with self._lock, np.errstate(all="ignore"):
                rows = self._embed(list(texts))
        except Exception as error:  # it is the user's own code
            title = f"{self.name} failed on {quote(texts[0])}"
            raise Fault("embedder", f"{title}: {type(error).__name__}: {error}") from error
        return self.checked(rows.detach().cpu() if hasattr(rows, "detach") else rows, len(texts))
