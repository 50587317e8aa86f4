"""The residual stream, against plain forward hooks on the same model."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

from sutra_runtime.faults import Fault
from sutra_runtime.probe.model import LanguageModel
from sutra_runtime.probe.packing import pack
from sutra_runtime.probe.states import Ingestion, States, choose_layers
from sutra_runtime.substrate import checkpoint, names

GPT2, LLAMA = "distilbert/distilgpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"
TEXTS = [
    "France : Paris = Japan :",
    "France : Paris = Peru :",
    "France : Paris",
    "Hi",
    "The quick brown fox jumps over the lazy dog. " * 15,
    "Café naïve 😀",
]


def locate(name):
    return checkpoint.locate(names.model(str(name)), embedder=False)


def plainly(name):
    network = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    return transformers.AutoTokenizer.from_pretrained(name), network.eval()


def hooked(name, blocks):
    """Each text alone: its last token after every block, and the likeliest next token."""
    tokenizer, network = plainly(name)
    seen, tokens = [], []
    for block in network.get_submodule(blocks):
        block.register_forward_hook(
            lambda _, __, out: seen.append((out[0] if isinstance(out, tuple) else out)[0, -1])
        )
    with torch.no_grad():
        for text in TEXTS:
            logits = network(tokenizer(text, return_tensors="pt").input_ids).logits
            tokens.append(tokenizer.decode(logits[0, -1].argmax()))
    return torch.stack(seen).reshape(len(TEXTS), -1, len(seen[0])).numpy(), tokens


def residuals(model, texts):
    passes = list(model.residuals(texts, range(1, model.depth + 1)))
    numbers, states = (np.concatenate(part) for part in zip(*passes, strict=True))
    return states[numbers.argsort()]


@pytest.fixture
def bloom(tmp_path):
    """Its positions are built into attention, so it cannot take a tree of tokens."""
    torch.manual_seed(0)
    config = transformers.BloomConfig(vocab_size=50_257, hidden_size=32, initializer_range=0.5)
    transformers.BloomForCausalLM(config).save_pretrained(tmp_path)
    transformers.AutoTokenizer.from_pretrained(GPT2).save_pretrained(tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    ("name", "blocks"), [(GPT2, "transformer.h"), (LLAMA, "model.layers"), ("", "transformer.h")]
)
def test_residuals_are_those_of_plain_hooks(name, blocks, request):
    name = name or request.getfixturevalue("bloom")
    expected, tokens = hooked(name, blocks)
    model = LanguageModel(locate(name), "float32", False)
    alone = np.concatenate([residuals(model, [text]) for text in TEXTS])
    for states in (alone, residuals(model, TEXTS)):
        error = np.linalg.norm(states - expected, axis=2) / np.linalg.norm(expected, axis=2)
        assert error.max() < 1e-4
    assert [row[-1] for row in model.lens(alone)] == tokens
    (together,) = model.generate(TEXTS[:1], 3)
    batches = {k: v for batch in model.generate(TEXTS, 3) for k, v in batch.items()}
    assert together.items() <= batches.items()
    assert batches[TEXTS[1]].startswith(tokens[1])


@pytest.mark.parametrize(
    "config",
    [
        transformers.OPTConfig(word_embed_proj_dim=16, ffn_dim=64, do_layer_norm_before=False),
        transformers.BertConfig(is_decoder=True, intermediate_size=64, initializer_range=0.5),
        transformers.Gemma2Config(intermediate_size=64, head_dim=8, num_key_value_heads=4),
    ],
    ids=["projection", "transform", "capped logits"],
)
def test_the_lens_at_the_last_layer_is_the_models_next_token(config, tmp_path):
    torch.manual_seed(0)
    config.update({"vocab_size": 50_257, "hidden_size": 32, "num_attention_heads": 4})
    config.num_hidden_layers = len(getattr(config, "layer_types", "ab"))
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(tmp_path)
    transformers.AutoTokenizer.from_pretrained(GPT2).save_pretrained(tmp_path)
    tokenizer, network = plainly(tmp_path)
    logits = (network(tokenizer(t, return_tensors="pt").input_ids).logits for t in TEXTS)
    model = LanguageModel(locate(tmp_path), "float32", False)
    lens = model.lens(residuals(model, TEXTS))
    assert [row[-1] for row in lens] == [tokenizer.decode(row[0, -1].argmax()) for row in logits]


def test_generation_is_greedy_whatever_was_saved_with_the_model(tmp_path):
    tokenizer, network = plainly(GPT2)
    text, settings = "one one one one one", {"repetition_penalty": 5.0, "no_repeat_ngram_size": 2}
    network.generation_config.update(**settings, num_beams=3)
    network.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    (made,) = LanguageModel(locate(tmp_path), "float32", False).generate([text], 3)
    assert made == {text: " one one one"}


def test_threads_get_their_own_texts_states(empty_cache):
    texts = [f"{n} is a number{'!' * (n % 5)}" for n in range(40)]
    states = States(locate(GPT2), Ingestion((3, 6), "kmeans", None), False)
    with ThreadPoolExecutor(4) as pool:
        apart = np.concatenate(list(pool.map(lambda text: states.of([text]), texts)))
    expected = residuals(states.model, texts)[:, [2, 5]].sum(axis=1)
    assert np.allclose(apart, expected, rtol=1e-3, atol=1e-2)


@given(st.lists(st.lists(st.integers(1, 3), min_size=1, max_size=200), min_size=1), st.booleans())
def test_each_last_token_sees_just_its_own_sequence(sequences, branching):
    seen = {}
    for packed in pack(sequences, 300, branching):
        for number, row, end in zip(packed.numbers, *packed.ends, strict=True):
            visible = slice(end + 1) if packed.visible is None else packed.visible[row, end]
            seen[number] = packed.tokens[row, visible].tolist()
            assert packed.positions[row, visible].tolist() == list(range(len(seen[number])))
    assert [seen[i] for i in range(len(sequences))] == sequences


def test_a_shared_start_is_computed_once():
    (packed,) = pack([[1, 2, 3, last] for last in range(10)], 1000, branching=True)
    assert packed.tokens.size == 13


def test_an_interrupted_run_resumes(empty_cache, monkeypatch):
    texts = [f"{n} and then some more words, and {n} again" for n in range(400)]
    states = States(locate(GPT2), Ingestion((3, 6), "bands", None), False)
    run, asked = states.model.residuals, []

    def interrupted(new, layers):
        asked.append(len(new))
        yield next(run(new, layers))
        raise KeyboardInterrupt

    monkeypatch.setattr(states.model, "residuals", interrupted)
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            states.of(texts)
    assert asked[0] == 400 > asked[1] > 0


def test_kmeans_of_five_layers_is_their_sum():
    states = States(locate(GPT2), Ingestion((2, 3, 4, 5, 6), "kmeans", None), False)
    expected = residuals(states.model, TEXTS)[:, 1:].sum(axis=1)
    assert np.allclose(states.of(TEXTS), expected, rtol=1e-3, atol=1e-2)
    for text, code in ((" ", "empty-text"), ("word " * 2000, "too-large")):
        with pytest.raises(Fault) as caught:
            states.of([text])
        assert caught.value.code == code


def test_layers():
    assert choose_layers(None, 24) == tuple(range(12, 25))
    assert choose_layers("5, 1-2", 6) == (1, 2, 5)
    for bad in ("0", "7", "3-2", "x"):
        with pytest.raises(Fault, match="names no layers"):
            choose_layers(bad, 6)


def test_an_encoder_is_refused():
    with pytest.raises(Fault, match=r"cannot load|not a causal"):
        LanguageModel(locate("sentence-transformers/all-MiniLM-L6-v2"), "float32", False)
