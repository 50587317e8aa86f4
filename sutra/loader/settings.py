"""Settling a program's substrate, binding scheme and backend. No model is loaded."""

from collections.abc import Sequence
from pathlib import Path

from sutra.check.context import Context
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
    source: Source, program: Sequence[ast.Statement], options: Options, earlier: Context | None
) -> tuple[Environment, list[Diagnostic]]:
    """Options win over the program's settings. A cell keeps those of the cells before it."""
    problems = []
    settings: dict[str, str] = {}
    for node in program:
        if not isinstance(node, ast.Setting):
            continue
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
    if earlier:
        env = earlier.env
        now = {"substrate": env.space.name, "binding": binding.name_of(env.binding)}
        settings, is_settled = now | settings, bool(earlier.globals)
        for node in program:
            if is_settled and isinstance(node, ast.Setting) and node.value.text != now[node.name]:
                title = f"the {node.name} is {now[node.name]}, and what is declared depends on it"
                problems.append(Diagnostic("declared-twice", title, node.span, help="start afresh"))
        if is_settled or settings == now:
            return env.continued(), problems
    with reporting(UsageError):
        space = open_space(
            options.substrate or settings.get("substrate", names.DEFAULT),
            raw=options.raw,
            trust_remote_code=options.trust_remote_code,
            base=Path() if options.substrate else source.folder,
            may_send=bool(options.substrate),
        )
        scheme = binding.scheme(options.binding or settings.get("binding", binding.DEFAULT))
        backend = Backend(options.backend, options.device)
        space.device = backend.accelerator
    return Environment(space, scheme, backend), problems
