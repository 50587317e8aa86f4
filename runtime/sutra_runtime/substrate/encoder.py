"""Running a model over texts, with nothing cut off."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from enum import IntEnum
from itertools import pairwise
from typing import Any

import numpy as np

from sutra_runtime.core import host
from sutra_runtime.core.arrays import Floats, blocks, lengths, unit
from sutra_runtime.substrate.linear import hasten

_TOKENS_A_BATCH = 2048
# Attention takes memory by the square of the window, whatever the model allows.
_MAX_WINDOW = 8192
_TRIAL = "Cat", " Two Wörds, and more. "


class Legibility(IntEnum):
    """How much of a text the tokenizer has tokens for."""

    ALL = 0
    PART = 1
    NONE = 2


def open_encoder(model: Any, prefix: str) -> "Encoder":
    """The quick way to run a `SentenceTransformer`, if that gives the same vectors as its own."""
    hasten(model)
    is_normalised = False
    while type(model[-1]).__name__ == "Normalize":
        del model[len(model) - 1]
        is_normalised = True
    if getattr(model.tokenizer, "pad_token", "") is None:  # the library insists on one
        model.tokenizer.pad_token = model.tokenizer.eos_token
    prompt = prefix or model.prompts.get(model.default_prompt_name) or ""
    with host.running_a_model(), suppress(AttributeError, KeyError, TypeError, ValueError):
        quick = _OnTokens(model, prompt, is_normalised)
        ours, theirs = quick.encode(_TRIAL)[0], quick.by_the_library(_TRIAL)
        if ours.shape == theirs.shape and (lengths(ours - theirs) < 1e-4 * lengths(theirs)).all():
            return quick
    return _OnTexts(model, prompt, is_normalised)


class Encoder(ABC):
    """Gives a model's vectors as they are before its last step scales them to length 1."""

    def __init__(self, model: Any, prompt: str, is_normalised: bool) -> None:
        self._model, self._prompt, self._is_normalised = model, prompt, is_normalised
        self.window: int = min(model.max_seq_length or _MAX_WINDOW, _MAX_WINDOW)

    @abstractmethod
    def _pieces(self, texts: Sequence[str]) -> list[tuple[list[Any], Legibility]]:
        """Each text in pieces that fit the window."""

    @abstractmethod
    def _run(self, pieces: list[Any]) -> Floats: ...

    def encode(self, texts: Sequence[str]) -> tuple[Floats, list[Legibility]]:
        """A text longer than the window is cut into even pieces, whose vectors are averaged."""
        with host.running_a_model():
            cut, legibility = zip(*self._pieces(texts), strict=True)
            rows = self._run([piece for pieces in cut for piece in pieces])
        counts = np.array(list(map(len, cut)))
        vectors = np.add.reduceat(rows, counts.cumsum() - counts)
        vectors /= counts[:, None].astype(np.float32)
        return vectors, list(legibility)

    def by_the_library(self, texts: Sequence[str]) -> Floats:
        with host.running_a_model():
            rows = self._model.encode(list(texts), prompt=self._prompt, show_progress_bar=False)
        return np.asarray(rows, np.float32)

    def as_published(self, texts: Sequence[str]) -> Floats:
        """What sentence-transformers gives: padded, cut at the window, perhaps normalised."""
        vectors = self.by_the_library(texts)
        return unit(vectors) if self._is_normalised else vectors


def _cuts(length: int, room: int) -> list[tuple[int, int]]:
    count = max(1, -(-length // room))
    return list(pairwise(length * i // count for i in range(count + 1)))


def _legibility(tokens: list[int], unknown: int | None) -> Legibility:
    unread = 0 if unknown is None else tokens.count(unknown)
    return Legibility.NONE if unread == len(tokens) else Legibility(unread > 0)


def _shared(one: list[int], other: list[int]) -> int:
    """How many tokens two sequences start with in common."""
    return next((i for i, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), 0)


class _OnTokens(Encoder):
    """Feeds the model's stages itself, with texts of one length together and so no padding."""

    def __init__(self, model: Any, prompt: str, is_normalised: bool) -> None:
        super().__init__(model, prompt, is_normalised)
        # Whatever two different texts share is the prompt and the special tokens.
        one, other = self._tokenize(["a", "the"])
        self._head, self._tail = _shared(one, other), _shared(one[::-1], other[::-1])

    def _tokenize(self, texts: Sequence[str]) -> list[list[int]]:
        ids: list[list[int]] = self._model.tokenizer(
            [self._prompt + text for text in texts],
            truncation=False,
            padding=False,
            verbose=False,
            return_attention_mask=False,
            return_token_type_ids=False,
        )["input_ids"]
        return ids

    def _pieces(self, texts: Sequence[str]) -> list[tuple[list[Any], Legibility]]:
        room, unknown = self.window - self._head - self._tail, self._model.tokenizer.unk_token_id
        cut = []
        for ids in self._tokenize(texts):
            end = len(ids) - self._tail
            head, body, tail = ids[: self._head], ids[self._head : end], ids[end:]
            pieces = [head + body[start:stop] + tail for start, stop in _cuts(len(body), room)]
            cut.append((pieces, _legibility(body, unknown)))
        return cut

    def _run(self, pieces: list[list[int]]) -> Floats:
        import torch

        by_length = defaultdict(list)
        for index, ids in enumerate(pieces):
            by_length[len(ids)].append(index)
        order, pooled = [], []
        with torch.inference_mode():
            for length, members in by_length.items():
                order += members
                for block in blocks(len(members), max(1, _TOKENS_A_BATCH // max(length, 1))):
                    tokens = torch.tensor([pieces[i] or [0] for i in members[block]])
                    features = {"input_ids": tokens, "attention_mask": torch.ones_like(tokens)}
                    for stage in self._model:
                        features = stage(features)
                    pooled.append(features["sentence_embedding"].numpy().copy())
        vectors: Floats = np.concatenate(pooled)[np.argsort(order)]
        return vectors


class _OnTexts(Encoder):
    """Leaves a chat template, a prompt that is not pooled and so on to the library."""

    def __init__(self, model: Any, prompt: str, is_normalised: bool) -> None:
        super().__init__(model, prompt, is_normalised)
        own = getattr(model.tokenizer, "backend_tokenizer", model.tokenizer)
        own.no_truncation()  # a static model has no window, whatever its tokenizer was saved with
        self._counter = type(own).from_str(own.to_str())
        self._counter.no_padding()
        self._unknown = self._counter.token_to_id(getattr(own.model, "unk_token", None) or "<unk>")
        with host.running_a_model():
            taken = model.preprocess(["a"], prompt=prompt or None)["input_ids"].numel()
        self._room = max(self.window - taken + 1, 1)

    def _pieces(self, texts: Sequence[str]) -> list[tuple[list[Any], Legibility]]:
        cut, counted = [], self._counter.encode_batch(texts, add_special_tokens=False)
        for text, tokens in zip(texts, counted, strict=True):
            offsets = tokens.offsets
            inner = [offsets[start][0] for start, _ in _cuts(len(offsets), self._room)[1:]]
            pieces = [text[start:stop] for start, stop in pairwise([0, *inner, len(text)])]
            cut.append((pieces, _legibility(tokens.ids, self._unknown)))
        return cut

    def _run(self, pieces: list[str]) -> Floats:
        return self.by_the_library(pieces)
