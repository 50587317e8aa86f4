"""Settling a program's substrate, binding scheme and backend. No model is loaded."""

from collections.abc import Sequence
from pathlib import Path

from sutra.check.context import Context
from sutra.check.names import Files
from sutra.core.diagnostics import Diagnostic, UsageError, reporting
from sutra.core.options import Options
from sutra.core.source import Source
from sutra.syntax import tree as ast
from sutra.values.environment import Environment
from sutra_runtime.algebra import binding
from sutra_runtime.core.backend import Backend
from sutra_runtime.faults import Fault
from sutra_runtime.substrate import names
from sutra_runtime.substrate.space import open_space


def environment(
    source: Source,
    program: Sequence[ast.Statement],
    options: Options,
    earlier: Context | None,
    files: Files,
) -> tuple[Environment, list[Diagnostic]]:
    """Options win over the program's settings. A cell keeps those of the cells before it."""
    problems = []
    settings: dict[str, str] = {}
    written = [node for node in program if isinstance(node, ast.Setting)]
    own = [node for node in written if not files.at(node.span).prefix]
    for node in own:
        try:
            if node.name in settings:
                raise Fault("declared-twice", f"the {node.name} is set twice")
            if node.name == "binding":
                binding.scheme(node.value.text)
            elif options.substrate is None:
                names.resolve(node.value.text, source.folder)
            settings[node.name] = node.value.text
        except Fault as fault:
            problems.append(Diagnostic.of(fault, node.value.span))
    now = {"substrate": names.DEFAULT, "binding": binding.DEFAULT}
    if earlier:
        now = {"substrate": earlier.env.space.name, "binding": binding.name_of(earlier.env.binding)}
    settings = now | settings
    for span, name, value in written:
        if files.at(span).prefix and value.text != settings[name]:
            title = f"this file needs the {name} {value.text}, and the program has {settings[name]}"
            problems.append(
                Diagnostic("bad-import", title, span, help="set it in the main file too")
            )
    if earlier:
        env, is_settled = earlier.env, bool(earlier.globals)
        for node in own:
            if is_settled and node.value.text != now[node.name]:
                title = f"the {node.name} is {now[node.name]}, and what is declared depends on it"
                problems.append(Diagnostic("declared-twice", title, node.span, help="start afresh"))
        if is_settled or settings == now:
            return env.continued(), problems
    with reporting(UsageError):
        space = open_space(
            options.substrate or settings["substrate"],
            raw=options.raw,
            trust_remote_code=options.trust_remote_code,
            base=Path() if options.substrate else source.folder,
            may_send=bool(options.substrate),
        )
        scheme = binding.scheme(options.binding or settings["binding"])
        backend = Backend(options.backend, options.device)
        space.device = backend.accelerator
        if options.backend == "spiking":
            from sutra_runtime.spiking.deciding import MushroomBody

            space.neurons = MushroomBody(
                options.seed, Path(options.raster) if options.raster else None
            )
    return Environment(space, scheme, backend), problems
