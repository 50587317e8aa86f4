"""`sutra repl`."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import platformdirs
from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.history import FileHistory, History, InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.lexers import PygmentsLexer

from sutra import assist, display
from sutra.cli import flags
from sutra.cli.output import err, out
from sutra.diagnostics import SutraError, reporting, without_passwords
from sutra.options import Options
from sutra.scan import unclosed
from sutra.source import Source
from sutra.tools.highlight import SutraLexer
from sutra.workspace import Workspace

_BYE = ("exit", "quit", "exit()", "quit()")


def _is_whole(text: str) -> bool:
    """A string cannot go on to the next line, so one that is left open is a mistake to report."""
    return unclosed(text)[:1] in ("", '"')


class _Names(Completer):
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def get_completions(
        self, document: Document, complete_event: CompleteEvent
    ) -> Iterator[Completion]:
        before = document.text_before_cursor
        start = re.split(r'"' if unclosed(before).startswith('"') else r"\W", before)[-1]
        context = self._workspace.module.context
        for text, _, detail in assist.choices(document.text, len(before), earlier=context):
            if text.startswith(start):
                yield Completion(text, -len(start), display_meta=detail)


class _History(FileHistory):
    def store_string(self, string: str) -> None:
        super().store_string(without_passwords(string))


def _history() -> History:
    path = platformdirs.user_state_path("sutra") / "history"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(mode=0o600)
    except OSError:
        return InMemoryHistory()
    return _History(path)


def _typed(workspace: Workspace) -> Iterator[str]:
    keys = KeyBindings()

    @keys.add("enter")
    def enter(event: KeyPressEvent) -> None:
        if _is_whole((buffer := event.current_buffer).text):
            buffer.validate_and_handle()
        else:
            buffer.newline(copy_margin=False)

    session: PromptSession[str] = PromptSession(
        "su> ",
        multiline=True,
        prompt_continuation="... ",
        key_bindings=keys,
        lexer=PygmentsLexer(SutraLexer),
        completer=_Names(workspace),
        complete_while_typing=False,
        history=_history(),
    )
    err("Tab completes, `_` is the last value, and Ctrl-D leaves.")
    while True:
        try:
            yield session.prompt()
        except KeyboardInterrupt:
            continue
        except EOFError:
            return


def _piped() -> Iterator[str]:
    text = ""
    for line in sys.stdin.buffer:
        if _is_whole(text := text + line.decode(errors="surrogateescape")):
            yield text
            text = ""
    yield text


def _run(workspace: Workspace, text: str) -> bool:
    try:
        if value := workspace.run(text):
            out(workspace.showing(lambda: display.text(workspace.module, value.raw)))
    except (SutraError, KeyboardInterrupt) as error:
        err(error if isinstance(error, SutraError) else "interrupted")
        return False
    return True


@click.command()
@click.argument("file", required=False, type=flags.PATH)
@flags.options
def command(file: Path | None, **options: Any) -> None:
    """Try statements and expressions one at a time, after those of FILE if it is given."""
    workspace, failed = Workspace(Options(**options), out), False
    if file:
        with reporting():
            workspace.load(Source.read(file))
    for text in _typed(workspace) if sys.stdin.isatty() else _piped():
        if text.strip() in _BYE:
            break
        failed |= not _run(workspace, text)
    sys.exit(int(failed and not sys.stdin.isatty()))
