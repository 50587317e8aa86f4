import numpy as np
import pytest

from sutra_runtime.core.arrays import unit
from sutra_runtime.memory.codebook import Codebook, VectorList
from sutra_runtime.memory.rank import cone, nearest
from sutra_runtime.memory.snap import snap
from sutra_runtime.search.signs import Signs
from sutra_runtime.substrate.external import ExternalSpace
from sutra_runtime.substrate.space import open_space


@pytest.fixture(scope="module")
def words(minilm, vocabulary):
    return Codebook("Words", vocabulary[:1000], minilm)


def unbound(book, fields, count):
    """Queries as they come out of a bundle of this many fields, and their true labels."""
    generator = np.random.default_rng(fields)
    ids = generator.integers(len(book.labels), size=(fields, count))
    parts = book.entries.collection.vectors[ids]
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


@pytest.mark.parametrize(("fields", "most"), [(2, 0.08), (3, 0.2)])
def test_strangers_under_crosstalk_are_mostly_turned_away(words, minilm, vocabulary, fields, most):
    queries, truth = unbound(words, fields, 1000)
    queries += minilm.embed(vocabulary[1000:2000]) - words.vectors(words.ids(truth))
    assert snap(queries, words.entries).found.mean() <= most


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize("at_least", [None, 0.3])
def test_the_kernels_and_the_batch_change_no_answer(vocabulary, raw, at_least, kernels):
    def answers(ask):
        book = Codebook("Words", [*vocabulary[:1500], "US", "us"], open_space("minilm", raw=raw))
        texts = book.space.embed(["US", *vocabulary[1500:1600]])
        queries = np.concatenate([texts, *(unbound(book, n, 100)[0] for n in (1, 3, 7, 14, 60))])
        return ask(queries, book.entries, at_least=at_least)

    results = []
    for is_loaded in (False, True):
        kernels(is_loaded)
        results += [answers(one_by_one), answers(lambda *a, **k: snap(*a, **k).plain())]
    for other in results[1:]:
        assert [match[:3] for match in other] == [match[:3] for match in results[0]]
        assert [m.confidence for m in other] == pytest.approx([m.confidence for m in results[0]])


def test_twins_are_told_apart_only_by_their_offsets(minilm):
    spellings = [
        "".join(c.upper() if n >> i & 1 else c for i, c in enumerate("elephants"))
        for n in range(300)
    ]
    book = Codebook("Twins", [*spellings, "giraffe"], minilm)
    own = book.entries.collection.vectors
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


@pytest.mark.parametrize("substrate", ["minilm", "random:384"])
def test_single_snaps_of_a_large_set_agree_with_a_batch(vocabulary, substrate, kernels):
    kernels(True)
    book = Codebook("Large", vocabulary[:11_000], open_space(substrate))
    own, noise = book.entries.collection.vectors, np.random.default_rng(0).normal(size=(300, 384))
    rivals = own[:300] + 0.9 * own[300:600] + unit(noise.astype("f4")) * np.float32(1.8)
    bundles = [unbound(book, fields, 150)[0] for fields in (2, 3, 7, 20)]
    queries = np.concatenate([*bundles, rivals, book.space.embed(vocabulary[-150:])])
    for at_least in (None, 0.5):
        single = [match.label for match in one_by_one(queries, book.entries, at_least=at_least)]
        assert single == labels(snap(queries, book.entries, at_least))
    assert Signs in book.entries.collection._built


def test_approximate_rankings_use_an_index_that_is_built_once(minilm, vocabulary):
    before, (text, other) = (
        set(minilm.folder.glob("*.hnsw")),
        minilm.embed(vocabulary[-2:])[:, None],
    )
    times = []
    for search in (
        lambda where, **how: nearest(text, where, 5, **how),
        lambda where, **how: cone(text, other - text, where, 0.3, 5, **how),
    ):
        where = Codebook("Large", vocabulary[:11_001], minilm).entries
        ranked = [{m.labels()[0] for m in search(where, approximate=f)[0]} for f in (True, False)]
        assert len(ranked[0] & ranked[1]) >= 4
        (file,) = set(minilm.folder.glob("*.hnsw")) - before
        times.append(file.stat().st_mtime_ns)
    assert times[0] == times[1]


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


def test_euclidean_distances_hold_far_from_the_origin():
    points = np.float32([[100_000 + i, 100_000] for i in range(300)])
    where = VectorList("points", points, ExternalSpace("points", points)).entries
    for i, (own, other) in enumerate(nearest(points, where, 2, "euclidean")):
        assert (own.ids()[0], own.scores[0], other.scores[0]) == (i, 0, 1)
