"""The spiking back end. Where Brian2 can run, `.ci/spiking` runs these."""

import signal
import sys
from importlib.util import find_spec
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import sutra

FLY = Path(__file__).parents[2] / "examples/fly.su"
HAS_BRIAN = sys.version_info >= (3, 12) and find_spec("brian2")
needs_brian = pytest.mark.skipif(not HAS_BRIAN, reason="Brian2 needs Python 3.12")
CASES = list(product(["vinegar", "clean air"], ["hungry", "fed"], range(4)))
BEHAVIOURS = [["approach", "ignore"], ["search", "rest"]]
WANTED = [
    BEHAVIOURS[(air == "clean air") ^ (variant % 2)][(belly == "fed") ^ (variant // 2)]
    for air, belly, variant in CASES
]


def test_the_fly_on_the_host():
    assert sutra.load(FLY).map("main", *zip(*CASES, strict=True)) == WANTED


@pytest.mark.skipif(bool(HAS_BRIAN), reason="Brian2 is here")
def test_without_brian_it_says_what_is_needed(command):
    done = command("run", FLY, "vinegar", "fed", "--backend", "spiking")
    assert done.returncode == 2 and "Python 3.12" in done.stderr


@needs_brian
@pytest.mark.parametrize("seed", range(5))
def test_sixteen_of_sixteen(seed):
    program = sutra.load(FLY, backend="spiking", seed=seed)
    assert program.map("main", *zip(*CASES, strict=True)) == WANTED
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


@needs_brian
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


@needs_brian
def test_a_raster_plot(command, tmp_path):
    done = command("run", FLY, "vinegar", "fed", "--backend", "spiking", "--raster", "spikes.svg")
    assert done.stdout == "ignore\n" and (tmp_path / "spikes.svg").read_text().count("<use") > 100
