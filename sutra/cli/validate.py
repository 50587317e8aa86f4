"""`sutra validate-substrate`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sutra.cli import flags
from sutra.cli.output import out, width
from sutra.core.diagnostics import UsageError, reporting
from sutra.report import terminal
from sutra.values.kinds import to_json
from sutra_runtime import files
from sutra_runtime.faults import Fault
from sutra_runtime.substrate.names import DEFAULT
from sutra_runtime.substrate.space import open_space
from sutra_runtime.validation.validate import validate

app = flags.new_app()


@app.command("validate-substrate")
def command(
    substrates: Annotated[list[str] | None, Argument()] = None,
    substrate: Annotated[list[str] | None, Option(metavar="S", help="Repeatable.")] = None,
    words: Annotated[Path | None, Option(help="Your vocabulary, one entry a line.")] = None,
    triples: Annotated[Path | None, Option(help="A graph, to test its relations.")] = None,
    json: flags.Json = False,
    html: flags.Html = None,
    trust_remote_code: flags.Trust = False,
) -> None:
    """Measure whether embedders can be trusted. The status is 1 unless all are approved."""
    names = [*(substrates or ()), *(substrate or ())] or [DEFAULT]
    with reporting(UsageError):
        spaces = [open_space(name, trust_remote_code=trust_remote_code) for name in names]
    own_words = files.read_words(words) if words else []
    own_triples = files.read_triples(triples)[:3] if triples else None
    for path, rows in ((words, own_words), (triples, own_triples and own_triples[0])):
        if path and not rows:
            raise Fault("empty", f"{path} has nothing in it")

    reports = []
    while spaces:  # one model in memory at a time
        reports.append(validate(spaces.pop(0), own_words, own_triples))
        if json:
            out(to_json(reports[-1].plain()))
    if not json:
        out(terminal.render(reports, width()))
    if html:
        from sutra.report import page

        html.write_text(page.render(reports), "utf-8")
    sys.exit(int(not all(report.approved for report in reports)))
