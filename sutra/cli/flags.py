"""The arguments and options that several commands take."""

from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any, TypeVar

import click

from sutra.options import DEFAULT_MAX_STEPS
from sutra_runtime import files
from sutra_runtime.algebra.binding import SCHEMES
from sutra_runtime.substrate.names import ALIASES

F = TypeVar("F", bound=Callable[..., Any])

PATH = click.Path(path_type=Path, readable=False)


def flag(name: str, help: str) -> Callable[[F], F]:
    return click.option(name, is_flag=True, help=help)


def _sources(_: object, __: object, pairs: tuple[str, ...]) -> dict[str, list[str]]:
    named: dict[str, list[str]] = {}
    for pair in pairs:
        name, _, path = pair.partition("=")
        if not path or not name.isidentifier():
            raise click.BadParameter("expected NAME=PATH")
        named.setdefault(name, []).append(path)
    return named


def _page(_: object, __: object, html: Path | None) -> Path | None:
    if html and (html.is_dir() or not html.parent.is_dir()):
        raise click.BadParameter(f"cannot write {html}: name a file in a folder that exists")
    return html


def rows(_: object, __: object, each: str | None) -> Path | None:
    return files.STANDARD_INPUT if each == "-" else None if each is None else Path(each)


substrate = click.option(
    "--substrate",
    metavar="S",
    help=f"{', '.join(ALIASES)}, a Hugging Face name, a folder or random:D.",
)
binding = click.option("--binding", metavar="B", help=f"{', '.join(SCHEMES)}.")
raw = flag("--raw", "Neither centre nor normalise embeddings.")
trust = flag("--trust-remote-code", "Let a model run its own code.")
sources = click.option(
    "--source",
    "sources",
    metavar="NAME=PATH",
    multiple=True,
    callback=_sources,
    help="Read the declaration NAME from PATH. Repeatable.",
)
call = click.option("--call", metavar="NAME", help="Run this in place of main.")
json = flag("--json", "One JSON value a line.")
html = click.option("--html", type=PATH, callback=_page, help="Also write the report as a page.")

_OPTIONS = (
    substrate,
    binding,
    sources,
    raw,
    click.option(
        "--max-steps", default=DEFAULT_MAX_STEPS, help="Loop rounds and calls a run may take."
    ),
    click.option("--backend", type=click.Choice(["numpy", "torch"]), default="numpy"),
    click.option("--device", metavar="D", help="For torch: cpu, cuda or mps."),
    click.option("--optimise/--no-optimise", default=True, help="It never changes a result."),
    trust,
)


def options(command: F) -> F:
    """One for each field of `Options`."""
    return reduce(lambda inner, option: option(inner), reversed(_OPTIONS), command)
