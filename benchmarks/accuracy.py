"""How often Sutra is right, wrong or declines, on public data."""

import json
import subprocess
import sys

from common import Bench, header, row, share

import sutra

TRIALS = 10_000
ROLES = [f"r{i}" for i in range(101)]
BUNDLES = """
codebook Words = ["unused"];
role %s;
list<vector> roles = %s;

function match read(list<string> words, int field) {
    vector packed;
    loop (length(words) as i) { packed += bind(roles[i], Words[words[i]]); }
    return snap(unbind(roles[field], packed), Words);
}

function match text(string word) { return snap(embed(word), Words); }
"""


def each(bench, program, rows, **sources):
    """Run a program over a file through the command, as a user would."""
    command = [sys.executable, "-m", "sutra", "run", bench.options.programs / program]
    command += ["--each", rows, "--json", *(f"--source={n}={p}" for n, p in sources.items())]
    output = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    return [json.loads(line) for line in output.splitlines()]


def bundles(bench):
    sample = bench.random.sample(bench.lemmas(), 6_000)
    words, outside = sample[:1_000], sample[1_000:]
    sources = {"Words": bench.write("words.txt", words)}
    kinds = {"declared": ", ".join(ROLES), "embedded": ", ".join(f'"pos_{i}"' for i in range(101))}
    sizes = (2, 7, 14, 30, 100)
    header("substrate", "roles", *(f"{n} fields" for n in sizes), "absent role", "other word")
    for substrate in ("minilm", "e5-small"):
        for kind, roles in kinds.items():
            source = BUNDLES % (", ".join(ROLES), f"[{roles}]")
            program = sutra.compile(source, substrate=substrate, sources=sources)
            cells = []
            for size in sizes:
                lines = [bench.random.choices(words, k=size) for _ in range(TRIALS)]
                fields = [trial % size for trial in range(TRIALS)]
                read = zip(program.map("read", lines, fields), lines, fields, strict=True)
                results = [(m.found, m.label == line[field]) for m, line, field in read]
                wrong = share(found and not right for found, right in results)
                cells.append(f"{share(right for _, right in results)} / {wrong}")
            lines = [bench.random.choices(words, k=7) for _ in range(TRIALS)]
            absent = program.map("read", lines, [7 + trial % 94 for trial in range(TRIALS)])
            other = program.map("text", outside)
            row(substrate, kind, *cells, *(share(m.found for m in ms) for ms in (absent, other)))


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
    Bench(__doc__, {f.__name__: f for f in (bundles, metaqa, directors, router)}).run()
