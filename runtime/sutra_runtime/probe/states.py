"""Ingestion: from a text to one vector that sums up the model's state after it, cached on disk."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sutra_runtime.core import cache, host
from sutra_runtime.core.arrays import Floats, blocks
from sutra_runtime.core.progress import progress
from sutra_runtime.faults import Fault, quote
from sutra_runtime.probe import steering, words
from sutra_runtime.probe.model import LanguageModel
from sutra_runtime.probe.tokens import At
from sutra_runtime.substrate.checkpoint import Checkpoint
from sutra_runtime.substrate.embedding_cache import EmbeddingCache
from sutra_runtime.substrate.space import MAX_TEXT

_BANDS, _CLUSTERS = 3, 5
_MAX_NEW_TOKENS = 4096


def _bands(states: Floats) -> Floats:
    """Each layer centred and scaled, and the means of three runs of them side by side."""
    runs = np.array_split(words.scaled(states), min(_BANDS, states.shape[1]), axis=1)
    return np.concatenate([run.mean(axis=1) for run in runs], axis=1)


def _kmeans(states: Floats) -> Floats:
    """The sum of the centroids of five clusters of layers, started from evenly spaced ones."""
    from sklearn.cluster import KMeans

    starts = (
        np.linspace(0, states.shape[1] - 1, min(_CLUSTERS, states.shape[1])).round().astype(int)
    )
    fits = (KMeans(len(starts), init=layers[starts]).fit(layers) for layers in states)
    return np.stack([fit.cluster_centers_.sum(axis=0) for fit in fits])


REDUCTIONS = {"bands": _bands, "kmeans": _kmeans}


class Ingestion(NamedTuple):
    layers: tuple[int, ...]
    reduce: str
    dtype: str | None  # None: float32 to read, and whatever is fast to train


def choose_layers(written: str | None, depth: int) -> tuple[int, ...]:
    """From `12-24` or `6,9,12`. With nothing written, from the middle layer to the last."""
    layers: set[int] = set()
    for part in (written or f"{max(depth // 2, 1)}-{depth}").split(","):
        found = re.fullmatch(r"\s*(\d{1,4})\s*(?:[-:]\s*(\d{1,4})\s*)?", part, re.ASCII)
        if (
            not found
            or not 1 <= (first := int(found[1])) <= (last := int(found[2] or first)) <= depth
        ):
            help = f"the model has layers 1 to {depth}: write a range such as 1-{depth}, or a list"
            raise Fault("usage", f"{quote(part)} names no layers", help)
        layers.update(range(first, last + 1))
    return tuple(sorted(layers))


class States:
    """What one model, in one precision, makes of texts. It is loaded only for a new text."""

    def __init__(
        self,
        source: Checkpoint,
        ingestion: Ingestion,
        trust_remote_code: bool,
        fast: bool = False,
        trained: bool = True,
    ) -> None:
        self.source, self.ingestion = source, ingestion
        self._dtype = ingestion.dtype or ("fast" if fast else "exact")
        self._trust_remote_code, self._trained = trust_remote_code, trained

    @host.loaded_once
    def model(self) -> LanguageModel:
        return LanguageModel(self.source, self._dtype, self._trust_remote_code, self._trained)

    def _store(self, kind: str) -> EmbeddingCache:
        layers, reduce, _ = self.ingestion
        identity = *self.source.cache_key(self._trust_remote_code), self._dtype, str(layers), reduce
        kind += "" if self._trained else "-untrained"
        return EmbeddingCache(cache.folder(f"{Path(self.source.model).name}-{kind}", *identity))

    def _cached(
        self,
        kind: str,
        texts: Sequence[str],
        work: Callable[[list[str]], Iterator[dict[str, bytes]]],
    ) -> list[bytes]:
        if max(map(len, texts), default=0) > MAX_TEXT:
            raise Fault("too-large", f"a text to read may have at most {MAX_TEXT:,} characters")
        store = self._store(kind)
        known = store.get(texts)
        if missing := sorted({text for text in texts if text not in known}):
            with progress(f"running {self.model.name}", len(missing), "text") as advance:
                for values in work(missing):
                    known |= store.put(values)
                    advance(len(values))
        return [known[text] for text in texts]

    def _passes(self, texts: list[str]) -> Iterator[tuple[dict[str, bytes], Floats]]:
        if max(self.ingestion.layers) > self.model.depth:
            raise Fault("bad-file", f"{self.model.name} has only {self.model.depth} layers")
        for numbers, states in self.model.residuals(texts, self.ingestion.layers):
            rows = REDUCTIONS[self.ingestion.reduce](states).astype("<f4")
            yield {texts[i]: bytes(row) for i, row in zip(numbers, rows, strict=True)}, states

    def of(self, texts: Sequence[str]) -> Floats:
        """One row for each text."""
        rows = self._cached("states", texts, lambda new: (rows for rows, _ in self._passes(new)))
        return np.frombuffer(b"".join(rows), "<f4").reshape(len(texts), -1)

    def lens(self, texts: Sequence[str]) -> list[list[str]]:
        """The likeliest next token at each of the layers."""

        def work(new: list[str]) -> Iterator[dict[str, bytes]]:
            for rows, states in self._passes(new):
                self._store("states").put(rows)
                yield dict(zip(rows, map(_encode, self.model.lens(states)), strict=True))

        return [json.loads(value) for value in self._cached("lens", texts, work)]

    def generate(self, texts: Sequence[str], tokens: int) -> list[str]:
        _check_tokens(tokens)

        def work(new: list[str]) -> Iterator[dict[str, bytes]]:
            for made in self.model.generate(new, tokens):
                yield {text: _encode(more) for text, more in made.items()}

        return [json.loads(value) for value in self._cached(f"next-{tokens}", texts, work)]

    def of_words(self, texts: Sequence[str], places: Sequence[At]) -> Floats:
        """`words.features` of a place in each text, in half precision: (n, layers, 2d)."""
        keys = [f"{at!r} {text}" for text, at in zip(texts, places, strict=True)]
        asked = dict(zip(keys, zip(texts, places, strict=True), strict=True))

        def work(new: list[str]) -> Iterator[dict[str, bytes]]:
            for block in blocks(len(new), 256):
                split, rows = self.model.split([asked[key][0] for key in new[block]]), {}
                spans = [own.at(asked[key][1]) for own, key in zip(split, new[block], strict=True)]
                for i, states in self.model.every_token(split, self.ingestion.layers):
                    features = words.features(words.scaled(states), spans[i : i + 1])
                    rows[new[block.start + i]] = features.astype("<f2").tobytes()
                yield rows

        rows = np.frombuffer(b"".join(self._cached("words", keys, work)), "<f2")
        return rows.reshape(len(keys), len(self.ingestion.layers), -1)

    def expected(self, texts: Sequence[str], answers: Sequence[str]) -> Floats:
        """The rank from 0 of each answer's first token after its text, and its probability."""
        asked = {
            f"{answer}\0{text}": (text, answer) for text, answer in zip(texts, answers, strict=True)
        }

        def work(new: list[str]) -> Iterator[dict[str, bytes]]:
            for numbers, states in self.model.residuals(
                [asked[k][0] for k in new], [self.model.depth]
            ):
                keys = [new[i] for i in numbers]
                found = self.model.expected(states[:, 0], [asked[key][1] for key in keys])
                yield dict(zip(keys, map(_encode, found), strict=True))

        keys = [f"{answer}\0{text}" for text, answer in zip(texts, answers, strict=True)]
        return np.array([json.loads(value) for value in self._cached("expected", keys, work)], "f4")

    def steer(self, text: str, at: At, to: str, layer: int, tokens: int, control: bool) -> str:
        _check_tokens(tokens)
        key = json.dumps(asked := (text, at, to, layer, tokens, control), ensure_ascii=False)

        def work(_: list[str]) -> Iterator[dict[str, bytes]]:
            yield {key: steering.steer(self.model, *asked).encode()}

        return self._cached("steered", [key], work)[0].decode()


def _check_tokens(tokens: int) -> None:
    if not 1 <= tokens <= _MAX_NEW_TOKENS:
        raise Fault("bad-value", f"`tokens` is from 1 to {_MAX_NEW_TOKENS:,}, not {tokens:,}")


def _encode(value: object) -> bytes:
    return json.dumps(value).encode()
