"""Spaces: a model, its revision, and how its vectors are scaled."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sutra_runtime.core import cache, hashing, host
from sutra_runtime.core.arrays import Floats, blocks, lengths, unit
from sutra_runtime.core.concurrency import cached_property
from sutra_runtime.core.progress import progress
from sutra_runtime.faults import Fault, SetupFault, SutraWarning, quote
from sutra_runtime.substrate import checkpoint, names
from sutra_runtime.substrate.embedding_cache import EmbeddingCache
from sutra_runtime.substrate.encoder import Encoder, Legibility

MAX_TEXT = 1_000_000
_TEXTS_A_COMMIT = 2048
_MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


class Identity(NamedTuple):
    """Names a space on any machine."""

    model: str
    revision: str
    raw: bool

    def is_same(self, other: "Identity") -> bool:
        """A revision names its weights wherever they are, as in a folder that has moved."""
        return self == other or (self.has_weights_of(other) and self.prefix == other.prefix)

    def has_weights_of(self, other: "Identity") -> bool:
        return bool(self.revision) and self[1:] == other[1:]

    @property
    def prefix(self) -> str:
        return names.prefix(self.model)

    def __str__(self) -> str:
        revision = f" at {self.revision[:12]}" if self.revision else ""
        return f"{self.model}{revision}{' (raw)' * self.raw}"


class Space(ABC):
    """Turns texts into vectors. Nothing is loaded until a vector or the width is asked for."""

    device: Any = None  # torch's, if this space's entries are to be searched there
    has_neighbourhoods = True  # whether like texts lie together, which an index depends on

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

    @abstractmethod
    def as_raw(self) -> "Space":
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
        flags = f"--substrate {aliases.get(wanted.model, wanted.model)}{' --raw' * wanted.raw}"
        title = f"{owner} was made with {theirs}, but this run uses {ours}"
        help = f"run with `{flags}`"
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

    has_neighbourhoods = False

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

    def __init__(
        self, name: str, raw: bool, source: names.Hub | names.Folder, trust_remote_code: bool
    ) -> None:
        super().__init__(name, raw, names.WIDTHS.get(str(source[0])))
        self._source = source
        self._trust_remote_code = trust_remote_code
        self._warned = {Legibility.ALL}

    def as_raw(self) -> Space:
        return ModelSpace(self.name, True, self._source, self._trust_remote_code)

    def identity(self) -> Identity:
        return Identity(self.checkpoint.model, self.checkpoint.version(), self.raw)

    def insist(self, wanted: Identity, owner: str) -> None:
        """A model that is not yet loaded is pinned to the wanted revision. A folder may move."""
        source = self._source
        if isinstance(source, names.Hub) and "checkpoint" not in vars(self):
            if wanted.model in (source.repo, f"sentence-transformers/{source.repo}"):
                self._source = source if source.revision else names.model(*wanted[:2])
            if isinstance(self._source, names.Hub):  # there is no need to fetch it to compare
                own = Identity(self._source.repo, self._source.revision or "", self.raw)
                if own != wanted:
                    raise self._mismatch(own, wanted, owner)
                return
        super().insist(wanted, owner)

    @cached_property
    def checkpoint(self) -> checkpoint.Checkpoint:
        return checkpoint.locate(self._source)

    @cached_property
    def folder(self) -> Path:
        model, key = self.checkpoint.model, self.checkpoint.cache_key(self._trust_remote_code)
        return cache.folder(Path(model).name, *key, names.prefix(model))

    @host.loaded_once
    def encoder(self) -> Encoder:
        prefix = names.prefix(self.checkpoint.model)
        return checkpoint.load(self.checkpoint, self._trust_remote_code, prefix)

    @cached_property
    def _calibration(self) -> Floats:
        """The pooled vectors of the calibration texts."""
        return self._pooled(calibration_texts())[0]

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
        """The model's own vectors and each text's legibility, from the store where possible."""
        store = EmbeddingCache(self.folder)
        known = store.get(texts)
        # Texts of like length share batches best.
        if missing := sorted(
            {text for text in texts if text not in known}, key=lambda t: (len(t), t)
        ):
            encoder = self.encoder
            with progress(f"embedding with {self.name}", len(missing), "text") as advance:
                for block in blocks(len(missing), _TEXTS_A_COMMIT):
                    rows = np.column_stack(encoder.encode(missing[block])).astype("<f4")
                    if not np.isfinite(rows).all():
                        title = (
                            f"the model {self.checkpoint.model} gives vectors that are not finite"
                        )
                        raise SetupFault("no-model", title)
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
            "" if self.checkpoint.model == _MULTILINGUAL else f"; try --substrate {_MULTILINGUAL}"
        )
        warnings.warn(f"{self.name} cannot read {problem}{advice}", SutraWarning, stacklevel=2)


def calibration_texts() -> list[str]:
    """The texts whose mean is subtracted from every vector. Saved vectors depend on this list."""
    return Path(__file__).with_name("calibration.txt").read_text("utf-8").splitlines()


def open_space(
    name: str = names.DEFAULT,
    *,
    raw: bool = False,
    trust_remote_code: bool = False,
    base: Path = Path(),
) -> Space:
    """Open an alias, a Hugging Face model, a folder (relative to `base`) or `random:D`."""
    source = names.resolve(name, base)
    if isinstance(source, names.Random):
        return RandomSpace(name, raw, source.width)
    return ModelSpace(name, raw, source, trust_remote_code)


def open_identified(identity: Identity, trust_remote_code: bool = False) -> Space:
    space = open_space(identity.model, raw=identity.raw, trust_remote_code=trust_remote_code)
    space.insist(identity, "it")
    return space
