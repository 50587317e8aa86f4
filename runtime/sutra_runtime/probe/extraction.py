"""Which concepts a reading holds. It sees the text, and never the right answer."""

from collections.abc import Sequence
from itertools import combinations
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from sutra_runtime.algebra.roles import mask
from sutra_runtime.core.arrays import Floats
from sutra_runtime.probe.concepts import CONCEPTS, DETECTED
from sutra_runtime.search.topk import top_k

if TYPE_CHECKING:
    from sutra_runtime.probe.probe import Probe

# Of a long text, only its last concepts are tried as keys, and fewer still in combination.
_KEYS, _COMBINED = 8, 3
_MOST = 10
# In a substrate, unrelated words reach cosines that no hypervectors do.
_DETECTED_IN_MEANING = 0.3


class Found(NamedTuple):
    concept: int
    score: float
    keys: tuple[int, ...]  # the concepts that it was unbound with


class Extraction(NamedTuple):
    named: list[int]  # the concepts in the text, in its order
    found: list[Found]  # best first

    def scores(self) -> dict[int, float]:
        """Everything that is there, keys included, best first."""
        scores: dict[int, float] = {}
        for concept, score, keys in self.found:
            scores |= {id: score for id in (*keys, concept) if id not in scores}
        return scores

    def category(self, target: int | None = None) -> str:
        """The paper's names, taking the text's last concept as its key.

        The target is what the key unbinds. An evaluation may say what that should have been.
        """
        there, key, example = set(self.scores()), set(self.named[-1:]), set(self.named[:-1])
        answer = next((found.concept for found in self.found if set(found.keys) == key), None)
        answer = answer if target is None else target
        parts = ["Example"] * bool(example and example <= there) + ["Key"] * bool(key & there)
        parts = ["Context"] if len(parts) == 2 else parts
        if answer in there:
            return " | ".join([*parts, "Target"])
        others = there - key - (example if example <= there else set())
        other = "Other" if parts or there & example else "Out-of-context"
        return " | ".join(parts + [other] * bool(others)) or "None"


def extract(probe: Probe, texts: Sequence[str], readings: Floats) -> list[Extraction]:
    entries = probe.entries.collection.units
    is_bipolar = probe.space is CONCEPTS
    least = DETECTED if is_bipolar else _DETECTED_IN_MEANING
    columns = [(id,) for id in probe.ids(probe.card.keys).tolist()]
    extractions = []
    for text, reading in zip(texts, readings, strict=True):
        named = probe.mentions(getattr(text, "text", text))
        tries: list[tuple[int, ...]] = [(), *columns]
        if probe.card.analogies and is_bipolar:
            tries += [(id,) for id in named[-1:] + named[-_KEYS:-1]]
            tries += [keys for n in (2, 3) for keys in combinations(named[-_COMBINED:], n)]
        masks = [mask(probe.vectors(np.array(keys, np.intp))).prod(axis=0) for keys in tries]
        found: dict[frozenset[int], Found] = {}  # a pair is met from both of its ends
        for keys, cosines in zip(tries, (np.stack(masks) * reading) @ entries.T, strict=True):
            if len(keys) > 1:  # a pair that is there cancels, and leaves the third key itself
                cosines[list(keys)] = 0
            (best,), (scores,) = top_k(cosines[None], 1 if keys else _MOST)
            for id in best[scores > least].tolist():
                found.setdefault(frozenset((id, *keys)), Found(id, float(cosines[id]), keys))
        extractions.append(
            Extraction(named, sorted(found.values(), key=lambda f: -round(f.score, 5)))
        )
    return extractions
