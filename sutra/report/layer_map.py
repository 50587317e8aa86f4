"""A probe's map of layers by tokens, as tables of text and as HTML."""

from sutra.report import page, terminal
from sutra_runtime.core.arrays import blocks
from sutra_runtime.core.measurements import Cell, ResultTable
from sutra_runtime.probe.layer_map import LayerMap

_COLUMN = 15  # characters


def text(map: LayerMap, width: int) -> str:
    """A text that is too wide comes in parts."""
    grids = {
        "The word here": [[word for word, _ in row] for row in map.here],
        "The next word": [[word for word, _ in row] for row in map.next],
        "The logit lens": map.lens,
    }
    tables = []
    for part in blocks(len(map.tokens), max((width - 10) // _COLUMN, 1)):
        for title, grid in grids.items():
            rows: list[tuple[Cell, ...]] = [
                (layer, *row[part]) for layer, row in zip(map.layers, grid, strict=True)
            ]
            tables.append(ResultTable("", title, "", ("layer", *map.tokens[part]), rows[::-1]))
    return terminal.tables(tables, [], width).rstrip()


def fragment(map: LayerMap) -> str:
    return str(page.template("parts.html").module.layer_map(map))


def whole_page(map: LayerMap) -> str:
    title = f"What {map.model} holds at each layer"
    return str(page.template("page.html").render(title=title, map=map))
