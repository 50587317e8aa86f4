"""Everything that a program can use without declaring it. Importing a topic declares it."""

from sutra.ir.operations import PRELUDE
from sutra.prelude import (  # noqa: F401
    algebra,
    collections,
    graphs,
    maps,
    memory,
    numbers,
    patterns,
    probes,
    questions,
    stores,
    structures,
    tables,
    text,
    truth,
)

__all__ = ["PRELUDE"]
