"""Checking a whole program: settings, then declarations, then the top level, then functions."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from sutra import ir
from sutra.check import data, expressions, keys, nesting, records, snaps, spaces, statements
from sutra.check.context import Context, Signature, TooManyMistakes
from sutra.check.notes import Notes
from sutra.check.origins import Origins
from sutra.diagnostics import Diagnostic, SutraError, UsageError, in_order, reporting
from sutra.options import Options
from sutra.prelude import algebra
from sutra.source import Source
from sutra.syntax import tree as ast
from sutra.types import TUPLE, VECTOR, VOID, Type
from sutra.world import World
from sutra_runtime.algebra import binding
from sutra_runtime.backend import Backend
from sutra_runtime.faults import Fault
from sutra_runtime.memory.given import GivenSpace
from sutra_runtime.memory.graph import Graph
from sutra_runtime.probe.probe import CONCEPTS
from sutra_runtime.stores.session import Session
from sutra_runtime.substrate import names
from sutra_runtime.substrate.space import open_space

LAST = "_"


class Module(NamedTuple):
    world: World
    top: ir.Function
    functions: dict[str, ir.Function]
    homes: spaces.Homes
    context: Context

    @property
    def session(self) -> Session:
        return self.context.session

    @property
    def graphs(self) -> list[Graph]:
        return [graph for graph in self.context.graphs if isinstance(graph, Graph)]

    def at(self, function: str, end: str) -> "Module":
        """The module as a function's parameter or result sees it, in that value's own space."""
        home = self.homes.get((function, end))
        return self._replace(world=home) if home else self


def check(
    source: Source,
    program: Sequence[ast.Statement],
    options: Options,
    earlier: Context | None = None,
    last: ast.Expr | None = None,
) -> Module:
    """A cell goes on from an `earlier` one, and keeps the value of its `last` part as `LAST`."""
    cx, functions, homes = examine(source, program, options, earlier, last)
    if cx.diagnostics:
        raise SutraError(in_order(cx.diagnostics))
    return Module(cx.world, functions.pop(""), functions, homes, cx)


def examine(
    source: Source,
    program: Sequence[ast.Statement],
    options: Options,
    earlier: Context | None = None,
    last: ast.Expr | None = None,
    notes: Notes | None = None,
) -> tuple[Context, dict[str, ir.Function], spaces.Homes]:
    """As `check`, but mistakes are left in the context. The top level has no name."""
    axon_items: dict[str | None, Type] = {}
    for _ in range(2):  # an axon's item may be read above the line that adds it
        world, problems = _world(source, program, options, earlier)
        cx = Context(world, options, statements.function)
        cx.axon_items, cx.diagnostics, cx.notes = axon_items, problems, notes
        if earlier:
            cx.inherit(earlier, _renewed(program))
        body = _walk(cx, program, last)
        if not set((axon_items := cx.axon_items).values()) - {VECTOR}:
            break
    functions = {"": ir.Function("", {}, VOID, cx.body.slots, tuple(body)), **cx.functions}
    if not cx.diagnostics:
        cx.origins = Origins(functions, cx.origins)
        cx.diagnostics += dict.fromkeys(keys.problems(cx.origins))
        functions = snaps.specialised(functions, cx.origins)
    has_probe = any(getattr(s.place, "space", None) is CONCEPTS for s in cx.globals.values())
    if cx.diagnostics or not has_probe:
        return cx, functions, {}
    concepts = World(CONCEPTS, binding.scheme("sign-flip"), world.backend)
    known = {
        s.place for s in cx.inherited.values() if isinstance(s.place, str) and s.type.holds_vectors
    }
    inferred = spaces.Inference(
        world,
        concepts,
        functions,
        {place: cx.homes.get(place, world) for place in known} if earlier else None,
    )
    cx.diagnostics, cx.homes = inferred.problems, inferred.global_homes()
    return cx, {name: inferred.placed(f) for name, f in functions.items()}, inferred.homes()


def _renewed(program: Sequence[ast.Statement]) -> set[str]:
    data = [node for node in program if isinstance(node, ast.Memory | ast.Rows | ast.Record)]
    return {name.text for n in data for name in (n.name, getattr(n, "row_type", None)) if name}


def _walk(
    cx: Context, program: Sequence[ast.Statement], last: ast.Expr | None
) -> list[ir.Statement]:
    body: list[ir.Statement] = []
    with suppress(TooManyMistakes):
        data.declare(cx, [n for n in program if isinstance(n, ast.Memory | ast.Rows)])
        body += records.declare(cx, program)
        _declare_functions(cx, program)
        for node in sorted(program, key=lambda node: not isinstance(node, ast.Roles)):
            if isinstance(node, ast.Roles) or not isinstance(node, ast.Declaration):
                body += statements.statement(cx, node)
        if last:
            value, name = expressions.check(cx, last), ast.Name(last.span, LAST)
            body.append(
                value.expr if value.type == VOID else cx.define(name, value.type, value.expr)
            )
        # A bare `tuple` parameter is settled by a caller, so callers go first.
        while waiting := [s for s in cx.signatures.values() if not s.started]:
            settled = [s for s in waiting if TUPLE not in s.parameters.values()]
            for signature in settled or waiting[:1]:
                statements.function(cx, signature)
        if cx.world.binding is binding.SCHEMES["sign-flip"]:
            for problem in nesting.problems(tuple(body), cx.functions.values()):
                cx.report(problem)
        _note_embeddings(cx, [*body, *(step for f in cx.functions.values() for step in f.body)])
    return body


def _note_embeddings(cx: Context, steps: Sequence[ir.Statement]) -> None:
    for node in ir.walk(*steps):
        if isinstance(node, ir.Apply) and node.builtin.run is algebra.embed:
            if isinstance(cx.world.space, GivenSpace):
                cx.report(Diagnostic.of(cx.world.space.refusal(), node.span))
            elif isinstance(text := node.args[0], ir.Const):
                cx.world.literal_texts[text.value] = None


def _world(
    source: Source, program: Sequence[ast.Statement], options: Options, earlier: Context | None
) -> tuple[World, list[Diagnostic]]:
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
        world = earlier.world
        now = {"substrate": world.space.name, "binding": binding.name_of(world.binding)}
        settings, is_settled = now | settings, bool(earlier.globals)
        for node in program:
            if is_settled and isinstance(node, ast.Setting) and node.value.text != now[node.name]:
                title = f"the {node.name} is {now[node.name]}, and what is declared depends on it"
                problems.append(Diagnostic("declared-twice", title, node.span, help="start afresh"))
        if is_settled or settings == now:
            return world.continued(), problems
    with reporting(UsageError):
        space = open_space(
            str(options.substrate or settings.get("substrate", names.DEFAULT)),
            raw=options.raw,
            trust_remote_code=options.trust_remote_code,
            base=Path() if options.substrate else source.folder,
        )
        scheme = binding.scheme(options.binding or settings.get("binding", binding.DEFAULT))
        backend = Backend(options.backend, options.device)
        space.device = backend.accelerator
    return World(space, scheme, backend), problems


def _declare_functions(cx: Context, program: Sequence[ast.Statement]) -> None:
    for node in program:
        if isinstance(node, ast.Function):
            if node.name.text in cx.records:
                cx.error("declared-twice", f"`{node.name.text}` is also a record", node.name.span)
            if earlier := cx.signatures.get(node.name.text):
                cx.twice(node.name, earlier.node.name.span)
                continue
            parameters = {name.text: cx.resolve(type) for type, name in node.parameters}
            returns = cx.resolve(node.returns, void_ok=True)
            cx.signatures[node.name.text] = signature = Signature(node, parameters, returns)
            cx.note(node.name, signature.__str__, definition=node.name.span)
