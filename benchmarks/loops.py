"""A section of `speed.py`: loops and comprehensions, beside numpy and plain Python."""

from functools import partial

import numpy as np
from common import SEARCH, header, row, seconds
from timing import columns, compare, ms

import sutra

ROWS = 50_000
SCORING = f"""{SEARCH}
list<vector> all = [word.vector foreach (var word in Words)];
list<number> prices = [i % 97 + 0.5 foreach (var i in range(length(all)))];

function list<number> of(vector q, list<vector> vs, list<number> prices) {{
    return [
        2 * similarity(vs[i], q) - prices[i] / 100
        foreach (var i in range(length(vs)))
        if (similarity(vs[i], q) > 0.1)
    ];
}}
function list<number> kept(vector q) {{ return of(q, all, prices); }}
function list<number> entries(vector q) {{
    return [2 * similarity(w, q) foreach (var w in Words) if (similarity(w, q) > 0.1)];
}}
function list<number> by_loop(vector q) {{
    list<number> scores;
    loop (length(all) as i) {{
        number score = similarity(all[i], q);
        if (score > 0.1) {{ scores.append(2 * score - prices[i] / 100); }}
    }}
    return scores;
}}
"""
FILLING = """
function int map(int n) { map<int, int> m; loop (n as i) { m[i] = i; } return length(m); }
function int set(int n) { set<string> s; loop (n as i) { s.add($"k{i}"); } return length(s); }
"""


def loops(bench):
    words, sources = bench.words(ROWS)
    program = sutra.compile(SCORING, sources=sources)
    book, prices = program.map("entry", words), np.arange(ROWS) % 97 + 0.5
    query = book[0]

    def by_numpy():
        cosines = book @ query / np.sqrt(np.vecdot(book, book) * (query @ query))
        return (2 * cosines - prices / 100)[cosines > 0.1].tolist()

    def by_product():
        cosines = book @ query
        return (2 * cosines - prices / 100)[cosines > 0.1].tolist()

    assert np.allclose(program.call("kept", query), by_numpy(), atol=1e-5)
    columns()
    kept = partial(program.call, "kept", query)
    compare(f"score {ROWS:,} rows in a comprehension", kept, "numpy", by_numpy)
    compare("the same", kept, "numpy, with rows known to be of length 1", by_product)
    for job, *call in (
        ("in a `loop`", "by_loop", query),
        ("with the rows passed in as an array", "of", query, book, prices),
        ("over a codebook's entries", "entries", query),
    ):
        compare(job, partial(program.call, *call), "numpy", by_numpy)
    print()
    header("filling", "50,000 keys, ms", "500,000 keys, ms")
    for name in ("map", "set"):
        fill = partial(sutra.compile(FILLING).call, name)
        row(f"a `{name}`", *(ms(seconds(partial(fill, n), 3)) for n in (50_000, 500_000)))
