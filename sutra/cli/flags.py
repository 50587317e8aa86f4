"""The arguments and options that several commands take."""

from collections.abc import Callable, Iterator
from functools import partial, wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import BadParameter, Option, Typer

from sutra.core.options import Options
from sutra_runtime import files
from sutra_runtime.algebra.binding import SCHEMES
from sutra_runtime.substrate.names import ALIASES

new_app = partial(Typer, add_completion=False, rich_markup_mode=None)


def flag(name: str, help: str) -> Any:
    return Option(name, help=help)


def _page(html: Path | None) -> Path | None:
    if html and (html.is_dir() or not html.parent.is_dir()):
        raise BadParameter(f"cannot write {html}: name a file in a folder that exists")
    return html


def rows(path: str) -> Path:
    return files.STANDARD_INPUT if path == "-" else Path(path)


def programs(paths: list[str]) -> Iterator[Path]:
    """Each file, and the `.su` files under each folder."""
    for path in map(rows, paths):
        yield from sorted(path.rglob("*.su")) if path.is_dir() else [path]


def by_name(sources: list[str] | None) -> dict[str, list[str]]:
    named: dict[str, list[str]] = {}
    for name, _, path in (pair.partition("=") for pair in sources or ()):
        if not path or not name.replace(".", "_").isidentifier():
            raise BadParameter("expected NAME=PATH", param_hint="'--source'")
        named.setdefault(name, []).append(path)
    return named


_SUBSTRATES = (
    f"{', '.join(ALIASES)}, a Hugging Face name, a folder, ollama:MODEL, openai:MODEL or random:D."
)
_SOURCES = "Read the declaration NAME from PATH. Repeatable."

Substrate = Annotated[str | None, Option(metavar="S", help=_SUBSTRATES)]
Binding = Annotated[str | None, Option(metavar="B", help=f"{', '.join(SCHEMES)}.")]
Raw = Annotated[bool, flag("--raw", "Neither centre nor normalise embeddings.")]
Trust = Annotated[bool, flag("--trust-remote-code", "Let a model run its own code.")]
Sources = Annotated[list[str] | None, Option("--source", metavar="NAME=PATH", help=_SOURCES)]
Call = Annotated[str | None, Option(metavar="NAME", help="Run this in place of main.")]
Json = Annotated[bool, flag("--json", "One JSON value a line.")]
Html = Annotated[Path | None, Option(callback=_page, help="Also write the report as a page.")]

_OPTIONS = {
    "substrate": Substrate,
    "binding": Binding,
    "sources": Sources,
    "raw": Raw,
    "max_steps": Annotated[int, Option(help="Loop rounds and calls a run may take.")],
    "backend": Literal["numpy", "torch", "spiking"],
    "device": Annotated[str | None, Option(metavar="D", help="For torch: cpu, cuda or mps.")],
    "seed": Annotated[int, Option(help="For spiking: it wires the network.")],
    "raster": Annotated[
        Path | None, Option(callback=_page, help="For spiking: plot the first snaps' spikes.")
    ],
    "optimise": Annotated[bool, Option(help="It never changes a result.")],
    "trust_remote_code": Trust,
}


def with_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Give a command a flag for each field of `Options`, which it gets as its first argument."""

    @wraps(command, assigned=("__name__", "__doc__"))
    def run(**given: Any) -> Any:
        given["sources"] = by_name(given["sources"])
        return command(Options(**{name: given.pop(name) for name in _OPTIONS}), **given)

    own = list(signature(command).parameters.values())[1:]
    shared = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=getattr(Options(), name), annotation=type)
        for name, type in _OPTIONS.items()
    ]
    run.__signature__ = signature(command).replace(parameters=own + shared)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in own + shared}
    return run
