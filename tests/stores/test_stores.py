"""One suite for both kinds of store."""

import json
import sqlite3
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import sutra

EXAMPLES = Path(__file__).parent.parent.parent / "examples"
GRAPH = """
graph G at "";
codebook C at "";
function void add(string s, string r, string o) { G.add(s, r, o); }
function void remove(string s, string r, string o) { G.remove(s, r, o); }
function void set(string s, string r, string o) { G.set(s, r, o); }
function void clear(string s, string r, string o) { G.set(s, r, []); }
function void drop(string s, string r, string o) { G.remove(s); }
function void botch(string s, string r, string o) { G.add(s, r, o); C.add(s); assert(!G.has(s)); }
function tuple look(string s, string r, string o) {
    return [G.has(s, r, o), hop(G[s] ?? [], r), G.having(r), names(), G.edges(G)];
}
function nodes ask(string s, string r) {
    return hop(snap(embed(s), G.having(r), at_least: 0.8), r);
}
function int add_if(string s, int n) {
    G.add(s, "is", "there");
    C.add(s);
    return int_div(length(C), n);
}
function list<string> names() { return G; }
function void put(string label, vector v) { C.add(label, v); }
function void name(string label) { C.add(label); }
function vector get(string label) { return C[label]; }
function match find(vector v) { return snap(v, C); }
function codebook all() { return C; }
"""


def opened(place, **options):
    options = {"substrate": "random:64"} | options
    return sutra.compile(GRAPH, sources={"G": place, "C": place}, **options)


def test_facts_outlive_a_run_and_are_found_in_other_words(place):
    opened(place, substrate="minilm").call("add", "Ada Lovelace", "wrote", "Note G")
    later = opened(place, substrate="minilm")
    assert later.call("ask", "ada lovelace", "wrote") == ["Note G"]
    for subject, relation in (("Alan Turing", "wrote"), ("Ada Lovelace", "sang")):
        with pytest.raises(sutra.SutraError, match="not found"):
            later.call("ask", subject, relation)


NAMES = st.sampled_from(["a", "b", "A", "é ", "'; DROP TABLE x; --", '"%s?{p}\\'])
STEPS = st.sampled_from(["add", "add", "remove", "set", "clear", "drop", "botch"])


@settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(STEPS, NAMES, st.sampled_from(["r", "~r", "q'"]), NAMES), max_size=12))
def test_a_graph_behaves_as_a_set_of_triples(place, steps):
    programs = opened(place), opened(place)
    for name in programs[0].call("names"):
        programs[0].call("drop", name, "", "")
    triples = set()
    for turn, (step, s, r, o) in enumerate(steps):

        def leaving(edges, r=r):
            return {e[::-1] if r[0] == "~" else e: e for e in edges if e[1] == r.lstrip("~")}

        edge = (o, r[1:], s) if r[0] == "~" else (s, r, o)
        if step == "botch":
            with pytest.raises(sutra.SutraError):
                programs[turn % 2].call(step, s, r, o)
        else:
            programs[turn % 2].call(step, s, r, o)
        if step in ("set", "clear"):
            triples -= {e for seen, e in leaving(triples).items() if seen[0] == s}
        triples |= {edge} if step in ("add", "set") else set()
        triples -= {
            e for e in triples if (step, e) == ("remove", edge) or (step == "drop" and s in e[::2])
        }
        for program in programs:
            assert program.call("look", s, r, o) == [
                edge in triples,
                sorted(seen[2] for seen in leaving(triples) if seen[0] == s),
                sorted({seen[0] for seen in leaving(triples)}),
                sorted({name for e in triples for name in e[::2]}),
                sorted(map(list, triples)),
            ]


def test_rows_take_effect_in_order_and_whole(place, command, tmp_path):
    program = opened(place)
    with pytest.raises(sutra.SutraError) as caught:
        program.map("add_if", ["a", "b", "c"], [1, 0, 1])
    assert (caught.value.row, program.call("all")) == (1, ["a"])
    (tmp_path / "g.su").write_text(GRAPH)
    flags = "--substrate=random:64", f"--source=G={place}", f"--source=C={place}", "--call=add_if"
    result = command("run", "g.su", *flags, "--each", "-", input="s,n\nd,1\ne,0\nf,1\n")
    assert [line[:5] for line in result.stdout.splitlines()] == ["2", "error", "3"]
    assert program.call("names") == ["a", "d", "f", "there"]


def test_an_entry_may_bring_its_vector(place):
    one, other = opened(place), opened(place)
    first, second = np.random.default_rng(0).normal(size=(2, 64)).astype("f4")
    one.call("name", "x")
    assert other.call("find", other.call("get", "x")).label == "x"
    for vector in (first, second):
        one.call("put", "x", vector)
        one.call("name", "x")
        for program in (one, other):
            assert (program.call("get", "x") == vector).all()
            assert program.call("find", vector).label == "x"
    assert not other.call("find", first).found
    for bad in (("x", np.zeros(64)), (" ", first), ("a\0", first)):
        with pytest.raises(sutra.SutraError):
            one.call("put", *bad)
    long = "".join(map(str, range(5000)))
    one.call("name", long)
    assert other.call("all") == [long, "x"]


def test_another_space_is_refused(place):
    opened(place).call("name", "x")
    with pytest.raises(sutra.SutraError, match=r"made with random:64, .* uses minilm"):
        opened(place, substrate="minilm").call("all")
    with pytest.raises(sutra.SutraError, match="binds by sign-flip"):
        opened(place, binding="rotation").call("all")


READS = """
graph G from "";
function tuple main(string name) {
    nodes n = G[name];
    return [
        hop(hop(n, "directed_by"), "~directed_by") - n, G.edges(n), G.mentions($"Is {name} good?"),
        (string) snap(name + "x", G, by: "spelling"),
        labels(nearest(n, G.having("directed_by"), 3)),
        labels(cone(n, embed("actor"), G, 0.1, 3)), labels(predict(n, "release_year", 2)),
        Math.round(1000 * G.consistency("directed_by")), length(G.relations), G["nobody"] ?? []
    ];
}
function list<string> labels(list<match> found) { return found; }
"""


def test_every_read_gives_what_the_file_gives(place, command):
    assert command("store", "import", place, EXAMPLES / "data/films.tsv").returncode == 0
    answers = [
        sutra.compile(READS, sources={"G": source}).map("main", ["Alien", "Witness", "Yojimbo"])
        for source in (place, EXAMPLES / "data/films.tsv")
    ]
    assert answers[0] == answers[1]
    with pytest.raises(sutra.SutraError, match="G cannot be changed"):
        sutra.compile('graph G from ""; G.add("a", "b", "c");', sources={"G": place})


def test_export_and_import_lose_nothing(place, command, tmp_path):
    program = opened(place)
    program.call("add", " =1+1\n", "'; DROP TABLE x; --", '"q"\t')
    program.call("name", "plain")
    assert command("store", "import", "moved.db", place, "--substrate", "random:32").returncode == 0
    assert (
        json.loads(command("store", "info", "moved.db", "--json").stdout)["substrate"]
        == "random:32"
    )

    program.call("put", "own", np.arange(64) / 7)
    refused = command("store", "import", "moved.db", place)
    assert '"own" brought its own vector' in refused.stderr
    assert "cannot hold" in command("store", "export", place, "all.tsv").stderr
    command("store", "export", place, "all.jsonl")
    command("store", "import", "copy.db", "all.jsonl")
    copy = opened(str(tmp_path / "copy.db"))
    for call in (("look", "a", "r", "b"), ("all",)):
        assert copy.call(*call) == program.call(*call)
    assert (copy.call("get", "own") == program.call("get", "own")).all()


def test_a_faulty_graph_is_not_taken_for_a_word_list(command, tmp_path):
    (tmp_path / "g.tsv").write_text("My graph\nsubject\trelation\tobject\na\tr\tb\nc\tr\n")
    assert "g.tsv, line 4" in command("store", "import", "s.db", "g.tsv").stderr
    (tmp_path / "w.txt").write_text("Paris, Texas\nRome\nOslo\n")
    assert "0 edges and 3 entries" in command("store", "import", "s.db", "w.txt").stderr


def test_vectors_of_another_model_are_not_imported(command, tmp_path):
    np.savez(tmp_path / "v.npz", labels=["a"], vectors=np.ones((1, 384)), space="minilm")
    assert command("store", "import", "own.db", "v.npz").returncode == 0
    refused = command("store", "import", "other.db", "v.npz", "--substrate", "e5-small")
    assert "means nothing in intfloat/e5-small" in refused.stderr


WRITER = """
import sys, sutra
program = sutra.compile('''
    graph G at ""; codebook C at "";
    function void main(string name) {
        int count = length(C);
        loop (3 as i) { G.add(name, "has", $"{name} {i}"); }
        C.add($"{count}");
    }''', substrate="random:64", sources={"G": sys.argv[1], "C": sys.argv[2]})
for i in range(int(sys.argv[4])):
    program.run(name := f"{sys.argv[3]}-{i}")
    print(name, flush=True)
"""


def write(graph, book, name, count):
    words = [sys.executable, "-c", WRITER, graph, book, name, str(count)]
    return subprocess.Popen(words, stdout=subprocess.PIPE, text=True)


def survivors(graph, book):
    """Each call leaves three edges and one entry, numbered by how many came before."""
    program = sutra.compile(GRAPH, substrate="random:64", sources={"G": graph, "C": book})
    _, _, names, _, edges = program.call("look", "x", "has", "x")
    assert len(edges) == 3 * len(names)
    assert sorted(map(int, program.call("all"))) == list(range(len(names)))
    return set(names)


@pytest.mark.parametrize("apart", [False, True], ids=["one store", "two stores"])
def test_kills_lose_no_acknowledged_write_and_keep_no_half(place, apart):
    book, acknowledged = place + "2" * apart, set()
    for round in range(5):
        writer = write(place, book, f"k{round}", 10**6)
        acknowledged |= {writer.stdout.readline().strip() for _ in range(3)}
        with pytest.raises(subprocess.TimeoutExpired):
            writer.wait(0.003 * round)
        writer.kill()
        acknowledged |= set(writer.communicate()[0].split())
    assert acknowledged <= survivors(place, book)


def test_four_writers_lose_nothing(place):
    writers = [write(place, place, f"w{i}", 25) for i in range(4)]
    acknowledged = {name for writer in writers for name in writer.communicate()[0].split()}
    assert len(acknowledged) == 100
    assert survivors(place, place) == acknowledged


@pytest.mark.parametrize("kind", ["text", "database"])
def test_a_file_that_is_no_store_is_never_touched(tmp_path, kind, command):
    path = tmp_path / "mine.db"
    if kind == "text":
        path.write_text("my thesis")
    else:
        sqlite3.connect(path, isolation_level=None).execute(
            "CREATE TABLE node (x)"
        ).connection.close()
    before = path.read_bytes()
    with pytest.raises(sutra.SutraError, match="not a Sutra store"):
        opened(str(path)).call("name", "x")
    assert command("store", "import", path, EXAMPLES / "data/films.tsv").returncode == 1
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (before, [path])


def test_checking_makes_no_store(command, tmp_path):
    (tmp_path / "p.su").write_text('graph G at "g.db"; G.add("a", "b", "c");')
    assert command("check", "p.su").returncode == 0
    assert "no store at" in command("store", "info", "g.db").stderr
    assert not (tmp_path / "g.db").exists()


def test_a_store_saved_by_format_1_opens(tmp_path):
    saved = Path(__file__).parent.parent / "runtime/saved/store.db"
    (tmp_path / "s.db").write_bytes(saved.read_bytes())
    program = opened(str(tmp_path / "s.db"))
    assert program.call("look", "Ada", "wrote", "Note G")[::4] == [
        True,
        [["Ada", "wrote", "Note G"]],
    ]
    assert program.call("all") == ["own", "plain"]
    assert (program.call("get", "own") == np.arange(64)).all()
    assert program.call("find", "plain").label == "plain"
