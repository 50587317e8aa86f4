"""A store beside a user's own vectors."""

import numpy as np
import pytest

import sutra

PROGRAM = """
codebook Mine from "unused";
codebook Kept at "unused";
graph Links at "unused";
function void keep(string label, string a, string b) { Kept.add(label, Mine[a] + Mine[b]); }
function void name(string label) { Kept.add(label); }
function void link(string a, string b) { Links.add(a, "to", b); }
function string find(string label) { return snap(Mine[label], Kept, at_least: 0.6) ?? ""; }
function nodes next(string label) { return hop(snap(Mine[label], Links), "to"); }
"""
VECTORS = np.random.default_rng(0).standard_normal((50, 96), np.float32)
LABELS = np.array([f"w{i}" for i in range(50)])


def load(place, path, rows=slice(40), vectors=VECTORS):
    np.savez(path, labels=LABELS[rows], vectors=vectors[rows])
    return sutra.compile(PROGRAM, sources={"Mine": path, "Kept": place, "Links": place})


def test_it_keeps_and_finds_in_their_space(place, tmp_path):
    program = load(place, tmp_path / "mine.npz")
    program.call("keep", "pair", "w1", "w2"), program.call("name", "w3")
    program.call("link", "w4", "w5")
    with pytest.raises(sutra.SutraError, match='"tea" has no vector'):
        program.call("name", "tea")
    grown = load(place, tmp_path / "moved.npz", slice(None, None, -1))
    assert grown.map("find", ["w1", "w3", "w9"]) == ["pair", "w3", ""]
    assert grown.call("next", "w4") == ["w5"]
    assert load(place, tmp_path / "mine.npz", slice(1, 9)).call("find", "w2") == "pair"


def test_other_vectors_are_refused(tmp_path):
    load(place := tmp_path / "s.db", path := tmp_path / "mine.npz").start()
    with pytest.raises(sutra.SutraError, match="has other vectors"):
        load(place, path, vectors=VECTORS[::-1]).start()
    with pytest.raises(sutra.SutraError, match="declare those vectors"):
        sutra.compile(f'codebook Kept at "{place}";', substrate="random:96").start()


def test_it_can_be_exported_and_imported(command, tmp_path):
    load(tmp_path / "s.db", path := tmp_path / "mine.npz").call("keep", "pair", "w1", "w2")
    assert command("store", "export", "s.db", "all.jsonl").returncode == 0
    assert command("store", "import", "copy.db", "all.jsonl").returncode == 0
    assert load(tmp_path / "copy.db", path).call("find", "w1") == "pair"
