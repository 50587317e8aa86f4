"""How often Sutra is right, wrong or declines, on public data."""

import json
import subprocess
import sys
from functools import partial
from unittest import mock

import numpy as np
from common import SUTRA, Bench, header, row, share

import sutra
from sutra_runtime.search import compiled

TRIALS = 10_000
FORMS = {"declared": "r{}", "computed": '"pos_{}"'}
BUNDLES = """
codebook Words = ["unused"];
role %s;
list<vector> roles = %s;

function match read(list<string> words, int field) {
    vector packed;
    loop (length(words) as i) { packed += bind(roles[i], Words[words[i]]); }
    return snap(unbind(roles[field], packed), Words);
}

function match among(list<string> words, int field) {
    vector packed = bind(roles[0], embed(words[0]));
    loop (length(words) - 1 as i) { packed += bind(roles[i + 1], Words[words[i + 1]]); }
    return snap(unbind(roles[field], packed), Words);
}

function match text(string word) { return snap(embed(word), Words); }
"""
HARD = """
graph G from "";
function vector entry(string word) { return G[word]; }
function string find(vector v, bool filters) {
    if (filters) { return snap(v, G.having("r")) ?? ""; }
    return snap(v, G) ?? "";
}
"""


def each(bench, program, rows, **sources):
    """Run a program over a file through the command, as a user would."""
    command = [sys.executable, "-m", "sutra", "run", bench.options.programs / program]
    command += ["--each", rows, "--json", *(f"--source={n}={p}" for n, p in sources.items())]
    output = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    return [json.loads(line) for line in output.splitlines()]


def reader(count, form, **options):
    declared, used = (", ".join(map(f.format, range(count))) for f in (FORMS["declared"], form))
    return sutra.compile(BUNDLES % (declared, f"[{used}]"), **options)


def bundles(bench):
    sample = bench.random.sample(bench.lemmas(), 6_000)
    words, outside = sample[:1_000], sample[1_000:]
    sources = {"Words": bench.write("words.txt", words)}
    sizes = (2, 7, 14, 32, 48, 100)
    header("substrate", "roles", *(f"{n} fields" for n in sizes), "absent role", "other word")
    for substrate in ("minilm", "e5-small"):
        for kind, form in FORMS.items():
            cells = []
            for size in sizes:
                program = reader(size, form, substrate=substrate, sources=sources)
                lines = [bench.random.choices(words, k=size) for _ in range(TRIALS)]
                fields = [trial % size for trial in range(TRIALS)]
                read = zip(program.map("read", lines, fields), lines, fields, strict=True)
                results = [(m.found, m.label == line[field]) for m, line, field in read]
                wrong = share(found and not right for found, right in results)
                cells.append(f"{share(right for _, right in results)} / {wrong}")
            program = reader(101, form, substrate=substrate, sources=sources)
            lines = [bench.random.choices(words, k=7) for _ in range(TRIALS)]
            absent = program.map("read", lines, [7 + trial % 94 for trial in range(TRIALS)])
            other = program.map("text", outside)
            row(substrate, kind, *cells, *(share(m.found for m in ms) for ms in (absent, other)))


def strangers(bench):
    """A text that is no entry, as one field of a bundle."""
    header("entries", "roles", *(f"{n} fields" for n in (2, 3, 5, 7)))
    for size in (1_000, 40_000):
        sample = bench.random.sample(bench.lemmas(), size + 4_000)
        words, outside = sample[:size], sample[size:]
        sources = {"Words": bench.write("words.txt", words)}
        for kind, form in FORMS.items():
            cells = []
            for count in (2, 3, 5, 7):
                program = reader(count, form, sources=sources)
                lines = [[text, *bench.random.choices(words, k=count - 1)] for text in outside]
                taken, beside = (program.map("among", lines, [i] * len(lines)) for i in (0, 1))
                right = share(m.label == line[1] for m, line in zip(beside, lines, strict=True))
                cells.append(f"{share(m.found for m in taken)} / {right}")
            row(f"{size:,}", kind, *cells)


def agreement(bench):
    """Two entries of near weight under noise, twins and filters, asked in every way."""
    words = bench.random.sample(bench.lemmas(), 24_000)
    words[-2_000:] = [word.upper() for word in words[:2_000]]
    words = list(dict.fromkeys(words))
    edges = [f"{word}\t{'rs'[i % 2]}\t{words[0]}" for i, word in enumerate(words)]
    file, store = bench.write("graph.tsv", edges), bench.scratch / "graph.db"
    subprocess.run([SUTRA, "store", "import", store, file], check=True)

    def opened(place=file):
        return sutra.compile(HARD, sources={"G": place})

    book, chance = opened().map("entry", words), np.random.default_rng(bench.options.seed)
    shape = (count := 100_000), 1
    noise = chance.standard_normal((count, book.shape[1]), np.float32) / book.shape[1] ** 0.5
    first, second = book[chance.integers(len(book), size=(2, count))]
    queries = first + chance.uniform(0.6, 1, shape) * second + chance.uniform(0, 2.4, shape) * noise
    queries[::10] = first[::10] + 10 ** chance.uniform(-3, 0, shape)[::10] * noise[::10]
    filters = (chance.random(count) < 0.3).tolist()
    with mock.patch.multiple(compiled, kernels=None, WORTH_LOADING=np.inf):
        exact = opened().map("find", queries, filters)
    header("beside exact search", "queries", "another label", "found by only one")

    def print_row(way, got):
        row(way, f"{len(got):,}", *_differences(got, exact))

    for name, place in (("file", file), ("store", store)):
        print_row(f"a batch, from a {name}", opened(place).map("find", queries, filters))
        print_row(
            f"single calls, from a {name}",
            list(map(partial(opened(place).call, "find"), queries, filters, strict=True)),
        )
    row("found by exact search", f"{sum(map(bool, exact)):,}", "", "")


def _differences(got, exact):
    pairs = [(a, b) for a, b in zip(got, exact, strict=True) if a != b]
    return sum(map(all, pairs)), sum(not all(pair) for pair in pairs)


def metaqa(bench):
    header("questions", "exact")
    for name in (f"metaqa/dev-{hops}hop.tsv" for hops in (1, 2, 3)):
        answers = each(bench, "metaqa.su", bench.data / name, Movies=bench.data / "metaqa/kb.tsv")
        pairs = zip(answers, bench.rows(name), strict=True)
        row(name, share(got == sorted(set(asked["answers"].split("|"))) for got, asked in pairs))


def directors(bench):
    edges = bench.edges()
    films = bench.random.sample(sorted(edges["directed_by"]), 1_000)
    rows = bench.write("films.jsonl", (json.dumps({"title": film}) for film in films))
    truth = [
        sorted({f for d in edges["directed_by"][film] for f in edges["~directed_by"][d]} - {film})
        for film in films
    ]
    gone = set(films)
    triples = [row.values() for row in bench.rows("metaqa/kb.tsv") if row["subject"] not in gone]
    without = bench.write("without.tsv", map("\t".join, triples))

    got = each(bench, "directors.su", rows, Movies=bench.data / "metaqa/kb.tsv")
    pairs = list(zip(got, truth, strict=True))
    taken = each(bench, "directors.su", rows, Movies=without)
    header("same set", "wrong set", "removed film taken for another")
    row(
        share(answer == right for answer, right in pairs),
        share(isinstance(answer, list) and answer != right for answer, right in pairs),
        share(isinstance(answer, list) for answer in taken),
    )


def router(bench):
    folder = bench.data / "clinc150"
    got = each(bench, "router.su", folder / "val.csv", Intents=folder / "train.csv")
    pairs = [(a, r["intent"]) for a, r in zip(got, bench.rows("clinc150/val.csv"), strict=True)]
    header("in scope, right", "out of scope, turned away")
    row(*(share(a == b for a, b in pairs if (b == "oos") == out) for out in (False, True)))


if __name__ == "__main__":
    Bench(
        __doc__, {f.__name__: f for f in (bundles, strangers, agreement, metaqa, directors, router)}
    ).run()
