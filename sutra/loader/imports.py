"""Reading the files that a program imports, and joining them all into one list of statements.

What an imported file declares is named with a prefix, as `text.clean`. The checker finds such a
name through the `Namespace` of the file that uses it.
"""

import os
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

from sutra.check.names import Files, Namespace
from sutra.core.diagnostics import Diagnostic, SutraError
from sutra.core.source import MAX_SOURCE, Source
from sutra.loader.reading import Read
from sutra.loader.source import read_source
from sutra.syntax import tree as ast
from sutra.syntax.parse import parse
from sutra_runtime.faults import Fault, quote

MAX_FILES, _MOST_TEXT = 500, 5 * MAX_SOURCE


def link(
    source: Source, program: Sequence[ast.Statement], read: Read, earlier: Files | None
) -> tuple[list[ast.Statement], Files]:
    """Each file comes once, after those that it imports. A cell keeps `earlier` imports."""
    linker = _Linker(read, earlier or Files({}, {}, Namespace("", {})))
    own = Path(os.path.realpath(source.folder / Path(source.name).name))
    return list(linker.statements(program, linker.files.main, (own,))), linker.files


def _parsed(path: Path) -> tuple[Source, tuple[ast.Statement, ...]]:
    return (source := read_source(path)), parse(source)


class _Linker:
    def __init__(self, read: Read, earlier: Files) -> None:
        main = Namespace("", dict(earlier.main.imports))
        self.files = Files(dict(earlier.by_source), dict(earlier.by_path), main)
        self._read, self._size = read, 0

    def statements(
        self, program: Sequence[ast.Statement], within: Namespace, chain: tuple[Path, ...]
    ) -> Iterator[ast.Statement]:
        names: set[str] = set()
        for node in program:
            if isinstance(node, ast.Import):
                try:
                    yield from self._imported(node, within, names, chain)
                except Fault as fault:
                    raise SutraError([Diagnostic.of(fault, node.path.span)]) from None
        for node in program:
            is_others_test = within.prefix and getattr(node, "test", None) is not None
            if not isinstance(node, ast.Import) and not is_others_test:
                yield _prefixed(node, within.prefix)

    def _imported(
        self, node: ast.Import, within: Namespace, names: set[str], chain: tuple[Path, ...]
    ) -> Iterator[ast.Statement]:
        written = str(node.path.value)
        path, name = (
            node.span.source.folder / written,
            (node.alias or ast.Name(node.span, Path(written).stem)).text,
        )
        real = path if "\0" in written else Path(os.path.realpath(path))
        if {path.suffix.lower(), real.suffix.lower()} != {".su"} or (
            real.exists() and not real.is_file()
        ):
            raise Fault(
                "bad-import", f"only a `.su` file can be imported, and not {quote(written)}"
            )
        if not name.isidentifier() or name in names:
            why = "is already the name of an import" if name in names else "is not a name"
            raise Fault("bad-import", f"`{name}` {why}", f'write `import "{written}" as other;`')
        if real in chain:
            circle = " imports ".join(file.name for file in (*chain[chain.index(real) :], real))
            raise Fault("import-cycle", circle, "move what both need to a third file")
        names.add(name)
        if real not in self.files.by_path:
            source, program = self._read(_parsed, path)
            self._size += len(source.text)
            if len(self.files.by_path) >= MAX_FILES or self._size > _MOST_TEXT:
                title = (
                    f"a program may import {MAX_FILES} files, of {_MOST_TEXT:,} characters in all"
                )
                raise Fault("too-large", title)
            taken = {space.prefix for space in self.files.by_path.values()}
            prefixes = (f"{name}{n if n > 1 else ''}." for n in count(1))
            space = Namespace(next(prefix for prefix in prefixes if prefix not in taken), {})
            self.files.by_path[real] = self.files.by_source[source] = space
            yield from self.statements(program, space, (*chain, real))
        within.imports[name] = self.files.by_path[real].prefix


def _prefixed(node: ast.Statement, prefix: str) -> ast.Statement:
    def named(name: ast.Name) -> ast.Name:
        return name._replace(text=prefix + name.text)

    match node:
        case ast.Roles(span, names) if prefix:
            return ast.Roles(span, tuple(map(named, names)))
        case ast.Memory(row_type=ast.Name() as row) if prefix:
            return node._replace(name=named(node.name), row_type=named(row))
        case (
            ast.Variable()
            | ast.Memory()
            | ast.Rows()
            | ast.Record()
            | ast.Struct()
            | ast.Function()
        ) if prefix:
            return node._replace(name=named(node.name))
    return node
