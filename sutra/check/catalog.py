"""What the checker is told about the world outside the program's text."""

from typing import NamedTuple

from sutra.check.names import Files
from sutra.core.diagnostics import Diagnostic
from sutra.core.source import Span
from sutra.values.environment import Environment
from sutra_runtime.memory.codebook import Codebook


class Rows(NamedTuple):
    columns: tuple[str, ...]
    rows: tuple[dict[str, str], ...]


class Catalog(NamedTuple):
    env: Environment
    data: dict[Span, Codebook | Rows | None]  # by the declared name's span; None if it is faulty
    problems: list[Diagnostic]
    files: Files
    concepts: Environment | None  # that of a probe whose vectors are not the substrate's
