"""Spaces: a model, its revision, and how its vectors are scaled."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sutra_runtime.core import cache, hashing
from sutra_runtime.core.arrays import Floats, blocks, lengths, unit
from sutra_runtime.core.concurrency import cached_property
from sutra_runtime.core.progress import progress
from sutra_runtime.faults import Fault, SetupFault, SutraWarning, quote
from sutra_runtime.substrate import names
from sutra_runtime.substrate.embedder import Embedder, Legibility
from sutra_runtime.substrate.embedding_cache import EmbeddingCache
from sutra_runtime.substrate.identity import Identity
from sutra_runtime.substrate.local import LocalModel
from sutra_runtime.substrate.names import calibration_texts
from sutra_runtime.substrate.opaque import Function

MAX_TEXT = 1_000_000
_TEXTS_A_COMMIT = 2048
_MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


class Space(ABC):
    """Turns texts into vectors. Nothing is loaded until a vector or the width is asked for."""

    device: Any = None  # torch's, if this space's entries are to be searched there
    neurons: Any = None  # a mushroom body, if its spikes are to decide each snap here
    has_neighbourhoods = True  # whether like texts lie together, which an index depends on
    has_meanings = True  # whether any text can be embedded, near to those that mean the same

    def __init__(self, name: str, raw: bool, stated_width: int | None) -> None:
        self.name = name
        self.raw = raw
        self.stated_width = stated_width  # the width, if it is known without loading anything

    @property
    @abstractmethod
    def width(self) -> int: ...

    @property
    @abstractmethod
    def folder(self) -> Path:
        """Where results derived from this space's model are cached."""

    @property
    @abstractmethod
    def typical(self) -> Floats | None:
        """Unit vectors of everyday texts, or None if texts here look no different from noise."""

    @abstractmethod
    def _embed(self, texts: Sequence[str]) -> Floats: ...

    def embed(self, texts: Sequence[str]) -> Floats:
        """One row for each text: (n, d)."""
        if not all(map(str.strip, texts) if self.has_neighbourhoods else texts):
            raise Fault("empty-text", "a text with nothing in it has no meaning to embed")
        if max(map(len, texts), default=0) > MAX_TEXT:
            raise Fault("too-large", f"a text to embed may have at most {MAX_TEXT:,} characters")
        return self._embed(texts)

    def of_names(self, labels: Sequence[str]) -> Floats:
        """The vectors of a store's entries that brought none."""
        return self.embed(labels)

    def load(self) -> None:  # noqa: B027
        """Do now whatever the first new text would have to wait for."""

    @abstractmethod
    def as_raw(self) -> Space:
        """The same model's space without centring and scaling."""

    def identity(self) -> Identity:
        return Identity(self.name, "", self.raw)

    def insist(self, wanted: Identity, owner: str) -> None:
        """Raise unless this is the space that `owner` was made in."""
        if not (own := self.identity()).is_same(wanted):
            raise self._mismatch(own, wanted, owner)

    def _mismatch(self, own: Identity, wanted: Identity, owner: str) -> SetupFault:
        aliases = {model: alias for alias, model in names.ALIASES.items()}
        theirs, ours = (
            f"{aliases[space.model]} ({space})" if space.model in aliases else space
            for space in (wanted, own)
        )
        title = f"{owner} was made with {theirs}, but this run uses {ours}"
        help = names.how_to_use(f"{aliases.get(wanted.model, wanted.model)}{' --raw' * wanted.raw}")
        if str(theirs) == str(ours):
            title = f"{owner} was made with {theirs}, which has since changed"
            help = "go back to that model, or import the store into a new one"
        if own.has_weights_of(wanted):
            name = Path(wanted.model).name
            help = f"only a model named as E5 gets E5's prefix, so name the folder `{name}` again"
        return SetupFault("mixed-spaces", title, help)

    def unreadable(self, texts: Sequence[str]) -> list[str]:
        """Those of the texts that have no tokens, and so get vectors from their hashes."""
        return []

    def cache_path(self, suffix: str, *content: str) -> Path:
        """The file for something that this space and `content` determine."""
        return self.folder / f"{hashing.fingerprint([str(self.raw), *content])}{suffix}"


class RandomSpace(Space):
    """Classical hypervectors from each text's hash."""

    has_neighbourhoods = has_meanings = False

    def __init__(self, name: str, raw: bool, width: int) -> None:
        super().__init__(name, raw, width)
        self._width = width

    @property
    def width(self) -> int:
        return self._width

    @cached_property
    def folder(self) -> Path:
        return cache.folder(f"random-{self.width}", "random", str(self.width))

    def as_raw(self) -> Space:
        return RandomSpace(self.name, True, self.width)

    def identity(self) -> Identity:
        return Identity(f"random:{self.width}", "", self.raw)

    @property
    def typical(self) -> None:
        return None

    def _embed(self, texts: Sequence[str]) -> Floats:
        return (hashing.signs if self.raw else hashing.directions)("text", texts, self.width)


class ModelSpace(Space):
    """A frozen embedder's vectors, centred and scaled to length 1 unless raw."""

    def __init__(self, name: str, raw: bool, embedder: Embedder) -> None:
        super().__init__(name, raw, embedder.stated_width)
        self.embedder = embedder
        self._warned = {Legibility.ALL}

    def as_raw(self) -> Space:
        return ModelSpace(self.name, True, self.embedder)

    def identity(self) -> Identity:
        return Identity(*self.embedder.version(), self.raw)

    def insist(self, wanted: Identity, owner: str) -> None:
        if not (own := Identity(*self.embedder.pinned(wanted), self.raw)).is_same(wanted):
            raise self._mismatch(own, wanted, owner)

    def load(self) -> None:
        self.embedder.window(), self.width

    @property
    def folder(self) -> Path:
        return self.embedder.folder

    @cached_property
    def _calibration(self) -> Floats:
        """The pooled vectors of the calibration texts."""
        try:
            return self._pooled(calibration_texts())[0]
        except Fault as fault:  # no text of the user's is to blame
            raise SetupFault(fault.code, fault.title, fault.help) from fault.__cause__

    @cached_property
    def _mean(self) -> Floats:
        mean: Floats = self._calibration.mean(axis=0, dtype=np.float64).astype(np.float32)
        return mean

    @property
    def width(self) -> int:
        return int(self._calibration.shape[1])

    @cached_property
    def typical(self) -> Floats:
        return unit(self._calibration if self.raw else self._calibration - self._mean)

    def _embed(self, texts: Sequence[str]) -> Floats:
        if not texts:
            return np.empty((0, self.width), np.float32)
        vectors, legibility = self._pooled(texts)
        if not self.raw:
            vectors -= self._mean
            vectors = unit(vectors)
        for row in np.flatnonzero(legibility).tolist():
            self._warn(texts[row], Legibility(legibility[row]))
            if legibility[row] == Legibility.NONE:
                length = lengths(self._calibration).mean() if self.raw else 1
                vectors[row] = length * hashing.directions("text", [texts[row]], self.width)[0]
        return vectors

    def unreadable(self, texts: Sequence[str]) -> list[str]:
        return [
            texts[i] for i in np.flatnonzero(self._pooled(texts)[1] == Legibility.NONE).tolist()
        ]

    def _pooled(self, texts: Sequence[str]) -> tuple[Floats, np.ndarray]:
        """The model's own vectors and each text's legibility, from the cache where possible."""
        store = EmbeddingCache(self.folder)
        known = store.get(texts)
        # Texts of like length share batches best.
        if missing := sorted(
            {text for text in texts if text not in known}, key=lambda t: (len(t), t)
        ):
            self.embedder.window()  # loading it is no part of the progress
            with progress(f"embedding with {self.name}", len(missing), "text") as advance:
                for block in blocks(len(missing), _TEXTS_A_COMMIT):
                    rows = np.column_stack(self.embedder.encode(missing[block])).astype("<f4")
                    if not (is_sound := np.isfinite(rows).all(1) & rows[:, :-1].any(1)).all():
                        text = quote(missing[block][is_sound.argmin()])
                        title = f"{self.name} gives {text} a vector that is zero or not finite"
                        raise Fault("embedder", title)
                    known |= store.put(dict(zip(missing[block], map(bytes, rows), strict=True)))
                    advance(len(rows))
        rows = np.frombuffer(b"".join([known[text] for text in texts]), "<f4").reshape(
            len(texts), -1
        )
        return rows[:, :-1].astype(np.float32), rows[:, -1].astype(np.intp)

    def _warn(self, text: str, legibility: Legibility) -> None:
        if legibility in self._warned:
            return
        self._warned.add(legibility)
        problem = (
            f"{quote(text)}, so texts like it get vectors from their hashes, with no meaning"
            if legibility == Legibility.NONE
            else f"part of {quote(text)}, so texts that differ only in such parts get one vector"
        )
        advice = (
            ""
            if self.embedder.version()[0] == _MULTILINGUAL
            else f"; try --substrate {_MULTILINGUAL}"
        )
        warnings.warn(f"{self.name} cannot read {problem}{advice}", SutraWarning, stacklevel=2)


def open_space(
    name: str | Path | Function = names.DEFAULT,
    *,
    raw: bool = False,
    trust_remote_code: bool = False,
    base: Path = Path(),
    may_send: bool = True,
) -> Space:
    """Open a substrate by any of its names. A folder is relative to `base`.

    Unless it `may_send`, as when a file chose the name, using a server is an error.
    """
    if isinstance(name, Function):
        return ModelSpace(name.name, raw, name)
    match source := names.resolve(name := str(name), base):
        case names.Random(width):
            return RandomSpace(name, raw, width)
        case names.Served(api, model):
            from sutra_runtime.substrate.remote import APIS

            return ModelSpace(name, raw, APIS[api](f"{api}:{model}", may_send))
    return ModelSpace(name, raw, LocalModel(source, trust_remote_code))


def open_identified(identity: Identity, trust_remote_code: bool = False) -> Space:
    """The space that a store or a probe names."""
    space = open_space(
        identity.model, raw=identity.raw, trust_remote_code=trust_remote_code, may_send=False
    )
    space.insist(identity, "it")
    return space
