"""A trained probe: a codebook of its concepts that can also read a text."""

from collections.abc import Sequence
from pathlib import Path

from sutra_runtime.core.arrays import Floats, Indices
from sutra_runtime.core.concurrency import cached_property
from sutra_runtime.faults import Fault, SetupFault
from sutra_runtime.memory.codebook import Codebook
from sutra_runtime.probe import analogies, folder, training
from sutra_runtime.probe.concepts import CONCEPTS, Example, concept, concepts_of
from sutra_runtime.probe.states import Ingestion, States, choose_layers
from sutra_runtime.substrate import checkpoint, names
from sutra_runtime.substrate.space import Space, open_identified


def _locate(model: str, revision: str | None = None) -> checkpoint.Checkpoint:
    return checkpoint.locate(names.model(model, revision), embedder=False)


class Probe(Codebook):
    """`substrate` is the space that it must map into, if it maps into any."""

    is_distinct = has_offsets = False

    def __init__(
        self,
        name: str,
        path: Path | folder.Saved,
        substrate: Space | None = None,
        *,
        model: str | None = None,
        trust_remote_code: bool = False,
    ) -> None:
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
        source = _locate(self._model) if self._model else _locate(model, revision)
        if (found := source.version()) != revision:
            title = (
                f"this probe reads {model} at {revision[:12]}, not {source.model} at {found[:12]}"
            )
            raise SetupFault("other-model", title, "train a probe for that model")
        return source

    @cached_property
    def states(self) -> States:
        return States(self._source, self.card.ingestion, self._trust_remote_code)

    def training_states(self, texts: Sequence[str]) -> Floats:
        return States(self._source, self.card.ingestion, self._trust_remote_code, True).of(texts)

    @cached_property
    def map(self) -> training.Map:
        return self._saved.map(self.space)

    def read(self, texts: Sequence[str]) -> Floats:
        """The unit vector of the model's state after each text."""
        states = self.states.of(texts)
        if states.shape[1] != len(self.map.mean):
            raise SetupFault("bad-file", f"the weights of {self.name} do not fit its layers")
        return self.map(states)

    def ids(self, labels: Sequence[str]) -> Indices:
        return super().ids([concept(label) for label in labels])

    def has(self, label: str) -> bool:
        return super().has(concept(label))

    def _compute(self, ids: Indices) -> Floats:
        """With no offsets, so that a concept unbinds what its text was bound to."""
        return self.space.embed(self.names(ids))

    def _texts(self, ids: Indices) -> list[str]:
        return ["", "concepts", *self.names(ids)]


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

    source = _locate(model)
    states = States(source, Ingestion((), reduce, dtype), trust_remote_code, fast=True)
    depth = states.model.depth
    states.ingestion = ingestion = Ingestion(choose_layers(layers, depth), reduce, dtype)
    rows = states.of([example.text for example in examples])
    del states  # the fit needs the model's memory
    taught = training.answers_only(examples) if domains and substrate else examples
    card = folder.Card(
        source.model, source.version(), depth, ingestion, method, identity, concepts, keys, domains
    )
    folder.save(out, card, training.fit(rows, taught, substrate or CONCEPTS, method))
    return card
