"""The `sutra` command. Only the subcommand that is asked for is imported."""

from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from sutra.cli import flags
from sutra.cli.output import out

# Each module has its subcommand as `app`.
_MODULES = {
    "run": "cli.run",
    "serve": "cli.serve",
    "repl": "ide.repl",
    "check": "cli.check",
    "test": "cli.test",
    "fmt": "cli.fmt",
    "eval": "cli.evaluate",
    "explain": "cli.explain",
    "validate-substrate": "cli.validate",
    "probe": "cli.probe",
    "store": "cli.store",
    "cache": "cli.cache",
    "lsp": "ide.lsp",
}


class _Subcommands(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in _MODULES:
            ctx.fail(f"No such command {cmd_name!r}. The commands are {', '.join(_MODULES)}.")
        return typer.main.get_command(import_module(f"sutra.{_MODULES[cmd_name]}").app)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        out(f"sutra {version('sutra')}")
        raise typer.Exit


app = flags.new_app(cls=_Subcommands, no_args_is_help=True)


@app.callback(context_settings={"max_content_width": 100})
def _main(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show Sutra's version.")
    ] = False,
) -> None:
    """Vector-symbolic programs over frozen text embeddings."""
