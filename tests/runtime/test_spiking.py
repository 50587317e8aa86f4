"""The spiking back end."""

import signal
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import sutra

FLY = Path(__file__).parents[2] / "examples/fly.su"
CASES = list(product(["vinegar", "clean air"], ["hungry", "fed"], range(4)))
BEHAVIOURS = [["approach", "ignore"], ["search", "rest"]]
WANTED = [
    BEHAVIOURS[(air == "clean air") ^ (variant % 2)][(belly == "fed") ^ (variant // 2)]
    for air, belly, variant in CASES
]


def test_the_fly_on_the_host():
    assert sutra.load(FLY).map("main", *zip(*CASES, strict=True)) == WANTED


def test_without_brian_it_says_what_is_needed(command, tmp_path, monkeypatch):
    (tmp_path / "brian2.py").write_text("raise ImportError")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    done = command("run", FLY, "vinegar", "fed", "--backend", "spiking")
    assert done.returncode == 2 and ".[spiking]" in done.stderr


@pytest.mark.parametrize("seed", range(5))
def test_sixteen_of_sixteen(seed):
    program = sutra.load(FLY, backend="spiking", seed=seed)
    assert program.map("main", *zip(*CASES, strict=True)) == WANTED
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_it_declines_where_the_spikes_do_not_decide():
    program = sutra.compile(
        """role a, b; codebook W = ["p", "q", "r", "s"];
        function vector entry(string w) { return W[w]; }
        function match main(vector v) { return snap(v, W); }
        function list<string> fields() {
            vector v = bind(a, W["p"]) + bind(b, W["s"]);
            return [snap(unbind(a, v), W), snap(unbind(b, v), W)];
        }""",
        substrate="random:384",
        backend="spiking",
    )
    noise = np.random.default_rng(0).normal(size=(20, 384))
    found = program.map("main", [entry := program.call("entry", "q"), *noise, -entry])
    assert [match.label for match in found] == ["q"] + [None] * 21
    assert program.run(entry) == found[0]
    assert program.call("fields") == ["p", "s"]
    twins = 'vector v = embed("p"); function match main() { return snap(v, [v, 2 * v]); }'
    assert not sutra.compile(twins, substrate="random:384", backend="spiking").run().found


def test_a_raster_plot(command, tmp_path):
    done = command("run", FLY, "vinegar", "fed", "--backend", "spiking", "--raster", "spikes.svg")
    assert done.stdout == "ignore\n" and (tmp_path / "spikes.svg").read_text().count("<use") > 100
