"""Running a `SentenceTransformer` on torch."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

import numpy as np

from sutra_runtime.core import host
from sutra_runtime.core.arrays import Floats, lengths, unit
from sutra_runtime.substrate.encoder import (
    Batch,
    Cut,
    Encoder,
    Tokens,
    cuts,
    in_batches,
    legibility,
)

# Attention takes memory by the square of the window, whatever the model allows.
_MAX_WINDOW = 8192
_TRIAL = "Cat", " Two Wörds, and more. "


def open_encoder(model: Any, prefix: str) -> Encoder:
    """The quick way to run it, if that gives the same vectors as the library's own."""
    is_normalised = False
    while type(model[-1]).__name__ == "Normalize":
        del model[len(model) - 1]
        is_normalised = True
    if getattr(model.tokenizer, "pad_token", "") is None:  # the library insists on one
        model.tokenizer.pad_token = model.tokenizer.eos_token
    prompt = prefix or model.prompts.get(model.default_prompt_name) or ""
    with suppress(AttributeError, KeyError, TypeError, ValueError):
        quick = OnTokens(model, prompt, is_normalised)
        ours, theirs = quick.encode(_TRIAL)[0], quick.by_the_library(_TRIAL)
        if ours.shape == theirs.shape and (lengths(ours - theirs) < 1e-4 * lengths(theirs)).all():
            return quick
    return _OnTexts(model, prompt, is_normalised)


class _OnTorch(Encoder):
    def __init__(self, model: Any, prompt: str, is_normalised: bool) -> None:
        self.model, self._prompt, self.is_normalised = model, prompt, is_normalised
        self.window = min(model.max_seq_length or _MAX_WINDOW, _MAX_WINDOW)

    def by_the_library(self, texts: Sequence[str]) -> Floats:
        with host.running_a_model():
            rows = self.model.encode(list(texts), prompt=self._prompt, show_progress_bar=False)
        return np.asarray(rows, np.float32)

    def as_published(self, texts: Sequence[str]) -> Floats:
        vectors = self.by_the_library(texts)
        return unit(vectors) if self.is_normalised else vectors


class OnTokens(_OnTorch):
    """Feeds the model's stages itself, with texts of one length together and so no padding."""

    def __init__(self, model: Any, prompt: str, is_normalised: bool) -> None:
        super().__init__(model, prompt, is_normalised)
        self.tokens = Tokens(self._tokenize, prompt, model.tokenizer.unk_token_id, self.window)

    def _tokenize(self, texts: list[str]) -> list[list[int]]:
        with host.running_a_model():
            found = self.model.tokenizer(texts, truncation=False, padding=False, verbose=False)
        return list(found["input_ids"])

    def pooled(self, ids: Any, mask: Any) -> Any:
        """From tensors to a tensor."""
        features = {"input_ids": ids, "attention_mask": mask}
        for stage in self.model:
            features = stage(features)
        return features["sentence_embedding"]

    def pieces(self, texts: Sequence[str]) -> Cut:
        return self.tokens.pieces(texts)

    def run(self, pieces: list[list[int]]) -> Floats:
        import torch

        def forward(batches: list[Batch]) -> list[Floats]:
            tensors = (map(torch.from_numpy, batch.values()) for batch in batches)
            return [self.pooled(*batch).numpy().copy() for batch in tensors]

        with host.running_a_model(), torch.inference_mode():
            return in_batches(forward, pieces, pads=False)


class _OnTexts(_OnTorch):
    """Leaves a chat template, a prompt that is not pooled and so on to the library."""

    def __init__(self, model: Any, prompt: str, is_normalised: bool) -> None:
        super().__init__(model, prompt, is_normalised)
        own = getattr(model.tokenizer, "backend_tokenizer", model.tokenizer)
        own.no_truncation()  # a static model has no window, whatever its tokenizer was saved with
        self._counter = type(own).from_str(own.to_str())
        self._counter.no_padding()
        self._unknown = self._counter.token_to_id(getattr(own.model, "unk_token", None) or "<unk>")
        taken = model.preprocess(["a"], prompt=prompt or None)["input_ids"].numel()
        self._room = max(self.window - taken + 1, 1)

    def pieces(self, texts: Sequence[str]) -> Cut:
        cut, counted = [], self._counter.encode_batch(texts, add_special_tokens=False)
        for text, tokens in zip(texts, counted, strict=True):
            offsets = tokens.offsets
            inner = [offsets[start][0] for start, _ in cuts(len(offsets), self._room)[1:]]
            pieces = [text[start:stop] for start, stop in pairwise([0, *inner, len(text)])]
            cut.append((pieces, legibility(tokens.ids, self._unknown)))
        return cut

    def run(self, pieces: list[str]) -> Floats:
        return self.by_the_library(pieces)
