"""The Python front end."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack

from sutra.core.diagnostics import Diagnostic, SutraError, UsageError, reporting
from sutra.core.options import Options
from sutra.core.source import Source
from sutra.driver.program import Program
from sutra.loader.source import read_source
from sutra_runtime.faults import SutraWarning, did_you_mean, listing
from sutra_runtime.memory.matches import Match
from sutra_runtime.substrate.opaque import Function as Embedder

__all__ = [
    "Diagnostic",
    "Embedder",
    "Match",
    "Program",
    "SutraError",
    "SutraWarning",
    "compile",
    "load",
]


StrPath = str | os.PathLike[str]


class Settings(TypedDict, total=False):
    """Named as the command's flags."""

    substrate: StrPath | Embedder | None
    binding: str | None
    raw: bool
    sources: Mapping[str, StrPath | Sequence[StrPath]] | None
    max_steps: int
    trust_remote_code: bool
    backend: Literal["numpy", "torch", "spiking"]
    device: str | None
    optimise: bool
    seed: int
    raster: StrPath | None


def load(path: StrPath, **options: Unpack[Settings]) -> Program:
    """Read and check a `.su` file. No model is loaded until a call needs a new embedding."""
    with reporting():
        return _program(read_source(Path(path)), options)


def compile(text: str, **options: Unpack[Settings]) -> Program:
    """As `load`, from source text. Its paths are relative to the working directory."""
    with reporting():
        return _program(Source("<string>", text), options)


def _program(source: Source, options: Mapping[str, Any]) -> Program:
    for name in options.keys() - Options._fields:
        help = did_you_mean(name, Options._fields) or f"the options are {listing(Options._fields)}"
        raise UsageError([Diagnostic("usage", f"there is no option `{name}`", help=help)])
    return Program(source, Options(**options), print)
