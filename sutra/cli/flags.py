"""The options that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

from sutra_runtime.algebra.binding import SCHEMES
from sutra_runtime.faults import Fault
from sutra_runtime.substrate.names import ALIASES

Substrate = Annotated[
    str | None,
    typer.Option(
        metavar="S", help=f"{', '.join(ALIASES)}, a Hugging Face name, a folder or random:D."
    ),
]
Binding = Annotated[str | None, typer.Option(metavar="B", help=f"{', '.join(SCHEMES)}.")]
Raw = Annotated[bool, typer.Option("--raw", help="Neither centre nor normalise embeddings.")]
Trust = Annotated[bool, typer.Option("--trust-remote-code", help="Let a model run its own code.")]
Sources = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME=PATH", help="Read the declaration NAME from PATH. Repeatable."),
]
Call = Annotated[str | None, typer.Option(metavar="NAME", help="Run this in place of main.")]
MaxSteps = Annotated[int, typer.Option(help="Loop rounds and calls a run may take.")]
Json = Annotated[bool, typer.Option("--json", help="One JSON value a line.")]
Html = Annotated[Path | None, typer.Option(help="Also write the report as a page.")]


def sources(pairs: list[str] | None) -> dict[str, list[str]]:
    named: dict[str, list[str]] = {}
    for pair in pairs or ():
        name, _, path = pair.partition("=")
        if not path or not name.isidentifier():
            raise typer.BadParameter("expected NAME=PATH", param_hint="--source")
        named.setdefault(name, []).append(path)
    return named


def check_page(html: Path | None) -> None:
    """Before the work that the page is to show."""
    if html and (html.is_dir() or not html.parent.is_dir()):
        raise Fault("usage", f"cannot write {html}: name a file in a folder that exists")
