"""Codebooks whose entries are learnt from labelled examples."""

import hashlib
from collections.abc import Sequence

import numpy as np

from sutra_runtime.algebra.fitting import discriminant
from sutra_runtime.core import cache
from sutra_runtime.core.arrays import Floats, Indices, ranges, unit
from sutra_runtime.core.concurrency import cached_property
from sutra_runtime.faults import Fault, did_you_mean, listing, quote
from sutra_runtime.memory.codebook import Codebook, Comparison
from sutra_runtime.search.judge import noise_model
from sutra_runtime.substrate.space import Space

Examples = Sequence[str] | Floats
"""Texts to embed, or their vectors."""


class Bundled(Codebook):
    """Each entry is the mean of its examples."""

    is_learnt = True

    def __init__(self, name: str, labels: Sequence[str], examples: Examples, space: Space) -> None:
        super().__init__(name, labels, space)
        classes = self.ids(labels)
        self._counts = np.bincount(classes)
        self._starts = self._counts.cumsum() - self._counts
        self._given = given = isinstance(examples, np.ndarray)
        self._examples = np.asarray(examples, None if given else object)[
            classes.argsort(stable=True)
        ]

    def _of(self, ids: Indices) -> Floats:
        """The vectors of these entries' examples, entry by entry."""
        examples = self._examples[ranges(self._starts[ids], self._counts[ids])]
        return examples if self._given else self.space.embed(examples.tolist())

    def _meanings(self, ids: Indices) -> Floats:
        parts = np.split(self._of(ids), self._counts[ids].cumsum()[:-1])
        return np.stack([part.mean(axis=0) for part in parts])

    def _texts(self, ids: Indices) -> list[str]:
        texts = []
        for label, start, count in zip(
            self.names(ids), self._starts[ids], self._counts[ids], strict=True
        ):
            own = self._examples[start : start + count]
            texts += [
                "",
                label,
                *([hashlib.sha256(own.data).hexdigest(), ""] if self._given else own),
            ]
        return texts


class NearestExample(Bundled):
    """A label is as close as the nearest of its examples."""

    @cached_property
    def _rows(self) -> Floats:
        return unit(self._of(self.entries.ids))

    @property
    def comparison(self) -> Comparison:
        model = noise_model(*self._rows.shape)

        def compare(queries: Floats) -> tuple[Floats, np.ndarray]:
            cosines = np.maximum.reduceat(queries @ self._rows.T, self._starts, axis=1)
            return cosines, model.log_likelihood(cosines) + cosines

        return compare


class Discriminated(Bundled):
    """A fit says which label is likeliest. The score is still the cosine with its bundle."""

    sure = 0.5  # likelier than all the other labels together

    def _fit(self) -> Floats:
        ids = self.entries.ids
        return np.vstack(discriminant(unit(self._of(ids)), ids.repeat(self._counts)))

    @cached_property
    def comparison(self) -> Comparison:
        path = self.space.cache_path(".npy", "discriminant", *self._texts(self.entries.ids))
        fit = cache.array(path, self._fit)
        weights, bias, rows = fit[:-1], fit[-1], self.entries.collection.units
        return lambda queries: (queries @ rows.T, queries @ weights + bias)


WAYS = {"bundle": Bundled, "examples": NearestExample, "discriminant": Discriminated}


def way(combine: str) -> type[Bundled]:
    if combine not in WAYS:
        help = did_you_mean(combine, WAYS) or f"choose {listing(map(quote, WAYS), 'or')}"
        raise Fault("bad-value", f"examples cannot be combined by {quote(combine)}", help)
    return WAYS[combine]
