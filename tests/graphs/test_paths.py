"""Paths, weights, names with slips and RDF, in files and in stores."""

import random
import shutil
import sqlite3
from contextlib import closing
from itertools import product
from pathlib import Path

import pytest

import sutra

FUNCTIONS = """
function list<list<string>> to(nodes a, nodes b, int hops, bool back) {
    return G.paths(a, b, hops: hops, returning: back);
}
function list<list<string>> anywhere(nodes a, int hops, bool back) {
    return G.paths(a, hops: hops, returning: back);
}
function nodes walk(nodes a, list<string> path, bool back) { return hop(a, path, returning: back); }
function number weight(string s, string r, string o) { return G.weight(s, r, o) ?? -1; }
function list<match> spread(nodes a, list<string> path) { return G.spread(a, path); }
function nodes named(string text) { return G.mentions(text, by: "spelling"); }
function list<string> guess(string a, string r) { return predict(G[a], r, 3); }
function list<string> all() { return G; }
"""


@pytest.fixture
def over(tmp_path):
    def load(text, name="g.csv", options=""):
        (tmp_path / name).write_text(text, "utf-8")
        source = f'graph G from "{tmp_path / name}" {options};{FUNCTIONS}'
        return sutra.compile(source, substrate="random:16")

    return load


@pytest.fixture(params=["file", "store"])
def either(request, over, tmp_path, command):
    def load(text):
        program = over(text)
        if request.param == "file":
            return program
        done = command("store", "import", "g.db", "g.csv", "--substrate", "random:16")
        assert done.returncode == 0, done.stderr
        return sutra.compile(f'graph G from "{tmp_path}/g.db";{FUNCTIONS}', substrate="random:16")

    return load


def test_paths_and_hops_agree_with_python_sets(either):
    rng = random.Random(0)
    names = [f"n{i}" for i in range(300)]
    edges = {(rng.choice(names), rng.choice("abc"), rng.choice(names[:150])) for _ in range(400)}
    edges |= {("n0", "a", name) for name in names}
    program = either("subject,relation,object\n" + "".join(f"{s},{r},{o}\n" for s, r, o in edges))
    edges |= {(o, f"~{r}", s) for s, r, o in edges}
    steps = [mark + relation for relation in "abc" for mark in ("", "~")]
    every = [list(path) for hops in (1, 2, 3) for path in product(steps, repeat=hops)]

    def walk(start, path, back):
        here = set(start)
        for step in path:
            here = {o for s, r, o in edges if r == step and s in here} - set(start * (not back))
        return here

    for size, back in product((1, 1, 2, 60), (True, False)):
        start = rng.sample(names, size)
        ends = [walk(start, path, back) for path in every]
        leading = [path for path, own in zip(every, ends, strict=True) if own]
        assert program.call("anywhere", start, 3, back) == leading
        for goal in (sorted(rng.choice([own for own in ends if own]))[:3], start[:1]):
            wanted = [path for path, own in zip(every, ends, strict=True) if own >= set(goal)]
            assert program.call("to", start, goal, 3, back) == wanted
        assert [program.call("walk", start, p, back) for p in every[::5]] == [
            *map(sorted, ends[::5])
        ]
        together = program.map("walk", [start, ["n0"]], [every[50]] * 2, [back] * 2)
        assert together == [sorted(walk(own, every[50], back)) for own in (start, ["n0"])]


def test_a_hub_is_searched_and_too_many_paths_are_refused(over):
    edges = "".join(f"hub,r{i % 50},n{i}\n" for i in range(100_000))
    program = over(f"subject,relation,object\n{edges}")
    assert program.call("to", ["n1"], ["n2"], 3, True) == [["~r1", "r2"]]
    assert program.call("to", ["n1"], [], 3, True) == []
    for hops, cause in ((16, "too many paths"), (10**9, "from 0 to 16"), (-1, "from 0 to 16")):
        with pytest.raises(sutra.SutraError, match=cause):
            program.call("anywhere", ["n1"], hops, True)


WEIGHED = "Source;Target;Weight\na;b;0,5\na;c;2\nb;d;3\nc;d;\nb;e;8\na;b;0,5\n"


def test_weights(either):
    program = either(WEIGHED)
    asked = [("a", "edge", "b"), ("b", "~edge", "a"), ("c", "edge", "d"), ("a", "edge", "z")]
    assert program.map("weight", *zip(*asked, strict=True)) == [0.5, 0.5, 1, -1]
    reached = program.call("spread", ["a"], ["edge", "edge"])
    assert [(match.label, match.score) for match in reached] == [("e", 4), ("d", 3.5)]


def test_a_weight_in_a_column_of_any_name(over):
    text = "x,y,km,Weight\na,b,7,2\n"
    for more, weight in (', weight: "km"', 7), ("", 2):
        program = over(text, options=f'(subject: "x", object: "y"{more})')
        assert program.call("weight", "a", "edge", "b") == weight


@pytest.mark.parametrize("rows", ["a,b,1\na,b,2\n", "a,b,heavy\n"])
def test_an_unclear_weight_is_an_error_only_when_it_is_used(over, rows, command):
    program = over(f"source,target,weight\n{rows}c,d,1\n")
    assert program.call("walk", ["a"], ["edge"], True) == ["b"]
    assert program.call("weight", "c", "edge", "d") == 1
    with pytest.raises(sutra.SutraError, match='"a", "edge", "b" of G has no clear weight'):
        program.call("spread", ["a"], ["edge"])
    assert "no clear weight" in command("store", "import", "g.db", "g.csv").stderr


def test_a_store_gains_weights_in_one_transaction(place, command, tmp_path):
    source = f"""graph G at "{place}";{FUNCTIONS}
    function void add(string s, number w) {{ G.add(s, "r", "z", weight: w); assert(w < 9); }}
    function void again(string s) {{ G.add(s, "r", "z"); }}"""
    one, other = (sutra.compile(source, substrate="random:16") for _ in range(2))
    one.call("add", "a", 1)
    with pytest.raises(sutra.SutraError):
        one.call("add", "b", 10)
    assert '"format": 1' in command("store", "info", place, "--json").stdout
    assert other.call("weight", "a", "r", "z") == 1
    one.call("add", "b", 0.1)
    one.call("again", "b")
    assert '"format": 2' in command("store", "info", place, "--json").stdout
    assert other.map("weight", ["a", "b"], ["r"] * 2, ["z"] * 2) == [1, 0.1]
    for suffix in ("jsonl", "csv"):
        command("store", "export", place, f"out.{suffix}")
        command("store", "import", f"{suffix}.db", f"out.{suffix}", "--substrate", "random:16")
        copy = f'graph G from "{tmp_path}/{suffix}.db";{FUNCTIONS}'
        assert sutra.compile(copy, substrate="random:16").call("weight", "b", "r", "z") == 0.1


def test_a_released_store_is_whole_after_it_gains_a_weight(tmp_path, command):
    path = shutil.copy(Path(__file__).parent.parent / "runtime/saved/store.db", tmp_path)

    def rows(columns):
        with closing(sqlite3.connect(path)) as db:
            return {*db.execute(f"SELECT {columns} FROM edge"), *db.execute("SELECT * FROM entry")}

    before = rows("*, 1.0")
    (tmp_path / "more.csv").write_text("source,target,weight\nnew,newer,3\n")
    assert command("store", "import", path, "more.csv").returncode == 0
    assert before < rows("*") and [row[-1] for row in rows("*") - before] == [3]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("was harrison frod in it", ["Harrison_Ford"]),
        ("Harrison Fod and Harrison", ["Harrison", "Harrison_Ford"]),
        ("who made Alien 's sequel", ["Alien"]),
        ("AMELIE, or Amélei", ["Amélie"]),
        ("is Jwas good", ["Jaws"]),
        ("laws of apollo 14 in 1998", []),
        ("我住在东京都", ["东京"]),
    ],
)
def test_mentions_by_spelling(over, text, names):
    nodes = [
        "Harrison_Ford",
        "Harrison",
        "Alien",
        "Aliens",
        "Amélie",
        "Jaws",
        "Apollo 13",
        "1999",
        "东京",
    ]
    program = over("subject,relation,object\n" + "".join(f"{node},r,{node}\n" for node in nodes))
    assert program.call("named", text) == names


TURTLE = """@prefix : <http://example.org/> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
:Q1 rdfs:label "Parigi"@it, "Paris"@en-GB ; :in :New%20France ; :size 105, "" .
:Q2 rdfs:label "Paris" ; :in [ :in <http://example.com/a#Texas> ] .
"""
TRIPLES = '<http://e.org/a> <http://e.org/p#r> "one\\ttwo"^^<http://e.org/t> .\n'


def test_rdf(over):
    program = over(TURTLE, "g.ttl")
    assert program.call("all") == ["105", "New France", "Paris (Q1)", "Paris (Q2)", "Texas", "_:3"]
    assert program.call("walk", ["Paris (Q2)"], ["in", "in"], True) == ["Texas"]
    for name in ("g.nt", "g.txt"):
        assert over(TRIPLES, name).call("walk", ["a"], ["r"], True) == ["one\ttwo"]
    with pytest.raises(sutra.SutraError, match=r"g.ttl.*5.*not valid RDF"):
        over(f"{TURTLE}:Q3 nowhere:x :Q1 .\n", "g.ttl")
