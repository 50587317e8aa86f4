"""`sutra repl`."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import platformdirs
from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.history import FileHistory, History, InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.lexers import PygmentsLexer
from typer import Argument

from sutra.cli import flags
from sutra.cli.output import err, out
from sutra.core.diagnostics import SutraError, reporting, without_passwords
from sutra.core.options import Options
from sutra.driver.workspace import Workspace
from sutra.ide import assist
from sutra.ide.highlight import SutraLexer
from sutra.loader.source import read_source
from sutra.report import display
from sutra.syntax.scan import unclosed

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
        module = self._workspace.module
        for text, _, detail in assist.choices(document.text, len(before), earlier=module):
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


app = flags.new_app()


@app.command("repl")
@flags.with_options
def command(options: Options, file: Annotated[Path | None, Argument()] = None) -> None:
    """Try statements and expressions one at a time, after those of FILE if it is given."""
    workspace, failed = Workspace(options, out), False
    if file:
        with reporting():
            workspace.load(read_source(file))
    for text in _typed(workspace) if sys.stdin.isatty() else _piped():
        if text.strip() in _BYE:
            break
        failed |= not _run(workspace, text)
    sys.exit(int(failed and not sys.stdin.isatty()))
