"""From what a user types to the embedder that is meant. Nothing here loads a model."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from sutra_runtime.faults import SetupFault, did_you_mean, listing, quote

DEFAULT = "minilm"
ALIASES = {
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
    "mpnet": "sentence-transformers/all-mpnet-base-v2",
    "e5-small": "intfloat/e5-small-v2",
    "mxbai-large": "mixedbread-ai/mxbai-embed-large-v1",
    "gte-large": "thenlper/gte-large",
    "bge-large": "BAAI/bge-large-en-v1.5",
    "jina-v2": "jinaai/jina-embeddings-v2-base-en",
}
# So that a record's capacity can be checked without the model.
WIDTHS = dict(zip(ALIASES.values(), (384, 768, 384, 1024, 1024, 1024, 768), strict=True))
MIN_WIDTH, MAX_WIDTH = 8, 65_536
# What a space's name starts with, if it cannot be opened by that name alone.
FUNCTION, VECTORS = "python:", "vectors:"

_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)


class Random(NamedTuple):
    width: int


class Hub(NamedTuple):
    repo: str
    revision: str | None = None  # a commit; otherwise the one downloaded, or the latest


class Folder(NamedTuple):
    path: Path


class Served(NamedTuple):
    api: str
    model: str


def resolve(name: str, base: Path) -> Random | Hub | Folder | Served:
    """Read a substrate's name. A relative folder is looked for under `base`."""
    if name.lower() in ALIASES:
        return Hub(ALIASES[name.lower()])
    if name.lower().startswith("random:"):
        width = name.partition(":")[2]
        if re.fullmatch(r"[0-9]{1,6}", width) and MIN_WIDTH <= int(width) <= MAX_WIDTH:
            return Random(int(width))
        raise _unknown(name, f"give a width from {MIN_WIDTH} to {MAX_WIDTH:,}, as in random:1024")
    api, colon, served = name.partition(":")
    if colon and api.lower() in ("ollama", "openai"):
        if not served.strip():
            raise _unknown(name, f"name the server's model, as in {api}:nomic-embed-text")
        return Served(api.lower(), served)
    if name.startswith((FUNCTION, VECTORS)):
        raise _unknown(name, how_to_use(name))
    try:
        if name and (path := base / Path(name).expanduser()).is_dir():
            return Folder(path.resolve())
    except (OSError, RuntimeError) as error:
        raise _unknown(name, str(error)) from error
    if "/" not in name and (near := did_you_mean(name, [*ALIASES, "random:1024"], cutoff=0.54)):
        raise _unknown(name, near)
    if _HUB_NAME.fullmatch(name):
        return Hub(name)
    kinds = "a folder, a Hugging Face model, ollama:MODEL, openai:MODEL, random:D"
    raise _unknown(name, f"name {kinds}, {listing(ALIASES, 'or')}")


def how_to_use(name: str) -> str:
    if name.startswith(FUNCTION):
        return "it is a function: give it to `sutra.load` as `substrate=sutra.Embedder(...)`"
    if name.startswith(VECTORS):
        return "declare those vectors in the program, as a codebook"
    return f"run with `--substrate {name}`"


def model(name: str, revision: str | None = None) -> Hub | Folder:
    """A model by its folder or its Hugging Face name, with no aliases."""
    if os.path.isdir(path := os.path.expanduser(name)):  # noqa: PTH111, PTH112  (they never raise)
        return Folder(Path(path).resolve())
    if not _HUB_NAME.fullmatch(name) or not re.fullmatch(r"[0-9a-f]*", revision or ""):
        raise SetupFault("no-model", f"{quote(name)} is no folder, nor a Hugging Face model")
    return Hub(name, revision)


def _unknown(name: str, help: str) -> SetupFault:
    return SetupFault("unknown-substrate", f"there is no substrate {quote(name)}", help)


def calibration_texts() -> list[str]:
    """The texts whose mean is subtracted from every vector. Saved vectors depend on this list."""
    return Path(__file__).with_name("calibration.txt").read_text("utf-8").splitlines()


def prefix(model: str) -> str:
    """What a model's makers put before every text. E5 needs one that its files do not declare."""
    return "query: " if re.search(r"\be5-(small|base|large)", Path(model).name.lower()) else ""
