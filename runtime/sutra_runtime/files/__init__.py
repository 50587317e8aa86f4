"""Reading users' data: word lists, tables and triples."""

from sutra_runtime.files.tables import Row, cell_text, read_columns, read_table
from sutra_runtime.files.text import STANDARD_INPUT, bad_line, checked, composed, opened, read_words
from sutra_runtime.files.triples import read_triples

__all__ = [
    "STANDARD_INPUT",
    "Row",
    "bad_line",
    "cell_text",
    "checked",
    "composed",
    "opened",
    "read_columns",
    "read_table",
    "read_triples",
    "read_words",
]
