"""The tables of the sign-flip paper, in its setting and in Sutra's, with every field checked."""

import timeit
from collections.abc import Callable
from functools import partial

import numpy as np

from sutra_runtime.algebra import vectors
from sutra_runtime.algebra.binding import SCHEMES
from sutra_runtime.core.arrays import unit
from sutra_runtime.core.measurements import Cell, ResultTable, share
from sutra_runtime.memory.codebook import Book, Codebook, VectorList
from sutra_runtime.memory.snap import snap
from sutra_runtime.validation.trials import Trials

_TRIALS = 200
_SETTINGS = '"paper" is raw vectors and Gaussian roles; "default" is centred vectors and ±1 roles.'


def _microseconds(work: Callable[[], object], calls: int = 20) -> float:
    work()
    return min(timeit.repeat(work, number=calls, repeat=3)) / calls * 1e6


def _some(words: Codebook, count: int) -> Codebook:
    return Codebook(words.name, words.labels[:: len(words.labels) // count][:count], words.space)


def _settings(
    raw: Codebook, centred: Codebook, count: int, scheme: str = "sign-flip"
) -> dict[str, Trials]:
    return {
        "paper": Trials(_some(raw, count), scheme, gaussian=True),
        "default": Trials(_some(centred, count), scheme),
    }


def bindings(raw: Codebook, centred: Codebook) -> ResultTable:
    rows: list[tuple[Cell, ...]] = []
    for scheme in SCHEMES:
        for setting, trials in _settings(raw, centred, 20, scheme).items():
            two, seven = trials.bundles(_TRIALS, 2), trials.bundles(_TRIALS, 7)
            bind = partial(
                trials.binding.bind, trials.keys(1, 1)[0], trials.book.vectors(np.array([0]))
            )
            cosines = float(two.cosine.mean()), float(seven.cosine.mean())
            shares = share(seven.nearest_right), share(seven.snap_right)
            rows.append((scheme, setting, *cosines, *shares, _microseconds(bind)))
    rows.sort(key=lambda row: row[1] != "paper")
    columns = (
        "binding",
        "setting",
        "cosine at 2",
        "cosine at 7",
        "nearest right",
        "snap right",
        "µs",
    )
    note = f"{_TRIALS} bundles of 2 and of 7 roles on 20 words; shares are at 7. {_SETTINGS}"
    return ResultTable("bindings", "Six bindings", note, columns, rows)


def experiments(raw: Codebook, centred: Codebook) -> ResultTable:
    rows: list[tuple[Cell, ...]] = []
    for setting, trials in _settings(raw, centred, 15).items():
        fourteen = trials.bundles(_TRIALS, 14)
        for how, fields in (("nearest", fourteen.nearest_right), ("snap", fourteen.snap_right)):
            for name, right in (
                ("14 roles", fields),
                ("10-step chain", trials.chain(_TRIALS, 10, how)),
                ("3 multi-hop reads", trials.composition(_TRIALS, how)),
            ):
                rows.append(
                    (name, setting, how, float(right.sum(axis=1).mean()), share(right.all(axis=1)))
                )
    rows.sort(key=lambda row: ("roles" not in str(row[0]), row[0]))
    columns = "experiment", "setting", "read by", "mean right", "trials wholly right"
    note = (
        f"{_TRIALS} trials each, on 15 words. The paper's snap is `nearest`, which never declines."
    )
    return ResultTable("experiments", "The paper's experiments", note, columns, rows)


def costs(words: Codebook, embed_one: Callable[[], object]) -> ResultTable:
    flip, entries = SCHEMES["sign-flip"], words.entries.collection.vectors
    a, b = entries[:1], entries[1:2]
    (key,) = Trials(words).keys(1, 1)
    noisy = vectors.bundle([a, flip.bind(key, b)])
    blends = unit(
        entries[np.random.default_rng(0).integers(len(entries), size=(3, 9_000))].sum(axis=0)
    )
    books: list[Book] = [
        _some(words, 20),
        words,
        VectorList("", np.vstack([entries, blends]), words.space),
    ]
    work: dict[str, Callable[[], object]] = {
        "bind": partial(flip.bind, key, a),
        "unbind": partial(flip.unbind, key, a),
        "bundle": partial(vectors.bundle, [a, b]),
        "similarity": partial(vectors.similarity, a, b),
        "distance": partial(vectors.distance, a, b),
        **{
            f"snap among {len(book.labels):,}": partial(snap, noisy, book.entries) for book in books
        },
    }
    rows: list[tuple[Cell, ...]] = [(name, _microseconds(run)) for name, run in work.items()]
    rows.append(("embed one text", _microseconds(embed_one, calls=1)))
    note = "One call on this machine, by exact search. Blends of words make up the 10,000."
    return ResultTable("costs", "Operation costs", note, ("operation", "µs"), rows)
