"""The entry point of the `sutra` command. The process is its own, so it may tune it."""

import gc
import io
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_INTERRUPTED = 130


def main() -> None:
    interrupts = []

    def interrupt(*_: object) -> None:
        interrupts.append(True)
        raise KeyboardInterrupt

    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, interrupt)
    # Ctrl-C may land in a finaliser, which Python would report and then carry on.
    sys.unraisablehook = lambda _: os._exit(_INTERRUPTED) if interrupts else None
    try:
        try:
            sys.exit(_run())
        finally:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
    except KeyboardInterrupt, Exception:  # a library may turn an interrupt into any error
        if not interrupts:
            raise
        os._exit(_INTERRUPTED)  # without waiting for other threads


@contextmanager
def _without(*modules: str) -> Iterator[None]:
    """Inside, importing these fails, unless they are loaded already."""
    hidden: dict[str, Any] = {name: None for name in modules if name not in sys.modules}
    sys.modules |= hidden
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]


def _run() -> int:
    # Imports make much that lasts and no garbage; collecting during them is a tenth of a warm run.
    gc.disable()
    import logging
    import warnings

    import numpy
    import typer

    with _without("regex", "interegular"):  # lark would load them, for options that are not used
        import lark  # noqa: F401
    import sutra.driver.program  # noqa: F401  (nearly every command needs it)
    from sutra.cli.commands import app
    from sutra.cli.output import err
    from sutra.core.diagnostics import SutraError, UsageError, reporting, without_passwords
    from sutra_runtime.faults import SutraWarning

    gc.freeze()
    gc.set_threshold(50_000)
    gc.enable()
    # glibc keeps twice the largest block yet freed, and so stops faulting batches' arrays in anew.
    numpy.empty(30 << 20, numpy.uint8)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    logging.lastResort = logging.NullHandler()  # libraries' logs are not about the user's program
    warnings.simplefilter("ignore")
    warnings.simplefilter("always", SutraWarning)
    warnings.showwarning = lambda message, *_, **__: err(f"warning: {message}")
    try:
        try:
            with reporting():
                status = typer.main.get_command(app).main(prog_name="sutra", standalone_mode=False)
        finally:
            sys.stdout.flush()
            gc.freeze()
    except typer.TyperException as error:
        context: Any = getattr(error, "ctx", None)
        message = error.format_message()
        if context and not message.startswith("Usage:"):
            hint = f"Try '{context.command_path} --help' for help."
            message = f"{context.get_usage()}\n{hint}\n\nError: {message}"
        err(without_passwords(message))
        return error.exit_code
    except typer.Abort:
        raise KeyboardInterrupt from None
    except SutraError as error:
        err(error)
        return 2 if isinstance(error, UsageError) else 1
    except MemoryError:
        err("error: there is not enough memory for this")
        return 1
    except (OSError, UnicodeEncodeError) as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            err(without_passwords(f"error: {error}"))
        return 1
    if status == _INTERRUPTED:  # typer caught it
        raise KeyboardInterrupt
    return 0


if __name__ == "__main__":
    main()
