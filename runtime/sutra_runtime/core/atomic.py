"""Writing a file so that a full disk or a kill leaves the old one or the new."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

# For a folder of Sutra's own. It keeps the suffix, which numpy insists on.
OWN = "draft-{}"


@contextmanager
def replacing(path: Path, name: str = ".{}.draft", mode: int = 0o666) -> Iterator[Path]:
    """Gives a path to write to, which takes the place of `path` if all goes well.

    A file keeps its permissions and the links to it. A new one has no more than `mode`.
    """
    path = path.resolve()
    draft = path.with_name(name.format(path.name))
    try:
        draft.unlink(missing_ok=True)
        draft.touch(0o600 if path.exists() else mode & 0o666 | 0o600)
        yield draft
        with suppress(FileNotFoundError):
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
