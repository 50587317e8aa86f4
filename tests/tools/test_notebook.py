"""The example notebook, through a real kernel."""

from pathlib import Path

import nbformat
from nbclient import NotebookClient

HOSTILE = [
    '%%sutra\ncodebook(["<script>alert(1)</script>", "b"])',
    "%%sutra\nprint(nope);",
    '%%sutra --substrate random:32\nfunction vector main() { return "x"; }',
]


def test_the_example_notebook(tmp_path):
    notebook = nbformat.read(Path(__file__).parents[2] / "examples/tour.ipynb", 4)
    notebook.cells += map(nbformat.v4.new_code_cell, HOSTILE)
    NotebookClient(
        notebook, allow_errors=True, resources={"metadata": {"path": tmp_path}}
    ).execute()
    shown = [cell.outputs[-1] for cell in notebook.cells[2:] if cell.cell_type == "code"]
    heat, matches, records, shape, report, script, error, fresh = shown
    assert heat.data["text/html"].count("background") == 25
    assert all(
        word in matches.data["text/html"] for word in (">cello<", "(not found)", "runner-up")
    )
    assert all(word in records.data["text/html"] for word in ("<th>hobby</th>", ">dog<"))
    assert shape.data["text/plain"] == "(384,)"
    assert "minilm: approved" in report.data["text/html"]
    assert "<script>" not in script.data["text/html"]
    assert error.traceback[0] == "error[unknown-name]: there is no variable `nope`"
    assert fresh.data["text/plain"].startswith('vector of 32, length 1.000; nearest "x" 1.00')
