"""What a caller can choose about a run."""

import os
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from sutra_runtime.faults import Fault
from sutra_runtime.stores.place import is_url
from sutra_runtime.substrate import names

DEFAULT_MAX_STEPS = 1_000_000


class Options(NamedTuple):
    """Named as the command's flags. These win over a program's own settings."""

    substrate: str | Path | None = None
    binding: str | None = None
    raw: bool = False
    sources: Mapping[str, str | Path | Sequence[str | Path]] | None = None
    max_steps: int = DEFAULT_MAX_STEPS
    trust_remote_code: bool = False
    backend: str = "numpy"
    device: str | None = None
    optimise: bool = True

    def verify(self) -> None:
        if not isinstance(self.max_steps, int) or not 0 < self.max_steps < 2**62:
            raise Fault("usage", "the step budget is a positive whole number")
        if not isinstance(self.binding or "", str) or not isinstance(
            self.substrate or "", str | Path
        ):
            raise Fault("usage", "`binding` and `substrate` are names")
        if not isinstance(self.sources or {}, Mapping) or not all(
            isinstance(path, str | PathLike)
            for name in self.sources or {}
            for path in self.places(name)
        ):
            raise Fault("usage", "`sources` is a dict from declared names to paths")

    def anchored(self, folder: Path) -> "Options":
        """With its relative paths taken from `folder`, whatever the working directory."""

        def anchor(path: Any) -> Any:
            return path if is_url(path) else folder / os.path.expanduser(path)  # noqa: PTH111

        is_folder = self.substrate and isinstance(
            names.resolve(str(self.substrate), folder), names.Folder
        )
        return self._replace(
            substrate=anchor(self.substrate) if is_folder else self.substrate,
            sources={name: [*map(anchor, self.places(name))] for name in self.sources or {}},
        )

    def places(self, name: str) -> list[Any]:
        """Where the caller wants a declaration read from. Only `rows` can use several."""
        given = (self.sources or {}).get(name, [])
        return list(given) if isinstance(given, list | tuple) else [given]
