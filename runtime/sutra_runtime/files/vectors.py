"""Embeddings that a user already has: labels and their vectors, in `.npz`, Parquet or text."""

import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sutra_runtime.core.arrays import Floats, lengths
from sutra_runtime.core.text import bad_line, checked
from sutra_runtime.faults import SetupFault, listing, quote
from sutra_runtime.files.kinds import File, Kind
from sutra_runtime.files.structured import parsing
from sutra_runtime.files.text import text_lines

MAX_VECTOR_FILE = 8_000_000_000


class Labelled(NamedTuple):
    labels: list[str]
    vectors: Floats
    space: str | None  # the substrate that they say they are from


def read_vectors(file: File) -> Labelled | None:
    """The file's embeddings, or None if it is not that kind of file."""
    path = file.path
    if file.kind not in (Kind.ARRAYS, Kind.PARQUET, Kind.WORD_VECTORS):
        return None
    with parsing(path, MAX_VECTOR_FILE) as binary:
        if file.kind is Kind.WORD_VECTORS:
            arrays = _from_text(file)
        elif file.kind is Kind.ARRAYS:
            with np.load(binary, allow_pickle=False) as saved:
                arrays = {name: saved[name] for name in saved.files}
        elif (arrays := _columns(binary)) == {}:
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


def _from_text(file: File) -> dict[str, Any]:
    """A label and its numbers on each line, perhaps under a line with the counts of both."""
    labels, rows, width = [], [], max(line.strip().count(" ") for _, line in file.opening[:2])
    for number, line in text_lines(file.path, streamed=True):
        label, *numbers = line.rstrip().rsplit(" ", width)
        if label and (number > 1 or len(numbers) > 1):
            try:
                rows.append(np.array(numbers, np.float32).reshape(width))
            except ValueError:
                raise bad_line(file.path, number, f"expected a label and {width} numbers") from None
            labels.append(label)
    return {"labels": np.array(labels, object), "vectors": np.stack(rows)}


def _the(wanted: str, fitting: list[str], arrays: dict[str, Any]) -> Any:
    """The array of that name, in the singular or plural, or else the only one of its kind."""
    named = [name for name in fitting if name.lower() in (wanted, wanted[:-1])] or fitting
    if len(named) != 1:
        raise ValueError(f"expected an array of `{wanted}`, but it has {listing(arrays) or 'none'}")
    return arrays[named[0]]


def _columns(file: Any) -> dict[str, Any]:
    """A Parquet file's columns, if one of them holds lists of numbers."""
    from pyarrow.parquet import ParquetFile

    parquet = ParquetFile(file)
    lists = [
        field.name
        for field in parquet.schema_arrow
        if re.search("list<.*(float|double|int)", str(field.type))
    ]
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
