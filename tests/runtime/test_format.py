"""Saved vectors depend on these values. If one changes, users' data no longer reads back."""

import hashlib
from pathlib import Path

import numpy as np
import pytest

import sutra
from sutra_runtime.algebra.binding import SCHEMES
from sutra_runtime.algebra.encodings import translate
from sutra_runtime.algebra.roles import mask, role
from sutra_runtime.algebra.spelling import spelling
from sutra_runtime.memory.codebook import Codebook
from sutra_runtime.memory.scale import Scale
from sutra_runtime.probe.concepts import ConceptSpace
from sutra_runtime.records.capacity import SCHEDULES, weights
from sutra_runtime.substrate.names import calibration_texts
from sutra_runtime.substrate.space import open_space

SAVED = Path(__file__).with_name("saved")
UNEVEN = (np.arange(384, dtype=np.float32) ** 2 % 17 - 7.5)[None]


def bits(signs):
    return np.packbits(signs[0, :64] < 0).tobytes().hex()


def test_a_role_is_the_shake_of_its_name():
    assert bits(role("agent", 384)) == hashlib.shake_256(b"sutra/role\0agent").hexdigest(8)
    assert bits(role("agent", 1024)) == "8ffe93bbe3b47247"


def test_masks(minilm):
    assert bits(mask(UNEVEN)) == "6b99f42960f75d66"
    assert bits(mask(minilm.embed(["pos_0"]))) == "82b63f8de210ecd9"


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("sign-flip", [7.5, -6.5, -3.5, 1.5]),
        ("rotation", [-4.5658, -7.7375, -5.4351, -0.2424]),
        ("permutation", [1.5, 0.5, 8.5, 8.5]),
        ("hadamard", [7.5, -6.5, -3.5, 1.5]),
        ("convolution", [14.152, 10.7881, 1.5555, 6.935]),
        ("correlation", [0.2563, 1.36, -0.243, 5.2052]),
    ],
)
def test_bound_vectors(name, start):
    bound = SCHEMES[name].bind(SCHEMES[name].key(role("agent", 384)), UNEVEN)
    assert bound[0, :4] == pytest.approx(start, abs=1e-3)


def test_concepts_and_spellings():
    concept = hashlib.shake_256(b"sutra/concept\0peso").hexdigest(8)
    assert bits(ConceptSpace().embed(["Peso"])) == concept
    assert spelling(["Ada"], 384)[0, :4] == pytest.approx(
        [-0.064, -0.064, 0.06163, -0.04741], abs=1e-5
    )


def test_calibration_texts():
    digest = hashlib.sha256("\n".join(calibration_texts()).encode()).hexdigest()
    assert digest[:16] == "4f3b2a80d205672f"


@pytest.mark.parametrize(
    ("substrate", "start"),
    [
        ("minilm", [0.061238, 0.02585, 0.007899, 0.041009]),
        ("e5-small", [0.022541, -0.077444, 0.029841, 0.044488]),
        ("random:384", [0.049432, 0.049432, 0.052489, -0.052489]),
    ],
)
def test_entries(substrate, start):
    vector = Codebook("C", ["cat"], open_space(substrate)).vectors(np.array([0]))
    assert vector[0, :4] == pytest.approx(start, abs=2e-5)


def test_record_schedules():
    assert SCHEDULES == (1, 4, 16, 64, 256)
    assert weights(16, 5) == pytest.approx([4, 2, 1, 0.5, 0.25])


def test_records_saved_by_this_release_read_back(tmp_path, vocabulary):
    (tmp_path / "words.txt").write_text("\n".join(vocabulary[:1000]))
    program = sutra.load(SAVED / "records.su", sources={"Words": tmp_path / "words.txt"})
    line, outer = np.load(SAVED / "records.npy")
    assert program.call("line", line) == [True, {"words": vocabulary[:128]}]
    inner = [{"name": word} for word in vocabulary[1:3]]
    assert program.call("outer", outer) == [True, {"name": vocabulary[0], "inner": inner}]


def test_translations_and_scales():
    moved = translate(role("east", 384), UNEVEN, np.array([0.7]))
    assert moved[0, :4] == pytest.approx([-6.6663, -8.6965, 0.4055, 0.8498], abs=1e-3)
    scale = Scale("Price", open_space("random:384"), "price", 0, 500, 1, 20)
    rows = scale.vectors(scale.ids(["0", "30", "500"]))
    assert rows[:, :2].ravel() == pytest.approx(
        [0.01591, -0.00230, -0.01869, -0.01541, 0.07253, 0.00015], abs=1e-4
    )
