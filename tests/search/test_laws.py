"""What every searcher must do, on data of many kinds. Add one to `SCANS`, or in `SEARCHERS`."""

import os
import subprocess
import sys

import numpy as np
import pytest

from sutra_runtime.core.arrays import unit
from sutra_runtime.search import compiled
from sutra_runtime.search.collection import Collection
from sutra_runtime.search.device import OnDevice
from sutra_runtime.search.exact import Exact
from sutra_runtime.search.hnsw import Hnsw
from sutra_runtime.search.judge import noise_model
from sutra_runtime.search.planner import Need, Plan
from sutra_runtime.search.quantised import Quantised
from sutra_runtime.search.query import Cone, Euclidean, Excluding, Query
from sutra_runtime.search.signs import SignGuess, Signs
from sutra_runtime.search.topk import top_k
from sutra_runtime.stores.codebooks import StoredCodebook
from sutra_runtime.stores.location import location_of
from sutra_runtime.stores.search import ServerScan, StoreIndex
from sutra_runtime.stores.session import Session
from sutra_runtime.substrate.space import open_space

COUNT, QUERIES = 1237, 40
SCANS = Exact, Quantised, Signs, OnDevice
SEARCHERS = [*SCANS, SignGuess, Hnsw, "sqlite", "pgvector", ServerScan]
DATA = "words", "sparse", "positive", "crowded", "narrow", "wide"


def made(kind, minilm, vocabulary):
    """Entries, and queries that are entries, entries under noise, and noise."""
    chance = np.random.default_rng(0)
    rows = chance.standard_normal((COUNT, {"narrow": 11, "wide": 1025}.get(kind, 384)), np.float32)
    if kind == "words":
        rows = minilm.embed(vocabulary[:COUNT])
    elif kind == "sparse":
        rows *= chance.random(rows.shape) < 0.01
        rows[:, 0] += 0.01
    elif kind == "positive":
        rows = np.abs(rows) * chance.uniform(0.1, 9, (COUNT, 1)).astype("f4")
    elif kind == "crowded":
        rows[100:400] = rows[0]
        rows[400:500] = rows[1] + 0.02 * rows[400:500]
    noise = unit(chance.standard_normal((QUERIES, rows.shape[1]), np.float32))
    strengths = np.float32([0, 0.5, 1.5, 3, 100] * (QUERIES // 5))[:, None]
    return rows, unit(unit(rows[:QUERIES]) + strengths * noise)


@pytest.fixture(params=SEARCHERS, ids=lambda kind: getattr(kind, "__name__", kind))
def opened(request, tmp_path, kernels):
    """Gives the searcher of some rows."""
    kind, session = request.param, Session()
    kernels(True)

    def in_a_store(rows):
        space = open_space(f"random:{rows.shape[1]}")
        space.has_neighbourhoods = True
        place = (
            tmp_path / "s.db" if kind == "sqlite" else request.getfixturevalue("server").new_place()
        )
        book = StoredCodebook("C", session.store(location_of(place), True), space, True)
        session.open(space, "sign-flip")
        with session.transaction(write=True):
            book.add([str(i) for i in range(len(rows))], rows)
        (transaction := session.transaction(write=False)).__enter__()
        request.addfinalizer(lambda: transaction.__exit__(None, None, None))
        assert not book.index or book.index.update()
        return (ServerScan if kind is ServerScan else StoreIndex)(book.entries.collection)

    def open(rows):
        if kind in ("sqlite", "pgvector", ServerScan):
            return in_a_store(rows)
        within = Collection.of(rows, "cpu" if kind is OnDevice else None)
        return Hnsw(within, tmp_path / "i.hnsw", "rows") if kind is Hnsw else kind(within)

    return open


def by_definition(query, rows):
    """Every entry is scored."""
    everyone = np.tile(np.arange(len(rows)), (len(query), 1))
    return wanted(query, top_k(query.score(Collection.of(rows), everyone), query.k))


def wanted(query, hits):
    kept = hits.scores >= query.floor(hits.scores[:, 0])[..., None]
    return [
        list(zip(entries[some].tolist(), scores[some].tolist(), strict=True))
        for entries, scores, some in zip(*hits, kept, strict=True)
    ]


@pytest.mark.parametrize("kind", DATA)
def test_scores_are_exact_and_a_complete_list_misses_nothing(opened, kind, minilm, vocabulary):
    rows, units = made(kind, minilm, vocabulary)
    searcher, cosines = opened(rows), units.astype("f8") @ unit(rows).T.astype("f8")
    proved = 0
    for query in (noise_model(*rows.shape).query(units), Query(units, 1), Query(units, 10)):
        hits, complete = searcher.search(query)
        real = hits.scores > -np.inf
        true = np.take_along_axis(cosines, hits.entries, 1)
        assert hits.scores[real] == pytest.approx(true[real], abs=1e-5)
        assert (hits.scores[:, 1:] <= hits.scores[:, :-1]).all()
        if isinstance(searcher, Signs) and query.k == 10:
            continue  # its list is complete for a verdict, and it is never asked for a ranking
        for got, right, is_complete in zip(
            wanted(query, hits), by_definition(query, rows), complete, strict=True
        ):
            assert not is_complete or got == right
        proved += complete.sum()
        if kind == "words":
            assert (hits.entries[::5, 0] == np.arange(0, QUERIES, 5)).all()
    if kind == "words" and not isinstance(searcher, SignGuess):
        assert proved >= (1.1 * QUERIES if isinstance(searcher, SCANS) else QUERIES // 5)


def test_an_answer_does_not_depend_on_its_batch(opened, minilm, vocabulary):
    rows, units = made("words", minilm, vocabulary)
    searcher, query = opened(rows), noise_model(*rows.shape).query(units)
    hits, complete = searcher.search(query)
    for row, together in enumerate(wanted(query, hits)):
        alone, is_complete = searcher.search(one := query.take(slice(row, row + 1)))
        assert wanted(one, alone) == [together] or not (complete[row] and is_complete[0])


@pytest.mark.parametrize("kind", DATA)
@pytest.mark.parametrize("first", [Exact, Quantised, OnDevice])
def test_a_plan_gives_every_kind_of_query_its_definition(
    first, kind, minilm, vocabulary, kernels, monkeypatch
):
    kernels(first is Quantised)
    monkeypatch.setattr(first, "scores_a_tile", 20_000, raising=False)
    rows, units = made(kind, minilm, vocabulary)
    plan = Plan(Collection.of(rows, "cpu"), Need.RANKING, [], [first, Exact])
    for query in (
        Query(units, 7),
        Query(units, COUNT),
        Excluding(units, 3, unit(rows[:QUERIES])),
        Euclidean(units * 2, 7),
        Cone(rows[:QUERIES], units[::-1].copy(), 7, 0.1),
        Cone(rows[:QUERIES], units, 7, -1),
    ):
        assert wanted(query, plan.search(query)) == by_definition(query, rows)


@pytest.mark.parametrize("kind", DATA)
def test_bytes_are_within_their_stated_error(kind, minilm, vocabulary, kernels):
    kernels(True)
    rows, units = made(kind, minilm, vocabulary)
    cosines, error = Quantised(Collection.of(rows)).estimate(units, slice(0, COUNT))
    assert (np.abs(cosines - units @ unit(rows).T) < error).all()
    assert np.abs(cosines - units @ unit(rows).T).max() > 1e-3  # so these really are bytes
    assert kind != "words" or error.max() < 0.02


@pytest.mark.parametrize("width", [3, 64, 385])
def test_the_kernels_agree_with_numpy(width, kernels):
    chance = np.random.default_rng(width)
    table, left = (chance.standard_normal((n, width), np.float32) for n in (50, 9))
    ids, signs = chance.integers(-1, 50, (9, 5)), np.sign(table[:5])
    weights, bars = chance.random((9, 5), np.float32) * (ids >= 0), left[:, :1]

    def results():
        dots, sums = (
            compiled.gathered_dots(left, table, ids),
            compiled.sum_rows(table, ids, weights, signs),
        )
        return dots, sums, *compiled.above(left, bars, width // 2, 7)

    kernels(False)
    plain = results()
    kernels(True)
    for theirs, ours in zip(plain, results(), strict=True):
        assert np.array_equal(ours, theirs)


def test_top_k_orders_by_score_and_then_by_entry():
    scores = np.random.default_rng(0).choice(np.float32([-np.inf, -2, -0.0, 0, 1e-9, 3]), (6, 90))
    for k, rows in ((1, scores), (7, scores), (90, scores), (7, scores[:1])):
        for entries in (None, np.tile(np.arange(90), (len(rows), 1))):
            order = np.argsort(-rows, axis=1, kind="stable")[:, :k]
            hits = top_k(rows, k, entries)
            assert (hits.entries == order).all()
            assert (hits.scores == np.take_along_axis(rows, order, 1)).all()


def test_the_kernels_need_no_instruction_of_x86(tmp_path):
    """They are compiled for a processor without AVX2, which is the code that ARM gets."""
    tests = [f"{__file__}::test_bytes_are_within_their_stated_error[words]"]
    env = {**os.environ, "NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-m", "pytest", "-q", *tests], env=env, check=True)
