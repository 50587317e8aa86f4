"""Learning from examples, on MetaQA and CLINC150, as `sutra eval` scores it."""

import json
import subprocess
import time

from common import EXAMPLES, SUTRA, Bench, header, row

COLUMNS = "question", "topic", "path", "answers"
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
    Bench(__doc__, {section.__name__: section for section in (metaqa, router)}).run()
