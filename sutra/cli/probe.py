"""`sutra probe`: train a probe, read with it, and score it."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, BadParameter, Option

from sutra.cli import flags
from sutra.cli.output import err, out, width
from sutra.core.diagnostics import one_line
from sutra.driver.arguments import string
from sutra.values.kinds import to_json
from sutra_runtime import files
from sutra_runtime.faults import Fault
from sutra_runtime.memory.codebook import Codebook
from sutra_runtime.probe import analogies as prompts
from sutra_runtime.probe import datasets, drift, evaluation
from sutra_runtime.probe.extraction import extract
from sutra_runtime.probe.layer_map import layer_map
from sutra_runtime.probe.model import Dtype
from sutra_runtime.probe.probe import Probe, train_on_text
from sutra_runtime.probe.probe import train as fit
from sutra_runtime.probe.training import Method
from sutra_runtime.probe.word_evaluation import evaluate_text
from sutra_runtime.substrate.space import open_space

app = flags.new_app(name="probe", help="Read concepts out of a language model.")

Folder = Annotated[Path, Argument(metavar="DIR")]
Moved = Annotated[str | None, Option(help="Where the probe's own model is, if it has moved.")]
Served = Annotated[str | None, Option(help="The probe's own substrate, if it is a server's.")]
Examples = Annotated[Path | None, Option(help="`text` with `concepts`, `pairs` or other columns.")]
Questions = Annotated[Path | None, Option(help="`context`, `question` and `answers`.")]

Text = Annotated[Path | None, Option(help="Plain text, for a probe of words at every layer.")]

_USUAL = Method()


def _at_most_one(**given: Path | None) -> None:
    if len(named := [f"--{name}" for name, path in given.items() if path]) > 1:
        raise BadParameter(f"{' and '.join(named)} cannot go together")


def _open(folder: Path, model: str | None, substrate: str | None, trust: bool) -> Probe:
    space = open_space(substrate, trust_remote_code=trust) if substrate else None
    return Probe(str(folder), folder, space, model=model, trust_remote_code=trust)


@app.command()
def train(
    model: Annotated[str, Option(help="A causal Hugging Face model, or a folder.")],
    out: Annotated[Path, Option(metavar="DIR", help="The probe's folder.")],
    analogies: Annotated[
        Path | None, Option(help="`domain`, `key` and `value`. By default, a small set.")
    ] = None,
    examples: Examples = None,
    questions: Questions = None,
    text: Text = None,
    arithmetic: Annotated[bool, Option(help="Add sums to the analogies.")] = True,
    space: Annotated[
        str | None, Option(metavar="S", help="Map into this substrate: an open vocabulary.")
    ] = None,
    encoder: Literal["closed-form", "mlp"] = "closed-form",
    width: Annotated[int, Option(min=8, max=16_384, help="The MLP's.")] = _USUAL.width,
    epochs: Annotated[int, Option(min=1, help="The MLP's, at most.")] = _USUAL.epochs,
    layers: Annotated[
        str | None,
        Option(help="As 12-24 or 6,9,12. By default the later half, or with --text all."),
    ] = None,
    reduce: Annotated[Literal["bands", "kmeans"], Option(help="Sums layers up.")] = "bands",
    dtype: Annotated[Dtype | None, Option(help="What the model computes in.")] = None,
    trust_remote_code: flags.Trust = False,
) -> None:
    """Fit a probe to a model."""
    _at_most_one(analogies=analogies, examples=examples, questions=questions, text=text)
    shared: Any = {"layers": layers, "dtype": dtype, "trust_remote_code": trust_remote_code}
    if text:
        if (encoder, reduce) != (_USUAL.encoder, "bands"):
            raise BadParameter("--encoder and --reduce cannot go with --text")
        meanings = open_space(space or "minilm", trust_remote_code=trust_remote_code)
        card = train_on_text(model, out, datasets.read_passages(text), meanings, **shared)
        err(f"wrote a probe of {len(card.concepts):,} words to {out}")
        return
    lesson: Any
    if examples:
        lesson = datasets.read_examples(examples)
    elif questions:
        lesson = [
            e for asked in datasets.read_questions(questions) for e in datasets.growing(asked)
        ]
    else:
        lesson = prompts.read(analogies or prompts.SAMPLE)
        lesson |= prompts.arithmetic(lesson) if arithmetic else {}
    substrate = open_space(space, trust_remote_code=trust_remote_code) if space else None
    method = Method(encoder, width, epochs)
    card = fit(model, out, lesson, method, substrate=substrate, reduce=reduce, **shared)
    err(f"wrote a probe of {len(card.concepts):,} concepts to {out}")


@app.command()
def read(
    folder: Folder,
    text: str,
    generate: Annotated[
        int | None, Option(metavar="N", min=1, help="Read again after N more tokens.")
    ] = None,
    image: Annotated[str | None, Option(metavar="FILE", help="For a model that sees.")] = None,
    model: Moved = None,
    substrate: Served = None,
    json: flags.Json = False,
    trust_remote_code: flags.Trust = False,
) -> None:
    """Show the concepts in the model's state after a text."""
    probe, shown = _open(folder, model, substrate, trust_remote_code), [string(text)]
    if generate:
        shown.append(
            shown[0] + probe.states.generate(probe.with_images(shown, [image]), generate)[0]
        )
    texts, labels = probe.with_images(shown, [image] * len(shown)), probe.labels
    readings = probe.familiar(texts)
    for said, reading, extraction in zip(
        shown, readings, extract(probe, texts, readings), strict=True
    ):
        category = extraction.category() if probe.card.analogies and reading.any() else None
        found = [
            (labels[id], score, [labels[k] for k in keys]) for id, score, keys in extraction.found
        ]
        if json:
            concepts = [{"concept": c, "score": score, "keys": keys} for c, score, keys in found]
            out(
                to_json(
                    {
                        "text": said,
                        "found": bool(reading.any()),
                        "category": category,
                        "concepts": concepts,
                    }
                )
            )
            continue
        lines = [f"after {to_json(said)}"] * bool(generate) + [category] * bool(category)
        lines += ["not found: this is unlike any text that the probe was taught"] * (
            not reading.any()
        )
        lines += [f"{s:.2f}  {' * '.join(k) + ' -> ' if k else ''}{c}" for c, s, k in found]
        out("\n".join(one_line(str(line)) for line in lines) or "None")


@app.command("map")
def show_map(
    folder: Folder,
    text: str,
    words: Annotated[
        Path | None, Option(help="The words to read among. By default, those that it was taught.")
    ] = None,
    model: Moved = None,
    substrate: Served = None,
    json: flags.Json = False,
    html: flags.Html = None,
    trust_remote_code: flags.Trust = False,
) -> None:
    """Show what is read at each layer and token, beside the logit lens."""
    from sutra.report import layer_map as report

    probe = _open(folder, model, substrate, trust_remote_code)
    among = Codebook(str(words), files.read_words(words), probe.space).entries if words else None
    if among and not len(among.ids):
        raise Fault("empty", f"{words} has no words")
    found = layer_map(probe, string(text), among)
    out(to_json(found.plain()) if json else report.text(found, width()))
    if html:
        html.write_text(report.whole_page(found), "utf-8")


@app.command("eval")
def evaluate(
    folder: Folder,
    examples: Examples = None,
    questions: Questions = None,
    text: Text = None,
    limit: Annotated[int | None, Option(min=1, help="Take only the file's first rows.")] = None,
    model: Moved = None,
    substrate: Served = None,
    json: flags.Json = False,
    html: flags.Html = None,
    trust_remote_code: flags.Trust = False,
) -> None:
    """Score a probe on texts that it has not seen, with controls."""
    from sutra.report import page, terminal

    _at_most_one(examples=examples, questions=questions, text=text)
    probe = _open(folder, model, substrate, trust_remote_code)
    if probe.reads_words != bool(text):
        raise Fault("usage", "`--text FILE` scores a probe that was taught from text, and no other")
    if text:
        report = evaluate_text(probe, datasets.read_passages(text)[:limit])
    elif questions:
        report = drift.evaluate_questions(probe, datasets.read_questions(questions)[:limit])
    elif examples:
        report = evaluation.evaluate(probe, datasets.read_examples(examples)[:limit])
    elif probe.card.analogies:
        report = evaluation.evaluate(probe)
    else:
        title = "this probe has no analogies of its own to be scored on"
        raise Fault("usage", title, "give `--examples FILE` or `--questions FILE`")
    if json:
        out(to_json(report.plain()))
    else:
        out("\n".join(map(one_line, [report.title, *report.verdict, ""])))
        out(terminal.tables(report.tables, [], width()).rstrip())
    if html:
        html.write_text(page.tables(report.title, report.verdict, report.tables), "utf-8")
