"""Sections of `speed.py`: how Sutra fares as entries, rows and lines grow in number."""

import os
import sys
from unittest import mock

import faiss
import hnswlib
import numpy as np
from common import EXAMPLES, SEARCH, SUTRA, header, row, seconds, share
from timing import Command, columns, compare, ms, once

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


def _peers(book):
    """Each gives the best entry for a query, at some breadth."""
    graph = hnswlib.Index("ip", book.shape[1])
    graph.init_index(len(book), M=16, ef_construction=200)
    graph.add_items(book)
    other = faiss.IndexHNSWFlat(book.shape[1], 16, faiss.METRIC_INNER_PRODUCT)
    other.hnsw.efConstruction = 100
    other.add(book)

    def by_hnswlib(query, breadth):
        graph.set_ef(breadth)
        return graph.knn_query(query, 1)[0][0, 0]

    def by_faiss(query, breadth):
        other.hnsw.efSearch = breadth
        return other.search(query[None], 1)[1][0, 0]

    return {"hnswlib": by_hnswlib, "faiss": by_faiss}


def index(bench):
    columns("same as exact")
    generator, films = (
        np.random.default_rng(bench.options.seed),
        sorted(bench.edges()["directed_by"]),
    )
    for name, words in (("lemmas", bench.lemmas()), ("films", films)):
        program = sutra.compile(SEARCH, sources={"Words": bench.write("words.txt", words)})
        book = program.map("entry", words)
        peers = _peers(book) if name == "lemmas" else {}
        for fields in (3, 7):
            queries = unbound(
                book[generator.integers(len(book), size=(fields, 2000))], fields, generator
            )
            _index(
                f"one `snap`, {len(words):,} {name}, {fields} fields", program, book, queries, peers
            )


def _index(job, program, book, queries, peers):
    single = [program.call("find", query).label for query in queries]
    same = share(a == b.label for a, b in zip(single, program.map("find", queries), strict=True))
    some, options = queries[:400], {"calls": 400, "repeats": 3}

    def ours():
        return [program.call("find", query) for query in some]

    compare(job, ours, "exact numpy", lambda: [(book @ q).argmax() for q in some], same, **options)
    best = (some @ book.T).max(axis=1)
    for name, search in peers.items():
        for breadth in (16 << step for step in range(9)):

            def theirs(search=search, breadth=breadth):
                return [search(query, breadth) for query in some]

            if (recall := np.mean(np.vecdot(book[theirs()], some) > best - 1e-4)) >= 0.995:
                break
        compare(
            "the same", ours, f"{name}, ef {breadth}, recall {recall:.1%}", theirs, "", **options
        )


def million(bench):
    header(
        "`random:384` entries", "indexing, s", "GB", "a later first answer, ms",
        "reading the index, ms", "snap of an entry, ms", "from 2 fields, ms", "from 3 fields, ms",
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
