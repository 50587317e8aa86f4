"""Judging queries against every entry.

Threads do the passes over whole vectors. What is then a few numbers for each query is done once for
all, since each small step would hand Python's lock to and fro.
"""

import numpy as np

from sutra_runtime.arrays import Floats, Indices, blocks
from sutra_runtime.memory.codebook import Entries
from sutra_runtime.memory.evidence import FOUND, SAME_COSINE, Findings, Measures, Verdict, measure
from sutra_runtime.memory.kernels import Matrix
from sutra_runtime.memory.meaning import other_texts
from sutra_runtime.memory.queries import Queries
from sutra_runtime.memory.scan import contenders
from sutra_runtime.memory.threads import in_parallel

_DOUBTS_A_BLOCK = 8192


def ask_everything(queries: Queries, where: Entries, plain: bool) -> Findings:
    pool, odds, test = where.pool, where.odds, where.book.meaning if plain else None
    entries, rough = pool.matrix.rows, pool.matrix.rough_pays(queries.count)

    def look(some: Matrix) -> tuple[Measures, Floats]:
        return measure(some.rows, entries, contenders(some, pool.matrix, odds.low_floor, rough))

    if some := queries.if_few():
        measures, winners = look(some)
        findings = odds.judge(measures, queries.take, entries)
        if test:
            other_texts(findings.verdict == FOUND, some.rows, winners, findings, test, rough)
        return findings

    leans = np.empty(queries.count, np.float32)

    def work(share: slice) -> list[tuple[Indices, Measures]]:
        parts = []
        for rows, some in queries.groups(share):
            measures, winners = look(some)
            if test:
                leans[rows] = test.lean(some, winners, measures.score, rough)
            parts.append((rows, measures))
        return parts

    shares = in_parallel(work, queries.shares(), rough)
    measures = Measures.joined([part for share in shares for part in share])
    findings = odds.judge(measures, queries.take, entries)
    if not test:
        return findings
    entry, score, _, verdict = findings
    (rows,) = ((verdict == FOUND) & (score < SAME_COSINE)).nonzero()

    def settle(block: slice) -> None:
        some = rows[block]
        own = pool.own_meanings(entry[some], test)
        some = some[~test.surely_noise(leans[some], score[some], own)]
        meant = test.means_something(queries.take(some), entries[entry[some]], score[some])
        verdict[some[meant]] = Verdict.MEANING

    in_parallel(settle, list(blocks(len(rows), _DOUBTS_A_BLOCK)), rough)
    return findings
