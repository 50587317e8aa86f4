"""`sutra probe`: train a probe, read with it, and score it."""

from pathlib import Path
from typing import Any

import click

from sutra.arguments import string
from sutra.cli import flags
from sutra.cli.output import err, out, width
from sutra.diagnostics import one_line
from sutra.values import to_json
from sutra_runtime.faults import Fault
from sutra_runtime.probe import analogies as prompts
from sutra_runtime.probe import drift, evaluation, lessons
from sutra_runtime.probe.extraction import extract
from sutra_runtime.probe.model import DTYPES
from sutra_runtime.probe.probe import Probe
from sutra_runtime.probe.probe import train as fit
from sutra_runtime.probe.states import REDUCTIONS
from sutra_runtime.probe.training import Method
from sutra_runtime.substrate.space import open_space

_folder = click.argument("folder", metavar="DIR", type=flags.PATH)
_moved = click.option("--model", help="Where the probe's own model is, if it has moved.")
_examples = click.option(
    "--examples", type=flags.PATH, help="`text` with `concepts`, `pairs` or other columns."
)
_questions = click.option(
    "--questions", type=flags.PATH, help="`context`, `question` and `answers`."
)


@click.group()
def command() -> None:
    """Read concepts out of a language model."""


def _at_most_one(**given: Path | None) -> None:
    if len(named := [f"--{name}" for name, path in given.items() if path]) > 1:
        raise click.UsageError(f"{' and '.join(named)} cannot go together")


@command.command()
@click.option("--model", required=True, help="A causal Hugging Face model, or a folder.")
@click.option("--out", metavar="DIR", required=True, type=flags.PATH, help="The probe's folder.")
@click.option(
    "--analogies", type=flags.PATH, help="`domain`, `key` and `value`. By default, a small set."
)
@_examples
@_questions
@click.option("--arithmetic/--no-arithmetic", default=True, help="Add sums to the analogies.")
@click.option("--space", metavar="S", help="Map into this substrate: an open vocabulary.")
@click.option("--encoder", type=click.Choice(["closed-form", "mlp"]), default=Method().encoder)
@click.option("--width", type=click.IntRange(8, 16_384), default=Method().width, help="The MLP's.")
@click.option(
    "--epochs", type=click.IntRange(1), default=Method().epochs, help="The MLP's, at most."
)
@click.option("--layers", help="As 12-24 or 6,9,12. By default, the later half.")
@click.option(
    "--reduce", type=click.Choice(list(REDUCTIONS)), default="bands", help="Sums layers up."
)
@click.option("--dtype", type=click.Choice(DTYPES), help="What the model computes in.")
@flags.trust
def train(
    model: str,
    out: Path,
    analogies: Path | None,
    examples: Path | None,
    questions: Path | None,
    arithmetic: bool,
    space: str | None,
    encoder: str,
    width: int,
    epochs: int,
    **options: Any,
) -> None:
    """Fit a probe to a model."""
    _at_most_one(analogies=analogies, examples=examples, questions=questions)
    lesson: Any
    if examples:
        lesson = lessons.read_examples(examples)
    elif questions:
        lesson = [e for asked in lessons.read_questions(questions) for e in lessons.growing(asked)]
    else:
        lesson = prompts.read(analogies or prompts.SAMPLE)
        lesson |= prompts.arithmetic(lesson) if arithmetic else {}
    trust = options["trust_remote_code"]
    substrate = open_space(space, trust_remote_code=trust) if space else None
    card = fit(model, out, lesson, Method(encoder, width, epochs), substrate=substrate, **options)
    err(f"wrote a probe of {len(card.concepts):,} concepts to {out}")


@command.command()
@_folder
@click.argument("text")
@click.option(
    "--generate", metavar="N", type=click.IntRange(1), help="Read again after N more tokens."
)
@_moved
@flags.json
@flags.trust
def read(folder: Path, text: str, generate: int | None, json: bool, **options: Any) -> None:
    """Show the concepts in the model's state after a text."""
    probe, texts = Probe(str(folder), folder, **options), [string(text)]
    if generate:
        texts.append(texts[0] + probe.states.generate(texts, generate)[0])
    labels = probe.labels
    for said, extraction in zip(texts, extract(probe, texts, probe.read(texts)), strict=True):
        category = extraction.category() if probe.card.analogies else None
        found = [
            (labels[id], score, [labels[k] for k in keys]) for id, score, keys in extraction.found
        ]
        if json:
            concepts = [{"concept": c, "score": score, "keys": keys} for c, score, keys in found]
            out(to_json({"text": said, "category": category, "concepts": concepts}))
            continue
        lines = [f"after {to_json(said)}"] * bool(generate) + [category] * bool(category)
        lines += [f"{s:.2f}  {' * '.join(k) + ' -> ' if k else ''}{c}" for c, s, k in found]
        out("\n".join(one_line(str(line)) for line in lines) or "None")


@command.command("eval")
@_folder
@_examples
@_questions
@click.option("--limit", type=click.IntRange(1), help="Take only the file's first rows.")
@_moved
@flags.json
@flags.html
@flags.trust
def evaluate(
    folder: Path,
    examples: Path | None,
    questions: Path | None,
    limit: int | None,
    json: bool,
    html: Path | None,
    **options: Any,
) -> None:
    """Score a probe on texts that it has not seen, with controls."""
    from sutra.report import page, terminal

    _at_most_one(examples=examples, questions=questions)
    probe = Probe(str(folder), folder, **options)
    if questions:
        report = drift.evaluate_questions(probe, lessons.read_questions(questions)[:limit])
    elif examples:
        report = evaluation.evaluate(probe, lessons.read_examples(examples)[:limit])
    elif probe.card.analogies:
        report = evaluation.evaluate(probe)
    else:
        title = "this probe has no analogies of its own to be scored on"
        raise Fault("usage", title, "give `--examples FILE` or `--questions FILE`")
    summary = [report.title, *report.verdict]
    out(to_json(report.plain()) if json else terminal.tables(report.sheets, summary, width()))
    if html:
        html.write_text(page.tables(report.title, report.verdict, report.sheets), "utf-8")
