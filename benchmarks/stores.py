"""Stores at size, on SQLite and on a PostgreSQL that is started for the run."""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from common import SUTRA, Bench, header, row, seconds, share

import sutra

sys.path += [str(Path(__file__).parent.parent / name) for name in ("tests", "tests/stores")]

import postgres
from test_stores import survivors, write

SOURCE = """
graph G at "";
function void add(string name) { G.add(name, "all", "HUB"); }
function void drop(string name) { G.remove(name); }
function vector of(string name) { return G[name]; }
function match find(vector v, string relation) { return snap(v, G.having(relation)); }
"""
STRANGERS = """
codebook Words from "";
role a, b, c;
function bool alone(string x) { return snap(embed(x), Words).found; }
function bool bundled(string x, string y, string z) {
    vector packed = bundle(bind(a, embed(x)), bind(b, Words[y]), bind(c, Words[z]));
    return snap(unbind(a, packed), Words).found;
}
"""


def places(bench):
    """Each kind's name, and a function that gives a new place of that kind."""
    with postgres.Server() as server:
        yield "SQLite", lambda: str(bench.scratch / f"{time.time_ns()}.db")
        yield "PostgreSQL", server.new_place


def imported(place, path, *flags):
    start = time.perf_counter()
    subprocess.run([SUTRA, "store", "import", place, path, *flags], check=True)
    return time.perf_counter() - start


def metaqa(bench):
    questions = [q for hops in (1, 2, 3) for q in bench.rows(f"metaqa/dev-{hops}hop.tsv")]
    inputs = [[q[column] for q in questions] for column in ("topic", "path")]
    kb = bench.data / "metaqa/kb.tsv"
    expected = bench.load("metaqa.su", sources={"Movies": kb}).map("main", *inputs)
    header("store", "import, s", f"{len(questions):,} paths, s", "same as from the file")
    for kind, new in places(bench):
        took, start = imported(place := new(), kb), time.perf_counter()
        answers = bench.load("metaqa.su", sources={"Movies": place}).map("main", *inputs)
        same = share(a == b for a, b in zip(answers, expected, strict=True))
        row(kind, f"{took:.0f}", f"{time.perf_counter() - start:.1f}", same)


def _agreement(program, words, relation, generator):
    """Single snaps, which may use the index, against a batch, which never does."""
    parts = program.map("of", generator.choice(words, 5 * 1000).tolist()).reshape(5, 1000, -1)
    parts[1:] *= generator.choice(np.float32([-1, 1]), parts[1:].shape)
    parts[1:] *= generator.random((4, 1000, 1)) < 0.6
    queries, start = parts.sum(axis=0), time.perf_counter()
    single = [program.call("find", query, relation).label for query in queries]
    took, exact = time.perf_counter() - start, program.map("find", queries, [relation] * 1000)
    return f"{share(a == b.label for a, b in zip(single, exact, strict=True))}, {took:.1f} ms"


def search(bench):
    words, generator = bench.random.sample(bench.lemmas(), 40_000), np.random.default_rng(0)
    edges = [f"{w}\tall\tHUB" for w in words] + [f"{w}\tfew\tHUB" for w in words[::100]]
    header("store", "40,000 entries", "a filter that passes 1%", "after 99% are removed")
    for kind, new in places(bench):
        imported(place := new(), bench.write("words.tsv", edges))
        program = sutra.compile(SOURCE, sources={"G": place})
        cells = [_agreement(program, words, "all", generator)]
        cells.append(_agreement(program, words[::100], "few", generator))
        program.map("drop", words[400:])
        row(kind, *cells, _agreement(program, words[:400], "all", generator))


def strangers(bench):
    words = bench.random.sample(bench.lemmas(), 43_000)
    known, outside = words[:40_000], words[40_000:]
    others = [bench.random.choices(known, k=len(outside)) for _ in range(2)]
    header("codebook", "alone", "as one of 3 fields")

    def measure(name, place):
        program = sutra.compile(STRANGERS, sources={"Words": place})
        found = program.map("alone", outside), program.map("bundled", outside, *others)
        row(name, *map(share, found))

    measure("A file", bench.write("words.txt", known))
    for kind, new in places(bench):
        for name, order in ((kind, known), (f"{kind}, imported sorted", sorted(known))):
            imported(place := new(), bench.write("words.txt", order))
            measure(name, place)


def adding(bench):
    header("store", "substrate", "a call at 1,000, ms", "at 100,000, ms", "ratio")
    lemmas = bench.random.sample(bench.lemmas(), 100_000)
    for kind, new in places(bench):
        for substrate in ("minilm", "random:384"):
            small, large = (_add(bench, new(), substrate, lemmas[:n]) for n in (1_000, 100_000))
            row(kind, substrate, f"{small * 1e3:.1f}", f"{large * 1e3:.1f}", f"{large / small:.2f}")


def _add(bench, place, substrate, names):
    """The time to add a fact about a new name, to a store with as many facts as names."""
    edges = [f"{name}\tr{i % 9}\t{bench.random.choice(names)}" for i, name in enumerate(names)]
    imported(place, bench.write("edges.tsv", edges), "--substrate", substrate)
    program = sutra.compile(SOURCE, substrate=substrate, sources={"G": place})
    return seconds(lambda: program.call("add", f"{bench.random.choice(names)} {time.time()}"), 101)


def kills(bench):
    header("store", "kills", "acknowledged calls", "lost")
    for kind, new in places(bench):
        place, acknowledged = new(), set()
        for round in range(100):
            writer = write(place, place, f"k{round}", 10**6)
            acknowledged.add(writer.stdout.readline().strip())
            time.sleep(bench.random.random() / 20)
            writer.kill()
            acknowledged |= set(writer.communicate()[0].split())
        row(kind, 100, f"{len(acknowledged):,}", len(acknowledged - survivors(place, place)))


if __name__ == "__main__":
    Bench(__doc__, {f.__name__: f for f in (metaqa, search, strangers, adding, kills)}).run()
