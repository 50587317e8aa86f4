"""Sutra's speed, as a ratio to a baseline measured in the same run. Above 1, Sutra is faster."""

import re
import shlex
import shutil
import sys

import loops
import numpy as np
import operations
import scale
import torch
import torchhd
from common import EXAMPLES, SEARCH, SUTRA, Bench, header, row, seconds, share
from timing import Command, columns, compare, ms

import sutra

SCRIPT = """
import csv, json, sys
from collections import defaultdict
edges = defaultdict(lambda: defaultdict(set))
def rows(path):
    return csv.DictReader(open(path, encoding="utf-8"), delimiter="\\t", quoting=csv.QUOTE_NONE)
for row in rows(sys.argv[1]):
    edges[row["relation"]][row["subject"]].add(row["object"])
    edges["~" + row["relation"]][row["object"]].add(row["subject"])
for row in rows(sys.argv[2]):
    here = {row["topic"]}
    for step, relation in enumerate(row["path"].split("/")):
        here = {target for node in here for target in edges[relation].get(node, ())}
        if step == 1:
            here.discard(row["topic"])
    print(json.dumps(sorted(here), ensure_ascii=False))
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


def fields(bench):
    columns("right")
    for count, size in ((10_000, 1_000), (2_000, 10_000), (1_000, 40_000)):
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

    def one_call(job, baseline, theirs):
        compare(
            job,
            lambda: [program.call("unpack", vector) for vector in packed[:200]],
            f"torchhd, {baseline}",
            lambda: [theirs(vector) for vector in tensor[:200]],
            "",
            calls=200,
        )

    one_call(f"`unpack`, one call, {size:,} words", "roles stacked", unpack_one)
    source = (bench.options.programs / "fields.su").read_text("utf-8")
    alone = sutra.compile(
        f"{source} function string first(vector v) {{ return read(a, v); }}", sources=sources
    )
    compare(
        f"one field alone, {job}",
        lambda: alone.map("first", packed),
        "torchhd, one field",
        lambda: torchhd.dot_similarity(torchhd.bind(tensor, roles[0]), book).argmax(-1),
        "",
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
        return list(map(walk, topics, paths, strict=True))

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
        lambda: list(map(program.run, topics[:500], paths[:500], strict=True)),
        "Python sets",
        lambda: list(map(walk, topics[:500], paths[:500], strict=True)),
        calls=500,
    )
    kb, asked = bench.data / "metaqa/kb.tsv", bench.data / "metaqa/dev-3hop.tsv"
    ours = Command(
        SUTRA,
        "run",
        bench.options.programs / "metaqa.su",
        f"--source=Movies={kb}",
        "--each",
        asked,
        "--json",
    )
    theirs = Command(sys.executable, "-c", SCRIPT, kb, asked)
    assert ours() == theirs()
    compare("all those paths, the whole command", ours, "a whole script", theirs)


def examples(bench):
    """Each example's last command, warm, beside the least that any script on torch takes."""
    folder = shutil.copytree(EXAMPLES, bench.scratch / "examples")
    floor = seconds(Command(sys.executable, "-c", "import torch"), 5)
    header("example", "ms", "MB", f"ratio to `import torch` ({ms(floor)} ms)")
    for path in sorted(folder.glob("*.su")):
        for line in re.findall(r"^// \$ sutra (.*)", path.read_text("utf-8"), re.MULTILINE):
            (command := Command(SUTRA, *shlex.split(line), cwd=folder))()
        took = seconds(command, 5)
        row(f"`{path.name}`", ms(took), f"{command.megabytes():.0f}", f"{floor / took:.2f}")


if __name__ == "__main__":
    sections = (
        fields,
        records,
        graph,
        operations.rankings,
        loops.loops,
        scale.single,
        scale.million,
        scale.growth,
        operations.builtins,
        examples,
    )
    Bench(__doc__, {section.__name__: section for section in sections}).run()
