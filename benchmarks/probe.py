"""The probe on real models: its cost, its scores and its controls."""

import json
import resource
import subprocess
import time

import numpy as np
from common import SUTRA, Bench, header, row, share
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sutra_runtime.probe import analogies
from sutra_runtime.probe.probe import Probe

GPT2 = "openai-community/gpt2-medium"


def probe(*words):
    return subprocess.run([SUTRA, "probe", *words], check=True, stdout=subprocess.PIPE).stdout


def train(bench, model, *flags):
    folder, start = bench.scratch / "probe", time.perf_counter()
    probe("train", "--model", model, "--out", folder, *flags)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6
    print(f"trained in {time.perf_counter() - start:.0f} s; the most memory so far {peak:.1f} GB\n")
    return folder


def scored(folder, *flags):
    report = json.loads(probe("eval", folder, "--json", *flags))
    figures = {k: v for k, v in (report | report["controls"]).items() if isinstance(v, float)}
    header(*figures)
    row(*(f"{value:.3f}" for value in figures.values()))
    print(f"\n{report['verdict']}\n")
    return report


def _on_pairs(bench, *flags):
    folder = train(bench, GPT2, "--analogies", bench.data / "analogies/pairs.tsv", *flags)
    report = scored(folder)
    header("found", "share")
    for category in report["categories"]:
        row(category["found"].replace("|", "and"), f"{category['share']['value']:.1%}")
    return folder


def default(bench):
    folder = _on_pairs(bench)
    cases = bench.random.sample(analogies.testing(Probe("", folder).card.analogies), 300)
    program = bench.load("mind.su", sources={"Reader": folder})
    answers = program.map("main", [c.text for c in cases], [c.terms[-1].key for c in cases])
    right = np.array([a == c.terms[-1].value for a, c in zip(answers, cases, strict=True)])
    declined = np.array(answers) == "nothing"
    print()
    header("`mind.su` right", "wrong", "nothing")
    row(share(right), share(~right & ~declined), share(declined & ~right))


def open_vocabulary(bench):
    _on_pairs(bench, "--space", "minilm")


def mlp(bench):
    _on_pairs(bench, "--encoder", "mlp", "--epochs", "30")


def intents(bench):
    taught, tested = (
        bench.random.sample([r for r in bench.rows(name) if r["intent"] != "oos"], count)
        for name, count in (("clinc150/train.csv", 3000), ("clinc150/val.csv", 1500))
    )
    files = [
        bench.write(
            name, [json.dumps({"text": r["text"], "concepts": [r["intent"]]}) for r in rows]
        )
        for name, rows in (("taught.jsonl", taught), ("tested.jsonl", tested))
    ]
    folder = train(bench, GPT2, "--examples", files[0])
    scored(folder, "--examples", files[1])
    reader = Probe("", folder)
    (texts, labels), (others, truths) = (
        ([r["text"].strip() for r in rows], [r["intent"] for r in rows])
        for rows in (taught, tested)
    )
    header("logistic regression's C", "accuracy")
    for strength in (0.01, 0.1, 1):
        peer = make_pipeline(StandardScaler(), LogisticRegression(C=strength, max_iter=500))
        peer.fit(reader.training_states(texts), labels)
        row(strength, f"{peer.score(reader.states.of(others), truths):.3f}")


def questions(bench):
    model, squad = "HuggingFaceTB/SmolLM2-135M-Instruct", bench.data / "squad"
    folder = train(bench, model, "--questions", squad / "train.jsonl")
    drift = scored(folder, "--questions", squad / "dev.jsonl", "--limit", "300")["drift"]
    header(*drift[0])
    for cells in drift:
        *names, before, after, change = cells.values()
        interval = "{value:+.3f} ({low:+.3f} to {high:+.3f})".format(**change)
        row(*names, f"{before:.3f}", f"{after:.3f}", interval)


if __name__ == "__main__":
    sections = default, open_vocabulary, intents, questions, mlp
    Bench(__doc__, {section.__name__: section for section in sections}).run()
