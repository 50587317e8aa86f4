"""Searching for paths beside Python sets, and predicting missing edges."""

import numpy as np
from common import Bench, header, row
from timing import columns, compare, once

import sutra

SOURCE = """
graph G from "g.tsv";
function list<list<string>> paths(string topic, nodes answers) {
    return G.paths(G[topic], answers, hops: 3);
}
function nodes walk(string topic, list<string> path) {
    return hop(G[topic], path, returning: false);
}
function list<match> guess(string node, string relation, int k) {
    return predict(G[node] ?? [], relation, k);
}
"""


def paths(bench):
    program = sutra.compile(SOURCE, sources={"G": bench.data / "metaqa/kb.tsv"})
    by_relation, leaving = bench.edges(), {}
    for relation, targets in by_relation.items():
        for node, own in targets.items():
            leaving.setdefault(node, {})[relation] = own

    def search(here, answers, path=()):
        reached = {}
        for node in here:
            for relation, targets in leaving[node].items():
                reached.setdefault(relation, set()).update(targets)
        for relation, nodes in reached.items():
            if answers <= nodes:
                yield [*path, relation]
            if len(path) < 2:
                yield from search(nodes, answers, (*path, relation))

    def walk(topic, path):
        here = {topic}
        for relation in path:
            here = {target for node in here for target in by_relation[relation].get(node, ())}
            here.discard(topic)
        return sorted(here)

    columns()
    for hops in (1, 3):
        questions = bench.random.sample(bench.rows(f"metaqa/dev-{hops}hop.tsv"), 500)
        topics, answers = zip(
            *((q["topic"], q["answers"].split("|")) for q in questions), strict=True
        )

        def ours(topics=topics[:100], answers=answers[:100]):
            return program.map("paths", topics, answers)

        def sets(topics=topics[:100], answers=answers[:100]):
            return [sorted(search({t}, set(a))) for t, a in zip(topics, answers, strict=True)]

        assert list(map(sorted, ours())) == sets()
        job = f"`paths` to the answers of a {hops}-hop question"
        compare(job, ours, "Python sets", sets, calls=100, repeats=3)
    asked = [(q["topic"], q["path"].split("/")) for q in questions]
    compare(
        "one call of `hop` along three relations",
        lambda: [program.call("walk", *each) for each in asked],
        "Python sets",
        lambda: [walk(*each) for each in asked],
        calls=len(asked),
    )


def prediction(bench):
    header("graph", "first call, s", "MRR", "hits@10", "first is right", "its mean confidence")
    for name, file, most in (("UMLS", "umls/triples.tsv", 135), ("MetaQA", "metaqa/kb.tsv", 100)):
        edges = [tuple(each.values()) for each in bench.rows(file)]
        bench.random.shuffle(edges)
        held, known = edges[: len(edges) // 10], edges[len(edges) // 10 :]
        kinds, missing = {edge[1] for edge in known}, {}
        held = [edge for edge in held if edge[1] in kinds]
        held = [each for s, r, o in held for each in ((s, r, o), (o, f"~{r}", s))]
        for node, relation, target in held:
            missing.setdefault((node, relation), set()).add(target)
        program = sutra.compile(SOURCE, sources={"G": bench.write("g.tsv", map("\t".join, known))})
        seconds = once(lambda p=program, edge=known[0]: p.call("guess", *edge[:2], 1))
        ranks, firsts = [], []
        for node, relation, target in held[:2000]:
            found, true = program.call("guess", node, relation, most), missing[node, relation]
            labels = [m.label for m in found if m.label == target or m.label not in true]
            ranks.append(labels.index(target) + 1 if target in labels else np.inf)
            firsts += [(m.label in true, m.confidence) for m in found[:1]]
        figures = np.mean(1 / np.array(ranks)), np.mean(np.array(ranks) <= 10), *np.mean(firsts, 0)
        row(name, f"{seconds:.0f}", *(f"{figure:.3f}" for figure in figures))


if __name__ == "__main__":
    Bench(__doc__, {section.__name__: section for section in (paths, prediction)}).run()
