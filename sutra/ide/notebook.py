"""The IPython extension: `%%sutra` cells and `%sutra` lines, over one workspace."""

import shlex
from collections.abc import Sequence
from typing import Annotated, Any, cast

from typer import Option, TyperException
from typer.main import get_command

from sutra.cli import flags
from sutra.core.diagnostics import Diagnostic, SutraError, UsageError
from sutra.core.options import Options
from sutra.driver.workspace import Value, Workspace
from sutra.report import display, layer_map, page, wording
from sutra.values.kinds import plain
from sutra_runtime.probe.evaluation import Evaluation
from sutra_runtime.probe.layer_map import LayerMap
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
    if isinstance(value.raw, LayerMap):
        return Shown(
            value.raw.plain(), layer_map.text(value.raw, 100), layer_map.fragment(value.raw)
        )
    if labelled := display.labelled_vectors(value.raw):
        html = page.heat_map(*labelled)
    elif table := display.table(value.raw):
        html = page.fragment([table])
    result = plain(value.raw, workspace.module.env.backend)
    return Shown(result, display.text(workspace.module, value.raw), html)


_magic = flags.new_app()


@_magic.command(add_help_option=False)
@flags.with_options
def _chosen(options: Options, _: Annotated[bool, Option("--reset")] = False) -> Options:
    return options


def _options(words: Sequence[str]) -> Options:
    try:
        return cast(Options, get_command(_magic).main(words, "%%sutra", standalone_mode=False))
    except TyperException as error:
        raise UsageError([Diagnostic("usage", error.format_message())]) from None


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
            return workspace.showing(lambda: plain(value.raw, workspace.module.env.backend))
        return workspace.showing(lambda: _shown(workspace, value))


def load(shell: Any) -> None:
    magic = _Magic()
    shell.register_magic_function(lambda line, cell=None: magic(line, cell), "line_cell", "sutra")
    html = shell.display_formatter.formatters["text/html"]
    html.for_type(
        Report,
        lambda r: page.fragment(
            [wording.gates(r), *r.tables, *r.own_tables], [wording.verdict(r), *r.limits]
        ),
    )
    html.for_type(Evaluation, lambda e: page.fragment(e.tables, [e.title, *e.verdict]))
    html.for_type(LayerMap, layer_map.fragment)
    # A diagnostic says all that there is to say, so it is shown without Python's traceback.
    SutraError._render_traceback_ = lambda error: str(error).splitlines()  # type: ignore[attr-defined]
