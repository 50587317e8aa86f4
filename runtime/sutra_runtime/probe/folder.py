"""A probe on disk: `probe.json`, and the safetensors file that it names. Nothing is unpickled."""

import json
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sutra_runtime import files
from sutra_runtime.core import atomic
from sutra_runtime.faults import Fault, SetupFault
from sutra_runtime.probe.analogies import Domains
from sutra_runtime.probe.concepts import Term
from sutra_runtime.probe.encoders import Arrays, Encoder
from sutra_runtime.probe.model import DTYPES
from sutra_runtime.probe.novelty import Subspace
from sutra_runtime.probe.states import REDUCTIONS, Ingestion
from sutra_runtime.probe.training import WORDS, Map, Method
from sutra_runtime.probe.words import WordMaps
from sutra_runtime.substrate.identity import Identity
from sutra_runtime.substrate.space import Space

FORMAT = 2  # format 1 is the same, without the usual states and the probes of words
_CARD = "probe.json"
_WEIGHTS = re.compile(r"weights-[0-9a-f]{8}\.safetensors")


class Card(NamedTuple):
    """All that there is to know of a probe but its weights."""

    model: str
    revision: str
    depth: int  # the model's layers
    ingestion: Ingestion
    method: Method
    space: Identity | None  # the substrate, if it maps into one
    concepts: list[str]
    keys: list[str]  # those that no text names, as a column's name
    analogies: Domains | None


def check_place(folder: Path) -> None:
    """Only a probe is ever written over."""
    if folder.exists() and not (folder / _CARD).is_file():
        own = (file for file in folder.glob("*") if not file.match(atomic.OWN.format("*")))
        if not folder.is_dir() or not all(_WEIGHTS.fullmatch(file.name) for file in own):
            raise Fault("usage", f"{folder} exists and is not a probe", "name a new folder")
    with _writing(folder):
        folder.parent.mkdir(parents=True, exist_ok=True)


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SetupFault("no-file", f"cannot write {folder}: {error.strerror}") from error


def save(folder: Path, card: Card, map: Map | WordMaps) -> None:
    """The card is replaced last, so a kill leaves the old probe whole, or the new one."""
    from safetensors.numpy import save as serialise

    if isinstance(map, Map):
        arrays, (kind, _, terms) = map.arrays(), map.encoder
    else:
        arrays, kind, terms = {n: a.astype(np.float16) for n, a in map._asdict().items()}, WORDS, ()
    weights = serialise({name: np.ascontiguousarray(array) for name, array in arrays.items()})
    name = f"weights-{zlib.crc32(weights):08x}.safetensors"
    fields = {k: v._asdict() if hasattr(v, "_asdict") else v for k, v in card._asdict().items()}
    fields |= {"weights": name, "kind": kind, "terms": terms}
    text = json.dumps({"format": FORMAT, **fields}, ensure_ascii=False)
    with _writing(folder):
        folder.mkdir(exist_ok=True)
        for file, content in ((name, weights), (_CARD, text.encode())):
            with atomic.replacing(folder / file, atomic.OWN) as draft:
                draft.write_bytes(content)
        for old in folder.iterdir():
            if old.name != name and _WEIGHTS.fullmatch(old.name):
                old.unlink()


@contextmanager
def _reading(folder: Path) -> Iterator[None]:
    try:
        yield
    except Fault:
        raise
    except Exception as error:  # whatever an edited or damaged file sets off
        title = f"the probe in {folder} is damaged: {type(error).__name__}: {error}"
        raise SetupFault("bad-file", title, "train it again") from error


def _texts(items: Any) -> list[str]:
    if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
        raise ValueError("expected a list of texts")
    return items


class Saved:
    """A probe's folder. Its weights are read only when `map` is called."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        with _reading(folder):
            if not (folder / _CARD).is_file():
                help = f"make one with `sutra probe train --model MODEL --out {folder}`"
                raise SetupFault("no-file", f"there is no probe in {folder}", help)
            self._fields = fields = json.loads((folder / _CARD).read_bytes())
            if fields["format"] not in (1, FORMAT):
                title = f"the probe in {folder} has format {fields['format']}, and this is {FORMAT}"
                raise SetupFault("bad-file", title, "a newer Sutra may open it")
            layers, reduce, dtype = Ingestion(**fields["ingestion"])
            if reduce not in REDUCTIONS or dtype not in (*DTYPES, None) or min(layers) < 1:
                raise ValueError("its ingestion is unknown")
            domains = fields["analogies"]
            model, revision = _texts([fields["model"], fields["revision"]])
            self.card = Card(
                model,
                revision,
                int(fields["depth"]),
                Ingestion(tuple(sorted(map(int, layers))), reduce, dtype),
                Method(**fields["method"]),
                fields["space"] and Identity(**fields["space"]),
                _texts(fields["concepts"]),
                _texts(fields["keys"]),
                domains and {d: [(k, v) for k, v in map(_texts, domains[d])] for d in domains},
            )

    def _arrays(self) -> Arrays:
        from safetensors.numpy import load

        if not _WEIGHTS.fullmatch(name := self._fields["weights"]):
            raise ValueError("it names no weights")
        with files.opened(self.folder / name) as file:
            content = file.read()
        if f"{zlib.crc32(content):08x}" not in name:
            raise ValueError(f"{name} has changed")
        return {key: array.astype(np.float32) for key, array in load(content).items()}

    def map(self, space: Space) -> Map:
        with _reading(self.folder):
            arrays = self._arrays()
            mean, scale = arrays.pop("mean"), arrays.pop("scale")
            usual = [
                arrays.pop(key) for name in Subspace._fields if (key := f"usual.{name}") in arrays
            ]
            terms = [Term(*_texts(term)) for term in self._fields["terms"]]
            encoder = Encoder(self._fields["kind"], arrays, terms)
            loaded = Map(mean, scale, encoder, space, Subspace(*usual) if usual else None)
            loaded(mean[None])  # shows that its parts fit together
        return loaded

    def word_maps(self) -> WordMaps:
        with _reading(self.folder):
            if len((maps := WordMaps(**self._arrays())).here) != len(self.card.ingestion.layers):
                raise ValueError("its weights do not fit its layers")
        return maps
