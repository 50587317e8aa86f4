"""Learning from examples, on MetaQA and CLINC150, as `sutra eval` scores it."""

import json
import subprocess
import sys
import time
from collections import defaultdict
from itertools import product

from common import EXAMPLES, SUTRA, Bench, header, row, share
from timing import Command, columns, compare

COLUMNS = "question", "answers"
OUTCOMES = "right", "wrong", "not_found"


def evaluate(program, rows, expect, *flags):
    words = [SUTRA, "eval", program, "--each", rows, "--expect", expect, "--json", *flags]
    start = time.perf_counter()
    report = json.loads(subprocess.run(words, check=True, stdout=subprocess.PIPE).stdout)
    return report | {"seconds": time.perf_counter() - start}


def table(bench, name, rows):
    return bench.write(name, ["\t".join(COLUMNS), *("\t".join(map(r.get, COLUMNS)) for r in rows)])


def swapped(bench, question):
    """Two adjacent letters of the name, which differ, change places."""
    name = question["topic"]
    places = [
        i for i in range(len(name) - 1) if name[i : i + 2].isalpha() and name[i] != name[i + 1]
    ]
    i = bench.random.choice(places) if places else len(name)
    slip = name[:i] + name[i : i + 2][::-1] + name[i + 2 :]
    return question | {"question": question["question"].replace(f"[{name}]", f"[{slip}]")}


def bare(question):
    return question | {"question": question["question"].replace("[", "").replace("]", "")}


def metaqa(bench):
    solved, asked = [], {}
    for hops in (1, 2, 3):
        questions = bench.rows(f"metaqa/dev-{hops}hop.tsv")
        bench.random.shuffle(questions)
        solved += questions[::2]
        asked[f"{hops}-hop"] = questions[1::2]
    slipped = [swapped(bench, question) for question in asked["2-hop"]]
    asked |= {f"{name}, no brackets": [*map(bare, rows)] for name, rows in asked.items()}
    asked |= {"2-hop, a slip": slipped, "2-hop, a slip, no brackets": [*map(bare, slipped)]}
    sources = (
        f"Movies={bench.data / 'metaqa/kb.tsv'}",
        f"Solved={table(bench, 'solved.tsv', solved)}",
    )
    header("questions", "rows", "right", "wrong", "not found", "seconds")
    for name, rows in asked.items():
        flags = (f"--source={source}" for source in sources)
        report = evaluate(
            EXAMPLES / "questions.su", table(bench, "asked.tsv", rows), "answers", *flags
        )
        row(
            name,
            f"{len(rows):,}",
            *(f"{report[o]:.2%}" for o in OUTCOMES),
            f"{report['seconds']:.1f}",
        )
    print()
    columns()
    flags = (f"--source={source}" for source in sources)
    ours = Command(SUTRA, "run", EXAMPLES / "questions.su", "who directed [Jaws]", *flags)
    job = f"a second run, with {len(solved):,} solved questions"
    compare(job, ours, "`import torch`", Command(sys.executable, "-c", "import torch"), repeats=3)


def made_up(bench):
    """Graphs with many relations, whose test asks for paths that no solved question shows."""
    header("relations", "solved", "paths never taught", "right", "wrong", "not found", "seconds")
    words = [word for word in bench.lemmas() if word.isalpha() and len(word) > 4]
    for count, solved in ((13, 2000), (400, 800), (400, 4000)):
        rng = bench.random
        kinds = ["_".join(rng.sample(words, rng.choice([1, 2]))) for _ in range(count)]
        shares = [1 / (1 + rank) ** 0.8 for rank in range(count)]
        nodes = ["_".join(rng.sample(words, 2)) for _ in range(3000)]
        edges = {node: defaultdict(set) for node in nodes}
        for node, _ in product(nodes, range(4)):
            edges[node][rng.choices(kinds, shares)[0]].add(rng.choice(nodes))
        rows = [walked(rng, edges, rng.choice(nodes)) for _ in range(solved + 500)]
        lines = [f"{s}\t{r}\t{o}" for s in nodes for r, own in edges[s].items() for o in own]
        report = evaluate(
            EXAMPLES / "questions.su",
            table(bench, "asked.tsv", rows[solved:]),
            "answers",
            f"--source=Movies={bench.write('graph.tsv', lines)}",
            f"--source=Solved={table(bench, 'solved.tsv', rows[:solved])}",
        )
        taught = {each["path"] for each in rows[:solved]}
        unseen = share(each["path"] not in taught for each in rows[solved:])
        outcomes = (f"{report[outcome]:.1%}" for outcome in OUTCOMES)
        row(count, f"{solved:,}", unseen, *outcomes, f"{report['seconds']:.0f}")


def walked(rng, edges, topic):
    """A question that names the relations of a random walk, with no brackets."""
    text, here, path = topic, {topic}, []
    for _ in range(rng.choice([2, 3])):
        path.append(kind := rng.choice(sorted(edges[rng.choice(sorted(here))])))
        here = {target for node in here for target in edges[node].get(kind, ())}
        is_after = rng.random() < 0.5 and not text.startswith("the ")
        text = f"{text} 's {kind}" if is_after else f"the {kind} of {text}"
    question = f"{rng.choice(['what is', 'name', 'tell me'])} {text} ?"
    return {"question": question, "answers": "|".join(here), "path": tuple(path)}


def router(bench):
    requests = [json.dumps(r) for r in bench.rows("clinc150/val.csv") if r["intent"] != "oos"]
    rows, source = (
        bench.write("val.jsonl", requests),
        f"Intents={bench.data / 'clinc150/train.csv'}",
    )
    header("combine", "right", "wrong", "not found")
    for combine in ("bundle", "examples", "discriminant"):
        lines = [
            f'codebook Intents from "" (text: "text", label: "intent", combine: "{combine}");',
            "function match main(string text) {",
            "return snap(embed(text), Intents, at_least: 0.45); }",
        ]
        report = evaluate(bench.write("router.su", lines), rows, "intent", "--source", source)
        row(combine, *(f"{report['thresholds'][0][o]['value']:.2%}" for o in OUTCOMES))


if __name__ == "__main__":
    Bench(__doc__, {section.__name__: section for section in (metaqa, made_up, router)}).run()
