"""Training, reading and scoring real probes on distilgpt2."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import sutra
from sutra_runtime.faults import Fault
from sutra_runtime.probe import analogies, datasets, drift, probe
from sutra_runtime.probe.concepts import Term
from sutra_runtime.probe.evaluation import evaluate
from sutra_runtime.probe.extraction import Extraction, Found
from sutra_runtime.probe.training import Method

GPT2 = "distilbert/distilgpt2"
PROMPT = "Denmark is to krone as Mexico is to"
DOMAINS = analogies.read(analogies.SAMPLE)
PETS = [
    {"text": f"{start} {colour} {animal}", "colour": colour, "animal": animal}
    for start in ("I saw a", "There goes the", "We keep one", "Look, a", "She drew my")
    for colour in ("red", "black", "white")
    for animal in ("cat", "horse", "bird")
]


@pytest.fixture
def program(small_probe):
    def compile(text, **options):
        return sutra.compile(f'probe R from "";\n{text}', sources={"R": small_probe}, **options)

    return compile


def jsonl(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def test_no_test_prompt_is_trained_on():
    taught = " ".join(example.text for example in analogies.training(DOMAINS))
    assert " is to " not in taught
    assert all(" is to " in example.text for example in analogies.testing(DOMAINS))


def test_the_evaluation_owns_up_to_memorising(small_probe, command, tmp_path):
    result = command("probe", "eval", small_probe, "--json", "--html", "page.html")
    report = json.loads(result.stdout)
    assert report["precision_at_5"] >= report["precision_at_1"] > 0.9
    assert 0 < report["next_token_at_1"] <= report["logit_lens_at_1"] < 0.5
    controls = report["controls"]
    assert controls["shuffled"] > 0.8
    assert max(controls["held_out"], controls["permuted"], controls["unrelated"]) < 0.2
    assert controls["refitted"] > 0.9 and controls["random_weights"] > 0.5
    assert report["verdict"].startswith("On keys that it was never taught")
    assert report["unbinding_keys"][0]["found"] in ("Key", "Example key")
    by_lens = {row["found"]: row["texts"] for row in report["lens_categories"]}
    assert sum(row["texts"] for row in report["probe_without_lens"]) == by_lens["None"]
    assert report["target_rank"][0]["share"]["value"] <= report["next_token_at_1"]
    assert all(-1 <= row["rho"] <= 1 for row in report["correlations"]) and report["correlations"]
    assert "is memorised" in (tmp_path / "page.html").read_text()


def test_reading_from_the_command(small_probe, command):
    before, after = map(
        json.loads,
        command(
            "probe", "read", small_probe, PROMPT, "--json", "--generate", 2
        ).stdout.splitlines(),
    )
    assert before["category"].endswith("Target")
    assert ("peso", ["mexico"]) in [(c["concept"], c["keys"]) for c in before["concepts"]]
    assert after["text"].startswith(PROMPT + " ")


@pytest.mark.parametrize(
    "text",
    [
        "The capital of Mexico is",
        "We flew from Denmark to Mexico",
        "Denmark is to krone as Atlantis is to",
        "Denmark is to krone as Mexico is to something that I have forgotten",
    ],
)
@pytest.mark.parametrize("backend", ["numpy", "torch"])
def test_a_text_that_is_no_taught_analogy_is_not_found(program, text, backend):
    compiled = program(
        """
        function vector read(string text) { return R.read(text); }
        function list<string> about(string text) { return R.concepts(text); }
        function number size(string text) { return magnitude(R.read(text) ?? zero_vector()); }
        function string main(string text) {
            return snap(unbind(R["mexico"], R.read(text)), R) ?? "nothing";
        }""",
        backend=backend,
    )
    assert compiled.map("main", [text, PROMPT, text]) == ["nothing", "peso", "nothing"]
    assert [round(float(size)) for size in compiled.map("size", [PROMPT, text])] == [1, 0]
    assert compiled.call("about", text) == []
    with pytest.raises(sutra.SutraError, match="unlike any that the probe was taught"):
        compiled.call("read", text)


def test_no_category_is_named_on_a_skipped_key(small_probe, command):
    said = command("probe", "read", small_probe, "Denmark is to krone as Atlantis is to").stdout
    assert said == "not found: this is unlike any text that the probe was taught\n"


def test_a_batch_is_as_single_calls(program):
    compiled = program("""
        function vector read(string text) { return R.read(text); }
        function list<string> about(string text) { return R.concepts(text); }
        function string more(string text) { return R.lens(text)[3] + R.generate(text, tokens: 1); }
    """)
    texts = [PROMPT, "cat is to cats as dog is to", "France: Paris, Italy:"]
    readings = compiled.map("read", texts)
    assert np.allclose(readings, [compiled.call("read", text) for text in texts], atol=1e-5)
    assert readings.shape == (3, 4096)
    assert {"mexico", "peso"} <= set(compiled.map("about", texts)[0])
    assert all(twice == twice[: len(twice) // 2] * 2 for twice in compiled.map("more", texts))
    with pytest.raises(sutra.SutraError, match="nothing in it") as caught:
        compiled.map("read", [PROMPT, ""])
    assert caught.value.row == 1


def test_the_whole_algebra_applies_beside_a_substrate(program):
    compiled = program(
        """
        role thought;
        codebook Words = ["peso", "yen"];
        function number alike(vector a, vector b) { return similarity(a, b); }
        function vector state(string text) { return R.read(text); }
        function list<string> main(vector seen) {
            vector kept;
            kept += bind(thought, unbind(R["Mexico"], seen));
            string money = snap(unbind(thought, kept), R);
            assert(alike(R[money], R["peso"]) > 0.99 && alike(Words[money], embed("peso")) > 0.99);
            return [money, snap(embed(money), Words)];
        }
        """,
        substrate="random:4096",
    )
    assert compiled.run(compiled.call("state", PROMPT)) == ["peso", "peso"]


@pytest.mark.parametrize(
    "text",
    [
        'print(R["peso"] + embed("peso"));',
        'codebook W = ["a"]; print(snap(R.read("a"), W));',
        'vector v = embed("a"); if (1 < 2) { v = R["peso"]; }',
        'function vector f(vector a, vector b) { return a + b; } print(f(R["peso"], "a"));',
        'role r; print(bind(r, R["peso"])); print(bind(r, "a"));',
        'list<vector> all = []; all += [R["peso"]]; print(bundle(all) + embed("a"));',
    ],
)
def test_probe_and_substrate_vectors_do_not_mix(program, text):
    with pytest.raises(sutra.SutraError) as caught:
        program(text)
    assert [(d.code, d.span.line) for d in caught.value.diagnostics] == [("mixed-spaces", 2)]


def test_an_array_of_another_width_is_refused(program):
    with pytest.raises(sutra.SutraError, match="4096 components, but this has 384"):
        program("function match main(vector v) { return snap(v, R); }").run(np.ones(384))


def test_another_model_is_refused(small_probe, command):
    result = command("probe", "read", small_probe, PROMPT, "--model", "google-t5/t5-small")
    assert result.returncode == 1
    assert GPT2 in result.stderr
    assert "t5-small" in result.stderr


@pytest.mark.parametrize("damage", ["weights", "cut", "format", "field", "path"])
def test_a_damaged_probe_gets_a_message(small_probe, tmp_path, damage):
    folder = shutil.copytree(small_probe, tmp_path / "copy")
    card, (weights,) = folder / "probe.json", folder.glob("*.safetensors")
    fields = json.loads(card.read_text())
    changes = {"format": {"format": 3}, "field": {"concepts": 3}, "path": {"weights": "../x"}}
    card.write_text(json.dumps(fields | changes.get(damage, {}))[: -9 if damage == "cut" else None])
    if damage == "weights":
        weights.write_bytes(weights.read_bytes()[:-4] + b"\1\2\3\4")
    with pytest.raises(Fault, match=r"damaged|has format 3"):
        probe.Probe("R", folder).read([PROMPT])


def test_only_a_probe_is_written_over(tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    with pytest.raises(Fault, match="is not a probe"):
        probe.train(GPT2, tmp_path, DOMAINS, Method())
    assert [file.name for file in tmp_path.iterdir()] == ["thesis.txt"]


def test_the_mlp_learns(tmp_path):
    probe.train(GPT2, tmp_path / "p", DOMAINS, Method("mlp", 256, 25))
    reader = probe.Probe("R", tmp_path / "p")
    state = reader.read([" France : Paris = Italy :"])
    best = (
        reader.entries.collection.vectors @ (state * reader.vectors(reader.ids(["italy"]))).T
    ).argmax()
    assert reader.labels[best] == "rome"


def test_an_open_probe_names_its_substrate(tmp_path, minilm):
    probe.train(GPT2, tmp_path / "p", DOMAINS, Method(), substrate=minilm)
    assert evaluate(probe.Probe("R", tmp_path / "p")).figures["precision_at_1"] > 0.7
    with pytest.raises(sutra.SutraError, match=r"made with minilm.*uses e5-small"):
        sutra.compile('probe R from "";', sources={"R": tmp_path / "p"}, substrate="e5-small")


@pytest.mark.parametrize("form", ["table", "pairs", "concepts"])
def test_own_examples(tmp_path, form):
    def row(pet):
        pairs = {"colour": pet["colour"], "animal": pet["animal"]}
        more = {
            "table": pairs,
            "pairs": {"pairs": pairs},
            "concepts": {"concepts": [*pairs.values()]},
        }
        return {"text": pet["text"], **more[form]}

    examples = datasets.read_examples(jsonl(tmp_path / "pets.jsonl", map(row, PETS)))
    probe.train(GPT2, tmp_path / "p", examples[9:], Method())
    assert "I saw" not in (tmp_path / "p/probe.json").read_text()
    reader = probe.Probe("R", tmp_path / "p")
    assert evaluate(reader, examples[:9]).figures["precision_at_1"] > 0.8
    assert not reader.are_familiar(["Interest rates rose again in March.", "def f(x):"]).any()


def test_examples_as_a_spreadsheet_saves_them(tmp_path):
    (tmp_path / "a.csv").write_text('My data\n\nText;Concepts\nA cat;"Pet, Small"\n')
    (example,) = datasets.read_examples(tmp_path / "a.csv")
    assert example.terms == (Term("", "", "pet"), Term("", "", "small"))


def test_questions(tmp_path):
    rows = [
        {
            "context": f"{key} has {value} as its capital.",
            "question": f"What is the capital of {key}?",
            "answers": [value],
        }
        for key, value in DOMAINS["capital"]
    ]
    questions = datasets.read_questions(jsonl(tmp_path / "q.jsonl", rows))
    grown = [example for question in questions for example in datasets.growing(question)]
    assert [term.value for term in grown[3].terms] == ["capital", "france", "paris"]
    probe.train(GPT2, tmp_path / "p", grown, Method())
    report = drift.evaluate_questions(probe.Probe("R", tmp_path / "p"), questions).plain()
    rows = {(row["measure"], row["answers"]): row for row in report["drift"]}
    assert rows["cosine with the question's words", "all"]["before"] > 0.3
    assert 0 <= report["exact_match"] <= report["f1"] < 1
    assert drift.f1("The Eiffel tower!", "eiffel") == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("found", "category"),
    [
        ([], "None"),
        ([Found(4, 1, (3,))], "Key | Target"),
        ([Found(2, 1, (1,))], "Example"),
        ([Found(2, 1, (1,)), Found(4, 1, (3,))], "Context | Target"),
        ([Found(3, 1, ())], "Key"),
        ([Found(9, 1, (3,))], "Key | Other"),
        ([Found(9, 1, ())], "Out-of-context"),
    ],
)
def test_categories(found, category):
    assert Extraction([1, 2, 3], found).category(target=4) == category


def test_a_probe_saved_by_format_1_opens():
    reader = probe.Probe("R", Path(__file__).parent.parent / "runtime/saved/pets.probe")
    cosines = reader.read(["Here is a white horse"]) @ reader.entries.collection.units.T
    assert reader.labels[cosines.argmax()] == "horse"
    assert cosines.max() > 0.9
