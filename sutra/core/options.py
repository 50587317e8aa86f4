"""What a caller can choose about a run."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from sutra_runtime.faults import Fault
from sutra_runtime.substrate.opaque import Function

DEFAULT_MAX_STEPS = 1_000_000


class Options(NamedTuple):
    """Named as the command's flags. These win over a program's own settings."""

    substrate: str | Path | Function | None = None
    binding: str | None = None
    raw: bool = False
    sources: Mapping[str, str | Path | Sequence[str | Path]] | None = None
    max_steps: int = DEFAULT_MAX_STEPS
    trust_remote_code: bool = False
    backend: str = "numpy"
    device: str | None = None
    optimise: bool = True
    seed: int = 0
    raster: str | Path | None = None

    def verify(self) -> None:
        if not isinstance(self.max_steps, int) or not 0 < self.max_steps < 2**62:
            raise Fault("usage", "the step budget is a positive whole number")
        if not isinstance(self.binding or "", str) or not isinstance(
            self.substrate or "", str | Path | Function
        ):
            raise Fault("usage", "`binding` is a name, and `substrate` a name or an `Embedder`")
        if not isinstance(self.sources or {}, Mapping) or not all(
            isinstance(path, str | PathLike)
            for name in self.sources or {}
            for path in self.places(name)
        ):
            raise Fault("usage", "`sources` is a dict from declared names to paths")
        if not isinstance(self.seed, int) or self.seed < 0:
            raise Fault("usage", "`seed` is a whole number from 0 up")
        if (self.seed or self.raster) and self.backend != "spiking":
            raise Fault("usage", "`seed` and `raster` are for the spiking back end")

    def places(self, name: str) -> list[Any]:
        """Where the caller wants a declaration read from. Only `rows` can use several."""
        given = (self.sources or {}).get(name, [])
        return list(given) if isinstance(given, list | tuple) else [given]
