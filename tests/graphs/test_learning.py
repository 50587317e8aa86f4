"""Predicting edges, and learning to answer questions."""

import random
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import sutra

QUESTIONS = Path(__file__).parent.parent.parent / "examples/questions.su"


def written(path, rows):
    path.write_text("".join("\t".join(row) + "\n" for row in rows), "utf-8")
    return path


def test_predictions_are_new_edges_with_honest_confidence(tmp_path):
    rng = random.Random(0)
    pairs = list(product(range(80), repeat=2))
    edges = [(f"n{a}", "next", f"n{b}") for a, b in pairs if (a + 1 - b) % 10 == 0]
    rng.shuffle(edges)
    held, known = edges[:64], edges[64:]
    noise = [(f"n{a}", "lot", f"n{b}") for a, b in rng.sample(pairs, 300)]
    program = sutra.compile(
        f'graph G from "{written(tmp_path / "g.tsv", known + noise)}";'
        "function list<match> main(string a, string r) { return predict(G[a], r, 80); }",
        substrate="random:16",
    )
    found = [program.run(a, "next") for a, _, _ in held]
    for (a, _, _), own in zip(held, found, strict=True):
        assert not {(a, "next", match.label) for match in own} & set(known)
        assert own[0].confidence >= own[-1].confidence < 0.05
    is_right = [(a, r, own[0].label) in held for (a, r, _), own in zip(held, found, strict=True)]
    assert np.mean(is_right) > 0.9
    assert np.mean([own[0].confidence for own in found]) == pytest.approx(
        np.mean(is_right), abs=0.1
    )
    assert all(match.confidence < 0.15 for match in program.run("n1", "lot"))


@pytest.fixture(scope="module")
def league(tmp_path_factory, vocabulary):
    """People with clubs, homes and spouses, taught with no brackets."""
    rng, folder = random.Random(0), tmp_path_factory.mktemp("league")
    names = [f"{a}_{b}" for a, b in zip(vocabulary[:200], vocabulary[200:400], strict=True)]
    people, clubs, towns = names[:160], names[160:180], names[180:]
    club, home = ({p: rng.choice(own) for p in people} for own in (clubs, towns))
    spouse = {p: people[i ^ 1] for i, p in enumerate(people)}
    del home[people[-1]]
    tables = {"people/club": club, "people/hometown": home, "people/spouse": spouse}
    edges = [(s, relation, o) for relation, own in tables.items() for s, o in own.items()]

    def asked(p):
        mates = [q for q in people if club[q] == club[p]]
        return {
            f"what is the club of {p}": [club[p]],
            f"what is {p} 's hometown": [home[p]],
            f"who is {p} 's spouse": [spouse[p]],
            f"what is the club of {p} 's spouse": [club[spouse[p]]],
            f"who is the spouse of {p} 's spouse": [p],
            f"who plays alongside {p}": [q for q in mates if q != p],
            f"who at {club[p]} is from {home[p]}": [q for q in mates if home.get(q) == home[p]],
        }

    solved = [(q, "|".join(a)) for p in people[:30] for q, a in asked(p).items()]
    sources = {
        "Movies": written(folder / "g.tsv", edges),
        "Solved": written(folder / "s.tsv", [("question", "answers"), *solved]),
    }
    return sutra.load(QUESTIONS, sources=sources), people, asked, tables


def test_new_questions_with_one_topic_or_two(league):
    program, people, asked, _ = league
    wanted = {q: sorted(a) for p in people[100:120] for q, a in asked(p).items()}
    questions = [question.replace("_", " ") for question in wanted]
    assert program.map("main", questions) == list(wanted.values())


def test_a_path_that_was_never_taught_is_put_together(league):
    program, people, _, tables = league
    for person in people[100:110]:
        town = tables["people/hometown"][tables["people/spouse"][person]]
        assert program.run(f"what is {person} 's spouse 's hometown") == [town]


def test_what_the_graph_lacks_gets_no_answer(league):
    program, people, _, _ = league
    assert program.run(f"what is {people[-1]} 's hometown") == []
    with pytest.raises(sutra.SutraError, match="names no node"):
        program.run("what is the club of Ada Lovelace")


def test_answers_that_no_path_explains_are_an_error(tmp_path):
    solved = written(tmp_path / "s.tsv", [("question", "answers"), ("who made Jaws", "nobody")])
    with pytest.raises(sutra.SutraError, match="no path of 3 hops"):
        sutra.load(QUESTIONS, sources={"Solved": solved}).run("who made Alien")


@pytest.mark.parametrize("combine", ["bundle", "examples", "discriminant"])
def test_only_some_entries_of_a_learnt_codebook(combine):
    program = sutra.compile(f"""
        codebook Kinds = codebook(
            ["pet", "pet", "car", "car", "wild", "wild"],
            ["cat", "dog", "truck", "taxi", "lion", "tiger"], combine: "{combine}");
        function string main(list<string> some) {{
            return snap(embed("cat"), Kinds.only(some), at_least: 0.1) ?? "none";
        }}""")
    asked = [["wild", "car", "pet"], ["wild", "unknown"], []]
    assert program.map("main", asked) == ["pet", "wild", "none"]
