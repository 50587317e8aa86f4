"""Reading a program's text."""

from pathlib import Path

from sutra.core.source import MAX_SOURCE, Source
from sutra_runtime import files


def read_source(path: Path) -> Source:
    with files.opened(path) as file:
        data = file.read(4 * MAX_SOURCE + 4)
    return Source(str(path), data.decode(errors="surrogateescape"), path.parent)
