"""A report's plots, as images to put inside a page."""

import base64
import io
from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sutra_runtime.validation.report import Report


def _axes(x: str, y: str) -> Axes:
    axes = Figure(figsize=(4.6, 3.2), layout="constrained").subplots()
    axes.set(xlabel=x, ylabel=y)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _image(axes: Axes) -> str:
    """A data URL. As an image, an SVG can run no script."""
    file = io.BytesIO()
    assert isinstance(axes.figure, Figure)
    axes.figure.savefig(file, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(file.getvalue()).decode()}"


def plots(report: Report) -> Iterator[tuple[str, str]]:
    """Each plot's caption and image."""
    if report.table("capacity"):
        axes = _axes("fields in one bundle", "share of fields")
        for key, column, label, style in (
            ("capacity", "nearest right", "nearest right", ":"),
            ("capacity", "snap right", "snap right", ".-"),
            ("capacity", "snap wrong", "snap wrong", "-"),
            ("raw_capacity", "snap right", "snap right, raw", "--"),
            ("vocabulary_capacity", "snap right", "snap right, your words", ".-"),
        ):
            if table := report.table(key):
                shares = [estimate.value for estimate in table.column(column)]
                axes.plot(table.column("fields"), shares, style, label=label)
        axes.legend(frameon=False, fontsize="small")
        yield "Capacity", _image(axes)
    if report.cosines:
        axes = _axes("cosine of two words", "pairs")
        for label, counts in report.cosines.items():
            axes.stairs(
                counts, np.linspace(-1, 1, len(counts) + 1), label=label, fill=True, alpha=0.6
            )
        axes.set_xticks(np.linspace(-1, 1, 5))
        axes.legend(frameon=False, loc="upper left")
        yield "The spread of cosines", _image(axes)
    if relations := report.table("relations"):
        axes = _axes("consistency", "leave-one-out accuracy")
        axes.scatter(
            relations.column("consistency"), [a.value for a in relations.column("accuracy")], s=14
        )
        yield "Consistency against accuracy, a dot for each relation", _image(axes)
