"""Linking and ranking tables, beside TF-IDF, embeddings and numpy."""

import csv
import sys

import numpy as np
from common import Bench, header, row
from sklearn.feature_extraction.text import TfidfVectorizer
from timing import Command, columns, compare, once

import sutra

LINK = """
table T of Row from "right.csv";
rows R from "left.csv";
function list<match> main() { return T.link(R); }
function vector vector_of(string text) { return normalize(embed(text)); }
"""
RANK = """
table T of Row from "right.csv";
function list<match> meant(vector v, int low, int high) {
    return T.rank(k: 10, name: v, year: between(low, high));
}
function list<match> alike(string text, int low, int high) {
    return T.rank(k: 10, name: like(text), year: between(low, high));
}
function vector vector_of(string text) { return normalize(embed(text)); }
"""
BLANKS = """
table T of Row from "right.csv";
function list<match> main(string name, string about) {
    return T.rank(k: 1, name: like(name), description: like(about));
}
"""
SETS = {"Abt-Buy": ("abt", "buy"), "DBLP-ACM": ("dblp", "acm")}


def load(bench, source, **tables):
    for name, rows in tables.items():
        with (bench.scratch / f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(rows)
    return sutra.load(bench.write("tables.su", [source]))


def read(bench, one, other):
    truth = {tuple(pair.values()) for pair in bench.rows(f"linkage/{one}-{other}-matches.csv")}
    return bench.rows(f"linkage/{one}.csv"), bench.rows(f"linkage/{other}.csv"), truth


def best_f1(scores, left, right, truth):
    """Each row is used once, likest pairs first, and the threshold is the best there is."""
    taken, is_right = set(), []
    for place in np.argsort(-scores, axis=None)[: 200 * len(left)].tolist():
        i, j = divmod(place, len(right))
        if not taken & {(0, i), (1, j)}:
            taken |= {(0, i), (1, j)}
            is_right.append((left[i]["id"], right[j]["id"]) in truth)
    return (2 * np.cumsum(is_right) / (np.arange(len(is_right)) + 1 + len(truth))).max()


def linked(program, left, truth):
    """The confidence of each match, and whether it is right."""
    pairs = zip(left, program.run(), strict=True)
    return np.array([(m.confidence, (r["id"], m.label) in truth) for r, m in pairs if m.found]).T


def accuracy(bench):
    header("F1", "`link`", "TF-IDF", "whole rows embedded", "precision, half the partners gone")
    matches = []
    for name, files in SETS.items():
        left, right, truth = read(bench, *files)
        program = load(bench, LINK, left=left, right=right)
        matches.append(whole := linked(program, left, truth))
        texts = [" ".join(list(cells.values())[1:]) for cells in left + right]
        spelt = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3), sublinear_tf=True)
        spelt, meant, split = spelt.fit_transform(texts), program.map("vector_of", texts), len(left)
        peers = (spelt[:split] @ spelt[split:].T).toarray(), meant[:split] @ meant[split:].T
        f1s = (
            2 * whole[1].sum() / (len(whole[1]) + len(truth)),
            *(best_f1(scores, left, right, truth) for scores in peers),
        )
        gone = {other for _, other in bench.random.sample(sorted(truth), len(truth) // 2)}
        program = load(bench, LINK, right=[cells for cells in right if cells["id"] not in gone])
        matches.append(half := linked(program, left, truth))
        row(name, *(f"{100 * f1:.1f}" for f1 in f1s), f"{half[1].mean():.1%}")
    confidence, is_right = np.hstack(matches)
    print()
    header("confidence", "matches", "their mean confidence", "right")
    for low, high in ((0.5, 0.8), (0.8, 0.96), (0.96, 1)):
        own = (low < confidence) & (confidence <= high)
        shares = f"{confidence[own].mean():.2f}", f"{is_right[own].mean():.1%}"
        row(f"{low} to {high}", own.sum(), *shares)


def blanks(bench):
    left, right, truth = read(bench, *SETS["Abt-Buy"])
    blank = {cells["id"] for cells in right if not cells["description"].strip()}
    asked = [(left[int(one)], other) for one, other in sorted(truth) if other in blank]
    program = load(bench, BLANKS, right=right)
    header("rows with no description", "first by name", "first by name and description")
    names, abouts = ([cells[key] for cells, _ in asked] for key in ("name", "description"))
    runs = (program.map("main", names, about) for about in ([""] * len(asked), abouts))
    counts = (sum(f[0].label == id for f, (_, id) in zip(run, asked, strict=True)) for run in runs)
    row(len(asked), *counts)


def products(bench, count):
    """Made-up rows."""
    rng, words = bench.random, bench.lemmas()[::29]
    names = [" ".join(rng.sample(words, 3)) for _ in range(count)]
    makers = [rng.choice(words) for _ in names]
    return [
        {"id": f"r{i}", "name": name, "maker": maker, "year": rng.randrange(1950, 2020)}
        for i, (name, maker) in enumerate(zip(names, makers, strict=True))
    ]


def growth(bench):
    header("rows on each side", "seconds", "MB", "right")
    for count in (10_000, 100_000):
        right = products(bench, count)
        left = [{**cells, "name": cells["name"][:4] + cells["name"][5:]} for cells in right]
        left = [{key: cells[key] for key in ("name", "maker", "year")} for cells in left]
        found = load(bench, LINK, left=left, right=right).run()  # which fills the cache
        right = sum(m.found and m.label == f"r{i}" for i, m in enumerate(found)) / count
        command = Command(sys.executable, "-m", "sutra", "run", bench.scratch / "tables.su")
        row(f"{count:,}", f"{once(command):.1f}", f"{command.megabytes():,.0f}", f"{right:.2%}")


def ranges(bench):
    rows = products(bench, 50_000)
    program, years = load(bench, RANK, right=rows), np.array([cells["year"] for cells in rows])
    book = program.map("vector_of", [cells["name"] for cells in rows])
    texts = bench.random.sample(bench.lemmas(), 1000)
    queries = program.map("vector_of", texts)

    def by_numpy():
        scores = queries @ book.T
        scores[(years < lows[:, None]) | (years > highs[:, None])] = -np.inf
        best = np.argpartition(scores, -10)[:, -10:]
        return np.take_along_axis(best, np.argsort(-np.take_along_axis(scores, best, 1)), 1)

    columns("rows outside")
    for span in (5, 35, 70):
        lows = np.array([bench.random.randrange(1950, 2021 - span) for _ in texts])
        highs = lows + span - 1
        for name, asked in (("meant", queries), ("alike", texts)):

            def ours(name=name, asked=asked, lows=lows, highs=highs):
                return program.map(name, asked, lows, highs)

            found = years[[[int(match.label[1:]) for match in own] for own in ours()]]
            outside = ((found < lows[:, None]) | (found > highs[:, None])).sum()
            job = f"{'a vector' if name == 'meant' else '`like`'}, {span} of 70 years"
            compare(job, ours, "numpy, by meaning alone", by_numpy, outside, repeats=3)


if __name__ == "__main__":
    Bench(__doc__, {f.__name__: f for f in (accuracy, blanks, ranges, growth)}).run()
