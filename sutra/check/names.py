"""What a name in one file is called in the whole program."""

from pathlib import Path
from typing import NamedTuple

from sutra.core.source import Source, Span


class Namespace(NamedTuple):
    prefix: str  # of all that the file declares, as `text.`; the main file has none
    imports: dict[str, str]  # from the names that it knows other files by, to their prefixes


class Files(NamedTuple):
    by_source: dict[Source, Namespace]  # the imported ones
    by_path: dict[Path, Namespace]
    main: Namespace

    def at(self, span: Span) -> Namespace:
        return self.by_source.get(span.source, self.main)

    def full(self, span: Span, name: str) -> str:
        """For `clean` or `text.clean`, as it is written there."""
        space, (file, dot, rest) = self.at(span), name.partition(".")
        return space.imports.get(file, ".") + rest if dot else space.prefix + name


def bare(name: str) -> str:
    """As its own file knows it. A role's or a record's vector depends only on this."""
    return name.rpartition(".")[2]
