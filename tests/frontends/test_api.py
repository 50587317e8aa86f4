import pickle
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas
import pytest
import torch

import sutra

EXAMPLES = Path(__file__).parents[2] / "examples"
WORDS = (EXAMPLES / "data/words.txt").read_text().split()


@pytest.fixture(scope="module")
def fields():
    return sutra.load(EXAMPLES / "fields.su")


def test_vectors_go_out_and_come_back(fields):
    lines = [WORDS[i : i + 6] for i in range(40)]
    packed = fields.map("pack", *zip(*lines, strict=True))
    assert (packed.shape, packed.dtype) == ((40, 384), np.float32)
    assert (packed[0] == fields.call("pack", *lines[0])).all()
    for form in (
        packed,
        packed.astype(np.float16),
        packed.astype(float),
        packed.tolist(),
        iter(packed),
    ):
        assert fields.map("unpack", form) == lines
    assert fields.call("unpack", packed=packed[3]) == lines[3]
    assert (fields.map("unpack", []), fields.map("pack", *[[]] * 6).shape) == ([], (0, 384))


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (np.ones(100), "has 384 components, but this has 100"),
        (np.full(384, np.nan), "NaN"),
        (np.full(384, 1e300), "infinite"),
        (np.ones((2, 384)), "one axis"),
        (np.ones(384, complex), "real numbers"),
        (None, "one axis"),
    ],
)
def test_bad_vectors_are_refused(fields, value, message):
    with pytest.raises(sutra.SutraError, match=message):
        fields.call("unpack", value)


def test_map_raises_for_the_first_failing_row(capsys):
    program = sutra.compile("function number f(int n) { print(n); assert(n != 9); return 1 / n; }")
    with pytest.raises(sutra.SutraError) as caught:
        program.map("f", [1] * 3000 + [0, 9, "x"])
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.row, error.diagnostics[0].title, error.diagnostics[0].span.line) == (
        3000,
        "division by zero",
        1,
    )
    assert capsys.readouterr().out.split() == ["1"] * 3000 + ["0"]


@pytest.mark.parametrize(
    "misuse",
    [
        lambda program: program.map("unpack", "text"),
        lambda program: program.map("read", [1], [1, 2]),
        lambda program: program.call("unpack"),
        lambda program: program.call("nothing"),
        lambda _: sutra.compile("", substrat="minilm"),
        lambda _: sutra.compile("", sources={"Words": 5}),
        lambda _: sutra.compile("", binding=5),
        lambda program: program.map("unpack", torch.ones(2, 384, requires_grad=True)),
        lambda program: program.call("unpack", torch.ones(384, requires_grad=True)),
        lambda _: sutra.load("absent.su"),
    ],
)
def test_misuse_is_a_sutra_error(fields, misuse):
    with pytest.raises(sutra.SutraError):
        misuse(fields)


def test_results_share_nothing_with_the_program():
    program = sutra.compile("role r; function vector main() { return r; }", substrate="random:8")
    program.run()[:] = 0
    assert np.abs(program.run()).min() == 1


def test_nodes_go_in_and_out_as_names():
    source = f'graph G from "{EXAMPLES}/data/films.tsv";'
    source += 'function nodes f(nodes n) { return hop(n, "release_year"); }'
    assert sutra.compile(source).map("f", [["Jaws", "Alien"], [], "Titanic"]) == [
        ["1975", "1979"],
        [],
        ["1997"],
    ]


def test_a_large_batch_takes_bounded_memory():
    source = 'function number f(int n) { return magnitude(n * embed("a")); }'
    program = sutra.compile(source, substrate="random:1024")
    tracemalloc.start()
    sizes = program.map("f", range(100_000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert sizes[-1] == pytest.approx(99_999)
    assert peak < 100_000 * 1024 * 4 / 10


def test_threads_can_share_a_program(fields):
    limit = sys.getrecursionlimit()
    lines = [WORDS[i : i + 6] for i in range(40)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda line: fields.run(*line), lines)) == lines
    assert sys.getrecursionlimit() == limit


RECORDS = f"""
codebook Words from "{EXAMPLES}/data/words.txt";
table Countries of Country from "{EXAMPLES}/data/countries.csv";
record Pair {{ Words first; Words[2] rest; }}
function vector pack(Pair pair) {{ return pair; }}
function Pair unpack(Pair pair) {{ return pair; }}
function string mixed(string word, int n) {{
    Pair pair = Pair(word, split($"cat {{word}}"));
    if (n % 2 == 0) {{ pair = pair.with(first: ""); }}
    if (n % 3 == 0) {{ pair = Pair.decode(pair + Words[word] / 9); }}
    match row = Countries.find(currency: ["Euro", "Yen", "Sol"][n % 3], language: embed(word));
    return $"{{pair.first ?? "-"}} {{join(pair.rest)}} {{pair.exact}} {{row.found}} {{row.score}}";
}}
"""


def test_records_go_in_and_out_as_dicts():
    program = sutra.compile(RECORDS)
    pairs = [{"first": "cat", "rest": ["dog"]}, {"first": None, "rest": [None, "fish"]}]
    packed = program.map("pack", pairs)
    assert program.map("unpack", packed) == pairs
    unreadable = program.call("unpack", np.ones(384))["first"]
    assert (unreadable.found, unreadable.label) == (False, None)
    with pytest.raises(sutra.SutraError, match='no field "second"'):
        program.call("pack", {"second": "cat"})


def test_a_batch_of_records_is_its_single_calls():
    program = sutra.compile(RECORDS)
    singles = [program.call("mixed", word, n) for n, word in enumerate(WORDS)]
    assert program.map("mixed", WORDS, range(len(WORDS))) == singles
    assert singles[0].startswith("- catanchor false")


def test_map_takes_arrays_and_pandas_columns():
    source = """function string main(string s, int n, bool b, vector v) {
        return $"{s} {n} {b} {v[0]}";
    }"""
    program, vectors = sutra.compile(source, substrate="random:8"), np.eye(2, 8)
    frame = pandas.DataFrame({"s": ["é", "b"], "n": [1, 2], "b": [True, False]}, index=[9, 3])
    expected = ["é 1 true 1", "b 2 false 0"]
    assert program.map("main", **frame, v=pandas.Series(list(vectors))) == expected
    assert program.map("main", **frame.convert_dtypes(), v=pandas.DataFrame(vectors)) == expected
    assert program.map("main", np.array(["é", "b"]), np.arange(1, 3), frame.b, vectors) == expected
    with pytest.raises(sutra.SutraError, match="expected `string`") as caught:
        program.map("main", **frame.assign(s=["a", None]), v=vectors)
    assert caught.value.row == 1
