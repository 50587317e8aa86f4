"""Searching for the paths of relations that lead somewhere.

A step is a relation's code times two, plus one if it is followed backwards. The search keeps a
frontier of pairs, a path and a node that it reaches, and moves all of them at once.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from sutra_runtime.core.arrays import Indices, distinct, ranges, run_starts
from sutra_runtime.faults import Fault
from sutra_runtime.memory.graph import BACKWARDS, Graph, Nodes

MOST_HOPS = 16
MOST_PATHS = 1_000_000
_MOST_EDGES = 30_000_000  # that one search may follow
NONE = -1  # pads a path
_LOW = 0xFFFFFFFF


class Steps:
    """A graph's edges in both directions, by their source, and then by step and target."""

    def __init__(self, graph: Graph) -> None:
        (subjects, codes, objects), count = graph.triples, len(graph.labels)
        self.name, self.size = graph.name, count
        self.names = [mark + r for r in graph.relation_names() for mark in ("", BACKWARDS)]
        sources = np.concatenate([subjects, objects])
        kinds = sources * len(self.names) + np.concatenate([2 * codes, 2 * codes + 1])
        own = distinct(kinds)
        keys = distinct(own.searchsorted(kinds) << 32 | np.concatenate([objects, subjects]))
        # The steps that each node has, and then its edges.
        owners, self._own = np.divmod(own, max(len(self.names), 1))
        self._own_starts = owners.searchsorted(np.arange(count + 1))
        self.steps, self.targets = self._own[keys >> 32], keys & _LOW
        self.sources = owners[keys >> 32]
        self._starts = self.sources.searchsorted(np.arange(count + 1))

    def named(self, paths: Indices) -> list[tuple[str, ...]]:
        names = self.names
        return [tuple([names[step] for step in path if step != NONE]) for path in paths.tolist()]

    def paths(self, start: Indices, goal: Indices | None, hops: int, returning: bool) -> Indices:
        """(paths, hops), shortest first. They lead to all of `goal`, or without it anywhere."""
        if not 0 <= hops <= MOST_HOPS:
            raise Fault("bad-value", f"`hops` is from 0 to {MOST_HOPS}, but this is {hops}")
        found = np.full((0, hops), NONE)
        if not returning and goal is not None and np.isin(goal, start).any():
            return found
        return np.concatenate([found, *self._by_length(start, goal, hops, returning)])

    def _by_length(
        self, start: Indices, goal: Indices | None, hops: int, returning: bool
    ) -> Iterator[Indices]:
        paths, owners, nodes = np.full((1, hops), NONE), np.zeros(len(start), np.intp), start
        width, room = len(self.names), [_MOST_EDGES]
        is_barred = np.zeros(self.size, bool)
        is_barred[start] = not returning

        def extended(keys: Indices) -> Indices:
            if len(keys) > MOST_PATHS:
                raise self._too_many(hops)
            longer = paths[keys // width]
            longer[:, depth] = keys % width
            return longer

        def spanned(starts: Indices, counts: Indices) -> Indices:
            room[0] -= int(counts.sum())
            if room[0] < 0:
                raise self._too_many(hops)
            return ranges(starts, counts)

        def leaving(offsets: Indices, some: Indices | slice = slice(None)) -> tuple[Indices, ...]:
            counts = offsets[nodes[some] + 1] - (starts := offsets[nodes[some]])
            places = spanned(starts, counts)
            return owners[some].repeat(counts) * width, places

        if goal is not None:
            sources, steps, targets = self._arriving(goal)
            is_near = np.zeros(self.size, bool)
            is_near[sources] = True
        for depth in range(hops):
            is_last = depth == hops - 1
            if goal is not None:  # the last step is taken backwards, so that hubs cost little
                near = np.flatnonzero(is_near[nodes])
                firsts, ends = (
                    sources.searchsorted(nodes[near], side) for side in ("left", "right")
                )
                at = spanned(firsts, ends - firsts)
                keys = owners[near].repeat(ends - firsts) * width + steps[at]
                keys = distinct(keys * len(goal) + targets[at]) // len(goal)
                whole = keys[len(goal) - 1 :] == keys[: max(len(keys) - len(goal) + 1, 0)]
                yield extended(keys[len(goal) - 1 :][whole])
                if is_last:
                    return
            elif is_last and returning:  # it is enough to know which steps the nodes have
                before, at = leaving(self._own_starts)
                yield extended(_distinct_below(before + self._own[at], len(paths) * width))
                return
            before, at = leaving(self._starts)
            pairs = (before + self.steps[at]) * self.size + self.targets[at]
            keys, nodes = np.divmod(distinct(pairs[~is_barred[self.targets[at]]]), self.size)
            is_first = run_starts(keys)
            paths, owners = extended(keys[is_first]), is_first.cumsum() - 1
            if goal is None:
                yield paths

    def _arriving(self, goal: Indices) -> tuple[Indices, Indices, Indices]:
        """The edges into these nodes, by source. Their targets are places in `goal`."""
        counts = self._starts[goal + 1] - self._starts[goal]
        at = ranges(self._starts[goal], counts)
        order = self.targets[at].argsort()
        at, places = at[order], np.arange(len(goal)).repeat(counts)[order]
        return self.targets[at], self.steps[at] ^ 1, places

    def _too_many(self, hops: int) -> Fault:
        title = f"{self.name} has too many paths of {hops} hops from these nodes"
        return Fault("too-large", title, "ask for fewer `hops:`, or start from fewer nodes")


def _distinct_below(keys: Indices, limit: int) -> Indices:
    if limit > 16 * len(keys):
        return distinct(keys)
    is_there = np.zeros(limit, bool)
    is_there[keys] = True
    return np.flatnonzero(is_there)


def paths(
    graph: Graph, start: Nodes, goal: Nodes | None, hops: int, returning: bool
) -> Sequence[tuple[str, ...]]:
    steps, ids = graph.derived(Steps), graph.still_ids(start)
    wanted = None if goal is None else graph.still_ids(goal)
    if goal is not None and wanted is not None and not 0 < len(wanted) == len(goal.ids):
        return ()
    return tuple(steps.named(steps.paths(ids, wanted, hops, returning)))
