"""Writing a file so that a full disk or a kill leaves the old one or the new."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# For a folder of Sutra's own. It keeps the suffix, which numpy insists on.
OWN = "draft-{}"


@contextmanager
def replacing(path: Path, name: str = ".{}.draft") -> Iterator[Path]:
    """Gives a path to write to, which takes the place of `path` if all goes well."""
    draft = path.with_name(name.format(path.name))
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
