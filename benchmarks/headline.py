"""Draw docs/headline.png, the README's chart, from sections of the other benchmarks."""

from pathlib import Path

import accuracy
import matplotlib.pyplot as plt
import numpy as np
import operations
import speed
from common import Bench, header, row
from timing import RATIOS

import sutra

SIZES = (2, 4, 8, 12, 16, 24, 32, 40, 48, 64)
READS = 2_000
BARS = {
    "`unpack`, 10,000 vectors, 1,000 words": "read bundles, 1,000 words (torchhd)",
    "`unpack`, 1,000 vectors, 40,000 words": "read bundles, 40,000 words (torchhd)",
    "`unpack`, one call, 1,000 words": "read one bundle, 1,000 words (torchhd)",
    "`nearest`, 2,000 rows, 20,000 words": "ten nearest of 20,000 (numpy)",
    "14,274 three-hop paths": "three-hop queries (Python sets)",
}
NEAREST = """
codebook Words = ["unused"];
function string read(list<string> words, int field) {
    vector packed;
    loop (length(words) as i) { packed += bind(permutation_key($"r{i}"), Words[words[i]]); }
    return nearest(unbind(permutation_key($"r{field}"), packed), Words, 1)[0];
}
"""


def reads(bench):
    """For each size of bundle: the percentages right and wrong, by `snap` and by `nearest`."""
    words, sources = bench.words(1_000)
    nearest, shares = sutra.compile(NEAREST, sources=sources), []
    header("fields", "snap: right", "wrong", "nearest word: right", "wrong")
    for size in SIZES:
        lines = [bench.random.choices(words, k=size) for _ in range(READS)]
        fields = [read % size for read in range(READS)]
        truth = np.array([line[field] for line, field in zip(lines, fields, strict=True)], object)
        snap = accuracy.reader(size, accuracy.FORMS["declared"], sources=sources)
        ours = np.array([m.label if m.found else "" for m in snap.map("read", lines, fields)])
        both = ours, np.array(nearest.map("read", lines, fields))
        flags = [f for got in both for f in (got == truth, (got != truth) & (got != ""))]
        shares.append(100 * np.mean(flags, axis=1))
        row(size, *(f"{share:.2f}%" for share in shares[-1]))
    return np.array(shares).T


def chart(bench):
    for section in (speed.fields, speed.graph, operations.rankings):
        section(bench)
        print()
    figure, (left, right) = plt.subplots(1, 2, figsize=(11, 3.5), layout="constrained")
    styles = ("Sutra", "C0"), ("the nearest word", "C1")
    for (name, colour), (good, bad) in zip(styles, reads(bench).reshape(2, 2, -1), strict=True):
        left.plot(SIZES, good, f"{colour}.-", label=f"{name}: right")
        left.plot(SIZES, bad, f"{colour}.:", label=f"{name}: wrong")
    left.set(title="Reading a word back, of 1,000", xlabel="fields in one vector", ylabel="%")
    figure.legend(loc="outside lower left", ncols=4, fontsize="small", frameon=False)
    bars = right.barh(list(BARS.values()), [RATIOS[job] for job in BARS])
    right.bar_label(bars, fmt=" %.1f")
    right.axvline(1, color="black", linewidth=0.8)
    right.invert_yaxis()
    right.margins(x=0.12)
    right.set(title="Speed", xlabel="times as fast as the baseline")
    figure.savefig(Path(__file__).parent.parent / "docs/headline.png", dpi=90)


if __name__ == "__main__":
    Bench(__doc__, {"chart": chart}).run()
