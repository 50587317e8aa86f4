"""Sections of `speed.py`: how Sutra fares as entries, rows and lines grow in number."""

import os
import sys
from functools import partial
from unittest import mock

import faiss
import numpy as np
from common import EXAMPLES, SEARCH, SUTRA, header, row, seconds, share
from timing import Command, ms, once

import sutra

INDEXING = """
import sys, sutra
program = sutra.load(sys.argv[1], substrate="random:384", sources={"Words": sys.argv[2]})
assert all(program.call("find", f"w{i}").found for i in range(30))
"""


def unbound(entries, fields, generator):
    """Queries as they come out of bundles: (fields, q, d) -> (q, d)."""
    entries[1:] *= generator.choice(np.float32([-1, 1]), entries[1:].shape)
    return entries.sum(axis=0)


def single(bench):
    """Every query is new, so that nothing about it is remembered."""
    header("query", "ms", "same as a batch", "exact numpy, ms", "faiss: ef, recall, ms")
    words, generator = bench.lemmas(), np.random.default_rng(bench.options.seed)
    program = sutra.compile(SEARCH, sources={"Words": bench.write("words.txt", words)})
    book = program.map("entry", words)
    peer = faiss.IndexHNSWFlat(book.shape[1], 16, faiss.METRIC_INNER_PRODUCT)
    peer.hnsw.efConstruction = 100
    peer.add(book)
    for fields in (3, 5, 7):
        entries = book[generator.integers(len(book), size=(fields, 2100))]
        _single(f"from {fields} fields", program, book, unbound(entries, fields, generator), peer)


def _single(job, program, book, queries, peer):
    def each(ask, some):
        answers = []
        return once(lambda: answers.extend(map(ask, some))) / len(some), answers

    each(partial(program.call, "find"), queries[:100])
    took, matches = each(partial(program.call, "find"), queries := queries[100:])
    same = share(a[:3] == b[:3] for a, b in zip(matches, program.map("find", queries), strict=True))
    best, theirs = np.concatenate([(q @ book.T).max(axis=1) for q in np.split(queries, 8)]), {}
    for breadth in (16 << step for step in range(9)):
        peer.hnsw.efSearch = breadth
        time, scores = each(lambda query: peer.search(query[None], 1)[0][0, 0], queries)
        recall = np.mean(np.array(scores) > best - 1e-4)
        for level in (0.995, 1):
            if recall >= level:
                theirs.setdefault(level, f"{breadth}, {recall:.2%}, {ms(time)}")
        if recall == 1:
            break
    exact, _ = each(lambda query: (book @ query).argmax(), queries[:100])
    row(job, ms(took), same, ms(exact), "; ".join(dict.fromkeys(theirs.values())))


def million(bench):
    header(
        "`random:384` entries", "a first run, s", "GB", "a later first answer, ms",
        "reading the vectors, ms", "snap of an entry, ms", "from 2 fields, ms", "from 3 fields, ms",
    )  # fmt: skip
    for count in (100_000, 1_000_000):
        cache = bench.scratch / f"cache-{count}"
        with mock.patch.dict(os.environ, SUTRA_CACHE_DIR=str(cache)):
            _million(bench, count, cache)


def _million(bench, count, cache):
    words = bench.write("many.txt", [f"w{i}" for i in range(count)])
    source, peaks = bench.write("search.su", [SEARCH]), []
    took = once(
        lambda: peaks.append(Command(sys.executable, "-c", INDEXING, source, words).megabytes())
    )
    later = Command(
        SUTRA,
        "run",
        source,
        "--call=find",
        "w7",
        "--substrate=random:384",
        f"--source=Words={words}",
    )
    first, reading = (
        seconds(later, 3),
        seconds(lambda: [len(f.read_bytes()) for f in cache.glob("*/*.npy")], 3),
    )
    program = sutra.load(source, substrate="random:384", sources={"Words": words})
    generator, times = np.random.default_rng(0), []
    for fields in (1, 2, 3):
        chosen = [f"w{i}" for i in generator.integers(count, size=fields * 200)]
        queries = unbound(program.map("entry", chosen).reshape(fields, 200, -1), fields, generator)
        assert [program.call("find", query).label for query in queries] == chosen[:200]
        times.append(
            seconds(lambda queries=queries: [program.call("find", q) for q in queries], 3) / 200
        )
    row(
        f"{count:,}",
        f"{took:.0f}",
        f"{peaks[0] / 1e3:.1f}",
        ms(first),
        ms(reading),
        *map(ms, times),
    )


def growth(bench):
    header("job", "ms", "MB", "ten times the size: time", "memory")
    asked = (bench.data / "metaqa/dev-3hop.tsv").read_text("utf-8").splitlines()
    flags = f"--source=Movies={bench.data / 'metaqa/kb.tsv'}", "--json", "--each"

    def each(times):
        rows = bench.write("rows.tsv", asked[:1] + asked[1:] * times)
        return Command(SUTRA, "run", EXAMPLES / "metaqa.su", *flags, rows)

    def check(times):
        function = (
            "function vector f{}(string s) {{\nvector v = bind(r, embed(s));\nreturn v * 2;\n}}"
        )
        lines = ["role r;", *map(function.format, range(250 * times))]
        return Command(SUTRA, "check", bench.write("long.su", lines))

    for job, make in (
        (f"`--each`, {len(asked) - 1:,} rows", each),
        ("`sutra check`, 1,000 lines", check),
    ):
        (time, memory), (longer, more) = (
            (seconds(c, 3), c.megabytes()) for c in map(make, (1, 10))
        )
        row(job, ms(time), f"{memory:.0f}", f"{longer / time:.1f}", f"{more / memory:.2f}")
