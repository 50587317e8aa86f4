"""Probes taught from plain text, maps, steering, and a model that sees."""

import json
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import sutra
from sutra.driver.workspace import Workspace
from sutra.ide import notebook
from sutra_runtime.probe import datasets, probe
from sutra_runtime.probe.training import Method
from sutra_runtime.probe.word_evaluation import evaluate_text
from sutra_runtime.probe.words import blends

ROOT = Path(__file__).parents[2]
PASSAGES = datasets.read_passages(ROOT / "examples/data/prose.txt")
SOURCE = """
probe R from "";
codebook Words = ["violin", "horse", "thunderstorm", "Norway", "Money", "apple", "the", "of"];
function string word(string text, string at, int layer) {
    return snap(R.read(text, at: at, layer: layer), Words, at_least: 0.1) ?? "none";
}
function vector named(string text, string at) { return R.read(text, at: at); }
function vector numbered(string text, int at) { return R.read(text, at: at); }
function string ahead(string text) {
    return snap(R.read(text, layer: 5, next: true), Words, at_least: 0.1) ?? "none";
}
function string swap(string text, string at, string to, bool control) {
    return R.steer(text, at: at, to: to, layer: 2, tokens: 1, control: control);
}
"""


@pytest.fixture(scope="module")
def trained(tmp_path_factory, minilm):
    folder = tmp_path_factory.mktemp("words") / "words.probe"
    probe.train_on_text("distilbert/distilgpt2", folder, PASSAGES, minilm)
    return folder


@pytest.fixture(scope="module")
def program(trained):
    return sutra.compile(SOURCE, sources={"R": trained})


def test_words_that_were_never_taught_are_read_where_they_stand(program):
    text = "Money in Norway has a horse, a violin and a thunderstorm"
    words = ["Money", "Norway", "horse", "violin", "thunderstorm"]
    assert not any(word.lower() in " ".join(PASSAGES).lower() for word in words)
    assert program.map("word", [text] * 5, words, [2] * 5) == words
    assert program.call("ahead", "They stood at the edge") == "of"
    assert program.call("word", "马在吃苹果", "马", 2) == "none"


def test_made_up_words_are_new_and_the_same_each_time(trained):
    taught = probe.Probe("R", trained).labels
    made = blends(taught)
    assert len(made) > 100 and set(made).isdisjoint(taught) and made == blends(taught)
    assert blends(["a", "short", "1234567", "马"]) == []


def test_a_word_and_its_last_token_are_one_place(program):
    text = "A horse, a seahorse, a thunderstorm"
    assert np.array_equal(program.call("named", text, "HORSE"), program.call("numbered", text, 1))
    last = program.call("numbered", text, -1)
    assert np.allclose(program.call("named", text, "thunderstorm"), last, atol=1e-3)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (("word", "a seahorse", "horse", 2), "is not a word of"),
        (("word", "a horse", "horse", 7), "reads layers 1 to 6"),
        (("numbered", "a horse", 2), "has 2 tokens"),
        (("swap", "a horse", "horse", " ", False), "must each be a word"),
    ],
)
def test_a_place_that_is_not_there(program, call, cause):
    with pytest.raises(sutra.SutraError, match=cause):
        program.call(*call)


def test_an_analogy_probe_has_no_layers_to_choose(small_probe):
    with pytest.raises(sutra.SutraError, match="train with `--text`"):
        sutra.compile('probe R from ""; R.read("a", layer: 2);', sources={"R": small_probe}).run()


def test_steering_changes_the_answer_and_its_control_does_not(program):
    known = {"Japan": " Tokyo", "Greece": " Athens", "Italy": " Rome"}  # the model says these
    for at, to in permutations(known, 2):
        text = f"The capital of Peru is Lima. The capital of {at} is"
        assert program.call("swap", text, at, to, False) == known[to]
        assert program.call("swap", text, at, to, True) != known[to]


def test_steering_between_words_of_different_lengths(program):
    assert program.call("swap", "She moved to Paris", "Paris", "Rio de", False) == " Janeiro"
    assert program.call("swap", "She moved to Rio de", "Rio de", "Los", False) == " Angeles"
    assert program.call("swap", "Paris", "Paris", "San Luis", False) == " Ob"


def test_the_evaluation_sets_it_beside_the_lens_and_random_weights(trained):
    unseen = datasets.read_passages(ROOT / "docs/concepts.md")[:14]
    report = evaluate_text(probe.Probe("R", trained), unseen).plain()
    assert [row["layer"] for row in report["layers"]] == [1, 2, 3, 4, 5, 6]
    assert report["layers"][-1]["logit lens"]["value"] == 1
    assert report["untaught_words"] > report["untaught_random_weights"]


def test_the_map_in_a_terminal_a_browser_and_a_notebook(trained, command, browse, tmp_path):
    text = "The farmer <script>document.write('ran')</script> fed the cows"
    done = command("probe", "map", trained, text, "--html", "map.html")
    assert "The logit lens" in done.stdout and done.stdout.count("| farmer") > 3
    dom = browse((tmp_path / "map.html").as_uri())
    assert dom.count("<tr><th>6</th>") == 2 and ">cows</td>" in dom and "<script>" not in dom
    workspace = Workspace(sutra.api.Options(sources={"R": trained}), print)
    shown = notebook._shown(workspace, workspace.run('probe R from ""; R.map("fed the cows")'))
    assert ">cows</td>" in shown._repr_html_() and shown.value["tokens"] == ["fed", " the", " cows"]


@pytest.fixture(scope="module")
def seeing(tmp_path_factory):
    """SmolVLM's architecture and processor, made tiny, with random weights."""
    import torch
    from transformers import AutoConfig, AutoModelForImageTextToText, AutoProcessor

    name, folder = "HuggingFaceTB/SmolVLM-256M-Instruct", tmp_path_factory.mktemp("seeing")
    config, size = AutoConfig.from_pretrained(name), {"longest_edge": 64}
    small = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2}
    config.vision_config.update(small | {"num_hidden_layers": 2, "image_size": 64})
    config.text_config.update(
        small | {"num_hidden_layers": 2, "num_key_value_heads": 2, "head_dim": 16}
    )
    torch.manual_seed(0)
    AutoModelForImageTextToText.from_config(config).save_pretrained(folder)
    processor = AutoProcessor.from_pretrained(name, image_seq_len=1, size=size, max_image_size=size)
    processor.save_pretrained(folder)
    return folder


def test_a_probe_of_a_model_that_sees(seeing, tmp_path, small_probe):
    rng, rows = np.random.default_rng(0), []
    (tmp_path / "data").mkdir()
    for i in range(45):
        pixels = rng.integers(60, size=(20, 20, 3)) + 190 * (np.arange(3) == i % 3)
        Image.fromarray(pixels.astype(np.uint8)).save(tmp_path / f"data/{i}.png")
        rows.append({"text": "What is it?", "image": f"{i}.png", "concepts": ["rgb"[i % 3]]})
    for name, some in (("taught", rows[:36]), ("asked", rows[36:])):
        (tmp_path / f"data/{name}.jsonl").write_text("\n".join(map(json.dumps, some)))
    examples = datasets.read_examples(tmp_path / "data/taught.jsonl")
    probe.train(str(seeing), tmp_path / "p", examples, Method())
    (tmp_path / "see.su").write_text("""
        probe R from "p"; rows Asked from "data/asked.jsonl";
        function string see(string it) { return snap(R.read("What is it?", image: it), R) ?? ""; }
        function list<string> main() { return [see(row.image) foreach (var row in Asked)]; }""")
    program = sutra.load(tmp_path / "see.su")
    assert program.run() == list("rgb" * 3)
    reader = probe.Probe("R", tmp_path / "p")
    assert reader.states.generate([examples[0].text, "text alone"], 2)[0]
    (tmp_path / "data/bad.png").write_text("no image")
    for name, cause in (("bad.png", "cannot read the image"), ("gone.png", "there is no image")):
        with pytest.raises(sutra.SutraError, match=cause):
            program.call("see", name)
    with pytest.raises(sutra.SutraError, match="cannot see images"):
        sutra.load(tmp_path / "see.su", sources={"R": small_probe}).run()
