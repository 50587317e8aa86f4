"""What a caller can choose about a run."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

DEFAULT_MAX_STEPS = 1_000_000


class Options(NamedTuple):
    """Named as the command's flags. These win over a program's own settings."""

    substrate: str | Path | None = None
    binding: str | None = None
    raw: bool = False
    sources: Mapping[str, str | Path] | None = None
    max_steps: int = DEFAULT_MAX_STEPS
    trust_remote_code: bool = False
