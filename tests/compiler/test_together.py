"""Rounds that run together give what they give one by one."""

import random

import numpy as np
import pytest

import sutra
from sutra.driver.runner import Inputs
from sutra.values.persistent import GONE, Versioned

HEAD = 'substrate "random:64"; int shared = 0; function int bump() { return shared++; }'
BIG = 2**63 - 1


def outcome(source, capsys, *args, **options):
    try:
        result = sutra.compile(HEAD + source, **options).run(*args)
    except sutra.SutraError as error:
        result = str(error)
    return repr(result), capsys.readouterr().out


@pytest.mark.parametrize(
    ("body", "is_together"),
    [
        ("total += 1 / (i + 1); kept.append(i);", True),
        ("if (i % 2 == 0) { total += 0.1; } else { total *= 1.0001; }", True),
        ("kept += [i, -i]; kept.append(0); shared += i;", True),
        ("if (i % 1000 == 0) { print(i); } total += 1 / (4500 - i);", True),
        (f"kept.append(i * {BIG // 4000});", True),
        (f"kept.append({BIG - 4000} + i); kept.append(-i % 7);", True),
        ("total += Math.pow(10, 305) * i * 10;", True),
        ("kept.append(range(3000)[i]);", True),
        ("loop (i % 3) { kept.append(iterator); }", True),
        ("kept.append(length(kept));", False),
        ("total += bump();", False),
        ("if (i == 9) { break; } total += i;", False),
        ("total = i;", False),
    ],
)
def test_a_loop(body, is_together, capsys):
    source = f"""function tuple main() {{
        number total = 0; list<int> kept;
        loop (5000 as i) {{ {body} }}
        return [total, kept, shared];
    }}"""
    assert ("together" in sutra.compile(HEAD + source).explain()) == is_together
    for steps in (4_999, 5_000, 10**6):
        plain = outcome(source, capsys, optimise=False, max_steps=steps)
        assert outcome(source, capsys, max_steps=steps) == plain


def test_a_few_rows_with_many_rounds_each():
    source = """function int main(int n) {
        return sum([int_div(n, n - i) foreach (var i in range(900))]);
    }"""
    rows = Inputs([[1000, 5, 2000]], 3)
    (fast,), (slow,) = (sutra.compile(source, optimise=o).batches("main", rows) for o in (1, 0))
    assert (fast.values[::2], list(fast.faults)) == (slow.values[::2], [1])


def test_recursion_that_fails_is_not_tried_at_every_level():
    source = """function int f(int n) {
        return sum([i == 0 ? f(n + 1) : 0 foreach (var i in range(20))]);
    }"""
    with pytest.raises(sutra.SutraError, match="nested over"):
        sutra.compile(source).call("f", 0)


def test_a_caller_cannot_change_a_programs_list():
    source = """list<vector> all = [embed($"w{i}") foreach (var i in range(99))];
    function vector main(int i) { return all[i]; }"""
    program = sutra.compile(HEAD + source)
    (first := program.map("main", range(99)))[:] = 0
    assert np.abs(program.map("main", range(99)) - first).min() > 0


def test_a_text_that_is_passed_over_is_not_embedded(empty_cache):
    seen = []

    def embed(texts):
        seen.extend(texts)
        return [[len(text), 1, 2, 3, 4, 5, 6, sum(text.encode())] for text in texts]

    source = """vector v;
    foreach (var text in ["one", "private", "two"]) {
        if (text == "private") { continue; }
        v = embed(text) - v;
    }"""
    sutra.compile(source, substrate=sutra.Embedder("spy", embed)).run()
    assert ("two" in seen, "private" in seen) == (True, False)


def test_every_state_of_a_map_stays_as_it_was():
    chance, states = random.Random(0), [({}, {})]
    for step in range(3000):
        ours, plain = states[-1] if chance.random() < 0.98 else chance.choice(states)
        if (key := chance.randrange(60)) in plain and chance.random() < 0.5:
            value, plain = GONE, {k: v for k, v in plain.items() if k != key}
        else:
            value, plain = step, {**plain, key: step}
        states.append((Versioned.with_key(ours, key, value), plain))
    for ours, plain in states:
        assert (list(ours.items()), len(ours)) == (list(plain.items()), len(plain))
        assert [key in ours for key in range(60)] == [key in plain for key in range(60)]


@pytest.mark.parametrize(
    "change", ["keys[i] = i;", "if (!seen.has(i)) { seen.add(i); }"], ids=["map", "set"]
)
def test_half_a_million_keys_fit_the_budget(change):
    source = f"""function int main() {{
        map<int, int> keys; set<int> seen;
        foreach (var i in range(500000)) {{ {change} }}
        return length(keys) + length(seen);
    }}"""
    assert sutra.compile(source).run() == 500_000
