import json
import re
from pathlib import Path

import pytest
from safetensors.torch import load_file, save_file

from sutra_runtime.substrate.space import open_space
from sutra_runtime.validation.validate import validate

CAPITALS = Path(__file__).parents[2] / "examples/data/capitals.csv"
HOSTILE = ["<script>document.title='ran'</script>", "[bold]", "=1+1", "[/x]", ":smile:"]


@pytest.fixture
def own_data(tmp_path):
    (tmp_path / "words.txt").write_text(
        "\n".join([*HOSTILE, "US", "us", "😀", "a\x1b[2Jb"]), "utf-8"
    )
    return "--words", "words.txt", "--triples", CAPITALS


def failed(report):
    return {gate.name: gate for gate in report.gates if not gate.passed}


def test_json_of_several_substrates(command, own_data):
    result = command(
        "validate-substrate", "minilm", "--substrate", "random:16", "--json", *own_data
    )
    good, narrow = map(json.loads, result.stdout.splitlines())
    assert (result.returncode, good["approved"], narrow["approved"]) == (1, True, False)
    assert all({"name", "passed", "value", "threshold"} <= gate.keys() for gate in good["gates"])
    assert "It confuses unrelated Thai words." in good["limits"]
    assert (good["collisions"], good["unreadable"]) == (
        [{"word": "US", "twin": "us"}],
        [{"word": "😀"}],
    )
    assert set(HOSTILE) <= {
        pair[side] for pair in good["nearest_pairs"] for side in ("word", "neighbour")
    }

    paper = {row["binding"]: row for row in good["bindings"] if row["setting"] == "paper"}
    assert paper.pop("hadamard")["nearest right"]["high"] < 0.3
    assert [row["cosine at 7"] for row in paper.values()] == pytest.approx([7**-0.5] * 5, abs=0.03)
    relations = {row["relation"]: row["beats chance"] for row in good["relations"]}
    assert (relations["capital"], relations["drawn_against"]) == ("yes", "no")


def test_text_stays_text_in_the_terminal_and_a_browser(command, own_data, tmp_path, browse):
    result = command("validate-substrate", "--html", "report.html", *own_data)
    assert (result.returncode, "minilm: approved" in result.stdout) == (0, True)
    assert all(word in result.stdout for word in HOSTILE)
    assert "\x1b" not in result.stdout

    dom = browse((tmp_path / "report.html").as_uri())
    assert "<title>Substrate validation</title>" in dom
    assert "<script" not in dom
    assert "&lt;script&gt;document.title='ran'&lt;/script&gt;</td>" in dom
    assert re.findall(r'(?:src|href)="(.{10})', dom) == ["data:image"] * 3


def test_side_by_side(command):
    lines = command("validate-substrate", "random:512", "random:16").stdout.splitlines()
    assert [cell.strip() for cell in next(x for x in lines if "verdict" in x).split("|")[2:4]] == [
        "approved",
        "REJECTED",
    ]


def test_a_tokenizer_that_keeps_accents_it_has_no_tokens_for(folder):
    for name in ("tokenizer.json", "tokenizer_config.json"):
        text = (folder / name).read_text("utf-8")
        (folder / name).write_text(re.sub(r'("strip_accents": ?)null', r"\1false", text), "utf-8")
    report = validate(open_space(str(folder)))
    assert list(failed(report)) == ["accents"]
    assert not any(text.isascii() for text in failed(report)["accents"].example)


@pytest.mark.parametrize(
    ("added", "gate"), [(50, "anisotropy"), (float("nan"), "NaN and zero vectors")]
)
def test_broken_models_are_rejected(folder, added, gate):
    weights = load_file(folder / "model.safetensors")
    weights["encoder.layer.5.output.LayerNorm.bias"] += added
    save_file(weights, folder / "model.safetensors")
    report = validate(open_space(str(folder)))
    assert gate in failed(report)
    json.dumps(report.plain(), allow_nan=False)
