"""Running a model over texts, with nothing cut off and no padding."""

from collections import defaultdict
from collections.abc import Sequence
from enum import IntEnum
from typing import Any

import numpy as np

from sutra_runtime.arrays import Floats, blocks
from sutra_runtime.substrate.linear import hasten

_TOKENS_A_BATCH = 2048
# Attention takes memory by the square of the window, whatever the model allows.
_MAX_WINDOW = 8192


class Legibility(IntEnum):
    """How much of a text the tokenizer has tokens for."""

    ALL = 0
    PART = 1
    NONE = 2


def _shared(one: list[int], other: list[int]) -> int:
    """How many tokens two sequences start with in common."""
    return next((i for i, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), 0)


class Encoder:
    """Gives a `SentenceTransformer`'s pooled vectors, before any normalising."""

    def __init__(self, model: Any, prefix: str) -> None:
        hasten(model)
        self._model = model
        self._stages = [stage for stage in model if type(stage).__name__ != "Normalize"]
        self._tokenizer = model.tokenizer
        self.window: int = min(model.max_seq_length or _MAX_WINDOW, _MAX_WINDOW)
        self._prefix: str = prefix or model.prompts.get(model.default_prompt_name) or ""
        # Whatever two different texts share is the prefix and the special tokens.
        one, other = self._tokenize(["a", "the"])
        self._head = _shared(one, other)
        self._tail = _shared(one[::-1], other[::-1])

    def _tokenize(self, texts: Sequence[str]) -> list[list[int]]:
        ids: list[list[int]] = self._tokenizer(
            [self._prefix + text for text in texts],
            truncation=False,
            padding=False,
            verbose=False,
            return_attention_mask=False,
            return_token_type_ids=False,
        )["input_ids"]
        return ids

    def encode(self, texts: Sequence[str]) -> tuple[Floats, list[Legibility]]:
        """A text longer than the window is cut into even pieces, whose vectors are averaged."""
        room = self.window - self._head - self._tail
        unknown = self._tokenizer.unk_token_id
        pieces: list[list[int]] = []
        starts, legibility = [], []
        for ids in self._tokenize(texts):
            end = len(ids) - self._tail
            head, body, tail = ids[: self._head], ids[self._head : end], ids[end:]
            unread = body.count(unknown)
            legibility.append(Legibility.NONE if unread == len(body) else Legibility(unread > 0))
            count = max(1, -(-len(body) // room))
            starts.append(len(pieces))
            for i in range(count):
                pieces.append(
                    head + body[len(body) * i // count : len(body) * (i + 1) // count] + tail
                )
        counts = np.diff(starts, append=len(pieces)).astype(np.float32)
        vectors = np.add.reduceat(self._run(pieces), starts)
        vectors /= counts[:, None]
        return vectors, legibility

    def as_published(self, texts: Sequence[str]) -> Floats:
        """What sentence-transformers gives: padded, cut at the window, perhaps normalised."""
        vectors: Floats = self._model.encode(
            list(texts), prompt=self._prefix, show_progress_bar=False
        )
        return vectors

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
                    for stage in self._stages:
                        features = stage(features)
                    pooled.append(features["sentence_embedding"].numpy().copy())
        vectors: Floats = np.concatenate(pooled)[np.argsort(order)]
        return vectors
