"""The probe on real models: its cost, its scores and its controls."""

import json
import re
import resource
import subprocess
import time
from collections import ChainMap

import numpy as np
from common import SUTRA, Bench, header, row, share
from PIL import Image
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from timing import once

from sutra_runtime.probe import analogies, datasets
from sutra_runtime.probe.model import LanguageModel
from sutra_runtime.probe.probe import Probe, locate
from sutra_runtime.probe.steering import steer
from sutra_runtime.probe.words import blends

GPT2, SMALL = "openai-community/gpt2-medium", "openai-community/gpt2"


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
    reader, text = Probe("", folder), prose(bench, "dev").read_text("utf-8")
    keys = {key.lower() for pairs in reader.card.analogies.values() for key, _ in pairs}
    sentences = [s for s in re.split(r"(?<=[.?])\s+", text) if keys & set(s.lower().split())]
    read = share(reader.are_familiar(sentences))
    print(f"\nof {len(sentences):,} sentences with a key, {read} are read")


def words(bench):
    """A probe of gpt2, taught from SQuAD's training paragraphs and tried on its others."""
    taught, unseen = (prose(bench, name) for name in ("train", "dev"))
    model = LanguageModel(locate(SMALL), "exact", False)
    texts = model.split(datasets.read_passages(taught))
    one_pass = 5 * once(lambda: [None for _ in model.every_token(texts[::5], [model.depth])])
    print(f"one pass over {sum(len(text.ids) for text in texts):,} tokens: {one_pass:.0f} s")
    folder = train(bench, SMALL, "--text", taught)
    known, asked = Probe("", folder).labels, {}
    for text in datasets.read_passages(unseen):
        for found in re.finditer(r"(?<= )[A-Za-z]+(?=[ ,.])", text):
            asked[found[0].lower()] = text[: found.end()][-120:].lstrip(), found[0]
    new = bench.random.sample(sorted(asked.keys() - {*known, *blends(known)}), 1000)
    among = bench.write("among.txt", {*new, *bench.random.sample(sorted(known), 6400)})
    program = bench.load("steer.su", sources={"Reader": folder, "Words": among})
    header("layer", "`word_at` reads an untaught word", "another word", "none")
    for layer in range(2, 7):
        read = np.array(
            program.map("word_at", *zip(*map(asked.get, new), strict=True), [layer] * 1000)
        )
        row(layer, share(read == new), share((read != new) & (read != "")), share(read == ""))
    print()
    report = probe("eval", folder, "--text", unseen, "--limit", "200", "--json")
    layers = json.loads(report)["layers"]
    header(*layers[0])
    for layer, *cells in map(dict.values, layers):
        row(layer, *(f"{cell['value']:.1%}" for cell in cells))


def prose(bench, name):
    lines = (bench.data / f"squad/{name}.jsonl").read_text("utf-8").splitlines()
    return bench.write(f"{name}.txt", {json.loads(line)["context"] + "\n": 0 for line in lines})


def steering(bench):
    """The pairs are of countries whose capital gpt2 gives, after one example or two."""
    model = LanguageModel(locate(SMALL), "exact", False)
    capitals = {
        r["name"]: r["capital"] for r in bench.rows("countries/countries.csv") if r["capital"]
    }
    header("examples", "countries known", "follows, at layer 2", "at 6", "with a random direction")
    for shown in (["Peru"], ["Kenya", "Chile"]):
        start = "".join(f"The capital of {c} is {capitals[c]}. " for c in shown)
        prompts = {c: f"{start}The capital of {c} is" for c in capitals if c not in shown}
        said = ChainMap(*model.generate(list(prompts.values()), 5))
        known = [c for c, text in prompts.items() if said[text].strip().startswith(capitals[c])]
        pairs = [bench.random.sample(known, 2) for _ in range(100)]
        shares = (
            share(
                steer(model, prompts[at], at, to, layer, 5, control)
                .strip()
                .startswith(capitals[to])
                for at, to in pairs
            )
            for layer, control in ((2, False), (6, False), (6, True))
        )
        row(len(shown), len(known), *shares)


def digits(bench):
    """scikit-learn's handwritten digits, of 8 by 8 pixels, shown to a model that sees."""
    data, rows = load_digits(), []
    drawn = dict.fromkeys(bench.random.randrange(len(data.target)) for _ in range(900))
    for i in list(drawn)[:600]:
        pixels = (255 - data.images[i] * 15.9).astype(np.uint8)
        Image.fromarray(pixels).resize((64, 64), Image.BICUBIC).save(bench.scratch / f"{i}.png")
        rows.append(f"What digit is this?,{i}.png,{data.target[i]}")
    taught = bench.write("taught.csv", ["text,image,concepts", *rows[:500]])
    reader = Probe("", train(bench, "HuggingFaceTB/SmolVLM-256M-Instruct", "--examples", taught))
    tested = datasets.read_examples(bench.write("tested.csv", ["text,image,concepts", *rows[500:]]))
    readings = reader.familiar([example.text for example in tested])
    read = np.array(reader.labels)[(readings @ reader.entries.collection.units.T).argmax(axis=1)]
    is_right, is_found = read == [e.terms[0].value for e in tested], readings.any(axis=1)
    header("right", "wrong", "not found")
    row(share(is_right & is_found), share(~is_right & is_found), share(~is_found))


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
    sections = default, words, steering, digits, open_vocabulary, intents, questions, mlp
    Bench(__doc__, {section.__name__: section for section in sections}).run()
