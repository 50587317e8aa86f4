"""Reading users' data: word lists, tables, triples and vectors."""

from sutra_runtime.files.grids import read_grid, read_named_rows
from sutra_runtime.files.kinds import open_file
from sutra_runtime.files.structured import cell_text, json_value
from sutra_runtime.files.tables import Row, read_columns, read_table
from sutra_runtime.files.text import MAX_FILE, STANDARD_INPUT, is_formula, opened
from sutra_runtime.files.triples import read_triples
from sutra_runtime.files.vectors import Labelled, read_vectors
from sutra_runtime.files.words import read_words

__all__ = [
    "MAX_FILE",
    "STANDARD_INPUT",
    "Labelled",
    "Row",
    "cell_text",
    "is_formula",
    "json_value",
    "open_file",
    "opened",
    "read_columns",
    "read_grid",
    "read_named_rows",
    "read_table",
    "read_triples",
    "read_vectors",
    "read_words",
]
