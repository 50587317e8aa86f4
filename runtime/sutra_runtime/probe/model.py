"""Running a causal language model: its residual stream, its logit lens and its continuations.

Layer l is the raw output of block l, counted from 1, before any final norm.
"""

from collections.abc import Iterator, Sequence
from typing import Any, Literal, get_args

import numpy as np

from sutra_runtime.core import host
from sutra_runtime.core.arrays import Floats, Indices, blocks
from sutra_runtime.core.concurrency import cached_property
from sutra_runtime.faults import Fault, SetupFault, quote
from sutra_runtime.probe.packing import Packed, pack
from sutra_runtime.substrate import checkpoint

Dtype = Literal["float32", "bfloat16", "float16"]
DTYPES = get_args(Dtype)
_MAX_WINDOW, _STATES_A_PASS = 32_768, 256
# Above this many weights in its blocks, a model is too large to hold in float32.
_LARGE = 2e9


def device() -> str:
    import torch

    return "cuda" if torch.cuda.is_available() else "cpu"


def bfloat16_is_fast() -> bool:
    import torch

    if torch.cuda.is_available():
        return bool(torch.cuda.is_bf16_supported())
    abilities = torch.cpu.get_capabilities() if hasattr(torch.cpu, "get_capabilities") else {}
    return any(abilities.get(name) for name in ("avx512_bf16", "amx_bf16"))


def choose_dtype(config: Any, wanted: str) -> str:
    """`exact` is float32 if the model allows, and `fast` is bfloat16 if the hardware does."""
    if wanted in DTYPES:
        return wanted
    is_large = 12 * config.num_hidden_layers * config.hidden_size**2 > _LARGE
    return "bfloat16" if is_large or (wanted == "fast" and bfloat16_is_fast()) else "float32"


class LanguageModel:
    def __init__(self, source: checkpoint.Checkpoint, dtype: str, trust_remote_code: bool) -> None:
        import torch
        from transformers import GenerationConfig

        self.name = source.model
        self._tokenizer, network = checkpoint.load_causal(
            source, trust_remote_code, lambda config: choose_dtype(config, dtype)
        )
        self._device = device()
        self._tokens_a_pass = 16_384 if self._device == "cuda" else 1024
        self._network = network.to(self._device).eval()
        # Whatever else was saved with the model, such as a repetition penalty, is not greedy.
        ends = network.generation_config.eos_token_id
        self._padding: int = next(iter(np.atleast_1d(ends or 0).tolist()))
        network.generation_config = GenerationConfig(eos_token_id=ends, pad_token_id=self._padding)
        config = network.config.get_text_config()
        self.depth: int = config.num_hidden_layers
        self._window = min(
            getattr(config, "max_position_embeddings", 0) or _MAX_WINDOW, _MAX_WINDOW
        )
        stacks = (m for m in network.modules() if isinstance(m, torch.nn.ModuleList))
        self._blocks: Any = next((stack for stack in stacks if len(stack) == self.depth), [])
        if not self._blocks or not self._is_causal():
            title = f"{self.name} is not a causal language model, so it cannot be probed"
            raise SetupFault("no-model", title, "try a model such as distilbert/distilgpt2")

    def tokenize(self, texts: Sequence[str], room: int = 0) -> list[list[int]]:
        """It raises a `Fault` for a text that the model cannot take whole, with `room` to spare."""
        with host.running_a_model():
            sequences: list[list[int]] = self._tokenizer(list(texts), verbose=False)["input_ids"]
        for text, tokens in zip(texts, sequences, strict=True):
            if not tokens or not text.strip():
                raise Fault("empty-text", "a text with nothing in it cannot be read")
            if len(tokens) + room > self._window:
                title = f"{quote(text)} needs {len(tokens) + room:,} tokens"
                raise Fault("too-large", f"{title}, but {self.name} takes {self._window:,}")
        return sequences

    def residuals(
        self, texts: Sequence[str], layers: Sequence[int]
    ) -> Iterator[tuple[Indices, Floats]]:
        """A pass at a time: which texts it had, and their last tokens' states (s, layers, d)."""
        for packed in pack(self.tokenize(texts), self._tokens_a_pass, self._takes_trees):
            states = self._forward(packed, layers)
            if not np.isfinite(states).all():
                title = f"the states of {self.name} are not finite"
                raise SetupFault("no-model", title, "try `--dtype float32`")
            yield packed.numbers, states

    @host.running_a_model()
    def _forward(self, packed: Packed, layers: Sequence[int]) -> Floats:
        import torch

        def tensor(array: Any) -> Any:
            return torch.as_tensor(array, device=self._device)

        def keep(_: Any, __: Any, output: Any) -> None:
            states.append((output[0] if isinstance(output, tuple | list) else output)[ends])

        states: list[Any] = []
        ends = tuple(map(tensor, packed.ends))
        inputs = {"input_ids": tensor(packed.tokens), "use_cache": False}
        if packed.visible is not None:
            dtype = self._network.dtype
            mask = torch.where(tensor(packed.visible[:, None]), 0, torch.finfo(dtype).min)
            inputs |= {"attention_mask": mask.to(dtype), "position_ids": tensor(packed.positions)}
        hooks = [self._blocks[layer - 1].register_forward_hook(keep) for layer in layers]
        try:
            with torch.inference_mode():
                self._network.base_model(**inputs)
        finally:
            for hook in hooks:
                hook.remove()
        stacked: Floats = torch.stack(states, dim=1).float().cpu().numpy()
        return stacked

    def _last_agrees(self, sequences: list[list[int]], branching: bool) -> bool:
        """Whether the last sequence gets the same state among the others as it does alone."""
        states = []
        for some in (sequences, sequences[-1:]):
            (packed,) = pack(some, self._tokens_a_pass, branching)
            states.append(self._forward(packed, [self.depth])[packed.numbers.argmax()])
        tolerance = 1e-3 if self._network.dtype.itemsize == 4 else 5e-2
        return bool(np.linalg.norm(states[0] - states[1]) <= tolerance * np.linalg.norm(states[1]))

    def _is_causal(self) -> bool:
        return self._last_agrees([[7, 8, 9, *range(20, 60)], [7, 8, 9]], branching=False)

    @cached_property
    def _takes_trees(self) -> bool:
        """Recurrent models, and some with positions built into attention, cannot take a mask."""
        try:
            return self._last_agrees([[7, 8, *range(20, 60)], [7, 8, 61, 62]], branching=True)
        except (RuntimeError, ValueError, TypeError, IndexError):
            return False

    @host.running_a_model()
    def lens(self, states: Floats) -> list[list[str]]:
        """The token that each state (s, layers, d) would predict if it were the last layer's.

        The states stand in for the last block's output, so whatever follows it is the model's own.
        """
        import torch

        def replace(_: Any, __: Any, output: Any) -> Any:
            return (some, *output[1:]) if isinstance(output, tuple | list) else some

        hidden: Any = torch.as_tensor(states, device=self._device).to(self._network.dtype)
        token, best = torch.tensor([[7]], device=self._device), []
        with torch.inference_mode(), self._blocks[-1].register_forward_hook(replace):
            for some in hidden.reshape(-1, 1, states.shape[2]).split(_STATES_A_PASS):  # noqa: B007
                logits = self._network(input_ids=token, use_cache=False).logits
                best += logits.argmax(-1).ravel().tolist()
        words = [self._tokenizer.decode([token]) for token in best]
        return [words[layers] for layers in blocks(len(words), states.shape[1])]

    def generate(self, texts: Sequence[str], tokens: int) -> Iterator[dict[str, str]]:
        """A batch at a time, each text's greedy continuation, which the model may end early."""
        import torch

        sequences = self.tokenize(texts, tokens)
        order = sorted(range(len(texts)), key=lambda i: len(sequences[i]))
        size = max(1, 4 * self._tokens_a_pass // (max(map(len, sequences)) + tokens))
        for block in blocks(len(texts), size if self._takes_trees else 1):
            rows = [sequences[i] for i in order[block]]
            length = len(rows[-1])
            padded = [[[self._padding] * (length - len(row)) + row for row in rows]]
            padded.append([[0] * (length - len(row)) + [1] * len(row) for row in rows])
            with host.running_a_model(), host.quiet(), torch.inference_mode():
                ids, mask = torch.tensor(padded, device=self._device)
                made = self._network.generate(ids, attention_mask=mask, max_new_tokens=tokens)
            continuations = {}
            for i, row in zip(order[block], made[:, length:].tolist(), strict=True):
                # Decoded alone, a continuation may lose the space that it starts with.
                start, whole = (
                    self._tokenizer.decode(part, skip_special_tokens=True)
                    for part in (sequences[i], sequences[i] + row)
                )
                continuations[texts[i]] = whole[len(start) :]
            yield continuations
