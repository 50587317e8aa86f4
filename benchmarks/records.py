"""Whether records read back exactly, and never wrongly, on public data."""

import itertools
import json
import subprocess
import sys
from collections import Counter

import numpy as np
from common import Bench, header, row, share

import sutra

READER = """
import json, sys, numpy, sutra
program = sutra.load(sys.argv[1], substrate=sys.argv[2], sources={"Words": sys.argv[3]})
print(json.dumps(program.map("read", numpy.load(sys.argv[4]))))
"""
READ = """
function list<string> read(vector packed) {
    list<string> words;
    foreach (var word in Line.decode(packed).words) {
        if (word.found) { words += [word]; } else { words += [""]; }
    }
    return words;
}
function tuple judge(vector packed) {
    Line line = Line.decode(packed);
    return [line.exact, line];
}
"""


def line(bench, length, **options):
    path = bench.line(length)
    path.write_text(path.read_text("utf-8") + READ, "utf-8")
    return path, sutra.load(path, **options)


def stored(bench):
    """Packed here, saved as float16, and read by another process."""
    header("substrate", "fields", "words", "saved", "lines wholly right", "wrong words")
    for substrate, length, size, grown in (
        ("minilm", 128, 1_000, 1_000),
        ("e5-small", 128, 1_000, 1_000),
        ("mxbai-large", 340, 1_000, 1_000),
        ("minilm", 80, 10_000, 10_000),
        ("minilm", 174, 1_000, 1_000),
        ("minilm", 128, 1_000, 1_500),
    ):
        words, later = bench.words(grown)
        first = {"Words": bench.write("first.txt", words[:size])}
        path, program = line(bench, length, substrate=substrate, sources=first)
        lines = [bench.random.choices(words[:size], k=length) for _ in range(200)]
        packed = program.map("pack", lines)
        for form, scale in (
            ("as it is", 1),
            ("normalised", np.linalg.norm(packed, axis=1)[:, None]),
        ):
            np.save(saved := bench.scratch / "saved.npy", (packed / scale).astype(np.float16))
            command = [sys.executable, "-c", READER, path, substrate, later["Words"], saved]
            pairs = list(zip(json.loads(subprocess.check_output(command)), lines, strict=True))
            wrong = sum(a not in (b, "") for pair in pairs for a, b in zip(*pair, strict=False))
            sizes = f"{size:,}" + (f", read with {grown:,}" if grown > size else "")
            row(substrate, length, sizes, form, share(a == b for a, b in pairs), wrong)


def _spoilt(packed, stranger, generator):
    """Vectors that are not exactly the records `packed`, and whether they still hold them."""
    count, width = packed.shape
    size = np.linalg.norm(packed, axis=1, keepdims=True) / width**0.5
    noise = generator.standard_normal(packed.shape) * size
    step = np.abs(packed).max(axis=1, keepdims=True) / 127
    crowd = sum(np.roll(packed, shift, axis=0) * 0.7 for shift in (1, 2, 3))
    yield "with noise", packed + noise * np.geomspace(0.003, 3, count)[:, None], True
    yield "as int8", np.rint(packed / step), True
    yield (
        "truncated",
        packed * (np.arange(width) < np.linspace(width / 4, width - 1, count)[:, None]),
        True,
    )
    yield "overloaded", packed + crowd, True
    yield "two records", packed + np.roll(packed, 1, axis=0), True
    yield "another type", stranger, False
    yield "random", noise, False


def spoilt(bench):
    words, sources = bench.words(1_000)
    generator = np.random.default_rng(bench.options.seed)
    totals = {}
    for length, count in ((6, 700), (32, 600), (128, 400)):
        path, program = line(bench, length, sources=sources)
        other = sutra.compile(path.read_text("utf-8").replace("Line", "Other"), sources=sources)
        lines = [bench.random.choices(words, k=length) for _ in range(count)]
        packed = program.map("pack", lines)
        for kind, vectors, holds in _spoilt(packed, other.map("pack", lines), generator):
            tally = totals.setdefault(kind, Counter())
            for i, (exact, read) in enumerate(program.map("judge", vectors)):
                got = read["words"] + [None] * (length - len(read["words"]))
                truth = lines[i] if holds else [None] * length
                tally.update(trials=1, fields=length, false_exact=exact and got != lines[i])
                for word, right in zip(got, truth, strict=True):
                    if isinstance(word, str):
                        tally["right" if word == right else "wrong"] += 1
                    tally["false_absent"] += word is None and right is not None
    totals["all"] = sum(totals.values(), Counter())
    header("vector", "trials", "wrongly exact", "fields right", "found and wrong", "wrongly absent")
    for kind, tally in totals.items():
        shares = (
            f"{tally[key] / tally['fields']:.2%}" for key in ("right", "wrong", "false_absent")
        )
        row(kind, f"{tally['trials']:,}", tally["false_exact"], *shares)


def countries(bench):
    rows = bench.rows("countries/countries.csv")
    pairs = list(itertools.combinations(rows[0], 2))
    source = 'table Countries of Country from "unused";'
    source += "function tuple read(string name) {"
    source += "Country row = Country.decode(Countries[name]); return [row.exact, row]; }"
    for a, b in pairs:
        source += f"function match {a}_{b}(string a, string b) {{"
        source += f"return Countries.find({a}: a, {b}: b); }}"
    program = sutra.compile(source, sources={"Countries": bench.data / "countries/countries.csv"})

    read = zip(program.map("read", [cells["name"] for cells in rows]), rows, strict=True)
    exact = [got == [True, {k: v or None for k, v in cells.items()}] for got, cells in read]
    agree = []
    for a, b in pairs:
        counts = Counter((cells[a], cells[b]) for cells in rows)
        found = program.map(f"{a}_{b}", *([cells[key] for cells in rows] for key in (a, b)))
        for match, cells in zip(found, rows, strict=True):
            agree.append(
                match.label == (cells["name"] if counts[cells[a], cells[b]] == 1 else None)
            )
    header("rows", "decoded exactly", "searches by two fields", "the only row, or not found")
    row(len(rows), share(exact), f"{len(agree):,}", share(agree))


if __name__ == "__main__":
    Bench(__doc__, {f.__name__: f for f in (stored, spoilt, countries)}).run()
