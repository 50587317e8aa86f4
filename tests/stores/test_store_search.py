"""A store's index agrees with exact search, and follows the store's changes."""

import numpy as np
import pytest

import sutra
from sutra_runtime.core import cache
from sutra_runtime.search import planner
from sutra_runtime.search.hnsw import HnswGraph
from sutra_runtime.stores import transfer
from sutra_runtime.stores.location import location_of
from sutra_runtime.stores.search import StoreIndex

SOURCE = """
graph G at "";
function vector of(string name) { return G[name]; }
function match find(vector v, string relation) { return snap(v, G.having(relation)); }
function match mean(string text) { return snap(embed(text), G, at_least: 0.6); }
function list<string> like(string text) { return nearest(embed(text), G, approximate: true); }
function void add(string name) { G.add(name, "all", "hub"); }
function void drop(string name) { G.remove(name); }
"""


@pytest.fixture
def words(vocabulary, monkeypatch):
    monkeypatch.setattr(planner, "LARGE", 100 * 384)
    return [word for word in vocabulary[:3000] if word != "hub"]


def filled(place, words, minilm):
    edges = [(word, "all", "hub") for word in words] + [(w, "few", "hub") for w in words[::100]]
    edges += [(word, "third", "hub") for word in words[::3]]
    transfer.load(location_of(place), transfer.Contents(edges, [], [], {}), minilm, "sign-flip")
    return sutra.compile(SOURCE, sources={"G": place})


def test_single_snaps_agree_with_a_batch(place, words, minilm, vocabulary, monkeypatch):
    program, asked, neighbours = filled(place, words, minilm), [], StoreIndex.near
    monkeypatch.setattr(StoreIndex, "near", lambda *a: (asked.append(1), neighbours(*a))[1])
    entries, chance = program.map("of", words), np.random.default_rng(0)
    noise = entries[chance.integers(len(words), size=(2, 60))] * chance.choice(
        [-1, 1], (2, 60, 384)
    )
    queries = entries[::25][:60] + noise.sum(axis=0)

    def agree(relation):
        exact = [match.label for match in program.map("find", queries, [relation] * 60)]
        fresh = sutra.compile(SOURCE, sources={"G": place})  # it has read no vectors yet
        assert [fresh.call("find", query, relation).label for query in queries] == exact
        return sum(label is not None for label in exact)

    others = vocabulary[3000:3012]
    exact = [match.label for match in program.map("mean", others)]
    fresh = sutra.compile(SOURCE, sources={"G": place})
    assert [fresh.call("mean", text).label for text in others] == exact
    assert agree("all") > agree("third") > agree("few") >= 14
    assert len(asked) >= 3
    program.map("drop", [word for i, word in enumerate(words[:1500]) if i % 50])
    assert 28 <= agree("all") < 55


def test_the_local_index_is_extended_and_rebuilt_if_lost(tmp_path, words, minilm, monkeypatch):
    place, added, add = str(tmp_path / "s.db"), [], HnswGraph.add
    before = set(cache.root().glob("*/*.hnsw"))
    filled(place, words, minilm).call("add", "Charles Babbage")
    monkeypatch.setattr(HnswGraph, "add", lambda *a: (added.append(len(a[1])), add(*a))[1])

    def search(times):
        program = sutra.compile(SOURCE, sources={"G": place})
        assert {program.call("mean", "charles babbage").label for _ in range(times)} == {
            "Charles Babbage"
        }

    search(1)
    assert added == [1]
    (index,) = set(cache.root().glob("*/*.hnsw")) - before
    index.unlink()
    search(1)
    like = sutra.compile(SOURCE, sources={"G": place}).call("like", "babbage")
    assert "Charles Babbage" in like
    assert index.exists()


def test_a_store_turns_away_the_texts_that_a_file_does(place, tmp_path):
    parts = [f"part {n * 7919 % 90_000 + 10_000}" for n in range(712)]
    known, strangers = parts[:512], parts[512:]
    source = """
    codebook Parts %s "";
    function bool knows(string text) { return snap(bundle(embed(text)), Parts).found; }
    """
    store = sutra.compile(
        source % "at" + "function void add(string text) { Parts.add(text); }",
        sources={"Parts": place},
    )
    for start, count in ((0, 64), (64, 512)):  # its test follows it as it grows
        store.map("add", known[start:count][::-1])
        (path := tmp_path / "parts.txt").write_text("\n".join(known[:count]))
        expected = sutra.compile(source % "from", sources={"Parts": path}).map("knows", strangers)
        assert store.map("knows", strangers) == expected
        assert all(store.map("knows", known[:count]))
