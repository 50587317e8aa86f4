"""Sets, products and spikes, beside scipy, numpy and torchhd."""

from functools import partial

import numpy as np
from common import Bench, header, row, share
from timing import columns, compare, once

import sutra

SOURCE = """
codebook Words = ["x"]; codebook A = ["x"]; codebook B = ["x"]; codebook C = ["x"];
function vector entry(string word) { return Words[word]; }
function vector text(string word) { return embed(word); }
function list<string> scatter(vector v) { return members(v, Words) ?? []; }
function vector knot(string a, string b, string c) { return bind(A[a], bind(B[b], C[c])); }
function list<string> untie(vector v) { return factor(v, [A, B, C]) ?? []; }
function vector key(string word) { return bind(Words[word], sign(zero_vector())); }
function string clean(vector v) { return snap(v, Words) ?? ""; }
"""


def outcomes(found, wanted):
    pairs = list(zip(found, wanted, strict=True))
    return share(f == w for f, w in pairs), share(bool(f) and f != w for f, w in pairs)


def sets(bench):
    from scipy.optimize import nnls

    words, sources = bench.words(1000)
    program, rng = sutra.compile(SOURCE, sources=sources), np.random.default_rng(0)
    book = program.map("entry", words)
    strangers = program.map("text", sorted(set(bench.lemmas()[::500]) - set(words))[:100])
    columns("right", "wrong")
    for job, sizes, more in (
        ("1 to 100 members", range(1, 101), 0),
        ("1 to 10", [*range(1, 11)] * 10, 0),
        ("100", [100] * 100, 0),
        ("150", [150] * 20, 0),
        ("300, which is too many", [300] * 20, 0),
        ("1 to 100, and a stranger", range(1, 101), strangers),
    ):
        chosen = [np.sort(rng.choice(1000, size, replace=False)) for size in sizes]
        sums = (np.array([book[own].sum(axis=0) for own in chosen]) + more).astype(np.float16)
        ours = partial(program.map, "scatter", sums.astype(np.float32))
        matrix = np.ascontiguousarray(book.T, np.float64)

        def theirs(sums=sums, matrix=matrix):
            return [nnls(matrix, each, maxiter=10**5)[0] > 0.5 for each in sums]

        scores = outcomes(ours(), [[words[i] for i in own] for own in chosen])
        compare(job, ours, "`nnls`", theirs, *scores, calls=len(sums), repeats=1)


def resonated(products, tables):
    """torchhd's resonator network, which is given the signs of the innermost entries."""
    import torch
    import torchhd

    domains = torchhd.MAPTensor(torch.tensor(np.sign(tables)))
    found = []
    for product in torchhd.MAPTensor(torch.tensor(np.sign(products))):
        estimates = domains.sum(dim=1).sign()
        for _ in range(200):
            estimates, before = torchhd.resonator(product, estimates, domains), estimates
            if torch.equal(estimates, before):
                break
        found.append((domains @ estimates[:, :, None]).abs().argmax(dim=1)[:, 0].tolist())
    return found


def products(bench):
    columns("right", "wrong", "torchhd's resonator: right", "ms")
    for size, noise in ((256, 0), (30, 0), (30, 1)):
        words, sources = bench.words(3 * size)
        lists = [words[i::3] for i in range(3)]
        sources |= {n: bench.write(f"{n}.txt", own) for n, own in zip("ABC", lists, strict=True)}
        program, rng = sutra.compile(SOURCE, sources=sources), np.random.default_rng(0)
        chosen = rng.integers(size, size=(300, 3)).tolist()
        wanted = [[own[i] for own, i in zip(lists, each, strict=True)] for each in chosen]
        vectors = program.map("knot", *zip(*wanted, strict=True))
        vectors += noise * rng.normal(0, 384**-0.5, vectors.shape).astype(np.float32)
        tables = np.array(
            [*map(partial(program.map, "key"), lists[:2]), program.map("entry", lists[2])]
        )
        pairs = (tables[0][:, None] * tables[1]).reshape(-1, 384)

        def every(vectors=vectors[:10], pairs=pairs, last=tables[2]):
            return [(pairs @ (last * vector).T).argmax() for vector in vectors]

        found = []
        time = once(lambda v=vectors[:50], t=tables, into=found: into.extend(resonated(v, t)))
        compare(
            f"3 codebooks of {size}" + ", under noise" * noise,
            partial(program.map, "untie", vectors[:10]),
            "every combination",
            every,
            *outcomes(program.map("untie", vectors), wanted),
            outcomes(found, chosen[:50])[0],
            f"{time * 20:.0f}",
            calls=10,
            repeats=3,
        )


def spikes(bench):
    """It needs the `spiking` extra."""
    words, sources = bench.words(50)
    program = sutra.compile(SOURCE, sources=sources, backend="spiking")
    book, rng = program.map("entry", words), np.random.default_rng(0)
    program.call("clean", book[0])
    header("fields", "right", "wrong", "ms a vector")
    for fields in (1, 2, 3, 5, 7, 0):
        chosen = rng.integers(50, size=(192, fields or 3))
        signs = rng.choice(np.float32([-1, 1]), (*chosen.shape, 384))
        signs[:, 0] = 1 if fields else signs[:, 0]
        queries, found = (book[chosen] * signs).sum(axis=1), []
        time = once(lambda q=queries, into=found: into.extend(program.map("clean", q)))
        scores = outcomes(found, [words[i] if fields else "" for i in chosen[:, 0]])
        row(fields or "an absent role", *scores, f"{time / 0.192:.0f}")


if __name__ == "__main__":
    Bench(__doc__, {section.__name__: section for section in (sets, products, spikes)}).run()
