"""A section of `speed.py`: builtins one at a time, beside the numpy or Python that does as much."""

import re
from functools import partial

import numpy as np
from common import SEARCH, header, row, seconds
from timing import columns, compare, megabytes

import sutra

BATCH, CALLS = 2000, 100
RANKINGS = f"""{SEARCH}
function list<string> near(vector v) {{ return nearest(v, Words); }}
function list<string> along(vector a, vector b) {{ return cone(a, b, Words); }}
"""


def unit(v):
    return v / np.linalg.norm(v, axis=-1, keepdims=True)


def on_vectors(book):
    """For each form: its result's type, and its baseline on `a` and `b`, one row or many."""
    generator, width = np.random.default_rng(0), book.shape[1]
    key = generator.choice(np.float32([-1, 1]), width)
    turn = np.linalg.qr(generator.standard_normal((width, width), np.float32))[0]

    def along(a, b):
        return b * (np.vecdot(a, b) / np.vecdot(b, b))[..., None]

    def select(a, b):
        weight = 1 / (1 + np.exp(b[..., :1] - a[..., :1]))
        return weight * a + (1 - weight) * b

    return {
        "bind(r, a)": ("vector", lambda a, b: key * a),
        "unbind(r, a)": ("vector", lambda a, b: key * a),
        "rotate(r, a)": ("vector", lambda a, b: a @ turn),
        "bundle(a, b)": ("vector", np.add),
        "permute(a)": ("vector", lambda a, b: np.roll(a, 1, -1)),
        "normalize(a)": ("vector", lambda a, b: unit(a)),
        "sign(a)": ("vector", lambda a, b: np.where(a >= 0, np.float32(1), np.float32(-1))),
        "project(a, b)": ("vector", along),
        "reject(a, b)": ("vector", lambda a, b: a - along(a, b)),
        "select([a[0], b[0]], [a, b])": ("vector", select),
        "similarity(a, b)": ("number", lambda a, b: np.vecdot(unit(a), unit(b))),
        "dot(a, b)": ("number", np.vecdot),
        "distance(a, b)": ("number", lambda a, b: np.linalg.norm(a - b, axis=-1)),
        "snap(a, Words)": ("match", lambda a, b: (a @ book.T).argmax(-1)),
    }


def on_texts(book, words):
    positions = {word: i for i, word in enumerate(words)}
    return {
        "Words[a]": ("vector", lambda a, b: book[positions[a]]),
        'replace(lower(a), "e", b)': ("string", lambda a, b: a.lower().replace("e", b)),
        "split(a)": ("list<string>", lambda a, b: a.split()),
        'find_all(a, "[aeiou]+")': ("list<string>", lambda a, b: re.findall("[aeiou]+", a)),
    }


def builtins(bench):
    header("builtin", "words", "one call, µs", "ratio", f"{BATCH:,} rows, ms", "MB", "ratio")
    for size in (1_000, 20_000):
        words, sources = bench.words(size)
        book = sutra.compile(SEARCH, sources=sources).map("entry", words)
        picks = np.random.default_rng(0).integers(size, size=(2, BATCH))
        for kind, forms, inputs in (
            ("vector", on_vectors(book), book[picks]),
            ("string", on_texts(book, words), np.array(words)[picks].tolist()),
        ):
            for form, (returns, baseline) in forms.items():
                if size == 1_000 or "Words" in form:
                    head = f"function {returns} main({kind} a, {kind} b)"
                    source = f'codebook Words from ""; role r; {head} {{ return {form}; }}'
                    program = sutra.compile(source, sources=sources)
                    row(
                        f"`{form}`",
                        f"{size:,}" * ("Words" in form),
                        *_times(program, baseline, *inputs),
                    )


def _times(program, baseline, a, b):
    def batch():
        return program.map("main", a, b)

    def theirs():
        return (
            baseline(a, b) if isinstance(a, np.ndarray) else list(map(baseline, a, b, strict=True))
        )

    one, other = (
        seconds(lambda call=call: list(map(call, a[:CALLS], b[:CALLS], strict=True)), 3) / CALLS
        for call in (program.run, baseline)
    )
    many = seconds(batch, 3)
    ratio = seconds(theirs, 3) / many
    return (
        f"{one * 1e6:,.0f}",
        f"{other / one:.2f}",
        f"{many * 1e3:.1f}",
        f"{megabytes(batch):.0f}",
        f"{ratio:.2f}",
    )


def rankings(bench):
    """The ten best labels in order, from both sides."""
    columns()
    for size in (1_000, 20_000):
        words, sources = bench.words(size)
        _rankings(np.array(words, object), sutra.compile(RANKINGS, sources=sources))


def _rankings(words, program):
    book = program.map("entry", words)
    a, b = book[np.random.default_rng(0).integers(len(book), size=(2, BATCH))]

    def best(scores):
        top = np.argpartition(-scores, 10)[:, :10]
        order = np.argsort(-np.take_along_axis(scores, top, 1))
        return words[np.take_along_axis(top, order, 1)].tolist()

    def cone(heading):
        ahead = unit(heading) @ book.T - np.vecdot(a, unit(heading))[:, None]
        moved = np.vecdot(a, a)[:, None] - 2 * a @ book.T + 1
        return best(ahead / np.sqrt(np.abs(moved) + 1e-9))

    job, towards = f"{BATCH:,} rows, {len(words):,} words", b - np.float32(0.999) * a
    compare(f"`nearest`, {job}", lambda: program.map("near", a), "numpy", lambda: best(a @ book.T))
    for name, heading in (("along a word", b), ("towards a word", towards)):
        ours = partial(program.map, "along", a, heading)
        compare(f"`cone` {name}, {job}", ours, "numpy", partial(cone, heading))
