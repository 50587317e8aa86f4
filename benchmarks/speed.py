"""Sutra's speed, as a ratio to a baseline measured in the same run. Above 1, Sutra is faster."""

import subprocess
import sys

import numpy as np
import torch
import torchhd
from common import SUTRA, Bench, header, row, seconds, share

import sutra

SEARCH = """
codebook Words = ["unused"];
function vector entry(string word) { return Words[word]; }
function match find(vector v) { return snap(v, Words); }
"""
SIX = """
codebook Words = ["unused"];
record Six { Words a; Words b; Words c; Words d; Words e; Words f; }
function vector pack(string a, string b, string c, string d, string e, string f) {
    return Six(a, b, c, d, e, f);
}
function list<string> unpack(vector packed) {
    Six read = Six.decode(packed);
    return [read.a, read.b, read.c, read.d, read.e, read.f];
}
"""


def _ms(time):
    return f"{float(f'{time * 1e3:.3g}'):,g}"


def compare(job, ours, baseline, theirs, *extra, calls=1, repeats=9):
    mine, other = (seconds(work, repeats) / calls for work in (ours, theirs))
    row(job, _ms(mine), baseline, _ms(other), f"{other / mine:.2f}", *extra)


def columns(*extra):
    header("job", "ms", "baseline", "ms", "ratio", *extra)


def start(bench):
    def command(*words):
        return lambda: subprocess.run(words, check=True, capture_output=True)

    columns()
    ours = command(SUTRA, "run", bench.options.programs / "compose.su")
    compare(
        "warm `compose.su`", ours, "`import torch`", command(sys.executable, "-c", "import torch")
    )


def fields(bench):
    columns("right")
    for count, size in ((10_000, 1_000), (2_000, 10_000)):
        _fields(bench, count, size)


def _fields(bench, count, size):
    words, sources = bench.words(size)
    program = bench.load("fields.su", sources=sources)
    inputs = [bench.random.choices(words, k=count) for _ in range(6)]
    packed = program.map("pack", *inputs)

    helper = "role a, b, c, d, e, f; function list<vector> main() { return [a, b, c, d, e, f]; }"
    roles = torchhd.MAPTensor(np.stack(sutra.compile(helper).run()))
    book = torchhd.MAPTensor(sutra.compile(SEARCH, sources=sources).map("entry", words))
    tensor = torchhd.MAPTensor(packed)
    positions = {word: i for i, word in enumerate(words)}

    def unpack(vectors):
        return [
            torchhd.dot_similarity(torchhd.bind(vectors, role), book).argmax(-1) for role in roles
        ]

    def unpack_one(vector):
        return torchhd.dot_similarity(torchhd.bind(vector, roles), book).argmax(-1)

    def pack():
        ids = torch.tensor([[positions[word] for word in column] for column in inputs])
        return sum(
            torchhd.bind(book[column], role) for column, role in zip(ids, roles, strict=True)
        )

    right = share((np.array(program.map("unpack", packed)) == np.array(inputs).T).ravel())
    job = f"{count:,} vectors, {size:,} words"
    compare(
        f"`unpack`, {job}",
        lambda: program.map("unpack", packed),
        "torchhd",
        lambda: unpack(tensor),
        right,
    )
    compare(f"`pack`, {job}", lambda: program.map("pack", *inputs), "torchhd", pack, "")
    compare(
        f"`unpack`, one call, {size:,} words",
        lambda: [program.call("unpack", vector) for vector in packed[:200]],
        "torchhd",
        lambda: [unpack_one(vector) for vector in tensor[:200]],
        "",
        calls=200,
    )


def records(bench):
    columns("right")
    words, sources = bench.words(1_000)
    book = sutra.compile(SEARCH, sources=sources).map("entry", words)
    masks = np.random.default_rng(0).choice(np.float32([-1, 1]), (128, book.shape[1]))

    program = bench.load("line.su", sources=sources)
    lines = [bench.random.choices(words, k=128) for _ in range(500)]
    packed = program.map("pack", lines)
    compare(
        "500 lines of 128 words",
        lambda: program.map("unpack", packed),
        "one numpy pass of unbind and nearest",
        lambda: [((packed * mask) @ book.T).argmax(axis=1) for mask in masks],
        share(a == b for a, b in zip(program.map("unpack", packed), lines, strict=True)),
        repeats=5,
    )

    six, plain = sutra.compile(SIX, sources=sources), bench.load("fields.su", sources=sources)
    inputs = [bench.random.choices(words, k=10_000) for _ in range(6)]
    joint, apart = six.map("pack", *inputs), plain.map("pack", *inputs)
    compare(
        "10,000 records of 6 fields",
        lambda: six.map("unpack", joint),
        "`fields.su`",
        lambda: plain.map("unpack", apart),
        share((np.array(six.map("unpack", joint)) == np.array(inputs).T).ravel()),
    )


def index(bench):
    columns("same as exact")
    for name, words in (
        ("films", sorted(bench.edges()["directed_by"])),
        ("lemmas", bench.lemmas()),
    ):
        program = sutra.compile(SEARCH, sources={"Words": bench.write("words.txt", words)})
        book = program.map("entry", words)
        for size in (2, 3, 7):
            _index(bench, f"one `snap`, {len(words):,} {name}, {size} fields", program, book, size)


def _index(bench, job, program, book, size):
    generator = np.random.default_rng(bench.options.seed)
    parts = book[generator.integers(len(book), size=(size, 1_000))]
    parts[1:] *= generator.choice(np.float32([-1, 1]), parts[1:].shape)
    queries = parts.sum(axis=0)
    single = [program.call("find", query).label for query in queries]
    same = share(a == b.label for a, b in zip(single, program.map("find", queries), strict=True))
    compare(
        job,
        lambda: [program.call("find", query) for query in queries[:300]],
        "exact numpy",
        lambda: [(book @ query).argmax() for query in queries[:300]],
        same,
        calls=300,
        repeats=3,
    )


def graph(bench):
    edges, questions = bench.edges(), bench.rows("metaqa/dev-3hop.tsv")
    topics, paths = ([q[column] for q in questions] for column in ("topic", "path"))
    program = bench.load("metaqa.su", sources={"Movies": bench.data / "metaqa/kb.tsv"})

    def walk(topic, path):
        here = {topic}
        for step, relation in enumerate(path.split("/")):
            here = {target for node in here for target in edges[relation].get(node, ())}
            if step == 1:
                here.discard(topic)
        return sorted(here)

    def sets():
        return list(map(walk, topics, paths))

    assert program.map("main", topics, paths) == sets()
    columns()
    compare(
        f"{len(topics):,} three-hop paths",
        lambda: program.map("main", topics, paths),
        "Python sets",
        sets,
    )
    compare(
        "one three-hop path",
        lambda: list(map(program.run, topics[:500], paths[:500])),
        "Python sets",
        lambda: list(map(walk, topics[:500], paths[:500])),
        calls=500,
    )


if __name__ == "__main__":
    Bench(__doc__, {f.__name__: f for f in (start, fields, records, index, graph)}).run()
