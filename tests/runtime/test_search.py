import numpy as np
import pytest
import torch  # noqa: F401  (once imported, large batches take the int8 kernel)

from sutra_runtime.arrays import unit
from sutra_runtime.memory import kernels, pool
from sutra_runtime.memory.buckets import Buckets
from sutra_runtime.memory.codebook import Codebook, VectorList
from sutra_runtime.memory.rank import cone, nearest
from sutra_runtime.memory.snap import snap
from sutra_runtime.substrate.space import open_space


@pytest.fixture(scope="module")
def words(minilm, vocabulary):
    return Codebook("Words", vocabulary[:1000], minilm)


def unbound(book, fields, count):
    """Queries as they come out of a bundle of this many fields, and their true labels."""
    generator = np.random.default_rng(fields)
    ids = generator.integers(len(book.labels), size=(fields, count))
    parts = book.entries.pool.vectors[ids]
    parts[1:] *= generator.choice(np.float32([-1, 1]), parts[1:].shape)
    return parts.sum(axis=0), book.names(ids[0])


def labels(matches):
    return [match.label for match in matches.plain()]


def one_by_one(queries, where, **options):
    return [snap(query, where, **options).plain()[0] for query in queries[:, None]]


@pytest.mark.parametrize(("fields", "least"), [(1, 1), (2, 0.995), (7, 0.99), (14, 0.55), (100, 0)])
def test_snap_is_right_or_declines(words, fields, least):
    queries, truth = unbound(words, fields, 4000)
    pairs = list(zip(labels(snap(queries, words.entries)), truth, strict=True))
    assert np.mean([got == right for got, right in pairs]) >= least
    assert np.mean([got not in (right, None) for got, right in pairs]) <= 0.005


def test_other_words_are_not_taken_for_entries(words, minilm, vocabulary):
    assert snap(minilm.embed(vocabulary[1000:2000]), words.entries).found.mean() <= 0.06


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize("at_least", [None, 0.3])
def test_the_int8_kernel_changes_no_answer(vocabulary, raw, at_least, monkeypatch):
    monkeypatch.setattr("sutra_runtime.memory.scan._SCORES_A_TILE", 200_000)
    book = Codebook("Words", [*vocabulary[:1000], "US", "us"], open_space("minilm", raw=raw))
    texts = book.space.embed(["US", *vocabulary[1000:1100]])
    queries = np.concatenate([texts, *(unbound(book, fields, 100)[0] for fields in (1, 7, 14, 60))])
    batch = snap(queries, book.entries, at_least).plain()
    singles = one_by_one(queries, book.entries, at_least=at_least)
    assert [match[:3] for match in batch] == [match[:3] for match in singles]
    assert [m.confidence for m in batch] == pytest.approx([m.confidence for m in singles], abs=1e-6)


def test_the_rough_product_is_within_its_stated_error(words):
    if not kernels._int8_is_fast():
        pytest.skip("this CPU has no fast int8")
    queries, matrix = unit(unbound(words, 3, 256)[0]), words.entries.pool.matrix
    values, scale, error = matrix.times(kernels.Matrix(queries), rough=True)
    assert np.abs(values * scale - queries @ matrix.rows.T).max() < error < 0.01


def test_twins_are_told_apart_only_by_their_offsets(minilm):
    spellings = [
        "".join(c.upper() if n >> i & 1 else c for i, c in enumerate("elephants"))
        for n in range(300)
    ]
    book = Codebook("Twins", [*spellings, "giraffe"], minilm)
    own = book.entries.pool.vectors
    assert labels(snap(own, book.entries)) == book.labels
    assert not snap(minilm.embed(spellings), book.entries).found.any()
    assert not snap(own[:100] + own[100:200], book.entries).found.any()
    assert snap(own[:1], book.entries).runners_up().labels() == ["giraffe"]
    for fields in (2, 5):
        queries, truth = unbound(book, fields, 500)
        assert all(
            got in (right, None)
            for got, right in zip(labels(snap(queries, book.entries)), truth, strict=True)
        )


def test_adding_an_entry_moves_no_other(minilm):
    small, large = Codebook("A", ["us"], minilm), Codebook("B", ["US", "cat", "us"], minilm)
    assert (small.vectors(small.ids(["us"])) == large.vectors(large.ids(["us"]))).all()


def test_a_large_set_is_indexed_once_and_agrees_with_exact_search(minilm, vocabulary, monkeypatch):
    book = Codebook("Large", vocabulary[:11_000], minilm)
    queries = np.concatenate(
        [
            *(unbound(book, fields, 200)[0] for fields in (2, 3, 7, 20)),
            minilm.embed(vocabulary[-200:]),
        ]
    )
    for at_least in (None, 0.5):
        exact = labels(snap(queries, book.entries, at_least))
        indexed = [match.label for match in one_by_one(queries, book.entries, at_least=at_least)]
        assert np.mean(np.array(exact) == np.array(indexed)) >= 0.995
    (file,) = minilm.folder.glob("*.hnsw")
    built = file.stat().st_mtime_ns

    monkeypatch.setattr(pool, "EXACT_SEARCHES_FIRST", 0)
    again = Codebook("Again", vocabulary[:11_000], minilm)
    text = queries[-1:]
    for search in (
        lambda **how: nearest(text, again.entries, 5, **how),
        lambda **how: cone(text, queries[-2:-1] - text, again.entries, 0.3, 5, **how),
    ):
        ranked = [{m.labels()[0] for m in search(approximate=flag)[0]} for flag in (True, False)]
        assert len(ranked[0] & ranked[1]) >= 4
    assert again.entries.pool.index_for(1) is not None
    assert file.stat().st_mtime_ns == built


@pytest.mark.parametrize("search", ["cosine", "euclidean", "cone"])
def test_rankings_match_their_definitions(search):
    generator = np.random.default_rng(1)
    rows, points, headings = (generator.standard_normal((n, 16), np.float32) for n in (300, 20, 20))
    where = VectorList("rows", rows, open_space("random:16")).entries
    ranking = (
        cone(points, headings, where, 0.5, 7)
        if search == "cone"
        else nearest(points, where, 7, search)
    )
    for point, heading, ranked in zip(points, unit(headings), ranking, strict=True):
        score = {
            "cosine": unit(rows) @ unit(point[None])[0],
            "euclidean": np.linalg.norm(rows - point, axis=1),
            "cone": unit(rows - point) @ heading,
        }[search]
        best = np.argsort(score if search == "euclidean" else -score)[:7]
        best = best[score[best] >= 0.5] if search == "cone" else best
        assert [int(match.ids()[0]) for match in ranked] == best.tolist()
        assert [match.scores[0] for match in ranked] == pytest.approx(score[best], abs=1e-5)


def test_buckets_agree_with_exact_search_on_random_vectors():
    book = Codebook("Random", map(str, range(20_000)), open_space("random:256"))
    own = book.entries.pool.vectors
    sums = [own[:50] + own[50:100], own[:50] + own[50:100] + own[100:150]]
    queries = np.concatenate([*sums, *(unbound(book, fields, 150)[0] for fields in (1, 2, 5))])
    indexed = [match.label for match in one_by_one(queries[::-1], book.entries)][::-1]
    assert isinstance(book.entries.pool.index_for(1), Buckets)
    assert np.mean(np.array(labels(snap(queries, book.entries))) == np.array(indexed)) >= 0.995


@pytest.mark.parametrize("int8", [True, False])
@pytest.mark.parametrize("at_once", [1, 3, 40, 600])
def test_masks_in_the_search_change_no_answer(
    words, minilm, vocabulary, at_once, int8, monkeypatch
):
    generator = np.random.default_rng(0)
    masks = generator.choice(np.float32([-1, 1]), (9, 384))
    masks[5], masks[7] = masks[4], -masks[6]
    parts = minilm.embed(vocabulary[800:1200])[generator.integers(400, size=(600, 3))]
    parts[::2, 1:] = 0
    packed = (parts * masks[:3]).sum(axis=1)
    if not int8:
        monkeypatch.setattr(kernels, "_int8_is_fast", lambda: False)
    together = [
        match
        for some in packed.reshape(-1, at_once, 384)
        for match in snap(some, words.entries, masks=masks).plain()
    ]
    monkeypatch.setattr(kernels, "_int8_is_fast", lambda: False)
    apart = one_by_one((packed[:, None] * masks).reshape(-1, 384), words.entries)
    assert [match[:3] for match in together] == [match[:3] for match in apart]
    assert 400 < sum(match.found for match in apart) < 1000


@pytest.mark.parametrize("rough", [True, False])
@pytest.mark.parametrize("part", [slice(None), slice(29, 30)])
def test_two_masks_in_one_product_give_the_plain_product(rough, part):
    if rough and not kernels._int8_is_fast():
        pytest.skip("this CPU has no fast int8")
    generator = np.random.default_rng(0)
    queries, rows, signs = (generator.standard_normal((n, 67), np.float32) for n in (130, 30, 2))
    masked, matrix = kernels.Masked(kernels.Matrix(queries), np.sign(signs)), kernels.Matrix(rows)
    paired, plain = (matrix.times(q, rough, part) for q in (masked, kernels.Matrix(masked.rows)))
    assert paired.values == pytest.approx(plain.values, abs=1e-4)
