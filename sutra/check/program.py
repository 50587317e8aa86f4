"""Checking a whole program: settings, then declarations, then the top level, then functions."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from sutra import ir
from sutra.check import data, nesting, records, spaces, statements
from sutra.check.context import Context, Signature, TooManyMistakes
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
from sutra_runtime.records.layout import RecordType
from sutra_runtime.stores.session import Session
from sutra_runtime.substrate import names
from sutra_runtime.substrate.space import open_space


class Module(NamedTuple):
    world: World
    top: ir.Function
    functions: dict[str, ir.Function]
    graphs: list[Graph]
    homes: spaces.Homes
    session: Session
    records: list[RecordType]

    def at(self, function: str, end: str) -> "Module":
        """The module as a function's parameter or result sees it, in that value's own space."""
        return (
            self._replace(world=self.homes[function, end])
            if (function, end) in self.homes
            else self
        )


def check(source: Source, program: Sequence[ast.Statement], options: Options) -> Module:
    cx, body = _pass(source, program, options, {})
    if set(cx.axon_items.values()) - {VECTOR}:  # an item may be read above the line that adds it
        cx, body = _pass(source, program, options, cx.axon_items)
    if cx.diagnostics:
        raise SutraError(in_order(cx.diagnostics))
    functions = {"": ir.Function("", {}, VOID, cx.body.slots, tuple(body)), **cx.functions}
    homes = {}
    if any(getattr(symbol.place, "space", None) is CONCEPTS for symbol in cx.globals.values()):
        inferred = spaces.Inference(
            cx.world, World(CONCEPTS, binding.scheme("sign-flip"), cx.world.backend), functions
        )
        if inferred.problems:
            raise SutraError(in_order(inferred.problems))
        functions, homes = {n: inferred.placed(f) for n, f in functions.items()}, inferred.homes()
    graphs = [graph for graph in cx.graphs if isinstance(graph, Graph)]
    return Module(
        cx.world,
        functions.pop(""),
        functions,
        graphs,
        homes,
        cx.session,
        [type.record for type in cx.records.values() if type.record],
    )


def _pass(
    source: Source,
    program: Sequence[ast.Statement],
    options: Options,
    axon_items: dict[str | None, Type],
) -> tuple[Context, list[ir.Statement]]:
    world, problems = _world(source, program, options)
    cx = Context(world, options, statements.function)
    cx.axon_items = axon_items
    cx.diagnostics += problems
    body: list[ir.Statement] = []
    with suppress(TooManyMistakes):
        data.declare(cx, [n for n in program if isinstance(n, ast.Memory | ast.Rows)])
        body += records.declare(cx, program)
        _declare_functions(cx, program)
        for node in sorted(program, key=lambda node: not isinstance(node, ast.Roles)):
            if not isinstance(
                node, ast.Function | ast.Memory | ast.Rows | ast.Record | ast.Setting
            ):
                body += statements.statement(cx, node)
        # A bare `tuple` parameter is settled by a caller, so callers go first.
        while waiting := [s for s in cx.signatures.values() if not s.started]:
            for signature in [s for s in waiting if TUPLE not in s.parameters.values()] or waiting[
                :1
            ]:
                statements.function(cx, signature)
        if world.binding is binding.SCHEMES["sign-flip"]:
            for problem in nesting.problems(tuple(body), cx.functions.values()):
                cx.report(problem)
        _note_embeddings(cx, [*body, *(step for f in cx.functions.values() for step in f.body)])
    return cx, body


def _note_embeddings(cx: Context, steps: Sequence[ir.Statement]) -> None:
    for node in ir.walk(*steps):
        if isinstance(node, ir.Apply) and node.builtin.run is algebra.embed:
            if isinstance(cx.world.space, GivenSpace):
                cx.report(Diagnostic.of(cx.world.space.refusal(), node.span))
            elif isinstance(text := node.args[0], ir.Const):
                cx.world.literal_texts[text.value] = None


def _world(
    source: Source, program: Sequence[ast.Statement], options: Options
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
    with reporting(UsageError):
        space = open_space(
            str(options.substrate or settings.get("substrate", names.DEFAULT)),
            raw=options.raw,
            trust_remote_code=options.trust_remote_code,
            base=Path() if options.substrate else source.folder,
        )
        scheme = binding.scheme(options.binding or settings.get("binding", binding.DEFAULT))
        backend = Backend(options.backend, options.device)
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
            cx.signatures[node.name.text] = Signature(node, parameters, returns)
