"""Reading the codebooks, graphs and tables that a program declares. Nothing is embedded here."""

from collections import defaultdict
from pathlib import Path

from sutra.check.context import Context
from sutra.diagnostics import Diagnostic
from sutra.syntax import tree as ast
from sutra_runtime import files
from sutra_runtime.faults import Fault
from sutra_runtime.memory.codebook import Codebook
from sutra_runtime.memory.graph import Graph
from sutra_runtime.records.table import Table

_COLUMN_OPTIONS = ("text", "label")


def load(cx: Context, node: ast.Memory, override: Path | None) -> Codebook | None:
    """The declared data, from `override` if given; None after a reported mistake."""
    name, space, origin = node.name.text, cx.world.space, node.origin
    if (columns := _columns(cx, node)) is None:
        return None
    try:
        if isinstance(origin, ast.Literal):
            override = override or node.span.source.folder / str(origin.value)
        if override is None:
            assert isinstance(origin, ast.ListLiteral)
            if (labels := _written(cx, origin)) is None:
                return None
            cx.world.literal_texts |= dict.fromkeys(labels)
            book = Codebook(name, labels, space)
        elif node.row_type:
            book = Table.read(name, node.row_type.text, override, space)
        elif node.kind == "graph":
            book = Graph(name, *files.read_triples(override), space)
        else:
            book = _codebook(cx, name, override, columns)
        if not book.labels:
            raise Fault("empty", f"{name} has no entries" + (f" in {override}" if override else ""))
    except Fault as fault:
        cx.report(Diagnostic.of(fault, origin.span))
        return None
    return book


def _codebook(cx: Context, name: str, path: Path, columns: dict[str, str]) -> Codebook:
    if not columns:
        return Codebook(name, files.read_words(path), cx.world.space)
    if len(columns) == 1:
        return Codebook(
            name, (row[0] for row in files.read_columns(path, [*columns.values()])), cx.world.space
        )
    examples: dict[str, dict[str, None]] = defaultdict(dict)
    for text, label in files.read_columns(path, [columns["text"], columns["label"]]):
        examples[label][text] = None
    return Codebook(
        name, examples, cx.world.space, {label: [*texts] for label, texts in examples.items()}
    )


def _text(node: ast.Expr) -> str | None:
    match node:
        case ast.Literal(_, str(text)) if text.strip():
            return text
    return None


def _written(cx: Context, origin: ast.ListLiteral) -> list[str] | None:
    for item in origin.items:
        if _text(item) is None:
            cx.error(
                "type-mismatch",
                "a codebook's entry is a string literal with something in it",
                item.span,
            )
            return None
    return [_text(item) or "" for item in origin.items]


def _columns(cx: Context, node: ast.Memory) -> dict[str, str] | None:
    columns: dict[str, str] = {}
    for name, value in node.options:
        column = _text(value)
        if node.kind == "graph" or not name or name.text not in _COLUMN_OPTIONS or not column:
            help = 'a codebook may name its columns, as in `(text: "question", label: "intent")`'
            cx.error(
                "bad-arguments",
                f"a {node.kind} has no such option",
                (name or value).span,
                help=help,
            )
            return None
        columns[name.text] = column
    return columns
