import json
import shutil

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from safetensors.torch import load_file, save_file
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules
from transformers import AutoModel, AutoTokenizer, BertConfig, BertModel

from sutra_runtime.core.arrays import lengths, unit
from sutra_runtime.faults import SetupFault, SutraWarning
from sutra_runtime.substrate.names import ALIASES, calibration_texts
from sutra_runtime.substrate.space import open_space

SETTINGS = "config_sentence_transformers.json"
TEXTS = ["cat", "A longer sentence, with Ünïcode.", "dog", "two words"]


@pytest.mark.parametrize(
    ("alias", "prefix"), [("minilm", ""), ("e5-small", "query: "), ("mpnet", "")]
)
def test_raw_vectors_are_the_models_own(alias, prefix):
    raw = open_space(alias, raw=True).embed(TEXTS)
    assert_allclose(
        unit(raw), SentenceTransformer(ALIASES[alias]).encode(TEXTS, prompt=prefix), atol=1e-5
    )
    assert lengths(raw).min() > 1.5


def test_a_name_without_an_owner(minilm):
    assert (minilm.embed(TEXTS) == open_space("all-MiniLM-L6-v2").embed(TEXTS)).all()


def test_a_plain_transformer_is_mean_pooled():
    name = "distilbert/distilgpt2"
    expected = AutoModel.from_pretrained(name)(
        **AutoTokenizer.from_pretrained(name)(TEXTS[1], return_tensors="pt")
    )
    assert_allclose(
        open_space(name, raw=True).embed(TEXTS)[1], expected[0][0].mean(axis=0).detach(), atol=1e-3
    )


def test_vectors_are_centred_and_of_length_one(minilm):
    raw = open_space("minilm", raw=True)
    expected = unit(raw.embed(TEXTS) - raw.embed(calibration_texts()).mean(axis=0))
    assert_allclose(minilm.embed(TEXTS), expected, atol=1e-6)


def test_a_model_shaped_like_gte_large(folder):
    """1,024 wide, stored as float16, with mean pooling and a Normalize module."""
    torch.manual_seed(0)
    config = BertConfig(
        hidden_size=1024, num_hidden_layers=1, num_attention_heads=16, intermediate_size=512
    )
    BertModel(config).half().save_pretrained(folder)
    pooling = folder / "1_Pooling/config.json"
    pooling.write_text(pooling.read_text().replace("384", "1024"))
    assert "Normalize" in (folder / "modules.json").read_text()

    model, tokenizer = (
        AutoModel.from_pretrained(folder, dtype=torch.float32),
        AutoTokenizer.from_pretrained(folder),
    )
    with torch.no_grad():
        means = [model(**tokenizer(text, return_tensors="pt"))[0][0].mean(axis=0) for text in TEXTS]
    raw = open_space(str(folder), raw=True).embed(TEXTS)
    assert raw.dtype == np.float32
    assert_allclose(raw, np.stack(means), atol=1e-4)


def test_the_end_of_a_long_text_counts():
    space = open_space("minilm", raw=True)
    pieces = ["cat " * 200, "volcano " * 200]
    assert_allclose(space.embed(["".join(pieces)])[0], space.embed(pieces).mean(axis=0), atol=1e-5)


def test_unreadable_texts_stay_apart_and_are_reported_on_every_run():
    for _ in range(2):
        with pytest.warns(SutraWarning, match="cannot read .*multilingual"):
            vectors = open_space("minilm").embed(["😀", "🔥", "สวัสดี", "\u200b"])
        assert np.abs(vectors @ vectors.T - np.eye(4)).max() < 0.2
    with pytest.warns(SutraWarning, match="cannot read part of"):
        open_space("minilm").embed(["I love 😀"])


def test_changed_weights_make_a_new_space_and_missing_ones_an_error(folder):
    before = open_space(str(folder), raw=True).embed(["cat"])
    weights = load_file(folder / "model.safetensors")
    name = "encoder.layer.5.output.LayerNorm.bias"
    save_file({**weights, name: weights[name] + 1}, folder / "model.safetensors")
    assert_allclose(open_space(str(folder), raw=True).embed(["cat"]), before + 1, atol=1e-5)

    save_file({key: w for key, w in weights.items() if key != name}, folder / "model.safetensors")
    with pytest.raises(SetupFault, match="lacks 1 of its weights"):
        open_space(str(folder)).embed(["cat"])


def test_a_models_own_code_runs_only_when_trusted(folder, minilm, tmp_path, monkeypatch):
    monkeypatch.setattr(
        "transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "modules")
    )
    marker = tmp_path / "ran"
    (folder / "own.py").write_text(
        f"from transformers import BertModel\nopen({str(marker)!r}, 'w').close()\n"
        "class Own(BertModel): pass\n"
    )
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(
        json.dumps({**config, "auto_map": {"AutoModel": "own.Own"}})
    )
    with pytest.raises(SetupFault, match="--trust-remote-code"):
        open_space(str(folder)).embed(["cat"])
    assert not marker.exists()
    trusted = open_space(str(folder), trust_remote_code=True).embed(["cat"])
    assert marker.exists()
    assert_allclose(trusted, minilm.embed(["cat"]), atol=1e-5)


def change(path, **settings):
    path.write_text(json.dumps(json.loads(path.read_text()) | settings))


def with_a_prompt_left_out_of_the_pool(folder):
    change(folder / "1_Pooling/config.json", include_prompt=False)
    change(folder / SETTINGS, prompts={"q": "Find this: "}, default_prompt_name="q")


def with_fewer_components(folder):
    change(folder / SETTINGS, truncate_dim=128)


def normalised_before_a_dense_layer(folder):
    torch.manual_seed(0)
    SentenceTransformer(str(folder)).append(modules.Dense(384, 64)).save(str(folder))


def with_a_chat_template(folder):
    template = "{% for m in messages %}[CLS] user said {{ m['content'] }} [SEP]{% endfor %}"
    (folder / "chat_template.jinja").write_text(template)
    change(folder / "tokenizer_config.json", chat_template=template)


def in_a_subfolder(folder):
    stages = json.loads((folder / "modules.json").read_text())
    files = [f for f in folder.glob("*.*") if f.name not in ("modules.json", SETTINGS)]
    (folder / "0_Transformer").mkdir()
    for file in files:
        file.rename(folder / "0_Transformer" / file.name)
    stages[0]["path"] = "0_Transformer"
    (folder / "modules.json").write_text(json.dumps(stages))


def without_a_list_of_modules(folder):
    (folder / "modules.json").unlink()


def naming_code_that_it_left_out(folder):
    change(folder / "config.json", auto_map={"AutoModel": "gone.Gone"})


def naming_code_that_the_library_has(folder):
    (folder / "own.py").write_text("raise SystemExit")
    change(folder / "config.json", auto_map={"AutoModel": "own.BertModel"})


def static(folder):
    torch.manual_seed(0)
    table = modules.StaticEmbedding(AutoTokenizer.from_pretrained(folder), embedding_dim=64)
    shutil.rmtree(folder)
    SentenceTransformer(modules=[table, modules.Normalize()]).save(str(folder))


@pytest.mark.parametrize(
    "rebuild",
    [
        with_a_prompt_left_out_of_the_pool,
        with_fewer_components,
        normalised_before_a_dense_layer,
        with_a_chat_template,
        in_a_subfolder,
        without_a_list_of_modules,
        naming_code_that_it_left_out,
        naming_code_that_the_library_has,
        static,
    ],
)
def test_any_valid_model_gives_its_own_directions(folder, rebuild):
    rebuild(folder)
    space, theirs = open_space(str(folder), raw=True), SentenceTransformer(str(folder))
    assert_allclose(unit(space.embed(TEXTS)), unit(theirs.encode(TEXTS)), atol=1e-4)
    one, other = unit(space.embed(["cat " * 400 + word * 300 for word in ("dog ", "tax ")]))
    assert one @ other < 0.999  # the ends of long texts count here too


def test_an_e5_folder_under_another_name_is_another_space(folder, tmp_path):
    named = folder.rename(tmp_path / "e5-small-v2")
    identity = open_space(str(named)).identity()
    (tmp_path / "moved").mkdir()
    moved = named.rename(tmp_path / "moved/my-e5-small-v2")
    open_space(str(moved)).insist(identity, "it")
    with pytest.raises(SetupFault, match="was made with") as caught:
        open_space(str(moved.rename(tmp_path / "encoder"))).insist(identity, "it")
    assert "prefix" in caught.value.help
