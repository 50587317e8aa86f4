"""What the benchmarks share: their arguments, their data and their tables."""

import argparse
import csv
import random
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import sutra

EXAMPLES = Path(__file__).parent.parent / "examples"
SUTRA = str(Path(sys.executable).with_name("sutra"))
SEARCH = """
codebook Words = ["unused"];
function vector entry(string word) { return Words[word]; }
function match find(vector v) { return snap(v, Words); }
"""


class Bench:
    """Runs the sections named on the command line, or all of them."""

    def __init__(self, description, sections):
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument("data", type=Path, help="the folder described in docs/measurements.md")
        parser.add_argument("--only", nargs="+", choices=sections, default=list(sections))
        parser.add_argument("--programs", type=Path, default=EXAMPLES)
        parser.add_argument("--seed", type=int, default=0)
        self.options = parser.parse_args()
        self.data = self.options.data
        self.sections = sections

    def run(self):
        with tempfile.TemporaryDirectory() as scratch:
            self.scratch = Path(scratch)
            for name in self.options.only:
                self.random = random.Random(self.options.seed)
                print(f"\n## {name}\n")
                self.sections[name](self)

    def load(self, name, **options):
        return sutra.load(self.options.programs / name, **options)

    def write(self, name, lines):
        path = self.scratch / name
        path.write_text("".join(f"{line}\n" for line in lines), "utf-8")
        return path

    def words(self, count):
        """Random WordNet lemmas, and the `sources` option that makes them `Words`."""
        words = self.random.sample(self.lemmas(), count)
        return words, {"Words": self.write(f"words-{count}.txt", words)}

    def line(self, length):
        """`line.su`, with another length."""
        source = (self.options.programs / "line.su").read_text("utf-8")
        return self.write(f"line-{length}.su", [source.replace("[128]", f"[{length}]")])

    def lemmas(self):
        return (self.data / "wordnet/lemmas.txt").read_text("utf-8").splitlines()

    def rows(self, name):
        tabs = {"delimiter": "\t", "quoting": csv.QUOTE_NONE} if name.endswith(".tsv") else {}
        with (self.data / name).open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file, **tabs))

    def edges(self):
        """MetaQA in plain Python sets: edges[relation][node]."""
        edges = defaultdict(lambda: defaultdict(set))
        for row in self.rows("metaqa/kb.tsv"):
            edges[row["relation"]][row["subject"]].add(row["object"])
            edges["~" + row["relation"]][row["object"]].add(row["subject"])
        return edges


def seconds(work, repeats):
    """The median, after a first run that fills caches."""
    # Idle threads of the library that ran last spin for a while, and would slow this one.
    time.sleep(0.3)
    work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def header(*cells):
    row(*cells)
    row(*["---"] * len(cells))


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def share(flags):
    flags = list(flags)
    return f"{sum(flags) / len(flags):.2%}"
