"""One suite for every scheme, on real embeddings and on random vectors of odd width."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sutra_runtime.algebra.binding import SCHEMES, key_for
from sutra_runtime.algebra.roles import mask, role
from sutra_runtime.algebra.vectors import bundle, sign, similarity
from sutra_runtime.core.arrays import lengths, unit
from sutra_runtime.faults import Fault


@pytest.fixture(params=["minilm", "gaussian"])
def fillers(request, minilm, vocabulary):
    if request.param == "minilm":
        return minilm.embed(vocabulary[:200])
    return unit(np.random.default_rng(0).standard_normal((200, 511), dtype=np.float32))


@pytest.fixture(params=SCHEMES)
def scheme(request):
    return SCHEMES[request.param]


@pytest.fixture
def keys(scheme, fillers):
    return [key_for(scheme, role(name, fillers.shape[1])) for name in "abcde"]


def test_unbind_undoes_bind(scheme, keys, fillers):
    for key in (keys[0], scheme.key(fillers[:1])):
        back = scheme.unbind(key, scheme.bind(key, fillers))
        assert back.dtype == np.float32
        assert_allclose(back, fillers, atol=1e-5)


def test_bind_is_linear_and_keeps_length(scheme, keys, fillers):
    a, b = fillers[:100], fillers[100:]
    apart = 2 * scheme.bind(keys[0], a) + scheme.bind(keys[0], b)
    assert_allclose(scheme.bind(keys[0], 2 * a + b), apart, atol=1e-5)
    assert_allclose(lengths(scheme.bind(keys[0], a)), 1, atol=1e-5)


def test_binding_hides_the_filler_from_other_roles(scheme, keys, fillers):
    bound = [scheme.bind(key, fillers) for key in keys]
    others = [scheme.unbind(key, v) for key, v in zip(keys[1:], bound, strict=False)]
    for hidden in (bound, others):
        assert np.abs([similarity(v, fillers) for v in hidden]).mean() < 0.1


def test_every_field_of_a_bundle_comes_back(scheme, keys, fillers):
    fields = np.split(np.arange(200), 5)
    record = bundle([scheme.bind(key, fillers[ids]) for key, ids in zip(keys, fields, strict=True)])
    for key, ids in zip(keys, fields, strict=True):
        assert ((scheme.unbind(key, record) @ fillers.T).argmax(axis=1) == ids).all()


def test_a_batch_of_roles_binds_as_single_roles_do(scheme, fillers):
    roles, values = fillers[:6], fillers[6:12]
    for rows in (values, values[:1]):
        pairs = zip(roles[:, None], np.broadcast_to(rows, values.shape)[:, None], strict=True)
        singles = [scheme.bind(key_for(scheme, one), value) for one, value in pairs]
        assert_allclose(scheme.bind(scheme.key(roles), rows), np.concatenate(singles), atol=1e-6)


def test_a_zero_role_is_refused(scheme):
    with pytest.raises(Fault, match="zero vector"):
        scheme.key(np.zeros((1, 16), np.float32))


def test_rotation_neither_commutes_nor_cancels(fillers):
    turn = SCHEMES["rotation"].bind
    a, b = (role(name, fillers.shape[1]) for name in "ab")
    assert np.abs(similarity(turn(a, turn(b, fillers)), turn(b, turn(a, fillers)))).max() < 0.25
    assert np.abs(similarity(turn(a, turn(a, fillers)), fillers)).max() < 0.25


def test_an_even_role_is_its_own_mask(fillers):
    assert (mask(0.3 * sign(fillers)) == sign(fillers)).all()


def test_masks_of_like_texts_are_unrelated_and_survive_float16(minilm):
    roles = minilm.embed([f"pos_{i}" for i in range(30)])
    masks = mask(roles)
    pairs = np.triu_indices(30, 1)
    assert (sign(roles) @ sign(roles).T)[pairs].mean() / 384 > 0.4
    assert np.abs(masks @ masks.T)[pairs].mean() / 384 < 0.06
    assert (mask(roles.astype(np.float16).astype(np.float32)) == masks).all()
