"""Draw docs/capacity.png: fields in one vector against the share that read back right."""

import json
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from common import Bench, header, row

import sutra

SUBSTRATES = ("minilm", "e5-small", "mxbai-large")
SIZES = (2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 24, 28, 32, 48, 64, 96, 128, 174, 256, 340, 480)
FIELDS_A_POINT = 4_000
PLAIN = """
codebook Words = ["unused"];
list<string> Keys = %s;
function vector key(int i) { return %s; }
function list<string> main(list<string> words) {
    vector packed;
    loop (length(words) as i) { packed += bind(key(i), Words[words[i]]); }
    list<string> read;
    loop (length(words) as i) { read += [nearest(unbind(key(i), packed), Words, 1)[0]]; }
    return read;
}
"""
JOINT = """
codebook Words = ["unused"];
record Line { Words[%d] words; }
function Line main(list<string> words) { return Line(words: words); }
"""
METHODS = ("the paper's method", "centred sign-flip", "joint decoding")


def read_back(method, lines, keys, **options):
    if method == "joint decoding":
        program = sutra.compile(JOINT % len(lines[0]), **options)
        return [line["words"] for line in program.map("main", lines)]
    raw = method == "the paper's method"
    key = "sign(embed(Keys[i]))" if raw else 'permutation_key($"r{i}")'
    return sutra.compile(PLAIN % (json.dumps(keys), key), raw=raw, **options).map("main", lines)


def curve(bench, method, words, **options):
    points = {}
    for size in SIZES:
        lines = [
            bench.random.choices(words, k=size) for _ in range(max(20, FIELDS_A_POINT // size))
        ]
        try:
            read = read_back(method, lines, bench.random.sample(words, size), **options)
        except sutra.SutraError as error:
            if error.diagnostics[0].code != "too-many-fields":
                raise
            break
        pairs = (
            pair for both in zip(read, lines, strict=True) for pair in zip(*both, strict=False)
        )
        points[size] = sum(a == b for a, b in pairs) / (size * len(lines))
    return points


def plot(bench):
    words, sources = bench.words(1_000)
    figure, axes = plt.subplots(1, 3, figsize=(11, 3.4), sharey=True, layout="constrained")
    header("substrate", *METHODS)
    for substrate, axis in zip(SUBSTRATES, axes, strict=True):
        most = []
        for method in METHODS:
            points = curve(bench, method, words, substrate=substrate, sources=sources)
            axis.plot(list(points), 100 * np.array(list(points.values())), ".-", label=method)
            most.append(max((size for size, right in points.items() if right >= 0.99), default=1))
        row(substrate, *most)
        axis.set(title=substrate, xlabel="fields in one vector", xscale="log")
        axis.set_xticks([2, 8, 32, 128, 512], labels=[2, 8, 32, 128, 512])
        axis.minorticks_off()
    axes[0].set_ylabel("fields read back right (%)")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    figure.savefig(Path(__file__).parent.parent / "docs/capacity.png", dpi=90)


if __name__ == "__main__":
    Bench(__doc__, {"plot": plot}).run()
