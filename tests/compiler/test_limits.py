import pytest
from hypothesis import given
from hypothesis import strategies as st
from lark import Lark
from programs import generate
from sentences import sentence

import sutra
from sutra_grammar import grammar


def test_the_grammar_has_no_conflicts():
    assert Lark(grammar(), parser="lalr", start=["program", "expr"], strict=True).parse(
        "", "program"
    )


@pytest.mark.parametrize(
    ("body", "result"),
    [
        ("return " + " + ".join(["n"] * 2000) + ";", 2000),
        ("if (" + " && ".join(["n > 0"] * 200) + ") { return 1; } return 0;", 1),
        ("return " + "(" * 1000 + "n" + ")" * 1000 + ";", 1),
        ("if (n < 0) { return 0; } else " * 500 + "{ return 7; }", 7),
        ("if (n == 1000) { return n; } return main(n + 1);", 1000),
    ],
    ids=["sum", "and", "brackets", "else-if", "recursion"],
)
def test_large_programs_run(body, result):
    assert sutra.compile(f"function int main(int n) {{ {body} }}").run(1) == result


@pytest.mark.parametrize(
    ("source", "code"),
    [
        ("int x = " + "(" * 100_000 + "1" + ")" * 100_000 + ";", "too-deep"),
        ("var x = " + "[" * 2000 + "1" + "]" * 2000 + ";", "too-deep"),
        (" " * 2_000_001, "too-large"),
        ("list<int> xs = [1]; loop (true) { xs += xs; }", "too-large"),
        ("list<int> xs = [1]; loop (19) { xs += xs; } loop (true) { xs += [1]; }", "too-large"),
        ("map<int, int> m; int i; loop (true) { m[i++] = 1; }", "too-many-steps"),
        ('string s; loop (true) { s += "abc"; }', "too-many-steps"),
        ("var[999999] a : int; var b = [a, a, a, a]; print([b, b, b, b]);", "too-large"),
        ("int n = 2; loop (true) { n *= n; }", "arithmetic"),
        ("number x = 2; loop (true) { x *= x; }", "arithmetic"),
    ],
    ids=["nesting", "types", "source", "list", "append", "keys", "text", "output", "int", "number"],
)
def test_past_a_limit(source, code):
    with pytest.raises(sutra.SutraError) as caught:
        sutra.compile(source).run()
    assert caught.value.diagnostics[0].code == code


@given(st.integers(0, 50), st.randoms(use_true_random=True))
def test_mangled_programs_give_diagnostics_or_run(seed, choices):
    words = generate(seed, __file__.rpartition("compiler")[0] + "corpus/data").split(" ")
    for _ in range(2):
        words[choices.randrange(len(words))] = choices.choice(words)
    try:
        assert isinstance(sutra.compile(" ".join(words), max_steps=50).run(1, 2), int)
    except sutra.SutraError as error:
        assert str(error).startswith("error[")


@given(st.randoms(use_true_random=True))
def test_programs_from_the_grammar_never_crash_the_checker(choices):
    for _ in range(30):
        try:
            assert isinstance(sutra.compile(sentence(choices)), sutra.Program)
        except sutra.SutraError as error:
            assert all(diagnostic.span for diagnostic in error.diagnostics)


@pytest.mark.parametrize(
    "steps", ["loop (40) { x = bundle(x, bind(r, x)); }", "x = bundle(x, bind(r, x));" * 40]
)
def test_feeding_a_vector_back_stays_linear(steps):
    source = f'role r; function number main() {{ vector x = "x"; {steps} return magnitude(x); }}'
    assert sutra.compile(source, substrate="random:1024").run() == pytest.approx(2**39.5, rel=0.1)


def test_long_lists_that_share_a_start_stay_apart():
    source = """
    list<int> base;
    loop (100) { base += [iterator]; }
    function tuple f(int n) {
        var one = base + [n];
        var other = base + [-n];
        var longer = one + one;
        longer[0] = 0;
        return [length(base), one[0], one[100], other[100], longer[201], one == other, base + [n]];
    }"""
    expected = [[100, 1, n, -n, n, n == 0, [*range(1, 101), n]] for n in range(3)]
    assert sutra.compile(source).map("f", range(3)) == expected
