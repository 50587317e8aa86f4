"""The entry point of the `sutra` command."""

import gc
import io
import logging
import os
import sys
import warnings


def main() -> None:
    # Imports make much that lasts and no garbage; collecting during them is a tenth of a warm run.
    gc.disable()
    import click

    import sutra.driver  # noqa: F401  (nearly every command needs it)
    from sutra.cli.commands import app
    from sutra.cli.output import err
    from sutra.diagnostics import SutraError, UsageError, reporting
    from sutra_runtime.faults import SutraWarning

    gc.freeze()
    gc.set_threshold(50_000)
    gc.enable()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    logging.lastResort = None  # libraries' logs and warnings are not about the user's program
    warnings.simplefilter("ignore")
    warnings.simplefilter("always", SutraWarning)
    warnings.showwarning = lambda message, *_, **__: err(f"warning: {message}")
    try:
        try:
            with reporting():
                app(prog_name="sutra", standalone_mode=False)
        finally:
            sys.stdout.flush()
            gc.freeze()
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except click.Abort:
        sys.exit(130)
    except SutraError as error:
        err(error)
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except (OSError, UnicodeEncodeError) as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            err(f"error: {error}")
        sys.exit(1)


if __name__ == "__main__":
    main()
