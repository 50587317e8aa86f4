"""A batch means the same as single calls in order, optimised or not, on either backend."""

from itertools import product
from pathlib import Path

import pytest
from programs import generate

import sutra
from sutra.driver.runner import Inputs

DATA = Path(__file__).parents[1] / "corpus/data"
ROWS = list(product(range(6), range(5)))


def as_a_batch(program, rows=ROWS):
    (outcome,) = program.batches("main", Inputs(list(zip(*rows, strict=True)), len(rows)))
    return outcome


def alone(program, row, capsys):
    try:
        result = program.run(*row)
    except sutra.SutraError as error:
        result = str(error)
    return result, capsys.readouterr().out.splitlines()


@pytest.mark.parametrize("seed", range(150))
def test_values_prints_and_faults_agree(seed, capsys):
    budget = (25, 200, 700)[seed % 3]
    program = sutra.compile(generate(seed, DATA), max_steps=budget)
    values, faults, prints = as_a_batch(program, ROWS * 2)  # so many that numbers go in arrays
    together = [
        (str(faults[i]) if i in faults else values[i], prints.get(i, [])) for i in range(len(ROWS))
    ]
    assert together == [alone(program, row, capsys) for row in ROWS]
    for options in ({"optimise": False}, {"backend": "torch"}):
        other = sutra.compile(generate(seed, DATA), max_steps=budget, **options)
        assert together[::4] == [alone(other, row, capsys) for row in ROWS[::4]]
        assert as_a_batch(other).faults.keys() == {row for row in faults if row < len(ROWS)}


def test_each_row_has_its_own_budget():
    program = sutra.compile(
        "function int f(int a, int b) { loop (a) {} loop (b) {} return 1; }", max_steps=10
    )
    assert program.map("f", [10, 0, 5], [0, 10, 5]) == [1, 1, 1]
    (outcome,) = program.batches("f", Inputs([[10, 0, 5, 6], [1, 11, 5, 5]], 4))
    assert set(outcome.faults) == {0, 1, 3}


def test_deep_recursion_in_a_wide_batch():
    source = "function int f(int n) { if (n == 0) { return 0; } return 1 + f(n - 1); }"
    depths = [n * 7 % 200 for n in range(600)]
    assert sutra.compile(source).map("f", depths) == depths
