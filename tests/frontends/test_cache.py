"""The cache as runs of the command see it."""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

COMPOSE = Path(__file__).parents[2] / "examples/compose.su"
LINE = "dog chases cat, which was chasing nobody\n"
HEAVY = ("torch", "transformers", "sentence_transformers", "hnswlib", "numba", "onnxruntime")
# Enough entries to build an index. Each round needs the last, or they would be one exact batch.
INDEXED = """
codebook Words from "words.npz";
function int main() {
    int right = 0;
    loop (40) {
        string word = $"w{right}";
        if (nearest(Words[word], Words, 1, approximate: true)[0] == word) { right++; }
    }
    return right;
}
"""


@pytest.fixture
def indexed(tmp_path):
    vectors = np.random.default_rng(0).standard_normal((2100, 2048), np.float32)
    np.savez(tmp_path / "words.npz", labels=[f"w{i}" for i in range(2100)], vectors=vectors)
    (tmp_path / "indexed.su").write_text(INDEXED)
    return tmp_path / "indexed.su"


def start(program):
    words = [sys.executable, "-m", "sutra", "run", program]
    return subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)


def heavy_imports(result):
    assert "numpy" in result.stderr
    return {line.split("|")[-1].strip() for line in result.stderr.splitlines()}.intersection(HEAVY)


def test_only_the_first_run_imports_torch(command, empty_cache, monkeypatch):
    monkeypatch.delenv("SUTRA_NO_ONNX")
    watched = {"PYTHONPROFILEIMPORTTIME": "1"}
    assert not heavy_imports(command("check", COMPOSE, **watched))
    first = command("run", COMPOSE, **watched)
    assert "torch" in heavy_imports(first)
    assert "exporting it to ONNX" in first.stderr
    second = command("run", COMPOSE, **watched, HF_HUB_OFFLINE="1")
    assert (second.stdout, heavy_imports(second)) == (LINE, set())
    router = COMPOSE.with_name("router.su")
    new = command("run", router, "is it snowing", **watched, HF_HUB_OFFLINE="1")
    assert (new.stdout, heavy_imports(new)) == ("weather\n", {"onnxruntime"})
    assert "note:" not in new.stderr
    command("cache", "clear")
    assert not list(empty_cache.iterdir())


def test_runs_that_start_together_agree(indexed, empty_cache):
    runs = [start(program) for program in (COMPOSE, indexed) * 3]
    assert [run.communicate()[0] for run in runs] == [LINE, "40\n"] * 3


def test_a_kill_while_building_loses_nothing(command, indexed, empty_cache):
    run = start(indexed)
    while run.poll() is None and not list(empty_cache.glob("*/*.hnsw.lock")):
        time.sleep(0.002)
    run.kill()
    assert run.communicate()[0] == ""
    assert command("run", indexed).stdout == "40\n"


def test_damaged_files_are_rebuilt(command, indexed, empty_cache):
    for damaged in (False, True):
        assert [command("run", program).stdout for program in (COMPOSE, indexed)] == [LINE, "40\n"]
        files = [f for f in empty_cache.glob("*/*") if f.suffix not in (".lock", ".crc")]
        assert {file.suffix for file in files} >= {".sqlite", ".npy", ".hnsw"}
        for file in [] if damaged else files:
            content = file.read_bytes()
            file.write_bytes(content[:200] + b"\x7f" * (len(content) - 200))


def test_show_and_clear_leave_other_files_alone(command, indexed, empty_cache):
    command("run", indexed)
    mine = ["mine", f"run-{'a' * 32}", f"run-{'b' * 32}"]  # named as Sutra's own are
    for name in mine:
        (empty_cache / name).mkdir()
    (empty_cache / mine[1] / f"{'c' * 32}.npy").touch()
    assert "1 indexes  given-vectors" in command("cache").stdout
    assert command("cache", "clear").returncode == 0
    assert sorted(path.name for path in empty_cache.iterdir()) == mine


def test_an_unusable_cache_is_named(command, tmp_path):
    (tmp_path / "file").touch()
    result = command("run", COMPOSE, SUTRA_CACHE_DIR=str(tmp_path / "file/cache"))
    assert (result.returncode, "SUTRA_CACHE_DIR" in result.stderr) == (1, True)
