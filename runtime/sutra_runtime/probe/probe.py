"""A trained probe: a codebook of its concepts that can also read a text."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sutra_runtime.core.arrays import Flags, Floats, Indices, blocks
from sutra_runtime.core.concurrency import cached_property
from sutra_runtime.faults import Fault, SetupFault, listing, quote
from sutra_runtime.memory.codebook import Codebook
from sutra_runtime.probe import analogies, folder, training, words
from sutra_runtime.probe.concepts import CONCEPTS, Example, concept, concepts_of
from sutra_runtime.probe.images import Pictured
from sutra_runtime.probe.novelty import AnalogyShape
from sutra_runtime.probe.states import Ingestion, States, choose_layers
from sutra_runtime.probe.tokens import At
from sutra_runtime.substrate import checkpoint, names
from sutra_runtime.substrate.space import Space, open_identified


def locate(model: str, revision: str | None = None) -> checkpoint.Checkpoint:
    return checkpoint.locate(names.model(model, revision), embedder=False)


class Probe(Codebook):
    """`substrate` is the space that it must map into, if it maps into any.

    Images are looked for in the working directory and in `folders`.
    """

    is_distinct = has_offsets = False

    def __init__(
        self,
        name: str,
        path: Path | folder.Saved,
        substrate: Space | None = None,
        *,
        model: str | None = None,
        trust_remote_code: bool = False,
        folders: Sequence[Path] = (),
    ) -> None:
        self._folders = Path(), *folders
        self._saved = path if isinstance(path, folder.Saved) else folder.Saved(path)
        self.card = card = self._saved.card
        space: Space = CONCEPTS
        if card.space:
            space = substrate or open_identified(card.space, trust_remote_code)
            space.insist(card.space, f"the probe in {self._saved.folder}")
        super().__init__(name, card.concepts, space)
        self._model, self._trust_remote_code = model, trust_remote_code

    @cached_property
    def _source(self) -> checkpoint.Checkpoint:
        model, revision = self.card.model, self.card.revision
        source = locate(self._model) if self._model else locate(model, revision)
        if (found := source.version()) != revision:
            title = (
                f"this probe reads {model} at {revision[:12]}, not {source.model} at {found[:12]}"
            )
            raise SetupFault("other-model", title, "train a probe for that model")
        return source

    @cached_property
    def states(self) -> States:
        return States(self._source, self.card.ingestion, self._trust_remote_code)

    @cached_property
    def untrained(self) -> States:
        """Of the same model with random weights."""
        return States(self._source, self.card.ingestion, self._trust_remote_code, trained=False)

    def training_states(self, texts: Sequence[str]) -> Floats:
        return States(self._source, self.card.ingestion, self._trust_remote_code, True).of(texts)

    @property
    def reads_words(self) -> bool:
        return self.card.method.encoder == training.WORDS

    @cached_property
    def map(self) -> training.Map:
        return self._saved.map(self.space)

    @cached_property
    def word_maps(self) -> words.WordMaps:
        if not self.reads_words:
            title = f"{self.name} reads only the end of a text, from all its layers together"
            raise SetupFault(
                "bad-value", title, "to choose a layer or a token, train with `--text`"
            )
        return self._saved.word_maps()

    def with_images(self, texts: Sequence[str], images: Sequence[str | None]) -> list[str]:
        pairs = zip(texts, images, strict=True)
        return [t if name is None else Pictured.of(t, name, self._folders) for t, name in pairs]

    def read(self, texts: Sequence[str]) -> Floats:
        """The unit vector of the model's state after each text, which must be like those taught."""
        if not (is_read := (readings := self.familiar(texts)).any(axis=1)).all():
            text = quote(texts[int(is_read.argmin())])
            raise Fault("not-found", f"not found: {text} is unlike any text that {self.name} knows")
        return readings

    def familiar(self, texts: Sequence[str]) -> Floats:
        """As `read`, with zeros for a text that is unlike those taught."""
        if self.reads_words:
            return self.read_words(texts, [None] * len(texts), layer=None, is_next=False)
        readings = self.regardless(texts)
        readings[~self.are_familiar(texts)] = 0
        return readings

    def regardless(self, texts: Sequence[str]) -> Floats:
        """What the map makes of any text."""
        states = self.states.of(texts)
        if states.shape[1] != len(self.map.mean):
            raise SetupFault("bad-file", f"the weights of {self.name} do not fit its layers")
        return self.map(states)

    def are_familiar(self, texts: Sequence[str]) -> Flags:
        if self.card.analogies:
            return np.array([*map(self._shape.holds, texts)], bool)
        return self.map.is_familiar(self.states.of(texts))

    @cached_property
    def _shape(self) -> AnalogyShape:
        return AnalogyShape(self.card.analogies or {}, is_open=self.space is not CONCEPTS)

    @cached_property
    def _alphabet(self) -> set[str]:
        return set("".join(self.labels))

    def read_words(
        self, texts: Sequence[str], places: Sequence[At], *, layer: int | None, is_next: bool
    ) -> Floats:
        """Zeros for a text that is mostly in letters that the probe has never seen."""
        maps, layers = self.word_maps, self.card.ingestion.layers
        if any(isinstance(text, Pictured) for text in texts):
            raise Fault("bad-value", f"{self.name} was taught from text, and cannot read an image")
        if layer is not None and layer not in layers:
            raise Fault("bad-value", f"{self.name} reads layers {_listed(layers)}, and not {layer}")
        place = (len(layers) - 1) // 2 if layer is None else layers.index(layer)
        readings = np.empty((len(texts), self.space.width), np.float32)
        for some in blocks(len(texts), 1024):
            features = self.states.of_words(texts[some], places[some])[:, place]
            readings[some] = maps.read(features.astype(np.float32), place, is_next)
        for reading, text in zip(readings, texts, strict=True):
            known = [letter in self._alphabet for letter in text.lower() if letter.isalpha()]
            reading *= 2 * sum(known) >= len(known)
        return readings

    def steer(
        self, text: str, at: At, to: str, layer: int | None, tokens: int, control: bool = False
    ) -> str:
        """By default at the middle layer."""
        if (
            not 1
            <= (layer := -(-self.card.depth // 2) if layer is None else layer)
            <= self.card.depth
        ):
            raise Fault(
                "bad-value", f"the model has layers 1 to {self.card.depth}, and not {layer}"
            )
        return self.states.steer(text, at, to, layer, tokens, control)

    def ids(self, labels: Sequence[str]) -> Indices:
        return super().ids([concept(label) for label in labels])

    def has(self, label: str) -> bool:
        return super().has(concept(label))

    def _compute(self, ids: Indices) -> Floats:
        """With no offsets, so that a concept unbinds what its text was bound to."""
        return self.space.embed(self.names(ids))

    def _texts(self, ids: Indices) -> list[str]:
        return ["", "concepts", *self.names(ids)]


def _listed(layers: Sequence[int]) -> str:
    is_run = len(layers) == layers[-1] - layers[0] + 1 > 2
    return f"{layers[0]} to {layers[-1]}" if is_run else listing(map(str, layers))


def train_on_text(
    model: str,
    out: Path,
    passages: Sequence[str],
    substrate: Space,
    *,
    layers: str | None = None,
    dtype: str | None = None,
    trust_remote_code: bool = False,
) -> folder.Card:
    """Fit a probe of words, by default at every layer, and save it in `out`."""
    folder.check_place(out)
    identity, source = substrate.identity(), locate(model)
    network = States(source, Ingestion((), "bands", dtype), trust_remote_code, fast=True).model
    ingestion = Ingestion(
        choose_layers(layers or f"1-{network.depth}", network.depth), "bands", dtype
    )
    maps, taught = words.train(network, network.split(passages), ingestion.layers, substrate)
    method = training.Method(training.WORDS)
    card = folder.Card(
        source.model, source.version(), network.depth, ingestion, method, identity, taught, [], None
    )
    folder.save(out, card, maps)
    return card


def train(
    model: str,
    out: Path,
    lesson: analogies.Domains | Sequence[Example],
    method: training.Method,
    *,
    substrate: Space | None = None,
    layers: str | None = None,
    reduce: str = "bands",
    dtype: str | None = None,
    trust_remote_code: bool = False,
) -> folder.Card:
    """Fit a probe on analogies or on examples, and save it in `out`."""
    if substrate and method.encoder == "mlp":
        raise Fault("usage", "the MLP gives bipolar vectors, so it cannot go with `--space`")
    folder.check_place(out)
    domains = lesson if isinstance(lesson, dict) else None
    examples = analogies.training(lesson) if isinstance(lesson, dict) else lesson
    if len({example.terms for example in examples}) < 2:
        raise Fault("empty", "a probe needs examples that differ in their concepts")
    concepts = concepts_of(examples)
    keys = [] if domains else sorted({t.key for e in examples for t in e.terms if t.key})
    identity = substrate.identity() if substrate else None

    source = locate(model)
    states = States(source, Ingestion((), reduce, dtype), trust_remote_code, fast=True)
    depth = states.model.depth
    states.ingestion = ingestion = Ingestion(choose_layers(layers, depth), reduce, dtype)
    rows = states.of([example.text for example in examples])
    del states  # the fit needs the model's memory
    taught = training.answers_only(examples) if domains and substrate else examples
    card = folder.Card(
        source.model, source.version(), depth, ingestion, method, identity, concepts, keys, domains
    )
    map = training.fit(rows, taught, substrate or CONCEPTS, method)
    folder.save(out, card, map if domains else training.with_usual(map, rows, examples))
    return card
