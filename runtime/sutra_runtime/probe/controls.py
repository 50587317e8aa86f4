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
_MEANINGS = {
    "permuted": "each state's components are shuffled before it is read",
    "unrelated": "the reading is unbound with a random concept",
    "refitted": "fitted on half of the file and scored on the rest, as the next two are",
    "shuffled": "fitted and scored with the values shuffled",
    "held_out": "scored on an eighth of the {}, which no training text had",
}


class Seen(NamedTuple):
    examples: Sequence[Example]
    states: Floats

    def where(self, keep: Callable[[Example], bool]) -> "Seen":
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
        results["refitted"] = attempt(taught, tested)
    results["shuffled"] = attempt(*_shuffled([taught, tested], bool(domains)))
    results["held_out"] = attempt(*_held_out(taught, tested, bool(domains)))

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
    real, shuffled, held = scores.get("refitted", own), scores["shuffled"], scores["held_out"]
    if not real or shuffled is None or held is None:
        return ["There is too little here to tell how much of the score is memorised."]
    if by_key:
        return [
            f"About {max(0, 1 - held / real):.0%} of the score is memorised: the probe scores "
            f"{real:.1%} on keys that it was taught, and {held:.1%} on keys that it was not.",
            f"Taught arbitrary values for the same keys, it scores {shuffled:.1%}. The nearer that "
            "is to its real score, the more it only recognises a key and recalls a value, and the "
            "less it shows that the model knows the answer.",
        ]
    return [
        f"About {min(1, shuffled / real):.0%} of the score is memorised or guessed: fitted on half "
        f"of these texts a probe scores {real:.1%} on the rest, and {shuffled:.1%} if the labels "
        f"are shuffled. It finds {held:.1%} of the concepts that it was never taught."
    ]
