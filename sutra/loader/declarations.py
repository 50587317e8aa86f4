"""Reading the codebooks, graphs, tables and rows that a program declares. Nothing is embedded."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from sutra.check.catalog import Catalog, Rows
from sutra.check.context import Context
from sutra.check.names import Files, bare
from sutra.core.diagnostics import Diagnostic, UsageError
from sutra.core.options import Options
from sutra.core.source import Source, Span
from sutra.loader.reading import Read
from sutra.loader.settings import environment
from sutra.syntax import tree as ast
from sutra.values.environment import Environment
from sutra_runtime import files
from sutra_runtime.algebra.binding import scheme
from sutra_runtime.faults import Fault, did_you_mean, listing
from sutra_runtime.memory import learned
from sutra_runtime.memory.codebook import Codebook
from sutra_runtime.memory.edges import read_edges
from sutra_runtime.memory.external import ExternalCodebook
from sutra_runtime.memory.graph import Graph
from sutra_runtime.memory.scale import Scale
from sutra_runtime.probe.concepts import CONCEPTS
from sutra_runtime.stores.codebooks import StoredCodebook
from sutra_runtime.stores.graphs import StoredGraph
from sutra_runtime.stores.location import Location, is_database, is_url, location_of
from sutra_runtime.stores.session import Session
from sutra_runtime.substrate.external import ExternalSpace
from sutra_runtime.substrate.names import ALIASES
from sutra_runtime.tables.table import RESERVED, Table

_OPTIONS = {
    "codebook": ("text", "label", "combine"),
    "graph": ("subject", "relation", "object", "weight"),
}


def load(
    source: Source,
    program: Sequence[ast.Statement],
    options: Options,
    session: Session,
    read: Read,
    imported: Files,
    earlier: Context | None = None,
) -> Catalog:
    """Stores join the `session`, unopened. A cell goes on from what an `earlier` one declared."""
    nodes = [node for node in program if isinstance(node, ast.Memory | ast.Rows)]
    declared = [node.name.text for node in nodes]
    for name in () if earlier else (options.sources or {}).keys() - declared:
        help = did_you_mean(name, declared) or f"it declares {listing(declared) or 'none'}"
        title = f"the program has no data `{name}` to give a source"
        raise UsageError([Diagnostic("usage", title, help=help)])
    env, problems = environment(source, program, options, earlier, imported)
    books = {n: s.place for n, s in earlier.globals.items() if n not in declared} if earlier else {}
    loader = _Loader(env, options, session, read, books, problems)
    loader.is_space_settled = bool(earlier and earlier.globals)
    data: dict[Span, Any] = {n.name.span: loader.rows(n) for n in nodes if isinstance(n, ast.Rows)}
    data |= loader.memories([node for node in nodes if isinstance(node, ast.Memory)])
    has_probe = any(getattr(book, "space", None) is CONCEPTS for book in books.values())
    concepts = Environment(CONCEPTS, scheme("sign-flip"), env.backend) if has_probe else None
    return Catalog(env, data, problems, imported, concepts)


class _Loader:
    is_space_settled = False  # whether something depends on it, so that a file cannot set it

    def __init__(
        self,
        env: Environment,
        options: Options,
        session: Session,
        read: Read,
        books: dict[str, Any],
        problems: list[Diagnostic],
    ) -> None:
        self._env, self._options, self._session, self._read = env, options, session, read
        self._books, self._problems = books, problems
        self._rows_folders: list[Path] = []  # where the images that rows name may be

    def _attempt[T](self, span: Span, work: Callable[..., T], *args: Any) -> T | None:
        try:
            return work(*args)
        except Fault as fault:
            self._problems.append(Diagnostic.of(fault, span))
            return None

    def _paths(self, node: ast.Memory | ast.Rows, origins: Sequence[object]) -> list[Path]:
        if given := self._options.places(node.name.text):
            return [Path(os.path.expanduser(path)) for path in given]  # noqa: PTH111  (never raises)
        written = (origin.value for origin in origins if isinstance(origin, ast.Literal))
        return [node.span.source.folder / str(path) for path in written]

    def rows(self, node: ast.Rows) -> Rows | None:
        """Several files make one list, with the columns that they share."""

        def read(path: Path) -> dict[str, list[str]]:
            if not (columns := self._read(_read_columns, path)):
                raise Fault("empty", f"{node.name.text} has no rows in {path}")
            self._rows_folders.append(path.parent)
            return columns

        paths, last = enumerate(self._paths(node, node.origins)), len(node.origins) - 1
        tried = [self._attempt(node.origins[min(i, last)].span, read, path) for i, path in paths]
        if len(tables := [table for table in tried if table]) < len(tried):
            return None
        names = tuple(name for name in tables[0] if all(name in table for table in tables))
        cells = (row for table in tables for row in zip(*map(table.get, names), strict=True))
        return Rows(names, tuple(dict(zip(names, row, strict=True)) for row in cells))

    def memories(self, nodes: Sequence[ast.Memory]) -> dict[Span, Codebook | None]:
        """Vectors in a file may set the program's space, so all origins are looked at first."""
        origins = [self._attempt(node.origin.span, self._origin, node) for node in nodes]
        data = {}
        for node, origin in zip(nodes, origins, strict=True):
            book = self._attempt(node.origin.span, self._memory, node, origin) if origin else None
            data[node.name.span] = self._books[node.name.text] = book
        return data

    def _origin(self, node: ast.Memory) -> Location | files.Labelled | Path | ast.Expr:
        given, written = self._options.places(node.name.text), getattr(node.origin, "value", None)
        text, base = (given[-1], Path()) if given else (written, node.span.source.folder)
        if text is None:
            return Location(node.name.text) if node.writable else node.origin
        path, is_plain = self._paths(node, [node.origin])[-1], not node.options
        may_be_store = is_plain and node.kind in ("graph", "codebook")
        if node.writable or (may_be_store and (is_url(text) or self._read(is_database, path))):
            return location_of(text, base)
        if is_plain and node.kind == "codebook" and (own := self._read(_read_vectors, path)):
            self._adopt_space(own.space or str(path), own)
            return own
        return path

    def _adopt_space(self, name: str, own: files.Labelled) -> None:
        space = self._env.space
        if ALIASES.get(name, name) != ALIASES.get(space.name, space.name):
            if isinstance(space, ExternalSpace) or self.is_space_settled:
                title = f"these vectors are in the space of {name}, and others in that of "
                help = "files from one model can give the same name as `space`"
                raise Fault("mixed-spaces", title + space.name, help)
            self._env.space = ExternalSpace(name, own.vectors, own.labels)
        self.is_space_settled = True

    def _memory(self, node: ast.Memory, origin: object) -> Codebook | None:
        """None after a reported mistake."""
        name, space = node.name.text, self._env.space
        if isinstance(origin, Location):
            return self._stored(node, origin)
        if (options := self._named_options(node)) is None:
            return None
        book: Codebook
        if isinstance(origin, files.Labelled):
            book = ExternalCodebook(name, origin.labels, origin.vectors, space)
        elif isinstance(origin, Path):
            book = self._from_file(node, origin, options)
        elif isinstance(origin, ast.Call):
            given = ast.scale_of(origin) or {}
            book = Scale(name, space, given.pop("name"), **given)
        else:
            assert isinstance(origin, ast.ListLiteral)
            if wrong := [item for item in origin.items if not _text(item)]:
                title = "a codebook's entry is a string literal with something in it"
                self._problems.append(Diagnostic("type-mismatch", title, wrong[0].span))
                return None
            self._env.literal_texts |= dict.fromkeys(labels := list(map(_text, origin.items)))
            book = Codebook(name, labels, space)
        if not book.labels:
            raise Fault(
                "empty",
                f"{name} has no entries" + f" in {origin}" * (type(origin) is not ast.ListLiteral),
            )
        return book

    def _stored(self, node: ast.Memory, location: Location) -> Codebook:
        space = self._env.space
        store = self._session.store(location, node.writable)
        kind = StoredGraph if node.kind == "graph" else StoredCodebook
        for name, book in self._books.items():
            if isinstance(book, kind) and book.store is store:
                title = f"{name} is already the {node.kind} at {location}"
                raise Fault("declared-twice", title, "a store holds one graph and one codebook")
        return kind(node.name.text, store, space, node.writable)

    def _from_file(self, node: ast.Memory, path: Path, options: Mapping[str, str]) -> Codebook:
        name, space, read = node.name.text, self._env.space, self._read
        if node.kind == "probe":
            from sutra_runtime.probe.folder import Saved
            from sutra_runtime.probe.probe import Probe

            trust = self._options.trust_remote_code
            folders = [node.span.source.folder, *self._rows_folders]
            return Probe(name, read(Saved, path), space, trust_remote_code=trust, folders=folders)
        if node.row_type:
            if not (cells := read(files.read_named_rows, path, RESERVED)):
                raise Fault("empty", f"{name} has no rows in {path}")
            return Table(name, bare(node.row_type.text), cells, space)
        if node.kind == "graph":
            return Graph(name, read(_read_edges, path, *options.items()), space)
        columns = tuple(options[option] for option in ("text", "label") if option in options)
        if len(columns) == 2:
            pairs = dict.fromkeys(map(tuple, read(_read_cells, path, columns)))
            learn = learned.way(options.get("combine", "bundle"))
            return learn(name, [label for _, label in pairs], [text for text, _ in pairs], space)
        if "combine" in options:
            title = "`combine:` needs examples, so name `text:` and `label:` too"
            raise Fault("bad-arguments", title)
        if columns:
            return Codebook(name, (row[0] for row in read(_read_cells, path, columns)), space)
        return Codebook(name, read(files.read_words, path), space)

    def _named_options(self, node: ast.Memory) -> dict[str, str] | None:
        for name, value in node.options:
            if not name or name.text not in _OPTIONS.get(node.kind, ()) or not _text(value):
                help = (
                    'a codebook may name its columns, as in `(text: "question", label: "intent")`'
                )
                if node.kind == "graph":
                    help = 'a graph may name its columns, as in `(subject: "from", object: "to")`'
                title, span = f"a {node.kind} has no such option", (name or value).span
                self._problems.append(Diagnostic("bad-arguments", title, span, help=help))
                return None
        return {name.text: _text(value) for name, value in node.options if name}


def _text(node: ast.Expr) -> str:
    """That of a string literal with something in it, or else nothing."""
    text = getattr(node, "value", None)
    return text if isinstance(text, str) and text.strip() else ""


def _read_columns(path: Path) -> dict[str, list[str]]:
    return files.read_grid(path).columns()


def _read_cells(path: Path, columns: Sequence[str]) -> list[Sequence[str]]:
    return list(files.read_columns(path, columns))


def _read_vectors(path: Path) -> files.Labelled | None:
    own = files.read_vectors(files.open_file(path))
    return own if own and own.labels else None


def _read_edges(path: Path, *columns: tuple[str, str]) -> Any:
    return read_edges(path, dict(columns))
