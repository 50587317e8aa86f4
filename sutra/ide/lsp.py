"""`sutra lsp`: a language server over standard input and output."""

import os
import re
import signal
import sys
from bisect import bisect_left
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

from lsprotocol import types as lsp
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path
from typer import Option

from sutra.cli import flags
from sutra.core.diagnostics import Diagnostic, SutraError, reporting
from sutra.core.source import Source, Span
from sutra.ide import assist
from sutra.syntax.format import format_source
from sutra.syntax.scan import code_of
from sutra_runtime.core.text import composed

_UNITS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}
_KINDS = {kind.name.lower(): kind for kind in lsp.CompletionItemKind}

server = LanguageServer("sutra", version("sutra"), lsp.TextDocumentSyncKind.Full)


class _Document:
    """The editor's text, and the way between its positions and offsets in the source.

    The source has its accents composed and its line ends made plain, which the editor's has not.
    """

    def __init__(self, uri: str, text: str | None = None) -> None:
        text = server.workspace.get_text_document(uri).source if text is None else text
        path = Path(to_fs_path(uri) or "untitled")
        self.lines = re.split(r"\r\n?|\n", text)
        encoding = server.workspace.position_encoding
        self._codec = _UNITS[str(getattr(encoding, "value", encoding))]
        with reporting():
            self.source = Source(path.name, text, path.parent)

    def _units(self, text: str) -> int:
        return len(text.encode(self._codec[0])) // self._codec[1]

    def _prefix(self, line: int, measure: Callable[[str], int], size: int) -> str:
        """The longest start of a line that measures no more than this."""
        text = self.lines[line]
        return text[: bisect_left(range(len(text)), size + 1, key=lambda n: measure(text[: n + 1]))]

    def position(self, offset: int) -> lsp.Position:
        place = Span(self.source, offset, offset)
        start = self._prefix(place.line - 1, _source_length, place.column - 1)
        return lsp.Position(place.line - 1, self._units(start))

    def range(self, span: Span | None) -> lsp.Range:
        return lsp.Range(*map(self.position, (span.start, span.end) if span else (0, 0)))

    def placed(self, problem: Diagnostic) -> tuple[lsp.Range, Diagnostic]:
        """One in an imported file is shown at the first import."""
        if problem.span is None or problem.span.source is self.source:
            return self.range(problem.span), problem
        found = re.search(r'\bimport\s*"+', code_of(self.source.text))
        return self.range(found and Span(self.source, *found.span())), problem._replace(
            title=problem.brief()
        )

    def offset(self, position: lsp.Position) -> int:
        line = min(position.line, len(self.lines) - 1)
        above = sum(len(text) + 1 for text in self.source.text.split("\n")[:line])
        return above + _source_length(self._prefix(line, self._units, position.character))


def _source_length(text: str) -> int:
    return len(composed(text.removeprefix("\ufeff")))


def _message(diagnostic: Diagnostic) -> str:
    return "\n".join(filter(None, (diagnostic.title, diagnostic.label, diagnostic.help)))


@server.feature(lsp.TEXT_DOCUMENT_DID_OPEN)
@server.feature(lsp.TEXT_DOCUMENT_DID_CHANGE)
@server.feature(lsp.TEXT_DOCUMENT_DID_SAVE)
def diagnose(params: Any) -> None:
    uri, start = params.text_document.uri, lsp.Position(0, 0)
    try:
        document = _Document(uri)
        placed = [document.placed(problem) for problem in assist.problems(document.source)]
    except SutraError as error:
        placed = [(lsp.Range(start, start), diagnostic) for diagnostic in error.diagnostics]
    found = [
        lsp.Diagnostic(range, _message(d), lsp.DiagnosticSeverity.Error, d.code, source="sutra")
        for range, d in placed
    ]
    server.text_document_publish_diagnostics(lsp.PublishDiagnosticsParams(uri, found))


@server.feature(lsp.TEXT_DOCUMENT_DID_CLOSE)
def forget(params: lsp.DidCloseTextDocumentParams) -> None:
    nothing = lsp.PublishDiagnosticsParams(params.text_document.uri, [])
    server.text_document_publish_diagnostics(nothing)


def _answers(method: str, *options: Any) -> Callable[[Callable[[_Document, Any], Any]], None]:
    """Register a request. A text too faulty to answer about has its diagnostics already."""

    def register(answer: Callable[[_Document, Any], Any]) -> None:
        def handle(params: Any) -> Any:
            try:
                return answer(_Document(params.text_document.uri), params)
            except SutraError:
                return None

        server.feature(method, *options)(handle)

    return register


@_answers(lsp.TEXT_DOCUMENT_HOVER)
def _hover(document: _Document, params: lsp.HoverParams) -> lsp.Hover | None:
    if not (note := assist.note_at(document.source, document.offset(params.position))):
        return None
    text = f"```sutra\n{note.signature}\n```\n{note.doc}".rstrip()
    return lsp.Hover(lsp.MarkupContent(lsp.MarkupKind.Markdown, text), document.range(note.span))


@_answers(lsp.TEXT_DOCUMENT_DEFINITION)
def _definition(document: _Document, params: lsp.DefinitionParams) -> lsp.Location | None:
    note = assist.note_at(document.source, document.offset(params.position))
    if not note or not note.definition:
        return None
    uri, source = params.text_document.uri, note.definition.source
    if source is not document.source:
        document = _Document(uri := Path(source.name).resolve().as_uri(), source.text)
    return lsp.Location(uri, document.range(note.definition))


@_answers(lsp.TEXT_DOCUMENT_COMPLETION, lsp.CompletionOptions(trigger_characters=[".", '"']))
def _completion(document: _Document, params: lsp.CompletionParams) -> list[lsp.CompletionItem]:
    source = document.source
    choices = assist.choices(source.text, document.offset(params.position), source.folder)
    return [
        lsp.CompletionItem(text, kind=_KINDS[kind], detail=more) for text, kind, more in choices
    ]


@_answers(lsp.TEXT_DOCUMENT_FORMATTING)
def _formatting(document: _Document, _: lsp.DocumentFormattingParams) -> list[lsp.TextEdit]:
    everything = Span(document.source, 0, len(document.source.text))
    return [lsp.TextEdit(document.range(everything), format_source(document.source))]


app = flags.new_app()


@app.command("lsp")
def command(_: Annotated[bool, Option("--stdio", hidden=True)] = False) -> None:  # editors pass it
    """Serve an editor, over standard input and output. No model is loaded."""
    endings = set()
    for method in (lsp.SHUTDOWN, lsp.EXIT):
        server.feature(method)(lambda _, method=method: endings.add(method))
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # the thread that reads would hold up the exit
    server.start_io(stdout=os.fdopen(os.dup(sys.stdout.fileno()), "wb"))  # it closes what it gets
    sys.exit(int(endings == {lsp.EXIT}))  # the protocol's status for an exit with no shutdown
