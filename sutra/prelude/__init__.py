"""Everything that a program can use without declaring it. Importing a topic declares it."""

from sutra.prelude import (
    algebra,
    collections,
    graphs,
    memory,
    numbers,
    patterns,
    probes,
    slates,
    text,
    truth,
    writes,
)
from sutra.prelude.builtin import PRELUDE

TOPICS = (
    numbers,
    truth,
    text,
    patterns,
    collections,
    algebra,
    memory,
    graphs,
    writes,
    slates,
    probes,
)

__all__ = ["PRELUDE", "TOPICS"]
