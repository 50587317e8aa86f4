"""Reading users' data: word lists, tables and triples."""

from sutra_runtime.files.tables import Row, read_columns, read_table
from sutra_runtime.files.text import STANDARD_INPUT, checked, composed, opened, read_words
from sutra_runtime.files.triples import read_triples

__all__ = [
    "STANDARD_INPUT",
    "Row",
    "checked",
    "composed",
    "opened",
    "read_columns",
    "read_table",
    "read_triples",
    "read_words",
]
