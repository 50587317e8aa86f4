"""Embedders behind a server, and Python functions."""

import json
import pickle
import time
from pathlib import Path

import numpy as np
import pytest
from embedding_server import KEY, Server
from numpy.testing import assert_allclose

import sutra
from sutra_runtime.core import hashing
from sutra_runtime.faults import Fault, SetupFault
from sutra_runtime.substrate import http
from sutra_runtime.substrate.identity import are_alike, sketch
from sutra_runtime.substrate.space import open_space

ROUTER = Path(__file__).parents[2] / "examples/router.su"
NOTES = """
codebook Notes at "%s";
function string main(string text) {
    Notes.add(text);
    return snap(embed(text), Notes);
}
"""
APIS = pytest.mark.parametrize("name", ["ollama:mini", "openai:mini"])


SKETCH = "~8 zxC=H<rdZO#TF2{#kwZy%Id`?^%mLyAmH!|@bxCj+5q+N1=;`w`vB?yzx&!I^(GJi%KPxz5cTTt+VCqT"


def hashed(texts, salt="a"):
    return hashing.directions(salt, texts, 64)


@pytest.fixture
def remote(empty_cache, monkeypatch):
    with Server(hashed) as server:
        monkeypatch.setenv("OLLAMA_HOST", server.url.removeprefix("http://"))
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1/")
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield server
        server.shutdown()


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(http, "_wait", lambda _: 0)


@APIS
def test_a_program_runs_on_a_served_model(minilm, vocabulary, remote, command, name, empty_cache):
    remote.embed = minilm.embedder.as_published
    assert command("run", ROUTER, "will it rain", "--substrate", name).stdout == "weather\n"
    assert not any(KEY.encode() in file.read_bytes() for file in empty_cache.glob("*/*"))
    remote.requests.clear()
    command("run", ROUTER, "will it rain", "--substrate", name)
    assert list(map(len, remote.requests)) == [1]  # only to see that it is the same model


@APIS
def test_order_and_limits(remote, name):
    remote.most_texts, texts = 40, [f"text {i}" * (i % 7 + 1) for i in range(700)]
    assert_allclose(open_space(name, raw=True).embed(texts), hashed(texts), atol=1e-6)
    assert len(remote.requests) < 50


@APIS
def test_no_part_of_a_long_text_is_dropped(remote, name):
    remote.longest, start = 200, "word " * 150
    space = open_space(name, raw=True)
    one, other, _ = space.embed([f"{start}guilty", f"{start}innocent", "short"])
    assert np.abs(one - other).max() > 0.01
    remote.longest = 10**9
    space.embed(["é" * 900_000])
    assert max(len("".join(texts).encode()) for texts in remote.requests) < 300_000


def test_passing_faults_are_waited_out(remote):
    remote.faults += [(429, {}, {"Retry-After": "1"}), (503, "<html>", {}), None]
    start = time.monotonic()
    assert_allclose(open_space("openai:mini", raw=True).embed(["cat"]), hashed(["cat"]), atol=1e-6)
    assert time.monotonic() - start >= 1


@pytest.mark.parametrize(
    ("faults", "words", "tries"),
    [
        ([(500, {"error": {"message": f"bad {KEY}"}}, {})] * 9, r"bad \*\*\* \(HTTP 500", 6),
        ([(429, {"error": {"code": "insufficient_quota", "message": "pay"}}, {})], "pay", 1),
        ([None] * 9, "cannot be reached", 6),
        ([(200, "<html>", {})], "did not answer with embeddings", 1),
        ([(200, {"data": [{"index": 3, "embedding": [1] * 64}]}, {})], "with embeddings", 1),
        ([(200, {"data": []}, {})], "one for each text", 1),
        ([(200, {"data": [{"embedding": [0] * 64}]}, {})], "zero or not finite", 1),
        ([(307, "", {"Location": "/elsewhere"})], "HTTP 307", 1),
    ],
)
def test_lasting_faults_are_named(remote, impatient, faults, words, tries):
    remote.faults += faults
    with pytest.raises(SetupFault, match=words):
        open_space("openai:mini").embed(["cat"])
    assert len(remote.requests) == tries


def test_a_wrong_model_or_key_is_named_but_no_key_is_shown(remote, command):
    assert "try pulling" in command("run", ROUTER, "hi", "--substrate", "ollama:maxi").stderr
    url = remote.url.replace("//", "//me:hunter2@") + "/v1?key=hunter2"
    for key in ("hunter2", "hunter2\nmore", ""):
        env = {"OPENAI_API_KEY": key, "OPENAI_BASE_URL": url}
        result = command("run", ROUTER, "hi", "--substrate", "openai:mini", **env)
        assert (result.returncode, "OPENAI_API_KEY" in result.stderr) == (1, True)
        assert "hunter2" not in result.stderr


def test_a_refused_text_fails_only_its_row(remote, command):
    rows = "text\nrain\nforbidden\nsun\n"
    result = command("run", ROUTER, "--each", "-", "--substrate", "openai:mini", input=rows)
    assert ["against the rules" in line for line in result.stdout.splitlines()] == [0, 1, 0]


def test_only_the_person_who_runs_it_can_send_texts(remote, command, tmp_path):
    (tmp_path / "p.su").write_text('substrate "ollama:mini";' + NOTES % "notes.db")
    assert command("check", "p.su").returncode == 0
    assert "--substrate ollama:mini" in command("run", "p.su", "tea").stderr
    assert not remote.requests
    assert command("run", "p.su", "tea", "--substrate", "ollama:mini").stdout == "tea\n"
    remote.requests.clear()
    (tmp_path / "more.txt").write_text("soup\n")
    assert "--substrate ollama:mini" in command("store", "import", "notes.db", "more.txt").stderr
    assert not remote.requests


def test_a_changed_model_is_noticed_but_noise_is_not(remote, tmp_path):
    def load():
        return sutra.compile(NOTES % (tmp_path / "notes.db"), substrate="ollama:mini")

    (running := load()).run("tea")
    chance = np.random.default_rng(0)
    remote.embed = lambda texts: hashed(texts) + chance.normal(0, 0.002, (len(texts), 64))
    assert load().run("soup") == "soup"
    remote.embed = lambda texts: hashed(texts) + 0.2 * hashed(texts, "b")
    with pytest.raises(sutra.SutraError, match="changed during this run"):
        running.run("milk")
    with pytest.warns(sutra.SutraWarning), pytest.raises(sutra.SutraError, match="since changed"):
        load().run("tea")
    new = open_space("ollama:mini", raw=True).embed(["tea"])
    assert_allclose(new, remote.embed(["tea"]), atol=1e-6)


def test_a_sketch_is_part_of_the_stored_format():
    assert sketch(np.arange(8, dtype=np.float32)) == SKETCH
    assert not are_alike(sketch(np.ones(8, np.float32)), sketch(np.ones(9, np.float32)))


def test_validation_finds_a_servers_accent_defect(minilm, vocabulary, remote, command):
    def defective(texts):
        known = [" ".join(w if w.isascii() else "[UNK]" for w in text.split()) for text in texts]
        return minilm.embedder.as_published(known)

    remote.embed = defective
    report = json.loads(command("validate-substrate", "ollama:mini", "--json").stdout)
    assert [gate["name"] for gate in report["gates"] if not gate["passed"]] == ["accents"]
    assert any("end of a long text" in limit for limit in report["limits"])


def test_a_function(empty_cache, tmp_path):
    def load(name, embed):
        return sutra.compile(NOTES % (tmp_path / "s.db"), substrate=sutra.Embedder(name, embed))

    assert pickle.loads(pickle.dumps(load("mine", hashed))).run("tea") == "tea"
    assert load("mine", lambda texts: hashed(texts).tolist()).run("soup") == "soup"
    with pytest.raises(sutra.SutraError, match="made with python:mine"):
        load("other", hashed).run("tea")
    with pytest.raises(sutra.SutraError, match=r"sutra\.Embedder"):
        sutra.compile(NOTES % (tmp_path / "s.db"), substrate="random:64").run("tea")


@pytest.mark.parametrize(
    ("embed", "words"),
    [
        (lambda texts: 1 / 0, "ZeroDivisionError"),
        (lambda texts: hashed(texts)[0], "one for each text"),
        (lambda texts: [[1.0] * (8 + len(text)) for text in texts], "one for each text"),
        (lambda texts: hashed(texts) * [[text != "cat"] for text in texts], '"cat" a vector'),
    ],
)
def test_a_faulty_function(empty_cache, embed, words):
    with pytest.raises(Fault, match=words):
        open_space(sutra.Embedder("mine", embed)).embed(["cat", "horse"])
