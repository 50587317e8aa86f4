import operator

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sutra_runtime.memory import edges
from sutra_runtime.memory.graph import Graph, Nodes, number
from sutra_runtime.substrate.space import open_space

NAMES = "abcdefg"
names = st.sampled_from(NAMES)
sets = st.lists(st.sets(names), min_size=3, max_size=3)


def graph_of(edges):
    triples = [*((name, "self", name) for name in NAMES), *((a, "r", b) for a, b in edges)]
    return Graph("G", number(*zip(*triples, strict=True)), open_space("random:8"))


def batch(graph, rows):
    parts = [Nodes.one_set(graph, graph.ids(sorted(row))) for row in rows]
    return parts[0].join(parts)


@given(st.lists(st.tuples(names, names), min_size=1), sets)
def test_hops_match_python_sets(edges, rows):
    graph = graph_of(edges)
    for relation, pairs in (("r", edges), ("~r", [edge[::-1] for edge in edges])):
        reached = [sorted({b for a, b in pairs if a in row}) for row in rows]
        assert batch(graph, rows).hop(relation).names() == reached
        assert graph.having(relation).names() == [sorted({a for a, _ in pairs})]


@given(sets, sets, st.sampled_from([(3, 3), (1, 3), (3, 1)]))
def test_set_operations_match_python_sets(left, right, sizes):
    graph = graph_of([])
    left, right = left[: sizes[0]], right[: sizes[1]]
    pairs = list(zip(left * (3 // len(left)), right * (3 // len(right)), strict=True))
    for combine in (operator.or_, operator.and_, operator.sub):
        combined = combine(batch(graph, left), batch(graph, right))
        expected = [sorted(combine(a, b)) for a, b in pairs]
        assert combined.names() == expected
        assert combined.take(np.array([2, 0, 2])).names() == [expected[i] for i in (2, 0, 2)]


def test_a_large_file_is_parsed_once_and_again_if_it_changes(tmp_path, monkeypatch):
    monkeypatch.setattr(edges, "_WORTH_KEEPING", 0)
    (path := tmp_path / "g.tsv").write_text("a\tr\té\n")
    assert edges.read_edges(path).nodes == ["a", "é"]
    with monkeypatch.context() as patch:
        patch.delattr(edges.files, "read_triples")
        assert edges.read_edges(path).triples.tolist() == [[0], [0], [1]]
    path.write_text("a\tr\tè\n")
    assert edges.read_edges(path).nodes == ["a", "è"]
