"""Reports as one self-contained HTML page."""

from collections.abc import Sequence
from typing import Any

from jinja2 import Environment, PackageLoader

from sutra.report import sheets
from sutra_runtime.sheets import Sheet
from sutra_runtime.validation.report import Report


def _page(**parts: Any) -> str:
    pages = Environment(loader=PackageLoader(__package__, ""), autoescape=True, trim_blocks=True)
    return pages.get_template("page.html").render(sheets=sheets, **parts)


def render(reports: Sequence[Report]) -> str:
    from sutra.report.plots import plots

    return _page(title="Substrate validation", reports=reports, plots=plots)


def tables(title: str, summary: Sequence[str], shown: Sequence[Sheet]) -> str:
    return _page(title=title, summary=summary, shown=shown)
