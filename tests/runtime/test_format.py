"""Saved vectors depend on these values. If one changes, users' data no longer reads back."""

import hashlib

import numpy as np
import pytest

from sutra_runtime.algebra.binding import SCHEMES
from sutra_runtime.algebra.roles import mask, role
from sutra_runtime.memory.codebook import Codebook
from sutra_runtime.substrate.space import calibration_texts, open_space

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
