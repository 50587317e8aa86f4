"""`sutra test`."""

import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from sutra.cli import flags
from sutra.cli.output import err, out
from sutra.core.diagnostics import SutraError, UsageError, one_line, printable, reporting
from sutra.core.options import Options
from sutra.driver.program import Program
from sutra.loader.source import read_source

app = flags.new_app()


def _outcomes(path: Path, options: Options) -> Iterator[bool]:
    with reporting():
        program = Program(read_source(path), options, err, with_tests=True)
    for title, fault, prints in program.run_tests():
        out(one_line(f"{'FAILED' if fault else 'ok'}: {path}: {title}"))
        if fault:
            out(printable("\n".join([*prints, f"{fault}\n"])))
        yield not fault


@app.command("test")
@flags.with_options
def command(options: Options, paths: list[str]) -> None:
    """Run the tests in these files, or in the .su files under these folders."""
    counts = Counter[bool]()
    for path in flags.programs(paths):
        try:
            counts.update(_outcomes(path, options))
        except UsageError:
            raise
        except SutraError as error:
            err(f"{error}\n")
            counts[False] += 1
    out(f"{counts[True]:,} passed, {counts[False]:,} failed")
    if not counts:
        err('error: there are no tests: write one as `test "title" { assert(...); }`')
    sys.exit(int(bool(counts[False] or not counts)))
