"""`sutra serve`."""

import os
from pathlib import Path
from typing import Annotated

from typer import Context, Option

from sutra.cli import flags
from sutra.cli.output import err
from sutra.core.options import Options
from sutra.driver.program import Program
from sutra.loader.source import read_source
from sutra.serve.access import TOKEN
from sutra.serve.service import MAX_BODY, MAX_WAITING, Service

app = flags.new_app()

_HOST, _PORT = "127.0.0.1", 8000


@app.command("serve")
@flags.with_options
def command(
    options: Options,
    context: Context,
    file: Path,
    call: Annotated[
        list[str] | None, Option(metavar="NAME", help="Offer this in place of main. Repeatable.")
    ] = None,
    host: Annotated[str, Option(help=f"Any but a loopback address needs {TOKEN}.")] = _HOST,
    port: Annotated[int, Option(min=0, max=65_535, help="0 takes any free one.")] = _PORT,
    mcp: Annotated[
        bool, flags.flag("--mcp", "Offer MCP tools, on standard input and output.")
    ] = False,
    max_body: Annotated[int, Option(min=1, help="Bytes in a request.")] = MAX_BODY,
    max_waiting: Annotated[int, Option(min=1, help="Requests in hand at once.")] = MAX_WAITING,
) -> None:
    """Offer a program's functions over HTTP, as POST /NAME with a JSON object of arguments."""
    if mcp and (host, port) != (_HOST, _PORT):
        context.fail("--mcp uses standard input and output, so it takes no --host or --port")
    program = Program(read_source(file), options, err)
    service = Service(program, call or ["main"], max_waiting, err)
    if mcp:
        from sutra.serve import mcp as tools

        program.start()
        tools.serve(service, file.name, max_body)
        return
    from sutra.serve import http

    listener = http.listen(host, port, token := os.environ.get(TOKEN, "").strip())
    program.warm_up()
    address = f"[{host.strip('[]')}]" if ":" in host else host
    news = f"serving {file} at http://{address}:{listener.getsockname()[1]}"
    http.serve(http.application(service, file.name, token, max_body), listener, lambda: err(news))
