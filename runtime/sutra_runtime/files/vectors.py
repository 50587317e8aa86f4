"""Embeddings that a user already has: labels and their vectors, in `.npz` or Parquet."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sutra_runtime.arrays import Floats, lengths
from sutra_runtime.faults import SetupFault, listing, quote
from sutra_runtime.files.formats import parsing
from sutra_runtime.files.text import checked

MAX_VECTOR_FILE = 8_000_000_000


class Labelled(NamedTuple):
    labels: list[str]
    vectors: Floats
    space: str | None  # the substrate that they say they are from


def read_vectors(path: Path) -> Labelled | None:
    """The file's embeddings, or None if it is not that kind of file."""
    if path.suffix.lower() not in (".npz", ".parquet"):
        return None
    with parsing(path, MAX_VECTOR_FILE) as file:
        if path.suffix.lower() == ".npz":
            with np.load(file, allow_pickle=False) as saved:
                arrays = {name: saved[name] for name in saved.files}
        elif (arrays := _columns(file)) == {}:
            return None
        space = arrays.pop("space", None)
        labels = _the(
            "labels",
            [n for n, a in arrays.items() if a.ndim == 1 and a.dtype.kind in "USO"],
            arrays,
        )
        vectors = _the(
            "vectors",
            [n for n, a in arrays.items() if a.ndim == 2 and a.dtype.kind in "fiu"],
            arrays,
        )
        if len(labels) != len(vectors):
            raise ValueError(f"it has {len(labels):,} labels for {len(vectors):,} vectors")
        texts = [
            text.decode() if isinstance(text, bytes) else text or "" for text in labels.tolist()
        ]
        with np.errstate(over="ignore", invalid="ignore"):
            vectors = np.ascontiguousarray(vectors, np.float32)
            sizes = lengths(vectors)
        named = None if space is None else str(space.ravel()[0])
        texts = [checked(text.strip(), path, row) for row, text in enumerate(texts, 1)]
    return _distinct(path, Labelled(texts, vectors, named), sizes)


def _the(wanted: str, fitting: list[str], arrays: dict[str, Any]) -> Any:
    """The array of that name, in the singular or plural, or else the only one of its kind."""
    named = [name for name in fitting if name.lower() in (wanted, wanted[:-1])] or fitting
    if len(named) != 1:
        raise ValueError(f"expected an array of `{wanted}`, but it has {listing(arrays) or 'none'}")
    return arrays[named[0]]


def _columns(file: Any) -> dict[str, Any]:
    """A Parquet file's columns, if one of them holds lists."""
    from pyarrow.parquet import ParquetFile

    parquet = ParquetFile(file)
    lists = [field.name for field in parquet.schema_arrow if "list<" in str(field.type)]
    if not lists:
        return {}
    table = parquet.read()
    columns = {name: table[name].to_numpy() for name in table.column_names}
    return columns | {name: np.stack(columns[name]) for name in lists}


def _distinct(path: Path, read: Labelled, sizes: Floats) -> Labelled:
    rows: dict[str, int] = {}
    bad = set(np.flatnonzero(~np.isfinite(sizes) | (sizes == 0)).tolist())
    for row, label in enumerate(read.labels):
        first, problem = rows.setdefault(label, row), None
        if not label:
            problem = "the label is empty"
        elif row in bad:
            problem = f"the vector of {quote(label)} is zero, NaN or infinite"
        elif first != row and (read.vectors[first] != read.vectors[row]).any():
            problem = f"{quote(label)} has another vector in row {first + 1}"
        if problem:
            raise SetupFault("bad-file", f"{path}, row {row + 1}: {problem}")
    whole = len(rows) == len(read.labels)
    return read if whole else Labelled(list(rows), read.vectors[list(rows.values())], read.space)
