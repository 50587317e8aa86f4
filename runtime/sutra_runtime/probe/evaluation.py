"""Scoring a probe on texts that it was not fitted to, beside baselines and controls."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sutra_runtime.algebra.roles import mask
from sutra_runtime.algebra.vectors import similarity
from sutra_runtime.core.arrays import Flags, Floats, Indices, blocks
from sutra_runtime.core.measurements import Cell, ResultTable, share
from sutra_runtime.probe import analogies, comparison, controls, training
from sutra_runtime.probe.concepts import CONCEPTS, Example, bundles, concept
from sutra_runtime.probe.probe import Probe

_NOT_FOUND = 1 << 30  # as a rank


class Evaluation(NamedTuple):
    title: str
    figures: dict[str, Any]
    verdict: list[str]  # in plain words
    tables: list[ResultTable]

    def plain(self) -> dict[str, Any]:
        tables = {table.key: table.plain() for table in self.tables}
        return tables | self.figures | {"verdict": " ".join(self.verdict)}


class Trials:
    """One for each key of each example, and one for all its concepts that have no key."""

    def __init__(self, probe: Probe, examples: Sequence[Example]) -> None:
        self._probe = probe
        self.taught = _as_taught(probe, examples)
        wanted: dict[tuple[int, str], list[str]] = defaultdict(list)
        for row, example in enumerate(self.taught):
            for slot, key, value in example.terms:
                if not (probe.card.analogies and slot == analogies.EXAMPLE):
                    wanted[row, key].append(value)
        self.rows = np.array([row for row, _ in wanted], np.intp)
        self.keys = [key for _, key in wanted]
        self.values = list(wanted.values())

    def ranks(self, readings: Floats, keys: Sequence[str] | None = None) -> Indices:
        """How many concepts come before each trial's best answer, once its key is unbound."""
        probe, keys = self._probe, keys or self.keys
        queries = readings[self.rows]
        if keyed := [i for i, key in enumerate(keys) if key]:
            queries[keyed] *= mask(probe.space.embed([keys[i] for i in keyed]))
        ranks = np.full(len(queries), _NOT_FOUND)
        for block in blocks(len(queries), 1024):
            for i, cosines in enumerate(
                queries[block] @ probe.entries.collection.units.T, block.start
            ):
                if known := [value for value in self.values[i] if probe.has(value)]:
                    ranks[i] = (cosines >= cosines[probe.ids(known)].max()).sum() - 1
        return ranks

    def begun_by(self, tokens: Sequence[Sequence[str]]) -> Flags:
        """Whether any of a text's tokens is an answer, or two or more of its first characters."""
        return np.array(
            [
                any(comparison.begins(token, value) for token in tokens[row] for value in values)
                for row, values in zip(self.rows, self.values, strict=True)
            ]
        )


def _as_taught(probe: Probe, examples: Sequence[Example]) -> Sequence[Example]:
    is_open = probe.card.analogies and probe.space is not CONCEPTS
    return training.answers_only(examples) if is_open else examples


def evaluate(probe: Probe, examples: Sequence[Example] | None = None) -> Evaluation:
    """On these examples, or else on the probe's own analogies in a wording that it never saw."""
    domains = probe.card.analogies if examples is None else None
    examples = analogies.testing(domains or {}) if examples is None else examples
    texts, trials = [example.text for example in examples], Trials(probe, examples)
    lens = probe.states.lens(texts)
    ends_last = max(probe.card.ingestion.layers) == probe.card.depth
    last = (
        [row[-1:] for row in lens] if ends_last else [[t] for t in probe.states.generate(texts, 1)]
    )
    states, readings = probe.states.of(texts), probe.regardless(texts)
    is_read = probe.are_familiar(texts)
    ranks, targets = trials.ranks(readings), bundles(trials.taught, probe.space)
    ranks[~is_read[trials.rows]] = _NOT_FOUND
    hits = {
        "precision_at_1": ranks < 1,
        "precision_at_5": ranks < 5,
        "logit_lens_at_1": trials.begun_by(lens),
        "next_token_at_1": trials.begun_by(last),
    }
    figures: dict[str, Any] = {name: float(flags.mean()) for name, flags in hits.items()}
    figures["not_found"] = float(1 - is_read.mean())
    figures["cosine"] = float(similarity(readings, targets).mean())
    figures["binary_accuracy"] = float((readings * targets > 0).sum() / (targets != 0).sum())

    groups = [
        examples[row].domain or key for row, key in zip(trials.rows, trials.keys, strict=True)
    ]
    sums = np.array([group.startswith(analogies.ARITHMETIC) for group in groups])
    parts = {"all": np.ones(len(sums), bool)} | (
        {"words": ~sums, "arithmetic": sums} if sums.any() else {}
    )
    figures["precision_at_1_words"] = float(hits["precision_at_1"][~sums].mean())
    note = (
        f"Readings have a cosine of {figures['cosine']:.3f} with their targets, and "
        f"{figures['binary_accuracy']:.1%} of the targets' signs. "
        f"{figures['not_found']:.1%} of the texts were unlike those taught, and count as wrong."
    )
    tables = [_scores("summary", "Scores", note, parts, hits)]
    if any(groups):
        by_group = {name: np.array(groups) == name for name in dict.fromkeys(groups)}
        tables.append(_scores("domains", "By domain" if domains else "By key", "", by_group, hits))
    if domains:
        tables += comparison.categories(probe, examples, readings, lens)
        written = {concept(value): value for pairs in domains.values() for _, value in pairs}
        by_model, chance_of = probe.states.expected(texts, [written[v] for (v,) in trials.values]).T
        own: dict[str, Any] = {
            "the probe's rank": ranks,
            "the probe's cosine": similarity(readings, targets),
        }
        models = {"the model's rank": by_model, "the model's probability": chance_of}
        tables += [
            comparison.ranks(by_model, ranks),
            comparison.correlations("correlations", own, models),
        ]

    def refit(taught: controls.Seen, tested: controls.Seen) -> Flags:
        lesson = _as_taught(probe, taught.examples)
        map = training.fit(taught.states, lesson, probe.space, probe.card.method)
        return Trials(probe, tested.examples).ranks(map(tested.states)) < 1

    chance = np.random.default_rng(0)
    strangers = [probe.labels[i] for i in chance.integers(len(probe.labels), size=len(ranks))]
    blind = {
        "permuted": trials.ranks(probe.map(states[:, chance.permutation(states.shape[1])])) < 1,
        "unrelated": trials.ranks(readings, strangers) < 1,
    }
    table, figures["controls"], verdict = controls.run(
        probe, domains, controls.Seen(examples, states), refit, hits["precision_at_1"], blind
    )
    title = f"{probe.name} on {probe.card.model}: {len(examples):,} texts"
    return Evaluation(title, figures, verdict, [table, *tables])


def _scores(
    key: str, title: str, note: str, parts: dict[str, Flags], hits: dict[str, Flags]
) -> ResultTable:
    columns = "texts", "trials", "precision@1", "precision@5", "logit lens@1", "next token@1"
    rows: list[tuple[Cell, ...]] = [
        (name, int(part.sum()), *(share(flags[part]) for flags in hits.values()))
        for name, part in parts.items()
    ]
    return ResultTable(key, title, note, columns, rows)
