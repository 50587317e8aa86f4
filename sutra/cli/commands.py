"""The `sutra` command. Only the subcommand that is asked for is imported."""

from importlib import import_module

import click

# Each is the function `command` of its module.
_MODULES = {
    "run": "cli.run",
    "repl": "tools.repl",
    "check": "cli.check",
    "fmt": "cli.fmt",
    "eval": "cli.evaluate",
    "explain": "cli.explain",
    "validate-substrate": "cli.validate",
    "probe": "cli.probe",
    "store": "cli.store",
    "cache": "cli.cache",
    "lsp": "tools.lsp",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            ctx.fail(f"No such command {cmd_name!r}. The commands are {', '.join(_MODULES)}.")
        command: click.Command = import_module(f"sutra.{_MODULES[cmd_name]}").command
        return command


app = _Commands(
    help="Vector-symbolic programs over frozen text embeddings.",
    context_settings={"show_default": True, "max_content_width": 100},
)
