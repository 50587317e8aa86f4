"""Sets, products, places and scales, on real embeddings and on random vectors."""

import json
from pathlib import Path

import numpy as np
import pytest

import sutra
from sutra_runtime.algebra.binding import SCHEMES

FUNCTIONS = """
function vector entry(string word) { return Words[word]; }
function vector text(string word) { return embed(word); }
function list<match> weighed(vector v) { return members(v, Words); }
function list<string> scatter(vector v) { return members(v, Words) ?? ["?"]; }
function vector knot(string a, string b, string c) {
    return bind(Words[a], bind(Words[b], Words[c]));
}
function list<string> untie(vector v, list<string> a, list<string> b, list<string> c) {
    return factor(v, [Words.only(a), Words.only(b), Words.only(c)]) ?? ["?"];
}
"""


@pytest.fixture(scope="module", params=["minilm", "random:384"])
def book(request, vocabulary):
    words = [*vocabulary[:998], "Apple pie", "apple pie"]
    source = f"codebook Words = {json.dumps(words)};{FUNCTIONS}"
    program = sutra.compile(source, substrate=request.param)
    return program, words, program.map("entry", words)


def test_sets_come_back_whole_after_float16(book):
    program, words, rows = book
    rng = np.random.default_rng(0)
    chosen = [sorted(rng.choice(1000, size, replace=False)) for size in (0, 1, 2, 9, 40, 70, 100)]
    chosen += [[998], [5, 999], [5, 998, 999], [*range(60), 998]]  # the last two words are twins
    sums = np.array([rows[own].sum(axis=0) for own in chosen], np.float16).astype(np.float32)
    assert program.map("scatter", sums) == [[words[i] for i in own] for own in chosen]
    weighed = program.call("weighed", 1e6 * (rows[3] + 0.25 * rows[7]))
    assert [match.score for match in weighed] == pytest.approx([1e6, 2.5e5], rel=1e-3)
    assert program.call("scatter", program.map("text", words[:30]).sum(axis=0)) == words[:30]


def test_what_is_no_set_gives_no_member(book):
    program, _, rows = book
    stranger = program.call("text", "apple pies")
    others = [rows[:400].sum(0), stranger, rows[:50].sum(0) + stranger, rows[0] - rows[1], -rows[0]]
    assert program.map("scatter", others) == [["?"]] * 5
    with pytest.raises(sutra.SutraError, match="no set of its entries"):
        program.call("weighed", stranger)


def untied(program, vectors, lists):
    return program.map("untie", vectors, *([own] * len(vectors) for own in lists))


@pytest.mark.parametrize(("size", "noise"), [(256, 0), (30, 1)])
def test_products_are_factored(book, size, noise):
    program, words, _ = book
    rng, lists = np.random.default_rng(0), [words[-3 * size :][i::3] for i in range(3)]
    wanted = [[own[rng.integers(size - 1)] for own in lists] for _ in range(40)]
    wanted += [[own[-1] for own in lists]] * (not noise)
    vectors = program.map("knot", *zip(*wanted, strict=True))
    vectors += noise * rng.normal(0, 384**-0.5, vectors.shape).astype(np.float32)
    found = untied(program, vectors.astype(np.float16).astype(np.float32), lists)
    assert all(own in (right, ["?"]) for own, right in zip(found, wanted, strict=True))
    assert found.count(["?"]) <= 2 * noise


def test_a_product_with_two_readings_or_none_is_not_found(book):
    program, words, rows = book
    a, b, c = words[:10], words[10:20], words[20:30]
    one, other = program.map("knot", a[:2], b[:2], c[:2])
    stranger = program.call("knot", words[40], b[0], c[0])
    assert untied(program, [one + other, stranger, rows[20], 0 * one], [a, b, c]) == [["?"]] * 4
    assert untied(program, [one], [a + b, a + b, c]) == [["?"]]  # sign-flip commutes


@pytest.mark.parametrize("binding", SCHEMES)
@pytest.mark.parametrize("backend", ["numpy", "torch"])
def test_every_binding_can_be_factored(binding, backend):
    program = sutra.load(
        Path(__file__).parents[2] / "examples/scene.su", binding=binding, backend=backend
    )
    assert program.run("blue", "above", "ring") == ["blue", "above", "ring"]


PLACES = """
role east, north;
function vector go(number x, number y) {
    return translate(north, translate(east, embed("well"), x), y);
}
function vector twice(number x, number more) { return translate(east, go(x, 0), more); }
"""


@pytest.mark.parametrize("substrate", ["minilm", "random:255"])
def test_amounts_add_up_and_similarity_falls(substrate):
    program = sutra.compile(PLACES, substrate=substrate)
    xs = np.linspace(0, 1, 11).tolist()
    line = program.map("go", xs, [0] * 11)
    assert np.allclose(np.linalg.norm(line, axis=1), 1, atol=1e-5)
    assert (np.diff(line @ line[0]) < 0).all()
    assert np.allclose(program.call("twice", 1000.3, -999.8), line[5], atol=1e-5)
    assert abs(program.call("go", 3, 0) @ program.call("go", 0, 3)) < 0.25
    on_torch = sutra.compile(PLACES, substrate=substrate, backend="torch")
    assert np.allclose(on_torch.map("go", xs, [0] * 11), line, atol=1e-5)


@pytest.mark.parametrize("substrate", ["minilm", "random:384"])
@pytest.mark.parametrize("width", [2, 20, 150])
def test_a_scale_falls_steadily_and_reads_back_from_a_record(substrate, width):
    program = sutra.compile(
        f"""codebook Price = scale("price", -100, 400, width: {width});
        codebook Items = ["cat", "dog", "lamp"];
        record Offer {{ Items item; Price price; Price[3] earlier; }}
        function vector at(int n) {{ return Price[n]; }}
        role a, b, c;
        function number by_hand(int n) {{
            vector v = bind(a, Price[n]) + bind(b, Price[n + 1]) + bind(c, Price[7]);
            return number(snap(unbind(a, v), Price));
        }}
        function number back(int n) {{
            vector v = Offer(item: "cat", price: n, earlier: [Price[n + 1], Price[7], Price[n]]);
            Offer offer = Offer.decode(v);
            assert(offer.exact);
            return number(offer.price);
        }}""",
        substrate=substrate,
    )
    assert program.map("back", numbers := list(range(-100, 400, 7))) == numbers
    assert program.map("by_hand", numbers) == numbers
    line = program.map("at", list(range(30, 31 + width)))
    assert np.allclose(line @ line[0], np.linspace(1, 0, width + 1), atol=0.02)


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("print(snap(S[0.1 + 0.2], S).label);", "0.3"),
        ("print(magnitude(S[9] ?? zero_vector()));", "0.0"),
        ("print(S[0.25]);", "it goes from -1 to 1 in steps of 0.1"),
        ('int n = 3; codebook T = scale("t", 0, n); print(snap(T[n], T).label);', "3"),
        ('codebook T = scale("t", 5, 0);', "cannot go from 5 to 0"),
        ('codebook T = scale("t", 0, 1e9);', "at most 100,000 steps"),
        ('codebook T = ["1"]; print(T[1]);', "cannot be indexed by `int`"),
    ],
)
def test_naming_a_scales_numbers(source, said, capsys):
    try:
        sutra.compile(
            f'codebook S = scale("s", -1, 1, step: 0.1);{source}', substrate="random:256"
        ).run()
    except sutra.SutraError as error:
        print(error)
    out = capsys.readouterr().out
    assert out == f"{said}\n" or (said in out and len(said) > 9)
