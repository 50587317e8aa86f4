"""Reports as HTML: a self-contained page, or tables for a notebook."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader

from sutra.report import wording
from sutra_runtime.core.arrays import Floats, unit
from sutra_runtime.core.measurements import ResultTable
from sutra_runtime.validation.report import Report


@cache
def template(name: str) -> Any:
    pages = Environment(loader=PackageLoader(__package__, ""), autoescape=True, trim_blocks=True)
    pages.globals |= {"wording": wording, "text": wording.text}
    return pages.get_template(name)


def render(reports: Sequence[Report]) -> str:
    from sutra.report.plots import plots

    parts = {"title": "Substrate validation", "reports": reports, "plots": plots}
    return str(template("page.html").render(parts))


def tables(title: str, summary: Sequence[str], shown: Sequence[ResultTable]) -> str:
    return str(template("page.html").render(title=title, summary=summary, shown=shown))


def fragment(shown: Sequence[ResultTable], summary: Sequence[str] = ()) -> str:
    """Tables to put inside another page."""
    return str(template("parts.html").module.fragment(shown, summary))


def heat_map(labels: Sequence[str], vectors: Floats) -> str:
    """Each vector's cosine with each other, as a coloured table."""
    cosines = (unit(vectors) @ unit(vectors).T).tolist()
    return str(template("parts.html").module.heat_map(labels, cosines))
