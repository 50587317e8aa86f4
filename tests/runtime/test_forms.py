"""Every form of a file gives what the clean one gives."""

import numpy as np
import pyarrow
import pyarrow.parquet
import pytest
from forms import ANY_FILE, WITH_HEADER, WORDS_ONLY
from hypothesis import given
from hypothesis import strategies as st

import sutra
from sutra_runtime import files
from sutra_runtime.faults import Fault

TABLE = [
    ["subject", "relation", "object"],
    ["Amélie", "by", "Jeunet, J.-P."],
    ["007", "is", "NA"],
    ["None", "null", "1e5"],
    ['12" single', "costs; about", "€5 | £4"],
    ["1984", "is", "=1+1"],
]
WORDS = [cell for row in TABLE[1:] for cell in (row[0], row[2])]


def save(folder, name, content):
    (folder / name).write_bytes(content)
    return folder / name


@pytest.mark.parametrize("form", ANY_FILE | WITH_HEADER)
def test_tables_graphs_and_rows(form, tmp_path):
    path = save(tmp_path, form, (ANY_FILE | WITH_HEADER)[form](TABLE))
    program = sutra.compile(
        f"""graph G from "{path}"; table T of Row from "{path}";
        codebook C from "{path}" (text: "object");
        function tuple f(string name, string relation) {{
            return [hop(G[name], relation), Row.decode(T[name]), length(G), C];
        }}""",
        substrate="random:256",
    )
    for row in TABLE[1:]:
        cells = dict(zip(TABLE[0], row, strict=True))
        assert program.call("f", *row[:2]) == [[row[2]], cells, 10, WORDS[1::2]]
    streamed = [row.wanted for row in files.read_table(path, TABLE[0], streamed=True)]
    assert streamed[:5] == TABLE[1:]


@pytest.mark.parametrize("form", ANY_FILE | WORDS_ONLY)
def test_word_lists(form, tmp_path):
    path = save(tmp_path, form, (ANY_FILE | WORDS_ONLY)[form]([[word] for word in WORDS]))
    assert list(dict.fromkeys(files.read_words(path))) == WORDS


def test_accents_agree_between_source_data_and_arguments():
    source = 'codebook C = ["e\u0301"]; function bool f(string s) { return C[s][0] == C["é"][0]; }'
    assert sutra.compile(source, substrate="random:8").map("f", ["é", "e\u0301"]) == [True, True]


@pytest.mark.parametrize("name", ["x.xlsx", "x.parquet", "x.json", "x.npz", "x.txt"])
def test_a_file_of_another_kind_is_named(name, tmp_path):
    with pytest.raises(sutra.SutraError, match=name):
        sutra.compile(f'codebook C from "{save(tmp_path, name, bytes(range(9)))}";')


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(10**9)
    with pytest.raises(Fault, match="over 500 MB"):
        files.read_words(tmp_path / "huge")
    with pytest.raises(sutra.SutraError, match="characters long"):
        sutra.load(tmp_path / "huge")


@given(st.sampled_from(sorted((ANY_FILE | WITH_HEADER).items())), st.randoms(use_true_random=True))
def test_damaged_files_are_read_or_refused(tmp_path_factory, form, choices):
    content = bytearray(form[1](TABLE))
    for _ in range(3):
        content[choices.randrange(len(content))] = choices.choice(b'",;\n{}[]\t\0\xffa')
    path = save(tmp_path_factory.mktemp("damaged"), form[0], content)
    try:
        assert sutra.compile(f'graph G from "{path}"; table T of R from "{path}";').run() is None
    except sutra.SutraError as error:
        assert all(form[0] in diagnostic.title for diagnostic in error.diagnostics)


GIVEN = """
codebook C from "unused";
role r;
record Pair { C a; C b; }
function vector entry(string label) { return C[label]; }
function tuple read(vector v, string other) {
    match found = snap(unbind(r, bind(r, v) + C[other]), C);
    return [found.label, Pair.decode(Pair(found, other) * 2)];
}
"""


@pytest.fixture(params=["npz", "parquet"])
def vector_file(request, tmp_path):
    def write(labels, vectors, space=None):
        path = tmp_path / f"vectors.{request.param}"
        if request.param == "npz":
            np.savez(path, labels=labels, vectors=vectors, **({"space": space} if space else {}))
        else:
            columns = {"text": labels, "embedding": list(vectors)}
            columns |= {"space": [space] * len(labels)} if space else {}
            pyarrow.parquet.write_table(pyarrow.table(columns), path)
        return {"C": path}

    return write


def test_vectors_that_a_user_brings(vector_file):
    vectors = np.random.default_rng(0).standard_normal((300, 200))
    sources = vector_file([f"w{i}" for i in range(300)], vectors)
    program = sutra.compile(GIVEN, sources=sources)
    assert (program.call("entry", "w7") == vectors[7].astype(np.float32)).all()
    assert program.call("read", vectors[3], "w9") == ["w3", {"a": "w3", "b": "w9"}]
    with pytest.raises(sutra.SutraError, match="a space of their own"):
        sutra.compile(GIVEN + 'vector v = embed("cat");', sources=sources)


def test_vectors_that_name_the_programs_space(vector_file, minilm):
    sources = vector_file(["feline", "canine"], minilm.embed(["cat", "dog"]), "minilm")
    source = 'codebook C from "unused"; function string main() { return snap(embed("dog"), C); }'
    assert sutra.compile(source, sources=sources).run() == "canine"
    with pytest.raises(sutra.SutraError, match="a space of their own"):
        sutra.compile(source, sources=sources, substrate="e5-small")


@pytest.mark.parametrize(
    ("labels", "row", "message"),
    [
        (["a", "b"], 0, "row 2: .* zero"),
        (["a", "b"], np.nan, "NaN"),
        (["a", "a"], 2, "another vector"),
    ],
)
def test_bad_vectors_name_their_row(vector_file, labels, row, message):
    with pytest.raises(sutra.SutraError, match=message):
        sutra.compile(GIVEN, sources=vector_file(labels, np.array([[1.0] * 64, [row] * 64])))


@pytest.mark.parametrize("content", [b'; ""', b"a,b\n\x81\xff\x8d,\x90\xfe\x81\n\x81"])
def test_what_fuzzing_found(tmp_path, content):
    with pytest.raises(sutra.SutraError, match=r"no rows|cannot be read as text"):
        sutra.compile(f'table T of R from "{save(tmp_path, "t.csv", content)}";')
