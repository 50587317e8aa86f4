import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sutra_runtime.core.arrays import unit
from sutra_runtime.decoding.layout import ABSENT
from sutra_runtime.faults import Fault
from sutra_runtime.memory.codebook import Codebook
from sutra_runtime.records import capacity
from sutra_runtime.records.decode import Reading
from sutra_runtime.records.layout import Field, RecordType
from sutra_runtime.search.judge import Verdict
from sutra_runtime.substrate.space import open_space


def line(book, length, name="Line"):
    return RecordType(name, [Field("words", book, length)], book.space)


def random_ids(record, count):
    return np.random.default_rng(record.size).integers(record.choices, size=(count, record.size))


def saved(vectors):
    return vectors.astype(np.float16).astype(np.float32)


def assert_exact(record, vectors, ids):
    reading = Reading(record, vectors)
    assert reading.exact.all()
    assert (reading.ids == ids).all()
    assert ((reading.verdict == Verdict.ABSENT) == (ids == ABSENT)).all()


@pytest.fixture(scope="module")
def words(minilm, vocabulary):
    return Codebook("Words", [*vocabulary[:998], "US", "us"], minilm)


@pytest.mark.parametrize("length", [1, 6, 34, 47, 89, 128, 160])
def test_lines_survive_float16_and_rescaling(words, length):
    record = line(words, length)
    ids = random_ids(record, 24) % 998
    ids[0], ids[1] = ids[0, 0], ABSENT
    ids[2, length // 3 :] = ids[3, :-1] = ids[4, ::2] = ABSENT
    packed = record.pack(ids)
    for vectors in (
        packed,
        saved(packed),
        saved(unit(saved(packed))),
        packed * 1e30,
        packed * 1e-30,
    ):
        assert_exact(record, vectors, ids)


@pytest.mark.parametrize("length", [2, 128])
def test_twins_read_back_in_any_place(words, length):
    record = line(words, length)
    ids = random_ids(record, 16)
    ids[:, [0, -1]] = 998 + ids[:, [0, -1]] % 2
    assert_exact(record, saved(record.pack(ids)), ids)


@pytest.mark.parametrize("length", [2, 128])
def test_a_twin_from_outside_the_codebook_is_not_exact(words, length):
    ids = random_ids(line(words, length), 16) % 998
    ids[:, -1] = 999
    without = Codebook("Words", words.labels[:-1], words.space)
    assert not Reading(line(without, length), line(words, length).pack(ids)).exact.any()


@pytest.mark.parametrize(("length", "size"), [(34, 3000), (128, 1500), (36, 300)])
def test_records_outlive_changes_to_their_codebook(words, vocabulary, length, size):
    before = line(words, length)
    after = line(
        Codebook("Words", [*words.labels, *vocabulary[998:3000]][:size], words.space), length
    )
    assert before.schedule != after.schedule
    ids = random_ids(before, 16) % min(size, 1000)
    assert_exact(after, saved(before.pack(ids)), ids)


def test_raw_vectors_make_records_too(vocabulary):
    record = line(Codebook("Words", vocabulary[:300], open_space("e5-small", raw=True)), 20)
    ids = random_ids(record, 16)
    assert_exact(record, record.pack(ids), ids)


@pytest.mark.parametrize("length", [6, 64])
def test_inexact_vectors_give_only_what_is_sure(words, length):
    record = line(words, length)
    ids = random_ids(record, 1200 // length)
    packed = unit(record.pack(ids))
    noise = unit(np.random.default_rng(0).standard_normal(packed.shape, np.float32))
    for vectors, least_found in (
        (np.rint(packed * 500), 0.99),
        (packed + 0.05 * noise, 0.8),
        (packed + noise, 0),
        (packed * (np.arange(384) < 250), 0),
        (packed + sum(np.roll(packed, shift, axis=0) for shift in (1, 2, 3)), 0),
        (line(words, length, "Other").pack(ids), 0),
        (-packed, 0),
        (noise, 0),
    ):
        reading = Reading(record, vectors)
        found = reading.verdict == Verdict.FOUND
        assert not reading.exact.any()
        assert not (reading.verdict == Verdict.ABSENT).any()
        assert found.mean() >= least_found
        assert (found & (reading.ids != ids)).mean() <= 0.005


@settings(max_examples=25)
@given(
    st.lists(
        st.tuples(st.sampled_from([1, 2, 12, 300]), st.integers(1, 60)), min_size=1, max_size=4
    )
)
def test_whatever_is_accepted_reads_back(words, shape):
    fields = [
        Field(f"f{i}", Codebook("C", words.labels[:n], words.space), k)
        for i, (n, k) in enumerate(shape)
    ]
    record = RecordType("Mixed", fields, words.space)
    if capacity.gentlest(record.choices, 384) is None:
        with pytest.raises(Fault, match="bits"):
            record.pack(random_ids(record, 1))
    else:
        ids = random_ids(record, 6)
        assert_exact(record, saved(record.pack(ids)), ids)
