"""Reading the codebooks, graphs and tables that a program declares. Nothing is embedded here."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Literal, TypeVar

from sutra.check import rows
from sutra.check.context import Context, Symbol
from sutra.diagnostics import Diagnostic, UsageError
from sutra.syntax import tree as ast
from sutra.types import CODEBOOK, GRAPH, PROBE, TABLE
from sutra_runtime import files
from sutra_runtime.faults import Fault, did_you_mean, listing
from sutra_runtime.memory import learned
from sutra_runtime.memory.codebook import Codebook
from sutra_runtime.memory.edges import read_edges
from sutra_runtime.memory.given import GivenCodebook, GivenSpace
from sutra_runtime.memory.graph import Graph
from sutra_runtime.probe.probe import Probe
from sutra_runtime.records.table import Table
from sutra_runtime.stores.books import StoredCodebook
from sutra_runtime.stores.graphs import StoredGraph
from sutra_runtime.stores.place import Place, is_database, is_url, place_of
from sutra_runtime.substrate import names

T = TypeVar("T")

_COLUMN_OPTIONS = ("text", "label")
_OPTIONS = {"codebook": (*_COLUMN_OPTIONS, "combine"), "graph": ("subject", "relation", "object")}


def declare(cx: Context, declarations: Sequence[ast.Memory | ast.Rows]) -> None:
    declared = [node.name.text for node in declarations]
    for name in (cx.options.sources or {}).keys() - declared:
        help = did_you_mean(name, declared) or f"it declares {listing(declared) or 'none'}"
        title = f"the program has no data `{name}` to give a source"
        raise UsageError([Diagnostic("usage", title, help=help)])
    for node in declarations:
        if isinstance(node, ast.Rows):
            rows.declare(cx, node, _paths(cx, node, node.origins))
    nodes = [node for node in declarations if isinstance(node, ast.Memory)]
    stores = {id(node): _attempt(cx, node, partial(_place, cx, node)) for node in nodes}
    paths = [next(reversed(_paths(cx, node, [node.origin])), None) for node in nodes]
    # Vectors that a file brings may set the program's space, so they are read before the rest.
    books = [
        _attempt(cx, node, partial(_given, cx, node, path)) if stores[id(node)] is False else None
        for node, path in zip(nodes, paths, strict=True)
    ]
    for node, path, given in zip(nodes, paths, books, strict=True):
        book = (
            _attempt(cx, node, partial(_load, cx, node, path, given)) if given is not None else None
        )
        if isinstance(place := stores[id(node)], Place):
            book = _attempt(cx, node, partial(_stored, cx, node, place))
        type = {"graph": GRAPH, "table": TABLE, "probe": PROBE}.get(node.kind, CODEBOOK)
        cx.declare(node.name, Symbol(type, node.name.span, book, fixed=f"a {node.kind}"))
        cx.graphs += [book] if type == GRAPH else []


def _paths(cx: Context, node: ast.Memory | ast.Rows, origins: Sequence[object]) -> list[Path]:
    if given := cx.options.places(node.name.text):
        return [Path(os.path.expanduser(path)) for path in given]  # noqa: PTH111  (it never raises)
    written = (origin.value for origin in origins if isinstance(origin, ast.Literal))
    return [node.span.source.folder / str(path) for path in written]


def _place(cx: Context, node: ast.Memory) -> Place | Literal[False]:
    """Where its store is, if it has one. `from` may name a store too, to read it."""
    given, written = cx.options.places(node.name.text), getattr(node.origin, "value", None)
    text, base = (given[-1], Path()) if given else (written, node.span.source.folder)
    if text is None:
        return node.writable and Place(node.name.text)
    can_be = node.kind in ("graph", "codebook") and not node.options
    if node.writable or (
        can_be and (is_url(text) or is_database(_paths(cx, node, [node.origin])[-1]))
    ):
        return place_of(text, base)
    return False


def _stored(cx: Context, node: ast.Memory, place: Place) -> Codebook:
    if isinstance(cx.world.space, GivenSpace):
        raise cx.world.space.refusal()
    store, kind = (
        cx.session.store(place, node.writable),
        StoredGraph if node.kind == "graph" else StoredCodebook,
    )
    for name, symbol in cx.globals.items():
        if isinstance(symbol.place, kind) and symbol.place.store is store:
            title = f"{name} is already the {node.kind} at {place}"
            raise Fault("declared-twice", title, "a store holds one graph and one codebook")
    return kind(node.name.text, store, cx.world.space, node.writable)


def _attempt(cx: Context, node: ast.Memory, read: Callable[[], T]) -> T | None:
    try:
        return read()
    except Fault as fault:
        cx.report(Diagnostic.of(fault, node.origin.span))
        return None


def _given(cx: Context, node: ast.Memory, path: Path | None) -> list[files.Labelled]:
    """The vectors that this declaration brings, if any. They are the space, unless they name it."""
    is_plain = path and node.kind == "codebook" and not node.options
    if (
        not path
        or not is_plain
        or not (given := files.read_vectors(files.open_file(path)))
        or not given.labels
    ):
        return []
    space, name = cx.world.space, given.space or str(path)
    if names.ALIASES.get(name, name) != names.ALIASES.get(space.name, space.name):
        if isinstance(space, GivenSpace) or cx.named_space:
            title = f"these vectors are in the space of {name}, and others in that of {space.name}"
            raise Fault(
                "mixed-spaces", title, "files from one model can give the same name as `space`"
            )
        cx.world.space = GivenSpace(name, given.vectors)
    cx.named_space = True
    return [given]


def _load(
    cx: Context, node: ast.Memory, path: Path | None, given: list[files.Labelled]
) -> Codebook | None:
    """The declared data, or None after a reported mistake."""
    name, space = node.name.text, cx.world.space
    if (columns := _columns(cx, node)) is None:
        return None
    book: Codebook
    if path is None:
        assert isinstance(node.origin, ast.ListLiteral)
        if (labels := _written(cx, node.origin)) is None:
            return None
        cx.world.literal_texts |= dict.fromkeys(labels)
        book = Codebook(name, labels, space)
    elif given:
        book = GivenCodebook(name, given[0].labels, given[0].vectors, space)
    elif node.kind == "probe":
        book = Probe(name, path, space, trust_remote_code=cx.options.trust_remote_code)
    elif node.row_type:
        book = Table.read(name, node.row_type.text, path, space)
    elif node.kind == "graph":
        book = Graph(name, read_edges(path, columns), space)
    else:
        book = _codebook(cx, name, path, columns)
    if not book.labels:
        raise Fault("empty", f"{name} has no entries" + (f" in {path}" if path else ""))
    return book


def _codebook(cx: Context, name: str, path: Path, options: dict[str, str]) -> Codebook:
    space = cx.world.space
    columns = [options[option] for option in _COLUMN_OPTIONS if option in options]
    if len(columns) == 2:
        pairs = dict.fromkeys(map(tuple, files.read_columns(path, columns)))
        learn = learned.way(options.get("combine", "bundle"))
        return learn(name, [label for _, label in pairs], [text for text, _ in pairs], space)
    if "combine" in options:
        raise Fault("bad-arguments", "`combine:` needs examples, so name `text:` and `label:` too")
    words = (
        (row[0] for row in files.read_columns(path, columns)) if columns else files.read_words(path)
    )
    return Codebook(name, words, space)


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
        if not name or name.text not in _OPTIONS.get(node.kind, ()) or not column:
            help = 'a codebook may name its columns, as in `(text: "question", label: "intent")`'
            if node.kind == "graph":
                help = 'a graph may name its columns, as in `(subject: "from", object: "to")`'
            cx.error(
                "bad-arguments",
                f"a {node.kind} has no such option",
                (name or value).span,
                help=help,
            )
            return None
        columns[name.text] = column
    return columns
