"""`sutra probe`: train a probe, read with it, and score it."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sutra.cli.flags import Html, Json, Trust, check_page
from sutra.cli.output import err, out, width
from sutra.diagnostics import one_line
from sutra.values import to_json
from sutra_runtime.faults import Fault

if TYPE_CHECKING:
    from sutra_runtime.probe.probe import Probe

app = typer.Typer(help="Read concepts out of a language model.", no_args_is_help=True)

Encoder = StrEnum("Encoder", {"closed": "closed-form", "mlp": "mlp"})
Reduction = StrEnum("Reduction", ["bands", "kmeans"])
Dtype = StrEnum("Dtype", ["float32", "bfloat16", "float16"])

Folder = Annotated[Path, typer.Argument(metavar="DIR")]
Moved = Annotated[str | None, typer.Option(help="Where the probe's own model is, if it has moved.")]
Examples = Annotated[
    Path | None, typer.Option(help="`text` with `concepts`, `pairs` or other columns.")
]
Questions = Annotated[Path | None, typer.Option(help="`context`, `question` and `answers`.")]


def _at_most_one(**given: Path | None) -> None:
    if len(named := [f"--{name}" for name, path in given.items() if path]) > 1:
        raise typer.BadParameter(f"{' and '.join(named)} cannot go together")


@app.command()
def train(
    model: Annotated[str, typer.Option(help="A causal Hugging Face model, or a folder.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The probe's folder.")],
    analogies: Annotated[
        Path | None, typer.Option(help="`domain`, `key` and `value`. By default, a small set.")
    ] = None,
    examples: Examples = None,
    questions: Questions = None,
    arithmetic: Annotated[bool, typer.Option(help="Add sums to the analogies.")] = True,
    space: Annotated[
        str | None, typer.Option(metavar="S", help="Map into this substrate: an open vocabulary.")
    ] = None,
    encoder: Encoder = Encoder.closed,
    width: Annotated[int, typer.Option(min=8, max=16_384, help="The MLP's width.")] = 1024,
    epochs: Annotated[int, typer.Option(min=1, help="The most that the MLP trains for.")] = 60,
    layers: Annotated[
        str | None, typer.Option(help="As 12-24 or 6,9,12. By default, the later half.")
    ] = None,
    reduce: Annotated[Reduction, typer.Option(help="How layers are summed up.")] = Reduction.bands,
    dtype: Annotated[Dtype | None, typer.Option(help="What the model computes in.")] = None,
    trust_remote_code: Trust = False,
) -> None:
    """Fit a probe to a model."""
    from sutra_runtime.probe import analogies as prompts
    from sutra_runtime.probe import lessons, probe
    from sutra_runtime.probe.training import Method
    from sutra_runtime.substrate.space import open_space

    _at_most_one(analogies=analogies, examples=examples, questions=questions)
    lesson: Any
    if examples:
        lesson = lessons.read_examples(examples)
    elif questions:
        lesson = [e for asked in lessons.read_questions(questions) for e in lessons.growing(asked)]
    else:
        lesson = prompts.read(analogies or prompts.SAMPLE)
        lesson |= prompts.arithmetic(lesson) if arithmetic else {}
    card = probe.train(
        model,
        out,
        lesson,
        Method(encoder.value, width, epochs),
        substrate=open_space(space, trust_remote_code=trust_remote_code) if space else None,
        layers=layers,
        reduce=reduce.value,
        dtype=dtype.value if dtype else None,
        trust_remote_code=trust_remote_code,
    )
    err(f"wrote a probe of {len(card.concepts):,} concepts to {out}")


def _open(folder: Path, model: str | None, trust_remote_code: bool) -> "Probe":
    from sutra_runtime.probe.probe import Probe

    return Probe(str(folder), folder, model=model, trust_remote_code=trust_remote_code)


@app.command()
def read(
    folder: Folder,
    text: str,
    generate: Annotated[
        int, typer.Option(metavar="N", min=0, help="Read again after N more tokens.")
    ] = 0,
    model: Moved = None,
    json: Json = False,
    trust_remote_code: Trust = False,
) -> None:
    """Show the concepts in the model's state after a text."""
    from sutra.arguments import string
    from sutra_runtime.probe.extraction import extract

    probe, texts = _open(folder, model, trust_remote_code), [string(text)]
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


@app.command("eval")
def evaluate(
    folder: Folder,
    examples: Examples = None,
    questions: Questions = None,
    limit: Annotated[
        int | None, typer.Option(min=1, help="Take only the file's first rows.")
    ] = None,
    model: Moved = None,
    json: Json = False,
    html: Html = None,
    trust_remote_code: Trust = False,
) -> None:
    """Score a probe on texts that it has not seen, with controls."""
    from sutra.report import page, terminal
    from sutra_runtime.probe import drift, evaluation, lessons

    _at_most_one(examples=examples, questions=questions)
    check_page(html)
    probe = _open(folder, model, trust_remote_code)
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
