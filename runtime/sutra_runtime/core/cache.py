"""The disk cache: one folder a model, holding only what can be computed again.

Every lookup goes straight to a name, so start-up does not depend on how much is cached.
"""

import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import xxhash
from numpy.typing import NDArray

from sutra_runtime.core import atomic
from sutra_runtime.core.concurrency import waiting
from sutra_runtime.core.hashing import fingerprint
from sutra_runtime.faults import SetupFault

# Raise this when cached content would be computed differently.
_LAYOUT = "2"
_FOLDER_NAME = re.compile(r".+-[0-9a-f]{32}")
_OWN_FILE = re.compile(
    r"embeddings\.sqlite(-journal)?|tables-\d\.pickle|.*[0-9a-f]{32}.*\.(crc|lock)"
    r"|export\.lock|(export-.*\.txt|model\.onnx(\.data)?|(tokenizer|settings)\.json)(\.crc)?"
)


def root() -> Path:
    if chosen := os.environ.get("SUTRA_CACHE_DIR"):
        return Path(chosen)
    import platformdirs

    return platformdirs.user_cache_path("sutra")


def unusable(error: Exception) -> SetupFault:
    return SetupFault(
        "cache",
        f"cannot use the cache in {root()}: {getattr(error, 'strerror', None) or error}",
        "free some space, or set SUTRA_CACHE_DIR to a folder that you can write to",
    )


@contextmanager
def _reporting() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise unusable(error) from error


def folder(name: str, *identity: str) -> Path:
    """A private folder for whatever `identity` determines. `name` is for people."""
    readable = re.sub(r"[^\w.]+", "-", name, flags=re.ASCII)[-60:].strip("-.") or "model"
    path = root() / f"{readable}-{fingerprint([_LAYOUT, *identity])}"
    with _reporting():
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path


def folders() -> list[Path]:
    """The folders that `folder` made, and nothing else that a user keeps beside them."""
    return sorted(filter(_is_own, root().glob("*")))


def _is_own(folder: Path) -> bool:
    """A name proves little, so every file in it must be of a kind that Sutra writes there."""
    if not _FOLDER_NAME.fullmatch(folder.name) or folder.is_symlink():
        return False
    names = {path.name.removeprefix(atomic.OWN.format("")) for path in folder.glob("*")}
    return bool(names) and all(_OWN_FILE.fullmatch(n) or f"{n}.lock" in names for n in names)


def clear() -> None:
    with _reporting():
        for path in folders():
            shutil.rmtree(path)


def checksum(path: Path) -> str:
    digest, buffer = xxhash.xxh3_128(), memoryview(bytearray(1 << 18))
    with path.open("rb", buffering=0) as file:
        while size := file.readinto(buffer):
            digest.update(buffer[:size])
    return digest.hexdigest()


def is_whole(path: Path) -> bool:
    try:
        return Path(f"{path}.crc").read_bytes() == checksum(path).encode()
    except FileNotFoundError:
        return False


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """One process at a time works on `path`."""
    from filelock import FileLock

    with _reporting():
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with waiting("the cache"):
            lock = FileLock(f"{path}.lock").acquire()
        with lock:
            yield


def replace(path: Path, build: Callable[[Path], object]) -> None:
    """Under the lock. The checksum is written last, so a file cut short by a kill is not whole."""
    with atomic.replacing(path, atomic.OWN) as draft:
        build(draft)
        digest = checksum(draft)
    Path(f"{path}.crc").write_text(digest)


def built(path: Path, build: Callable[[Path], object]) -> Path:
    """Make sure that `path` holds, undamaged, what `build` writes to the path that it is given."""
    with _reporting():
        if not is_whole(path):
            with locked(path):
                if not is_whole(path):
                    replace(path, build)
    return path


def array(path: Path, compute: Callable[[], NDArray[np.generic]]) -> np.ndarray:
    """The array that `compute` gives, kept at `path` (a `.npy`) and mapped read-only."""
    return np.asarray(np.load(built(path, lambda draft: np.save(draft, compute())), mmap_mode="r"))
