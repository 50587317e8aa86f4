"""Running a causal language model: its residual stream, its logit lens and its continuations.

Layer l is the raw output of block l, counted from 1, before any final norm.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any, Literal, get_args

import numpy as np

from sutra_runtime.core import host
from sutra_runtime.core.arrays import Floats, Indices, blocks
from sutra_runtime.core.concurrency import cached_property
from sutra_runtime.faults import Fault, SetupFault, quote
from sutra_runtime.probe.images import Pictured
from sutra_runtime.probe.packing import Packed, pack
from sutra_runtime.probe.tokens import Tokens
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
    def __init__(
        self,
        source: checkpoint.Checkpoint,
        dtype: str,
        trust_remote_code: bool,
        trained: bool = True,
    ) -> None:
        import torch
        from transformers import GenerationConfig

        self.name = source.model
        reader, network = checkpoint.load_causal(
            source, trust_remote_code, lambda config: choose_dtype(config, dtype), trained
        )
        self._processor = reader if hasattr(reader, "image_processor") else None
        self._tokenizer = reader.tokenizer if self._processor else reader
        self.size: int = network.num_parameters()
        for module in network.modules():  # the same function, in one step where that takes eight
            if type(getattr(module, "act", None)).__name__ == "NewGELUActivation":
                module.act = torch.nn.GELU("tanh")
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
        decoder = network.get_decoder() if self._processor else network
        stacks = (m for m in decoder.modules() if isinstance(m, torch.nn.ModuleList))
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

    def split(self, texts: Sequence[str], room: int = 0) -> list[Tokens]:
        """As `tokenize`, with the characters of each token."""
        self.tokenize(texts, room)
        with host.running_a_model():
            found = self._tokenizer(list(texts), return_offsets_mapping=True, verbose=False)
        if "offset_mapping" not in found:
            raise SetupFault("no-model", f"the tokenizer of {self.name} cannot say where words are")
        split = []
        for text, ids, spans in zip(
            texts, found["input_ids"], found["offset_mapping"], strict=True
        ):
            places = np.flatnonzero([stop > 0 for _, stop in spans])
            split.append(Tokens(text, ids, places, np.array(spans)[places]))
        return split

    def residuals(
        self, texts: Sequence[str], layers: Sequence[int]
    ) -> Iterator[tuple[Indices, Floats]]:
        """A pass at a time: which texts it had, and their last tokens' states (s, layers, d)."""
        is_pictured = np.array([isinstance(text, Pictured) for text in texts])
        if len(plain := np.flatnonzero(~is_pictured)):
            sequences = self.tokenize([texts[i] for i in plain.tolist()])
            for packed in pack(sequences, self._tokens_a_pass, self._takes_trees):
                yield plain[packed.numbers], self._forward(packed, layers)
        for number in np.flatnonzero(is_pictured).tolist():
            yield np.array([number]), self._run(self._seen(texts[number]), (slice(1), -1), layers)

    def every_token(
        self, texts: Sequence[Tokens], layers: Sequence[int]
    ) -> Iterator[tuple[int, Floats]]:
        """Which text, and the states (t, layers, d) of its own tokens.

        A model's first state is unlike all others, so a first word is read after a start mark.
        """
        needy = [i for i, text in enumerate(texts) if text.places[0] == 0]
        openings = [[self._start, texts[i].ids[0]] for i in needy]
        firsts: dict[int, Floats] = {}
        for packed in pack(openings, self._tokens_a_pass, False) if needy else ():
            firsts |= dict(
                zip(np.take(needy, packed.numbers), self._forward(packed, layers), strict=True)
            )
        for packed in pack([text.ids for text in texts], self._tokens_a_pass, branching=False):
            states = self._forward(packed, layers, everywhere=True)
            for number, row in zip(packed.numbers.tolist(), packed.ends[0], strict=True):
                own = states[row, texts[number].places]
                own[0] = firsts.get(number, own[0])
                yield number, own

    @property
    def _start(self) -> int:
        return int(self._tokenizer.bos_token_id or self._padding)

    @host.running_a_model()
    def _seen(self, text: Any) -> Any:
        """The inputs for a text with its image, which is taken whole and not in tiles."""
        if not self._processor:
            raise SetupFault("no-model", f"{self.name} cannot see images")
        self.tokenize([text.text])
        content = [{"type": "image"}, {"type": "text", "text": text.text}]
        prompt = f"{self._processor.image_token}{text.text}"
        if self._processor.chat_template:
            turn = {"role": "user", "content": content}
            prompt = self._processor.apply_chat_template([turn], add_generation_prompt=True)
        image = text.image()
        try:
            with host.quiet():
                options = {"do_image_splitting": False, "return_tensors": "pt"}
                inputs = self._processor(text=prompt, images=[image], **options)
        except ValueError as error:
            raise Fault(
                "bad-value", f"{self.name} cannot take {quote(text.text)}: {error}"
            ) from None
        return inputs.to(self._device, self._network.dtype)

    @host.running_a_model()
    def _forward(self, packed: Packed, layers: Sequence[int], everywhere: bool = False) -> Floats:
        import torch

        def tensor(array: Any) -> Any:
            return torch.as_tensor(array, device=self._device)

        inputs = {"input_ids": tensor(packed.tokens)}
        if packed.visible is not None:
            dtype = self._network.dtype
            mask = torch.where(tensor(packed.visible[:, None]), 0, torch.finfo(dtype).min)
            inputs |= {"attention_mask": mask.to(dtype), "position_ids": tensor(packed.positions)}
        return self._run(inputs, ... if everywhere else tuple(map(tensor, packed.ends)), layers)

    @host.running_a_model()
    def _run(self, inputs: Any, where: Any, layers: Sequence[int]) -> Floats:
        import torch

        def keep(layer: int, _: Any, __: Any, output: Any) -> None:
            states[layer] = _hidden(output)[where]

        states: dict[int, Any] = {}
        with torch.inference_mode(), ExitStack() as hooks:
            for layer in set(layers):
                hooks.enter_context(
                    self._blocks[layer - 1].register_forward_hook(partial(keep, layer))
                )
            self._network.base_model(**inputs, use_cache=False)
        stacked: Floats = torch.stack([*map(states.__getitem__, layers)], -2).float().cpu().numpy()
        if not np.isfinite(stacked).all():
            title = f"the states of {self.name} are not finite"
            raise SetupFault("no-model", title, "try `--dtype float32`")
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
        except RuntimeError, ValueError, TypeError, IndexError, SetupFault:
            return False

    @host.running_a_model()
    def _logits(self, states: Floats) -> Any:
        """The states (s, d) stand in for the last block's output. What follows is the model's."""
        import torch

        hidden = torch.tensor(states[:, None], device=self._device).to(self._network.dtype)
        replace = self._blocks[-1].register_forward_hook(lambda _, __, old: _with(old, hidden))
        with torch.inference_mode(), replace:
            token = torch.tensor([[7]], device=self._device)
            return self._network(input_ids=token, use_cache=False).logits[:, 0].float()

    def lens(self, states: Floats) -> list[list[str]]:
        """The token that each state (s, layers, d) would predict if it were the last layer's."""
        rows, best = states.reshape(-1, states.shape[2]), []
        for some in blocks(len(rows), _STATES_A_PASS):
            best += self._logits(rows[some]).argmax(-1).tolist()
        with host.running_a_model():
            words = [self._tokenizer.decode([token]) for token in best]
        return [words[layers] for layers in blocks(len(words), states.shape[1])]

    def expected(self, states: Floats, words: Sequence[str]) -> list[tuple[int, float]]:
        """For each last state, the rank from 0 and the probability of its word's first token."""
        with host.running_a_model():
            firsts = self._tokenizer([f" {word}" for word in words], add_special_tokens=False)
        found = []
        for some in blocks(len(states), _STATES_A_PASS):
            for row, ids in zip(
                self._logits(states[some]).softmax(-1), firsts.input_ids[some], strict=True
            ):
                found.append((int((row > row[ids[0]]).sum()), float(row[ids[0]])))
        return found

    @host.running_a_model()
    def patched(
        self, ids: list[int], own: slice, patch: Callable[[Floats], Floats], layer: int, tokens: int
    ) -> str:
        """The continuation, when `patch` replaces these tokens' states after that layer."""
        import torch

        mark = [self._start] if own.start == 0 else []  # as in `every_token`

        def replace(_: Any, __: Any, output: Any) -> Any:
            hook.remove()  # the later passes are of new tokens
            hidden = _hidden(output).clone()
            states = hidden[0, len(mark) :][own]
            states.copy_(torch.as_tensor(patch(states.float().cpu().numpy())))
            return _with(output, hidden)

        with self._blocks[layer - 1].register_forward_hook(replace) as hook:
            return self._continued([mark + ids], tokens)[0]

    def generate(self, texts: Sequence[str], tokens: int) -> Iterator[dict[str, str]]:
        """A batch at a time, each text's greedy continuation, which the model may end early."""
        for text in texts:
            if isinstance(text, Pictured):
                inputs = dict(self._seen(text))
                yield {text: self._continued(inputs.pop("input_ids").tolist(), tokens, inputs)[0]}
        if texts := [text for text in texts if not isinstance(text, Pictured)]:
            pairs = sorted(
                zip(texts, self.tokenize(texts, tokens), strict=True), key=lambda p: len(p[1])
            )
            size = max(1, 4 * self._tokens_a_pass // (len(pairs[-1][1]) + tokens))
            for block in blocks(len(texts), size if self._takes_trees else 1):
                own, rows = zip(*pairs[block], strict=True)
                yield dict(zip(own, self._continued(rows, tokens), strict=True))

    @host.running_a_model()
    def _continued(self, rows: Sequence[list[int]], tokens: int, more: Any = ()) -> list[str]:
        import torch

        length = max(map(len, rows))
        padded = [[[self._padding] * (length - len(row)) + row for row in rows]]
        padded.append([[0] * (length - len(row)) + [1] * len(row) for row in rows])
        with host.quiet(), torch.inference_mode():
            ids, mask = torch.tensor(padded, device=self._device)
            inputs = dict(more, attention_mask=mask, max_new_tokens=tokens)
            made = self._network.generate(ids, **inputs)[:, length:].tolist()
        # Decoded alone, a continuation may lose the space that it starts with.
        decode = partial(self._tokenizer.decode, skip_special_tokens=True)
        return [decode(row + new)[len(decode(row)) :] for row, new in zip(rows, made, strict=True)]


def _hidden(output: Any) -> Any:
    return output[0] if isinstance(output, tuple | list) else output


def _with(output: Any, hidden: Any) -> Any:
    return (hidden, *output[1:]) if isinstance(output, tuple | list) else hidden
