"""Controls that are fitted afresh, to tell how much of a probe's score is memorised."""

import random
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from sutra_runtime.core.arrays import Flags, Floats
from sutra_runtime.core.measurements import Cell, ResultTable, share
from sutra_runtime.probe import analogies
from sutra_runtime.probe.concepts import Example, Term
from sutra_runtime.probe.probe import Probe

_HELD_OUT = 8  # one in so many
_MOST_PAIRS = 300  # that the model with random weights is taught
_MEANINGS = {
    "held_out": "scored on an eighth of the {}, which no training text had",
    "refitted": "fitted again on part of the data, as the next is",
    "random_weights": "fitted and scored on the same model with random weights",
    "shuffled": "fitted and scored with the values shuffled",
    "permuted": "each state's components are shuffled before it is read",
    "unrelated": "the reading is unbound with a random concept",
}


class Seen(NamedTuple):
    examples: Sequence[Example]
    states: Floats

    def where(self, keep: Callable[[Example], bool]) -> Seen:
        rows = [row for row, example in enumerate(self.examples) if keep(example)]
        return Seen([self.examples[row] for row in rows], self.states[rows])


Refit = Callable[[Seen, Seen], Flags]
"""Fit on the first, and tell which trials of the second come out right."""


def _shuffled(sides: Sequence[Seen], by_key: bool) -> list[Seen]:
    """The same texts with other values: swapped among a domain's keys, or else among texts."""

    def owner(example: Example, term: Term) -> tuple[str, tuple[str, str]]:
        if by_key:
            return example.domain, (term.key, term.value)
        return term.slot, (example.text, term.value)

    groups: dict[str, dict[tuple[str, str], str]] = defaultdict(dict)
    for example in (example for side in sides for example in side.examples):
        for term in example.terms:
            group, name = owner(example, term)
            groups[group][name] = term.value
    chance = random.Random(0)
    for values in groups.values():
        values.update(zip(values, chance.sample([*values.values()], len(values)), strict=True))

    def changed(example: Example) -> Example:
        owners = [(term, *owner(example, term)) for term in example.terms]
        return example._replace(terms=tuple(t._replace(value=groups[g][n]) for t, g, n in owners))

    return [Seen([*map(changed, side.examples)], side.states) for side in sides]


def _held_out(taught: Seen, tested: Seen, by_key: bool) -> list[Seen]:
    def asked(example: Example) -> list[str]:
        return [example.terms[-1].key] if by_key else [term.value for term in example.terms]

    names = sorted({name for example in tested.examples for name in asked(example)})
    held = set(random.Random(0).sample(names, -(-len(names) // _HELD_OUT)))
    known = taught.where(lambda e: not any(held & {term.key, term.value} for term in e.terms))
    examples, states = tested.where(lambda example: not held.isdisjoint(asked(example)))
    if not by_key:
        examples = [
            e._replace(terms=tuple(t for t in e.terms if t.value in held)) for e in examples
        ]
    return [known, Seen(examples, states)]


def run(
    probe: Probe,
    domains: analogies.Domains | None,
    tested: Seen,
    refit: Refit,
    own: Flags,
    blind: dict[str, Flags],
) -> tuple[ResultTable, dict[str, float | None], list[str]]:
    """The table, each control's precision@1, and what they come to. `own` is the probe's hits."""
    results: dict[str, Flags | None] = dict(blind)

    def attempt(taught: Seen, tested: Seen) -> Flags | None:
        enough = len({e.terms for e in taught.examples}) > 1 and any(
            e.terms for e in tested.examples
        )
        return refit(taught, tested) if enough else None

    if domains:
        lesson = analogies.training(domains)
        taught = Seen(lesson, probe.training_states([example.text for example in lesson]))
    else:  # a probe keeps none of its training texts
        texts = sorted({example.text for example in tested.examples})
        half = set(random.Random(0).sample(texts, len(texts) // 2))
        taught = tested.where(lambda example: example.text in half)
        tested = tested.where(lambda example: example.text not in half)
    results["shuffled"] = attempt(*_shuffled([taught, tested], bool(domains)))
    results["held_out"] = attempt(*_held_out(taught, tested, bool(domains)))

    if domains:  # the model with random weights has to be run, so it gets fewer pairs
        pairs = sorted({example.terms[-1] for example in tested.examples})
        kept = set(random.Random(0).sample(pairs, min(len(pairs), _MOST_PAIRS)))
        taught, tested = (side.where(lambda e: e.terms[-1] in kept) for side in (taught, tested))
    untrained = [
        Seen(side.examples, probe.untrained.of([example.text for example in side.examples]))
        for side in (taught, tested)
        if side.examples
    ]
    results["refitted"] = attempt(taught, tested)
    results["random_weights"] = attempt(*untrained) if len(untrained) == 2 else None
    results = {name: results[name] for name in _MEANINGS}

    what = "keys" if domains else "concepts"
    rows: list[tuple[Cell, ...]] = [
        (
            name.replace("_", " "),
            None if hits is None else share(hits),
            _MEANINGS[name].format(what),
        )
        for name, hits in results.items()
    ]
    scores = {name: None if hits is None else float(hits.mean()) for name, hits in results.items()}
    table = ResultTable("control_table", "Controls", "", ("control", "precision@1", "method"), rows)
    return table, scores, _verdict(float(own.mean()), scores, bool(domains))


def _verdict(own: float, scores: dict[str, float | None], by_key: bool) -> list[str]:
    names = "held_out", "refitted", "random_weights", "shuffled"
    held, real, untrained, shuffled = (scores[name] for name in names)
    if not real or held is None or untrained is None or shuffled is None:
        return ["There is too little here to tell how much of the score is memorised."]
    gain = (
        f"The model's training adds {100 * (real - untrained):+.1f} points: fitted alike, a probe "
        f"scores {real:.1%} on it, and {untrained:.1%} on the same model with random weights."
    )
    if by_key:
        return [
            f"On keys that it was never taught, the probe scores {held:.1%}.",
            gain,
            f"On keys that it was taught, it scores {own:.1%}, of which about "
            f"{max(0, 1 - held / (own or 1)):.0%} is memorised. Taught arbitrary values for "
            f"the same keys, it scores {shuffled:.1%}.",
        ]
    return [
        f"It finds {held:.1%} of the concepts that it was never taught.",
        gain,
        f"About {min(1, shuffled / real):.0%} of the score is memorised or guessed: with the "
        f"labels shuffled, it scores {shuffled:.1%}.",
    ]
