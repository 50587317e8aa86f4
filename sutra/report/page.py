"""Reports as one self-contained HTML page."""

from collections.abc import Sequence

from jinja2 import Environment, PackageLoader

from sutra.report import sheets
from sutra.report.plots import plots
from sutra_runtime.validation.report import Report


def render(reports: Sequence[Report]) -> str:
    pages = Environment(loader=PackageLoader(__package__, ""), autoescape=True, trim_blocks=True)
    return pages.get_template("page.html").render(reports=reports, sheets=sheets, plots=plots)
