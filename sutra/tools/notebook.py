"""The IPython extension: `%%sutra` cells and `%sutra` lines, over one workspace."""

import shlex
from collections.abc import Sequence
from typing import Any

import click

from sutra import display
from sutra.cli import flags
from sutra.diagnostics import Diagnostic, SutraError, UsageError
from sutra.options import Options
from sutra.report import page, sheets
from sutra.values import plain
from sutra.workspace import Value, Workspace
from sutra_runtime.probe.evaluation import Evaluation
from sutra_runtime.validation.report import Report


class Shown:
    """A value as text and perhaps as HTML. `value` is what the Python API would give."""

    def __init__(self, value: Any, text: str, html: str | None) -> None:
        self.value, self._text, self._html = value, text, html

    def __repr__(self) -> str:
        return self._text

    def _repr_html_(self) -> str | None:
        return self._html


def _shown(workspace: Workspace, value: Value) -> Shown:
    html = None
    if labelled := display.labelled_vectors(value.raw):
        html = page.heat_map(*labelled)
    elif sheet := display.table(value.raw):
        html = page.fragment([sheet])
    result = plain(value.raw, workspace.module.world.backend)
    return Shown(result, display.text(workspace.module, value.raw), html)


@click.command(add_help_option=False)
@flags.flag("--reset", "Forget every cell so far.")
@flags.options
def _magic_options(**_: Any) -> None: ...


def _options(words: Sequence[str]) -> Options:
    try:
        given = _magic_options.make_context("%%sutra", list(words)).params
    except click.ClickException as error:
        raise UsageError([Diagnostic("usage", error.format_message())]) from None
    del given["reset"]
    return Options(**given)


class _Magic:
    def __init__(self) -> None:
        self._workspace = Workspace(Options(), print)

    def __call__(self, line: str, cell: str | None = None) -> Any:
        """Run a cell of Sutra, after those before it. Options of `sutra run` start afresh.

        As a line, `%sutra EXPRESSION` gives that value to Python.
        """
        if cell is not None and line.strip():
            self._workspace = Workspace(_options(shlex.split(line)), print)
        workspace = self._workspace
        if (value := workspace.run(line if cell is None else cell)) is None:
            return None
        if cell is None:
            return workspace.showing(lambda: plain(value.raw, workspace.module.world.backend))
        return workspace.showing(lambda: _shown(workspace, value))


def load(shell: Any) -> None:
    magic = _Magic()
    shell.register_magic_function(lambda line, cell=None: magic(line, cell), "line_cell", "sutra")
    html = shell.display_formatter.formatters["text/html"]
    html.for_type(
        Report,
        lambda r: page.fragment(
            [sheets.gates(r), *r.sheets, *r.own_sheets], [sheets.verdict(r), *r.limits]
        ),
    )
    html.for_type(Evaluation, lambda e: page.fragment(e.sheets, [e.title, *e.verdict]))
    # A diagnostic says all that there is to say, so it is shown without Python's traceback.
    SutraError._render_traceback_ = lambda error: str(error).splitlines()  # type: ignore[attr-defined]
