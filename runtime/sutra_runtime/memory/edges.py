"""Reading a graph's edges, and keeping those of a large file so that it is parsed once."""

import json
import os
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from sutra_runtime import files
from sutra_runtime.core import cache
from sutra_runtime.faults import Fault
from sutra_runtime.memory.graph import Edges, number

_WORTH_KEEPING = 1 << 20  # bytes


def read_edges(path: Path, names: Mapping[str, str] | None = None) -> Edges:
    """`names` is as for `read_triples`. What is kept is filed under a hash of the content."""
    if names:
        return number(*files.read_triples(path, names))

    def write(draft: Path) -> None:
        edges = number(*files.read_triples(path))
        if cache.checksum(path) != content:
            raise Fault("bad-file", f"{path} changed while it was being read")
        with draft.open("wb") as file:
            np.save(file, edges.triples)
            np.save(file, () if edges.weights is None else edges.weights)
            file.write(json.dumps(edges[:2]).encode())

    try:
        if os.path.isfile(path) and _WORTH_KEEPING <= path.stat().st_size <= files.MAX_FILE:  # noqa: PTH113
            content = cache.checksum(path)
            with cache.built(
                cache.folder("graphs") / f"{content}{path.suffix.lower()[:9]}.graph", write
            ).open("rb") as file:
                triples, weights = np.load(file), np.load(file)
                nodes, relations = json.loads(file.read())
            return Edges(nodes, relations, triples, weights if len(weights) else None)
    except (OSError, Fault) as error:
        if getattr(error, "code", "cache") != "cache":  # a graph can do without the cache
            raise
    return number(*files.read_triples(path))
