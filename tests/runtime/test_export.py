"""A model on onnxruntime is the same space as on torch, or else it stays on torch."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from transformers import BertConfig, BertModel

from sutra_runtime.substrate import on_onnx
from sutra_runtime.substrate.space import open_space

TEXTS = ["cat", "Ünïcode, and a sentence that is longer.", "tax " * 700, "x [SEP] y", "猫 cat"]
FORKING = """
import os, sys
from sutra_runtime.substrate.space import open_space
encode = open_space("minilm").embedder.encode
before = encode(["a cup of tea"] * 64)[0]
if not os.fork():
    sys.exit(int(abs(encode(["a cup of tea"] * 64)[0] - before).max() > 1e-5))
sys.exit(os.wait()[1] and 1)
"""


@pytest.fixture
def tiny(folder, monkeypatch):
    """It exports quickly."""
    torch.manual_seed(0)
    config = BertConfig(hidden_size=384, num_hidden_layers=1, intermediate_size=16)
    BertModel(config).save_pretrained(folder)
    monkeypatch.delenv("SUTRA_NO_ONNX")
    return str(folder)


def engine(space):
    return type(space.embedder.encoder).__name__


@pytest.mark.filterwarnings("ignore:.*cannot read")
def test_both_engines_are_one_space(minilm, monkeypatch):
    assert engine(minilm) == "OnOnnx"
    monkeypatch.setenv("SUTRA_NO_ONNX", "1")
    other = open_space("minilm")
    assert (engine(other), other.identity()) == ("OnTokens", minilm.identity())
    for way in ("encode", "as_published"):
        ours, theirs = (getattr(space.embedder, way)(TEXTS) for space in (minilm, other))
        if way == "encode":
            assert ours[1] == theirs[1]
            ours, theirs = ours[0], theirs[0]
        assert_allclose(ours, theirs, atol=1e-5)


def test_a_damaged_export_is_made_again(tiny):
    space = open_space(tiny)
    before = space.embedder.encode(TEXTS)[0]
    weights = space.folder / on_onnx.WEIGHTS
    damaged = np.fromfile(weights, np.float32) * 2
    weights.unlink()
    damaged.tofile(weights)
    assert_allclose((again := open_space(tiny)).embedder.encode(TEXTS)[0], before, atol=1e-5)
    assert engine(again) == "OnOnnx"


def test_an_export_that_disagrees_is_refused_once(tiny, monkeypatch, capsys):
    forward = BertModel.forward

    def differing(self, input_ids, **more):
        return forward(self, input_ids=input_ids + torch.compiler.is_exporting(), **more)

    monkeypatch.setattr(BertModel, "forward", differing)
    assert engine(open_space(tiny)) == "OnTokens"
    assert "its vectors differ" in capsys.readouterr().err
    assert engine(open_space(tiny)) == "OnTokens"
    assert not capsys.readouterr().err


def test_a_model_is_read_once(folder, monkeypatch):
    loads, load = [], BertModel.from_pretrained.__func__
    counting = classmethod(lambda *args, **named: loads.append(1) or load(*args, **named))
    monkeypatch.setattr(BertModel, "from_pretrained", counting)
    space = open_space(str(folder))
    space.embed(["cat"]), space.as_raw().embed(["dog"])
    assert len(loads) == 1


def test_a_fork_can_embed_and_exit(minilm):
    minilm.load()
    env = {**os.environ, "OMP_NUM_THREADS": "2"}
    env.pop("ORT_DISABLE_TELEMETRY")
    assert subprocess.run([sys.executable, "-c", FORKING], env=env, timeout=60).returncode == 0
