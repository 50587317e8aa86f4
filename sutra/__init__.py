"""Sutra: vector-symbolic programs over frozen text embeddings."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sutra.api import (
        Diagnostic,
        Embedder,
        Match,
        Program,
        SutraError,
        SutraWarning,
        compile,
        load,
    )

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


def load_ipython_extension(shell: Any) -> None:
    """What `%load_ext sutra` calls."""
    from sutra.ide import notebook

    notebook.load(shell)


def __getattr__(name: str) -> Any:
    # Imported on first use, so that the command can choose how its imports are made.
    if name not in __all__:
        raise AttributeError(f"module 'sutra' has no attribute {name!r}")
    from sutra import api

    return getattr(api, name)


def __dir__() -> list[str]:
    return __all__
